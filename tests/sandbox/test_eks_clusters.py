"""The EKS API's rules for clusters, updates, access entries and tags."""

import time
import uuid

import pytest

from harness.eks import Cluster, Site, once_propagated
from harness.sandbox import eventually, refused

ADMIN = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"
INVALID, BUSY = "InvalidParameterException", "ResourceInUseException"


@pytest.fixture(scope="module")
def site(start_module_sandbox):
    return Site(start_module_sandbox(seed=1))


@pytest.fixture(scope="module")
def cluster(site):
    return site.cluster("shared")


def test_a_cluster_comes_and_goes_with_its_interfaces_and_group(sandbox):
    site = Site(sandbox)
    before = sandbox.inventory()
    request = site.request("demo", clientRequestToken=str(uuid.uuid4()))
    created = once_propagated(site.eks.create_cluster, **request)["cluster"]
    assert created["status"] == "CREATING" and "endpoint" not in created
    assert site.eks.create_cluster(**request)["cluster"] == created
    with refused(BUSY, "already exists"):
        site.eks.create_cluster(**site.request("demo"))

    live = eventually(lambda: (it := Cluster(site, "demo").describe())["status"] == "ACTIVE" and it)
    assert live["endpoint"].startswith("https://127.0.0.1:")
    assert live["kubernetesNetworkConfig"]["serviceIpv4Cidr"] == "172.20.0.0/16"
    assert len(site.interfaces("description", "Amazon EKS demo")) == 2
    with refused("DependencyViolation"):
        site.ec2.delete_security_group(GroupId=live["resourcesVpcConfig"]["clusterSecurityGroupId"])

    assert site.eks.delete_cluster(name="demo")["cluster"]["status"] == "DELETING"
    eventually(lambda: not site.eks.list_clusters()["clusters"])
    assert sandbox.inventory() == before


def test_the_cluster_group_survives_while_something_uses_it(site):
    group = site.cluster("leaky").describe()["resourcesVpcConfig"]["clusterSecurityGroupId"]
    site.ec2.create_network_interface(SubnetId=site.subnets[0], Groups=[group])
    site.eks.delete_cluster(name="leaky")
    eventually(lambda: {"kind": "eks-cluster", "id": "leaky"} not in site.sandbox.inventory())
    assert site.ec2.describe_security_groups(GroupIds=[group])["SecurityGroups"]


def test_bad_requests_make_no_cluster(site, cluster):
    bare, untrusting = site.role("eks"), site.role("ec2", "AmazonEKSClusterPolicy")
    closed = {"subnetIds": site.subnets, "endpointPublicAccess": False}
    for saying, options in [
        ("two different AZs", {"resourcesVpcConfig": {"subnetIds": site.subnets[:1]}}),
        ("cannot both be false", {"resourcesVpcConfig": closed}),
        ("unsupported Kubernetes version", {"version": "1.27"}),
        ("overlaps", {"kubernetesNetworkConfig": {"serviceIpv4Cidr": "10.0.0.0/20"}}),
        ("no IPv6 CIDR", {"kubernetesNetworkConfig": {"ipFamily": "ipv6"}}),
        ("extended support", {"version": "1.30", "upgradePolicy": {"supportType": "STANDARD"}}),
        ("Managed Policies", {"roleArn": bare}),
        ("trusted entity", {"roleArn": untrusting}),
        ("Auto Mode", {"computeConfig": {"enabled": True}}),
    ]:
        with refused(INVALID, saying):
            once_propagated(site.eks.create_cluster, **site.request("bad", **options))
    with refused("ResourceNotFoundException"):
        site.eks.describe_cluster(name="bad")


def test_a_new_role_is_unknown_to_eks_at_first(start_sandbox):
    site = Site(start_sandbox(faults=["slow=iam:CreateRole:1h"]))
    with refused(INVALID, "does not exist"):
        site.eks.create_cluster(**site.request("demo"))


def offered(sandbox):
    pages = sandbox.client("eks").get_paginator("describe_cluster_versions").paginate()
    return {it["clusterVersion"]: it for it in pages.search("clusterVersions[]")}


