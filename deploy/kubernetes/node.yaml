# A daemon on each node, through which the jobs' pods there reach the shared store. job.yaml is such a pod.
# It compiles nothing: each job does that with the daemon and the toolkit in its own image.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: coopd-node
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: coopd-node}
  # Only one daemon can hold a node's socket, so the old pod ends before the new one starts.
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}
  template:
    metadata:
      labels: {app.kubernetes.io/name: coopd-node}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      # Root, though with no capabilities: a job trusts a socket only in a directory that root alone can write.
      securityContext:
        runAsUser: 0
        runAsGroup: 0
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: coopd
          image: coopd
          env:
            - {name: COOPD_LISTEN, value: "node,http://0.0.0.0:8470"}
            # With no tokens for clients, the port serves only metrics and probes.
            - {name: COOPD_TOKEN_FILE, value: ""}
            - {name: COOPD_METRICS_TOKEN_FILE, value: /etc/coopd/metrics-tokens}
            - {name: COOPD_TOOLKIT, value: none}
            - {name: COOPD_CACHE_SIZE, value: "0"}
            - {name: COOPD_SHARED, value: "redis://coopd-valkey"}
            - {name: COOPD_SHARED_KEY_FILE, value: /etc/coopd/keys}
            - {name: COOPD_SHARED_CREDENTIALS_FILE, value: /etc/coopd/credentials}
            # For `kubectl exec POD -- coopctl status`.
            - {name: COOP_ENDPOINT, value: "unix:/run/coopd-node.sock"}
          ports:
            - {name: http, containerPort: 8470}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secrets, mountPath: /etc/coopd, readOnly: true}
            - {name: socket, mountPath: /run}
      volumes:
        - name: secrets
          secret:
            secretName: coopd
            defaultMode: 256 # 0400
            items:
              - {key: keys, path: keys}
              - {key: credentials, path: credentials}
              - {key: metrics-tokens, path: metrics-tokens}
        - name: socket
          hostPath: {path: /run/coopd-node, type: DirectoryOrCreate}
