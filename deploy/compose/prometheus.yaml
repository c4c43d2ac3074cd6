global:
  scrape_interval: 5s
rule_files:
  - ../monitoring/alerts.yaml
scrape_configs:
  - job_name: flatmill
    dns_sd_configs:
      - {names: [worker], type: A, port: 9464, refresh_interval: 5s}
