"""The control plane's settings, who may use it, and approvals."""

import json
from pathlib import Path

import pytest

from harness.eks import Site
from harness.eksact import cluster
from harness.sandbox import eventually

ADMIN = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"
VIEW = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"


def live(sandbox):
    return sandbox.client("eks").describe_cluster(name="test")["cluster"]


def make_role(sandbox, name):
    statement = {"Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"}
    trust = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    return sandbox.client("iam").create_role(RoleName=name, Path="/people/", AssumeRolePolicyDocument=trust)["Role"][
        "Arn"
    ]


def entry(principal, policy=ADMIN, namespaces=None, **fields):
    scope = {"type": "namespace", "namespaces": namespaces} if namespaces else {"type": "cluster"}
    return {"principalARN": principal, "accessPolicies": [{"policyARN": policy, "accessScope": scope}], **fields}


def logging(*types):
    return {"cloudWatch": {"clusterLogging": {"enableTypes": list(types)}}}


def killed_in(eksact, operation, config):
    """Leaves an update under way. The cluster's status does not show it during its first quarter."""
    eksact.sandbox.fault(f"slow=eks:{operation}:8s")
    with eksact.sandbox.hold(1, "after", operation) as held:
        run = eksact.start("apply", "-f", eksact.file(config), "--yes", "--aws-only")
        eventually(held)
        run.kill()
        run.wait()


def test_several_kinds_of_change_go_in_one_apply_and_an_omitted_section_stays(eksact, sandbox):
    eksact.apply(cluster(**logging("api", "audit"), accessConfig={"authenticationMode": "CONFIG_MAP"}))
    eksact.apply(
        cluster(
            cloudWatch={"clusterLogging": {"enableTypes": ["audit", "scheduler"], "logRetentionInDays": 30}},
            vpc={"clusterEndpoints": {"privateAccess": True}, "publicAccessCIDRs": ["203.0.113.0/24"]},
            accessConfig={"authenticationMode": "API_AND_CONFIG_MAP"},
            deletionProtection=True,
        )
    )
    found = live(sandbox)
    [enabled] = [it["types"] for it in found["logging"]["clusterLogging"] if it["enabled"]]
    assert sorted(enabled) == ["audit", "scheduler"]
    assert found["resourcesVpcConfig"]["endpointPrivateAccess"]
    assert found["resourcesVpcConfig"]["publicAccessCidrs"] == ["203.0.113.0/24"]
    assert found["accessConfig"]["authenticationMode"] == "API_AND_CONFIG_MAP"
    assert found["deletionProtection"]
    assert [it["retentionInDays"] for it in sandbox.client("logs").describe_log_groups()["logGroups"]] == [30]

    assert eksact.changes(cluster()) == []
    assert "EKS moves only from" in eksact.refusal(cluster(accessConfig={"authenticationMode": "CONFIG_MAP"}))
    assert "never replaced" in eksact.refusal(cluster(kubernetesNetworkConfig={"serviceIPv4CIDR": "10.50.0.0/16"}))


@pytest.mark.parametrize(
    ("operation", "edit"),
    [("UpdateClusterVersion", {"metadata": {"version": "1.35"}}), ("UpdateClusterConfig", logging("audit"))],
)
def test_an_update_that_outlives_its_run_is_awaited_by_the_next(eksact, sandbox, operation, edit):
    def recorded():
        return json.loads(sandbox.client("ssm").get_parameter(Name="/eksact/test/record")["Parameter"]["Value"])

    old = cluster(metadata={"version": "1.34"}, **logging("api"))
    new = old | cluster(**{"metadata": {"version": "1.34"}} | edit)
    eks = sandbox.client("eks")
    eksact.apply(old)
    killed_in(eksact, operation, new)
    [update] = eks.list_updates(name="test")["updateIds"]
    sample = json.loads((Path(__file__).parent / "stored/3/update-entry.json").read_text())
    assert sample.items() <= recorded()["entries"].items()

    sandbox.fault("clear", "deny=eks:ListUpdates")
    assert "eks:ListUpdates" in eksact.apply(cluster(), code=1).stderr
    sandbox.fault("clear")
    ended = eksact.apply(old, code=None)
    assert eks.describe_update(name="test", updateId=update)["update"]["status"] == "Successful"
    # It can succeed only if the update had ended before it planned.
    assert ended.returncode == 1 or eksact.changes(old) == []
    eksact.apply(new)
    assert not sample.keys() & recorded()["entries"].keys()


def test_a_restriction_that_a_killed_run_began_is_not_undone_by_a_file_that_omits_it(eksact, sandbox):
    eksact.apply(cluster(vpc={"clusterEndpoints": {"privateAccess": True}}))
    killed_in(eksact, "UpdateClusterConfig", cluster(vpc={"publicAccessCIDRs": ["203.0.113.0/24"]}))
    eksact.apply(cluster(vpc={"clusterEndpoints": {"privateAccess": False, "publicAccess": True}}), code=None)
    assert live(sandbox)["resourcesVpcConfig"]["publicAccessCidrs"] == ["203.0.113.0/24"]


