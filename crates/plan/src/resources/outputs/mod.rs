//! The values that other tools need of a cluster. In a plan, those that are known only later are links.

mod placeholders;

use std::collections::{BTreeMap, BTreeSet};

use eksact_model::kubernetes::ObjectRef;
use eksact_model::resources::cluster::Cluster;
use eksact_model::resources::iam::{InstanceProfile, Role};
use eksact_model::resources::identity::PodIdentityAssociation;
use eksact_model::resources::karpenter::Queue;
use eksact_model::resources::network::{NatGateway, Route, RouteTarget};
use eksact_model::{Arn, Output, Ref, Resource};
pub(crate) use placeholders::{has_placeholder, substitute};
use serde_json::{Map, Value, json};

use crate::resolved::cni::Cni;
use crate::resolved::groups::{Group, Groups};
use crate::resolved::karpenter;
use crate::resolved::network::{Network, Survey};
use crate::resources::pod_roles::{self, Purpose};
use crate::resources::{hybrid, oidc};
use crate::{Planner, Stop};

/// What the cluster does not have is left out.
pub type Outputs = Map<String, Value>;

pub(crate) fn of(cx: &Planner<'_>, network: &Network, groups: &Groups<'_>, cni: &Cni) -> Result<Outputs, Stop> {
    let of_cluster = |output: Output<Cluster>| {
        let live = cx.cluster().and_then(|live| Cluster::output(live, output.name));
        live.unwrap_or_else(|| Cluster::of(cx.scope).get(output))
    };
    let subnets = |public| network.subnets.iter().filter(|it| it.public == public).map(|it| &it.id).collect::<Vec<_>>();
    let (nat_addresses, accounts) = (nat_addresses(cx, network), account_roles(cx));
    let provider = oidc::live(cx).map_or_else(|| oidc::arn(cx), |live| live.id.clone());
    let section = karpenter::section(cx);
    let makes_role = section.is_some_and(|it| it.default_instance_profile.is_none());
    let node_role =
        (makes_role || cx.live::<Role>(karpenter::NODES).is_some()).then(|| Ref::<Role>::new(karpenter::NODES));
    let has_queue = section.map_or(cx.live::<Queue>(karpenter::NAME).is_some(), |it| it.has_queue());
    let [hybrid_role, trust_anchor, anywhere_profile] = hybrid::arns(cx);
    let all = json!({
        "clusterName": cx.scope.cluster,
        "region": cx.scope.region,
        "account": cx.account,
        "version": cx.version.to_string(),
        "endpoint": of_cluster(Cluster::ENDPOINT),
        "certificateAuthority": of_cluster(Cluster::CERTIFICATE_AUTHORITY),
        "oidcIssuer": of_cluster(Cluster::OIDC_ISSUER),
        "oidcProviderArn": oidc::is_on(cx).then_some(provider),
        "serviceCidr": of_cluster(Cluster::SERVICE_CIDR),
        "vpcId": network.vpc,
        "vpcCidr": network.cidrs.first().map(ToString::to_string),
        "zones": network.zones(),
        "publicSubnetIds": subnets(true),
        "privateSubnetIds": subnets(false),
        "podSubnetIds": cni.pod_subnets.iter().chain(&network.extra_pod_subnets).map(|subnet| &subnet.id).collect::<Vec<_>>(),
        "natAddresses": nat_addresses?,
        "clusterSecurityGroupId": of_cluster(Cluster::SECURITY_GROUP),
        "nodeRoleArns": node_roles(groups),
        "serviceAccountRoleArns": accounts?,
        "hybridNodeRoleArn": hybrid_role,
        "hybridTrustAnchorArn": trust_anchor,
        "hybridProfileArn": anywhere_profile,
        "karpenterNodeRole": node_role.as_ref().map(Ref::id),
        "karpenterInstanceProfile": node_role.map(|_| Ref::<InstanceProfile>::new(karpenter::NODES).id()),
        "karpenterQueue": has_queue.then(|| Ref::<Queue>::new(karpenter::NAME).id()),
    });
    Ok(all
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, it)| !it.is_null())
        .map(|(k, v)| (k.clone(), v.clone()))
        .collect())
}

