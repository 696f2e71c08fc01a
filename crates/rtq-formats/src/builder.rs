//! A builder for a column of any Spark type that, unlike Arrow's, can take values back.
//!
//! Decoders append as they read, and truncate when a record turns out to be bad.

use std::mem::replace;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, BooleanBufferBuilder, ListArray,
    MapArray, NullArray, PrimitiveArray, StringArray, StructArray,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, DurationMicrosecondType, Float32Type, Float64Type,
    Int8Type, Int16Type, Int32Type, Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType,
    IntervalUnit, IntervalYearMonthType, TimestampMicrosecondType,
};

/// Push to `values`, then call [`Builder::commit`].
pub(crate) struct Builder {
    pub data_type: DataType,
    pub values: Values,
    len: usize,
    /// The rows that are null, in order.
    nulls: Vec<usize>,
}

/// Values by their layout in memory; the builder's type says what they mean.
pub(crate) enum Values {
    Null,
    Boolean(BooleanBufferBuilder),
    I8(Vec<i8>),
    I16(Vec<i16>),
    I32(Vec<i32>),
    I64(Vec<i64>),
    I128(Vec<i128>),
    F32(Vec<f32>),
    F64(Vec<f64>),
    Calendar(Vec<IntervalMonthDayNano>),
    /// What is pushed for a STRING must be valid UTF-8.
    Bytes(Offsets, Vec<u8>),
    List(Offsets, Box<Builder>),
    /// Keys and values.
    Map(Offsets, Box<[Builder; 2]>),
    Struct(Vec<Builder>),
}

pub(crate) struct Offsets(Vec<i32>);

impl Offsets {
    fn with_capacity(rows: usize) -> Self {
        let mut offsets = Vec::with_capacity(rows + 1);
        offsets.push(0);
        Self(offsets)
    }

    #[inline]
    fn push(&mut self, end: usize) {
        self.0
            .push(i32::try_from(end).expect("callers keep a batch far below 2 GiB"));
    }

    /// Returns the length that the contents now have.
    fn truncate(&mut self, rows: usize) -> usize {
        self.0.truncate(rows + 1);
        self.0[rows] as usize
    }

    fn finish(&mut self) -> OffsetBuffer<i32> {
        let next = Self::with_capacity(next_capacity::<i32>(self.0.len() - 1));
        OffsetBuffer::new(replace(self, next).0.into())
    }
}

/// Batches tend to be like the one before, but one large batch must not pin its memory.
fn next_capacity<T>(len: usize) -> usize {
    len.min((256 << 10) / size_of::<T>())
}

fn take_values<T>(values: &mut Vec<T>) -> Vec<T> {
    let capacity = next_capacity::<T>(values.len());
    replace(values, Vec::with_capacity(capacity))
}

