# See docs/guides/operator.md. Set the image to the one that you built from the Dockerfile.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [crd.yaml, rbac.yaml, deployment.yaml]
images:
  - {name: eksact, newName: registry.invalid/eksact, newTag: 0.1.0}
