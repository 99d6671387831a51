"""One cluster with every CNI option set, read back through kubectl. Each test leaves it as the file says."""

import copy
import json
from types import SimpleNamespace

import pytest

from harness.eks import Site
from harness.eksact import cluster
from harness.kubernetes import Kubectl, deployment
from harness.pods import SYSTEM, addon, all_within, containers, messages, pod_addresses, unwrapped
from harness.sandbox import REGION, eventually

NOWHERE = ("pods", "-A", "-l", "app=nowhere")
REGISTRY = "registry.example.com"
PROXY = "http://proxy.example.com:3128"
# Each option, its value, and the variable of the main container that shows it.
OPTIONS = [
    ("nodePortSupport", False, "AWS_VPC_CNI_NODE_PORT_SUPPORT"),
    ("customNetworkConfig", True, "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG"),
    ("eniConfigLabelDef", "topology.kubernetes.io/zone", "ENI_CONFIG_LABEL_DEF"),
    ("externalSnat", True, "AWS_VPC_K8S_CNI_EXTERNALSNAT"),
    ("warmEniTarget", 0, "WARM_ENI_TARGET"),
    ("warmIpTarget", 3, "WARM_IP_TARGET"),
    ("minimumIpTarget", 5, "MINIMUM_IP_TARGET"),
    ("maxEni", 3, "MAX_ENI"),
    ("warmPrefixTarget", 0, "WARM_PREFIX_TARGET"),
    ("enablePrefixDelegation", True, "ENABLE_PREFIX_DELEGATION"),
    ("logLevel", "INFO", "AWS_VPC_K8S_CNI_LOGLEVEL"),
    ("logFile", "stderr", "AWS_VPC_K8S_CNI_LOG_FILE"),
    ("pluginLogLevel", "WARN", "AWS_VPC_K8S_PLUGIN_LOG_LEVEL"),
    ("pluginLogFile", "stderr", "AWS_VPC_K8S_PLUGIN_LOG_FILE"),
    ("vethPrefix", "pod", "AWS_VPC_K8S_CNI_VETHPREFIX"),
    ("eniMtu", 1500, "AWS_VPC_ENI_MTU"),
    ("enablePodEni", True, "ENABLE_POD_ENI"),
    ("cniConfigureRpfilter", False, "AWS_VPC_K8S_CNI_CONFIGURE_RPFILTER"),
    ("enableIpv6", False, "ENABLE_IPv6"),
]
IMAGES = {
    "aws-node": f"{REGISTRY}/amazon-k8s-cni:v1.21.1",
    "aws-vpc-cni-init": f"{REGISTRY}/amazon-k8s-cni-init:v1.21.1",
    "aws-eks-nodeagent": f"{REGISTRY}/aws-network-policy-agent:v1.2.7",
}


def file_for(site, group):
    policy = {"name": "db", "namespace": "shop", "podSelector": {"matchLabels": {"app": "api"}}}
    section = {
        **{option: value for option, value, _ in OPTIONS},
        "disableTcpEarlyDemux": True,
        "enableNetworkPolicy": True,
        "image": IMAGES["aws-node"],
        "initImage": IMAGES["aws-vpc-cni-init"],
        "nodeAgentImage": IMAGES["aws-eks-nodeagent"],
        "securityContextPrivileged": True,
        "livenessProbeTimeoutSeconds": 11,
        "readinessProbeTimeoutSeconds": 12,
        "env": {"IP_COOLDOWN_PERIOD": "20", "HTTPS_PROXY": PROXY},
        "initEnv": {"ENABLE_V6_EGRESS": "false"},
        "customNetworking": {"cidr": "100.64.0.0/16"},
        "podSecurityGroups": {"enforcingMode": "standard", "policies": [{**policy, "securityGroups": [group]}]},
    }
    subnets = {REGION + zone: {"id": subnet} for zone, subnet in zip("ab", site.subnets, strict=True)}
    groups = [
        {"name": "web", "instanceType": "m5.large", "desiredCapacity": 1},
        {"name": "win", "amiFamily": "WindowsServer2022CoreContainer", "desiredCapacity": 1},
    ]
    return cluster(vpc={"subnets": {"public": subnets}}, vpcCni=section, managedNodeGroups=groups)


