//! The rules of security groups.

use std::collections::BTreeMap;

use ipnet::{Ipv4Net, Ipv6Net};
use serde_json::{Value, json};

use super::describe::{Described, Listing, TAGS, describe, show};
use super::security_groups::check_text;
use super::state::add;
use super::tags::tags_for;
use super::{Instance, SecurityGroup, State, done};
use crate::cloud::{ACCOUNT_ID, Cloud, Tags};
use crate::error::{AwsResult, refuse};
use crate::operation::{Call, Operation};
use crate::wire::Params;

pub const OPERATIONS: &[Operation] = &[
    Operation::write("AuthorizeSecurityGroupIngress", authorize),
    Operation::write("AuthorizeSecurityGroupEgress", authorize),
    Operation::write("RevokeSecurityGroupIngress", revoke),
    Operation::write("RevokeSecurityGroupEgress", revoke),
    Operation::write("UpdateSecurityGroupRuleDescriptionsIngress", update_descriptions),
    Operation::write("UpdateSecurityGroupRuleDescriptionsEgress", update_descriptions),
    Operation::read("DescribeSecurityGroupRules", describe::<Rule>),
];

const RULES_PER_DIRECTION: usize = 60;

#[derive(Clone)]
pub struct Rule {
    pub group_id: String,
    pub traffic: Traffic,
    /// Made by AWS along with the group.
    pub implicit: bool,
    description: Option<String>,
}

/// What makes two rules of a group the same.
#[derive(Clone, PartialEq)]
pub struct Traffic {
    egress: bool,
    protocol: String,
    ports: Option<(i64, i64)>,
    pub peer: Peer,
}

#[derive(Clone, PartialEq)]
pub enum Peer {
    Ipv4(Ipv4Net),
    Ipv6(Ipv6Net),
    Group(String),
    PrefixList(String),
}

impl Described for Rule {
    const LISTING: Listing = Listing {
        id: ("SecurityGroupRuleId", "securityGroupRuleId"),
        set: "securityGroupRuleSet",
        pages: Some(5..=1000),
        filters: &[("group-id", "groupId"), ("security-group-rule-id", "securityGroupRuleId"), TAGS],
    };

    fn render(&self, _: &Cloud) -> Value {
        let Traffic { egress, protocol, ports, peer } = &self.traffic;
        let (from, to) = ports.unwrap_or((-1, -1));
        let (member, peer) = match peer {
            Peer::Ipv4(cidr) => ("cidrIpv4", json!(cidr)),
            Peer::Ipv6(cidr) => ("cidrIpv6", json!(cidr)),
            Peer::Group(id) => ("referencedGroupInfo", json!({"groupId": id, "userId": ACCOUNT_ID.as_str()})),
            Peer::PrefixList(id) => ("prefixListId", json!(id)),
        };
        json!({
            "groupId": self.group_id, "groupOwnerId": ACCOUNT_ID.as_str(), "isEgress": egress, "ipProtocol": protocol,
            "fromPort": from, "toPort": to, "description": self.description, member: peer,
        })
    }
}

/// A group's rules as DescribeSecurityGroups shows them: gathered by protocol and ports.
pub fn permissions(ec2: &State, group_id: &str, egress: bool) -> Value {
    let mut gathered = BTreeMap::new();
    for rule in ec2.rules.values().filter(|rule| rule.group_id == group_id && rule.traffic.egress == egress) {
        let Traffic { protocol, ports, peer, .. } = &rule.traffic;
        let permission = gathered.entry((protocol, ports)).or_insert_with(|| {
            json!({
                "ipProtocol": protocol, "fromPort": ports.map(|ports| ports.0), "toPort": ports.map(|ports| ports.1),
                "groups": [], "ipRanges": [], "ipv6Ranges": [], "prefixListIds": [],
            })
        });
        let (list, mut entry) = match peer {
            Peer::Ipv4(cidr) => ("ipRanges", json!({"cidrIp": cidr})),
            Peer::Ipv6(cidr) => ("ipv6Ranges", json!({"cidrIpv6": cidr})),
            Peer::Group(id) => ("groups", json!({"groupId": id, "userId": ACCOUNT_ID.as_str()})),
            Peer::PrefixList(id) => ("prefixListIds", json!({"prefixListId": id})),
        };
        entry["description"] = json!(rule.description);
        if let Some(list) = permission[list].as_array_mut() {
            list.push(entry);
        }
    }
    gathered.into_values().collect()
}

pub fn add_implicit(cloud: &mut Cloud, group_id: &str, egress: bool, peer: Peer) {
    let traffic = Traffic { egress, protocol: "-1".to_owned(), ports: None, peer };
    if cloud.ec2.security_groups.contains_key(group_id) && cloud.ec2.rule_for(group_id, &traffic).is_none() {
        add(cloud, Tags::new(), |_| Rule { group_id: group_id.to_owned(), traffic, implicit: true, description: None });
    }
}

