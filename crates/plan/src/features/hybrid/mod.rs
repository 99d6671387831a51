//! Hybrid nodes: their role, their way to its credentials, and their access to the cluster.

use eksact_model::permissions::Wants;
use eksact_model::resources::cluster::{AccessEntry, Cluster};
use eksact_model::resources::iam::Role;
use eksact_model::resources::identity::{AnywhereProfile, TrustAnchor};
use eksact_model::spec::{AccessEntryType, AuthenticationMode, ClusterConfig, CredentialProvider, RemoteNodesIam};
use eksact_model::{AnyLive, Code, FieldPath, Finding, Key, Ref};
use serde_json::{Value, json};

use crate::core::gates;
use crate::resolved::cluster::{authentication_mode, is_ipv6};
use crate::resolved::network::{Network, blocks, remote};
use crate::resources::hybrid::{NAME, PROVIDERS, role_of};
use crate::resources::pod_roles::Permissions;
use crate::resources::role_settings::UsualPath;
use crate::resources::service_roles::{self, allow};
use crate::{Observed, Planner, Stop};

/// The logical name of the access entry of a role of the user's.
const OWN_ROLE: &str = "hybrid-nodes:own";

fn origin() -> FieldPath {
    FieldPath::of("remoteNetworkConfig")
}

pub(crate) fn may_want(spec: &ClusterConfig, wants: &mut Wants) {
    let Some(section) = &spec.remote_network_config else { return };
    let iam = section.iam.clone().unwrap_or_default();
    wants.kind_if::<AccessEntry>(true);
    wants.kind_if::<Role>(true);
    wants.passes(&iam.role_arn);
    let has_certificates = iam.provider == Some(CredentialProvider::RolesAnywhere) || iam.ca_bundle_cert.is_some();
    wants.kind_if::<TrustAnchor>(has_certificates);
    wants.kind_if::<AnywhereProfile>(has_certificates);
}

pub(crate) fn expand(cx: &mut Planner<'_>, network: &Network) -> Result<(), Stop> {
    let Some(section) = &cx.spec.remote_network_config else { return Ok(()) };
    let (ranges, iam) = (remote::planned(cx), section.iam.clone().unwrap_or_default());
    if ranges.all().next().is_some() {
        check(cx, network)?;
        if let Some((logical, role)) = role(cx, &iam)? {
            let entry = AccessEntry::for_nodes(role, AccessEntryType::HybridLinux.as_str(), cx.tags.clone());
            let cluster = Cluster::of(cx.scope);
            cx.want(logical, &entry, &origin()).after(cluster.key()).before(&gates::configured());
        }
    } else if remote::live(cx).nodes.is_empty() && section.remote_node_networks.is_none() {
        let finding = Finding::error(Code::MissingField, "remoteNetworkConfig does not say where the hybrid nodes are");
        return cx.refuse(finding.at(origin()).remedy("add remoteNodeNetworks"));
    }
    report_unlisted(cx);
    Ok(())
}

/// EKS User Guide, "Prepare networking for hybrid nodes".
fn check(cx: &Planner<'_>, network: &Network) -> Result<(), Stop> {
    let ranges = remote::planned(cx);
    let service = cx.spec.kubernetes_network_config.as_ref().and_then(|network| network.service_ipv4_cidr);
    let service = service.or_else(|| cx.cluster()?.spec.service_cidr);
    let mut inside = network.cidrs.iter().copied().chain(service);
    let clash = inside.find_map(|own| Some((ranges.all().find(|range| blocks::overlap(*range, own))?, own)));
    let (problem, remedy) = match clash {
        Some((range, own)) => (format!("{range} overlaps the cluster's own {own}"), "change one of the two"),
        None if ranges.nodes.is_empty() => {
            ("there are remote pods and no remote nodes".to_owned(), "add remoteNodeNetworks")
        }
        None if is_ipv6(cx) => ("hybrid nodes need an IPv4 cluster".to_owned(), "remove the section"),
        None if authentication_mode(cx) == AuthenticationMode::ConfigMap => {
            ("hybrid nodes need access entries".to_owned(), "set accessConfig.authenticationMode: API_AND_CONFIG_MAP")
        }
        None => return Ok(()),
    };
    cx.refuse(Finding::error(Code::ConflictingFields, problem).at(origin()).remedy(remedy))
}

