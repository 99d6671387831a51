//! VPC endpoints for AWS's own services (AWS PrivateLink Guide).

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::describe::{Described, Listing, Query, TAGS, VPC, describe, show};
use super::routes::RouteTable;
use super::state::add;
use super::tags::tags_for;
use super::{Interface, NewInterface, State, Subnet, Vpc, create_interface, done, remove_interface};
use crate::cloud::{ACCOUNT_ID, Cloud};
use crate::error::{AwsResult, refuse};
use crate::operation::{Call, Operation};
use crate::region::Region;
use crate::token::ClientToken;
use crate::wire::{Params, iso};

pub const OPERATIONS: &[Operation] = &[
    Operation::transition("CreateVpcEndpoint", create),
    Operation::write("ModifyVpcEndpoint", modify),
    Operation::transition("DeleteVpcEndpoints", delete),
    Operation::read("DescribeVpcEndpoints", describe::<Endpoint>),
    Operation::read("DescribeVpcEndpointServices", describe_services),
    Operation::read("DescribePrefixLists", describe_prefix_lists),
];

pub const GATEWAY_SERVICES: [(&str, &str); 2] = [("dynamodb", "pl-00a54069"), ("s3", "pl-68a54001")];
const INTERFACE_SERVICES: &str = "autoscaling cloudformation ec2 ec2messages ecr.api ecr.dkr eks eks-auth \
    elasticfilesystem elasticloadbalancing guardduty-data kms logs monitoring s3 secretsmanager sqs ssm ssmmessages sts xray";

#[derive(Clone)]
pub struct Endpoint {
    pub id: String,
    pub vpc_id: String,
    pub route_tables: BTreeSet<String>,
    /// Such as `ecr.api`.
    service: &'static str,
    is_gateway: bool,
    subnets: BTreeSet<String>,
    groups: BTreeSet<String>,
    private_dns: bool,
    dual_stack: bool,
    policy: Option<String>,
    state: &'static str,
    created_at: Timestamp,
}

/// In China most interface services have another prefix (eksctl, pkg/apis/eksctl.io/v1alpha5/partitions.go).
pub fn service_name(region: &Region, service: &str, is_gateway: bool) -> String {
    let plain =
        is_gateway || region.partition != "aws-cn" || ["logs", "ssm", "ssmmessages", "ec2messages"].contains(&service);
    format!("{}com.amazonaws.{}.{service}", if plain { "" } else { "cn." }, region.name)
}

fn services() -> impl Iterator<Item = (&'static str, bool)> {
    let gateways = GATEWAY_SERVICES.iter().map(|(service, _)| (*service, true));
    gateways.chain(INTERFACE_SERVICES.split(' ').map(|service| (service, false)))
}

