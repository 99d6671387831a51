"""What joins a VPC to other networks, its Local Zones, and its flow logs."""

import pytest

from harness.callers import document
from harness.eks import Site
from harness.sandbox import REGION, eventually, refused

REMOTE = "192.168.0.0/16"


@pytest.fixture
def sandbox(start_sandbox):
    return start_sandbox(seed=1, faults=["slow=iam:CreateRole:0s", "slow=ec2:CreateFlowLogs:10ms"])


@pytest.fixture
def table(ec2, two_subnets):
    return {"RouteTableId": ec2.create_route_table(VpcId=two_subnets.vpc)["RouteTable"]["RouteTableId"]}


def added_route(ec2, table):
    return ec2.describe_route_tables(RouteTableIds=[table["RouteTableId"]])["RouteTables"][0]["Routes"][1]


def having(name, value):
    return {"Filters": [{"Name": name, "Values": [value]}]}


def test_a_virtual_private_gateway_holds_its_vpc_until_it_is_detached(sandbox, ec2):
    def reaches(name, state):
        eventually(lambda: ec2.describe_vpn_gateways(**having(name, state))["VpnGateways"])

    vpc = {"VpcId": ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]}
    table = {"RouteTableId": ec2.describe_route_tables()["RouteTables"][0]["RouteTableId"]}
    gateway = {"VpnGatewayId": ec2.create_vpn_gateway(Type="ipsec.1")["VpnGateway"]["VpnGatewayId"]}
    route = {**table, "DestinationCidrBlock": REMOTE, "GatewayId": gateway["VpnGatewayId"]}
    with refused("InvalidParameterValue", "different networks"):
        ec2.create_route(**route)
    reaches("state", "available")
    assert ec2.attach_vpn_gateway(**gateway, **vpc)["VpcAttachment"]["State"] == "attaching"
    with refused("VpnGatewayAttachmentLimitExceeded"):
        ec2.attach_vpn_gateway(**gateway, **vpc)
    reaches("attachment.state", "attached")
    ec2.create_route(**route)
    with refused("IncorrectState"):
        ec2.delete_vpn_gateway(**gateway)
    with refused("DependencyViolation"):
        ec2.delete_vpc(**vpc)
    ec2.detach_vpn_gateway(**gateway, **vpc)
    reaches("attachment.state", "detached")
    assert added_route(ec2, table)["State"] == "blackhole"
    ec2.delete_vpn_gateway(**gateway)
    ec2.delete_vpc(**vpc)
    reaches("state", "deleted")
    assert sandbox.inventory() == []


def test_a_transit_gateway_takes_routes_only_through_a_finished_attachment(sandbox, ec2, two_subnets, table):
    def attach(*subnets):
        made = ec2.create_transit_gateway_vpc_attachment(VpcId=two_subnets.vpc, SubnetIds=subnets, **gateway)
        return {"TransitGatewayAttachmentId": made["TransitGatewayVpcAttachment"]["TransitGatewayAttachmentId"]}

    def once(state):
        listed = ec2.describe_transit_gateway_vpc_attachments
        return eventually(lambda: listed(**having("state", state))["TransitGatewayVpcAttachments"])[0]

    gateway = {"TransitGatewayId": ec2.create_transit_gateway()["TransitGateway"]["TransitGatewayId"]}
    with refused("DuplicateSubnetsInSameZone"):
        attach(two_subnets.first, two_subnets.first)
    attachment = attach(two_subnets.first)
    once("available")
    ec2.create_route(**table, DestinationCidrBlock=REMOTE, **gateway)
    change = {"AddSubnetIds": [two_subnets.second], "RemoveSubnetIds": [two_subnets.first]}
    ec2.modify_transit_gateway_vpc_attachment(**attachment, **change)
    assert once("available")["SubnetIds"] == [two_subnets.second]
    ec2.delete_subnet(SubnetId=two_subnets.first)
    ec2.delete_transit_gateway_vpc_attachment(**attachment)
    once("deleted")
    assert added_route(ec2, table)["State"] == "blackhole"

    sandbox.fault("slow=ec2:CreateTransitGatewayVpcAttachment:1h")
    attachment = attach(two_subnets.second)
    with refused("InvalidTransitGatewayID.NotFound"):
        ec2.replace_route(**table, DestinationCidrBlock=REMOTE, **gateway)
    with refused("IncorrectState"):
        ec2.delete_transit_gateway_vpc_attachment(**attachment)


