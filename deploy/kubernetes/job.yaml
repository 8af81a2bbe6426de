# An example of a job that shares its kernels through the daemon of node.yaml. Copy the commented parts into your own.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  template:
    spec:
      restartPolicy: Never
      # Jobs share with the jobs of the same user ID, so give each person or team their own.
      securityContext: {runAsNonRoot: true, runAsUser: 20001}
      containers:
        - name: train
          image: registry.example/train
          resources:
            limits: {nvidia.com/gpu: "1"}
          env:
            # The node's daemon. For one lookup it may ask the store twice, so it gets three times its own timeout.
            - {name: COOPD_SHARED, value: "node:///run/coopd-node/coopd-node.sock"}
            - {name: COOPD_SHARED_TIMEOUT, value: 1500ms}
            # The job's own disk tier, since this user has no home directory in the image.
            - {name: COOPD_CACHE_DIR, value: /tmp/coopd-cache}
          volumeMounts:
            # Read-only, so that no job can replace the socket.
            - {name: coopd-node, mountPath: /run/coopd-node, readOnly: true}
      volumes:
        # The directory, since a mount of the socket itself is dead once the daemon restarts.
        - name: coopd-node
          hostPath: {path: /run/coopd-node, type: DirectoryOrCreate}
