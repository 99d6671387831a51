# Custom networking, three groups, and add-ons with IAM roles for their service accounts.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: custom
  region: us-west-2
  version: "1.34"

iam:
  withOIDC: true

vpcCni:
  customNetworking:
    cidr: 100.64.0.0/16

addons:
  - name: vpc-cni
  - name: aws-ebs-csi-driver
  - name: aws-efs-csi-driver

managedNodeGroups:
  - {name: general, instanceType: m5.large, desiredCapacity: 2, privateNetworking: true}
  - {name: compute, instanceType: c5.xlarge, desiredCapacity: 1, privateNetworking: true}
  - {name: memory, instanceType: r5.large, desiredCapacity: 1, privateNetworking: true}
