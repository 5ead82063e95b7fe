# One replica only: a member is one folder, and one daemon at a time may use it.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: fedloom-node
spec:
  replicas: 1
  serviceName: fedloom-node
  selector:
    matchLabels: {app: fedloom-node}
  template:
    metadata:
      labels: {app: fedloom-node}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "7491"}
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
              if [ ! -d node ]; then
                mkdir -p unpacking
                tar -xzf /etc/fedloom/seed/folder.tar.gz -C unpacking
                mv unpacking node
              fi
              ln -sf /etc/fedloom/offers/node.toml node/node.toml
          workingDir: /var/lib/fedloom
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: folder, mountPath: /var/lib/fedloom}
            - {name: seed, mountPath: /etc/fedloom/seed, readOnly: true}
      containers:
        - name: node
          image: fedloom
          args:
            - node
            - /var/lib/fedloom/node
            - --metrics-address=0.0.0.0:7491
            - --log-format=json
          ports:
            - {name: metrics, containerPort: 7491}
          # The kubelet's own gRPC probe has no certificate to show.
          readinessProbe:
            exec:
              command: [fedloom, health, --as, /var/lib/fedloom/node]
            periodSeconds: 10
            timeoutSeconds: 10
          livenessProbe:
            exec:
              command: [fedloom, health, --alive, --as, /var/lib/fedloom/node]
            initialDelaySeconds: 30
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: folder, mountPath: /var/lib/fedloom}
            - {name: tmp, mountPath: /tmp}
            - {name: offers, mountPath: /etc/fedloom/offers, readOnly: true}
            - {name: data, mountPath: /data, readOnly: true}
      volumes:
        - {name: seed, secret: {secretName: fedloom-node, defaultMode: 288}} # 0440
        - {name: tmp, emptyDir: {}}
        - {name: offers, configMap: {name: fedloom-offers}}
        - {name: data, persistentVolumeClaim: {claimName: fedloom-data, readOnly: true}}
  volumeClaimTemplates:
    - metadata: {name: folder}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
