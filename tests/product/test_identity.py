"""Roles for pods and add-ons, and identity providers, as IAM and EKS show them."""

import json

from harness.eks import Site, once_propagated, policy_arn
from harness.eksact import cluster
from harness.pods import addon, unwrapped
from harness.sandbox import eventually

READ_S3, READ_TABLES = policy_arn("AmazonS3ReadOnlyAccess"), policy_arn("AmazonDynamoDBReadOnlyAccess")
CNI_POLICY = policy_arn("AmazonEKS_CNI_Policy")
DOCUMENT = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sqs:SendMessage", "Resource": "*"}]}
EBS, AGENT = "aws-ebs-csi-driver", "eks-pod-identity-agent"
STAFF = {"type": "oidc", "name": "staff", "issuerURL": "https://login.example.com", "clientID": "kubernetes"}


def account(name="app", **fields):
    return {"metadata": {"name": name, "namespace": "shop"}, "attachPolicyARNs": [READ_S3], **fields}


def issuer(sandbox):
    return sandbox.client("eks").describe_cluster(name="test")["cluster"]["identity"]["oidc"]["issuer"]


def providers(sandbox):
    return [it["Arn"] for it in sandbox.client("iam").list_open_id_connect_providers()["OpenIDConnectProviderList"]]


def role(sandbox, name_or_arn):
    """The role, with its policies."""
    iam, named = sandbox.client("iam"), {"RoleName": name_or_arn.split("/")[-1]}
    found = iam.get_role(**named)["Role"]
    attached = iam.get_paginator("list_attached_role_policies").paginate(**named).search("AttachedPolicies[].PolicyArn")
    names = iam.get_paginator("list_role_policies").paginate(**named).search("PolicyNames[]")
    inline = {name: iam.get_role_policy(**named, PolicyName=name)["PolicyDocument"] for name in names}
    return {**found, "attached": set(attached), "inline": inline, "trust": found["AssumeRolePolicyDocument"]}


def role_names(sandbox):
    return set(sandbox.client("iam").get_paginator("list_roles").paginate().search("Roles[].RoleName"))


def associations(sandbox):
    eks = sandbox.client("eks")
    pages = eks.get_paginator("list_pod_identity_associations").paginate(clusterName="test")
    ids = pages.search("associations[].associationId")
    found = [eks.describe_pod_identity_association(clusterName="test", associationId=it)["association"] for it in ids]
    return {f"{it['namespace']}/{it['serviceAccount']}": it for it in found}


def kept(plan):
    return {it["name"] for it in plan["unlisted"]}


def test_a_service_accounts_role_follows_the_file_and_keeps_its_arn(eksact, sandbox):
    boundary = policy_arn("ReadOnlyAccess")
    full = account(
        roleName="shop-app",
        attachPolicy=DOCUMENT,
        wellKnownPolicies={"externalDNS": True},
        permissionsBoundary=boundary,
        subjectPattern="app-*",
        tags={"team": "shop"},
    )
    assert "set iam.withOIDC: true" in eksact.refusal(cluster(iam={"serviceAccounts": [full]}))
    config = cluster(iam={"withOIDC": True, "serviceAccounts": [full, account("worker", roleName="shop-worker")]})
    assert "ServiceAccount/shop/app" in str(eksact.plan(config)["skipped"])
    eksact.apply(config)

    [provider], host, first = providers(sandbox), issuer(sandbox).removeprefix("https://"), role(sandbox, "shop-app")
    [statement] = first["trust"]["Statement"]
    assert provider.endswith(host) and statement["Principal"] == {"Federated": provider}
    assert statement["Condition"] == {
        "StringEquals": {f"{host}:aud": "sts.amazonaws.com"},
        "StringLike": {f"{host}:sub": "system:serviceaccount:shop:app-*"},
    }
    assert (first["attached"], first["inline"].keys()) == ({READ_S3}, {"attachPolicy", "externalDNS"})
    assert first["PermissionsBoundary"]["PermissionsBoundaryArn"] == boundary
    assert {"Key": "team", "Value": "shop"} in first["Tags"]
    assert eksact.changes(config) == []
    assert eksact.changes(cluster(), "--prune") == []

    smaller = cluster(iam={"serviceAccounts": [account(attachPolicyARNs=[READ_TABLES])]})
    assert kept(eksact.plan(smaller)) == {"service-account:shop/worker"}
    eksact.apply(smaller, "--prune")
    now = role(sandbox, "shop-app")
    assert (now["RoleId"], now["attached"], now["inline"]) == (first["RoleId"], {READ_TABLES}, {})
    assert now["trust"]["Statement"][0]["Condition"]["StringEquals"][f"{host}:sub"] == "system:serviceaccount:shop:app"
    assert "shop-worker" not in role_names(sandbox)
    assert "cannot be renamed" in eksact.refusal(cluster(iam={"serviceAccounts": [account(roleName="other")]}))
    assert [call["operation"] for call in sandbox.calls()].count("ListOpenIDConnectProviders") == 1, "the test's own"

    eksact.destroy()
    assert sandbox.inventory() == []


