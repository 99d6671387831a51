//! Checks an instance's settings against the account, and starts it (ec2:RunInstances).

use std::collections::BTreeMap;

use serde_json::Value;

use super::allocation::Space;
use super::instance_types::GAP;
use super::interfaces::private_dns_name;
use super::key_pairs::KeyPair;
use super::placement_groups::PlacementGroup;
use super::state::add;
use super::volumes::{Disk, add_volume};
use super::{
    Instance, InstanceState, InstanceType, InterfaceSpec, LaunchData, NewInterface, Subnet, attach_interface,
    create_interface,
};
use crate::cloud::{Cloud, Tags};
use crate::error::{AwsError, AwsResult, refuse};
use crate::ssm::{Image, Os};

#[derive(Clone, Default)]
pub struct Launch {
    pub data: LaunchData,
    pub subnet_id: String,
    pub spot: bool,
    pub template: Option<(String, i64)>,
}

/// What a valid launch resolves to.
pub struct Checked {
    image: Image,
    instance_type: &'static InstanceType,
    subnet: Subnet,
    profile: Option<String>,
    disks: BTreeMap<String, Disk>,
    interfaces: Vec<NewInterface>,
}

impl Launch {
    /// All that a dry run finds. Capacity and zones are checked only by `launch`.
    pub fn check(&self, cloud: &Cloud) -> AwsResult<Checked> {
        let data = &self.data;
        let image = self.image(cloud)?;
        let name = data.instance_type.as_deref().unwrap_or("m1.small");
        let Some(instance_type) = InstanceType::named(name) else {
            refuse!("InvalidParameterValue", "Invalid value '{name}' for InstanceType {GAP}.");
        };
        if instance_type.architecture != image.arch.name() {
            let (own, images) = (instance_type.architecture, image.arch.name());
            refuse!(
                "InvalidParameterValue",
                "The architecture '{own}' of the specified instance type does not match the architecture '{images}' of the specified AMI."
            );
        }
        if let Some(name) = &data.key_name {
            let key = KeyPair::named(cloud.ec2, name)?;
            // EC2 User Guide, "Amazon EC2 key pairs".
            if image.os == Os::Windows && key.kind == "ed25519" {
                refuse!("Unsupported", "ED25519 key pairs are not supported with Windows AMIs.");
            }
        }
        if let Some(name) = data.setting("placement")["groupName"].as_str() {
            let group = cloud.ec2.find::<PlacementGroup>(&PlacementGroup::named(cloud.ec2, name)?)?;
            if group.strategy == "cluster" && !instance_type.clusters {
                refuse!(
                    "InvalidParameterCombination",
                    "Cluster placement groups are not supported by this instance type."
                );
            }
        }
        if *data.setting("ebsOptimized") == true && instance_type.ebs_optimized == "unsupported" {
            refuse!("Unsupported", "EBS-optimized instances are not supported for your requested configuration.");
        }
        let profile = data.instance_profile.as_ref().map(|given| {
            cloud.iam.usable_profile_arn(given, cloud.now).ok_or_else(|| {
                let message = format!(
                    "Value ({given}) for parameter iamInstanceProfile is invalid. Invalid IAM Instance Profile name"
                );
                AwsError::bad("InvalidParameterValue", message)
            })
        });
        let subnet = cloud.ec2.find::<Subnet>(&self.subnet_id)?.clone();
        let interfaces = self.interfaces(cloud, &subnet, instance_type)?;
        Ok(Checked {
            disks: self.disks(&image)?,
            image,
            instance_type,
            subnet,
            profile: profile.transpose()?,
            interfaces,
        })
    }

    fn image(&self, cloud: &Cloud) -> AwsResult<Image> {
        let Some(given) = &self.data.image_id else {
            refuse!("MissingParameter", "The request must contain the parameter ImageId");
        };
        let resolved = given.strip_prefix("resolve:ssm:").and_then(|name| cloud.ssm.value_of(cloud.region, name));
        let image = cloud.ssm.images.by_id(cloud.region, resolved.as_ref().unwrap_or(given));
        image.ok_or_else(|| AwsError::bad("InvalidAMIID.NotFound", format!("The image id '[{given}]' does not exist")))
    }

