//! Turns an `Expr` into DataFusion's physical expressions, and evaluates them.

mod kernel;
mod physical;

use std::cell::Cell;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, new_empty_array};
use arrow::datatypes::DataType;
use datafusion_common::ScalarValue;
use datafusion_expr::Operator;
use datafusion_physical_expr::PhysicalExpr;
use datafusion_physical_expr::expressions::{
    BinaryExpr, CaseExpr, Column, IsNullExpr, Literal, NotExpr,
};
use recursive::recursive;

use kernel::Argument;
pub(crate) use kernel::{Arguments, Kernel};
use physical::CallExpr;

use crate::expr::Kind;
use crate::value::Value;
use crate::{Comparison, Expr, Result, SqlError};

type Physical = Arc<dyn PhysicalExpr>;

const MAX_VISIBLE_LEVELS: usize = 24;

thread_local! {
    /// A physical expression is given nothing but its batch, so the clock comes this way.
    static NOW_MICROS: Cell<i64> = const { Cell::new(0) };
}

/// When the batch being evaluated arrived. For the kernels of volatile calls.
pub fn now_micros() -> i64 {
    NOW_MICROS.get()
}

/// An expression that is ready to evaluate.
#[derive(Clone)]
pub struct Compiled {
    expr: Expr,
    physical: Physical,
}

impl Compiled {
    /// One result for each row, or the error of some row that fails.
    pub fn evaluate(&self, rows: &RecordBatch, now_micros: i64) -> Result<ArrayRef> {
        if rows.num_rows() == 0 {
            return Ok(new_empty_array(self.data_type()));
        }
        NOW_MICROS.set(now_micros);
        kernel::evaluate(&self.physical, rows).map_err(|error| error.at(self.expr.position()))
    }

    pub fn data_type(&self) -> &DataType {
        self.expr.data_type()
    }

    pub fn expr(&self) -> &Expr {
        &self.expr
    }
}

impl std::fmt::Debug for Compiled {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.expr.fmt(f)
    }
}

impl Expr {
    /// Fails if a constant that every row would evaluate fails, such as `1 / 0` outside any CASE.
    pub fn compile(&self) -> Result<Compiled> {
        let physical = Lowering::default().lower(self, false)?;
        Ok(Compiled {
            expr: self.clone(),
            physical,
        })
    }
}

#[derive(Default)]
struct Lowering {
    /// A lambda's body reads a batch of its own: its variables, then what it uses from outside.
    lambda_inputs: Option<Vec<Expr>>,
    /// How deep the node being lowered is.
    level: usize,
    in_case: bool,
}

impl Lowering {
    #[recursive]
    fn lower(&mut self, expr: &Expr, guarded: bool) -> Result<Physical> {
        // DataFusion's nodes recurse without growing the stack, and its CASE rebuilds every CASE
        // that it can see below it. So what it sees of a tree is kept small.
        let is_case = matches!(expr.kind(), Kind::Case);
        if !expr.args().is_empty()
            && (self.level >= MAX_VISIBLE_LEVELS || (is_case && self.in_case))
        {
            let kernel = Kernel::Lazy(Arc::new(|arguments| arguments.enclosed(0)));
            let arguments = vec![self.closure(&[], expr, guarded)?];
            return Ok(Arc::new(CallExpr {
                expr: expr.clone(),
                kernel,
                arguments,
            }));
        }
        let outer = (self.level, self.in_case);
        (self.level, self.in_case) = (self.level + 1, self.in_case || is_case);
        let physical = self.lower_node(expr, guarded);
        (self.level, self.in_case) = outer;
        physical
    }

    /// Lowers `body` as a tree of its own, over its own batch.
    fn closure(&mut self, variables: &[Expr], body: &Expr, guarded: bool) -> Result<Argument> {
        let mut inner = Self {
            lambda_inputs: Some(variables.to_vec()),
            ..Self::default()
        };
        let body = inner.lower(body, guarded)?;
        let inputs = inner.lambda_inputs.unwrap_or_default();
        let captures = inputs[variables.len()..]
            .iter()
            .map(|input| self.lower(input, true));
        Ok(Argument::Lambda {
            captures: captures.collect::<Result<_>>()?,
            schema: kernel::schema_of(&inputs),
            body,
        })
    }

