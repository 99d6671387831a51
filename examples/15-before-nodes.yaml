# Your own steps, after the CNI and before the first node. Apply it with --allow-commands. See docs/concepts/networking.md.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: before-nodes
  region: us-west-2

beforeNodes:
  - manifest: manifests/priority-classes.yaml
  - name: enforce-baseline
    command: [kubectl, label, --overwrite, namespace, default, pod-security.kubernetes.io/enforce=baseline]
    timeout: 1m

managedNodeGroups:
  - name: general
