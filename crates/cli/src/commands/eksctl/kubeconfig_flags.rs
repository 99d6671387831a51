//! The flags that say where and how a kubeconfig is written.

use std::path::PathBuf;

use clap::Args;
use eksact::ClusterId;

use crate::cloud::Cloud;
use crate::failure::Failure;
use crate::kubeconfig::{self, Destination};

/// Those of `create cluster` and `utils write-kubeconfig`.
#[derive(Debug, Args)]
pub struct KubeconfigFlags {
    /// The kubeconfig to add the cluster to [default: the first in KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "PATH")]
    kubeconfig: Option<PathBuf>,
    /// Write it to ~/.kube/eksctl/clusters/NAME
    #[arg(long, conflicts_with = "kubeconfig")]
    auto_kubeconfig: bool,
    /// With =false, leave the current context as it is
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    set_kubeconfig_context: Option<bool>,
    /// A role that kubectl assumes to get its token
    #[arg(long, value_name = "ARN")]
    authenticator_role_arn: Option<String>,
}

impl KubeconfigFlags {
    pub fn choose(self, cloud: &Cloud, cluster: &ClusterId) -> Result<Destination, Failure> {
        let own = std::env::home_dir().map(|home| home.join(".kube/eksctl/clusters").join(&cluster.name));
        let destination = kubeconfig::choose(cloud, self.kubeconfig.or(own.filter(|_| self.auto_kubeconfig)))?;
        Ok(Destination {
            switches: self.set_kubeconfig_context != Some(false),
            role: self.authenticator_role_arn,
            ..destination
        })
    }
}
