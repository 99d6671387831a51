//! NAT gateways. One that cannot work is accepted and then fails (Amazon VPC User Guide, "Troubleshoot NAT gateways").

use jiff::Timestamp;
use serde_json::{Value, json};

use super::addresses::Address;
use super::describe::{Described, Listing, STATE, SUBNET, TAGS, VPC, describe, show};
use super::gateways::InternetGateway;
use super::state::add;
use super::tags::tags_for;
use super::{Interface, NewInterface, Subnet, create_interface, remove_interface};
use crate::cloud::{Cloud, Tags};
use crate::error::{AwsError, AwsResult, refuse};
use crate::operation::{Call, Operation};
use crate::token::ClientToken;
use crate::wire::iso;

pub const OPERATIONS: &[Operation] = &[
    Operation::transition("CreateNatGateway", create),
    Operation::transition("DeleteNatGateway", delete),
    Operation::read("DescribeNatGateways", describe::<NatGateway>),
];

#[derive(Clone)]
pub struct NatGateway {
    pub vpc_id: String,
    pub subnet_id: String,
    pub state: &'static str,
    /// `None` for a private gateway.
    pub allocation: Option<String>,
    zone: String,
    interface: Option<String>,
    failure: Option<AwsError>,
    created_at: Timestamp,
}

impl NatGateway {
    pub fn is_live(&self) -> bool {
        !["deleted", "failed"].contains(&self.state)
    }
}

impl Described for NatGateway {
    const LISTING: Listing = Listing {
        id: ("NatGatewayId", "natGatewayId"),
        set: "natGatewaySet",
        pages: Some(5..=1000),
        filters: &[("nat-gateway-id", "natGatewayId"), STATE, SUBNET, TAGS, VPC],
    };

    fn render(&self, cloud: &Cloud) -> Value {
        let interface = self.interface.as_ref().and_then(|id| cloud.ec2.interfaces.get(id));
        json!({
            "vpcId": self.vpc_id,
            "subnetId": self.subnet_id,
            "state": self.state,
            "createTime": iso(self.created_at),
            "availabilityMode": "zonal",
            "connectivityType": if self.allocation.is_some() { "public" } else { "private" },
            "failureCode": self.failure.as_ref().map(|failure| &failure.code),
            "failureMessage": self.failure.as_ref().map(|failure| &failure.message),
            "natGatewayAddressSet": [{
                "allocationId": self.allocation,
                "associationId": interface.map(|interface| interface.id.replace("eni", "eipassoc")),
                "networkInterfaceId": self.interface,
                "privateIp": interface.map(|interface| interface.address),
                "publicIp": interface.and_then(|interface| interface.public_address),
                "isPrimary": true,
                "status": if self.state == "pending" { "associating" } else { "succeeded" },
            }],
        })
    }
}

fn create(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let token = ClientToken::read(&call, "ClientToken")?;
    let subnet_id = params.need("SubnetId")?;
    params.choice("AvailabilityMode", &["zonal"])?;
    let private = params.choice("ConnectivityType", &["public", "private"])?.as_deref() == Some("private");
    let allocation = if private { None } else { Some(params.need("AllocationId")?) };
    let tags = tags_for::<NatGateway>(params)?;
    let cloud = &mut call.open()?;
    let id = token.once(cloud, |cloud| start(cloud, subnet_id, allocation, tags))?;
    Ok(json!({"natGateway": show::<NatGateway>(cloud, &id)?}))
}

fn start(cloud: &mut Cloud, subnet_id: String, allocation: Option<String>, tags: Tags) -> AwsResult<String> {
    let Subnet { vpc_id, zone, .. } = cloud.ec2.find::<Subnet>(&subnet_id)?.clone();
    allocation.iter().try_for_each(|id| cloud.ec2.find::<Address>(id).map(drop))?;
    match cloud.ec2.find::<Subnet>(&subnet_id)?.local_zone() {
        Some(local) if !local.has_nat_gateways => {
            refuse!("NotAvailableInZone", "Nat Gateway is not available in this availability zone")
        }
        // Every address here is of the region's own border group (awslabs/crossplane-on-eks#210).
        Some(_) if allocation.is_some() => {
            refuse!("OperationNotPermitted", "Primary elastic IP and subnet belong in different network border groups.")
        }
        _ => {}
    }
    if cloud.ec2.ids_where(|other: &NatGateway| other.zone == zone && other.is_live()).len() >= 5 {
        refuse!("NatGatewayLimitExceeded", "Performing this operation would exceed the limit of 5 NAT gateways");
    }
    let (state, created_at) = ("pending", cloud.now);
    let gateway = NatGateway { vpc_id, subnet_id, state, allocation, zone, interface: None, failure: None, created_at };
    let id = add(cloud, tags, |_| gateway.clone());
    let connected = connect(cloud, &id, &gateway);
    cloud.ec2.find_mut::<NatGateway>(&id)?.interface = connected.as_ref().ok().cloned();
    let key = id.clone();
    cloud.finish("ec2:CreateNatGateway", 97.0, move |cloud| {
        if let Some(gateway) = cloud.ec2.nat_gateways.get_mut(&key).filter(|gateway| gateway.state == "pending") {
            gateway.state = if connected.is_ok() { "available" } else { "failed" };
            gateway.failure = connected.err();
        }
    });
    Ok(id)
}

/// Makes the gateway's interface and maps its address to it.
fn connect(cloud: &mut Cloud, id: &str, gateway: &NatGateway) -> AwsResult<String> {
    let mut public = None;
    if let Some(allocation) = &gateway.allocation {
        let address = cloud.ec2.find::<Address>(allocation)?;
        if address.holder(cloud.ec2).is_some() {
            refuse!("Resource.AlreadyAssociated", "Elastic IP address [{allocation}] is already associated");
        }
        if !cloud.ec2.any(|internet: &InternetGateway| internet.vpc_id.as_ref() == Some(&gateway.vpc_id)) {
            refuse!("Gateway.NotAttached", "Network {} has no Internet gateway attached", gateway.vpc_id);
        }
        public = Some(address.public);
    }
    let new = NewInterface {
        subnet_id: gateway.subnet_id.clone(),
        description: format!("Interface for NAT Gateway {id}"),
        kind: "nat_gateway".to_owned(),
        requester: Some("amazon-nat".to_owned()),
        ..NewInterface::default()
    };
    let interface_id = create_interface(cloud, new)?;
    let interface = cloud.ec2.find_mut::<Interface>(&interface_id)?;
    (interface.public_address, interface.groups) = (public, Vec::new());
    Ok(interface_id)
}

/// The address is let go but not released, and routes stay (ec2:DeleteNatGateway).
fn delete(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("NatGatewayId")?;
    let mut cloud = call.open()?;
    let gateway = cloud.ec2.find_mut::<NatGateway>(&id)?;
    let reply = json!({"natGatewayId": id});
    if ["pending", "available"].contains(&gateway.state) {
        gateway.state = "deleting";
        let interface = gateway.interface.clone();
        cloud.finish("ec2:DeleteNatGateway", 54.0, move |cloud| {
            interface.iter().for_each(|interface| remove_interface(cloud, interface));
            cloud.ec2.nat_gateways.entry(id).and_modify(|gateway| gateway.state = "deleted");
        });
    }
    Ok(reply)
}