def pending_pods(kubectl):
    """By UID, each one's namespace and whether it has a controller."""
    pods = [it["metadata"] for it in kubectl.get(*NOWHERE)]
    return {it["uid"]: (it["namespace"], "ownerReferences" in it) for it in pods}


def plant_pending_pods(kubectl):
    """Three that no node will suit."""
    deployments = [deployment("nowhere", 1, home, nodeSelector={"no": "such"}) for home in ("kube-system", "default")]
    for it in deployments:
        it["metadata"]["labels"] = {"app": "nowhere"}
    bare = {
        "apiVersion": "v1",
        "kind": "Pod",
        **deployments[0]["spec"]["template"],
        "metadata": deployments[0]["metadata"],
    }
    kubectl.apply(*deployments, bare)
    kubectl.wait_for(lambda found: len(found) == 3, *NOWHERE)
    return pending_pods(kubectl)


@pytest.fixture(scope="module")
def live(start_module_sandbox, eksact_on):
    sandbox = start_module_sandbox(kubernetes=True, faults=["slow=eks:CreateAddon:3s"])
    site, eksact = Site(sandbox), eksact_on(sandbox)
    group = site.ec2.create_security_group(GroupName="db", Description="db", VpcId=site.vpc)["GroupId"]
    config = file_for(site, group)
    with eksact.start("apply", "-f", eksact.file(config), "--yes") as apply:
        with sandbox.hold(1, "before", "CreateNodegroup") as held:
            eventually(lambda: held() or apply.poll() is not None, timeout=300)
            kubectl = Kubectl(sandbox, "test")
            planted = plant_pending_pods(kubectl)
        eventually(lambda: sandbox.inventory("instance") or apply.poll() is not None, timeout=300)
        at_first_instance = containers(kubectl), kubectl.get("eniconfigs"), kubectl.get(*SYSTEM, "cm/amazon-vpc-cni")
        assert apply.wait(300) == 0, apply.stderr.read()
    outlasted = {name for uid, name in planted.items() if uid in pending_pods(kubectl)}
    kubectl.run("delete", "deployments,pods", "-A", "-l", "app=nowhere")
    kubectl.wait_for(lambda found: not found, *NOWHERE)
    return SimpleNamespace(**locals())


def edited(config, **sections):
    return {**copy.deepcopy(config), **sections}


def test_all_is_in_place_when_the_first_instance_starts(live):
    found, eni_configs, config_map = live.at_first_instance
    assert found["aws-node"]["env"]["AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG"] == "true"
    assert found["aws-node"]["image"] == IMAGES["aws-node"] and found["aws-node"]["env"]["HTTPS_PROXY"] == PROXY
    assert [it["metadata"]["name"] for it in eni_configs] == [REGION + "a", REGION + "b"]
    assert config_map["data"]["enable-windows-ipam"] == "true"
    assert all_within(pod_addresses(live.kubectl, *SYSTEM), "100.64.0.0/16")


def test_of_the_pods_that_waited_for_the_first_node_only_the_systems_replicas_are_made_again(live):
    assert live.outlasted == {("kube-system", False), ("default", True)}


