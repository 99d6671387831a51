import json

import pytest

from harness.eks import Site
from harness.sandbox import eventually, refused

STACK = {"StackName": "network"}
IAM = {"Capabilities": ["CAPABILITY_IAM"]}


def template_of(resources, **sections):
    return {"Resources": {name: {"Type": f"AWS::{kind}"} for name, (kind, _) in resources.items()}, **sections}


def plant(sandbox, name, resources, protected=False, **sections):
    ids = {name: physical for name, (_, physical) in resources.items()}
    template = template_of(resources, **sections)
    return sandbox.control(
        "plant-stack", name=name, template=template, resources=ids, termination_protection=protected
    )["id"]


@pytest.fixture
def stacks(sandbox):
    return sandbox.client("cloudformation")


@pytest.fixture
def resources(sandbox, ec2, two_subnets):
    vpc, iam = two_subnets.vpc, sandbox.client("iam")
    gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
    address = ec2.allocate_address()
    nat = ec2.create_nat_gateway(SubnetId=two_subnets.first, AllocationId=address["AllocationId"])["NatGateway"][
        "NatGatewayId"
    ]
    table = ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]
    ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", GatewayId=gateway)
    association = ec2.associate_route_table(RouteTableId=table, SubnetId=two_subnets.first)["AssociationId"]
    statement = {"Effect": "Allow", "Principal": {"Service": "eks.amazonaws.com"}, "Action": "sts:AssumeRole"}
    iam.create_role(RoleName="service", AssumeRolePolicyDocument=json.dumps({"Statement": [statement]}))
    iam.attach_role_policy(RoleName="service", PolicyArn="arn:aws:iam::aws:policy/AmazonEKSClusterPolicy")
    return {
        "VPC": ("EC2::VPC", vpc),
        "First": ("EC2::Subnet", two_subnets.first),
        "Second": ("EC2::Subnet", two_subnets.second),
        "Gateway": ("EC2::InternetGateway", gateway),
        "Attachment": ("EC2::VPCGatewayAttachment", f"IGW|{vpc}"),
        "Address": ("EC2::EIP", address["PublicIp"]),
        "Nat": ("EC2::NatGateway", nat),
        "Table": ("EC2::RouteTable", table),
        "Route": ("EC2::Route", f"{table}|0.0.0.0/0"),
        "Association": ("EC2::SubnetRouteTableAssociation", association),
        "Role": ("IAM::Role", "service"),
    }


def settled(stacks, stack):
    def at_rest():
        (shown,) = stacks.describe_stacks(StackName=stack)["Stacks"]
        return "IN_PROGRESS" not in shown["StackStatus"] and shown

    return eventually(at_rest)


def test_deleting_a_stack_really_deletes_its_resources_once_it_is_unprotected(sandbox, ec2, stacks, resources):
    stack = plant(sandbox, "network", resources, protected=True)
    assert (
        len(
            ec2.describe_addresses(Filters=[{"Name": "tag:aws:cloudformation:stack-name", "Values": ["network"]}])[
                "Addresses"
            ]
        )
        == 1
    )
    listed = (
        stacks.get_paginator("list_stack_resources").paginate(**STACK).build_full_result()["StackResourceSummaries"]
    )
    assert {it["LogicalResourceId"] for it in listed} == set(resources)
    assert stacks.describe_stack_resources(PhysicalResourceId="service")["StackResources"][0]["StackId"] == stack

    with refused("ValidationError", "TerminationProtection"):
        stacks.delete_stack(**STACK)
    stacks.update_termination_protection(EnableTerminationProtection=False, **STACK)
    stacks.delete_stack(**STACK)
    assert settled(stacks, stack)["StackStatus"] == "DELETE_COMPLETE"
    assert sandbox.inventory() == []
    with refused("ValidationError", "does not exist"):
        stacks.describe_stacks(**STACK)
    assert [it["StackStatus"] for it in stacks.list_stacks()["StackSummaries"]] == ["DELETE_COMPLETE"]


def test_retained_resources_outlive_their_stack_with_its_tags(sandbox, ec2, stacks, resources):
    before = sandbox.inventory()
    stack = plant(sandbox, "network", resources)
    template = stacks.get_template(**STACK)["TemplateBody"]
    for resource in template["Resources"].values():
        resource["DeletionPolicy"] = "Retain"
    with refused("ValidationError", "No updates are to be performed"):
        stacks.update_stack(TemplateBody=json.dumps(template), **IAM, **STACK)
    template["Resources"]["VPC"]["Metadata"] = {"released": True}
    with refused("InsufficientCapabilitiesException"):
        stacks.update_stack(TemplateBody=json.dumps(template), **STACK)
    stacks.update_stack(TemplateBody=json.dumps(template), **IAM, **STACK)
    assert settled(stacks, stack)["StackStatus"] == "UPDATE_COMPLETE"
    assert stacks.get_template(**STACK)["TemplateBody"] == template

    stacks.delete_stack(**STACK)
    assert settled(stacks, stack)["StackStatus"] == "DELETE_COMPLETE"
    assert sandbox.inventory() == before
    assert "aws:cloudformation:stack-id" in str(ec2.describe_vpcs()["Vpcs"][0]["Tags"])


def test_a_resource_that_an_update_drops_is_deleted(sandbox, stacks, resources):
    stack = plant(sandbox, "network", resources)
    del resources["Role"]
    stacks.update_stack(TemplateBody=json.dumps(template_of(resources)), **STACK)
    assert settled(stacks, stack)["StackStatus"] == "UPDATE_COMPLETE"
    assert sandbox.inventory("iam-role") == []


