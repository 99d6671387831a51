"""A script written for eksctl, run under the new name. Its steps share one cluster, in order."""

import pytest
import yaml

from harness.eksact import cluster

POLICY = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"


@pytest.fixture(scope="module")
def eksact(eksact_on, start_module_sandbox):
    eksact = eksact_on(start_module_sandbox())
    run(eksact, "get cluster --name shop", code=1)
    run(eksact, "create cluster --name shop --zones us-west-2a,us-west-2b -t m5.xlarge --nodes 1 --tags team=a")
    return eksact


def run(eksact, line, **options):
    return eksact.run(*line.split(), "--sandbox", **options)


def writes_nothing(eksact, line, **options):
    before = len(eksact.sandbox.calls())
    result = run(eksact, line, **options)
    assert eksact.sandbox.writes(before) == []
    return result


def groups(eksact):
    return {group["Name"]: group for group in run(eksact, "get nodegroup --cluster shop -o json").json()}


def addon(eksact, name):
    return eksact.sandbox.client("eks").describe_addon(clusterName="shop", addonName=name)["addon"]


def test_get_prints_the_keys_that_scripts_parse(eksact):
    eks = eksact.sandbox.client("eks")
    live = eks.describe_cluster(name="shop")["cluster"]
    ours = {"Owned": "True", "Manager": {"tool": "eksact", "stack": None}}
    assert run(eksact, "get clusters -o json").json() == [{"Name": "shop", "Region": "us-west-2", **ours}]
    (shown,) = yaml.safe_load(run(eksact, "get cluster shop -o yaml").stdout)
    assert (shown["Status"], shown["Arn"], shown["Tags"]["team"]) == ("ACTIVE", live["arn"], "a")
    assert shown["ResourcesVpcConfig"]["VpcId"] == live["resourcesVpcConfig"]["vpcId"]
    assert shown["Identity"]["Oidc"]["Issuer"] == live["identity"]["oidc"]["issuer"]

    group, described = groups(eksact)["ng-1"], eks.describe_nodegroup(clusterName="shop", nodegroupName="ng-1")
    assert group["NodeInstanceRoleARN"] == described["nodegroup"]["nodeRole"]
    assert (group["InstanceType"], group["DesiredCapacity"], group["Type"]) == ("m5.xlarge", 1, "managed")
    assert run(eksact, "get ng --cluster shop").stdout.splitlines()[1].split()[:3] == ["shop", "ng-1", "ACTIVE"]


def test_dry_run_prints_a_file_that_plans_nothing_more(eksact):
    flags = "--name shop --zones us-west-2a,us-west-2b -t m5.xlarge --nodes 1 --tags team=a"
    assert eksact.changes(writes_nothing(eksact, f"create cluster {flags} --dry-run").stdout) == []


def test_create_nodegroup_adds_only_what_is_chosen_and_new(eksact):
    run(eksact, "create nodegroup -c shop -n own --managed=false -N 1 --node-private-networking --node-labels a=b")
    listed = [{"name": "ng-1", "desiredCapacity": 3}, {"name": "web", "desiredCapacity": 1}, {"name": "batch"}]
    config = cluster("shop", deletionProtection=True, managedNodeGroups=listed)
    result = run(eksact, f"create nodegroup -f {eksact.file(config)} --include ng-*,web")
    assert "ng-1 exists" in result.stderr
    found = {name: (group["Type"], group["DesiredCapacity"]) for name, group in groups(eksact).items()}
    assert found == {"ng-1": ("managed", 1), "own": ("unmanaged", 1), "web": ("managed", 1)}
    assert not eksact.sandbox.client("eks").describe_cluster(name="shop")["cluster"].get("deletionProtection")


def test_updating_an_addon_keeps_its_values(eksact):
    eks = eksact.sandbox.client("eks")
    offers = eks.describe_addon_versions(addonName="coredns", kubernetesVersion="1.34")["addons"][0]["addonVersions"]
    newest, older = offers[0]["addonVersion"], offers[1]["addonVersion"]
    eksact.apply(cluster("shop", addons=[{"name": "coredns", "configurationValues": {"replicaCount": 3}}]))
    run(eksact, f"update addon --cluster shop --name coredns --version {older} --force")
    assert "--approve" in writes_nothing(eksact, "utils update-coredns --cluster shop").stderr
    assert addon(eksact, "coredns")["addonVersion"] == older
    run(eksact, "utils update-coredns --cluster shop --approve")
    updated = addon(eksact, "coredns")
    assert (updated["addonVersion"], yaml.safe_load(updated["configurationValues"])) == (newest, {"replicaCount": 3})


def test_updating_the_cni_keeps_the_pod_network(eksact):
    values = {"env": {"IP_COOLDOWN_PERIOD": "20", "ADDITIONAL_ENI_TAGS": '{"team":"a"}'}}
    config = cluster("shop", vpcCni={"warmIpTarget": 4}, addons=[{"name": "vpc-cni", "configurationValues": values}])
    eksact.apply(config)
    run(eksact, "utils update-aws-node --cluster shop --approve")
    run(eksact, "utils update-kube-proxy --cluster shop --approve")
    assert eksact.changes(config) == []


