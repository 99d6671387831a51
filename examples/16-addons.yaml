# Add-ons beside the default ones, and settings for a default one. See docs/concepts/networking.md.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: addons
  region: us-west-2

addons:
  - name: eks-pod-identity-agent
  - name: coredns
    version: latest
    configurationValues: |
      replicaCount: 3

managedNodeGroups:
  - name: general
