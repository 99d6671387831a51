"""Replacements, rolls and prunes of groups with running nodes. The tests share a control plane."""

import pytest

from harness.eksact import cluster
from harness.groups import Groups
from harness.kubernetes import Kubectl, budget, deployment
from harness.sandbox import eventually

SYSTEM = {"name": "system", "desiredCapacity": 1}
NAME = "alpha.eksctl.io/nodegroup-name"


@pytest.fixture(scope="module")
def eksact(start_module_sandbox, eksact_on):
    eksact = eksact_on(start_module_sandbox(kubernetes=True))
    eksact.apply(managed())
    return eksact


@pytest.fixture(scope="module")
def kubectl(eksact):
    return Kubectl(eksact.sandbox, "test")


@pytest.fixture
def groups(eksact):
    yield Groups(eksact.sandbox)
    eksact.sandbox.fault("clear")


def managed(*entries):
    return cluster(managedNodeGroups=[SYSTEM, *entries])


def self_managed(*entries):
    return cluster(nodeGroups=list(entries))


def run_on(kubectl, group, replicas, min_available):
    """A Deployment under a budget, on the nodes labelled pool=GROUP."""
    kubectl.apply(deployment(group, replicas, nodeSelector={"pool": group}), budget(group, min_available))
    kubectl.ready(replicas, "pods", "-l", f"app={group}")


def cordoned(kubectl, group):
    return [
        it["metadata"]["name"]
        for it in kubectl.get("nodes", "-l", f"{NAME}={group}")
        if it["spec"].get("unschedulable")
    ]


def hosts(kubectl, app, replicas):
    """The labels of the nodes that run the app's pods, once all are Ready."""
    labels = {it["metadata"]["name"]: it["metadata"]["labels"] for it in kubectl.get("nodes")}
    return [labels[pod["spec"]["nodeName"]] for pod in kubectl.ready(replicas, "pods", "-l", f"app={app}")]


def kill_once(eksact, config, condition):
    with eksact.start("apply", "-f", eksact.file(config), "--yes") as process:
        try:
            eventually(lambda: process.poll() is not None or condition())
        finally:
            process.kill()
        assert process.wait() < 0, process.stderr.read()


def hold_drains(kubectl, app, replicas):
    """Makes the budget allow no eviction, as it does while one of its pods is slow to start."""
    never_starts = deployment(f"{app}-slow", 1, nodeSelector={"pool": "none"})
    never_starts["spec"]["template"]["metadata"]["labels"] = never_starts["spec"]["selector"]["matchLabels"] = {
        "app": app,
        "slow": "true",
    }
    kubectl.apply(never_starts, budget(app, replicas))
    kubectl.wait_for(lambda it: it["status"]["expectedPods"] == replicas + 1, f"pdb/{app}")


def release_drains(kubectl, app, replicas):
    kubectl.run("delete", "deployment", f"{app}-slow")
    kubectl.apply(budget(app, replicas - 1))
    kubectl.wait_for(lambda it: it["status"]["disruptionsAllowed"] == 1, f"pdb/{app}")


def test_a_replacement_can_be_killed_reverted_and_resumed(eksact, kubectl, groups):
    web = {"name": "web", "minSize": 1, "maxSize": 9, "labels": {"pool": "web"}}
    newer = managed({**web, "instanceTypes": ["m7i.large"]})
    eksact.apply(managed(web))
    groups.scale("web", 3)
    kubectl.ready(3, "nodes", "-l", f"{NAME}=web")
    run_on(kubectl, "web", 3, 2)
    old = groups.instance_ids("web")

    (change,) = eksact.plan(newer)["changes"]
    assert (change["action"], change["kind"], change["name"]) == ("replace", "node-group", "web")
    assert all(node["metadata"]["name"] in str(change) for node in kubectl.get("nodes", "-l", f"{NAME}=web"))

    hold_drains(kubectl, "web", 3)
    kill_once(eksact, newer, lambda: cordoned(kubectl, "web"))
    assert groups.sizes("web-g2") == (1, 3, 9)
    eksact.apply(managed(web))
    assert (cordoned(kubectl, "web"), groups.instance_ids("web")) == ([], old)
    assert "web-g2" not in groups.managed_names() + groups.template_names()

    kill_once(eksact, newer, lambda: cordoned(kubectl, "web"))
    release_drains(kubectl, "web", 3)
    assert eksact.changes(newer) == [("replace", "node-group", "web")]
    eksact.apply(newer)
    assert [name for name in groups.managed_names() + groups.template_names() if "web" in name] == ["web-g2"] * 2
    assert groups.sizes("web-g2") == (1, 3, 9)
    found = {(it["node.kubernetes.io/instance-type"], it[NAME]) for it in hosts(kubectl, "web", 3)}
    assert found == {("m7i.large", "web")}
    assert eksact.changes(newer) == []


