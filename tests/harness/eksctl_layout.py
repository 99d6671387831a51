"""A cluster as eksctl 0.230 lays it out, made with boto3 and kubectl. The facts are from its `pkg/cfn` and `pkg/actions`.

Templates have eksctl's logical IDs, types, imports and exports, but only some of each resource's properties.
"""

import hashlib
import json
from typing import Any

import yaml

from harness.eks import Object, once_propagated, policy_arn
from harness.foreign import ZONES, ForeignCluster, encoded, policy, tag_list, tagged
from harness.sandbox import REGION, Sandbox, eventually

VERSION = "0.230.0"
MARK = "alpha.eksctl.io/"
USER_TAGS = {"team": "shop"}
READ_QUEUE = policy({"Action": ["sqs:ReceiveMessage"], "Resource": "*"})
NODE_POLICIES = ["AmazonEC2ContainerRegistryPullOnly", "AmazonEKSWorkerNodePolicy", "AmazonSSMManagedInstanceCore"]
ADDONS = ("vpc-cni", "kube-proxy", "coredns", "metrics-server")
ALL_PORTS, HTTPS, HIGH_PORTS = (0, 65535), (443, 443), (1025, 65535)


class Stack:
    """Gathers resources that exist, and then puts a protected stack around them."""

    def __init__(self, cluster: ForeignCluster, suffix: str, description: str, tags: dict[str, str]) -> None:
        self.sandbox, self.name = cluster.sandbox, f"eksctl-{cluster.name}-{suffix}"
        self.tags = {
            f"{MARK}cluster-name": cluster.name,
            "eksctl.cluster.k8s.io/v1alpha1/cluster-name": cluster.name,
            f"{MARK}eksctl-version": VERSION,
            **USER_TAGS,
            **tags,
        }
        self.template: Object = {
            "AWSTemplateFormatVersion": "2010-09-09",
            "Description": f"{description} [created and managed by eksctl]",
            "Resources": {},
        }
        self.physical_ids: dict[str, str] = {}

    def named(self, logical_id: str) -> dict[str, str]:
        return {"Name": f"{self.name}/{logical_id}"}

    def generated(self, logical_id: str, longest: int = 64) -> str:
        """The name that CloudFormation makes up. It cuts the longer of the two parts until the whole fits."""
        stack, logical = self.name, logical_id
        while len(stack) + len(logical) + 14 > longest:
            stack, logical = (stack[:-1], logical) if len(stack) > len(logical) else (stack, logical[:-1])
        return f"{stack}-{logical}-{hashlib.sha256((self.name + logical_id).encode()).hexdigest()[:12].upper()}"

    def add(self, logical_id: str, kind: str, physical_id: str, **properties: Any) -> str:
        self.template["Resources"][logical_id] = {"Type": f"AWS::{kind}", "Properties": properties}
        self.physical_ids[logical_id] = physical_id
        return physical_id

    def export(self, name: str, value: str) -> None:
        exported = {"Name": {"Fn::Sub": "${AWS::StackName}::" + name}}
        self.template.setdefault("Outputs", {})[name] = {"Value": value, "Export": exported}

    def imported(self, name: str) -> Object:
        return {"Fn::ImportValue": f"{self.name}::{name}"}

    def plant(self) -> None:
        request = {"template": self.template, "resources": self.physical_ids, "tags": self.tags}
        self.sandbox.control("plant-stack", name=self.name, termination_protection=True, **request)


