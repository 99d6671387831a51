//! What goes through the EKS API, what goes in user data, and what therefore rolls or replaces a group.

use eksact_plan::bootstrap::render_offline;
use serde_json::json;

use super::*;

#[test]
fn a_managed_group_sets_the_image_only_where_eks_cannot_deliver_a_setting() {
    let cases = [
        ("labels: {a: b}\ntaints: {c: 'd:NoSchedule'}", [false, false, true, false, false]),
        ("maxPodsPerNode: 9", [false, true, true, false, true]),
        ("kubeletExtraArgs: {node-labels: a=b}", [false, true, true, false, true]),
        ("kubeletExtraConfig: {cpuManagerPolicy: static}", [false, true, true, false, true]),
        ("labels: {empty: ''}", [false, true, true, false, true]),
        ("ami: ami-0123456789abcdef0", [true; 5]),
        ("launchTemplate: {id: lt-0123456789abcdef0}", [false; 5]),
    ];
    for (fields, expected) in cases {
        assert_eq!(FAMILIES.map(|family| sets_image(&file(MANAGED, family, fields))), expected, "{fields}");
    }
}

#[test]
fn bottlerocket_settings_that_eks_cannot_merge_go_with_an_image() {
    let cases = [
        ("{motd: 'say \"hi\"'}", true),
        ("{a: {b: [1, 0.5]}}", true),
        ("{pki: {my.bundle: {trusted: true}}}", true),
        ("{kernel: {sysctl: {vm.swappiness: '1'}}}", false),
    ];
    for (settings, expected) in cases {
        let spec = file(MANAGED, BOTTLEROCKET, &format!("bottlerocket: {{settings: {settings}}}"));
        assert_eq!(sets_image(&spec), expected, "{settings}");
    }
}

#[test]
fn a_label_changes_in_place_on_any_managed_group() {
    for family in FAMILIES {
        for rest in ["", "ami: ami-0123456789abcdef0", "kubeletExtraArgs: {node-labels: x=y}"] {
            let [one, two] =
                ["one", "two"].map(|value| file(MANAGED, family, &format!("labels: {{a: {value}}}\n{rest}")));
            assert_eq!(user_data(&one), user_data(&two), "{family} {rest}");
            assert_eq!(rendered(&two).api_labels["a"], "two");
        }
    }
}

#[test]
fn a_taint_rolls_a_managed_group_only_if_it_would_otherwise_be_late_or_replaced() {
    let cases = [
        ("", false),
        ("kubeletExtraArgs: {v: '4'}", false),
        ("kubeletExtraArgs: {register-with-taints: 'x:NoSchedule'}", true),
        ("ami: ami-0123456789abcdef0", true),
    ];
    for (rest, rolls) in cases {
        let with = |value| file(MANAGED, AL2023, &format!("taints: {{a: '{value}:NoSchedule'}}\n{rest}"));
        assert_eq!(user_data(&with("one")) != user_data(&with("two")), rolls, "{rest}");
        assert_eq!(rendered(&with("two")).api_taints[0].to_string(), "a=two:NoSchedule");
    }
}

#[test]
fn what_the_api_would_refuse_goes_to_the_kubelet_alone() {
    let long = format!("{}.example.com/key", "a".repeat(60));
    let fields = format!(
        "labels: {{empty: '', {long}: x, kubernetes.io/os: linux, ok: y}}\ntaints: {{{long}: ':NoExecute', b: ':NoExecute'}}"
    );
    let rendered = rendered(&file(MANAGED, AL2023, &fields));
    assert!(rendered.api_labels.keys().eq(["alpha.eksctl.io/cluster-name", "alpha.eksctl.io/nodegroup-name", "ok"]));
    assert_eq!(rendered.api_taints, []);
    assert_eq!(
        readers::node_configs(&rendered.user_data)[0]["spec"]["kubelet"]["flags"],
        json!([
            "--max-pods=20",
            format!("--node-labels={long}=x,eksact.dev/pod-network=custom,empty=,kubernetes.io/os=linux"),
            format!("--register-with-taints={long}:NoExecute,b:NoExecute"),
        ])
    );
}

#[test]
fn the_pod_network_rolls_every_group_and_the_version_none() {
    for (family, list) in FAMILIES.into_iter().flat_map(|family| [(family, MANAGED), (family, SELF_MANAGED)]) {
        let spec = file(list, family, "");
        let other_network = rendered_with(&spec, |input| input.node_stamp = Some("prefixes"));
        assert_ne!(user_data(&spec), other_network.user_data);
        assert_eq!(user_data(&spec), rendered_with(&spec, |input| input.version = input.version.next()).user_data);
    }
}

#[test]
fn the_order_of_keys_and_items_changes_nothing() {
    let one = "taints: {a: ':NoSchedule', b: ':NoSchedule'}\nkubeletExtraArgs: {node-labels: 'x=1,y=2'}\n\
               kubeletExtraConfig: {podPidsLimit: 9, kubeReserved: {cpu: 1, memory: 1Gi}}";
    let two = "kubeletExtraConfig: {kubeReserved: {memory: 1Gi, cpu: '1'}, podPidsLimit: 9}\n\
               kubeletExtraArgs: {node-labels: 'y=2, x=1'}\ntaints: {b: ':NoSchedule', a: ':NoSchedule'}";
    for family in FAMILIES {
        assert_eq!(user_data(&file(SELF_MANAGED, family, one)), user_data(&file(SELF_MANAGED, family, two)));
    }
}

#[test]
fn a_cluster_name_that_is_no_label_value_is_made_one() {
    let spec = file(MANAGED, AL2023, "");
    let label = |name: &str| {
        let rendered = render_offline(&spec, &Scope::new(name, "us-west-2"), "web").unwrap();
        rendered.api_labels["alpha.eksctl.io/cluster-name"].clone()
    };
    assert_eq!(label("shop_"), "shop");
    assert_eq!(label(&"a".repeat(100)).len(), 63);
}

#[test]
fn a_preview_shows_every_flag_and_no_marker() {
    let fields =
        "kubeletExtraArgs: {node-labels: mine=yes, register-with-taints: 'infra:NoSchedule', pod-max-pids: 4321}";
    for (family, list) in FAMILIES.into_iter().flat_map(|family| [(family, MANAGED), (family, SELF_MANAGED)]) {
        let text = render_offline(&file(list, family, fields), &scope(), "web").unwrap().user_data;
        assert!(["mine", "infra", "4321"].iter().all(|word| text.contains(word)) && !text.contains("{{"), "{text}");
        assert!(list == MANAGED || text.contains("<cluster-endpoint>"), "{text}");
    }
    let missing = render_offline(&file(MANAGED, AL2023, ""), &scope(), "wbe").unwrap_err();
    assert_eq!(missing.remedy.unwrap(), "it has web");
}
