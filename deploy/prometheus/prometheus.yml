global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [alerts.yml]

scrape_configs:
  # The rule for a daemon that is down needs this job name.
  - job_name: fedloom
    static_configs:
      - targets: ["coordinator:7490", "clinic:7491", "lab:7491", "imaging:7491"]
