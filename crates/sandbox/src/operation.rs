//! Services, their operations, and the call that an operation receives.

use serde_json::Value;

use crate::cloud::Cloud;
use crate::error::{AwsError, AwsResult};
use crate::sts::Caller;
use crate::wire::{Params, Protocol};
use crate::{
    authorization, autoscaling, cloudformation, ec2, eks, elb, events, iam, kms, logs, prices, quotas, roles_anywhere,
    sqs, ssm, sts,
};

pub type Handler = fn(Call<'_>) -> AwsResult<Value>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Read,
    Write,
    /// A write whose effect takes time. A `slow` fault stretches that time, and not the reply.
    Transition,
}

#[derive(Clone, Copy)]
pub struct Operation {
    pub name: &'static str,
    pub effect: Effect,
    pub handler: Handler,
    /// For REST, the method and path, such as `GET /clusters/{name}`.
    pub route: &'static str,
}

impl Operation {
    pub const fn read(name: &'static str, handler: Handler) -> Self {
        Self { name, effect: Effect::Read, handler, route: "" }
    }

    pub const fn write(name: &'static str, handler: Handler) -> Self {
        Self { name, effect: Effect::Write, handler, route: "" }
    }

    pub const fn transition(name: &'static str, handler: Handler) -> Self {
        Self { name, effect: Effect::Transition, handler, route: "" }
    }

    pub const fn at(self, route: &'static str) -> Self {
        Self { route, ..self }
    }
}

pub struct Call<'a> {
    pub operation: &'static str,
    pub params: Params,
    pub caller: Caller,
    dry_run: bool,
    cloud: Cloud<'a>,
}

impl<'a> Call<'a> {
    pub fn new(operation: &'static str, params: Params, caller: Caller, dry_run: bool, cloud: Cloud<'a>) -> Self {
        Self { operation, params, caller, dry_run, cloud }
    }

    /// The only way to the state, so that no operation acts on a request with a parameter that it did not read.
    pub fn open(self) -> AwsResult<Cloud<'a>> {
        self.params.refuse_unread()?;
        if self.dry_run {
            return Err(AwsError::new(412, "DryRunOperation", "Request would have succeeded, but DryRun flag is set."));
        }
        Ok(self.cloud)
    }
}

pub struct Service {
    /// The name in the call log, which is boto3's.
    pub name: &'static str,
    /// The name in signatures and IAM actions.
    pub signing_name: &'static str,
    pub protocol: Protocol,
    /// The `Version` parameter of the query protocols, or the start of JSON's `X-Amz-Target`.
    pub version: &'static str,
    tables: &'static [&'static [Operation]],
}

impl Service {
    pub fn operations(&self) -> impl Iterator<Item = &'static Operation> + use<> {
        self.tables.iter().copied().flatten()
    }
}

const fn service(
    (name, signing_name): (&'static str, &'static str),
    protocol: Protocol,
    version: &'static str,
    tables: &'static [&'static [Operation]],
) -> Service {
    Service { name, signing_name, protocol, version, tables }
}

pub static SERVICES: &[Service] = &[
    service(("autoscaling", "autoscaling"), Protocol::Query, "2011-01-01", autoscaling::OPERATIONS),
    service(("cloudformation", "cloudformation"), Protocol::Query, "2010-05-15", cloudformation::OPERATIONS),
    service(("ec2", "ec2"), Protocol::Ec2, "2016-11-15", ec2::OPERATIONS),
    service(("eks", "eks"), Protocol::RestJson, "", &[eks::OPERATIONS]),
    service(("elb", "elasticloadbalancing"), Protocol::Query, "2012-06-01", elb::CLASSIC_OPERATIONS),
    service(("elbv2", "elasticloadbalancing"), Protocol::Query, "2015-12-01", elb::V2_OPERATIONS),
    service(("events", "events"), Protocol::Json, "AWSEvents", &[events::OPERATIONS]),
    service(("iam", "iam"), Protocol::Query, "2010-05-08", iam::OPERATIONS),
    service(("kms", "kms"), Protocol::Json, "TrentService", kms::OPERATIONS),
    service(("logs", "logs"), Protocol::Json, "Logs_20140328", &[logs::OPERATIONS]),
    service(("pricing", "pricing"), Protocol::Json, "AWSPriceListService", &[prices::OPERATIONS]),
    service(("rolesanywhere", "rolesanywhere"), Protocol::RestJson, "", &[roles_anywhere::OPERATIONS]),
    service(("service-quotas", "servicequotas"), Protocol::Json, "ServiceQuotasV20190624", &[quotas::OPERATIONS]),
    service(("sqs", "sqs"), Protocol::Json, "AmazonSQS", &[sqs::OPERATIONS]),
    service(("ssm", "ssm"), Protocol::Json, "AmazonSSM", &[ssm::OPERATIONS]),
    service(("sts", "sts"), Protocol::Query, "2011-06-15", &[sts::OPERATIONS]),
];

/// Every operation, with its IAM action.
fn all() -> impl Iterator<Item = (String, &'static Service, &'static Operation)> {
    SERVICES.iter().flat_map(|service| {
        service
            .operations()
            .map(move |operation| (format!("{}:{}", service.signing_name, operation.name), service, operation))
    })
}

/// Every IAM action that the sandbox checks.
pub fn actions() -> impl Iterator<Item = String> {
    all().map(|(action, ..)| action).chain(authorization::WITHOUT_OPERATION.map(str::to_owned))
}

/// Calls one service on behalf of another: with no faults, no permissions and no line in the log.
pub fn invoke(cloud: &mut Cloud, caller: &Caller, action: &str, parameters: Value) -> AwsResult<Value> {
    let found = all().find(|(known, ..)| known == action);
    let (_, service, operation) = found.ok_or_else(|| AwsError::bad("InvalidAction", action))?;
    let params = match service.protocol {
        Protocol::Ec2 | Protocol::Query => Params::new(service.protocol, parameters, Value::Null),
        Protocol::Json | Protocol::RestJson => Params::new(service.protocol, Value::Null, parameters),
    };
    (operation.handler)(Call::new(operation.name, params, caller.clone(), false, cloud.lend()))
}
