//! Each mistake gets one finding, with its cause, its line and a remedy.

use crate::{HEAD, assert_findings, read, read_body};

/// Each line is a body, `=>`, and the one finding that it gets.
#[track_caller]
fn assert_each(wrap: impl Fn(&str) -> String, table: &str) {
    for (input, expected) in table.trim().lines().map(|row| row.trim().split_once(" => ").expect("a row")) {
        assert_findings(&read(wrap(&input.replace('↵', "\n"))), &[expected]);
    }
}

fn body(text: &str) -> String {
    format!("{HEAD}{text}\n")
}

#[test]
fn broken_yaml_is_explained() {
    assert_each(
        body,
        "vpc:↵\tcidr: 10.0.0.0/16 => error: line 5…tab…spaces
         nodeGroups:↵  - name: a↵\tminSize: 1 => error: line 6…tab
         nodeGroups: [{name: a} => error: line 4…not valid YAML
         vpc: {}↵iam: {}↵vpc: {} => error: lines 6, 4…duplicate key `vpc`
         vpc:\u{a0}{}↵iam: {} => error: line 4…non-breaking space
         ``` => error: line 4…Markdown
         vpc: *network => error: line 4…no anchor named `network`
         vpc: {<<: text} => error: line 4…merges maps
         vpc: {id: !Ref Vpc} => error: line 4…`!Ref`
         vpc:↵  id: {{ vpc_id }} => error: line 5…template
         vpc:↵  id: 'a => error: line 5…close the quote
         nodeGroups:↵-↵- name: a => error: line 5…null
         nodeGroups: [{name: a, labels: {a: }}] => error: line 4…`nodeGroups[].labels.a` is null
         nodeGroups: {name: a} => error: line 4…must be a list
         vpc:↵  cidr:10.0.0.0/16 => error: line 5…a space after each colon",
    );
    assert_findings(&read("# nothing\n"), &["error: the file is empty"]);
    assert_findings(&read("just words"), &["error: line 1…must be a map"]);
    assert_findings(&read("apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster"), &["error: line 2…eksact convert"]);
}

#[test]
fn a_wrong_header_is_explained() {
    let replace = |edit: &str| edit.split_once(" -> ").map(|(old, new)| HEAD.replace(old, new)).expect("an edit");
    assert_each(
        replace,
        "v1alpha5 -> v1alpha4 => error: line 1…v1alpha4…write `eksctl.io/v1alpha5`
         kind: ClusterConfig -> kind: clusterconfig => error: line 2…did you mean `ClusterConfig`?
         kind: -> Kind: => warning: line 2…is read as `kind`
         name: shop -> name: null => error: line 3…`metadata.name` is required, but has no value
         name: shop, ->  x-a: b, => error: line 3…`metadata.name` is required, but is missing
         shop -> my shop => error: line 3…`my shop`
         us-west-2 -> us-wset-2 => error: line 3…did you mean `us-west-2`?
         us-west-2 -> us-west-2a => error: line 3…did you mean `us-west-2`?
         us-west-2 -> ap-southeast-9 => warning: line 3…not a region that eksact knows
         } -> , version: 1.4} => error: line 3…did you mean `\"1.40\"`?
         } -> , version: v1.34.2} => error: line 3…did you mean `\"1.34\"`?
         } -> , version: latest} => note: line 3…read as no version
         } -> , tags: {aws:x: a}} => error…reserved for AWS
         } -> , tags: {eksact.dev/key: a}} => error…reserved for eksact
         } -> , tags: {a: 'b, c'}} => error…holds `,`
         } -> , tags: {Team: a, team: a}} => error: lines 3, 3…letter case",
    );
}

#[test]
fn unknown_keys_get_a_suggestion() {
    assert_each(
        body,
        "managedNodegroup: [] => error: line 4…did you mean `managedNodeGroups`?
         managedNodegroups: [] => warning: line 4…is read as `managedNodeGroups`
         nodeGroups: [{name: a, instance_type: x}] => did you mean `instanceType`?
         nodeGroups: [{name: a, desiredCapcity: 1}] => did you mean `desiredCapacity`?
         nodeGroups: [{name: a, diskSize: 1}] => did you mean `volumeSize`?
         vpcCni: {cniExternalSnat: true} => error: line 4…did you mean `externalSnat`?
         vpcCni: {cniCustomNetworkCfg: false} => error: line 4…did you mean `customNetworkConfig`?
         nodeGroups: [{nmae: a}] => did you mean `name`?
         nodeGroups: [{name: a, attachPolicyARNs: []}] => did you mean `nodeGroups[].iam.attachPolicyARNs`?
         region: us-west-2 => did you mean `metadata.region`?
         vpc: {publicAccess: true} => did you mean `vpc.clusterEndpoints.publicAccess`?
         outposts: {a: b} => `outpost`, which is not supported
         vpc:↵\u{a0}\u{a0}cidr: 10.0.0.0/16 => error: line 5…non-breaking space
         anchors: {a: b} => start its name with `x-`",
    );
}