    /// The image's disks, changed by the mappings that name their devices, and one more for each other mapping.
    fn disks(&self, image: &Image) -> AwsResult<BTreeMap<String, Disk>> {
        let mut disks: BTreeMap<_, _> =
            image.disks().iter().map(|(device, size)| ((*device).to_owned(), Disk::of(*size))).collect();
        let mut seen = Vec::new();
        for mapping in self.data.setting("blockDeviceMappingSet").as_array().into_iter().flatten() {
            let Some(device) = mapping["deviceName"].as_str().filter(|device| !seen.contains(device)) else {
                refuse!("InvalidBlockDeviceMapping", "Each mapping needs a device name of its own.");
            };
            seen.push(device);
            if mapping["ebs"].is_object() {
                let snapshot = disks.get(device).map(|disk| disk.size);
                disks.insert(device.to_owned(), Disk::mapped(&mapping["ebs"], snapshot)?);
            }
        }
        Ok(disks)
    }

    fn interfaces(&self, cloud: &Cloud, subnet: &Subnet, instance_type: &InstanceType) -> AwsResult<Vec<NewInterface>> {
        let data = &self.data;
        if !data.interfaces.is_empty() && !data.security_group_ids.is_empty() {
            refuse!(
                "InvalidParameterCombination",
                "Network interfaces and an instance-level security groups may not be specified on the same request"
            );
        }
        let implied = [InterfaceSpec { groups: data.security_group_ids.clone(), ..InterfaceSpec::default() }];
        let specs = if data.interfaces.is_empty() { &implied[..] } else { &data.interfaces };
        if specs.len() > 1 && specs.iter().any(|spec| spec.public_ip == Some(true)) {
            refuse!(
                "InvalidParameterCombination",
                "The associatePublicIPAddress parameter cannot be specified when launching with multiple network interfaces."
            );
        }
        let text =
            |spec: &InterfaceSpec, name: &str| spec.other.get(name).and_then(Value::as_str).unwrap_or("").to_owned();
        let efa = specs.iter().filter(|spec| text(spec, "interfaceType").starts_with("efa")).count();
        if efa > instance_type.efa_interfaces as usize || specs.len() > instance_type.all_interfaces as usize {
            refuse!(
                "AttachmentLimitExceeded",
                "The instance type {} does not support these interfaces.",
                instance_type.name
            );
        }
        let new = specs.iter().map(|spec| {
            let ipv6 = spec.other.get("ipv6AddressCount").map(|count| *count != 0);
            if ipv6 == Some(true) && subnet.ipv6.is_none() {
                refuse!("InvalidParameterValue", "The subnet {} has no IPv6 block.", subnet.id);
            }
            Ok(NewInterface {
                subnet_id: subnet.id.clone(),
                groups: cloud.ec2.groups_for(&subnet.vpc_id, &spec.groups)?,
                description: text(spec, "description"),
                kind: text(spec, "interfaceType"),
                public: specs.len() == 1 && spec.public_ip.unwrap_or(subnet.public_ips),
                ipv6,
                tags: self.tags("network-interface"),
                ..NewInterface::default()
            })
        });
        new.collect()
    }

    fn tags(&self, kind: &str) -> Tags {
        self.data.tags.get(kind).cloned().unwrap_or_default()
    }
}

