"""What the command does before it calls anything."""

import json
import os
import re

import pytest

from harness.eksact import cluster
from harness.sandbox import ROOT

BROKEN = """\
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata:
  name: shop
  region: us-west-2
managedNodeGroups:
  - name: web
    instanceTyp: m5.large
    volumeSize: big
  - name: batch
    minSize: 5
    maxSize: 2
"""


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.yaml")), ids=lambda path: path.name)
def test_every_example_is_valid(offline, example):
    flags = ["--expand-env"] if "--expand-env" in example.read_text() else []
    assert offline.validate(example, *flags, "-o", "json").json()["valid"]


def test_a_broken_file_gets_every_error_with_its_line(offline):
    result = offline.validate(BROKEN, code=1)
    assert result.stdout == ""
    assert "did you mean `instanceType`" in result.stderr
    assert {"8", "9"} < set(re.findall(r"cluster\.yaml:(\d+):", result.stderr))
    assert "instanceTyp: ********" in result.stderr and "minSize: 5" in result.stderr
    assert result.stderr.endswith("is not valid (3 errors)\n")


def test_errors_as_json_name_field_line_and_remedy(offline):
    report = offline.validate(BROKEN, "-o", "json", code=1).json()
    first = report["findings"][0]
    assert (report["valid"], len(report["findings"]), first["severity"]) == (False, 3, "error")
    assert (first["places"][0]["line"], first["places"][0]["column"]) == (8, 5)
    assert first["places"][0]["field"].startswith("managedNodeGroups[0]")
    assert "instanceType" in first["remedy"]


@pytest.mark.parametrize("command", [["plan"], ["apply", "--yes"], ["verify"]])
def test_a_broken_file_makes_no_call(eksact, command):
    result = eksact.run(*command, "-f", eksact.file(BROKEN), code=1)
    assert "instanceType" in result.stderr
    assert eksact.sandbox.calls() == []


def test_a_file_on_one_very_long_line_is_pointed_into_and_not_quoted(offline):
    text = json.dumps(cluster(metadata={"annotations": {"padding": "x" * 70_000}}, nonsense=1))
    result = offline.validate(text, code=1)
    assert re.search(r"cluster\.yaml:1:70\d\d\d", result.stderr) and len(result.stderr) < 2000


def test_the_file_may_come_on_standard_input(offline):
    assert offline.run("validate", "-f", "-", stdin=json.dumps(cluster())).stdout == "<stdin> is valid.\n"


@pytest.mark.parametrize("path", ["absent.yaml", "."])
def test_a_file_that_cannot_be_read_is_named(offline, path):
    assert f"cannot read {path}: " in offline.run("iam-policy", "-f", path, code=1).stderr


def test_variables_are_replaced_only_on_request(offline):
    config = cluster("shop-${STAGE}")
    assert "--expand-env" in offline.validate(config, env={"STAGE": "dev"}, code=1).stderr
    assert "STAGE" in offline.validate(config, "--expand-env", code=1).stderr
    offline.validate(config, "--expand-env", env={"STAGE": "dev", "NOT_TEXT": os.fsdecode(b"\xff")})


def test_a_missing_local_file_is_only_a_warning_and_is_sought_beside_the_config(offline):
    (offline.directory / "infra").mkdir()
    path = offline.file(cluster(beforeNodes=[{"manifest": "first.yaml"}]), "infra/cluster.yaml")
    assert "warning" in offline.validate(path).stderr
    offline.file("{apiVersion: v1, kind: Namespace, metadata: {name: first}}", "infra/first.yaml")
    assert offline.validate(path).stderr == ""


@pytest.mark.parametrize("command", [["plan", "-f", "cluster.yaml"], ["token", "--cluster", "a", "-r", "us-west-2"]])
def test_missing_credentials_name_the_sandbox(offline, command):
    offline.file(cluster())
    result = offline.run(*command, code=1)
    assert "--sandbox" in result.stderr and result.stderr.count("error:") == 1 and result.stdout == ""


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "Usage"),
        (["frobnicate"], "frobnicate"),
        (["plan"], "--file"),
        (["plan", "-f", "cluster.yaml", "-o", "xml"], "markdown"),
        (["plan", "-f", "cluster.yaml", "--region", "eu-west-1"], "metadata.region is us-west-2"),
        (["plan", "-f", "cluster.yaml", "--out", "./cluster.yaml"], "the cluster file itself"),
        (["plan", "-f", "cluster.yaml", "--sandbox", "--profile", "real"], "takes no --profile"),
        (["apply", "-f", "cluster.yaml", "--yes", "--plan", "cluster.yaml"], "not a plan saved by"),
        (["apply", "-f", "cluster.yaml", "--drain-timeout", "soon"], "such as 90s"),
        (["destroy"], "--name"),
        (["destroy", "-f", "cluster.yaml", "--name", "other"], "cannot be used with"),
        (["destroy", "--name", "shop", "--yes"], "no region is set"),
        (["destroy", "--name", "shop*", "--region", "us-west-2", "--yes"], "not a cluster's name"),
        (["destroy", "--name", "shop", "--region", "a.example/", "--yes"], "not a region"),
    ],
)
def test_misuse_exits_1_and_says_why(offline, arguments, complaint):
    offline.file(cluster())
    result = offline.run(*arguments, code=1)
    assert complaint in result.stderr and result.stdout == ""


