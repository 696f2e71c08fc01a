//! # Kinesis
//!
//! [Kinesis](../connectors/kinesis.md) describes the fields and the IAM policy that these codes
//! name.

/// (retried) A call to Kinesis failed, or had no answer. Check the region, the endpoint and the
/// network.
pub const KINESIS_UNAVAILABLE: &str = "KINESIS_UNAVAILABLE";

/// (retried) The access key, its secret or its session token is wrong, or has expired. Correct the
/// Secret.
pub const KINESIS_AUTHENTICATION_FAILED: &str = "KINESIS_AUTHENTICATION_FAILED";

/// (retried) The IAM policy lacks an action. Add the one that the message names.
pub const KINESIS_ACCESS_DENIED: &str = "KINESIS_ACCESS_DENIED";

/// (retried) The stream's KMS key can't be used. Enable the key, and allow `kms:Decrypt` on it.
pub const KINESIS_KEY_UNUSABLE: &str = "KINESIS_KEY_UNUSABLE";

/// (retried) The account or the stream is past its limit on calls. If that lasts, look for other
/// callers.
pub const KINESIS_THROTTLED: &str = "KINESIS_THROTTLED";

/// (retried) The stream has as many consumers as it may. Deregister one, or name an unused one in
/// `consumerName`.
pub const KINESIS_CONSUMER_LIMIT: &str = "KINESIS_CONSUMER_LIMIT";

/// (retried) Kinesis has been creating or deleting the consumer for a minute. Wait for it to
/// finish.
pub const KINESIS_CONSUMER_NOT_ACTIVE: &str = "KINESIS_CONSUMER_NOT_ACTIVE";

/// (retried) Something else is reading as this consumer. Give each reader its own `consumerName`.
pub const KINESIS_CONSUMER_IN_USE: &str = "KINESIS_CONSUMER_IN_USE";

/// (fatal) The stream doesn't exist, and rtq creates none. Correct its name or its region, or
/// create it.
pub const KINESIS_STREAM_NOT_FOUND: &str = "KINESIS_STREAM_NOT_FOUND";

/// (fatal) `initialPosition` is a time in the future. Give a time that has passed.
pub const KINESIS_START_IN_FUTURE: &str = "KINESIS_START_IN_FUTURE";

/// (fatal) Kinesis says that a request is not valid. If the request is `SubscribeToShard`, check
/// that the checkpoint is of this stream.
pub const KINESIS_REQUEST_REFUSED: &str = "KINESIS_REQUEST_REFUSED";

/// (fatal) Records may have expired before the query read them. To accept the loss, set
/// `failOnDataLoss: false` on the source.
pub const KINESIS_DATA_LOSS_RECORDS_EXPIRED: &str = "KINESIS_DATA_LOSS.RECORDS_EXPIRED";

/// (fatal) The stream was deleted and created again, so unread records may be gone. To accept the
/// loss, set `failOnDataLoss: false` on the source.
pub const KINESIS_DATA_LOSS_STREAM_RECREATED: &str = "KINESIS_DATA_LOSS.STREAM_RECREATED";