@pytest.mark.parametrize(
    ("date", "extended", "standard", "default"),
    [
        ("2026-02-01", "1.29 1.30 1.31", "1.32 1.33 1.34 1.35", "1.34"),
        ("2026-12-01", "1.32 1.33", "1.34 1.35 1.36", "1.36"),
        ("2026-12-02", "1.32 1.33 1.34", "1.35 1.36", "1.36"),
        ("2040-01-01", "", "1.36", "1.36"),
    ],
)
def test_versions_follow_the_date(start_sandbox, date, extended, standard, default):
    site = Site(start_sandbox(date=date))
    versions = offered(site.sandbox)
    expected = dict.fromkeys(extended.split(), "EXTENDED_SUPPORT") | dict.fromkeys(standard.split(), "STANDARD_SUPPORT")
    assert {name: it["versionStatus"] for name, it in versions.items()} == expected
    assert [name for name, it in versions.items() if it["defaultVersion"]] == [default]
    for name in {"1.31", "1.36"} - versions.keys():
        with refused(INVALID, "unsupported Kubernetes version"):
            site.eks.create_cluster(**site.request("other"), version=name)
    assert site.cluster("demo").describe()["version"] == default


def test_with_no_date_the_versions_are_todays(start_sandbox, monkeypatch):
    monkeypatch.delenv("EKSACT_SANDBOX_DATE")
    earliest = time.time()
    versions = offered(start_sandbox())
    assert "1.36" in versions
    for it in versions.values():
        end = it["endOfStandardSupportDate"].timestamp()
        assert end > earliest if it["versionStatus"] == "STANDARD_SUPPORT" else end <= time.time()


def test_updates_are_of_one_kind_one_at_a_time_and_never_idle(site):
    cluster = site.cluster("updated")
    audit = {"clusterLogging": [{"types": ["audit"], "enabled": True}]}
    with refused(INVALID, "Only one type of update"):
        cluster.update(logging=audit, deletionProtection=True)
    assert cluster.update(logging=audit)["status"] == "Successful"
    assert cluster.describe()["logging"]["clusterLogging"][0] == audit["clusterLogging"][0]
    with refused(INVALID, "No changes needed"):
        cluster.update(logging=audit)
    with refused(INVALID, "already at the desired configuration"):
        cluster.update(resourcesVpcConfig={"endpointPublicAccess": True})

    cluster.update(deletionProtection=True)
    with refused("InvalidRequestException", "deletion protection"):
        site.eks.delete_cluster(name="updated")

    site.sandbox.fault("slow=eks:UpdateClusterConfig:1h")
    site.eks.update_cluster_config(name="updated", deletionProtection=False)
    site.sandbox.fault("clear")
    assert cluster.describe()["status"] == "ACTIVE"
    with refused(BUSY, "in progress"):
        cluster.update(resourcesVpcConfig={"endpointPrivateAccess": True})
    with refused(BUSY, "in progress"):
        cluster.start_group("web")


def test_an_upgrade_takes_one_step_after_its_groups_and_insights(site):
    cluster = site.cluster("old", version="1.32")
    cluster.add_group("web")

    def upgrade(version, **options):
        return cluster.finish(site.eks.update_cluster_version(name="old", version=version, **options))

    with refused(INVALID, "from 1.32 to 1.34"):
        upgrade("1.34")
    assert upgrade("1.33")["status"] == "Successful"
    with refused(INVALID, "must be updated to match"):
        upgrade("1.34")
    assert cluster.roll_group("web")["status"] == "Successful"
    assert cluster.group("web")["version"] == "1.33"

    site.sandbox.control("eks/insight", cluster="old", name="Deprecated APIs", status="ERROR", reason="In use.")
    errors = {"statuses": ["ERROR"], "categories": ["UPGRADE_READINESS"]}
    [insight] = site.eks.list_insights(clusterName="old", filter=errors)["insights"]
    assert site.eks.describe_insight(clusterName="old", id=insight["id"])["insight"]["kubernetesVersion"] == "1.34"
    with refused("InvalidRequestException", "Deprecated APIs"):
        upgrade("1.34")
    upgrade("1.34", force=True)
    assert upgrade("1.33")["type"] == "VersionRollback"


def test_under_the_guides_reading_groups_trail_by_three_and_catch_up_in_one_roll(sandbox):
    site = Site(sandbox)
    cluster = site.cluster(version="1.30")
    cluster.add_group("web", 3, updateConfig={"maxUnavailable": 1})
    sandbox.control("eks/trailing-groups", allowed=True)
    for version in ("1.31", "1.32", "1.33"):
        cluster.finish(site.eks.update_cluster_version(name="demo", version=version))
    with refused(INVALID, "must be updated to match cluster version 1.33"):
        site.eks.update_cluster_version(name="demo", version="1.34", force=True)
    assert cluster.roll_group("web", version="1.33")["status"] == "Successful"

    # A surge of two, and then the third node.
    chain = [wait["action"].split(":")[1] for wait in sandbox.control("floor")["upgrade"]["chain"]]
    roll = ["UpdateNodegroupVersion"] + ["RunInstances", "NodeBoot"] * 2 + ["AfterDrain"] * 3
    assert chain == ["UpdateClusterVersion"] * 3 + roll