def test_help_and_version_exit_0(offline):
    assert "apply" in offline.run("--help").stdout
    assert re.fullmatch(r"eksact \d+\.\d+\.\d+\n", offline.run("--version").stdout)


def test_schema_describes_the_file(offline):
    assert {"metadata", "managedNodeGroups", "vpcCni"} <= set(offline.run("schema").json()["properties"])


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completions_know_the_commands(offline, shell):
    assert "write-kubeconfig" in offline.run("completions", shell).stdout


@pytest.mark.parametrize(
    ("arguments", "code"),
    [(["schema"], 0), (["completions", "bash"], 0), (["--help"], 0), (["validate", "-f", "cluster.yaml"], 1)],
)
def test_a_closed_pipe_changes_no_exit_code(offline, arguments, code):
    offline.file(BROKEN)
    reader, writer = os.pipe()
    os.close(reader)
    with offline.start(*arguments, stdout=writer, stderr=writer) as process:
        os.close(writer)
        assert process.wait() == code


def test_user_data_is_printed_bare_and_its_notes_go_elsewhere(offline):
    offline.file(cluster(managedNodeGroups=[{"name": "web", "kubeletExtraArgs": {"v": "4"}}]))
    command = ["render", "user-data", "-f", "cluster.yaml", "--nodegroup"]
    result = offline.run(*command, "web")
    assert result.stdout.startswith("MIME-Version") and "--v=4" in result.stdout and "note:" in result.stderr
    assert offline.run(*command, "web", "-o", "json").json()["userData"] == result.stdout
    assert "it has web" in offline.run(*command, "wbe", code=1).stderr


MANIFEST = """\
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: AWSManagedControlPlane
metadata: {name: shop}
spec:
  eksClusterName: shop
"""


def test_convert_prints_a_file_that_validates_and_points_errors_at_the_manifests(offline):
    converted = offline.run("convert", "-f", "-", "--region", "us-west-2", stdin=MANIFEST).stdout
    assert "name: shop" in converted
    offline.validate(converted)
    refused = offline.run("convert", "-f", "-", "--region", "us-west-2", stdin=MANIFEST + "  nonsense: 1\n", code=1)
    assert "<stdin>:6:" in refused.stderr and refused.stdout == ""


SURPRISING = """\
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: demo, region: "${REGION}", version: 1.30}
x-base: &b {volumeSize: 50}
managedNodeGroups: [{<<: *b, name: web, instancetype: m5.large}]
"""


def test_anchors_and_an_unquoted_version_are_read_as_meant_and_the_real_mistakes_are_named(offline):
    findings = offline.validate(SURPRISING, "-o", "json", code=1).json()["findings"]
    (variable,) = [it for it in findings if it["severity"] == "error"]
    # eksctl takes a key in any letter case, so this one is only a warning.
    (spelling,) = [it for it in findings if it["code"] == "unknown-field"]
    assert "REGION" in variable["message"] and variable["places"][0]["line"] == 3
    assert "`instanceType`" in spelling["remedy"] and spelling["places"][0]["line"] == 5
    assert any("1.30" in it["message"] for it in findings if it["severity"] == "warning")


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("create nodegroup --cluster=a --ssh-access", "--ssh-public-key="),
        ("create nodegroup --cluster=a", "--subnet-ids="),
        ("create cluster --name=a", "--node-security-groups=sg-0123456789abcdef0,"),
        ("create iamserviceaccount --cluster=a --name=b", "--namespace="),
        ("delete nodegroup -f cluster.yaml --approve", "--exclude="),
        ("upgrade nodegroup --cluster=a --name=b", "--release-version= "),
        ("destroy --name=a --yes", "--profile="),
        ("get cluster", "--region="),
    ],
)
def test_an_empty_flag_is_not_an_omitted_one(offline, command, flag):
    assert f"{flag.split('=')[0]} has an empty value" in offline.run(*command.split(), flag, code=1).stderr
