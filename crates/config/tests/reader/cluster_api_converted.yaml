# What cluster_api.yaml means.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: prod_shop_cp, region: us-west-2, version: "1.40", tags: {team: shop}}
kubernetesNetworkConfig: {serviceIPv4CIDR: 172.20.0.0/16}
iam: {serviceRoleARN: control-plane}
cloudWatch: {clusterLogging: {enableTypes: [api]}}
upgradePolicy: {supportType: STANDARD}
accessConfig:
  authenticationMode: API
  accessEntries:
    - principalARN: arn:aws:iam::111122223333:role/admin
      type: STANDARD
      accessPolicies:
        - {policyARN: "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy", accessScope: {type: cluster}}
vpc:
  id: vpc-0123456789abcdef0
  clusterEndpoints: {publicAccess: true, privateAccess: true}
  publicAccessCIDRs: [203.0.113.0/24]
  subnets:
    public: {subnet-0000000a: {id: subnet-0000000a}}
    private: {subnet-0000000b: {id: subnet-0000000b, az: us-west-2b}}
vpcCni: {env: {WARM_IP_TARGET: "5"}, customNetworking: {cidr: 100.64.0.0/16}}
addonsConfig: {disableDefaultAddons: true}
addons:
  - {name: coredns, version: v1.12.1-eksbuild.2, resolveConflicts: OVERWRITE, configurationValues: {replicaCount: 3}}
  - {name: vpc-cni}
managedNodeGroups:
  - name: prod_web
    amiFamily: AmazonLinux2023
    instanceType: t3.medium
    spot: true
    volumeSize: 50
    desiredCapacity: 3
    minSize: 1
    maxSize: 5
    subnets: [subnet-0000000b]
    privateNetworking: true
    labels: {canary: "no", release: "1.10"}
    taints: {dedicated: "web:NoExecute"}
    ssh: {allow: true, publicKeyName: ops, sourceSecurityGroupIds: [sg-01234567]}
    iam:
      attachPolicyARNs:
        - arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess
        - arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy
        - arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy
        - arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryReadOnly
    kubeletExtraConfig: {maxPods: 30}
    kubeletExtraArgs: {node-labels: "a=1,b=2", rotate-certificates: "true"}
    preBootstrapCommands: ["echo ${HOME}\n"]
nodeGroups:
  - name: batch
    amiFamily: AmazonLinux2023
    desiredCapacity: 1
    minSize: 1
    maxSize: 10
    availabilityZones: [us-west-2b]
    privateNetworking: true
    asgSuspendProcesses: [AZRebalance]
    instancesDistribution:
      {instanceTypes: [c5.large, c5a.large], onDemandPercentageAboveBaseCapacity: 0, capacityRebalance: true}
    iam: {instanceProfileARN: nodes}
    volumeSize: 100
    volumeType: gp3
    volumeEncrypted: true
    additionalVolumes: [{volumeName: /dev/sdf, volumeSize: 200}]
    securityGroups: {attachIDs: [sg-89abcdef]}
    disableIMDSv1: true
    disablePodIMDS: true
