//! What a sweep takes for the cluster's own, and what it waits for.

use eksact_model::Tags;
use eksact_model::leftovers::{
    Balancer, Firewall, Footprint, Found, GroupRule, Instance, Interface, Obstacle, Standing, Survey, TargetGroup,
};

const OWNED: &str = "kubernetes.io/cluster/shop=owned";
const ALB: &str = "arn:aws:elasticloadbalancing:us-west-2:111122223333:loadbalancer/app/web/50dc6c495c0c9188";

fn survey() -> Survey {
    let footprint = Footprint { cluster: "shop".into(), uid: "u1".into(), vpc: "vpc-1".into(), ..Footprint::default() };
    Survey { footprint, ..Survey::default() }
}

fn tags(pairs: &[&str]) -> Tags {
    pairs.iter().filter_map(|pair| pair.split_once('=')).map(|(key, value)| (key.into(), value.into())).collect()
}

fn detached(id: &str, pairs: &[&str]) -> Interface {
    Interface { id: id.into(), subnet: "subnet-1".into(), available: true, tags: tags(pairs), ..Interface::default() }
}

fn managed_by_aws(description: &str) -> Interface {
    Interface { description: description.into(), available: false, requester_managed: true, ..detached("eni-1", &[]) }
}

fn group(id: &str, name: &str, pairs: &[&str]) -> Firewall {
    Firewall { id: id.into(), name: name.into(), tags: tags(pairs), rules: Vec::new() }
}

fn cluster_group() -> Firewall {
    group("sg-eks", "eks-cluster-sg-shop-1", &["aws:eks:cluster-name=shop", OWNED])
}

fn naming(peer: &str) -> GroupRule {
    GroupRule { protocol: "-1".into(), peer: peer.into(), ..GroupRule::default() }
}

/// One of each kind, all with these tags.
fn everything_tagged(pairs: &[&str]) -> Survey {
    Survey {
        instances: vec![Instance { id: "i-1".into(), tags: tags(pairs), ..Instance::default() }],
        interfaces: vec![Interface { description: "aws-K8S-i-1".into(), ..detached("eni-1", pairs) }],
        balancers: vec![Balancer { id: "k8s-shop".into(), tags: tags(pairs) }],
        target_groups: vec![TargetGroup { arn: "arn:tg".into(), tags: tags(pairs), ..TargetGroup::default() }],
        firewalls: vec![group("sg-1", "k8s-elb-k8s-shop", pairs)],
        ..survey()
    }
}

fn removable(survey: &Survey) -> Vec<String> {
    let is_removable = |found: &Found| matches!(found.standing, Standing::Removable(_));
    survey.leftovers().into_iter().filter(is_removable).map(|found| found.id).collect()
}

fn subnet_blocker(survey: &Survey) -> Found {
    survey.blockers(&Obstacle::Subnet("subnet-1".into())).remove(0)
}

#[test]
fn an_exact_tag_or_the_uid_proves_ownership() {
    for proof in [OWNED, "eksact.dev/uid=u1"] {
        assert_eq!(removable(&everything_tagged(&[proof])), ["i-1", "k8s-shop", "arn:tg", "eni-1", "sg-1"], "{proof}");
    }
    assert_eq!(removable(&everything_tagged(&["cluster.k8s.amazonaws.com/name=shop"])), ["eni-1"]);
    assert_eq!(removable(&everything_tagged(&["elbv2.k8s.aws/cluster=shop"])), ["k8s-shop", "arn:tg", "sg-1"]);
}

#[test]
fn near_misses_prove_nothing() {
    let near_misses: &[&[&str]] = &[
        &[],
        &["kubernetes.io/cluster/shop=shared"],
        &["kubernetes.io/cluster/shop-2=owned"],
        &["kubernetes.io/cluster/Shop=owned"],
        &["cluster.k8s.amazonaws.com/name=shop-2"],
        &["elbv2.k8s.aws/cluster=shop-2"],
        &["karpenter.sh/discovery=shop"],
        &["eksact.dev/cluster=shop"],
        &["node.k8s.amazonaws.com/instance_id=i-1"],
        &[OWNED, "eksact.dev/uid=u2"],
        &[OWNED, "kubernetes.io/cluster/other=shared"],
        &[OWNED, "cluster.k8s.amazonaws.com/name=other"],
        &[OWNED, "aws:cloudformation:stack-name=edge"],
    ];
    for pairs in near_misses {
        assert_eq!(everything_tagged(pairs).leftovers(), [], "{pairs:?}");
    }
}

