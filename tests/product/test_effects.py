"""No field is ignored: changing any one that the reference calls honoured changes what a plan wants.

The changes are in effects.yaml. A field that is honoured and has none there fails the test.
"""

import base64
import copy
import itertools
import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from string import Template

import pytest
import yaml

from harness.eks import Site
from harness.eksact import cluster
from harness.sandbox import ROOT

TABLE = Path(__file__).with_name("effects.yaml").read_text()
LISTS = ("managedNodeGroups", "nodeGroups")
KEY = "ssh-ed25519 " + base64.b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + bytes(32)).decode()
# Groups do not affect each other, so one plan tries this many of their fields.
GROUPS_A_PLAN = 25


def honoured():
    """The paths that the reference, which is generated from the support table, gives a class other than inert."""
    paths, prefixes = set(), []
    for line in (ROOT / "docs/reference.md").read_text().splitlines():
        if heading := re.match(r"##+ (.+?)( only)?$", line):
            special = {"Top level": [""], "Node groups": [f"{name}[]." for name in LISTS]}
            prefixes = special.get(heading[1], [heading[1] + ("[]." if heading[2] else ".")])
        elif row := re.match(r"\| `(.+?)` \|.*\| (enforced|sticky|initial) \|", line):
            paths |= {prefix + row[1] for prefix in prefixes}
    return paths


def plain(path):
    """The reference does not say which top-level sections are lists."""
    return path if path.startswith(LISTS) else re.sub(r"^(\w+)\[\]", r"\1", path)


def cases(table):
    """Each honoured path that the table changes, with the sections before and after."""
    wanted = honoured() - table["exempt"].keys()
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
def table(site):
    ec2, iam = site.ec2, site.iam
    template = site.template(EbsOptimized=True)["id"]
    ec2.create_launch_template_version(LaunchTemplateId=template, LaunchTemplateData={"EbsOptimized": False})
    ec2.import_key_pair(KeyName="ops", PublicKeyMaterial=KEY)
    profile = iam.create_instance_profile(InstanceProfileName="nodes")["InstanceProfile"]["Arn"]
    iam.add_role_to_instance_profile(InstanceProfileName="nodes", RoleName=site.node_role.split("/")[-1])
    group, other_group = (
        ec2.create_security_group(GroupName=name, Description=name, VpcId=site.vpc)["GroupId"] for name in "ab"
    )
    (ebs,) = site.eks.describe_addon_versions(addonName="aws-ebs-csi-driver", kubernetesVersion="1.34")["addons"]
    versions = [it for it in ebs["addonVersions"] if not it["compatibilities"][0]["defaultVersion"]]
    names = {
        "CALLER": site.sandbox.client("sts").get_caller_identity()["Arn"],
        "CLUSTER_ROLE": site.cluster_role,
        "NODE_ROLE": site.node_role,
        "POD_ROLE": site.role("pods.eks"),
        "OTHER_POD_ROLE": site.role("pods.eks"),
        "PROFILE": profile,
        "VPC": site.vpc,
        "OTHER_VPC": Site(site.sandbox).vpc,
        "SUBNET_A": site.subnets[0],
        "SUBNET_B": site.subnets[1],
        "SUBNET_C": site.subnet("10.0.32.0/20", "c"),
        "SUBNET_D": site.subnet("10.0.48.0/20", "d"),
        "SUBNET_D2": site.subnet("10.0.64.0/20", "d"),
        "GROUP": group,
        "OTHER_GROUP": other_group,
        "TEMPLATE": template,
        "IMAGE": site.image("eks/optimized-ami/1.33/amazon-linux-2023/x86_64/standard/recommended/image_id"),
        "KEY": KEY,
        "EBS_VERSION": versions[0]["addonVersion"],
    }
    return yaml.safe_load(Template(TABLE).safe_substitute(names))


@pytest.fixture(scope="module")
def wants(site, eksact_on):
    """Gives the changes that a new cluster with these sections would need."""
    eksact, numbers, known = eksact_on(site.sandbox), itertools.count(), {}
    eksact.file(KEY, "key.pub")
    for name in ("first", "second"):
        eksact.file({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}, f"{name}.yaml")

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
    assert {"metadata.name", "nodeGroups[].labels", "managedNodeGroups[].spot"} <= honoured()
    assert sorted(honoured() - table["exempt"].keys() - {plain(path) for path, _, _ in cases(table)}) == []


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
