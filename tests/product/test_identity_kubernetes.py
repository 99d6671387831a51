"""Service accounts and aws-auth, on one real control plane that begins under CONFIG_MAP."""

import json
import re

import pytest
import yaml

from harness.eks import policy_arn
from harness.eksact import cluster
from harness.kubernetes import Kubectl
from harness.pods import addon, unwrapped
from harness.sandbox import eventually

READ_S3, READ_TABLES = policy_arn("AmazonS3ReadOnlyAccess"), policy_arn("AmazonDynamoDBReadOnlyAccess")
ROLE = "eks.amazonaws.com/role-arn"
NODE = {"username": "system:node:{{EC2PrivateDNSName}}", "groups": ["system:bootstrappers", "system:nodes"]}


@pytest.fixture(scope="module")
def account(start_module_sandbox):
    return start_module_sandbox(kubernetes=True)


@pytest.fixture(scope="module")
def eksact(eksact_on, account):
    eksact = eksact_on(account)
    access, nodes = {"authenticationMode": "CONFIG_MAP"}, [{"name": "web", "desiredCapacity": 1}]
    early = [{"metadata": {"name": "early", "namespace": "new"}, "attachPolicyARNs": [READ_S3]}]
    eksact.apply(
        cluster(accessConfig=access, iam={"withOIDC": True, "serviceAccounts": early}, managedNodeGroups=nodes)
    )
    return eksact


@pytest.fixture(scope="module")
def kubectl(eksact, account):
    return Kubectl(account, "test")


def new_role(account, name, path="/"):
    """A role that the sandbox's user may assume."""
    caller = account.client("sts").get_caller_identity()["Arn"]
    trust = {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Allow", "Principal": {"AWS": caller}, "Action": "sts:AssumeRole"}],
    }
    return account.client("iam").create_role(RoleName=name, Path=path, AssumeRolePolicyDocument=json.dumps(trust))[
        "Role"
    ]["Arn"]


def is_administrator(account, role):
    keys = account.client("sts").assume_role(RoleArn=role, RoleSessionName="me")["Credentials"]
    return Kubectl(account, "test", credentials=keys).run("auth", "can-i", "*", "*", check=False).returncode == 0


def aws_auth(kubectl):
    data = kubectl.get("-n", "kube-system", "cm/aws-auth")["data"]
    return {name: yaml.safe_load(data.get(name, "")) or [] for name in ("mapRoles", "mapUsers", "mapAccounts")}


def set_roles(kubectl, text):
    kubectl.run("patch", "-n", "kube-system", "cm/aws-auth", "-p", json.dumps({"data": {"mapRoles": text}}))


def test_the_cni_and_a_new_service_account_have_their_roles_from_the_start(account, kubectl):
    kubectl.ready(1, "nodes")
    annotations = kubectl.get("-n", "kube-system", "sa/aws-node")["metadata"]["annotations"]
    assert annotations[ROLE] == addon(account, "vpc-cni")["serviceAccountRoleArn"]
    assert ":role/eksact/" in kubectl.get("-n", "new", "sa/early")["metadata"]["annotations"][ROLE]


def test_a_cni_whose_service_account_has_lost_its_role_is_unhealthy_until_the_remedy_is_followed(eksact, kubectl):
    kubectl.merge("kube-system", "sa/aws-node", {"metadata": {"annotations": {ROLE: None}}})
    assert "has lost its annotation" in unwrapped(eksact.apply(cluster(), code=1).stderr)
    [problem] = eksact.run("status", "--name", "test", "-o", "json", code=1).json()["problems"]
    kubectl.run(*problem["remedy"].split(",")[0].split()[1:])
    eksact.apply(cluster())


def test_a_deleted_service_account_comes_back_and_a_policy_is_added_to_the_same_role(eksact, account, kubectl):
    def config(*policies):
        metadata = {"name": "app", "namespace": "shop", "labels": {"tier": "web"}, "annotations": {"note": "ours"}}
        return cluster(
            iam={"withOIDC": True, "serviceAccounts": [{"metadata": metadata, "attachPolicyARNs": [*policies]}]}
        )

    eksact.apply(config(READ_S3))
    arn = kubectl.get("-n", "shop", "sa/app")["metadata"]["annotations"][ROLE]
    kubectl.run("delete", "-n", "shop", "sa/app")
    eksact.apply(config(READ_S3, READ_TABLES))

    metadata = kubectl.get("-n", "shop", "sa/app")["metadata"]
    assert (metadata["annotations"][ROLE], metadata["annotations"]["note"], metadata["labels"]["tier"]) == (
        arn,
        "ours",
        "web",
    )
    pages = account.client("iam").get_paginator("list_attached_role_policies").paginate(RoleName=arn.split("/")[-1])
    assert set(pages.search("AttachedPolicies[].PolicyArn")) == {READ_S3, READ_TABLES}


def test_pruning_deletes_our_service_accounts_and_takes_only_the_role_from_others(eksact, kubectl):
    theirs = {"name": "helm", "namespace": "default", "annotations": {"owner": "helm"}}
    kubectl.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": theirs})
    entries = [
        {"metadata": {"name": "helm"}, "attachPolicyARNs": [READ_S3]},
        {"metadata": {"name": "ours"}, "attachPolicyARNs": [READ_S3]},
        {"metadata": {"name": "yours"}, "attachPolicyARNs": [READ_S3], "roleOnly": True},
    ]
    agent = {"namespace": "default", "serviceAccountName": "pod", "createServiceAccount": True}
    config = cluster(
        iam={"serviceAccounts": entries, "podIdentityAssociations": [{**agent, "permissionPolicyARNs": [READ_S3]}]}
    )

    def accounts():
        found = (it["metadata"] for it in kubectl.get("sa") if it["metadata"]["name"] != "default")
        return {it["name"]: it["annotations"].keys() & {ROLE, "owner"} for it in found}

    eksact.apply(config)
    assert accounts() == {"helm": {ROLE, "owner"}, "ours": {ROLE}, "pod": set()}
    assert eksact.changes(config) == eksact.changes(cluster(), "--prune") == []
    eksact.apply(cluster(iam={"serviceAccounts": [], "podIdentityAssociations": []}), "--prune")
    assert accounts() == {"helm": {"owner"}}
    assert kubectl.get("ns/new")["status"]["phase"] == "Active"


