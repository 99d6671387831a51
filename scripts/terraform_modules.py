#!/usr/bin/env python3
"""Builds a cluster in the sandbox with terraform-aws-modules, unchanged, and takes it through the guide to adoption.

FOLDER holds checkouts named terraform-aws-eks (version 21), terraform-aws-vpc, and terraform-aws-kms at the version that
the first asks for. Terraform comes from conda-forge on first use (1.4 GB).
"""

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "benchmarks")]

from from_terraform import PODS, node_names, passed

from harness.eksact import Eksact, cluster
from harness.groups import Groups
from harness.kubernetes import Kubectl, Object, budget, deployment
from harness.pods import all_within, pod_addresses, unwrapped
from harness.sandbox import REGION, Sandbox
from terraform import Terraform

NAME = "shop"
MODULES = ["terraform-aws-eks", "terraform-aws-vpc", "terraform-aws-kms"]


def with_modules(directory: Path, sandbox: Sandbox, modules: Path) -> Terraform:
    """The EKS module names its KMS module by a registry address, so that one is noted as installed already."""
    wanted = re.search(r'kms/aws"\s+version = "(.+?)"', (modules / "terraform-aws-eks/main.tf").read_text())
    assert wanted, "terraform-aws-eks/main.tf names no version of the KMS module"
    eks = {"Key": "eks", "Source": "./modules/terraform-aws-eks", "Dir": "modules/terraform-aws-eks"}
    source = "registry.terraform.io/terraform-aws-modules/kms/aws"
    kms = {"Key": "eks.kms", "Source": source, "Version": wanted[1], "Dir": "modules/terraform-aws-kms"}
    (directory / ".terraform/modules").mkdir(parents=True)
    (directory / ".terraform/modules/modules.json").write_text(json.dumps({"Modules": [eks, kms]}))
    (directory / "modules").symlink_to(modules.resolve())
    return Terraform(directory, sandbox, NAME, Path(__file__).with_suffix(".tf"))


