"""Runs the real `eksact` command, as a script would: with no terminal, and a home folder of its own."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from harness.kubernetes import SHORT_LIVED_GO
from harness.pods import unwrapped
from harness.sandbox import BINARY, REGION, Sandbox

# A ClusterConfig: its text, its data, or a file that holds it.
Config = str | dict[str, Any] | Path


def cluster(name: str = "test", **sections: Any) -> dict[str, Any]:
    """A ClusterConfig with these top-level sections. A `metadata` section adds to the name and the region."""
    metadata = {"name": name, "region": REGION, **sections.pop("metadata", {})}
    return {"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", "metadata": metadata, **sections}


@dataclass
class Result:
    returncode: int
    stdout: str
    stderr: str

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    def json(self) -> Any:
        return json.loads(self.stdout)


class Eksact:
    """The command, run in `directory`. With no sandbox it has no credentials, and its endpoint is a closed port.

    Every method asserts that the exit code is `code`, unless that is None, and that nothing panicked.
    """

    def __init__(self, directory: Path, sandbox: Sandbox | None = None) -> None:
        self.directory = Path(directory)
        self.sandbox = sandbox
        self.kubeconfig = sandbox.kubeconfig if sandbox else self.directory / "kubeconfig"
        alone = {
            "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
            "EKSACT_SANDBOX_DIR": str(self.directory / "sandbox"),
            "KUBECONFIG": str(self.kubeconfig),
            "NO_PROXY": "127.0.0.1",
        }
        self.env = {**(sandbox.env if sandbox else {**os.environ, **alone}), "HOME": str(self.directory)}
        if sandbox:
            # The sandbox needs no public certificate authority, and reading them all is a tenth of a plan's work.
            self.env |= {"SSL_CERT_FILE": os.devnull, "SSL_CERT_DIR": ""}

    def use_helm(self, path: str) -> None:
        """Puts it on PATH. A chart that is not on loopback meets a closed port."""
        self.env |= {"PATH": f"{Path(path).parent}{os.pathsep}{self.env['PATH']}", "HTTPS_PROXY": "http://127.0.0.1:1"}
        self.env |= SHORT_LIVED_GO

    def file(self, config: Config, name: str = "cluster.yaml") -> Path:
        """Writes the config into the directory, beside any manifests that it names."""
        if isinstance(config, Path):
            return config
        path = self.directory / name
        path.write_text(
            config if isinstance(config, str) else yaml.dump(config, Dumper=yaml.CSafeDumper, sort_keys=False)
        )
        return path

    def start(self, *arguments: object, env: dict[str, str | None] | None = None, **options: Any) -> Any:
        """Starts the command and returns its `Popen`. In `env`, None removes a variable."""
        variables = {name: value for name, value in {**self.env, **(env or {})}.items() if value is not None}
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [str(BINARY), *map(str, arguments)]
        # A session of its own has no terminal, even when the tests are run from one.
        return subprocess.Popen(
            command, cwd=self.directory, env=variables, text=True, start_new_session=True, **streams
        )

    def run(
        self,
        *arguments: object,
        code: int | None = 0,
        stdin: str = "",
        env: dict[str, str | None] | None = None,
        timeout: float = 600,
    ) -> Result:
        with self.start(*arguments, env=env, stdin=subprocess.PIPE) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout)
            except subprocess.TimeoutExpired:
                process.kill()
                raise AssertionError(f"{arguments} did not end:\n{process.communicate()[1]}") from None
        assert "panicked" not in stderr, stderr
        assert code in (None, process.returncode), f"{arguments} exited {process.returncode}:\n{stderr}"
        return Result(process.returncode, stdout, stderr)

    def validate(self, config: Config, *flags: object, **options: Any) -> Result:
        return self.run("validate", "-f", self.file(config), *flags, **options)

    def plan(self, config: Config, *flags: object, **options: Any) -> Any:
        """The plan as JSON."""
        return self.run("plan", "-f", self.file(config), "-o", "json", *self._reach(flags), **options).json()

    def read_once(self, config: Config, *flags: object) -> Any:
        """Plans, and has later plans start from what that read. The account must not change meanwhile."""
        folder = Path(tempfile.mkdtemp(dir=self.directory))
        plan = self.plan(config, *flags, env={"EKSACT_RECORD_FACTS": str(folder)})
        self.env["EKSACT_KNOWN_FACTS"] = str(max(folder.iterdir(), key=lambda it: it.stat().st_size))
        return plan

    def changes(self, config: Config, *flags: object, **options: Any) -> list[tuple[str, str, str]]:
        """The plan's changes, each as (action, kind, name)."""
        return [(it["action"], it["kind"], it["name"]) for it in self.plan(config, *flags, **options)["changes"]]

    def refusal(self, config: Config, *flags: object, **options: Any) -> str:
        """What `plan` says of a config that it must refuse."""
        return self.run("plan", "-f", self.file(config), *self._reach(flags), code=1, **options).stderr

    def apply(self, config: Config, *flags: object, **options: Any) -> Result:
        return self.run("apply", "-f", self.file(config), "--yes", *self._reach(flags), **options)

    def apply_until_stuck(self, config: Config, timeout: str, *saying: str) -> str:
        """What `apply` says when a short `timeout`, such as "--drain-timeout=1s", runs out for that reason.

        On a busy machine it can also end an earlier wait that would have passed. The next run resumes from there.
        """
        for _ in range(10):
            said = unwrapped(self.apply(config, timeout, code=1).stderr)
            if all(words in said for words in saying):
                return said
        raise AssertionError(f"no run said {saying}. The last said: {said}")

    def adopt(self, config: Config, *flags: object, **options: Any) -> Result:
        return self.run("adopt", "-f", self.file(config), "--yes", *self._reach(flags), **options)

    def verify(self, config: Config, *flags: object, **options: Any) -> Result:
        return self.run("verify", "-f", self.file(config), *flags, **options)

    def destroy(self, config: Config | None = None, *flags: object, name: str = "test", **options: Any) -> Result:
        """Destroys the config's cluster or, with no config, the cluster `name`."""
        target = ["--name", name, "--region", REGION] if config is None else ["-f", self.file(config)]
        return self.run("destroy", *target, "--yes", *self._reach(flags), **options)

    def _reach(self, flags: tuple[object, ...]) -> tuple[object, ...]:
        """Adds --aws-only where the sandbox has no control planes."""
        about = json.loads((self.sandbox.directory / "sandbox.json").read_text()) if self.sandbox else {}
        return (*flags, "--aws-only") if about.get("without_kubernetes") and "--aws-only" not in flags else flags
