apiVersion: apps/v1
kind: Deployment
metadata:
  name: coopd
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: coopd}
  template:
    metadata:
      labels: {app.kubernetes.io/name: coopd}
    spec:
      automountServiceAccountToken: false
      # Otherwise the Service named coopd would fill the environment with COOPD_PORT and the like.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: coopd}
      containers:
        - name: coopd
          image: coopd
          env:
            - {name: COOPD_WARM, value: sm_90}
            - {name: COOPD_WORKERS, value: "4"}
            - {name: COOPD_SHARED, value: "redis://coopd-valkey"}
            - {name: COOPD_TOKEN_FILE, value: /etc/coopd/tokens}
            - {name: COOPD_METRICS_TOKEN_FILE, value: /etc/coopd/metrics-tokens}
            - {name: COOPD_SHARED_KEY_FILE, value: /etc/coopd/keys}
            - {name: COOPD_SHARED_CREDENTIALS_FILE, value: /etc/coopd/credentials}
          ports:
            - {name: http, containerPort: 8470}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          # Ready once the architectures of COOPD_WARM are warm.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          # coopd divides the memory limit, less a reserve for itself, among COOPD_WORKERS.
          resources:
            requests: {cpu: "4", memory: 2Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secrets, mountPath: /etc/coopd, readOnly: true}
            - {name: cache, mountPath: /var/cache/coopd}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: secrets
          secret: {secretName: coopd, defaultMode: 288} # 0440
        - name: cache
          emptyDir: {sizeLimit: 8Gi}
        - name: tmp
          emptyDir: {sizeLimit: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: coopd
spec:
  selector: {app.kubernetes.io/name: coopd}
  ports:
    - {name: http, port: 8470, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: coopd
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: coopd}