class Journey:
    """Starts with Terraform's apply. Each step goes on from the one before."""

    def __init__(self, directory: Path, sandbox: Sandbox, modules: Path) -> None:
        self.sandbox, self.eksact = sandbox, Eksact(directory, sandbox)
        self.terraform = with_modules(directory / "terraform", sandbox, modules)
        self.terraform.apply()
        self.terraform.empty_plan()
        self.theirs = self.nodes(3)
        self.kubectl().apply(deployment("app", 3), budget("app", 2))
        self.kubectl().ready(3, "pods", "-l", "app=app")
        assert sandbox.client("sqs").get_queue_url(QueueName=f"Karpenter-{NAME}")
        key = sandbox.client("kms").describe_key(KeyId=f"alias/eks/{NAME}")["KeyMetadata"]["Arn"]
        assert sandbox.client("kms").get_key_rotation_status(KeyId=key)["KeyRotationEnabled"]
        passed(f"the modules made {len(self.addresses())} resources, and a second plan is empty")

    def kubectl(self) -> Kubectl:
        """With a fresh token, since Terraform's steps may outlast one."""
        return Kubectl(self.sandbox, NAME)

    def nodes(self, count: int) -> set[str]:
        return {node["metadata"]["name"] for node in self.kubectl().ready(count, "nodes")}

    def addresses(self) -> list[str]:
        listed = self.terraform.run("state", "list").output.split()
        return [address for address in listed if ".data." not in address]

    def export(self) -> Object:
        since = len(self.sandbox.calls())
        text = self.eksact.run("export", "--name", NAME, "--region", REGION).stdout
        assert self.eksact.changes(text, "--prune") == [] and self.sandbox.writes(since) == []
        return yaml.safe_load(text)

    def be_a_guest(self, exported: Object) -> None:
        group = {"name": "fresh", "desiredCapacity": 2, "privateNetworking": True}
        group["securityGroups"] = exported["managedNodeGroups"][0]["securityGroups"]
        config = cluster(NAME, vpcCni={"customNetworking": {"cidr": PODS}}, managedNodeGroups=[group])
        since = len(self.sandbox.calls())
        said = self.eksact.apply(config, code=1).stdout
        assert "--take addon/vpc-cni" in said and "ignore_tags" in said and self.sandbox.writes(since) == [], said
        self.eksact.apply(config, "--take", "addon/vpc-cni")
        assert self.nodes(5) - node_names(self.kubectl(), 2, "fresh") == self.theirs
        assert self.eksact.changes(config) == []

    def adopt(self, config: Object) -> None:
        before = self.nodes(5)
        adopted = self.eksact.adopt(config)
        assert "ignore_tags" in adopted.stdout and "terraform state rm" in adopted.stdout, adopted.stdout
        assert unwrapped(adopted.stderr).count("joined under an earlier pod network") == 2, adopted.stderr
        assert self.nodes(5) == before and not self.eksact.plan(config)["guest"]

    def ignore_tags(self) -> None:
        assert re.search(r'- "eksact\.dev/uid"', self.terraform.run("plan").output)
        self.terraform.env["TF_VAR_ignored_tags"] = '["eksact.dev/"]'
        self.terraform.empty_plan()

    def replace(self, config: Object) -> None:
        replaced = [it for it in self.eksact.plan(config)["changes"] if it["action"] == "replace"]
        assert {it["kind"] for it in replaced} == {"node-group", "auto-scaling-group"}, replaced
        self.eksact.apply(config)
        nodes = self.nodes(5)
        assert not nodes & self.theirs and self.eksact.changes(config, "--prune") == []
        self.kubectl().ready(3, "pods", "-l", "app=app")
        assert all_within(pod_addresses(self.kubectl(), "-A"), PODS)
        for change in replaced:
            shown = {field["name"]: field["to"] for field in change["fields"]}
            instance = Groups(self.sandbox, NAME).instances(f"{change['name']}-g2")[0]
            assert {it["GroupId"] for it in instance["SecurityGroups"]} == set(shown["securityGroups"])
            attached = [{"Name": "attachment.instance-id", "Values": [instance["InstanceId"]]}]
            (volume,) = self.sandbox.client("ec2").describe_volumes(Filters=attached)["Volumes"]
            assert volume["Size"] == shown["volumes"]["/dev/xvda"]["size"]

    def destroy(self, config: Object) -> None:
        kept = {it["name"] for it in self.eksact.destroy(config, "-o", "json").json()["kept"]}
        left = self.sandbox.inventory()
        kinds = {"iam-role", "iam-policy", "kms-key", "kms-alias", "log-group", "sqs-queue", "event-rule"}
        assert {it["kind"] for it in left} == kinds, left
        # The policy of Karpenter's controller belongs to a role that stays.
        named = [it["id"] for it in left if it["kind"] == "iam-role" or "ClusterEncryption" in it["id"]]
        assert len(named) == 3 and all({arn, arn.split("/")[-1]} & kept for arn in named), (named, kept)

    def run(self) -> None:
        exported = self.export()
        passed("exported, and planned empty, with no write")
        self.be_a_guest(exported)
        config = self.export()
        assert "fresh" in [group["name"] for group in config["managedNodeGroups"]]
        passed("as a guest: custom networking and a group that export keeps, with the modules' nodes untouched")
        self.adopt(config)
        passed("adopted, with the nodes on the old pod network named")
        self.ignore_tags()
        passed("Terraform would strip eksact's tags, and with ignore_tags plans nothing")
        self.replace(config)
        passed("both adopted groups replaced, with the disks and security groups that the plan showed")
        self.destroy(config)
        passed("destroyed, naming the roles and the policy that stay")
        self.terraform.destroy()
        assert self.sandbox.inventory() == [], self.sandbox.inventory()
        passed("Terraform deleted the rest, to []")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", type=Path, metavar="FOLDER")
    checkouts = parser.parse_args().modules
    if absent := [name for name in MODULES if not (checkouts / name / "main.tf").exists()]:
        parser.error(f"{checkouts} has no checkout of {', '.join(absent)}")
    with tempfile.TemporaryDirectory() as folder, Sandbox(Path(folder, "sandbox"), kubernetes=True) as started:
        Journey(Path(folder), started, checkouts).run()
