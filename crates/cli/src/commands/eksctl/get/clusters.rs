//! `eksact get cluster`.

use std::path::PathBuf;

use eksact::ClusterId;
use eksact::unstable::eksctl::catalogue;
use eksact::unstable::live::{self, LiveCluster};
use eksact::unstable::spec::LogType;
use serde_json::{Value, json};

use super::{Layout, columns};
use crate::cloud::CloudArgs;
use crate::commands::eksctl::{Name, TargetArgs};
use crate::failure::Failure;

pub async fn get(
    cloud: CloudArgs,
    (name, files): (&Name, Vec<PathBuf>),
    all_regions: bool,
    layout: &Layout,
) -> Result<(), Failure> {
    if name.given().is_some() || !files.is_empty() {
        let (cloud, target) = TargetArgs::required(name, files)?.open(cloud).await?;
        let live = cloud.read(live::existing_cluster(&cloud.client, &target.cluster)).await?;
        return layout.print(&[describe(&target.cluster, &live)], columns::CLUSTER);
    }
    let cloud = cloud.open().await?;
    let own = cloud.region().await?;
    let regions = if all_regions { cloud.read(catalogue::regions(&cloud.client, &own)).await? } else { vec![own] };
    let mut rows = Vec::new();
    for region in regions {
        rows.extend(cloud.read(live::clusters(&cloud.client, &region)).await?.iter().map(|(id, live)| {
            let owned = if live.is_ours { "True" } else { "False" };
            json!({"Name": id.name, "Region": id.region, "Owned": owned, "Manager": live.manager})
        }));
    }
    layout.print(&rows, columns::CLUSTERS)
}

/// With the keys of eks:DescribeCluster.
fn describe(id: &ClusterId, live: &LiveCluster) -> Value {
    let (is, features) = (&live.settings, &live.settings.features);
    let logs = |enabled: bool| {
        let types: Vec<_> =
            LogType::REAL.into_iter().filter(|it| is.logging.contains(it.as_str()) == enabled).collect();
        (!types.is_empty()).then(|| json!({"Enabled": enabled, "Types": types}))
    };
    let logs: Value = [true, false].into_iter().filter_map(logs).collect();
    json!({
        "Name": id.name,
        "Arn": live.arn,
        "Status": live.status,
        "Version": live.version,
        "CreatedAt": live.created,
        "Endpoint": live.endpoint,
        "CertificateAuthority": {"Data": live.certificate_authority},
        "Identity": {"Oidc": {"Issuer": live.oidc_issuer}},
        "RoleArn": live.role,
        "ResourcesVpcConfig": {
            "VpcId": live.vpc,
            "SubnetIds": live.subnets,
            "ClusterSecurityGroupId": live.cluster_security_group,
            "SecurityGroupIds": live.security_groups,
            "EndpointPublicAccess": is.public_access,
            "EndpointPrivateAccess": is.private_access,
            "PublicAccessCidrs": is.public_access_cidrs,
        },
        "AccessConfig": {"AuthenticationMode": is.authentication_mode},
        "KubernetesNetworkConfig": {"IpFamily": if is.ipv6 { "ipv6" } else { "ipv4" }, "ServiceIpv4Cidr": is.service_cidr},
        "Logging": {"ClusterLogging": logs},
        "EncryptionConfig": features.secrets_key.as_ref().map(|key| [json!({"Provider": {"KeyArn": key}, "Resources": ["secrets"]})]),
        "UpgradePolicy": {"SupportType": is.support_type},
        "ZonalShiftConfig": features.zonal_shift.map(|enabled| json!({"Enabled": enabled})),
        "DeletionProtection": is.deletion_protection,
        "Tags": live.tags,
        "Manager": live.manager,
    })
}
