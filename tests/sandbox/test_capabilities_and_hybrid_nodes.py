"""Capabilities, the networks of hybrid nodes, and IAM Roles Anywhere."""

import pytest

from harness.callers import document
from harness.certificates import self_signed
from harness.eks import Site
from harness.sandbox import ACCOUNT, REGION, eventually, refused

INVALID = "InvalidParameterException"
BUSY = "ResourceInUseException"
CENTER = {"idcInstanceArn": "arn:aws:sso:::instance/ssoins-1234567890abcdef"}


@pytest.fixture(scope="module")
def sandbox(start_module_sandbox):
    return start_module_sandbox(seed=1, faults=["slow=iam:CreateRole:0s"])


@pytest.fixture(scope="module", autouse=True)
def short_waits(sandbox):
    actions = ("CreateCluster", "UpdateClusterConfig", "CreateCapability", "DeleteCapability")
    sandbox.fault(*(f"slow=eks:{action}:10ms" for action in actions))


@pytest.fixture(scope="module")
def site(sandbox):
    return Site(sandbox)


def capability(cluster, kind, role, name=None, **options):
    request = {"type": kind, "roleArn": role, "deletePropagationPolicy": "RETAIN", **options}
    named = {"clusterName": cluster.name, "capabilityName": name or kind.lower()}
    assert cluster.eks.create_capability(**named, **request)["capability"]["status"] == "CREATING"
    eventually(lambda: cluster.eks.describe_capability(**named)["capability"]["status"] == "ACTIVE")
    return named


def mapping(role, *ids):
    return {"role": role, "identities": [{"id": it, "type": "SSO_USER"} for it in ids]}


def remote(nodes=None, pods=None):
    lists = {"remoteNodeNetworks": nodes, "remotePodNetworks": pods}
    return {name: [{"cidrs": blocks}] if blocks else [] for name, blocks in lists.items() if blocks is not None}


def test_a_capability_has_an_access_entry_that_outlasts_it(sandbox, site):
    eks, cluster, role = site.eks, site.cluster("argo"), site.role("capabilities.eks")
    with refused(INVALID, "trust policy for the provided role is invalid"):
        capability(cluster, "KRO", site.node_role)
    with refused(INVALID, "configuration.argoCd"):
        capability(cluster, "ARGOCD", role)
    argo = {"argoCd": {"awsIdc": CENTER, "rbacRoleMappings": [mapping("ADMIN", "ann", "bo")]}}
    named = capability(cluster, "ARGOCD", role, configuration=argo, tags={"team": "shop"})
    with refused(BUSY, "already exists"):
        capability(cluster, "KRO", role, "argocd")
    with refused("ResourceLimitExceededException", "only one"):
        capability(cluster, "ARGOCD", role, "second", configuration=argo)
    (listed,) = eks.list_capabilities(clusterName="argo")["capabilities"]
    assert eks.list_tags_for_resource(resourceArn=listed["arn"])["tags"] == {"team": "shop"}
    assert sandbox.inventory("eks-capability") == [{"kind": "eks-capability", "id": "argo/argocd"}]

    edit = {"addOrUpdateRoleMappings": [mapping("VIEWER", "cy")], "removeRoleMappings": [mapping("ADMIN", "bo")]}
    started = eks.update_capability(**named, configuration={"argoCd": {"rbacRoleMappings": edit}})
    assert cluster.finish(started, capabilityName="argocd")["status"] == "Successful"
    shown = eks.describe_capability(**named)["capability"]["configuration"]["argoCd"]
    assert shown["rbacRoleMappings"] == [mapping("ADMIN", "ann"), mapping("VIEWER", "cy")]

    with refused(BUSY, "Cluster has capabilities attached"):
        eks.delete_cluster(name="argo")
    eks.delete_capability(**named)
    eventually(lambda: not sandbox.inventory("eks-capability"))
    policies = eks.list_associated_access_policies(clusterName="argo", principalArn=role)["associatedAccessPolicies"]
    scopes = {it["policyArn"].split("/")[-1]: it["accessScope"]["namespaces"] for it in policies}
    assert scopes == {"AmazonEKSArgoCDClusterPolicy": [], "AmazonEKSArgoCDPolicy": ["argocd"]}
    eks.delete_cluster(name="argo")


def test_a_capability_is_authorised_on_its_own_arn_and_takes_one_change_at_a_time(sandbox, site):
    cluster, role = site.cluster("pair"), site.role("capabilities.eks")
    ack, kro = capability(cluster, "ACK", role), capability(cluster, "KRO", role)
    arn = f"arn:aws:eks:{REGION}:{ACCOUNT}:capability/pair/ack/*"
    site.iam.create_user(UserName="reader")
    policy = document([{"Effect": "Allow", "Action": "eks:DescribeCapability", "Resource": arn}])
    site.iam.put_user_policy(UserName="reader", PolicyName="all", PolicyDocument=policy)
    reader = sandbox.client("eks", credentials=site.iam.create_access_key(UserName="reader")["AccessKey"])
    assert reader.describe_capability(**ack)["capability"]["type"] == "ACK"
    with refused("AccessDeniedException"):
        reader.describe_capability(**kro)

    with refused(INVALID, "another type"):
        site.eks.update_capability(**kro, configuration={"ack": {"enableCrossNamespace": True}})
    site.eks.delete_capability(**kro)
    sandbox.fault("slow=eks:UpdateCapability:1h")
    site.eks.update_capability(**ack, configuration={"ack": {"enableCrossNamespace": True}})
    with refused(BUSY, "UPDATING"):
        site.eks.delete_capability(**ack)