def test_destroy_finds_the_oidc_provider_of_a_cluster_that_is_gone(eksact, sandbox):
    eksact.apply(cluster(iam={"withOIDC": True}))
    eks = sandbox.client("eks")
    eks.delete_cluster(name="test")
    eventually(lambda: not eks.list_clusters()["clusters"])

    eksact.destroy()
    assert providers(sandbox) == [] and sandbox.inventory() == []


def test_an_oidc_provider_is_pruned_only_if_it_is_ours_and_turned_off(eksact, sandbox):
    eksact.apply(cluster())
    eksact.apply(cluster(iam={"withOIDC": True}))
    assert "serviceAccountRoleArn" not in addon(sandbox, "vpc-cni")
    off = cluster(iam={"withOIDC": False})
    assert eksact.changes(off) == []
    eksact.apply(off, "--prune")
    assert providers(sandbox) == []

    iam = sandbox.client("iam")
    theirs = iam.create_open_id_connect_provider(Url=issuer(sandbox), ClientIDList=["sts.amazonaws.com"])
    eksact.apply(cluster(iam={"serviceAccounts": [account(roleName="shop-app")]}))
    assert theirs["OpenIDConnectProviderArn"] in json.dumps(role(sandbox, "shop-app")["trust"])
    eksact.destroy()
    assert providers(sandbox) == [theirs["OpenIDConnectProviderArn"]]


def test_add_ons_get_roles_that_a_partial_file_leaves_alone(eksact, sandbox):
    def role_of(name):
        return role(sandbox, addon(sandbox, name)["serviceAccountRoleArn"])

    config = cluster(iam={"withOIDC": True}, addons=[{"name": EBS}], managedNodeGroups=[{"name": "web"}])
    eksact.apply(config)
    assert role_of("vpc-cni")["attached"] == {CNI_POLICY}
    [statement] = role_of("vpc-cni")["trust"]["Statement"]
    assert "system:serviceaccount:kube-system:aws-node" in json.dumps(statement)
    assert "CreateAddon" not in [it["operation"] for it in sandbox.writes() if it["error"] and "vpc-cni" in str(it)]
    assert role_of(EBS)["attached"] == {policy_arn("service-role/AmazonEBSCSIDriverPolicy")}
    [nodes] = [name for name in role_names(sandbox) if "web" in name]
    assert CNI_POLICY not in role(sandbox, nodes)["attached"]
    assert eksact.changes(config) == []

    sandbox.client("iam").detach_role_policy(RoleName=role_of("vpc-cni")["RoleName"], PolicyArn=CNI_POLICY)
    eksact.apply(cluster(addons=[{"name": EBS, "attachPolicyARNs": [READ_S3], "attachPolicy": DOCUMENT}]))
    assert role_of("vpc-cni")["attached"] == {CNI_POLICY}
    assert (role_of(EBS)["attached"], role_of(EBS)["inline"]) == ({READ_S3}, {"attachPolicy": DOCUMENT})
    for partial in (cluster(), cluster(addons=[{"name": EBS}]), cluster(iam={"withOIDC": False})):
        assert eksact.changes(partial, "--prune") == []

    for_cni = {"metadata": {"name": "aws-node", "namespace": "kube-system"}, "attachPolicyARNs": [CNI_POLICY]}
    assert ("update", "addon", "vpc-cni") in eksact.changes(cluster(iam={"serviceAccounts": [for_cni]}))
    for_ebs = role_of(EBS)["RoleName"]
    eksact.apply(cluster(addons=[]), "--prune")
    assert for_ebs not in role_names(sandbox)
    eksact.destroy()
    assert sandbox.inventory() == []


