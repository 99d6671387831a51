"""One running cluster on which tests try edits that could take workloads down."""

from typing import Any

from harness.eksact import Eksact, Result, cluster
from harness.groups import Groups
from harness.kubernetes import Kubectl, Object, budget, deployment
from harness.sandbox import REGION, Sandbox

POOL = {"pool": "apps"}
SYSTEM = {"name": "system", "desiredCapacity": 1}


def group(name: str, size: int = 1, **fields: Any) -> Object:
    """A group whose nodes `app` selects."""
    return {"name": name, "desiredCapacity": size, "instanceType": "m5.large", "labels": POOL, **fields}


def app(name: str, replicas: int, **pod_spec: Any) -> Object:
    return deployment(name, replicas, **{"nodeSelector": POOL, **pod_spec})


def config(*managed: Object, own: tuple[Object, ...] = (), **sections: Any) -> Object:
    """These groups, beside one that is never changed and that runs the add-ons."""
    return cluster(managedNodeGroups=[SYSTEM, *managed], nodeGroups=list(own), **sections)


def refusals(report: Object) -> set[tuple[str, str]]:
    return {(it["code"], it["subject"]) for it in report["findings"] if it["severity"] == "error"}


def outcomes(report: Object) -> dict[str, str]:
    """Of the workloads in the namespace `default`."""
    return {it["name"]: it["outcome"] for it in report["impact"] if it["namespace"] == "default"}


class Site:
    def __init__(self, sandbox: Sandbox, eksact: Eksact) -> None:
        self.sandbox, self.eksact = sandbox, eksact
        eksact.apply(config())
        self.kubectl, self.groups = Kubectl(sandbox, "test"), Groups(sandbox)

    def start(self, wanted: Object, *workloads: Object, budgets: dict[str, int] | None = None) -> None:
        """Leaves the cluster with just these groups and workloads, all Ready."""
        self.kubectl.run("delete", "deployments,daemonsets,pdb,pods,pvc,pv", "--all", "--wait=false")
        self.kubectl.wait_for(lambda left: not left, "pods,pvc,pv")
        self.eksact.apply(wanted, "--prune")
        count = sum(it["desiredCapacity"] for it in wanted["managedNodeGroups"] + wanted["nodeGroups"])
        self.kubectl.ready(count, "nodes")
        self.deploy(*workloads, budgets=budgets)

    def deploy(self, *workloads: Object, budgets: dict[str, int] | None = None) -> None:
        if workloads:
            # The scheduler may miss that a claim is bound, and then tries its pod again only after minutes.
            storage = [it for it in workloads if it["kind"].startswith("PersistentVolume")]
            self.kubectl.apply(*storage)
            self.kubectl.wait_for(lambda claims: all(it["status"]["phase"] == "Bound" for it in claims), "pvc")
            budgeted = [budget(name, least) for name, least in (budgets or {}).items()]
            self.kubectl.apply(*(it for it in workloads if it not in storage), *budgeted)
            self.await_workloads()
        for name in budgets or {}:
            self.kubectl.wait_for(
                lambda it: it["status"]["currentHealthy"] == it["status"]["expectedPods"] > 0, f"pdb/{name}"
            )

    def await_workloads(self) -> list[Object]:
        """The pods, once every Deployment has all of its own Ready."""
        return self.kubectl.ready(
            sum(it["spec"]["replicas"] for it in self.kubectl.get("deployments")), "pods", "-l", "app"
        )

    def nodes(self, selector: str = "pool=apps") -> list[Object]:
        return list(self.kubectl.get("nodes", "-l", selector))

    def refused(self, wanted: Object, *flags: str) -> Object:
        """The report of a plan that is refused. Applying it fails too, before any write."""
        calls = len(self.sandbox.calls())
        self.eksact.apply(wanted, *flags, code=1)
        assert self.sandbox.writes(calls) == []
        return dict(self.eksact.plan(wanted, *flags, code=1))

    def verb(self, verb: str, name: str, *flags: object, **options: Any) -> Result:
        return self.eksact.run(
            verb, "nodegroup", "--cluster", "test", "--region", REGION, "--name", name, *flags, **options
        )
