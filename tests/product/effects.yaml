# One change for each honoured field, for test_effects.py. `change` maps a field's path to the value that it is given in
# `base`, one at a time. `[]` and `*` stand for the first item, and `group` for an entry of each list that takes the field.
# $NAMES are things that the test makes beforehand.

# Fields that no plan of a new cluster can show, and why.
exempt:
  iamIdentityMappings.serviceName: it has one value
  identityProviders.type: it has one value
  vpc.subnets.public.*.create: &create it must agree with whether the entry has an ID; test_network_growth.py
  vpc.subnets.private.*.create: *create
  nodeGroups[].localZones: it needs a VPC of ours; test_sections.py
  gitops.flux.gitProvider: &flux a plan hides a command's arguments; test_cli_parts_kubernetes.py
  gitops.flux.flags: *flux
  vpcCni.enableIpv6: it must agree with ipFamily
  nodeGroups[].asgMetricsCollection[].granularity: it has one value
  nodeGroups[].containerRuntime: it has one value
  nodeGroups[].installDevicePlugins: &plugins its DaemonSet is not named after the group; test_software.py
  managedNodeGroups[].installDevicePlugins: *plugins
  nodeGroups[].updateConfig.maxUnavailable: it paces a roll; test_changing_replacement.py
  nodeGroups[].updateConfig.maxUnavailablePercentage: it paces a roll; test_changing_replacement.py
  nodeGroups[].updateConfig.maxSurge: &surge it paces a replacement; test_rollout.py
  managedNodeGroups[].updateConfig.maxSurge: *surge

x-values:
  - &policy arn:aws:iam::111122223333:policy/own
  - &document {Version: "2012-10-17", Statement: [{Effect: Allow, Action: "s3:GetObject", Resource: "*"}]}
  - &key-arn $KMS_KEY
  - &own-vpc {id: $VPC, subnets: {public: {a: {id: $SUBNET_A}, b: {id: $SUBNET_B}}}}
  - &rule [{key: tier, operator: In, values: [web]}]
  - &reserved {capacityReservationTarget: {capacityReservationID: cr-0123456789abcdef0}}

