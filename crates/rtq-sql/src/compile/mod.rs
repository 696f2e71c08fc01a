//! Turns an `Expr` into DataFusion's physical expressions, and evaluates them.

mod physical;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, RecordBatch, new_empty_array};
use arrow::datatypes::DataType;
use datafusion_common::ScalarValue;
use datafusion_expr::Operator;
use datafusion_physical_expr::expressions::{
    BinaryExpr, CaseExpr, Column, IsNullExpr, Literal, NotExpr,
};
use recursive::recursive;

use physical::CallExpr;

use crate::expr::Kind;
use crate::kernel::{self, Argument, Arguments, Kernel, Physical, expanded, in_slices};
use crate::limits::{check_batch, check_column};
use crate::repeated::is_repeated;
use crate::value::Value;
use crate::{Comparison, Expr, Result, SqlError};

const MAX_VISIBLE_LEVELS: usize = 24;

/// An expression that is ready to evaluate.
#[derive(Clone)]
pub struct Compiled {
    expr: Expr,
    physical: Physical,
    /// For batches that have repeated columns, which most expressions never see.
    over_repeats: OnceLock<Result<Physical>>,
}

impl Compiled {
    /// One result for each row, or the error of some row that fails.
    pub fn evaluate(&self, rows: &RecordBatch, now_micros: i64) -> Result<ArrayRef> {
        self.run(rows, now_micros, check_column, expanded)
    }

    /// As `evaluate`, but what is made of [repeated](crate::repeated) columns alone may be repeated
    /// too. If the caller `can_divide` the rows, results that are large for one batch are an error.
    pub fn evaluate_repeated(
        &self,
        rows: &RecordBatch,
        now_micros: i64,
        can_divide: bool,
    ) -> Result<ArrayRef> {
        let divisible = if can_divide { rows.num_rows() } else { 1 };
        self.run(rows, now_micros, |bytes| check_batch(bytes, divisible), Ok)
    }

    fn run(
        &self,
        rows: &RecordBatch,
        now_micros: i64,
        check_total: impl Fn(usize) -> Result<()>,
        finish: fn(ArrayRef) -> Result<ArrayRef>,
    ) -> Result<ArrayRef> {
        if rows.num_rows() == 0 {
            return Ok(new_empty_array(self.data_type()));
        }
        let physical = if rows.columns().iter().any(is_repeated) {
            let lower = || Lowering::over_repeats().lower(&self.expr, false);
            (self.over_repeats.get_or_init(lower).as_ref()).map_err(SqlError::clone)?
        } else {
            &self.physical
        };
        kernel::set_now_micros(now_micros);
        in_slices(rows.num_rows(), check_total, |first, count| {
            finish(match count == rows.num_rows() {
                true => kernel::evaluate(physical, rows)?,
                false => kernel::evaluate(physical, &rows.slice(first, count))?,
            })
        })
        .map_err(|error| error.at(self.expr.position()))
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
            over_repeats: OnceLock::new(),
        })
    }
}

#[derive(Default)]
struct Lowering {
    /// A lambda's body reads a batch of its own: its variables, then what it uses from outside.
    lambda_inputs: Option<Vec<Expr>>,
    /// How many of those are its variables, which are never repeated.
    parameters: usize,
    /// Whether the other columns of its batch may be repeated.
    has_repeats: bool,
    /// If it is evaluated once for each run of repeats, how many columns those are runs of.
    run_columns: Option<usize>,
    /// How deep the node being lowered is.
    level: usize,
    in_case: bool,
}

impl Lowering {
    fn over_repeats() -> Self {
        Self {
            has_repeats: true,
            ..Self::default()
        }
    }

    /// Where the batch has repeated columns, the node's results may be repeated.
    #[recursive]
    fn lower(&mut self, expr: &Expr, guarded: bool) -> Result<Physical> {
        if let Some(columns) = self.repeated_inputs(expr) {
            let inner = Self {
                run_columns: Some(columns),
                ..Self::over_repeats()
            };
            let body = self.closure(inner, &[], expr, guarded)?;
            return Ok(lazy(expr, body, |arguments| arguments.enclosed_by_run(0)));
        }
        // DataFusion's nodes recurse without growing the stack, and its CASE rebuilds every CASE
        // that it can see below it. So what it sees of a tree is kept small.
        let is_case = matches!(expr.kind(), Kind::Case);
        if !expr.args().is_empty()
            && (self.level >= MAX_VISIBLE_LEVELS || (is_case && self.in_case))
        {
            let inner = Self {
                has_repeats: self.has_repeats,
                run_columns: self.run_columns,
                ..Self::default()
            };
            let body = self.closure(inner, &[], expr, guarded)?;
            return Ok(lazy(expr, body, |arguments| arguments.enclosed(0)));
        }
        let outer = (self.level, self.in_case);
        (self.level, self.in_case) = (self.level + 1, self.in_case || is_case);
        let physical = self.lower_node(expr, guarded);
        (self.level, self.in_case) = outer;
        physical
    }

