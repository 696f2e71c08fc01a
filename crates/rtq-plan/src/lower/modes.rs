//! What a query's trigger and output mode allow, and how a refusal names the ones that would.

use rtq_sql::{Result, SqlError};

use super::{Lowering, NOT_IN_ALLOWLIST};
pub(super) use crate::spec::Execution;

pub(super) const OVER_UPDATES: &str =
    "STREAMING_REAL_TIME_MODE.STATEFUL_OPERATOR_OVER_UPDATES_NOT_SUPPORTED";
pub(super) const BEFORE_UNION: &str =
    "STREAMING_REAL_TIME_MODE.STATEFUL_OPERATORS_BEFORE_UNION_NOT_SUPPORTED";
/// Spark's code for a query that its output mode doesn't fit.
pub(super) const WRONG_OUTPUT_MODE: &str = "STREAMING_OUTPUT_MODE.UNSUPPORTED_OPERATION";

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
        if [OVER_UPDATES, BEFORE_UNION].contains(&error.code.as_str())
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
            Execution::Batches => WRONG_OUTPUT_MODE,
            Execution::RealTime => NOT_IN_ALLOWLIST,
        };
        let change = self.execution.change_to(Execution::Append);
        Err(SqlError::new(
            code,
            format!("{what} needs {change}. Or else {instead}."),
        ))
    }
}