#[test]
fn cluster_settings_are_checked() {
    assert_each(
        body,
        "availabilityZones: [us-west-2a] => error…at least two
         availabilityZones: [us-west-2a, us-east-1a] => error…not an availability zone of us-west-2
         availabilityZones: [us-west-2a, us-west-2a] => error…duplicate zone
         deletionProtection: maybe => error…`true` or `false`
         nodeGroups: [{name: a, containerRuntime: dockerd}] => error…not supported…use `containerd`
         kubernetesNetworkConfig: {serviceIPv4CIDR: 100.64.0.0/16} => error…not a private range
         cloudWatch: {clusterLogging: {enableTypes: [audits]}} => did you mean `audit`?
         cloudWatch: {clusterLogging: {logRetentionInDays: 10}} => error…1, 3, 5, 7, 14
         vpc: {cidr: 10.0.0.0/8} => error…/16 to /28
         vpc: {cidr: 10.0.1.0/16} => error…did you mean `10.0.0.0/16`?
         vpc: {publicAccessCIDRs: [203.0.113.7]} => error…`203.0.113.7/32`
         vpc: {nat: {gateway: single}} => error…did you mean `Single`?
         vpc: {id: subnet-01234567} => error…`vpc-0123456789abcdef0`
         vpc: {id: vpc-1234} => warning…placeholder
         vpc: {clusterEndpoints: {publicAccess: false, privateAccess: false}} => error…both off
         vpc: {controlPlaneSubnetIDs: [subnet-01234567]} => error…two subnets
         iam: {serviceRoleARN: 'arn:aws:iam:111122223333:role/a'} => error…not an ARN
         iam: {serviceRoleARN: 'arn:aws:iam::111122223333:user/a'} => error…`arn:aws:iam::ACCOUNT:role/NAME`
         iam: {serviceRoleARN: 'arn:aws-cn:iam::111122223333:role/a'} => error…partition
         iam: {serviceRoleARN: 'arn:aws:iam::123:role/a'} => warning…placeholder
         addons: [{name: a}, {name: a}] => error…duplicate add-on `a`
         addons: [{name: a, version: newest}] => error…not an add-on version
         addons: [{name: a, configurationValues: '{\"a\": 1'}] => error: line 4…in line 1 of the text
         addons: [{name: a, configurationValues: '[1]'}] => error…one JSON or YAML map
         beforeNodes: [{name: a}] => error…nothing to do
         beforeNodes: [{manifest: a, command: [b]}] => error…cannot both be set
         beforeNodes: [{command: helm install}] => error…must be a list
         beforeNodes: [{manifest: a, timeout: 300}] => error…90s or 5m
         vpcCni: {env: {A-B: c}} => error…environment variable
         vpcCni: {customNetworking: {securityGroups: [sg-01234567]}} => error…give a `cidr`
         vpcCni: {customNetworking: {subnets: {a: {id: subnet-01234567}}}} => error…not an availability zone
         vpcCni: {podSecurityGroups: {policies: [{name: a, namespace: b, securityGroups: [sg-01234567]}]}} => no selector
         vpcCni: {podSecurityGroups: {policies: [{name: a, namespace: b, podSelector: {}, securityGroups: []}]}} => at least one",
    );
}

