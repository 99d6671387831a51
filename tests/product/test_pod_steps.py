"""`beforeNodes`, on a cluster whose CNI those steps install."""

import json
import os
import select
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from harness.eksact import cluster
from harness.impact import outcomes, refusals
from harness.kubernetes import Kubectl, deployment, kubectl_path
from harness.pods import SYSTEM, pod_addresses, unwrapped

OWN_CNI = {"addonsConfig": {"disableDefaultAddons": True}, "addons": [{"name": "kube-proxy"}, {"name": "coredns"}]}
GROUPS = [
    {"name": "web", "desiredCapacity": 1},
    {"name": "win", "amiFamily": "WindowsServer2022CoreContainer", "desiredCapacity": 0, "maxSize": 1},
]


def named(kind, name, namespace=None, api="v1", **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **fields}


def objects():
    """The namespace comes last, and several values are not in the server's spelling."""
    volumes = [{"name": "cni", "hostPath": {"path": "/etc/cni/net.d"}}]
    resources = {"requests": {"cpu": 0.1, "memory": "1024Mi"}}
    pod = {"containers": [{"name": "agent", "image": "agent", "resources": resources, "args": []}], "volumes": volumes}
    cni = deployment("other-cni", namespace="net", hostNetwork=True, tolerations=[{"operator": "Exists"}], **pod)
    del cni["spec"]["replicas"]
    return [
        cni | {"kind": "DaemonSet"},
        named("Secret", "key", "net", stringData={"key": "hunter2"}),
        named("ConfigMap", "settings", data={"mode": "a", "extra": "1"}),
        named("ConfigMap", "amazon-vpc-cni", "kube-system", data={"theirs": "kept"}),
        named("Namespace", "net"),
    ]


def file_with(eksact, manifest, *more_steps):
    eksact.file(yaml.safe_dump_all(manifest), "cni.yaml")
    script = f'echo "$KUBECONFIG" >> runs; {kubectl_path()} get nodes,daemonsets -n net -o name > seen'
    steps = [{"manifest": "cni.yaml"}, {"name": "look", "command": ["sh", "-c", script]}, *more_steps]
    return cluster(beforeNodes=steps, managedNodeGroups=GROUPS, **OWN_CNI)


@pytest.fixture(scope="module")
def live(start_module_sandbox, eksact_on):
    sandbox = start_module_sandbox(kubernetes=True)
    eksact = eksact_on(sandbox)
    config = file_with(eksact, objects())
    plan = eksact.plan(config)
    unallowed = eksact.apply(config, code=1)
    writes_before = sandbox.writes()
    eksact.apply(config, "--allow-commands")
    kubectl = Kubectl(sandbox, "test")
    return SimpleNamespace(**locals())


def test_a_command_needs_consent_and_runs_once_between_the_manifest_and_the_nodes(live):
    assert "--allow-commands" in live.unallowed.stderr and live.writes_before == []
    assert (live.eksact.directory / "seen").read_text().split() == ["daemonset.apps/other-cni"]
    assert live.eksact.changes(file_with(live.eksact, objects())) == []
    [kubeconfig] = (live.eksact.directory / "runs").read_text().split()
    assert not Path(kubeconfig).exists()


def test_pods_run_on_the_other_cni_and_windows_gets_its_one_key(live):
    assert live.kubectl.get(*SYSTEM, "ds/aws-node") is None
    assert len(pod_addresses(live.kubectl, *SYSTEM)) == 2
    assert live.kubectl.get(*SYSTEM, "cm/amazon-vpc-cni")["data"] == {"theirs": "kept", "enable-windows-ipam": "true"}


def test_a_plan_shows_no_secret(live):
    changed = objects()
    changed[1]["stringData"]["key"] = "hunter3"
    update = live.eksact.plan(file_with(live.eksact, changed))
    assert [it["name"] for it in update["changes"]] == ["Secret/net/key"]
    assert not any(text in json.dumps([live.plan, update]) for text in ("hunter", "aHVudGVy"))


