# Nodes take /28 prefixes in place of single addresses, and so hold more pods. See docs/concepts/networking.md.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: prefix-delegation
  region: us-west-2

vpcCni:
  enablePrefixDelegation: true

managedNodeGroups:
  # Max pods is 110 and not 17.
  - name: dense
    instanceType: t3.medium
