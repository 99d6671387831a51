apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: old, region: us-west-2, version: "1.33", tags: {team: shop}}
availabilityZones: [us-west-2a, us-west-2b]
vpcCni:
  enablePrefixDelegation: true
  customNetworking: {cidr: 100.64.0.0/16}
iam:
  withOIDC: true
  serviceAccounts:
    - {metadata: {name: reader, namespace: shop}, roleOnly: true, attachPolicyARNs: ["arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"]}
  podIdentityAssociations:
    - {namespace: shop, serviceAccountName: writer, permissionPolicyARNs: ["arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"]}
fargateProfiles: [{name: jobs, selectors: [{namespace: jobs}]}]
managedNodeGroups:
  - {name: web, desiredCapacity: 1, labels: {tier: web}, kubeletExtraConfig: {podPidsLimit: 99}, preBootstrapCommands: ["echo hello"]}
  - {name: rocket, amiFamily: Bottlerocket, desiredCapacity: 1}
nodeGroups:
  - {name: batch, desiredCapacity: 1, taints: [{key: batch, effect: NoSchedule}]}
  - {name: ubuntu, amiFamily: Ubuntu2404, desiredCapacity: 1}