/// The logical name of the nodes' access entry, and its role. `None` if someone else has admitted them.
fn role(cx: &mut Planner<'_>, iam: &RemoteNodesIam) -> Result<Option<(&'static str, String)>, Stop> {
    let is_open = iam.provider.is_none() && iam.ca_bundle_cert.is_none();
    let own_role = cx.live::<AccessEntry>(OWN_ROLE).map(|entry| entry.id.clone());
    if let Some(arn) = iam.role_arn.clone().or(own_role.clone().filter(|_| is_open)) {
        if let Some(old) = own_role.filter(|old| *old != arn) {
            let finding = Finding::error(Code::ImmutableField, format!("the hybrid nodes have the role {old}"));
            let remedy = "admit the new role under accessConfig.accessEntries, with the type HYBRID_LINUX";
            return cx.refuse(finding.at(origin().field("iam.roleARN")).remedy(remedy));
        }
        return Ok(Some((OWN_ROLE, arn)));
    }
    let live = PROVIDERS.into_iter().find(|provider| cx.live::<Role>(role_of(*provider)).is_some());
    if is_open && live.is_none() && cx.listed::<AccessEntry>().iter().any(|entry| entry.spec.is_for_hybrid_nodes()) {
        return Ok(None);
    }
    let implied = iam.ca_bundle_cert.as_ref().map(|_| CredentialProvider::RolesAnywhere);
    let provider = iam.provider.or(implied).or(live).unwrap_or(CredentialProvider::Ssm);
    let arn = match provider {
        CredentialProvider::Ssm => {
            want_role(cx, provider, Role::trust_service("ssm.amazonaws.com", &["sts:AssumeRole"]))
        }
        CredentialProvider::RolesAnywhere => want_roles_anywhere(cx, iam)?,
    };
    Ok(Some((role_of(provider), arn)))
}

/// The permissions are eksctl's (pkg/cfn/builder/iam.go), with the cluster named where an action allows it.
fn want_role(cx: &mut Planner<'_>, provider: CredentialProvider, trust: Value) -> String {
    let scope = cx.scope;
    let cluster = format!("arn:{}:eks:{}:{}:cluster/{}", scope.partition(), scope.region, cx.account, scope.cluster);
    let policies =
        ["AmazonEC2ContainerRegistryPullOnly", "AmazonSSMManagedInstanceCore"].map(|it| scope.aws_policy(it));
    let mut permissions = Permissions { policies: policies.into(), ..Permissions::default() };
    permissions.inline.insert("describeCluster".to_owned(), allow(&["eks:DescribeCluster"], &[cluster]));
    if provider == CredentialProvider::Ssm {
        let actions = ["ssm:DeregisterManagedInstance", "ssm:DescribeInstanceInformation"];
        permissions.inline.insert("deregister".to_owned(), allow(&actions, &["*".to_owned()]));
    }
    service_roles::want(cx, (role_of(provider), UsualPath::None), trust, permissions, &origin())
}

fn want_roles_anywhere(cx: &mut Planner<'_>, iam: &RemoteNodesIam) -> Result<String, Stop> {
    let (origin, live) = (origin().key("iam"), cx.live::<TrustAnchor>(NAME).map(|live| live.spec.certificates.clone()));
    let Some(certificates) = iam.ca_bundle_cert.clone().or(live) else {
        let finding = Finding::error(Code::MissingField, "IAM Roles Anywhere needs the certificate of your authority");
        return cx.refuse(finding.at(origin).remedy("set caBundleCert"));
    };
    let (name, tags) = (cx.scope.iam_name(TrustAnchor::PURPOSE), cx.tags.clone());
    cx.want(NAME, &TrustAnchor { name: name.clone(), certificates, tags: tags.clone() }, &origin);
    let mut trust =
        Role::trust_service(TrustAnchor::SERVICE, &["sts:AssumeRole", "sts:SetSourceIdentity", "sts:TagSession"]);
    trust["Statement"][0]["Condition"] =
        json!({"ArnEquals": {"aws:SourceArn": Ref::<TrustAnchor>::new(NAME).get(TrustAnchor::ARN)}});
    let role = want_role(cx, CredentialProvider::RolesAnywhere, trust);
    cx.want(NAME, &AnywhereProfile { name, role: role.clone(), tags }, &origin);
    Ok(role)
}

/// What an earlier provider, or an earlier network, had. It goes under `--prune`, the roles last.
fn report_unlisted(cx: &mut Planner<'_>) {
    fn find<R: eksact_model::Resource>(cx: &Observed<'_>, name: &str) -> Option<AnyLive> {
        cx.live::<R>(name).cloned().map(AnyLive::from)
    }
    let names = PROVIDERS.map(role_of);
    let entries = names.iter().chain([&OWN_ROLE]).map(|name| find::<AccessEntry>(cx, name));
    let anywhere = [find::<AnywhereProfile>(cx, NAME), find::<TrustAnchor>(cx, NAME)];
    let all: Vec<_> = entries.chain(anywhere).chain(names.map(|name| find::<Role>(cx, name))).flatten().collect();
    let mut previous: Key = Cluster::of(cx.scope).key().clone();
    for live in all {
        if !cx.has_entry(&live.key()) && cx.unlisted(&live.key(), None) {
            previous = cx.remove_any(live).origin(&origin()).after(&previous).key();
        }
    }
}
