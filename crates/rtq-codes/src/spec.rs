//! # The resource's fields
//!
//! These codes are about the fields of a `RealTimeQuery`. Each error names its field, and `rtq
//! validate` finds most of them without a cluster. [The resource](resource.md) describes every
//! field.

/// (spec) The file is not valid YAML or JSON, or doesn't hold the `RealTimeQuery` that the command
/// needs. Correct the place that the message names.
pub const INVALID_MANIFEST: &str = "INVALID_MANIFEST";

/// (spec) The operator can't decode the stored resource. Correct the field that the message names.
pub const INVALID_SPEC: &str = "INVALID_SPEC";

/// (spec) The resource has no field of this name. Check its spelling and its indentation.
pub const UNKNOWN_FIELD: &str = "UNKNOWN_FIELD";

/// (spec) A required field is not set. Add it.
pub const MISSING_FIELD: &str = "MISSING_FIELD";

/// (spec) The field has a value that it doesn't take. The message says which values it takes.
pub const INVALID_FIELD_VALUE: &str = "INVALID_FIELD_VALUE";

/// (spec) Two settings can't be used together. Remove one of them.
pub const CONFLICTING_FIELDS: &str = "CONFLICTING_FIELDS";

/// (spec) A name is too long, has characters that are not allowed, or is taken by rtq. Choose
/// another.
pub const INVALID_NAME: &str = "INVALID_NAME";

/// (spec) rtq uses this name itself, for a step or for a part of the pod. Choose another.
pub const RESERVED_NAME: &str = "RESERVED_NAME";

/// (spec) Two sources, tables, steps, sinks, functions or volumes have the same name. Rename one.
pub const DUPLICATE_NAME: &str = "DUPLICATE_NAME";

/// (spec) A duration can't be read, or is out of range. Write one such as `10 seconds` or `250ms`.
pub const INVALID_DURATION: &str = "INVALID_DURATION";

/// (spec) An amount of CPU or memory can't be read, or is out of range. Write one such as `500m` or
/// `1Gi`.
pub const INVALID_QUANTITY: &str = "INVALID_QUANTITY";

/// (spec) `trigger.availableNow.schedule` is not a valid cron schedule. Correct it.
pub const INVALID_SCHEDULE: &str = "INVALID_SCHEDULE";

/// (warning) `trigger` names no trigger, so the query runs in real time. To run it once, write
/// `availableNow: {}`, with the braces.
pub const EMPTY_TRIGGER: &str = "EMPTY_TRIGGER";

/// (spec) The query has no `checkpointLocation`, and the operator has no default. Set one, such as
/// `s3://checkpoints/my-query`.
pub const MISSING_CHECKPOINT_LOCATION: &str = "MISSING_CHECKPOINT_LOCATION";

/// (spec) rtq doesn't read or write this format here. Use one of those that the message lists.
pub const UNSUPPORTED_FORMAT: &str = "UNSUPPORTED_FORMAT";

/// (spec) An inline table has a YAML number in a STRING column, and YAML reads `007` as 7. Put the
/// column's values in quotes.
pub const NUMBER_AS_STRING: &str = "NUMBER_AS_STRING";

/// (warning) The result doesn't depend on this source, table or step, so it is left out. Read it,
/// or remove it.
pub const UNUSED_RELATION: &str = "UNUSED_RELATION";

/// (warning) The sink doesn't write a column of the result, or an inline row has a column that its
/// table's schema lacks. Remove the column, or set the sink's `format` to write whole rows.
pub const UNUSED_COLUMN: &str = "UNUSED_COLUMN";

/// (warning) An entry of `skip` names a topic or a stream that the source doesn't read. Correct or
/// remove the entry.
pub const UNUSED_SKIP: &str = "UNUSED_SKIP";

/// (spec, warning) The query writes to a topic that it also reads. That is a warning for the sink,
/// and an error for the dead-letter topic. Use another topic.
pub const TOPIC_LOOP: &str = "TOPIC_LOOP";

/// (spec) The query needs more task slots than `compute.maxWorkers` allows. Raise `maxWorkers` or
/// `slotsPerWorker`, or lower `maxPartitions` or `shufflePartitions`.
pub const CONCURRENT_SCHEDULER_INSUFFICIENT_SLOT: &str = "CONCURRENT_SCHEDULER_INSUFFICIENT_SLOT";

/// (spec) The pod's settings ask for spot nodes, but `compute.spot` is not true. Set it, or remove
/// those settings.
pub const SPOT_NOT_ALLOWED: &str = "SPOT_NOT_ALLOWED";

/// (fatal) The operator's defaults are not valid, so the operator doesn't start. Correct the chart
/// value that the message names.
pub const INVALID_DEFAULTS: &str = "INVALID_DEFAULTS";

/// (warning) One of the operator's defaults now has another address, so the query keeps the earlier
/// one. To move the query, set the field in its spec.
pub const DEFAULT_CHANGED: &str = "DEFAULT_CHANGED";

/// (spec) Checking the query took more than 10 seconds of CPU time or 512 MiB of memory. Simplify
/// the SQL.
pub const PLANNING_ABORTED: &str = "PLANNING_ABORTED";

/// (spec) The preflight pod, which checks the query's connections, ended without a report. Read its
/// log. The operator tries again.
pub const PREFLIGHT_FAILED: &str = "PREFLIGHT_FAILED";

/// (spec) The schemas that the query takes from its registries come to more than 512 KiB. Declare the
/// columns that the query needs in `schema`.
pub const PREFLIGHT_REPORT_TOO_LARGE: &str = "PREFLIGHT_REPORT_TOO_LARGE";

/// (fatal) The workers' image is too old for the spec. Change or remove `pod.image`.
pub const QUERY_REFUSED_BY_WORKER: &str = "QUERY_REFUSED_BY_WORKER";
