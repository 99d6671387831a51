"""eksact and Terraform build the same cluster in one sandbox, plan it again, and destroy it."""

from collections import Counter
from pathlib import Path

from bench import CLUSTERS, Account, Table, account, median, say
from measure import Usage
from relay import slow_network
from terraform import Terraform

FILE = CLUSTERS / "plain.yaml"
FASTER, SMALLER = 50, 10
# Terraform plans once in each turn, and eksact, whose time is more easily swayed, several times.
TURNS, PLANS_A_TURN = 3, 7
FAR = 0.05


def census(place: Account) -> Counter[str]:
    """How many of each kind there are, but for eksact's record and for interfaces, which come and go with pods."""
    kinds = (entry["kind"] for entry in place.sandbox.inventory())
    return Counter(kind for kind in kinds if kind not in ("ssm-parameter", "network-interface"))


def depth(place: Account, file: Path) -> int:
    """How many round trips a no-change plan waits for, one after another."""
    with slow_network(place.sandbox, 1.0) as relay:
        place.empty_plan(file, relay.env())
        return relay.depth()


def run(_: Path | None) -> list[Table]:
    plans = Table(["No-change plan", "eksact", "Terraform", "Ratio", "Target", ""])
    writes = Table(["Run", "Tool", "Time", "CPU", "Peak memory", "AWS calls"])

    def note(verb: str, tool: str, usage: Usage, calls: list[dict[str, object]]) -> None:
        times = [f"{usage.seconds:.1f} s", f"{usage.cpu_seconds:.1f} s"]
        writes.rows.append([verb, tool, *times, f"{usage.peak_mib:.0f} MiB", len(calls)])

    with account() as place:
        say("terraform: building the cluster with each tool")
        terraform = Terraform(place.directory / "terraform", place.sandbox, "by-terraform")
        note("create", "eksact", *place.counted(lambda: place.run("apply", "-f", FILE, "--yes", memory=True)))
        ours = census(place)
        note("create", "Terraform", *place.counted(terraform.apply))
        theirs = census(place) - ours
        assert ours == theirs, f"only eksact made {ours - theirs}, and only Terraform {theirs - ours}"

        say("terraform: planning")
        our_runs, their_runs = [], []
        for _turn in range(TURNS):
            our_runs += [place.empty_plan(FILE) for _ in range(PLANS_A_TURN)]
            usage, their_calls = place.counted(terraform.empty_plan)
            their_runs.append(usage)
        us, them = median(our_runs), median(their_runs)
        peak = max(place.empty_plan(FILE, memory=True).peak_mib for _ in range(PLANS_A_TURN))
        our_calls = place.counted(lambda: place.empty_plan(FILE))[1]
        with slow_network(place.sandbox, FAR) as relay:
            us_far = median([place.empty_plan(FILE, relay.env()) for _ in range(PLANS_A_TURN)])
            them_far = terraform.empty_plan(relay.endpoint)

        def compare(what: str, unit: str, ours: float, theirs: float, target: str = "", holds: bool = True) -> None:
            figures = [f"{figure:.3g}{unit}" if figure < 100 else f"{figure:.0f}{unit}" for figure in (ours, theirs)]
            ratio = f"{theirs / ours:.1f}" if theirs < 10 * ours else f"{theirs / ours:.0f}"
            plans.rows.append([what, *figures, ratio, target, plans.verdict(holds) if target else ""])

        compare("Time", " s", us.seconds, them.seconds, f"at least {FASTER}", them.seconds >= FASTER * us.seconds)
        compare("CPU", " s", us.cpu_seconds, them.cpu_seconds)
        compare("Peak memory", " MiB", peak, them.peak_mib, f"at least {SMALLER}", them.peak_mib >= SMALLER * peak)
        compare("AWS calls", "", len(our_calls), len(their_calls), "over 1", len(our_calls) < len(their_calls))
        compare(f"Time, {FAR * 1000:.0f} ms away", " s", us_far.seconds, them_far.seconds)
        plans.rows.append(["Round trips deep", depth(place, FILE), "", "", "", ""])

        say("terraform: destroying")
        note("destroy", "eksact", *place.counted(lambda: place.run("destroy", "-f", FILE, "--yes", memory=True)))
        note("destroy", "Terraform", *place.counted(terraform.destroy))
        assert place.sandbox.inventory() == [], f"left {place.sandbox.inventory()}"
    return [plans, writes]
