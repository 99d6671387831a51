"""Edits that would take a workload or a node down are refused, and go ahead only once accepted by name."""

import pytest

from harness.availability import watching
from harness.eksact import cluster
from harness.impact import POOL, SYSTEM, Site, app, config, group, outcomes, refusals
from harness.pods import unwrapped
from harness.sandbox import eventually
from harness.workloads import HOSTNAME, ZONE, annotated, with_volume

BY_GROUP = {"eks.amazonaws.com/nodegroup": "web"}
DEDICATED = [{"key": "dedicated", "value": "web", "effect": "NoExecute"}]


@pytest.fixture(scope="module")
def site(start_module_sandbox, eksact_on):
    sandbox = start_module_sandbox(kubernetes=True)
    return Site(sandbox, eksact_on(sandbox))


def test_pods_with_nowhere_to_go_are_refused_by_every_road(site):
    site.start(config(group("web", minSize=0)), app("shop", 4, nodeSelector=BY_GROUP), budgets={"shop": 3})
    stranded = ("workload-stranded", "default/shop")
    report = site.refused(config(group("web", instanceType="m6i.large")))
    assert (refusals(report), outcomes(report)) == ({stranded}, {"shop": "stranded"})
    assert stranded in refusals(site.refused(config(group("web", taints=DEDICATED))))
    assert stranded in refusals(site.refused(config(), "--prune"))

    calls = len(site.sandbox.calls())
    for verb, *flags in [("scale", "--nodes", 0), ("drain",), ("delete", "--approve")]:
        assert "workload-stranded:default/shop" in site.verb(verb, "web", *flags, code=1).stderr
    assert site.sandbox.writes(calls) == []
    assert not site.nodes()[0]["spec"].get("unschedulable")


def test_accepting_one_workload_by_name_leaves_the_others_guarded(site):
    pinned = annotated(
        app("pinned", 1, volumes=[{"name": "d", "emptyDir": {}}]), {"karpenter.sh/do-not-disrupt": "true"}
    )
    workloads = app("lost", 2, nodeSelector=BY_GROUP), app("shop", 3), pinned
    site.start(config(group("web")), *workloads, budgets={"lost": 1, "shop": 2})
    site.kubectl.run("run", "lonely", "--image=x", "--overrides", '{"spec": {"nodeSelector": {"pool": "apps"}}}')
    site.kubectl.ready(7, "pods")

    wanted = config(group("web", instanceType="m6i.large"))
    report = site.refused(wanted)
    expected = [
        "workload-stranded:default/lost",
        "eviction-forbidden:default/pinned",
        "pod-not-recreated:default/lonely",
    ]
    assert refusals(report) == {tuple(it.split(":")) for it in expected}
    assert outcomes(report) == {"lost": "stranded", "shop": "moves", "pinned": "interrupted", "lonely": "stranded"}
    assert any("emptyDir d" in it["reason"] for it in report["impact"] if it["name"] == "pinned")

    with watching(site.kubectl) as fewest:
        site.eksact.apply({**wanted, "accept": expected})
    assert fewest["shop"] == 2
    assert site.groups.managed_names() == ["system", "web-g2"]
    site.kubectl.ready(3, "pods", "-l", "app=shop")


def test_data_on_a_node_or_in_a_zone_that_would_be_left_is_refused(site):
    here = {"availabilityZones": ["us-west-2a"]}
    site.start(config(group("db", **here)))
    [node] = site.nodes()
    host = node["metadata"]["labels"][HOSTNAME]
    rolled = config(group("db", **here, volumeSize=100))

    # The data comes after the plan, and before the roll.
    with site.sandbox.hold(1, "before", "CreateLaunchTemplateVersion") as held:
        run = site.eksact.start("apply", "-f", site.eksact.file(rolled), "--yes", "--drain-timeout=1s")
        eventually(held)
        site.deploy(*with_volume("local", HOSTNAME, host), *with_volume("ebs", ZONE, "us-west-2a", nodeSelector=POOL))
    assert "has changed since the plan" in unwrapped(run.communicate()[1]) and run.returncode == 1

    report = site.refused(rolled)
    assert refusals(report) == {("local-data-lost", "default/local")}
    assert outcomes(report) == {"local": "loses-data", "ebs": "interrupted"}
    report = site.refused(config(group("db", availabilityZones=["us-west-2b"])))
    assert ("workload-stranded", "default/ebs") in refusals(report)

    site.kubectl.run("scale", "deployment/local", "--replicas=0")
    site.await_workloads()
    assert "local-data-lost:default/local" in site.verb("delete", "db", "--approve", code=1).stderr
    assert [it["metadata"]["uid"] for it in site.nodes()] == [node["metadata"]["uid"]]