#[test]
fn a_cni_interface_that_names_no_cluster_is_proved_by_the_clusters_group() {
    let member = |id, pairs| Interface { groups: vec!["sg-eks".into()], ..detached(id, pairs) };
    let interfaces = vec![
        member("eni-cni", &["node.k8s.amazonaws.com/instance_id=i-1"]),
        member("eni-other", &["node.k8s.amazonaws.com/instance_id=i-2", "cluster.k8s.amazonaws.com/name=other"]),
        member("eni-plain", &[]),
    ];
    assert_eq!(removable(&Survey { interfaces, firewalls: vec![cluster_group()], ..survey() }), ["eni-cni"]);
}

#[test]
fn a_users_own_group_with_the_owned_tag_is_kept_in_a_borrowed_vpc() {
    let mut survey = Survey { firewalls: vec![group("sg-1", "nodes", &[OWNED])], ..survey() };
    assert_eq!((survey.leftovers().len(), survey.kept().len()), (0, 1));
    survey.footprint.owns_vpc = true;
    assert_eq!(removable(&survey), ["sg-1"]);
}

#[test]
fn an_instance_of_someone_elses_auto_scaling_group_is_kept() {
    let survey = everything_tagged(&[OWNED, "aws:autoscaling:groupName=theirs"]);
    assert!(!removable(&survey).contains(&"i-1".to_owned()));
    assert!(survey.kept()[0].reason().contains("theirs"));
}

#[test]
fn auto_modes_nodes_are_left_to_eks() {
    let survey = everything_tagged(&[OWNED, "eks:kubernetes-node-pool-name=system"]);
    let survey = Survey { control_plane: true, ..survey };
    assert!(survey.strays().is_empty() && survey.tenants().is_empty() && !removable(&survey).contains(&"i-1".into()));
}

#[test]
fn the_cluster_security_group_is_swept_only_if_it_outlives_the_control_plane() {
    let survey = Survey { firewalls: vec![cluster_group()], ..survey() };
    assert_eq!(removable(&survey), ["sg-eks"]);
    assert!(removable(&Survey { control_plane: true, ..survey }).is_empty());
}

#[test]
fn rules_are_revoked_between_our_groups_but_not_from_a_strangers() {
    let ours = Firewall {
        rules: vec![naming("sg-eks"), naming("sg-lb"), naming("sg-db")],
        ..group("sg-lb", "k8s-elb-a", &[OWNED])
    };
    let theirs = Firewall { rules: vec![naming("sg-eks")], ..group("sg-db", "database", &[]) };
    let survey = Survey { firewalls: vec![cluster_group(), ours, theirs], ..survey() };
    let revoked: Vec<_> = survey.revocations().into_iter().map(|(group, rule)| (&*group.id, &*rule.peer)).collect();
    assert_eq!(revoked, [("sg-lb", "sg-eks")]);
    let held = &survey.leftovers()[0];
    assert!(held.is_staying() && held.reason().contains("sg-db"), "{held:?}");
}

#[test]
fn a_balancers_interface_is_waited_for_unless_the_balancer_stays() {
    let gone = Survey { interfaces: vec![managed_by_aws("ELB app/web/50dc6c495c0c9188")], ..survey() };
    let with = |pairs| Survey { balancers: vec![Balancer { id: ALB.into(), tags: tags(pairs) }], ..gone.clone() };
    assert!(!subnet_blocker(&gone).is_staying());
    assert!(!subnet_blocker(&with(&[OWNED])).is_staying());
    assert!(subnet_blocker(&with(&[])).is_staying());

    let protected = Survey { refused: [(ALB.into(), "deletion protection".into())].into(), ..with(&[OWNED]) };
    let blocker = subnet_blocker(&protected);
    assert!(blocker.is_staying() && blocker.reason().contains("deletion protection"), "{blocker:?}");
    let unreadable = Survey { unreadable: [(Balancer::KIND, "denied".into())].into(), ..gone };
    assert!(subnet_blocker(&unreadable).is_staying());
}

#[test]
fn descriptions_decide_only_what_to_wait_for_and_whom_to_name() {
    let with = |description| Survey { interfaces: vec![managed_by_aws(description)], ..survey() };
    assert!(matches!(subnet_blocker(&with("Amazon EKS shop")).standing, Standing::Leaving(_)));
    assert!(with("Amazon EKS shop").tenants().is_empty());
    assert!(with("VPC Endpoint Interface vpce-1").tenants().is_empty());
    assert!(with("RDSNetworkInterface").tenants()[0].reason().contains("an RDS database"));
    assert!(with("Amazon EKS shop-2").tenants()[0].reason().contains("a cluster named shop-2"));
}