impl Endpoint {
    pub fn prefix_list(&self) -> Option<&'static str> {
        GATEWAY_SERVICES.iter().find(|(service, _)| *service == self.service).map(|(_, list)| *list)
    }

    fn interface_description(&self) -> String {
        format!("VPC Endpoint Interface {}", self.id)
    }

    fn interfaces(&self, ec2: &State) -> Vec<String> {
        let description = self.interface_description();
        ec2.ids_where(|interface: &Interface| interface.requester.is_some() && interface.description == description)
    }

    fn check(&self, ec2: &State) -> AwsResult<()> {
        let vpc = ec2.find::<Vpc>(&self.vpc_id)?;
        let has_interface_parts = !self.subnets.is_empty() || !self.groups.is_empty() || self.private_dns;
        if if self.is_gateway { has_interface_parts } else { !self.route_tables.is_empty() } {
            refuse!(
                "InvalidParameter",
                "Route tables are for gateway endpoints; subnets, groups and private DNS are for interface endpoints."
            );
        }
        if self.private_dns && !(vpc.dns_support && vpc.dns_hostnames) {
            refuse!(
                "InvalidParameter",
                "Enabling private DNS requires both enableDnsSupport and enableDnsHostnames VPC attributes set to true for {}",
                vpc.id
            );
        }
        for other in
            ec2.endpoints.values().filter(|it| it.id != self.id && it.vpc_id == vpc.id && it.service == self.service)
        {
            if self.private_dns && other.private_dns {
                refuse!(
                    "InvalidParameter",
                    "private-dns-enabled cannot be set because there is already a conflicting DNS domain in the VPC {}",
                    vpc.id
                );
            }
            if let Some(table) = other.route_tables.intersection(&self.route_tables).next() {
                refuse!(
                    "RouteAlreadyExists",
                    "route table {table} already has a route with that destination-prefix-list-id"
                );
            }
        }
        let tables = self.route_tables.iter().map(|id| Ok(&ec2.find::<RouteTable>(id)?.vpc_id));
        let subnets = self.subnets.iter().map(|id| ec2.find::<Subnet>(id)).collect::<AwsResult<Vec<_>>>()?;
        let networks = tables.chain(subnets.iter().map(|subnet| Ok(&subnet.vpc_id))).collect::<AwsResult<Vec<_>>>()?;
        if networks.iter().any(|network| **network != vpc.id) {
            refuse!("InvalidParameter", "A subnet or route table does not belong to {}", vpc.id);
        }
        // Amazon VPC User Guide, "Extend a VPC to a Local Zone, Wavelength Zone, or Outpost".
        if let Some(local) = subnets.iter().find(|subnet| subnet.local_zone().is_some()) {
            refuse!(
                "InvalidParameter",
                "The VPC endpoint service does not support the zone of the subnet {}.",
                local.id
            );
        }
        if subnets.iter().map(|subnet| &subnet.zone).collect::<BTreeSet<_>>().len() < subnets.len() {
            refuse!("DuplicateSubnetsInSameZone", "Found another VPC endpoint subnet in the same availability zone.");
        }
        if self.dual_stack && subnets.iter().any(|subnet| subnet.ipv6.is_none()) {
            refuse!("InvalidParameter", "A dualstack endpoint needs an IPv6 block in each of its subnets.");
        }
        if let Some(full) = subnets.iter().find(|subnet| ec2.free_addresses(&subnet.id) == 0) {
            refuse!(
                "InsufficientFreeAddressesInSubnet",
                "There are not enough free addresses in subnet '{}'.",
                full.id
            );
        }
        ec2.groups_for(&vpc.id, &Vec::from_iter(self.groups.clone())).map(drop)
    }

    /// Gives the endpoint one interface in each of its subnets, in place of any that it had.
    fn connect(&self, cloud: &mut Cloud) -> AwsResult<()> {
        self.interfaces(cloud.ec2).iter().for_each(|id| remove_interface(cloud, id));
        for subnet_id in self.subnets.clone() {
            let new = NewInterface {
                subnet_id,
                groups: Vec::from_iter(self.groups.clone()),
                description: self.interface_description(),
                ipv6: Some(self.dual_stack),
                kind: "vpc_endpoint".to_owned(),
                requester: Some("amazon-vpce".to_owned()),
                ..NewInterface::default()
            };
            create_interface(cloud, new)?;
        }
        Ok(())
    }
}

impl State {
    /// Whether the service's usual name leads to an endpoint from this subnet. A gateway endpoint serves only its own
    /// route tables (Amazon VPC User Guide, "Gateway VPC endpoints").
    pub fn has_endpoint(&self, subnet_id: &str, service: &str) -> bool {
        let Some(table) = self.route_table_of(subnet_id) else { return false };
        self.any(|it: &Endpoint| {
            let leads = it.route_tables.contains(&table.id) || (it.private_dns && !it.subnets.is_empty());
            it.vpc_id == table.vpc_id && it.service == service && it.state == "available" && leads
        })
    }
}

