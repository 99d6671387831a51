"""`eksact snapshot`, `plan --snapshot` and a mirror, on one cluster that has some of everything."""

import copy
import json
import re
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from harness.eksact import cluster
from harness.kubernetes import Kubectl, budget, deployment
from harness.mirror import essence, on_both, take, without_account
from harness.planter import Planter
from harness.sandbox import REGION, eventually
from harness.terraform_layout import TerraformCluster
from harness.workloads import ZONE, annotated

ACCOUNT = "444455556666"
WEB = {"nodeSelector": {"pool": "web"}}
SAMPLES = Path(__file__).parent / "stored/3"


def container(plant):
    probe = {"exec": {"command": ["check", plant.secret()]}}
    return {
        "name": "app",
        "image": "app",
        "command": ["run", plant.secret()],
        "args": [plant.secret()],
        "env": [{"name": "A", "value": plant.secret()}],
        "livenessProbe": probe,
        "readinessProbe": {"httpGet": {"port": 80, "path": f"/{plant.secret(bare=True)}"}},
        "lifecycle": {"preStop": probe},
    }


def with_secrets(plant, name):
    """Objects with a secret wherever one fits."""
    metadata = {"name": name, "namespace": "default", "annotations": {"note": plant.secret()}}
    return [
        {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"a": plant.secret()}},
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": plant.secret()}},
        annotated(deployment(name, 2, containers=[container(plant)], **WEB), {"note": plant.secret()}),
    ]


def database():
    claim = {"accessModes": ["ReadWriteOnce"], "storageClassName": "gp2", "resources": {"requests": {"storage": "1Gi"}}}
    made = deployment("db", 2, **WEB) | {"kind": "StatefulSet"}
    made["spec"] |= {"serviceName": "db", "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}]}
    return made


def operated():
    """A pod that an operator makes, on the group `own`."""
    owner = {"apiVersion": "example.com/v1", "kind": "Broker", "name": "b", "uid": "1", "controller": True}
    spec = deployment("broker", nodeSelector={"pool": "own"})["spec"]["template"]["spec"]
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "broker", "ownerReferences": [owner]}, "spec": spec}


@pytest.fixture(scope="module")
def site(start_module_sandbox, eksact_on, charts, helm):
    sandbox, plant = start_module_sandbox(kubernetes=True, account=ACCOUNT), Planter(19)
    eksact = eksact_on(sandbox)
    eksact.use_helm(helm)
    charts.publish("argo-cd", "1.0.0")
    eksact.file(yaml.safe_dump_all(with_secrets(plant, "stated")), "objects.yaml")
    release = {"name": "cd", "namespace": "cd", "chart": "argo-cd", "repo": charts.repo, "version": "1.0.0"}
    condition = {"StringEquals": {"sts:ExternalId": plant.secret(bare=True)}}
    statement = {"Effect": "Allow", "Action": "sts:AssumeRole", "Resource": "*", "Condition": condition}
    policy = {"Version": "2012-10-17", "Statement": [statement]}

    def group(name, size):
        scripts = {"preBootstrapCommands": [f"login {plant.secret(bare=True)}"], "labels": {"pool": name}}
        return {"name": name, "instanceType": "m5.large", "desiredCapacity": size, "privateNetworking": True, **scripts}

    config = cluster(
        allowedAccounts=[ACCOUNT],
        metadata={"version": "1.34"},
        availabilityZones=["us-west-2a", "us-west-2b"],
        iam={"withOIDC": True, "serviceAccounts": [{"metadata": {"name": "app"}, "attachPolicy": policy}]},
        addons=[
            {"name": "aws-ebs-csi-driver"},
            {"name": "coredns", "configurationValues": {"podAnnotations": {"a": plant.secret()}, "replicaCount": 2}},
        ],
        vpc={"flowLogs": {}, "securityGroupRules": [{"protocol": "tcp", "fromPort": 9100, "cidr": "10.0.0.0/16"}]},
        capabilities=[{"name": "kro", "type": "KRO"}],
        vpcCni={"env": {"HTTPS_PROXY": f"http://{plant.secret(bare=True)}.example.com"}},
        managedNodeGroups=[group("web", 2)],
        nodeGroups=[group("own", 1)],
        afterNodes=[
            {"manifest": "objects.yaml"},
            {"helm": release | {"values": {"password": plant.secret(), "port": 8080}}},
            {"name": "login", "command": ["true", plant.secret()]},
        ],
    )
    eksact.apply(config, "--allow-commands")
    kubectl = Kubectl(sandbox, "test")
    others = [database(), deployment("single", **WEB), operated(), budget("db", 1)]
    kubectl.apply(*with_secrets(plant, "by-hand"), *others)
    kubectl.ready(8, "pods")
    calls = len(sandbox.calls())
    snapshot = take(eksact, "test").rename(eksact.directory / "first.json")
    assert sandbox.writes(calls) == []
    return SimpleNamespace(
        eksact=eksact, alone=without_account(eksact), kubectl=kubectl, plant=plant, config=config, snapshot=snapshot
    )


