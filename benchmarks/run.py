#!/usr/bin/env python3
"""Measures eksact against its speed targets in the sandbox, and prints the tables of docs/reference/measurements.md.

floor:      create and destroy under AWS's delays, against the least that they allow, on 5 seeds (21 minutes)
upgrade:    three versions under AWS's delays, under both readings of its rules (45 minutes)
drain:      30 nodes and 40 workloads, against their budgets' floor and against kubectl drain
wide:       a plan of 100 groups, 300 service accounts and 200 access entries
releases:   what five Helm releases add to a plan
mirror:     a mirror of 100 nodes and 2,000 pods
folder:     a plan of a folder of 20 clusters
terraform:  the same cluster with eksact and with Terraform
scaling:    a plan of 3 to 30 node groups
crowd:      calls in an account with 200 other clusters and 2,000 roles

It measures target/release/eksact, or the binary that EKSACT_BIN names. It exits 1 if a target is missed.
"""

import argparse
import importlib
import os
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/reference/measurements.md"
MODULES = {
    "floor": "floor",
    "upgrade": "upgrade",
    "drain": "drain",
    "wide": "wide",
    "releases": "releases",
    "mirror": "mirror",
    "folder": "folder",
    "terraform": "beside_terraform",
    "scaling": "scaling",
    "crowd": "crowd",
}


def rewrite(part: str, tables: list[str]) -> None:
    """Replaces the tables that follow the part's numbered marks in the page."""
    text = PAGE.read_text()
    for number, table in enumerate(tables, 1):
        found = re.search(rf"<!-- {part} {number} -->\n((?:\|.*\n)*)", text)
        assert found, f"{PAGE} has no mark for table {number} of {part}"
        text = f"{text[: found.start(1)]}{table}\n{text[found.end(1) :]}"
    PAGE.write_text(text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="the default is all, one after another")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="put the timelines and logs of the long runs here")
    parser.add_argument("--write", action="store_true", help="also put the tables into docs/reference/measurements.md")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(MODULES):
        parser.error(f"there is no part {unknown.pop()}; choose from {', '.join(MODULES)}")

    # The harness reads this as it is imported, and would take the debug build.
    release = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release/eksact"
    if not Path(binary := os.environ.setdefault("EKSACT_BIN", str(release))).is_file():
        parser.error(f"there is no {binary}; run cargo build --release --workspace")
    sys.path.insert(0, str(ROOT / "tests"))
    if keep := arguments.keep and arguments.keep.absolute():
        keep.mkdir(parents=True, exist_ok=True)

    missed = False
    for part in arguments.parts or MODULES:
        tables = importlib.import_module(MODULES[part]).run(keep)
        print(f"## {part}", *tables, sep="\n\n", end="\n\n", flush=True)
        missed |= any(table.missed for table in tables)
        if arguments.write:
            rewrite(part, [str(table) for table in tables])
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
