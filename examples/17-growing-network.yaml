# A VPC with subnets of your own choosing, and a second range for pods.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: network
  region: us-west-2

vpc:
  cidr: 10.0.0.0/16
  # With no IDs, these are the subnets to create.
  subnets:
    public:
      us-west-2a: {cidr: 10.0.0.0/24}
      us-west-2b: {cidr: 10.0.1.0/24}
    private:
      us-west-2a: {cidr: 10.0.64.0/18, tags: {tier: nodes}}
      us-west-2b: {cidr: 10.0.128.0/18, tags: {tier: nodes}}
  # Add a range here when pods run out of addresses. No node is rolled.
  extraPodCIDRs: [100.64.0.0/16]
  endpoints: [s3]
  securityGroupRules:
    - {protocol: tcp, fromPort: 9100, cidr: 10.0.0.0/16}
  flowLogs: {trafficType: REJECT, logRetentionInDays: 30}

managedNodeGroups:
  - name: general
    privateNetworking: true
