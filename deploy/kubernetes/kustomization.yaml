# kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - workers.yaml
  - scaling.yaml # Needs KEDA. Without it, set `replicas` in workers.yaml.
images:
  - {name: flatmill, newName: registry.example.com/flatmill, newTag: 0.1.0}
# The map's name holds a hash of the file, so a change to the pipeline restarts the workers in turn.
configMapGenerator:
  - {name: orders-flat, files: [pipeline.yaml]}
