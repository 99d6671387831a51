# Taking a hand in how a node joins. See docs/concepts/kubelet.md.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: own-bootstrap
  region: us-west-2

managedNodeGroups:
  # On Amazon Linux 2023 the command is a NodeConfig, which is merged with eksact's.
  - name: scratch-disks
    overrideBootstrapCommand: |
      apiVersion: node.eks.aws/v1alpha1
      kind: NodeConfig
      spec:
        instance:
          localStorage: {strategy: RAID0}

nodeGroups:
  # On Ubuntu and Amazon Linux 2 it is a script. The first line gives it the cluster's and the group's values.
  - name: ubuntu
    amiFamily: Ubuntu2404
    overrideBootstrapCommand: |
      source /var/lib/cloud/scripts/eksctl/bootstrap.helper.sh
      /etc/eks/bootstrap.sh "$CLUSTER_NAME" --apiserver-endpoint "$API_SERVER_URL" --b64-cluster-ca "$B64_CLUSTER_CA" \
        --dns-cluster-ip "$CLUSTER_DNS" --kubelet-extra-args "$KUBELET_EXTRA_ARGS --v=4"
