"""The honoured fields of the file, for tests that try every one."""

import base64
import json
import re

from harness.certificates import self_signed
from harness.eks import Site
from harness.sandbox import ROOT, eventually

LISTS = ("managedNodeGroups", "nodeGroups")
KEY = "ssh-ed25519 " + base64.b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + bytes(32)).decode()


def honoured() -> dict[str, str]:
    """The class of each path, but for inert ones, from the reference, which is generated from the support table."""
    classes: dict[str, str] = {}
    prefixes: list[str] = []
    for line in (ROOT / "docs/reference/fields.md").read_text().splitlines():
        if heading := re.match(r"##+ (.+?)( only)?$", line):
            special = {"Top level": [""], "Node groups": [f"{name}[]." for name in LISTS]}
            prefixes = special.get(heading[1], [heading[1] + ("[]." if heading[2] else ".")])
        elif row := re.match(r"\| `(.+?)` \|.*\| (enforced|sticky|initial) \|", line):
            classes |= {prefix + row[1]: row[2] for prefix in prefixes}
    return classes


def required() -> set[str]:
    """The paths of the fields that cannot be omitted."""
    text = (ROOT / "docs/reference/fields.md").read_text()
    sections = re.findall(r"^##+ (.+?)(?: only)?\n(.*?)(?=^##|\Z)", text, re.DOTALL | re.MULTILINE)
    special = {"Node groups": [f"{name}[]." for name in LISTS], **{name: [f"{name}[]."] for name in LISTS}}
    return {
        prefix + path
        for heading, body in sections
        for prefix in special.get(heading, [heading + "."])
        for path in re.findall(r"^\| `(.+?)` \| [^|]*, required \|", body, re.MULTILINE)
    }


def plain(path: str) -> str:
    """The reference does not say which top-level sections are lists."""
    return path if path.startswith(LISTS) else re.sub(r"^(\w+)\[\]", r"\1", path)


def prepare(site: Site) -> dict[str, str]:
    """Makes things for a file to name, and gives each by the $NAME that stands for it."""
    ec2, iam = site.ec2, site.iam
    template = site.template(EbsOptimized=True)["id"]
    ec2.create_launch_template_version(LaunchTemplateId=template, LaunchTemplateData={"EbsOptimized": False})
    ec2.import_key_pair(KeyName="ops", PublicKeyMaterial=KEY)
    profile = iam.create_instance_profile(InstanceProfileName="nodes")["InstanceProfile"]["Arn"]
    iam.add_role_to_instance_profile(InstanceProfileName="nodes", RoleName=site.node_role.split("/")[-1])
    group, other_group = (
        ec2.create_security_group(GroupName=name, Description=name, VpcId=site.vpc)["GroupId"] for name in "ab"
    )
    (ebs,) = site.eks.describe_addon_versions(addonName="aws-ebs-csi-driver", kubernetesVersion="1.34")["addons"]
    versions = [it for it in ebs["addonVersions"] if not it["compatibilities"][0]["defaultVersion"]]
    # It is also a boundary of node roles.
    statement = {"Effect": "Allow", "Action": ["ec2:*", "ecr:*", "eks-auth:*"], "Resource": "*"}
    allow = {"Version": "2012-10-17", "Statement": [statement]}
    return {
        "CALLER": site.sandbox.client("sts").get_caller_identity()["Arn"],
        "CLUSTER_ROLE": site.cluster_role,
        "NODE_ROLE": site.node_role,
        "POD_ROLE": site.role("pods.eks"),
        "OTHER_POD_ROLE": site.role("pods.eks"),
        "PROFILE": profile,
        "VPC": site.vpc,
        "OTHER_VPC": Site(site.sandbox).vpc,
        "SUBNET_A": site.subnets[0],
        "SUBNET_B": site.subnets[1],
        "SUBNET_C": site.subnet("10.0.32.0/20", "c"),
        "SUBNET_D": site.subnet("10.0.48.0/20", "d"),
        "SUBNET_D2": site.subnet("10.0.64.0/20", "d"),
        "GROUP": group,
        "OTHER_GROUP": other_group,
        "TEMPLATE": template,
        "IMAGE": site.image("eks/optimized-ami/1.33/amazon-linux-2023/x86_64/standard/recommended/image_id"),
        "KEY": KEY,
        "EBS_VERSION": versions[0]["addonVersion"],
        "POLICY": iam.create_policy(PolicyName="own", PolicyDocument=json.dumps(allow))["Policy"]["Arn"],
        "KMS_KEY": site.sandbox.client("kms").create_key()["KeyMetadata"]["Arn"],
        "FARGATE_ROLE": site.role("eks-fargate-pods", "AmazonEKSFargatePodExecutionRolePolicy"),
    }


def prepare_for_groups(site: Site) -> dict[str, str]:
    """The same for what only node groups name."""
    site.ec2.create_placement_group(GroupName="rack", Strategy="cluster")
    listener = {"Protocol": "TCP", "LoadBalancerPort": 80, "InstancePort": 80}
    elb, elbv2 = site.sandbox.client("elb"), site.sandbox.client("elbv2")
    elb.create_load_balancer(LoadBalancerName="old", Listeners=[listener], Subnets=site.subnets[:1])
    (targets,) = elbv2.create_target_group(Name="web", Protocol="HTTP", Port=80, VpcId=site.vpc)["TargetGroups"]
    release = site.image("eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/release_version")
    return {"BALANCER": "old", "TARGET_GROUP": targets["TargetGroupArn"], "RELEASE": release}


def prepare_for_networks(site: Site) -> dict[str, str]:
    """The same for routes, rules, Local Zones, hybrid nodes and capabilities."""
    ec2 = site.ec2
    ec2.modify_availability_zone_group(GroupName="us-west-2-lax-1", OptInStatus="opted-in")
    gateway, other = (ec2.create_transit_gateway()["TransitGateway"]["TransitGatewayId"] for _ in range(2))
    prefixes = ec2.create_managed_prefix_list(PrefixListName="offices", MaxEntries=1, AddressFamily="IPv4")
    eventually(lambda: "us-west-2-lax-1a" in str(ec2.describe_availability_zones()))
    return {
        "GATEWAY": gateway,
        "OTHER_GATEWAY": other,
        "PREFIX_LIST": prefixes["PrefixList"]["PrefixListId"],
        "CERTIFICATE": self_signed().replace("\n", "\\n"),
        "CAPABILITY_ROLE": site.role("capabilities.eks"),
    }