def test_mappings_are_edited_one_by_one_and_leave_other_entries_alone(eksact, account, kubectl):
    admin = new_role(account, "admins", "/sso/")
    [nodes] = aws_auth(kubectl)["mapRoles"]
    other = {"rolearn": "arn:aws:iam::111122223333:role/other", "username": "no", "groups": ["0123"], "note": "theirs"}
    set_roles(kubectl, yaml.safe_dump([nodes, other]))
    user = {"arn": "arn:aws:iam::111122223333:user/ann", "username": "ann"}
    master = {"arn": admin, "username": "admin:{{SessionName}}", "groups": ["system:masters"]}
    rest = [{"account": "012345678901"}, {"serviceName": "emr-containers", "namespace": "emr"}]
    config = cluster(iamIdentityMappings=[master, user, *rest])
    assert eksact.changes(config, "--aws-only") == []
    eksact.apply(config)

    now = aws_auth(kubectl)
    assert now["mapRoles"][:2] == [nodes, other] and now["mapRoles"][2]["rolearn"] == admin.replace("/sso/", "/")
    assert (now["mapUsers"], now["mapAccounts"]) == ([{"userarn": user["arn"], "username": "ann"}], ["012345678901"])
    eventually(lambda: is_administrator(account, admin))
    assert kubectl.run("auth", "can-i", "create", "pods", "-n", "emr", "--as=emr-containers").stdout == "yes\n"
    assert eksact.changes(config) == eksact.changes(cluster(), "--prune") == []
    cut_off = cluster(iamIdentityMappings=[{"arn": nodes["rolearn"], "groups": ["viewers"]}])
    assert "would cut them off" in unwrapped(eksact.refusal(cut_off))

    eksact.apply(cluster(iamIdentityMappings=[{**user, "groups": ["viewers"]}]), "--prune")
    assert aws_auth(kubectl)["mapUsers"][0]["groups"] == ["viewers"]
    assert aws_auth(kubectl)["mapRoles"] == now["mapRoles"][:3], "the last administrator stays"
    assert aws_auth(kubectl)["mapAccounts"] == kubectl.get("-n", "emr", "roles,rolebindings") == []

    set_roles(kubectl, "- rolearn: [")
    assert "mapRoles is not a list of mappings" in unwrapped(eksact.refusal(config))
    assert eksact.changes(cluster()) == []
    set_roles(kubectl, yaml.safe_dump([nodes]))
    eksact.apply(cluster(iamIdentityMappings=[]), "--prune")
    assert aws_auth(kubectl) == {"mapRoles": [nodes], "mapUsers": [], "mapAccounts": []}


def test_the_move_to_access_entries_strands_nobody(eksact, account, kubectl):
    admin, karpenter = new_role(account, "operators", "/sso/region/"), new_role(account, "karpenter")
    account.client("iam").attach_role_policy(RoleName="operators", PolicyArn=policy_arn("AdministratorAccess"))
    mappings = [{"arn": admin, "groups": ["system:masters"], "username": "operator"}, {"arn": karpenter, **NODE}]
    eksact.apply(cluster(iamIdentityMappings=mappings))
    eks = account.client("eks")
    [group] = eks.list_nodegroups(clusterName="test")["nodegroups"]
    nodes = eks.describe_nodegroup(clusterName="test", nodegroupName=group)["nodegroup"]["nodeRole"]

    def moved(entries, **sections):
        return cluster(accessConfig={"authenticationMode": "API", "accessEntries": entries}, **sections)

    # The refusal of each mapping spells out the entry that takes its place.
    findings = eksact.validate(moved([], iamIdentityMappings=mappings), "-o", "json", code=1).json()["findings"]
    entries = [yaml.safe_load(re.search(r"\{.*", it["remedy"])[0]) for it in findings]
    entries.append({"principalARN": nodes, "type": "EC2_LINUX"})
    assert f"lock out {karpenter}," in unwrapped(eksact.refusal(moved([entries[0], entries[2]])))
    assert "--aws-only cannot read" in unwrapped(eksact.refusal(moved(entries), "--aws-only"))
    keys = account.client("sts").assume_role(RoleArn=admin, RoleSessionName="me")["Credentials"]
    names = {
        "AWS_ACCESS_KEY_ID": "AccessKeyId",
        "AWS_SECRET_ACCESS_KEY": "SecretAccessKey",
        "AWS_SESSION_TOKEN": "SessionToken",
    }
    as_operator = {variable: keys[name] for variable, name in names.items()}
    assert eksact.plan(moved(entries), env=as_operator)["changes"] == eksact.plan(moved(entries))["changes"]

    start = len(account.calls())
    eksact.apply(moved(entries))
    writes = [call["operation"] for call in account.writes(start) if call["service"] == "eks"]
    assert writes[0] == writes[-1] == "UpdateClusterConfig" and "CreateAccessEntry" in writes
    assert eks.describe_cluster(name="test")["cluster"]["accessConfig"]["authenticationMode"] == "API"
    eventually(lambda: is_administrator(account, admin))
    assert eksact.changes(moved(entries)) == []
    assert "accessConfig.accessEntries" in eksact.refusal(cluster(iamIdentityMappings=mappings))
