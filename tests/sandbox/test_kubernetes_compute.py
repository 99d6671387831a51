"""IPv6, pods' own roles, Fargate and Auto Mode, on one real control plane."""

import ipaddress
import json

import pytest

from harness.eks import Site, once_propagated
from harness.kubernetes import Kubectl, deployment, waiting_message
from harness.sandbox import ACCOUNT, REGION, eventually
from harness.workloads import with_volume

SYSTEM = ("-n", "kube-system")
EBS_POLICY = "service-role/AmazonEBSCSIDriverPolicy"


@pytest.fixture(scope="module")
def site(start_module_sandbox):
    return Site(start_module_sandbox(kubernetes=True, seed=1), ipv6=True)


@pytest.fixture(scope="module")
def cluster(site):
    ports = {"serviceNodePortRange": {"minPort": 20000, "maxPort": 20999}}
    packing = {"nodeResourcesFit": {"scoringStrategy": {"type": "MostAllocated"}}}
    return site.cluster(
        kubernetesNetworkConfig={"ipFamily": "ipv6"},
        bootstrapSelfManagedAddons=False,
        kubeApiServerConfig=ports,
        kubeSchedulerConfig=packing,
    )


@pytest.fixture(scope="module")
def kubectl(site, cluster):
    return Kubectl(site.sandbox, cluster.name)


def waits_because(kubectl, app, saying):
    def all_say(pods):
        return pods and all(saying in waiting_message(pod) for pod in pods)

    kubectl.wait_for(all_say, "pods", *SYSTEM, "-l", f"k8s-app={app}")


def web_identity_role(site, issuer, account):
    issuer = issuer.removeprefix("https://")
    statement = {
        "Effect": "Allow",
        "Principal": {"Federated": f"arn:aws:iam::{ACCOUNT}:oidc-provider/{issuer}"},
        "Action": "sts:AssumeRoleWithWebIdentity",
        "Condition": {"StringEquals": {f"{issuer}:sub": f"system:serviceaccount:kube-system:{account}"}},
    }
    trust = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    role = site.iam.create_role(RoleName=account, AssumeRolePolicyDocument=trust)["Role"]["Arn"]
    actions = ["ec2:AssignIpv6Addresses", "ec2:DescribeNetworkInterfaces"]
    policy = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": actions, "Resource": "*"}]}
    site.iam.put_role_policy(RoleName=account, PolicyName="ipv6", PolicyDocument=json.dumps(policy))
    return role


def test_ipv6_and_storage_pods_run_only_on_roles_that_they_can_assume(site, cluster, kubectl):
    issuer = cluster.describe()["identity"]["oidc"]["issuer"]
    site.iam.create_open_id_connect_provider(Url=issuer, ClientIDList=["sts.amazonaws.com"])
    wrong, right = (web_identity_role(site, issuer, account) for account in ("someone-else", "aws-node"))
    cluster.add_addon("vpc-cni")
    cluster.start_group("web", launchTemplate=site.template(MetadataOptions={"HttpPutResponseHopLimit": 1}))
    waits_because(kubectl, "aws-node", "perform: ec2:AssignIpv6Addresses")
    cluster.remove_addon("vpc-cni")
    site.eks.create_addon(clusterName="demo", addonName="vpc-cni", serviceAccountRoleArn=wrong)
    waits_because(kubectl, "aws-node", "does not trust aws-node")
    cluster.remove_addon("vpc-cni")
    assert cluster.add_addon("vpc-cni", serviceAccountRoleArn=right)["status"] == "ACTIVE"

    site.eks.create_addon(clusterName="demo", addonName="aws-ebs-csi-driver")
    waits_because(kubectl, "ebs-csi-controller", "hop limit")
    link = {"serviceAccount": "ebs-csi-controller-sa", "roleArn": site.role("pods.eks", EBS_POLICY)}
    once_propagated(site.eks.create_pod_identity_association, clusterName="demo", namespace="kube-system", **link)
    waits_because(kubectl, "ebs-csi-controller", "hop limit")
    kubectl.run("delete", "pods", *SYSTEM, "-l", "k8s-app=ebs-csi-controller", "--wait=false")
    waits_because(kubectl, "ebs-csi-controller", "no eks-pod-identity-agent")
    cluster.add_addon("eks-pod-identity-agent")

    for pod in kubectl.ready(2, "pods", *SYSTEM, "-l", "k8s-app=ebs-csi-controller"):
        assert ipaddress.ip_address(pod["status"]["podIP"]) in site.ipv6_block
        assert ipaddress.ip_address(pod["status"]["hostIP"]) in site.ipv6_block
    assert kubectl.wait_for(len, "nodes", "-l", f"topology.ebs.csi.aws.com/zone={REGION}a")
    cluster.remove_addon("aws-ebs-csi-driver")
    cluster.remove_groups()