cases:
  - base: {}
    change:
      metadata.name: other
      metadata.region: us-east-1
      metadata.tags: {team: data}
      metadata.version: "1.33"
      availabilityZones: [us-west-2a, us-west-2b]
      deletionProtection: true
      upgradePolicy.supportType: STANDARD
      kubernetesNetworkConfig.serviceIPv4CIDR: 172.20.0.0/16
      kubernetesNetworkConfig.ipFamily: IPv6
      cloudWatch.clusterLogging.enableTypes: [audit]
      iam.serviceRoleARN: $CLUSTER_ROLE
      iam.serviceRolePermissionsBoundary: *policy
      iam.permissionsBoundary: *policy
      iam.rolePath: /platform/
      iam.vpcResourceControllerPolicy: false
      accessConfig.authenticationMode: API
      addonsConfig.disableDefaultAddons: true
      vpc.cidr: 10.1.0.0/16
      vpc.nat.gateway: HighlyAvailable
      vpc.clusterEndpoints.privateAccess: false
      vpc.controlPlaneOnPrivateSubnets: true
      vpc.publicAccessCIDRs: [203.0.113.0/24]

  - base:
      cloudWatch: {clusterLogging: {enableTypes: [audit]}}
      vpc: {clusterEndpoints: {privateAccess: true}}
      accessConfig:
        accessEntries:
          - principalARN: $NODE_ROLE
            accessPolicies:
              - policyARN: arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy
                accessScope: {type: namespace, namespaces: [dev]}
          - principalARN: $CALLER
            accessPolicies:
              - policyARN: arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy
                accessScope: {type: cluster}
      addons: [{name: aws-ebs-csi-driver}]
      beforeNodes: [{name: first, command: ["true"]}]
    change:
      cloudWatch.clusterLogging.logRetentionInDays: 30
      vpc.clusterEndpoints.publicAccess: false
      accessConfig.bootstrapClusterCreatorAdminPermissions: false
      accessConfig.accessEntries[].principalARN: $CLUSTER_ROLE
      accessConfig.accessEntries[].kubernetesGroups: [developers]
      accessConfig.accessEntries[].kubernetesUsername: developer
      accessConfig.accessEntries[].accessPolicies[].policyARN: arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy
      accessConfig.accessEntries[].accessPolicies[].accessScope.namespaces: [test]
      accessConfig.accessEntries[].accessPolicies[].accessScope.type: {with-section: {type: cluster}}
      addons[].name: aws-efs-csi-driver
      addons[].version: $EBS_VERSION
      addons[].configurationValues: {controller: {replicaCount: 3}}
      addons[].resolveConflicts: PRESERVE
      addons[].serviceAccountRoleARN: $NODE_ROLE
      addons[].tags: {tier: core}
      beforeNodes[].name: second
      beforeNodes[].command: ["false"]
      beforeNodes[].timeout: 7m

  - base: {accessConfig: {accessEntries: [{principalARN: $NODE_ROLE}]}, beforeNodes: [{manifest: first.yaml}]}
    change:
      accessConfig.accessEntries[].type: EC2_LINUX
      beforeNodes[].manifest: second.yaml

  - base: {afterNodes: [{name: first, command: ["true"]}]}
    change: {"afterNodes[].name": second, "afterNodes[].command": ["false"], "afterNodes[].timeout": 7m}
  - base: {afterNodes: [{manifest: first.yaml}]}
    change: {"afterNodes[].manifest": second.yaml}
  - base: {afterNodes: [{helm: &release {name: argo, chart: argo-cd, repo: $REPO, version: 1.0.0}}]}
    change:
      afterNodes[].helm.name: other
      afterNodes[].helm.namespace: other
      afterNodes[].helm.chart: &from-registry {with-section: {name: argo, chart: $OCI/argo-cd, version: 1.0.0}}
      afterNodes[].helm.repo: $REPO/
      afterNodes[].helm.version: 2.0.0
      afterNodes[].helm.values: {server: {replicas: 2}}
  - base: {beforeNodes: [{helm: *release}]}
    change:
      beforeNodes[].helm.name: other
      beforeNodes[].helm.namespace: other
      beforeNodes[].helm.chart: *from-registry
      beforeNodes[].helm.repo: $REPO/
      beforeNodes[].helm.version: 2.0.0
      beforeNodes[].helm.values: {server: {replicas: 2}}
  - base:
      managedNodeGroups: [{name: system}]
      karpenter: {version: 1.14.1, chart: $OCI/karpenter, nodePools: [{name: general}]}
    change:
      karpenter.version: 1.13.0
      karpenter.enabled: {with-section: {enabled: false}}
      karpenter.chart: ./karpenter
      karpenter.namespace: other
      karpenter.values: {replicas: 1}
      karpenter.createServiceAccount: true
      karpenter.defaultInstanceProfile: $PROFILE
      karpenter.withSpotInterruptionQueue: false
      karpenter.nodePools[].name: other
      karpenter.nodePools[].spec: {weight: 10}
      karpenter.nodePools[].nodeClass: {detailedMonitoring: true}

  - base: {}
    change:
      localZones: [us-west-2-lax-1a]
      vpc.secondaryCIDRs: [100.64.0.0/16]
      vpc.extraPodCIDRs: [100.64.0.0/16]
      vpc.endpoints: [s3]
      vpc.flowLogs.enabled: true
  - base:
      vpc:
        subnets:
          public: {us-west-2a: {cidr: 192.168.0.0/24}, us-west-2b: {cidr: 192.168.1.0/24}}
          private: {us-west-2a: {cidr: 192.168.2.0/24}, us-west-2b: {cidr: 192.168.3.0/24}}
        routes: [{destination: 10.80.0.0/16, target: $GATEWAY}]
        securityGroupRules: [{protocol: tcp, fromPort: 80, cidr: 10.80.0.0/16}]
        flowLogs: {enabled: true}
    change:
      vpc.subnets.public.*.tags: {tier: web}
      vpc.subnets.private.*.tags: {tier: data}
      vpc.routes[].destination: 10.81.0.0/16
      vpc.routes[].target: $OTHER_GATEWAY
      vpc.routes[].subnets: all
      vpc.securityGroupRules[].protocol: udp
      vpc.securityGroupRules[].fromPort: 81
      vpc.securityGroupRules[].toPort: 90
      vpc.securityGroupRules[].cidr: 10.81.0.0/16
      vpc.securityGroupRules[].prefixListID: {with-section: {protocol: tcp, fromPort: 80, prefixListID: $PREFIX_LIST}}
      vpc.flowLogs.trafficType: REJECT
      vpc.flowLogs.bucketARN: arn:aws:s3:::flows
      vpc.flowLogs.logRetentionInDays: 30
  - base: {vpc: {<<: *own-vpc, securityGroupRules: [{protocol: all, securityGroupID: $GROUP}]}}
    change: {"vpc.securityGroupRules[].securityGroupID": $OTHER_GROUP}
  - base:
      remoteNetworkConfig: {remoteNodeNetworks: [{cidrs: [10.80.0.0/24]}]}
      capabilities:
        - name: argo
          type: ARGOCD
          accessPolicies:
            - policyARN: arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy
              accessScope: {type: namespace, namespaces: [dev]}
          configuration:
            argocd:
              awsIdc: {idcInstanceArn: "arn:aws:sso:::instance/ssoins-0123456789abcdef"}
              rbacRoleMappings: [{role: VIEWER, identities: [{id: ann, type: SSO_USER}]}]
    change:
      remoteNetworkConfig.remoteNodeNetworks[].cidrs: [10.81.0.0/24]
      remoteNetworkConfig.remotePodNetworks[].cidrs: [10.82.0.0/24]
      remoteNetworkConfig.vpcGatewayID: $GATEWAY
      remoteNetworkConfig.iam.roleARN: $NODE_ROLE
      remoteNetworkConfig.iam.provider: &anywhere {with-section: {provider: IRA, caBundleCert: "$CERTIFICATE"}}
      remoteNetworkConfig.iam.caBundleCert: *anywhere
      capabilities[].name: other
      capabilities[].type: {with-section: {name: argo, type: KRO}}
      capabilities[].roleArn: $CAPABILITY_ROLE
      capabilities[].attachPolicyARNs: [*policy]
      capabilities[].attachPolicy: *document
      capabilities[].permissionsBoundary: *policy
      capabilities[].tags: {team: data}
      capabilities[].accessPolicies[].policyARN: arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy
      capabilities[].accessPolicies[].accessScope.namespaces: [test]
      capabilities[].accessPolicies[].accessScope.type: {with-section: {type: cluster}}
      capabilities[].configuration.argocd.namespace: other
      capabilities[].configuration.argocd.awsIdc.idcInstanceArn: arn:aws:sso:::instance/ssoins-0123456789abcde0
      capabilities[].configuration.argocd.awsIdc.idcRegion: us-east-1
      capabilities[].configuration.argocd.rbacRoleMappings[].role: ADMIN
      capabilities[].configuration.argocd.rbacRoleMappings[].identities[].id: bo
      capabilities[].configuration.argocd.rbacRoleMappings[].identities[].type: SSO_GROUP
      capabilities[].configuration.argocd.networkAccess.vpceIds: [vpce-0123456789abcdef0]

  - base: {group: {warmPoolConfig: {enabled: true}}}
    change: {group.warmPoolConfig.minSize: 1, group.warmPoolConfig.maxGroupPreparedCapacity: 5, group.warmPoolConfig.poolState: RUNNING}

  - base: {vpc: *own-vpc}
    change:
      vpc.controlPlaneSecurityGroupIDs: [$GROUP]
      vpc.controlPlaneSubnetIDs: [$SUBNET_A, $SUBNET_C]
      vpc.subnets.public.*.id: $SUBNET_C
  - base: {vpc: {id: $VPC, subnets: {private: {a: {id: $SUBNET_A}, b: {id: $SUBNET_B}}}}}
    change: {vpc.subnets.private.*.id: $SUBNET_C}
  - base: {vpc: {id: $VPC, subnets: {public: {x: {az: us-west-2a}}, private: {y: {az: us-west-2b}}}}}
    change: {vpc.id: $OTHER_VPC, vpc.subnets.public.*.az: us-west-2c, vpc.subnets.private.*.az: us-west-2c}
  - base: {vpc: {id: $VPC, subnets: {public: {x: {cidr: 10.0.0.0/20}}, private: {y: {cidr: 10.0.16.0/20}}}}}
    change: {vpc.subnets.public.*.cidr: 10.0.32.0/20, vpc.subnets.private.*.cidr: 10.0.32.0/20}

  - base: {}
    change:
      vpcCni.cniConfigureRpfilter: true
      vpcCni.customNetworkConfig: true
      vpcCni.customNetworking.cidr: 100.64.0.0/16
      vpcCni.disableTcpEarlyDemux: true
      vpcCni.enableNetworkPolicy: true
      vpcCni.enablePodEni: true
      vpcCni.enablePrefixDelegation: true
      vpcCni.eniConfigLabelDef: example.io/eni
      vpcCni.eniMtu: 1500
      vpcCni.env: {IP_COOLDOWN_PERIOD: "20"}
      vpcCni.externalSnat: true
      vpcCni.image: registry.example.com/amazon-k8s-cni:v1.20.4
      vpcCni.initEnv: {ENABLE_V6_EGRESS: "true"}
      vpcCni.initImage: registry.example.com/amazon-k8s-cni-init:v1.20.4
      vpcCni.livenessProbeTimeoutSeconds: 20
      vpcCni.logFile: /host/var/log/ipamd.log
      vpcCni.logLevel: INFO
      vpcCni.maxEni: 3
      vpcCni.nodeAgentImage: registry.example.com/aws-network-policy-agent:v1.2.7
      vpcCni.nodePortSupport: false
      vpcCni.pluginLogFile: stderr
      vpcCni.pluginLogLevel: WARN
      vpcCni.readinessProbeTimeoutSeconds: 20
      vpcCni.securityContextPrivileged: true
      vpcCni.vethPrefix: pod
      vpcCni.warmEniTarget: 2
      vpcCni.warmIpTarget: 5
      vpcCni.warmPrefixTarget: 2
  - base: {vpcCni: {warmIpTarget: 5}}
    change: {vpcCni.minimumIpTarget: 10}

  - base:
      vpc: *own-vpc
      vpcCni:
        customNetworking: {subnets: {us-west-2d: {id: $SUBNET_D}, us-west-2a: {id: $SUBNET_A}, us-west-2b: {id: $SUBNET_B}}}
        podSecurityGroups:
          policies:
            - name: clients
              namespace: shop
              securityGroups: [$GROUP]
              podSelector: {matchExpressions: *rule}
            - name: accounts
              namespace: shop
              securityGroups: [$GROUP]
              serviceAccountSelector: {matchExpressions: *rule}
    change:
      vpcCni.customNetworking.securityGroups: [$GROUP]
      vpcCni.customNetworking.subnets.*.id: $SUBNET_D2
      vpcCni.podSecurityGroups.enforcingMode: standard
      vpcCni.podSecurityGroups.policies[].name: other
      vpcCni.podSecurityGroups.policies[].namespace: other
      vpcCni.podSecurityGroups.policies[].securityGroups: [$OTHER_GROUP]
      vpcCni.podSecurityGroups.policies[].podSelector.matchLabels: {role: api}
      vpcCni.podSecurityGroups.policies[].podSelector.matchExpressions[].key: other
      vpcCni.podSecurityGroups.policies[].podSelector.matchExpressions[].operator: NotIn
      vpcCni.podSecurityGroups.policies[].podSelector.matchExpressions[].values: [other]
  - base:
      vpc: *own-vpc
      vpcCni:
        podSecurityGroups:
          policies:
            - {name: a, namespace: shop, securityGroups: [$GROUP], serviceAccountSelector: {matchExpressions: *rule}}
    change:
      vpcCni.podSecurityGroups.policies[].serviceAccountSelector.matchLabels: {role: api}
      vpcCni.podSecurityGroups.policies[].serviceAccountSelector.matchExpressions[].key: other
      vpcCni.podSecurityGroups.policies[].serviceAccountSelector.matchExpressions[].operator: NotIn
      vpcCni.podSecurityGroups.policies[].serviceAccountSelector.matchExpressions[].values: [other]

  - base: {group: {}}
    change:
      group.name: renamed
      group.amiFamily: Bottlerocket
      group.asgMetricsCollection[].metrics: {with-section: {granularity: 1Minute, metrics: [GroupMinSize]}}
      group.asgSuspendProcesses: [AZRebalance]
      group.availabilityZones: [us-west-2a]
      group.capacityReservation.capacityReservationPreference: none
      group.capacityReservation.capacityReservationTarget.capacityReservationID: cr-0123456789abcdef0
      group.capacityReservation.capacityReservationTarget.capacityReservationResourceGroupARN:
        arn:aws:resource-groups:us-west-2:111122223333:group/reserved
      group.classicLoadBalancerNames: [old]
      group.clusterDNS: 169.254.20.10
      group.desiredCapacity: 3
      group.disableIMDSv1: false
      group.disablePodIMDS: true
      group.ebsOptimized: true
      group.enableDetailedMonitoring: true
      group.enclaveEnabled: true
      group.iam.attachPolicy: *document
      group.iam.attachPolicyARNs: [*policy]
      group.iam.instanceProfileARN: $PROFILE
      group.iam.instanceRoleARN: $NODE_ROLE
      group.iam.instanceRoleName: own-nodes
      group.iam.instanceRolePermissionsBoundary: *policy
      group.iam.withAddonPolicies.albIngress: true
      group.iam.withAddonPolicies.appMesh: true
      group.iam.withAddonPolicies.appMeshPreview: true
      group.iam.withAddonPolicies.autoScaler: true
      group.iam.withAddonPolicies.awsLoadBalancerController: true
      group.iam.withAddonPolicies.certManager: true
      group.iam.withAddonPolicies.cloudWatch: true
      group.iam.withAddonPolicies.ebs: true
      group.iam.withAddonPolicies.efs: true
      group.iam.withAddonPolicies.externalDNS: true
      group.iam.withAddonPolicies.fsx: true
      group.iam.withAddonPolicies.imageBuilder: true
      group.iam.withAddonPolicies.xRay: true
      group.instanceName: worker
      group.instancePrefix: shop
      group.instanceType: m6i.large
      group.instanceTypes: [m5.large, m6i.large]
      group.kubeletExtraArgs: {v: "2"}
      group.kubeletExtraConfig: {cpuManagerPolicy: static}
      group.labels: {tier: web}
      group.launchTemplate.id: $TEMPLATE
      group.maxInstanceLifetime: 86400
      group.maxPodsPerNode: 20
      group.maxSize: 5
      group.minSize: 1
      group.nodeRepairConfig.enabled: true
      group.placement.groupName: rack
      group.preBootstrapCommands: [echo hi]
      group.privateNetworking: true
      group.propagateASGTags: true
      group.releaseVersion: $EARLIER_RELEASE
      group.securityGroups.attachIDs: [$GROUP]
      group.spot: true
      group.ssh.enableSsm: false
      group.ssh.publicKey: $KEY
      group.ssh.publicKeyName: ops
      group.ssh.publicKeyPath: key.pub
      group.subnets: [b]
      group.tags: {team: data}
      group.targetGroupARNs: [$TARGET_GROUP]
      group.updateConfig.maxUnavailable: 2
      group.updateConfig.updateStrategy: MINIMAL
      group.warmPoolConfig.enabled: true
      group.updateConfig.maxUnavailablePercentage: 50
      group.volumeEncrypted: false
      group.volumeIOPS: 4000
      group.volumeName: /dev/sda1
      group.volumeSize: 100
      group.volumeThroughput: 250
      group.volumeType: gp2

  - base:
      group:
        amiFamily: AmazonLinux2023
        instanceType: t3.large
        volumeEncrypted: true
        additionalVolumes: [{volumeName: /dev/sdf, volumeEncrypted: true}]
        taints: [{key: only, effect: NoSchedule}]
        ssh: {publicKeyName: ops}
        securityGroups: {attachIDs: [$GROUP]}
    change:
      group.additionalVolumes[].snapshotID: snap-0123456789abcdef0
      group.additionalVolumes[].volumeEncrypted: false
      group.additionalVolumes[].volumeIOPS: 4000
      group.additionalVolumes[].volumeKmsKeyID: *key-arn
      group.additionalVolumes[].volumeName: /dev/sdg
      group.additionalVolumes[].volumeSize: 100
      group.additionalVolumes[].volumeThroughput: 250
      group.additionalVolumes[].volumeType: gp2
      group.ami: $IMAGE
      group.cpuCredits: standard
      group.securityGroups.withLocal: false
      group.securityGroups.withShared: false
      group.ssh.allow: false
      group.ssh.sourceCIDRs: [203.0.113.0/24]
      group.ssh.sourceSecurityGroupIds: [$GROUP]
      group.taints[].effect: NoExecute
      group.taints[].key: other
      group.taints[].value: a
      group.volumeKmsKeyID: *key-arn

  - base: {group: {amiFamily: Ubuntu2404}}
    change: {group.overrideBootstrapCommand: "source /var/lib/cloud/scripts/eksctl/bootstrap.helper.sh; /etc/eks/bootstrap.sh test --kubelet-extra-args --node-labels=$${NODE_LABELS}"}
  - base: {group: {amiFamily: Bottlerocket}}
    change: {group.bottlerocket.enableAdminContainer: true, group.bottlerocket.settings: {motd: hello}}
  - base: {group: {instanceType: c5n.9xlarge, capacityReservation: *reserved}}
    change: {group.efaEnabled: true, group.instanceMarketOptions.marketType: capacity-block}
  - base: {group: {launchTemplate: {id: $TEMPLATE}}}
    change: {group.launchTemplate.version: "2"}

  - base: {group: {instanceSelector: {vCPUs: 4, allow: "^(m5[.]|m6[gi][.]|g5|inf2)"}}}
    change:
      group.instanceSelector.allow: ^m5
      group.instanceSelector.cpuArchitecture: arm64
      group.instanceSelector.deny: ^m5
      group.instanceSelector.gpus: 1
      group.instanceSelector.neuron_devices: 1
      group.instanceSelector.vCPUs: 2
  - base: {group: {instanceSelector: {vCPUs: 2, memory: 4GiB, allow: "^[cr]5[.]"}}}
    change: {group.instanceSelector.memory: 16GiB}

  - base: {group: {instancesDistribution: {instanceTypes: [m5.large]}}}
    change:
      group.instancesDistribution.capacityRebalance: true
      group.instancesDistribution.instanceTypes: [m5.large, m6i.large]
      group.instancesDistribution.maxPrice: 0.5
      group.instancesDistribution.onDemandBaseCapacity: 1
      group.instancesDistribution.onDemandPercentageAboveBaseCapacity: 50
      group.instancesDistribution.spotAllocationStrategy: capacity-optimized
      group.instancesDistribution.spotInstancePools: 3

  - base:
      group:
        nodeRepairConfig:
          enabled: true
          nodeRepairConfigOverrides:
            - {nodeMonitoringCondition: NetworkingReady, nodeUnhealthyReason: InterfaceNotUp, minRepairWaitTimeMins: 10,
               repairAction: Reboot}
    change:
      group.nodeRepairConfig.maxParallelNodesRepairedCount: 1
      group.nodeRepairConfig.maxParallelNodesRepairedPercentage: 10
      group.nodeRepairConfig.maxUnhealthyNodeThresholdCount: 1
      group.nodeRepairConfig.maxUnhealthyNodeThresholdPercentage: 10
      group.nodeRepairConfig.nodeRepairConfigOverrides[].minRepairWaitTimeMins: 20
      group.nodeRepairConfig.nodeRepairConfigOverrides[].nodeMonitoringCondition: KernelReady
      group.nodeRepairConfig.nodeRepairConfigOverrides[].nodeUnhealthyReason: InterfaceNotRunning
      group.nodeRepairConfig.nodeRepairConfigOverrides[].repairAction: Replace

  - base: {}
    change:
      secretsEncryption.keyARN: *key-arn
      zonalShiftConfig.enabled: true
      controlPlaneScalingConfig.tier: tier-xl
      autoModeConfig.enabled: true
      privateCluster.enabled: true
      kubeAPIServerConfig.eventTTL: 30m
      kubeAPIServerConfig.serviceNodePortRange.minPort: 20000
      kubeAPIServerConfig.serviceNodePortRange.maxPort: 32000
      kubeControllerManagerConfig.horizontalPodAutoscalerControllerConfig.horizontalPodAutoscalerSyncPeriod: 10s
      kubeSchedulerConfig.nodeResourcesFit.scoringStrategy.type: MostAllocated
      kubeSchedulerConfig.nodeResourcesFit.scoringStrategy.resources: [{name: cpu}]
      vpc.autoAllocateIPv6: true
      vpc.controlPlaneEgressMode: CUSTOMER_ROUTED
      vpc.extraCIDRs: [10.9.0.0/16]
      vpc.hostnameType: resource-name

  - base:
      autoModeConfig: {enabled: true}
      privateCluster: {enabled: true}
      kubeSchedulerConfig: {nodeResourcesFit: {scoringStrategy: {resources: [{name: cpu}]}}}
    change:
      autoModeConfig.nodePools: [system]
      autoModeConfig.nodeRoleARN: $NODE_ROLE
      autoModeConfig.permissionsBoundaryARN: *policy
      privateCluster.additionalEndpointServices: [autoscaling]
      kubeSchedulerConfig.nodeResourcesFit.scoringStrategy.resources[].name: memory
      kubeSchedulerConfig.nodeResourcesFit.scoringStrategy.resources[].weight: 3

  - base:
      kubernetesNetworkConfig: {ipFamily: IPv6}
      vpc: {ipv6Pool: ipv6pool-ec2-0123456789abcdef0, ipv6Cidr: "2001:db8:0:100::/56"}
    change:
      vpc.ipv6Pool: ipv6pool-ec2-0123456789abcdef1
      vpc.ipv6Cidr: "2001:db8:0:200::/56"
      vpc.extraIPv6CIDRs: ["2001:db8:1::/48"]

  - base:
      vpc: {subnets: {private: {c: {id: $SUBNET_C}, d: {id: $SUBNET_D}}}, sharedNodeSecurityGroup: $GROUP}
      privateCluster: {enabled: true}
      fargateProfiles: [{name: apps, selectors: [{namespace: apps}]}]
    change:
      vpc.securityGroup: $GROUP
      vpc.sharedNodeSecurityGroup: $OTHER_GROUP
      vpc.manageSharedNodeSecurityGroupRules: false
      privateCluster.skipEndpointCreation: true
      iam.fargatePodExecutionRoleARN: $FARGATE_ROLE
      iam.fargatePodExecutionRolePermissionsBoundary: *policy
      fargateProfiles: []
      fargateProfiles[].name: other
      fargateProfiles[].podExecutionRoleARN: $FARGATE_ROLE
      fargateProfiles[].selectors: [{namespace: a}, {namespace: b}]
      fargateProfiles[].selectors[].namespace: other
      fargateProfiles[].selectors[].labels: {tier: web}
      fargateProfiles[].subnets: [$SUBNET_C]
      fargateProfiles[].tags: {team: data}

  - base: {}
    change: {iam.withOIDC: true}
  - base:
      iam:
        withOIDC: true
        serviceAccounts: [{metadata: {name: app}, attachPolicyARNs: [*policy]}]
        podIdentityAssociations: [{namespace: shop, serviceAccountName: web, permissionPolicyARNs: [*policy]}]
      addons: [{name: aws-ebs-csi-driver, attachPolicyARNs: [*policy]}, {name: eks-pod-identity-agent}]
    change:
      iam.serviceAccounts[].metadata.name: other
      iam.serviceAccounts[].metadata.namespace: shop
      iam.serviceAccounts[].metadata.labels: {tier: web}
      iam.serviceAccounts[].metadata.annotations: {note: any}
      iam.serviceAccounts[].attachRoleARN: {with-section: {metadata: {name: app}, attachRoleARN: $NODE_ROLE}}
      iam.serviceAccounts[].attachPolicy: *document
      iam.serviceAccounts[].attachPolicyARNs: [arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess]
      iam.serviceAccounts[].permissionsBoundary: *policy
      iam.serviceAccounts[].roleName: chosen
      iam.serviceAccounts[].roleOnly: true
      iam.serviceAccounts[].subjectPattern: app-*
      iam.serviceAccounts[].tags: {team: data}
      iam.serviceAccounts[].wellKnownPolicies.autoScaler: true
      iam.serviceAccounts[].wellKnownPolicies.awsLoadBalancerController: true
      iam.serviceAccounts[].wellKnownPolicies.certManager: true
      iam.serviceAccounts[].wellKnownPolicies.ebsCSIController: true
      iam.serviceAccounts[].wellKnownPolicies.efsCSIController: true
      iam.serviceAccounts[].wellKnownPolicies.externalDNS: true
      iam.serviceAccounts[].wellKnownPolicies.imageBuilder: true
      iam.podIdentityAssociations[].namespace: other
      iam.podIdentityAssociations[].createServiceAccount: true
      iam.podIdentityAssociations[].disableSessionTags: true
      iam.podIdentityAssociations[].tags: {team: data}
      iam.podIdentityAssociations[].targetRoleARN: $NODE_ROLE
      iam.podIdentityAssociations[].serviceAccountName: other
      iam.podIdentityAssociations[].roleName: chosen
      iam.podIdentityAssociations[].permissionPolicy: *document
      iam.podIdentityAssociations[].permissionPolicyARNs: [arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess]
      iam.podIdentityAssociations[].permissionsBoundaryARN: *policy
      iam.podIdentityAssociations[].wellKnownPolicies.autoScaler: true
      iam.podIdentityAssociations[].wellKnownPolicies.awsLoadBalancerController: true
      iam.podIdentityAssociations[].wellKnownPolicies.certManager: true
      iam.podIdentityAssociations[].wellKnownPolicies.ebsCSIController: true
      iam.podIdentityAssociations[].wellKnownPolicies.efsCSIController: true
      iam.podIdentityAssociations[].wellKnownPolicies.externalDNS: true
      iam.podIdentityAssociations[].wellKnownPolicies.imageBuilder: true
      addons[].attachPolicy: *document
      addons[].attachPolicyARNs: [arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess]
      addons[].permissionsBoundary: *policy
      addons[].namespaceConfig.namespace: storage
      addons[].wellKnownPolicies.autoScaler: true
      addons[].wellKnownPolicies.awsLoadBalancerController: true
      addons[].wellKnownPolicies.certManager: true
      addons[].wellKnownPolicies.ebsCSIController: true
      addons[].wellKnownPolicies.efsCSIController: true
      addons[].wellKnownPolicies.externalDNS: true
      addons[].wellKnownPolicies.imageBuilder: true

  - base:
      iam:
        podIdentityAssociations:
          - {namespace: shop, serviceAccountName: web, permissionPolicy: *document, disableSessionTags: true}
      addons:
        - name: aws-ebs-csi-driver
          podIdentityAssociations:
            - {namespace: kube-system, serviceAccountName: ebs-csi-controller-sa, permissionPolicy: *document}
        - {name: eks-pod-identity-agent}
    change:
      iam.podIdentityAssociations[].permissionPolicyName: chosen
      iam.podIdentityAssociations[].policy: '{"Version": "2012-10-17", "Statement": [{"Effect": "Deny", "Action": "*", "Resource": "*"}]}'
      addons[].podIdentityAssociations[].permissionPolicyName: chosen
      addons[].podIdentityAssociations[].serviceAccountName: other
      addons[].podIdentityAssociations[].roleName: chosen
      addons[].podIdentityAssociations[].permissionPolicy:
        {Version: "2012-10-17", Statement: [{Effect: Allow, Action: "ec2:*", Resource: "*"}]}
      addons[].podIdentityAssociations[].permissionPolicyARNs: [arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess]
      addons[].podIdentityAssociations[].permissionsBoundaryARN: *policy
      addons[].podIdentityAssociations[].wellKnownPolicies.autoScaler: true
      addons[].podIdentityAssociations[].wellKnownPolicies.awsLoadBalancerController: true
      addons[].podIdentityAssociations[].wellKnownPolicies.certManager: true
      addons[].podIdentityAssociations[].wellKnownPolicies.ebsCSIController: true
      addons[].podIdentityAssociations[].wellKnownPolicies.efsCSIController: true
      addons[].podIdentityAssociations[].wellKnownPolicies.externalDNS: true
      addons[].podIdentityAssociations[].wellKnownPolicies.imageBuilder: true

  - base:
      iam: {podIdentityAssociations: [{namespace: shop, serviceAccountName: web, roleARN: $POD_ROLE}]}
      addons:
        - name: aws-ebs-csi-driver
          podIdentityAssociations: [{namespace: kube-system, serviceAccountName: ebs-csi-controller-sa, roleARN: $POD_ROLE}]
        - {name: eks-pod-identity-agent}
    change:
      iam.podIdentityAssociations[].roleARN: $OTHER_POD_ROLE
      addons[].podIdentityAssociations[].roleARN: $OTHER_POD_ROLE
  - base: {addons: [{name: vpc-cni}, {name: eks-pod-identity-agent}]}
    change: {"addons[].useDefaultPodIdentityAssociations": true, addonsConfig.autoApplyPodIdentityAssociations: true}

  - base:
      iamIdentityMappings: [{arn: $NODE_ROLE, username: someone, groups: [viewers]}]
      identityProviders: [{type: oidc, name: staff, issuerURL: "https://login.example.com", clientID: kubernetes}]
    change:
      iamIdentityMappings[].arn: $CLUSTER_ROLE
      iamIdentityMappings[].username: other
      iamIdentityMappings[].groups: [editors]
      identityProviders[].name: other
      identityProviders[].issuerURL: https://other.example.com
      identityProviders[].clientID: other
      identityProviders[].usernameClaim: email
      identityProviders[].usernamePrefix: "staff:"
      identityProviders[].groupsClaim: groups
      identityProviders[].groupsPrefix: "staff:"
      identityProviders[].requiredClaims: {team: data}
      identityProviders[].tags: {team: data}
  - base: {iamIdentityMappings: [{account: "111122223333"}]}
    change: {"iamIdentityMappings[].account": "444455556666"}
  - base: {iamIdentityMappings: [{serviceName: emr-containers, namespace: emr}]}
    change: {"iamIdentityMappings[].namespace": other}
