# IAM roles for pods in both ways, a role for an add-on, and two ways in for people. See docs/concepts/identity.md.
#
#   eksact apply -f examples/40-identities.yaml --sandbox
#
# Then add a policy and apply again: the role keeps its ARN.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: identities
  region: us-west-2

iam:
  withOIDC: true # also moves the CNI's permissions from the nodes to a role of its own
  serviceAccounts:
    - metadata: {name: external-dns, namespace: kube-system}
      wellKnownPolicies: {externalDNS: true}
  podIdentityAssociations:
    - namespace: shop
      serviceAccountName: catalogue
      createServiceAccount: true
      permissionPolicyARNs: [arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess]

addons:
  - name: aws-ebs-csi-driver
    useDefaultPodIdentityAssociations: true

iamIdentityMappings:
  - arn: arn:aws:iam::111122223333:role/developers
    username: "developer:{{SessionName}}"
    groups: [developers]

identityProviders:
  - type: oidc
    name: staff
    issuerURL: https://login.example.com
    clientID: kubernetes
    usernameClaim: email

managedNodeGroups:
  - name: general
