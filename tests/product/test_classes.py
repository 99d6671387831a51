"""Each field keeps to its class: once it is dropped from a live cluster's file, a plan acts if it is enforced, and not
if it is sticky or initial.

The clusters are in classes.yaml. A field that is honoured and that none of them sets fails the test.
"""

import copy
import itertools
import json
import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from string import Template
from typing import NamedTuple

import pytest
import yaml

from harness.eks import Site
from harness.eksact import cluster
from harness.fields import KEY, LISTS, honoured, plain, prepare, prepare_for_groups, prepare_for_networks, required

TEXT = Path(__file__).with_name("classes.yaml").read_text()
TABLE, CLASSES = yaml.load(TEXT, yaml.CSafeLoader), honoured()
EXEMPT = re.compile(rf"({'|'.join(map(re.escape, TABLE['exempt']))})($|[.\[])")
# Entries with such a name do not affect each other, so one plan drops a field of each.
UNIT = re.compile(r"\bu\d+\b")


class Trial(NamedTuple):
    path: str
    steps: tuple
    unit: str | None


def fields(node, path="", steps=(), unit=None):
    """Each honoured field that the sections set."""
    if plain(path) in CLASSES:
        yield Trial(plain(path), steps, unit)
    if isinstance(node, list):
        for index, item in enumerate(node):
            named = UNIT.search(json.dumps(item))
            yield from fields(item, f"{path}[]", (*steps, index), unit or (named and named[0]))
    elif isinstance(node, dict):
        for key, value in node.items():
            name = "*" if path.endswith(("subnets.public", "subnets.private", "customNetworking.subnets")) else key
            yield from fields(value, f"{path}.{name}".lstrip("."), (*steps, key), unit)


def is_exempt(path):
    general = re.sub(rf"^({'|'.join(LISTS)})\[\]", "group", path)
    return bool(EXEMPT.match(path) or EXEMPT.match(general))


def trials(clusters):
    """By cluster. A field is tried where it is first set, but never as the only one of its section."""
    left, chosen = {path for path in CLASSES.keys() - required() if not is_exempt(path)}, defaultdict(list)
    for name, sections in clusters.items():
        for trial in fields(sections):
            if trial.path in left:
                left.remove(trial.path)
                chosen[name].append(trial)
    return chosen, left


def without(sections, dropped):
    sections = copy.deepcopy(sections)
    for trial in dropped:
        *parents, last = trial.steps
        nodes = list(itertools.accumulate(parents, lambda node, step: node[step], initial=sections))
        for key in (last, *TABLE["together"].get(trial.path, [])):
            del nodes[-1][key]
        # A section that restricts may not be left empty.
        if not nodes[-1] and parents[-1] in ("privateCluster", "clusterEndpoints"):
            del nodes[-2][parents[-1]]
    return sections


def fault(trial, plan):
    """What is wrong, if anything. A plan that refuses the file without the field has not ignored it."""
    errors = [it for it in plan["findings"] if it["severity"] == "error"]
    changes = [f"{it['action']} {it['kind']} {it['name']}" for it in plan["changes"]]
    if CLASSES[trial.path] != "enforced":
        found = changes + [it["message"] for it in errors]
        return found and f"it is {CLASSES[trial.path]}, and dropping it gives: {'; '.join(found)}"
    return not (changes or errors) and "it is enforced, and dropping it changes nothing"


def test_every_honoured_field_is_tried_or_exempt():
    chosen, left = trials(TABLE["clusters"])
    assert sorted(left) == [] and sum(map(len, chosen.values())) > 250


@pytest.mark.parametrize("name", TABLE["clusters"])
def test_a_dropped_field_does_what_its_class_says(name, start_sandbox, eksact_on):
    site = Site(start_sandbox(kubernetes=name == "kubernetes"))
    names = prepare(site) | {
        "PERSON": site.iam.create_user(UserName="u1")["User"]["Arn"],
        "SUBNET_P": site.subnet("10.0.96.0/20", "a", public=False),
        "SUBNET_Q": site.subnet("10.0.112.0/20", "b", public=False),
    }
    if name.endswith("groups"):
        names |= prepare_for_groups(site)
    elif name == "reaching-out":
        names |= prepare_for_networks(site)
    clusters = json.loads(json.dumps(yaml.load(Template(TEXT).safe_substitute(names), yaml.CSafeLoader)["clusters"]))
    eksact, numbers = eksact_on(site.sandbox), itertools.count()
    eksact.file(KEY, "key.pub")

    def file(dropped):
        return eksact.file(cluster(**without(clusters[name], dropped)), f"{next(numbers)}.yaml")

    def plan(dropped):
        return eksact.plan(file(dropped), "--prune", code=None)

    eksact.apply(file([]))
    assert eksact.read_once(file([]), "--prune")["changes"] == []

    def attempt(batch):
        whole = plan(batch)
        if len(batch) == 1:
            return [(batch[0].path, fault(batch[0], whole))]
        owner = [UNIT.search(it["name"]) for it in whole["changes"]]
        found = []
        for trial in batch:
            own = [it for it, unit in zip(whole["changes"], owner, strict=True) if unit and unit[0] == trial.unit]
            is_clear = not whole["refused"] and (all(owner) or CLASSES[trial.path] == "enforced")
            if not is_clear or fault(trial, {**whole, "changes": own}):
                found += attempt([trial])
        return found

    by_unit = defaultdict(list)
    for trial in trials(clusters)[0][name]:
        by_unit[trial.unit].append(trial)
    alone = [[trial] for trial in by_unit.pop(None, [])]
    together = [[trial for trial in row if trial] for row in itertools.zip_longest(*by_unit.values())]
    with ThreadPoolExecutor(2) as pool:
        verdicts = itertools.chain(*pool.map(attempt, alone + together))
    wrong = [f"{path}: {problem}" for path, problem in verdicts if problem]
    assert not wrong, "\n".join(wrong)