class EksctlCluster(ForeignCluster):
    """Built when made, from `config`: a managed group `web`, a self-managed one `batch`, and one node in each.

    `config` states no version, zones or image family, so those are what eksctl chose on the day. `ami_type` is the
    managed group's: older releases chose `AL2_x86_64`. With `aws_auth_only`, the cluster has no access entries.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        name: str = "shop",
        *,
        version: str = "1.33",
        ami_type: str = "AL2023_x86_64_STANDARD",
        aws_auth_only: bool = False,
    ) -> None:
        super().__init__(sandbox, name)
        self.version, self.aws_auth_only = version, aws_auth_only
        self.stacks: list[Stack] = []
        anyone = policy({"Principal": {"AWS": "arn:aws:iam::111122223333:root"}, "Action": "sts:AssumeRole"})
        # The user's own, which was there before the cluster and is to outlive it.
        self.admin_role = self._role(f"{name}-admins", anyone, [])
        self.config = self._config()

        self.base = self._stack("cluster", "EKS cluster", {f"{MARK}cluster-oidc-enabled": "true"})
        self._network()
        self._cluster()
        self.provider = self._oidc_provider({f"{MARK}cluster-name": name, f"{MARK}eksctl-version": VERSION})
        self._addon("vpc-cni", resolveConflicts="OVERWRITE", serviceAccountRoleArn=self._cni_role())
        self._addon("kube-proxy")
        self._addon("coredns")
        self._service_account("backend", "orders")
        self._map({"rolearn": self.admin_role, "username": "admin", "groups": ["system:masters"]})
        self._self_managed_group("batch")
        self._managed_group("web", ami_type)
        self._addon("metrics-server")
        self._await_addons(*ADDONS)
        if self.has_kubernetes:
            self.kubectl().ready(2, "nodes")

    def _config(self) -> Object:
        account = {
            "metadata": {"name": "orders", "namespace": "backend"},
            "attachPolicyARNs": [policy_arn("AmazonS3ReadOnlyAccess")],
            "attachPolicy": READ_QUEUE,
        }
        web = {"minSize": 1, "maxSize": 3, "desiredCapacity": 1, "privateNetworking": True, "labels": {"tier": "web"}}
        batch = {
            "desiredCapacity": 1,
            "volumeSize": 100,
            "labels": {"tier": "batch"},
            "taints": [{"key": "batch", "value": "true", "effect": "NoSchedule"}],
        }
        return {
            "apiVersion": "eksctl.io/v1alpha5",
            "kind": "ClusterConfig",
            "metadata": {"name": self.name, "region": REGION, "tags": dict(USER_TAGS)},
            **({"accessConfig": {"authenticationMode": "CONFIG_MAP"}} if self.aws_auth_only else {}),
            "iam": {"withOIDC": True, "serviceAccounts": [account]},
            "iamIdentityMappings": [{"arn": self.admin_role, "username": "admin", "groups": ["system:masters"]}],
            "addons": [{"name": "vpc-cni"}, {"name": "kube-proxy"}, {"name": "coredns"}],
            "managedNodeGroups": [{"name": "web", "instanceType": "m5.large", **web}],
            "nodeGroups": [{"name": "batch", "instanceType": "m5.xlarge", **batch}],
        }

    def _stack(self, suffix: str, description: str, tags: dict[str, str]) -> Stack:
        self.stacks.append(Stack(self, suffix, description, tags))
        return self.stacks[-1]

    def _network(self) -> None:
        stack, vpc = self.base, {"Ref": "VPC"}
        stack.export("VPC", stack.add("VPC", "EC2::VPC", self._vpc("192.168.0.0/16", stack.named("VPC"))))
        gateway = self._internet_gateway(stack.named("InternetGateway"))
        stack.add("InternetGateway", "EC2::InternetGateway", gateway)
        stack.add("VPCGatewayAttachment", "EC2::VPCGatewayAttachment", f"IGW|{self.vpc}", VpcId=vpc)

        def table(logical_id: str, route: str, **target: str) -> str:
            made = stack.add(logical_id, "EC2::RouteTable", self._table(stack.named(logical_id)), VpcId=vpc)
            self.ec2.create_route(RouteTableId=made, DestinationCidrBlock="0.0.0.0/0", **target)
            stack.add(route, "EC2::Route", f"{made}|0.0.0.0/0", RouteTableId={"Ref": logical_id})
            return made

        def subnet(alias: str, number: int, role: str, routes: str) -> str:
            cidr, zone = f"192.168.{number * 32}.0/19", ZONES[number % 3]
            made = self._subnet(cidr, zone, {**stack.named(f"Subnet{alias}"), f"kubernetes.io/role/{role}": "1"})
            stack.add(
                f"RouteTableAssociation{alias}", "EC2::SubnetRouteTableAssociation", self._associate(routes, made)
            )
            return stack.add(f"Subnet{alias}", "EC2::Subnet", made, VpcId=vpc, CidrBlock=cidr, AvailabilityZone=zone)

        aliases = [zone.replace("-", "").upper() for zone in ZONES]
        public = table("PublicRouteTable", "PublicSubnetRoute", GatewayId=gateway)
        for number, alias in enumerate(aliases):
            self.public_subnets.append(subnet(f"Public{alias}", number, "elb", public))
            self.ec2.modify_subnet_attribute(SubnetId=self.public_subnets[-1], MapPublicIpOnLaunch={"Value": True})
        address = self.ec2.allocate_address(Domain="vpc", **tagged("elastic-ip", stack.named("NATIP")))
        stack.add("NATIP", "EC2::EIP", address["PublicIp"], Domain="vpc")
        nat = self._nat_gateway(address["AllocationId"], stack.named("NATGateway"))
        stack.add("NATGateway", "EC2::NatGateway", nat, AllocationId={"Fn::GetAtt": ["NATIP", "AllocationId"]})
        for number, alias in enumerate(aliases, start=3):
            private = table(f"PrivateRouteTable{alias}", f"NATPrivateSubnetRoute{alias}", NatGatewayId=nat)
            self.private_subnets.append(subnet(f"Private{alias}", number, "internal-elb", private))
        stack.export("SubnetsPublic", ",".join(self.public_subnets))
        stack.export("SubnetsPrivate", ",".join(self.private_subnets))

    def _stack_group(self, stack: Stack, logical_id: str, description: str, **tags: str) -> str:
        made = self._security_group(stack.generated(logical_id, 255), description, {**stack.named(logical_id), **tags})
        vpc = {"Ref": "VPC"} if stack is self.base else self.base.imported("VPC")
        return stack.add(logical_id, "EC2::SecurityGroup", made, GroupDescription=description, VpcId=vpc)

    def _stack_role(self, stack: Stack, logical_id: str, trust: Object, policies: list[str], named: bool = True) -> str:
        name, tags = stack.generated(logical_id), stack.named(logical_id) if named else {}
        arns = list(map(policy_arn, policies))
        stack.add(logical_id, "IAM::Role", name, AssumeRolePolicyDocument=trust, ManagedPolicyArns=arns)
        return self._role(name, trust, policies, **({"Tags": tag_list(tags)} if tags else {}))

    def _cluster(self) -> None:
        stack, mode = self.base, "CONFIG_MAP" if self.aws_auth_only else "API_AND_CONFIG_MAP"
        about = "Communication between the control plane and worker nodegroups"
        self.control_group = self._stack_group(stack, "ControlPlaneSecurityGroup", about)
        about = "Communication between all nodes in the cluster"
        shared = self.shared_group = self._stack_group(stack, "ClusterSharedNodeSecurityGroup", about)
        trust = policy(
            {"Principal": {"Service": ["eks.amazonaws.com"]}, "Action": ["sts:AssumeRole", "sts:TagSession"]}
        )
        role = self._stack_role(
            stack, "ServiceRole", trust, ["AmazonEKSClusterPolicy", "AmazonEKSVPCResourceController"]
        )
        live = self._control_plane(
            version=self.version,
            roleArn=role,
            resourcesVpcConfig={
                "subnetIds": self.public_subnets + self.private_subnets,
                "securityGroupIds": [self.control_group],
                "endpointPublicAccess": True,
                "endpointPrivateAccess": False,
            },
            accessConfig={"authenticationMode": mode, "bootstrapClusterCreatorAdminPermissions": True},
            kubernetesNetworkConfig={"ipFamily": "ipv4"},
            bootstrapSelfManagedAddons=False,
            tags={**stack.named("ControlPlane"), **USER_TAGS},
        )
        stack.add("ControlPlane", "EKS::Cluster", self.name, Name=self.name, Version=self.version)
        default = self.default_group = live["resourcesVpcConfig"]["clusterSecurityGroupId"]
        for logical_id, group, peer, who in [
            ("IngressInterNodeGroupSG", shared, shared, "nodes to communicate with each other"),
            ("IngressDefaultClusterToNodeSG", shared, default, "managed and unmanaged nodes to communicate"),
            ("IngressNodeToDefaultClusterSG", default, shared, "unmanaged nodes to communicate with control plane"),
        ]:
            rule = self._allow(group, peer, "-1", ALL_PORTS, f"Allow {who} (all ports)")
            stack.add(logical_id, "EC2::SecurityGroupIngress", rule, IpProtocol="-1")
        exports = {"SecurityGroup": self.control_group, "SharedNodeSecurityGroup": shared, "ServiceRoleARN": role}
        for name, value in {**exports, "ClusterSecurityGroupId": default, "ARN": live["arn"]}.items():
            stack.export(name, value)
        stack.plant()

    def _irsa_role(self, stack: Stack, namespace: str, account: str, policies: list[str]) -> str:
        issuer = self.provider.split(":oidc-provider/")[1]
        claims = {f"{issuer}:sub": f"system:serviceaccount:{namespace}:{account}", f"{issuer}:aud": "sts.amazonaws.com"}
        statement = {
            "Principal": {"Federated": self.provider},
            "Action": ["sts:AssumeRoleWithWebIdentity"],
            "Condition": {"StringEquals": claims},
        }
        return self._stack_role(stack, "Role1", policy(statement), policies, named=False)

    def _cni_role(self) -> str:
        stack = self._stack("addon-vpc-cni", 'IAM role for "vpc-cni"', {f"{MARK}addon-name": "vpc-cni"})
        role = self._irsa_role(stack, "kube-system", "aws-node", ["AmazonEKS_CNI_Policy"])
        stack.plant()
        return role

    def _service_account(self, namespace: str, name: str) -> None:
        about, tags = (
            f'IAM role for serviceaccount "{namespace}/{name}"',
            {f"{MARK}iamserviceaccount-name": f"{namespace}/{name}"},
        )
        stack = self._stack(f"addon-iamserviceaccount-{namespace}-{name}", about, tags)
        self.service_account_role = self._irsa_role(stack, namespace, name, ["AmazonS3ReadOnlyAccess"])
        role, inline = stack.physical_ids["Role1"], f"{stack.name}-Policy1"
        self.iam.put_role_policy(RoleName=role, PolicyName=inline, PolicyDocument=json.dumps(READ_QUEUE))
        stack.add("Policy1", "IAM::Policy", f"{role}|{inline}", Roles=[{"Ref": "Role1"}], PolicyDocument=READ_QUEUE)
        stack.plant()
        if self.has_kubernetes:
            metadata = {
                "name": name,
                "namespace": namespace,
                "labels": {"app.kubernetes.io/managed-by": "eksctl"},
                "annotations": {"eks.amazonaws.com/role-arn": self.service_account_role},
            }
            self._write("create", {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
            self._write("create", {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})

    def _write(self, verb: str, body: Object) -> None:
        self.kubectl().run(verb, "--field-manager=eksctl", "--validate=false", "-f-", stdin=json.dumps(body))

    def _map(self, mapping: Object) -> None:
        """Appends a role to aws-auth."""
        if not self.has_kubernetes:
            return
        live = self.kubectl().get("-n", "kube-system", "configmap/aws-auth")
        empty = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "aws-auth", "namespace": "kube-system"}}
        roles = yaml.safe_load(live["data"]["mapRoles"]) if live else []
        data = {"mapRoles": yaml.safe_dump([*roles, mapping]), "mapUsers": "[]\n"}
        self._write("replace" if live else "create", {**(live or empty), "data": data})

    def _group_stack(self, name: str, kind: str) -> tuple[Stack, str]:
        """Also makes the nodes' role, and returns its ARN."""
        tags = {f"{MARK}nodegroup-name": name, f"{MARK}nodegroup-type": kind}
        tags |= {"eksctl.io/v1alpha2/nodegroup-name": name} if kind == "unmanaged" else {}
        stack = self._stack(f"nodegroup-{name}", "EKS nodes", tags)
        trust = policy({"Principal": {"Service": ["ec2.amazonaws.com"]}, "Action": ["sts:AssumeRole"]})
        return stack, self._stack_role(stack, "NodeInstanceRole", trust, NODE_POLICIES)

    def _labels(self, group: str) -> dict[str, str]:
        return {f"{MARK}cluster-name": self.name, f"{MARK}nodegroup-name": group, "tier": group}

    def _launch_template(self, stack: Stack, group: str, disk: int, tags: dict[str, str], **data: Any) -> str:
        launched = tag_list({"Name": f"{self.name}-{group}-Node", **USER_TAGS, **tags})
        volume = {"VolumeSize": disk, "VolumeType": "gp3", "Iops": 3000, "Throughput": 125}
        data |= {
            "BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": volume}],
            "MetadataOptions": {"HttpPutResponseHopLimit": 2, "HttpTokens": "required"},
            "TagSpecifications": [
                {"ResourceType": kind, "Tags": launched} for kind in ("instance", "volume", "network-interface")
            ],
        }
        made = self.ec2.create_launch_template(LaunchTemplateName=stack.name, LaunchTemplateData=data)
        return made["LaunchTemplate"]["LaunchTemplateId"]

    def _managed_group(self, name: str, ami_type: str) -> None:
        stack, role = self._group_stack(name, "managed")
        tags = {f"{MARK}nodegroup-name": name, f"{MARK}nodegroup-type": "managed"}
        template = self._launch_template(stack, name, 80, tags, SecurityGroupIds=[self.default_group])
        data = {"SecurityGroupIds": [self.base.imported("ClusterSecurityGroupId")]}
        stack.add("LaunchTemplate", "EC2::LaunchTemplate", template, LaunchTemplateData=data)
        self._node_group(
            name,
            scalingConfig={"minSize": 1, "maxSize": 3, "desiredSize": 1},
            subnets=self.private_subnets,
            nodeRole=role,
            amiType=ami_type,
            instanceTypes=["m5.large"],
            labels=self._labels(name),
            tags={**USER_TAGS, **tags},
            launchTemplate={"id": template},
        )
        stack.add("ManagedNodeGroup", "EKS::Nodegroup", f"{self.name}/{name}", ClusterName=self.name)
        stack.plant()

    def _user_data(self, group: str) -> str:
        live = self.describe()
        cidr = live["kubernetesNetworkConfig"]["serviceIpv4Cidr"]
        labels = ",".join(f"{key}={value}" for key, value in self._labels(group).items())
        cluster = {
            "name": self.name,
            "apiServerEndpoint": live["endpoint"],
            "certificateAuthority": live["certificateAuthority"]["data"],
            "cidr": cidr,
        }
        kubelet = {
            "config": {"clusterDNS": [cidr.rsplit(".", 1)[0] + ".10"]},
            "flags": [f"--node-labels={labels}", "--register-with-taints=batch=true:NoSchedule"],
        }
        spec = {"cluster": cluster, "containerd": {}, "instance": {"localStorage": {}}, "kubelet": kubelet}
        document = yaml.safe_dump(
            {"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "metadata": {}, "spec": spec}
        )
        boundary = hashlib.sha256(group.encode()).hexdigest()[:60]
        return (
            f"MIME-Version: 1.0\r\nContent-Type: multipart/mixed; boundary={boundary}\r\n\r\n"
            f"--{boundary}\r\nContent-Type: application/node.eks.aws\r\n\r\n{document}\r\n--{boundary}--\r\n"
        )

    def _local_group(self, stack: Stack, name: str) -> str:
        """The group's own security group, and its rules in the control plane's."""
        nodes, control = f"worker nodes in group {name}", self.control_group
        owned = {f"kubernetes.io/cluster/{self.name}": "owned"}
        local = self._stack_group(stack, "SG", f"Communication between the control plane and {nodes}", **owned)
        # CloudFormation drops the default rule from a group that is given an egress rule.
        self._revoke_default_egress(control)
        on_control = {"GroupId": self.base.imported("SecurityGroup")}
        for alias, ports in (("InterCluster", HIGH_PORTS), ("InterClusterAPI", HTTPS)):
            self._allow(
                local, control, "tcp", ports, f"[Ingress{alias}] Allow {nodes} to communicate with control plane"
            )
            rule = self._allow(control, local, "tcp", ports, f"Allow control plane to communicate with {nodes}", True)
            stack.add(f"Egress{alias}", "EC2::SecurityGroupEgress", rule, **on_control)
        rule = self._allow(control, local, "tcp", HTTPS, f"Allow control plane to receive API requests from {nodes}")
        stack.add("IngressInterClusterCP", "EC2::SecurityGroupIngress", rule, **on_control)
        return local

    def _self_managed_group(self, name: str) -> None:
        stack, role = self._group_stack(name, "unmanaged")
        profile = stack.add("NodeInstanceProfile", "IAM::InstanceProfile", stack.generated("NodeInstanceProfile", 128))
        profile_arn = self.iam.create_instance_profile(InstanceProfileName=profile)["InstanceProfile"]["Arn"]
        self.iam.add_role_to_instance_profile(InstanceProfileName=profile, RoleName=role.split("/")[-1])
        stack.export("InstanceRoleARN", role)
        stack.export("InstanceProfileARN", profile_arn)
        if self.aws_auth_only:
            groups = ["system:bootstrappers", "system:nodes"]
            self._map({"rolearn": role, "username": "system:node:{{EC2PrivateDNSName}}", "groups": groups})
        else:
            entry = {"clusterName": self.name, "principalArn": role, "type": "EC2_LINUX", "tags": stack.tags}
            once_propagated(self.eks.create_access_entry, **entry)
            stack.add("AccessEntry", "EKS::AccessEntry", f"{role}|{self.name}", Type="EC2_LINUX")

        parameter = (
            f"/aws/service/eks/optimized-ami/{self.version}/amazon-linux-2023/x86_64/standard/recommended/image_id"
        )
        groups = [self.shared_group, self._local_group(stack, name)]
        template = self._launch_template(
            stack,
            name,
            100,
            {},
            IamInstanceProfile={"Arn": profile_arn},
            ImageId=self.sandbox.client("ssm").get_parameter(Name=parameter)["Parameter"]["Value"],
            InstanceType="m5.xlarge",
            NetworkInterfaces=[{"DeviceIndex": 0, "NetworkCardIndex": 0, "Groups": groups}],
            UserData=encoded(self._user_data(name)),
        )
        data = {"NetworkInterfaces": [{"Groups": [self.base.imported("SharedNodeSecurityGroup"), {"Ref": "SG"}]}]}
        stack.add("NodeGroupLaunchTemplate", "EC2::LaunchTemplate", template, LaunchTemplateData=data)
        group = stack.add("NodeGroup", "AutoScaling::AutoScalingGroup", stack.generated("NodeGroup", 255), MaxSize="1")
        stack.template["Resources"]["NodeGroup"]["UpdatePolicy"] = {"AutoScalingRollingUpdate": {}}
        tags = {"Name": f"{self.name}-{name}-Node", f"kubernetes.io/cluster/{self.name}": "owned"}
        self._auto_scaling_group(
            AutoScalingGroupName=group,
            LaunchTemplate={"LaunchTemplateName": stack.name, "Version": "1"},
            MinSize=0,
            MaxSize=1,
            VPCZoneIdentifier=",".join(self.public_subnets),
            Tags=[{**tag, "PropagateAtLaunch": True} for tag in tag_list(tags)],
        )
        # Empty until the stack has tagged it, so that its instance gets the stack's tags too.
        stack.plant()
        self.autoscaling.update_auto_scaling_group(AutoScalingGroupName=group, MinSize=1, DesiredCapacity=1)
        eventually(self.instance_ids)
