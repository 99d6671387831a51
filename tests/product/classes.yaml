# Live clusters for test_classes.py, which drops each honoured field where it is first set. So no value here is a default.
# $NAMES are things that the test makes beforehand. Entries named u1, u2 and so on are tried together, to save plans.

# Fields that are not tried, and why. A path covers those below it, and `group` is an entry of either list.
exempt:
  nodeGroups[].containerRuntime: it has one value
  nodeGroups[].updateConfig: it paces a roll, and is no setting of a self-managed group
  managedNodeGroups[].updateConfig.maxSurge: it paces a replacement, and is no setting of the group
  managedNodeGroups[].asgSuspendProcesses: EKS suspends some itself, so here it is sticky, as docs/concepts/nodes.md says
  vpcCni.enableIpv6: it must agree with ipFamily
  beforeNodes: a step is done or not, and a dropped one is unlisted; test_pod_steps.py
  afterNodes: a step is done or not, and a dropped one is unlisted; test_software.py
  karpenter: its fields make a Helm release and its objects; test_ready_for_work.py
  group.installDevicePlugins: it needs a control plane; test_software.py
  managedNodeGroups[].warmPoolConfig: it stays or changes as a whole; test_rollout.py
  iamIdentityMappings.arn: it names its entry
  iamIdentityMappings.account: it names its entry
  iamIdentityMappings.serviceName: it names its entry
  iamIdentityMappings.namespace: serviceName needs it
  addons.resolveConflicts: it says how an update is made, and is no setting of the add-on
  addons.attachPolicyARNs: &together an add-on's permissions are sticky together, and go with attachPolicy here
  addons.wellKnownPolicies: *together
  addons.permissionsBoundary: *together
  group.additionalVolumes[].volumeName: it names its entry
  gitops: a step is done or not; test_cli_parts_kubernetes.py
  vpc.subnets.public.*.create: &create it must agree with whether the entry has an ID
  vpc.subnets.private.*.create: *create
  vpc.securityGroupRules[].cidr: &source a rule needs one source
  vpc.securityGroupRules[].securityGroupID: *source
  vpc.securityGroupRules[].prefixListID: *source
  vpc.flowLogs.enabled: its default is the only value that a live flow log can have
  vpc.flowLogs.bucketARN: it excludes logRetentionInDays, and goes the way of trafficType
  remoteNetworkConfig.iam.roleARN: it excludes the other fields of its section
  capabilities.configuration.argocd.networkAccess: it needs an endpoint in a VPC that exists
  vpc.ipv6Pool: the sandbox has no pools of addresses
  vpc.ipv6Cidr: it needs ipv6Pool

# The fields of its section that are dropped with a field.
together:
  addons.attachPolicy: [attachPolicyARNs, wellKnownPolicies, permissionsBoundary]
  autoModeConfig.enabled: [nodePools, permissionsBoundaryARN]
  remoteNetworkConfig.iam.provider: [caBundleCert]
  privateCluster.enabled: [additionalEndpointServices]
  vpc.sharedNodeSecurityGroup: [manageSharedNodeSecurityGroupRules]

