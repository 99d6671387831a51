apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: shop, namespace: prod}
spec:
  clusterNetwork: {services: {cidrBlocks: [172.20.0.0/16]}}
  controlPlaneRef: {kind: AWSManagedControlPlane, name: shop.cp}
  infrastructureRef: {kind: AWSManagedCluster, name: shop}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSManagedCluster
metadata: {name: shop, namespace: prod}
spec: {}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: AWSManagedControlPlane
metadata: {name: shop.cp, namespace: prod}
spec:
  region: us-west-2
  version: v1.40.1
  roleName: control-plane
  additionalTags: {team: shop}
  sshKeyName: ops
  associateOIDCProvider: false
  bastion: {allowedCIDRBlocks: [0.0.0.0/0], enabled: false}
  identityRef: {kind: AWSClusterControllerIdentity, name: default}
  logging: {apiServer: true, audit: false}
  endpointAccess: {public: true, private: true, publicCIDRs: [203.0.113.0/24]}
  upgradePolicy: standard
  accessConfig: {authenticationMode: api}
  accessEntries:
    - principalARN: arn:aws:iam::111122223333:role/admin
      type: standard
      accessPolicies:
        - {policyARN: "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy", accessScope: {}}
  secondaryCidrBlock: 100.64.0.0/16
  kubeProxy: {disable: true}
  vpcCni:
    env: [{name: WARM_IP_TARGET, value: "5"}]
  addons:
    - {name: coredns, version: v1.12.1-eksbuild.2, conflictResolution: overwrite, configuration: "replicaCount: 3"}
  network:
    vpc: {id: vpc-0123456789abcdef0, availabilityZoneUsageLimit: 3}
    subnets:
      - {id: front, resourceID: subnet-0000000a, isPublic: true, routeTableId: rtb-01234567}
      - {id: subnet-0000000b, availabilityZone: us-west-2b}
status: {ready: true}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachinePool
metadata: {name: web, namespace: prod}
spec:
  clusterName: shop
  replicas: 3
  template:
    spec:
      version: v1.40.0
      bootstrap: {configRef: {kind: NodeadmConfig, name: web}}
      infrastructureRef: {kind: AWSManagedMachinePool, name: web}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSManagedMachinePool
metadata: {name: web, namespace: prod}
spec:
  amiType: AL2023_x86_64_STANDARD
  capacityType: spot
  diskSize: 50
  scaling: {minSize: 1, maxSize: 5}
  subnetIDs: [subnet-0000000b]
  labels: {canary: "no", release: "1.10"}
  taints: [{key: dedicated, value: web, effect: no-execute}]
  remoteAccess: {sourceSecurityGroups: [sg-01234567]}
  roleAdditionalPolicies: ["arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"]
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: NodeadmConfig
metadata: {name: web, namespace: prod}
spec:
  kubelet:
    config: {maxPods: 30}
    flags: [--node-labels=a=1, --node-labels "b=2", --rotate-certificates]
  preNodeadmCommands: ["echo ${HOME}\n"]
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachinePool
metadata: {name: batch, namespace: prod}
spec:
  clusterName: shop
  failureDomains: [us-west-2b]
  template:
    spec:
      bootstrap: {dataSecretName: ""}
      infrastructureRef: {kind: AWSMachinePool, name: batch}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachinePool
metadata: {name: batch, namespace: prod}
spec:
  maxSize: 10
  capacityRebalance: true
  defaultCoolDown: 5m0s
  suspendProcesses: {processes: {azRebalance: true, launch: false}}
  mixedInstancesPolicy:
    instancesDistribution: {onDemandPercentageAboveBaseCapacity: 0, onDemandAllocationStrategy: prioritized}
    overrides: [{instanceType: c5.large}, {instanceType: c5a.large}]
  awsLaunchTemplate:
    name: batch
    ami: {eksLookupType: AmazonLinux2023}
    instanceType: m5.large
    iamInstanceProfile: nodes
    rootVolume: {size: 100, type: gp3, encrypted: true}
    nonRootVolumes: [{deviceName: /dev/sdf, size: 200}]
    additionalSecurityGroups: [{id: sg-89abcdef}]
    instanceMetadataOptions: {httpTokens: required, httpPutResponseHopLimit: 1, httpEndpoint: enabled}
