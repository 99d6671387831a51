//! EBS volumes.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::describe::{Described, Listing, TAGS, describe, show};
use super::local_zones::LocalZone;
use super::state::add;
use super::subnets::ZoneChoice;
use super::tags::tags_for;
use super::{Instance, done};
use crate::cloud::{Cloud, Tags};
use crate::error::{AwsResult, refuse};
use crate::operation::{Call, Operation};
use crate::token::ClientToken;
use crate::wire::iso;

pub const OPERATIONS: &[Operation] = &[
    Operation::write("CreateVolume", create),
    Operation::write("DeleteVolume", delete),
    Operation::write("AttachVolume", attach),
    Operation::write("DetachVolume", detach),
    Operation::read("DescribeVolumes", describe::<Volume>),
];

pub const TYPES: &[&str] = &["standard", "io1", "io2", "gp2", "sc1", "st1", "gp3"];

#[derive(Clone)]
pub struct Volume {
    pub disk: Disk,
    /// The instance and the device.
    pub attachment: Option<(String, String)>,
    zone: String,
    created_at: Timestamp,
}

#[derive(Clone)]
pub struct Disk {
    pub size: i64,
    pub delete_on_termination: bool,
    pub(super) kind: String,
    iops: Option<i64>,
    throughput: Option<i64>,
    encrypted: bool,
    pub key: Option<String>,
}

impl Disk {
    pub fn of(size: i64) -> Self {
        let kind = "gp3".to_owned();
        Self { size, delete_on_termination: true, kind, iops: None, throughput: None, encrypted: false, key: None }
    }

    /// Reads the `ebs` of a block device mapping, by the rules of ec2:EbsBlockDevice.
    pub fn mapped(ebs: &Value, snapshot_size: Option<i64>) -> AwsResult<Self> {
        let Some(size) = ebs["volumeSize"].as_i64().or(snapshot_size) else {
            refuse!("MissingParameter", "The request must contain the parameter size or snapshotId");
        };
        if let Some(least) = snapshot_size.filter(|least| size < *least) {
            refuse!(
                "InvalidBlockDeviceMapping",
                "Volume of size {size}GB is smaller than snapshot, expect size >= {least}GB"
            );
        }
        let kind = ebs["volumeType"].as_str().unwrap_or(if snapshot_size.is_some() { "gp3" } else { "gp2" });
        let (iops, throughput) = (ebs["iops"].as_i64(), ebs["throughput"].as_i64());
        let provisioned = kind.starts_with("io");
        if kind != "gp3" && (throughput.is_some() || provisioned != iops.is_some()) {
            refuse!(
                "InvalidParameterCombination",
                "A {kind} volume does not take this combination of iops and throughput."
            );
        }
        let (encrypted, key) = (ebs["encrypted"] == true, ebs["kmsKeyId"].as_str().map(str::to_owned));
        if key.is_some() && !encrypted {
            refuse!("InvalidParameterDependency", "The parameter KmsKeyId requires the parameter Encrypted to be set.");
        }
        let delete_on_termination = ebs["deleteOnTermination"] != false;
        Ok(Self { size, delete_on_termination, kind: kind.to_owned(), iops, throughput, encrypted, key })
    }
}

impl Volume {
    pub fn is_attached_to(&self, instance_id: &str) -> bool {
        self.attachment.as_ref().is_some_and(|(instance, _)| instance == instance_id)
    }
}

impl Described for Volume {
    const LISTING: Listing = Listing {
        id: ("VolumeId", "volumeId"),
        set: "volumeSet",
        pages: Some(5..=1000),
        filters: &[
            ("attachment.delete-on-termination", "attachmentSet.deleteOnTermination"),
            ("attachment.instance-id", "attachmentSet.instanceId"),
            ("availability-zone", "availabilityZone"),
            ("encrypted", "encrypted"),
            ("size", "size"),
            ("status", "status"),
            ("volume-id", "volumeId"),
            ("volume-type", "volumeType"),
            TAGS,
        ],
    };

