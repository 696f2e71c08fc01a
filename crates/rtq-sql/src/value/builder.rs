//! Builds an Arrow array of a given type from values, within the limits on size.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryBuilder, BooleanArray, BooleanBufferBuilder, ListArray, MapArray, NullArray,
    NullBufferBuilder, PrimitiveArray, StringBuilder, StructArray,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, DurationMicrosecondType, FieldRef,
    Fields, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
    IntervalMonthDayNano, IntervalMonthDayNanoType, IntervalUnit, IntervalYearMonthType,
    TimestampMicrosecondType,
};

use super::Value;
use crate::limits::{check_bytes, check_column, check_elements};
use crate::{Result, SqlError};

pub fn to_array(values: &[Value], data_type: &DataType) -> Result<ArrayRef> {
    let mut builder = Builder::new(data_type, values.len());
    values.iter().try_for_each(|value| builder.push(value))?;
    builder.finish()
}

pub struct Builder<'t> {
    column: Column<'t>,
    bytes: usize,
}

impl<'t> Builder<'t> {
    /// The type must be one of Spark's.
    pub fn new(data_type: &'t DataType, rows: usize) -> Self {
        Self {
            column: Column::new(data_type, rows),
            bytes: 0,
        }
    }

    pub fn push(&mut self, value: &Value) -> Result<()> {
        self.column.push(value, &mut self.bytes)
    }

    /// About the size of the values so far.
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn finish(self) -> Result<ArrayRef> {
        self.column.finish()
    }
}

struct Column<'t> {
    data_type: &'t DataType,
    nulls: NullBufferBuilder,
    data: Data<'t>,
}

