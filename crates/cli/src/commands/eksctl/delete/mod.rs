//! `eksact delete`.

mod parts;

use std::time::Duration;

use clap::{Args, Subcommand};
use eksact::unstable::eksctl::Part;
use eksact::unstable::eksctl::node_groups::{self, Drain};
use eksact::unstable::spec;

use super::RunArgs;
use super::selection::SelectionArgs;
use crate::cloud::CloudArgs;
use crate::commands::destroy::Destroy;
use crate::execution::duration;
use crate::failure::Failure;
use crate::streams;

/// What `delete` takes.
#[derive(Debug, Subcommand)]
pub enum Delete {
    /// Destroy a cluster, once confirmed
    Cluster(Cluster),
    /// Drain and delete node groups
    #[command(alias = "ng")]
    Nodegroup(Nodegroup),
    /// Delete add-ons, with the roles that eksact made for them
    Addon(parts::Addon),
    /// Delete Fargate profiles
    Fargateprofile(parts::Named),
    /// Take the IAM role from a service account, and delete what eksact made for it
    Iamserviceaccount(parts::ServiceAccount),
    /// Delete Pod Identity associations
    Podidentityassociation(parts::Association),
    /// Delete access entries
    Accessentry(parts::AccessEntry),
    /// Take an entry out of aws-auth
    Iamidentitymapping(parts::Mapping),
    /// Delete EKS Capabilities
    Capability(parts::Named),
}

/// The flags of `delete cluster`.
#[derive(Debug, Args)]
pub struct Cluster {
    #[command(flatten)]
    pub destroy: Destroy,
    /// Stop, as Ctrl-C does, if it has not ended by then
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// Always so: after a failure it goes on with all that does not depend on it
    #[arg(long)]
    force: bool,
    /// Always so: it does not wait on disruption budgets
    #[arg(long)]
    disable_nodegroup_eviction: bool,
}

/// The flags of `delete nodegroup`.
#[derive(Debug, Args)]
pub struct Nodegroup {
    #[command(flatten)]
    groups: SelectionArgs,
    /// With -f, delete them. Without this they are only shown
    #[arg(long)]
    approve: bool,
    /// With --drain=false, end the pods whatever their disruption budgets say
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    drain: Option<bool>,
    /// The same as --drain=false
    #[arg(long)]
    disable_eviction: bool,
    #[command(flatten)]
    pub run_args: RunArgs,
}

impl Delete {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        match self {
            Self::Cluster(Cluster { destroy, timeout, .. }) => destroy.run_as_eksctl(cloud, timeout).await,
            Self::Addon(command) => command.run(cloud).await,
            Self::Fargateprofile(command) => command.run::<spec::FargateProfile>(cloud, Part::FargateProfile).await,
            Self::Iamserviceaccount(command) => command.run(cloud).await,
            Self::Podidentityassociation(command) => command.run(cloud).await,
            Self::Accessentry(command) => command.run(cloud).await,
            Self::Iamidentitymapping(command) => command.run(cloud).await,
            Self::Capability(command) => command.run::<spec::Capability>(cloud, Part::Capability).await,
            Self::Nodegroup(command) => command.run(cloud).await,
        }
    }
}

impl Nodegroup {
    async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        // As in eksctl, a group that is named outright needs no approval.
        let is_approved = self.approve || !self.groups.are_from_file();
        let (cloud, target, names) = self.groups.select(cloud).await?;
        if self.disable_eviction || self.drain == Some(false) {
            // A deletion never overrides a disruption budget, so the nodes are emptied first.
            let emptying = if self.run_args.is_aws_only(&cloud) {
                node_groups::scale_to_zero(&target, &names)?
            } else {
                node_groups::drain(&target, Drain { groups: names.clone(), undo: false, ignore_budgets: true })
            };
            if !is_approved {
                streams::log(&format!("This comes first, and then the deletion of: {}", names.join(", ")));
                return self.run_args.plan_and_run(&cloud, emptying, false).await;
            }
            self.run_args.run_first(&cloud, &self.run_args.plan(&cloud, emptying).await?).await?;
        }
        self.run_args.plan_and_run(&cloud, node_groups::delete(&target, names), is_approved).await
    }
}
