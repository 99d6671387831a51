"""A cluster as the modules terraform-aws-eks and terraform-aws-vpc lay it out by default, made with boto3."""

import itertools
import json

from harness.eks import Object, once_propagated
from harness.foreign import ZONES, ForeignCluster, policy, tag_list, tagged
from harness.sandbox import Sandbox

ADMIN_POLICY = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"
NODE_POLICIES = ["AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryReadOnly", "AmazonEKS_CNI_Policy"]
_suffixes = itertools.count(1)


def prefixed(prefix: str) -> str:
    """What the provider makes of a `name_prefix`: a time stamp of 18 digits, and a counter of 8 hexadecimal ones."""
    return f"{prefix}202601150930421234{next(_suffixes):08x}"


class TerraformCluster(ForeignCluster):
    """Built when made, with one managed group. `group` is its generated name, which starts with `default-`.

    The module's version 21 marks nothing as Terraform's, and its default add-ons are EKS add-ons. `plain_cni` is
    version 20 with no add-ons: EKS installs aws-node, kube-proxy and CoreDNS as plain objects, and the module tags the
    cluster. `encrypted` is the module's default of a KMS key for secrets, with its alias and an IAM policy.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        name: str = "infra",
        *,
        version: str = "1.33",
        plain_cni: bool = False,
        encrypted: bool = True,
        nodes: int = 1,
    ) -> None:
        super().__init__(sandbox, name)
        self.version, self.tags = version, {"Environment": "prod"}
        self._network()
        self._security_groups()
        self._cluster(plain_cni, encrypted)
        self._oidc_provider(self._named(f"{name}-eks-irsa"))
        before_nodes, after_nodes = ([], []) if plain_cni else (["vpc-cni"], ["kube-proxy", "coredns"])
        self._addons(before_nodes)
        self.group = self._managed_group("default", nodes, hop_limit=2 if plain_cni else 1)
        self._addons(after_nodes)
        if self.has_kubernetes:
            self.kubectl().ready(nodes, "nodes")

    def _named(self, name: str) -> dict[str, str]:
        return {**self.tags, "Name": name}

    def _network(self) -> None:
        name = self.name
        self._vpc("10.0.0.0/16", self._named(name))
        gateway = self._internet_gateway(self._named(name))
        public, private = (self._table(self._named(f"{name}-{kind}")) for kind in ("public", "private"))
        for number, zone in enumerate(ZONES):
            tags = {**self._named(f"{name}-public-{zone}"), "kubernetes.io/role/elb": "1"}
            self.public_subnets.append(self._subnet(f"10.0.{48 + number}.0/24", zone, tags))
            self._associate(public, self.public_subnets[-1])
            tags = {**self._named(f"{name}-private-{zone}"), "kubernetes.io/role/internal-elb": "1"}
            self.private_subnets.append(self._subnet(f"10.0.{16 * number}.0/20", zone, tags))
            self._associate(private, self.private_subnets[-1])
        self.ec2.create_route(RouteTableId=public, DestinationCidrBlock="0.0.0.0/0", GatewayId=gateway)
        tags = self._named(f"{name}-{ZONES[0]}")
        address = self.ec2.allocate_address(Domain="vpc", **tagged("elastic-ip", tags))
        nat = self._nat_gateway(address["AllocationId"], tags)
        self.ec2.create_route(RouteTableId=private, DestinationCidrBlock="0.0.0.0/0", NatGatewayId=nat)

    def _security_groups(self) -> None:
        """Nodes get the module's own group, and not the one that EKS makes."""
        name, owned = self.name, {f"kubernetes.io/cluster/{self.name}": "owned"}
        cluster = self.cluster_group = self._security_group(
            prefixed(f"{name}-cluster-"), "EKS cluster security group", self._named(f"{name}-cluster")
        )
        node = self.node_group = self._security_group(
            prefixed(f"{name}-node-"), "EKS node shared security group", self._named(f"{name}-node") | owned
        )
        self._revoke_default_egress(cluster)
        self._allow(cluster, node, "tcp", (443, 443), "Node groups to cluster API")
        for port in (443, 4443, 6443, 8443, 9443, 10250, 10251):
            self._allow(node, cluster, "tcp", (port, port), f"Cluster API to node {port}/tcp")
        self._allow(node, node, "tcp", (53, 53), "Node to node CoreDNS")
        self._allow(node, node, "udp", (53, 53), "Node to node CoreDNS UDP")
        self._allow(node, node, "tcp", (1025, 65535), "Node to node ingress on ephemeral ports")

    def _encryption(self, role: str) -> Object:
        kms = self.sandbox.client("kms")
        key = kms.create_key(Description=f"{self.name} cluster encryption key")["KeyMetadata"]
        kms.create_alias(AliasName=f"alias/eks/{self.name}", TargetKeyId=key["KeyId"])
        actions = ["kms:Encrypt", "kms:Decrypt", "kms:ListGrants", "kms:DescribeKey"]
        made = self.iam.create_policy(
            PolicyName=prefixed(f"{self.name}-cluster-ClusterEncryption"),
            PolicyDocument=json.dumps(policy({"Action": actions, "Resource": key["Arn"]})),
            Tags=tag_list(self.tags),
        )
        self.iam.attach_role_policy(RoleName=role.split("/")[-1], PolicyArn=made["Policy"]["Arn"])
        return {"encryptionConfig": [{"resources": ["secrets"], "provider": {"keyArn": key["Arn"]}}]}

    def _cluster(self, plain_cni: bool, encrypted: bool) -> None:
        logs, log_group = self.sandbox.client("logs"), f"/aws/eks/{self.name}/cluster"
        logs.create_log_group(logGroupName=log_group, tags=self._named(log_group))
        logs.put_retention_policy(logGroupName=log_group, retentionInDays=90)
        statement = {"Principal": {"Service": "eks.amazonaws.com"}, "Action": ["sts:TagSession", "sts:AssumeRole"]}
        trust = policy({"Sid": "EKSClusterAssumeRole", **statement})
        role = self._role(
            prefixed(f"{self.name}-cluster-"), trust, ["AmazonEKSClusterPolicy"], Tags=tag_list(self.tags)
        )
        live = self._control_plane(
            version=self.version,
            roleArn=role,
            resourcesVpcConfig={
                "subnetIds": self.private_subnets,
                "securityGroupIds": [self.cluster_group],
                "endpointPublicAccess": True,
                "endpointPrivateAccess": True,
            },
            accessConfig={"authenticationMode": "API_AND_CONFIG_MAP", "bootstrapClusterCreatorAdminPermissions": False},
            logging={"clusterLogging": [{"types": ["api", "audit", "authenticator"], "enabled": True}]},
            bootstrapSelfManagedAddons=plain_cni,
            tags=self.tags | ({"terraform-aws-modules": "eks"} if plain_cni else {}),
            **(self._encryption(role) if encrypted else {}),
        )
        self.ec2.create_tags(Resources=[live["resourcesVpcConfig"]["clusterSecurityGroupId"]], Tags=tag_list(self.tags))
        entry = {"clusterName": self.name, "principalArn": self.sandbox.client("sts").get_caller_identity()["Arn"]}
        once_propagated(self.eks.create_access_entry, type="STANDARD", tags=self.tags, **entry)
        self.eks.associate_access_policy(policyArn=ADMIN_POLICY, accessScope={"type": "cluster"}, **entry)

    def _addons(self, names: list[str]) -> None:
        """Each at its most recent version."""
        for name in names:
            offered = self.eks.describe_addon_versions(addonName=name, kubernetesVersion=self.version)["addons"]
            self._addon(name, addonVersion=offered[0]["addonVersions"][0]["addonVersion"], tags=self.tags)
        self._await_addons(*names)

    def _managed_group(self, key: str, nodes: int, hop_limit: int) -> str:
        statement = {"Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"}
        role = self._role(
            prefixed(f"{key}-eks-node-group-"),
            policy({"Sid": "EKSNodeAssumeRole", **statement}),
            NODE_POLICIES,
            Description="EKS managed node group IAM role",
            Tags=tag_list(self.tags),
        )
        launched = tag_list(self._named(key))
        data = {
            "SecurityGroupIds": [self.node_group],
            "MetadataOptions": {
                "HttpEndpoint": "enabled",
                "HttpTokens": "required",
                "HttpPutResponseHopLimit": hop_limit,
            },
            "TagSpecifications": [
                {"ResourceType": kind, "Tags": launched} for kind in ("instance", "volume", "network-interface")
            ],
        }
        template = self.ec2.create_launch_template(
            LaunchTemplateName=prefixed(f"{key}-"),
            VersionDescription=f"Custom launch template for {key} EKS managed node group",
            LaunchTemplateData=data,
            **tagged("launch-template", self.tags),
        )["LaunchTemplate"]
        name = prefixed(f"{key}-")
        self._node_group(
            name,
            scalingConfig={"minSize": 1, "maxSize": max(nodes, 3), "desiredSize": nodes},
            subnets=self.private_subnets,
            nodeRole=role,
            amiType="AL2023_x86_64_STANDARD",
            version=self.version,
            instanceTypes=["m5.large"],
            capacityType="ON_DEMAND",
            updateConfig={"maxUnavailablePercentage": 33},
            launchTemplate={"id": template["LaunchTemplateId"], "version": "1"},
            tags=self._named(key),
        )
        return name
