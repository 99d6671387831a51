"""The policy that `iam-policy` prints, held against the calls that are really made under it."""

import json
import re

import pytest

from harness.callers import document, role_with
from harness.charts import on_loopback
from harness.eksact import cluster
from harness.sandbox import ACCOUNT, ROOT, refused, session

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"
READ_S3 = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"


def plain(changed=False):
    group = {"name": "web", "desiredCapacity": 1} | ({"maxSize": 3, "maxPodsPerNode": 20} if changed else {})
    metadata = {"version": "1.34", "tags": {"new": "1"}} if changed else {"version": "1.33", "tags": {"old": "1"}}
    logging = {"clusterLogging": {"enableTypes": ["api"] if changed else []}}
    return cluster(metadata=metadata, cloudWatch=logging, managedNodeGroups=[group])


def wide(changed=False):
    policies = [READ_S3] if changed else ["arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"]
    jobs = {"name": "jobs", "desiredCapacity": 0, "minSize": 0, "maxSize": 2 + changed, "ssh": {"publicKey": KEY}}
    return cluster(
        cloudWatch={"clusterLogging": {"enableTypes": ["api"], "logRetentionInDays": 30 if changed else 7}},
        vpcCni={"enablePrefixDelegation": True, "customNetworking": {"cidr": "100.64.0.0/16"}},
        iam={
            "withOIDC": True,
            "serviceAccounts": [
                {"metadata": {"name": "reader"}, "roleName": "Shop", "roleOnly": True, "attachPolicyARNs": policies}
            ],
            "podIdentityAssociations": [
                {"namespace": "shop", "serviceAccountName": "writer", "permissionPolicyARNs": policies}
            ],
        },
        managedNodeGroups=[{"name": "web", "desiredCapacity": 1, "propagateASGTags": True, "labels": {"a": "b"}}],
        nodeGroups=[jobs | {"asgSuspendProcesses": [] if changed else ["AZRebalance"]}],
        fargateProfiles=[{"name": "batch", "selectors": [{"namespace": "batch"}]}],
    )


def statements(eksact, config, *flags):
    return eksact.run("iam-policy", "-f", eksact.file(config), *flags).json()["Statement"]


def actions(policy):
    return {action for statement in policy for action in statement["Action"]}


def is_write(action):
    return not action.split(":")[1].startswith(("Describe", "Get", "List", "Simulate"))


@pytest.mark.parametrize("config", [plain, wide])
def test_the_policy_is_enough_to_create_change_and_destroy(eksact, sandbox, config):
    policy = statements(eksact, config())
    env = role_with(sandbox, "deployer", policy)
    reader = role_with(sandbox, "reader", statements(eksact, config(), "--for=plan"))
    since = len(sandbox.calls())
    runs = [eksact.apply(config(), env=env), eksact.apply(config(changed=True), env=env)]
    assert eksact.changes(config(changed=True), env=reader) == []
    runs.append(eksact.destroy(env=role_with(sandbox, "destroyer", statements(eksact, config(), "--for=destroy"))))
    assert not any(re.search("cannot (check|tell)|not allowed", run.stderr) for run in runs)

    calls = [it for it in sandbox.calls(since) if "destroyer" not in json.dumps(it["parameters"])]
    assert not [it for it in calls if it["error"] in ("AccessDenied", "AccessDeniedException", "UnauthorizedOperation")]

    if config is plain:
        made = {action for call in calls for action in (call["action"], *call.get("needs", []))}
        assert set(filter(is_write, actions(policy))) - made == SPARE


# What the plain file's policy allows beyond that run.
SPARE = {
    # Mending what was changed by hand.
    *("ec2:DeleteRoute", "ec2:ReplaceRoute", "ec2:ReplaceRouteTableAssociation"),
    *("eks:CreateAccessEntry", "eks:DeleteAccessEntry"),
    *("ec2:AuthorizeSecurityGroupIngress", "iam:UpdateAssumeRolePolicy", "iam:PutRolePolicy", "iam:DeleteRolePolicy"),
    # Other edits of the same file.
    *("autoscaling:TerminateInstanceInAutoScalingGroup", "eks:DeleteAddon"),
    # Sweeping up after controllers.
    *("ec2:DeleteNetworkInterface", "ec2:DeleteSecurityGroup", "ec2:TerminateInstances", "eks:DeleteFargateProfile"),
    *("ec2:RevokeSecurityGroupEgress", "ec2:RevokeSecurityGroupIngress", "iam:RemoveRoleFromInstanceProfile"),
    *("elasticloadbalancing:DeleteLoadBalancer", "elasticloadbalancing:DeleteTargetGroup", "ec2:DeleteVpcEndpoints"),
}