def test_create_addon_installs_once(eksact):
    run(eksact, "create addon --cluster shop --name eks-pod-identity-agent")
    assert "exists" in writes_nothing(eksact, "create addon -c shop -n eks-pod-identity-agent --force").stderr
    (shown,) = run(eksact, "get addon -c shop -n eks-pod-identity-agent -o json").json()
    assert shown["Version"] == addon(eksact, "eks-pod-identity-agent")["addonVersion"]


def test_a_service_accounts_role_waits_for_approval(eksact):
    iam = eksact.sandbox.client("iam")
    writes_nothing(eksact, "utils associate-iam-oidc-provider --cluster shop")
    run(eksact, "utils associate-iam-oidc-provider --cluster shop --approve")
    assert len(iam.list_open_id_connect_providers()["OpenIDConnectProviderList"]) == 1
    line = f"create iamserviceaccount -c shop --name s3 --attach-policy-arn {POLICY} --role-name reader --role-only"
    writes_nothing(eksact, line)
    run(eksact, f"{line} --approve")
    assert [it["PolicyArn"] for it in iam.list_attached_role_policies(RoleName="reader")["AttachedPolicies"]] == [
        POLICY
    ]


def test_what_commands_added_survives_apply(eksact):
    config = cluster("shop", managedNodeGroups=[{"name": "ng-1", "instanceType": "m5.xlarge"}])
    assert not {action for action, _, _ in eksact.changes(config)} & {"delete", "replace"}
    assert {"own", "web", "eks-pod-identity-agent"} <= {entry["name"] for entry in eksact.plan(config)["unlisted"]}


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("create cluster --name shop", "already exists"),
        ("create cluster --name other --vpc-from-kops-cluster a", "`--vpc-from-kops-cluster` is not supported"),
        ("create cluster --name other --nodes 5 --nodes-max 2", "maxSize"),
        ("create cluster --name other --without-nodegroup --nodes 5", "cannot be used with"),
        ("create cluster -f cluster.yaml --zones us-west-2a,us-west-2b", "cannot be used with -f"),
        ("create cluster -f cluster.yaml --spot", "--spot cannot be used with -f"),
        ("create nodegroup --nodes 2 -f cluster.yaml", "--nodes cannot be used with -f"),
        ("create iamserviceaccount -f cluster.yaml --role-only", "--role-only cannot be used with -f"),
        ("create iamidentitymapping -f cluster.yaml --group a", "--group cannot be used with -f"),
        ("create cluster --name other --vpc-nat-mode single", "did you mean `Single`?"),
        ("create nodegroup --cluster shop --node-ami-family Ubuntu1804", "no images for any version"),
        ("create nodegroup --cluster shop --managed=false --spot", "takes `instancesDistribution` instead"),
        ("create nodegroup --cluster shop --name web", "already has a node group web"),
        ("create nodegroup --cluster shpo --name web", "no cluster shpo"),
        ("create addon --cluster shpo --name coredns", "no cluster shpo"),
        ("update addon --cluster shop --name aws-ebs-csi-driver", "has no add-on"),
        ("get nodegroup --cluster shop --name wbe", "it has ng-1, own, web"),
        ("delete nodegroup --cluster shop --name wbe --approve", "no node group wbe"),
        ("delete nodegroup --cluster shop --name web --approve", "cannot drain"),
        ("delete iamserviceaccount --cluster shop", "--name must be given"),
        ("delete addon --cluster shop --name nope", "has no add-on nope"),
        ("create nodegroup --cluster shop --version 1.30", "runs the cluster's version"),
        ("register cluster --name other", "EKS Connector"),
        ("delete cluster --name shop", "--yes"),
        ("delete cluster --name shpo --yes", "no cluster shpo"),
    ],
)
def test_a_command_that_cannot_do_as_told_fails_and_writes_nothing(eksact, line, complaint):
    eksact.file(cluster("other"))
    assert complaint in writes_nothing(eksact, line, code=1).stderr


@pytest.mark.parametrize(
    ("line", "field"),
    [
        ("create cluster --name shop --vpc-cidr 10.0.0.1/16", "vpc.cidr"),
        ("create nodegroup --cluster shop --managed=false --node-volume-type gp9", "nodeGroups[0].volumeType"),
    ],
)
def test_a_flags_bad_value_is_a_finding_in_the_report(eksact, line, field):
    report = writes_nothing(eksact, f"{line} -o json", code=1).json()
    assert report["cluster"] == {"name": "shop", "region": "us-west-2"}
    assert [(it["code"], it["subject"]) for it in report["findings"]] == [("invalid-value", field)]


def test_delete_nodegroup_previews_then_takes_only_the_missing_ones(eksact):
    config = cluster("shop", managedNodeGroups=[{"name": "ng-1"}])
    line = f"delete nodegroup -f {eksact.file(config)} --only-missing --exclude own --drain=false"
    assert "deletion of: web" in writes_nothing(eksact, line).stderr
    report = run(eksact, f"{line} --approve -o json").json()
    assert {item["kind"] for item in report["deleted"]} >= {"launch-template", "role"}
    assert set(groups(eksact)) == {"ng-1", "own"}
    assert addon(eksact, "eks-pod-identity-agent")["status"] == "ACTIVE"


def test_delete_cluster_leaves_nothing(eksact):
    run(eksact, "delete cluster shop --wait --force --disable-nodegroup-eviction --timeout 10m --yes")
    assert eksact.sandbox.inventory() == []
