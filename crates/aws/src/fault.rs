//! From the SDK's errors to faults. Error texts are no contract, so each rule is a code and at most a short phrase.

use std::error::Error;

use aws_credential_types::provider::error::CredentialsError;
use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use eksact_model::{Fault, FaultClass};

/// Names the IAM action of a call: `client.create_vpc().send().await.called("ec2:CreateVpc")?`.
pub trait Called<T> {
    fn called(self, action: &str) -> Result<T, Fault>;
}

impl<T, E: ProvideErrorMetadata + Error + 'static> Called<T> for Result<T, SdkError<E, HttpResponse>> {
    fn called(self, action: &str) -> Result<T, Fault> {
        self.map_err(|error| match &error {
            SdkError::ServiceError(reply) => {
                refusal(action, error.code(), error.message(), reply.raw().status().as_u16())
            }
            SdkError::ConstructionFailure(_) => unanswered(action, &error, FaultClass::Rejected),
            SdkError::DispatchFailure(_) if never_connected(&error) => {
                unanswered(action, &error, FaultClass::Unreachable)
            }
            _ => unanswered(action, &error, FaultClass::Transient),
        })
    }
}

/// A member that the API model marks optional, though a reply is useless without it.
pub fn required<T>(member: Option<T>, action: &str, name: &str) -> Result<T, Fault> {
    member.ok_or_else(|| Fault::incomplete(action, name))
}

/// Some of EC2's calls give a refusal as an item of a successful reply.
pub(crate) fn first_refusal(items: &[aws_sdk_ec2::types::UnsuccessfulItem], action: &str) -> Result<(), Fault> {
    let first = items.iter().find_map(|item| item.error());
    first.map_or(Ok(()), |error| Err(refusal(action, error.code(), error.message(), 400)))
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

fn never_connected(error: &(dyn Error + 'static)) -> bool {
    causes(error).any(|cause| ["(Connect)", "connect timeout"].iter().any(|phrase| cause.to_string().contains(phrase)))
}

fn unanswered(action: &str, error: &(dyn Error + 'static), class: FaultClass) -> Fault {
    if let Some(credentials) = causes(error).find_map(|cause| cause.downcast_ref::<CredentialsError>()) {
        return no_credentials(action, credentials);
    }
    let mut texts: Vec<String> = causes(error).map(ToString::to_string).collect();
    texts.dedup();
    let detail = texts.split_off(texts.len().saturating_sub(2)).join(": ");
    match class {
        FaultClass::Unreachable => Fault::new(class, action, format!("cannot connect: {detail}")),
        _ => Fault::new(class, action, detail),
    }
}

pub(crate) fn no_credentials(action: &str, error: &CredentialsError) -> Fault {
    let message = match error {
        CredentialsError::CredentialsNotLoaded(_) => "no AWS credentials were found".to_owned(),
        other => format!(
            "cannot load AWS credentials: {}",
            causes(other).last().map(ToString::to_string).unwrap_or_default()
        ),
    };
    Fault::new(FaultClass::Credentials, action, message)
}

fn refusal(action: &str, code: Option<&str>, message: Option<&str>, status: u16) -> Fault {
    let class = classify(action, code.unwrap_or(""), message.unwrap_or(""), status);
    let message = message.map_or_else(|| format!("HTTP status {status}"), str::to_owned);
    Fault { code: code.map(str::to_owned), ..Fault::new(class, action, message) }
}

/// A role or profile that has not reached the service yet (terraform-provider-aws: eks/cluster.go, eks/addon.go,
/// autoscaling/group.go; aws/eks-hybrid#603; aws/containers-roadmap#1610).
const NOT_PROPAGATED: [&str; 10] = [
    "does not exist",
    "trust policy for the provided role",
    "error in role params",
    "could not be assumed",
    "managed policies associated with it",
    "policy must include",
    "invalid principal",
    "unable to assume",
    "invalid iam instance profile",
    "create_failed",
];

fn classify(action: &str, code: &str, message: &str, status: u16) -> FaultClass {
    let message = message.to_ascii_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    let operation = action.split_once(':').map_or(action, |(_, operation)| operation);
    let deleting = operation.starts_with("Delete");
    match code {
        // As in botocore's retries/standard.py.
        "RequestLimitExceeded"
        | "Throttling"
        | "ThrottlingException"
        | "ThrottledException"
        | "RequestThrottled"
        | "RequestThrottledException"
        | "TooManyRequestsException"
        | "EC2ThrottledException"
        | "TooManyUpdates" => FaultClass::Throttled,
        "RequestTimeout" | "PriorRequestNotComplete" => FaultClass::Transient,

        "AccessDenied" | "AccessDeniedException" | "UnauthorizedOperation" => FaultClass::Denied,
        "AuthFailure"
        | "InvalidClientTokenId"
        | "UnrecognizedClientException"
        | "SignatureDoesNotMatch"
        | "InvalidSignatureException"
        | "ExpiredToken"
        | "ExpiredTokenException"
        | "RequestExpired" => FaultClass::Credentials,

        "NoSuchEntity" | "QueueDoesNotExist" | "AWS.SimpleQueueService.NonExistentQueue" => FaultClass::NotFound,
        // A queue's name is held for a minute after its deletion (sqs:DeleteQueue).
        "QueueDeletedRecently" | "AWS.SimpleQueueService.QueueDeletedRecently" => FaultClass::NotYet,
        "InvalidInput" if says(&["has been taken in this account"]) => FaultClass::Exists,
        _ if code.contains("NotFound") => FaultClass::NotFound,
        // terraform-provider-aws, eks/cluster.go.
        "ClientException" if says(&["no cluster found"]) => FaultClass::NotFound,

        "InvalidSubnet.Conflict" | "Resource.AlreadyAssociated" => FaultClass::Exists,
        "DuplicateTransitGatewayAttachment" => FaultClass::Exists,
        _ if code.contains("AlreadyExists") || code.ends_with(".Duplicate") => FaultClass::Exists,

        // EKS uses this one code for "exists", "busy" and "in use".
        "ResourceInUseException" if says(&["in progress"]) => FaultClass::Busy,
        "ResourceInUseException" if deleting => FaultClass::InUse,
        "ResourceInUseException" if operation.starts_with("Create") && says(&["already"]) => FaultClass::Exists,
        "ResourceInUseException"
        | "ConcurrentModification"
        | "ResourceContention"
        | "ScalingActivityInProgress"
        | "OperationAbortedException" => FaultClass::Busy,
        "InvalidRequestException" | "InvalidStateException" if says(&["in progress", "not in active"]) => {
            FaultClass::Busy
        }

        "DependencyViolation" | "DeleteConflict" | "ResourceInUse" => FaultClass::InUse,
        _ if code.ends_with(".InUse") => FaultClass::InUse,
        "IncorrectState" | "IncorrectInstanceState" => FaultClass::NotYet,

        // eksctl-io/eksctl#4043.
        "InvalidParameterException" if says(&["no changes needed", "already at the desired"]) => FaultClass::NoChange,
        "InvalidParameter" | "InvalidParameterException" | "InvalidRequestException" | "ValidationError"
            if says(&NOT_PROPAGATED) =>
        {
            FaultClass::NotYet
        }

        _ if status == 429 => FaultClass::Throttled,
        _ if status >= 500 => FaultClass::Transient,
        _ => FaultClass::Rejected,
    }
}
