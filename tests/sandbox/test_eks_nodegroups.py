"""Managed node groups, and why nodes do not join. None of it needs a control plane."""

import base64
import struct

import pytest

from harness.callers import document
from harness.eks import NODE_POLICIES, Site, mime, node_config
from harness.sandbox import eventually, refused

AL2023 = "eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id"
UBUNTU = "canonical/ubuntu/eks/24.04/1.34/stable/current/amd64/hvm/ebs-gp3/ami-id"
NODE_CONFIG, SHELL = "application/node.eks.aws", "text/x-shellscript"
INVALID = "InvalidParameterException"


@pytest.fixture(scope="module")
def site(start_module_sandbox):
    return Site(start_module_sandbox(seed=1))


@pytest.fixture(scope="module")
def cluster(site):
    return site.cluster()


def issue_of(group):
    [issue] = group["health"]["issues"]
    return issue


def test_a_group_takes_its_instances_and_template_with_it_and_leaves_its_access_entry(site, cluster):
    role = site.role("ec2", *NODE_POLICIES)
    before = site.sandbox.inventory()
    group = cluster.add_group("web", 2, nodeRole=role, labels={"team": "a"}, tags={"cost": "x"})
    assert (group["status"], group["amiType"], group["version"]) == ("ACTIVE", "AL2023_x86_64_STANDARD", "1.34")
    assert site.eks.describe_access_entry(clusterName="demo", principalArn=role)["accessEntry"]["type"] == "EC2_LINUX"
    first, _ = cluster.instances("web")
    encoded = site.ec2.describe_instance_attribute(InstanceId=first, Attribute="userData")["UserData"]["Value"]
    assert "maxPods: 17" in base64.b64decode(encoded).decode()
    with refused("ResourceInUseException", "nodegroups attached"):
        site.eks.delete_cluster(name="demo")

    [scaler] = group["resources"]["autoScalingGroups"]
    site.sandbox.client("autoscaling").set_desired_capacity(AutoScalingGroupName=scaler["name"], DesiredCapacity=3)
    eventually(lambda: cluster.group("web")["scalingConfig"]["desiredSize"] == 3)
    with refused(INVALID, "greater than max size"):
        cluster.configure_group("web", scalingConfig={"maxSize": 2})
    cluster.configure_group("web", scalingConfig={"desiredSize": 1})
    eventually(lambda: len(cluster.instances("web")) == 1)

    cluster.remove_groups("web")
    site.eks.delete_access_entry(clusterName="demo", principalArn=role)
    assert site.sandbox.inventory() == before


def test_a_terminated_instance_lowers_the_desired_size_late_and_never_below_the_minimum(site, cluster):
    def end(instance):
        scaling.terminate_instance_in_auto_scaling_group(InstanceId=instance, ShouldDecrementDesiredCapacity=True)

    def desired():
        return cluster.group("web")["scalingConfig"]["desiredSize"]

    scaling = site.sandbox.client("autoscaling")
    cluster.add_group("web", scalingConfig={"minSize": 2, "maxSize": 3, "desiredSize": 3})
    first, second, third = cluster.instances("web")
    site.sandbox.fault("slow=autoscaling:TerminateInstanceInAutoScalingGroup:1h")
    end(first)
    site.sandbox.fault("clear")
    with refused("ValidationError", "min size"):
        end(second)
    assert desired() == 3

    cluster.configure_group("web", scalingConfig={"minSize": 1})
    assert desired() == 2
    end(second)
    eventually(lambda: desired() == 1)
    assert cluster.instances("web") == [third]
    cluster.remove_groups()


def test_a_narrowed_public_endpoint_admits_nodes_by_their_own_address_or_their_nat_gateways(sandbox):
    def narrow(*addresses):
        cluster.update(resourcesVpcConfig={"publicAccessCidrs": [f"{address}/32" for address in addresses]})

    def issues():
        return [[it["code"] for it in cluster.group(name)["health"]["issues"]] for name in ("public", "private")]

    site = Site(sandbox)
    subnet, ec2 = site.subnet("10.0.100.0/24", public=False), site.ec2
    elastic = ec2.allocate_address()
    nat = ec2.create_nat_gateway(SubnetId=site.subnets[0], AllocationId=elastic["AllocationId"])["NatGateway"]
    cluster = site.cluster()
    [shown] = eventually(lambda: [it for it in ec2.describe_nat_gateways()["NatGateways"] if it["State"] != "pending"])
    assert shown["NatGatewayAddresses"][0]["PublicIp"] == elastic["PublicIp"]
    table = ec2.create_route_table(VpcId=site.vpc)["RouteTable"]["RouteTableId"]
    ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", NatGatewayId=nat["NatGatewayId"])
    ec2.associate_route_table(RouteTableId=table, SubnetId=subnet)
    cluster.start_group("private", subnets=[subnet])
    cluster.add_group("public")
    assert issues() == [[], []]
    [reservation] = ec2.describe_instances(InstanceIds=cluster.instances("public"))["Reservations"]

    narrow(elastic["PublicIp"])
    eventually(lambda: issues() == [["ClusterUnreachable"], []])
    narrow(reservation["Instances"][0]["PublicIpAddress"])
    eventually(lambda: issues() == [[], ["ClusterUnreachable"]])


