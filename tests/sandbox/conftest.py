from types import SimpleNamespace

import pytest

from harness.sandbox import REGION

AL2023 = "/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id"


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
