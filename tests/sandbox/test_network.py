import ipaddress

import pytest

from harness.sandbox import REGION, eventually, refused

ANYWHERE = "0.0.0.0/0"


def named(name, *values):
    return [{"Name": name, "Values": list(values)}]


def free_addresses(ec2, subnet):
    return ec2.describe_subnets(SubnetIds=[subnet])["Subnets"][0]["AvailableIpAddressCount"]


def group(ec2, vpc, name):
    return ec2.create_security_group(VpcId=vpc, GroupName=name, Description=name)["GroupId"]


def attachment_once(ec2, state):
    listed = ec2.describe_transit_gateway_vpc_attachments
    return eventually(lambda: listed(Filters=named("state", state))["TransitGatewayVpcAttachments"])[0]


def internet_gateway(ec2, vpc):
    gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
    return gateway


def nat_in_state(ec2, nat, state):
    return eventually(
        lambda: ec2.describe_nat_gateways(NatGatewayIds=[nat], Filter=named("state", state))["NatGateways"]
    )[0]


def routes(ec2, table):
    return ec2.describe_route_tables(RouteTableIds=[table])["RouteTables"][0]["Routes"]


@pytest.mark.parametrize(
    ("primary", "accepted", "rejected"),
    [
        ("10.0.0.0/16", ["100.64.0.0/16", "10.2.0.0/16"], ["192.168.0.0/16", "172.16.0.0/16", "198.19.0.0/16"]),
        ("10.1.0.0/16", ["10.2.0.0/16"], ["10.0.0.0/20", "100.64.0.0/10"]),
        ("172.16.0.0/16", ["172.17.0.0/16"], ["172.31.0.0/16", "10.0.0.0/16"]),
        ("100.64.0.0/16", ["100.65.0.0/16"], ["10.0.0.0/16"]),
    ],
)
def test_secondary_blocks_follow_the_association_rules(ec2, primary, accepted, rejected):
    vpc = ec2.create_vpc(CidrBlock=primary)["Vpc"]["VpcId"]
    for block in rejected:
        with refused("InvalidVpc.Range"):
            ec2.associate_vpc_cidr_block(VpcId=vpc, CidrBlock=block)
    for block in accepted:
        ec2.associate_vpc_cidr_block(VpcId=vpc, CidrBlock=block)
    with refused("CidrConflict"):
        ec2.associate_vpc_cidr_block(VpcId=vpc, CidrBlock=accepted[0])
    blocks = ec2.describe_vpcs()["Vpcs"][0]["CidrBlockAssociationSet"]
    assert [block["CidrBlock"] for block in blocks] == [primary, *accepted]


def test_a_subnet_needs_an_associated_block_and_a_range_of_its_own(sandbox, ec2, two_subnets):
    sandbox.fault("slow=ec2:AssociateVpcCidrBlock:1h")
    ec2.associate_vpc_cidr_block(VpcId=two_subnets.vpc, CidrBlock="100.64.0.0/16")
    for block, code in [("100.64.0.0/20", "Range"), ("10.0.9.0/29", "Range"), ("10.0.0.0/20", "Conflict")]:
        with refused(f"InvalidSubnet.{code}"):
            ec2.create_subnet(VpcId=two_subnets.vpc, CidrBlock=block)
    with refused("InvalidParameterValue", "us-west-2a"):
        ec2.create_subnet(VpcId=two_subnets.vpc, CidrBlock="10.0.9.0/24", AvailabilityZone="eu-west-1a")


def test_vpc_attributes_change_one_at_a_time(ec2, two_subnets):
    on = {"Value": True}

    def hostnames():
        return ec2.describe_vpc_attribute(VpcId=two_subnets.vpc, Attribute="enableDnsHostnames")["EnableDnsHostnames"]

    with refused("InvalidParameterCombination"):
        ec2.modify_vpc_attribute(VpcId=two_subnets.vpc, EnableDnsHostnames=on, EnableDnsSupport=on)
    assert hostnames() != on
    ec2.modify_vpc_attribute(VpcId=two_subnets.vpc, EnableDnsHostnames=on)
    assert hostnames() == on