@pytest.mark.parametrize(("config", "name"), [(managed, "api"), (self_managed, "own-api")])
def test_the_old_nodes_stay_in_service_if_the_successor_never_gets_ready(eksact, kubectl, groups, config, name):
    group = {"name": name, "desiredCapacity": 1}
    newer = config({**group, "instanceType": "m6i.large"})
    eksact.apply(config(group))
    old = groups.instance_ids(name)

    eksact.sandbox.fault("nodes-never-join")
    eksact.apply_until_stuck(newer, "--node-timeout=2s", "the console of i-")
    assert (cordoned(kubectl, name), groups.instance_ids(name)) == ([], old)

    eksact.sandbox.fault("clear")
    eksact.apply(config(group))
    assert groups.instance_ids(name) == old
    assert groups.auto_scaling(f"{name}-g2") is None and f"{name}-g2" not in groups.template_names()


def test_a_self_managed_group_rolls_once_and_resumes_after_a_kill(eksact, kubectl, groups):
    group = {"name": "jobs", "desiredCapacity": 2, "labels": {"pool": "jobs"}}
    edited = self_managed({**group, "labels": {"pool": "jobs", "tier": "b"}, "volumeSize": 100})
    eksact.apply(self_managed(group))
    run_on(kubectl, "jobs", 2, 1)
    old = groups.instance_ids("jobs")
    assert eksact.changes(edited) == [("update", "launch-template", "jobs"), ("roll", "auto-scaling-group", "jobs")]
    for limits in ({"maxUnavailable": 2}, {"maxUnavailablePercentage": 75}):
        assert "2 at a time" in str(eksact.plan(self_managed({**group, "volumeSize": 90, "updateConfig": limits})))

    hold_drains(kubectl, "jobs", 2)
    kill_once(eksact, edited, lambda: cordoned(kubectl, "jobs"))
    release_drains(kubectl, "jobs", 2)
    assert ("roll", "auto-scaling-group", "jobs") in eksact.changes(edited)
    eksact.apply(edited)

    assert len(groups.instance_ids("jobs") - old) == len(groups.instance_ids("jobs")) == 2
    assert groups.template_version("jobs")["VersionNumber"] == 2
    assert {it["tier"] for it in hosts(kubectl, "jobs", 2)} == {"b"}


def test_a_group_behind_a_load_balancer_is_replaced_rather_than_rolled(eksact, groups):
    vpc = groups.eks.describe_cluster(name="test")["cluster"]["resourcesVpcConfig"]["vpcId"]
    targets = eksact.sandbox.client("elbv2").create_target_group(Name="front", Protocol="HTTP", Port=80, VpcId=vpc)
    group = {"name": "front", "desiredCapacity": 1, "targetGroupARNs": [targets["TargetGroups"][0]["TargetGroupArn"]]}
    eksact.apply(self_managed(group))
    assert eksact.changes(self_managed({**group, "volumeSize": 90})) == [("replace", "auto-scaling-group", "front")]


def test_a_managed_roll_that_could_not_evict_is_planned_again(eksact, kubectl, groups):
    group = {"name": "db", "desiredCapacity": 1, "labels": {"pool": "db"}}
    edited = managed({**group, "volumeSize": 100})
    eksact.apply(managed(group))
    run_on(kubectl, "db", 2, 1)
    old = groups.instance_ids("db")

    hold_drains(kubectl, "db", 2)
    assert "PodEvictionFailure" in eksact.apply(edited, code=1).stderr
    release_drains(kubectl, "db", 2)
    assert eksact.changes(edited) == [("roll", "node-group", "db")]
    eksact.apply(edited)
    assert groups.instance_ids("db").isdisjoint(old)


def test_a_rename_with_prune_moves_the_pods_at_the_live_size(eksact, kubectl, groups):
    group = {"minSize": 1, "maxSize": 4, "labels": {"pool": "shop"}}
    kubectl.run("delete", "deployments,pdb", "--all")
    eksact.apply(self_managed({"name": "before", **group}), "--prune")
    groups.scale("before", 2)
    run_on(kubectl, "shop", 2, 1)

    eksact.apply(self_managed({"name": "after", **group}), "--prune")
    assert groups.sizes("after") == (1, 2, 4)
    assert {it[NAME] for it in hosts(kubectl, "shop", 2)} == {"after"}
    assert [it["id"] for it in eksact.sandbox.inventory() if "before" in it["id"]] == []
    assert "before" not in groups.template_names()
