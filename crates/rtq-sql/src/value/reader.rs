//! Reads the rows of an Arrow array as values, having downcast it once.

use arrow::array::{Array, AsArray, BinaryArray, StringArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, DurationMicrosecondType, Float32Type, Float64Type,
    Int8Type, Int16Type, Int32Type, Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType,
    IntervalUnit, IntervalYearMonthType, TimestampMicrosecondType,
};

use super::Value;

pub struct Reader<'a> {
    nulls: Option<&'a NullBuffer>,
    data: Data<'a>,
}

enum Data<'a> {
    Null,
    Bool(&'a BooleanBuffer),
    I8(&'a [i8]),
    I16(&'a [i16]),
    I32(&'a [i32]),
    I64(&'a [i64]),
    F32(&'a [f32]),
    F64(&'a [f64]),
    Decimal(&'a [i128]),
    Calendar(&'a [IntervalMonthDayNano]),
    Str(&'a StringArray),
    Bytes(&'a BinaryArray),
    List(&'a [i32], Box<Reader<'a>>),
    Map(&'a [i32], Box<[Reader<'a>; 2]>),
    Struct(Vec<Reader<'a>>),
}

impl<'a> Reader<'a> {
    /// The array must have one of Spark's types.
    pub fn new(array: &'a dyn Array) -> Self {
        let data = match array.data_type() {
            DataType::Null => Data::Null,
            DataType::Boolean => Data::Bool(array.as_boolean().values()),
            DataType::Int8 => Data::I8(array.as_primitive::<Int8Type>().values()),
            DataType::Int16 => Data::I16(array.as_primitive::<Int16Type>().values()),
            DataType::Int32 => Data::I32(array.as_primitive::<Int32Type>().values()),
            DataType::Int64 => Data::I64(array.as_primitive::<Int64Type>().values()),
            DataType::Float32 => Data::F32(array.as_primitive::<Float32Type>().values()),
            DataType::Float64 => Data::F64(array.as_primitive::<Float64Type>().values()),
            DataType::Decimal128(..) => {
                Data::Decimal(array.as_primitive::<Decimal128Type>().values())
            }
            DataType::Date32 => Data::I32(array.as_primitive::<Date32Type>().values()),
            DataType::Timestamp(..) => {
                Data::I64(array.as_primitive::<TimestampMicrosecondType>().values())
            }
            DataType::Duration(_) => {
                Data::I64(array.as_primitive::<DurationMicrosecondType>().values())
            }
            DataType::Interval(IntervalUnit::YearMonth) => {
                Data::I32(array.as_primitive::<IntervalYearMonthType>().values())
            }
            DataType::Interval(_) => {
                Data::Calendar(array.as_primitive::<IntervalMonthDayNanoType>().values())
            }
            DataType::Utf8 => Data::Str(array.as_string()),
            DataType::Binary => Data::Bytes(array.as_binary()),
            DataType::List(_) => {
                let list = array.as_list::<i32>();
                Data::List(list.value_offsets(), Box::new(Self::new(list.values())))
            }
            DataType::Map(..) => {
                let map = array.as_map();
                Data::Map(
                    map.value_offsets(),
                    Box::new([Self::new(map.keys()), Self::new(map.values())]),
                )
            }
            DataType::Struct(_) => Data::Struct(
                array
                    .as_struct()
                    .columns()
                    .iter()
                    .map(|field| Self::new(field))
                    .collect(),
            ),
            other => unreachable!("{other} is not one of Spark's types"),
        };
        Self {
            nulls: array.nulls(),
            data,
        }
    }

    pub fn get(&self, row: usize) -> Value<'a> {
        if self.nulls.is_some_and(|nulls| nulls.is_null(row)) {
            return Value::Null;
        }
        let range = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
        match &self.data {
            Data::Null => Value::Null,
            Data::Bool(values) => Value::Bool(values.value(row)),
            Data::I8(values) => Value::Int(values[row].into()),
            Data::I16(values) => Value::Int(values[row].into()),
            Data::I32(values) => Value::Int(values[row].into()),
            Data::I64(values) => Value::Int(values[row]),
            Data::F32(values) => Value::Float(values[row].into()),
            Data::F64(values) => Value::Float(values[row]),
            Data::Decimal(values) => Value::Decimal(values[row]),
            Data::Calendar(values) => {
                let IntervalMonthDayNano {
                    months,
                    days,
                    nanoseconds,
                } = values[row];
                Value::Calendar {
                    months,
                    days,
                    micros: nanoseconds / 1000,
                }
            }
            Data::Str(values) => values.value(row).into(),
            Data::Bytes(values) => values.value(row).into(),
            Data::List(offsets, elements) => range(offsets).map(|i| elements.get(i)).collect(),
            Data::Map(offsets, entries) => Value::Map(
                range(offsets)
                    .map(|i| (entries[0].get(i), entries[1].get(i)))
                    .collect(),
            ),
            Data::Struct(fields) => {
                Value::Struct(fields.iter().map(|field| field.get(row)).collect())
            }
        }
    }
}
