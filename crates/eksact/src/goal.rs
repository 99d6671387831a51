//! What a plan is to bring about.

use eksact_engine::Purpose;
use eksact_model::{Facts, Scope};

use crate::orders::Order;
use crate::{ClusterId, Config, Error, Finding};

/// What a plan is to bring about. Making one calls nothing.
#[derive(Debug, Clone)]
pub struct Goal {
    cluster: ClusterId,
    config: Option<Config>,
    verb: Verb,
}

#[derive(Debug, Clone)]
enum Verb {
    Apply(Box<eksact_model::spec::ClusterConfig>),
    Destroy,
    Order(Order),
}

/// What a plan may include.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct PlanOptions {
    /// Delete the node groups, add-ons and identities that eksact made and the file no longer lists.
    pub prune: bool,
    /// Skip what needs the Kubernetes API, and list it in [`Plan::skipped`](crate::Plan::skipped).
    pub aws_only: bool,
}

impl PlanOptions {
    pub(crate) fn internal(self) -> eksact_plan::Options {
        eksact_plan::Options { prune: self.prune, aws_only: self.aws_only }
    }
}

impl Goal {
    /// The cluster is what the file says. Fails if the file has errors.
    pub fn apply(config: &Config) -> Result<Self, Error> {
        let verb = Verb::Apply(Box::new(config.spec()?.clone()));
        Ok(Self { cluster: config.cluster()?, config: Some(config.clone()), verb })
    }

    /// The cluster is gone, with all that is provably its own.
    pub fn destroy(cluster: ClusterId) -> Self {
        Self { cluster, config: None, verb: Verb::Destroy }
    }

    /// The cluster that the file names is gone. Fails only if its name or region cannot be read.
    ///
    /// A file that leaves out node groups of the cluster may be a partial one, so planning then needs
    /// [`PlanOptions::prune`].
    pub fn destroy_config(config: &Config) -> Result<Self, Error> {
        Ok(Self { config: Some(config.clone()), ..Self::destroy(config.cluster()?) })
    }

    /// The cluster that it is about.
    pub fn cluster(&self) -> &ClusterId {
        &self.cluster
    }

    /// The file that its findings point into, if it has one.
    pub fn config(&self) -> Option<&Config> {
        self.config.as_ref()
    }

    pub(crate) fn ordered(cluster: ClusterId, order: Order) -> Self {
        Self { cluster, config: None, verb: Verb::Order(order) }
    }

    pub(crate) fn plan(&self, scope: &Scope, facts: &Facts, options: PlanOptions) -> eksact_plan::Plan {
        let options = options.internal();
        match &self.verb {
            Verb::Apply(spec) => eksact_plan::plan(spec, scope, facts, &options),
            Verb::Order(order) => order.plan(scope, facts, &options),
            Verb::Destroy => {
                eksact_plan::teardown::plan(scope, self.config().and_then(Config::partial_spec), facts, &options)
            }
        }
    }

    pub(crate) fn purpose(&self) -> Purpose {
        match self.verb {
            Verb::Apply(_) | Verb::Order(Order::Delete(_)) => Purpose::Apply,
            Verb::Destroy => Purpose::Destroy,
            Verb::Order(_) => Purpose::Once,
        }
    }

    pub(crate) fn locate(&self, finding: eksact_model::Finding) -> Finding {
        match (&self.verb, &self.config) {
            (Verb::Apply(_), Some(config)) => config.locate(finding),
            _ => Finding::unplaced(finding),
        }
    }

    /// The file's own warnings, and then the planner's findings.
    pub(crate) fn findings(&self, planned: &[eksact_model::Finding]) -> Vec<Finding> {
        let mut findings = match (&self.verb, &self.config) {
            (Verb::Apply(_), Some(config)) => config.findings().to_vec(),
            _ => Vec::new(),
        };
        for finding in planned.iter().map(|finding| self.locate(finding.clone())) {
            if !findings.contains(&finding) {
                findings.push(finding);
            }
        }
        findings
    }
}
