"""eksctl's verbs on the parts of a cluster that need only AWS. Each effect is read back from the account."""

import json

import pytest

from harness.eks import Site, policy_arn
from harness.eksact import cluster

READ_S3, READ_TABLES = policy_arn("AmazonS3ReadOnlyAccess"), policy_arn("AmazonDynamoDBReadOnlyAccess")
SHOP = {"clusterName": "shop"}


@pytest.fixture(scope="module")
def site(start_module_sandbox):
    return Site(start_module_sandbox())


@pytest.fixture(scope="module")
def eksact(eksact_on, site):
    eksact = eksact_on(site.sandbox)
    flags = "--zones us-west-2a,us-west-2b -N 1 --support-type STANDARD --enable-node-repair --asg-access"
    run(eksact, f"create cluster --name shop {flags} --instance-selector-vcpus 2 --instance-selector-memory 4")
    return eksact


def run(eksact, line, *more, **options):
    return eksact.run(*line.split(), *more, "--sandbox", **options)


def listed(eksact, what):
    return run(eksact, f"get {what} -c shop -o json").json()


def file(eksact, **sections):
    return eksact.file(cluster("shop", **sections))


def control_plane(site):
    return site.eks.describe_cluster(name="shop")["cluster"]


def group(site):
    return site.eks.describe_nodegroup(**SHOP, nodegroupName="ng-1")["nodegroup"]


def policies(site, role):
    attached = site.iam.list_attached_role_policies(RoleName=role.split("/")[-1])["AttachedPolicies"]
    return {it["PolicyArn"] for it in attached}


def roles(site):
    return {it["id"] for it in site.sandbox.inventory("iam-role")}


def test_the_flags_of_create_cluster_reach_the_account(eksact, site):
    assert control_plane(site)["upgradePolicy"] == {"supportType": "STANDARD"}
    assert group(site)["nodeRepairConfig"]["enabled"]
    types = site.ec2.describe_instance_types(InstanceTypes=group(site)["instanceTypes"])["InstanceTypes"]
    assert {(it["VCpuInfo"]["DefaultVCpus"], it["MemoryInfo"]["SizeInMiB"]) for it in types} == {(2, 4096)}
    assert site.iam.list_role_policies(RoleName=group(site)["nodeRole"].split("/")[-1])["PolicyNames"]


def test_flags_amount_to_the_file_that_eksctl_would_make(eksact, site):
    def dry_run(flags):
        return run(eksact, f"create cluster {flags} --dry-run -o json").json()

    fargate = dry_run("--fargate")
    assert fargate["metadata"]["name"].startswith("cluster-") and "managedNodeGroups" not in fargate
    assert [it["namespace"] for it in fargate["fargateProfiles"][0]["selectors"]] == ["default", "kube-system"]
    assert dry_run("--enable-auto-mode")["autoModeConfig"] == {"enabled": True}
    placed = dry_run(f"--vpc-public-subnets {','.join(site.subnets)} -t g4dn.xlarge --install-nvidia-plugin=false")
    assert [it["id"] for it in placed["vpc"]["subnets"]["public"].values()] == sorted(site.subnets)
    assert placed["managedNodeGroups"][0]["installDevicePlugins"] is False


def test_tables_start_with_eksctls_columns(eksact):
    def head(line):
        return [it.strip() for it in run(eksact, f"get {line}").stdout.splitlines()[0].split("  ") if it.strip()]

    assert head("cluster shop")[:8] == [
        "NAME",
        "VERSION",
        "STATUS",
        "CREATED",
        "VPC",
        "SUBNETS",
        "SECURITYGROUPS",
        "PROVIDER",
    ]
    assert head("ng -c shop")[:7] == [
        "CLUSTER",
        "NODEGROUP",
        "STATUS",
        "CREATED",
        "MIN SIZE",
        "MAX SIZE",
        "DESIRED CAPACITY",
    ]
    assert head("addons -c shop")[:6] == ["NAME", "VERSION", "STATUS", "ISSUES", "IAMROLE", "UPDATE AVAILABLE"]
    assert [it["Name"] for it in run(eksact, "get clusters -A -o json").json()] == ["shop"]


