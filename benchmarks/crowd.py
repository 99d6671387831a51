"""The same runs in an empty account, and in one with 200 other clusters and 2,000 roles."""

from itertools import takewhile
from pathlib import Path

from bench import CLUSTERS, Table, account, say

FILE = CLUSTERS / "plain.yaml"


def count(*, crowded: bool) -> dict[str, int]:
    with account() as place:
        if crowded:
            place.sandbox.control("eks/plant-clusters", count=200)
            place.sandbox.control("plant-roles", count=2000)
        counts = {"Plan of a new cluster": len(place.counted(lambda: place.run("plan", "-f", FILE))[1])}
        created = place.counted(lambda: place.run("apply", "-f", FILE, "--yes"))[1]
        counts["No-change plan"] = len(place.counted(lambda: place.empty_plan(FILE))[1])
        destroyed = place.counted(lambda: place.run("destroy", "-f", FILE, "--yes"))[1]
    # How often a run polls depends on timing, so whole runs are compared by what does not.
    for verb, calls in [("Create", created), ("Destroy", destroyed)]:
        counts[f"{verb}, up to its first write"] = len(list(takewhile(lambda call: not call["write"], calls)))
        counts[f"{verb}, writes that took effect"] = sum(call["write"] and not call["error"] for call in calls)
    return counts


def run(_: Path | None) -> list[Table]:
    say("crowd: an empty account, then a crowded one")
    empty, crowded = count(crowded=False), count(crowded=True)
    table = Table(["AWS calls", "Empty account", "Crowded account", "Target: no more"])
    table.rows += [[what, calls, crowded[what], table.verdict(crowded[what] <= calls)] for what, calls in empty.items()]
    return [table]
