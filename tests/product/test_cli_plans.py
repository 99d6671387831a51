"""Plans in each format, saved plans, and what apply needs before it writes."""

import re

import pytest

from harness.eksact import cluster
from harness.sandbox import ACCOUNT, eventually


def shop(tags=None, **group):
    web = {"name": "web", "minSize": 1, "maxSize": 3, "labels": {"tier": "front", "team": "a"}, **group}
    return cluster("shop", metadata={"tags": tags or {"owner": "checkout"}}, managedNodeGroups=[web])


def show(eksact, config, *flags, **options):
    return eksact.run("plan", "-f", eksact.file(config), "--aws-only", *flags, **options)


@pytest.fixture(scope="module")
def empty(eksact_on, start_module_sandbox):
    """An account that every test leaves empty."""
    eksact = eksact_on(start_module_sandbox())
    yield eksact
    assert eksact.sandbox.writes() == []


@pytest.fixture(scope="module")
def live(eksact_on, start_module_sandbox):
    """An account that holds `shop()`, and that every test leaves so."""
    eksact = eksact_on(start_module_sandbox())
    eksact.apply(shop())
    return eksact


def test_a_first_plan_reads_as_prose(empty):
    text = show(empty, shop(), "--full").stdout
    assert text.startswith(f"Plan for cluster shop in us-west-2, account {ACCOUNT}\n")
    assert re.search(r"\+ create vpc main\n +cidr += 192\.168\.0\.0/16\n", text)
    assert re.search(r"vpc += id of vpc main \(known after apply\)\n", text)
    assert text.count("checkout") == 1
    assert re.search(r"\nPlan: \d+ to create\. .* about \d+ minutes\.\n$", text)
    assert "{{eksact" not in text and "\x1b" not in text


def test_json_lists_changes_and_the_steps_that_make_them(empty):
    plan = empty.plan(shop())
    assert (plan["cluster"], plan["account"]) == ({"name": "shop", "region": "us-west-2"}, ACCOUNT)
    assert {change["action"] for change in plan["changes"]} == {"create"}
    subnet = next(change for change in plan["changes"] if change["kind"] == "subnet")
    vpc = {"name": "vpc", "from": None, "to": "(known after apply)", "action": "create", "reason": None}
    assert vpc in subnet["fields"]
    assert plan["unlisted"] == [] and plan["estimateSeconds"] > 500
    done = set()
    for step in plan["steps"]:
        assert set(step["after"]) <= done
        done.add(step["id"])


def test_dot_has_every_step_and_edge(empty):
    steps, graph = empty.plan(shop())["steps"], show(empty, shop(), "-o", "dot").stdout
    assert graph.startswith("digraph plan {\n") and graph.endswith("}\n")
    assert set(re.findall(r'^  "(.*)" \[label', graph, re.MULTILINE)) == {step["id"] for step in steps}
    edges = {(earlier, step["id"]) for step in steps for earlier in step["after"]}
    assert set(re.findall(r'"(.*)" -> "(.*)";', graph)) == edges


def test_markdown_holds_a_value_that_has_a_fence_of_its_own(empty):
    text = show(
        empty,
        {**shop(), "addons": [{"name": "coredns", "configurationValues": {"podAnnotations": {"a": "```"}}}]},
        "-o",
        "markdown",
    ).stdout
    assert text.startswith("### Plan for cluster shop")
    assert "\n````diff\n" in text and "\n+ create vpc main  # cidr " in text


def test_a_change_shows_old_and_new_and_only_the_lines_that_differ(live):
    text = show(live, shop(maxSize=5, labels={"tier": "back", "team": "a"})).stdout
    assert re.search(r"~ maxSize += 3 -> 5\n", text)
    assert re.search(r"- +tier = front\n +\+ +tier = back\n", text)
    assert not re.search(r"[-+] +team = a", text) and "create" not in text


def test_user_data_is_compared_line_by_line_and_marked_as_a_roll(live):
    text = show(live, shop(kubeletExtraConfig={"podPidsLimit": 99}, preBootstrapCommands=["echo hello"])).stdout
    assert re.search(r'\n +\+ .*podPidsLimit"?: ?99', text) and re.search(r"\n +\+ +\(hidden\)\n", text)
    assert "! roll " in text and "1 to roll" in text


def test_a_tag_that_changes_everywhere_is_said_once(live):
    text = show(live, shop(tags={"owner": "payments"})).stdout
    assert re.search(r"On all \d+ resources", text) and "~ update vpc main" in text
    assert text.count("payments") == 1