@pytest.mark.parametrize("has_ended", [True, False])
def test_a_restriction_that_someone_else_makes_during_a_run_is_not_undone(eksact, sandbox, has_ended):
    eks, office = sandbox.client("eks"), ["203.0.113.0/24"]
    eksact.apply(cluster(vpc={"clusterEndpoints": {"privateAccess": False, "publicAccess": True}}))
    private = {"vpc": {"clusterEndpoints": {"privateAccess": True}}}
    config = cluster(cloudWatch={"clusterLogging": {"logRetentionInDays": 7}}, **private)
    sandbox.fault(f"slow=eks:UpdateClusterConfig:{'0s' if has_ended else '4s'}")
    with sandbox.hold(1, "before", "CreateLogGroup") as held:
        run = eksact.start("apply", "-f", eksact.file(config), "--yes", "--aws-only")
        eventually(held)
        eks.update_cluster_config(name="test", resourcesVpcConfig={"publicAccessCidrs": office})
        eventually(lambda: not has_ended or live(sandbox)["resourcesVpcConfig"]["publicAccessCidrs"] == office)
    assert "something else has changed its publicAccessCidrs" in run.communicate()[1] and run.returncode == 1

    sandbox.fault("slow=eks:UpdateClusterConfig:0s")
    eksact.apply(config)
    endpoint = live(sandbox)["resourcesVpcConfig"]
    assert (endpoint["publicAccessCidrs"], endpoint["endpointPrivateAccess"]) == (office, True)


def test_access_entries_are_made_adopted_changed_and_pruned(eksact, sandbox):
    eks, caller = sandbox.client("eks"), sandbox.client("sts").get_caller_identity()["Arn"]
    reader = make_role(sandbox, "reader,ops")

    def policies():
        found = eks.list_associated_access_policies(clusterName="test", principalArn=reader)["associatedAccessPolicies"]
        return [(it["policyArn"], it["accessScope"].get("namespaces") or None) for it in found]

    config = cluster(accessConfig={"accessEntries": [entry(caller), entry(reader, VIEW, ["shop"])]})
    eksact.apply(config)
    assert policies() == [(VIEW, ["shop"])]
    assert eksact.changes(config) == []

    eksact.apply(cluster(accessConfig={"accessEntries": [entry(reader, kubernetesGroups=["ops"])]}))
    assert policies() == [(ADMIN, None)]
    assert eks.describe_access_entry(clusterName="test", principalArn=reader)["accessEntry"]["kubernetesGroups"] == [
        "ops"
    ]

    without = cluster(accessConfig={"accessEntries": [entry(caller)]})
    assert [it["name"] for it in eksact.plan(without)["unlisted"]] == [reader]
    assert eksact.changes(cluster(), "--prune") == [], "a list that the file does not have is not pruned"
    eksact.apply(without, "--prune")
    principals = eks.list_access_entries(clusterName="test")["accessEntries"]
    assert caller in principals and reader not in principals


def test_a_cluster_of_the_same_name_that_is_not_ours_is_left_alone(eksact, sandbox):
    Site(sandbox).cluster("test")
    calls = len(sandbox.calls())
    assert "No changes" in eksact.apply(cluster()).stdout
    assert "--take cluster/test" in eksact.apply(cluster(deletionProtection=True), code=1).output
    assert sandbox.writes(calls) == []


def test_losing_the_record_changes_nothing(eksact, sandbox):
    eksact.apply(cluster())
    sandbox.client("ssm").delete_parameter(Name="/eksact/test/record")
    assert eksact.changes(cluster()) == []
    eksact.destroy()
    assert sandbox.inventory() == []


def test_a_saved_plan_approves_what_it_shows_and_no_more(eksact, sandbox):
    config = cluster(**logging("api"), managedNodeGroups=[{"name": "web"}])
    eksact.plan(config, "--out", "create.plan")
    eksact.apply(config, "--plan", "create.plan")
    assert eksact.changes(config) == []

    eksact.plan({**config, **logging("audit")}, "--out", "audit.plan")
    calls = len(sandbox.calls())
    for other in ({**config, **logging("scheduler")}, {**config, **logging("audit"), "deletionProtection": True}):
        said = eksact.apply(other, "--plan", "audit.plan", code=1).stderr
        assert "update cluster test" in said
    assert [it for it in sandbox.writes(calls) if it["service"] != "ssm"] == []

    eksact.apply({**config, **logging("audit")}, "--plan", "audit.plan")
    assert eksact.changes({**config, **logging("audit")}) == []
