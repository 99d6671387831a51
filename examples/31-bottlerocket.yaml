# Bottlerocket takes settings, not scripts. See docs/concepts/kubelet.md.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: bottlerocket
  region: us-west-2

managedNodeGroups:
  - name: web
    amiFamily: Bottlerocket
    maxPodsPerNode: 25
    # This becomes settings.kubernetes.pod-pids-limit.
    kubeletExtraConfig: {podPidsLimit: 4096}
    bottlerocket:
      settings:
        kubernetes:
          eviction-hard: {memory.available: 10%}
        kernel:
          sysctl: {vm.max_map_count: "262144"}
