# A Windows group brings its prerequisites with it: pod addresses, the cluster role's policy, and a role and access entry
# of its own. See docs/concepts/windows.md.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: windows
  region: us-west-2

managedNodeGroups:
  # CoreDNS runs only on Linux.
  - name: linux

  - name: windows
    amiFamily: WindowsServer2022CoreContainer
    # This keeps off Linux pods that have no node selector.
    taints:
      - {key: os, value: windows, effect: NoSchedule}
