#!/usr/bin/env python3
"""Creates, loads, migrates and destroys a cluster again and again, in a sandbox whose nodes leak network interfaces.

A round passes if interfaces did leak, destroy left nothing, and a decoy cluster with a similar name is unchanged.
The round's seed drives the sandbox and picks the round's variation, so `--first-seed N --rounds 1` repeats it.
"""

import argparse
import random
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from harness.eksact import Eksact, cluster
from harness.kubernetes import Kubectl, deployment
from harness.sandbox import REGION, Sandbox, eventually

NAME = "soak"
DECOY = "soak-2"
BALANCER_TYPE = "service.beta.kubernetes.io/aws-load-balancer-type"


@dataclass(frozen=True)
class Variation:
    groups: str
    nodes: int
    balancer: str
    ending: str

    @classmethod
    def of(cls, seed: int) -> Self:
        draw = random.Random(seed)
        return cls(
            groups=draw.choice(["managedNodeGroups", "nodeGroups"]),
            nodes=draw.choice([1, 2]),
            balancer=draw.choice(["classic", "nlb"]),
            ending=draw.choice(["file", "name", "aws-only", "service-just-deleted", "killed"]),
        )

    def config(self, name: str, instance_type: str) -> dict[str, Any]:
        group = {"name": "web", "instanceType": instance_type, "desiredCapacity": self.nodes}
        zones = [f"{REGION}a", f"{REGION}b"]
        return cluster(name, availabilityZones=zones, **{self.groups: [group]})


def deploy(kubectl: Kubectl, balancer: str) -> None:
    """Runs two pods behind a LoadBalancer Service."""
    service = {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": "web", "annotations": {BALANCER_TYPE: "nlb"} if balancer == "nlb" else {}},
        "spec": {"type": "LoadBalancer", "selector": {"app": "web"}, "ports": [{"port": 80}]},
    }
    kubectl.apply(deployment("web", 2), service)
    kubectl.wait_for(lambda pods: pods["status"].get("readyReplicas") == 2, "deployment/web", timeout=300)
    kubectl.wait_for(lambda front: front["status"]["loadBalancer"], "service/web", timeout=300)


def migrate(eksact: Eksact, sandbox: Sandbox, name: str, variation: Variation) -> list[str]:
    """Changes the instance type, and returns the interfaces that the old nodes leaked."""
    eksact.apply(variation.config(name, "m6i.large"))
    ours = {"Name": f"tag:kubernetes.io/cluster/{name}", "Values": ["owned"]}
    running = {"Name": "instance-state-name", "Values": ["running"]}
    types = listing(sandbox, "ec2", "describe_instances", "Reservations[].Instances[].InstanceType", [ours, running])
    assert types == ["m6i.large"] * variation.nodes, f"the nodes of {name} are {types}"

    leaked = [{"Name": "tag:eksact.dev/cluster", "Values": [name]}, {"Name": "status", "Values": ["available"]}]
    path = "NetworkInterfaces[].NetworkInterfaceId"
    return eventually(lambda: listing(sandbox, "ec2", "describe_network_interfaces", path, leaked), timeout=30)


def listing(sandbox: Sandbox, service: str, operation: str, path: str, filters: list[Any] | None = None) -> list[Any]:
    pages = sandbox.client(service).get_paginator(operation).paginate(**({"Filters": filters} if filters else {}))
    return list(pages.search(path))


def snapshot(sandbox: Sandbox) -> dict[str, Any]:
    """Everything in the account, and in full what a sweep could alter without deleting it."""
    return {
        "inventory": sorted((entry["kind"], entry["id"]) for entry in sandbox.inventory()),
        "security groups": listing(sandbox, "ec2", "describe_security_groups", "SecurityGroups"),
        "interfaces": listing(sandbox, "ec2", "describe_network_interfaces", "NetworkInterfaces"),
        "route tables": listing(sandbox, "ec2", "describe_route_tables", "RouteTables"),
        "load balancers": listing(sandbox, "elb", "describe_load_balancers", "LoadBalancerDescriptions"),
        "control plane": sandbox.client("eks").describe_cluster(name=DECOY)["cluster"],
    }


def destroy(eksact: Eksact, sandbox: Sandbox, variation: Variation, seed: int) -> None:
    if variation.ending == "service-just-deleted":
        Kubectl(sandbox, NAME).run("delete", "service/web", "--wait=false")
    if variation.ending == "killed":
        goal = len(sandbox.inventory()) - random.Random(seed).randint(1, 20)
        with eksact.start("destroy", "--name", NAME, "--region", REGION, "--yes") as run:
            eventually(lambda: run.poll() is not None or len(sandbox.inventory()) <= goal, timeout=300)
            run.kill()
    config = variation.config(NAME, "m6i.large") if variation.ending == "file" else None
    eksact.destroy(config, *(["--aws-only"] if variation.ending == "aws-only" else []), name=NAME)


def one_round(eksact: Eksact, sandbox: Sandbox, seed: int, decoy: dict[str, Any]) -> int:
    """Returns how many interfaces had leaked before destroy."""
    variation = Variation.of(seed)
    sandbox.control("seed", value=seed)
    eksact.apply(variation.config(NAME, "m5.large"))
    deploy(Kubectl(sandbox, NAME), variation.balancer)
    leaked = migrate(eksact, sandbox, NAME, variation)
    destroy(eksact, sandbox, variation, seed)

    now = snapshot(sandbox)
    left = set(now["inventory"]) - set(decoy["inventory"])
    assert not left, f"destroy left {sorted(left)}"
    changed = [part for part in decoy if now[part] != decoy[part]]
    assert not changed, f"the decoy changed: {[(decoy[part], now[part]) for part in changed]}"
    return len(leaked)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=70)
    parser.add_argument("--first-seed", type=int, default=1)
    arguments = parser.parse_args()
    # The decoy is built from seed 0, and the same seed would give the same IDs again.
    if arguments.rounds < 1 or arguments.first_seed < 1:
        parser.error("--rounds and --first-seed must be at least 1")

    with (
        tempfile.TemporaryDirectory(prefix="eksact-soak-") as directory,
        Sandbox(Path(directory) / "sandbox", kubernetes=True, seed=0, faults=["leak-enis"]) as sandbox,
    ):
        # The decoy has all that a sweep looks for: nodes, a load balancer and leaked interfaces.
        eksact, variation = Eksact(Path(directory), sandbox), Variation("managedNodeGroups", 1, "classic", "")
        eksact.apply(variation.config(DECOY, "m5.large"))
        deploy(Kubectl(sandbox, DECOY), variation.balancer)
        migrate(eksact, sandbox, DECOY, variation)
        decoy = snapshot(sandbox)

        total = 0
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.rounds):
            print(f"seed {seed}: {Variation.of(seed)}", end=" ", flush=True)
            started = time.monotonic()
            leaked = one_round(eksact, sandbox, seed, decoy)
            total += leaked
            print(f"passed in {time.monotonic() - started:.0f} s, {leaked} leaked before destroy", flush=True)
    print(f"{arguments.rounds} rounds passed: {total} leaked interfaces swept, nothing left, the decoy unchanged")


if __name__ == "__main__":
    main()