def test_each_option_reaches_its_container_or_the_config_map(live):
    found = containers(live.kubectl)
    main, init = found["aws-node"], found["aws-vpc-cni-init"]
    expected = {name: value if isinstance(value, str) else json.dumps(value) for _, value, name in OPTIONS}
    expected |= {"IP_COOLDOWN_PERIOD": "20", "POD_SECURITY_GROUP_ENFORCING_MODE": "standard"}
    assert {name: main["env"].get(name) for name in expected} == expected
    assert init["env"]["DISABLE_TCP_EARLY_DEMUX"] == "true" and init["env"]["ENABLE_V6_EGRESS"] == "false"
    assert {name: it["image"] for name, it in found.items()} == IMAGES
    assert main["securityContext"]["privileged"] is True
    assert (main["livenessProbe"]["timeoutSeconds"], main["readinessProbe"]["timeoutSeconds"]) == (11, 12)
    assert live.kubectl.get(*SYSTEM, "cm/amazon-vpc-cni")["data"]["enable-network-policy-controller"] == "true"
    assert live.eksact.changes(live.config) == live.eksact.changes(cluster()) == []


def test_a_selected_pod_gets_its_own_security_group(live):
    live.kubectl.apply(deployment("api", namespace="shop", nodeSelector={"kubernetes.io/os": "linux"}))
    [address] = pod_addresses(live.kubectl, "-n", "shop")
    assert [it["PrivateIpAddress"] for it in live.site.interfaces("group-id", live.group)] == [str(address)]


def test_images_and_windows_addresses_outlast_an_add_on_update(live):
    assert addon(live.sandbox, "vpc-cni")["addonVersion"] == "v1.21.1-eksbuild.3"
    live.sandbox.control("eks/addon-version", name="vpc-cni", version="v1.21.1-eksbuild.4")
    live.eksact.apply(
        cluster(addons=[{"name": "vpc-cni", "version": "v1.21.1-eksbuild.4", "resolveConflicts": "overwrite"}])
    )

    assert {name: it["image"] for name, it in containers(live.kubectl).items()} == IMAGES
    live.kubectl.apply(deployment("iis", nodeSelector={"kubernetes.io/os": "windows"}))
    assert all_within(pod_addresses(live.kubectl, "-l", "app=iis"), "10.0.0.0/16")
    refusal = live.eksact.refusal(cluster(addons=[{"name": "vpc-cni", "version": "latest"}]))
    assert "cannot reach the image" in unwrapped(refusal)


def test_a_stated_setting_is_put_back_but_never_at_the_cost_of_another_edit(live):
    def set_env(*variables):
        live.kubectl.run("set", "env", *SYSTEM, "ds/aws-node", "-c", "aws-node", *variables)

    set_env("WARM_IP_TARGET=9", "DISABLE_METRICS=true")
    failed = live.eksact.verify(live.config, code=1).output
    assert "WARM_IP_TARGET of container aws-node is `9`, not `3`" in unwrapped(failed)
    assert 'keep it with vpcCni: {"env":{"DISABLE_METRICS":"true"}}' in unwrapped(live.eksact.refusal(live.config))

    live.eksact.apply(edited(live.config, addons=[{"name": "vpc-cni", "resolveConflicts": "overwrite"}]))
    main = containers(live.kubectl)["aws-node"]
    assert (main["env"]["WARM_IP_TARGET"], main["image"]) == ("3", IMAGES["aws-node"])


def test_overrides_and_policies_go_when_the_file_drops_them(live):
    config = edited(live.config)
    for option in ("image", "initImage", "nodeAgentImage", "securityContextPrivileged", "cniConfigureRpfilter"):
        del config["vpcCni"][option]
    del config["vpcCni"]["env"]["HTTPS_PROXY"]
    config["vpcCni"]["podSecurityGroups"]["policies"] = []
    plan = live.eksact.plan(config)
    assert [it["name"] for it in plan["unlisted"]] == ["SecurityGroupPolicy/shop/db"]
    assert "by hand" not in messages(plan, "warning")
    live.eksact.apply(config, "--prune")

    found = containers(live.kubectl)
    assert not any(it["image"].startswith(REGISTRY) for it in found.values())
    assert "privileged" not in found["aws-node"]["securityContext"] and "HTTPS_PROXY" not in found["aws-node"]["env"]
    assert live.kubectl.get("-n", "shop", "securitygrouppolicies") == []
    live.eksact.apply(live.config)
