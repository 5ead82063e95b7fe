# A node only dials out. Nothing may come in but the scrapes of its metrics.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fedloom-node
spec:
  podSelector:
    matchLabels: {app: fedloom-node}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports:
        - {port: metrics}
