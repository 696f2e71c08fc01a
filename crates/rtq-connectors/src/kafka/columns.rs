//! A Kafka record's own columns.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryArray, Int32Array, Int64Array, StringArray, TimestampMicrosecondArray,
};
use rtq_formats::types;

use crate::headers::headers_column;
use crate::{Record, Records, Split};

/// In the order of the plan's raw fields.
pub(super) fn raw_columns(
    records: &Records,
    splits: &[Split],
    include_headers: bool,
) -> Vec<ArrayRef> {
    let all = || records.iter();
    let positions = || all().map(|record| &splits[record.split].position);
    let micros = all().map(|record| record.timestamp_ms.and_then(|ms| ms.checked_mul(1000)));
    let mut columns: Vec<ArrayRef> = vec![
        Arc::new(BinaryArray::from_iter(all().map(|record| record.key))),
        Arc::new(BinaryArray::from_iter(all().map(|record| record.value))),
        Arc::new(StringArray::from_iter_values(
            positions().map(|position| &position.topic),
        )),
        Arc::new(Int32Array::from_iter_values(
            positions().map(|position| position.partition),
        )),
        Arc::new(Int64Array::from_iter_values(
            all().map(|record| record.offset),
        )),
        Arc::new(TimestampMicrosecondArray::from_iter(micros).with_data_type(types::timestamp())),
        Arc::new(Int32Array::from_iter_values(all().map(timestamp_type))),
    ];
    if include_headers {
        columns.push(headers_column(all().map(|record| record.headers.iter())));
    }
    columns
}

/// Kafka's numbers for no timestamp, the producer's, and the broker's.
fn timestamp_type(record: Record<'_>) -> i32 {
    match record.timestamp_ms {
        None => -1,
        Some(_) => i32::from(record.log_append_time),
    }
}