fn check_capacity(cloud: &Cloud, checked: &Checked, spot: bool) -> AwsResult<()> {
    if let Some((code, message)) = cloud.faults.refuse_launches {
        refuse!(code, "{message}");
    }
    let Checked { instance_type, subnet, .. } = checked;
    if !instance_type.is_offered_in(&subnet.zone_id) && !cloud.eks.mirroring.is_on() {
        refuse!(
            "Unsupported",
            "Your requested instance type ({}) is not supported in your requested Availability Zone ({}).",
            instance_type.name,
            subnet.zone
        );
    }
    if let Some(zone) = subnet.local_zone().filter(|_| !cloud.eks.mirroring.is_on()) {
        checked.disks.values().try_for_each(|disk| zone.check_volume_type(&disk.kind))?;
    }
    // EC2 User Guide, "On-Demand Instance quotas": each class of types has a quota, and Spot has its own.
    let pool = |kind: &InstanceType, spot| {
        (["g", "p", "inf", "trn", "hpc"].iter().find(|it| kind.name.starts_with(*it)), spot)
    };
    let live = cloud.ec2.instances.values().filter(|instance| instance.state.is_live());
    let live = live.filter(|instance| pool(instance.instance_type, instance.spot) == pool(instance_type, spot));
    let vcpus = live.map(|instance| instance.instance_type.vcpus).sum::<u32>() + instance_type.vcpus;
    if vcpus as usize > cloud.ec2.quotas.vcpus {
        refuse!(
            "VcpuLimitExceeded",
            "You have requested more vCPU capacity than your current vCPU limit of {} allows.",
            cloud.ec2.quotas.vcpus
        );
    }
    Ok(())
}

pub fn launch(cloud: &mut Cloud, request: &Launch) -> AwsResult<String> {
    let checked = request.check(cloud)?;
    let spot = request.spot || request.data.setting("instanceMarketOptions")["marketType"] == "spot";
    check_capacity(cloud, &checked, spot)?;
    // A dry run does not find this (Auto Scaling User Guide, "Required AWS KMS key policy for use with encrypted volumes").
    let mut keys =
        checked.disks.values().filter_map(|disk| disk.key.as_ref()).filter(|key| !key.ends_with("alias/aws/ebs"));
    keys.try_for_each(|key| cloud.kms.check_key(key).map(drop))
        .map_err(|why| AwsError::bad("InvalidKMSKey.InvalidState", why))?;
    let Checked { image, instance_type, subnet, profile, disks, mut interfaces } = checked;
    let mut space = Space::of(cloud.ec2, &subnet.id)?;
    for interface in &mut interfaces {
        let reserved = cloud.ids.take_reserved("private-address").and_then(|address| address.parse().ok());
        interface.address = Some(space.take_address(cloud, reserved).or_else(|_| space.take_address(cloud, None))?);
    }
    let interfaces = interfaces.into_iter().map(|new| create_interface(cloud, new)).collect::<AwsResult<Vec<_>>>()?;
    let primary = cloud.ec2.find::<super::Interface>(interfaces.first().map_or("", String::as_str))?.clone();

    let mut tags = request.tags("instance");
    if let Some((id, version)) = &request.template {
        tags.insert("aws:ec2launchtemplate:id".to_owned(), id.clone());
        tags.insert("aws:ec2launchtemplate:version".to_owned(), version.to_string());
    }
    let (named_by_address, domain, launched_at) =
        (private_dns_name(cloud, primary.address), cloud.region.private_domain(), cloud.now);
    let hostname_type = request.data.setting("privateDnsNameOptions")["hostnameType"].as_str();
    let is_named_by_id = hostname_type.map_or(subnet.resource_names, |kind| kind == "resource-name");
    let id = add(cloud, tags, |id| Instance {
        private_dns_name: if is_named_by_id { format!("{id}.{domain}") } else { named_by_address },
        id,
        state: InstanceState::Pending,
        instance_type,
        image,
        subnet_id: subnet.id,
        vpc_id: subnet.vpc_id,
        zone: subnet.zone.clone(),
        address: primary.address,
        public_address: primary.public_address,
        primary_interface: primary.id,
        groups: primary.groups,
        user_data: request.data.user_data.clone().unwrap_or_default(),
        instance_profile: profile,
        key_name: request.data.key_name.clone(),
        settings: request.data.other.clone(),
        spot,
        template: request.template.clone(),
        launched_at,
        console: String::new(),
    });
    for (position, interface) in interfaces.iter().enumerate() {
        let kept = request.data.interfaces.get(position).and_then(|spec| spec.other.get("deleteOnTermination"));
        attach_interface(cloud, interface, &id, kept != Some(&Value::Bool(false)))?;
    }
    for (device, disk) in disks {
        add_volume(cloud, &subnet.zone, disk, Some((id.clone(), device)), request.tags("volume"));
    }
    super::instances::run_soon(cloud, id.clone());
    Ok(id)
}
