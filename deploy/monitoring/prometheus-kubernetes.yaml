# As prometheus.yaml, for the pods of deploy/kubernetes. They become the jobs "coopd" and "coopd-node".
rule_files: [alerts.yaml]

scrape_configs:
  - job_name: coopd
    authorization: {credentials_file: metrics-token}
    kubernetes_sd_configs:
      # Name coopd's namespace and no other, since the token is sent to every pod that matches.
      # Prometheus needs the right to list and watch the pods there.
      - {role: pod, namespaces: {names: [default]}}
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name, __meta_kubernetes_pod_container_port_name]
        regex: coopd(-node)?;http
        action: keep
      - {source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name], target_label: job}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: instance}
