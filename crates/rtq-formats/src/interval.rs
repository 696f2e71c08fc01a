//! The fields of an ANSI interval type, such as `HOUR TO SECOND`.
//!
//! Arrow's types have no room for them, so an `Expr` carries them, and so does a `Field`'s metadata.

use std::collections::HashMap;
use std::fmt;

use arrow::datatypes::{DataType, Field, IntervalUnit, TimeUnit};

use crate::calendar::{MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND};

pub const DAY_TIME_INTERVAL: DataType = DataType::Duration(TimeUnit::Microsecond);
pub const YEAR_MONTH_INTERVAL: DataType = DataType::Interval(IntervalUnit::YearMonth);

const METADATA_KEY: &str = "interval";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

impl Unit {
    const ALL: [Self; 6] = [
        Self::Year,
        Self::Month,
        Self::Day,
        Self::Hour,
        Self::Minute,
        Self::Second,
    ];

    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|unit| unit.name().eq_ignore_ascii_case(name))
    }

    pub fn name(self) -> &'static str {
        ["year", "month", "day", "hour", "minute", "second"][self as usize]
    }

    /// In months or in microseconds.
    pub fn size(self) -> i64 {
        [
            12,
            1,
            MICROS_PER_DAY,
            MICROS_PER_HOUR,
            MICROS_PER_MINUTE,
            MICROS_PER_SECOND,
        ][self as usize]
    }

    pub fn counts_months(self) -> bool {
        self <= Self::Month
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Units {
    pub from: Unit,
    pub to: Unit,
}

impl Units {
    pub fn only(unit: Unit) -> Self {
        Self {
            from: unit,
            to: unit,
        }
    }

    /// All the fields that a type can have, if it is an ANSI interval.
    pub fn widest(data_type: &DataType) -> Option<Self> {
        if *data_type == YEAR_MONTH_INTERVAL {
            return Some(Self {
                from: Unit::Year,
                to: Unit::Month,
            });
        }
        (*data_type == DAY_TIME_INTERVAL).then_some(Self {
            from: Unit::Day,
            to: Unit::Second,
        })
    }

    /// Reads `day` or `day to second`.
    pub fn parse(text: &str) -> Option<Self> {
        match text.split_whitespace().collect::<Vec<_>>()[..] {
            [unit] => Unit::parse(unit).map(Self::only),
            [from, word, to] if word.eq_ignore_ascii_case("to") => {
                let (from, to) = (Unit::parse(from)?, Unit::parse(to)?);
                (from < to && from.counts_months() == to.counts_months())
                    .then_some(Self { from, to })
            }
            _ => None,
        }
    }

    pub fn of(field: &Field) -> Option<Self> {
        let widest = Self::widest(field.data_type())?;
        Some(
            field
                .metadata()
                .get(METADATA_KEY)
                .and_then(|text| Self::parse(text))
                .unwrap_or(widest),
        )
    }

    pub fn field(self, name: &str) -> Field {
        let field = Field::new(name, self.data_type(), true);
        if Self::widest(field.data_type()) == Some(self) {
            return field;
        }
        field.with_metadata(HashMap::from([(METADATA_KEY.to_owned(), self.to_string())]))
    }

    pub fn data_type(self) -> DataType {
        if self.from.counts_months() {
            YEAR_MONTH_INTERVAL
        } else {
            DAY_TIME_INTERVAL
        }
    }

    /// The fields of both, which are of one family.
    pub fn union(self, other: Self) -> Self {
        Self {
            from: self.from.min(other.from),
            to: self.to.max(other.to),
        }
    }
}

impl fmt::Display for Units {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.from == self.to {
            return f.write_str(self.from.name());
        }
        write!(f, "{} to {}", self.from.name(), self.to.name())
    }
}
