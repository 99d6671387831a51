"""What a network gains after it is made: subnets, zones, routes, endpoints, rules and flow logs."""

import json
from pathlib import Path

import pytest
import yaml

from harness.eks import Site
from harness.eksact import cluster
from harness.pods import unwrapped
from harness.sandbox import REGION, eventually

STORED = json.loads((Path(__file__).parent / "stored/3/network-tags.json").read_text())
ZONES = [REGION + "a", REGION + "b"]


def subnets(ec2):
    return {it["CidrBlock"]: it for it in ec2.get_paginator("describe_subnets").paginate().search("Subnets")}


def tags(thing):
    return {it["Key"]: it["Value"] for it in thing["Tags"]}


def routes(ec2, subnet):
    (table,) = ec2.describe_route_tables(Filters=[{"Name": "association.subnet-id", "Values": [subnet]}])["RouteTables"]
    return {it.get("DestinationCidrBlock"): it for it in table["Routes"] if it["State"] == "active"}


def transit_gateway(ec2):
    made = ec2.create_transit_gateway()["TransitGateway"]["TransitGatewayId"]
    eventually(lambda: ec2.describe_transit_gateways()["TransitGateways"][0]["State"] == "available")
    return made


def exported(eksact):
    return yaml.safe_load(eksact.run("export", "--name=test", f"--region={REGION}", "--aws-only").stdout)


def test_our_vpc_takes_the_files_blocks_and_grows_by_a_zone(eksact, sandbox):
    def config(private, **more):
        public = {zone: {"cidr": f"10.0.{index}.0/24"} for index, zone in enumerate(sorted(private))}
        return cluster(vpc={"cidr": "10.0.0.0/16", "subnets": {"public": public, "private": private}}, **more)

    ec2 = sandbox.client("ec2")
    private = {ZONES[0]: {"cidr": "10.0.16.0/20", "tags": {"tier": "data"}}, ZONES[1]: {"cidr": "10.0.32.0/20"}}
    eksact.apply(config(private))
    before = subnets(ec2)
    assert before.keys() == {"10.0.0.0/24", "10.0.1.0/24", "10.0.16.0/20", "10.0.32.0/20"}
    assert tags(before["10.0.16.0/20"]).items() >= {"tier": "data", **STORED["subnet with the tag tier"]}.items()
    moved = private | {ZONES[1]: {"cidr": "10.0.64.0/20"}}
    assert "10.0.32.0/20" in unwrapped(eksact.refusal(config(moved)))

    private = private | {ZONES[0]: {"cidr": "10.0.16.0/20", "tags": {}}, REGION + "c": {"cidr": "10.0.48.0/20"}}
    group = {"name": "web", "privateNetworking": True, "availabilityZones": [REGION + "c"], "desiredCapacity": 1}
    grown = config(private, managedNodeGroups=[group])
    eksact.apply(grown)
    after = subnets(ec2)
    assert all(after[block]["SubnetId"] == it["SubnetId"] for block, it in before.items())
    assert "tier" not in tags(after["10.0.16.0/20"])
    live = sandbox.client("eks").describe_nodegroup(clusterName="test", nodegroupName="web")["nodegroup"]
    assert live["subnets"] == [after["10.0.48.0/20"]["SubnetId"]]
    assert "NatGatewayId" in routes(ec2, live["subnets"][0])["0.0.0.0/0"]
    assert eksact.changes(grown) == eksact.changes(exported(eksact), "--prune") == []
    eksact.destroy(grown)
    assert sandbox.inventory() == []


@pytest.mark.parametrize("whose", ["ours", "theirs"])
def test_routes_endpoints_rules_and_flow_logs_come_and_go(eksact, sandbox, whose):
    ec2, base = sandbox.client("ec2"), {}
    if whose == "theirs":
        site = Site(sandbox)
        added = {"az": ZONES[0], "cidr": "10.1.0.0/24", "create": True}
        public = {"a": {"id": site.subnets[0]}, "b": {"id": site.subnets[1]}, "added": added}
        base = {"secondaryCIDRs": ["10.1.0.0/16"], "subnets": {"public": public}}
    gateway = transit_gateway(ec2)
    more = {
        "routes": [{"destination": "172.31.0.0/16", "target": gateway, "subnets": "all"}],
        "endpoints": ["s3", "sts"],
        "securityGroupRules": [{"protocol": "tcp", "fromPort": 9100, "cidr": "172.31.0.0/16"}],
        "flowLogs": {"trafficType": "REJECT"},
    }

    def found():
        network = sandbox.client("eks").describe_cluster(name="test")["cluster"]["resourcesVpcConfig"]
        (group,) = ec2.describe_security_groups(GroupIds=[network["clusterSecurityGroupId"]])["SecurityGroups"]
        return (
            {routes(ec2, it).get("172.31.0.0/16", {}).get("TransitGatewayId") for it in network["subnetIds"]} - {None},
            sorted(it["ServiceName"].split(".")[-1] for it in ec2.describe_vpc_endpoints()["VpcEndpoints"]),
            [(it["FromPort"], it["IpRanges"][0]["CidrIp"]) for it in group["IpPermissions"] if it["IpRanges"]],
            [(it["TrafficType"], it["DeliverLogsStatus"]) for it in ec2.describe_flow_logs()["FlowLogs"]],
        )

    whole = cluster(vpc=base | more)
    if whose == "theirs":
        assert "is not attached" in unwrapped(eksact.refusal(whole))
        ec2.create_transit_gateway_vpc_attachment(TransitGatewayId=gateway, VpcId=site.vpc, SubnetIds=site.subnets)
    before = sandbox.inventory()
    eksact.apply(whole)
    assert found() == ({gateway}, ["s3", "sts"], [(9100, "172.31.0.0/16")], [("REJECT", "SUCCESS")])
    assert all(tags(it).items() >= STORED["endpoint"].items() for it in ec2.describe_vpc_endpoints()["VpcEndpoints"])
    assert whose == "theirs" or tags(ec2.describe_vpcs()["Vpcs"][0]).items() >= STORED["vpc"].items()
    assert eksact.changes(whole) == eksact.changes(cluster(), "--prune") == []
    assert exported(eksact)["vpc"].keys() >= more.keys()

    eksact.apply(cluster(vpc=base | {key: [] for key in more} | {"flowLogs": {"enabled": False}}), "--prune")
    assert found() == (set(), [], [], [])
    eksact.apply(whole)
    eksact.destroy(whole)
    assert [it for it in sandbox.inventory() if it["kind"] != "log-group"] == before


