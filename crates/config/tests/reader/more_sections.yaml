# Every field that every_field.yaml lacks, in two files, because some exclude each other.
kubernetesNetworkConfig: {ipFamily: IPv6}
vpc:
  controlPlaneEgressMode: CUSTOMER_ROUTED
  securityGroup: sg-01234567
  sharedNodeSecurityGroup: sg-89abcdef
  manageSharedNodeSecurityGroupRules: false
  extraCIDRs: [10.1.0.0/16]
  extraIPv6CIDRs: ["2001:db8:1::/56"]
  autoAllocateIPv6: false
  ipv6Cidr: 2001:db8::/56
  ipv6Pool: ipv6pool-ec2-0123456789abcdef0
  hostnameType: resource-name
privateCluster: {enabled: true, additionalEndpointServices: [logs], skipEndpointCreation: false}
secretsEncryption: {keyARN: "arn:aws:kms:us-west-2:111122223333:key/0a1b2c3d"}
zonalShiftConfig: {enabled: true}
controlPlaneScalingConfig: {tier: tier-xl}
kubeAPIServerConfig: {eventTTL: 30m, serviceNodePortRange: {minPort: 30000, maxPort: 31000}}
kubeControllerManagerConfig: {horizontalPodAutoscalerControllerConfig: {horizontalPodAutoscalerSyncPeriod: 15s}}
kubeSchedulerConfig: {nodeResourcesFit: {scoringStrategy: {type: MostAllocated, resources: [{name: cpu, weight: 2}]}}}
autoModeConfig: {enabled: true, nodePools: [system], nodeRoleARN: &role "arn:aws:iam::111122223333:role/a"}
fargateProfiles:
  - {name: jobs, selectors: [{namespace: "job-*", labels: {a: b}}], subnets: [subnet-01234567], tags: {a: b},
     podExecutionRoleARN: *role}
x-policy: &policy arn:aws:iam::111122223333:policy/a
x-document: &document {Statement: [{Effect: Allow, Action: "s3:*", Resource: "arn:aws:s3:::${Bucket}"}]}
x-well-known: &wellKnown
  {autoScaler: true, awsLoadBalancerController: true, certManager: true, ebsCSIController: true, efsCSIController: true,
   externalDNS: true, imageBuilder: true}
iam:
  withOIDC: true
  fargatePodExecutionRoleARN: *role
  serviceAccounts:
    - {metadata: {name: a}, attachRoleARN: *role}
    - metadata: {name: a, namespace: shop, labels: {a: b}, annotations: {example.io/note: "any text"}}
      attachPolicyARNs: [*policy]
      attachPolicy: *document
      wellKnownPolicies: *wellKnown
      permissionsBoundary: *policy
      roleName: shop-a
      roleOnly: true
      subjectPattern: a-*
      tags: {a: b}
  podIdentityAssociations:
    - {namespace: shop, serviceAccountName: b, roleARN: *role, targetRoleARN: *role}
    - namespace: shop
      serviceAccountName: c
      createServiceAccount: true
      roleName: shop-c
      permissionPolicyARNs: [*policy]
      permissionPolicy: *document
      permissionPolicyName: own
      wellKnownPolicies: *wellKnown
      permissionsBoundaryARN: *policy
      disableSessionTags: true
      policy: '{"Statement": []}'
      tags: {a: b}
iamIdentityMappings:
  - {arn: *role, username: "admin:{{SessionName}}", groups: ["system:masters"], noDuplicateARNs: true}
  - account: 012345678901
  - {serviceName: emr-containers, namespace: emr}
identityProviders:
  - {type: oidc, name: staff, issuerURL: "https://login.example.com", clientID: kubernetes, usernameClaim: email,
     usernamePrefix: "staff:", groupsClaim: groups, groupsPrefix: "staff:", requiredClaims: {a: b}, tags: {a: b}}
