# Prometheus alerts for coopd. After a change, run `promtool test rules alerts-test.yaml`.
# "critical" means that requests fail or that records may be forged; "warning", that work is slower or done twice.
groups:
  - name: coopd-fleet
    rules:
      - alert: CoopdDown
        expr: up{job=~"coopd.*"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          description: The daemon is not running, or it refuses the token. Prometheus's page of targets says which.

      - alert: CoopdRestarting
        expr: changes(coopd_start_time_seconds[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has started {{ $value }} times in half an hour"
          description: Read the end of its log, and see whether the kernel killed it for its memory.

      # An hour leaves time for a rolling upgrade.
      - alert: CoopdBuildsDiffer
        expr: count by (job) (count by (job, build) (coopd_build_info)) > 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The daemons of {{ $labels.job }} run {{ $value }} builds"
          description: Builds share no keys, so each compiles everything for itself. Finish the upgrade, or undo it.

      # Counts the toolkits that only some daemons have, or have as their default. A daemon with none is left out.
      # A toolkit has another id on another kind of CPU, which nobody can mend, so each kind is compared by itself.
      - alert: CoopdToolkitsDiffer
        expr: |
          count by (job) (
            count by (job, cpu, toolkit, default) (coopd_toolkit_info)
              < on (job, cpu) group_left () count by (job, cpu) (coopd_toolkit_info{default="true"})
          )
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The daemons of {{ $labels.job }} have different toolkits"
          description: Each toolkit compiles everything for itself. Give every daemon the same ones, in the same order.

  - name: coopd-requests
    rules:
      - alert: CoopdRequestsFailing
        expr: |
          sum by (job, instance) (rate(coopd_requests_total{route=~"/v1/compile|/v1/link|/v1/kernels", status=~"5.."}[5m]))
            / sum by (job, instance) (rate(coopd_requests_total{route=~"/v1/compile|/v1/link|/v1/kernels"}[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} fails {{ $value | humanizePercentage }} of its requests"
          description: These are not the callers' mistakes. The daemon is too busy, or its jobs die or time out.

      - alert: CoopdQueueFilling
        expr: coopd_queue_depth > 0.5 * coopd_queue_limit
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} jobs wait on {{ $labels.instance }}"
          description: A full queue refuses requests. Add workers or daemons, or warm the store before jobs start.

      - alert: CoopdJobsDying
        expr: sum by (job, instance) (increase(coopd_jobs_total{outcome=~"died|timeout"}[15m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: "Compilers crash or hang on {{ $labels.instance }}"
          description: The log names each job. It may need more --compile-memory or --compile-timeout.

      - alert: CoopdPchFallbacks
        expr: increase(coopd_pch_fallbacks_total[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} compiles CUB without its precompiled header"
          description: Results are the same, but slow. Give the daemon a TMPDIR that it can write and that has room.

  - name: coopd-cache
    rules:
      # An average, since a failing tier is taken back into use whenever it answers once.
      - alert: CoopdTierUnavailable
        expr: avg_over_time(coopd_tier_available[5m]) < 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} skips its {{ $labels.tier }} tier"
          description: The tier fails or is too slow, so the daemon compiles for itself. Its log gives the fault.

      - alert: CoopdWritesFailing
        expr: |
          sum by (job, instance, tier) (rate(coopd_tier_writes_total{tier=~"disk|shared", outcome=~"fault|dropped"}[10m]))
            / sum by (job, instance, tier) (rate(coopd_tier_writes_total{tier=~"disk|shared"}[10m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.tier }} tier of {{ $labels.instance }} does not take records"
          description: It is full, read-only or down, so what is compiled now will be compiled again.

      - alert: CoopdSharedRecordsRejected
        expr: increase(coopd_tier_lookups_total{tier="shared", outcome="rejected"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has rejected records from the shared store"
          description: They are forged or damaged, or signed with a key that this daemon lacks. None was served.

      - alert: CoopdLocalRecordsDamaged
        expr: increase(coopd_tier_lookups_total{tier=~"disk|pack", outcome="rejected"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has found damaged records in its {{ $labels.tier }} tier"
          description: None was served. Run `coopctl cache verify` or `coopctl pack verify`, and check the disk.

      # Between prunings, a cache that several daemons write may pass its limit a little.
      - alert: CoopdDiskOverLimit
        expr: coopd_disk_tier_bytes > 1.2 * coopd_disk_tier_limit_bytes
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The cache of {{ $labels.instance }} holds {{ $value | humanize1024 }}B, more than --cache-size"
          description: The daemon cannot prune it, or has written nothing since the limit fell. Run `coopctl cache prune`.
