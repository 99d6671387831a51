#!/usr/bin/env python3
"""Finds the eksctl command lines in folders of documentation, and counts those that eksact accepts.

Each line is run with no credentials, in an empty folder, so it gets no further than its flags and its
file. It is accepted unless eksact refuses its words. The guides are in `userdocs/` of https://github.com/eksctl-io/eksctl,
https://github.com/awsdocs/amazon-eks-user-guide and `website/` of https://github.com/aws/karpenter-provider-aws.
"""

import argparse
import re
import shlex
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from harness.eksact import Eksact

SUFFIXES = {".md", ".adoc", ".sh"}
LINE = re.compile(r"^[ \t]*(?:\$ )?eksctl ((?:.*\\[ \t]*\n)*.*)", re.MULTILINE)
# Where a script or a writer leaves a value to be filled in.
PLACEHOLDER = re.compile(r"\$\([^)]*\)|\$\{[^}]*\}|\$\w+|<(?:[^<>\s][^<>]*)?>|\{[\w-]+\}")
# Flags whose values the guides leave to the reader, by how their names end, each with a value of the right form.
VALUES = {
    "region": "us-west-2",
    "account": "111122223333",
    "policy-arn": "arn:aws:iam::aws:policy/a{}",
    "key-arn": "arn:aws:kms:us-west-2:111122223333:key/1",
    "arn": "arn:aws:iam::111122223333:role/a",
    "plane-subnet-ids": "subnet-1,subnet-2",
    "plane-security-group-ids": "sg-1",
    "authentication-mode": "API",
    "kubeconfig-context": "true",
}
VALUE = re.compile(rf"(--[a-z-]*?({'|'.join(VALUES)})[ =])\S+")
# A sentence that starts with the program's name.
PROSE = re.compile(
    r"[^a-z]|(can|will|is|now|also|has|have|does|supports?|uses|provides|creates|only|and|to)\b|[^-]*\.$"
)
# What a command says once its words have been understood.
GOT_FURTHER = re.compile(r"cannot read|file is empty|credentials")
# The same, for a line that shows only a part of a command, such as one with no --cluster.
INCOMPLETE = re.compile(r"required arguments were not provided|must be given|\[missing-field\]")
NO_ACCOUNT: dict[str, str | None] = {"AWS_REGION": "us-west-2", "AWS_EC2_METADATA_DISABLED": "true"}


def command_lines(folders: list[Path]) -> Iterator[str]:
    for path in sorted(path for folder in folders for path in folder.rglob("*") if path.suffix in SUFFIXES):
        for line in LINE.findall(path.read_text()):
            if not PROSE.match(line):
                yield " ".join(re.sub(r"\\[ \t]*\n", " ", line).split())


def words(line: str) -> list[str]:
    """Up to the first pipe or redirection. A placeholder becomes 1, which passes for a name and for a number."""
    # Brackets mark a flag as optional.
    line = re.sub(r"\[ ?(--[^\]]*)\]", r"\1", PLACEHOLDER.sub("1", line))
    lexer = shlex.shlex(
        VALUE.sub(lambda flag: flag[1] + VALUES[flag[2]].format(flag.start()), line), posix=True, punctuation_chars=True
    )
    lexer.whitespace_split = True
    found = []
    for word in lexer:
        if set(word) <= set(lexer.punctuation_chars):
            break
        found.append(word)
    return found


def complaint(eksact: Eksact, line: str) -> str | None:
    try:
        arguments = words(line)
    except ValueError as error:
        return f"the shell would refuse it: {error}"
    result = eksact.run(*arguments, code=None, env=NO_ACCOUNT)
    errors = [line for line in result.stderr.splitlines() if line.startswith("error")]
    is_usage = "Usage:" in result.stderr or "--help" in result.stderr
    if result.returncode == 0 or (not is_usage and any(map(GOT_FURTHER.search, errors))):
        return None
    return next(iter(errors), result.stderr.strip())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="folders of Markdown, AsciiDoc and shell scripts")
    lines = list(dict.fromkeys(command_lines(parser.parse_args().folders)))
    if not lines:
        parser.error("those folders have no eksctl command line")
    with tempfile.TemporaryDirectory(prefix="eksact-commands-") as folder:
        eksact = Eksact(Path(folder))
        eksact.env = {
            name: value for name, value in eksact.env.items() if name == "AWS_ENDPOINT_URL" or "AWS" not in name
        }
        stopped = {line: why for line in lines if (why := complaint(eksact, line))}
    refused = [line for line, why in stopped.items() if not INCOMPLETE.search(why)]
    for line, why in stopped.items():
        print(f"{'REFUSED' if line in refused else 'partial'} eksctl {line}\n        {why}")
    accepted = len(lines) - len(refused)
    print(f"{accepted} of {len(lines)} distinct command lines are accepted ({accepted / len(lines):.1%})")
    print(f"{len(stopped) - len(refused)} of those leave out something that the command needs")
    return 0 if accepted >= 0.95 * len(lines) else 1


if __name__ == "__main__":
    sys.exit(main())
