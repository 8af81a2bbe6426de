# Scrapes a list of daemons, and loads their alerts. docs/monitoring.md has the steps.
# The alerts compare the daemons of one job with each other, and watch every job whose name begins with "coopd".
rule_files: [alerts.yaml]

scrape_configs:
  - job_name: coopd
    # This file holds one line of the daemons' --metrics-token-file.
    authorization: {credentials_file: metrics-token}
    static_configs:
      - targets: ["node1.example:8470", "node2.example:8470"]
