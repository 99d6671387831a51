"""The manual's links lead somewhere, and its examples are valid."""

import re

import pytest
import yaml

from harness.eksact import cluster
from harness.pages import PAGES, anchors, blocks, links
from harness.sandbox import ROOT

EXAMPLES = ROOT / "examples"


def name(path):
    return str(path.relative_to(ROOT))


def leads_somewhere(path, anchor=""):
    return path.exists() and (not anchor or (path.suffix == ".md" and anchor in anchors(path)))


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    targets = {link: link.partition("#") for link in links(page)}
    broken = [
        link
        for link, (path, _, anchor) in targets.items()
        if not leads_somewhere(page.parent / (path or page.name), anchor)
    ]
    assert broken == []


def test_the_index_links_to_every_page():
    index = ROOT / "docs/README.md"
    linked = {(index.parent / link.partition("#")[0]).resolve() for link in links(index)}
    assert [name(page) for page in (ROOT / "docs").rglob("*.md") if page not in {index, *linked}] == []


def test_every_page_or_example_that_is_named_outside_a_link_exists():
    """Such as in a command, or in the comment at the top of an example."""
    files = [*PAGES, *EXAMPLES.rglob("*.y*ml"), *(ROOT / "deploy").glob("*.yaml")]
    paths = re.compile(r"(?<![\w/])(?:docs|examples)/[\w/-]+\.(?:md|yaml)")
    named = {(name(file), path) for file in files for path in paths.findall(file.read_text())}
    assert named and [it for it in sorted(named) if not (ROOT / it[1]).exists()] == []


def test_every_example_file_is_valid_or_is_read_by_one_that_is(offline):
    environments = EXAMPLES / "environments"
    offline.run("validate", "-f", environments / "base.yaml", "-f", environments / "clusters")
    # test_cli_offline.py validates the numbered files, and actionlint the workflow.
    covered = {*EXAMPLES.glob("*.yaml"), environments / "base.yaml", *environments.glob("clusters/*.yaml")}
    covered |= set(environments.glob(".github/workflows/*.yml"))
    for manifest in EXAMPLES.glob("manifests/*.yaml"):
        assert all({"apiVersion", "kind", "metadata"} <= set(it) for it in yaml.safe_load_all(manifest.read_text()))
        covered.add(manifest)
    assert [name(path) for path in EXAMPLES.rglob("*") if path.is_file() and path not in covered] == []


@pytest.mark.parametrize("page", [page for page in PAGES if page.is_relative_to(ROOT / "docs")], ids=name)
def test_every_part_of_a_cluster_file_in_the_manual_is_valid(offline, page):
    for block in (it for it in blocks(page) if it.language == "yaml"):
        for part in yaml.safe_load_all(block.text):
            if part.get("kind") == "Cluster":
                part = part["spec"]["config"]
            if part.get("kind", "ClusterConfig") == "ClusterConfig":
                report = offline.validate(cluster(**part), "-o", "json", code=None).json()
                assert report["valid"], (block.text, report["findings"])
