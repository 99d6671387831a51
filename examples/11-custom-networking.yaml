# Pods take their addresses from a range of their own. eksact adds it to the VPC, and makes a subnet and an ENIConfig for
# each zone. See docs/concepts/networking.md.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: custom-networking
  region: us-west-2

vpcCni:
  customNetworking:
    cidr: 100.64.0.0/16

managedNodeGroups:
  # The first interface holds no pods now, so max pods is 20 and not 29.
  - name: general
    instanceType: m5.large
    privateNetworking: true