def edited(site, edit):
    config = copy.deepcopy(site.config)
    edit(config)
    return config


def test_it_holds_no_secret_and_only_its_owner_reads_it(site):
    text = site.snapshot.read_text()
    site.plant.assert_absent(text)
    assert site.snapshot.stat().st_mode & 0o777 == 0o600
    assert all(pod["metadata"]["name"] in text for pod in site.kubectl.get("pods"))
    with_file = site.eksact.directory / "with-file.json"
    site.eksact.run("snapshot", "-f", site.eksact.file(site.config), "--out", with_file)
    site.plant.assert_absent(with_file.read_text())


def test_the_sandbox_gives_each_claim_a_volume_in_its_pods_zone(site):
    zones = {it["metadata"]["name"]: it["metadata"]["labels"][ZONE] for it in site.kubectl.get("nodes")}
    of_pods = {f"data-{it['metadata']['name']}": zones[it["spec"]["nodeName"]] for it in site.kubectl.get("pods")}
    ec2 = site.eksact.sandbox.client("ec2")
    volumes = site.kubectl.get("pv")
    assert len(volumes) == 2
    for spec in (it["spec"] for it in volumes):
        [made] = ec2.describe_volumes(VolumeIds=[spec["csi"]["volumeHandle"]])["Volumes"]
        [rule] = spec["nodeAffinity"]["required"]["nodeSelectorTerms"][0]["matchExpressions"]
        assert rule["values"] == [made["AvailabilityZone"]] == [of_pods[spec["claimRef"]["name"]]]