def test_an_update_takes_effect_only_when_it_is_complete(sandbox, stacks, resources):
    plant(sandbox, "network", resources)
    sandbox.fault("slow=cloudformation:UpdateStack:1h")
    stacks.update_stack(TemplateBody=json.dumps(template_of(resources, Outputs={"A": {"Value": "a"}})), **IAM, **STACK)
    assert "Outputs" not in stacks.get_template(**STACK)["TemplateBody"]
    with refused("ValidationError", "UPDATE_IN_PROGRESS"):
        stacks.delete_stack(**STACK)


def test_a_stack_stays_while_its_export_or_its_resource_is_in_use(sandbox, stacks, two_subnets):
    export = {"VPC": {"Value": {"Ref": "VPC"}, "Export": {"Name": {"Fn::Sub": "${AWS::StackName}::VPC"}}}}
    network = plant(sandbox, "network", {"VPC": ("EC2::VPC", two_subnets.vpc)}, Outputs=export)
    uses = {"Of": {"Value": {"Fn::ImportValue": "network::VPC"}}}
    nodes = plant(sandbox, "nodes", {"Subnet": ("EC2::Subnet", two_subnets.first)}, Outputs=uses)
    assert stacks.list_imports(ExportName="network::VPC")["Imports"] == ["nodes"]
    stacks.delete_stack(**STACK)
    shown = settled(stacks, network)
    assert (shown["StackStatus"], shown["Outputs"][0]["OutputValue"]) == ("CREATE_COMPLETE", two_subnets.vpc)

    stacks.delete_stack(StackName="nodes")
    settled(stacks, nodes)
    stacks.delete_stack(**STACK)
    assert settled(stacks, network)["StackStatus"] == "DELETE_FAILED"
    stacks.delete_stack(RetainResources=["VPC"], **STACK)
    assert settled(stacks, network)["StackStatus"] == "DELETE_COMPLETE"
    assert {entry["id"] for entry in sandbox.inventory()} == {two_subnets.vpc, two_subnets.second}


def test_a_stack_tags_its_cluster_and_takes_it_down_after_its_node_group(sandbox, stacks):
    cluster = Site(sandbox).cluster("demo")
    cluster.add_group("web")
    stack = plant(sandbox, "all", {"Plane": ("EKS::Cluster", "demo"), "Web": ("EKS::Nodegroup", "demo/web")})
    for shown, logical_id in [(cluster.describe(), "Plane"), (cluster.group("web"), "Web")]:
        assert shown["tags"]["aws:cloudformation:logical-id"] == logical_id
    chain = [step["action"] for step in sandbox.control("floor")["create"]["chain"]]
    assert chain[-4:] == ["eks:CreateCluster", "eks:CreateNodegroup", "ec2:RunInstances", "eks:NodeBoot"]

    stacks.delete_stack(StackName="all")
    assert settled(stacks, stack)["StackStatus"] == "DELETE_COMPLETE"
    assert sandbox.inventory("eks-cluster") == sandbox.inventory("instance") == []


def propose(stacks, name, body, **request):
    stacks.create_change_set(ChangeSetName=name, TemplateBody=body, **request, **STACK)

    def made():
        shown = stacks.describe_change_set(ChangeSetName=name, **STACK)
        return "IN_PROGRESS" not in shown["Status"] and shown

    return eventually(made)


def test_a_change_set_shows_what_a_kept_parameter_would_change(sandbox, stacks, two_subnets):
    text = """
Parameters:
  Block: {Type: "AWS::SSM::Parameter::Value<String>"}
Resources:
  VPC:
    Type: AWS::EC2::VPC
    Properties:
      CidrBlock: !Ref Block
"""
    ssm, kept = sandbox.client("ssm"), {"Parameters": [{"ParameterKey": "Block", "UsePreviousValue": True}]}
    ssm.put_parameter(Name="block", Value="10.0.0.0/16", Type="String")
    planted = {"template": text, "resources": {"VPC": two_subnets.vpc}, "parameters": {"Block": "block"}}
    stack = sandbox.control("plant-stack", name="network", **planted)["id"]
    retained = text + "    DeletionPolicy: Retain\n"
    with refused("ValidationError", "must have values"):
        propose(stacks, "bare", retained)
    assert propose(stacks, "policy", retained, **kept)["Status"] == "FAILED"

    marked = retained + "Outputs:\n  Mark: {Value: x}\n"
    (change,) = propose(stacks, "marked", marked, **kept)["Changes"]
    assert change["ResourceChange"]["Scope"] == ["DeletionPolicy"]
    stacks.execute_change_set(ChangeSetName="marked", **STACK)
    assert settled(stacks, stack)["StackStatus"] == "UPDATE_COMPLETE"
    assert stacks.get_template(**STACK)["TemplateBody"] == marked
    with refused("InvalidChangeSetStatus"):
        stacks.execute_change_set(ChangeSetName="marked", **STACK)
    with refused("ChangeSetNotFound"):
        stacks.describe_change_set(ChangeSetName="policy", **STACK)

    ssm.put_parameter(Name="block", Value="10.1.0.0/16", Type="String", Overwrite=True)
    (change,) = propose(stacks, "moved", marked, **kept)["Changes"]
    assert [it["ChangeSource"] for it in change["ResourceChange"]["Details"]] == ["ParameterReference"]