def test_a_prefix_list_is_routed_to_a_peer(ec2, two_subnets, table):
    def peer(block, status):
        other = ec2.create_vpc(CidrBlock=block)["Vpc"]["VpcId"]
        made = ec2.create_vpc_peering_connection(VpcId=two_subnets.vpc, PeerVpcId=other)["VpcPeeringConnection"]
        reaches(status)
        return {"VpcPeeringConnectionId": made["VpcPeeringConnectionId"]}

    def reaches(status):
        eventually(
            lambda: ec2.describe_vpc_peering_connections(**having("status-code", status))["VpcPeeringConnections"]
        )

    with refused("InvalidStateTransition"):
        ec2.accept_vpc_peering_connection(**peer("10.0.0.0/20", "failed"))
    peering = peer(REMOTE, "pending-acceptance")
    made = ec2.create_managed_prefix_list(
        PrefixListName="office", AddressFamily="IPv4", MaxEntries=40, Entries=[{"Cidr": REMOTE}]
    )
    office = {"PrefixListId": made["PrefixList"]["PrefixListId"]}
    assert ec2.get_managed_prefix_list_entries(**office)["Entries"] == [{"Cidr": REMOTE}]
    assert len(ec2.describe_managed_prefix_lists(**having("owner-id", "AWS"))["PrefixLists"]) == 2
    route = {**table, "DestinationPrefixListId": office["PrefixListId"]}
    with refused("InvalidVpcPeeringConnectionID.NotFound"):
        ec2.create_route(**route, **peering)
    ec2.accept_vpc_peering_connection(**peering)
    reaches("active")
    ec2.create_route(**route, **peering)
    assert added_route(ec2, table)["State"] == "active"
    ec2.delete_vpc_peering_connection(**peering)
    assert added_route(ec2, table)["State"] == "blackhole"
    with refused("DependencyViolation"):
        ec2.delete_managed_prefix_list(**office)
    ec2.delete_route(**route)

    def admit(port, source):
        rule = {"IpProtocol": "tcp", "FromPort": port, "ToPort": port, "PrefixListIds": [source]}
        ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=[rule])

    group = ec2.create_security_group(VpcId=two_subnets.vpc, GroupName="api", Description="api")["GroupId"]
    with refused("InvalidPrefixListID.NotFound"):
        admit(443, {"PrefixListId": "pl-0123456789abcdef0"})
    admit(443, office)
    with refused("RulesPerSecurityGroupLimitExceeded"):
        admit(80, office)
    ec2.delete_security_group(GroupId=group)
    ec2.delete_managed_prefix_list(**office)


def test_a_local_zone_needs_an_opt_in_and_offers_less(sandbox, ec2, linux_image):
    def local(**options):
        return ec2.describe_availability_zones(**having("zone-type", "local-zone"), **options)["AvailabilityZones"]

    def launch(subnet, kind):
        ec2.run_instances(ImageId=linux_image, InstanceType=kind, SubnetId=subnet, MinCount=1, MaxCount=1)

    site, first = Site(sandbox), local(AllAvailabilityZones=True)[0]
    assert local() == [] and (first["OptInStatus"], first["ParentZoneName"]) == ("not-opted-in", "us-west-2a")
    with refused("InvalidParameterValue", "availabilityZone"):
        site.subnet("10.0.32.0/24", "-lax-1a")
    with refused("InvalidParameterValue"):
        ec2.modify_availability_zone_group(GroupName="us-west-2-lax-1", OptInStatus="not-opted-in")
    for group in ("us-west-2-lax-1", "us-west-2-phx-1"):
        ec2.modify_availability_zone_group(GroupName=group, OptInStatus="opted-in")
    eventually(lambda: len(local()) == 3)
    large, small = site.subnet("10.0.32.0/24", "-lax-1a"), site.subnet("10.0.33.0/24", "-phx-1a")

    offerings = ec2.describe_instance_type_offerings(
        LocationType="availability-zone", **having("instance-type", "m5.large")
    )
    assert [it["Location"] for it in offerings["InstanceTypeOfferings"]][:3] == [
        REGION + zone for zone in ("-lax-1a", "-lax-1b", "a")
    ]
    launch(large, "m5.large")
    with refused("Unsupported"):
        launch(small, "m5.large")
    with refused("VolumeTypeNotAvailableInZone"):
        launch(small, "t3.medium")
    address = ec2.allocate_address(Domain="vpc")["AllocationId"]
    for subnet, code in [(large, "OperationNotPermitted"), (small, "NotAvailableInZone")]:
        with refused(code):
            ec2.create_nat_gateway(SubnetId=subnet, AllocationId=address)
    with refused("InvalidParameter", "zone"):
        site.add_endpoints(large, "sts")
    gateway = ec2.create_transit_gateway()["TransitGateway"]["TransitGatewayId"]
    with refused("InvalidParameterValue", "Local Zone"):
        ec2.create_transit_gateway_vpc_attachment(TransitGatewayId=gateway, VpcId=site.vpc, SubnetIds=[large])
    with refused("UnsupportedAvailabilityZoneException"):
        site.cluster(resourcesVpcConfig={"subnetIds": [*site.subnets, large]})

    site.cluster()
    profile = {"podExecutionRoleArn": site.role("eks-fargate-pods"), "selectors": [{"namespace": "default"}]}
    with refused("InvalidParameterException", "Local Zone"):
        site.eks.create_fargate_profile(clusterName="demo", fargateProfileName="edge", subnets=[large], **profile)


