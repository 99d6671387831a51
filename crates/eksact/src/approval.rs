//! What someone has said yes to.

use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;

use aws_lc_rs::pbkdf2::{self, PBKDF2_HMAC_SHA256};
use eksact_model::Code;
use eksact_plan::secrets::Secrets;
use serde_json::json;

use crate::{Error, ErrorKind, Finding};

/// The most that a run may do. A run plans again, and goes on only if the new plan is a part of this.
///
/// Its text, through `Display` and `FromStr`, is the versioned format of `eksact plan --out`.
#[derive(Debug, Clone)]
pub struct Approval(pub(crate) eksact_plan::Approval);

/// What OWASP's Password Storage Cheat Sheet asks of PBKDF2 with HMAC-SHA256.
const ITERATIONS: NonZeroU32 = NonZeroU32::new(600_000).expect("it is not 0");

impl Approval {
    pub(crate) fn sealed(mut approval: eksact_plan::Approval, secrets: &Secrets) -> Self {
        if approval.hides_values() {
            approval.seal = Some(seal(&approval, secrets));
        }
        Self(approval)
    }

    /// Whether its plan was made with [`PlanOptions::prune`](crate::PlanOptions::prune).
    pub fn prunes(&self) -> bool {
        self.0.prune
    }

    /// What its goal was [taking](crate::Goal::taking).
    pub fn takes(&self) -> &[String] {
        &self.0.take
    }

    /// What its goal was [targeting](crate::Goal::targeting).
    pub fn targets(&self) -> &[String] {
        &self.0.target
    }

    /// What its goal was [accepting](crate::Goal::accepting).
    pub fn accepts(&self) -> &[String] {
        &self.0.accept
    }

    pub(crate) fn cover(&self, plan: &eksact_plan::Plan) -> Result<(), Error> {
        let mut excess = self.0.excess_at_start(plan);
        if excess.is_empty() && self.0.seal.as_ref().is_some_and(|saved| *saved != seal(&self.0, &plan.secrets)) {
            excess
                .push("other scripts, arguments, settings, variables or manifests than it was planned with".to_owned());
        }
        if excess.is_empty() { Ok(()) } else { Err(exceeded(excess, &plan.scope.cluster)) }
    }
}

/// One slow digest of all the hidden values together, so that none can be guessed by itself. The rest of the plan is its salt.
fn seal(approval: &eksact_plan::Approval, secrets: &Secrets) -> String {
    let names: Vec<_> = approval.changes.iter().map(|change| (&change.kind, &change.name, &change.id)).collect();
    let salt = json!([approval.account, approval.region, approval.cluster, approval.uid, names]).to_string();
    let mut digest = [0; 16];
    pbkdf2::derive(PBKDF2_HMAC_SHA256, ITERATIONS, salt.as_bytes(), secrets.to_seal().as_bytes(), &mut digest);
    format!("{:032x}", u128::from_be_bytes(digest))
}

pub(crate) fn exceeded(excess: Vec<String>, cluster: &str) -> Error {
    let finding = |what| {
        Finding::unplaced(eksact_model::Finding::error(Code::NotApproved, format!("not approved: {what}")), cluster)
    };
    Error::new(ErrorKind::NotApproved, "the plan now goes beyond what was approved, so nothing was changed")
        .with(excess.into_iter().map(finding).collect())
        .remedied_by("the file or the cluster has changed since; plan again and review it")
}

/// By their text, so that one that was saved and loaded equals the first.
impl PartialEq for Approval {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_json() == other.0.to_json()
    }
}

impl fmt::Display for Approval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.to_json().trim_end())
    }
}

impl FromStr for Approval {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parsed = eksact_plan::Approval::from_json(text.as_bytes());
        parsed.map(Self).map_err(|error| Error::new(ErrorKind::InvalidInput, error.to_string()))
    }
}
