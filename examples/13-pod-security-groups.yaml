# Chosen pods get security groups of their own. This one block sets the cluster role's policy and the CNI's switches.
# See docs/concepts/networking.md.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: pod-security-groups
  region: us-west-2

vpcCni:
  podSecurityGroups:
    enforcingMode: strict
    # A group must be in the cluster's VPC, so with a new VPC add the policies after the first apply.
    # policies:
    #   - name: db-clients
    #     namespace: shop
    #     podSelector: {matchLabels: {role: api}}
    #     securityGroups: [sg-0123456789abcdef0]

managedNodeGroups:
  # No t type can carry the trunk interface, and in strict mode these pods reach the internet only through NAT.
  - name: general
    instanceType: m5.large
    privateNetworking: true
