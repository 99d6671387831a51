//! What a plan is to bring about.

use eksact_engine::Purpose;
use eksact_model::Key;
use eksact_model::{Accepted, Facts, Scope};
use eksact_plan::secrets::Secrets;

use crate::orders::Order;
use crate::{Approval, ClusterId, Config, Error, Finding, acceptance};

/// What a plan is to bring about. Making one calls nothing.
#[derive(Debug, Clone)]
pub struct Goal {
    cluster: ClusterId,
    config: Option<Config>,
    verb: Verb,
    take: Vec<Key>,
    leave: Vec<Key>,
    pub(crate) targets: Vec<Key>,
    /// Its run plans again with this off, since a target that is pruned is soon gone.
    pub(crate) checks_targets: bool,
    /// What the caller accepts for this once, which a saved plan carries.
    accept: Accepted,
    /// What the file accepts.
    file_accept: Accepted,
    pub(crate) defaults: eksact_plan::Defaults,
    default_version: Option<eksact_model::spec::KubernetesVersion>,
    pub(crate) acquisition: Option<eksact_plan::Acquisition>,
}

/// Which of the planner's commands reaches a goal.
#[derive(Debug, Clone)]
enum Verb {
    Apply(Box<eksact_model::spec::ClusterConfig>),
    Adopt(Box<eksact_model::spec::ClusterConfig>),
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
        eksact_plan::Options { prune: self.prune, aws_only: self.aws_only, ..Default::default() }
    }
}

impl Goal {
    /// The cluster is what the file says. Fails if the file has errors.
    pub fn apply(config: &Config) -> Result<Self, Error> {
        let verb = Verb::Apply(Box::new(config.spec()?.clone()));
        Ok(Self { verb, ..Self::destroy_config(config)? })
    }

    pub(crate) fn adopt(config: &Config) -> Result<Self, Error> {
        let verb = Verb::Adopt(Box::new(config.spec()?.clone()));
        Ok(Self { verb, ..Self::destroy_config(config)? })
    }

    /// Lets the plan change these things, each `KIND/NAME`, although another manager holds them. A run remembers that.
    pub fn taking(mut self, names: &[String]) -> Result<Self, Error> {
        self.take.extend(keys(names)?);
        Ok(self)
    }

    /// Limits an apply to these things, each `KIND/NAME`, and to what they need. A warning names the changes that are left.
    pub fn targeting(mut self, names: &[String]) -> Result<Self, Error> {
        if !names.is_empty() && !matches!(self.verb, Verb::Apply(_)) {
            return Err(Error::new(crate::ErrorKind::InvalidInput, "only an apply can have targets"));
        }
        self.targets.extend(keys(names)?);
        Ok(self)
    }

    /// Overrules the errors that these name, each `CODE` or `CODE:SUBJECT` as [`Finding::accept_with`] gives it, besides
    /// those that the file's `accept` names. They become warnings. Fails for a code that is unknown or cannot be accepted.
    pub fn accepting(mut self, names: &[String]) -> Result<Self, Error> {
        self.accept.extend(acceptance::parse(names)?);
        Ok(self)
    }

    /// Gives new things the defaults that a saved plan was made with, which may be those of an earlier release, and a new
    /// cluster the Kubernetes version that it showed.
    pub fn with_defaults_of(self, approval: &Approval) -> Self {
        Self { defaults: approval.0.defaults, default_version: approval.0.version_of_new_cluster(), ..self }
    }

    /// Honours the `accept` of a file that the goal was not made from.
    pub(crate) fn accepting_as(mut self, file: Option<&Config>) -> Self {
        self.file_accept.extend(file.into_iter().flat_map(Config::acceptances));
        self
    }

    /// The caller's acceptances and the file's, together.
    pub(crate) fn accepted(&self) -> Accepted {
        self.accept.iter().chain(self.file_accept.iter()).cloned().collect()
    }

    pub(crate) fn accepted_by_caller(&self) -> Vec<String> {
        self.accept.iter().map(ToString::to_string).collect()
    }

    /// Keeps these things, each `KIND/NAME`, out of an adoption.
    pub(crate) fn leaving(mut self, names: &[String]) -> Result<Self, Error> {
        self.leave.extend(keys(names)?);
        Ok(self)
    }

