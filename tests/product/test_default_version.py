"""Which Kubernetes version a cluster gets when its file states none."""

from pathlib import Path

import pytest

from harness.eksact import cluster

SMALL = cluster(availabilityZones=["us-west-2a", "us-west-2b"], managedNodeGroups=[{"name": "web"}])


@pytest.fixture
def later(start_sandbox, eksact_on):
    """The command, on a day when 1.34 is in extended support and the default is 1.36."""
    return eksact_on(start_sandbox(date="2027-01-01"))


def versions(eksact):
    eks = eksact.sandbox.client("eks")
    group = eks.describe_nodegroup(clusterName="test", nodegroupName="web")["nodegroup"]
    return {eks.describe_cluster(name="test")["cluster"]["version"], group["version"]}


def test_a_new_cluster_gets_the_default_of_eks(later):
    assert "extended support" not in later.apply(SMALL).output
    assert versions(later) == {"1.36"}


def test_standard_support_is_refused_for_a_version_that_has_left_it(later):
    config = cluster(metadata={"version": "1.34"}, upgradePolicy={"supportType": "STANDARD"})
    assert "standard support for Kubernetes 1.34 has ended" in later.refusal(config)


def test_a_saved_plan_makes_the_version_that_it_showed_and_the_cluster_keeps_it(eksact, later):
    saved = eksact.directory / "plan.json"
    eksact.plan(SMALL, "--out", saved)
    assert "1.34 is in extended support" in later.apply(SMALL, "--plan", saved).output
    assert versions(later) == {"1.34"}
    assert later.changes(SMALL) == []


def test_so_does_a_plan_of_the_first_release(later):
    later.apply(SMALL, "--plan", Path(__file__).parent / "stored/1/plan.json")
    assert versions(later) == {"1.34"}