def test_get_has_the_creation_time_and_the_newer_versions(eksact, site):
    assert listed(eksact, "ng")[0]["CreationTime"][:19] == f"{group(site)['createdAt']:%Y-%m-%dT%H:%M:%S}"
    offered = run(eksact, "utils describe-addon-versions -c shop --name coredns").json()["Addons"][0]["AddonVersions"]
    newest, older = (it["AddonVersion"] for it in offered[:2])
    run(eksact, f"update addon -c shop -n coredns --version {older}")
    (shown,) = listed(eksact, "addon -n coredns")
    assert (shown["Version"], shown["NewerVersion"], shown["Issues"]) == (older, newest, None)
    schema = run(eksact, f"utils describe-addon-configuration --name coredns --version {newest}").json()
    live = site.eks.describe_addon_configuration(addonName="coredns", addonVersion=newest)
    assert schema["configurationSchema"] == json.loads(live["configurationSchema"])
    (default,) = run(eksact, "utils describe-cluster-versions --default-only").json()["clusterVersions"]
    assert default["ClusterVersion"] == control_plane(site)["version"]
    assert "No health issues" in run(eksact, "utils nodegroup-health -c shop -n ng-1").stdout


def test_labels_and_update_limits_change_nothing_else_of_a_group(eksact, site):
    before = group(site)
    run(eksact, "set labels -c shop -n ng-1 -l tier=web,old=1")
    run(eksact, "unset labels -c shop -n ng-1 -l old")
    limit = {"maxUnavailablePercentage": 50}
    run(eksact, "update nodegroup -f", file(eksact, managedNodeGroups=[{"name": "ng-1", "updateConfig": limit}]))
    after = group(site)
    assert after["labels"] == before["labels"] | {"tier": "web"} == listed(eksact, "labels -n ng-1")[0]["Labels"]
    assert after["updateConfig"].items() >= limit.items()
    assert all(after[key] == before[key] for key in ["instanceTypes", "launchTemplate", "nodeRepairConfig"])


def test_a_fargate_profile_comes_and_goes(eksact, site):
    run(eksact, "create fargateprofile -c shop --name jobs --namespace jobs -l kind=batch")
    live = site.eks.describe_fargate_profile(**SHOP, fargateProfileName="jobs")["fargateProfile"]
    assert live["selectors"] == [{"namespace": "jobs", "labels": {"kind": "batch"}}]
    assert listed(eksact, "fargateprofile")[0]["selectors"] == live["selectors"]
    run(eksact, "delete fargateprofile -c shop --name jobs")
    assert site.eks.list_fargate_profiles(**SHOP)["fargateProfileNames"] == []


def test_an_access_entry_is_not_overwritten_and_anothers_is_not_deleted(eksact, site):
    ours, theirs = (site.iam.create_user(UserName=name)["User"]["Arn"] for name in ["ours", "theirs"])
    run(eksact, f"create accessentry -c shop --principal-arn {ours} --kubernetes-groups dev")
    assert "exists" in run(eksact, f"create accessentry -c shop --principal-arn {ours}", code=1).stderr
    assert listed(eksact, f"accessentry --principal-arn {ours}")[0]["kubernetesGroups"] == ["dev"]
    site.eks.create_access_entry(**SHOP, principalArn=theirs)
    assert "did not make" in run(eksact, f"delete accessentry -c shop --principal-arn {theirs}", code=1).stderr
    run(eksact, f"delete accessentry -c shop --principal-arn {group(site)['nodeRole']}", code=1)
    run(eksact, f"delete accessentry -c shop --principal-arn {ours}")
    left = set(site.eks.get_paginator("list_access_entries").paginate(**SHOP).search("accessEntries"))
    assert ours not in left and {theirs, group(site)["nodeRole"]} <= left