def test_default_quotas_hold_until_they_are_raised(sandbox, ec2):
    creates = {
        "VpcLimitExceeded": lambda: ec2.create_vpc(CidrBlock="10.0.0.0/16"),
        "InternetGatewayLimitExceeded": ec2.create_internet_gateway,
        "AddressLimitExceeded": ec2.allocate_address,
    }
    for code, create in creates.items():
        for _ in range(5):
            create()
        with refused(code):
            create()
    sandbox.control("quota", name="addresses", value=6)
    ec2.allocate_address()
    attribute = ec2.describe_account_attributes(AttributeNames=["vpc-max-elastic-ips"])["AccountAttributes"]
    assert attribute[0]["AttributeValues"] == [{"AttributeValue": "6"}]


def test_a_network_comes_apart_only_in_order(sandbox, ec2, two_subnets):
    vpc, public, private = two_subnets.vpc, two_subnets.first, two_subnets.second
    gateway, address = internet_gateway(ec2, vpc), ec2.allocate_address()["AllocationId"]
    nat = ec2.create_nat_gateway(SubnetId=public, AllocationId=address)["NatGateway"]["NatGatewayId"]
    table = ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]
    ec2.associate_route_table(RouteTableId=table, SubnetId=private)
    ec2.create_route(RouteTableId=table, DestinationCidrBlock=ANYWHERE, NatGatewayId=nat)
    nat_in_state(ec2, nat, "available")

    steps = [
        ("DependencyViolation", lambda: ec2.detach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)),
        ("DependencyViolation", lambda: ec2.delete_internet_gateway(InternetGatewayId=gateway)),
        ("InvalidIPAddress.InUse", lambda: ec2.release_address(AllocationId=address)),
        ("DependencyViolation", lambda: ec2.delete_subnet(SubnetId=public)),
        ("DependencyViolation", lambda: ec2.delete_route_table(RouteTableId=table)),
        ("DependencyViolation", lambda: ec2.delete_vpc(VpcId=vpc)),
    ]
    for code, step in steps:
        with refused(code):
            step()

    ec2.delete_nat_gateway(NatGatewayId=nat)
    nat_in_state(ec2, nat, "deleted")
    assert [route["State"] for route in routes(ec2, table)] == ["active", "blackhole"]
    ec2.delete_subnet(SubnetId=private)
    for _, step in steps:
        step()
    assert sandbox.inventory() == []


def test_a_nat_gateway_with_no_internet_gateway_is_accepted_and_then_fails(ec2, two_subnets):
    address = ec2.allocate_address()["AllocationId"]
    nat = ec2.create_nat_gateway(SubnetId=two_subnets.first, AllocationId=address)["NatGateway"]
    assert nat["State"] == "pending"
    assert nat_in_state(ec2, nat["NatGatewayId"], "failed")["FailureCode"] == "Gateway.NotAttached"


def test_a_client_token_repeats_its_result_and_refuses_other_parameters(ec2, two_subnets):
    first, again = (ec2.create_route_table(VpcId=two_subnets.vpc, ClientToken="t")["RouteTable"] for _ in range(2))
    assert first == again
    with refused("IdempotentParameterMismatch"):
        ec2.create_route_table(VpcId="vpc-0123456789abcdef0", ClientToken="t")


def test_routes_need_a_target_in_the_vpc_and_are_made_once(ec2, two_subnets):
    table = ec2.create_route_table(VpcId=two_subnets.vpc)["RouteTable"]["RouteTableId"]
    route = {"RouteTableId": table, "DestinationCidrBlock": ANYWHERE}
    loose = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    with refused("InvalidParameterValue", "different networks"):
        ec2.create_route(GatewayId=loose, **route)
    transit = ec2.create_transit_gateway()["TransitGateway"]["TransitGatewayId"]
    with refused("InvalidTransitGatewayID.NotFound"):
        ec2.create_route(TransitGatewayId=transit, **route)

    ec2.create_route(GatewayId=internet_gateway(ec2, two_subnets.vpc), **route)
    ec2.create_transit_gateway_vpc_attachment(
        TransitGatewayId=transit, VpcId=two_subnets.vpc, SubnetIds=[two_subnets.first]
    )
    attachment_once(ec2, "available")
    with refused("RouteAlreadyExists"):
        ec2.create_route(TransitGatewayId=transit, **route)
    ec2.replace_route(TransitGatewayId=transit, **route)
    assert routes(ec2, table)[1]["TransitGatewayId"] == transit

    ec2.associate_route_table(RouteTableId=table, SubnetId=two_subnets.first)
    with refused("Resource.AlreadyAssociated"):
        ec2.associate_route_table(RouteTableId=table, SubnetId=two_subnets.first)


