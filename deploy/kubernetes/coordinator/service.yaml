# TCP only: TLS must end at the coordinator, which reads each member's name from its certificate.
apiVersion: v1
kind: Service
metadata:
  name: fedloom-coordinator
spec:
  type: LoadBalancer
  selector: {app: fedloom-coordinator}
  ports:
    - {name: members, port: 7400, targetPort: members}
