apiVersion: 1
providers:
  - name: fedloom
    type: file
    options: {path: /etc/grafana/dashboards}
