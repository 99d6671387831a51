"""Waves, targets, upgrades of several versions, rollbacks, and how a managed group is rolled."""

import copy
import json
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.availability import watching
from harness.eksact import cluster
from harness.groups import Groups, tags
from harness.impact import app, group
from harness.kubernetes import Kubectl, budget
from harness.pods import addon, messages, unwrapped
from harness.sandbox import eventually

SMALL = {"availabilityZones": ["us-west-2a", "us-west-2b"], "vpc": {"nat": {"gateway": "Disable"}}}


def rolls(sandbox, since):
    """The groups that EKS was asked to roll, in order."""
    calls = [it for it in sandbox.writes(since) if it["operation"] == "UpdateNodegroupVersion" and not it["error"]]
    return [it["parameters"]["nodegroupName"] for it in calls]


def stored_entries(sandbox):
    """Those of the sample that the cluster's record has."""
    sample = json.loads((Path(__file__).parent / "stored/3/rollout-entries.json").read_text())
    record = json.loads(sandbox.client("ssm").get_parameter(Name="/eksact/test/record")["Parameter"]["Value"])
    return [name for name, value in sample.items() if record["entries"].get(name) == value]


def version(sandbox):
    return sandbox.client("eks").describe_cluster(name="test")["cluster"]["version"]


def addon_updates(sandbox, since, name):
    calls = [it["parameters"] for it in sandbox.writes(since) if it["operation"] == "UpdateAddon"]
    return [it["addonVersion"] for it in calls if it["addonName"] == name]


@pytest.mark.parametrize(("may_trail", "times"), [(True, 1), (False, 3)])
def test_three_versions_roll_a_group_once_unless_eks_wants_it_level(eksact, sandbox, may_trail, times):
    sandbox.control("eks/trailing-groups", allowed=may_trail)
    config = cluster(metadata={"version": "1.32"}, managedNodeGroups=[{"name": "web", "desiredCapacity": 1}], **SMALL)
    eksact.apply(config)
    config["metadata"]["version"], since = "1.35", len(sandbox.calls())
    plan = eksact.plan(config, "--out", "upgrade.plan")
    hops = [plan["changes"], *(hop["changes"] for hop in plan["later"])]
    assert [any(it["action"] == "roll" for it in changes) for changes in hops] == [False, False, True]

    eksact.apply(config, "--plan", "upgrade.plan")
    assert Counter(rolls(sandbox, since)) == {"web": times}
    assert stored_entries(sandbox) == ([] if may_trail else ["pending/level-groups/1.35"])
    assert (version(sandbox), Groups(sandbox).managed("web")["version"]) == ("1.35", "1.35")
    assert addon_updates(sandbox, since, "kube-proxy") == ["v1.35.0-eksbuild.2"]
    assert eksact.changes(config) == []


def test_kube_proxy_does_not_trail_into_a_version_for_which_its_build_is_not_offered(eksact, sandbox):
    eksact.apply(cluster(metadata={"version": "1.33"}))
    assert addon(sandbox, "kube-proxy")["addonVersion"] == "v1.33.3-eksbuild.4"
    since = len(sandbox.calls())
    eksact.apply(cluster(metadata={"version": "1.35"}))
    assert addon_updates(sandbox, since, "kube-proxy") == ["v1.34.0-eksbuild.2", "v1.35.0-eksbuild.2"]


def test_a_later_hop_is_previewed_from_the_add_ons_that_the_earlier_ones_leave(eksact, sandbox):
    groups = [{"name": "web", "desiredCapacity": 1}]
    oldest = [{"name": "coredns", "version": "v1.11.3"}]
    eksact.apply(cluster(metadata={"version": "1.32"}, managedNodeGroups=groups, addons=oldest))
    config, since = cluster(metadata={"version": "1.34"}, managedNodeGroups=groups), len(sandbox.calls())
    plan = eksact.plan(config)
    changes = [it for hop in (plan, *plan["later"]) for it in hop["changes"] if it["name"] == "coredns"]
    eksact.apply(config)
    previewed = [field["to"] for it in changes for field in it["fields"] if field["name"] == "version"]
    assert previewed == addon_updates(sandbox, since, "coredns") == ["v1.12.1-eksbuild.2"]


