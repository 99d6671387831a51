//! Whether nodes reach AWS from a subnet: by a default route, or through VPC endpoints.

use std::collections::BTreeMap;

use eksact_model::resources::network::{ListEndpointServices, ListRouteTables, RouteTarget, VpcEndpoint};
use eksact_model::{Code, FieldPath, Finding, link};

use super::{Network, PlacedSubnet};
use crate::resolved::addons::{VPC_CNI, pod_identity};
use crate::{Observed, Planner, Stop};

impl Network {
    /// Refuses subnets from which a node could not reach the registry and EC2, and so would never join. `name` is
    /// the group's or the Fargate profile's. Planning goes on, since the user may know of a proxy and accept it.
    pub fn require_way_out(
        &self,
        cx: &Planner<'_>,
        name: &str,
        subnets: &[PlacedSubnet],
        origin: &FieldPath,
    ) -> Result<(), Stop> {
        let closed: Vec<_> = subnets.iter().filter(|subnet| !subnet.has_default_route).collect();
        if closed.is_empty() {
            return Ok(());
        }
        let endpoints = match &self.live_vpc {
            Some(vpc) => cx.ask(ListEndpointServices { vpc: vpc.clone() })?.as_slice(),
            None => &[],
        };
        let to_s3 = match self.live_vpc.as_ref().filter(|_| reaches(cx, endpoints, "s3")) {
            Some(vpc) => gateway_routes(cx, vpc, "s3")?,
            None => BTreeMap::new(),
        };
        let reached = |service: &str| {
            let is_ours =
                |table: &String| self.endpoints.get(service).is_some_and(|it| it.is_empty() || it.contains(table));
            let is_live = |table: &String| service != "s3" || to_s3.is_empty() || to_s3.contains_key(&cx.filled(table));
            let mut tables = closed.iter().map(|subnet| &subnet.route_table);
            tables.all(|table| is_ours(table) || (reaches(cx, endpoints, service) && is_live(table)))
        };
        // Without credentials of its own, the CNI leaves every node NotReady.
        let cni = cx.spec.addon(VPC_CNI).map(|(entry, _)| entry);
        let states_role = cni.is_some_and(|it| {
            it.service_account_role_arn.is_some()
                || it.attach_policy_arns.is_some()
                || it.attach_policy.is_some()
                || it.well_known_policies.is_some()
        });
        let with_oidc = cx.spec.iam.as_ref().is_some_and(|iam| iam.with_oidc == Some(true));
        let has_oidc_role = states_role || (with_oidc && cx.cluster().is_none() && !pod_identity::is_used(cx));
        let credentials = [pod_identity::is_used(cx).then_some("eks-auth"), has_oidc_role.then_some("sts")];
        let needed = ["ec2", "ecr.api", "ecr.dkr", "s3"].into_iter().chain(credentials.into_iter().flatten());
        let missing: Vec<_> = needed.filter(|service| !reached(service)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let describe = |subnet: &&PlacedSubnet| match cx.filled(&subnet.route_table) {
            table if link::is_unknown(&table) => subnet.name.clone(),
            table => format!("{} (route table {table})", subnet.live_id.as_ref().unwrap_or(&subnet.name)),
        };
        let closed: Vec<_> = closed.iter().map(describe).collect();
        let message = format!(
            "nodes would have no way out: there is no default route from {}, and no VPC endpoint for {}",
            closed.join(", "),
            missing.join(", ")
        );
        let remedy = if self.owned {
            "set vpc.nat.gateway to Single or HighlyAvailable, or put the nodes in public subnets"
        } else {
            "route 0.0.0.0/0 to a NAT or transit gateway, or add those endpoints"
        };
        cx.report(Finding::error(Code::NoRouteOut, message).about(name).at(origin.clone()).remedy(remedy));
        Ok(())
    }
}

/// Whether one of these endpoint services is the one with this short name.
pub(crate) fn reaches(cx: &Observed<'_>, services: &[String], short: &str) -> bool {
    services.iter().any(|name| name.ends_with(&format!(".{}.{short}", cx.scope.region)))
}

/// The route tables that lead to the service through a gateway endpoint, each with that endpoint's ID. It serves no
/// other table (AWS PrivateLink Guide, "Gateway endpoints").
pub(crate) fn gateway_routes(cx: &Observed<'_>, vpc: &str, short: &str) -> Result<BTreeMap<String, String>, Stop> {
    let listed = |id: &str| cx.listed::<VpcEndpoint>().into_iter().find(|live| live.id == id);
    let read = |id: &str| listed(id).map_or_else(|| cx.get(id), |live| Ok(Some(live)));
    let mut readings = Vec::new();
    for table in cx.ask(ListRouteTables { vpc: vpc.to_owned() })? {
        for entry in &table.observed.entries {
            match &entry.target {
                RouteTarget::Other(id) if id.starts_with("vpce-") => readings.push((&table.id, read(id))),
                _ => {}
            }
        }
    }
    let mut found = BTreeMap::new();
    for (table, reading) in readings {
        let endpoint = reading?.filter(|live| reaches(cx, std::slice::from_ref(&live.spec.service), short));
        found.extend(endpoint.map(|live| (table.clone(), live.id.clone())));
    }
    Ok(found)
}
