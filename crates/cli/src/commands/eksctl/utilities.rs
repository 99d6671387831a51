//! `eksact utils`.

use clap::{Args, Subcommand};
use eksact::Config;
use eksact::unstable::eksctl::node_groups;
use eksact::unstable::spec::ClusterConfig;

use super::control_plane::{self, VpcFields};
use super::{
    Name, Plain, TargetArgs, addon, catalogue, identity, migrate, required, vpc_controllers, write_kubeconfig,
};
use crate::cloud::CloudArgs;
use crate::failure::Failure;
use crate::render::words::printable;
use crate::streams;

/// What `utils` takes.
#[derive(Debug, Subcommand)]
pub enum Utility {
    /// Add a cluster's context to a kubeconfig
    WriteKubeconfig(write_kubeconfig::WriteKubeconfig),
    /// Add the IAM OIDC provider that service accounts' roles need
    AssociateIamOidcProvider(identity::OidcProvider),
    /// Move the kube-proxy add-on to its newest version
    UpdateKubeProxy(addon::DefaultAddon),
    /// Move the coredns add-on to its newest version
    UpdateCoredns(addon::DefaultAddon),
    /// Move the vpc-cni add-on to its newest version
    UpdateAwsNode(addon::DefaultAddon),
    /// Change the API's endpoints, and the control plane's subnets and security groups
    UpdateClusterVpcConfig(control_plane::VpcConfig),
    /// Change the API's endpoints
    UpdateClusterEndpoints(control_plane::VpcConfig),
    /// Say who may reach the public endpoint
    SetPublicAccessCidrs(control_plane::VpcConfig),
    /// Turn the control plane's logs on or off
    UpdateClusterLogging(control_plane::Logging),
    /// Encrypt Secrets with a KMS key of yours
    EnableSecretsEncryption(control_plane::Encryption),
    /// Turn zonal shift on or off
    UpdateZonalShiftConfig(control_plane::ZonalShift),
    /// Change how IAM roles and users are let in
    UpdateAuthenticationMode(control_plane::Authentication),
    /// Give the API server, the scheduler and the controller manager the file's settings
    UpdateControlPlaneComponentConfig(Plain),
    /// Have the public subnets that eksact made give public addresses
    UpdateLegacySubnetSettings(Plain),
    /// Give the entries of aws-auth access entries
    MigrateToAccessEntry(migrate::AccessEntries),
    /// Give service accounts and add-ons their roles through Pod Identity
    MigrateToPodIdentity(migrate::PodIdentity),
    /// Print the add-ons that EKS offers
    DescribeAddonVersions(catalogue::AddonVersions),
    /// Print the schema of an add-on's values
    DescribeAddonConfiguration(catalogue::AddonConfiguration),
    /// Print the Kubernetes versions that EKS offers
    DescribeClusterVersions(catalogue::ClusterVersions),
    /// Print EKS's health issues of a managed node group
    NodegroupHealth(GroupHealth),
    /// Remove the legacy VPC resource controller, which EKS has made obsolete
    InstallVpcControllers(vpc_controllers::InstallVpcControllers),
    /// Print the JSON Schema of the file format
    Schema,
}

impl Utility {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        match self {
            Self::WriteKubeconfig(command) => command.run(cloud).await,
            Self::AssociateIamOidcProvider(command) => command.run(cloud).await,
            Self::UpdateKubeProxy(command) => command.update(cloud, "kube-proxy").await,
            Self::UpdateCoredns(command) => command.update(cloud, "coredns").await,
            Self::UpdateAwsNode(command) => command.update(cloud, "vpc-cni").await,
            Self::UpdateClusterVpcConfig(command) => command.run(cloud, VpcFields::All).await,
            Self::UpdateClusterEndpoints(command) => command.run(cloud, VpcFields::Endpoints).await,
            Self::SetPublicAccessCidrs(command) => command.run(cloud, VpcFields::Cidrs).await,
            Self::UpdateClusterLogging(command) => command.run(cloud).await,
            Self::EnableSecretsEncryption(command) => command.run(cloud).await,
            Self::UpdateZonalShiftConfig(command) => command.run(cloud).await,
            Self::UpdateAuthenticationMode(command) => command.run(cloud).await,
            Self::UpdateControlPlaneComponentConfig(command) => control_plane::update_components(command, cloud).await,
            // Any plan mends that.
            Self::UpdateLegacySubnetSettings(Plain { target, run_args }) => {
                let (cloud, target) = target.open(cloud).await?;
                run_args.apply_partial(&cloud, &target.config(ClusterConfig::default())?, true).await
            }
            Self::MigrateToAccessEntry(command) => command.run(cloud).await,
            Self::MigrateToPodIdentity(command) => command.run(cloud).await,
            Self::DescribeAddonVersions(command) => command.run(cloud).await,
            Self::DescribeAddonConfiguration(command) => command.run(cloud).await,
            Self::DescribeClusterVersions(command) => command.run(cloud).await,
            Self::NodegroupHealth(command) => command.run(cloud).await,
            Self::InstallVpcControllers(command) => command.run(cloud).await,
            Self::Schema => streams::data(Config::schema() + "\n"),
        }
    }
}

/// The flags of `utils nodegroup-health`.
#[derive(Debug, Args)]
pub struct GroupHealth {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    name: Name,
}

impl GroupHealth {
    /// As in eksctl, issues are no failure. `eksact status` exits 1 for them.
    async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let name = required("--name", self.name.given())?;
        let (cloud, target) = self.target.open(cloud).await?;
        for live in cloud.read(node_groups::get(&cloud.client, &target.cluster, Some(&name))).await? {
            if !live.is_managed {
                return Err(Failure::new(format!("{name} is self-managed, so EKS does not watch it"))
                    .remedy("use `eksact status`"));
            } else if live.issues.is_empty() {
                streams::out(&format!("No health issues found. Node group {} is {}.", live.generation, live.status))?;
            }
            live.issues
                .iter()
                .try_for_each(|issue| streams::out(&printable(&format!("{}: {issue}", live.generation))))?;
        }
        Ok(())
    }
}
