use serde::{Deserialize, Serialize};

use super::Role;
use crate::permissions::{Permission, When};
use crate::{Resource, Task};

/// Creates a role ahead of its own step, which then gives it its trust and its policies.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CreateRoleEarly {
    /// The role's logical name.
    pub name: String,
    pub role: Role,
}

impl Task for CreateRoleEarly {
    const NAME: &'static str = "early-role";
    const KUBERNETES: bool = false;
    const PERMISSIONS: &'static [Permission] = &[Permission::to(When::Run, &["iam:UpdateAssumeRolePolicy"])];

    fn summary(&self) -> String {
        format!("create role {}, with no permissions yet", self.name)
    }

    fn seconds(&self) -> u32 {
        Role::KIND.create_seconds
    }
}