    fn render(&self, _: &Cloud) -> Value {
        let Disk { size, delete_on_termination, kind, iops, throughput, encrypted, key } = &self.disk;
        let attachments = self.attachment.iter().map(|(instance, device)| {
            json!({"instanceId": instance, "device": device, "status": "attached", "deleteOnTermination": delete_on_termination})
        });
        json!({
            "size": size, "volumeType": kind, "iops": iops, "throughput": throughput, "encrypted": encrypted, "kmsKeyId": key,
            "availabilityZone": self.zone,
            "createTime": iso(self.created_at),
            "status": if self.attachment.is_some() { "in-use" } else { "available" },
            "attachmentSet": attachments.collect::<Value>(),
        })
    }
}

pub fn add_volume(
    cloud: &mut Cloud,
    zone: &str,
    disk: Disk,
    attachment: Option<(String, String)>,
    tags: Tags,
) -> String {
    let created_at = cloud.now;
    add(cloud, tags, |_| Volume { disk, attachment, zone: zone.to_owned(), created_at })
}

pub fn remove_volume(cloud: &mut Cloud, id: &str) {
    cloud.ec2.remove::<Volume>(id);
}

fn create(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let token = ClientToken::read(&call, "ClientToken")?;
    if !params.has("AvailabilityZone") && !params.has("AvailabilityZoneId") {
        return Err(params.missing("AvailabilityZone"));
    }
    let zone = ZoneChoice::read(params)?;
    let ebs = json!({
        "volumeSize": params.number("Size", 1..=65_536)?,
        "volumeType": params.choice("VolumeType", TYPES)?,
        "iops": params.get::<i64>("Iops")?,
        "throughput": params.get::<i64>("Throughput")?,
        "encrypted": params.flag("Encrypted")?,
        "kmsKeyId": params.get::<String>("KmsKeyId")?,
        "deleteOnTermination": false,
    });
    let (disk, tags) = (Disk::mapped(&ebs, None)?, tags_for::<Volume>(params)?);
    let cloud = &mut call.open()?;
    let id = token.once(cloud, |cloud| {
        let zone = zone.resolve(cloud)?;
        LocalZone::with_id(&zone.id).iter().try_for_each(|local| local.check_volume_type(&disk.kind))?;
        Ok(add_volume(cloud, &zone.name, disk, None, tags))
    })?;
    show::<Volume>(cloud, &id)
}

fn delete(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("VolumeId")?;
    let ec2 = call.open()?.ec2;
    if let Some((instance, _)) = &ec2.find::<Volume>(&id)?.attachment {
        refuse!("VolumeInUse", "Volume {id} is currently attached to {instance}");
    }
    ec2.remove::<Volume>(&id);
    done()
}

fn attach(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let [id, instance_id, device]: [String; 3] =
        [params.need("VolumeId")?, params.need("InstanceId")?, params.need("Device")?];
    let ec2 = call.open()?.ec2;
    let (volume, instance) = (ec2.find::<Volume>(&id)?, ec2.find::<Instance>(&instance_id)?);
    if volume.attachment.is_some() {
        refuse!("VolumeInUse", "{id} is already attached to an instance");
    }
    if !instance.state.is_live() {
        refuse!("IncorrectState", "Instance '{instance_id}' is not 'running'.");
    }
    if volume.zone != instance.zone {
        refuse!(
            "InvalidVolume.ZoneMismatch",
            "The volume '{id}' is not in the same availability zone as instance '{instance_id}'"
        );
    }
    let reply = json!({"volumeId": id, "instanceId": instance_id, "device": device, "status": "attaching"});
    let volume = ec2.find_mut::<Volume>(&id)?;
    (volume.attachment, volume.disk.delete_on_termination) = (Some((instance_id, device)), false);
    Ok(reply)
}

fn detach(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("VolumeId")?;
    let Some((instance, device)) = call.open()?.ec2.find_mut::<Volume>(&id)?.attachment.take() else {
        refuse!("IncorrectState", "Volume '{id}' is in the 'available' state.");
    };
    Ok(json!({"volumeId": id, "instanceId": instance, "device": device, "status": "detaching"}))
}
