"""Destroy, on clusters whose controllers have made things in AWS."""

from harness.eksact import cluster
from harness.kubernetes import Kubectl, budget, deployment
from harness.sandbox import eventually


def service(name):
    spec = {"type": "LoadBalancer", "selector": {"app": "web"}, "ports": [{"port": 80}]}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


def add_gateway(kubectl):
    """Gateways are a custom resource, which most clusters lack."""
    group = "gateway.networking.k8s.io"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema}
    metadata = {"name": f"gateways.{group}", "annotations": {"api-approved.kubernetes.io": "unapproved"}}
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": "Gateway", "plural": "gateways"}}
    definition = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata}
    kubectl.apply({**definition, "spec": {**spec, "versions": [version]}})
    kubectl.run("wait", "--for=condition=Established", f"crd/gateways.{group}")
    kubectl.apply({"apiVersion": f"{group}/v1", "kind": "Gateway", "metadata": {"name": "edge"}})


def has_address(it):
    return it["status"]["loadBalancer"]


def test_controllers_clean_up_first_and_budgets_are_not_waited_for(eksact_on, start_sandbox):
    sandbox = start_sandbox(kubernetes=True, faults=["leak-enis"])
    eksact = eksact_on(sandbox)
    eksact.apply(cluster(nodeGroups=[{"name": "only", "desiredCapacity": 2}]))
    kubectl = Kubectl(sandbox, "test")
    backend = {"service": {"name": "web", "port": {"number": 80}}}
    ingress = {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": "shop"}}
    ingress["spec"] = {"ingressClassName": "alb", "defaultBackend": backend}
    karpenter = deployment("karpenter", namespace="kube-system")
    karpenter["metadata"]["labels"] = {"app.kubernetes.io/name": "karpenter"}
    disk = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"]}
    disk["csi"] = {"driver": "ebs.csi.aws.com", "volumeHandle": "vol-0123456789abcdef0"}
    volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "orders"}, "spec": disk}
    kubectl.apply(deployment("web", 2), budget("web", 2), service("web"), service("old"), ingress, karpenter, volume)
    add_gateway(kubectl)
    kubectl.ready(2, "pods", "-l", "app=web")
    kubectl.wait_for(has_address, "ingress/shop")
    kubectl.wait_for(has_address, "service/web")
    kubectl.wait_for(has_address, "service/old")
    # The control plane is made to survive the first run, so that what was done in it can be read.
    sandbox.fault("slow=elasticloadbalancing:DeleteLoadBalancer:3s", "deny=eks:DeleteCluster")
    kubectl.run("delete", "service/old", "--wait=false")

    since = len(sandbox.calls())
    report = eksact.destroy(None, "-o", "json", code=1).json()
    assert [entry["name"] for entry in report["kept"]] == ["vol-0123456789abcdef0"]
    assert kubectl.get("gateways") == []
    # Once its load balancer is gone, the finalizer of an Ingress is not waited for.
    assert all("deletionTimestamp" in ingress["metadata"] for ingress in kubectl.get("ingresses"))
    assert sandbox.inventory("instance") == []
    assert kubectl.get("-n", "kube-system", "deployment/karpenter")["spec"]["replicas"] == 0
    sandbox.fault("clear")
    eksact.destroy()
    assert sandbox.inventory() == []
    operations = {call["operation"] for call in sandbox.writes(since)}
    assert "DeleteNetworkInterface" in operations and "DeleteLoadBalancer" not in operations


def test_an_unreachable_cluster_is_destroyed_through_aws_alone(eksact_on, start_sandbox):
    sandbox = start_sandbox(kubernetes=True)
    eksact = eksact_on(sandbox)
    eksact.apply(cluster())
    kubectl = Kubectl(sandbox, "test")
    kubectl.apply(service("web"))
    kubectl.wait_for(has_address, "service/web")
    eks, private = sandbox.client("eks"), {"endpointPublicAccess": False, "endpointPrivateAccess": True}
    update = eks.update_cluster_config(name="test", resourcesVpcConfig=private)["update"]["id"]
    eventually(lambda: eks.describe_update(name="test", updateId=update)["update"]["status"] == "Successful")

    since = len(sandbox.calls())
    assert "Kubernetes API cannot be used" in eksact.destroy().output
    assert sandbox.inventory() == []
    operations = {call["operation"] for call in sandbox.writes(since)}
    assert "DeleteLoadBalancer" in operations and "UpdateClusterConfig" not in operations