x-values:
  document: &document {Version: "2012-10-17", Statement: [{Effect: Allow, Action: "s3:GetObject", Resource: "*"}]}
  vpc: &vpc
    id: $VPC
    subnets:
      public: {a: {id: $SUBNET_A}, b: {id: $SUBNET_B}}
      private: {p: {id: $SUBNET_P}, q: {id: $SUBNET_Q}}
  known: &known
    {autoScaler: true, awsLoadBalancerController: true, certManager: true, ebsCSIController: true, efsCSIController: true,
     externalDNS: true, imageBuilder: true}
  rule: &rule [{key: tier, operator: In, values: [web]}]
  groups:
    - &idle {minSize: 0, desiredCapacity: 0, maxSize: 3}
    - &placed
      <<: *idle
      privateNetworking: true
      availabilityZones: [us-west-2a]
      amiFamily: Bottlerocket
      bottlerocket: {enableAdminContainer: true, settings: {motd: hello}}
      labels: {tier: web}
      taints: [{key: only, value: a, effect: PreferNoSchedule}]
      tags: {team: data}
      propagateASGTags: true
      asgSuspendProcesses: [AZRebalance]
    - &disks
      <<: *idle
      volumeEncrypted: true
      volumeKmsKeyID: $KMS_KEY
      volumeIOPS: 4000
      volumeName: /dev/sda1
      volumeSize: 100
      volumeThroughput: 250
      additionalVolumes:
        - {volumeName: /dev/sdf, snapshotID: snap-0123456789abcdef0, volumeEncrypted: true, volumeKmsKeyID: $KMS_KEY,
           volumeIOPS: 4000, volumeSize: 100, volumeThroughput: 250}
        - {volumeName: /dev/sdg, volumeType: gp2}
    - &booted
      <<: *idle
      subnets: [b]
      volumeType: gp2
      instanceType: m6i.large
      instanceName: worker
      instancePrefix: shop
      disableIMDSv1: false
      ebsOptimized: true
      enableDetailedMonitoring: true
      kubeletExtraArgs: {v: "2"}
      kubeletExtraConfig: {podPidsLimit: 99}
      maxPodsPerNode: 20
      preBootstrapCommands: [echo hi]
      capacityReservation: {capacityReservationPreference: none}
    - &granted
      <<: *idle
      iam:
        instanceRolePermissionsBoundary: arn:aws:iam::aws:policy/AdministratorAccess
        attachPolicy: *document
        withAddonPolicies:
          {appMesh: true, appMeshPreview: true, autoScaler: true, certManager: true, cloudWatch: true, ebs: true, efs: true,
           externalDNS: true, fsx: true, imageBuilder: true, xRay: true}
    - &reached
      <<: *idle
      disablePodIMDS: true
      iam: {withAddonPolicies: {albIngress: true}}
      securityGroups: {attachIDs: [$GROUP]}
      ssh: {publicKeyName: ops, sourceSecurityGroupIds: [$GROUP], sourceCIDRs: [203.0.113.0/24], enableSsm: false}
      capacityReservation: {capacityReservationTarget: {capacityReservationID: cr-0123456789abcdef0}}
    - &closed
      <<: *idle
      iam:
        attachPolicyARNs:
          - arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy
          - arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryPullOnly
        withAddonPolicies: {awsLoadBalancerController: true}
      securityGroups: {withLocal: false, withShared: false, attachIDs: [$GROUP]}
      ssh: {publicKey: $KEY}
      capacityReservation:
        capacityReservationTarget:
          capacityReservationResourceGroupARN: arn:aws:resource-groups:us-west-2:111122223333:group/reserved
    - &selected
      <<: *idle
      iam: {instanceRoleARN: $NODE_ROLE}
      ssh: {allow: false, publicKeyPath: key.pub}
      instanceSelector: {vCPUs: 4, memory: 16GiB, allow: "^m[567]", deny: ^m5, cpuArchitecture: arm64}
    - &scripted
      <<: *idle
      amiFamily: Ubuntu2404
      instanceSelector: {vCPUs: 4, gpus: 1}
      overrideBootstrapCommand: "source /var/lib/cloud/scripts/eksctl/bootstrap.helper.sh; /etc/eks/bootstrap.sh test --kubelet-extra-args --node-labels=$${NODE_LABELS}"
    - &imaged {<<: *idle, amiFamily: AmazonLinux2023, ami: $IMAGE, instanceSelector: {vCPUs: 4, neuron_devices: 1}}
    - &fabric
      <<: *idle
      instanceType: c5n.9xlarge
      subnets: [a]
      efaEnabled: true
      placement: {groupName: rack}
      instanceMarketOptions: {marketType: capacity-block}
      capacityReservation: {capacityReservationTarget: {capacityReservationID: cr-0123456789abcdef0}}

