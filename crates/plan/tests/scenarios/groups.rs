//! What a plan refuses or warns of in a node group, and which edits replace one.

use eksact_model::Severity;
use eksact_plan::Action;

use crate::expecting::assert_says;
use crate::scenario::{Outcome, Scenario};

fn site(case: &str) -> Scenario {
    Scenario::new("site", case)
}

#[test]
fn a_group_that_could_not_work_is_refused_at_its_line() {
    for (case, cause) in [
        ("group-of-an-unknown-type", "has no instance type m5.huge"),
        ("group-of-two-architectures", "m6g.large is Arm and m5.large is x86"),
        ("group-of-two-accelerators", "needs the NVIDIA image"),
        ("group-whose-selector-fits-nothing", "fits the selector"),
        ("group-whose-selector-fits-too-much", "it may select at most 40"),
        ("group-whose-selector-is-malformed", "is not a regular expression"),
        ("group-with-no-fabric-adapter", "m5.large has no Elastic Fabric Adapter"),
        ("group-with-several-adapters", "no public address to a node with several adapters"),
        ("group-in-a-zone-with-no-subnet", "no public subnet in us-west-2d"),
        ("group-of-a-retired-family", "its images end at 1.32"),
        ("group-of-windows-on-arm", "Windows has no image for Arm"),
        ("group-of-an-old-release", "this release is for Kubernetes 1.31"),
        ("group-of-a-missing-image", "cannot launch an image"),
        ("group-of-a-missing-template", "has no launch template"),
        ("group-with-two-volumes-on-a-device", "a device other than the main volume's"),
        ("group-in-a-missing-security-group", "has no security group sg-0123456789abcdef0"),
        ("group-in-no-security-group", "could not reach the control plane"),
        ("ssh-with-no-key-file", "no public key at ~/.ssh/id_rsa.pub"),
        ("ssh-with-a-missing-key-pair", "there is no key pair absent"),
        ("ssh-from-groups-with-no-key", "would have no effect"),
        ("ssh-from-ranges-with-no-key", "would have no effect"),
        ("ssh-to-windows-with-ed25519", "ED25519 keys for Windows"),
        ("role-that-is-missing", "no such role as absent"),
        ("credits-for-a-type-that-has-none", "m5.large is not burstable"),
    ] {
        site(case).assert_refused(&[cause, "\nline ", "\nhelp: "]);
    }
}

#[test]
fn a_custom_image_must_fit_the_group() {
    for (case, cause) in [
        ("image-for-arm", "is for Arm, and m5.large is x86"),
        ("image-ahead-of-the-cluster", "nodes may not lead the cluster's 1.33"),
        ("image-that-is-not-bottlerocket", "is not Bottlerocket"),
        ("image-that-is-not-amazon-linux-2", "is not AmazonLinux2"),
        ("image-that-is-not-windows", "is not WindowsServer2022CoreContainer"),
        ("image-that-is-bottlerocket", "is not AmazonLinux2023"),
    ] {
        site(case).assert_refused(&[cause]);
    }
}

#[test]
fn the_users_template_must_suit_eks() {
    site("template-with-a-shutdown-behaviour").assert_refused(&["sets a shutdown behaviour"]);
    site("template-with-an-image-and-no-user-data").assert_refused(&["no user data"]);
    site("template-with-a-type").assert_refused(&["already sets the instance type c5.large"]);
}

#[test]
fn a_private_key_given_by_mistake_is_not_shown() {
    site("ssh-with-a-private-key").assert_refused(&["not an OpenSSH public key"]);
    assert!(!site("ssh-with-a-private-key").rendered().contains("not-to-be-shown"));
}

#[test]
fn aws_only_cannot_admit_self_managed_nodes_under_config_map() {
    site("self-managed-nodes-under-config-map").assert_refused(&["which --aws-only cannot write"]);
}

#[test]
fn linux_and_windows_cannot_share_a_role() {
    let scenario = || site("role-for-linux-and-windows");
    assert!(matches!(scenario().run(), Outcome::Invalid(_)), "the file alone shows it");
    scenario().assert_refused(&["a role has one access entry"]);
}

#[test]
fn a_role_is_checked_for_its_trust_and_policies() {
    site("role-that-does-not-trust-ec2").assert_refused(&["does not trust EC2"]);
    let given = site("role-that-lacks-the-cni-policy").sound();
    assert_says(&given, Severity::Warning, "the node role of web lacks AmazonEKS_CNI_Policy");
    site("policies-that-lack-the-cni-policy").assert_refused(&["would lack AmazonEKS_CNI_Policy"]);
}

#[test]
fn subnets_with_no_way_out_are_refused_until_they_have_a_route() {
    site("subnets-with-no-way-out").assert_refused(&["rtb-closed", "ecr.api"]);
    assert!(site("subnets-behind-a-transit-gateway").changes().contains(&"create node-group/web".to_owned()));
    site("public-nodes-in-private-subnets").assert_refused(&["set privateNetworking: true"]);
}

#[test]
fn a_public_subnet_must_give_nodes_an_address() {
    site("a-public-subnet-that-gives-no-address").assert_refused(&["MapPublicIpOnLaunch"]);
}

#[test]
fn a_fully_private_cluster_has_only_private_nodes() {
    let plan = Scenario::new("empty", "private-cluster").sound();
    let subnets: Vec<_> = plan.changes().filter(|change| change.kind == "subnet").collect();
    assert!(!subnets.is_empty() && subnets.iter().all(|subnet| subnet.name.starts_with("private-")));
    let of_groups = plan.changes().filter(|change| change.kind == "node-group").flat_map(|group| &group.fields);
    let counts = of_groups.filter(|field| field.name == "subnets").map(|field| field.to.as_array().unwrap().len());
    assert_eq!(counts.collect::<Vec<_>>(), [3]);
    Scenario::new("empty", "private-cluster-with-public-nodes").assert_refused(&["has no public nodes"]);
}

#[test]
fn fargate_and_auto_mode_are_room_for_coredns_beside_windows() {
    for case in ["windows-beside-fargate", "windows-beside-auto-mode"] {
        assert!(Scenario::new("empty", case).changes().contains(&"create node-group/win".to_owned()));
    }
}

#[test]
fn pruning_the_last_linux_group_is_refused() {
    Scenario::new("networked", "windows-alone").assert_refused(&["CoreDNS"]);
}

#[test]
fn what_cannot_be_edited_is_one_replacement() {
    let managed = ["type", "spot", "subnets", "family", "role"].map(|edit| ("web", edit));
    for (group, edit) in managed.into_iter().chain(["type", "family", "distribution"].map(|edit| ("jobs", edit))) {
        let plan = Scenario::new("plain", &format!("{group}-{edit}")).sound();
        let changes: Vec<_> = plan.changes().filter(|change| change.kind != "role").collect();
        assert_eq!(
            changes.iter().map(|it| (it.action, it.name.as_str())).collect::<Vec<_>>(),
            [(Action::Replace, group)]
        );
        assert!(!changes[0].fields.is_empty(), "{group}-{edit}");
    }
}
