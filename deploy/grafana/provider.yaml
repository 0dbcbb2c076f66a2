apiVersion: 1
providers:
  - {name: genretag, type: file, options: {path: /etc/grafana/dashboards}}
