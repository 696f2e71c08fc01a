//! Rounding dates and timestamps to the edges of calendar units.

use rtq_formats::Zone;
use rtq_formats::calendar::{
    DAY_NAMES, Date, Local, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND,
    days_in_month, weekday,
};

use super::{clock_zone, date, days, in_range, month_number};
use crate::function::prelude::*;

pub const FUNCTIONS: &[Function] = &[
    function(
        &["trunc"],
        "date, unit",
        "The first day of the YEAR, QUARTER, MONTH or WEEK; null for another unit.",
        |c| {
            let level = c.expect(&[DATE, STRING])?.prepare(1, Level::parse)?;
            c.strict(DATE, move |a| match *level.get(&a[1])? {
                Some(Level::Days(period)) => in_range(period.first_day(days(&a[0]))),
                _ => Ok(Value::Null),
            })
        },
    ),
    function(
        &["date_trunc"],
        "unit, timestamp",
        "The start of the YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE, SECOND, MILLISECOND or MICROSECOND; null for another unit.",
        |c| {
            let (level, zone) = (
                c.expect(&[STRING, TIMESTAMP])?.prepare(0, Level::parse)?,
                c.zone(),
            );
            c.strict(TIMESTAMP, move |a| {
                let offset = zone.offset_at(a[1].int());
                let local = Local::at_offset(a[1].int(), offset);
                match *level.get(&a[0])? {
                    Some(Level::Days(period)) => in_range(
                        period
                            .first_day(local.days)
                            .and_then(|days| zone.start_of_day(days)),
                    ),
                    Some(Level::Micros(size)) => in_range(zone.instant_preferring(
                        Local {
                            time: local.time / size * size,
                            ..local
                        },
                        Some(offset),
                    )),
                    None => Ok(Value::Null),
                }
            })
        },
    ),
    function(
        &["time_bucket"],
        "size, timestamp[, origin]",
        "The start of the bucket that holds the timestamp, when buckets of a constant interval start at `origin`, by default 1970-01-01 00:00.",
        time_bucket,
    ),
    function(&["last_day"], "date", "The last day of the month.", |c| {
        c.expect(&[DATE])?.strict(DATE, |a| {
            let date = date(&a[0]);
            in_range(
                Date {
                    day: days_in_month(date.year, date.month),
                    ..date
                }
                .days(),
            )
        })
    }),
    function(
        &["next_day"],
        "date, day_of_week",
        "The first later date that is a `MO`, `TUE`, `WEDNESDAY`...",
        |c| {
            c.expect(&[DATE, STRING])?.strict(DATE, |a| {
                let (days, wanted) = (days(&a[0]), a[1].str());
                let is_named = |name: &&str| {
                    [&name[..2], &name[..3], name]
                        .iter()
                        .any(|name| name.eq_ignore_ascii_case(wanted))
                };
                let wanted = DAY_NAMES.iter().position(is_named).ok_or_else(|| {
                    SqlError::new(
                        rtq_codes::ILLEGAL_DAY_OF_WEEK,
                        "A day of the week is its English name, or the first two or three letters.",
                    )
                })?;
                in_range(days.checked_add((wanted as i32 - weekday(days) + 6) % 7 + 1))
            })
        },
    ),
];

fn time_bucket(call: &mut Call) -> Result<Expr> {
    call.arity(2..=3)?
        .uncast(0, Param::OneOf(&[Param::DayTime, Param::YearMonth]))?
        .uncast(1, ANY_TIMESTAMP)?;
    if call
        .require_constant(0)?
        .non_null()
        .is_some_and(|size| size.int() <= 0)
    {
        return Err(call.mismatch(
            rtq_codes::DATATYPE_MISMATCH_VALUE_OUT_OF_RANGE,
            "the size must be positive",
        ));
    }
    if call.args.len() == 3 {
        call.uncast(
            2,
            if TIMESTAMP.accepts(call.data_type(1)) {
                TIMESTAMP
            } else {
                TIMESTAMP_NTZ
            },
        )?
        .require_constant(2)?;
    }
    let (in_months, zone) = (
        Param::YearMonth.accepts(call.data_type(0)),
        clock_zone(call, 1),
    );
    call.strict(call.data_type(1).clone(), move |a| {
        let origin = a.get(2).map(Value::int).or_else(|| zone.start_of_day(0));
        in_range(
            origin
                .and_then(|origin| bucket_start(a[0].int(), in_months, a[1].int(), origin, &zone)),
        )
    })
}

fn bucket_start(size: i64, in_months: bool, time: i64, origin: i64, zone: &Zone) -> Option<i64> {
    let month = |time| month_number(zone.local(time).date());
    let distance = if in_months {
        month(time) - month(origin)
    } else {
        time.checked_sub(origin)?
    };
    let start = |bucket: i64| {
        let offset = bucket.checked_mul(size)?;
        match size {
            _ if in_months => zone.add(origin, offset, 0, 0),
            MICROS_PER_DAY.. => {
                zone.add(origin, 0, offset / MICROS_PER_DAY, offset % MICROS_PER_DAY)
            }
            _ => origin.checked_add(offset),
        }
    };
    // Months and days vary in length, so the estimate may be one out either way.
    let estimate = distance.div_euclid(size);
    [1, 0, -1]
        .into_iter()
        .filter_map(|error| start(estimate.checked_add(error)?))
        .find(|start| *start <= time)
}

#[derive(Clone, Copy)]
enum Level {
    Days(Period),
    Micros(i64),
}

#[derive(Clone, Copy)]
enum Period {
    Months(i32),
    Week,
}

impl Level {
    fn parse(name: &Value) -> Result<Option<Self>> {
        Ok(Some(match name.str().to_uppercase().as_str() {
            "YEAR" | "YYYY" | "YY" => Self::Days(Period::Months(12)),
            "QUARTER" => Self::Days(Period::Months(3)),
            "MONTH" | "MON" | "MM" => Self::Days(Period::Months(1)),
            "WEEK" => Self::Days(Period::Week),
            "DAY" | "DD" => Self::Micros(MICROS_PER_DAY),
            "HOUR" => Self::Micros(MICROS_PER_HOUR),
            "MINUTE" => Self::Micros(MICROS_PER_MINUTE),
            "SECOND" => Self::Micros(MICROS_PER_SECOND),
            "MILLISECOND" => Self::Micros(1000),
            "MICROSECOND" => Self::Micros(1),
            _ => return Ok(None),
        }))
    }
}

impl Period {
    fn first_day(self, days: i32) -> Option<i32> {
        let Self::Months(length) = self else {
            return days.checked_sub(weekday(days));
        };
        let date = Date::from_days(days);
        Date {
            month: (date.month - 1) / length * length + 1,
            day: 1,
            ..date
        }
        .days()
    }
}
