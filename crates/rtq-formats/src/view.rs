//! A column of any Spark type, downcast once so that encoders can read it row by row.

use arrow::array::{Array, ArrowPrimitiveType, AsArray, BinaryArray, StringArray};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, DurationMicrosecondType, Fields, Float32Type,
    Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, IntervalMonthDayNano,
    IntervalMonthDayNanoType, IntervalUnit, IntervalYearMonthType, TimestampMicrosecondType,
};

pub(crate) struct View {
    nulls: Option<NullBuffer>,
    pub cells: Cells,
}

pub(crate) enum Cells {
    Null,
    Boolean(BooleanBuffer),
    TinyInt(ScalarBuffer<i8>),
    SmallInt(ScalarBuffer<i16>),
    Int(ScalarBuffer<i32>),
    BigInt(ScalarBuffer<i64>),
    Float(ScalarBuffer<f32>),
    Double(ScalarBuffer<f64>),
    /// Unscaled values, and their scale.
    Decimal(ScalarBuffer<i128>, i8),
    String(StringArray),
    Binary(BinaryArray),
    Date(ScalarBuffer<i32>),
    Timestamp(ScalarBuffer<i64>),
    TimestampNtz(ScalarBuffer<i64>),
    DayTime(ScalarBuffer<i64>),
    YearMonth(ScalarBuffer<i32>),
    Calendar(ScalarBuffer<IntervalMonthDayNano>),
    List(Spans, Box<View>),
    /// Keys and values.
    Map(Spans, Box<[View; 2]>),
    Struct(Fields, Vec<View>),
}

/// Which of a list's elements, or a map's entries, belong to each row.
pub(crate) struct Spans(OffsetBuffer<i32>);

impl Spans {
    pub fn of(&self, row: usize) -> std::ops::Range<usize> {
        self.0[row] as usize..self.0[row + 1] as usize
    }
}

impl View {
    pub fn new(array: &dyn Array) -> Self {
        fn values<T: ArrowPrimitiveType>(array: &dyn Array) -> ScalarBuffer<T::Native> {
            array.as_primitive::<T>().values().clone()
        }
        let cells = match array.data_type() {
            DataType::Null => Cells::Null,
            DataType::Boolean => Cells::Boolean(array.as_boolean().values().clone()),
            DataType::Int8 => Cells::TinyInt(values::<Int8Type>(array)),
            DataType::Int16 => Cells::SmallInt(values::<Int16Type>(array)),
            DataType::Int32 => Cells::Int(values::<Int32Type>(array)),
            DataType::Int64 => Cells::BigInt(values::<Int64Type>(array)),
            DataType::Float32 => Cells::Float(values::<Float32Type>(array)),
            DataType::Float64 => Cells::Double(values::<Float64Type>(array)),
            DataType::Decimal128(_, scale) => {
                Cells::Decimal(values::<Decimal128Type>(array), *scale)
            }
            DataType::Utf8 => Cells::String(array.as_string().clone()),
            DataType::Binary => Cells::Binary(array.as_binary().clone()),
            DataType::Date32 => Cells::Date(values::<Date32Type>(array)),
            DataType::Timestamp(_, Some(_)) => {
                Cells::Timestamp(values::<TimestampMicrosecondType>(array))
            }
            DataType::Timestamp(_, None) => {
                Cells::TimestampNtz(values::<TimestampMicrosecondType>(array))
            }
            DataType::Duration(_) => Cells::DayTime(values::<DurationMicrosecondType>(array)),
            DataType::Interval(IntervalUnit::YearMonth) => {
                Cells::YearMonth(values::<IntervalYearMonthType>(array))
            }
            DataType::Interval(_) => Cells::Calendar(values::<IntervalMonthDayNanoType>(array)),
            DataType::List(_) => {
                let list = array.as_list::<i32>();
                Cells::List(
                    Spans(list.offsets().clone()),
                    Box::new(Self::new(list.values())),
                )
            }
            DataType::Map(..) => {
                let map = array.as_map();
                let entries = [Self::new(map.keys()), Self::new(map.values())];
                Cells::Map(Spans(map.offsets().clone()), Box::new(entries))
            }
            DataType::Struct(fields) => {
                Cells::Struct(fields.clone(), Self::all(array.as_struct().columns()))
            }
            other => unreachable!("{other} is not one of Spark's types"),
        };
        Self {
            nulls: array.logical_nulls(),
            cells,
        }
    }

    pub fn all(columns: &[arrow::array::ArrayRef]) -> Vec<Self> {
        columns.iter().map(|column| Self::new(column)).collect()
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }
}
