//! `eksact apply --yes` and `eksact destroy --yes`, as the library runs them.

use std::sync::Arc;

use eksact_config::{Document, ReadOptions};
use eksact_engine::{Approval, CancellationToken, Ending, Engine, Purpose, Settings};
use eksact_model::spec::ClusterConfig;
use eksact_model::{Facts, Scope};
use eksact_plan::{Options, Plan};

use crate::world::{Account, CLUSTER, REGION};

#[derive(Clone)]
pub enum Goal {
    Apply(Arc<ClusterConfig>),
    Destroy,
}

impl Goal {
    /// Two NAT gateways, a managed group and a self-managed one.
    pub fn cluster(version: &str, instance_type: &str) -> Self {
        let file = format!(
            r#"
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {{name: {CLUSTER}, region: {REGION}, version: "{version}"}}
availabilityZones: [{REGION}a, {REGION}b]
vpc: {{nat: {{gateway: HighlyAvailable}}}}
managedNodeGroups: [{{name: web, instanceType: {instance_type}, desiredCapacity: 2}}]
nodeGroups: [{{name: jobs, instanceType: {instance_type}, desiredCapacity: 2, privateNetworking: true}}]
"#
        );
        let document = Document::read("cluster.yaml", file.as_bytes(), ReadOptions::default());
        assert!(!document.has_errors(), "{:?}", document.findings());
        Self::Apply(Arc::new(document.spec().unwrap().clone()))
    }

    /// What `plan --out` would save.
    pub async fn saved_plan(&self, account: &Account) -> Result<Approval, String> {
        Ok(Approval::of(&self.solve(&engine(account)).await?, false))
    }

    /// One run of the command, which must be within the `saved` plan.
    pub async fn pursue(&self, account: &Account, saved: Option<&Approval>) -> Result<(), String> {
        let engine = engine(account);
        let plan = self.solve(&engine).await?;
        if let Some(excess) = saved.map(|saved| saved.excess(&plan)).filter(|excess| !excess.is_empty()) {
            return Err(format!("the saved plan does not cover {excess:?}"));
        }
        let purpose = if matches!(self, Self::Destroy) { Purpose::Destroy } else { Purpose::Apply };
        if plan.steps.is_empty() && !(purpose == Purpose::Destroy && plan.record.is_some()) {
            return Ok(());
        }
        let (approval, cancel) = (Approval::of(&plan, false), CancellationToken::new());
        let planner = |facts: &Facts| self.plan(engine.scope(), facts);
        match engine.apply(purpose, &approval, &planner, Arc::new(drop), &cancel).await.ending {
            Ending::Converged => Ok(()),
            ending => Err(format!("the run ended as {ending:?}")),
        }
    }

    /// The steps of a new plan.
    pub async fn steps_left(&self, account: &Account) -> Result<Vec<String>, String> {
        Ok(self.solve(&engine(account)).await?.steps.into_iter().map(|step| step.summary).collect())
    }

    async fn solve(&self, engine: &Engine) -> Result<Plan, String> {
        let plan = engine.solve(|facts| self.plan(engine.scope(), facts)).await;
        if plan.has_errors() { Err(format!("the plan has errors: {:?}", plan.findings)) } else { Ok(plan) }
    }

    fn plan(&self, scope: &Scope, facts: &Facts) -> Plan {
        match self {
            Self::Apply(spec) => eksact_plan::plan(spec, scope, facts, &Options::default()),
            Self::Destroy => eksact_plan::teardown::plan(scope, None, facts, &Options::default()),
        }
    }
}

fn engine(account: &Account) -> Engine {
    Engine::new(account.ports(), Scope::new(CLUSTER, REGION), Settings::default()).with_clock(account.clock.clone())
}
