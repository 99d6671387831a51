#!/usr/bin/env python3
"""Has the operator create, check and destroy a fleet in the sandbox (AWS side only), and measures its memory.

Two more clusters are applied first: one whose run is stuck for good, and one that fails at every try. It measures
target/release/eksact, or the binary that EKSACT_BIN names, and needs Linux's /proc. It exits 1 if a target is missed.
"""

import argparse
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
os.environ.setdefault("EKSACT_BIN", str(Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release/eksact"))
sys.path.insert(0, str(ROOT / "tests"))

from harness.eks import Site
from harness.operator import Management, Operator, condition, resource, state
from harness.sandbox import BINARY, Sandbox

MOST_MB = 300
NAMESPACES = 5
# Five clusters fill a region's default quotas of VPCs and addresses.
PER_REGION = 5
REGIONS = [
    "us-east-2",
    "ca-central-1",
    "eu-west-1",
    "eu-west-2",
    "eu-west-3",
    "eu-central-1",
    "eu-north-1",
    "ap-south-1",
    "ap-southeast-1",
    "ap-southeast-2",
    "ap-northeast-1",
    "ap-northeast-2",
    "sa-east-1",
]
GROUPS = {"managedNodeGroups": [{"name": "general", "instanceType": "m5.large", "desiredCapacity": 2}]}
PATIENCE = 2 * 60 * 60


def member(number: int) -> dict[str, Any]:
    config = {"metadata": {"region": REGIONS[number // PER_REGION]}, **GROUPS}
    cluster = resource(f"fleet-{number}", f"team-{number % NAMESPACES}", config, deletionPolicy="Delete")
    cluster["metadata"]["labels"] = {"fleet": "healthy"}
    return cluster


def start_troubles(management: Management, aws: Sandbox, role: str) -> None:
    """Both share a namespace with the healthy ones."""
    aws.fault("slow=eks:CreateFargateProfile:3h")
    profiles = {"fargateProfiles": [{"name": "jobs", "selectors": [{"namespace": "jobs"}]}]}
    management.apply(
        resource("stuck", "team-0", {**GROUPS, **profiles}), resource("failing", "team-0", GROUPS, roleArn=role)
    )


def memory_mb(operator: Operator, field: str) -> float:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{operator.process.pid}/status").read_text().splitlines())
    return int(status[field].split()[0]) * 1024 / 1e6


def cpu_seconds(operator: Operator) -> float:
    fields = Path(f"/proc/{operator.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def await_count(operator: Operator, count: Callable[[dict[str, float]], float], wanted: int) -> list[float]:
    """The seconds from now at which the count, read from the operator's metrics, reached 1, 2 and so on."""
    started, times = time.monotonic(), list[float]()
    while len(times) < wanted:
        assert time.monotonic() - started < PATIENCE, f"only {len(times)} of {wanted}:\n{operator.log.read_text()}"
        time.sleep(0.5)
        times += [time.monotonic() - started] * (int(count(operator.metrics())) - len(times))
    return times


def ended(result: str) -> Callable[[dict[str, float]], float]:
    return lambda metrics: metrics.get(f'eksact_reconciles_total{{result="{result}"}}', 0)


def ready(metrics: dict[str, float]) -> float:
    return sum(value for name, value in metrics.items() if 'name="fleet-' in name and 'condition="Ready"' in name)


def measure(management: Management, aws: Sandbox, size: int, with_troubles: bool) -> tuple[dict[str, str], bool]:
    role = Site(aws).role("account", "ReadOnlyAccess")
    flags = ("--aws-only", "--drift-interval=24h", f"--allow-role={role}")
    regions = sorted(set(REGIONS[: -(-size // PER_REGION)]))

    def clusters() -> int:
        return sum(len(aws.client("eks", region).list_clusters()["clusters"]) for region in regions)

    def fleet_resources() -> int:
        return sum(len(aws.client("ec2", region).describe_vpcs()["Vpcs"]) for region in regions) + clusters()

    rows, peaks = {}, []
    with Operator(management, aws, *flags) as operator:
        rows["Memory with no cluster"] = f"{memory_mb(operator, 'VmRSS'):.0f} MB"
        if with_troubles:
            start_troubles(management, aws, role)
        management.apply(*map(member, range(size)))
        times = await_count(operator, ready, size)
        assert clusters() == size
        assert not re.search(r"name=fleet-\d+}: Queued", operator.log.read_text()), (
            "a healthy cluster waited for a slot"
        )
        rows["Until Ready: median, last"] = f"{statistics.median(times):.0f} s, {times[-1]:.0f} s"
        rows["The operator's CPU time until then"] = f"{cpu_seconds(operator):.0f} s"
        if with_troubles:
            stuck, failing = (management.get(name, "team-0") for name in ("stuck", "failing"))
            assert state(stuck) == "Applying" and condition(failing, "Ready")["status"] != "True", (stuck, failing)
            tries = sum(ended(result)(operator.metrics()) for result in ("Failed", "Refused"))
            assert tries > 0
            rows["The other two by then"] = f"one still in its run, one failed {tries:.0f} times"
        peaks.append(memory_mb(operator, "VmHWM"))

    # A new leader checks every cluster at once, which is the most that drift checks ever ask.
    with Operator(management, aws, *flags) as operator:
        rows["A new leader checks them all in"] = f"{await_count(operator, ended('UpToDate'), size)[-1]:.0f} s"
        management.kubectl.run("delete", "clusters", "-A", "-l", "fleet=healthy", "--wait=false")
        rows["Until all are destroyed"] = f"{await_count(operator, ended('Destroyed'), size)[-1]:.0f} s"
        assert fleet_resources() == 0
        peaks.append(memory_mb(operator, "VmHWM"))
    rows[f"Peak resident memory (target: under {MOST_MB} MB)"] = f"{max(peaks):.0f} MB"
    return rows, max(peaks) < MOST_MB


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clusters", type=int, default=50, metavar="N")
    parser.add_argument("--latency", choices=["fast", "real"], default="fast")
    parser.add_argument("--healthy-only", action="store_true", help="leave out the two, to see what they cost")
    arguments = parser.parse_args()
    if not 0 < arguments.clusters <= PER_REGION * len(REGIONS):
        parser.error(f"--clusters takes 1 to {PER_REGION * len(REGIONS)}")
    if not BINARY.is_file():
        parser.error(f"there is no {BINARY}; run cargo build --release --workspace")

    with (
        tempfile.TemporaryDirectory() as folder,
        Sandbox(Path(folder, "management"), kubernetes=True) as home,
        Sandbox(Path(folder, "aws"), latency=arguments.latency, seed=1) as aws,
    ):
        rows, met = measure(Management(home), aws, arguments.clusters, not arguments.healthy_only)
    print(f"| {arguments.clusters} clusters, `{arguments.latency}` latency | |\n|---|---|")
    print(*(f"| {name} | {value} |" for name, value in rows.items()), sep="\n")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