NEEDED = ["ec2", "ecr.api", "ecr.dkr", "s3"]
PRIVATE = {"name": "web", "privateNetworking": True, "desiredCapacity": 1}


def test_the_old_way_out_stays_until_the_new_one_works(eksact, sandbox):
    def config(nat, endpoints):
        vpc = {"nat": {"gateway": nat}, "endpoints": endpoints}
        return cluster(availabilityZones=ZONES, vpc=vpc, managedNodeGroups=[PRIVATE])

    eksact.apply(config("Single", []))
    for action, new in [("CreateVpcEndpoint", config("Disable", NEEDED)), ("CreateNatGateway", config("Single", []))]:
        sandbox.fault(f"deny=ec2:{action}")
        since = len(sandbox.calls())
        eksact.apply(new, "--skip-preflight", code=1)
        assert [it for it in sandbox.writes(since) if it["action"].startswith("ec2:Delete")] == []
        sandbox.fault("clear")
        eksact.apply(new)


def test_a_new_zone_of_a_private_cluster_gets_its_endpoints_and_a_pod_range_need_not_reach_it(eksact, sandbox):
    vpc = {"endpoints": ["logs"], "extraPodCIDRs": ["100.64.0.0/16"]}
    eksact.apply(cluster(availabilityZones=ZONES, privateCluster={"enabled": True}, vpc=vpc))
    eksact.apply(cluster(availabilityZones=[*ZONES, REGION + "c"], vpc=vpc))
    eksact.apply(cluster(managedNodeGroups=[PRIVATE | {"availabilityZones": [REGION + "c"]}]))
    endpoints = sandbox.client("ec2").describe_vpc_endpoints()["VpcEndpoints"]
    assert {len(it["RouteTableIds"] or it["SubnetIds"]) for it in endpoints} == {3}


def test_anothers_gateway_endpoint_serves_only_its_own_tables(eksact, sandbox):
    site = Site(sandbox)
    closed = [site.subnet(f"10.0.{96 + 16 * index}.0/20", zone, public=False) for index, zone in enumerate("ab")]
    site.add_endpoints(closed[0], "ec2", "ecr.api", "ecr.dkr")
    site.ec2.create_vpc_endpoint(VpcId=site.vpc, ServiceName=f"com.amazonaws.{REGION}.s3", RouteTableIds=[site.table])
    eventually(lambda: all(it["State"] == "available" for it in site.ec2.describe_vpc_endpoints()["VpcEndpoints"]))
    vpc = {"subnets": {"private": {zone: {"id": it} for zone, it in zip(ZONES, closed, strict=True)}}}
    assert "no VPC endpoint for s3" in unwrapped(eksact.refusal(cluster(vpc=vpc, managedNodeGroups=[PRIVATE])))
    mended = cluster(vpc=vpc | {"endpoints": ["s3"]}, managedNodeGroups=[PRIVATE])
    eksact.apply(mended)
    assert eksact.changes(mended) == []


def test_destroy_keeps_the_route_endpoint_and_block_that_a_neighbour_may_need(eksact, sandbox):
    site = Site(sandbox)
    gateway, public = transit_gateway(site.ec2), {"a": {"id": site.subnets[0]}, "b": {"id": site.subnets[1]}}
    site.ec2.create_transit_gateway_vpc_attachment(TransitGatewayId=gateway, VpcId=site.vpc, SubnetIds=site.subnets)
    vpc = {
        "secondaryCIDRs": ["10.1.0.0/16"],
        "subnets": {"public": public | {"c": {"az": REGION + "c", "cidr": "10.1.0.0/24", "create": True}}},
        "routes": [{"destination": "172.31.0.0/16", "target": gateway, "subnets": "all"}],
        "endpoints": ["sts"],
    }
    eksact.apply(cluster(vpc=vpc))
    site.cluster("neighbour")
    kept = {it["kind"] for it in eksact.destroy(None, "-o", "json").json()["kept"]}
    assert kept >= {"route", "vpc-endpoint", "subnet", "vpc-block"}
    assert routes(site.ec2, site.subnets[0])["172.31.0.0/16"]["TransitGatewayId"] == gateway


def test_a_new_pod_range_rolls_each_node_once_and_the_next_prune_takes_the_old_subnets(eksact, sandbox):
    def config(cidr):
        return cluster(
            availabilityZones=ZONES, vpcCni={"customNetworking": {"cidr": cidr}}, managedNodeGroups=[PRIVATE]
        )

    eksact.apply(config("100.64.0.0/16"))
    since = len(sandbox.calls())
    eksact.apply(config("100.65.0.0/16"), "--prune")
    assert [it["operation"] for it in sandbox.writes(since)].count("UpdateNodegroupVersion") == 1
    eksact.apply(config("100.65.0.0/16"), "--prune")
    assert {it for it in subnets(sandbox.client("ec2")) if it.startswith("100.")} == {
        "100.65.0.0/17",
        "100.65.128.0/17",
    }