def test_the_api_server_runs_with_the_clusters_settings(kubectl):
    made = kubectl.run("create", "service", "nodeport", "shop", "--tcp=80", "--output=json")
    spec = json.loads(made.stdout)["spec"]
    assert 20000 <= spec["ports"][0]["nodePort"] <= 20999 and spec["ipFamilies"] == ["IPv6"]


def test_fargate_runs_the_pods_made_after_their_profile(site, cluster, kubectl):
    subnet = site.subnet("10.0.100.0/24", public=False)
    site.add_endpoints(subnet, "ecr.api", "ecr.dkr", "s3")
    role = site.role("eks-fargate-pods", "AmazonEKSFargatePodExecutionRolePolicy")
    assert cluster.add_addon("coredns")["status"] == "DEGRADED"
    kubectl.wait_for(lambda pods: len(pods) == 2, "pods", *SYSTEM, "-l", "k8s-app=kube-dns")
    selector = {"namespace": "kube-*", "labels": {"eks.amazonaws.com/component": "coredns"}}
    profile = {"clusterName": "demo", "fargateProfileName": "system"}
    site.eks.create_fargate_profile(**profile, podExecutionRoleArn=role, subnets=[subnet], selectors=[selector])
    eventually(lambda: site.eks.describe_fargate_profile(**profile)["fargateProfile"]["status"] == "ACTIVE")
    assert not any("nodeName" in pod["spec"] for pod in kubectl.get("pods", *SYSTEM, "-l", "k8s-app=kube-dns"))

    kubectl.run("delete", "pods", *SYSTEM, "-l", "k8s-app=kube-dns", "--wait=false")
    pods = kubectl.ready(2, "pods", *SYSTEM, "-l", "k8s-app=kube-dns")
    assert {pod["spec"]["nodeName"] for pod in pods} == {it["metadata"]["name"] for it in kubectl.ready(2, "nodes")}
    eventually(lambda: cluster.addon("coredns")["status"] == "ACTIVE")

    volume, claim, pods = with_volume("disk", "topology.kubernetes.io/zone", REGION + "a")
    pods["spec"]["template"]["metadata"]["labels"] |= selector["labels"]
    for namespaced in (claim, pods):
        namespaced["metadata"]["namespace"] = "kube-system"
    kubectl.apply(volume, claim)
    kubectl.wait_for(lambda it: it["status"]["phase"] == "Bound", *SYSTEM, "pvc/disk")
    kubectl.apply(pods)
    eventually(
        lambda: any("not of EFS" in waiting_message(it) for it in kubectl.get("pods", *SYSTEM, "-l", "app=disk"))
    )
    kubectl.run("delete", "deployment", "disk", *SYSTEM, "--wait=false")

    site.eks.delete_fargate_profile(**profile)
    kubectl.ready(0, "nodes")
    assert not site.interfaces("description", "Fargate pod of demo")
    cluster.remove_addon("coredns")


def test_auto_mode_launches_nodes_for_waiting_pods_and_takes_them_with_the_cluster(site, cluster, kubectl):
    assert cluster.update(**site.auto_mode())["status"] == "Successful"
    service = {"type": "LoadBalancer", "ports": [{"port": 80}]}
    public = {"service.beta.kubernetes.io/aws-load-balancer-scheme": "internet-facing"}
    metadata = {"name": "web", "namespace": "default", "annotations": public}
    kubectl.apply(deployment("web", 2), {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": service})
    for pod in kubectl.ready(2, "pods", "-l", "app=web"):
        node = pod["spec"]["nodeName"]
        assert kubectl.get("node", node)["metadata"]["labels"]["karpenter.sh/nodepool"] == "general-purpose"
        assert {"kind": "instance", "id": node} in site.sandbox.inventory()
    for describe, key, name in [
        (site.ec2.describe_instances, "Reservations", "instance-id"),
        (site.ec2.describe_volumes, "Volumes", "attachment.instance-id"),
        (site.ec2.describe_network_interfaces, "NetworkInterfaces", "attachment.instance-id"),
    ]:
        its = [{"Name": name, "Values": [node]}]
        assert not describe(Filters=its)[key] and describe(Filters=its, IncludeManagedResources=True)[key]
    assert site.ec2.describe_instances(InstanceIds=[node])["Reservations"][0]["Instances"][0]["Operator"]["Managed"]
    balancers = site.sandbox.client("elbv2")
    eventually(lambda: balancers.describe_load_balancers()["LoadBalancers"])

    site.eks.delete_cluster(name="demo")
    eventually(lambda: not site.eks.list_clusters()["clusters"])
    assert not site.sandbox.inventory("instance") and not balancers.describe_load_balancers()["LoadBalancers"]
