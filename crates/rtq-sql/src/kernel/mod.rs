//! The kinds of kernel that a function can have, and how each gets its arguments.

mod slices;
mod unicode;

use std::cell::Cell;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions, UInt32Array, new_empty_array,
};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::take;
use arrow::datatypes::{DataType, Field, Schema};
use datafusion_physical_expr::PhysicalExpr;

pub(crate) use slices::{expanded, in_slices};

use crate::collections::Collections;
use crate::limits::check_batch;
use crate::repeated::{Parts, Runs, repeat};
use crate::value::{Builder, Reader, Value};
use crate::{Result, SqlError};

pub(crate) type Physical = Arc<dyn PhysicalExpr>;

type RowKernel = Arc<dyn for<'v> Fn(&'v [Value<'v>]) -> Result<Value<'v>> + Send + Sync>;
type BatchKernel = Arc<dyn Fn(&[ArrayRef], usize) -> Result<ArrayRef> + Send + Sync>;
type ElementKernel =
    Arc<dyn for<'c> Fn(&Collections<'c>, &'c ArrayRef) -> Result<ArrayRef> + Send + Sync>;
type LazyKernel = Arc<dyn Fn(&Arguments) -> Result<ArrayRef> + Send + Sync>;

thread_local! {
    /// A physical expression is given nothing but its batch, so the clock comes this way.
    static NOW_MICROS: Cell<i64> = const { Cell::new(0) };
}

/// When the batch being evaluated arrived. For the kernels of volatile calls.
pub fn now_micros() -> i64 {
    NOW_MICROS.get()
}

pub(crate) fn set_now_micros(now: i64) {
    NOW_MICROS.set(now);
}

#[derive(Clone)]
pub(crate) enum Kernel {
    /// Not run on a row that has a null argument.
    Strict(RowKernel),
    /// As `Strict`, but the last argument is evaluated first, as Spark does with a divisor.
    Dividing(RowKernel),
    Rows(RowKernel),
    Batch(BatchKernel),
    /// Of an array or a map, and an index or a value that is not evaluated where that is null.
    Element(ElementKernel),
    Lazy(LazyKernel),
}

pub(crate) fn row_kernel(
    kernel: impl for<'v> Fn(&'v [Value<'v>]) -> Result<Value<'v>> + Send + Sync + 'static,
) -> RowKernel {
    Arc::new(kernel)
}

impl Kernel {
    pub(crate) fn run(&self, arguments: &Arguments, returns: &DataType) -> Result<ArrayRef> {
        match self {
            Self::Strict(kernel) | Self::Dividing(kernel) | Self::Rows(kernel) => {
                run_rows(self, kernel, arguments, returns)
            }
            Self::Batch(kernel) => {
                let columns = (0..arguments.len()).map(|index| arguments.all(index));
                kernel(&columns.collect::<Result<Vec<_>>>()?, arguments.rows())
            }
            Self::Element(kernel) => {
                let collections = match &arguments.arguments[0] {
                    Argument::Constant(_, array) => {
                        repeat(array, &UInt32Array::from_value(0, arguments.rows()))?
                    }
                    _ => arguments.repeated(0)?,
                };
                let keys = match collections.logical_nulls() {
                    Some(valid) => arguments.selected(1, valid.inner())?,
                    None => arguments.all(1)?,
                };
                kernel(&Collections::of(&collections), &keys)
            }
            Self::Lazy(kernel) => kernel(arguments),
        }
    }
}

fn run_rows(
    kind: &Kernel,
    kernel: &RowKernel,
    arguments: &Arguments,
    returns: &DataType,
) -> Result<ArrayRef> {
    let rows = arguments.rows();
    let mut columns = Vec::with_capacity(arguments.len());
    let mut values = vec![Value::Null; arguments.len()];
    let strict = !matches!(kind, Kernel::Rows(_));
    // As in Spark, a strict function's later arguments aren't evaluated once one is null.
    let mut valid: Option<NullBuffer> = None;
    for step in 0..arguments.len() {
        let index = if let Kernel::Dividing(_) = kind {
            arguments.len() - 1 - step
        } else {
            step
        };
        if let Argument::Constant(value, _) = &arguments.arguments[index] {
            if strict && value.is_null() {
                valid = Some(NullBuffer::new_null(rows));
            }
            values[index] = value.borrowed();
            continue;
        }
        let column = match &valid {
            Some(valid) => arguments.repeated_in(index, valid.inner())?,
            None => arguments.repeated(index)?,
        };
        if strict {
            valid = NullBuffer::union(valid.as_ref(), column.logical_nulls().as_ref());
        }

        columns.push((index, column));
    }
    let mut readers: Vec<_> = (columns.iter())
        .map(|(index, column)| {
            let parts = Parts::of(column);
            (*index, parts, Reader::new(parts.values), None)
        })
        .collect();
    let mut results = Builder::new(returns, rows);
    for row in 0..rows {
        if valid.as_ref().is_some_and(|valid| valid.is_null(row)) {
            results.push(&Value::Null)?;
            continue;
        }
        for (index, parts, reader, last) in &mut readers {
            // A value that is repeated is read once.
            let at = parts.value_index(row);
            if std::mem::replace(last, at) != at {
                values[*index] = at.map_or(Value::Null, |at| reader.get(at));
            }
        }
        results.push(&kernel(&values)?)?;
        check_batch(results.bytes(), rows)?;
    }
    results.finish()
}

#[derive(Clone)]
pub(crate) enum Argument {
    /// The value, and an array of just it.
    Constant(Arc<Value<'static>>, ArrayRef),
    Computed {
        physical: Physical,
        can_fail: bool,
    },
    /// `body` reads a batch of its `parameters`, and then the results of `captures`.
    Lambda {
        body: Physical,
        parameters: usize,
        captures: Vec<Physical>,
        returns: DataType,
    },
}

impl Argument {
    pub(crate) fn children(&self) -> &[Physical] {
        match self {
            Self::Constant(..) => &[],
            Self::Computed { physical, .. } => std::slice::from_ref(physical),
            Self::Lambda { captures, .. } => captures,
        }
    }

    pub(crate) fn children_mut(&mut self) -> &mut [Physical] {
        match self {
            Self::Constant(..) => &mut [],
            Self::Computed { physical, .. } => std::slice::from_mut(physical),
            Self::Lambda { captures, .. } => captures,
        }
    }
}

/// A call's arguments on one batch, not yet evaluated.
pub(crate) struct Arguments<'a> {
    arguments: &'a [Argument],
    batch: &'a RecordBatch,
}

impl<'a> Arguments<'a> {
    pub(crate) fn new(arguments: &'a [Argument], batch: &'a RecordBatch) -> Self {
        Self { arguments, batch }
    }

    pub fn len(&self) -> usize {
        self.arguments.len()
    }

    pub fn rows(&self) -> usize {
        self.batch.num_rows()
    }

    /// An argument's value in every row.
    pub fn all(&self, index: usize) -> Result<ArrayRef> {
        expanded(self.repeated(index)?)
    }

    /// An argument's value in the chosen rows. The others hold anything, and cause no error.
    pub fn selected(&self, index: usize, rows: &BooleanBuffer) -> Result<ArrayRef> {
        expanded(self.repeated_in(index, rows)?)
    }

    /// As `all`, but a column that is [repeated](crate::repeated) stays so.
    pub fn repeated(&self, index: usize) -> Result<ArrayRef> {
        match &self.arguments[index] {
            Argument::Constant(_, array) if self.rows() == 1 => Ok(array.clone()),
            Argument::Constant(value, array) => {
                check_batch(value.estimated_bytes() * self.rows(), self.rows())?;
                Ok(take(array, &UInt32Array::from_value(0, self.rows()), None)?)
            }
            Argument::Computed { physical, .. } => evaluate(physical, self.batch),
            Argument::Lambda { .. } => Err(SqlError::new(
                rtq_codes::INTERNAL_ERROR,
                "A lambda has no value.",
            )),
        }
    }

    fn repeated_in(&self, index: usize, rows: &BooleanBuffer) -> Result<ArrayRef> {
        let Argument::Computed {
            physical,
            can_fail: true,
        } = &self.arguments[index]
        else {
            return self.repeated(index);
        };
        let selection = BooleanArray::new(rows.clone(), None);
        Ok(physical
            .evaluate_selection(self.batch, &selection)?
            .into_array(self.rows())?)
    }

    fn lambda(&self, index: usize) -> Result<Closure<'_>> {
        let Argument::Lambda {
            body,
            parameters,
            captures,
            returns,
        } = &self.arguments[index]
        else {
            return Err(SqlError::new(
                rtq_codes::INTERNAL_ERROR,
                "A value was called as a lambda.",
            ));
        };
        let captured = captures.iter().map(|capture| evaluate(capture, self.batch));
        Ok(Closure {
            body,
            parameters: *parameters,
            captured: captured.collect::<Result<_>>()?,
            returns,
        })
    }

    /// Calls a lambda of no parameters once for each row.
    pub(crate) fn enclosed(&self, index: usize) -> Result<ArrayRef> {
        let Closure { body, captured, .. } = self.lambda(index)?;
        evaluate_on(body, captured, self.rows())
    }

    /// As `enclosed`, but once for each run of rows that repeat the same values.
    pub(crate) fn enclosed_by_run(&self, index: usize) -> Result<ArrayRef> {
        let Closure { body, captured, .. } = self.lambda(index)?;
        let Some(Runs { firsts, numbers }) = Runs::of(&captured) else {
            return evaluate_on(body, captured, self.rows());
        };
        let columns = captured.iter().map(|column| repeat(column, &firsts));
        let results = evaluate_on(body, columns.collect::<Result<_>>()?, firsts.len())?;
        repeat(&results, &numbers)
    }

    /// Calls a lambda once for each of `rows`, which names the row of the batch that the call is
    /// for. It takes as many of `variables` as it has parameters.
    pub fn apply(
        &self,
        index: usize,
        variables: &[ArrayRef],
        rows: &UInt32Array,
    ) -> Result<ArrayRef> {
        let lambda = self.lambda(index)?;
        if rows.is_empty() {
            return Ok(new_empty_array(lambda.returns));
        }
        let check_total = |bytes| check_batch(bytes, self.rows());
        in_slices(rows.len(), check_total, |first, count| {
            let variables = variables[..lambda.parameters].iter();
            let mut columns: Vec<_> = variables.map(|it| it.slice(first, count)).collect();
            for column in &lambda.captured {
                columns.push(repeat(column, &rows.slice(first, count))?);
            }
            expanded(evaluate_on(lambda.body, columns, count)?)
        })
    }
}

/// A lambda, and the values that it captures from one batch.
struct Closure<'a> {
    body: &'a Physical,
    parameters: usize,
    captured: Vec<ArrayRef>,
    returns: &'a DataType,
}

pub(crate) fn evaluate(physical: &Physical, batch: &RecordBatch) -> Result<ArrayRef> {
    Ok(physical.evaluate(batch)?.into_array(batch.num_rows())?)
}

fn evaluate_on(physical: &Physical, columns: Vec<ArrayRef>, rows: usize) -> Result<ArrayRef> {
    let fields = (columns.iter()).map(|column| Field::new("", column.data_type().clone(), true));
    let schema = Arc::new(Schema::new(Vec::from_iter(fields)));
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    evaluate(
        physical,
        &RecordBatch::try_new_with_options(schema, columns, &options)?,
    )
}
