"""Makes in a sandbox the things that an example file takes for granted, and puts their real IDs in the file."""

import base64
import json
import re
from collections.abc import Iterator
from functools import cached_property
from ipaddress import IPv4Network
from pathlib import Path
from typing import Any

from harness.sandbox import ACCOUNT, Sandbox, eventually

Section = dict[str, Any]

AMI_PARAMETERS = {
    "AmazonLinux2": "/aws/service/eks/optimized-ami/{}/amazon-linux-2/recommended/image_id",
    "WindowsServer2022FullContainer": (
        "/aws/service/ami-windows-latest/Windows_Server-2022-English-Full-EKS_Optimized-{}/image_id"
    ),
}
# In SSH's wire format. Nobody has the private half.
PUBLIC_KEY = "ssh-ed25519 " + base64.b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + bytes(range(32))).decode()


def policy(**statement: Any) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]})


class Account:
    def __init__(self, sandbox: Sandbox, config: Section, home: Path) -> None:
        self.sandbox, self.config, self.home = sandbox, config, home
        self.region = config["metadata"]["region"]
        self.ec2 = self.client("ec2")
        self.real: dict[str, str] = {}

    def client(self, service: str) -> Any:
        return self.sandbox.client(service, self.region)

    def fill(self) -> Section:
        text = json.dumps(self.config)
        # Subnets, security groups and load balancers can only exist in a VPC that does.
        if re.search(r'"(vpc|subnet|sg)-[0-9a-f]+"|"targetGroupARNs"|"classicLoadBalancerNames"', text):
            self.plant_network()
        for group in [*self.config.get("nodeGroups", []), *self.config.get("managedNodeGroups", [])]:
            self.plant_for_group(group)
        for zone_group in {zone[:-1] for zone in self.config.get("localZones", [])}:
            self.ec2.modify_availability_zone_group(GroupName=zone_group, OptInStatus="opted-in")
        eventually(lambda: self.zones() >= set(self.config.get("localZones", [])))
        if "secretsEncryption" in self.config:
            self.config["secretsEncryption"]["keyARN"] = self.kms_key["Arn"]
        for name in dict.fromkeys(re.findall(r'"(sg-[0-9a-f]+)"', text)):
            made = self.ec2.create_security_group(VpcId=self.vpc, GroupName=f"was-{name}", Description="planted")
            self.real[name] = made["GroupId"]
        # A target role is in another account on purpose.
        ours = re.sub(r'"targetRoleARN": "[^"]*"', "", text)
        for arn in dict.fromkeys(re.findall(r'arn:aws:iam::\d+:(?:role|user|policy)/[^"]+', ours)):
            self.real[arn] = self.plant_identity(arn)

        text = json.dumps(self.config)
        for placeholder in sorted(self.real, key=len, reverse=True):
            text = re.sub(rf"{re.escape(placeholder)}(?![\w-])", self.real[placeholder], text)
        filled: Section = json.loads(text)
        return filled

    @cached_property
    def cidr(self) -> IPv4Network:
        return IPv4Network(self.config.get("vpc", {}).get("cidr", "192.168.0.0/16"))

    @cached_property
    def vpc(self) -> str:
        vpc: str = self.ec2.create_vpc(CidrBlock=str(self.cidr))["Vpc"]["VpcId"]
        self.ec2.modify_vpc_attribute(VpcId=vpc, EnableDnsHostnames={"Value": True})
        return vpc

    @cached_property
    def kms_key(self) -> Section:
        key: Section = self.client("kms").create_key()["KeyMetadata"]
        return key

    def plant_network(self) -> None:
        """A VPC with the file's subnets, or with three of each kind, and a way out from all of them."""
        section = self.config.setdefault("vpc", {})
        section["id"] = self.vpc
        zones = self.config.pop("availabilityZones", [self.region + letter for letter in "abc"])
        stated = section.setdefault("subnets", {kind: {zone: {} for zone in zones} for kind in ["public", "private"]})
        taken = [IPv4Network(it["cidr"]) for subnets in stated.values() for it in subnets.values() if "cidr" in it]
        free = (block for block in self.cidr.subnets(new_prefix=20) if not any(map(block.overlaps, taken)))

        gateway = self.ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
        self.ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=self.vpc)
        tables = {"public": self.route_table(GatewayId=gateway)}
        self.balancer_subnet = self.subnet(zones[0], str(next(free)), tables["public"], public=True)
        address = self.ec2.allocate_address(Domain="vpc")["AllocationId"]
        nat = self.ec2.create_nat_gateway(SubnetId=self.balancer_subnet, AllocationId=address)["NatGateway"]
        self.ec2.get_waiter("nat_gateway_available").wait(
            NatGatewayIds=[nat["NatGatewayId"]], WaiterConfig={"Delay": 1}
        )
        tables["private"] = self.route_table(NatGatewayId=nat["NatGatewayId"])

        for kind, subnets in stated.items():
            for (name, subnet), zone in zip(subnets.items(), zones, strict=False):
                cidr = subnet.get("cidr") or str(next(free))
                made = self.subnet(name if name in zones else zone, cidr, tables[kind], public=kind == "public")
                if "id" in subnet:
                    self.real[subnet["id"]] = made
                elif "cidr" not in subnet:
                    subnet["id"] = made
        self.plant_control_plane_subnets(zones, free, tables["private"])

    def plant_control_plane_subnets(self, zones: list[str], free: Iterator[IPv4Network], table: str) -> None:
        for name, zone in zip(self.config["vpc"].get("controlPlaneSubnetIDs", []), zones, strict=False):
            self.real[name] = self.subnet(zone, str(next(free)), table, public=False)

    def route_table(self, **target: str) -> str:
        table: str = self.ec2.create_route_table(VpcId=self.vpc)["RouteTable"]["RouteTableId"]
        self.ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", **target)
        return table

    def subnet(self, zone: str, cidr: str, table: str, public: bool) -> str:
        made: str = self.ec2.create_subnet(VpcId=self.vpc, AvailabilityZone=zone, CidrBlock=cidr)["Subnet"]["SubnetId"]
        self.ec2.associate_route_table(RouteTableId=table, SubnetId=made)
        self.ec2.modify_subnet_attribute(SubnetId=made, MapPublicIpOnLaunch={"Value": public})
        return made

    def plant_for_group(self, group: Section) -> None:
        if group.get("ami", "").startswith("ami-"):
            name = AMI_PARAMETERS[group["amiFamily"]].format(self.version())
            self.real[group["ami"]] = self.client("ssm").get_parameter(Name=name)["Parameter"]["Value"]
        if "volumeKmsKeyID" in group:
            group["volumeKmsKeyID"] = self.kms_key["KeyId"]
        if template := group.get("launchTemplate"):
            data = {"LaunchTemplateName": group["name"], "LaunchTemplateData": {"InstanceType": "m5.large"}}
            template["id"] = self.ec2.create_launch_template(**data)["LaunchTemplate"]["LaunchTemplateId"]
            for _ in range(int(template.get("version", 1)) - 1):
                self.ec2.create_launch_template_version(**data)
        for name in group.get("classicLoadBalancerNames", []):
            listener = {"Protocol": "TCP", "LoadBalancerPort": 80, "InstancePort": 80}
            self.client("elb").create_load_balancer(
                LoadBalancerName=name, Listeners=[listener], Subnets=[self.balancer_subnet]
            )
        for arn in group.get("targetGroupARNs", []):
            made = self.client("elbv2").create_target_group(
                Name=arn.split("/")[1], Protocol="HTTP", Port=80, VpcId=self.vpc
            )
            self.real[arn] = made["TargetGroups"][0]["TargetGroupArn"]
        self.plant_key(group.get("ssh", {}))

    def plant_key(self, ssh: Section) -> None:
        if name := ssh.get("publicKeyName"):
            if not self.ec2.describe_key_pairs(Filters=[{"Name": "key-name", "Values": [name]}])["KeyPairs"]:
                self.ec2.import_key_pair(KeyName=name, PublicKeyMaterial=PUBLIC_KEY.encode())
        elif ssh:
            file = self.home / ssh.get("publicKeyPath", "~/.ssh/id_rsa.pub").removeprefix("~/")
            assert file.resolve().is_relative_to(self.home.resolve()), f"{file} is outside the example's own home"
            file.parent.mkdir(exist_ok=True)
            file.write_text(PUBLIC_KEY + "\n")

    def zones(self) -> set[str]:
        return {zone["ZoneName"] for zone in self.ec2.describe_availability_zones()["AvailabilityZones"]}

    def version(self) -> str:
        offers = self.client("eks").describe_cluster_versions(defaultOnly=True)["clusterVersions"]
        return str(self.config["metadata"].get("version", offers[0]["clusterVersion"]))

    def plant_identity(self, arn: str) -> str:
        kind, *folders, name = arn.split(":")[-1].split("/")
        path, iam = "/".join(["", *folders, ""]), self.client("iam")
        if kind == "policy":
            iam.create_policy(PolicyName=name, Path=path, PolicyDocument=policy(Action="*", Resource="*"))
        elif kind == "user":
            iam.create_user(UserName=name, Path=path)
        else:
            services = {"Service": ["ec2.amazonaws.com", "pods.eks.amazonaws.com"]}
            trust = policy(Principal=services, Action=["sts:AssumeRole", "sts:TagSession"])
            iam.create_role(RoleName=name, Path=path, AssumeRolePolicyDocument=trust)
        return f"arn:aws:iam::{ACCOUNT}:{kind}{path}{name}"