fn nat_addresses(cx: &Planner<'_>, network: &Network) -> Result<Vec<String>, Stop> {
    let Some(vpc) = network.live_vpc.as_ref().filter(|_| !network.owned) else {
        let gateways = cx.wanted_so_far::<NatGateway>().into_iter();
        return Ok(gateways.map(|(key, _)| Ref::<NatGateway>::new(key.name()).get(NatGateway::ADDRESS)).collect());
    };
    let tables = Survey::of(cx, vpc)?.tables.iter();
    let in_use = tables.filter(|table| network.subnets.iter().any(|subnet| subnet.route_table == table.id));
    let routes = in_use.flat_map(|table| &table.observed.entries).filter(|it| it.destination == Route::ANYWHERE);
    let ids: BTreeSet<&String> =
        routes.filter_map(|it| if let RouteTarget::NatGateway(id) = &it.target { Some(id) } else { None }).collect();
    let read: Vec<_> = ids.into_iter().map(|id| cx.get::<NatGateway>(id)).collect();
    let gateways = read.into_iter().collect::<Result<Vec<_>, _>>()?;
    Ok(gateways.into_iter().flatten().flat_map(|live| &live.observed).map(ToString::to_string).collect())
}

fn node_roles(groups: &Groups<'_>) -> BTreeMap<String, String> {
    let of_listed = |group: &Group<'_>| {
        let (iam, live) = (group.spec.iam.clone().unwrap_or_default(), group.generations.last());
        let is_given = iam.instance_role_arn.is_some() || iam.instance_profile_arn.is_some();
        let arn = match iam.instance_role_arn.filter(|arn| Arn::parse(arn).is_some()) {
            Some(arn) => arn,
            None if is_given || live.is_some_and(|live| live.inherited) => live?.role()?.to_owned(),
            None => pod_roles::link(&group.role_name()),
        };
        Some((group.spec.name.clone(), arn))
    };
    let kept = groups.kept.iter().filter_map(|live| Some((live.group.clone(), live.role()?.to_owned())));
    kept.chain(groups.listed.iter().filter_map(of_listed)).collect()
}

/// By `NAMESPACE/NAME`: those that are live, and over them those of the file.
fn account_roles(cx: &Planner<'_>) -> Result<BTreeMap<String, String>, Stop> {
    let mut roles = BTreeMap::new();
    for role in cx.owned::<Role>() {
        let logical = role.name().unwrap_or_default();
        let whose = Purpose::of(&logical).filter(|(purpose, _)| *purpose == Purpose::ServiceAccount);
        roles.extend(whose.map(|(_, account)| (account.to_owned(), role.observed.arn.clone())));
    }
    roles.extend(cx.listed::<PodIdentityAssociation>().iter().map(|live| (live.id.clone(), live.spec.role.clone())));

    let iam = cx.spec.iam.clone().unwrap_or_default();
    for entry in iam.service_accounts.iter().flatten() {
        let (name, about) = (entry.metadata.full_name(), &entry.metadata);
        let at = ObjectRef::namespaced("v1", "ServiceAccount", about.namespace(), &about.name);
        // On another tool's cluster, a service account keeps the role that it has.
        let live = if cx.is_inherited() { cx.object(&at)? } else { None };
        let in_use =
            live.and_then(|it| it["metadata"]["annotations"]["eks.amazonaws.com/role-arn"].as_str()).map(str::to_owned);
        let stated = entry.attach_role_arn.as_ref().map(|arn| pod_roles::named(cx, arn));
        let role = stated.or(in_use).unwrap_or_else(|| pod_roles::link(&Purpose::ServiceAccount.logical(&name)));
        roles.insert(name, role);
    }
    for entry in iam.pod_identity_associations.iter().flatten() {
        let (name, stated) = (entry.full_name(), entry.role_arn.as_ref().map(|arn| pod_roles::named(cx, arn)));
        let in_use = roles.get(&name).filter(|_| cx.is_inherited()).cloned();
        let role = stated.or(in_use).unwrap_or_else(|| pod_roles::link(&Purpose::PodIdentity.logical(&name)));
        roles.insert(name, role);
    }
    Ok(roles)
}
