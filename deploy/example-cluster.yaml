apiVersion: eksact.dev/v1alpha1
kind: Cluster
metadata:
  name: shop
spec:
  deletionPolicy: Delete
  requireApproval: Disruptive
  config:
    metadata: {name: shop, region: us-west-2}
    managedNodeGroups:
      - {name: general, instanceType: m5.large, desiredCapacity: 2}