    pub(crate) fn taken(&self) -> Vec<String> {
        self.take.iter().map(Key::to_string).collect()
    }

    /// The cluster is gone, with all that is provably its own.
    pub fn destroy(cluster: ClusterId) -> Self {
        let (take, leave, targets, accept, file_accept, defaults) = Default::default();
        Self {
            cluster,
            config: None,
            verb: Verb::Destroy,
            take,
            leave,
            targets,
            checks_targets: true,
            accept,
            file_accept,
            defaults,
            default_version: None,
            acquisition: None,
        }
    }

    /// The cluster that the file names is gone. Fails only if its name, its region or its `allowedAccounts` cannot be read.
    ///
    /// A file that leaves out node groups of the cluster may be a partial one, so planning then needs
    /// [`PlanOptions::prune`].
    pub fn destroy_config(config: &Config) -> Result<Self, Error> {
        config.allowed_accounts()?;
        Ok(Self { config: Some(config.clone()), ..Self::destroy(config.cluster()?) }.accepting_as(Some(config)))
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
        Self { verb: Verb::Order(order), ..Self::destroy(cluster) }
    }

    pub(crate) fn plan(&self, scope: &Scope, facts: &Facts, options: PlanOptions) -> eksact_plan::Plan {
        let (take, leave, accept) = (self.take.clone(), self.leave.clone(), self.accepted());
        let options = eksact_plan::Options {
            take,
            leave,
            accept,
            defaults: self.defaults,
            default_version: self.default_version,
            acquisition: self.acquisition.clone(),
            targets: self.targets.clone(),
            checks_targets: self.checks_targets,
            ..options.internal()
        };
        let mut plan = match &self.verb {
            Verb::Apply(spec) => eksact_plan::plan(spec, scope, facts, &options),
            Verb::Adopt(spec) => eksact_plan::adoption::plan(spec, scope, facts, &options),
            Verb::Order(order) => order.plan(scope, facts, &options),
            Verb::Destroy => {
                eksact_plan::teardown::plan(scope, self.config().and_then(Config::partial_spec), facts, &options)
            }
        };
        // A plan with questions still open is thrown away unseen.
        if facts.is_complete() {
            plan.conceal(&self.secrets());
        }
        plan
    }

    pub(crate) fn secrets(&self) -> Secrets {
        self.config().map(|config| config.secrets().clone()).unwrap_or_default()
    }

    pub(crate) fn purpose(&self) -> Purpose {
        match self.verb {
            Verb::Apply(_) | Verb::Adopt(_) | Verb::Order(Order::Delete(_)) => Purpose::Apply,
            Verb::Destroy => Purpose::Destroy,
            Verb::Order(_) => Purpose::Once,
        }
    }

    pub(crate) fn locate(&self, finding: eksact_model::Finding) -> Finding {
        match (&self.verb, &self.config) {
            (Verb::Apply(_) | Verb::Adopt(_), Some(config)) => config.locate(finding),
            _ => Finding::unplaced(self.secrets().scrub_finding(finding), &self.cluster.name),
        }
    }

    /// The file's own warnings, then the planner's findings, and then the acceptances that overrule none of them.
    pub(crate) fn findings(&self, planned: &[eksact_model::Finding]) -> Vec<Finding> {
        let mut findings = match (&self.verb, &self.config) {
            (Verb::Apply(_), Some(config)) => config.findings().to_vec(),
            _ => Vec::new(),
        };
        let unused = self.accept.unused(planned);
        for finding in planned.iter().chain(&unused).map(|finding| self.locate(finding.clone())) {
            if !findings.contains(&finding) {
                findings.push(finding);
            }
        }
        findings
    }
}

fn keys(names: &[String]) -> Result<Vec<Key>, Error> {
    let parse = |name: &str| {
        Key::parse(name).filter(|key| !key.kind().is_empty() && !key.name().is_empty()).ok_or_else(|| {
            Error::new(crate::ErrorKind::InvalidInput, format!("{name:?} is not KIND/NAME"))
                .remedied_by("write it as the plan does, such as addon/vpc-cni")
        })
    };
    names.iter().map(|name| parse(name)).collect()
}
