"""Follows the tutorial as its reader would. The files, the edits, the commands and their output all come from the page."""

import os
import re
import subprocess
from pathlib import Path

from harness.kubernetes import binaries_cache, kubectl_path
from harness.pages import blocks
from harness.sandbox import BINARY, ROOT, Sandbox

# What differs from run to run: nodes' names, and seconds.
VARYING = re.compile(r"ip-\d+-\d+-\d+-\d+|\b\d+(\.\d)?s\b")


def steady(text):
    return " ".join(VARYING.sub("*", text).split())


def assert_shows(shown, output):
    """The output is what is shown, apart from spacing. `…` stands for any text."""
    pattern = ".*".join(re.escape(steady(part)) for part in shown.split("…"))
    assert re.fullmatch(pattern, steady(output)), f"The page shows:\n{shown}\nThe command printed:\n{output}"


def commands(block):
    """Each command of a `console` block, with the output that is shown for it."""
    parts = re.split(r"^\$ (.*)\n", block.text, flags=re.MULTILINE)
    return zip(parts[1::2], parts[2::2], strict=True)


def named_file(block, verb):
    found = re.search(rf"{verb} `([^`]+)`:$", " ".join(block.lead.split()))
    assert found, f"the text before this block does not end with {verb} `FILE`:\n{block.text}"
    return found[1]


class Reader:
    """Someone with a home and an empty folder, and with eksact and kubectl on PATH."""

    def __init__(self, home):
        self.folder = home / "tutorial"
        self.folder.mkdir()
        self.exports = []
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
        self.env.pop("EKSACT_SANDBOX_DIR", None)
        self.env |= {
            "HOME": str(home),
            "XDG_CACHE_HOME": str(binaries_cache().parents[1]),
            "PATH": os.pathsep.join([str(BINARY.parent), str(Path(kubectl_path()).parent), os.environ["PATH"]]),
            # Were the page to lose a --sandbox, the calls would go to a closed port.
            "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
        }

    def save(self, block):
        (self.folder / named_file(block, "Save this as")).write_text(block.text)

    def edit(self, block):
        path = self.folder / named_file(block, "Edit")
        lines = block.text.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
        assert path.read_text().count(old) == 1, block.text
        path.write_text(path.read_text().replace(old, new))

    def run(self, command, shown):
        script = "\n".join(["exec 2>&1", *self.exports, command])
        done = subprocess.run(
            ["bash", "-c", script],
            cwd=self.folder,
            env=self.env,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == (1 if "Refused" in shown else 0), f"{command}\n{done.stdout}"
        assert_shows(shown, done.stdout)
        if command.startswith("export "):
            self.exports.append(command)
        return done


def test_the_tutorial_prints_what_it_shows_and_the_readme_shows_its_refusal(tmp_path):
    refusals = {}
    # Started here, where `--sandbox` looks for it, so that it is stopped whatever happens.
    with Sandbox(tmp_path / ".local/state/eksact/sandbox", kubernetes=True):
        reader = Reader(tmp_path)
        for block in blocks(ROOT / "docs/getting-started/tutorial.md"):
            if block.language == "yaml":
                reader.save(block)
            elif block.language == "diff":
                reader.edit(block)
            else:
                assert block.language == "console", f"nothing would check this block:\n{block.text}"
                for command, shown in commands(block):
                    if (done := reader.run(command, shown)).returncode:
                        refusals[command] = done.stdout

    ((command, shown),) = commands(next(it for it in blocks(ROOT / "README.md") if it.language == "console"))
    assert_shows(shown, refusals[command])
