//! Computes a call on constants once, while it is bound.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::Schema;

use super::{Expr, Kind, clipped};
use crate::limits::VALUE_TOO_LARGE;
use crate::value::{Reader, Value};
use crate::{Result, Session, SqlError};

/// A call on two constants of this many bytes waits for run time: its work may be their product.
const LARGE_ARGUMENT: usize = 4096;

impl Expr {
    pub(super) fn constant(array: ArrayRef, written: bool) -> Self {
        let value = Arc::new(Reader::new(&array).get(0).owned());
        let data_type = array.data_type().clone();
        Self::leaf(
            Kind::Literal {
                value,
                array,
                written,
            },
            data_type,
        )
    }

    /// Its value, if it is a literal or a call on constants.
    pub fn as_literal(&self) -> Option<&Value<'static>> {
        match self.kind() {
            Kind::Literal { value, .. } => Some(value),
            _ => None,
        }
    }

    /// No longer a literal as written, which Spark gives a narrower type beside a decimal.
    pub(crate) fn computed(self) -> Self {
        self.edit(|node| {
            if let Kind::Literal { written, .. } = &mut node.kind {
                *written = false;
            }
        })
    }

    /// Why this call on constants has no value.
    pub(crate) fn failure(&self) -> Option<&SqlError> {
        self.0.failure.as_deref()
    }

    pub(crate) fn folded(self, session: &Session) -> Result<Self> {
        let Some(values) = self
            .args()
            .iter()
            .map(Self::as_literal)
            .collect::<Option<Vec<_>>>()
        else {
            return Ok(self);
        };
        let large = values
            .iter()
            .filter(|value| value.weight() > LARGE_ARGUMENT)
            .count();
        if !self.is_deterministic() || large > 1 {
            return Ok(self);
        }
        let one_row = RecordBatchOptions::new().with_row_count(Some(1));
        let batch =
            RecordBatch::try_new_with_options(Arc::new(Schema::empty()), Vec::new(), &one_row)?;
        match self.compile()?.evaluate(&batch, 0) {
            Ok(array) => {
                let constant = Self::constant(array, false);
                session.count_constant(constant.as_literal().map_or(0, Value::weight))?;
                Ok(constant.labelled(clipped(format_args!("{self}"))))
            }
            Err(error) if error.code == VALUE_TOO_LARGE => Err(error),
            Err(error) => Ok(self.edit(|node| node.failure = Some(Arc::new(error)))),
        }
    }
}