def test_an_association_keeps_its_role_through_an_update_and_takes_it_along(eksact, site):
    def live():
        (found,) = site.eks.list_pod_identity_associations(**SHOP)["associations"]
        return site.eks.describe_pod_identity_association(**SHOP, associationId=found["associationId"])["association"]

    account, before = "podidentityassociation -c shop --namespace shop --service-account-name app", roles(site)
    run(eksact, f"create {account} --permission-policy-arns {READ_S3} --well-known-policies autoscaler")
    role = live()["roleArn"]
    run(eksact, f"update {account} --disable-session-tags")
    assert (live()["roleArn"], live()["disableSessionTags"], policies(site, role)) == (role, True, {READ_S3})
    assert [it["RoleARN"] for it in listed(eksact, "podidentityassociation --namespace shop")] == [role]
    run(eksact, f"delete {account}")
    assert site.eks.list_pod_identity_associations(**SHOP)["associations"] == [] and roles(site) == before


def test_a_capability_comes_changes_and_goes_with_its_role(eksact, site):
    before = roles(site)
    run(eksact, f"create capability -c shop --name ack --type ACK --attach-policy-arns {READ_S3}")
    role = site.eks.describe_capability(**SHOP, capabilityName="ack")["capability"]["roleArn"]
    run(eksact, "update capability -c shop --name ack --tags team=a")
    assert policies(site, role) == {READ_S3}
    run(eksact, f"update capability -c shop --name ack --attach-policy-arns {READ_TABLES}")
    assert policies(site, role) == {READ_TABLES}
    (shown,) = listed(eksact, "capabilities")
    assert (shown["Status"], shown["tags"]) == ("ACTIVE", {"team": "a"})
    run(eksact, "delete capability -c shop --name ack")
    assert site.eks.list_capabilities(**SHOP)["capabilities"] == [] and roles(site) == before
    assert role not in site.eks.get_paginator("list_access_entries").paginate(**SHOP).search("accessEntries")


def test_an_identity_provider_comes_and_goes(eksact, site):
    provider = {"type": "oidc", "name": "staff", "issuerURL": "https://login.example.com", "clientID": "eks"}
    run(eksact, "associate identityprovider -f", file(eksact, identityProviders=[provider]))
    assert site.eks.list_identity_provider_configs(**SHOP)["identityProviderConfigs"][0]["name"] == "staff"
    assert listed(eksact, "identityprovider")[0]["ClientID"] == "eks"
    run(eksact, "disassociate identityprovider -c shop --name staff --type oidc")
    assert site.eks.list_identity_provider_configs(**SHOP)["identityProviderConfigs"] == []


def test_each_setting_of_the_control_plane_leaves_the_others(eksact, site):
    key = site.sandbox.client("kms").create_key()["KeyMetadata"]["Arn"]
    run(eksact, "utils update-cluster-logging -c shop --enable-types all --disable-types api,scheduler --approve=true")
    run(eksact, "utils update-cluster-logging -c shop --enable-types api --approve=false")
    run(eksact, "utils update-cluster-logging -c shop --disable-types audit --approve")
    run(eksact, "utils set-public-access-cidrs -c shop 127.0.0.0/8,203.0.113.0/24 --approve")
    run(eksact, "utils update-cluster-vpc-config -c shop --control-plane-egress-mode CUSTOMER_ROUTED --approve")
    run(eksact, "utils update-cluster-endpoints -c shop --private-access=true --public-access=true --approve")
    run(eksact, f"utils enable-secrets-encryption -c shop --key-arn {key} --encrypt-existing-secrets=false")
    run(eksact, "utils update-zonal-shift-config -c shop --enable-zonal-shift")
    components = file(eksact, kubeAPIServerConfig={"eventTTL": "30m"}, deletionProtection=True)
    run(eksact, "utils update-control-plane-component-config -f", components)

    live = control_plane(site)
    (logs,) = (it["types"] for it in live["logging"]["clusterLogging"] if it["enabled"])
    assert sorted(logs) == ["authenticator", "controllerManager"]
    assert sorted(live["resourcesVpcConfig"]["publicAccessCidrs"]) == ["127.0.0.0/8", "203.0.113.0/24"]
    assert live["resourcesVpcConfig"]["controlPlaneEgressMode"] == "CUSTOMER_ROUTED"
    assert live["encryptionConfig"][0]["provider"] == {"keyArn": key} and live["zonalShiftConfig"]["enabled"]
    assert live["kubeApiServerConfig"]["eventTtl"] == "30m" and not live.get("deletionProtection")


