//! What AWS itself provides: regions, zones, images and the account's attributes.

use serde_json::{Value, json};

use super::describe::{Listing, Query, TAGS};
use super::local_zones::LocalZone;
use crate::error::{AwsResult, refuse};
use crate::operation::{Call, Operation};
use crate::region::REGIONS;
use crate::ssm::{Image, Os};

pub const OPERATIONS: &[Operation] = &[
    Operation::read("DescribeRegions", describe_regions),
    Operation::read("DescribeAvailabilityZones", describe_zones),
    Operation::read("DescribeImages", describe_images),
    Operation::read("DescribeAccountAttributes", describe_account),
];

const OPT_IN: (&str, &str) = ("opt-in-status", "optInStatus");

fn describe_regions(call: Call) -> AwsResult<Value> {
    let filters = &[("region-name", "regionName"), OPT_IN];
    let listing = Listing { id: ("RegionName", "regionName"), set: "regionInfo", pages: None, filters };
    let query = Query::read(&call.params, &listing)?;
    call.params.flag("AllRegions")?;
    let partition = call.open()?.region.partition;
    let regions = REGIONS.iter().filter(|region| region.partition == partition).map(|region| {
        let endpoint = format!("ec2.{}.{}", region.name, region.dns_suffix);
        json!({"regionName": region.name, "regionEndpoint": endpoint, "optInStatus": "opt-in-not-required"})
    });
    query.answer_from(regions.collect(), "InvalidParameterValue")
}

fn describe_zones(call: Call) -> AwsResult<Value> {
    let filters = &[
        ("group-name", "groupName"),
        ("group-long-name", "groupLongName"),
        ("parent-zone-id", "parentZoneId"),
        ("parent-zone-name", "parentZoneName"),
        ("region-name", "regionName"),
        ("state", "zoneState"),
        ("zone-id", "zoneId"),
        ("zone-name", "zoneName"),
        ("zone-type", "zoneType"),
        OPT_IN,
    ];
    let id = if call.params.has("ZoneId") { ("ZoneId", "zoneId") } else { ("ZoneName", "zoneName") };
    let query = Query::read(&call.params, &Listing { id, set: "availabilityZoneInfo", pages: None, filters })?;
    let wants_all = call.params.flag("AllAvailabilityZones")?;
    let cloud = call.open()?;
    let region = cloud.region;
    let local = LocalZone::all_of(region).filter(|zone| wants_all || zone.is_open(&cloud));
    let zones = region.zones().into_iter().map(|zone| {
        json!({
            "zoneName": zone.name, "zoneId": zone.id, "zoneState": "available", "zoneType": "availability-zone",
            "regionName": region.name, "groupName": format!("{}-zg-1", region.name), "networkBorderGroup": region.name,
            "optInStatus": "opt-in-not-required", "messageSet": [],
        })
    });
    query.answer_from(zones.chain(local.map(|zone| zone.render(&cloud))).collect(), "InvalidParameterValue")
}

fn render_image(image: &Image) -> Value {
    let disks = image.disks().iter().map(|(device, size)| {
        json!({"deviceName": device, "ebs": {"volumeSize": size, "volumeType": "gp3", "deleteOnTermination": true, "encrypted": false}})
    });
    json!({
        "imageId": image.id,
        "name": image.name,
        "imageState": "available",
        "imageOwnerId": image.owner(),
        "imageOwnerAlias": "amazon",
        "isPublic": true,
        "imageType": "machine",
        "architecture": image.arch.name(),
        "creationDate": format!("{}T00:00:00.000Z", image.date),
        "platform": (image.os == Os::Windows).then_some("windows"),
        "platformDetails": if image.os == Os::Windows { "Windows" } else { "Linux/UNIX" },
        "rootDeviceType": "ebs",
        "rootDeviceName": image.disks().first().map(|(device, _)| device),
        "virtualizationType": "hvm",
        "blockDeviceMapping": disks.collect::<Value>(),
    })
}

fn describe_images(call: Call) -> AwsResult<Value> {
    let filters = &[
        ("architecture", "architecture"),
        ("image-id", "imageId"),
        ("is-public", "isPublic"),
        ("name", "name"),
        ("owner-alias", "imageOwnerAlias"),
        ("owner-id", "imageOwnerId"),
        ("platform", "platform"),
        ("root-device-type", "rootDeviceType"),
        ("state", "imageState"),
        ("virtualization-type", "virtualizationType"),
        TAGS,
    ];
    let listing = Listing { id: ("ImageId", "imageId"), set: "imagesSet", pages: Some(5..=1000), filters };
    let query = Query::read(&call.params, &listing)?;
    let owners: Vec<String> = call.params.list("Owner")?;
    call.params.flag("IncludeDeprecated")?;
    let cloud = call.open()?;
    if let Some(id) = query.ids.iter().find(|id| !is_image_id(id)) {
        refuse!("InvalidAMIID.Malformed", "Invalid id: \"{id}\" (expecting \"ami-...\")");
    }
    let images = cloud.ssm.images.all(cloud.region).iter().filter(|image| {
        (query.ids.is_empty() || query.ids.contains(&image.id))
            && (owners.is_empty() || owners.iter().any(|owner| owner == "amazon" || owner == image.owner()))
    });
    query.answer_from(images.map(render_image).collect(), "InvalidAMIID.NotFound")
}

pub fn is_image_id(text: &str) -> bool {
    text.strip_prefix("ami-")
        .is_some_and(|id| [8, 17].contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn describe_account(call: Call) -> AwsResult<Value> {
    let listing =
        Listing { id: ("AttributeName", "attributeName"), set: "accountAttributeSet", pages: None, filters: &[] };
    let query = Query::read(&call.params, &listing)?;
    let addresses = call.open()?.ec2.quotas.addresses.to_string();
    let attributes = [
        ("default-vpc", "none"),
        ("max-elastic-ips", &addresses),
        ("supported-platforms", "VPC"),
        ("vpc-max-elastic-ips", &addresses),
        ("vpc-max-security-groups-per-interface", "5"),
    ];
    let attributes = attributes
        .map(|(name, value)| json!({"attributeName": name, "attributeValueSet": [{"attributeValue": value}]}));
    query.answer_from(attributes.into(), "InvalidParameterValue")
}