#[test]
fn access_entries_are_checked() {
    let entry = |fields: &str| {
        let fields = fields.replace("ROLE", "principalARN: 'arn:aws:iam::111122223333:role/a'");
        let fields =
            fields.replace("POLICY", "policyARN: 'arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy'");
        body(&format!("accessConfig: {{accessEntries: [{{{fields}}}]}}"))
    };
    assert_each(
        entry,
        "ROLE}, {ROLE => error…duplicate principal
         ROLE, type: EC2_LINUX, kubernetesGroups: [a] => error…takes no `kubernetesGroups`
         ROLE, kubernetesGroups: ['system:masters'] => error…AmazonEKSClusterAdminPolicy
         ROLE, kubernetesUsername: 'eks:me' => error…reserves
         ROLE, accessPolicies: [{POLICY}] => error…accessScope` is required
         ROLE, accessPolicies: [{POLICY, accessScope: {type: namespace}}] => error…needs `namespaces`
         ROLE, accessPolicies: [{POLICY, accessScope: {type: cluster, namespaces: [a]}}] => error…takes no `namespaces`
         principalARN: 'arn:aws:sts::111122223333:assumed-role/a/b' => error…is a session
         principalARN: 'arn:aws:iam::111122223333:user/a', type: EC2_LINUX => error…must be for an IAM role",
    );
}

#[test]
fn node_groups_are_checked() {
    assert_each(
        |fields| body(&format!("managedNodeGroups: [{{name: a, {fields}}}]")),
        "}]↵nodeGroups: [{name: a => error: lines 5, 4…duplicate node group name `a`
         minSize: 3, maxSize: 2, desiredCapacity: 1 => error…`minSize` is 3…`maxSize` of 2
         desiredCapacity: 3, maxSize: 2 => error…`desiredCapacity` is 3
         maxSize: 0 => error…at least 1
         minSize: -1 => error…whole number
         minSize: 1.5 => error…whole number
         minSize: 010 => error…octal
         minSize: 99999999999 => error…too large
         volumeSize: 100Gi => error…no unit
         instanceType: M5.Large => error…lower case
         instanceType: m5.large, instanceTypes: [c5.large] => error…cannot both be set
         instanceSelector: {memory: lots} => error…not an amount of memory
         instanceSelector: {allow: '*'} => error…regular expression
         amiFamily: AmazonLinux2032 => error…did you mean `AmazonLinux2023`?
         amiFamily: AmazonLinux2 => warning…states no version
         ami: ami-01234567 => error…must state its `amiFamily`
         labels: {a b: c} => error…the key `a b`
         labels: {a: b/c} => error…`b/c`
         taints: [{key: a}] => error…effect` is required…`NoExecute`
         taints: [{key: a, effect: NO_SCHEDULE}] => error…did you mean `NoSchedule`?
         taints: {key: a, effect: NoSchedule} => error…start each taint with `- `
         volumeType: gp2, volumeIOPS: 3000 => error…takes no `volumeIOPS`
         volumeType: st1 => error…of 80…125 to 16384
         volumeKmsKeyID: alias/a, volumeEncrypted: false => error…volumeEncrypted: true
         additionalVolumes: [{volumeSize: 10}] => error…needs a `volumeName`
         subnets: [a], availabilityZones: [us-west-2a] => error…cannot both be set
         ssh: {publicKeyName: a, publicKeyPath: b} => error…one key
         launchTemplate: {id: lt-01234567}, kubeletExtraArgs: {v: 2} => error…`launchTemplate` and `kubeletExtraArgs`
         iam: {instanceRoleARN: 'arn:aws:iam::111122223333:role/a', withAddonPolicies: {ebs: true}} => error…existing role
         updateConfig: {maxUnavailable: 1, maxUnavailablePercentage: 5} => error…one limit
         updateConfig: {maxUnavailable: 101} => error…from 1 to 100
         instanceMarketOptions: {marketType: capacity-block} => error…must be named
         kubeletExtraArgs: {root-dir: '${DIR}'} => warning…as typed",
    );
}

#[test]
fn a_group_and_its_cluster_share_the_room_for_tags() {
    let tags = |prefix: &str, count: usize| (0..count).map(|n| format!("{prefix}{n}: a, ")).collect::<String>();
    let head = HEAD.replace('}', &format!(", tags: {{{}}}}}", tags("cluster", 30)));
    let file = |own| read(format!("{head}nodeGroups: [{{name: a, tags: {{{}}}}}]", tags("group", own)));
    assert_findings(&file(10), &[]);
    assert_findings(&file(11), &["error: line 4…41 tags with those of `metadata.tags`"]);
}

#[test]
fn the_marker_for_later_values_is_refused_everywhere() {
    assert_each(
        body,
        r#"nodeGroups: [{name: a, preBootstrapCommands: ['echo {{eksact:x}}']}] => error: line 4…`{{eksact:`
           nodeGroups: [{name: a, kubeletExtraArgs: {'{{eksact:x}}': a}}] => error: line 4…`{{eksact:`
           nodeGroups: [{name: a, kubeletExtraConfig: {a: ["\x7b{eksact:x}}"]}}] => error: line 4…`{{eksact:`
           addons: [{name: a, configurationValues: '{"a": "\u007b{eksact:x}}"}'}] => error: line 4…`{{eksact:`"#,
    );
}

#[test]
fn all_errors_come_at_once_and_one_under_an_anchor_comes_once() {
    let document = read_body(
        "x-base: &b {volumeSize: big}\nvpc: {cdir: 10.0.0.0/16}\nkarpenter: {version: a}\n\
         nodeGroups:\n- {<<: *b, name: a, minSize: 2, maxSize: 1}\n- {<<: *b, name: a}",
    );
    assert_findings(
        &document,
        &["line 4…`big`", "line 5…`cidr`", "line 6…whole version", "lines 8, 8…minSize", "lines 9, 8…duplicate"],
    );
}
