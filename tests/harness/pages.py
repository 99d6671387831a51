"""Reads the project's Markdown: its pages, their fenced blocks, their links and their headings' anchors."""

import re
import textwrap
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from harness.sandbox import ROOT

FOLDERS = ("action", "benchmarks", "crates", "deploy", "docs", "examples", "scripts", "tests")
PAGES = sorted([*ROOT.glob("*.md"), *(page for folder in FOLDERS for page in (ROOT / folder).rglob("*.md"))])
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    language: str
    text: str
    # The prose between the block before and this one.
    lead: str


def blocks(page: Path) -> list[Block]:
    parts = FENCE.split(page.read_text())
    found = zip(parts[1::3], parts[2::3], parts[::3], strict=False)
    return [Block(language, textwrap.dedent(text), lead) for language, text, lead in found]


def prose(page: Path) -> str:
    return FENCE.sub("", page.read_text())


def links(page: Path) -> list[str]:
    """The targets of its links and images, but for those on the web."""
    text = re.sub(r"`[^`]*`", "", prose(page))
    return [target for target in re.findall(r"\]\(([^)]*)\)", text) if not re.match(r"https?://", target)]


def anchors(page: Path) -> set[str]:
    """As GitHub makes them. A repeated heading gets a number."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    slugs = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{slug}-{number}" if number else slug for slug, count in slugs.items() for number in range(count)}
