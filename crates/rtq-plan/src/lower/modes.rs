//! What a query's trigger and output mode allow, and how a refusal names the ones that would.

use rtq_sql::{Result, SqlError};

use super::Lowering;
pub(super) use crate::spec::Execution;

impl Execution {
    /// What to write in the spec, to get from this to `other`.
    fn change_to(self, other: Self) -> &'static str {
        match (self, other) {
            (Self::RealTime, Self::Append) => {
                "`outputMode: append` and the trigger `processingTime` or `availableNow`"
            }
            (_, Self::Append) => "`outputMode: append`",
            _ => "the trigger `processingTime` or `availableNow`",
        }
    }

    /// Adds to a refusal the first setting in which `is_accepted` finds the whole query valid.
    pub(super) fn advise(self, error: &mut SqlError, is_accepted: impl Fn(Self) -> bool) {
        if [
            rtq_codes::STREAMING_REAL_TIME_MODE_STATEFUL_OPERATOR_OVER_UPDATES_NOT_SUPPORTED,
            rtq_codes::STREAMING_REAL_TIME_MODE_STATEFUL_OPERATORS_BEFORE_UNION_NOT_SUPPORTED,
        ]
        .contains(&error.code.as_str())
            && let Some(other) = [Self::Batches, Self::Append]
                .into_iter()
                .find(|other| *other > self && is_accepted(*other))
        {
            let change = self.change_to(other);
            error.message += &format!(" Or run the query as it is, with {change}.");
        }
    }
}

impl Lowering<'_> {
    /// Refuses `what` outside append mode, with a way to do without it.
    pub(super) fn require_append(&self, what: &str, instead: &str) -> Result<()> {
        let code = match self.execution {
            Execution::Append => return Ok(()),
            Execution::Batches => rtq_codes::STREAMING_OUTPUT_MODE_UNSUPPORTED_OPERATION,
            Execution::RealTime => {
                rtq_codes::STREAMING_REAL_TIME_MODE_OPERATOR_OR_SINK_NOT_IN_ALLOWLIST
            }
        };
        let change = self.execution.change_to(Execution::Append);
        Err(SqlError::new(
            code,
            format!("{what} needs {change}. Or else {instead}."),
        ))
    }
}
