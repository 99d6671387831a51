import base64
import ipaddress
import struct

import pytest

from harness.sandbox import eventually, refused

ED25519 = b"ssh-ed25519 " + base64.b64encode(struct.pack(">I11sI32s", 11, b"ssh-ed25519", 32, bytes(32)))
WINDOWS = "/aws/service/ami-windows-latest/Windows_Server-2022-English-Core-EKS_Optimized-1.34/image_id"


@pytest.fixture
def run(ec2, two_subnets, linux_image):
    defaults = {
        "ImageId": linux_image,
        "InstanceType": "m5.large",
        "SubnetId": two_subnets.first,
        "MinCount": 1,
        "MaxCount": 1,
    }
    return lambda **settings: ec2.run_instances(**{**defaults, **settings})["Instances"][0]["InstanceId"]


def described(ec2, instance):
    return ec2.describe_instances(InstanceIds=[instance])["Reservations"][0]["Instances"][0]


def test_a_template_version_reads_back_as_it_was_written(ec2, linux_image):
    data = {
        "ImageId": linux_image,
        "IamInstanceProfile": {"Name": "nodes"},
        "UserData": base64.b64encode(b"#!/bin/sh\n").decode(),
        "BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 80, "Encrypted": False}}],
        "MetadataOptions": {"HttpTokens": "required", "HttpPutResponseHopLimit": 2},
        "NetworkInterfaces": [{"DeviceIndex": 0, "Groups": ["sg-1"], "AssociatePublicIpAddress": False}],
        "TagSpecifications": [{"ResourceType": "instance", "Tags": [{"Key": "team", "Value": "data"}]}],
        "InstanceMarketOptions": {"MarketType": "spot", "SpotOptions": {"MaxPrice": "0.1"}},
    }
    ec2.create_launch_template(LaunchTemplateName="web", LaunchTemplateData=data)
    change = {"LaunchTemplateName": "web", "LaunchTemplateData": {"InstanceType": "m5.large"}}
    for _ in range(2):
        ec2.create_launch_template_version(SourceVersion="1", ClientToken="once", **change)
    ec2.create_launch_template_version(**change)

    versions = ec2.describe_launch_template_versions(LaunchTemplateName="web")["LaunchTemplateVersions"]
    assert [(it["VersionNumber"], it["DefaultVersion"], it["LaunchTemplateData"]) for it in versions] == [
        (3, False, {"InstanceType": "m5.large"}),
        (2, False, {**data, "InstanceType": "m5.large"}),
        (1, True, data),
    ]
    deleted = ec2.delete_launch_template_versions(LaunchTemplateName="web", Versions=["1", "3"])
    assert [it["VersionNumber"] for it in deleted["UnsuccessfullyDeletedLaunchTemplateVersions"]] == [1]
    assert ec2.create_launch_template_version(**change)["LaunchTemplateVersion"]["VersionNumber"] == 4


def test_a_template_needs_a_free_name_and_user_data_that_fits(ec2):
    def create(name, user_data):
        ec2.create_launch_template(LaunchTemplateName=name, LaunchTemplateData={"UserData": user_data})

    create("web", base64.b64encode(bytes(16384)).decode())
    for user_data in [base64.b64encode(bytes(16385)).decode(), "#!/bin/sh"]:
        with refused("InvalidUserData.Malformed"):
            create("other", user_data)
    with refused("InvalidLaunchTemplateName.AlreadyExistsException"):
        create("web", "")
    with refused("InvalidLaunchTemplateName.NotFoundException"):
        ec2.describe_launch_templates(LaunchTemplateNames=["other"])


def test_a_launch_checks_all_that_it_names_and_leaves_nothing_if_it_fails(sandbox, ec2, two_subnets, run):
    ec2.import_key_pair(KeyName="modern", PublicKeyMaterial=ED25519)
    windows = sandbox.client("ssm").get_parameter(Name=WINDOWS)["Parameter"]["Value"]
    tiny = ec2.create_subnet(VpcId=two_subnets.vpc, CidrBlock="10.0.9.0/28")["Subnet"]["SubnetId"]
    before = sandbox.inventory()

    def disk(**ebs):
        return {"BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": ebs}]}

    for code, settings in [
        ("InvalidAMIID.NotFound", {"ImageId": "ami-0123456789abcdef0"}),
        ("InvalidParameterValue", {"InstanceType": "m6g.large"}),
        ("InvalidParameterValue", {"IamInstanceProfile": {"Name": "absent"}}),
        ("InvalidGroup.NotFound", {"SecurityGroupIds": ["sg-0123456789abcdef0"]}),
        ("InvalidKeyPair.NotFound", {"KeyName": "absent"}),
        ("Unsupported", {"KeyName": "modern", "ImageId": windows}),
        ("Unsupported", {"InstanceType": "t2.medium", "EbsOptimized": True}),
        ("InvalidPlacementGroup.Unknown", {"Placement": {"GroupName": "absent"}}),
        ("InvalidBlockDeviceMapping", disk(VolumeSize=10)),
        ("InvalidParameterCombination", disk(VolumeType="gp2", Throughput=125)),
        ("InvalidKMSKey.InvalidState", disk(Encrypted=True, KmsKeyId="alias/absent")),
        ("InsufficientFreeAddressesInSubnet", {"SubnetId": tiny, "MinCount": 12, "MaxCount": 12}),
    ]:
        with refused(code):
            run(**settings)
    sandbox.control("quota", name="vcpus", value=1)
    with refused("VcpuLimitExceeded"):
        run()
    assert sandbox.inventory() == before


