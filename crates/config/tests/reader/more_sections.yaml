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
