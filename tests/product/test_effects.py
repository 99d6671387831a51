"""No field is ignored: changing any one that the reference calls honoured changes what a plan wants.

The changes are in effects.yaml. A field that is honoured and has none there fails the test.
"""

import copy
import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from string import Template

import pytest
import yaml

from harness.charts import write_chart
from harness.eks import Site
from harness.eksact import cluster
from harness.fields import KEY, LISTS, honoured, plain, prepare, prepare_for_groups, prepare_for_networks

TABLE = Path(__file__).with_name("effects.yaml").read_text()
# Groups do not affect each other, so one plan tries this many of their fields.
GROUPS_A_PLAN = 25


def cases(table):
    """Each honoured path that the table changes, with the sections before and after."""
    wanted = honoured().keys() - table["exempt"].keys()
    for case in table["cases"]:
        for (stated, value), name in itertools.product(case["change"].items(), LISTS):
            is_group = stated.startswith("group.")
            path = stated.replace("group", f"{name}[]", 1) if is_group else stated
            if plain(path) in wanted and (is_group or name == LISTS[0]):
                before = {name: [case["base"]["group"]]} if is_group else case["base"]
                yield path, before, changed(before, path, value)


def changed(sections, path, value):
    """`{with-section: …}` stands for the field's whole section, where its siblings must change with it."""
    steps = path.replace("[]", ".[]").split(".")
    if isinstance(value, dict) and "with-section" in value:
        steps, value = steps[:-1], value["with-section"]

    def put(node, steps):
        if not steps:
            return value
        if steps[0] == "[]":
            first, *rest = node or [{}]
            return [put(first, steps[1:]), *rest]
        key = next(iter(node)) if steps[0] == "*" else steps[0]
        return {**(node or {}), key: put((node or {}).get(key), steps[1:])}

    return put(sections, steps)


@pytest.fixture(scope="module")
def site(start_module_sandbox):
    return Site(start_module_sandbox())


@pytest.fixture(scope="module")
def table(site, charts):
    charts.publish("karpenter", "1.13.0", "1.14.1")
    charts.publish("argo-cd", "1.0.0", "2.0.0")
    folder = "eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard"
    earlier = site.image(f"{folder}/recommended/release_version")
    site.sandbox.control("publish-images")
    places = {"REPO": charts.repo, "OCI": charts.oci, "EARLIER_RELEASE": earlier} | prepare_for_networks(site)
    return yaml.safe_load(Template(TABLE).safe_substitute(prepare(site) | prepare_for_groups(site) | places))


@pytest.fixture(scope="module")
def wants(site, table, eksact_on, helm):
    """Gives the changes that a new cluster with these sections would need."""
    eksact, numbers, known = eksact_on(site.sandbox), itertools.count(), {}
    eksact.use_helm(helm)
    eksact.file(KEY, "key.pub")
    write_chart("karpenter", "1.14.1", eksact.directory)
    for name in ("first", "second"):
        eksact.file({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}, f"{name}.yaml")
    eksact.read_once(cluster())

    def wants(sections):
        text = json.dumps(cluster(**copy.deepcopy(sections)), indent=1)
        if text not in known:
            done = eksact.run("plan", "-o", "json", "-f", eksact.file(text, f"{next(numbers)}.json"), code=None)
            known[text] = done.stderr if done.returncode else done.json()["changes"]
        return known[text]

    return wants


def verdict(before, after):
    """What is wrong, if anything. A refusal is given as its text."""
    refusals = [plan for plan in (before, after) if isinstance(plan, str)]
    return refusals[0] if refusals else "it changes nothing" if before == after else None


def expect_effects(verdicts):
    wrong = [f"{path}: {problem}" for path, problem in verdicts if problem]
    assert not wrong, "\n".join(wrong)


def test_every_honoured_field_has_a_change_to_try():
    table = yaml.safe_load(TABLE)
    assert {"metadata.name", "nodeGroups[].labels", "managedNodeGroups[].spot"} <= honoured().keys()
    assert sorted(honoured().keys() - table["exempt"].keys() - {plain(path) for path, _, _ in cases(table)}) == []


def test_every_field_of_the_cluster_changes_the_plan(table, wants):
    def attempt(case):
        path, before, after = case
        return path, verdict(wants(before), wants(after))

    with ThreadPoolExecutor(2) as pool:
        expect_effects(pool.map(attempt, [case for case in cases(table) if not case[0].startswith(LISTS)]))


@pytest.mark.parametrize("name", LISTS)
def test_every_field_of_a_group_changes_that_group(table, wants, site, name):
    public = {"a": {"id": site.subnets[0]}, "b": {"id": site.subnets[1]}}
    private = {"c": {"id": site.subnet(f"10.0.{96 + 16 * LISTS.index(name)}.0/20", "d")}}
    vpc = {"subnets": {"public": public, "private": private}}
    todo = [case for case in cases(table) if case[0].startswith(name)]

    def attempt(start):
        batch = dict(enumerate(todo[start : start + GROUPS_A_PLAN], 100))
        plans = [
            wants({"vpc": vpc, name: [{"name": f"n{number}", **case[side][name][0]} for number, case in batch.items()]})
            for side in (1, 2)
        ]
        if refusal := next((plan for plan in plans if isinstance(plan, str)), None):
            return [(name, refusal)]
        return [
            (case[0], verdict(*([it for it in plan if it["name"].startswith(f"n{number}")] for plan in plans)))
            for number, case in batch.items()
        ]

    with ThreadPoolExecutor(2) as pool:
        expect_effects(itertools.chain(*pool.map(attempt, range(0, len(todo), GROUPS_A_PLAN))))