def test_termination_takes_what_was_launched_and_leaves_what_was_attached(sandbox, ec2, two_subnets, run):
    instance = run(
        UserData="hello", TagSpecifications=[{"ResourceType": "volume", "Tags": [{"Key": "a", "Value": "b"}]}]
    )
    eventually(lambda: described(ec2, instance)["State"]["Name"] == "running")
    assert (
        base64.b64decode(
            ec2.describe_instance_attribute(InstanceId=instance, Attribute="userData")["UserData"]["Value"]
        )
        == b"hello"
    )
    assert len(ec2.describe_volumes(Filters=[{"Name": "tag:a", "Values": ["b"]}])["Volumes"]) == 1

    near, far = (
        ec2.create_network_interface(SubnetId=subnet)["NetworkInterface"]["NetworkInterfaceId"]
        for subnet in (two_subnets.first, two_subnets.second)
    )
    with refused("InvalidParameterCombination"):
        ec2.attach_network_interface(NetworkInterfaceId=far, InstanceId=instance, DeviceIndex=1)
    ec2.attach_network_interface(NetworkInterfaceId=near, InstanceId=instance, DeviceIndex=1)
    with refused("PrivateIpAddressLimitExceeded"):
        ec2.assign_private_ip_addresses(NetworkInterfaceId=near, SecondaryPrivateIpAddressCount=10)
    with refused("InvalidNetworkInterface.InUse"):
        ec2.delete_network_interface(NetworkInterfaceId=near)
    volume = ec2.create_volume(AvailabilityZone="us-west-2a", Size=1)["VolumeId"]
    ec2.attach_volume(VolumeId=volume, InstanceId=instance, Device="/dev/xvdf")

    (change,) = ec2.terminate_instances(InstanceIds=[instance])["TerminatingInstances"]
    assert change["CurrentState"]["Name"] == "shutting-down"
    eventually(lambda: described(ec2, instance)["State"]["Name"] == "terminated")
    assert "VpcId" not in described(ec2, instance)
    left = {entry["id"] for entry in sandbox.inventory() if entry["kind"] not in ("vpc", "subnet")}
    assert left == {near, far, volume}


def test_instance_types_have_their_network_facts_and_not_every_zone(sandbox, ec2):
    types = ec2.describe_instance_types(InstanceTypes=["p4d.24xlarge", "m5.metal", "t2.medium"])["InstanceTypes"]
    facts = {
        it["InstanceType"]: (
            it.get("Hypervisor"),
            it["NetworkInfo"]["MaximumNetworkInterfaces"],
            it["NetworkInfo"]["NetworkCards"][0]["MaximumNetworkInterfaces"],
            it["NetworkInfo"]["Ipv4AddressesPerInterface"],
        )
        for it in types
    }
    assert facts == {
        "p4d.24xlarge": ("nitro", 60, 15, 50),
        "m5.metal": (None, 15, 15, 50),
        "t2.medium": ("xen", 3, 3, 6),
    }
    with refused("InvalidInstanceType", "m5.huge"):
        ec2.describe_instance_types(InstanceTypes=["m5.large", "m5.huge"])

    offerings = sandbox.client("ec2", "us-east-1").describe_instance_type_offerings(
        LocationType="availability-zone", Filters=[{"Name": "instance-type", "Values": ["m5.large"]}]
    )
    assert [it["Location"][-1] for it in offerings["InstanceTypeOfferings"]] == list("abcdf")


def test_a_second_interface_detaches_late_or_goes_with_the_instance_if_marked(sandbox, ec2, two_subnets, run):
    instance = run()

    def attach(index):
        made = ec2.create_network_interface(SubnetId=two_subnets.first)["NetworkInterface"]
        interface = {"NetworkInterfaceId": made["NetworkInterfaceId"]}
        return interface, ec2.attach_network_interface(InstanceId=instance, DeviceIndex=index, **interface)[
            "AttachmentId"
        ]

    (marked, marked_attachment), (loose, loose_attachment) = attach(1), attach(2)
    with refused("AttachmentLimitExceeded"):
        attach(3)
    ec2.modify_network_interface_attribute(
        Attachment={"AttachmentId": marked_attachment, "DeleteOnTermination": True}, **marked
    )
    assert len(ec2.assign_private_ip_addresses(Ipv4PrefixCount=2, **marked)["AssignedIpv4Prefixes"]) == 2

    ec2.detach_network_interface(AttachmentId=loose_attachment)
    eventually(lambda: len(described(ec2, instance)["NetworkInterfaces"]) == 2)
    ec2.delete_network_interface(**loose)
    eventually(lambda: ec2.get_console_output(InstanceId=instance, Latest=True).get("Output"))
    ec2.terminate_instances(InstanceIds=[instance])
    eventually(lambda: marked["NetworkInterfaceId"] not in str(sandbox.inventory()))