def test_a_rollback_comes_after_groups_and_add_ons_and_within_seven_days(sandbox):
    site = Site(sandbox)
    cluster = site.cluster(version="1.33", bootstrapSelfManagedAddons=False)

    def move(version, **options):
        return cluster.finish(site.eks.update_cluster_version(name="demo", version=version, **options))

    def readiness():
        found = site.eks.list_insights(clusterName="demo", filter={"categories": ["ROLLBACK_READINESS"]})["insights"]
        return {it["name"]: it["insightStatus"]["status"] for it in found}

    assert readiness() == {}
    with refused(INVALID, "from 1.33 to 1.32"):
        move("1.32", force=True)
    move("1.34")
    assert set(readiness().values()) == {"PASSING"}
    cluster.add_group("web")
    cluster.add_addon("kube-proxy")
    assert readiness()["Kubelet version skew"] == readiness()["kube-proxy version skew"] == "ERROR"
    with refused(INVALID, "must be updated to match cluster version 1.33"):
        move("1.33", force=True)
    with refused(INVALID, "must be from 1.34"):
        cluster.roll_group("web", version="1.33")
    sandbox.control("eks/group-rollback", allowed=True)
    with refused(INVALID, "must be from 1.33"):
        cluster.roll_group("web", version="1.32")
    assert cluster.roll_group("web", version="1.33")["status"] == "Successful"
    with refused("InvalidRequestException", "The rollback insight"):
        move("1.33")
    with refused(INVALID, "from 120 to 10080"):
        move("1.33", rollbackConfig={"timeoutMinutes": 119})
    assert move("1.33", force=True, rollbackConfig={"timeoutMinutes": 120})["type"] == "VersionRollback"
    assert readiness() == {}

    upgrade = move("1.34")
    sandbox.control("eks/age-updates", cluster="demo", hours=167)
    assert readiness()
    sandbox.control("eks/age-updates", cluster="demo", hours=1)
    assert (upgrade["createdAt"] - cluster.finish({"update": upgrade})["createdAt"]).total_seconds() == 168 * 3600
    assert readiness() == {}
    with refused(INVALID, "from 1.34 to 1.33"):
        move("1.33", force=True)


def test_authentication_modes_move_one_way(site):
    cluster = site.cluster("legacy", accessConfig={})
    with refused("InvalidRequestException", "authentication mode"):
        site.eks.list_access_entries(clusterName="legacy")
    with refused(INVALID, "from CONFIG_MAP to API"):
        cluster.update(accessConfig={"authenticationMode": "API"})
    cluster.update(accessConfig={"authenticationMode": "API_AND_CONFIG_MAP"})
    creator = site.sandbox.client("sts").get_caller_identity()["Arn"]
    assert site.eks.list_access_entries(clusterName="legacy", associatedPolicyArn=ADMIN)["accessEntries"] == [creator]
    with refused(INVALID):
        cluster.update(accessConfig={"authenticationMode": "CONFIG_MAP"})


def test_access_entries_keep_to_their_type(site, cluster):
    eks, entry = site.eks, {"clusterName": "shared", "principalArn": site.role("ec2", path="/team/")}
    with refused(INVALID, "invalid principal"):
        eks.create_access_entry(**entry | {"principalArn": entry["principalArn"] + "x"})
    with refused(INVALID, "cannot start with"):
        once_propagated(eks.create_access_entry, **entry, kubernetesGroups=["system:masters"])
    with refused(INVALID, "no username or groups"):
        eks.create_access_entry(**entry, type="EC2_LINUX", kubernetesGroups=["team"])
    made = eks.create_access_entry(**entry, type="EC2_WINDOWS")["accessEntry"]
    assert "eks:kube-proxy-windows" in made["kubernetesGroups"]
    with refused(BUSY, "already in use"):
        eks.create_access_entry(**entry)
    with refused(INVALID, "STANDARD"):
        eks.associate_access_policy(**entry, policyArn=ADMIN, accessScope={"type": "cluster"})
    eks.delete_access_entry(**entry)
    with refused("ResourceNotFoundException"):
        eks.describe_access_entry(**entry)


