#!/usr/bin/env python3
"""Runs eksact through kills and through a misbehaving AWS, each case in a sandbox of its own.

kills: stops the command at each write, before and after the write takes effect. Running it again must give what an
undisturbed run gives, and destroying instead must leave nothing.
storm: creates and destroys a cluster while AWS throttles, loses replies and lags, all at once.
"""

import argparse
import itertools
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from harness.eksact import Eksact, cluster
from harness.sandbox import REGION, Sandbox, eventually

STORM = ["throttle=0.3", "lost-reply=0.1", "stale-reads=2s"]

Config = dict[str, Any]
Check = tuple[str, Callable[[], None]]


def config(version: str = "1.34", instance_type: str = "m5.large", *, self_managed: bool = True) -> Config:
    group = {"instanceType": instance_type, "desiredCapacity": 1}
    return cluster(
        metadata={"version": version},
        availabilityZones=[f"{REGION}a", f"{REGION}b"],
        vpc={"nat": {"gateway": "HighlyAvailable"}},
        managedNodeGroups=[{"name": "web", **group}],
        nodeGroups=[{"name": "jobs", **group}] if self_managed else [],
    )


@dataclass(frozen=True)
class Scenario:
    """Going from one file to another. None is no cluster."""

    start: Config | None
    goal: Config | None
    kubernetes: bool = False


SCENARIOS = {
    "create": Scenario(None, config()),
    "replace": Scenario(config(self_managed=False), config(instance_type="m6i.large", self_managed=False), True),
    "upgrade": Scenario(config("1.33", self_managed=False), config("1.34", self_managed=False)),
    "destroy": Scenario(config(), None),
}
POD_NETWORK = {"enablePrefixDelegation": True, "customNetworking": {"cidr": "100.64.0.0/16"}}
STORMED = Scenario(None, config() | {"vpcCni": POD_NETWORK, "iam": {"withOIDC": True}})


@contextmanager
def account(scenario: Scenario, seed: int = 1) -> Iterator[tuple[Eksact, Sandbox]]:
    """A sandbox in the scenario's starting state."""
    with (
        tempfile.TemporaryDirectory(prefix="eksact-faults-") as directory,
        Sandbox(
            Path(directory) / "sandbox", kubernetes=scenario.kubernetes, seed=seed, faults=["leak-enis"]
        ) as sandbox,
    ):
        eksact = Eksact(Path(directory), sandbox)
        if scenario.start:
            eksact.apply(scenario.start)
        yield eksact, sandbox


def command(eksact: Eksact, scenario: Scenario, goal: Config | None) -> list[object]:
    verb = ["apply", "-f", eksact.file(goal)] if goal else ["destroy", "--name", "test", "--region", REGION]
    return [*verb, "--yes", *([] if scenario.kubernetes else ["--aws-only"])]


def census(sandbox: Sandbox) -> Counter[str]:
    """How many of each kind there are, but for interfaces, which come and go with pods, and a dead run's lease."""
    # A storm throttles the script's own reads and loses their replies too.
    ec2 = sandbox.client("ec2", retries={"mode": "standard", "total_max_attempts": 20})
    # A managed roll ends while its surge nodes are still shutting down.
    leaving = [{"Name": "instance-state-name", "Values": ["shutting-down"]}]
    eventually(lambda: not ec2.describe_instances(Filters=leaving)["Reservations"])
    lasting = (it for it in sandbox.inventory() if it["kind"] != "network-interface" and "/lease/" not in it["id"])
    return Counter(entry["kind"] for entry in lasting)


def undisturbed(scenario: Scenario) -> tuple[int, Counter[str]]:
    """How many writes the scenario takes, and what it ends with."""
    with account(scenario) as (eksact, sandbox):
        since = len(sandbox.calls())
        eksact.run(*command(eksact, scenario, scenario.goal))
        return len(sandbox.writes(since)), census(sandbox)


def assert_reached(eksact: Eksact, sandbox: Sandbox, goal: Config | None, expected: Counter[str]) -> None:
    if goal is None:
        assert sandbox.inventory() == [], f"left {sandbox.inventory()}"
        return
    found = census(sandbox)
    assert found == expected, f"too many: {found - expected}; too few: {expected - found}"
    assert eksact.changes(goal) == [], "the next plan is not empty"


def kill(scenario: Scenario, write: int, when: str, goal: Config | None, expected: Counter[str]) -> None:
    """Kills the scenario at one write, then goes for `goal`."""
    with account(scenario) as (eksact, sandbox):
        with sandbox.hold(write, when) as held, eksact.start(*command(eksact, scenario, scenario.goal)) as run:
            eventually(lambda: held() or run.poll() is not None, timeout=600)
            run.kill()
            call, stderr = held(), run.communicate()[1]
        # Retries count as writes, so a run can end a few writes sooner than the undisturbed one did.
        assert call or run.returncode == 0, stderr
        try:
            eksact.run(*command(eksact, scenario, goal))
            assert_reached(eksact, sandbox, goal, expected)
        except AssertionError as error:
            raise AssertionError(f"after a kill at {call}: {error}") from None


def kills(name: str, sample: int | None, seed: int) -> list[Check]:
    scenario = SCENARIOS[name]
    writes, expected = undisturbed(scenario)
    goals = {"run again": scenario.goal} | ({"destroy": None} if scenario.goal else {})
    cases = list(itertools.product(range(1, writes + 1), ["before", "after"], goals))
    chosen = sorted(random.Random(seed).sample(cases, min(sample or len(cases), len(cases))))
    print(f"{name}: {writes} writes, {len(chosen)} of {len(cases)} cases", flush=True)
    return [
        (f"{name}: kill {when} write {write}, then {then}", partial(kill, scenario, write, when, goals[then], expected))
        for write, when, then in chosen
    ]


def storm(seed: int, expected: Counter[str]) -> None:
    scenario = STORMED
    with account(scenario, seed) as (eksact, sandbox):
        sandbox.fault(*STORM)
        for goal in (scenario.goal, None):
            eksact.run(*command(eksact, scenario, goal))
            assert_reached(eksact, sandbox, goal, expected)


def storms(seeds: range) -> list[Check]:
    _, expected = undisturbed(STORMED)
    return [(f"storm: seed {seed}", partial(storm, seed, expected)) for seed in seeds]


def passes(check: Check) -> bool:
    name, run = check
    try:
        run()
    except AssertionError as error:
        print(f"FAILED {name}: {error}", flush=True)
        return False
    print(f"ok {name}", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--jobs", type=int, default=1, help="how many cases run at once")
    modes = parser.add_subparsers(dest="mode", required=True)
    killing = modes.add_parser("kills")
    killing.add_argument("scenarios", nargs="+", choices=SCENARIOS)
    killing.add_argument("--sample", type=int, help="run only this many cases of each scenario")
    killing.add_argument("--seed", type=int, default=1, help="picks the sample")
    storming = modes.add_parser("storm")
    storming.add_argument("--seeds", type=int, default=20)
    storming.add_argument("--first-seed", type=int, default=1)
    arguments = parser.parse_args()

    if arguments.mode == "kills":
        checks = [check for name in arguments.scenarios for check in kills(name, arguments.sample, arguments.seed)]
    else:
        checks = storms(range(arguments.first_seed, arguments.first_seed + arguments.seeds))
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = sum(pool.map(passes, checks))
    print(f"{passed} of {len(checks)} passed")
    return 0 if passed == len(checks) else 1


if __name__ == "__main__":
    sys.exit(main())
