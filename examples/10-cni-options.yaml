# The VPC CNI's options in one place. They are read back from the cluster before the first node starts.
# See docs/concepts/networking.md.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: cni-options
  region: us-west-2

vpcCni:
  logLevel: INFO
  enableNetworkPolicy: true
  # Few spare addresses on each node, for small subnets.
  warmIpTarget: 3
  minimumIpTarget: 10
  # Any other variable that the add-on's schema has.
  env:
    IP_COOLDOWN_PERIOD: "20"

managedNodeGroups:
  - name: general