def test_a_flow_log_delivers_as_its_role(sandbox, ec2):
    site = Site(sandbox)
    ec2.create_network_interface(SubnetId=site.subnets[0])
    log = {"ResourceType": "VPC", "ResourceIds": [site.vpc], "TrafficType": "ALL", "LogGroupName": "flows"}
    for wrong in ({}, {"DeliverLogsPermissionArn": site.node_role}):
        with refused("InvalidParameter"):
            ec2.create_flow_logs(**log, **wrong)
    role = site.role("vpc-flow-logs")
    ec2.create_flow_logs(**log, DeliverLogsPermissionArn=role)
    assert sandbox.calls()[-1]["needs"] == ["iam:PassRole"]
    with refused("FlowLogAlreadyExists"):
        ec2.create_flow_logs(**log, DeliverLogsPermissionArn=role)
    eventually(lambda: ec2.describe_flow_logs()["FlowLogs"][0].get("DeliverLogsErrorMessage") == "Access error")
    policy = document([{"Effect": "Allow", "Action": "logs:*", "Resource": "*"}])
    site.iam.put_role_policy(RoleName=role.split("/")[-1], PolicyName="logs", PolicyDocument=policy)
    eventually(lambda: sandbox.inventory("log-group"))
    sandbox.client("logs").delete_log_group(logGroupName="flows")
    eventually(lambda: sandbox.inventory("log-group"))


def test_a_flow_log_outlasts_its_vpc(sandbox, ec2):
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    log = {"ResourceType": "VPC", "ResourceIds": [vpc], "TrafficType": "REJECT", "LogDestinationType": "s3"}
    for arn, more in [("flows", {}), ("arn:aws:s3:::flows/AWSLogs", {}), ("arn:aws:s3:::flows", {"LogFormat": "${x}"})]:
        with refused("InvalidParameter"):
            ec2.create_flow_logs(**log, LogDestination=arn, **more)
    failed = ec2.create_flow_logs(**log, LogDestination="arn:aws:s3:::missing")
    assert failed["FlowLogIds"] == [] and failed["Unsuccessful"][0]["ResourceId"] == vpc
    request = {**log, "LogDestination": "arn:aws:s3:::flows/vpc/", "ClientToken": "once"}
    (made,) = ec2.create_flow_logs(**request)["FlowLogIds"]
    assert sandbox.calls()[-1]["needs"] == ["logs:CreateLogDelivery", "logs:DeleteLogDelivery"]
    assert ec2.create_flow_logs(**request)["FlowLogIds"] == [made]
    assert ec2.describe_flow_logs(**having("resource-id", vpc))["FlowLogs"][0]["MaxAggregationInterval"] == 600

    ec2.delete_vpc(VpcId=vpc)
    assert sandbox.inventory() == [{"kind": "vpc-flow-log", "id": made}]
    assert ec2.delete_flow_logs(FlowLogIds=[made, "fl-0"])["Unsuccessful"][0]["ResourceId"] == "fl-0"
    with refused("InvalidFlowLogId.NotFound"):
        ec2.delete_flow_logs(FlowLogIds=[made])
