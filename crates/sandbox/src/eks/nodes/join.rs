//! What a node needs in order to join, after the EKS User Guide, "Nodes fail to join cluster".

use super::Node;
use super::permissions::check_allowed;
use crate::cloud::Cloud;
use crate::eks::Cluster;
use crate::iam::Role;

/// With no route out, a node needs these (EKS User Guide, "Deploy private clusters with limited internet access").
const ENDPOINTS: [&str; 4] = ["ec2", "ecr.api", "ecr.dkr", "s3"];

pub(super) const UNAUTHORIZED: &str = "Unauthorized";

/// Whether the subnet's way out is an internet gateway.
pub(in crate::eks) fn is_public(cloud: &Cloud, subnet_id: &str) -> bool {
    cloud.ec2.has_route_out(subnet_id, true) && !cloud.ec2.has_route_out(subnet_id, false)
}

fn unless(holds: bool, why: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(why()) }
}

/// Whether something in this subnet can call an AWS service.
pub(crate) fn check_reach(cloud: &Cloud, subnet_id: &str, has_public_ip: bool, service: &str) -> Result<(), String> {
    unless(cloud.ec2.has_route_out(subnet_id, has_public_ip) || cloud.ec2.has_endpoint(subnet_id, service), || {
        format!("{subnet_id} has no route out, and the VPC has no endpoint for {service}")
    })
}

impl Node {
    pub(super) fn check_reach(&self, cloud: &Cloud, service: &str) -> Result<(), String> {
        check_reach(cloud, &self.instance.subnet_id, self.instance.public_address.is_some(), service)
    }

    pub(super) fn role<'a>(&self, cloud: &'a Cloud) -> Result<&'a Role, String> {
        let role = self.instance.instance_profile.as_ref().and_then(|profile| cloud.iam.profile_role(profile));
        role.ok_or_else(|| "the instance has no profile with a role".to_owned())
    }

    /// The Kubernetes groups that its role maps to.
    pub(super) fn groups(&self, cloud: &Cloud, cluster: &Cluster) -> Result<Vec<String>, String> {
        let role = self.role(cloud)?;
        let mapping = cluster.mapping(cloud, &role.arn, &role.id);
        let mapping = mapping.filter(|(username, groups)| {
            let name = if self.is_automatic { "{{SessionName}}" } else { "{{EC2PrivateDNSName}}" };
            username.strip_prefix("system:node:") == Some(name) && groups.iter().any(|group| group == "system:nodes")
        });
        // Without Kubernetes nobody can write to aws-auth, so it is not held against a self-managed node.
        let unknowable =
            !cloud.kubernetes && self.group.is_none() && cluster.access.mode == crate::eks::access::Mode::ConfigMap;
        let groups = mapping.map(|(_, groups)| groups).or(unknowable.then(Vec::new));
        groups.ok_or_else(|| format!("{UNAUTHORIZED}: no access entry or aws-auth mapping makes {} a node", role.arn))
    }

    fn has_route_out(&self, cloud: &Cloud) -> bool {
        cloud.ec2.has_route_out(&self.instance.subnet_id, self.instance.public_address.is_some())
    }

    /// What must stay true for as long as the node lives.
    pub(super) fn check_link(&self, cloud: &Cloud, cluster: &Cluster) -> Result<(), String> {
        let network = &cluster.network;
        if network.private {
            // Within the VPC, the endpoint's name then resolves to the control plane's interfaces.
            let instance = cloud.ec2.instances.get(&self.instance.id).unwrap_or(&self.instance);
            unless(cloud.ec2.admits(&network.control_plane_groups(), 443, instance), || {
                "the control plane's security groups do not admit this node on port 443".to_owned()
            })?;
        } else {
            unless(self.has_route_out(cloud), || "there is no route to the cluster's public endpoint".to_owned())?;
            let source = cloud.ec2.public_source(&self.instance.subnet_id, self.instance.public_address);
            unless(network.admits(source), || {
                "publicAccessCidrs shuts the node out, and private access is off".to_owned()
            })?;
        }
        self.groups(cloud, cluster).map(drop)
    }

    pub(super) fn check_join(&self, cloud: &Cloud, cluster: &Cluster) -> Result<(), String> {
        unless(!cloud.faults.nodes_never_join, || "the fault nodes-never-join is on".to_owned())?;
        let (instance, vpc_id) = (&self.instance, &cluster.network.vpc_id);
        unless(instance.vpc_id == *vpc_id, || format!("the instance is not in {vpc_id}"))?;
        let has_dns = cloud.ec2.vpcs.get(vpc_id).is_some_and(|vpc| vpc.dns_support && vpc.dns_hostnames);
        unless(has_dns, || format!("{vpc_id} must have DNS support and DNS hostnames"))?;
        ENDPOINTS.iter().try_for_each(|service| self.check_reach(cloud, service))?;
        let has_family = self.address.is_ipv6() == cluster.network.is_ipv6();
        unless(has_family, || "the cluster is IPv6, and the instance has no IPv6 address".to_owned())?;
        self.check_bootstrap(cloud, cluster)?;

        let role = self.role(cloud)?;
        let own = if self.is_automatic { "eks-auth:AssumeRoleForPodIdentity" } else { "ec2:DescribeInstances" };
        for action in [own, "ecr:GetAuthorizationToken", "ecr:BatchGetImage"] {
            check_allowed(cloud, cluster, role, action)?;
        }
        let tag = format!("kubernetes.io/cluster/{}", cluster.name);
        unless(cloud.ec2.tags_of(&instance.id).contains_key(&tag), || format!("the instance lacks the tag {tag}"))?;
        // kubernetes.io, "Version Skew Policy". A real cluster would let the node in, unsupported.
        let (kubelet, plane) = (self.kubelet_minor(cluster), cluster.minor);
        unless((kubelet..=kubelet + 3).contains(&plane), || {
            format!("kubelet 1.{kubelet} does not fit Kubernetes 1.{plane}")
        })?;
        self.check_link(cloud, cluster)
    }

    fn check_bootstrap(&self, cloud: &Cloud, cluster: &Cluster) -> Result<(), String> {
        let bootstrap = &self.bootstrap;
        if cloud.eks.mirroring.original().is_some_and(|original| {
            bootstrap.endpoint.iter().all(|given| given.trim_end_matches('/') == original.endpoint)
                && bootstrap.certificate.iter().all(|given| given.trim() == original.certificate)
                && bootstrap.service_cidr.iter().all(|given| *given == original.service_cidr)
        }) {
            return Ok(());
        }
        let (endpoint, cidr) = (cluster.endpoint(), &cluster.network.service_cidr);
        match (&bootstrap.endpoint, &bootstrap.certificate) {
            (Some(given), Some(certificate)) => {
                unless(given.trim_end_matches('/') == endpoint, || format!("{given} is not the cluster's endpoint"))?;
                unless(certificate.trim() == cluster.certificate(), || {
                    "x509: certificate signed by unknown authority".to_owned()
                })?;
            }
            _ => {
                self.check_reach(cloud, "eks")?;
                check_allowed(cloud, cluster, self.role(cloud)?, "eks:DescribeCluster").map_err(|_| {
                    "the user data has no endpoint or certificate, and eks:DescribeCluster is denied".to_owned()
                })?;
            }
        }
        // A real node would join, and its pods would resolve no names. Failing here shows the same mistake.
        let misled = bootstrap.service_cidr.iter().any(|given| given != cidr) && !bootstrap.kubelet.names_dns();
        unless(!misled, || format!("the user data's service CIDR is not the cluster's, {cidr}"))
    }
}
