"""What the layouts of other tools share. Nothing here knows of eksact."""

import base64
import json
from typing import Any

from botocore.exceptions import ClientError

from harness.eks import Object, once_propagated, policy_arn
from harness.kubernetes import Kubectl
from harness.sandbox import REGION, Sandbox, eventually

ZONES = [REGION + letter for letter in "abc"]


def tag_list(tags: dict[str, str]) -> list[dict[str, str]]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def tagged(kind: str, tags: dict[str, str]) -> Object:
    """The argument that tags an EC2 resource as it is made."""
    return {"TagSpecifications": [{"ResourceType": kind, "Tags": tag_list(tags)}]}


def policy(*statements: Object) -> Object:
    return {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **it} for it in statements]}


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


class ForeignCluster:
    """A cluster that another tool laid out. In a sandbox with no control planes, Kubernetes objects are left out."""

    def __init__(self, sandbox: Sandbox, name: str) -> None:
        self.sandbox, self.name = sandbox, name
        self.ec2, self.iam, self.eks, self.autoscaling = map(sandbox.client, ("ec2", "iam", "eks", "autoscaling"))
        self.has_kubernetes = not json.loads((sandbox.directory / "sandbox.json").read_text()).get("without_kubernetes")
        self.vpc = ""
        self.public_subnets: list[str] = []
        self.private_subnets: list[str] = []

    def describe(self) -> Object:
        return self.eks.describe_cluster(name=self.name)["cluster"]

    def kubectl(self) -> Kubectl:
        return Kubectl(self.sandbox, self.name)

    def instance_ids(self) -> set[str]:
        """Of every running instance in the VPC."""
        filters = [{"Name": "vpc-id", "Values": [self.vpc]}, {"Name": "instance-state-name", "Values": ["running"]}]
        pages = self.ec2.get_paginator("describe_instances").paginate(Filters=filters)
        return set(pages.search("Reservations[].Instances[].InstanceId"))

    def _vpc(self, cidr: str, tags: dict[str, str]) -> str:
        self.vpc = self.ec2.create_vpc(CidrBlock=cidr, **tagged("vpc", tags))["Vpc"]["VpcId"]
        self.ec2.modify_vpc_attribute(VpcId=self.vpc, EnableDnsHostnames={"Value": True})
        return self.vpc

    def _subnet(self, cidr: str, zone: str, tags: dict[str, str]) -> str:
        made = self.ec2.create_subnet(VpcId=self.vpc, CidrBlock=cidr, AvailabilityZone=zone, **tagged("subnet", tags))
        return made["Subnet"]["SubnetId"]

    def _table(self, tags: dict[str, str]) -> str:
        return self.ec2.create_route_table(VpcId=self.vpc, **tagged("route-table", tags))["RouteTable"]["RouteTableId"]

    def _associate(self, table: str, subnet: str) -> str:
        return self.ec2.associate_route_table(RouteTableId=table, SubnetId=subnet)["AssociationId"]

    def _internet_gateway(self, tags: dict[str, str]) -> str:
        made = self.ec2.create_internet_gateway(**tagged("internet-gateway", tags))["InternetGateway"]
        self.ec2.attach_internet_gateway(InternetGatewayId=made["InternetGatewayId"], VpcId=self.vpc)
        return made["InternetGatewayId"]

    def _nat_gateway(self, allocation: str, tags: dict[str, str]) -> str:
        request = {"AllocationId": allocation, "SubnetId": self.public_subnets[0], **tagged("natgateway", tags)}
        nat = self.ec2.create_nat_gateway(**request)["NatGateway"]["NatGatewayId"]
        eventually(lambda: self.ec2.describe_nat_gateways(NatGatewayIds=[nat])["NatGateways"][0]["State"] != "pending")
        return nat

    def _security_group(self, name: str, description: str, tags: dict[str, str]) -> str:
        request = {"GroupName": name, "Description": description, **tagged("security-group", tags)}
        return self.ec2.create_security_group(VpcId=self.vpc, **request)["GroupId"]

    def _allow(
        self, group: str, peer: str, protocol: str, ports: tuple[int, int], why: str, egress: bool = False
    ) -> str:
        """Returns the rule's ID."""
        rule: Object = {"IpProtocol": protocol, "UserIdGroupPairs": [{"GroupId": peer, "Description": why}]}
        rule |= {} if protocol == "-1" else {"FromPort": ports[0], "ToPort": ports[1]}
        authorize = self.ec2.authorize_security_group_egress if egress else self.ec2.authorize_security_group_ingress
        return authorize(GroupId=group, IpPermissions=[rule])["SecurityGroupRules"][0]["SecurityGroupRuleId"]

    def _revoke_default_egress(self, group: str) -> None:
        anywhere = {"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}
        self.ec2.revoke_security_group_egress(GroupId=group, IpPermissions=[anywhere])

    def _role(self, name: str, trust: Object, policies: list[str], **options: Any) -> str:
        """`policies` are AWS's own, by name. Returns the ARN."""
        arn = self.iam.create_role(RoleName=name, AssumeRolePolicyDocument=json.dumps(trust), **options)["Role"]["Arn"]
        for managed in policies:
            self.iam.attach_role_policy(RoleName=name, PolicyArn=policy_arn(managed))
        return arn

    def _control_plane(self, **request: Any) -> Object:
        once_propagated(self.eks.create_cluster, name=self.name, **request)
        eventually(lambda: self.describe()["status"] != "CREATING", timeout=300)
        live = self.describe()
        assert live["status"] == "ACTIVE", live["health"]
        return live

    def _oidc_provider(self, tags: dict[str, str]) -> str:
        issuer = self.describe()["identity"]["oidc"]["issuer"]
        request = {"ClientIDList": ["sts.amazonaws.com"], "ThumbprintList": ["9e" * 20], "Tags": tag_list(tags)}
        return self.iam.create_open_id_connect_provider(Url=issuer, **request)["OpenIDConnectProviderArn"]

    def _addon(self, name: str, **options: Any) -> None:
        once_propagated(self.eks.create_addon, clusterName=self.name, addonName=name, **options)

    def _await_addons(self, *names: str) -> None:
        def statuses() -> set[str]:
            return {self.eks.describe_addon(clusterName=self.name, addonName=it)["addon"]["status"] for it in names}

        eventually(lambda: statuses() <= {"ACTIVE"}, timeout=180)

    def _node_group(self, name: str, **request: Any) -> None:
        once_propagated(self.eks.create_nodegroup, clusterName=self.name, nodegroupName=name, **request)

        def group() -> Object:
            return self.eks.describe_nodegroup(clusterName=self.name, nodegroupName=name)["nodegroup"]

        eventually(lambda: group()["status"] != "CREATING", timeout=180)
        assert group()["status"] == "ACTIVE", group()["health"]

    def _auto_scaling_group(self, **request: Any) -> None:
        def attempt() -> Object | None:
            try:
                return self.autoscaling.create_auto_scaling_group(**request)
            except ClientError as error:
                if "Instance Profile" not in str(error):
                    raise
                return None

        eventually(attempt, timeout=10)