def test_a_target_is_pruned_with_what_only_it_used_and_none_is_taken_in_an_upgrade(eksact, sandbox):
    def with_groups(*names, version="1.33"):
        groups = [{"name": name, "desiredCapacity": 0, "maxSize": 1} for name in names]
        return cluster(metadata={"version": version}, nodeGroups=groups, **SMALL)

    eksact.apply(with_groups("one", "two"))
    eksact.apply(with_groups(), "--prune", "--target", "node-group/one")
    assert eksact.changes(with_groups("two"), "--prune") == [] and Groups(sandbox).auto_scaling("two")
    refusal = eksact.refusal(with_groups("two", version="1.34"), "--target", "node-group/two")
    assert "cannot move a part of the cluster" in unwrapped(refusal)


def test_a_strategy_and_a_warm_pool_are_set_and_stay_until_the_file_changes_them(eksact, sandbox):
    def applied(**fields):
        config = cluster(managedNodeGroups=[{"name": "web", "desiredCapacity": 1, "maxSize": 4, **fields}], **SMALL)
        eksact.apply(config)
        live = Groups(sandbox).managed("web")
        pool = live.get("warmPoolConfig", {})
        limit = pool.get("maxGroupPreparedCapacity", -1) if pool.get("enabled") else None
        return live["updateConfig"].get("updateStrategy", "DEFAULT"), limit

    stated = {"updateConfig": {"updateStrategy": "MINIMAL"}, "warmPoolConfig": {"maxGroupPreparedCapacity": 2}}
    assert applied(**stated) == applied() == ("MINIMAL", 2)
    assert applied(updateConfig={"maxUnavailable": 2}, warmPoolConfig={"minSize": 1}) == ("MINIMAL", -1)
    assert eksact.changes(eksact.run("export", "--name", "test", "--aws-only").stdout) == []
    on_spot = cluster(managedNodeGroups=[{"name": "spot", "spot": True, "warmPoolConfig": {"minSize": 1}}], **SMALL)
    assert "no warm pool to a group with Spot" in unwrapped(eksact.refusal(on_spot))
    assert applied(updateConfig={"updateStrategy": "DEFAULT"}, warmPoolConfig={"enabled": False}) == ("DEFAULT", None)


@pytest.fixture(scope="module")
def site(start_module_sandbox, eksact_on):
    sandbox = start_module_sandbox(kubernetes=True)
    site = SimpleNamespace(sandbox=sandbox, eksact=eksact_on(sandbox))
    groups = [group("web", 2), group("canary", labels={"pool": "canary", "driver": "good"})]
    site.config = cluster(metadata={"version": "1.34"}, managedNodeGroups=groups, **SMALL)
    site.config["rollout"] = {"order": [["canary"]], "pause": "2s"}
    site.eksact.apply(site.config)
    site.kubectl = Kubectl(sandbox, "test")
    return site


def edited(site, **fields):
    config = copy.deepcopy(site.config)
    for entry in config["managedNodeGroups"]:
        entry |= fields
    return config


def test_a_wave_that_leaves_a_workload_worse_off_stops_the_rest_on_every_run(site):
    agent = app("agent", 1, nodeSelector={"pool": "canary"})
    agent["spec"]["template"]["metadata"]["annotations"] = {"sandbox.eksact/ready-on": "driver=good"}
    site.kubectl.apply(agent)
    site.kubectl.ready(1, "pods", "-l", "app=agent")

    config, since = edited(site, volumeSize=90), len(site.sandbox.calls())
    config["managedNodeGroups"][1]["labels"]["driver"] = "bad"
    notes = {it["name"]: it["notes"] for it in site.eksact.plan(config)["changes"] if it["action"] == "roll"}
    assert "in wave 1 of 2" in notes["canary"] and "in wave 2 of 2" in notes["web"]
    for _ in range(2):
        site.eksact.apply_until_stuck(config, "--drain-timeout=2s", "default/agent")
    assert rolls(site.sandbox, since) == ["canary"] and stored_entries(site.sandbox) == ["pending/check-health/wave-1"]

    site.kubectl.run("delete", "deploy/agent")
    site.config = config


