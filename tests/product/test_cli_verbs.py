"""eksctl's verbs: their flags, and which of them wait for --approve. Drains are in test_first_cluster.py."""

import pytest

from harness.eksact import cluster


def shop(**metadata):
    groups = [{"name": name, "minSize": 1, "maxSize": 3, "desiredCapacity": 1} for name in ["web", "batch"]]
    return cluster("shop", metadata=metadata, managedNodeGroups=groups)


@pytest.fixture(scope="module")
def live(eksact_on, start_module_sandbox):
    eksact = eksact_on(start_module_sandbox())
    eksact.apply(shop(version="1.33"))
    return eksact


def group(eksact, name):
    return eksact.sandbox.client("eks").describe_nodegroup(clusterName="shop", nodegroupName=name)["nodegroup"]


def test_scale_runs_unasked_from_flags_or_from_the_file(live):
    live.run("scale", "ng", "web", "--cluster=shop", "-N", 4, "-M", 5, "--wait", "--aws-only")
    assert group(live, "web")["scalingConfig"] == {"minSize": 1, "maxSize": 5, "desiredSize": 4}
    undrained = live.file({**shop(), "accept": ["drain-skipped:web"]})
    report = live.run("scale", "nodegroup", "-f", undrained, "--aws-only", "-o", "json").json()
    assert [change["name"] for change in report["changes"]] == ["web"]
    assert group(live, "web")["scalingConfig"] == {"minSize": 1, "maxSize": 3, "desiredSize": 1}


def test_upgrade_cluster_previews_until_approved_and_a_node_group_follows_unasked(live):
    before = len(live.sandbox.calls())
    preview = live.run("upgrade", "cluster", "--name", "shop", "--aws-only")
    assert "1.33 -> 1.34" in preview.stdout and "--approve" in preview.stderr
    assert live.sandbox.writes(before) == []

    live.run("upgrade", "cluster", "-f", live.file(shop(version="1.34")), "--approve", "--aws-only")
    assert live.sandbox.client("eks").describe_cluster(name="shop")["cluster"]["version"] == "1.34"
    live.run("upgrade", "nodegroup", "--cluster", "shop", "--name", "web", "--kubernetes-version", "1.34", "--aws-only")
    assert [group(live, name)["version"] for name in ["web", "batch"]] == ["1.34", "1.33"]


def test_timeout_stops_a_verb(live):
    live.sandbox.fault("slow=eks:UpdateNodegroupConfig:1h")
    result = live.run("scale", "ng", "batch", "-c", "shop", "-N", 2, "--timeout", "1s", "--aws-only", code=1)
    live.sandbox.fault("clear")
    assert "--timeout" in result.stderr and "resume" in result.stderr


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("drain nodegroup --cluster shop --only-missing", "cannot be used with"),
        ("drain nodegroup --cluster shop", "--name must be given"),
        ("drain nodegroup -f cluster.yaml --include w*z", "no node group of the file"),
        ("scale nodegroup --cluster shop --name web", "--nodes"),
        ("scale nodegroup --cluster shop --name web --nodes 9 --aws-only", "--nodes-max"),
        ("scale nodegroup -f cluster.yaml --name wbe", "no node group named wbe"),
        ("upgrade cluster --approve", "--name or -f"),
        ("upgrade cluster --name shop --version latest --approve", "latest"),
        ("upgrade cluster --name nope --approve", "no cluster nope"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(live, command, complaint):
    live.file(shop())
    before = len(live.sandbox.calls())
    assert complaint in live.run(*command.split(), code=1).stderr
    assert live.sandbox.writes(before) == []