def test_subnets_give_public_addresses_again(eksact, site):
    subnet = group(site)["subnets"][0]
    site.ec2.modify_subnet_attribute(SubnetId=subnet, MapPublicIpOnLaunch={"Value": False})
    run(eksact, "utils update-legacy-subnet-settings -c shop")
    assert site.ec2.describe_subnets(SubnetIds=[subnet])["Subnets"][0]["MapPublicIpOnLaunch"]


def test_new_policies_for_an_addon_leave_its_roles_boundary(eksact, site):
    driver = {"name": "aws-efs-csi-driver", "attachPolicyARNs": [READ_S3], "permissionsBoundary": READ_S3}
    eksact.apply(cluster("shop", iam={"withOIDC": True}, addons=[driver]))
    run(eksact, f"update addon -c shop -n aws-efs-csi-driver --attach-policy-arn {READ_TABLES}")
    role = site.eks.describe_addon(**SHOP, addonName=driver["name"])["addon"]["serviceAccountRoleArn"]
    boundary = site.iam.get_role(RoleName=role.split("/")[-1])["Role"]["PermissionsBoundary"]["PermissionsBoundaryArn"]
    assert (policies(site, role), boundary) == ({READ_TABLES}, READ_S3)


def test_an_addon_goes_with_its_role_and_an_essential_one_only_if_accepted(eksact, site):
    def installed():
        return set(site.eks.get_paginator("list_addons").paginate(**SHOP).search("addons"))

    before, driver = roles(site), "aws-ebs-csi-driver"
    run(
        eksact,
        f"create addon -c shop -n {driver} --auto-apply-pod-identity-associations --namespace-config namespace=s",
    )
    (shown,) = listed(eksact, f"addon -n {driver}")
    assert shown["NamespaceConfig"] == {"namespace": "s"} and len(shown["PodIdentityAssociations"]) == 1
    run(eksact, f"delete addon -c shop -n {driver}")
    run(eksact, "delete addon -c shop -n metrics-server")
    assert "addon-in-use:coredns" in run(eksact, "delete addon -c shop -n coredns", code=1).stderr
    assert roles(site) == before and installed() & {driver, "metrics-server", "coredns"} == {"coredns"}


def test_auto_mode_is_turned_on_from_the_file(eksact, site):
    run(eksact, "update auto-mode-config -f", file(eksact, autoModeConfig={"enabled": True}))
    assert control_plane(site)["computeConfig"]["enabled"]


def test_a_flag_without_effect_is_noted_and_the_command_goes_on(eksact):
    result = run(eksact, "scale ng -c shop -n ng-1 -M 3 --wait=false --cfn-role-arn x -v 0 -C false")
    assert "--wait has no effect" in result.stderr and "does not use CloudFormation" in result.stderr
    assert listed(eksact, "ng")[0]["MaxSize"] == 3


def test_nothing_that_the_verbs_made_outlives_the_cluster(eksact, site):
    run(eksact, "create capability -c shop --name kro --type KRO")
    run(eksact, "delete cluster shop --yes")
    assert [it for it in site.sandbox.inventory() if "eksact" in json.dumps(it) or it["kind"].startswith("eks-")] == []


def test_a_profile_that_does_not_exist_is_not_taken_for_a_missing_region(offline):
    assert "absent" in offline.run("get", "clusters", "--profile", "absent", code=1).stderr


def test_version_and_completion_need_no_account(offline):
    version = offline.run("version").stdout.strip()
    assert offline.run("--version").stdout.split() == ["eksact", version]
    assert offline.run("version", "-o", "json").json()["Version"] == version
    assert offline.run("completion", "bash").stdout == offline.run("completions", "bash").stdout
    assert offline.run("utils", "schema").stdout == offline.run("schema").stdout
