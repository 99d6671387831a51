import pytest

from harness.sandbox import eventually, refused

TAGS = [{"Key": "kubernetes.io/cluster/demo", "Value": "owned"}]


@pytest.fixture
def placement(ec2, two_subnets):
    group = ec2.create_security_group(VpcId=two_subnets.vpc, GroupName="balancer", Description="balancer")["GroupId"]
    return {
        "Subnets": [two_subnets.first, two_subnets.second],
        "SecurityGroups": [group],
        "Scheme": "internal",
        "Tags": TAGS,
    }


def test_a_deleted_balancer_leaves_the_list_but_holds_its_groups_for_a_while(sandbox, ec2, two_subnets, placement):
    elb = sandbox.client("elbv2")
    balancer = elb.create_load_balancer(Name="web", **placement)["LoadBalancers"][0]["LoadBalancerArn"]
    targets = elb.create_target_group(Name="web", VpcId=two_subnets.vpc, Protocol="HTTP", Port=80)
    targets = targets["TargetGroups"][0]["TargetGroupArn"]
    forward = [{"Type": "forward", "TargetGroupArn": targets}]
    elb.create_listener(LoadBalancerArn=balancer, Protocol="HTTP", Port=80, DefaultActions=forward)
    assert [it["Tags"] for it in elb.describe_tags(ResourceArns=[balancer, targets])["TagDescriptions"]] == [TAGS, []]
    assert sandbox.client("elb").describe_load_balancers()["LoadBalancerDescriptions"] == []

    assert len(elb.describe_listeners(LoadBalancerArn=balancer)["Listeners"]) == 1
    assert elb.describe_target_groups(Names=["web"])["TargetGroups"][0]["LoadBalancerArns"] == [balancer]

    sandbox.fault("slow=elasticloadbalancing:DeleteLoadBalancer:1h")
    elb.delete_load_balancer(LoadBalancerArn=balancer)
    assert elb.describe_load_balancers()["LoadBalancers"] == []
    with refused("LoadBalancerNotFound"):
        elb.describe_tags(ResourceArns=[balancer, targets])
    with refused("ResourceInUse"):
        elb.delete_target_group(TargetGroupArn=targets)
    with refused("DependencyViolation"):
        ec2.delete_security_group(GroupId=placement["SecurityGroups"][0])


def test_a_classic_balancer_is_seen_only_by_its_own_api_and_frees_its_interfaces(sandbox, placement):
    elb = sandbox.client("elb")
    request = {
        "LoadBalancerName": "web",
        "Listeners": [{"Protocol": "TCP", "LoadBalancerPort": 80, "InstancePort": 30080}],
    }
    with refused("InvalidSubnet", "no internet gateway"):
        elb.create_load_balancer(**request, **{**placement, "Scheme": "internet-facing"})
    elb.create_load_balancer(**request, **placement)
    assert elb.describe_tags(LoadBalancerNames=["web"])["TagDescriptions"] == [
        {"LoadBalancerName": "web", "Tags": TAGS}
    ]
    assert sandbox.client("elbv2").describe_load_balancers()["LoadBalancers"] == []
    assert len(sandbox.inventory("network-interface")) == 2

    for _ in range(2):
        elb.delete_load_balancer(LoadBalancerName="web")
    eventually(lambda: not sandbox.inventory("network-interface"))


def test_a_target_group_is_retagged_and_deleted_on_its_own(sandbox, two_subnets):
    elb = sandbox.client("elbv2")
    made = elb.create_target_group(Name="web", VpcId=two_subnets.vpc, Protocol="TCP", Port=80, Tags=[{"Key": "old"}])
    arn = made["TargetGroups"][0]["TargetGroupArn"]
    elb.add_tags(ResourceArns=[arn], Tags=TAGS)
    elb.remove_tags(ResourceArns=[arn], TagKeys=["old"])
    assert elb.describe_tags(ResourceArns=[arn])["TagDescriptions"][0]["Tags"] == TAGS
    elb.delete_target_group(TargetGroupArn=arn)
    with refused("TargetGroupNotFound"):
        elb.describe_target_groups(TargetGroupArns=[arn])