    /// As `lower`, for DataFusion's nodes, which can't take repeated results.
    fn lower_expanded(&mut self, expr: &Expr, guarded: bool) -> Result<Physical> {
        let physical = self.lower(expr, guarded)?;
        if !self.has_repeats || expr.as_literal().is_some() {
            return Ok(physical);
        }
        let argument = Argument::Computed {
            physical,
            can_fail: true,
        };
        Ok(lazy(expr, argument, |arguments| arguments.all(0)))
    }

    /// How many columns `expr` reads, if it is worth evaluating once for each run of their repeats.
    fn repeated_inputs(&self, expr: &Expr) -> Option<usize> {
        if !self.has_repeats || expr.args().is_empty() || !expr.is_deterministic() {
            return None;
        }
        let inputs = inputs_of(expr);
        let variables = self.lambda_inputs.iter().flatten().take(self.parameters);
        if (variables.flat_map(inputs_of)).any(|(variable, _)| inputs.contains_key(&variable)) {
            return None;
        }
        // Fewer columns can have longer runs, which matters where their values can be large.
        let varies_in_size = |it: &&DataType| !it.is_primitive() && **it != DataType::Boolean;
        let gains = |outer| inputs.len() < outer && inputs.values().any(varies_in_size);
        (!inputs.is_empty() && self.run_columns.is_none_or(gains)).then_some(inputs.len())
    }

    /// Has `inner` lower `body` as a tree of its own, over its own batch.
    fn closure(
        &mut self,
        mut inner: Self,
        variables: &[Expr],
        body: &Expr,
        guarded: bool,
    ) -> Result<Argument> {
        (inner.lambda_inputs, inner.parameters) = (Some(variables.to_vec()), variables.len());
        let physical = inner.lower(body, guarded)?;
        let inputs = inner.lambda_inputs.unwrap_or_default();
        let captures = inputs[variables.len()..]
            .iter()
            .map(|input| self.lower(input, true));
        Ok(Argument::Lambda {
            body: physical,
            parameters: variables.len(),
            captures: captures.collect::<Result<_>>()?,
            returns: body.data_type().clone(),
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
            Kind::Not => Arc::new(NotExpr::new(self.lower_expanded(&args[0], guarded)?)),
            Kind::IsNull => Arc::new(IsNullExpr::new(self.lower(&args[0], guarded)?)),
            Kind::Compare(comparison) => self.compare(expr, *comparison, guarded)?,
            Kind::Case => self.case(args, guarded)?,
            Kind::Lambda => {
                return Err(SqlError::new(
                    rtq_codes::INTERNAL_ERROR,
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
            (Kind::Lambda, [variables @ .., body]) => {
                self.closure(Self::over_repeats(), variables, body, true)?
            }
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
            self.lower_expanded(&args[0], guarded)?,
            operator,
            self.lower_expanded(&args[1], guarded)?,
        )))
    }

    fn case(&mut self, args: &[Expr], guarded: bool) -> Result<Physical> {
        let (mut branches, mut otherwise) = (Vec::new(), None);
        for (index, branch) in args.chunks(2).enumerate() {
            let first = self.lower_expanded(&branch[0], guarded || index > 0)?;
            match branch.get(1) {
                Some(result) => branches.push((first, self.lower_expanded(result, true)?)),
                None => otherwise = Some(first),
            }
        }
        Ok(Arc::new(CaseExpr::try_new(None, branches, otherwise)?))
    }
}

fn lazy(expr: &Expr, argument: Argument, kernel: fn(&Arguments) -> Result<ArrayRef>) -> Physical {
    Arc::new(CallExpr {
        expr: expr.clone(),
        kernel: Kernel::Lazy(Arc::new(kernel)),
        arguments: vec![argument],
    })
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Input {
    Column(usize),
    Variable(usize),
}

/// The columns that it reads, and the variables of the lambdas around it, with their types.
#[recursive]
fn inputs_of(expr: &Expr) -> BTreeMap<Input, &DataType> {
    match (expr.kind(), expr.args()) {
        (Kind::Column(index), _) => [(Input::Column(*index), expr.data_type())].into(),
        (Kind::Variable(number), _) => [(Input::Variable(*number), expr.data_type())].into(),
        (Kind::Lambda, [variables @ .., body]) => {
            let mut inputs = inputs_of(body);
            for (variable, _) in variables.iter().flat_map(inputs_of) {
                inputs.remove(&variable);
            }
            inputs
        }
        (_, args) => args.iter().flat_map(inputs_of).collect(),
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
