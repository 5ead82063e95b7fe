apiVersion: v1
kind: ConfigMap
metadata:
  name: fedloom-offers
data:
  node.toml: |
    # /data is your own PersistentVolumeClaim, named fedloom-data.
    # [data.loans]
    # path = "/data/loans.csv"
