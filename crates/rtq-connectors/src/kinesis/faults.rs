//! What Kinesis' errors mean for a query.
//!
//! No message repeats the service's own, which for a bad signature quotes the session token.

use std::error::Error;

use aws_sdk_kinesis::error::{ProvideErrorMetadata, SdkError};
use jiff::Timestamp;
use rtq_api::Fault;
use rtq_plan::KinesisPlan;

use super::shard::shard_id;

/// Such as "the stream payments in eu-west-1".
pub(super) fn the_stream(plan: &KinesisPlan) -> String {
    format!("the stream {} in {}", plan.stream, plan.region)
}

/// `action` is the call's name in an IAM policy.
pub(super) fn from_sdk<E: ProvideErrorMetadata, R>(
    plan: &KinesisPlan,
    action: &str,
    error: &SdkError<E, R>,
) -> Fault {
    match (error, error.code()) {
        (_, Some(code)) => from_code(plan, action, code),
        (SdkError::DispatchFailure(failure), _) => {
            let outermost = failure.as_connector_error().map(|it| it as &dyn Error);
            let causes = std::iter::successors(outermost, |&cause| cause.source());
            let cause = causes.last().map(ToString::to_string);
            unavailable(plan, action, &cause.unwrap_or_default())
        }
        (SdkError::TimeoutError(_), _) => unavailable(plan, action, "no answer in time"),
        // Such an error's sources may quote a record.
        _ => unavailable(plan, action, "the answer was cut short or is not Kinesis'"),
    }
}

pub(super) fn from_code(plan: &KinesisPlan, action: &str, code: &str) -> Fault {
    let stream = the_stream(plan);
    match code.trim_end_matches("Exception") {
        "UnrecognizedClient"
        | "InvalidClientTokenId"
        | "InvalidSignature"
        | "SignatureDoesNotMatch"
        | "IncompleteSignature"
        | "MissingAuthenticationToken"
        | "ExpiredToken" => Fault::outage(
            rtq_codes::KINESIS_AUTHENTICATION_FAILED,
            format!(
                "AWS did not accept the credentials for {stream} ({code}). Check the access key, its secret and any session token."
            ),
        ),
        "AccessDenied" | "NotAuthorized" => Fault::outage(
            rtq_codes::KINESIS_ACCESS_DENIED,
            format!("AWS denied kinesis:{action} for {stream}. Allow it in the IAM policy."),
        ),
        "ResourceNotFound" => Fault::terminal(
            rtq_codes::KINESIS_STREAM_NOT_FOUND,
            format!("Kinesis can't find {stream}; rtq creates no streams."),
        ),
        "ResourceInUse" => Fault::outage(
            rtq_codes::KINESIS_CONSUMER_IN_USE,
            format!(
                "The consumer of {stream} is busy with another subscription. If this lasts, something else uses it: give each reader its own consumerName."
            ),
        ),
        "LimitExceeded" | "Throttling" | "ProvisionedThroughputExceeded" | "KMSThrottling" => {
            let message = format!("AWS throttles {action} for {stream} ({code}).");
            Fault::outage(rtq_codes::KINESIS_THROTTLED, message)
        }
        kms if kms.starts_with("KMS") => Fault::outage(
            rtq_codes::KINESIS_KEY_UNUSABLE,
            format!(
                "The KMS key of {stream} can't be used ({code}). Enable it, and allow kms:Decrypt."
            ),
        ),
        "InvalidArgument" | "Validation" => Fault::terminal(
            rtq_codes::KINESIS_REQUEST_REFUSED,
            format!("Kinesis refused {action} for {stream} as invalid ({code})."),
        ),
        _ => unavailable(plan, action, code),
    }
}

pub(super) fn unavailable(plan: &KinesisPlan, action: &str, cause: &str) -> Fault {
    let message = format!("{action} failed for {}: {cause}.", the_stream(plan));
    Fault::outage(rtq_codes::KINESIS_UNAVAILABLE, message)
}

pub(super) fn recreated(plan: &KinesisPlan) -> Fault {
    let message = format!(
        "The checkpoint is of an earlier stream than {}, which was created anew. With \
         failOnDataLoss: false, the query reads the new one from its beginning.",
        the_stream(plan)
    );
    Fault::terminal(rtq_codes::KINESIS_DATA_LOSS_STREAM_RECREATED, message)
}

pub(super) fn expired(plan: &KinesisPlan, shard: i32, read_until: i64) -> Fault {
    let message = format!(
        "{} of {} was read up to {:.0}, and what came next has passed the stream's retention. \
         With failOnDataLoss: false, the query goes on with what is there.",
        shard_id(shard),
        the_stream(plan),
        Timestamp::from_millisecond(read_until).unwrap_or_default(),
    );
    Fault::terminal(rtq_codes::KINESIS_DATA_LOSS_RECORDS_EXPIRED, message)
}
