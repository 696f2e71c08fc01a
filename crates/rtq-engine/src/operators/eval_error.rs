//! The error of a stateless transform.

use rtq_api::Fault;
use rtq_sql::SqlError;

use crate::faults::from_sql;

/// Why a batch wasn't transformed. Fewer rows at a time may be.
pub enum EvalError {
    Failed(Fault),
    TooLarge,
}

impl From<Fault> for EvalError {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault)
    }
}

impl From<SqlError> for EvalError {
    fn from(error: SqlError) -> Self {
        Self::Failed(from_sql(error))
    }
}
