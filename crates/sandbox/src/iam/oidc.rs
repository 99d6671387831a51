//! OpenID Connect providers. The sandbox never contacts an issuer.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::forms::{no_such, over_quota};
use super::{State, tags};
use crate::cloud::Tags;
use crate::error::{AwsError, AwsResult, refuse};
use crate::operation::{Call, Operation};
use crate::wire::{Params, iso, tag_list};

pub const OPERATIONS: &[Operation] = &[
    Operation::write("CreateOpenIDConnectProvider", create),
    Operation::read("GetOpenIDConnectProvider", get),
    Operation::read("ListOpenIDConnectProviders", list),
    Operation::write("DeleteOpenIDConnectProvider", delete),
    Operation::write("AddClientIDToOpenIDConnectProvider", edit_clients),
    Operation::write("RemoveClientIDFromOpenIDConnectProvider", edit_clients),
    Operation::write("UpdateOpenIDConnectProviderThumbprint", update_thumbprints),
];

pub const ARN: &str = "OpenIDConnectProviderArn";
const QUOTA: usize = 100;

pub struct Provider {
    pub tags: Tags,
    /// Without `https://`, as IAM returns it.
    url: String,
    clients: BTreeSet<String>,
    thumbprints: Vec<String>,
    created_at: Timestamp,
}

impl State {
    pub fn has_oidc_provider(&self, issuer_url: &str) -> bool {
        self.providers.values().any(|provider| issuer_url.strip_prefix("https://") == Some(&provider.url))
    }

    pub(super) fn provider(&mut self, arn: &str) -> AwsResult<&mut Provider> {
        self.providers.get_mut(arn).ok_or_else(|| no_such("OpenIDConnect Provider", arn))
    }
}

fn read_thumbprints(params: &Params) -> AwsResult<Vec<String>> {
    let valid = |prints: &Vec<String>| prints.len() <= 5 && prints.iter().all(|print| print.len() == 40);
    Ok(params
        .checked("ThumbprintList", valid, || "have up to 5 items of 40 characters".to_owned())?
        .unwrap_or_default())
}

fn create(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let given = params.need_text("Url", 1..=255)?;
    let Some(url) = given.strip_prefix("https://").filter(|url| !url.is_empty() && !url.contains(['?', '#'])) else {
        refuse!(
            "InvalidInput",
            "Invalid Open ID Connect Provider URL. The URL must begin with https:// and have no query."
        );
    };
    let clients = params.short_list("ClientIDList", 100)?.into_iter().collect();
    let (mut thumbprints, tags) = (read_thumbprints(params)?, tags::read(params)?);
    let cloud = call.open()?;
    if cloud.iam.has_oidc_provider(&given) {
        return Err(AwsError::new(409, "EntityAlreadyExists", format!("Provider with url {given} already exists.")));
    }
    if cloud.iam.providers.len() >= QUOTA {
        return Err(over_quota("OpenIdConnectProvidersPerAccount", QUOTA));
    }
    // With none given, IAM finds the thumbprint itself (iam:CreateOpenIDConnectProvider).
    if thumbprints.is_empty() {
        thumbprints.push(cloud.ids.hex(40));
    }
    let arn = cloud.iam.arn("oidc-provider", "/", url);
    let reply = json!({ARN: arn, "Tags": tag_list(&tags)});
    cloud
        .iam
        .providers
        .insert(arn, Provider { tags, url: url.to_owned(), clients, thumbprints, created_at: cloud.now });
    Ok(reply)
}

fn get(call: Call) -> AwsResult<Value> {
    let arn: String = call.params.need(ARN)?;
    let Provider { tags, url, clients, thumbprints, created_at } = call.open()?.iam.provider(&arn)?;
    Ok(json!({
        "Url": url, "ClientIDList": clients, "ThumbprintList": thumbprints, "CreateDate": iso(*created_at), "Tags": tag_list(tags),
    }))
}

fn list(call: Call) -> AwsResult<Value> {
    let providers = call.open()?.iam.providers.keys().map(|arn| json!({"Arn": arn}));
    Ok(json!({"OpenIDConnectProviderList": providers.collect::<Value>()}))
}

/// The API model both calls this idempotent and lists NoSuchEntity for it. The error is the harsher reading.
fn delete(call: Call) -> AwsResult<Value> {
    let arn: String = call.params.need(ARN)?;
    let iam = call.open()?.iam;
    iam.provider(&arn)?;
    iam.providers.remove(&arn);
    Ok(Value::Null)
}

fn edit_clients(call: Call) -> AwsResult<Value> {
    let (arn, client): (String, _) = (call.params.need(ARN)?, call.params.need_text("ClientID", 1..=255)?);
    let adding = call.operation.starts_with("Add");
    let clients = &mut call.open()?.iam.provider(&arn)?.clients;
    clients.remove(&client);
    clients.extend(adding.then_some(client));
    Ok(Value::Null)
}

fn update_thumbprints(call: Call) -> AwsResult<Value> {
    let (arn, thumbprints): (String, _) = (call.params.need(ARN)?, read_thumbprints(&call.params)?);
    call.open()?.iam.provider(&arn)?.thumbprints = thumbprints;
    Ok(Value::Null)
}