enum Data<'t> {
    Null,
    Bool(BooleanBufferBuilder),
    I8(Vec<i8>),
    I16(Vec<i16>),
    I32(Vec<i32>),
    I64(Vec<i64>),
    F32(Vec<f32>),
    F64(Vec<f64>),
    Decimal(Vec<i128>),
    Calendar(Vec<IntervalMonthDayNano>),
    Str(StringBuilder),
    Bytes(BinaryBuilder),
    List(&'t FieldRef, Vec<i32>, Box<Column<'t>>),
    Map(&'t FieldRef, &'t Fields, Vec<i32>, Box<[Column<'t>; 2]>),
    Struct(&'t Fields, Vec<Column<'t>>),
}

impl<'t> Column<'t> {
    fn new(data_type: &'t DataType, rows: usize) -> Self {
        let child = |field: &'t FieldRef| Self::new(field.data_type(), rows);
        let data = match data_type {
            DataType::Null => Data::Null,
            DataType::Boolean => Data::Bool(BooleanBufferBuilder::new(rows)),
            DataType::Int8 => Data::I8(Vec::with_capacity(rows)),
            DataType::Int16 => Data::I16(Vec::with_capacity(rows)),
            DataType::Int32 | DataType::Date32 | DataType::Interval(IntervalUnit::YearMonth) => {
                Data::I32(Vec::with_capacity(rows))
            }
            DataType::Int64 | DataType::Timestamp(..) | DataType::Duration(_) => {
                Data::I64(Vec::with_capacity(rows))
            }
            DataType::Float32 => Data::F32(Vec::with_capacity(rows)),
            DataType::Float64 => Data::F64(Vec::with_capacity(rows)),
            DataType::Decimal128(..) => Data::Decimal(Vec::with_capacity(rows)),
            DataType::Interval(_) => Data::Calendar(Vec::with_capacity(rows)),
            DataType::Utf8 => Data::Str(StringBuilder::with_capacity(rows, rows * 16)),
            DataType::Binary => Data::Bytes(BinaryBuilder::with_capacity(rows, rows * 16)),
            DataType::List(element) => Data::List(element, vec![0], Box::new(child(element))),
            DataType::Map(entry, _) => match entry.data_type() {
                DataType::Struct(pair) => Data::Map(
                    entry,
                    pair,
                    vec![0],
                    Box::new([child(&pair[0]), child(&pair[1])]),
                ),
                other => unreachable!("a map's entries are structs, not {other}"),
            },
            DataType::Struct(fields) => Data::Struct(fields, fields.iter().map(child).collect()),
            other => unreachable!("{other} is not one of Spark's types"),
        };
        Self {
            data_type,
            nulls: NullBufferBuilder::new(rows),
            data,
        }
    }

    fn push(&mut self, value: &Value, bytes: &mut usize) -> Result<()> {
        *bytes += 8;
        if let Data::Str(_) | Data::Bytes(_) = self.data {
            check_bytes(value.bytes().len())?;
            *bytes += value.bytes().len();
        }
        check_column(*bytes)?;
        self.nulls.append(!value.is_null());
        match &mut self.data {
            Data::Null => {}
            Data::Bool(values) => values.append(value.bool()),
            Data::I8(values) => values.push(value.int() as i8),
            Data::I16(values) => values.push(value.int() as i16),
            Data::I32(values) => values.push(value.int() as i32),
            Data::I64(values) => values.push(value.int()),
            Data::F32(values) => values.push(value.float() as f32),
            Data::F64(values) => values.push(value.float()),
            Data::Decimal(values) => values.push(value.decimal()),
            Data::Calendar(values) => values.push(calendar(value)?),
            Data::Str(values) => values.append_option(value.non_null().map(Value::str)),
            Data::Bytes(values) => values.append_option(value.non_null().map(Value::bytes)),
            Data::List(_, offsets, elements) => {
                check_elements(value.list().len())?;
                for element in value.list() {
                    elements.push(element, bytes)?;
                }
                offsets.push(elements.nulls.len() as i32);
            }
            Data::Map(_, _, offsets, pair) => {
                check_elements(value.entries().len())?;
                for (key, value) in value.entries() {
                    pair[0].push(key, bytes)?;
                    pair[1].push(value, bytes)?;
                }
                offsets.push(pair[0].nulls.len() as i32);
            }
            Data::Struct(_, fields) => {
                for (index, field) in fields.iter_mut().enumerate() {
                    field.push(value.list().get(index).unwrap_or(&Value::Null), bytes)?;
                }
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<ArrayRef> {
        let rows = self.nulls.len();
        let nulls = self.nulls.finish();
        let to = self.data_type;
        Ok(match self.data {
            Data::Null => Arc::new(NullArray::new(rows)),
            Data::Bool(mut values) => Arc::new(BooleanArray::new(values.finish(), nulls)),
            Data::I8(values) => primitive::<Int8Type>(values, nulls, to),
            Data::I16(values) => primitive::<Int16Type>(values, nulls, to),
            Data::I32(values) => match to {
                DataType::Int32 => primitive::<Int32Type>(values, nulls, to),
                DataType::Date32 => primitive::<Date32Type>(values, nulls, to),
                _ => primitive::<IntervalYearMonthType>(values, nulls, to),
            },
            Data::I64(values) => match to {
                DataType::Int64 => primitive::<Int64Type>(values, nulls, to),
                DataType::Duration(_) => primitive::<DurationMicrosecondType>(values, nulls, to),
                _ => primitive::<TimestampMicrosecondType>(values, nulls, to),
            },
            Data::F32(values) => primitive::<Float32Type>(values, nulls, to),
            Data::F64(values) => primitive::<Float64Type>(values, nulls, to),
            Data::Decimal(values) => primitive::<Decimal128Type>(values, nulls, to),
            Data::Calendar(values) => primitive::<IntervalMonthDayNanoType>(values, nulls, to),
            Data::Str(mut values) => Arc::new(values.finish()),
            Data::Bytes(mut values) => Arc::new(values.finish()),
            Data::List(element, offsets, elements) => {
                let offsets = OffsetBuffer::new(offsets.into());
                Arc::new(ListArray::try_new(
                    element.clone(),
                    offsets,
                    elements.finish()?,
                    nulls,
                )?)
            }
            Data::Map(entry, fields, offsets, pair) => {
                let [keys, values] = *pair;
                let entries = StructArray::try_new(
                    fields.clone(),
                    vec![keys.finish()?, values.finish()?],
                    None,
                )?;
                let offsets = OffsetBuffer::new(offsets.into());
                Arc::new(MapArray::try_new(
                    entry.clone(),
                    offsets,
                    entries,
                    nulls,
                    false,
                )?)
            }
            Data::Struct(fields, columns) => {
                let columns = columns
                    .into_iter()
                    .map(Self::finish)
                    .collect::<Result<_>>()?;
                Arc::new(StructArray::try_new_with_length(
                    fields.clone(),
                    columns,
                    nulls,
                    rows,
                )?)
            }
        })
    }
}

fn primitive<T: ArrowPrimitiveType>(
    values: Vec<T::Native>,
    nulls: Option<NullBuffer>,
    data_type: &DataType,
) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(data_type.clone()))
}

fn calendar(value: &Value) -> Result<IntervalMonthDayNano> {
    let &Value::Calendar {
        months,
        days,
        micros,
    } = value
    else {
        return Ok(IntervalMonthDayNano::ZERO);
    };
    let nanoseconds = micros.checked_mul(1000).ok_or_else(|| {
        SqlError::new(
            rtq_codes::ARITHMETIC_OVERFLOW,
            "An interval's hours, minutes and seconds pass 292 years.",
        )
    })?;
    Ok(IntervalMonthDayNano {
        months,
        days,
        nanoseconds,
    })
}
