"""The control plane's binaries and processes."""

import json
import os
import signal
import subprocess

from harness.eks import Site
from harness.kubernetes import Kubectl, deployment, skip_or_fail
from harness.sandbox import BINARY, eventually


def processes():
    """The ID, parent and command of each process that runs."""
    table = subprocess.run(["ps", "-Awwo", "pid=,ppid=,stat=,args="], capture_output=True, text=True, check=True).stdout
    rows = (line.split(None, 3) for line in table.splitlines())
    return {int(pid): (int(parent), command) for pid, parent, state, command in rows if not state.startswith("Z")}


def test_an_upgrade_restarts_on_new_binaries_and_none_outlive_a_killed_sandbox(start_sandbox):
    site = Site(start_sandbox(kubernetes=True))
    cluster = site.cluster(version="1.33")
    kubectl = Kubectl(site.sandbox, "demo")

    def running():
        return json.loads(kubectl.run("get", "--raw", "/version").stdout)["minor"]

    if running() != "33":
        assert "runs the nearest" in (site.sandbox.directory / "sandbox.log").read_text()
        skip_or_fail("Kubernetes 1.33 could not be installed")
    kubectl.apply(deployment("shop"))
    assert cluster.finish(site.eks.update_cluster_version(name="demo", version="1.34"))["status"] == "Successful"
    assert running() == "34"
    cluster.add_group("web")
    kubectl.ready(1, "pods", "-l", "app=shop")

    issuer = cluster.describe()["identity"]["oidc"]["issuer"]
    table = processes()
    [server] = {parent for parent, command in table.values() if issuer in command and "kill -9" not in command}
    children = {pid for pid, (parent, _) in table.items() if parent == server}
    assert len(children) == 4 and table[server][1].startswith(str(BINARY.resolve()))
    os.kill(server, signal.SIGKILL)
    eventually(lambda: children.isdisjoint(processes()))


def test_kubectl_alone_is_not_a_control_plane(tmp_path):
    (tmp_path / "kubectl").touch(mode=0o755)
    env = {"PATH": str(tmp_path), "HOME": str(tmp_path), "EKSACT_SANDBOX_DIR": str(tmp_path / "sandbox")}
    started = subprocess.run([BINARY, "sandbox", "start"], env=env, capture_output=True, text=True, check=False)
    assert started.returncode == 1 and "KUBEBUILDER_ASSETS" in started.stderr