def test_bad_requests_make_no_group(site, cluster):
    typed, custom = site.template(InstanceType="m5.large"), site.template(ImageId=site.image(AL2023))
    for saying, options in [
        ("Disk size", {"launchTemplate": typed, "diskSize": 30}),
        ("not in both", {"launchTemplate": typed, "instanceTypes": ["m5.large"]}),
        ("other than CUSTOM", {"launchTemplate": custom, "version": "1.34"}),
        ("instance profile", {"launchTemplate": site.template(IamInstanceProfile={"Name": "x"})}),
        ("Spot", {"launchTemplate": site.template(InstanceMarketOptions={"MarketType": "spot"})}),
        ("not a valid instance type", {"instanceTypes": ["m6g.medium"]}),
        ("not supported", {"amiType": "AL2_x86_64"}),
        ("equal to Cluster", {"version": "1.33"}),
        ("reserved prefixes", {"labels": {"eks.amazonaws.com/x": "y"}}),
        ("or none", {"scalingConfig": {"minSize": 1}}),
        ("Managed Policies", {"nodeRole": site.role("ec2")}),
    ]:
        with refused(INVALID, saying):
            cluster.start_group("bad", **options)


def test_each_obstacle_to_joining_is_on_the_console(site, cluster):
    def flags(*words):
        return {"launchTemplate": site.template(mime((NODE_CONFIG, node_config(kubelet={"flags": words}))))}

    def custom(image, user_data):
        return {"launchTemplate": site.template(user_data, ImageId=site.image(image))}

    def bottlerocket(toml):
        return {"amiType": "BOTTLEROCKET_x86_64", "launchTemplate": site.template(toml)}

    script = "#!/bin/bash\n/etc/eks/bootstrap.sh demo"
    cases = {
        "no route out": {"subnets": [site.subnet("10.0.100.0/24", public=False)]},
        "labels specified with --node-labels": flags("--node-labels=node-role.kubernetes.io/worker=x"),
        "unknown flag: --colour": flags("--colour=red"),
        "invalid taint spec": flags("--register-with-taints=a=b:NO_SCHEDULE"),
        "not a quantity": flags("--kube-reserved=memory=1GB"),
        "bootstrap.sh has been removed": {"launchTemplate": site.template(mime((SHELL, script)))},
        "name is missing": custom(AL2023, node_config()),
        "not the cluster's endpoint": custom(AL2023, cluster.node_config().replace("127.0.0.1", "localhost")),
        "service CIDR": custom(AL2023, cluster.node_config().replace("172.20.0.0", "10.0.0.0")),
        "never calls": custom(UBUNTU, f"#!/bin/bash\ncat <<EOF\n{script}\nEOF\n"),
        "is not closed": custom(UBUNTU, script + " --kubelet-extra-args '--v=2"),
        "nests more than": custom(UBUNTU, "#!/bin/bash\necho " + '"$(' * 5000),
        "beyond 1 MiB": custom(UBUNTU, "#!/bin/bash\nA=x\n" + "A=$A$A\n" * 64),
        "No such file": custom(UBUNTU, "#!/bin/bash\nsource /opt/absent\n/etc/eks/bootstrap.sh demo"),
        "needs quotes": bottlerocket("[settings.kubernetes.node-labels]\nexample.team = 'a'"),
        "unknown field `maxPods`": bottlerocket("[settings.kubernetes]\nmaxPods = 3"),
    }
    for number, options in enumerate(cases.values()):
        cluster.start_group(f"stuck-{number}", **options)
    for number, saying in enumerate(cases):
        group = cluster.group(f"stuck-{number}")
        assert (group["status"], issue_of(group)["code"]) == ("CREATE_FAILED", "NodeCreationFailure"), saying
        assert saying in site.console(issue_of(group)["resourceIds"][0])
    cluster.remove_groups()


