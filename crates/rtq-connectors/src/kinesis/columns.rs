//! A Kinesis record's own columns.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, StringArray, TimestampMicrosecondArray};
use rtq_formats::types;

use super::shard::shard_id;
use crate::{Record, Records, Split};

/// In the order of the plan's raw fields. Where a file stands in for the stream, a line's number is
/// its sequence number.
pub(super) fn raw_columns(records: &Records, splits: &[Split]) -> Vec<ArrayRef> {
    let all = || records.iter();
    let positions = || all().map(|record| &splits[record.split].position);
    let number = |it: Record<'_>| it.sequence_text().unwrap_or_else(|| it.offset.to_string());
    let keys = all().map(|record| record.key.map(String::from_utf8_lossy));
    let micros = all().map(|record| record.timestamp_ms.and_then(|ms| ms.checked_mul(1000)));
    vec![
        Arc::new(StringArray::from_iter(keys)),
        Arc::new(BinaryArray::from_iter(all().map(|record| record.value))),
        Arc::new(StringArray::from_iter_values(
            positions().map(|position| &position.topic),
        )),
        Arc::new(StringArray::from_iter_values(
            positions().map(|position| shard_id(position.partition)),
        )),
        Arc::new(StringArray::from_iter_values(all().map(number))),
        Arc::new(TimestampMicrosecondArray::from_iter(micros).with_data_type(types::timestamp())),
    ]
}