clusters:
  control-plane:
    metadata: {version: "1.33", tags: {team: data}}
    availabilityZones: [us-west-2b, us-west-2c]
    deletionProtection: true
    upgradePolicy: {supportType: STANDARD}
    kubernetesNetworkConfig: {serviceIPv4CIDR: 172.21.0.0/16}
    cloudWatch: {clusterLogging: {enableTypes: [audit], logRetentionInDays: 30}}
    iam:
      serviceRolePermissionsBoundary: $POLICY
      permissionsBoundary: $POLICY
      rolePath: /platform/
      vpcResourceControllerPolicy: false
      withOIDC: true
    accessConfig: {authenticationMode: API, bootstrapClusterCreatorAdminPermissions: false}
    secretsEncryption: {keyARN: $KMS_KEY}
    zonalShiftConfig: {enabled: true}
    controlPlaneScalingConfig: {tier: tier-xl}
    kubeAPIServerConfig: {eventTTL: 30m, serviceNodePortRange: {minPort: 20000, maxPort: 32000}}
    kubeControllerManagerConfig: {horizontalPodAutoscalerControllerConfig: {horizontalPodAutoscalerSyncPeriod: 10s}}
    kubeSchedulerConfig: {nodeResourcesFit: {scoringStrategy: {type: MostAllocated, resources: [{name: cpu, weight: 3}]}}}
    autoModeConfig: {enabled: true, nodePools: [system], permissionsBoundaryARN: $POLICY}
    vpc:
      cidr: 10.1.0.0/16
      nat: {gateway: HighlyAvailable}
      clusterEndpoints: {privateAccess: true}
      controlPlaneOnPrivateSubnets: true
      publicAccessCIDRs: [203.0.113.0/24]
      autoAllocateIPv6: true
      extraCIDRs: [10.9.0.0/16]
      hostnameType: resource-name
      controlPlaneEgressMode: CUSTOMER_ROUTED

  ipv6:
    kubernetesNetworkConfig: {ipFamily: IPv6}
    vpc: {extraIPv6CIDRs: ["2001:db8:1::/48"], clusterEndpoints: {publicAccess: false, privateAccess: true}}
    addonsConfig: {autoApplyPodIdentityAssociations: true}
    addons: [{name: aws-ebs-csi-driver}]
    iam: {fargatePodExecutionRolePermissionsBoundary: $POLICY}
    fargateProfiles: [{name: apps, selectors: [{namespace: apps}]}]

  private:
    privateCluster: {enabled: true, additionalEndpointServices: [autoscaling]}
    addonsConfig: {disableDefaultAddons: true, autoApplyPodIdentityAssociations: false}

  reaching-out:
    localZones: [us-west-2-lax-1a]
    nodeGroups: [{<<: *idle, name: edge, localZones: [us-west-2-lax-1a]}]
    vpc:
      secondaryCIDRs: [100.65.0.0/16]
      extraPodCIDRs: [100.64.0.0/16]
      subnets:
        public: {us-west-2a: {cidr: 192.168.0.0/24, tags: {tier: web}}, us-west-2b: {cidr: 192.168.1.0/24}}
        private: {us-west-2a: {cidr: 192.168.2.0/24, tags: {tier: data}}, us-west-2b: {cidr: 192.168.3.0/24}}
      routes: [{destination: 10.70.0.0/16, target: $GATEWAY, subnets: all}]
      endpoints: [s3]
      securityGroupRules: [{protocol: tcp, fromPort: 80, toPort: 90, cidr: 10.70.0.0/16}]
      flowLogs: {trafficType: REJECT, logRetentionInDays: 30}
    remoteNetworkConfig:
      remoteNodeNetworks: [{cidrs: [10.80.0.0/24]}]
      remotePodNetworks: [{cidrs: [10.81.0.0/24]}]
      vpcGatewayID: $GATEWAY
      iam: {provider: IRA, caBundleCert: "$CERTIFICATE"}
    capabilities:
      - name: ack
        type: ACK
        attachPolicyARNs: [$POLICY]
        attachPolicy: *document
        permissionsBoundary: $POLICY
        tags: {team: data}
        accessPolicies:
          - policyARN: arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy
            accessScope: {type: namespace, namespaces: [dev]}
      - name: argo
        type: ARGOCD
        roleArn: $CAPABILITY_ROLE
        configuration:
          argocd:
            namespace: delivery
            awsIdc: {idcInstanceArn: "arn:aws:sso:::instance/ssoins-0123456789abcdef", idcRegion: us-east-1}
            rbacRoleMappings: [{role: VIEWER, identities: [{id: ann, type: SSO_USER}]}]

  borrowed:
    accept: [no-route-out]
    privateCluster: {enabled: true, skipEndpointCreation: true}
    vpc:
      id: $VPC
      subnets:
        public: {a: {id: $SUBNET_A, az: us-west-2a, cidr: 10.0.0.0/20}, b: {id: $SUBNET_B}}
        private: {p: {id: $SUBNET_P, az: us-west-2a, cidr: 10.0.96.0/20}, q: {id: $SUBNET_Q}}
      controlPlaneSecurityGroupIDs: [$GROUP]
      controlPlaneSubnetIDs: [$SUBNET_P, $SUBNET_Q]
      manageSharedNodeSecurityGroupRules: false
      sharedNodeSecurityGroup: $OTHER_GROUP
    iam: {serviceRoleARN: $CLUSTER_ROLE, fargatePodExecutionRoleARN: $FARGATE_ROLE}
    autoModeConfig: {enabled: true, nodeRoleARN: $NODE_ROLE}
    fargateProfiles: [{name: apps, selectors: [{namespace: apps}]}]

  identities:
    accept: [no-route-out]
    vpc: {<<: *vpc, securityGroup: $GROUP}
    vpcCni: {disableTcpEarlyDemux: true, logLevel: INFO}
    accessConfig:
      accessEntries:
        - principalARN: $PERSON
          kubernetesUsername: admin
          kubernetesGroups: [developers]
          accessPolicies:
            - policyARN: arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy
              accessScope: {type: namespace, namespaces: [dev]}
        - {principalARN: $NODE_ROLE, type: EC2_LINUX}
    identityProviders:
      - {type: oidc, name: u2, issuerURL: "https://login.example.com", clientID: kubernetes, usernameClaim: email,
         usernamePrefix: "staff:", groupsClaim: groups, groupsPrefix: "staff:", requiredClaims: {team: data},
         tags: {team: data}}
    fargateProfiles:
      - {name: u3, selectors: [{namespace: apps, labels: {tier: web}}], subnets: [$SUBNET_P], tags: {team: data},
         podExecutionRoleARN: $FARGATE_ROLE}
    iam:
      withOIDC: true
      serviceAccounts:
        - {metadata: {name: u4}, roleName: chosen-u4, attachPolicy: *document, attachPolicyARNs: [$POLICY],
           permissionsBoundary: $POLICY, subjectPattern: app-*, tags: {team: data}}
        - {metadata: {name: u5}, wellKnownPolicies: *known}
      podIdentityAssociations:
        - {serviceAccountName: u6, namespace: shop, roleName: chosen-u6, permissionPolicy: *document,
           permissionPolicyARNs: [$POLICY], permissionsBoundaryARN: $POLICY, disableSessionTags: true, tags: {team: data},
           targetRoleARN: $POD_ROLE}
        - {serviceAccountName: u7, namespace: shop, wellKnownPolicies: *known}
        - {serviceAccountName: u8, namespace: shop, permissionPolicy: *document, permissionPolicyName: chosen,
           disableSessionTags: true,
           policy: '{"Version": "2012-10-17", "Statement": [{"Effect": "Deny", "Action": "*", "Resource": "*"}]}'}

  addons:
    vpc: *vpc
    iam: {withOIDC: true}
    addons:
      - name: aws-ebs-csi-driver
        version: $EBS_VERSION
        configurationValues: {controller: {replicaCount: 3}}
        resolveConflicts: PRESERVE
        tags: {tier: core}
        namespaceConfig: {namespace: storage}
        attachPolicy: *document
        attachPolicyARNs: [$POLICY]
        wellKnownPolicies: *known
        permissionsBoundary: $POLICY
      - name: aws-efs-csi-driver
        podIdentityAssociations:
          - {serviceAccountName: efs-csi-controller-sa, roleName: chosen, permissionPolicy: *document,
             permissionPolicyName: chosen, permissionPolicyARNs: [$POLICY], permissionsBoundaryARN: $POLICY,
             wellKnownPolicies: *known}
      - name: amazon-cloudwatch-observability
        podIdentityAssociations: [{serviceAccountName: cloudwatch-agent, roleARN: $POD_ROLE}]
      - {name: vpc-cni, useDefaultPodIdentityAssociations: true}
      - {name: metrics-server, serviceAccountRoleARN: $NODE_ROLE}

  cni:
    vpc: *vpc
    vpcCni:
      customNetworkConfig: true
      enableNetworkPolicy: true
      enablePodEni: true
      enablePrefixDelegation: true
      eniMtu: 1500
      env: {DISABLE_METRICS: "true"}
      eniConfigLabelDef: example.io/eni
      logFile: /host/var/log/ipamd.log
      logLevel: INFO
      maxEni: 3
      minimumIpTarget: 10
      warmIpTarget: 5
      warmEniTarget: 2
      warmPrefixTarget: 2
      nodePortSupport: false
      pluginLogFile: stderr
      pluginLogLevel: WARN
      vethPrefix: pod

  kubernetes:
    vpc: *vpc
    iamIdentityMappings: [{arn: $PERSON, username: someone, groups: [viewers]}]
    iam:
      withOIDC: true
      serviceAccounts:
        - {metadata: {name: u2, namespace: shop, labels: {tier: web}, annotations: {note: any}}, attachRoleARN: $POD_ROLE}
        - {metadata: {name: u3}, roleOnly: true, attachPolicyARNs: [$POLICY]}
      podIdentityAssociations: [{serviceAccountName: u4, namespace: shop, roleARN: $POD_ROLE, createServiceAccount: true}]
    vpcCni:
      externalSnat: true
      cniConfigureRpfilter: true
      image: registry.example.com/amazon-k8s-cni:v1.20.4
      initImage: registry.example.com/amazon-k8s-cni-init:v1.20.4
      nodeAgentImage: registry.example.com/aws-network-policy-agent:v1.2.7
      initEnv: {ENABLE_V6_EGRESS: "true"}
      livenessProbeTimeoutSeconds: 20
      readinessProbeTimeoutSeconds: 20
      securityContextPrivileged: true
      customNetworking: {cidr: 100.64.0.0/16, securityGroups: [$GROUP]}
      podSecurityGroups:
        enforcingMode: standard
        policies:
          - {name: u5, namespace: shop, securityGroups: [$GROUP], podSelector: {matchLabels: {role: api}, matchExpressions: *rule}}
          - {name: u6, namespace: shop, securityGroups: [$GROUP],
             serviceAccountSelector: {matchLabels: {role: api}, matchExpressions: *rule}}

  managed-groups:
    accept: [no-route-out]
    vpc: *vpc
    managedNodeGroups:
      - {<<: *idle, name: u0, amiFamily: Bottlerocket}
      - {<<: *placed, name: u1}
      - {<<: *disks, name: u2}
      - {<<: *booted, name: u3}
      - {<<: *granted, name: u4}
      - {<<: *reached, name: u5, updateConfig: {maxUnavailable: 2, updateStrategy: MINIMAL}}
      - {<<: *idle, name: u13, spot: true, instanceTypes: [m5.large, m6i.large]}
      - {<<: *closed, name: u6, updateConfig: {maxUnavailablePercentage: 50}}
      - <<: *selected
        name: u7
        nodeRepairConfig: {enabled: true, maxParallelNodesRepairedCount: 1, maxUnhealthyNodeThresholdCount: 1}
      - <<: *scripted
        name: u8
        nodeRepairConfig: {enabled: true, maxParallelNodesRepairedPercentage: 10, maxUnhealthyNodeThresholdPercentage: 10}
      - {<<: *imaged, name: u9, iam: {instanceRoleName: chosen-u9}}
      - {<<: *fabric, name: u10}
      - {<<: *idle, name: u11, launchTemplate: {id: $TEMPLATE, version: "2"}}
      - {<<: *idle, name: u12, releaseVersion: $RELEASE}

  self-managed-groups:
    accept: [no-route-out]
    vpc: *vpc
    nodeGroups:
      - {<<: *idle, name: u0, amiFamily: Bottlerocket}
      - {<<: *placed, name: u1}
      - {<<: *disks, name: u2}
      - {<<: *booted, name: u3}
      - {<<: *granted, name: u4}
      - {<<: *reached, name: u12}
      - <<: *idle
        name: u5
        instancesDistribution:
          {instanceTypes: [m5.large, m6i.large], capacityRebalance: true, maxPrice: 0.5, onDemandBaseCapacity: 1,
           onDemandPercentageAboveBaseCapacity: 50, spotInstancePools: 3}
      - <<: *closed
        name: u6
        instancesDistribution: {instanceTypes: [m5.large], spotAllocationStrategy: capacity-optimized}
      - {<<: *selected, name: u7, clusterDNS: 169.254.20.10, maxInstanceLifetime: 86400}
      - {<<: *scripted, name: u8, asgMetricsCollection: [{granularity: 1Minute, metrics: [GroupMinSize]}]}
      - {<<: *imaged, name: u9, iam: {instanceRoleName: chosen-u9}}
      - {<<: *fabric, name: u10, enclaveEnabled: true}
      - <<: *idle
        name: u11
        instanceType: t3.large
        cpuCredits: standard
        iam: {instanceProfileARN: $PROFILE}
        classicLoadBalancerNames: [$BALANCER]
        targetGroupARNs: [$TARGET_GROUP]