def test_pods_that_are_made_later_keep_their_nodes(site):
    site.start(config(group("web")))
    template = app("any", 1)["spec"]["template"]
    job = {"template": {"spec": {**template["spec"], "restartPolicy": "Never"}}}
    classed = {"template": {"spec": {**job["template"]["spec"], "nodeSelector": {}, "runtimeClassName": "apps"}}}
    specs = {
        "batch/v1 CronJob nightly": {"schedule": "0 0 30 2 *", "jobTemplate": {"spec": classed}},
        "batch/v1 Job suspended": {**job, "suspend": True},
        "batch/v1 Job paused": {**job, "parallelism": 0},
        "apps/v1 ReplicaSet set": app("any", 0)["spec"],
        "v1 ReplicationController old": {"replicas": 0, "template": template},
    }
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "apps"}, "handler": "runc"}
    later = [(*title.split(), spec) for title, spec in specs.items()]
    objects = [
        {"apiVersion": api, "kind": kind, "metadata": {"name": name}, "spec": it} for api, kind, name, it in later
    ]
    site.kubectl.apply({**runtime, "scheduling": {"nodeSelector": POOL}}, *objects)
    expected = {("no-node-after-restart", f"default/{name}") for _, _, name, _ in later}
    assert refusals(site.refused(config(), "--prune")) == expected
    assert refusals(site.refused(config(group("web", labels={"pool": "other"})))) == expected
    site.kubectl.run("delete", *(f"{kind}/{name}" for _, kind, name, _ in later))

    def store(**pod_spec):
        made = {**app("store", 2, **pod_spec), "kind": "StatefulSet"}
        return {**made, "spec": {**made["spec"], "updateStrategy": {"type": "OnDelete"}}}

    site.kubectl.apply(store())
    site.kubectl.ready(2, "pods", "-l", "app=store")
    site.kubectl.apply(store(nodeSelector={"pool": "none"}))
    site.kubectl.wait_for(lambda it: it["status"].get("observedGeneration") == 2, "statefulset/store")
    assert refusals(site.refused(config(group("web", volumeSize=100)))) == {("workload-stranded", "default/store")}
    site.kubectl.run("delete", "statefulset/store")


def test_a_saved_plan_does_not_interrupt_a_workload_that_it_did_not_show(site):
    site.start(config(group("web")), app("shop", 2))
    wanted = config(group("web", volumeSize=100))
    assert outcomes(site.eksact.plan(wanted, "--out", "roll.plan")) == {"shop": "moves"}
    site.deploy(app("single", 1))
    calls = len(site.sandbox.calls())
    assert "default/single" in site.eksact.apply(wanted, "--plan", "roll.plan", code=1).stderr
    assert site.sandbox.writes(calls) == []


def test_nodes_that_would_be_cut_off_are_refused_whether_the_file_lists_them_or_not(site):
    site.start(config(group("inner", privateNetworking=True)))
    public_only = {"clusterEndpoints": {"privateAccess": False}}
    narrow = {**public_only, "publicAccessCIDRs": ["203.0.113.0/24"]}
    both = {("nodes-cut-off", "system"), ("nodes-cut-off", "inner")}
    assert refusals(site.refused(config(group("inner", privateNetworking=True), vpc=narrow))) == both
    assert refusals(site.refused(cluster(vpc=narrow))) == both
    assert ("no-route-out", "inner") in refusals(site.refused(cluster(vpc={"nat": {"gateway": "Disable"}})))

    [gateway] = site.sandbox.client("ec2").describe_nat_gateways()["NatGateways"]
    by_nat = {**public_only, "publicAccessCIDRs": [f"{gateway['NatGatewayAddresses'][0]['PublicIp']}/32"]}
    assert refusals(site.refused(cluster(vpc=by_nat))) == {("nodes-cut-off", "system")}

    bare = {"attachPolicyARNs": ["arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"]}
    assert refusals(site.refused(cluster(managedNodeGroups=[{**SYSTEM, "iam": bare}]))) == {("nodes-cut-off", "system")}


@pytest.mark.parametrize("kind", ["managedNodeGroups", "nodeGroups"])
def test_pruning_the_access_entry_of_a_role_that_nodes_have_is_refused(eksact, sandbox, kind):
    iam = sandbox.client("iam")
    trust = '{"Statement": [{"Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"}]}'
    role = iam.create_role(RoleName="nodes", AssumeRolePolicyDocument=trust)["Role"]["Arn"]
    for policy in ["AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryPullOnly", "AmazonEKS_CNI_Policy"]:
        iam.attach_role_policy(RoleName="nodes", PolicyArn=f"arn:aws:iam::aws:policy/{policy}")

    def with_entries(*entries):
        access = {"authenticationMode": "API", "accessEntries": list(entries)}
        return cluster(accessConfig=access, **{kind: [{"name": "web", "iam": {"instanceRoleARN": role}}]})

    eksact.apply(with_entries({"principalARN": role, "type": "EC2_LINUX"}))
    assert refusals(eksact.plan(with_entries(), "--prune", code=1)) == {("nodes-cut-off", "web")}
    eksact.apply(with_entries(), "--prune", code=1)
    assert role in sandbox.client("eks").list_access_entries(clusterName="test")["accessEntries"]


def test_pods_do_not_move_to_a_new_block_while_the_api_server_must_call_a_webhook(site):
    site.start(config(group("web")))
    wanted = {**config(group("web")), "vpcCni": {"customNetworking": {"cidr": "100.64.0.0/16"}}}
    assert not site.eksact.plan(wanted)["refused"]
    # It has no rules, so nothing calls it.
    hook = {"name": "a.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"]}
    hook["clientConfig"] = {"service": {"namespace": "default", "name": "policy"}}
    kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
    site.kubectl.apply({**kind, "metadata": {"name": "policy"}, "webhooks": [hook]})
    assert refusals(site.refused(wanted)) == {("pods-unreachable", "100.64.0.0/16")}
    site.kubectl.run("delete", "validatingwebhookconfiguration", "policy")
