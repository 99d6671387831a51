//! `remoteNetworkConfig`, by the rules of eks:RemoteNetworkConfigRequest.

use eksact_model::spec::{ClusterConfig, CredentialProvider, RemoteNodesIam};
use eksact_model::{Code, FieldPath, Finding};

use super::{Checks, count, items};

pub(super) fn check(spec: &ClusterConfig, checks: &mut Checks) {
    let Some(remote) = &spec.remote_network_config else { return };
    let (path, mut ranges) = (FieldPath::of("remoteNetworkConfig"), Vec::new());
    for (key, list) in
        [("remoteNodeNetworks", &remote.remote_node_networks), ("remotePodNetworks", &remote.remote_pod_networks)]
    {
        checks.at_most(1, "remote networks in this list", count(list), path.key(key));
        for (network, path) in items(list, &path.key(key)) {
            if network.cidrs.is_empty() {
                let finding = Finding::error(Code::EmptyValue, "this network has no range").at(path.key("cidrs"));
                checks.add(finding.remedy("list its ranges"));
            }
            ranges
                .extend(network.cidrs.iter().enumerate().map(|(index, cidr)| (*cidr, path.key("cidrs").index(index))));
        }
    }
    checks.apart(&ranges);
    let fields = [("vpc", spec.borrows_vpc()), ("remoteNetworkConfig.vpcGatewayID", remote.vpc_gateway_id.is_some())];
    checks.exclusive(&FieldPath::default(), &fields, "eksact attaches no gateway to an existing VPC; see `vpc.routes`");
    remote.iam.iter().for_each(|iam| credentials(iam, &path.key("iam"), checks));
}

fn credentials(iam: &RemoteNodesIam, path: &FieldPath, checks: &mut Checks) {
    let fields =
        [("provider", iam.provider == Some(CredentialProvider::Ssm)), ("caBundleCert", iam.ca_bundle_cert.is_some())];
    checks.exclusive(path, &fields, "only `IRA` uses certificates");
    if iam.ca_bundle_cert.as_ref().is_some_and(|text| text.contains("PRIVATE KEY")) {
        let finding = Finding::error(Code::InvalidValue, "`caBundleCert` holds a private key");
        checks.add(finding.at(path.clone()).remedy("give only the certificates, and treat that key as exposed"));
    }
}
