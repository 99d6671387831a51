# A self-managed group: one On-Demand node, and Spot for the rest. Cluster Autoscaler may run on its nodes.
#
#   eksact apply -f examples/21-self-managed.yaml --sandbox
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: self-managed
  region: us-west-2

nodeGroups:
  - name: mixed
    privateNetworking: true
    minSize: 2
    maxSize: 8
    instancesDistribution:
      instanceTypes: [m6i.large, m6a.large, m5.large]
      onDemandBaseCapacity: 1
      onDemandPercentageAboveBaseCapacity: 0
      spotAllocationStrategy: price-capacity-optimized
    asgSuspendProcesses: [AZRebalance]
    iam:
      withAddonPolicies: {autoScaler: true}