def test_ipv6_subnets_are_carved_from_the_block_that_amazon_gives(ec2):
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16", AmazonProvidedIpv6CidrBlock=True)["Vpc"]["VpcId"]

    def associated():
        block = ec2.describe_vpcs()["Vpcs"][0]["Ipv6CidrBlockAssociationSet"][0]
        return block["Ipv6CidrBlockState"]["State"] == "associated" and block["Ipv6CidrBlock"]

    block = str(next(ipaddress.ip_network(eventually(associated)).subnets(new_prefix=64)))
    ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.0.0/24", Ipv6CidrBlock=block)
    with refused("InvalidSubnet.Conflict"):
        ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.1.0/24", Ipv6CidrBlock=block)


def test_a_subnet_keeps_five_addresses_and_then_runs_out(ec2, two_subnets):
    subnet = ec2.create_subnet(VpcId=two_subnets.vpc, CidrBlock="10.0.9.0/28")["Subnet"]["SubnetId"]
    interface = ec2.create_network_interface(SubnetId=subnet, SecondaryPrivateIpAddressCount=10)["NetworkInterface"]
    addresses = {entry["PrivateIpAddress"] for entry in interface["PrivateIpAddresses"]}
    assert addresses == {f"10.0.9.{host}" for host in range(4, 15)}
    assert free_addresses(ec2, subnet) == 0
    with refused("InsufficientFreeAddressesInSubnet"):
        ec2.create_network_interface(SubnetId=subnet)


def test_a_fragmented_subnet_has_free_addresses_but_no_prefix(sandbox, ec2, two_subnets):
    for block in range(16):
        ec2.create_network_interface(SubnetId=two_subnets.first, PrivateIpAddress=f"10.0.0.{block * 16 + 8}")
    assert free_addresses(ec2, two_subnets.first) == 235
    with refused("InsufficientCidrBlocks"):
        ec2.create_network_interface(SubnetId=two_subnets.first, Ipv4PrefixCount=1)
    assert len(sandbox.inventory("network-interface")) == 16


def test_a_reservation_keeps_single_addresses_out_of_prefix_space(ec2, two_subnets):
    subnet, reserved = two_subnets.first, ipaddress.ip_network("10.0.0.128/25")
    ec2.create_subnet_cidr_reservation(SubnetId=subnet, Cidr=str(reserved), ReservationType="prefix")
    listed = ec2.get_subnet_cidr_reservations(SubnetId=subnet)["SubnetIpv4CidrReservations"]
    assert [entry["Cidr"] for entry in listed] == [str(reserved)]
    singles = ec2.create_network_interface(SubnetId=subnet, SecondaryPrivateIpAddressCount=40)["NetworkInterface"]
    assert not any(
        ipaddress.ip_address(entry["PrivateIpAddress"]) in reserved for entry in singles["PrivateIpAddresses"]
    )
    prefixes = ec2.create_network_interface(SubnetId=subnet, Ipv4PrefixCount=7)["NetworkInterface"]["Ipv4Prefixes"]
    assert [ipaddress.ip_network(entry["Ipv4Prefix"]).subnet_of(reserved) for entry in prefixes] == [True] * 7


def test_a_group_stays_while_an_interface_or_another_groups_rule_names_it(ec2, two_subnets):
    web, database = group(ec2, two_subnets.vpc, "web"), group(ec2, two_subnets.vpc, "database")
    permission = {"IpProtocol": "tcp", "FromPort": 5432, "ToPort": 5432, "UserIdGroupPairs": [{"GroupId": web}]}
    rule = {"GroupId": database, "IpPermissions": [permission]}
    ec2.authorize_security_group_ingress(**rule)
    with refused("InvalidPermission.Duplicate"):
        ec2.authorize_security_group_ingress(**rule)
    with refused("DependencyViolation"):
        ec2.delete_security_group(GroupId=web)

    (shown,) = ec2.describe_security_groups(Filters=named("ip-permission.group-id", web))["SecurityGroups"]
    ec2.revoke_security_group_ingress(GroupId=database, IpPermissions=shown["IpPermissions"])
    with refused("InvalidPermission.NotFound"):
        ec2.revoke_security_group_ingress(**rule)

    interface = ec2.create_network_interface(SubnetId=two_subnets.first, Groups=[web])["NetworkInterface"]
    with refused("DependencyViolation"):
        ec2.delete_security_group(GroupId=web)
    ec2.delete_network_interface(NetworkInterfaceId=interface["NetworkInterfaceId"])
    ec2.delete_security_group(GroupId=web)


