//! The types that a function can ask of an argument, and Spark's implicit casts to them.

use arrow::datatypes::{DataType, IntervalUnit, TimeUnit};
use rtq_formats::types::{self, type_name};

use crate::coerce::{is_datetime, is_interval};

/// A type or a family of types. As a result type, a family stands for its default member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Param {
    Any,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Decimal(u8, i8),
    String,
    Binary,
    Date,
    Timestamp,
    TimestampNtz,
    DayTime,
    YearMonth,
    Integral,
    Numeric,
    AnyDecimal,
    AnyTimestamp,
    Array,
    Map,
    /// A type that one of these accepts, or else the first that it can be cast to.
    OneOf(&'static [Param]),
}

pub mod names {
    use super::Param;

    pub const ANY: Param = Param::Any;
    pub const BOOLEAN: Param = Param::Boolean;
    pub const INT: Param = Param::Int;
    pub const LONG: Param = Param::Long;
    pub const DOUBLE: Param = Param::Double;
    pub const STRING: Param = Param::String;
    pub const BINARY: Param = Param::Binary;
    pub const DATE: Param = Param::Date;
    pub const TIMESTAMP: Param = Param::Timestamp;
    pub const TIMESTAMP_NTZ: Param = Param::TimestampNtz;
    pub const INTEGRAL: Param = Param::Integral;
    pub const NUMERIC: Param = Param::Numeric;
    pub const ANY_TIMESTAMP: Param = Param::AnyTimestamp;
    pub const ARRAY: Param = Param::Array;
    pub const MAP: Param = Param::Map;
    pub const STRING_OR_BINARY: Param = Param::OneOf(&[STRING, BINARY]);
}

impl Param {
    /// Whether a value of this type is taken as it is.
    pub fn accepts(self, from: &DataType) -> bool {
        match self {
            Self::Any => true,
            Self::Integral => from.is_integer(),
            Self::Numeric => from.is_numeric(),
            Self::AnyDecimal => matches!(from, DataType::Decimal128(..)),
            Self::AnyTimestamp => matches!(from, DataType::Timestamp(..)),
            Self::Array => matches!(from, DataType::List(_)),
            Self::Map => matches!(from, DataType::Map(..)),
            Self::OneOf(params) => params.iter().any(|param| param.accepts(from)),
            exact => *from == DataType::from(exact),
        }
    }

    /// The type that an argument is given in ANSI mode, if it is allowed at all.
    pub fn implicit_cast(self, from: &DataType) -> Option<DataType> {
        if self.accepts(from) {
            return Some(from.clone());
        }
        let is_text = *from == DataType::Utf8;
        let allowed = match self {
            Self::OneOf(params) => {
                return params.iter().find_map(|param| param.implicit_cast(from));
            }
            _ if from.is_null() => true,
            Self::Array | Self::Map | Self::Integral => false,
            Self::Int | Self::Long | Self::Float | Self::Double | Self::Decimal(..) => {
                is_text || from.is_numeric()
            }
            Self::Date | Self::Timestamp | Self::TimestampNtz | Self::AnyTimestamp => {
                is_text || is_datetime(from)
            }
            Self::String if types::is_variant(from) => true,
            Self::String => {
                !from.is_nested()
                    && (!is_interval(from)
                        || Self::OneOf(&[Self::DayTime, Self::YearMonth]).accepts(from))
            }
            _ => is_text,
        };
        allowed.then(|| self.into())
    }

    pub(super) fn describe(self) -> String {
        match self {
            Self::Integral => "an integer".into(),
            Self::Numeric => "a number".into(),
            Self::AnyDecimal => "a decimal".into(),
            Self::Array => "an array".into(),
            Self::Map => "a map".into(),
            Self::OneOf(params) => params
                .iter()
                .map(|param| param.describe())
                .collect::<Vec<_>>()
                .join(" or "),
            exact => type_name(&exact.into()).to_uppercase(),
        }
    }
}

impl From<Param> for DataType {
    fn from(param: Param) -> Self {
        match param {
            Param::Any => Self::Null,
            Param::Boolean => Self::Boolean,
            Param::Int | Param::Integral => Self::Int32,
            Param::Long => Self::Int64,
            Param::Float => Self::Float32,
            Param::Double | Param::Numeric => Self::Float64,
            Param::Decimal(precision, scale) => Self::Decimal128(precision, scale),
            Param::AnyDecimal => Self::Decimal128(38, 18),
            Param::String => Self::Utf8,
            Param::Binary => Self::Binary,
            Param::Date => Self::Date32,
            Param::Timestamp | Param::AnyTimestamp => types::timestamp(),
            Param::TimestampNtz => Self::Timestamp(TimeUnit::Microsecond, None),
            Param::DayTime => Self::Duration(TimeUnit::Microsecond),
            Param::YearMonth => Self::Interval(IntervalUnit::YearMonth),
            Param::Array => types::list_of(Self::Null),
            Param::Map => types::map_of(Self::Null, Self::Null),
            Param::OneOf(params) => params[0].into(),
        }
    }
}
