//! IAM Roles Anywhere: trust anchors and profiles, by the rules of its API model. They give nobody credentials.

mod anchors;
mod profiles;
mod tags;

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::authorization::Target;
use crate::cloud::{Cloud, Entry, Tags};
use crate::error::{AwsError, AwsResult};
use crate::operation::{Call, Operation};
use crate::wire::{Page, Params, iso};

pub const SERVICE: &str = "rolesanywhere.amazonaws.com";

/// The service has its own code for a bad parameter.
macro_rules! validated {
    ($handler:expr) => {
        |call| $handler(call).map_err(in_own_words)
    };
}

#[rustfmt::skip]
pub const OPERATIONS: &[Operation] = &[
    Operation::write("CreateTrustAnchor", validated!(anchors::create)).at("POST /trustanchors"),
    Operation::read("ListTrustAnchors", validated!(|call| ANCHOR.list(call))).at("GET /trustanchors"),
    Operation::read("GetTrustAnchor", validated!(|call| ANCHOR.get(call))).at("GET /trustanchor/{trustAnchorId}"),
    Operation::write("UpdateTrustAnchor", validated!(anchors::update)).at("PATCH /trustanchor/{trustAnchorId}"),
    Operation::write("DeleteTrustAnchor", validated!(|call| ANCHOR.delete(call))).at("DELETE /trustanchor/{trustAnchorId}"),

    Operation::write("CreateProfile", validated!(profiles::create)).at("POST /profiles"),
    Operation::read("ListProfiles", validated!(|call| PROFILE.list(call))).at("GET /profiles"),
    Operation::read("GetProfile", validated!(|call| PROFILE.get(call))).at("GET /profile/{profileId}"),
    Operation::write("UpdateProfile", validated!(profiles::update)).at("PATCH /profile/{profileId}"),
    Operation::write("DeleteProfile", validated!(|call| PROFILE.delete(call))).at("DELETE /profile/{profileId}"),

    Operation::read("ListTagsForResource", validated!(tags::list)).at("GET /ListTagsForResource"),
    Operation::write("TagResource", validated!(tags::tag)).at("POST /TagResource"),
    Operation::write("UntagResource", validated!(tags::untag)).at("POST /UntagResource"),
];

fn in_own_words(error: AwsError) -> AwsError {
    if error.code == "InvalidParameterException" { AwsError::bad("ValidationException", error.message) } else { error }
}

#[derive(Default)]
pub struct State {
    /// By ARN.
    resources: BTreeMap<String, Resource>,
}

struct Resource {
    kind: &'static Kind,
    /// As the API shows it.
    detail: Map<String, Value>,
    tags: Tags,
}

struct Kind {
    /// In ARNs.
    name: &'static str,
    /// In requests and replies.
    member: &'static str,
}

static ANCHOR: Kind = Kind { name: "trust-anchor", member: "trustAnchor" };
static PROFILE: Kind = Kind { name: "profile", member: "profile" };

impl State {
    pub fn inventory(&self) -> Vec<Entry> {
        self.resources.iter().map(|(arn, it)| Entry::new(format!("rolesanywhere-{}", it.kind.name), arn)).collect()
    }

    fn find(&mut self, arn: &str) -> AwsResult<&mut Resource> {
        let missing = || AwsError::new(404, "ResourceNotFoundException", format!("{arn} was not found."));
        self.resources.get_mut(arn).ok_or_else(missing)
    }
}

impl Resource {
    /// Sets the members of `given` that are not null, and returns the reply.
    fn set(&mut self, given: Value) -> Value {
        let given = given.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        self.detail.extend(given.map(|(name, value)| (name.clone(), value.clone())));
        json!({self.kind.member: self.detail})
    }
}

impl Kind {
    /// `id` may be the ARN already.
    fn arn(&self, cloud: &Cloud, id: &str) -> String {
        let start = cloud.arn("rolesanywhere", &format!("{}/", self.name));
        format!("{start}{}", id.strip_prefix(&start).unwrap_or(id))
    }

    fn open<'a>(&self, call: Call<'a>) -> AwsResult<(Cloud<'a>, String)> {
        let id: String = call.params.need(&format!("{}Id", self.member))?;
        let cloud = call.open()?;
        let arn = self.arn(&cloud, &id);
        Ok((cloud, arn))
    }

    /// Names need not be unique and there is no client token, so a repeated call makes another.
    fn create<'a>(&'static self, call: Call<'a>, defaults: Value, given: Value) -> AwsResult<(Cloud<'a>, Value)> {
        let name = read_name(&call.params)?.ok_or_else(|| call.params.missing("name"))?;
        let (enabled, tags) = (call.params.flag("enabled")?, tags::read(&call.params)?);
        let cloud = call.open()?;
        let (id, now) = (cloud.ids.uuid(), iso(cloud.now));
        let arn = self.arn(&cloud, &id);
        let mut resource = Resource { kind: self, detail: Map::new(), tags };
        resource.set(defaults);
        resource.set(given);
        let reply = resource.set(json!({
            format!("{}Id", self.member): id, format!("{}Arn", self.member): arn,
            "name": name, "enabled": enabled, "createdAt": now, "updatedAt": now,
        }));
        cloud.roles_anywhere.resources.insert(arn, resource);
        Ok((cloud, reply))
    }

    fn update(&self, call: Call, mut given: Value) -> AwsResult<Value> {
        given["name"] = read_name(&call.params)?.into();
        let (cloud, arn) = self.open(call)?;
        given["updatedAt"] = iso(cloud.now).into();
        Ok(cloud.roles_anywhere.find(&arn)?.set(given))
    }

    fn get(&self, call: Call) -> AwsResult<Value> {
        let (cloud, arn) = self.open(call)?;
        Ok(json!({self.member: cloud.roles_anywhere.find(&arn)?.detail}))
    }

    fn delete(&self, call: Call) -> AwsResult<Value> {
        let (cloud, arn) = self.open(call)?;
        let reply = json!({self.member: cloud.roles_anywhere.find(&arn)?.detail});
        cloud.roles_anywhere.resources.remove(&arn);
        Ok(reply)
    }

    fn list(&self, call: Call) -> AwsResult<Value> {
        let page = Page::read(&call.params, "pageSize", "nextToken", 1..=i64::MAX, 5)?;
        let all = call.open()?.roles_anywhere.resources.iter().filter(|(_, it)| it.kind.name == self.name);
        let (items, next) = page.cut(all.collect(), |(arn, _)| (*arn).clone());
        let items: Vec<_> = items.into_iter().map(|(_, it)| &it.detail).collect();
        Ok(json!({format!("{}s", self.member): items, "nextToken": next}))
    }
}

fn read_name(params: &Params) -> AwsResult<Option<String>> {
    let is_name = |name: &String| {
        (1..=255).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || " -_".contains(c))
    };
    params.checked("name", is_name, || "match [ a-zA-Z0-9-_]* and have 1 to 255 characters".to_owned())
}

/// What a call is authorised on.
pub fn targets(cloud: &Cloud, operation: &str, given: &Value) -> Vec<Target> {
    let kind = if operation.ends_with("Profile") { &PROFILE } else { &ANCHOR };
    let id = given[format!("{}Id", kind.member)].as_str().unwrap_or("*");
    let arn = given["resourceArn"].as_str().map_or_else(|| kind.arn(cloud, id), str::to_owned);
    let tags = cloud.roles_anywhere.resources.get(&arn).map(|resource| &resource.tags);
    vec![Target::new("", arn).tagged(tags)]
}
