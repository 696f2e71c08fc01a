//! Checks `outputMode`, which with the trigger decides what a query may do.

use crate::Trigger;
use crate::report::Report;

const FIELD: &str = "spec.outputMode";
const USE_UPDATE: &str =
    "Use `update`, which emits each new row, and each new value of an aggregate.";

/// Each allows operators that the one before it doesn't.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Execution {
    RealTime,
    /// One of the other triggers, in update mode.
    Batches,
    Append,
}

/// Update mode stands in for one that is refused.
pub(super) fn check(mode: &str, trigger: Trigger, report: &mut Report) -> Execution {
    match mode.to_ascii_lowercase().as_str() {
        "update" => {}
        "append" if !trigger.is_real_time() => return Execution::Append,
        "append" => report.error(
            rtq_codes::STREAMING_REAL_TIME_MODE_OUTPUT_MODE_NOT_SUPPORTED,
            FIELD,
            format!("Real-time mode has no `{mode}` output mode. {USE_UPDATE} Or use the trigger `processingTime` or `availableNow`, which have it."),
        ),
        "complete" => report.error(
            rtq_codes::STREAMING_REAL_TIME_MODE_OUTPUT_MODE_NOT_SUPPORTED,
            FIELD,
            format!("No trigger has the `{mode}` output mode. {USE_UPDATE}"),
        ),
        _ => report.invalid(
            FIELD,
            format!("`{mode}` is not an output mode. Use `update` or `append`."),
        ),
    }
    match trigger.is_real_time() {
        true => Execution::RealTime,
        false => Execution::Batches,
    }
}
