"""kubectl, aimed at a cluster of the sandbox."""

import base64
import functools
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from harness.kubernetes_api import Api, NeedsKubectl
from harness.sandbox import REGION, Sandbox

Object = dict[str, Any]

# kubectl and Helm end too soon to gain from collecting garbage, which is a quarter of their start.
SHORT_LIVED_GO = {"GOGC": "off", "GOMAXPROCS": "1"}


def skip_or_fail(reason: str) -> None:
    """A test that needs what this machine lacks is skipped, except in CI."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def binaries_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "eksact/kubernetes"


@functools.cache
def kubectl_path() -> str:
    """Where the sandbox looks for its servers. Call it once a sandbox has started, which installs them."""
    cached = sorted([*binaries_cache().glob("*/bin"), *binaries_cache().glob("*/.pixi/envs/default/bin")], reverse=True)
    places = [os.environ.get("KUBEBUILDER_ASSETS"), *map(str, cached), os.environ.get("PATH")]
    found = shutil.which("kubectl", path=os.pathsep.join(filter(None, places)))
    if not found:
        skip_or_fail("kubectl is not in KUBEBUILDER_ASSETS, the sandbox's cache or PATH")
    return str(found)


def bearer_token(sandbox: Sandbox, cluster: str, region: str = REGION, credentials: Object | None = None) -> str:
    """What `aws eks get-token` gives, without a second of start-up for each call."""
    sts = sandbox.client("sts", region, credentials, signature_version="v4")
    sts.meta.events.register(
        "before-sign.sts", lambda request, **_: request.headers.add_header("x-k8s-aws-id", cluster)
    )
    url = sts.generate_presigned_url("get_caller_identity", ExpiresIn=60, HttpMethod="GET")
    return "k8s-aws-v1." + base64.urlsafe_b64encode(url.encode()).decode().rstrip("=")


class Kubectl:
    """Acts as the sandbox's default user, as `credentials`, or as whoever `kubeconfig` says."""

    def __init__(
        self,
        sandbox: Sandbox,
        cluster: str | None = None,
        *,
        region: str = REGION,
        credentials: Object | None = None,
        token: str | None = None,
        kubeconfig: Path | None = None,
    ) -> None:
        self.env = sandbox.env
        self._api: Api | None = None
        directory = Path(tempfile.mkdtemp(prefix="kubectl-", dir=sandbox.directory))
        if cluster:
            live = sandbox.client("eks", region).describe_cluster(name=cluster)["cluster"]
            server = {"server": live["endpoint"], "certificate-authority-data": live["certificateAuthority"]["data"]}
            user = {"token": token or bearer_token(sandbox, cluster, region, credentials)}
            self._api = Api(server["server"], server["certificate-authority-data"], user["token"])
            config = {
                "clusters": [{"name": "it", "cluster": server}],
                "users": [{"name": "it", "user": user}],
                "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
                "current-context": "it",
            }
            kubeconfig = directory / "config"
            kubeconfig.write_text(json.dumps(config))
        self.command = [kubectl_path(), f"--kubeconfig={kubeconfig or sandbox.kubeconfig}", f"--cache-dir={directory}"]

    def run(self, *arguments: str, stdin: str = "", check: bool = True) -> subprocess.CompletedProcess[str]:
        command = [*self.command, *arguments]
        env = self.env | SHORT_LIVED_GO
        done = subprocess.run(command, input=stdin, env=env, capture_output=True, text=True, timeout=180, check=False)
        assert done.returncode == 0 or not check, done.stderr
        return done

    def get(self, *arguments: str) -> Any:
        """`get("nodes")` is a list. `get("-n", "kube-system", "ds/aws-node")` is one object, or None."""
        if self._api:
            with suppress(NeedsKubectl):
                return self._api.get(*arguments)
        found = json.loads(self.run("get", *arguments, "--output=json", "--ignore-not-found").stdout or "null")
        if found is None:
            return None if self._names_one(arguments) else []
        return found["items"] if found["kind"].endswith("List") else found

    @staticmethod
    def _names_one(arguments: tuple[str, ...]) -> bool:
        before = ("", *arguments)
        words = [
            word for word, last in zip(arguments, before, strict=False) if word[0] != "-" and last not in ("-n", "-l")
        ]
        return len(words) > 1 or "/" in words[0]

    def apply(self, *objects: Object) -> None:
        if self._api:
            with suppress(NeedsKubectl):
                for manifest in objects:
                    self._api.apply(manifest)
                return
        listing = {"apiVersion": "v1", "kind": "List", "items": objects}
        self.run("apply", "--server-side", "--force-conflicts", "--validate=false", "-f-", stdin=json.dumps(listing))

    def merge(self, namespace: str, target: str, patch: Object) -> None:
        if self._api:
            with suppress(NeedsKubectl):
                return self._api.merge(namespace, target, patch)
        self.run("patch", "-n", namespace, target, "--type=merge", "-p", json.dumps(patch))

    def wait_for(self, condition: Callable[[Any], Any], *arguments: str, timeout: float = 90) -> Any:
        """What `get(*arguments)` gives, once it exists and `condition` holds for it."""
        deadline = time.monotonic() + timeout
        while (found := self.get(*arguments)) is None or not condition(found):
            assert time.monotonic() < deadline, self.run("get", *arguments, "--output=wide", check=False).stdout
            time.sleep(0.25)
        return found

    def ready(self, count: int, *arguments: str) -> list[Object]:
        """The nodes or pods that `get(*arguments)` lists, once there are exactly `count` and all are Ready."""
        return self.wait_for(lambda found: len(found) == count and all(map(is_ready, found)), *arguments)


def is_ready(node_or_pod: Object) -> bool:
    conditions = node_or_pod.get("status", {}).get("conditions", [])
    alive = "deletionTimestamp" not in node_or_pod["metadata"]
    return alive and any(it["type"] == "Ready" and it["status"] == "True" for it in conditions)


def waiting_message(pod: Object) -> str:
    """Why the simulated kubelet has not started this pod, or nothing."""
    statuses = pod["status"].get("containerStatuses", [{"state": {}}])
    return statuses[0]["state"].get("waiting", {}).get("message", "")


def deployment(name: str, replicas: int = 1, namespace: str = "default", **pod_spec: Any) -> Object:
    """Its pods have the label app=NAME."""
    labels = {"app": name}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": name, "image": name}], **pod_spec}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": pod},
    }


def budget(name: str, min_available: int, namespace: str = "default") -> Object:
    """A PodDisruptionBudget for `deployment(name)`."""
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"minAvailable": min_available, "selector": {"matchLabels": {"app": name}}},
    }
