use serde::{Deserialize, Serialize};

use crate::Task;
use crate::resources::iam::name_in_arn;

/// Waits until EKS has taken back the access of a deleted group's role, which can come after the group has gone.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AwaitWithdrawal {
    pub role: String,
    /// The access is a mapping, and not an access entry.
    pub in_aws_auth: bool,
}

impl Task for AwaitWithdrawal {
    const NAME: &'static str = "await-withdrawal";
    const KUBERNETES: bool = false;

    fn summary(&self) -> String {
        format!("wait for EKS to withdraw the access of {}", name_in_arn(&self.role))
    }
}