def test_a_boundary_that_withholds_what_a_node_needs_keeps_it_out(site, cluster):
    everything = {"Effect": "Allow", "Action": "*", "Resource": "*"}
    boundaries = {
        "here": {"Action": "*", "Condition": {"StringNotEquals": {"aws:RequestedRegion": "us-west-2"}}},
        "own-images": {"Action": "ecr:BatchGetImage", "Resource": "arn:aws:ecr:*:602401143452:repository/*"},
    }
    for name, denial in boundaries.items():
        text = document([everything, {**everything, "Effect": "Deny", **denial}])
        fence = site.iam.create_policy(PolicyName=name, PolicyDocument=text)["Policy"]["Arn"]
        role = site.role("ec2", *NODE_POLICIES)
        site.iam.put_role_permissions_boundary(RoleName=role.split("/")[-1], PermissionsBoundary=fence)
        cluster.start_group(name, nodeRole=role)
    assert cluster.group("here")["status"] == "ACTIVE"
    [instance] = eventually(lambda: cluster.instances("own-images"))
    eventually(lambda: "explicit deny in a permissions boundary" in site.console(instance))
    cluster.remove_groups()


def test_user_data_that_cannot_be_merged_fails_the_group(site, cluster):
    cluster.start_group("plain", launchTemplate=site.template("#!/bin/bash\ntrue"))
    cluster.start_group("mime", amiType="BOTTLEROCKET_x86_64", launchTemplate=site.template(mime((SHELL, "#!/bin/sh"))))
    assert "MIME multipart" in issue_of(cluster.group("plain"))["message"]
    assert "not valid TOML" in issue_of(cluster.group("mime"))["message"]
    cluster.remove_groups()


def test_a_group_of_the_templates_own_shuts_nodes_out_of_a_private_endpoint(site):
    cluster = site.cluster("private", resourcesVpcConfig={"subnetIds": site.subnets, "endpointPrivateAccess": True})
    own = site.ec2.create_security_group(GroupName="own", Description="own", VpcId=site.vpc)["GroupId"]
    cluster.start_group("cut", launchTemplate=site.template(SecurityGroupIds=[own]))
    [instance] = eventually(lambda: cluster.instances("cut"))
    eventually(lambda: "port 443" in site.console(instance))
    assert cluster.add_group("whole")["status"] == "ACTIVE"


def test_a_roll_moves_to_the_newest_image_unless_told_which(start_sandbox):
    site = Site(start_sandbox())
    cluster = site.cluster()
    release = cluster.add_group("web", 2, subnets=site.subnets)["releaseVersion"]
    old = cluster.instances("web")
    site.sandbox.control("publish-images")
    assert cluster.roll_group("web", releaseVersion=release)["status"] == "Successful"
    assert cluster.instances("web") == old

    assert cluster.roll_group("web")["status"] == "Successful"
    group, new = cluster.group("web"), cluster.instances("web")
    assert group["releaseVersion"] != release and len(new) == 2 and set(new).isdisjoint(old)
    assert group["scalingConfig"] == {"minSize": 0, "maxSize": 3, "desiredSize": 2}
    reservations = site.ec2.describe_instances(InstanceIds=new)["Reservations"]
    assert {it["Instances"][0]["SubnetId"] for it in reservations} == set(site.subnets)

    site.sandbox.control("publish-images")
    site.sandbox.fault("nodes-never-join")
    assert cluster.roll_group("web")["errors"][0]["errorCode"] == "NodeCreationFailure"
    assert cluster.group("web")["releaseVersion"] == group["releaseVersion"]
    assert cluster.instances("web") == new


def test_a_roll_ends_no_old_node_until_its_wait_after_the_drain_is_over(start_sandbox):
    site = Site(start_sandbox(faults=["slow=eks:AfterDrain:1h"]))
    cluster = site.cluster(version="1.33")
    cluster.add_group("web")
    [old] = cluster.instances("web")
    cluster.finish(site.eks.update_cluster_version(name="demo", version="1.34"))
    site.eks.update_nodegroup_version(clusterName="demo", nodegroupName="web", version="1.34")
    eventually(lambda: site.sandbox.control("floor")["upgrade"]["chain"][-1]["action"] == "eks:AfterDrain")
    assert site.eks.describe_nodegroup(clusterName="demo", nodegroupName="web")["nodegroup"]["status"] == "UPDATING"
    [reservation] = site.ec2.describe_instances(InstanceIds=[old])["Reservations"]
    assert reservation["Instances"][0]["State"]["Name"] == "running"


def test_a_leaked_interface_blocks_deletion_until_it_is_swept(start_sandbox):
    site = Site(start_sandbox(faults=["leak-enis"]))
    cluster = site.cluster(bootstrapSelfManagedAddons=False)
    cluster.add_addon("vpc-cni", {"env": {"ADDITIONAL_ENI_TAGS": '{"owner": "demo", "x.k8s.amazonaws.com/y": "z"}'}})
    key = b"ssh-ed25519 " + base64.b64encode(struct.pack(">I11sI32s", 11, b"ssh-ed25519", 32, bytes(32)))
    site.ec2.import_key_pair(KeyName="ssh", PublicKeyMaterial=key)
    cluster.add_group("web", remoteAccess={"ec2SshKey": "ssh"})
    [instance] = cluster.instances("web")
    site.eks.delete_nodegroup(clusterName="demo", nodegroupName="web")
    eventually(lambda: cluster.group("web")["status"] == "DELETE_FAILED")
    assert issue_of(cluster.group("web"))["code"] == "Ec2SecurityGroupDeletionFailure"

    [leaked] = site.interfaces("status", "available")
    assert leaked["Description"] == f"aws-K8S-{instance}"
    tags = {tag["Key"] for tag in leaked["TagSet"]}
    assert tags == {"owner", "node.k8s.amazonaws.com/instance_id", "node.k8s.amazonaws.com/createdAt"}
    site.ec2.delete_network_interface(NetworkInterfaceId=leaked["NetworkInterfaceId"])
    cluster.remove_groups()


