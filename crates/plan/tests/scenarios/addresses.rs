//! Zones, subnets, prefixes and the address budget.

use eksact_model::Severity::{Note, Warning};

use crate::expecting::{NO_CHANGES, assert_says, messages};
use crate::scenario::Scenario;

fn site(case: &str) -> Scenario {
    Scenario::new("site", case)
}

#[test]
fn zones_and_the_block_are_sticky_and_cannot_change() {
    assert_eq!(Scenario::new("plain", "bare-file").changes(), NO_CHANGES);
    Scenario::new("plain", "other-zones").assert_refused(&["takes no zone away"]);
    Scenario::new("plain", "other-block").assert_refused(&["never replaced"]);
}

#[test]
fn a_zone_that_eks_does_not_run_in_is_passed_over_or_refused() {
    assert!(Scenario::new("empty-east", "bare").changes().iter().all(|change| !change.contains("us-east-1e")));
    Scenario::new("empty-east", "a-closed-zone").assert_refused(&["use1-az3"]);
}

#[test]
fn a_subnet_that_is_not_as_the_file_says_is_named() {
    site("a-subnet-in-another-zone").assert_refused(&["subnet-nameless-a is 10.0.0.0/20 in us-west-2a"]);
    site("a-subnet-in-another-zone").assert_refused(&["DNS hostnames"]);
}

#[test]
fn a_subnet_with_free_addresses_but_no_free_prefix_is_refused() {
    for case in ["no-free-prefix", "no-free-prefix-and-no-group"] {
        site(case).assert_refused(&["(subnet-scattered-a) has 235 addresses and 0 /28 prefixes free"]);
    }
}

#[test]
fn the_budget_refuses_what_cannot_fit_now_and_warns_of_what_cannot_later() {
    let roomy = "has 123 addresses free; full nodes need 30 addresses at maximum size, 90 addresses during a roll";
    assert_says(&site("small-subnets").sound(), Note, roomy);
    assert_says(&site("small-subnets-for-the-maximum").sound(), Warning, "180 addresses during a roll");
    site("small-subnets-for-the-start")
        .assert_refused(&["has 123 addresses free, and the nodes to start need 130", "vpc.extraPodCIDRs"]);
    assert_eq!(messages(&site("small-subnets-beside-spare-ones").sound(), Warning), "");
}

#[test]
fn own_pod_subnets_must_be_in_their_zones_and_cover_the_nodes() {
    site("pod-subnet-in-another-zone").assert_refused(&["is in us-west-2b, not in us-west-2a"]);
    site("pod-subnets-in-too-few-zones").assert_refused(&["has nodes in us-west-2b, where pods have no subnet"]);
}

#[test]
fn aws_only_refuses_what_must_reach_kubernetes_before_the_nodes() {
    for case in ["cni-image-aws-only", "command-aws-only"] {
        Scenario::new("empty", case).assert_refused(&["which --aws-only cannot reach"]);
    }
}

#[test]
fn ipv6_needs_nitro_and_takes_one_ipv4_address_a_node() {
    Scenario::new("empty", "ipv6-without-nitro").assert_refused(&["t2.medium is not a Nitro type"]);
    let plan = Scenario::new("empty", "ipv6").sound();
    assert_says(&plan, Note, "max pods 110 (m5.large with IPv6)");
    assert_says(&plan, Note, "full nodes need 1 address at maximum size");
    assert!(plan.changes().all(|change| change.kind != "prefix-reservation"));
}
