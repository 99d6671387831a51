//! Local Zones, which an account must opt in to. Names, IDs and parents are from the AWS Local Zones User Guide.

use serde_json::{Value, json};

use super::{Subnet, done};
use crate::cloud::Cloud;
use crate::error::{AwsResult, refuse};
use crate::operation::{Call, Operation};
use crate::region::{Region, Zone};

pub const OPERATIONS: &[Operation] = &[Operation::transition("ModifyAvailabilityZoneGroup", opt_in)];

pub struct LocalZone {
    pub name: &'static str,
    pub id: &'static str,
    parent_id: &'static str,
    long_name: &'static str,
    /// No source gives sizes, so a family has all of its own.
    families: &'static [&'static str],
    volume_types: &'static [&'static str],
    pub has_nat_gateways: bool,
}

/// The families, gp2 and io1 are from public summaries of AWS's offer. eksctl's integration test runs its default, gp3, here.
const LOS_ANGELES: LocalZone = LocalZone {
    name: "us-west-2-lax-1a",
    id: "usw2-lax1-az1",
    parent_id: "usw2-az2",
    long_name: "US West (Los Angeles)",
    families: &["t3", "c5", "m5", "r5", "r5d", "i3en", "g4dn"],
    volume_types: &["gp2", "gp3", "io1"],
    has_nat_gateways: true,
};

static LOCAL_ZONES: [LocalZone; 3] = [
    LOS_ANGELES,
    LocalZone { name: "us-west-2-lax-1b", id: "usw2-lax1-az2", parent_id: "usw2-az4", ..LOS_ANGELES },
    // A small zone: F5Networks/f5-aws-cloudformation-v2#16 and aws-ia/terraform-aws-eks-blueprints#1095. It stands for those
    // that lack gp3 (awslabs/amazon-eks-ami#1295).
    LocalZone {
        name: "us-west-2-phx-1a",
        id: "usw2-phx1-az1",
        parent_id: "usw2-az2",
        long_name: "US West (Phoenix)",
        families: &["t3", "c5d"],
        volume_types: &["gp2"],
        has_nat_gateways: false,
    },
];

impl LocalZone {
    pub fn with_id(id: &str) -> Option<&'static Self> {
        LOCAL_ZONES.iter().find(|zone| zone.id == id)
    }

    pub fn all_of(region: &'static Region) -> impl Iterator<Item = &'static Self> {
        LOCAL_ZONES.iter().filter(|zone| zone.name.strip_prefix(region.name).is_some_and(|it| it.starts_with('-')))
    }

    /// Also its network border group.
    fn group(&self) -> &'static str {
        self.name.trim_end_matches(char::is_alphabetic)
    }

    /// A mirror needs no opt-in: the real account has made its own.
    pub fn is_open(&self, cloud: &Cloud) -> bool {
        cloud.ec2.zone_groups.contains(self.group()) || cloud.eks.mirroring.is_on()
    }

    pub fn offers(&self, instance_type: &str) -> bool {
        instance_type.split_once('.').is_some_and(|(family, _)| self.families.contains(&family))
    }

    /// The code is from the EC2 API Reference, "Error codes".
    pub fn check_volume_type(&self, kind: &str) -> AwsResult<()> {
        if !self.volume_types.contains(&kind) {
            refuse!("VolumeTypeNotAvailableInZone", "The volume type {kind} is not available in {}.", self.name);
        }
        Ok(())
    }

    pub fn render(&self, cloud: &Cloud) -> Value {
        let parent = cloud.region.zones().into_iter().find(|zone| zone.id == self.parent_id);
        json!({
            "zoneName": self.name, "zoneId": self.id, "zoneState": "available", "zoneType": "local-zone",
            "regionName": cloud.region.name, "groupName": self.group(), "networkBorderGroup": self.group(),
            "groupLongName": self.long_name, "parentZoneId": self.parent_id, "parentZoneName": parent.map(|it| it.name),
            "optInStatus": if self.is_open(cloud) { "opted-in" } else { "not-opted-in" }, "messageSet": [],
        })
    }
}

impl Subnet {
    pub fn local_zone(&self) -> Option<&'static LocalZone> {
        LocalZone::with_id(&self.zone_id)
    }
}

/// The region's own zones, and then the Local Zones that the account has opted in to.
pub fn usable_zones(cloud: &Cloud) -> Vec<Zone> {
    let open = LocalZone::all_of(cloud.region).filter(|zone| zone.is_open(cloud));
    let open = open.map(|zone| Zone { name: zone.name.to_owned(), id: zone.id.to_owned() });
    cloud.region.zones().into_iter().chain(open).collect()
}

/// Only AWS Support can opt an account out (ec2:ModifyAvailabilityZoneGroup). No source gives the delay.
fn opt_in(call: Call) -> AwsResult<Value> {
    let name: String = call.params.need("GroupName")?;
    call.params.choice("OptInStatus", &["opted-in"])?.ok_or_else(|| call.params.missing("OptInStatus"))?;
    let mut cloud = call.open()?;
    let Some(group) = LocalZone::all_of(cloud.region).map(LocalZone::group).find(|group| *group == name) else {
        refuse!("InvalidParameterValue", "The sandbox has no Local Zone group '{name}' in {}.", cloud.region.name);
    };
    cloud.finish("ec2:ModifyAvailabilityZoneGroup", 30.0, move |cloud| {
        cloud.ec2.zone_groups.insert(group);
    });
    done()
}
