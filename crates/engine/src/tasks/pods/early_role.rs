//! Creating a role before all of it is known.

use std::sync::Arc;

use async_trait::async_trait;
use eksact_model::resources::iam::{CreateRoleEarly, Role};
use eksact_model::{Key, kind_of};
use eksact_plan::Converge;

use crate::converge::converge;
use crate::{Run, StepContext, StepError};

#[async_trait]
impl Run for CreateRoleEarly {
    async fn run(&self, cx: &StepContext<'_>) -> Result<(), StepError> {
        let wanted = Arc::new(serde_json::to_value(&self.role).unwrap_or_default());
        converge(cx, &Key::of::<Role>(&self.name), &Converge::creation(kind_of::<Role>(), wanted)).await
    }
}
