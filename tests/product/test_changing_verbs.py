"""What `scale nodegroup` and `upgrade nodegroup` do to a group, and that the file does not undo it."""

import pytest

from harness.eks import Site
from harness.eksact import cluster
from harness.groups import Groups
from harness.sandbox import REGION

EMPTY = {"minSize": 0, "desiredCapacity": 0, "maxSize": 3}
RELEASE = "eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/release_version"


@pytest.fixture(scope="module")
def site(start_module_sandbox):
    return Site(start_module_sandbox())


@pytest.fixture(scope="module")
def config(site):
    managed = [
        {"name": "web", "desiredCapacity": 1},
        {"name": "ubuntu", **EMPTY, "amiFamily": "Ubuntu2404"},
        {"name": "win", **EMPTY, "amiFamily": "WindowsServer2022CoreContainer"},
        {"name": "brought", **EMPTY, "launchTemplate": {"id": site.template(EbsOptimized=True)["id"]}},
    ]
    return cluster(managedNodeGroups=managed, nodeGroups=[{"name": "own", **EMPTY, "amiFamily": "Bottlerocket"}])


@pytest.fixture(scope="module")
def eksact(site, eksact_on, config):
    eksact = eksact_on(site.sandbox)
    eksact.apply(config)
    return eksact


@pytest.fixture
def groups(site):
    return Groups(site.sandbox)


def verb(eksact, action, name, *flags, code=0):
    target = ["--cluster", "test", "--region", REGION, "--name", name, "--aws-only"]
    return " ".join(eksact.run(action, "nodegroup", *target, *flags, code=code).stderr.split())


def test_an_upgrade_takes_the_newest_image_and_the_file_keeps_it(eksact, groups, site, config):
    def images():
        releases = [groups.managed(name)["releaseVersion"] for name in ("web", "win", "ubuntu")]
        return [*releases, groups.image_name("own")]

    before = images()
    site.sandbox.control("publish-images")
    for name in ("web", "win", "ubuntu", "own"):
        verb(eksact, "upgrade", name)
    assert all(old != new for old, new in zip(before, images(), strict=True))
    assert groups.managed("web")["releaseVersion"] == site.image(RELEASE)
    assert eksact.changes(config) == []
    assert "does not roll a group back" in verb(eksact, "upgrade", "web", "--release-version", before[0], code=1)
    assert "upgrade the cluster first" in verb(eksact, "upgrade", "web", "--kubernetes-version", "1.35", code=1)


def test_scaling_stays_within_the_bounds_and_outlasts_the_file(eksact, groups, config):
    assert "3 is above its maximum of 1" in verb(eksact, "scale", "web", "--nodes", 3, code=1)
    verb(eksact, "scale", "web", "--nodes", 3, "--nodes-max", 4)
    verb(eksact, "scale", "own", "--nodes", 1)
    assert (groups.sizes("web"), groups.sizes("own")) == ((1, 3, 4), (0, 1, 3))
    assert eksact.changes(config) == []
    assert "choose from brought, own, ubuntu, web, win" in verb(eksact, "scale", "absent", "--nodes", 1, code=1)


def test_only_the_users_own_template_moves_by_version(eksact, groups):
    template = groups.managed("brought")["launchTemplate"]["id"]
    groups.ec2.create_launch_template_version(LaunchTemplateId=template, LaunchTemplateData={"EbsOptimized": False})
    verb(eksact, "upgrade", "brought", "--launch-template-version", 2)
    assert groups.managed("brought")["launchTemplate"]["version"] == "2"
    assert "made from the cluster's file" in verb(eksact, "upgrade", "web", "--launch-template-version", 1, code=1)
