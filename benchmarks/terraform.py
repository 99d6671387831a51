"""Terraform and its AWS provider, from conda-forge, aimed at a sandbox."""

import os
import shutil
import subprocess
from pathlib import Path

from harness.sandbox import Sandbox
from measure import Usage, measure

CONFIGURATION = Path(__file__).parent / "clusters/plain.tf"
PACKAGES = ["terraform=1.15.5", "terraform-provider-aws=6.46.0"]
INSTALLERS = ["micromamba", "mamba", "conda"]


def installation() -> Path:
    """The conda prefix that EKSACT_TERRAFORM names, or one in the cache, which is made on first use (1.4 GB)."""
    if stated := os.environ.get("EKSACT_TERRAFORM"):
        return Path(stated).absolute()
    prefix = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "eksact/terraform"
    marker = prefix / "installed"
    if not marker.exists() or marker.read_text().split() != PACKAGES:
        installer = next(filter(None, map(shutil.which, INSTALLERS)), None)
        if installer is None:
            raise SystemExit(f"Terraform comes from conda-forge: install one of {', '.join(INSTALLERS)}")
        shutil.rmtree(prefix, ignore_errors=True)
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run([installer, "create", "--yes", "--quiet", *channel, "--prefix", prefix, *PACKAGES], check=True)
        marker.write_text(" ".join(PACKAGES))
    return prefix


class Terraform:
    """Manages the cluster `name` of clusters/plain.tf, with its state in `directory`. A failure raises."""

    def __init__(self, directory: Path, sandbox: Sandbox, name: str) -> None:
        self.directory, self.prefix = directory, installation()
        directory.mkdir(parents=True, exist_ok=True)
        shutil.copy(CONFIGURATION, directory)
        self.env = {
            **{key: value for key, value in sandbox.env.items() if not key.startswith("TF_")},
            "HOME": str(directory),
            "CHECKPOINT_DISABLE": "1",
            "TF_IN_AUTOMATION": "1",
            "TF_INPUT": "0",
            "TF_VAR_name": name,
            "TF_VAR_endpoint": sandbox.endpoint,
        }
        # With -plugin-dir, no registry is asked.
        self.run("init", f"-plugin-dir={self.prefix / 'plugins'}")

    def run(self, verb: str, *arguments: str) -> Usage:
        command = [self.prefix / "bin/terraform", verb, *arguments, "-no-color"]
        return measure(command, self.env, self.directory, memory=True)

    def apply(self) -> Usage:
        return self.run("apply", "-auto-approve")

    def empty_plan(self, endpoint: str | None = None) -> Usage:
        """Fails if the plan has changes. `endpoint` stands in for the sandbox's."""
        return self.run("plan", "-detailed-exitcode", *([f"-var=endpoint={endpoint}"] if endpoint else []))

    def destroy(self) -> Usage:
        return self.run("destroy", "-auto-approve")
