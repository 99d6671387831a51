"""The main job from end to end: make a cluster from one file, use it, and destroy it."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from harness.eksact import cluster
from harness.kubernetes import Kubectl, is_ready, kubectl_path, skip_or_fail
from harness.sandbox import ROOT

EXAMPLE = ROOT / "examples/01-first-cluster.yaml"


def with_sandbox_flag(eksact, *arguments, **options):
    """Runs as a new user would, with no AWS setting and no KUBECONFIG."""
    unset = {name: None for name in eksact.env if name.startswith("AWS_") or name == "KUBECONFIG"}
    # Were the flag ever ignored, the calls would go to a closed port.
    guards = {"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": "http://127.0.0.1:1"}
    return eksact.run(*arguments, "--sandbox", env={**unset, **guards}, **options)


@pytest.fixture(scope="class")
def first(eksact_on, start_module_sandbox):
    eksact = eksact_on(start_module_sandbox(kubernetes=True))
    yield eksact
    eksact.sandbox.stop()


@pytest.fixture(scope="class")
def applied(first):
    return with_sandbox_flag(first, "apply", "-f", EXAMPLE, "--yes")


@pytest.mark.usefixtures("applied")
class TestFirstCluster:
    """These share one control plane, and the last destroys it."""

    def test_the_command_that_apply_ends_with_shows_ready_nodes_in_a_fresh_shell(self, first, applied, tmp_path):
        program, *arguments = shlex.split(applied.stdout.splitlines()[-1])
        assert shutil.which(program, path=first.env["PATH"]) and arguments[-2:] == ["get", "nodes"]
        command = [kubectl_path(), *arguments, "-o", "json"]
        listing = subprocess.run(command, env={"HOME": str(tmp_path)}, capture_output=True, text=True, check=False)
        assert listing.returncode == 0, listing.stderr
        assert [is_ready(node) for node in json.loads(listing.stdout)["items"]] == [True, True]
        assert not (first.directory / ".kube").exists()

    def test_coredns_is_running_when_apply_ends(self, first):
        pods = Kubectl(first.sandbox, "first").get("pods", "-n", "kube-system", "-l", "k8s-app=kube-dns")
        assert pods and all(map(is_ready, pods))

    def test_apply_ends_with_checks_that_verify_repeats(self, first, applied):
        verification = first.verify(EXAMPLE, "-o", "json").json()
        assert verification["passed"] and {check["status"] for check in verification["checks"]} == {"passed"}
        assert all(check["summary"] in applied.stdout for check in verification["checks"])

    def test_a_second_plan_is_empty_and_neither_it_nor_a_second_apply_writes(self, first):
        before = len(first.sandbox.calls())
        plan = first.plan(EXAMPLE, "--detailed-exitcode")
        assert plan["changes"] == plan["steps"] == plan["unlisted"] == []
        assert "No changes." in first.apply(EXAMPLE).stdout
        assert first.sandbox.writes(before) == []

    def test_the_aws_cli_sees_the_cluster_and_writes_a_kubeconfig_that_works(self, first, tmp_path):
        folder = Path(sys.executable).parent
        program = shutil.which("aws", path=folder) or skip_or_fail("the AWS CLI is not installed beside Python")
        env = {**first.env, "PATH": f"{folder}:{first.env['PATH']}"}

        def aws(*arguments):
            return subprocess.run([program, *arguments], env=env, capture_output=True, text=True, check=True).stdout

        described = json.loads(aws("eks", "describe-cluster", "--name", "first"))["cluster"]
        subnets = described["resourcesVpcConfig"]["subnetIds"]
        assert len(json.loads(aws("ec2", "describe-subnets", "--subnet-ids", *subnets))["Subnets"]) == len(subnets)
        aws("eks", "update-kubeconfig", "--name", "first", "--kubeconfig", str(tmp_path / "config"))
        kubectl = Kubectl(first.sandbox, kubeconfig=tmp_path / "config")
        kubectl.env = env
        assert len(kubectl.get("nodes")) == 2

    def test_an_allowed_command_gets_the_sandboxs_settings_and_none_of_the_users(self, first):
        config = cluster("first", beforeNodes=[{"name": "record", "command": ["sh", "-c", "env > seen"]}])
        flags = ["--yes", "--allow-commands", "--sandbox"]
        first.run("apply", "-f", first.file(config), *flags, env={"AWS_SESSION_TOKEN": "the-users-own"})
        seen = (first.directory / "seen").read_text()
        assert f"AWS_ENDPOINT_URL={first.sandbox.endpoint}" in seen and "the-users-own" not in seen

    def test_a_drain_from_a_file_previews_and_one_by_name_runs_unasked(self, first):
        def cordoned():
            return [node["spec"].get("unschedulable") for node in Kubectl(first.sandbox, "first").get("nodes")]

        preview = first.run("drain", "nodegroup", "-f", EXAMPLE, "--include", "gen*")
        assert "cordons and drains" in preview.stdout and cordoned() == [None, None]
        assert first.run("drain", "nodegroup", "-f", EXAMPLE, "--only-missing", "-o", "json").json()["changes"] == []
        first.run("drain", "nodegroup", "--cluster", "first", "--name", "general", "--disable-eviction")
        assert cordoned() == [True, True]
        first.run("drain", "nodegroup", "-f", EXAMPLE, "--undo", "--approve")
        assert cordoned() == [None, None]

    def test_a_mapping_made_by_command_reaches_aws_auth(self, first):
        arn = first.sandbox.client("iam").create_user(UserName="ann")["User"]["Arn"]
        flags = ["--arn", arn, "--group", "viewers", "--username", "ann", "--no-duplicate-arns"]
        for _ in range(2):
            first.run("create", "iamidentitymapping", "--cluster", "first", *flags)
        users = Kubectl(first.sandbox, "first").get("-n", "kube-system", "configmap/aws-auth")["data"]["mapUsers"]
        assert yaml.safe_load(users) == [{"userarn": arn, "username": "ann", "groups": ["viewers"]}]
        first.sandbox.client("iam").delete_user(UserName="ann")

    def test_a_node_group_added_by_command_takes_over_from_one_deleted_by_command(self, first):
        first.run("create", "nodegroup", "--cluster", "first", "--name", "next", "--nodes", 1)
        command = ["delete", "nodegroup", "--cluster", "first", "--name", "general"]
        deleted = first.run(*command)
        assert "after a drain of 2 nodes" in deleted.stdout and "drain the nodes of general" in deleted.stderr
        (node,) = Kubectl(first.sandbox, "first").ready(1, "nodes")
        assert node["metadata"]["labels"]["alpha.eksctl.io/nodegroup-name"] == "next"

    def test_destroy_empties_the_account(self, first):
        with_sandbox_flag(first, "destroy", "--name", "first", "--yes")
        assert first.sandbox.inventory() == []


def test_destroy_leaves_nothing_and_spares_a_cluster_with_a_longer_name(eksact):
    sandbox = eksact.sandbox
    neighbour = cluster("first-2", managedNodeGroups=[{"name": "general"}])
    eksact.apply(neighbour)
    theirs = sandbox.inventory()
    eksact.apply(EXAMPLE)
    assert len(sandbox.inventory("vpc")) == 2

    report = eksact.destroy(EXAMPLE, "-o", "json").json()
    assert {"vpc", "cluster"} <= {item["kind"] for item in report["deleted"]}
    assert report["blocked"] == report["notChecked"] == []
    assert sandbox.inventory() == theirs
    assert eksact.changes(neighbour) == []

    assert "Destroyed cluster first-2" in eksact.destroy(name="first-2").stdout
    assert sandbox.inventory() == []
    before = len(sandbox.calls())
    assert "Nothing to destroy" in eksact.destroy(name="first-2").stdout
    assert sandbox.writes(before) == []


def test_deletion_protection_stops_destroy_before_any_write(eksact):
    production = ROOT / "examples/02-production.yaml"
    eksact.apply(production)
    assert eksact.changes(production) == []
    before = len(eksact.sandbox.calls())
    assert "deletionProtection" in eksact.destroy(production, code=1).stderr
    assert eksact.sandbox.writes(before) == []
