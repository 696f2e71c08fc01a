//! A call being bound: a function checks and casts the arguments, then gives a kernel.

use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use rtq_formats::Zone;

use super::{Param, Prepared};
use crate::coerce::{is_orderable, sql_type, unify};
use crate::collections::Collections;
use crate::expr::{Kind, call_text};
use crate::fold::fold;
use crate::kernel::{Arguments, Kernel};
use crate::value::Value;
use crate::{Expr, Result, Session, SqlError};

pub struct Call<'a> {
    /// As it was written, in lower case.
    pub name: &'a str,
    /// The kernel gets these. A function may add, drop or replace some, such as for a default.
    pub args: Vec<Expr>,
    pub session: &'a Session,
    volatile: bool,
}

/// Checking the arguments.
impl<'a> Call<'a> {
    pub fn new(name: &'a str, args: Vec<Expr>, session: &'a Session) -> Self {
        Self {
            name,
            args,
            session,
            volatile: false,
        }
    }

    /// Exactly these arguments, each cast implicitly.
    pub fn expect(&mut self, params: &[Param]) -> Result<&mut Self> {
        self.expect_optional(params, &[])
    }

    /// The required arguments, then any leading part of the optional ones.
    pub fn expect_optional(&mut self, required: &[Param], optional: &[Param]) -> Result<&mut Self> {
        self.arity(required.len()..=required.len() + optional.len())?;
        self.coerce_each(&mut required.iter().chain(optional))
    }

    /// The required arguments, then any number of `rest`.
    pub fn expect_repeated(&mut self, required: &[Param], rest: Param) -> Result<&mut Self> {
        self.arity(required.len()..)?;
        self.coerce_each(&mut required.iter().chain(std::iter::repeat(&rest)))
    }

    /// Refuses any of the leading arguments that needs a cast, unless it is an untyped NULL.
    pub fn expect_exactly(&mut self, params: &[Param]) -> Result<&mut Self> {
        let needs_cast = |(arg, param): (&Expr, &Param)| {
            !arg.data_type().is_null() && !param.accepts(arg.data_type())
        };
        match self.args.iter().zip(params).position(needs_cast) {
            Some(index) => Err(self.wrong_type(index, &params[index].describe())),
            None => self.coerce_each(&mut params.iter()),
        }
    }

    fn coerce_each(&mut self, params: &mut dyn Iterator<Item = &Param>) -> Result<&mut Self> {
        for (index, param) in (0..self.args.len()).zip(params) {
            self.coerce(index, *param)?;
        }
        Ok(self)
    }

    pub fn arity(&mut self, allowed: impl RangeBounds<usize>) -> Result<&mut Self> {
        check_arity(self.name, self.args.len(), allowed)?;
        Ok(self)
    }

    /// Casts one argument implicitly, or refuses it.
    pub fn coerce(&mut self, index: usize, param: Param) -> Result<&mut Self> {
        match param.implicit_cast(self.data_type(index)) {
            Some(to) => self.cast(index, &to),
            None => Err(self.wrong_type(index, &param.describe())),
        }
    }

    /// Refuses an argument that would need a cast, unless it is an untyped null.
    pub fn uncast(&mut self, index: usize, param: Param) -> Result<&mut Self> {
        if !param.accepts(self.data_type(index)) && !self.data_type(index).is_null() {
            return Err(self.wrong_type(index, &param.describe()));
        }
        self.coerce(index, param)
    }

    /// Casts one argument as CAST would.
    pub fn cast(&mut self, index: usize, to: &DataType) -> Result<&mut Self> {
        self.args[index] = self.args[index].cast_to(to, self.session)?;
        Ok(self)
    }

    /// Casts these arguments to their common type, and gives it. That of none is the null type.
    pub fn unify(&mut self, indexes: impl IntoIterator<Item = usize>) -> Result<DataType> {
        let indexes: Vec<_> = indexes.into_iter().collect();
        let to = unify(indexes.iter().map(|index| self.data_type(*index)))
            .ok_or_else(|| self.differing_types(&indexes))?;
        for index in indexes {
            self.cast(index, &to)?;
        }
        Ok(to)
    }

    /// Refuses a type that has no order or equality, such as a map.
    pub fn require_orderable(&self, data_type: &DataType) -> Result<()> {
        if is_orderable(data_type) {
            return Ok(());
        }
        Err(self.mismatch(
            rtq_codes::DATATYPE_MISMATCH_INVALID_ORDERING_TYPE,
            &format!("values of {} cannot be compared", sql_type(data_type)),
        ))
    }

    pub fn data_type(&self, index: usize) -> &DataType {
        self.args[index].data_type()
    }

    pub fn zone(&self) -> Zone {
        self.session.zone.clone()
    }

