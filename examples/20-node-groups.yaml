# Three managed groups: general work, Spot batch work that scales from zero, and GPUs.
#
#   eksact apply -f examples/20-node-groups.yaml --sandbox
#
# Then change an instanceType and apply again: the group is replaced under its disruption budgets.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: groups
  region: us-west-2

managedNodeGroups:
  - name: general
    instanceType: m7g.large
    privateNetworking: true
    minSize: 2
    maxSize: 10
    volumeSize: 100
    volumeEncrypted: true
    updateConfig: {maxUnavailablePercentage: 33}
    nodeRepairConfig: {enabled: true}

  - name: batch
    instanceSelector: {vCPUs: 4, memory: 16GiB, allow: "^m[5-7][ai]?[.]"}
    spot: true
    privateNetworking: true
    minSize: 0
    maxSize: 20
    labels: {pool: batch}
    taints: [{key: batch, value: "true", effect: NoSchedule}]
    propagateASGTags: true

  # The type decides the image: this group gets the one with NVIDIA's drivers.
  - name: gpu
    instanceType: g5.xlarge
    privateNetworking: true
    minSize: 0
    maxSize: 2
    taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
    propagateASGTags: true
