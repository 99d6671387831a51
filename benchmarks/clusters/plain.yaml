# One managed group in a VPC of its own. plain.tf builds the same cluster with Terraform.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: plain
  region: us-west-2
  version: "1.34"

managedNodeGroups:
  - name: general
    instanceType: m5.large
    desiredCapacity: 2
    privateNetworking: true
