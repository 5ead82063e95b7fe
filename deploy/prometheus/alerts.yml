groups:
  - name: fedloom
    rules:
      - alert: FedloomDown
        expr: up{job="fedloom"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer; see `fedloom logs`, and restart it."

      - alert: FedloomNodeCutOff
        expr: fedloom_connected == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the coordinator; run `fedloom doctor`."

      - alert: FedloomMemberAway
        expr: fedloom_members_connected < fedloom_members
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A party's node is not connected; `fedloom logs` on the coordinator names it."

      - alert: FedloomJobFailed
        expr: increase(fedloom_jobs_ended_total{state="failed"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A job failed on {{ $labels.instance }}; `fedloom jobs` says why."

      - alert: FedloomJobWaiting
        expr: fedloom_jobs{state="waiting"} > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Jobs have waited for an hour on {{ $labels.instance }}; see `fedloom jobs`."

      - alert: FedloomCertificateExpiring
        expr: fedloom_certificate_expiry_timestamp_seconds - time() < 30 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} ends within 30 days; run `fedloom renew`."

      - alert: FedloomDiskLow
        expr: fedloom_disk_free_bytes < 2^30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has under 1 GiB of disk; make room."
