"""Refused plans still report, and --accept and `accept:` overrule a prediction by name."""

import json

import pytest

from harness.eksact import cluster
from harness.groups import Groups
from harness.pods import unwrapped

WEB = {"name": "web", "privateNetworking": True}
# Its nodes have no route out.
CLOSED = cluster(vpc={"nat": {"gateway": "Disable"}}, managedNodeGroups=[WEB])


@pytest.fixture(scope="module")
def empty(eksact_on, start_module_sandbox):
    """An account that every test leaves empty."""
    eksact = eksact_on(start_module_sandbox())
    yield eksact
    assert eksact.sandbox.writes() == []


def serious(findings):
    return [(it["severity"], it["code"], it["subject"], it["accepted"]) for it in findings if it["severity"] != "note"]


def test_a_refused_plan_is_whole_and_is_never_saved(empty):
    plan = empty.plan(CLOSED, "--out", "refused.json", "--detailed-exitcode", code=1)
    assert plan["refused"] and serious(plan["findings"]) == [("error", "no-route-out", "web", False)]
    assert plan["findings"][0]["acceptWith"] == "no-route-out:web"
    assert plan["changes"] == empty.plan(CLOSED, "--accept", "no-route-out:web")["changes"] != []
    assert not (empty.directory / "refused.json").exists()


@pytest.mark.parametrize("form", ["text", "markdown", "dot"])
def test_a_refusal_is_reported_in_the_format_that_was_asked_for(empty, form):
    def shown(config):
        return empty.run("plan", "-f", empty.file(config), "--aws-only", "-o", form, code=1)

    refused, invalid = shown(CLOSED), shown(cluster(nodeGroup=[]))
    assert "--accept no-route-out:web" in refused.stdout and "create vpc main" in refused.stdout
    assert "\nerror: nodes would have no way out" in "\n" + refused.stderr and "[no-route-out]" in refused.stderr
    assert "unknown-field" in invalid.stdout
    for report in (refused.stdout, invalid.stdout):
        assert "Refused" in report and "No changes" not in report
        assert report.startswith({"text": "Plan for ", "markdown": "### Plan for ", "dot": "digraph plan {"}[form])


def test_an_invalid_file_has_the_keys_of_any_other_report(empty):
    invalid = cluster(accept=["no-rout-out"])
    plan = empty.plan(invalid, code=1)
    assert plan.keys() == empty.plan(cluster()).keys() and plan["cluster"]["name"] == "test"
    assert serious(plan["findings"]) == [("error", "invalid-value", "accept[0]", False)]
    assert empty.apply(invalid, "-o", "json", code=1).json()["error"]["findings"] == plan["findings"]


@pytest.mark.parametrize("command", [["apply", "--yes"], ["create", "cluster"]], ids=" ".join)
def test_a_command_that_writes_reports_its_refusal(empty, command):
    report = empty.run(*command, "-f", empty.file(CLOSED), "--aws-only", "-o", "json", code=1).json()
    assert serious(report["error"]["findings"]) == [("error", "no-route-out", "web", False)]
    assert (report["changes"], report["impact"], report["kubeconfig"]) == ([], [], None) and report["undone"]


def test_a_failed_read_is_reported_with_no_changes(eksact, sandbox):
    sandbox.fault("deny=ec2:DescribeVpcs")
    plan = eksact.plan(cluster(), code=1)
    assert plan["refused"] and plan["changes"] == []
    assert serious(plan["findings"]) == [("error", "read-failed", "test", False)]


def test_only_what_is_named_is_overruled_and_only_a_flag_must_be_used(empty):
    both = {
        **CLOSED,
        "managedNodeGroups": [WEB, {**WEB, "name": "batch"}],
        "accept": ["no-route-out:web", "addon-in-use"],
    }
    assert sorted(serious(empty.plan(both, "--accept", "no-route-out:bacth", code=1)["findings"])) == [
        ("error", "no-route-out", "batch", False),
        ("warning", "no-route-out", "web", True),
        ("warning", "unused-accept", "no-route-out:bacth", False),
    ]
    assert not empty.plan(both, "--accept", "no-route-out:batch")["refused"]
    assert "did you mean `no-route-out`" in unwrapped(empty.refusal(both, "--accept", "no-route:web"))
    assert "cannot be accepted" in unwrapped(empty.refusal(both, "--accept", "read-failed"))


def test_nodes_behind_a_proxy_can_go_ahead(eksact, sandbox):
    proxy = "http://proxy.example.com:3128"
    web = {**WEB, "desiredCapacity": 1, "preBootstrapCommands": [f"echo HTTPS_PROXY={proxy} >> /etc/environment"]}
    proxied = cluster(vpc=CLOSED["vpc"], vpcCni={"env": {"HTTPS_PROXY": proxy}}, nodeGroups=[web])
    proxied["accept"] = ["no-route-out:web"]
    assert "write vpcCni.env.HTTPS_PROXY to DaemonSet aws-node" in eksact.plan(proxied)["skipped"]
    # The sandbox has no proxy, so the node cannot join. Everything is made, and the run does not claim more.
    eksact.apply_until_stuck(proxied, "--node-timeout=2s", "coredns is DEGRADED")
    assert len(Groups(sandbox).instance_ids("web")) == 1 and eksact.changes(proxied) == []


def test_a_saved_plan_carries_its_flags_and_a_verb_honours_the_files_list(eksact, sandbox):
    none = {"desiredCapacity": 0, "minSize": 0, "maxSize": 1}
    closed = {**CLOSED, "managedNodeGroups": [{**WEB, **none}]}
    eksact.plan(closed, "--accept", "no-route-out:web", "--out", "saved.json")
    assert json.loads((eksact.directory / "saved.json").read_text())["accept"] == ["no-route-out:web"]
    eksact.apply(closed, "--plan", "saved.json")

    more = {**closed, "managedNodeGroups": [{**WEB, **none, "name": "batch"}]}
    eksact.run("create", "nodegroup", "-f", eksact.file(more), "--aws-only", code=1)
    eksact.run("create", "nodegroup", "-f", eksact.file({**more, "accept": ["no-route-out:batch"]}), "--aws-only")
    assert sorted(sandbox.client("eks").list_nodegroups(clusterName="test")["nodegroups"]) == ["batch", "web"]