def test_a_run_that_is_killed_in_its_pause_watches_again_before_the_next_wave(site):
    config, since = copy.deepcopy(site.config), len(site.sandbox.calls())
    config["rollout"]["pause"] = "1h"
    log = site.eksact.directory / "paused"
    with log.open("w") as stream:
        run = site.eksact.start("apply", "-f", site.eksact.file(config), "--yes", stdout=stream, stderr=stream)
        try:
            eventually(lambda: "stays healthy for 1h" in log.read_text() or run.poll() is not None)
        finally:
            run.kill()
            run.wait()
    site.eksact.apply(config, "--target", "addon/coredns")
    assert rolls(site.sandbox, since) == [] and stored_entries(site.sandbox) == ["pending/check-health/wave-1"]
    said = site.eksact.apply(site.config).stderr
    assert "stays healthy for 2s" in said and "of 2 nodes replaced" in said
    assert rolls(site.sandbox, since) == ["web"] and site.eksact.changes(site.config) == []


def test_a_target_changes_one_part_and_says_what_is_left(site):
    config, since = edited(site, maxSize=9), len(site.sandbox.calls())
    config["addons"] = [{"name": "coredns", "configurationValues": '{"replicaCount": 1}'}]
    plan = site.eksact.plan(config, "--target", "node-group/canary", "--out", "part.plan")
    assert [it["name"] for it in plan["changes"]] == ["canary"] and plan["unlisted"] == []
    assert "update addon coredns, update node-group web" in messages(plan, "warning")
    assert json.loads((site.eksact.directory / "part.plan").read_text())["target"] == ["node-group/canary"]
    site.eksact.apply(config, "--plan", "part.plan")
    changed = [it["parameters"].get("nodegroupName") for it in site.sandbox.writes(since) if "eks:" in it["action"]]
    assert changed == ["canary"]

    labelled = copy.deepcopy(site.config)
    for entry in labelled["managedNodeGroups"]:
        entry["labels"] = entry["labels"] | {"agent": "new"}
    assert sum("in wave" in str(it["notes"]) for it in site.eksact.plan(labelled)["changes"]) == 2
    assert site.eksact.changes(config, "--target", "addon/coredns") == [("update", "addon", "coredns")]
    assert "--target addon/cordns is not in" in unwrapped(site.eksact.refusal(config, "--target", "addon/cordns"))


def test_a_drain_takes_from_several_nodes_what_a_budget_allows_and_no_more(site):
    apart = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}
    wide = app("wide", 4, topologySpreadConstraints=[apart | {"labelSelector": {"matchLabels": {"app": "wide"}}}])
    wide["spec"]["template"]["metadata"]["annotations"] = {"sandbox.eksact/start-seconds": "2"}
    site.config["managedNodeGroups"][0] |= {"minSize": 4, "maxSize": 4, "desiredCapacity": 4}
    site.eksact.apply(site.config)
    site.kubectl.apply(wide, budget("wide", 1))
    site.kubectl.wait_for(lambda it: it["status"]["disruptionsAllowed"] == 3, "pdb/wide")
    assert len({it["spec"]["nodeName"] for it in site.kubectl.ready(4, "pods", "-l", "app=wide")}) == 4

    site.config["managedNodeGroups"][0] |= {"instanceType": "m6i.large", "minSize": 1, "desiredCapacity": 1}
    site.config["managedNodeGroups"][0]["maxSize"] = 1
    with watching(site.kubectl) as fewest:
        site.eksact.apply(site.config)
    assert fewest["wide"] == 1
    site.kubectl.run("delete", "deploy/wide", "pdb/wide")


