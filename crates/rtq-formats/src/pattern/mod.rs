//! Java's datetime patterns, such as `yyyy-MM-dd'T'HH:mm:ss[.SSS]XXX`, as Spark restricts them.
//!
//! A pattern is compiled once, into a [`Formatter`] or a [`Parser`].

mod compile;
mod format;
mod parse;
mod resolve;
mod zone_names;

pub use format::{Formatter, Subject};
pub use parse::Parser;

use crate::calendar::{DAY_NAMES, MONTH_NAMES};

#[derive(Debug, Clone)]
enum Item {
    Literal(String),
    Number(Number),
    /// `yy`: a year from 2000 to 2099 when parsed.
    ShortYear(Field),
    /// `S`: so many digits when formatted, and at most so many when parsed.
    Fraction(usize),
    Name {
        field: Field,
        full: bool,
    },
    Offset(OffsetStyle),
    /// `O`: `GMT+8`, or in full `GMT+08:00`.
    GmtOffset {
        full: bool,
    },
    ZoneId,
    ZoneName {
        full: bool,
    },
    Optional(Vec<Item>),
}

#[derive(Debug, Clone, Copy)]
struct Number {
    field: Field,
    min_width: usize,
    max_width: usize,
    /// Digits to leave for the fixed-width numbers that follow directly, as in `yyyyMMdd`.
    reserved: usize,
}

impl Number {
    /// Whether a number wider than `min_width` takes a plus sign.
    fn marks_excess(&self) -> bool {
        self.min_width >= 4
    }
}

#[derive(Debug, Clone, Copy)]
struct OffsetStyle {
    /// What stands for no offset, if not digits.
    zero_as_z: bool,
    colons: bool,
    minutes_required: bool,
    seconds_allowed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Field {
    Era,
    Year,
    YearOfEra,
    Quarter,
    Month,
    Day,
    DayOfYear,
    Weekday,
    AlignedWeekday,
    // The fields of a time of day, which come after those of a date.
    AmPm,
    Hour,
    ClockHour,
    HourOfAmPm,
    ClockHourOfAmPm,
    Minute,
    Second,
    Nanos,
}

impl Field {
    const COUNT: usize = Self::Nanos as usize + 1;

    /// Each value of a field that has names, with its name in US English.
    fn names(self, full: bool) -> impl Iterator<Item = (i64, &'static str)> {
        let (first, names): (i64, &[&str]) = match (self, full) {
            (Self::Era, false) => (0, &["BC", "AD"]),
            (Self::Era, true) => (0, &["Before Christ", "Anno Domini"]),
            (Self::Quarter, false) => (1, &["Q1", "Q2", "Q3", "Q4"]),
            (Self::Quarter, true) => (
                1,
                &["1st quarter", "2nd quarter", "3rd quarter", "4th quarter"],
            ),
            (Self::Month, _) => (1, &MONTH_NAMES),
            (Self::Weekday, _) => (0, &DAY_NAMES),
            _ => (0, &["AM", "PM"]),
        };
        (first..).zip(names.iter().map(move |name| {
            if full {
                name
            } else {
                &name[..name.len().min(3)]
            }
        }))
    }
}

fn strip_text<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}
