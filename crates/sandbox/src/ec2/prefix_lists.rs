//! Managed prefix lists (Amazon VPC User Guide, "Group CIDR blocks using managed prefix lists").

use ipnet::IpNet;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::State;
use super::describe::{Described, Listing, OWNER, Query, show};
use super::endpoints::{GATEWAY_SERVICES, service_name};
use super::routes::{Destination, RouteTable};
use super::rules::{Peer, Rule};
use super::state::{add, has_dependencies};
use super::tags::tags_for;
use crate::cloud::{ACCOUNT_ID, Cloud};
use crate::error::{AwsResult, refuse};
use crate::operation::{Call, Operation};
use crate::token::ClientToken;
use crate::wire::{Page, Params};

pub const OPERATIONS: &[Operation] = &[
    Operation::transition("CreateManagedPrefixList", create),
    Operation::write("DeleteManagedPrefixList", delete),
    Operation::read("DescribeManagedPrefixLists", describe),
    Operation::read("GetManagedPrefixListEntries", entries),
];

#[derive(Clone)]
pub struct PrefixList {
    id: String,
    name: String,
    family: String,
    most: usize,
    /// Each block and its description.
    entries: Vec<(IpNet, Option<String>)>,
    ready_at: Timestamp,
}

impl State {
    /// How many rules a reference to the list counts as: its maximum size, or one for S3's and DynamoDB's.
    pub(super) fn prefix_list_weight(&self, id: &str) -> AwsResult<usize> {
        if GATEWAY_SERVICES.iter().any(|(_, list)| *list == id) {
            return Ok(1);
        }
        Ok(self.find::<PrefixList>(id)?.most)
    }
}

impl Described for PrefixList {
    const LISTING: Listing = Listing {
        id: ("PrefixListId", "prefixListId"),
        set: "prefixListSet",
        pages: Some(1..=100),
        filters: &[("prefix-list-id", "prefixListId"), ("prefix-list-name", "prefixListName"), OWNER],
    };

    fn render(&self, cloud: &Cloud) -> Value {
        json!({
            "prefixListName": self.name, "prefixListArn": cloud.arn("ec2", &format!("prefix-list/{}", self.id)),
            "addressFamily": self.family, "maxEntries": self.most, "version": 1, "ownerId": ACCOUNT_ID.as_str(),
            "state": if self.ready_at <= cloud.now { "create-complete" } else { "create-in-progress" },
        })
    }
}

/// The limits are those of ec2:CreateManagedPrefixList and of the guide's "Amazon VPC quotas".
fn create(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let token = ClientToken::read(&call, "ClientToken")?;
    let name = params.need_text("PrefixListName", 1..=255)?;
    if name.starts_with("com.amazonaws") {
        refuse!("InvalidParameterValue", "The name of a prefix list cannot start with com.amazonaws");
    }
    let family = params.choice("AddressFamily", &["IPv4", "IPv6"])?.ok_or_else(|| params.missing("AddressFamily"))?;
    let most = params.number("MaxEntries", 1..=1000)?.ok_or_else(|| params.missing("MaxEntries"))? as usize;
    let entries = params.short_list::<Params>("Entry", most.min(100))?.into_iter().map(|entry| {
        let block = if family == "IPv4" { IpNet::V4(entry.need("Cidr")?) } else { IpNet::V6(entry.need("Cidr")?) };
        Ok((block, entry.text("Description", 0..=255)?))
    });
    let (entries, tags) = (entries.collect::<AwsResult<_>>()?, tags_for::<PrefixList>(params)?);
    let cloud = &mut call.open()?;
    let id = token.once(cloud, |cloud| {
        let ready_at = cloud.deadline("ec2:CreateManagedPrefixList", 2.0);
        Ok(add(cloud, tags, |id| PrefixList { id, name, family, most, entries, ready_at }))
    })?;
    Ok(json!({"prefixList": show::<PrefixList>(cloud, &id)?}))
}

/// All references must go first (ec2:DeleteManagedPrefixList).
fn delete(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("PrefixListId")?;
    let cloud = call.open()?;
    let mut shown = show::<PrefixList>(&cloud, &id)?;
    let (destination, peer) = (Destination::PrefixList(id.clone()), Peer::PrefixList(id.clone()));
    if cloud.ec2.any(|table: &RouteTable| table.routes.contains_key(&destination))
        || cloud.ec2.any(|rule: &Rule| rule.traffic.peer == peer)
    {
        return Err(has_dependencies("prefix list", &id));
    }
    cloud.ec2.remove::<PrefixList>(&id);
    shown["state"] = "delete-in-progress".into();
    Ok(json!({"prefixList": shown}))
}

/// AWS's own lists are among them (ec2:DescribeManagedPrefixLists).
fn describe(call: Call) -> AwsResult<Value> {
    let query = Query::read(&call.params, &PrefixList::LISTING)?;
    let cloud = call.open()?;
    let own = cloud.ec2.prefix_lists.keys().map(|id| show::<PrefixList>(&cloud, id));
    let of_aws = GATEWAY_SERVICES.map(|(service, id)| {
        Ok(json!({
            "prefixListId": id, "prefixListName": service_name(cloud.region, service, true), "ownerId": "AWS",
            "addressFamily": "IPv4", "state": "create-complete",
        }))
    });
    query.answer_from(own.chain(of_aws).collect::<AwsResult<_>>()?, "InvalidPrefixListID.NotFound")
}

fn entries(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("PrefixListId")?;
    let page = Page::read(&call.params, "MaxResults", "NextToken", 1..=100, 5)?;
    let list = call.open()?.ec2.find::<PrefixList>(&id)?;
    let (entries, next) = page.cut(list.entries.iter().collect(), |(block, _)| block.to_string());
    let entries: Value = entries.iter().map(|(block, text)| json!({"cidr": block, "description": text})).collect();
    Ok(json!({"entrySet": entries, "nextToken": next}))
}
