# Kubelet flags and fields, on managed and self-managed groups alike. See docs/concepts/kubelet.md.
#   eksact render user-data -f examples/30-kubelet-settings.yaml --nodegroup infra
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: kubelet-settings
  region: us-west-2

managedNodeGroups:
  - name: general

  - name: infra
    # Labels and taints given as flags are merged with these, and with EKS's own.
    labels: {team: platform}
    kubeletExtraArgs:
      node-labels: example.io/infra=true
      register-with-taints: dedicated=infra:NoSchedule
    kubeletExtraConfig:
      cpuManagerPolicy: static
      kubeReserved: {cpu: 300m, memory: 1Gi}
    preBootstrapCommands:
      - sysctl -w vm.max_map_count=262144

nodeGroups:
  - name: builds
    amiFamily: Ubuntu2404
    maxPodsPerNode: 12
    kubeletExtraConfig:
      evictionHard: {memory.available: 500Mi, nodefs.available: 15%}
