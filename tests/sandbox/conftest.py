import json
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from harness.sandbox import REGION, session

AL2023 = "/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id"


def strays_in_xml(element, shape):
    if shape.type_name == "structure":
        members = {member.serialization.get("name", name): member for name, member in shape.members.items()}
    elif shape.type_name == "list":
        members = {shape.member.serialization.get("name", "member"): shape.member}
    else:
        return
    for child in element:
        yield from strays_in_xml(child, members[child.tag]) if child.tag in members else [f"{shape.name}.{child.tag}"]


def strays_in_json(value, shape):
    if shape.type_name == "structure":
        for name, member in value.items():
            yield from (
                strays_in_json(member, shape.members[name]) if name in shape.members else [f"{shape.name}.{name}"]
            )
    elif shape.type_name == "list":
        for item in value:
            yield from strays_in_json(item, shape.member)


@pytest.fixture(autouse=True)
def replies_follow_the_api_models():
    """boto3 passes over a misnamed element or list item, where other SDKs silently lose its value."""

    def check(http_response, model, **_):
        if http_response.status_code != 200 or not model.output_shape or model.service_model.service_name == "eks":
            return
        if "json" in http_response.headers["content-type"]:
            strays = strays_in_json(json.loads(http_response.content), model.output_shape)
        else:
            root = ElementTree.fromstring(http_response.content)
            strays = strays_in_xml(root if model.service_model.protocol == "ec2" else root[0], model.output_shape)
        assert [stray for stray in strays if not stray.endswith(".requestId")] == []

    session.events.register("after-call", check)
    yield
    session.events.unregister("after-call", check)


@pytest.fixture
def ec2(sandbox):
    return sandbox.client("ec2")


@pytest.fixture
def two_subnets(ec2):
    """A VPC with a /24 in each of two zones, and nothing else."""
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    first, second = (
        ec2.create_subnet(VpcId=vpc, CidrBlock=f"10.0.{n}.0/24", AvailabilityZone=REGION + zone)["Subnet"]["SubnetId"]
        for n, zone in enumerate("ab")
    )
    return SimpleNamespace(vpc=vpc, first=first, second=second)


@pytest.fixture
def linux_image(sandbox):
    return sandbox.client("ssm").get_parameter(Name=AL2023)["Parameter"]["Value"]