def test_tags_are_added_and_removed(site, cluster):
    arn = cluster.describe()["arn"]
    site.eks.tag_resource(resourceArn=arn, tags={"a": "1", "b": "2", "c": "3"})
    site.eks.untag_resource(resourceArn=arn, tagKeys=["a"])
    site.eks.untag_resource(resourceArn=arn, tagKeys=["b", "absent"])
    assert site.eks.list_tags_for_resource(resourceArn=arn)["tags"] == cluster.describe()["tags"] == {"c": "3"}
    with refused("BadRequestException", "aws:"):
        site.eks.tag_resource(resourceArn=arn, tags={"aws:x": "1"})
    with refused("NotFoundException"):
        site.eks.list_tags_for_resource(resourceArn=arn + "x")


def test_fargate_profiles_are_private_and_block_deletion(site, cluster):
    role = site.role("eks-fargate-pods")
    profile = {"clusterName": "shared", "fargateProfileName": "jobs"}
    request = {**profile, "podExecutionRoleArn": role, "selectors": [{"namespace": "jobs"}]}
    once_propagated(site.eks.create_access_entry, clusterName="shared", principalArn=role, type="FARGATE_LINUX")
    with refused(INVALID, "not a private subnet"):
        site.eks.create_fargate_profile(**request)
    site.eks.create_fargate_profile(**request, subnets=[site.subnet("10.0.200.0/24", public=False)])
    with refused(BUSY, "Fargate"):
        site.eks.delete_cluster(name="shared")
    eventually(lambda: site.eks.describe_fargate_profile(**profile)["fargateProfile"]["status"] == "ACTIVE")
    site.eks.delete_fargate_profile(**profile)
    eventually(lambda: not site.eks.list_fargate_profiles(clusterName="shared")["fargateProfileNames"])


def test_add_ons_have_closed_schemas_and_versions_that_fit(site, cluster):
    [offer] = site.eks.describe_addon_versions(addonName="vpc-cni", kubernetesVersion="1.34")["addons"]
    assert [it["addonVersion"][:5] for it in offer["addonVersions"]] == ["v1.23", "v1.21", "v1.20"]
    for values in [{"env": {"CLUSTER_NAME": "x"}}, {"env": {"WARM_IP_TARGET": 1}}, {"image": {"tag": "v1"}}]:
        with refused(INVALID, "schema validation failed"):
            cluster.add_addon("vpc-cni", values)
    with refused(INVALID, "not supported"):
        cluster.add_addon("kube-proxy", addonVersion="v1.29.15-eksbuild.16")

    assert cluster.add_addon("kube-proxy", configurationValues="mode: ipvs")["status"] == "ACTIVE"
    site.sandbox.control("eks/addon-version", name="kube-proxy", version="v1.34.9-eksbuild.1")
    started = site.eks.update_addon(clusterName="shared", addonName="kube-proxy", addonVersion="v1.34.9-eksbuild.1")
    with refused("ResourceNotFoundException"):
        site.eks.describe_update(name="shared", updateId=started["update"]["id"])
    assert cluster.finish(started, addonName="kube-proxy")["status"] == "Successful"
    assert cluster.addon("kube-proxy")["addonVersion"] == "v1.34.9-eksbuild.1"


def test_a_schema_that_the_sandbox_does_not_know_refuses_nothing_and_a_gap_says_whose_it_is(site, cluster):
    assert cluster.add_addon("aws-efs-csi-driver", {"controller": {"enableMetrics": True}})["status"] == "DEGRADED"
    cluster.remove_addon("aws-efs-csi-driver")
    with refused(INVALID, "sandbox"):
        cluster.add_addon("aws-guardduty-agent")


def test_adot_needs_cert_manager_to_run(site):
    def issues():
        addon = cluster.add_addon("adot")
        cluster.remove_addon("adot")
        return addon["status"], [it["code"] for it in addon["health"]["issues"]]

    cluster = site.cluster("traced")
    assert issues() == ("CREATE_FAILED", ["K8sResourceNotFound"])
    cluster.add_addon("cert-manager")
    assert issues() == ("CREATE_FAILED", ["AdmissionRequestDenied"])
    cluster.add_group("web")
    assert issues() == ("ACTIVE", [])


def test_an_add_on_owns_its_pod_identity_association(site, cluster):
    link = {"serviceAccount": "ebs-csi-controller-sa", "roleArn": site.role("pods.eks")}
    addon = cluster.add_addon("aws-ebs-csi-driver", podIdentityAssociations=[link])
    assert addon["status"] == "DEGRADED" and addon["health"]["issues"][0]["code"] == "InsufficientNumberOfReplicas"
    [association] = site.eks.list_pod_identity_associations(clusterName="shared")["associations"]
    assert association["ownerArn"] == addon["addonArn"]
    with refused(BUSY):
        site.eks.create_pod_identity_association(clusterName="shared", namespace="kube-system", **link)
    cluster.remove_addon("aws-ebs-csi-driver")
    assert site.eks.list_pod_identity_associations(clusterName="shared")["associations"] == []


