# docs/containers.md shows how to make the Secret that these expect.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [coopd.yaml, valkey.yaml]
configMapGenerator:
  - {name: coopd-start-valkey, files: [start-valkey.sh]}
images:
  # Set newName to where you pushed the image of deploy/Containerfile.
  - {name: coopd, newName: registry.example/coopd, newTag: latest}
