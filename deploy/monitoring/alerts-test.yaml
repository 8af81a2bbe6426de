# For `promtool test rules`. Each case has series that must fire its alert, beside others that come near and must not.
# It lists every alert that fires, first when the fault is too young or absent, and then when it has lasted.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: CoopdDown
    interval: 1m
    input_series:
      - {series: 'up{job="coopd", instance="a"}', values: 1x4 0x20}
      - {series: 'up{job="coopd-node", instance="a"}', values: 1x4 0x20}
      # A restart, and a job that is not coopd's.
      - {series: 'up{job="coopd", instance="b"}', values: 1x10 0x2 1x12}
      - {series: 'up{job="valkey", instance="c"}', values: 0x25}
    promql_expr_test:
      - expr: &firing count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples: []
      - expr: *firing
        eval_time: 13m
        exp_samples:
          - {labels: '{alertname="CoopdDown", job="coopd", instance="a"}', value: 1}
          - {labels: '{alertname="CoopdDown", job="coopd-node", instance="a"}', value: 1}

  - name: CoopdRestarting
    interval: 1m
    input_series:
      - {series: 'coopd_start_time_seconds{job="coopd", instance="a"}', values: 0x4 300x4 600x4 900x45}
      # An upgrade, and its undoing.
      - {series: 'coopd_start_time_seconds{job="coopd", instance="b"}', values: 0x4 300x4 600x50}
    promql_expr_test:
      - {expr: *firing, eval_time: 12m, exp_samples: []}
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="CoopdRestarting", job="coopd", instance="a"}', value: 1}
      - {expr: *firing, eval_time: 50m, exp_samples: []}

  - name: CoopdBuildsDiffer
    interval: 1m
    input_series:
      - {series: 'coopd_build_info{job="coopd", instance="a", version="1", build="old"}', values: 1x90}
      - {series: 'coopd_build_info{job="coopd", instance="b", version="1", build="new"}', values: 1x90}
      # An upgrade that ends within the hour.
      - {series: 'coopd_build_info{job="coopd-node", instance="a", version="1", build="old"}', values: 1x40 stale}
      - {series: 'coopd_build_info{job="coopd-node", instance="a", version="2", build="new"}', values: _x41 1x49}
      - {series: 'coopd_build_info{job="coopd-node", instance="b", version="2", build="new"}', values: 1x90}
    promql_expr_test:
      - {expr: *firing, eval_time: 55m, exp_samples: []}
      - expr: *firing
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="CoopdBuildsDiffer", job="coopd"}', value: 1}

  - name: CoopdToolkitsDiffer
    interval: 1m
    input_series:
      - {series: 'coopd_toolkit_info{job="other", instance="a", cpu="x86_64", toolkit="x", default="true"}', values: 1x70}
      - {series: 'coopd_toolkit_info{job="other", instance="b", cpu="x86_64", toolkit="y", default="true"}', values: 1x70}
      - {series: 'coopd_toolkit_info{job="lacking", instance="a", cpu="x86_64", toolkit="x", default="true"}', values: 1x70}
      - {series: 'coopd_toolkit_info{job="lacking", instance="a", cpu="x86_64", toolkit="y", default="false"}', values: 1x70}
      - {series: 'coopd_toolkit_info{job="lacking", instance="b", cpu="x86_64", toolkit="x", default="true"}', values: 1x70}
      - {series: 'coopd_toolkit_info{job="swapped", instance="a", cpu="x86_64", toolkit="x", default="true"}', values: 1x70}
      - {series: 'coopd_toolkit_info{job="swapped", instance="a", cpu="x86_64", toolkit="y", default="false"}', values: 1x70}
      - {series: 'coopd_toolkit_info{job="swapped", instance="b", cpu="x86_64", toolkit="y", default="true"}', values: 1x70}
      - {series: 'coopd_toolkit_info{job="swapped", instance="b", cpu="x86_64", toolkit="x", default="false"}', values: 1x70}
      # Two daemons with the same two toolkits, and one with another CPU.
      - {series: 'coopd_toolkit_info{job="equal", instance="c", cpu="aarch64", toolkit="z", default="true"}', values: 1x70}
      - {series: 'coopd_toolkit_info{job="equal", instance="a", cpu="x86_64", toolkit="x", default="true"}', values: 1x70}
      - {series: 'coopd_toolkit_info{job="equal", instance="a", cpu="x86_64", toolkit="y", default="false"}', values: 1x70}
      - {series: 'coopd_toolkit_info{job="equal", instance="b", cpu="x86_64", toolkit="x", default="true"}', values: 1x70}
      - {series: 'coopd_toolkit_info{job="equal", instance="b", cpu="x86_64", toolkit="y", default="false"}', values: 1x70}
    promql_expr_test:
      - {expr: *firing, eval_time: 55m, exp_samples: []}
      - expr: *firing
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="CoopdToolkitsDiffer", job="other"}', value: 1}
          - {labels: '{alertname="CoopdToolkitsDiffer", job="lacking"}', value: 1}
          - {labels: '{alertname="CoopdToolkitsDiffer", job="swapped"}', value: 1}

  - name: CoopdRequestsFailing
    interval: 1m
    input_series:
      - {series: 'coopd_requests_total{job="coopd", instance="a", route="/v1/compile", status="200"}', values: 0+90x20}
      - {series: 'coopd_requests_total{job="coopd", instance="a", route="/v1/link", status="503"}', values: 0+10x20}
      # A few failures, callers' mistakes, and a daemon that warms up.
      - {series: 'coopd_requests_total{job="coopd", instance="b", route="/v1/compile", status="200"}', values: 0+50x20}
      - {series: 'coopd_requests_total{job="coopd", instance="b", route="/v1/compile", status="500"}', values: 0+3x20}
      - {series: 'coopd_requests_total{job="coopd", instance="b", route="/v1/compile", status="422"}', values: 0+47x20}
      - {series: 'coopd_requests_total{job="coopd", instance="b", route="/readyz", status="503"}', values: 0+30x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 8m, exp_samples: []}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="CoopdRequestsFailing", job="coopd", instance="a"}', value: 1}

  - name: CoopdQueueFilling
    interval: 1m
    input_series:
      - {series: 'coopd_queue_depth{job="coopd", instance="a"}', values: 600x20}
      - {series: 'coopd_queue_limit{job="coopd", instance="a"}', values: 1024x20}
      # A burst that is worked off.
      - {series: 'coopd_queue_depth{job="coopd", instance="b"}', values: 1000-60x15}
      - {series: 'coopd_queue_limit{job="coopd", instance="b"}', values: 1024x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 8m, exp_samples: []}
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="CoopdQueueFilling", job="coopd", instance="a"}', value: 1}

  - name: CoopdJobsDying
    interval: 1m
    input_series:
      - {series: 'coopd_jobs_total{job="coopd", instance="a", kind="compile", outcome="died"}', values: 0x19 2x30}
      - {series: 'coopd_jobs_total{job="coopd", instance="a", kind="link", outcome="timeout"}', values: 0x19 1x30}
      # One crash, and callers' code that does not compile.
      - {series: 'coopd_jobs_total{job="coopd", instance="b", kind="compile", outcome="died"}', values: 0x19 1x30}
      - {series: 'coopd_jobs_total{job="coopd", instance="b", kind="link", outcome="failed"}', values: 0+5x50}
    promql_expr_test:
      - {expr: *firing, eval_time: 18m, exp_samples: []}
      - expr: *firing
        eval_time: 22m
        exp_samples:
          - {labels: '{alertname="CoopdJobsDying", job="coopd", instance="a"}', value: 1}
      - {expr: *firing, eval_time: 40m, exp_samples: []}

  - name: CoopdPchFallbacks
    interval: 1m
    input_series:
      - {series: 'coopd_pch_fallbacks_total{job="coopd", instance="a"}', values: 0+1x30}
      # Once only.
      - {series: 'coopd_pch_fallbacks_total{job="coopd", instance="b"}', values: 0x9 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 12m, exp_samples: []}
      - expr: *firing
        eval_time: 18m
        exp_samples:
          - {labels: '{alertname="CoopdPchFallbacks", job="coopd", instance="a"}', value: 1}

  - name: CoopdTierUnavailable
    interval: 1m
    input_series:
      # Back for a moment now and then.
      - {series: 'coopd_tier_available{job="coopd", instance="a", tier="shared"}', values: 1x4 0x3 1 0x3 1 0x10}
      # A failover.
      - {series: 'coopd_tier_available{job="coopd", instance="b", tier="shared"}', values: 1x14 0x1 1x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 8m, exp_samples: []}
      - expr: *firing
        eval_time: 17m
        exp_samples:
          - {labels: '{alertname="CoopdTierUnavailable", job="coopd", instance="a", tier="shared"}', value: 1}

  - name: CoopdWritesFailing
    interval: 1m
    input_series:
      - {series: 'coopd_tier_writes_total{job="coopd", instance="a", tier="disk", outcome="fault"}', values: 0+2x30}
      - {series: 'coopd_tier_writes_total{job="coopd", instance="a", tier="shared", outcome="dropped"}', values: 0+2x30}
      - {series: 'coopd_tier_writes_total{job="coopd", instance="a", tier="shared", outcome="stored"}', values: 0+8x30}
      # A rare fault, and --memory-size 0.
      - {series: 'coopd_tier_writes_total{job="coopd", instance="b", tier="shared", outcome="fault"}', values: 0+1x30}
      - {series: 'coopd_tier_writes_total{job="coopd", instance="b", tier="shared", outcome="stored"}', values: 0+19x30}
      - {series: 'coopd_tier_writes_total{job="coopd", instance="b", tier="memory", outcome="dropped"}', values: 0+20x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 12m, exp_samples: []}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="CoopdWritesFailing", job="coopd", instance="a", tier="disk"}', value: 1}
          - {labels: '{alertname="CoopdWritesFailing", job="coopd", instance="a", tier="shared"}', value: 1}

  - name: CoopdSharedRecordsRejected
    interval: 1m
    input_series:
      - {series: 'coopd_tier_lookups_total{job="coopd", instance="a", tier="shared", outcome="rejected"}', values: 0x9 1x30}
      # Misses, and a count from long ago.
      - {series: 'coopd_tier_lookups_total{job="coopd", instance="b", tier="shared", outcome="miss"}', values: 0+9x40}
      - {series: 'coopd_tier_lookups_total{job="coopd", instance="b", tier="shared", outcome="rejected"}', values: 7x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 8m, exp_samples: []}
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="CoopdSharedRecordsRejected", job="coopd", instance="a", tier="shared", outcome="rejected"}', value: 1}
      - {expr: *firing, eval_time: 30m, exp_samples: []}

  - name: CoopdLocalRecordsDamaged
    interval: 1m
    input_series:
      - {series: 'coopd_tier_lookups_total{job="coopd", instance="a", tier="disk", outcome="rejected"}', values: 0x9 1x30}
      - {series: 'coopd_tier_lookups_total{job="coopd", instance="a", tier="pack", outcome="rejected"}', values: 0x9 1x30}
      # Misses.
      - {series: 'coopd_tier_lookups_total{job="coopd", instance="b", tier="disk", outcome="miss"}', values: 0+9x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 8m, exp_samples: []}
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="CoopdLocalRecordsDamaged", job="coopd", instance="a", tier="disk", outcome="rejected"}', value: 1}
          - {labels: '{alertname="CoopdLocalRecordsDamaged", job="coopd", instance="a", tier="pack", outcome="rejected"}', value: 1}
      - {expr: *firing, eval_time: 30m, exp_samples: []}

  - name: CoopdDiskOverLimit
    interval: 1m
    input_series:
      - {series: 'coopd_disk_tier_bytes{job="coopd", instance="a"}', values: 1300x70}
      - {series: 'coopd_disk_tier_limit_bytes{job="coopd", instance="a"}', values: 1000x70}
      # Full, as a cache in use is.
      - {series: 'coopd_disk_tier_bytes{job="coopd", instance="b"}', values: 1050x70}
      - {series: 'coopd_disk_tier_limit_bytes{job="coopd", instance="b"}', values: 1000x70}
    promql_expr_test:
      - {expr: *firing, eval_time: 55m, exp_samples: []}
      - expr: *firing
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="CoopdDiskOverLimit", job="coopd", instance="a"}', value: 1}