def test_a_new_group_lets_all_traffic_out_and_its_texts_are_checked(ec2, two_subnets):
    web = group(ec2, two_subnets.vpc, "web")
    (rule,) = ec2.describe_security_group_rules(Filters=named("group-id", web))["SecurityGroupRules"]
    assert (rule["IsEgress"], rule["IpProtocol"], rule["CidrIpv4"]) == (True, "-1", ANYWHERE)
    for name, code in [
        ("WEB", "InvalidGroup.Duplicate"),
        ("sg-1", "InvalidParameterValue"),
        ("it's", "InvalidParameterValue"),
    ]:
        with refused(code):
            group(ec2, two_subnets.vpc, name)


def test_tags_filter_by_wildcard_and_are_deleted_by_value(ec2, two_subnets):
    ec2.create_tags(
        Resources=[two_subnets.first], Tags=[{"Key": "cluster", "Value": "demo"}, {"Key": "a&b", "Value": "<"}]
    )
    ec2.create_tags(Resources=[two_subnets.second], Tags=[{"Key": "cluster", "Value": "demo-2"}])

    def tagged(value):
        return {subnet["SubnetId"] for subnet in ec2.describe_subnets(Filters=named("tag:cluster", value))["Subnets"]}

    assert tagged("demo") == {two_subnets.first}
    assert tagged("demo*") == {two_subnets.first, two_subnets.second}
    ec2.delete_tags(Resources=[two_subnets.first, two_subnets.second], Tags=[{"Key": "cluster", "Value": "demo"}])
    assert {(tag["Key"], tag["Value"]) for tag in ec2.describe_tags()["Tags"]} == {("a&b", "<"), ("cluster", "demo-2")}

    with refused("InvalidParameterValue", "reserved"):
        ec2.create_tags(Resources=[two_subnets.vpc], Tags=[{"Key": "aws:own", "Value": ""}])
    with refused("TagLimitExceeded"):
        ec2.create_tags(Resources=[two_subnets.first], Tags=[{"Key": str(n), "Value": ""} for n in range(50)])
    with refused("InvalidParameterValue", "taggable"):
        ec2.create_internet_gateway(TagSpecifications=[{"ResourceType": "vpc", "Tags": [{"Key": "a", "Value": "b"}]}])


def test_an_interface_endpoint_needs_vpc_dns_and_holds_its_subnet(sandbox, ec2, two_subnets):
    request = {
        "VpcId": two_subnets.vpc,
        "VpcEndpointType": "Interface",
        "ServiceName": f"com.amazonaws.{REGION}.ecr.api",
        "SubnetIds": [two_subnets.first],
    }
    with refused("InvalidParameter", "enableDnsHostnames"):
        ec2.create_vpc_endpoint(**request)
    ec2.modify_vpc_attribute(VpcId=two_subnets.vpc, EnableDnsHostnames={"Value": True})
    endpoint = ec2.create_vpc_endpoint(**request)["VpcEndpoint"]
    with refused("InvalidParameter", "conflicting DNS"):
        ec2.create_vpc_endpoint(**request)
    with refused("DependencyViolation"):
        ec2.delete_subnet(SubnetId=two_subnets.first)

    assert ec2.delete_vpc_endpoints(VpcEndpointIds=[endpoint["VpcEndpointId"]])["Unsuccessful"] == []
    eventually(lambda: not sandbox.inventory("network-interface"))
    assert len(ec2.delete_vpc_endpoints(VpcEndpointIds=[endpoint["VpcEndpointId"]])["Unsuccessful"]) == 1


def test_a_gateway_endpoint_adds_a_route_to_its_tables(ec2, two_subnets):
    table = ec2.create_route_table(VpcId=two_subnets.vpc)["RouteTable"]["RouteTableId"]
    endpoint = ec2.create_vpc_endpoint(VpcId=two_subnets.vpc, ServiceName=f"com.amazonaws.{REGION}.s3")["VpcEndpoint"]
    ec2.modify_vpc_endpoint(VpcEndpointId=endpoint["VpcEndpointId"], AddRouteTableIds=[table])
    assert routes(ec2, table)[1]["GatewayId"] == endpoint["VpcEndpointId"]


