# The cluster of 01-first-cluster.yaml on another instance type, which replaces its group. See docs/guides/rehearsing.md.
#
#   eksact rehearse -f examples/50-rehearsal.yaml --from examples/01-first-cluster.yaml --workloads examples/manifests
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: first
  region: us-west-2

managedNodeGroups:
  - name: general
    instanceType: m6i.large
    desiredCapacity: 2