def test_with_no_route_out_nodes_join_through_endpoints(sandbox):
    site = Site(sandbox)
    subnet = site.subnet("10.0.100.0/24", public=False)
    site.add_endpoints(subnet, "ec2", "ecr.api", "s3")
    network = {"subnetIds": site.subnets, "endpointPrivateAccess": True, "endpointPublicAccess": False}
    cluster = site.cluster(resourcesVpcConfig=network)
    cluster.start_group("web", subnets=[subnet])
    [instance] = eventually(lambda: cluster.instances("web"))
    eventually(lambda: "no endpoint for ecr.dkr" in site.console(instance))
    site.add_endpoints(subnet, "ecr.dkr")
    assert cluster.group("web")["status"] == "ACTIVE"


def test_the_minimal_strategy_rolls_with_no_extra_node(site, cluster):
    with refused(INVALID, "maxUnavailable"):
        cluster.start_group("lean", updateConfig={"updateStrategy": "MINIMAL"})
    template = site.template(InstanceType="m5.large")
    cluster.add_group("lean", launchTemplate=template)
    config = {"maxUnavailable": 1, "updateStrategy": "MINIMAL"}
    assert {"type": "UpdateStrategy", "value": "MINIMAL"} in cluster.configure_group("lean", updateConfig=config)[
        "params"
    ]
    group = cluster.group("lean")
    assert group["updateConfig"] == config

    site.ec2.create_launch_template_version(
        LaunchTemplateId=template["id"], LaunchTemplateData={"InstanceType": "m5.xlarge"}
    )
    assert cluster.roll_group("lean", launchTemplate=template | {"version": "2"})["status"] == "Successful"
    [scaler] = group["resources"]["autoScalingGroups"]
    history = site.sandbox.client("autoscaling").describe_scaling_activities(AutoScalingGroupName=scaler["name"])
    assert [it["Description"].split()[0] for it in history["Activities"]] == ["Launching", "Terminating", "Launching"]
    cluster.remove_groups("lean")


def test_a_managed_warm_pool_follows_its_config_and_goes_with_its_group(site, cluster):
    on = {"enabled": True}
    custom = site.template(ImageId=site.image(AL2023))
    for saying, config, options in [
        ("SPOT", on, {"capacityType": "SPOT"}),
        ("custom AMIs", on, {"launchTemplate": custom}),
        ("HIBERNATED", on | {"poolState": "HIBERNATED"}, {"amiType": "BOTTLEROCKET_x86_64"}),
        ("reuseOnScaleIn", on | {"reuseOnScaleIn": True}, {"amiType": "BOTTLEROCKET_x86_64"}),
        ("enum value set", on | {"poolState": "Stopped"}, {}),
    ]:
        with refused(INVALID, saying):
            cluster.start_group("warm", warmPoolConfig=config, **options)

    group = cluster.add_group("warm", warmPoolConfig=on | {"maxGroupPreparedCapacity": 2})
    assert group["warmPoolConfig"] == {
        "enabled": True,
        "minSize": 0,
        "maxGroupPreparedCapacity": 2,
        "poolState": "STOPPED",
        "reuseOnScaleIn": False,
    }
    [scaler] = group["resources"]["autoScalingGroups"]

    def stopped():
        pool = site.sandbox.client("autoscaling").describe_warm_pool(AutoScalingGroupName=scaler["name"])
        return [it["InstanceId"] for it in pool["Instances"] if it["LifecycleState"] == "Warmed:Stopped"]

    [warm] = eventually(stopped)
    cluster.configure_group("warm", scalingConfig={"desiredSize": 2}, warmPoolConfig={"minSize": 1})
    eventually(lambda: warm in cluster.instances("warm") and stopped())
    cluster.configure_group("warm", warmPoolConfig={"enabled": False})
    eventually(lambda: not site.sandbox.inventory("warm-pool"))
    cluster.configure_group("warm", warmPoolConfig=on)
    eventually(stopped)
    cluster.remove_groups("warm")
    assert not site.sandbox.inventory("warm-pool")
