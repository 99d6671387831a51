# Pins the CNI's images, which the managed add-on cannot do. eksact picks the add-on version that fits them, and keeps
# them through its updates. See docs/concepts/networking.md.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: cni-images
  region: us-west-2

vpcCni:
  image: 602401143452.dkr.ecr.us-west-2.amazonaws.com/amazon-k8s-cni:v1.20.4
  initImage: 602401143452.dkr.ecr.us-west-2.amazonaws.com/amazon-k8s-cni-init:v1.20.4

managedNodeGroups:
  - name: general