def test_the_cnis_role_is_made_before_the_cluster_and_can_do_nothing_until_it_trusts_its_issuer(eksact, sandbox):
    cni = {"name": "vpc-cni", "attachPolicyARNs": [CNI_POLICY], "attachPolicy": DOCUMENT}
    config = cluster(iam={"withOIDC": True, "serviceAccounts": [account(roleOnly=True)]}, addons=[cni])
    eksact.plan(config, "--out", "saved.json")
    # The saved plan goes on from before the issuer is known, and from after.
    for action in ("eks:CreateCluster", "iam:CreateOpenIDConnectProvider"):
        sandbox.fault(f"deny={action}")
        assert action in eksact.apply(config, "--plan", "saved.json", "--skip-preflight", code=1).stderr
        sandbox.fault("clear")
        [name] = [it for it in role_names(sandbox) if "vpc-cni" in it]
        assert (role(sandbox, name)["attached"], role(sandbox, name)["inline"]) == (set(), {})

    wider = {**config, "addons": [{**cni, "attachPolicyARNs": [CNI_POLICY, READ_S3]}]}
    assert "not approved" in eksact.apply(wider, "--plan", "saved.json", code=1).stderr
    eksact.apply(config, "--plan", "saved.json")
    made = role(sandbox, addon(sandbox, "vpc-cni")["serviceAccountRoleArn"])
    assert (made["RoleName"], made["attached"], made["inline"]) == (name, {CNI_POLICY}, {"attachPolicy": DOCUMENT})
    assert [it["Principal"] for it in made["trust"]["Statement"]] == [{"Federated": providers(sandbox)[0]}]
    assert eksact.changes(config) == []


def test_add_ons_get_roles_through_pod_identity(eksact, sandbox):
    own = {"serviceAccountName": "ebs-csi-controller-sa", "permissionPolicyARNs": [READ_S3]}
    config = cluster(
        addonsConfig={"autoApplyPodIdentityAssociations": True},
        addons=[{"name": EBS, "podIdentityAssociations": [own]}],
        managedNodeGroups=[{"name": "web"}],
    )
    eksact.apply(config)
    roles = {name: role(sandbox, it["roleArn"]) for name, it in associations(sandbox).items()}
    assert {name: it["attached"] for name, it in roles.items()} == {
        "kube-system/aws-node": {CNI_POLICY},
        "kube-system/ebs-csi-controller-sa": {READ_S3},
    }
    assert addon(sandbox, AGENT)["status"] == "ACTIVE"
    for same in (config, cluster(addons=[{"name": EBS}]), cluster(iam={"podIdentityAssociations": []})):
        assert eksact.changes(same, "--prune") == []
    taken = cluster(iam={"podIdentityAssociations": [{**own, "namespace": "kube-system"}]})
    assert f"belongs to the add-on {EBS}" in unwrapped(eksact.refusal(taken))

    eksact.apply(cluster(addons=[{"name": EBS, "podIdentityAssociations": []}]), "--prune")
    assert associations(sandbox).keys() == {"kube-system/aws-node"}
    assert roles["kube-system/ebs-csi-controller-sa"]["RoleName"] not in role_names(sandbox)