impl Described for Endpoint {
    const LISTING: Listing = Listing {
        id: ("VpcEndpointId", "vpcEndpointId"),
        set: "vpcEndpointSet",
        pages: Some(1..=i64::MAX),
        filters: &[
            ("service-name", "serviceName"),
            ("vpc-endpoint-id", "vpcEndpointId"),
            ("vpc-endpoint-state", "state"),
            ("vpc-endpoint-type", "vpcEndpointType"),
            TAGS,
            VPC,
        ],
    };

    fn render(&self, cloud: &Cloud) -> Value {
        json!({
            "vpcId": self.vpc_id,
            "ownerId": ACCOUNT_ID.as_str(),
            "serviceName": service_name(cloud.region, self.service, self.is_gateway),
            "vpcEndpointType": if self.is_gateway { "Gateway" } else { "Interface" },
            // In lower case, as AWS sends it, though the API model's enum has capitals.
            "state": self.state,
            "routeTableIdSet": self.route_tables,
            "subnetIdSet": self.subnets,
            "groupSet": cloud.ec2.group_set(&Vec::from_iter(self.groups.clone())),
            "networkInterfaceIdSet": self.interfaces(cloud.ec2),
            "privateDnsEnabled": self.private_dns,
            "policyDocument": self.policy,
            "ipAddressType": if self.dual_stack { "dualstack" } else { "ipv4" },
            "requesterManaged": false,
            "creationTimestamp": iso(self.created_at),
        })
    }
}

fn read_set(params: &Params, name: &str) -> AwsResult<BTreeSet<String>> {
    Ok(params.list(name)?.into_iter().collect())
}

fn create(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let token = ClientToken::read(&call, "ClientToken")?;
    let (vpc_id, name): (String, String) = (params.need("VpcId")?, params.need("ServiceName")?);
    let is_gateway = params.choice("VpcEndpointType", &["Gateway", "Interface"])?.as_deref() != Some("Interface");
    let (route_tables, subnets) = (read_set(params, "RouteTableId")?, read_set(params, "SubnetId")?);
    let (groups, policy) = (read_set(params, "SecurityGroupId")?, params.get("PolicyDocument")?);
    let private_dns = params.get("PrivateDnsEnabled")?.unwrap_or(!is_gateway);
    let dual_stack = params.choice("IpAddressType", &["ipv4", "dualstack"])?.as_deref() == Some("dualstack");
    let tags = tags_for::<Endpoint>(params)?;
    let cloud = &mut call.open()?;
    let id = token.once(cloud, |cloud| {
        let offered =
            services().find(|(it, kind)| *kind == is_gateway && service_name(cloud.region, it, *kind) == name);
        let Some((service, _)) = offered else {
            refuse!("InvalidServiceName", "The Vpc Endpoint Service '{name}' does not exist with that endpoint type");
        };
        let (id, state, created_at) = (String::new(), "pending", cloud.now);
        let mut endpoint = Endpoint {
            id,
            vpc_id,
            route_tables,
            service,
            is_gateway,
            subnets,
            groups,
            private_dns,
            dual_stack,
            policy,
            state,
            created_at,
        };
        endpoint.check(cloud.ec2)?;
        if !is_gateway {
            endpoint.groups =
                cloud.ec2.groups_for(&endpoint.vpc_id, &Vec::from_iter(endpoint.groups))?.into_iter().collect();
        }
        endpoint.id = add(cloud, tags, |id| Endpoint { id, ..endpoint.clone() });
        endpoint.connect(cloud)?;
        let key = endpoint.id.clone();
        cloud.finish("ec2:CreateVpcEndpoint", if is_gateway { 7.0 } else { 118.0 }, move |cloud| {
            if let Some(endpoint) = cloud.ec2.endpoints.get_mut(&key).filter(|endpoint| endpoint.state == "pending") {
                endpoint.state = "available";
            }
        });
        Ok(endpoint.id)
    })?;
    Ok(json!({"vpcEndpoint": show::<Endpoint>(cloud, &id)?}))
}

