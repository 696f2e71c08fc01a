//! Builds Arrow batches.

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::SchemaRef;
use rtq_api::Fault;
use rtq_formats::row;

use crate::faults::internal;

/// A batch is whatever has arrived, up to these.
pub const BATCH_ROWS: usize = 4096;
pub const BATCH_BYTES: usize = 1 << 20;

pub fn reader_for(schema: &SchemaRef) -> row::Reader {
    let types: Vec<_> = schema
        .fields()
        .iter()
        .map(|field| field.data_type().clone())
        .collect();
    row::Reader::new(&types)
}

/// The count is given because a batch may have no columns.
pub fn batch(
    schema: &SchemaRef,
    columns: Vec<arrow::array::ArrayRef>,
    count: usize,
) -> Result<RecordBatch, Fault> {
    let options = RecordBatchOptions::new().with_row_count(Some(count));
    RecordBatch::try_new_with_options(schema.clone(), columns, &options).map_err(internal)
}
