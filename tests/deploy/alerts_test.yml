# For `promtool test rules`. `ill` gets each trouble after an hour, and `well` gets none.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="fedloom", instance="well"}', values: 1x130}
      - {series: 'up{job="fedloom", instance="ill"}', values: 1x60 0x70}
      - {series: 'fedloom_connected{instance="well"}', values: 1x58 0 1x70}
      - {series: 'fedloom_connected{instance="ill"}', values: 1x60 0x70}
      - {series: 'fedloom_members{instance="well"}', values: 3x130}
      - {series: 'fedloom_members{instance="ill"}', values: 3x130}
      - {series: 'fedloom_members_connected{instance="well"}', values: 3x130}
      - {series: 'fedloom_members_connected{instance="ill"}', values: 3x60 2x70}
      - {series: 'fedloom_jobs_ended_total{instance="well", state="failed"}', values: 1x130}
      - {series: 'fedloom_jobs_ended_total{instance="ill", state="failed"}', values: 0x120 1x10}
      - {series: 'fedloom_jobs{instance="well", state="waiting"}', values: 0x100 1x30}
      - {series: 'fedloom_jobs{instance="ill", state="waiting"}', values: 0x60 1x70}
      - {series: 'fedloom_certificate_expiry_timestamp_seconds{instance="well"}', values: 9000000x130}
      - {series: 'fedloom_certificate_expiry_timestamp_seconds{instance="ill"}', values: 2596000x130}
      - {series: 'fedloom_disk_free_bytes{instance="well"}', values: 9000000000x130}
      - {series: 'fedloom_disk_free_bytes{instance="ill"}', values: 9000000000x60 1000x70}
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 125m
        exp_samples: [{labels: '{instance="ill"}', value: 7}]
