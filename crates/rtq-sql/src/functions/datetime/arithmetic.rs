//! Adding calendar units to dates and timestamps, and counting the units between two.

use rtq_formats::Zone;
use rtq_formats::calendar::{
    Date, Local, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND,
    days_in_month,
};

use super::{clock_zone, date, day_number, in_range, month_number};
use crate::function::prelude::*;

pub const FUNCTIONS: &[Function] = &[
    function(
        &["date_add", "dateadd"],
        "date, days",
        "The date that many days later. With three arguments, `timestampadd`.",
        |c| add_days(c, 1),
    ),
    function(
        &["date_sub"],
        "date, days",
        "The date that many days earlier.",
        |c| add_days(c, -1),
    ),
    function(
        &["datediff", "date_diff"],
        "end, start",
        "The days from `start` to `end`. With three arguments, `timestampdiff`.",
        |c| {
            c.expect(&[DATE, DATE])?
                .strict(INT, |a| Ok((a[0].int() - a[1].int()).into()))
        },
    ),
    function(
        &["add_months"],
        "date, months",
        "The date that many months later, or that month's last day.",
        |c| {
            c.expect(&[DATE, INT])?.strict(DATE, |a| {
                Ok(day_number(date(&a[0]).add_months(a[1].int()))?.into())
            })
        },
    ),
    function(
        &["months_between"],
        "end, start[, round]",
        "The months from `start` to `end`, with 31 days to a month; to 8 decimals unless `round` is false.",
        |c| {
            let zone = c.zone();
            c.expect_optional(&[TIMESTAMP, TIMESTAMP], &[BOOLEAN])?
                .strict(DOUBLE, move |a| {
                    let rounds = a.get(2).is_none_or(Value::bool);
                    let months = months_between(a[0].int(), a[1].int(), &zone);
                    in_range(months.map(|months| {
                        if rounds {
                            (months * 1e8 + 0.5).floor() / 1e8
                        } else {
                            months
                        }
                    }))
                })
        },
    ),
    function(
        &["timestampadd"],
        "unit, count, timestamp",
        "Adds a number of YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE, SECOND, MILLISECOND or MICROSECOND.",
        |c| {
            let (step, zone) = (
                Step::of(c.expect(&[STRING, LONG, ANY_TIMESTAMP])?)?,
                clock_zone(c, 2),
            );
            c.strict(c.data_type(2).clone(), move |a| {
                in_range(step.add(a[1].int(), a[2].int(), &zone))
            })
        },
    ),
    function(
        &["timestampdiff"],
        "unit, start, end",
        "The whole units from `start` to `end`, by the clocks of the query's time zone.",
        |c| {
            let (step, zone) = (
                Step::of(c.expect(&[STRING, TIMESTAMP, TIMESTAMP])?)?,
                c.zone(),
            );
            c.strict(LONG, move |a| {
                in_range(step.count(zone.local(a[1].int()), zone.local(a[2].int())))
            })
        },
    ),
];

fn add_days(call: &mut Call, sign: i64) -> Result<Expr> {
    call.arity(2..=2)?.coerce(0, DATE)?;
    if !matches!(
        call.data_type(1),
        DataType::Int8 | DataType::Int16 | DataType::Int32 | DataType::Utf8 | DataType::Null
    ) {
        return Err(call.wrong_type(1, "INT, SMALLINT or TINYINT"));
    }
    call.coerce(1, INT)?
        .strict(DATE, move |a| Ok((a[0].int() + sign * a[1].int()).into()))
}

fn months_between(end: i64, start: i64, zone: &Zone) -> Option<f64> {
    let split = |micros| {
        let local = zone.local(micros);
        let seconds = (micros - zone.start_of_day(local.days)?) / MICROS_PER_SECOND;
        Some((local.date(), i64::from(local.date().day) * 86_400 + seconds))
    };
    let ((end, end_seconds), (start, start_seconds)) = (split(end)?, split(start)?);
    let months = (month_number(end) - month_number(start)) as f64;
    let ends_month = |date: Date| date.day == days_in_month(date.year, date.month);
    if end.day == start.day || ends_month(end) && ends_month(start) {
        return Some(months);
    }
    Some(months + (end_seconds - start_seconds) as f64 / (31.0 * 86_400.0))
}

#[derive(Clone, Copy)]
enum Step {
    Months(i64),
    Micros(i64),
}

impl Step {
    /// The unit in a call's first argument.
    fn of(call: &Call) -> Result<Self> {
        Ok(
            match call.require_constant(0)?.str().to_uppercase().as_str() {
                "YEAR" => Self::Months(12),
                "QUARTER" => Self::Months(3),
                "MONTH" => Self::Months(1),
                "WEEK" => Self::Micros(7 * MICROS_PER_DAY),
                "DAY" => Self::Micros(MICROS_PER_DAY),
                "DAYOFYEAR" if call.name == "timestampadd" => Self::Micros(MICROS_PER_DAY),
                "HOUR" => Self::Micros(MICROS_PER_HOUR),
                "MINUTE" => Self::Micros(MICROS_PER_MINUTE),
                "SECOND" => Self::Micros(MICROS_PER_SECOND),
                "MILLISECOND" => Self::Micros(1000),
                "MICROSECOND" => Self::Micros(1),
                other => {
                    let message = format!(
                        "`{}` has no unit {other}. Use YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE, SECOND, MILLISECOND or MICROSECOND.",
                        call.name
                    );
                    return Err(SqlError::new(
                        rtq_codes::INVALID_PARAMETER_VALUE_DATETIME_UNIT,
                        message,
                    ));
                }
            },
        )
    }

    fn add(self, count: i64, timestamp: i64, zone: &Zone) -> Option<i64> {
        match self {
            Self::Months(size) => zone.add(timestamp, count.checked_mul(size)?, 0, 0),
            Self::Micros(size @ MICROS_PER_DAY..) => {
                zone.add(timestamp, 0, count.checked_mul(size / MICROS_PER_DAY)?, 0)
            }
            Self::Micros(size) => timestamp.checked_add(count.checked_mul(size)?),
        }
    }

    fn count(self, start: Local, end: Local) -> Option<i64> {
        let micros = i128::from(end.days - start.days) * i128::from(MICROS_PER_DAY)
            + i128::from(end.time - start.time);
        match self {
            Self::Micros(size) => (micros / i128::from(size)).try_into().ok(),
            Self::Months(size) => {
                // Java counts to the last day that is a whole number of days from the start.
                let end =
                    Date::from_days(start.days + (micros / i128::from(MICROS_PER_DAY)) as i32);
                let position = |date: Date| month_number(date) * 32 + i64::from(date.day);
                Some((position(end) - position(start.date())) / 32 / size)
            }
        }
    }
}
