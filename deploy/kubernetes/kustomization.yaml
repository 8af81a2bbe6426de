# docs/containers.md shows how to make the Secret that these expect.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - valkey.yaml
  # Daemons behind a Service, which compile for any client with a token.
  - coopd.yaml
  # A daemon on each node, for Python jobs. It runs as root and mounts a hostPath, so it is left to you to turn on.
  # - node.yaml
configMapGenerator:
  - {name: coopd-start-valkey, files: [start-valkey.sh]}
images:
  # Set newName to where you pushed the image of deploy/Containerfile.
  - {name: coopd, newName: registry.example/coopd, newTag: latest}