def test_an_interface_of_another_service_is_out_of_reach_until_it_is_let_go(sandbox, ec2, two_subnets):
    held = sandbox.control("plant-interface", subnet=two_subnets.first, requester="amazon-rds")["id"]
    late = sandbox.control("plant-interface", subnet=two_subnets.first, requester="amazon-rds", detaches_after=0.1)[
        "id"
    ]
    eventually(lambda: ec2.describe_network_interfaces(Filters=named("status", "available"))["NetworkInterfaces"])
    ec2.delete_network_interface(NetworkInterfaceId=late)

    (shown,) = ec2.describe_network_interfaces()["NetworkInterfaces"]
    with refused("OperationNotPermitted"):
        ec2.detach_network_interface(AttachmentId=shown["Attachment"]["AttachmentId"], Force=True)
    with refused("InvalidParameterValue", "in use"):
        ec2.delete_network_interface(NetworkInterfaceId=held)


def test_changes_to_subnets_blocks_and_routes_can_be_undone(ec2, two_subnets):
    vpc, subnet = two_subnets.vpc, two_subnets.first
    ec2.modify_subnet_attribute(SubnetId=subnet, MapPublicIpOnLaunch={"Value": True})
    assert len(ec2.describe_subnets(Filters=named("map-public-ip-on-launch", "true"))["Subnets"]) == 1

    extra = ec2.associate_vpc_cidr_block(VpcId=vpc, CidrBlock="10.2.0.0/16")["CidrBlockAssociation"]["AssociationId"]
    ec2.disassociate_vpc_cidr_block(AssociationId=extra)
    (primary,) = ec2.describe_vpcs()["Vpcs"][0]["CidrBlockAssociationSet"]
    with refused("OperationNotPermitted"):
        ec2.disassociate_vpc_cidr_block(AssociationId=primary["AssociationId"])

    old, new = (ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"] for _ in range(2))
    association = ec2.associate_route_table(RouteTableId=old, SubnetId=subnet)["AssociationId"]
    moved = ec2.replace_route_table_association(AssociationId=association, RouteTableId=new)["NewAssociationId"]
    with refused("InvalidAssociationID.NotFound"):
        ec2.disassociate_route_table(AssociationId=association)
    ec2.disassociate_route_table(AssociationId=moved)
    assert ec2.describe_route_tables(Filters=named("association.subnet-id", subnet))["RouteTables"] == []

    egress = ec2.create_egress_only_internet_gateway(VpcId=vpc)["EgressOnlyInternetGateway"]
    target = {"EgressOnlyInternetGatewayId": egress["EgressOnlyInternetGatewayId"]}
    route = {"RouteTableId": new, "DestinationIpv6CidrBlock": "::/0"}
    ec2.create_route(**route, **target)
    assert ec2.describe_egress_only_internet_gateways()["EgressOnlyInternetGateways"] == [egress]
    ec2.delete_egress_only_internet_gateway(**target)
    ec2.delete_route(**route)
    with refused("InvalidRoute.NotFound"):
        ec2.delete_route(**route)


def test_egress_rules_are_described_and_revoked_by_id_or_by_content(ec2, two_subnets):
    web = group(ec2, two_subnets.vpc, "web")
    ec2.revoke_security_group_egress(
        GroupId=web, IpPermissions=[{"IpProtocol": "-1", "IpRanges": [{"CidrIp": ANYWHERE}]}]
    )
    https = {"IpProtocol": "6", "FromPort": 443, "ToPort": 443, "IpRanges": [{"CidrIp": ANYWHERE}]}
    rule = ec2.authorize_security_group_egress(GroupId=web, IpPermissions=[https])["SecurityGroupRules"][0][
        "SecurityGroupRuleId"
    ]
    described = [{"SecurityGroupRuleId": rule, "Description": "out"}]
    ec2.update_security_group_rule_descriptions_egress(GroupId=web, SecurityGroupRuleDescriptions=described)
    (shown,) = ec2.describe_security_groups(GroupIds=[web])["SecurityGroups"][0]["IpPermissionsEgress"]
    assert (shown["IpProtocol"], shown["IpRanges"]) == ("tcp", [{"CidrIp": ANYWHERE, "Description": "out"}])
    with refused("InvalidSecurityGroupRuleId.NotFound"):
        ec2.revoke_security_group_ingress(GroupId=web, SecurityGroupRuleIds=[rule])
    ec2.revoke_security_group_egress(GroupId=web, SecurityGroupRuleIds=[rule])


def test_gateways_addresses_and_endpoints_are_found_by_their_filters(ec2, two_subnets):
    vpc, s3 = two_subnets.vpc, f"com.amazonaws.{REGION}.s3"
    gateway = internet_gateway(ec2, vpc)
    (found,) = ec2.describe_internet_gateways(Filters=named("attachment.vpc-id", vpc))["InternetGateways"]
    assert (found["InternetGatewayId"], found["Attachments"][0]["State"]) == (gateway, "available")

    tags = [{"ResourceType": "elastic-ip", "Tags": [{"Key": "for", "Value": "nat"}]}]
    address = ec2.allocate_address(Domain="vpc", TagSpecifications=tags)["AllocationId"]
    ec2.create_nat_gateway(SubnetId=two_subnets.first, AllocationId=address)
    (found,) = ec2.describe_addresses(Filters=named("tag:for", "nat"))["Addresses"]
    assert found["AllocationId"] == address
    with refused("AuthFailure"):
        ec2.disassociate_address(AssociationId=found["AssociationId"])

    services = ec2.describe_vpc_endpoint_services(ServiceNames=[s3])["ServiceDetails"]
    assert {it["ServiceType"][0]["ServiceType"] for it in services} == {"Gateway", "Interface"}
    ec2.create_vpc_endpoint(VpcId=vpc, ServiceName=s3)
    eventually(lambda: ec2.describe_vpc_endpoints(Filters=named("vpc-endpoint-state", "available"))["VpcEndpoints"])
    assert len(ec2.describe_prefix_lists(Filters=named("prefix-list-name", s3))["PrefixLists"]) == 1
    assert len(ec2.describe_network_acls(Filters=named("vpc-id", vpc))["NetworkAcls"][0]["Associations"]) == 2


def test_a_network_acl_keeps_one_entry_for_each_number_and_goes_with_its_vpc(ec2):
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    acl = ec2.describe_network_acls()["NetworkAcls"][0]["NetworkAclId"]
    place = {"NetworkAclId": acl, "Egress": False, "RuleNumber": 100}
    entry = {"Protocol": "6", "RuleAction": "deny", "Ipv6CidrBlock": "::/0"}
    ports = {"PortRange": {"From": 22, "To": 22}}
    with refused("NetworkAclEntryAlreadyExists"):
        ec2.create_network_acl_entry(**place, **entry, **ports)
    ec2.delete_network_acl_entry(**place)
    with refused("InvalidNetworkAclEntry.NotFound"):
        ec2.delete_network_acl_entry(**place)
    with refused("InvalidParameterValue", "32766"):
        ec2.delete_network_acl_entry(**place | {"RuleNumber": 32767})
    with refused("MissingParameter", "PortRange"):
        ec2.create_network_acl_entry(**place, **entry)
    ec2.create_network_acl_entry(**place, **entry, **ports)
    ec2.create_tags(Resources=[acl], Tags=[{"Key": "Name", "Value": "main"}])
    (found,) = ec2.describe_network_acls(Filters=named("tag:Name", "main"))["NetworkAcls"]
    assert found["Entries"][0] == {"Egress": False, "RuleNumber": 100, **entry, **ports}
    ec2.delete_vpc(VpcId=vpc)
    assert ec2.describe_network_acls()["NetworkAcls"] == ec2.describe_tags()["Tags"] == []


def test_a_transit_gateway_goes_after_its_attachments(sandbox, ec2, two_subnets):
    before = sandbox.inventory()
    gateway = {"TransitGatewayId": ec2.create_transit_gateway()["TransitGateway"]["TransitGatewayId"]}
    ec2.create_transit_gateway_vpc_attachment(VpcId=two_subnets.vpc, SubnetIds=[two_subnets.first], **gateway)
    with refused("IncorrectState"):
        ec2.delete_transit_gateway(**gateway)
    assert ec2.describe_transit_gateways()["TransitGateways"][0]["State"] == "available"
    attachment = attachment_once(ec2, "available")
    ec2.delete_transit_gateway_vpc_attachment(TransitGatewayAttachmentId=attachment["TransitGatewayAttachmentId"])
    attachment_once(ec2, "deleted")
    ec2.delete_transit_gateway(**gateway)
    assert sandbox.inventory() == before
