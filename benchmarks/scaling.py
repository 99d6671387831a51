"""A no-change plan of one cluster as it grows from 3 to 30 node groups."""

from pathlib import Path
from typing import Any

from bench import Table, account, median, say
from beside_terraform import depth
from harness.eksact import cluster

SIZES = [3, 10, 20, 30]
RUNS = 15
# Groups of one type would share their reads of it.
TYPES = [f"{family}.{size}" for family in ("m5", "c5", "r5", "m6i", "c6i") for size in ("large", "xlarge")]


def config(size: int) -> dict[str, Any]:
    groups = [{"name": f"g{n}", "instanceType": TYPES[n % len(TYPES)], "desiredCapacity": 1} for n in range(size)]
    return cluster(managedNodeGroups=groups)


def run(_: Path | None) -> list[Table]:
    table = Table(["Groups", "Time", "CPU", "AWS calls", "Round trips deep", "Target: no more a group than at 3"])
    first: tuple[float, float] | None = None
    with account() as place:
        place.sandbox.control("quota", name="vcpus", value=1000)
        for size in SIZES:
            say(f"scaling: {size} groups")
            file = place.eksact.file(config(size))
            place.run("apply", "-f", file, "--yes")
            since = len(place.sandbox.calls())
            usage = median([place.empty_plan(file) for _ in range(RUNS)])
            calls = len(place.sandbox.calls(since)) / RUNS
            each = (usage.seconds / size, calls / size)
            verdict = table.verdict(each[0] <= first[0] and each[1] <= first[1]) if first else ""
            first = first or each
            times = [f"{usage.seconds:.3f} s", f"{usage.cpu_seconds:.3f} s"]
            table.rows.append([size, *times, f"{calls:g}", depth(place, file), verdict])
    return [table]
