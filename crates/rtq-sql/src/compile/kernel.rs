//! The kinds of kernel that a function can have, and how each gets its arguments.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions, UInt32Array, new_empty_array,
};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::{concat, take};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};

use super::Physical;
use crate::limits::check_column;
use crate::value::{Builder, Reader, Value};
use crate::{Expr, Result, SqlError};

type RowKernel = Arc<dyn for<'v> Fn(&'v [Value<'v>]) -> Result<Value<'v>> + Send + Sync>;
type BatchKernel = Arc<dyn Fn(&[ArrayRef], usize) -> Result<ArrayRef> + Send + Sync>;
type LazyKernel = Arc<dyn Fn(&Arguments) -> Result<ArrayRef> + Send + Sync>;

/// A lambda gets a copy of each outer value that it uses for each element, this many bytes at a time.
const CAPTURED_BYTES: usize = 8 << 20;

#[derive(Clone)]
pub(crate) enum Kernel {
    /// Not run on a row that has a null argument.
    Strict(RowKernel),
    /// As `Strict`, but the last argument is evaluated first, as Spark does with a divisor.
    Dividing(RowKernel),
    Rows(RowKernel),
    Batch(BatchKernel),
    Lazy(LazyKernel),
}

pub(super) fn row_kernel(
    kernel: impl for<'v> Fn(&'v [Value<'v>]) -> Result<Value<'v>> + Send + Sync + 'static,
) -> RowKernel {
    Arc::new(kernel)
}

impl Kernel {
    pub(super) fn run(&self, arguments: &Arguments, returns: &DataType) -> Result<ArrayRef> {
        match self {
            Self::Strict(kernel) | Self::Dividing(kernel) | Self::Rows(kernel) => {
                run_rows(self, kernel, arguments, returns)
            }
            Self::Batch(kernel) => {
                let columns = (0..arguments.len()).map(|index| arguments.all(index));
                kernel(&columns.collect::<Result<Vec<_>>>()?, arguments.rows())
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
    for turn in 0..arguments.len() {
        let index = if let Kernel::Dividing(_) = kind {
            arguments.len() - 1 - turn
        } else {
            turn
        };
        if let Argument::Constant(value, _) = &arguments.arguments[index] {
            if strict && value.is_null() {
                valid = Some(NullBuffer::new_null(rows));
            }
            values[index] = value.borrowed();
            continue;
        }
        let column = match &valid {
            Some(valid) => arguments.selected(index, valid.inner())?,
            None => arguments.all(index)?,
        };
        if strict {
            valid = NullBuffer::union(valid.as_ref(), column.logical_nulls().as_ref());
        }

        columns.push((index, column));
    }
    let readers: Vec<_> = columns
        .iter()
        .map(|(index, column)| (*index, Reader::new(column)))
        .collect();
    let mut results = Builder::new(returns, rows);
    for row in 0..rows {
        if valid.as_ref().is_some_and(|valid| valid.is_null(row)) {
            results.push(&Value::Null)?;
            continue;
        }
        for (index, reader) in &readers {
            values[*index] = reader.get(row);
        }
        results.push(&kernel(&values)?)?;
    }
    results.finish()
}

#[derive(Clone)]
pub(super) enum Argument {
    /// The value, and an array of just it.
    Constant(Arc<Value<'static>>, ArrayRef),
    Computed {
        physical: Physical,
        can_fail: bool,
    },
    /// `body` reads a batch of `schema`: the variables, then the results of `captures`.
    Lambda {
        body: Physical,
        captures: Vec<Physical>,
        schema: SchemaRef,
    },
}

impl Argument {
    pub(super) fn children(&self) -> &[Physical] {
        match self {
            Self::Constant(..) => &[],
            Self::Computed { physical, .. } => std::slice::from_ref(physical),
            Self::Lambda { captures, .. } => captures,
        }
    }

    pub(super) fn children_mut(&mut self) -> &mut [Physical] {
        match self {
            Self::Constant(..) => &mut [],
            Self::Computed { physical, .. } => std::slice::from_mut(physical),
            Self::Lambda { captures, .. } => captures,
        }
    }
}

pub(super) fn schema_of(inputs: &[Expr]) -> SchemaRef {
    let fields = inputs
        .iter()
        .map(|input| Field::new("", input.data_type().clone(), true));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

/// A call's arguments on one batch, not yet evaluated.
pub(crate) struct Arguments<'a> {
    arguments: &'a [Argument],
    batch: &'a RecordBatch,
}

impl<'a> Arguments<'a> {
    pub(super) fn new(arguments: &'a [Argument], batch: &'a RecordBatch) -> Self {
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
        match &self.arguments[index] {
            Argument::Constant(_, array) if self.rows() == 1 => Ok(array.clone()),
            Argument::Constant(value, array) => {
                check_column(value.weight() * self.rows())?;
                Ok(take(array, &UInt32Array::from_value(0, self.rows()), None)?)
            }
            Argument::Computed { physical, .. } => evaluate(physical, self.batch),
            Argument::Lambda { .. } => {
                Err(SqlError::new("INTERNAL_ERROR", "A lambda has no value."))
            }
        }
    }

    /// An argument's value in the chosen rows. The others hold anything, and cause no error.
    pub fn selected(&self, index: usize, rows: &BooleanBuffer) -> Result<ArrayRef> {
        let Argument::Computed {
            physical,
            can_fail: true,
        } = &self.arguments[index]
        else {
            return self.all(index);
        };
        let selection = BooleanArray::new(rows.clone(), None);
        Ok(physical
            .evaluate_selection(self.batch, &selection)?
            .into_array(self.rows())?)
    }

    /// A lambda's body, the values that it captures, and the schema of its batch.
    fn lambda(&self, index: usize) -> Result<(&Physical, Vec<ArrayRef>, &SchemaRef)> {
        let Argument::Lambda {
            body,
            captures,
            schema,
        } = &self.arguments[index]
        else {
            return Err(SqlError::new(
                "INTERNAL_ERROR",
                "A value was called as a lambda.",
            ));
        };
        let captured = captures.iter().map(|capture| evaluate(capture, self.batch));
        Ok((body, captured.collect::<Result<_>>()?, schema))
    }

    /// Calls a lambda of no parameters once for each row.
    pub(super) fn enclosed(&self, index: usize) -> Result<ArrayRef> {
        let (body, captured, schema) = self.lambda(index)?;
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows()));
        evaluate(
            body,
            &RecordBatch::try_new_with_options(schema.clone(), captured, &options)?,
        )
    }

    /// Calls a lambda once for each of `rows`, which names the row of the batch that the call is
    /// for. It takes as many of `variables` as it has parameters.
    pub fn apply(
        &self,
        index: usize,
        variables: &[ArrayRef],
        rows: &UInt32Array,
    ) -> Result<ArrayRef> {
        let (body, captured, schema) = self.lambda(index)?;
        if rows.is_empty() {
            return Ok(new_empty_array(&body.data_type(schema)?));
        }

        let variables = &variables[..schema.fields().len() - captured.len()];
        let (mut parts, mut bytes) = (Vec::new(), 0);
        for part in split(&captured, rows) {
            let mut columns: Vec<_> = variables
                .iter()
                .map(|variable| variable.slice(part.start, part.len()))
                .collect();
            for column in &captured {
                columns.push(take(column, &rows.slice(part.start, part.len()), None)?);
            }
            let results = evaluate(body, &RecordBatch::try_new(schema.clone(), columns)?)?;
            if part.len() == rows.len() {
                return Ok(results);
            }
            bytes += results.get_buffer_memory_size();
            check_column(bytes)?;
            parts.push(results);
        }
        Ok(concat(
            &parts.iter().map(AsRef::as_ref).collect::<Vec<_>>(),
        )?)
    }
}

pub(super) fn evaluate(physical: &Physical, batch: &RecordBatch) -> Result<ArrayRef> {
    Ok(physical.evaluate(batch)?.into_array(batch.num_rows())?)
}

/// Cuts the calls of a lambda into runs whose copies of the captured values fit `CAPTURED_BYTES`.
fn split(captured: &[ArrayRef], rows: &UInt32Array) -> Vec<Range<usize>> {
    let varying = captured
        .iter()
        .filter(|column| !column.data_type().is_primitive());
    let readers: Vec<_> = varying.map(|column| Reader::new(column)).collect();
    let (mut parts, mut start, mut bytes) = (Vec::new(), 0, 0);
    let mut last = None;
    for (call, row) in rows.values().iter().enumerate() {
        let weight = match last {
            Some((last_row, weight)) if last_row == row => weight,
            _ => readers
                .iter()
                .map(|reader| reader.get(*row as usize).weight())
                .sum(),
        };
        last = Some((row, weight));
        bytes += weight;
        if bytes > CAPTURED_BYTES && call > start {
            parts.push(start..call);
            (start, bytes) = (call, weight);
        }
    }
    parts.push(start..rows.len());
    parts
}