    /// The argument's value, if it is there and the same for every row.
    pub fn constant(&self, index: usize) -> Option<&Value<'static>> {
        self.args.get(index)?.as_literal()
    }

    pub fn require_constant(&self, index: usize) -> Result<&Value<'static>> {
        self.constant(index)
            .ok_or_else(|| match self.args[index].failure() {
                Some(error) => error.clone(),
                None => self.mismatch(
                    rtq_codes::DATATYPE_MISMATCH_NON_FOLDABLE_INPUT,
                    &format!("argument {} must be a constant", index + 1),
                ),
            })
    }

    /// Compiles an argument, such as a pattern. A constant is compiled now, unless it is null.
    pub fn prepare<T>(
        &self,
        index: usize,
        compile: impl Fn(&Value) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Prepared<T>> {
        Prepared::new(&self.args[index], Box::new(compile))
    }

    /// `wanted` reads like "an array of strings".
    pub fn wrong_type(&self, index: usize, wanted: &str) -> SqlError {
        let found = sql_type(self.data_type(index));
        self.mismatch(
            rtq_codes::DATATYPE_MISMATCH_UNEXPECTED_INPUT_TYPE,
            &format!("argument {} must be {wanted}, but is {found}", index + 1),
        )
    }

    pub fn differing_types(&self, indexes: &[usize]) -> SqlError {
        let mut types: Vec<_> = indexes
            .iter()
            .map(|index| sql_type(self.data_type(*index)))
            .collect();
        types.dedup();
        self.mismatch(
            rtq_codes::DATATYPE_MISMATCH_DATA_DIFF_TYPES,
            &format!("{} have no common type", types.join(", ")),
        )
    }

    /// A problem with the arguments, under one of the `DATATYPE_MISMATCH` codes.
    pub fn mismatch(&self, code: &str, problem: &str) -> SqlError {
        SqlError::new(code, format!("In `{}`, {problem}.", self.name))
    }
}

/// Giving the result. A call on constants is computed at once, unless it is volatile.
impl Call<'_> {
    /// Marks a call that reads the clock or draws random numbers.
    pub fn volatile(&mut self) -> &mut Self {
        self.volatile = true;
        self
    }

    /// A kernel for one row, which gives null without running if any argument is null.
    pub fn strict(
        &self,
        returns: impl Into<DataType>,
        kernel: impl for<'v> Fn(&'v [Value<'v>]) -> Result<Value<'v>> + Send + Sync + 'static,
    ) -> Result<Expr> {
        self.finish(returns.into(), Kernel::Strict(Arc::new(kernel)))
    }

    /// A kernel for one row, which sees nulls too.
    pub fn rows(
        &self,
        returns: impl Into<DataType>,
        kernel: impl for<'v> Fn(&'v [Value<'v>]) -> Result<Value<'v>> + Send + Sync + 'static,
    ) -> Result<Expr> {
        self.finish(returns.into(), Kernel::Rows(Arc::new(kernel)))
    }

    /// A kernel for whole columns, and their number of rows, which is never 0.
    pub fn batch(
        &self,
        returns: impl Into<DataType>,
        kernel: impl Fn(&[ArrayRef], usize) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Result<Expr> {
        self.finish(returns.into(), Kernel::Batch(Arc::new(kernel)))
    }

    /// Another expression in this call's place, under this call's column name.
    pub fn rewrite(&self, expr: Expr) -> Result<Expr> {
        Ok(expr.computed().labelled(call_text(self.name, &self.args)))
    }

    /// As `strict`, but the last argument is evaluated first.
    pub(crate) fn dividing(
        &self,
        returns: DataType,
        kernel: impl for<'v> Fn(&'v [Value<'v>]) -> Result<Value<'v>> + Send + Sync + 'static,
    ) -> Result<Expr> {
        self.finish(returns, Kernel::Dividing(Arc::new(kernel)))
    }

    /// A kernel for a column of arrays or maps, and one of what to find in each. It costs no more
    /// for a large collection that many rows repeat.
    pub(crate) fn element(
        &self,
        returns: impl Into<DataType>,
        kernel: impl for<'c> Fn(&Collections<'c>, &'c ArrayRef) -> Result<ArrayRef>
        + Send
        + Sync
        + 'static,
    ) -> Result<Expr> {
        self.finish(returns.into(), Kernel::Element(Arc::new(kernel)))
    }

    /// A kernel that decides which rows each argument is evaluated on.
    pub(crate) fn lazy(
        &self,
        returns: impl Into<DataType>,
        kernel: impl Fn(&Arguments) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Result<Expr> {
        self.finish(returns.into(), Kernel::Lazy(Arc::new(kernel)))
    }

    fn finish(&self, returns: DataType, kernel: Kernel) -> Result<Expr> {
        self.node(
            Kind::Call {
                name: self.name.into(),
                kernel: kernel.of_function(self.name),
                volatile: self.volatile,
            },
            returns,
        )
    }

    pub(crate) fn node(&self, kind: Kind, returns: DataType) -> Result<Expr> {
        fold(Expr::new(kind, self.args.clone(), returns)?, self.session)
    }
}

pub(crate) fn check_arity(
    name: &str,
    given: usize,
    allowed: impl RangeBounds<usize>,
) -> Result<()> {
    if allowed.contains(&given) {
        return Ok(());
    }
    let least = match allowed.start_bound() {
        Bound::Included(least) => *least,
        _ => 0,
    };
    let wanted = match allowed.end_bound() {
        Bound::Included(most) if *most == least => least.to_string(),
        Bound::Included(most) => format!("{least} to {most}"),
        Bound::Excluded(end) => format!("{least} to {}", end - 1),
        Bound::Unbounded => format!("at least {least}"),
    };
    let message = format!("`{name}` takes {wanted} argument(s), but was given {given}.");
    Err(SqlError::new(
        rtq_codes::WRONG_NUM_ARGS_WITHOUT_SUGGESTION,
        message,
    ))
}