def test_add_ons_go_to_the_namespace_asked_for(site, cluster):
    pages = site.eks.get_paginator("describe_addon_versions").paginate(owners=["community"], types=["networking"])
    assert list(pages.search("addons[].defaultNamespace")) == ["external-dns"]
    assert (
        cluster.add_addon("external-dns", namespaceConfig={"namespace": "dns"})["namespaceConfig"]["namespace"] == "dns"
    )


def test_a_cluster_has_one_identity_provider(site, cluster):
    oidc = {"identityProviderConfigName": "sso", "issuerUrl": "https://sso.example", "clientId": "kubernetes"}
    config = {"clusterName": "shared", "identityProviderConfig": {"type": "oidc", "name": "sso"}}
    cluster.finish(site.eks.associate_identity_provider_config(clusterName="shared", oidc=oidc))
    live = site.eks.describe_identity_provider_config(**config)["identityProviderConfig"]["oidc"]
    assert live["status"] == "ACTIVE" and oidc.items() <= live.items()
    with refused(BUSY, "one OIDC identity provider"):
        site.eks.associate_identity_provider_config(clusterName="shared", oidc=oidc)
    cluster.finish(site.eks.disassociate_identity_provider_config(**config))
    assert site.eks.list_identity_provider_configs(clusterName="shared")["identityProviderConfigs"] == []


def test_encryption_needs_a_real_key_and_is_for_good(site, cluster):
    def associate(key):
        config = [{"resources": ["secrets"], "provider": {"keyArn": key}}]
        return cluster.finish(site.eks.associate_encryption_config(clusterName="shared", encryptionConfig=config))

    key = site.sandbox.client("kms").create_key()["KeyMetadata"]["Arn"]
    with refused("InvalidRequestException"):
        associate(key.replace("us-west-2", "us-east-1"))
    associate(key)
    assert cluster.describe()["encryptionConfig"][0]["provider"]["keyArn"] == key
    with refused(INVALID, "already enabled"):
        associate(key)


def test_tiers_and_component_settings_are_kept(cluster):
    cluster.update(controlPlaneScalingConfig={"tier": "tier-xl"})
    cluster.update(kubeApiServerConfig={"eventTtl": "30m"})
    with refused(INVALID, "single-unit"):
        cluster.update(kubeApiServerConfig={"eventTtl": "1h30m"})
    live = cluster.describe()
    assert (live["controlPlaneScalingConfig"], live["kubeApiServerConfig"]["eventTtl"]) == (
        {"tier": "tier-xl"},
        "30m",
    )


def test_auto_mode_is_all_or_nothing(site):
    whole = site.auto_mode()
    for saying, options in [
        ("fully enabled", {"storageConfig": {"blockStorage": {"enabled": False}}}),
        ("fully enabled", {"storageConfig": {}}),
        ("bootstrapSelfManagedAddons", {"bootstrapSelfManagedAddons": True}),
        ("authentication modes", {"accessConfig": {}}),
        ("nodeRoleArn", {"computeConfig": {"enabled": True, "nodePools": ["system"]}}),
        ("AmazonEKSComputePolicy", {"roleArn": site.role("eks", "AmazonEKSClusterPolicy")}),
    ]:
        with refused(INVALID, saying):
            once_propagated(site.eks.create_cluster, **site.request("auto", **whole | options))
    assert site.cluster("auto", **whole).describe()["computeConfig"] == whole["computeConfig"]
    entry = site.eks.describe_access_entry(clusterName="auto", principalArn=whole["computeConfig"]["nodeRoleArn"])
    assert entry["accessEntry"]["type"] == "EC2"


def test_an_absent_auto_mode_switch_is_off_on_creation_but_not_in_an_update(site):
    two = {"computeConfig": {"enabled": False}, "storageConfig": {"blockStorage": {"enabled": False}}}
    site.cluster("manual", **two)
    with refused(INVALID, "fully disabled"):
        site.eks.update_cluster_config(name="manual", **two)


def test_planted_clusters_fill_pages_but_not_the_quota(sandbox):
    sandbox.control("eks/plant-clusters", count=200)
    site = Site(sandbox)
    site.cluster()
    names = list(site.eks.get_paginator("list_clusters").paginate().search("clusters[]"))
    assert len(names) == 201 and Cluster(site, names[-1]).describe()["status"] == "ACTIVE"