def test_detailed_exitcode_is_2_only_for_pending_changes(live):
    assert show(live, shop(), "--detailed-exitcode").stdout.endswith("No changes.\n")
    show(live, shop(maxSize=4), "--detailed-exitcode", code=2)
    show(live, shop(maxSize=4))
    show(live, shop(maxSize="many"), "--detailed-exitcode", code=1)


def test_what_the_file_omits_is_listed_and_deleted_only_with_prune(live):
    user = live.sandbox.client("iam").create_user(UserName="reader")["User"]["Arn"]
    live.apply({**shop(), "accessConfig": {"accessEntries": [{"principalARN": user}]}})
    config = {**shop(), "accessConfig": {"accessEntries": []}}
    assert {"kind": "access-entry", "name": user, "keptBecause": None} in live.plan(config)["unlisted"]
    assert f"{user} (--prune deletes it)" in show(live, config).stdout
    before = len(live.sandbox.calls())
    live.apply(config)
    assert live.sandbox.writes(before) == []

    show(live, config, "--prune", "--out", "prune.json")
    live.apply(config, "--plan", "prune.json")
    assert user not in live.sandbox.client("eks").list_access_entries(clusterName="shop")["accessEntries"]


@pytest.mark.parametrize(
    "command", [("apply", shop(maxSize=4)), ("apply", shop()), ("destroy", shop())], ids=["apply", "no-op", "destroy"]
)
def test_with_no_terminal_and_no_yes_nothing_is_written(live, command):
    before = len(live.sandbox.calls())
    result = live.run(command[0], "-f", live.file(command[1]), "--aws-only", stdin="yes\n", code=1)
    assert "--yes" in result.stderr
    assert live.sandbox.writes(before) == []


def test_a_saved_plan_allows_itself_and_no_more(live):
    saved = live.directory / "plan.json"
    show(live, shop(maxSize=4), "--out", saved)
    assert saved.stat().st_mode & 0o777 == 0o600
    before = len(live.sandbox.calls())
    refused = live.apply(shop(maxSize=9), "--plan", saved, code=1)
    assert "not approved" in refused.stderr and "maxSize" in refused.stderr
    assert "is for cluster shop" in live.apply(cluster("other"), "--plan", saved, code=1).stderr
    assert live.sandbox.writes(before) == []

    report = live.apply(shop(maxSize=4), "--plan", saved, "-o", "json").json()
    assert report["error"] is None and [change["action"] for change in report["changes"]] == ["update"]
    assert live.changes(shop(maxSize=4)) == []
    live.apply(shop())


def test_an_approval_does_not_cover_removing_what_was_added_since(live):
    eks, saved, edited = live.sandbox.client("eks"), live.directory / "plan.json", shop(labels={"tier": "back"})
    group = {"clusterName": "shop", "nodegroupName": eks.list_nodegroups(clusterName="shop")["nodegroups"][0]}

    def labels():
        return eks.describe_nodegroup(**group)["nodegroup"]["labels"]

    show(live, edited, "--out", saved)
    eks.update_nodegroup_config(**group, labels={"addOrUpdateLabels": {"theirs": "kept"}})
    eventually(lambda: "theirs" in labels())
    assert "what was added to labels" in live.apply(edited, "--plan", saved, code=1).stderr
    assert labels()["theirs"] == "kept"
    live.apply(shop())


def test_a_failed_step_points_into_the_file_and_the_next_run_resumes(eksact):
    eksact.sandbox.fault("deny=eks:CreateNodegroup")
    failed = eksact.apply(shop(), "--skip-preflight", "-o", "json", code=1)
    assert re.search(r"^\[ *[\d.]+s\] failed +create .* web", failed.stderr, re.MULTILINE)
    assert "allow eks:CreateNodegroup" in failed.stderr and "- name: web" in failed.stderr
    (finding,) = failed.json()["error"]["findings"]
    assert finding["places"][0]["field"] == "managedNodeGroups[0]"

    eksact.sandbox.fault("clear")
    resumed = eksact.apply(shop(), "-o", "json").json()
    assert "vpc" not in {change["kind"] for change in resumed["changes"]}
    assert eksact.changes(shop()) == []


def test_a_command_is_refused_before_any_write_unless_allowed(empty):
    config = cluster(beforeNodes=[{"name": "mark", "command": ["touch", "ran"]}])
    result = empty.run("apply", "-f", empty.file(config), "--yes", code=1)
    assert "--allow-commands" in result.stderr and "name: mark" in result.stderr
    assert not (empty.directory / "ran").exists()
