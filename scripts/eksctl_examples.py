#!/usr/bin/env python3
"""Takes eksctl's example files through their whole life, each in a sandbox of its own.

An example passes if it validates, applies, plans nothing more, and is destroyed leaving only what was there before and
what destroy lists as kept. The examples are in `examples/` of https://github.com/eksctl-io/eksctl.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import yaml
from botocore.exceptions import ClientError

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from example_account import Account

from harness.charts import helm_path, write_chart
from harness.eksact import Eksact
from harness.sandbox import Sandbox

KARPENTER = "1.14.1"
# Mistakes in the examples themselves: a malformed ARN, and repair actions that EKS does not have.
CORRECTIONS = {
    "17": {"iam:11111:": "iam::11111:"},
    "44": {'"Terminate"': '"Replace"', '"Restart"': '"Reboot"'},
}
# What must be brought up to date, though the file is valid as it is.
UPDATES = {"29": {"v0.20.0": KARPENTER}, "48": {"<SSO Instance ID>": "0123456789abcdef"}}
# The last version with images of Amazon Linux 2.
LAST_FOR_AL2 = "1.32"


def raise_version(config: dict[str, Any], sandbox: Sandbox) -> None:
    offers = sandbox.client("eks").get_paginator("describe_cluster_versions").paginate().search("clusterVersions")
    defaults = {offer["clusterVersion"]: offer["defaultVersion"] for offer in offers}
    groups = [*config.get("nodeGroups", []), *config.get("managedNodeGroups", [])]
    metadata = config["metadata"]
    if any(group.get("amiFamily") == "AmazonLinux2" for group in groups):
        metadata["version"] = LAST_FOR_AL2
    elif "version" in metadata and metadata["version"] not in defaults:
        metadata["version"] = max(defaults, key=lambda version: defaults[version])


def run_example(path: Path, kubernetes: bool, folder: Path) -> None:
    text = path.read_text()
    corrections = CORRECTIONS.get(path.name[:2], {})
    with Sandbox(folder / "sandbox", kubernetes=kubernetes) as sandbox:
        eksact = Eksact(folder, sandbox)
        eksact.validate(path, code=1 if corrections else 0)
        for wrong, right in (corrections | UPDATES.get(path.name[:2], {})).items():
            text = text.replace(wrong, right)
        config = yaml.safe_load(text)
        raise_version(config, sandbox)
        config = Account(sandbox, config, home=folder).fill()
        # A file that denies its creator access cannot reach the Kubernetes API.
        locked_out = config.get("accessConfig", {}).get("bootstrapClusterCreatorAdminPermissions") is False
        flags = ["--aws-only"] if locked_out else []
        unchecked = []
        if config.get("vpc", {}).get("clusterEndpoints", {}).get("publicAccess") is False:
            sandbox.control("eks/inside-vpc", region=config["metadata"]["region"], enabled=True)
            # No real machine has a route into a VPC that does not exist yet, and the checks say so.
            unchecked.append("--skip-preflight")
        if "gitops" in config:
            # The real one would write to GitHub.
            (folder / "flux").symlink_to("/bin/true")
            eksact.env["PATH"] = f"{folder}{os.pathsep}{eksact.env['PATH']}"
            unchecked.append("--allow-commands")
        if "karpenter" in config:
            eksact.use_helm(helm_path())
            config["karpenter"]["chart"] = str(write_chart("karpenter", KARPENTER, folder))
            # The example has one node, and the chart's two replicas cannot share one.
            config["karpenter"]["values"] = {"replicas": 1}
        before = sandbox.inventory()

        eksact.validate(config)
        eksact.apply(config, *flags, *unchecked)
        changes = eksact.changes(config, *flags)
        assert not changes, f"the second plan has {changes}"
        kept = [entry["name"] for entry in eksact.destroy(config, "-o", "json", *flags).json()["kept"]]

        after = sandbox.inventory()
        lost = [entry for entry in before if entry not in after]
        assert not lost, f"destroy deleted {lost}, which were there before"
        left = [entry for entry in after if entry not in before and not any(entry["id"] in name for name in kept)]
        assert not left, f"destroy left {left}, and lists only {kept} as kept"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path, help="the folder of eksctl's examples")
    parser.add_argument("--only", nargs="+", default=[""], metavar="PREFIX", help="how the files' names start")
    parser.add_argument("--no-kubernetes", action="store_true", help="run no control planes, and use --aws-only")
    options = parser.parse_args()

    paths = [path for path in sorted(options.examples.glob("*.yaml")) if path.name.startswith(tuple(options.only))]
    paths = [path for path in paths if "outpost" not in yaml.safe_load(path.read_text())]
    if not paths:
        parser.error(f"{options.examples} has no such example outside those for Outposts")
    failed = []
    for path in paths:
        started = time.monotonic()
        try:
            with tempfile.TemporaryDirectory(prefix="eksact-example-") as folder:
                run_example(path.resolve(), not options.no_kubernetes, Path(folder))
            print(f"passed {path.name} in {time.monotonic() - started:.0f} s", flush=True)
        except (AssertionError, ClientError) as error:
            failed.append(path.name)
            print(f"FAILED {path.name}: {error}", flush=True)
    print(f"{len(paths) - len(failed)} of {len(paths)} examples passed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