/// A group that still lets all IPv4 out gets the same for IPv6 (Amazon VPC User Guide, "Migrate your VPC from IPv4 to IPv6").
pub fn open_ipv6_egress(cloud: &mut Cloud, vpc_id: &str) {
    for id in cloud.ec2.ids_where(|group: &SecurityGroup| group.vpc_id == vpc_id) {
        if cloud.ec2.any(|rule: &Rule| rule.group_id == id && rule.implicit && rule.traffic.egress) {
            add_implicit(cloud, &id, true, Peer::Ipv6(Ipv6Net::default()));
        }
    }
}

/// Admits all traffic from another group, or from the group itself.
pub fn allow_from_group(cloud: &mut Cloud, group_id: &str, source_group_id: &str) {
    add_implicit(cloud, group_id, false, Peer::Group(source_group_id.to_owned()));
}

/// Undoes [`allow_from_group`].
pub fn revoke_from_group(cloud: &mut Cloud, group_id: &str, source_group_id: &str) {
    let peer = Peer::Group(source_group_id.to_owned());
    cloud.ec2.remove_where(|rule: &Rule| rule.implicit && rule.group_id == group_id && rule.traffic.peer == peer);
}

impl State {
    /// Whether an ingress rule of one of `groups` lets an instance reach a TCP port.
    pub fn admits(&self, groups: &[String], tcp_port: i64, from: &Instance) -> bool {
        let own_groups = self.interfaces.get(&from.primary_interface).map_or(&from.groups, |primary| &primary.groups);
        self.any(|rule: &Rule| {
            let Traffic { egress, protocol, ports, peer } = &rule.traffic;
            let covers_port = ports.is_none_or(|(first, last)| (first..=last).contains(&tcp_port));
            let covers_peer = match peer {
                Peer::Ipv4(cidr) => cidr.contains(&from.address),
                Peer::Group(id) => own_groups.contains(id),
                Peer::Ipv6(_) | Peer::PrefixList(_) => false,
            };
            let is_tcp = protocol == "tcp" || protocol == "-1";
            !egress && groups.contains(&rule.group_id) && is_tcp && covers_port && covers_peer
        })
    }

    fn rule_for(&self, group_id: &str, traffic: &Traffic) -> Option<String> {
        self.ids_where(|rule: &Rule| rule.group_id == group_id && rule.traffic == *traffic).pop()
    }

    /// The IDs of the group's rules that a request names, by ID or by what they allow.
    fn rules_named(&self, group_id: &str, mut ids: Vec<String>, allowed: &[Permission]) -> AwsResult<Vec<String>> {
        self.find::<SecurityGroup>(group_id)?;
        if ids.is_empty() == allowed.is_empty() {
            refuse!("MissingParameter", "Exactly one of 'ipPermissions' and the rules' IDs must be provided.");
        }
        for (traffic, _) in allowed {
            let Some(id) = self.rule_for(group_id, traffic) else {
                refuse!("InvalidPermission.NotFound", "The specified rule does not exist in this security group.");
            };
            ids.push(id);
        }
        Ok(ids)
    }

    fn check_rule_is_in(&self, id: &str, group_id: &str, egress: bool) -> AwsResult<()> {
        let rule = self.find::<Rule>(id)?;
        if rule.group_id != group_id || rule.traffic.egress != egress {
            refuse!("InvalidSecurityGroupRuleId.NotFound", "The security group rule ID '{id}' does not exist");
        }
        Ok(())
    }
}

/// Traffic and its description.
type Permission = (Traffic, Option<String>);

/// ec2:IpPermission: ports count only for TCP, UDP and ICMP, and the first two need them.
fn read_service(params: &Params) -> AwsResult<(String, Option<(i64, i64)>)> {
    let given = params.need::<String>("IpProtocol")?.to_lowercase();
    let ports = params.number("FromPort", -1..=65535)?.zip(params.number("ToPort", -1..=65535)?);
    let (protocol, ports) = match (given.as_str(), ports) {
        ("tcp" | "6", Some((from, to))) if (0..=to).contains(&from) => ("tcp", ports),
        ("udp" | "17", Some((from, to))) if (0..=to).contains(&from) => ("udp", ports),
        ("icmp" | "1", Some(_)) => ("icmp", ports),
        ("icmpv6" | "58", _) => ("icmpv6", ports.or(Some((-1, -1)))),
        ("-1" | "all", _) => ("-1", None),
        ("tcp" | "6" | "udp" | "17" | "icmp" | "1", _) => {
            refuse!(
                "InvalidParameterValue",
                "Invalid value for portRange. Must specify both from and to ports with TCP/UDP."
            )
        }
        (number, _) if number.parse::<u8>().is_ok() => (number, None),
        _ => refuse!("InvalidParameterValue", "Invalid value '{given}' for IP protocol. Unknown protocol."),
    };
    Ok((protocol.to_owned(), ports))
}

fn read_description(params: &Params) -> AwsResult<Option<String>> {
    let description: Option<String> = params.get("Description")?;
    description.iter().try_for_each(|text| check_text("rule description", text)).map(|()| description)
}

