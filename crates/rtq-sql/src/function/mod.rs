//! How a function is declared and bound. The functions themselves are in `functions/`.
//!
//! ```text
//! function(&["repeat"], "str, n", "The string, `n` times over.", |c| {
//!     c.expect(&[STRING, INT])?.strict(STRING, |a| {
//!         let times = a[1].int().max(0) as usize;
//!         check_bytes(a[0].str().len() * times)?;
//!         Ok(a[0].str().repeat(times).into())
//!     })
//! })
//! ```

mod call;
mod lambda;
mod param;
mod prepared;

pub use call::Call;
pub(crate) use call::check_arity;
pub(crate) use lambda::{LambdaCall, evaluated_once, expression_of};
pub use param::Param;
pub use prepared::Prepared;

use crate::{Expr, Result, SqlError};

/// What a file of functions imports.
pub mod prelude {
    pub use arrow::datatypes::DataType;

    pub use super::param::names::*;
    pub use super::{Call, Function, Param, Prepared, function};
    pub use crate::kernel::now_micros;
    pub use crate::limits::{check_bytes, check_elements};
    pub use crate::value::Value;
    pub use crate::{Expr, Result, SqlError};
}

pub struct Function {
    /// In lower case. `Call::name` tells which one was written.
    pub names: &'static [&'static str],
    /// For the manual, such as `str, len[, pad]`.
    pub arguments: &'static str,
    pub summary: &'static str,
    pub(crate) binding: Binding,
}

pub(crate) enum Binding {
    Values(fn(&mut Call) -> Result<Expr>),
    Lambdas(fn(&mut LambdaCall) -> Result<Expr>),
}

pub const fn function(
    names: &'static [&'static str],
    arguments: &'static str,
    summary: &'static str,
    bind: fn(&mut Call) -> Result<Expr>,
) -> Function {
    Function {
        names,
        arguments,
        summary,
        binding: Binding::Values(bind),
    }
}

impl Function {
    pub(crate) fn bind(&self, call: &mut Call) -> Result<Expr> {
        match self.binding {
            Binding::Values(bind) => bind(call),
            Binding::Lambdas(_) => Err(SqlError::unsupported(format!(
                "`{}` without SQL text",
                call.name
            ))),
        }
    }
}
