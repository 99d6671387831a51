"""Create and destroy under AWS's own delays, against the floor that the sandbox works out from them."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bench import CLUSTERS, Table, account, say

TARGET = 1.02
CASES = {"Plain": "plain", "Custom networking": "custom-networking"}


@dataclass(frozen=True)
class Timing:
    verb: str
    seconds: float
    floor: float
    calls: int


def create_and_destroy(name: str, keep: Path | None) -> list[Timing]:
    timings = []
    with account(latency="real") as place:
        for verb, command in [("create", "apply"), ("destroy", "destroy")]:
            picture = ["--timeline", keep / f"{name}-{verb}.svg"] if keep else []
            place.sandbox.control("reset-floor")
            since = len(place.sandbox.calls())
            usage = place.run(command, "-f", CLUSTERS / f"{name}.yaml", "--yes", *picture)
            floor = place.sandbox.control("floor")[verb]
            timings.append(Timing(verb, usage.seconds, floor["seconds"], len(place.sandbox.calls(since))))
            chain = " + ".join(f"{re.sub('.*:', '', wait['action'])} {wait['seconds']:g}" for wait in floor["chain"])
            say(f"floor: {name}: {verb} took {usage.seconds:.1f} s; the floor is {chain}")
            if keep:
                (keep / f"{name}-{verb}.log").write_text(usage.output)
        assert place.sandbox.inventory() == [], f"destroy left {place.sandbox.inventory()}"
    return timings


def run(keep: Path | None) -> list[Table]:
    say("floor: about 18 minutes, nearly all of it waiting")
    with ThreadPoolExecutor(len(CASES)) as pool:
        results = list(pool.map(lambda name: create_and_destroy(name, keep), CASES.values()))
    table = Table(["Cluster", "Run", "Time", "Floor", "Ratio", "AWS calls", f"Target: {TARGET}"])
    for case, timings in zip(CASES, results, strict=True):
        for it in timings:
            ratio = it.seconds / it.floor
            times = [f"{it.seconds:.1f} s", f"{it.floor:.0f} s", f"{ratio:.3f}"]
            table.rows.append([case, it.verb, *times, it.calls, table.verdict(ratio <= TARGET)])
    return [table]
