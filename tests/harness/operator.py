"""A management cluster with the shipped manifests, and operators that hold only their ServiceAccount's token."""

import json
import re
import subprocess
import tempfile
import urllib.request
from pathlib import Path
from typing import Any, Self

from harness.eks import Site
from harness.eksact import Eksact
from harness.kubernetes import Kubectl, Object
from harness.sandbox import REGION, ROOT, Sandbox, eventually

SYSTEM = "eksact-system"
NAME = "eksact-operator"

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def resource(name: str, namespace: str = "default", config: Object | None = None, **spec: Any) -> Object:
    """A Cluster whose config has these sections. Its `metadata` adds to the resource's name and the region."""
    sections = config or {}
    whole = {**sections, "metadata": {"name": name, "region": REGION, **sections.get("metadata", {})}}
    return {
        "apiVersion": "eksact.dev/v1alpha1",
        "kind": "Cluster",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"config": whole, **spec},
    }


def condition(cluster: Object, kind: str) -> Object:
    """Empty, unless it is about the resource's present generation."""
    conditions = cluster.get("status", {}).get("conditions", [])
    generation = cluster["metadata"]["generation"]
    return next((it for it in conditions if (it["type"], it["observedGeneration"]) == (kind, generation)), {})


def state(cluster: Object) -> str:
    return condition(cluster, "Progressing").get("reason", "")


class Management:
    """A bare control plane in a sandbox of its own. It has no nodes, so the Deployment's pods stay Pending."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        live = Site(sandbox).cluster("management", bootstrapSelfManagedAddons=False).describe()
        self.kubectl = Kubectl(sandbox, "management")
        eventually(lambda: self.kubectl.run("auth", "can-i", "*", "*", check=False).returncode == 0)
        self.installed = self.kubectl.run("apply", "-k", str(ROOT / "deploy"))
        self.kubectl.run("wait", "--for=condition=Established", "crd/clusters.eksact.dev")

        token = self.kubectl.run("create", "token", "-n", SYSTEM, NAME, "--duration=3h").stdout.strip()
        server = {"server": live["endpoint"], "certificate-authority-data": live["certificateAuthority"]["data"]}
        self.kubeconfig = sandbox.directory / "operator.kubeconfig"
        config = {
            "clusters": [{"name": "it", "cluster": server}],
            "users": [{"name": "it", "user": {"token": token}}],
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            "current-context": "it",
        }
        self.kubeconfig.write_text(json.dumps(config))
        self.kubectl = self._with_a_lasting_token()

    def _with_a_lasting_token(self) -> Kubectl:
        """An IAM token lapses after 15 minutes."""
        self.kubectl.run("create", "serviceaccount", "admin")
        self.kubectl.run(
            *["create", "clusterrolebinding", "admin", "--clusterrole=cluster-admin", "--serviceaccount=default:admin"]
        )
        token = self.kubectl.run("create", "token", "admin", "--duration=3h").stdout.strip()
        return Kubectl(self.sandbox, "management", token=token)

    def apply(self, *objects: Object) -> None:
        """With their namespaces."""
        names = {it["metadata"]["namespace"] for it in objects}
        self.kubectl.apply(
            *({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": it}} for it in names), *objects
        )

    def get(self, name: str, namespace: str = "default") -> Any:
        return self.kubectl.get("-n", namespace, f"clusters/{name}")

    def patch(self, name: str, namespace: str = "default", **spec: Any) -> None:
        self.kubectl.merge(namespace, f"clusters/{name}", {"spec": spec})

    def reaches(self, wanted: str, name: str, namespace: str = "default") -> Object:
        """The resource, once its present generation is in that state."""
        arguments = ("-n", namespace, f"clusters/{name}")
        return self.kubectl.wait_for(lambda it: state(it) == wanted, *arguments, timeout=150)

    def delete(self, name: str, namespace: str = "default") -> None:
        self.kubectl.run("delete", "-n", namespace, f"clusters/{name}", "--timeout=170s")

    def events(self, name: str) -> list[Object]:
        events = self.kubectl.get("events.events.k8s.io", "-A")
        return sorted((it for it in events if it["regarding"]["name"] == name), key=lambda it: it["eventTime"])

    def clear(self) -> None:
        """Removes what a test left, once its operators have stopped."""
        for cluster in self.kubectl.get("clusters", "-A"):
            namespace, name = cluster["metadata"]["namespace"], cluster["metadata"]["name"]
            self.kubectl.merge(namespace, f"clusters/{name}", {"metadata": {"finalizers": None}})
        self.kubectl.run("delete", "clusters", "--all", "-A")
        self.kubectl.run("delete", "-n", SYSTEM, f"lease/{NAME}", "--ignore-not-found")


class Operator:
    """One replica, on the account of `sandbox`. It has started once this is made."""

    def __init__(self, management: Management, sandbox: Sandbox, *flags: str, env: dict[str, str] | None = None):
        self.eksact = Eksact(Path(tempfile.mkdtemp(prefix="operator-", dir=sandbox.directory)), sandbox)
        self.log = self.eksact.directory / "operator.log"
        variables: dict[str, str | None] = {"KUBECONFIG": str(management.kubeconfig), **(env or {})}
        with self.log.open("w") as log:
            arguments = ("operator", "run", "--listen=127.0.0.1:0", *flags)
            self.process = self.eksact.start(*arguments, env=variables, stdout=log, stderr=subprocess.STDOUT)
        try:
            self.says("leading|standing by")
        except BaseException:
            self.kill()
            raise
        self.url = self.says(r"http://127\.0\.0\.1:\d+")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def says(self, pattern: str) -> str:
        def found() -> str:
            has_ended = self.process.poll() is not None
            match = re.search(pattern, self.log.read_text())
            assert match or not has_ended, self.log.read_text()
            return match.group() if match else ""

        return eventually(found, timeout=120)

    def fetch(self, path: str) -> str:
        with _direct.open(self.url + path) as reply:
            return reply.read().decode()

    def metrics(self) -> dict[str, float]:
        lines = (line.rsplit(" ", 1) for line in self.fetch("/metrics").splitlines() if line[0] != "#")
        return {name: float(value) for name, value in lines}

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def stop(self) -> int:
        """As the kubelet does. Gives the exit code."""
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.kill()
        assert "panicked" not in self.log.read_text(), self.log.read_text()
        return self.process.returncode