def test_a_group_at_its_quota_is_replaced_in_turns_and_resumes_after_a_kill(site):
    def with_type(instance_type):
        gpus = group("gpus", 3, labels={"pool": "gpus"}, instanceType=instance_type, updateConfig={"maxSurge": 1})
        return site.config | {
            "nodeGroups": [gpus | {"installDevicePlugins": False, "availabilityZones": ["us-west-2a"]}]
        }

    sandbox, groups = site.sandbox, Groups(site.sandbox)
    site.eksact.apply(with_type("g4dn.xlarge"))
    # Each class of instance types has a quota of its own, and this one has room for four nodes.
    sandbox.control("quota", name="vcpus", value=16)
    containers = [{"name": "model", "image": "model", "resources": {"requests": {"cpu": "3"}}}]
    site.kubectl.apply(app("model", 3, nodeSelector={"pool": "gpus"}, containers=containers), budget("model", 2))
    site.kubectl.wait_for(lambda it: it["status"]["currentHealthy"] == 3, "pdb/model")

    with watching(site.kubectl) as fewest:
        with sandbox.hold(2, "before", "TerminateInstanceInAutoScalingGroup") as held:
            run = site.eksact.start("apply", "-f", site.eksact.file(with_type("g5.xlarge")), "--yes")
            eventually(lambda: held() or run.poll() is not None)
            run.kill()
            assert run.wait() == -9, run.stderr.read()
        assert (groups.sizes("gpus")[1], groups.sizes("gpus-g2")[1]) == (2, 2)
        assert "nodes replaced" in site.eksact.apply(with_type("g5.xlarge")).stderr
    assert fewest["model"] == 2 and groups.sizes("gpus-g2") == (3, 3, 3) and not groups.auto_scaling("gpus")
    sample = json.loads((Path(__file__).parent / "stored/3/full-size-tag.json").read_text())
    assert sample.items() <= tags(groups.auto_scaling("gpus-g2")["Tags"]).items()

    sandbox.control("quota", name="vcpus", value=1920)
    site.kubectl.run("delete", "deploy/model", "pdb/model")
    site.eksact.apply(site.config | {"nodeGroups": []}, "--prune")


def test_a_rollback_needs_its_flag_and_takes_nodes_and_add_ons_back_first(site):
    sandbox, old = site.sandbox, copy.deepcopy(site.config)
    del old["rollout"]
    new = copy.deepcopy(old)
    new["metadata"]["version"] = "1.35"
    # An upgrade goes on without the run that began it, and for a while the cluster's status does not show it.
    sandbox.fault("slow=eks:UpdateClusterVersion:8s")
    with sandbox.hold(1, "after", "UpdateClusterVersion") as held:
        run = site.eksact.start("apply", "-f", site.eksact.file(new), "--yes")
        eventually(held)
        run.kill()
        run.wait()
    site.eksact.apply(old, code=1)
    sandbox.fault("clear")
    site.eksact.apply(new)

    old["metadata"]["rollbackConfig"], since = {"timeoutMinutes": 180}, len(sandbox.calls())
    assert "--allow-rollback" in site.eksact.apply(old, code=1).stderr and sandbox.writes(since) == []
    # By EKS's API model a managed group cannot go back, and by its guide it must.
    site.eksact.apply(old, "--allow-rollback", code=1)
    assert version(sandbox) == "1.35" and rolls(sandbox, since) == []

    sandbox.control("eks/group-rollback", allowed=True)
    site.eksact.apply(old, "--allow-rollback")
    [call] = [it for it in sandbox.writes(since) if it["operation"] == "UpdateClusterVersion"]
    assert call["parameters"]["rollbackConfig"] == {"timeoutMinutes": 180} and version(sandbox) == "1.34"
    nodes = site.kubectl.ready(sum(it["desiredCapacity"] for it in old["managedNodeGroups"]), "nodes")
    assert all("v1.34" in it["status"]["nodeInfo"]["kubeletVersion"] for it in nodes)
    assert addon(sandbox, "kube-proxy")["addonVersion"].startswith("v1.34") and site.eksact.changes(old) == []

    old["metadata"]["version"] = "1.33"
    assert "only within 7 days of an upgrade" in unwrapped(site.eksact.refusal(old))
