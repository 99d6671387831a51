//! The `gitops` section.

use std::collections::BTreeMap;

use super::declare::sections;

sections! {
    /// Hands the cluster to Flux.
    pub struct GitOps {
        /// Runs your `flux bootstrap`. It needs `--allow-commands`.
        pub flux: Option<Flux>,
    }

    /// The arguments of `flux bootstrap`.
    pub struct Flux {
        /// Such as `github`, `gitlab` or `git`.
        pub git_provider: String,
        /// Its flags and their values, without the leading `--`.
        pub flags: Option<BTreeMap<String, String>>,
    }
}

impl super::ClusterConfig {
    pub fn flux(&self) -> Option<&Flux> {
        self.gitops.as_ref()?.flux.as_ref()
    }
}