    fn lower_node(&mut self, expr: &Expr, guarded: bool) -> Result<Physical> {
        if let (Some(error), false) = (expr.failure(), guarded) {
            return Err(error.clone().at(expr.position()));
        }
        let args = expr.args();
        Ok(match expr.kind() {
            Kind::Column(index) if self.lambda_inputs.is_none() => {
                Arc::new(Column::new("", *index))
            }
            Kind::Column(_) | Kind::Variable(_) => {
                Arc::new(Column::new("", self.lambda_input(expr)?))
            }
            Kind::Literal { array, .. } if !expr.data_type().is_nested() => {
                Arc::new(Literal::new(ScalarValue::try_from_array(array, 0)?))
            }
            Kind::Literal { .. } => {
                let repeat = Kernel::Lazy(Arc::new(|arguments| arguments.all(0)));
                self.call(expr, std::slice::from_ref(expr), repeat, guarded)?
            }
            Kind::Call { kernel, .. } => self.call(expr, args, kernel.clone(), guarded)?,
            Kind::Not => Arc::new(NotExpr::new(self.lower(&args[0], guarded)?)),
            Kind::IsNull => Arc::new(IsNullExpr::new(self.lower(&args[0], guarded)?)),
            Kind::Compare(comparison) => self.compare(expr, *comparison, guarded)?,
            Kind::Case => self.case(args, guarded)?,
            Kind::Lambda => {
                return Err(SqlError::new(
                    "INTERNAL_ERROR",
                    "A lambda is outside its function.",
                ));
            }
        })
    }

    fn lambda_input(&mut self, expr: &Expr) -> Result<usize> {
        let inputs = self.lambda_inputs.as_mut().ok_or_else(|| {
            SqlError::unsupported(format!("The lambda variable `{expr}` outside its lambda"))
                .at(expr.position())
        })?;
        Ok(inputs
            .iter()
            .position(|input| input == expr)
            .unwrap_or_else(|| {
                inputs.push(expr.clone());
                inputs.len() - 1
            }))
    }

    fn call(
        &mut self,
        expr: &Expr,
        args: &[Expr],
        kernel: Kernel,
        guarded: bool,
    ) -> Result<Physical> {
        let is_lazy = matches!(kernel, Kernel::Lazy(_));
        let mut arguments = Vec::with_capacity(args.len());
        for (index, arg) in args.iter().enumerate() {
            let argument = self.argument(arg, guarded || (is_lazy && index > 0));
            arguments.push(argument.map_err(|error| error.at(expr.position()))?);
        }
        Ok(Arc::new(CallExpr {
            expr: expr.clone(),
            kernel,
            arguments,
        }))
    }

    fn argument(&mut self, arg: &Expr, guarded: bool) -> Result<Argument> {
        Ok(match (arg.kind(), arg.args()) {
            (Kind::Literal { value, array, .. }, _) => {
                Argument::Constant(value.clone(), array.clone())
            }
            (Kind::Lambda, [variables @ .., body]) => self.closure(variables, body, true)?,
            _ => Argument::Computed {
                physical: self.lower(arg, guarded)?,
                can_fail: can_fail(arg, 4),
            },
        })
    }

    /// Arrow's kernels tell -0.0 from 0.0 and one NaN from another, and evaluate both sides always.
    fn compare(&mut self, expr: &Expr, comparison: Comparison, guarded: bool) -> Result<Physical> {
        let args = expr.args();
        let operands = args[0].data_type();
        if operands.is_floating()
            || operands.is_nested()
            || operands.is_null()
            || can_fail(&args[1], 1)
        {
            let kernel =
                kernel::row_kernel(move |a| Ok(Value::Bool(comparison.holds(a[0].cmp(&a[1])))));
            let is_null_safe = comparison == Comparison::NullSafeEq;
            let kernel = if is_null_safe {
                Kernel::Rows(kernel)
            } else {
                Kernel::Strict(kernel)
            };
            return self.call(expr, args, kernel, guarded);
        }
        let operator = match comparison {
            Comparison::Eq => Operator::Eq,
            Comparison::NullSafeEq => Operator::IsNotDistinctFrom,
            Comparison::Lt => Operator::Lt,
            Comparison::LtEq => Operator::LtEq,
            Comparison::Gt => Operator::Gt,
            Comparison::GtEq => Operator::GtEq,
        };
        Ok(Arc::new(BinaryExpr::new(
            self.lower(&args[0], guarded)?,
            operator,
            self.lower(&args[1], guarded)?,
        )))
    }

    fn case(&mut self, args: &[Expr], guarded: bool) -> Result<Physical> {
        let (mut branches, mut otherwise) = (Vec::new(), None);
        for (index, branch) in args.chunks(2).enumerate() {
            let first = self.lower(&branch[0], guarded || index > 0)?;
            match branch.get(1) {
                Some(result) => branches.push((first, self.lower(result, true)?)),
                None => otherwise = Some(first),
            }
        }
        Ok(Arc::new(CaseExpr::try_new(None, branches, otherwise)?))
    }
}

/// False only where it plainly can't, looking this many levels down. Such an expression is
/// evaluated on a whole batch, which is cheaper than picking out the rows that need it.
fn can_fail(expr: &Expr, levels: usize) -> bool {
    let is_total = matches!(expr.kind(), Kind::Compare(_) | Kind::Not | Kind::IsNull)
        || matches!(expr.as_call(), Some(("and" | "or" | ".", _)));
    match expr.kind() {
        Kind::Column(_) | Kind::Variable(_) | Kind::Literal { .. } => false,
        _ => !is_total || levels == 0 || expr.args().iter().any(|arg| can_fail(arg, levels - 1)),
    }
}
