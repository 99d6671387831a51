import pytest

from harness.sandbox import refused

EKS = "/aws/service/eks/optimized-ami"


@pytest.fixture
def ssm(sandbox):
    return sandbox.client("ssm")


def value(ssm, name):
    return ssm.get_parameter(Name=name)["Parameter"]["Value"]


def test_a_parameter_is_created_once_and_then_only_overwritten(sandbox, ssm):
    tags = [{"Key": "owner", "Value": "me"}]
    assert ssm.put_parameter(Name="/app/a", Value="1", Type="String", Tags=tags)["Version"] == 1
    with refused("ParameterAlreadyExists"):
        ssm.put_parameter(Name="/app/a", Value="2", Type="String")
    with refused("ValidationException", "tags and overwrite"):
        ssm.put_parameter(Name="/app/a", Value="2", Overwrite=True, Tags=tags)
    assert ssm.put_parameter(Name="/app/a", Value="2", Overwrite=True)["Version"] == 2
    assert (value(ssm, "/app/a"), value(ssm, "/app/a:1")) == ("2", "1")
    assert ssm.list_tags_for_resource(ResourceType="Parameter", ResourceId="/app/a")["TagList"] == tags
    assert sandbox.inventory() == [{"kind": "ssm-parameter", "id": "/app/a"}]

    ssm.delete_parameter(Name="/app/a")
    with refused("ParameterNotFound"):
        ssm.delete_parameter(Name="/app/a")


def test_names_and_values_have_limits(sandbox, ssm):
    for code, name, text in [
        ("ValidationException", "/a", "x" * 4097),
        ("ValidationException", "/a", "\u00e9" * 2049),
        ("ValidationException", "/a", "{{EC2PrivateDNSName}}"),
        ("ValidationException", "a/b", "x"),
        ("ValidationException", "/a b", "x"),
        ("AccessDeniedException", "/aws-own/a", "x"),
        ("HierarchyLevelLimitExceededException", "/a" * 16, "x"),
    ]:
        with refused(code):
            ssm.put_parameter(Name=name, Value=text, Type="String")
    with refused("ParameterPatternMismatchException"):
        ssm.put_parameter(Name="/a", Value="x", Type="String", AllowedPattern="^[0-9]+$")
    assert sandbox.inventory() == []
    ssm.put_parameter(Name="/a", Value='{"a":{"b":1}}'.ljust(4096), Type="String")
    with refused("ValidationException"):
        ssm.get_parameters(Names=[str(n) for n in range(11)])


def test_a_path_matches_whole_levels_in_pages(ssm):
    inner = [f"/demo/lease/{n}" for n in range(7)]
    for name in [*inner, "/demo/record", "/demo-2/record"]:
        ssm.put_parameter(Name=name, Value="x", Type="String")

    def pages(**options):
        found = ssm.get_paginator("get_parameters_by_path").paginate(Path="/demo", **options)
        return [[it["Name"] for it in page["Parameters"]] for page in found]

    assert pages() == [["/demo/record"]]
    assert pages(Recursive=True) == [inner[:5], [*inner[5:], "/demo/record"]]

    ssm.add_tags_to_resource(ResourceType="Parameter", ResourceId=inner[0], Tags=[{"Key": "held", "Value": "yes"}])
    filters = [{"Key": "Path", "Option": "Recursive", "Values": ["/demo"]}, {"Key": "tag:held", "Values": ["yes"]}]
    assert [it["Name"] for it in ssm.describe_parameters(ParameterFilters=filters)["Parameters"]] == inner[:1]
    deleted = ssm.delete_parameters(Names=[*inner, "/absent"])
    assert (deleted["DeletedParameters"], deleted["InvalidParameters"]) == (inner, ["/absent"])


def test_every_os_has_public_parameters_that_name_real_images(ec2, ssm):
    expected = {
        f"{EKS}/1.34/amazon-linux-2023/arm64/nvidia/recommended/image_id": ("arm64", "/dev/xvda"),
        f"{EKS}/1.32/amazon-linux-2-gpu/recommended/image_id": ("x86_64", "/dev/xvda"),
        "/aws/service/bottlerocket/aws-k8s-1.34-fips/x86_64/latest/image_id": ("x86_64", "/dev/xvda"),
        "/aws/service/ami-windows-latest/Windows_Server-2019-English-Full-EKS_Optimized-1.34/image_id": (
            "x86_64",
            "/dev/sda1",
        ),
        "/aws/service/canonical/ubuntu/eks/24.04/1.34/stable/current/arm64/hvm/ebs-gp3/ami-id": ("arm64", "/dev/sda1"),
    }
    for name, facts in expected.items():
        (image,) = ec2.describe_images(ImageIds=[value(ssm, name)])["Images"]
        assert (image["Architecture"], image["RootDeviceName"]) == facts
    retired = f"{EKS}/1.33/amazon-linux-2/recommended/image_id"
    assert ssm.get_parameters(Names=[retired])["InvalidParameters"] == [retired]


def test_a_newer_image_becomes_recommended_and_the_older_one_stays(sandbox, ec2, ssm, linux_image):
    recommended = f"{EKS}/1.34/amazon-linux-2023/x86_64/standard/recommended"
    release = value(ssm, f"{recommended}/release_version")
    sandbox.control("publish-images")
    assert value(ssm, f"{recommended}/release_version") > release
    assert value(ssm, f"{recommended}/image_id") != linux_image
    assert ec2.describe_images(ImageIds=[linux_image])["Images"][0]["Name"].endswith(release[-8:])
    with refused("InvalidAMIID.NotFound"):
        sandbox.client("ec2", "eu-west-1").describe_images(ImageIds=[linux_image])


def test_a_log_group_takes_only_listed_retentions_and_its_plain_arn(sandbox):
    logs, name = sandbox.client("logs"), "/aws/eks/demo/cluster"
    logs.create_log_group(logGroupName=name, tags={"owner": "me"})
    with refused("ResourceAlreadyExistsException"):
        logs.create_log_group(logGroupName=name)
    with refused("InvalidParameterException"):
        logs.put_retention_policy(logGroupName=name, retentionInDays=10)
    logs.put_retention_policy(logGroupName=name, retentionInDays=14)
    (group,) = logs.describe_log_groups(logGroupNamePrefix="/aws/eks/demo/")["logGroups"]
    assert group["retentionInDays"] == 14
    with refused("ValidationException"):
        logs.list_tags_for_resource(resourceArn=group["arn"])
    assert logs.list_tags_for_resource(resourceArn=group["logGroupArn"])["tags"] == {"owner": "me"}
    logs.delete_log_group(logGroupName=name)
    assert sandbox.inventory() == []