def test_pod_identity_associations_follow_the_file(eksact, sandbox):
    def listing(*entries):
        return cluster(iam={"podIdentityAssociations": [{"namespace": "shop", **entry} for entry in entries]})

    theirs, target = Site(sandbox).role("pods.eks.amazonaws.com"), "arn:aws:iam::444455556666:role/orders"
    trust = {"Effect": "Allow", "Principal": {"Service": "pods.eks.amazonaws.com"}}
    trust = {**DOCUMENT, "Statement": [{**trust, "Action": ["sts:AssumeRole", "sts:TagSession"]}]}
    sandbox.client("iam").update_assume_role_policy(RoleName=theirs.split("/")[-1], PolicyDocument=json.dumps(trust))
    before = sandbox.inventory()
    app = {"serviceAccountName": "app", "permissionPolicy": DOCUMENT, "permissionPolicyName": "queues"}
    extras = {"targetRoleARN": target, "disableSessionTags": True, "policy": DOCUMENT, "tags": {"team": "shop"}}
    config = listing({**app, **extras}, {"serviceAccountName": "old", "permissionPolicyARNs": [READ_S3]})
    eksact.apply(config)

    first = associations(sandbox)
    live, inline = first["shop/app"], role(sandbox, first["shop/app"]["roleArn"])["inline"]
    assert (live["targetRoleArn"], live["disableSessionTags"], json.loads(live["policy"])) == (target, True, DOCUMENT)
    assert live["tags"]["team"] == "shop" and addon(sandbox, AGENT)["status"] == "ACTIVE"
    assert inline["queues"] == DOCUMENT and inline["targetRole"]["Statement"][0]["Resource"] == target
    assert eksact.changes(config) == []
    assert eksact.changes(cluster(addons=[]), "--prune") == []

    request = {"clusterName": "test", "namespace": "shop", "serviceAccount": "manual", "roleArn": theirs}
    once_propagated(sandbox.client("eks").create_pod_identity_association, **request)
    assert "eksact did not make" in unwrapped(eksact.refusal(listing({**app, "serviceAccountName": "manual"})))
    smaller = listing({"serviceAccountName": "app", "roleARN": theirs})
    assert kept(eksact.plan(smaller)) == {"shop/old", "pod-identity:shop/old", "pod-identity:shop/app"}
    eksact.apply(smaller, "--prune")
    now = associations(sandbox)
    live = now["shop/app"]
    assert now.keys() == {"shop/app", "shop/manual"}
    assert (live["associationId"], live["roleArn"]) == (first["shop/app"]["associationId"], theirs)
    assert not (live.get("targetRoleArn") or live.get("policy") or live["disableSessionTags"] or "team" in live["tags"])
    assert not {it["roleArn"].split("/")[-1] for it in first.values()} & role_names(sandbox)
    eksact.destroy()
    assert sandbox.inventory() == before


def test_an_identity_provider_is_replaced_when_a_setting_changes(eksact, sandbox):
    def live():
        eks = sandbox.client("eks")
        named = eks.list_identity_provider_configs(clusterName="test")["identityProviderConfigs"]
        replies = [eks.describe_identity_provider_config(clusterName="test", identityProviderConfig=it) for it in named]
        return [reply["identityProviderConfig"]["oidc"] for reply in replies]

    full = {**STAFF, "usernameClaim": "email", "groupsClaim": "teams", "requiredClaims": {"hd": "example.com"}}
    eksact.apply(cluster(identityProviders=[full]))
    [first] = live()
    assert (first["status"], first["groupsClaim"], first["requiredClaims"]) == (
        "ACTIVE",
        "teams",
        full["requiredClaims"],
    )
    assert eksact.changes(cluster(identityProviders=[full])) == eksact.changes(cluster(), "--prune") == []
    assert [it[0] for it in eksact.changes(cluster(identityProviders=[{**full, "tags": {"a": "b"}}]))] == ["update"]

    eksact.apply(cluster(identityProviders=[STAFF]))
    assert [it.get("groupsClaim") for it in live()] == [None]
    renamed = cluster(identityProviders=[{**STAFF, "name": "people"}])
    assert "--prune" in eksact.refusal(renamed)
    eksact.apply(renamed, "--prune")
    assert [it["identityProviderConfigName"] for it in live()] == ["people"]
    eksact.destroy()
    assert sandbox.inventory() == []
