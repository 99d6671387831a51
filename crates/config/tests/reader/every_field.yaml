# Every honoured field at least once. Fields that exclude each other are spread over several entries, and the few that
# cannot share one file are in `format.rs`.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata:
  name: shop
  region: us-west-2
  version: "1.40"
  tags: {team: café}
  annotations: {owner: "platform, 🚀"}
  rollbackConfig: {timeoutMinutes: 120}
  forceUpdateVersion: false
accept: [no-route-out:web, drain-skipped]
allowedAccounts: ["111122223333"]
deletionProtection: true
rollout: {order: [[web], [spot, batch]], pause: 10m}
neverPrune: [node-group/old]
upgradePolicy: {supportType: STANDARD}
kubernetesNetworkConfig: {ipFamily: IPv4, serviceIPv4CIDR: 172.20.0.0/16}
cloudWatch:
  clusterLogging: {enableTypes: [audit, "*"], logRetentionInDays: 30}
vpc:
  id: vpc-0123456789abcdef0
  cidr: 10.0.0.0/16
  subnets:
    public:
      front: {id: subnet-0123456789abcdef0, az: us-west-2a, cidr: 10.0.0.0/20}
    private:
      back: {id: subnet-0123456789abcdef1, az: us-west-2b, cidr: 10.0.16.0/20}
  clusterEndpoints: {publicAccess: true, privateAccess: true}
  publicAccessCIDRs: [203.0.113.0/24]
  controlPlaneSubnetIDs: [subnet-0123456789abcdef0, subnet-0123456789abcdef1]
  controlPlaneSecurityGroupIDs: [sg-0123456789abcdef0]
  controlPlaneOnPrivateSubnets: false
iam:
  rolePath: /platform/
  permissionsBoundary: arn:aws:iam::111122223333:policy/fence
  serviceRolePermissionsBoundary: arn:aws:iam::111122223333:policy/boundary
  vpcResourceControllerPolicy: true
accessConfig:
  authenticationMode: API
  bootstrapClusterCreatorAdminPermissions: true
  accessEntries:
    - principalARN: arn:aws:iam::111122223333:role/developers
      type: STANDARD
      kubernetesGroups: [developers]
      kubernetesUsername: "developer:{{SessionName}}"
      accessPolicies:
        - policyARN: arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy
          accessScope: {type: namespace, namespaces: [dev-*]}
addonsConfig: {disableDefaultAddons: false}
addons:
  - name: coredns
    version: latest
    configurationValues: |
      replicaCount: 3
    resolveConflicts: OVERWRITE
    serviceAccountRoleARN: arn:aws:iam::111122223333:role/dns
    tags: {tier: core}
vpcCni:
  nodePortSupport: false
  customNetworkConfig: true
  eniConfigLabelDef: topology.kubernetes.io/zone
  externalSnat: true
  warmEniTarget: 0
  warmIpTarget: 5
  minimumIpTarget: 10
  maxEni: 3
  warmPrefixTarget: 1
  enablePrefixDelegation: true
  logLevel: INFO
  logFile: stdout
  pluginLogLevel: WARN
  pluginLogFile: stderr
  vethPrefix: pod
  eniMtu: 1500
  enablePodEni: true
  disableTcpEarlyDemux: true
  cniConfigureRpfilter: false
  enableNetworkPolicy: true
  enableIpv6: false
  image: registry.example.com/amazon-k8s-cni:v1.20.4
  initImage: registry.example.com/amazon-k8s-cni-init:v1.20.4
  nodeAgentImage: registry.example.com/aws-network-policy-agent:v1.2.7
  securityContextPrivileged: true
  livenessProbeTimeoutSeconds: 10
  readinessProbeTimeoutSeconds: 10
  env: {IP_COOLDOWN_PERIOD: "20"}
  initEnv: {ENABLE_V6_EGRESS: "false"}
  customNetworking:
    subnets: {us-west-2a: {id: subnet-0123456789abcdef2}}
    securityGroups: [sg-0123456789abcdef0]
  podSecurityGroups:
    enforcingMode: strict
    policies:
      - name: db-clients
        namespace: shop
        podSelector: {matchLabels: {role: api}, matchExpressions: [{key: tier, operator: In, values: [web]}]}
        serviceAccountSelector: {matchLabels: {db: "true"}, matchExpressions: [{key: a, operator: NotIn, values: [b]}]}
        securityGroups: [sg-0123456789abcdef0]
beforeNodes:
  - manifest: priority-classes.yaml
  - {name: cilium, command: [helm, upgrade, --install, cilium], timeout: 1h30m}
  - helm: {name: early, namespace: net, repo: "https://charts.example.com", chart: early, version: 1.0.0, values: {a: 1}}
afterNodes:
  - {name: classes, manifest: priority-classes.yaml, timeout: 1m}
  - command: [kubectl, version]
  - helm: {name: late, namespace: apps, repo: "https://charts.example.com", chart: late, version: 1.0.0, values: {a: 1}}
karpenter:
  version: 1.14.1
  enabled: true
  chart: oci://mirror.example.com/karpenter
  namespace: karpenter
  values: {replicas: 1}
  createServiceAccount: true
  defaultInstanceProfile: nodes
  withSpotInterruptionQueue: true
  nodePools: [{name: general, spec: {weight: 1}, nodeClass: {detailedMonitoring: true}}]
