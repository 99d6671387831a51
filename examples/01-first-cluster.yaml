# A cluster with two nodes, in a VPC of its own.
#
#   eksact apply -f examples/01-first-cluster.yaml --sandbox
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: first
  region: us-west-2

managedNodeGroups:
  - name: general
    instanceType: m5.large
    desiredCapacity: 2
