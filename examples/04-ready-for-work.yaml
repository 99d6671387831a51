# A cluster that is ready for work: private nodes, pods in a range of their own, gp3 volumes, Karpenter, the load balancer
# controller and Argo CD. It needs `helm` on PATH. See docs/concepts/software.md and docs/concepts/karpenter.md.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: platform
  region: us-west-2

vpcCni:
  customNetworking:
    cidr: 100.64.0.0/16

addons:
  - name: aws-ebs-csi-driver

iam:
  podIdentityAssociations:
    - namespace: kube-system
      serviceAccountName: aws-load-balancer-controller
      wellKnownPolicies: {awsLoadBalancerController: true}

# Karpenter's controller cannot run on Karpenter's own nodes.
managedNodeGroups:
  - name: system
    instanceType: m5.large
    minSize: 2
    maxSize: 3
    privateNetworking: true

karpenter:
  version: 1.14.1
  nodePools:
    - name: general
      spec:
        limits: {cpu: 200}

afterNodes:
  - manifest: manifests/gp3.yaml
  - helm:
      name: aws-load-balancer-controller
      namespace: kube-system
      repo: https://aws.github.io/eks-charts
      chart: aws-load-balancer-controller
      version: 3.5.0
      values:
        clusterName: "{{ outputs.clusterName }}"
        region: "{{ outputs.region }}"
        vpcId: "{{ outputs.vpcId }}"
  - helm:
      name: argocd
      namespace: argocd
      repo: https://argoproj.github.io/argo-helm
      chart: argo-cd
      version: 10.1.1
