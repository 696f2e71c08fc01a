//! Small steps on Arrow arrays that several operators need.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, RecordBatch, StructArray, TimestampMicrosecondArray, UInt32Array,
};
use arrow::compute::take_arrays;
use arrow::datatypes::{DataType, Field, FieldRef};
use rtq_api::Fault;
use rtq_formats::row;

use crate::batch::batch;
use crate::faults::internal;

/// The given rows, which are in order and distinct.
pub fn take_rows(rows: &RecordBatch, chosen: &[u32]) -> Result<RecordBatch, Fault> {
    if chosen.len() == rows.num_rows() {
        return Ok(rows.clone());
    }
    batch(
        rows.schema_ref(),
        take(rows.columns(), &chosen.to_vec().into())?,
        chosen.len(),
    )
}

pub fn take(columns: &[ArrayRef], rows: &UInt32Array) -> Result<Vec<ArrayRef>, Fault> {
    take_arrays(columns, rows, None).map_err(internal)
}

pub fn columns(rows: &RecordBatch, indices: &[usize]) -> Vec<ArrayRef> {
    indices
        .iter()
        .map(|&index| rows.column(index).clone())
        .collect()
}

/// In a join, a key with a null in it equals nothing.
pub fn null_keys(keys: &[ArrayRef]) -> impl Fn(usize) -> bool + use<> {
    let nulls: Vec<_> = keys.iter().filter_map(|key| key.logical_nulls()).collect();
    move |row| nulls.iter().any(|nulls| nulls.is_null(row))
}

pub fn key_reader(fields: &[FieldRef]) -> row::Reader {
    let types = fields.iter().map(|field| field.data_type().clone());
    row::Reader::new(&Vec::from_iter(types))
}

pub fn window_column(window: &Field, starts: Vec<i64>, ends: Vec<i64>) -> Result<ArrayRef, Fault> {
    let DataType::Struct(fields) = window.data_type() else {
        return Err(internal("a window is not a struct"));
    };
    let bounds = [starts, ends]
        .into_iter()
        .zip(fields)
        .map(|(times, field)| -> ArrayRef {
            Arc::new(
                TimestampMicrosecondArray::from(times).with_data_type(field.data_type().clone()),
            )
        });
    Ok(Arc::new(
        StructArray::try_new(fields.clone(), bounds.collect(), None).map_err(internal)?,
    ))
}
