# One replica only: a member is one folder, and one daemon at a time may use it.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: fedloom-coordinator
spec:
  replicas: 1
  serviceName: fedloom-coordinator
  selector:
    matchLabels: {app: fedloom-coordinator}
  template:
    metadata:
      labels: {app: fedloom-coordinator}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "7490"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch # or each start would open the keys to the group
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # Only the first time: later, the volume's copy is the newer one.
        - name: unpack
          image: fedloom
          command:
            - sh
            - -ec
            - |
              umask 077
              if [ ! -d coordinator ]; then
                mkdir -p unpacking
                tar -xzf /etc/fedloom/seed/folder.tar.gz -C unpacking
                mv unpacking coordinator
              fi
          workingDir: /var/lib/fedloom
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: folder, mountPath: /var/lib/fedloom}
            - {name: seed, mountPath: /etc/fedloom/seed, readOnly: true}
      containers:
        - name: coordinator
          image: fedloom
          args:
            - coordinator
            - /var/lib/fedloom/coordinator
            - --listen=0.0.0.0:7400
            - --metrics-address=0.0.0.0:7490
            - --log-format=json
          ports:
            - {name: members, containerPort: 7400}
            - {name: metrics, containerPort: 7490}
          # The kubelet's own gRPC probe has no certificate to show.
          readinessProbe:
            exec:
              command: [fedloom, health, --as, /var/lib/fedloom/coordinator]
            periodSeconds: 10
            timeoutSeconds: 10
          livenessProbe:
            exec:
              command: [fedloom, health, --alive, --as, /var/lib/fedloom/coordinator]
            initialDelaySeconds: 30
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: folder, mountPath: /var/lib/fedloom}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: seed, secret: {secretName: fedloom-coordinator, defaultMode: 288}} # 0440
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: folder}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
