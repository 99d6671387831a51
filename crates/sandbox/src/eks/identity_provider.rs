//! OIDC identity providers (EKS User Guide, "Grant users access to Kubernetes with an external OIDC provider").
//! The control plane is not told of them, since it would dial the issuer.

use serde_json::{Value, json};

use super::errors::{in_use, invalid, not_found, require};
use super::request::{Listing, later, on_cluster, once_on_cluster};
use super::updates::Subject;
use super::{Cluster, tags};
use crate::cloud::{Cloud, Tags};
use crate::error::AwsResult;
use crate::kubernetes::overlay;
use crate::operation::Call;
use crate::wire::Params;

pub(super) struct Provider {
    pub name: String,
    pub arn: String,
    pub tags: Tags,
    /// eks:OidcIdentityProviderConfigRequest, as it was given.
    config: Value,
    status: &'static str,
}

/// The name in an eks:IdentityProviderConfig.
fn named(params: &Params) -> AwsResult<String> {
    let config: Params = params.need("identityProviderConfig")?;
    config.choice("type", &["oidc"])?.ok_or_else(|| config.missing("type"))?;
    config.need("name")
}

fn find<'a>(cluster: &'a mut Cluster, name: &str) -> AwsResult<&'a mut Provider> {
    let provider = cluster.identity_provider.as_mut().filter(|provider| provider.name == name);
    provider.ok_or_else(|| not_found(format!("No identity provider config found for name: {name}")))
}

/// Both changes are updates of the cluster, and take about as long as an upgrade.
fn begin(cloud: &mut Cloud, cluster: &mut Cluster, kind: &'static str, name: &str) -> Value {
    later(cloud, cluster, (&format!("eks:{kind}"), 451.0), |_, cluster| {
        cluster.identity_provider.take_if(|provider| provider.status == "DELETING");
        cluster.identity_provider.iter_mut().for_each(|provider| provider.status = "ACTIVE");
        cluster.updates.end(&Subject::Cluster, Ok(()));
    });
    let changes = vec![("IdentityProviderConfig", json!([{"type": "oidc", "name": name}]).to_string())];
    cluster.updates.begin(cloud, Subject::Cluster, kind, changes)
}

pub(super) fn associate(call: Call) -> AwsResult<Value> {
    let (oidc, tags): (Params, _) = (call.params.need("oidc")?, tags::read(&call.params)?);
    let name = oidc.need_text("identityProviderConfigName", 1..=100)?;
    let issuer: String = oidc.need("issuerUrl")?;
    require!(
        issuer.starts_with("https://") && !issuer.contains(['?', '#']),
        "issuerUrl must be an https URL with no query"
    );
    oidc.need::<String>("clientId")?;
    oidc.get::<Tags>("requiredClaims")?;
    for field in ["usernameClaim", "usernamePrefix", "groupsClaim", "groupsPrefix"] {
        if oidc.get::<String>(field)?.is_some_and(|text| text.contains("system:")) {
            return Err(invalid(format!("{field} cannot contain system:")));
        }
    }
    once_on_cluster(call, |cloud, cluster| {
        cluster.require_idle()?;
        if let Some(existing) = &cluster.identity_provider {
            return Err(in_use(format!("A cluster can have one OIDC identity provider, and has {}", existing.name)));
        }
        let id = cloud.ids.uuid();
        let arn = cloud.arn("eks", &format!("identityproviderconfig/{}/oidc/{name}/{id}", cluster.name));
        let mut answer = begin(cloud, cluster, "AssociateIdentityProviderConfig", &name);
        answer["tags"] = json!(tags);
        cluster.identity_provider = Some(Provider { name, arn, tags, config: oidc.to_json(), status: "CREATING" });
        Ok(answer)
    })
}

pub(super) fn disassociate(call: Call) -> AwsResult<Value> {
    let name = named(&call.params)?;
    once_on_cluster(call, |cloud, cluster| {
        cluster.require_idle()?;
        find(cluster, &name)?.status = "DELETING";
        Ok(begin(cloud, cluster, "DisassociateIdentityProviderConfig", &name))
    })
}

pub(super) fn describe(call: Call) -> AwsResult<Value> {
    let name = named(&call.params)?;
    on_cluster(call, |_, cluster| {
        let mut oidc = json!({"clusterName": cluster.name});
        let Provider { arn, tags, config, status, .. } = find(cluster, &name)?;
        overlay(&mut oidc, config.clone());
        overlay(&mut oidc, json!({"identityProviderConfigArn": arn, "tags": tags, "status": status}));
        Ok(json!({"identityProviderConfig": {"oidc": oidc}}))
    })
}

pub(super) fn list(call: Call) -> AwsResult<Value> {
    let listing = Listing::read(&call.params)?;
    on_cluster(call, |_, cluster| {
        let configs = cluster.identity_provider.iter().map(|provider| json!({"type": "oidc", "name": provider.name}));
        Ok(listing.items("identityProviderConfigs", "name", configs))
    })
}
