#!/usr/bin/env python3
"""Takes a cluster that Terraform's own provider built in the sandbox through docs/guides/existing-clusters.md.

It is exported, planned, joined as a guest, adopted, released from Terraform, upgraded and destroyed, while an
application runs under a disruption budget. Terraform comes from conda-forge on first use (1.4 GB).
"""

import sys
import tempfile
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "benchmarks")]

from harness.eksact import Eksact
from harness.kubernetes import Kubectl, budget, deployment
from harness.pods import all_within, pod_addresses
from harness.sandbox import REGION, Sandbox
from terraform import Terraform

NAME = "legacy"
PODS = "100.64.0.0/16"


def passed(step: str) -> None:
    print(f"ok {step}", flush=True)


def node_names(kubectl: Kubectl, count: int, group: str) -> set[str]:
    nodes = kubectl.ready(count, "nodes", "-l", f"eks.amazonaws.com/nodegroup={group}")
    return {node["metadata"]["name"] for node in nodes}


def journey(directory: Path, sandbox: Sandbox) -> None:
    eksact, terraform = Eksact(directory, sandbox), Terraform(directory / "terraform", sandbox, NAME)
    terraform.env["TF_VAR_kubernetes"] = "1.33"
    terraform.apply()
    kubectl = Kubectl(sandbox, NAME)
    theirs = node_names(kubectl, 2, "general")
    kubectl.apply(deployment("app", 3), budget("app", 2))
    kubectl.ready(3, "pods", "-l", "app=app")
    passed("Terraform built it")

    since = len(sandbox.calls())
    text = eksact.run("export", "--name", NAME, "--region", REGION).stdout
    assert eksact.changes(text) == [] and sandbox.writes(since) == []
    passed(f"exported in {len(text.splitlines())} lines, and planned empty, with no write")

    config = yaml.safe_load(text)
    config.setdefault("vpcCni", {})["customNetworking"] = {"cidr": PODS}
    config["managedNodeGroups"].append({"name": "fresh", "desiredCapacity": 2, "privateNetworking": True})
    assert "--take addon/vpc-cni" in eksact.apply(config, code=1).stdout and sandbox.writes(since) == []
    eksact.apply(config, "--take", "addon/vpc-cni")
    kubectl.apply(deployment("new", 2, nodeSelector={"eks.amazonaws.com/nodegroup": "fresh"}))
    kubectl.ready(2, "pods", "-l", "app=new")
    assert all_within(pod_addresses(kubectl, "-l", "app=new"), PODS)
    assert node_names(kubectl, 2, "general") == theirs and eksact.changes(config) == []
    passed("as a guest: custom networking and a new group, with Terraform's nodes untouched")

    assert "terraform state rm" in eksact.adopt(config).stdout
    assert node_names(kubectl, 2, "general") == theirs and not eksact.plan(config)["guest"]
    terraform.run("state", "rm", *terraform.run("state", "list").output.split())
    lasting = sandbox.inventory("vpc")
    terraform.destroy()
    assert sandbox.inventory("vpc") == lasting
    passed("adopted, and released from Terraform's state")

    config["metadata"]["version"] = "1.34"
    eksact.apply(config)
    versions = {node["status"]["nodeInfo"]["kubeletVersion"][:5] for node in kubectl.ready(4, "nodes")}
    assert versions == {"v1.34"} and eksact.changes(config) == [], versions
    kubectl.ready(3, "pods", "-l", "app=app")
    assert all_within(pod_addresses(kubectl, "-l", "app=app"), PODS)
    passed("upgraded to 1.34, with every pod on the new network")

    eksact.destroy(config)
    assert sandbox.inventory() == [], sandbox.inventory()
    passed("destroyed to []")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Sandbox(Path(folder, "sandbox"), kubernetes=True) as started:
        journey(Path(folder), started)
