//! The exact bytes. A change to one of these snapshots replaces the nodes of everyone who upgrades.

use super::*;

const KUBELET: &str = r#"labels: {team: data}
taints: [{key: batch, effect: NoExecute}]
kubeletExtraArgs:
  node-labels: example.io/infra=true
  register-with-taints: dedicated=infra:NoSchedule
  eviction-hard: memory.available<200Mi,nodefs.available<10%
kubeletExtraConfig: {cpuManagerPolicy: static, kubeReserved: {cpu: 1, memory: 1Gi}}
"#;

const SHELL_COMMAND: &str = r#"overrideBootstrapCommand: |
  #!/bin/bash
  source /var/lib/cloud/scripts/eksctl/bootstrap.helper.sh
  /etc/eks/bootstrap.sh "$CLUSTER_NAME" --kubelet-extra-args "$KUBELET_EXTRA_ARGS"
"#;

const POWERSHELL_COMMAND: &str = r#"overrideBootstrapCommand: |
  & $EKSBootstrapScriptFile -EKSClusterName "$EKSClusterName" -KubeletExtraArgs "$KubeletExtraArgs"
"#;

const NODE_CONFIG: &str = r#"overrideBootstrapCommand: |
  apiVersion: node.eks.aws/v1alpha1
  kind: NodeConfig
  spec:
    instance: {localStorage: {strategy: RAID0}}
    containerd:
      config: |
        [plugins."io.containerd.grpc.v1.cri".containerd]
        discard_unpacked_layers = false
    kubelet:
      config: {maxPods: 17}
      flags: [--register-with-taints=gpu:NoSchedule, --v 4]
"#;

const SETTINGS: &str = r#"ssh: {publicKeyName: mine}
bottlerocket:
  settings:
    motd: Hello
    kernel: {sysctl: {vm.max_map_count: "262144"}}
    container-registry: {mirrors: [{registry: docker.io, endpoint: ["https://mirror.example"]}]}
"#;

#[test]
fn user_data_keeps_its_bytes() {
    for family in FAMILIES {
        let (before, own) = match family {
            AL2023 => ("preBootstrapCommands: [touch /run/one, echo grüß]", NODE_CONFIG),
            BOTTLEROCKET => ("", SETTINGS),
            WINDOWS => ("preBootstrapCommands: [Write-Host one, Write-Host two]", POWERSHELL_COMMAND),
            _ => ("preBootstrapCommands: [touch /run/one]", SHELL_COMMAND),
        };
        let cases = [
            ("with only labels and taints", "labels: {team: data}\ntaints: {batch: ':NoExecute'}".to_owned()),
            ("with kubelet settings", format!("{KUBELET}{before}")),
            ("with its own command or settings", format!("taints: {{batch: ':NoExecute'}}\n{own}")),
        ];
        for list in [MANAGED, SELF_MANAGED] {
            let sample = |(title, fields): &(&str, String)| {
                let spec = file(list, family, fields);
                let image = if list == MANAGED && sets_image(&spec) { ", which sets ImageId" } else { "" };
                format!("======== {title}{image}\n{}", user_data(&spec))
            };
            insta::assert_snapshot!(format!("{family}-{list}"), cases.iter().map(sample).collect::<String>());
        }
    }
}