fn modify(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let id: String = params.need("VpcEndpointId")?;
    let edit = |name| Ok((read_set(params, &format!("Add{name}"))?, read_set(params, &format!("Remove{name}"))?));
    let edits = ["RouteTableId", "SubnetId", "SecurityGroupId"].into_iter().map(edit).collect::<AwsResult<Vec<_>>>()?;
    let (private_dns, policy) = (params.get("PrivateDnsEnabled")?, params.get("PolicyDocument")?);
    let cloud = &mut call.open()?;
    let mut endpoint = cloud.ec2.find::<Endpoint>(&id)?.clone();
    for (set, (added, removed)) in
        [&mut endpoint.route_tables, &mut endpoint.subnets, &mut endpoint.groups].into_iter().zip(edits)
    {
        *set = &(&*set - &removed) | &added;
    }
    endpoint.private_dns = private_dns.unwrap_or(endpoint.private_dns);
    endpoint.policy = policy.or(endpoint.policy);
    endpoint.check(cloud.ec2)?;
    endpoint.connect(cloud)?;
    cloud.ec2.endpoints.insert(id, endpoint);
    done()
}

/// A failure is an item of the reply, not an error (ec2:DeleteVpcEndpoints).
fn delete(call: Call) -> AwsResult<Value> {
    let ids: Vec<String> = call.params.need("VpcEndpointId")?;
    let mut cloud = call.open()?;
    let mut unsuccessful = Vec::new();
    for id in ids {
        let Some(endpoint) = cloud.ec2.endpoints.get_mut(&id) else {
            let error = json!({"code": "InvalidVpcEndpoint.NotFound", "message": format!("The endpoint '{id}' does not exist")});
            unsuccessful.push(json!({"resourceId": id, "error": error}));
            continue;
        };
        endpoint.state = "deleting";
        let seconds = if endpoint.is_gateway { 7.0 } else { 118.0 };
        cloud.finish("ec2:DeleteVpcEndpoints", seconds, move |cloud| {
            let interfaces = cloud.ec2.remove::<Endpoint>(&id).map(|endpoint| endpoint.interfaces(cloud.ec2));
            interfaces.iter().flatten().for_each(|id| remove_interface(cloud, id));
        });
    }
    Ok(json!({"unsuccessful": unsuccessful}))
}

fn describe_services(call: Call) -> AwsResult<Value> {
    let filters = &[("owner", "owner"), ("service-name", "serviceName"), ("service-type", "serviceType.serviceType")];
    let listing =
        Listing { id: ("ServiceName", "serviceName"), set: "serviceDetailSet", pages: Some(1..=i64::MAX), filters };
    let query = Query::read(&call.params, &listing)?;
    let region = call.open()?.region;
    let zones: Vec<String> = region.zones().into_iter().map(|zone| zone.name).collect();
    let details = services().map(|(service, is_gateway)| {
        json!({
            "serviceName": service_name(region, service, is_gateway), "owner": "amazon", "availabilityZoneSet": zones,
            "serviceType": [{"serviceType": if is_gateway { "Gateway" } else { "Interface" }}],
        })
    });
    let mut reply = query.answer_from(details.collect(), "InvalidServiceName")?;
    let names = reply["serviceDetailSet"].as_array().into_iter().flatten().map(|detail| detail["serviceName"].clone());
    reply["serviceNameSet"] = names.collect();
    Ok(reply)
}

fn describe_prefix_lists(call: Call) -> AwsResult<Value> {
    let filters = &[("prefix-list-id", "prefixListId"), ("prefix-list-name", "prefixListName")];
    let listing =
        Listing { id: ("PrefixListId", "prefixListId"), set: "prefixListSet", pages: Some(5..=1000), filters };
    let query = Query::read(&call.params, &listing)?;
    let region = call.open()?.region;
    let lists = GATEWAY_SERVICES.map(|(service, id)| {
        json!({"prefixListId": id, "prefixListName": service_name(region, service, true), "cidrSet": ["198.51.100.0/24"]})
    });
    query.answer_from(lists.into(), "InvalidPrefixListId.NotFound")
}