managedNodeGroups:
  - name: web
    installDevicePlugins: false
    instanceType: m5.large
    desiredCapacity: 2
    minSize: 1
    maxSize: 3
    amiFamily: AmazonLinux2023
    releaseVersion: 1.34.1-20251108
    privateNetworking: true
    availabilityZones: [us-west-2b]
    securityGroups: {attachIDs: [sg-0123456789abcdef0], withShared: true, withLocal: true}
    ssh: {allow: true, publicKeyName: ops, sourceSecurityGroupIds: [sg-0123456789abcdef0], enableSsm: true,
          sourceCIDRs: [203.0.113.0/24, "2001:db8::/32"]}
    iam:
      instanceRoleName: web-nodes
      instanceRolePermissionsBoundary: arn:aws:iam::111122223333:policy/boundary
      attachPolicyARNs: ["arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy"]
      attachPolicy:
        Version: 2012-10-17
        Statement: [{Effect: Allow, Action: "s3:GetObject", Resource: "arn:aws:s3:::home/${aws:username}/*"}]
      withAddonPolicies:
        {albIngress: true, appMesh: true, appMeshPreview: true, autoScaler: true, awsLoadBalancerController: true,
         certManager: true, cloudWatch: true, ebs: true, efs: true, externalDNS: true, fsx: true, imageBuilder: true,
         xRay: true}
    labels: {example.io/role: web}
    taints: [{key: dedicated, value: web, effect: NoSchedule}]
    maxPodsPerNode: 58
    kubeletExtraArgs: {v: "2"}
    kubeletExtraConfig: {cpuManagerPolicy: static}
    preBootstrapCommands:
      - |
        for n in 1 2; do
          echo "${n}"
        done
    volumeName: /dev/xvda
    volumeSize: 100
    volumeType: gp3
    volumeIOPS: 4000
    volumeThroughput: 250
    volumeEncrypted: true
    volumeKmsKeyID: alias/nodes
    additionalVolumes:
      - {volumeName: /dev/sdf, volumeSize: 500, volumeType: gp3, volumeIOPS: 3000, volumeThroughput: 125,
         volumeEncrypted: true, volumeKmsKeyID: alias/data, snapshotID: snap-0123456789abcdef0}
    ebsOptimized: true
    tags: {cost-centre: "42"}
    propagateASGTags: true
    instanceName: web
    instancePrefix: shop
    disableIMDSv1: true
    disablePodIMDS: true
    enableDetailedMonitoring: true
    efaEnabled: false
    placement: {groupName: rack}
    capacityReservation: {capacityReservationPreference: open}
    asgSuspendProcesses: [AZRebalance]
    updateConfig: {maxUnavailable: 2, updateStrategy: MINIMAL, maxSurge: 2}
    warmPoolConfig: {enabled: true, minSize: 1, maxGroupPreparedCapacity: 5, poolState: RUNNING}
    nodeRepairConfig:
      enabled: true
      maxUnhealthyNodeThresholdCount: 3
      maxParallelNodesRepairedCount: 1
      nodeRepairConfigOverrides:
        - {nodeMonitoringCondition: NetworkingReady, nodeUnhealthyReason: InterfaceNotUp, minRepairWaitTimeMins: 10,
           repairAction: Reboot}
  - name: spot
    instanceTypes: [m5.large, m5a.large]
    spot: true
    subnets: [back]
    launchTemplate: {id: lt-0123456789abcdef0, version: "2"}
    iam: {instanceRoleARN: "arn:aws:iam::111122223333:role/nodes"}
    updateConfig: {maxUnavailablePercentage: 25}
    nodeRepairConfig: {maxUnhealthyNodeThresholdPercentage: 20, maxParallelNodesRepairedPercentage: 10}
nodeGroups:
  - name: batch
    installDevicePlugins: false
    amiFamily: Bottlerocket
    bottlerocket: {enableAdminContainer: true, settings: {motd: hello}}
    instancesDistribution:
      instanceTypes: [c5.large, c5a.large]
      maxPrice: 0.017
      onDemandBaseCapacity: 0
      onDemandPercentageAboveBaseCapacity: 50
      spotAllocationStrategy: lowest-price
      spotInstancePools: 2
      capacityRebalance: true
    asgMetricsCollection: [{granularity: 1Minute, metrics: [GroupMinSize]}]
    classicLoadBalancerNames: [old]
    targetGroupARNs: ["arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/web/0123456789abcdef"]
    clusterDNS: 172.20.0.10
    containerRuntime: containerd
    cpuCredits: unlimited
    enclaveEnabled: false
    maxInstanceLifetime: 604800
    ssh: {publicKey: ssh-ed25519 AAAAC3Nza}
    iam: {instanceProfileARN: "arn:aws:iam::111122223333:instance-profile/nodes"}
    capacityReservation:
      capacityReservationTarget:
        capacityReservationResourceGroupARN: arn:aws:resource-groups:us-west-2:111122223333:group/reserved
  - name: training
    ami: ami-0123456789abcdef0
    amiFamily: Ubuntu2404
    overrideBootstrapCommand: /etc/eks/bootstrap.sh shop --kubelet-extra-args "--node-labels=${NODE_LABELS}"
    instanceSelector: {vCPUs: 8, memory: 32GiB, gpus: 1, neuron_devices: 0, cpuArchitecture: x86_64, allow: ^g, deny: metal}
    ssh: {publicKeyPath: keys/ops.pub}
    instanceMarketOptions: {marketType: capacity-block}
    capacityReservation: {capacityReservationTarget: {capacityReservationID: cr-0123456789abcdef0}}