fn read_permissions(params: &Params, egress: bool) -> AwsResult<Vec<Permission>> {
    let mut permissions = Vec::new();
    // The short form is for ingress alone (ec2:AuthorizeSecurityGroupEgress).
    if !egress && params.has("IpProtocol") {
        let (protocol, ports) = read_service(params)?;
        permissions.push((Traffic { egress, protocol, ports, peer: Peer::Ipv4(params.need("CidrIp")?) }, None));
    }
    for permission in params.list::<Params>("IpPermissions")? {
        let (protocol, ports) = read_service(&permission)?;
        for list in ["IpRanges", "Ipv6Ranges", "Groups", "PrefixListIds"] {
            for entry in permission.list::<Params>(list)? {
                let peer = match list {
                    "IpRanges" => Peer::Ipv4(entry.need("CidrIp")?),
                    "Ipv6Ranges" => Peer::Ipv6(entry.need("CidrIpv6")?),
                    "Groups" => {
                        entry.choice("UserId", &[ACCOUNT_ID.as_str()]).and(entry.need("GroupId").map(Peer::Group))?
                    }
                    _ => Peer::PrefixList(entry.need("PrefixListId")?),
                };
                permissions
                    .push((Traffic { egress, protocol: protocol.clone(), ports, peer }, read_description(&entry)?));
            }
        }
    }
    Ok(permissions)
}

fn authorize(call: Call) -> AwsResult<Value> {
    let egress = call.operation.ends_with("Egress");
    let group_id: String = call.params.need("GroupId")?;
    let permissions = read_permissions(&call.params, egress)?;
    let tags = tags_for::<Rule>(&call.params)?;
    if permissions.is_empty() {
        return Err(call.params.missing("IpPermissions"));
    }
    let cloud = &mut call.open()?;
    let vpc_id = &cloud.ec2.find::<SecurityGroup>(&group_id)?.vpc_id;
    for (position, (traffic, _)) in permissions.iter().enumerate() {
        if let Peer::Group(peer) = &traffic.peer {
            cloud.ec2.groups_for(vpc_id, std::slice::from_ref(peer))?;
        }
        if let Peer::PrefixList(id) = &traffic.peer
            && !cloud.eks.mirroring.is_on()
        {
            cloud.ec2.prefix_list_weight(id)?;
        }
        if permissions.iter().take(position).any(|(earlier, _)| earlier == traffic) {
            refuse!("InvalidParameterValue", "The same permission must not appear multiple times");
        }
        if cloud.ec2.rule_for(&group_id, traffic).is_some() {
            refuse!("InvalidPermission.Duplicate", "the specified rule already exists in {group_id}");
        }
    }
    let existing = cloud.ec2.rules.values().filter(|rule| rule.group_id == group_id && rule.traffic.egress == egress);
    let all = existing.map(|rule| &rule.traffic).chain(permissions.iter().map(|(traffic, _)| traffic));
    let weights = all.map(|traffic| match &traffic.peer {
        Peer::PrefixList(id) => cloud.ec2.prefix_list_weight(id).unwrap_or(1),
        _ => 1,
    });
    if weights.sum::<usize>() > RULES_PER_DIRECTION {
        refuse!(
            "RulesPerSecurityGroupLimitExceeded",
            "The maximum number of rules per security group has been reached."
        );
    }
    let mut shown = Vec::new();
    for (traffic, description) in permissions {
        let id =
            add(cloud, tags.clone(), |_| Rule { group_id: group_id.clone(), traffic, implicit: false, description });
        shown.push(show::<Rule>(cloud, &id)?);
    }
    Ok(json!({"return": true, "securityGroupRuleSet": shown}))
}

fn revoke(call: Call) -> AwsResult<Value> {
    let egress = call.operation.ends_with("Egress");
    let group_id: String = call.params.need("GroupId")?;
    let (ids, permissions) = (call.params.list("SecurityGroupRuleId")?, read_permissions(&call.params, egress)?);
    let ec2 = call.open()?.ec2;
    let ids = ec2.rules_named(&group_id, ids, &permissions)?;
    ids.iter().try_for_each(|id| ec2.check_rule_is_in(id, &group_id, egress))?;
    for id in ids {
        ec2.remove::<Rule>(&id);
    }
    done()
}

fn update_descriptions(call: Call) -> AwsResult<Value> {
    let egress = call.operation.ends_with("Egress");
    let group_id: String = call.params.need("GroupId")?;
    let permissions = read_permissions(&call.params, egress)?;
    let by_id = call.params.list::<Params>("SecurityGroupRuleDescription")?;
    let by_id = by_id.iter().map(|entry| Ok((entry.need::<String>("SecurityGroupRuleId")?, read_description(entry)?)));
    let (ids, mut descriptions): (Vec<_>, Vec<_>) = by_id.collect::<AwsResult<_>>()?;
    let ec2 = call.open()?.ec2;
    let ids = ec2.rules_named(&group_id, ids, &permissions)?;
    ids.iter().try_for_each(|id| ec2.check_rule_is_in(id, &group_id, egress))?;
    descriptions.extend(permissions.into_iter().map(|(_, description)| description));
    for (id, description) in ids.iter().zip(descriptions) {
        ec2.find_mut::<Rule>(id)?.description = description;
    }
    done()
}
