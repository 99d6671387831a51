//! What EKS offers in a region, as eksctl's `utils describe-*` print it.

use eksact_model::details::ListRegions;
pub use eksact_model::details::SearchAddons;
use eksact_model::resources::addons::GetAddonSchema;
use eksact_model::resources::cluster::{ListVersions, Support, VersionOffer};
use eksact_model::spec::KubernetesVersion;
use serde_json::{Value, json};

use crate::unstable::live::send;
use crate::{Client, ClusterId, Error, ErrorKind};

fn in_region(region: &str) -> ClusterId {
    ClusterId::new("any", region)
}

/// The regions that the account may use.
pub async fn regions(client: &Client, region: &str) -> Result<Vec<String>, Error> {
    send(client, &in_region(region), ListRegions).await
}

/// The add-ons that match, with all their versions.
pub async fn addons(client: &Client, region: &str, search: SearchAddons) -> Result<Value, Error> {
    Ok(json!({"Addons": send(client, &in_region(region), search).await?}))
}

/// The values and the policies that one version of an add-on takes.
pub async fn addon_configuration(client: &Client, region: &str, name: &str, version: &str) -> Result<Value, Error> {
    let schema =
        send(client, &in_region(region), GetAddonSchema { name: name.into(), version: version.into() }).await?;
    let Some(values) = schema.values else {
        return Err(Error::new(ErrorKind::NotFound, format!("EKS has no configuration schema for {name} {version}"))
            .remedied_by("`eksact utils describe-addon-versions` lists the names and versions"));
    };
    let accounts = schema.recommended_policies.iter();
    let accounts =
        accounts.map(|(account, policies)| json!({"ServiceAccount": account, "RecommendedManagedPolicies": policies}));
    Ok(json!({"configurationSchema": values, "podIdentityConfiguration": accounts.collect::<Value>()}))
}

/// The Kubernetes versions, newest first, those whose support has ended too.
pub async fn cluster_versions(client: &Client, region: &str) -> Result<Vec<Value>, Error> {
    let row = |offer: VersionOffer| {
        let (status, end) = match offer.support {
            Support::Standard => ("STANDARD_SUPPORT", "EndOfStandardSupportDate"),
            Support::Extended => ("EXTENDED_SUPPORT", "EndOfExtendedSupportDate"),
            Support::Ended => ("UNSUPPORTED", "EndOfExtendedSupportDate"),
        };
        json!({
            "ClusterType": "eks",
            "ClusterVersion": offer.version,
            "DefaultVersion": offer.is_default,
            "Status": status,
            "VersionStatus": status,
            end: offer.until,
        })
    };
    let mut offers = send(client, &in_region(region), ListVersions).await?;
    offers.sort_by_key(|offer| std::cmp::Reverse(offer.version));
    Ok(offers.into_iter().map(row).collect())
}

/// The newest version of Kubernetes that EKS offers.
pub async fn latest_version(client: &Client, region: &str) -> Result<Option<KubernetesVersion>, Error> {
    Ok(send(client, &in_region(region), ListVersions).await?.iter().map(|offer| offer.version).max())
}