impl Builder {
    pub fn new(data_type: &DataType) -> Self {
        let offsets = || Offsets::with_capacity(1);
        let values = match data_type {
            DataType::Null => Values::Null,
            DataType::Boolean => Values::Boolean(BooleanBufferBuilder::new(0)),
            DataType::Int8 => Values::I8(Vec::new()),
            DataType::Int16 => Values::I16(Vec::new()),
            DataType::Int32 | DataType::Date32 | DataType::Interval(IntervalUnit::YearMonth) => {
                Values::I32(Vec::new())
            }
            DataType::Int64 | DataType::Timestamp(..) | DataType::Duration(_) => {
                Values::I64(Vec::new())
            }
            DataType::Decimal128(..) => Values::I128(Vec::new()),
            DataType::Float32 => Values::F32(Vec::new()),
            DataType::Float64 => Values::F64(Vec::new()),
            DataType::Interval(IntervalUnit::MonthDayNano) => Values::Calendar(Vec::new()),
            DataType::Utf8 | DataType::Binary => Values::Bytes(offsets(), Vec::new()),
            DataType::List(element) => {
                Values::List(offsets(), Box::new(Self::new(element.data_type())))
            }
            DataType::Struct(fields) => Values::Struct(
                fields
                    .iter()
                    .map(|field| Self::new(field.data_type()))
                    .collect(),
            ),
            other => {
                let (key, value) = crate::types::map_parts(other).expect("one of Spark's types");
                Values::Map(offsets(), Box::new([Self::new(key), Self::new(value)]))
            }
        };
        Self {
            data_type: data_type.clone(),
            values,
            len: 0,
            nulls: Vec::new(),
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Ends the value that was pushed to `values`.
    #[inline]
    pub fn commit(&mut self) {
        self.close_offsets();
        self.len += 1;
    }

    #[inline]
    fn close_offsets(&mut self) {
        match &mut self.values {
            Values::Bytes(offsets, bytes) => offsets.push(bytes.len()),
            Values::List(offsets, elements) => offsets.push(elements.len()),
            Values::Map(offsets, entries) => offsets.push(entries[0].len()),
            _ => {}
        }
    }

    pub fn push_null(&mut self) {
        match &mut self.values {
            Values::Boolean(values) => values.append(false),
            Values::I8(values) => values.push(0),
            Values::I16(values) => values.push(0),
            Values::I32(values) => values.push(0),
            Values::I64(values) => values.push(0),
            Values::I128(values) => values.push(0),
            Values::F32(values) => values.push(0.0),
            Values::F64(values) => values.push(0.0),
            Values::Calendar(values) => values.push(IntervalMonthDayNano::ZERO),
            Values::Struct(fields) => fields.iter_mut().for_each(Self::push_null),
            Values::Null | Values::Bytes(..) | Values::List(..) | Values::Map(..) => {
                self.close_offsets()
            }
        }
        self.nulls.push(self.len);
        self.len += 1;
    }

    /// Pushes a struct whose fields are all null, or for any other type a null.
    pub fn push_null_fields(&mut self) {
        let Values::Struct(fields) = &mut self.values else {
            return self.push_null();
        };
        fields.iter_mut().for_each(Self::push_null);
        self.commit();
    }

    /// Keeps the first `len` values, and drops whatever is not committed.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
        while self.nulls.pop_if(|row| *row >= len).is_some() {}
        match &mut self.values {
            Values::Null => {}
            Values::Boolean(values) => values.truncate(len),
            Values::I8(values) => values.truncate(len),
            Values::I16(values) => values.truncate(len),
            Values::I32(values) => values.truncate(len),
            Values::I64(values) => values.truncate(len),
            Values::I128(values) => values.truncate(len),
            Values::F32(values) => values.truncate(len),
            Values::F64(values) => values.truncate(len),
            Values::Calendar(values) => values.truncate(len),
            Values::Bytes(offsets, bytes) => bytes.truncate(offsets.truncate(len)),
            Values::List(offsets, elements) => elements.truncate(offsets.truncate(len)),
            Values::Map(offsets, entries) => {
                let len = offsets.truncate(len);
                entries.iter_mut().for_each(|part| part.truncate(len));
            }
            Values::Struct(fields) => fields.iter_mut().for_each(|field| field.truncate(len)),
        }
    }

    /// Returns a struct's fields as columns, and starts empty ones.
    pub fn finish_fields(&mut self) -> Vec<ArrayRef> {
        self.len = 0;
        self.nulls.clear();
        let Values::Struct(fields) = &mut self.values else {
            unreachable!("only called on a struct")
        };
        fields.iter_mut().map(Self::finish).collect()
    }

    /// Returns the column, and starts an empty one.
    pub fn finish(&mut self) -> ArrayRef {
        let len = std::mem::take(&mut self.len);
        let nulls = (!self.nulls.is_empty()).then(|| {
            let mut valid = BooleanBufferBuilder::new(len);
            valid.append_n(len, true);
            (take_values(&mut self.nulls).into_iter()).for_each(|row| valid.set_bit(row, false));
            NullBuffer::new(valid.finish())
        });
        let kind = &self.data_type;
        match (&mut self.values, kind) {
            (Values::Null, _) => Arc::new(NullArray::new(len)),
            (Values::Boolean(values), _) => Arc::new(BooleanArray::new(values.finish(), nulls)),
            (Values::I8(values), _) => primitive::<Int8Type>(values, nulls, kind),
            (Values::I16(values), _) => primitive::<Int16Type>(values, nulls, kind),
            (Values::I32(values), DataType::Int32) => primitive::<Int32Type>(values, nulls, kind),
            (Values::I32(values), DataType::Date32) => primitive::<Date32Type>(values, nulls, kind),
            (Values::I32(values), _) => primitive::<IntervalYearMonthType>(values, nulls, kind),
            (Values::I64(values), DataType::Int64) => primitive::<Int64Type>(values, nulls, kind),
            (Values::I64(values), DataType::Duration(_)) => {
                primitive::<DurationMicrosecondType>(values, nulls, kind)
            }
            (Values::I64(values), _) => primitive::<TimestampMicrosecondType>(values, nulls, kind),
            (Values::I128(values), _) => primitive::<Decimal128Type>(values, nulls, kind),
            (Values::F32(values), _) => primitive::<Float32Type>(values, nulls, kind),
            (Values::F64(values), _) => primitive::<Float64Type>(values, nulls, kind),
            (Values::Calendar(values), _) => {
                primitive::<IntervalMonthDayNanoType>(values, nulls, kind)
            }
            (Values::Bytes(offsets, bytes), DataType::Utf8) => Arc::new(StringArray::new(
                offsets.finish(),
                take_values(bytes).into(),
                nulls,
            )),
            (Values::Bytes(offsets, bytes), _) => Arc::new(BinaryArray::new(
                offsets.finish(),
                take_values(bytes).into(),
                nulls,
            )),
            (Values::List(offsets, elements), DataType::List(field)) => Arc::new(ListArray::new(
                field.clone(),
                offsets.finish(),
                elements.finish(),
                nulls,
            )),
            (Values::Map(offsets, entries), DataType::Map(field, sorted)) => {
                let len = entries[0].len();
                let entries = structure(&mut entries[..], None, field.data_type(), len);
                Arc::new(MapArray::new(
                    field.clone(),
                    offsets.finish(),
                    entries,
                    nulls,
                    *sorted,
                ))
            }
            (Values::Struct(fields), _) => Arc::new(structure(fields, nulls, kind, len)),
            (Values::List(..) | Values::Map(..), _) => unreachable!("the type chose the layout"),
        }
    }
}

fn primitive<T: ArrowPrimitiveType>(
    values: &mut Vec<T::Native>,
    nulls: Option<NullBuffer>,
    data_type: &DataType,
) -> ArrayRef {
    Arc::new(
        PrimitiveArray::<T>::new(take_values(values).into(), nulls)
            .with_data_type(data_type.clone()),
    )
}

fn structure(
    parts: &mut [Builder],
    nulls: Option<NullBuffer>,
    data_type: &DataType,
    len: usize,
) -> StructArray {
    let DataType::Struct(fields) = data_type else {
        unreachable!("the type chose the layout")
    };
    let columns = parts.iter_mut().map(Builder::finish).collect();
    StructArray::try_new_with_length(fields.clone(), columns, nulls, len)
        .expect("every field has every row")
}
