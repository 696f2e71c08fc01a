//! # Kafka
//!
//! [Kafka](../connectors/kafka.md) and [Kafka security](../connectors/kafka-security.md) describe
//! the fields that these codes name.

/// (retried) The brokers don't answer, or refuse a request. Check their address, their health and
/// the network.
pub const KAFKA_UNAVAILABLE: &str = "KAFKA_UNAVAILABLE";

/// (retried) The broker refuses the login, or doesn't offer its mechanism on that port. Check
/// `sasl` and its Secret.
pub const KAFKA_AUTHENTICATION_FAILED: &str = "KAFKA_AUTHENTICATION_FAILED";

/// (spec, warning) The login would cross the network without TLS. That is a warning for SCRAM, and
/// an error for a password or a token. Add `tls: {}`.
pub const KAFKA_LOGIN_NOT_ENCRYPTED: &str = "KAFKA_LOGIN_NOT_ENCRYPTED";

/// (retried) The broker's certificate is not from `tls.ca`, has expired, or names another host.
/// Check `tls.ca` and `bootstrapServers`.
pub const KAFKA_CERTIFICATE_NOT_TRUSTED: &str = "KAFKA_CERTIFICATE_NOT_TRUSTED";

/// (retried) The broker wants a client certificate from an authority that it trusts. Give one in
/// `tls.certificate`.
pub const KAFKA_CLIENT_CERTIFICATE_REFUSED: &str = "KAFKA_CLIENT_CERTIFICATE_REFUSED";

/// (retried) A certificate or a key is not PEM, the two don't belong together, or `tls.keyPassword`
/// is wrong. Correct the Secret.
pub const KAFKA_CERTIFICATE_INVALID: &str = "KAFKA_CERTIFICATE_INVALID";

/// (retried) The TLS handshake failed for another reason. The worker's log has it.
pub const KAFKA_TLS_FAILED: &str = "KAFKA_TLS_FAILED";

/// (retried) The identity provider refuses the client. Check `sasl.oidc` and its Secret.
pub const KAFKA_TOKEN_REFUSED: &str = "KAFKA_TOKEN_REFUSED";

/// (retried) The identity provider can't be reached, isn't trusted, or gave no usable token. Check
/// its address and its certificate.
pub const KAFKA_TOKEN_UNAVAILABLE: &str = "KAFKA_TOKEN_UNAVAILABLE";

/// (retried) The user lacks a permission. Grant the one that the message names.
pub const KAFKA_ACCESS_DENIED: &str = "KAFKA_ACCESS_DENIED";

/// (spec) `properties` has a setting that rtq makes itself. Remove it.
pub const KAFKA_PROPERTY_NOT_ALLOWED: &str = "KAFKA_PROPERTY_NOT_ALLOWED";

/// (spec) `properties` has a name that librdkafka, rtq's Kafka client, doesn't know. Correct or
/// remove it.
pub const KAFKA_UNKNOWN_PROPERTY: &str = "KAFKA_UNKNOWN_PROPERTY";

/// (fatal) The Kafka client refuses a value in `properties`. Correct it.
pub const KAFKA_INVALID_PROPERTY: &str = "KAFKA_INVALID_PROPERTY";

/// (fatal) `subscribePattern` is not a valid regular expression. Correct it.
pub const KAFKA_INVALID_PATTERN: &str = "KAFKA_INVALID_PATTERN";

/// (fatal, row) The topic doesn't exist, and rtq creates none. Create it. This is an error of one
/// row if that row names the topic.
pub const KAFKA_TOPIC_NOT_FOUND: &str = "KAFKA_TOPIC_NOT_FOUND";

/// (fatal) `startingOffsets` lists other partitions than the source reads. List exactly the
/// source's partitions.
pub const KAFKA_START_OFFSET_DOES_NOT_MATCH_ASSIGNED: &str =
    "KAFKA_START_OFFSET_DOES_NOT_MATCH_ASSIGNED";

/// (fatal) Kafka deleted records before the query read them. To accept the loss, set
/// `failOnDataLoss: false` on the source.
pub const KAFKA_DATA_LOSS_START_OFFSET_OUT_OF_RANGE: &str =
    "KAFKA_DATA_LOSS.START_OFFSET_OUT_OF_RANGE";

/// (fatal) The topic was deleted and created again, so unread records may be gone. To accept the
/// loss, set `failOnDataLoss: false` on the source.
pub const KAFKA_DATA_LOSS_TOPIC_RECREATED: &str = "KAFKA_DATA_LOSS.TOPIC_RECREATED";

/// (fatal) The query's offset is past the end of a partition, so its log was truncated or replaced.
/// To accept the loss, set `failOnDataLoss: false` on the source.
pub const KAFKA_DATA_LOSS_PARTITION_OFFSET_CHANGED: &str =
    "KAFKA_DATA_LOSS.PARTITION_OFFSET_CHANGED";

/// (fatal) The Kafka client refused to read a partition, for the cause that the message gives.
/// Restart the query.
pub const KAFKA_READ_FAILED: &str = "KAFKA_READ_FAILED";

/// (fatal) A batch of records is damaged, or has an unknown compression. Repair the partition, or
/// delete its records up to there and accept the loss.
pub const KAFKA_CORRUPT_BATCH: &str = "KAFKA_CORRUPT_BATCH";

/// (fatal) The broker refuses a batch of the sink's records. Raise the topic's `max.message.bytes`,
/// and give a key to every record for a compacted topic.
pub const KAFKA_BATCH_REFUSED: &str = "KAFKA_BATCH_REFUSED";

/// (row) The record is larger than the topic allows. Raise the topic's `max.message.bytes`, or
/// write less.
pub const KAFKA_RECORD_TOO_LARGE: &str = "KAFKA_RECORD_TOO_LARGE";

/// (row) The topic doesn't accept the record. For a compacted topic, set `sink.key`.
pub const KAFKA_RECORD_INVALID: &str = "KAFKA_RECORD_INVALID";

/// (row) The row's `topic` column is null. Give every row a topic, or set the sink's `topic`.
pub const KAFKA_NULL_TOPIC_IN_DATA: &str = "KAFKA_NULL_TOPIC_IN_DATA";

/// (row) The row's `topic` column is not a valid name for a topic. Correct the expression that
/// computes it.
pub const KAFKA_INVALID_TOPIC: &str = "KAFKA_INVALID_TOPIC";

/// (row) The rows name more topics than one sink may write to. Correct the expression that computes
/// `topic`.
pub const KAFKA_TOO_MANY_TOPICS: &str = "KAFKA_TOO_MANY_TOPICS";

/// (row) The topic has no partition of this number. Correct the expression that computes
/// `partition`.
pub const KAFKA_PARTITION_NOT_FOUND: &str = "KAFKA_PARTITION_NOT_FOUND";

/// (row) One of the row's headers has a null key. Correct the expression that computes `headers`.
pub const KAFKA_NULL_HEADER_KEY: &str = "KAFKA_NULL_HEADER_KEY";
