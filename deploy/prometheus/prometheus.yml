global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

# Compose's DNS returns an address for each replica.
scrape_configs:
  - job_name: genretag-worker
    dns_sd_configs: [{names: [worker], type: A, port: 9808, refresh_interval: 15s}]
  - job_name: genretag-scheduler
    dns_sd_configs: [{names: [scheduler], type: A, port: 9809}]