addonsConfig: {autoApplyPodIdentityAssociations: true}
addons:
  - {name: a, attachPolicyARNs: [*policy], attachPolicy: *document, wellKnownPolicies: *wellKnown,
     permissionsBoundary: *policy, namespaceConfig: {namespace: tools}, owners: [aws], publishers: [eks], types: [storage]}
  - name: b
    podIdentityAssociations:
      - {namespace: shop, serviceAccountName: b, roleARN: *role}
      - {serviceAccountName: c, roleName: addon-c, permissionPolicyARNs: [*policy], permissionPolicy: *document,
         permissionPolicyName: own, wellKnownPolicies: *wellKnown, permissionsBoundaryARN: *policy}
  - {name: c, useDefaultPodIdentityAssociations: true}
---
autoModeConfig: {enabled: true, permissionsBoundaryARN: &policy "arn:aws:iam::111122223333:policy/a"}
iam: {fargatePodExecutionRolePermissionsBoundary: *policy}
---
localZones: [us-west-2-lax-1a]
nodeGroups: [{name: edge, localZones: [us-west-2-lax-1a]}]
gitops: {flux: {gitProvider: github, flags: {owner: shop}}}
remoteNetworkConfig:
  remoteNodeNetworks: [{cidrs: [10.80.0.0/24]}]
  remotePodNetworks: [{cidrs: [10.81.0.0/24]}]
  vpcGatewayID: tgw-0123456789abcdef0
  iam:
    provider: IRA
    caBundleCert: |
      -----BEGIN CERTIFICATE-----
      AAAA
      -----END CERTIFICATE-----
capabilities:
  - name: ack
    type: ACK
    deletePropagationPolicy: RETAIN
    attachPolicyARNs: [arn:aws:iam::aws:policy/ReadOnlyAccess]
    attachPolicy: {Version: "2012-10-17", Statement: [{Effect: Allow, Action: "s3:*", Resource: "*"}]}
    permissionsBoundary: arn:aws:iam::111122223333:policy/fence
    tags: {team: data}
    accessPolicies:
      - policyARN: arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy
        accessScope: {type: namespace, namespaces: [dev]}
  - name: argo
    type: ARGOCD
    roleArn: arn:aws:iam::111122223333:role/argo
    configuration:
      argocd:
        namespace: argocd
        awsIdc: {idcInstanceArn: "arn:aws:sso:::instance/ssoins-0123456789abcdef", idcRegion: us-west-2}
        rbacRoleMappings: [{role: ADMIN, identities: [{id: a, type: SSO_GROUP}]}]
        networkAccess: {vpceIds: [vpce-0123456789abcdef0]}
---
remoteNetworkConfig:
  remoteNodeNetworks: [{cidrs: [10.80.0.0/24]}]
  iam: {roleARN: "arn:aws:iam::111122223333:role/hybrid"}
vpc:
  id: vpc-0123456789abcdef0
  secondaryCIDRs: [10.1.0.0/16]
  extraPodCIDRs: [100.64.0.0/16]
  subnets:
    public: {front: {az: us-west-2a, cidr: 10.1.0.0/24, create: true, tags: {tier: web}}}
    private:
      a: {id: subnet-0123456789abcdef0}
      b: {id: subnet-0123456789abcdef1}
      back: {az: us-west-2b, cidr: 10.1.1.0/24, create: true, tags: {tier: data}}
  routes: [{destination: 10.90.0.0/16, target: tgw-0123456789abcdef0, subnets: all}]
  endpoints: [s3]
  securityGroupRules:
    - {protocol: tcp, fromPort: 80, toPort: 90, cidr: 10.90.0.0/16}
    - {protocol: all, securityGroupID: sg-0123456789abcdef0}
    - {protocol: icmp, prefixListID: pl-0123456789abcdef0}
  flowLogs: {enabled: true, trafficType: REJECT, logRetentionInDays: 30}
---
availabilityZones: [us-west-2a, us-west-2b]
vpc: {nat: {gateway: Single}, flowLogs: {bucketARN: "arn:aws:s3:::flows"}}