EDITS = {
    "nothing": lambda it: None,
    "type": lambda it: it["managedNodeGroups"][0].update(instanceType="c6i.xlarge"),
    "script": lambda it: it["nodeGroups"][0].update(preBootstrapCommands=["other"]),
    "label": lambda it: it["managedNodeGroups"][0].update(labels={"pool": "other"}),
    "zone": lambda it: it["managedNodeGroups"][0].update(availabilityZones=["us-west-2a"]),
    "group": lambda it: it["nodeGroups"].append(
        {"name": "arm", "instanceType": "m7g.large", "amiFamily": "Bottlerocket"}
    ),
    "upgrade": lambda it: it["metadata"].update(version="1.35"),
    "tags": lambda it: it["metadata"].update(tags={"team": "a"}),
    "prefixes": lambda it: it["vpcCni"].update(enablePrefixDelegation=True),
    "values": lambda it: it["afterNodes"][1]["helm"]["values"].update(port=80),
    "pruned": lambda it: it.update(afterNodes=[], addons=[]),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_plan_from_it_is_the_plan_of_the_live_cluster(site, edit):
    config = edited(site, EDITS[edit])
    offline = site.alone.plan(config, "--prune", "--snapshot", site.snapshot, code=None)
    assert essence(offline) == essence(site.eksact.plan(config, "--prune", code=None))
    assert bool(offline["changes"]) == (edit != "nothing")
    [age] = [it for it in offline["findings"] if it["code"] == "from-snapshot"]
    assert re.search(r"\d+ minutes? ago", age["message"]) and age["severity"] == "note"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_a_live_rehearsal_only_reads_and_names_what_it_could_not_test(site):
    def edit(config):
        config["nodeGroups"][0].update(instanceType="m6i.large")
        config["afterNodes"][1]["helm"]["values"].update(port=80)
        config["afterNodes"].append({"name": "<script>alert(1)</script>", "command": ["sh", "-c", "env > seen"]})

    sandbox, pods = site.eksact.sandbox, site.kubectl.get("pods")
    calls, cache = len(sandbox.calls()), {"XDG_CACHE_HOME": site.alone.env["XDG_CACHE_HOME"]}
    flags = ("--live", "--allow-commands", "--report", "page.html", "--accept", "not-tested:helm-release/cd/cd")
    result = site.eksact.run(
        "rehearse", "-f", site.eksact.file(edited(site, edit)), *flags, "-o", "json", env=cache, code=1
    )
    report = result.json()
    assert report["blocked"] is None and not report["passed"] and report["estimateSeconds"] > 60, result.stderr
    assert {it["subject"]: it["accepted"] for it in report["notTested"]} == {
        "default/b": False,
        "helm-release/cd/cd": True,
    }
    assert report["leftOut"] == [] and sandbox.writes(calls) == [] and site.kubectl.get("pods") == pods
    assert sandbox.env["AWS_SECRET_ACCESS_KEY"] not in (site.eksact.directory / "seen").read_text()

    page = Page((site.eksact.directory / "page.html").read_text())
    assert "<script>alert(1)</script>" in page.text and "StatefulSet default/db" in page.text
    assert not [it for it in page.tags if it[0] in ("script", "link", "img") or {"src", "href"} & set(it[1])]
    charts = [it for it in page.tags if it[1].get("class") == "chart"]
    assert len(charts) == len(report["workloads"]) + len(report["nodes"])
    site.plant.assert_absent(page.text, result.output)


def test_a_replacement_goes_on_the_mirror_as_it_then_does_on_the_cluster(site):
    mirrored, real = on_both(site.eksact, "test", edited(site, EDITS["type"]))
    assert mirrored == real and real.passed and "default/single" in real.down and "default/db" not in real.down
    rows = site.eksact.run("get", "nodegroup", "--cluster=test", f"--region={REGION}").stdout.splitlines()
    assert [row.split()[-1] for row in rows] == ["GENERATION", "own", "web-g2"]


def test_admission_and_finalizers_that_would_stop_a_drain_are_never_passed(site):
    rules = [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}]
    match = {"objectSelector": {"matchLabels": {"app": "single"}}}
    hook = {"name": "a.example.com", "rules": rules, "sideEffects": "None", "admissionReviewVersions": ["v1"], **match}
    hook["clientConfig"] = {"service": {"namespace": "default", "name": "none"}}
    others = hook | {"name": "b.example.com", "objectSelector": {"matchLabels": {"app": "none"}}}
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "guard"}}
    policy = {"matchConstraints": {"resourceRules": rules, **match}, "validations": [{"expression": "false"}]}
    capable = [{"name": "app", "image": "app", "securityContext": {"capabilities": {"add": ["NET_ADMIN"]}}}]
    held = deployment("held", **WEB)
    held["spec"]["template"]["metadata"]["finalizers"] = ["example.com/hold"]
    site.kubectl.run("create", "namespace", "strict")
    site.kubectl.apply(held, deployment("capable", namespace="strict", containers=capable, **WEB))
    site.kubectl.ready(1, "pods", "-n", "strict")
    site.kubectl.ready(1, "pods", "-l", "app=held")
    site.kubectl.run("label", "namespace", "strict", "pod-security.kubernetes.io/enforce=baseline")
    site.kubectl.apply(
        head | {"kind": "ValidatingWebhookConfiguration", "webhooks": [hook, others]},
        head | {"kind": "ValidatingAdmissionPolicy", "spec": policy},
    )
    secret = site.plant.secret(bare=True)
    site.kubectl.run("set", "env", "-n", "kube-system", "daemonset/aws-node", "-c", "aws-node", f"BY_HAND={secret}")
    file = site.eksact.file(edited(site, lambda it: it["managedNodeGroups"][0].update(instanceType="m6i.xlarge")))
    result = site.alone.run("rehearse", "-f", file, "--snapshot", take(site.eksact, "test"), "-o", "json", code=1)
    untested = {it["subject"] for it in result.json()["notTested"]}
    assert untested == {"webhook/a.example.com", "admission-policy/guard", "default/held", "strict/capable"}
    said = site.eksact.run("plan", "-f", file).output
    assert "BY_HAND" in said and secret not in said