def test_the_policy_does_not_reach_a_cluster_whose_name_starts_alike(eksact, sandbox):
    keys = role_with(sandbox, "deployer", statements(eksact, plain()))
    credentials = dict(zip(("AccessKeyId", "SecretAccessKey", "SessionToken"), keys.values(), strict=True))
    trust = document([{"Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"}])
    for name in ("test", "test-eu"):
        tags = [{"Key": "eksact.dev/cluster", "Value": name}]
        sandbox.client("iam").create_role(RoleName=f"eksact-{name}-web", AssumeRolePolicyDocument=trust, Tags=tags)
    iam = sandbox.client("iam", credentials=credentials)
    iam.attach_role_policy(RoleName="eksact-test-web", PolicyArn=READ_S3)
    with refused("AccessDenied"):
        iam.attach_role_policy(RoleName="eksact-test-eu-web", PolicyArn=READ_S3)
    with refused("AccessDenied"):
        iam.delete_role(RoleName="eksact-test-eu-web")


def test_the_policy_of_each_example_covers_its_plan(eksact, sandbox, charts, helm):
    eksact.use_helm(helm)
    examples = [it for it in sorted((ROOT / "examples").glob("*.yaml")) if "${" not in it.read_text()]
    for number, example in enumerate(examples):
        env = role_with(sandbox, f"example-{number}", statements(eksact, example))
        file = eksact.file(on_loopback(example, charts))
        result = eksact.run("apply", "-f", file, "--allow-commands", env=env, code=1)
        assert "--yes" in result.stderr and not re.search("cannot (check|tell)|not allowed", result.stderr), example


def test_a_policy_has_only_what_its_file_and_commands_call_for(offline):
    assert not any(map(is_write, actions(statements(offline, wide(), "--for=plan"))))
    assert not [it for it in actions(statements(offline, wide(), "--for=destroy")) if ":Create" in it]
    assert "eks:DeleteCluster" not in actions(statements(offline, wide(), "--for=apply"))

    role = f"arn:aws:iam::{ACCOUNT}:role/given"
    subnets = {"private": {"a": {"id": "subnet-0a1b2c3d4e5f60718"}, "b": {"id": "subnet-0a1b2c3d4e5f60719"}}}
    group = {"name": "web", "privateNetworking": True, "iam": {"instanceRoleARN": f"{role}-nodes"}}
    policy = statements(
        offline, cluster(vpc={"subnets": subnets}, iam={"serviceRoleARN": role}, managedNodeGroups=[group])
    )
    assert not actions(policy) & {"ec2:CreateVpc", "ec2:DeleteSubnet", "iam:CreateRole", "iam:PutRolePolicy"}

    def scope_of(action):
        return {resource for it in policy if action in it["Action"] for resource in it["Resource"]}

    assert scope_of("iam:AttachRolePolicy") == {role}
    assert {role, f"{role}-nodes"} < scope_of("iam:PassRole")
    assert offline.run("iam-policy", "-f", offline.file(plain())).stderr == "", "it fits a managed policy"


@pytest.mark.parametrize("region", ["eu-west-1", "cn-north-1", "us-gov-west-1", "eusc-de-east-1", "us-isob-east-1"])
def test_a_policy_is_in_the_partition_of_its_region(offline, region):
    policy = statements(offline, cluster(metadata={"region": region}, managedNodeGroups=[{"name": "web"}]))
    assert set(re.findall(r"arn:([\w-]+):", json.dumps(policy))) == {session.get_partition_for_region(region)}


def test_the_permissions_have_every_call_in_the_code_and_no_action_that_aws_lacks():
    def named_in(paths, pattern):
        return {found for path in paths for found in re.findall(pattern, path.read_text())}

    sources = [*(ROOT / "crates/model/src").rglob("*.rs"), ROOT / "crates/plan/src/commands/permissions/every_run.rs"]
    lists = named_in(sources, r"Permission::to\(\s*When::\w+,\s*&\[([^\]]*)\]")
    table = set(re.findall(r"[a-z0-9]+:[A-Z]\w+", " ".join(lists)))
    table |= named_in([ROOT / "crates/plan/src/commands/named.rs"], r'lookup\(&\["([^"]+)"')
    called = named_in((ROOT / "crates/aws/src").rglob("*.rs"), r'"((?!aws:)[a-z0-9]+:[A-Z]\w+)"')
    # Made only by the operator for its own role, or never.
    assert called - table <= {"sts:AssumeRole", "logs:DeleteLogGroup", "iam:DeleteServiceLinkedRole"}

    clients = {"elasticloadbalancing": "elbv2", "servicequotas": "service-quotas"}
    # These are only permissions, with no call of their name.
    for action in table - {"iam:PassRole", "logs:CreateLogDelivery", "logs:DeleteLogDelivery"}:
        service, operation = action.split(":")
        assert operation in session._session.get_service_model(clients.get(service, service)).operation_names, action
