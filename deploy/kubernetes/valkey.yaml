# A cache: if it restarts empty, each primitive is compiled once more.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: coopd-valkey
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: coopd-valkey}
  template:
    metadata:
      labels: {app.kubernetes.io/name: coopd-valkey}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: valkey
          image: valkey/valkey:8
          command:
            - sh
            - /opt/coopd/start-valkey.sh
            - /etc/coopd/credentials
            - --maxmemory
            - 2gb
            - --maxmemory-policy
            - allkeys-lru
            - --save
            - ""
          ports:
            - {name: valkey, containerPort: 6379}
          livenessProbe:
            tcpSocket: {port: valkey}
          readinessProbe:
            tcpSocket: {port: valkey}
            periodSeconds: 2
          resources:
            requests: {cpu: 500m, memory: 3Gi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: credentials, mountPath: /etc/coopd, readOnly: true}
            - {name: script, mountPath: /opt/coopd, readOnly: true}
      volumes:
        # Not the signing keys: the store must be unable to forge a record.
        - name: credentials
          secret:
            secretName: coopd
            defaultMode: 288 # 0440
            items: [{key: credentials, path: credentials}]
        # kustomization.yaml makes this from start-valkey.sh.
        - name: script
          configMap: {name: coopd-start-valkey}
---
apiVersion: v1
kind: Service
metadata:
  name: coopd-valkey
spec:
  selector: {app.kubernetes.io/name: coopd-valkey}
  ports:
    - {name: valkey, port: 6379, targetPort: valkey}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: coopd-valkey
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: coopd-valkey}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - {key: app.kubernetes.io/name, operator: In, values: [coopd, coopd-node]}
      ports:
        - {port: valkey}
