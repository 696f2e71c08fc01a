//! `sequence`, of integers, dates and timestamps.

use rtq_formats::Zone;
use rtq_formats::calendar::Local;
use rtq_formats::types::list_of;

use crate::coerce::{is_datetime, is_interval};
use crate::function::prelude::*;

pub const FUNCTIONS: &[Function] = &[function(
    &["sequence"],
    "start, stop[, step]",
    "The integers, dates or timestamps from one to another, inclusive.",
    sequence,
)];

const DAY: i64 = 86_400_000_000;

fn sequence(c: &mut Call) -> Result<Expr> {
    let count = c.arity(2..=3)?.args.len();
    let has_interval = count == 3 && is_interval(c.data_type(2));
    let element = c
        .unify(0..if has_interval { 2 } else { count })
        .unwrap_or(DataType::Null);
    if element.is_integer() && !has_interval {
        return c.strict(list_of(element), |a| {
            let (start, stop) = (a[0].int(), a[1].int());
            let step = a
                .get(2)
                .map_or(if start <= stop { 1 } else { -1 }, Value::int);
            Ok((0..length(start, stop, step)?)
                .map(|index| start.wrapping_add(step.wrapping_mul(index)))
                .collect())
        });
    }
    if !is_datetime(&element) || (count == 3 && !has_interval) {
        return Err(c.mismatch(
            rtq_codes::DATATYPE_MISMATCH_SEQUENCE_WRONG_INPUT_TYPES,
            "the arguments must be integers, or two dates or timestamps and an interval",
        ));
    }
    let zone = if TIMESTAMP_NTZ.accepts(&element) {
        Zone::utc()
    } else {
        c.zone()
    };
    let (of_dates, in_months) = (
        DATE.accepts(&element),
        has_interval && Param::YearMonth.accepts(c.data_type(2)),
    );
    c.strict(list_of(element), move |a| {
        let step = match a.get(2) {
            None => Step {
                months: 0,
                days: if a[0] <= a[1] { 1 } else { -1 },
                micros: 0,
            },
            Some(&Value::Calendar {
                months,
                days,
                micros,
            }) => Step {
                months: months.into(),
                days: days.into(),
                micros,
            },
            Some(months) if in_months => Step {
                months: months.int(),
                days: 0,
                micros: 0,
            },
            Some(micros) => Step {
                months: 0,
                days: micros.int() / DAY,
                micros: micros.int() % DAY,
            },
        };
        if !of_dates {
            return Ok(step
                .instants(a[0].int(), a[1].int(), &zone)?
                .into_iter()
                .collect());
        }
        if step.months == 0 && step.days == 0 {
            return Err(illegal(
                "A sequence of dates needs a step of at least a day.",
            ));
        }
        let [start, stop] = [0, 1].map(|index| {
            zone.start_of_day(a[index].int() as i32)
                .ok_or_else(overflow)
        });
        Ok(step
            .instants(start?, stop?, &zone)?
            .into_iter()
            .map(|instant| zone.local(instant).days)
            .collect())
    })
}

fn illegal(message: &str) -> SqlError {
    SqlError::new(rtq_codes::ILLEGAL_SEQUENCE_BOUNDARIES, message)
}

fn overflow() -> SqlError {
    SqlError::new(
        rtq_codes::DATETIME_OVERFLOW,
        "The sequence passes the range of TIMESTAMP.",
    )
}

fn length(start: i64, stop: i64, step: i64) -> Result<i64> {
    if start == stop {
        return Ok(1);
    }
    if step == 0 || (step > 0) != (stop > start) {
        return Err(illegal(
            "The step of `sequence` must lead from its start towards its stop.",
        ));
    }
    let length = (stop.abs_diff(start) / step.unsigned_abs()).saturating_add(1);
    check_elements(length as usize)?;
    Ok(length as i64)
}

/// Months and days are the zone's, and microseconds are elapsed time.
struct Step {
    months: i64,
    days: i64,
    micros: i64,
}

impl Step {
    fn instants(&self, start: i64, stop: i64, zone: &Zone) -> Result<Vec<i64>> {
        // No month is shorter than 28 days.
        let rough = (self.months * 28 + self.days)
            .saturating_mul(DAY)
            .saturating_add(self.micros);
        let most = length(start, stop, rough)? + i64::from(rough != 0);
        let is_inside = |instant: &i64| {
            if rough > 0 {
                *instant <= stop
            } else {
                *instant >= stop
            }
        };
        Ok((0..most)
            .map_while(|index| self.nth(start, index, zone))
            .take_while(is_inside)
            .collect())
    }

    fn nth(&self, start: i64, index: i64, zone: &Zone) -> Option<i64> {
        let local = zone.local(start);
        let days =
            i64::from(local.date().add_months(self.months * index)?.days()?) + self.days * index;
        let moved = Local {
            days: days.try_into().ok()?,
            ..local
        };
        zone.instant_preferring(moved, Some(zone.offset_at(start)))?
            .checked_add(self.micros.checked_mul(index)?)
    }
}
