apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [service.yaml, statefulset.yaml]
images:
  # Where you pushed the image from deploy/Dockerfile.
  - {name: fedloom, newName: fedloom, newTag: "0.1.0"}