def test_a_mirror_of_a_cluster_that_terraform_built_agrees_with_it(start_sandbox, eksact_on):
    sandbox = start_sandbox(kubernetes=True, account=ACCOUNT)
    source, eksact = TerraformCluster(sandbox, "test", plain_cni=True, nodes=2), eksact_on(sandbox)
    kubectl = source.kubectl()
    kubectl.apply(deployment("shop", 3), budget("shop", 2), deployment("single"))
    kubectl.ready(4, "pods")
    ec2, eks = sandbox.client("ec2"), sandbox.client("eks")
    [name] = eks.list_nodegroups(clusterName="test")["nodegroups"]
    like = eks.describe_nodegroup(clusterName="test", nodegroupName=name)["nodegroup"]
    ec2.create_launch_template(LaunchTemplateName="untagged", LaunchTemplateData={"InstanceType": "m5.large"})
    bare = {"launchTemplate": {"name": "untagged"}, "scalingConfig": {"minSize": 0, "maxSize": 1, "desiredSize": 0}}
    eks.create_nodegroup(
        clusterName="test", nodegroupName="zero", nodeRole=like["nodeRole"], subnets=like["subnets"], **bare
    )
    eventually(
        lambda: eks.describe_nodegroup(clusterName="test", nodegroupName="zero")["nodegroup"]["status"] == "ACTIVE"
    )
    config = yaml.safe_load(eksact.run("export", "--name", "test", "--region", REGION).stdout)
    as_guest = ("rehearse", "-f", eksact.file(config), "--snapshot", take(eksact, "test"), "-o", "json")
    assert without_account(eksact).run(*as_guest).json()["leftOut"] == []
    eksact.adopt(config)
    config["managedNodeGroups"][0]["instanceType"] = "m6i.large"
    mirrored, real = on_both(eksact, "test", config)
    assert mirrored == real and real.passed and real.down == ["default/single"]


def sample():
    return (SAMPLES / "snapshot.json").read_text()


def test_the_first_format_opens_however_it_was_saved_and_plans_no_change(offline):
    for text in (sample(), "\ufeff" + json.dumps(json.loads(sample()), indent=1).replace("\n", "\r\n")):
        plan = offline.plan(SAMPLES / "snapshot.yaml", "--snapshot", offline.file(text, "saved.json"))
        assert plan["changes"] == [] and plan["steps"] == []


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda text: text[: len(text) // 2], "it is cut off after line"),
        (lambda text: text.replace("m5.large", "m5.metal", 1), "it has been edited"),
        (lambda text: text.replace("[\n", "[\n<<<<<<< HEAD\n", 1), "it is damaged"),
        (lambda text: text.replace('"eksactSnapshot":1', '"eksactSnapshot":2'), "a newer eksact wrote it in format 2"),
        (lambda text: text + " " * (128 << 20), "it is larger than 128 MiB"),
        (lambda _: "", "it is not a snapshot"),
        (lambda _: "kind: ClusterConfig", "it is not a snapshot"),
    ],
)
def test_a_bad_one_gets_a_clear_error(offline, spoil, complaint):
    path = offline.file(spoil(sample()), "bad.json")
    for command in ("plan", "rehearse"):
        said = offline.run(command, "-f", SAMPLES / "snapshot.yaml", "--snapshot", path, code=1).stderr
        assert complaint in said and "help:" in said
    path.unlink()


def test_it_serves_one_cluster_makes_no_saved_plan_and_replaces_no_other_file(offline):
    snapshot = ("--snapshot", SAMPLES / "snapshot.json")
    assert "the snapshot is of" in offline.refusal(cluster("other"), *snapshot)
    offline.run("plan", "-f", SAMPLES / "snapshot.yaml", *snapshot, "--out", "saved", code=1)
    assert not (offline.directory / "saved").exists()
    file = offline.file(cluster())
    assert "is no snapshot" in offline.run("snapshot", "-f", file, "--out", file, code=1).stderr