def test_a_key_that_a_secret_drops_is_removed_even_if_the_first_release_wrote_it(live):
    def apply_with(**texts):
        manifest = [it | {"stringData": texts} if it["kind"] == "Secret" else it for it in objects()]
        live.eksact.apply(file_with(live.eksact, manifest))
        return live.kubectl.get("-n", "net", "secret/key")

    written = apply_with(other="hunter3")
    assert list(written["data"]) == ["other"]
    marks = {it: written["metadata"][it] for it in ("name", "namespace", "labels", "annotations")}
    as_released = json.dumps(named("Secret", "key", stringData={"old": "hunter4"}) | {"metadata": marks})
    live.kubectl.run("apply", "--server-side", "--field-manager=eksact", "--validate=false", "-f-", stdin=as_released)
    assert list(apply_with(key="hunter2")["data"]) == ["key"]


def test_a_key_that_pods_name_is_in_use(live):
    def reader(name, volumes=(), **container):
        return deployment(name, 0, containers=[{"name": name, "image": name, **container}], volumes=list(volumes))

    def variable(**more):
        return [{"name": "EXTRA", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "extra", **more}}}]

    whole, item = {"name": "settings"}, {"name": "settings", "items": [{"key": "extra", "path": "it"}]}
    mounts = [{"name": "it", "mountPath": "/it", "subPath": "./extra"}]
    by_variable = {
        "env": [{"name": "F", "value": "extra"}],
        "volumeMounts": [{"name": "it", "mountPath": "/it", "subPathExpr": "$(F)"}],
    }
    live.kubectl.apply(
        reader("variable", env=variable()),
        reader("item", [{"name": "it", "projected": {"sources": [{"configMap": item}]}}]),
        reader("file", [{"name": "it", "configMap": whole}], volumeMounts=mounts),
        reader("expression", [{"name": "it", "configMap": whole}], **by_variable),
        reader("optional", env=variable(optional=True)),
        reader("other-key", env=variable(key="mode")),
        reader("paused", env=variable()),
    )
    live.kubectl.wait_for(lambda it: "observedGeneration" in it["status"], "deploy/paused")
    live.kubectl.apply(reader("paused") | {"spec": reader("paused")["spec"] | {"paused": True}})
    fewer = objects()
    del fewer[2]["data"]["extra"]
    report = live.eksact.plan(file_with(live.eksact, fewer), code=1)
    assert refusals(report) == {("object-in-use", "default/settings")}
    assert set(outcomes(report)) == {"variable", "item", "file", "expression", "paused"}
    as_binary = [it | {"binaryData": {"extra": "MQ=="}} if it is fewer[2] else it for it in fewer]
    assert set(outcomes(live.eksact.plan(file_with(live.eksact, as_binary), code=1))) == {"variable", "paused"}

    live.kubectl.run("delete", "deploy", "item", "file", "expression", "optional", "other-key", "paused")
    live.eksact.plan(file_with(live.eksact, [*fewer, reader("variable")]))
    live.kubectl.run("delete", "deploy/variable")


def test_a_cron_job_is_not_left_without_a_key_or_its_pull_secrets(live):
    def report(name="settings", key="mode", file="mode", **more):
        variable = {"name": "IT", "valueFrom": {"configMapKeyRef": {"name": name, "key": key}}}
        container = {"name": "it", "image": "report", "env": [variable]}
        container["volumeMounts"] = [{"name": "it", "mountPath": "/it", "subPath": file}]
        pod = {"restartPolicy": "Never", "serviceAccountName": "reports", "containers": [container]}
        pod |= {"volumes": [{"name": "it", "configMap": {"name": "settings"}}], **more}
        spec = {"schedule": "0 0 30 2 *", "jobTemplate": {"spec": {"template": {"spec": pod}}}}
        return named("CronJob", "report", api="batch/v1", spec=spec)

    def refused(*more):
        return refusals(live.eksact.plan(file_with(live.eksact, [*objects(), *more]), code=None))

    bare = named("ServiceAccount", "reports")
    account = bare | {"imagePullSecrets": [{"name": "login"}]}
    scaled = deployment("scaled")
    del scaled["spec"]["replicas"]
    live.eksact.apply(file_with(live.eksact, [*objects(), account, report(), scaled]))
    live.kubectl.run("scale", "deploy/scaled", "--replicas=0")
    live.kubectl.ready(0, "pods", "-l", "app=scaled")
    scaled["spec"]["template"]["spec"]["serviceAccountName"] = "absent"
    assert refused(account, report(), scaled) == {("object-missing", "default/scaled")}
    live.kubectl.run("delete", "deploy/scaled")

    claim = {"name": "it", "persistentVolumeClaim": {"claimName": "absent"}}
    mistakes = {"key": "mod", "name": "setings", "file": "mod", "volumes": [claim], "imagePullSecrets": [{"name": "x"}]}
    for field, value in mistakes.items():
        assert refused(account, report(**{field: value})) == {("object-missing", "default/report")}, field
    assert refused(account, report(key="extra")) == set()
    assert refused(account, report("more", "new"), named("ConfigMap", "more", data={"new": "1"})) == set()
    assert refused(bare, report()) == {("object-in-use", "default/reports")}
    renewed = bare | {"imagePullSecrets": [{"name": "newer"}]}
    assert refused(renewed, report()) == {("object-missing", "default/reports")}
    assert refused(renewed, report(), named("Secret", "newer")) == set()
    live.kubectl.run("delete", "cronjob/report", "sa/reports")


