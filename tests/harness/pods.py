"""Reads the pod network back, from EKS and from the cluster."""

import ipaddress
import json
from typing import Any

from harness.kubernetes import Kubectl, Object
from harness.sandbox import Sandbox

SYSTEM = ("-n", "kube-system")


def unwrapped(text: str) -> str:
    """A diagnostic on one line, however the terminal's width broke it."""
    return " ".join(text.replace("│", " ").replace("|", " ").split())


def messages(plan: Object, severity: str) -> str:
    return "\n".join(f"{it['message']} {it.get('remedy')}" for it in plan["findings"] if it["severity"] == severity)


def addon(sandbox: Sandbox, name: str) -> Object:
    return sandbox.client("eks").describe_addon(clusterName="test", addonName=name)["addon"]


def values(sandbox: Sandbox, name: str = "vpc-cni") -> Any:
    return json.loads(addon(sandbox, name).get("configurationValues", "{}"))


def containers(kubectl: Kubectl) -> dict[str, Object]:
    """Those of aws-node by name, each with its `env` as a map."""
    pod = kubectl.get(*SYSTEM, "ds/aws-node")["spec"]["template"]["spec"]
    return {
        it["name"]: {**it, "env": {variable["name"]: variable.get("value") for variable in it.get("env", [])}}
        for it in pod["containers"] + pod["initContainers"]
    }


def pod_addresses(kubectl: Kubectl, *arguments: str) -> list[ipaddress.IPv4Address]:
    """Those of the pods that are not on the host's network, once there is such a pod and each has one."""

    def own(pods: list[Object]) -> list[Object]:
        return [it for it in pods if not it["spec"].get("hostNetwork") and "deletionTimestamp" not in it["metadata"]]

    pods = kubectl.wait_for(lambda it: own(it) and all("podIP" in pod["status"] for pod in own(it)), "pods", *arguments)
    return [ipaddress.IPv4Address(pod["status"]["podIP"]) for pod in own(pods)]


def all_within(addresses: list[ipaddress.IPv4Address], block: str) -> bool:
    return all(address in ipaddress.IPv4Network(block) for address in addresses)
