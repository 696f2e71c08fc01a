//! Kafka headers as Spark's column, `ARRAY<STRUCT<key: STRING, value: BINARY>>`.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryBuilder, ListArray, NullBufferBuilder, OffsetBufferBuilder, StringBuilder,
    StructArray,
};
use arrow::datatypes::{DataType, Field};
use rtq_formats::types::fields_of;

/// Builds the column from each row's headers. A row with none is null, as in Spark.
pub(crate) fn headers_column<'a, H>(rows: impl ExactSizeIterator<Item = H>) -> ArrayRef
where
    H: Iterator<Item = (&'a [u8], Option<&'a [u8]>)>,
{
    let mut keys = StringBuilder::with_capacity(0, 0);
    let mut values = BinaryBuilder::with_capacity(0, 0);
    let mut offsets = OffsetBufferBuilder::new(rows.len());
    let mut nulls = NullBufferBuilder::new(rows.len());
    for headers in rows {
        let mut count = 0;
        for (key, value) in headers {
            keys.append_value(String::from_utf8_lossy(key));
            values.append_option(value);
            count += 1;
        }
        offsets.push_length(count);
        nulls.append(count > 0);
    }
    let fields = fields_of([("key", DataType::Utf8), ("value", DataType::Binary)]);
    let element = Field::new_list_field(DataType::Struct(fields.clone()), true);
    let pairs = StructArray::new(
        fields,
        vec![Arc::new(keys.finish()), Arc::new(values.finish())],
        None,
    );
    Arc::new(ListArray::new(
        Arc::new(element),
        offsets.finish(),
        Arc::new(pairs),
        nulls.finish(),
    ))
}