def test_what_comes_into_use_while_an_earlier_removal_waits_is_not_pruned(live):
    live.eksact.file(yaml.safe_dump_all([named("ConfigMap", "slow"), named("ServiceAccount", "late")]), "late.yaml")
    config = file_with(live.eksact, objects()) | {"afterNodes": []}
    live.eksact.apply(config | {"afterNodes": [{"manifest": "late.yaml"}]})
    live.kubectl.merge("default", "cm/slow", {"metadata": {"finalizers": ["example.com/hold"]}})

    run = live.eksact.start("apply", "-f", live.eksact.file(config), "--yes", "--prune", "--drain-timeout=1s")
    live.kubectl.wait_for(lambda it: "deletionTimestamp" in it["metadata"], "cm/slow")
    live.kubectl.apply(deployment("user", serviceAccountName="late"))
    live.kubectl.merge("default", "cm/slow", {"metadata": {"finalizers": None}})
    assert "Deployment default/user would lose" in unwrapped(run.communicate()[1])
    assert run.returncode == 1 and live.kubectl.get("sa/late")

    live.kubectl.run("delete", "deploy/user", "--cascade=foreground")
    live.eksact.apply(config, "--prune")
    assert live.kubectl.get("sa/late") is None


def test_a_command_does_not_outlive_a_run_that_is_killed(live):
    step = {"command": ["sh", "-c", "sleep 600 > open & wait"]}
    file, fifo = live.eksact.file(file_with(live.eksact, objects(), step)), live.eksact.directory / "open"
    os.mkfifo(fifo)
    run = live.eksact.start("apply", "-f", file, "--yes", "--allow-commands")
    with fifo.open() as held_by_sleep:
        run.kill()
        run.wait()
        assert select.select([held_by_sleep], [], [], 60)[0], "the command's child is still running"


def test_edits_in_the_cluster_are_undone_and_dropped_objects_are_pruned(live):
    live.kubectl.run("patch", "cm/settings", "-p", '{"data": {"mode": "b"}}')
    assert live.eksact.changes(file_with(live.eksact, objects())) == [
        ("update", "kubernetes-object", "ConfigMap/settings")
    ]

    fewer = [it for it in objects() if it["kind"] not in ("Secret", "Namespace")]
    del fewer[1]["data"]["extra"]
    config = file_with(live.eksact, fewer)
    assert [it["name"] for it in live.eksact.plan(config)["unlisted"]] == ["Secret/net/key"]
    live.eksact.apply(config, "--prune")
    assert live.kubectl.get("cm/settings")["data"] == {"mode": "a"}
    assert live.kubectl.get("-n", "net", "secret/key") is None
    live.eksact.apply(file_with(live.eksact, objects()))


@pytest.mark.parametrize(
    ("step", "saying"),
    [
        ({"command": ["sh", "-c", "echo no such chart; exit 3"]}, "exit status: 3 no such chart"),
        ({"command": ["sleep", "600"], "timeout": "200ms"}, "stopped at its timeout"),
        ({"command": ["no-such-program"]}, "cannot run `no-such-program`"),
    ],
)
def test_a_failing_command_keeps_new_nodes_from_starting(live, step, saying):
    config = file_with(live.eksact, objects(), step)
    config["managedNodeGroups"] = [*GROUPS, {"name": "late"}]
    since = len(live.sandbox.calls())
    assert saying in unwrapped(live.eksact.apply(config, "--allow-commands", code=1).stderr)
    assert "CreateNodegroup" not in [call["operation"] for call in live.sandbox.writes(since)]
