//! Event times that are fields of a struct. An operator reads a time from a column, so before one that
//! must find the time by itself, such a field gets a temporary column.

use std::time::Duration;

use arrow::datatypes::DataType;
use rtq_sql::{Expr, Result};

#[derive(Clone, PartialEq)]
pub(super) struct NestedTime {
    /// The fields that lead to it.
    pub path: Vec<usize>,
    pub delay: Duration,
}

/// Whether a column of this type may hold the event time `time`, which is a field of one.
pub(super) fn may_hold(data_type: &DataType, mut time: &Expr) -> bool {
    while let Some((parent, _)) = time.as_field() {
        if parent.data_type() == data_type {
            return true;
        }
        time = parent;
    }
    false
}

/// A temporary column, and the field of a relation's column that it holds.
pub(super) struct Temporary {
    pub number: usize,
    pub field: (usize, Vec<usize>),
}

/// `expr`, reading each of the `temporaries` in place of its field.
pub(super) fn read_temporaries(expr: &Expr, temporaries: &[Temporary]) -> Result<Expr> {
    expr.rewrite(&mut |part| {
        let field = part.as_path()?;
        let temporary = temporaries.iter().find(|it| it.field == field)?;
        Some(Expr::column(temporary.number, "", part.data_type().clone()))
    })
}
