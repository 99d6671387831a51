//! Resources that are parts of others, which a snapshot holds only within those.

use eksact_model::resources::iam::{PolicyAttachment, Role};
use eksact_model::resources::karpenter::ResourceTag;
use eksact_model::resources::network::{Admission, IngressRule, Peer, Route, RouteTable, SecurityGroup, Subnet, Vpc};
use eksact_model::resources::pods::VpcBlock;
use eksact_model::{AnyLive, Live, Resource, Status, Tags};

fn part<R: Resource>(spec: R) -> AnyLive {
    let id = spec.natural_id().unwrap_or_default();
    Live { id, spec, observed: R::Observed::default(), tags: Tags::new(), status: Status::Ready }.into()
}

pub(crate) fn of(whole: &AnyLive) -> Vec<AnyLive> {
    let (id, mut parts) = (|| whole.id.clone(), Vec::new());
    if let Some(vpc) = whole.typed::<Vpc>() {
        parts.extend(vpc.observed.cidrs.iter().map(|cidr| part(VpcBlock { vpc: id(), cidr: *cidr })));
    }
    if let Some(subnet) = whole.typed::<Subnet>() {
        parts.push(part(subnet.observed.addressing.clone()));
    }
    for entry in whole.typed::<RouteTable>().into_iter().flat_map(|table| &table.observed.entries) {
        parts.push(part(Route { table: id(), destination: entry.destination.clone(), target: entry.target.clone() }));
    }
    for rule in whole.typed::<SecurityGroup>().into_iter().flat_map(|group| &group.spec.ingress) {
        parts.push(part(IngressRule { group: id(), rule: rule.clone() }));
        if let (Peer::Group(from), "-1") = (&rule.peer, rule.protocol.as_str()) {
            parts.push(part(Admission { group: id(), from: from.clone() }));
        }
    }
    for policy in whole.typed::<Role>().into_iter().flat_map(|role| &role.spec.policies) {
        parts.push(part(PolicyAttachment { role: id(), policy: policy.clone() }));
    }
    if whole.typed::<Subnet>().is_some() || whole.typed::<SecurityGroup>().is_some() {
        parts.extend(
            whole.tags.clone().into_iter().map(|(key, value)| part(ResourceTag { resource: id(), key, value })),
        );
    }
    parts
}