def test_remote_networks_are_private_and_apart(sandbox, site):
    nodes, pods = ["10.80.0.0/24"], ["10.85.0.0/16"]
    before = sandbox.inventory("security-group")
    for config, saying in [
        (remote(["8.8.8.0/24"]), "must be within"),
        (remote(["fd00::/64"]), "not a valid CIDR"),
        (remote(["10.0.5.0/24"]), "overlaps"),
        (remote(["172.20.1.0/24"]), "overlaps"),
        (remote(nodes, ["10.80.0.0/16"]), "overlaps"),
        (remote([f"10.80.{n}.0/24" for n in range(16)]), "15"),
        (remote(pods=pods), "without remoteNodeNetworks"),
    ]:
        with refused(INVALID, saying):
            site.cluster("hybrid", remoteNetworkConfig=config)
    with refused(INVALID, "authentication mode"):
        site.cluster("hybrid", remoteNetworkConfig=remote(nodes), accessConfig={"authenticationMode": "CONFIG_MAP"})
    # That of an earlier test's cluster may have gone meanwhile.
    assert all(it in before for it in sandbox.inventory("security-group"))

    cluster = site.cluster("hybrid", remoteNetworkConfig=remote(nodes))
    assert cluster.update(remoteNetworkConfig=remote(pods=pods))["type"] == "RemoteNetworkConfigUpdate"
    assert cluster.describe()["remoteNetworkConfig"] == remote(nodes, pods)
    with refused(INVALID, "No changes detected"):
        cluster.update(remoteNetworkConfig=remote(nodes))
    cluster.update(remoteNetworkConfig=remote([], []))
    assert "remoteNetworkConfig" not in cluster.describe()

    role = site.role("ssm", "AmazonSSMManagedInstanceCore", "AmazonEC2ContainerRegistryPullOnly")
    entry = site.eks.create_access_entry(clusterName="hybrid", principalArn=role, type="HYBRID_LINUX")["accessEntry"]
    assert entry["username"] == "system:node:{{SessionName}}"


def test_the_control_plane_s_egress_changes_one_way(site):
    cluster = site.cluster("egress")
    cluster.update(resourcesVpcConfig={"controlPlaneEgressMode": "CUSTOMER_ROUTED"})
    assert cluster.describe()["resourcesVpcConfig"]["controlPlaneEgressMode"] == "CUSTOMER_ROUTED"
    with refused(INVALID, "cannot be changed back"):
        cluster.update(resourcesVpcConfig={"controlPlaneEgressMode": "AWS_MANAGED"})


def test_roles_anywhere_trusts_only_an_authority(sandbox, site):
    def source(pem):
        return {"sourceType": "CERTIFICATE_BUNDLE", "sourceData": {"x509CertificateData": pem}}

    anywhere, tags = sandbox.client("rolesanywhere"), [{"key": "team", "value": "shop"}]
    for pem, saying in [("ceva", "PEM"), (self_signed(is_authority=False), "basic constraints")]:
        with refused("ValidationException", saying):
            anywhere.create_trust_anchor(name="ca", source=source(pem))
    anchor = anywhere.create_trust_anchor(name="ca", source=source(self_signed()), tags=tags)["trustAnchor"]
    assert sandbox.calls()[-1]["needs"] == ["iam:CreateServiceLinkedRole", "rolesanywhere:TagResource"]
    anchor_id, arn = {"trustAnchorId": anchor["trustAnchorId"]}, {"resourceArn": anchor["trustAnchorArn"]}
    renewed = source(self_signed())
    anywhere.update_trust_anchor(**anchor_id, source=renewed)
    assert [(it["source"], it["enabled"]) for it in anywhere.list_trust_anchors()["trustAnchors"]] == [(renewed, False)]
    assert anywhere.list_tags_for_resource(**arn)["tags"] == tags
    anywhere.untag_resource(**arn, tagKeys=["team"])
    anywhere.tag_resource(**arn, tags=[{"key": "a", "value": ""}])
    assert anywhere.list_tags_for_resource(**arn)["tags"] == [{"key": "a", "value": ""}]

    made = [anywhere.create_profile(name="same", roleArns=[site.node_role])["profile"]["profileId"] for _ in range(6)]
    assert sandbox.calls()[-1]["needs"] == ["iam:PassRole"]
    assert "nextToken" in anywhere.list_profiles() and len(sandbox.inventory("rolesanywhere-profile")) == 6
    anywhere.update_profile(profileId=made[0], acceptRoleSessionName=True)
    profile = anywhere.get_profile(profileId=made[0])["profile"]
    assert profile["acceptRoleSessionName"] and profile["roleArns"] == [site.node_role]
    for it in made:
        anywhere.delete_profile(profileId=it)
    anywhere.delete_trust_anchor(**anchor_id)
    with refused("ResourceNotFoundException"):
        anywhere.get_trust_anchor(**anchor_id)
    assert not [it for it in sandbox.inventory() if it["kind"].startswith("rolesanywhere")]