def test_keys_placement_groups_templates_and_volumes_come_and_go(sandbox, ec2, run):
    before = sandbox.inventory()
    with refused("InvalidKey.Format"):
        ec2.import_key_pair(KeyName="key", PublicKeyMaterial=b"not a key")
    ec2.import_key_pair(KeyName="key", PublicKeyMaterial=ED25519 + b" me@laptop")
    (key,) = ec2.describe_key_pairs(KeyNames=["key"], IncludePublicKey=True)["KeyPairs"]
    assert key["PublicKey"] == f"{ED25519.decode()} key\n"
    ec2.create_placement_group(GroupName="near", Strategy="cluster")
    assert ec2.describe_placement_groups(GroupNames=["near"])["PlacementGroups"][0]["Strategy"] == "cluster"

    template = {"LaunchTemplateName": "web"}
    ec2.create_launch_template(LaunchTemplateData={"KeyName": "absent"}, **template)
    ec2.create_launch_template_version(
        LaunchTemplateData={"KeyName": "key", "Placement": {"GroupName": "near"}}, **template
    )
    ec2.modify_launch_template(DefaultVersion="2", **template)
    assert ec2.describe_launch_templates()["LaunchTemplates"][0]["DefaultVersionNumber"] == 2
    with refused("InvalidParameterCombination", "Cluster placement"):
        run(LaunchTemplate=template, InstanceType="t3.medium")
    instance = run(LaunchTemplate=template)
    with refused("InvalidPlacementGroup.InUse"):
        ec2.delete_placement_group(GroupName="near")

    volume = {"VolumeId": ec2.create_volume(AvailabilityZone="us-west-2a", Size=1)["VolumeId"]}
    ec2.attach_volume(InstanceId=instance, Device="/dev/xvdf", **volume)
    with refused("VolumeInUse"):
        ec2.delete_volume(**volume)
    ec2.detach_volume(**volume)
    ec2.delete_volume(**volume)

    ec2.terminate_instances(InstanceIds=[instance])
    eventually(lambda: not sandbox.inventory("instance"))
    ec2.delete_placement_group(GroupName="near")
    ec2.delete_launch_template(**template)
    ec2.delete_key_pair(KeyName="key")
    assert sandbox.inventory() == before


def test_a_subnet_can_give_instances_ipv6_addresses_and_resource_names(ec2, two_subnets, run):
    subnet, on = {"SubnetId": two_subnets.first}, {"Value": True}
    with refused("InvalidParameterValue", "no IPv6 block"):
        ec2.modify_subnet_attribute(AssignIpv6AddressOnCreation=on, **subnet)
    block = ec2.associate_vpc_cidr_block(VpcId=two_subnets.vpc, AmazonProvidedIpv6CidrBlock=True)[
        "Ipv6CidrBlockAssociation"
    ]
    eventually(lambda: "associating" not in str(ec2.describe_vpcs()["Vpcs"]))
    assert "::/0" in str(ec2.describe_security_groups()["SecurityGroups"][0]["IpPermissionsEgress"])
    part = block["Ipv6CidrBlock"].replace("/56", "/64")
    association = ec2.associate_subnet_cidr_block(Ipv6CidrBlock=part, **subnet)["Ipv6CidrBlockAssociation"]
    ec2.modify_subnet_attribute(AssignIpv6AddressOnCreation=on, **subnet)
    ec2.modify_subnet_attribute(EnableDns64=on, **subnet)
    ec2.modify_subnet_attribute(PrivateDnsHostnameTypeOnLaunch="resource-name", **subnet)
    assert ec2.describe_subnets(SubnetIds=[two_subnets.first])["Subnets"][0]["EnableDns64"]

    instance = described(ec2, run())
    assert instance["PrivateDnsName"] == f"{instance['InstanceId']}.us-west-2.compute.internal"
    assert ipaddress.ip_address(instance["Ipv6Address"]) in ipaddress.ip_network(part)
    with refused("InvalidCidrBlock.InUse"):
        ec2.disassociate_subnet_cidr_block(AssociationId=association["AssociationId"])
    with refused("InvalidCidrBlock.InUse"):
        ec2.disassociate_vpc_cidr_block(AssociationId=block["AssociationId"])
