"""Pods move under their budgets, and a workload keeps a Ready pod, whichever edit displaces them."""

import pytest

from harness.availability import watching
from harness.impact import POOL, Site, app, config, group, outcomes, refusals
from harness.kubernetes import is_ready
from harness.sandbox import REGION
from harness.workloads import HOSTNAME, annotated, apart

TYPE = "node.kubernetes.io/instance-type"
WHERE = ("--name", "test", "--region", REGION)


@pytest.fixture(scope="module")
def site(start_module_sandbox, eksact_on):
    sandbox = start_module_sandbox(kubernetes=True)
    return Site(sandbox, eksact_on(sandbox))


def cordoned(site):
    return [node["metadata"]["name"] for node in site.nodes() if node["spec"].get("unschedulable")]


def test_running_again_never_lowers_the_bar_and_going_back_recovers(site):
    # Its image runs on one type only, which no plan can see.
    fussy = annotated(app("shop", 4), {"sandbox.eksact/ready-on": f"{TYPE}=m5.large"})
    site.start(config(group("web")), fussy, budgets={})
    [old] = site.nodes()
    wanted = config(group("web", instanceType="m6i.large"))

    with watching(site.kubectl) as fewest:
        on_old = f"stuck on node {old['metadata']['name']}"
        said = site.eksact.apply_until_stuck(wanted, "--drain-timeout=3s", on_old, "pod default/shop-")
        assert "To go on" in said and "To go back" in said and cordoned(site) == []
        for _ in range(2):
            site.eksact.apply(wanted, "--drain-timeout", "2s", code=1)
        assert site.groups.managed_names() == ["system", "web", "web-g2"]
        assert "workload-degraded" in site.eksact.run("status", *WHERE, "-o", "json", code=1).stdout
        assert "Deployment default/shop has" in site.eksact.verify(config(group("web")), code=1).output
        site.eksact.apply(config(group("web")))
    assert fewest == {"shop": 1}
    assert {pod["spec"]["nodeName"] for pod in site.await_workloads()} == {old["metadata"]["name"]}


def test_old_nodes_stay_while_a_daemon_set_fails_on_the_new_ones(site):
    site.start(config(group("web")))
    agent = {**annotated(app("agent", 1), {"sandbox.eksact/ready-on": f"{TYPE}=m5.large"}), "kind": "DaemonSet"}
    agent["spec"] = {key: agent["spec"][key] for key in ("selector", "template")}
    site.kubectl.apply(agent)
    [pod] = site.kubectl.ready(1, "pods", "-l", "app=agent")
    wanted = config(group("web", instanceType="m6i.large"))
    site.eksact.apply_until_stuck(wanted, "--drain-timeout=2s", "DaemonSet default/agent")
    assert cordoned(site) == []
    site.eksact.apply(config(group("web")))
    [kept] = site.kubectl.ready(1, "pods", "-l", "app=agent")
    assert kept["metadata"]["uid"] == pod["metadata"]["uid"]


@pytest.mark.parametrize("edit", [{"instanceType": "m6i.large"}, {"volumeSize": 100}], ids=["drained", "rolled by EKS"])
def test_two_replicas_with_no_budget_keep_one_while_both_their_groups_change(site, edit):
    pairs = [app(f"pair{number}", 2, affinity=apart(f"pair{number}")) for number in range(4)]
    site.start(config(group("a"), group("b")), *pairs, app("together", 2, affinity={}))
    before = {node["metadata"]["uid"] for node in site.nodes()}
    wanted = config(group("a", **edit), group("b", **edit))
    assert set(outcomes(site.eksact.plan(wanted)).values()) == {"moves"}
    with watching(site.kubectl) as fewest:
        site.eksact.apply(wanted)
    assert set(fewest.values()) == {1}
    assert before.isdisjoint(node["metadata"]["uid"] for node in site.kubectl.ready(2, "nodes", "-l", "pool=apps"))
    assert site.kubectl.get("pdb") == [], "the temporary budgets are gone"


def test_one_overruled_budget_does_not_hold_up_a_roll_or_loosen_another(site):
    site.start(config(group("a")), app("strict", 3), app("shop", 3), budgets={"strict": 3, "shop": 2})
    wanted = config(group("a", volumeSize=110))
    assert refusals(site.refused(wanted)) == {("budget-blocks-drain", "default/strict")}
    with watching(site.kubectl) as fewest:
        site.eksact.apply(wanted, "--accept", "budget-blocks-drain:default/strict")
    assert fewest == {"strict": 2, "shop": 2}
    site.await_workloads()


def test_pods_move_under_their_budget_before_a_no_execute_taint(site):
    tolerant = app("stays", 1, tolerations=[{"key": "dedicated", "operator": "Exists"}])
    site.start(config(group("web")), app("shop", 4), tolerant, budgets={"shop": 3})
    [stays] = site.kubectl.get("pods", "-l", "app=stays")
    taints = [{"key": "dedicated", "value": "web", "effect": "NoExecute"}]
    wanted = config(group("web", taints=taints), group("spare"))
    assert outcomes(site.eksact.plan(wanted)) == {"shop": "moves"}
    with watching(site.kubectl) as fewest:
        site.eksact.apply(wanted)
    assert fewest == {"shop": 3, "stays": 1}
    assert stays["metadata"]["uid"] in {pod["metadata"]["uid"] for pod in site.await_workloads()}
    assert cordoned(site) == []


def test_a_pod_that_tolerates_the_cordon_is_evicted_once(site):
    site.start(config(group("a")), app("operator", 1, tolerations=[{"operator": "Exists"}]))
    said = site.verb("drain", "a", "--drain-timeout", "40s").output
    assert "Deployment default/operator" in said and "evicted once" in said
    scheduled = site.kubectl.get("events", "--field-selector", "reason=Scheduled")
    assert len([it for it in scheduled if it["involvedObject"]["name"].startswith("operator-")]) <= 2
    site.verb("drain", "a", "--undo")


def test_a_spread_over_nodes_does_not_wait_for_the_empty_old_one(site):
    selector = {"matchLabels": {"app": "even"}}
    spread = {"maxSkew": 1, "topologyKey": HOSTNAME, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}
    site.start(config(group("a")), app("even", 3, nodeSelector=POOL, topologySpreadConstraints=[spread]))
    # The scheduler may miss that the node has gone, and then tries a waiting pod again only after minutes.
    with watching(site.kubectl) as fewest:
        site.eksact.apply(config(group("a", instanceType="m6i.large")))
    assert fewest["even"] >= 1
    assert all(map(is_ready, site.await_workloads()))


def test_a_namespace_that_is_being_deleted_is_waited_out(site):
    site.start(config(group("a"), group("b")))
    # The namespace's controller takes its workloads only after a few seconds, and refuses evictions meanwhile.
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "leaving"}}
    site.kubectl.apply(namespace, app("old", 2, namespace="leaving"))
    site.kubectl.ready(2, "pods", "-n", "leaving")
    site.kubectl.run("delete", "namespace", "leaving", "--wait=false")
    site.verb("drain", "a")
    [node] = site.nodes("alpha.eksctl.io/nodegroup-name=a")
    assert node["metadata"]["name"] not in {
        pod["spec"]["nodeName"] for pod in site.kubectl.get("pods", "-n", "leaving")
    }
    site.verb("drain", "a", "--undo")
