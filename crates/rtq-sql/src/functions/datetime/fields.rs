//! The fields of dates, timestamps and intervals: `year`, `hour`, `extract`.

use rtq_formats::calendar::{
    DAY_NAMES, Date, Local, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MONTH_NAMES,
    weekday,
};

use super::{clock_zone, date, days};
use crate::coerce::{is_interval, sql_type};
use crate::function::prelude::*;
use crate::interval::Unit;

const SECONDS: Param = Param::Decimal(8, 6);

pub const FUNCTIONS: &[Function] = &[
    function(&["year"], "date", "The year.", |c| {
        of_date(c, |days| Date::from_days(days).year)
    }),
    function(&["quarter"], "date", "The quarter, from 1 to 4.", |c| {
        of_date(c, |days| Date::from_days(days).quarter())
    }),
    function(&["month"], "date", "The month, from 1 to 12.", |c| {
        of_date(c, |days| Date::from_days(days).month)
    }),
    function(
        &["day", "dayofmonth"],
        "date",
        "The day of the month.",
        |c| of_date(c, |days| Date::from_days(days).day),
    ),
    function(
        &["dayofyear"],
        "date",
        "The day of the year, from 1.",
        |c| of_date(c, |days| Date::from_days(days).day_of_year()),
    ),
    function(
        &["dayofweek"],
        "date",
        "The day of the week, from 1 for Sunday.",
        |c| of_date(c, |days| (weekday(days) + 1) % 7 + 1),
    ),
    function(
        &["weekday"],
        "date",
        "The day of the week, from 0 for Monday.",
        |c| of_date(c, weekday),
    ),
    function(
        &["weekofyear"],
        "date",
        "The ISO week, from 1 to 53.",
        |c| of_date(c, |days| (thursday_of_week(days).day_of_year() + 6) / 7),
    ),
    function(
        &["dayname"],
        "date",
        "The day of the week, such as `Mon`.",
        |c| {
            c.expect(&[DATE])?.strict(STRING, |a| {
                Ok(DAY_NAMES[weekday(days(&a[0])) as usize][..3].into())
            })
        },
    ),
    function(&["monthname"], "date", "The month, such as `Jan`.", |c| {
        c.expect(&[DATE])?.strict(STRING, |a| {
            Ok(MONTH_NAMES[date(&a[0]).month as usize - 1][..3].into())
        })
    }),
    function(&["hour"], "timestamp", "The hour, from 0 to 23.", |c| {
        of_clock(c, INT, |local| local.hour().into())
    }),
    function(&["minute"], "timestamp", "The minute.", |c| {
        of_clock(c, INT, |local| local.minute().into())
    }),
    function(&["second"], "timestamp", "The whole seconds.", |c| {
        of_clock(c, INT, |local| local.second().into())
    }),
    function(
        &["extract", "date_part", "datepart"],
        "field, source",
        "A field of a date, timestamp or interval: YEAR, YEAROFWEEK, QUARTER, MONTH, WEEK, DAY, DOW, DOW_ISO, DOY, HOUR, MINUTE or SECOND (with its fraction). Also `extract(field FROM source)`.",
        extract,
    ),
];

fn of_date(call: &mut Call, field: fn(i32) -> i32) -> Result<Expr> {
    call.expect(&[DATE])?
        .strict(INT, move |a| Ok(field(days(&a[0])).into()))
}

fn of_clock(call: &mut Call, returns: Param, field: fn(Local) -> Value<'static>) -> Result<Expr> {
    let zone = clock_zone(call.expect(&[ANY_TIMESTAMP])?, 0);
    call.strict(returns, move |a| Ok(field(zone.local(a[0].int()))))
}

/// An ISO week belongs to the year of its Thursday.
fn thursday_of_week(days: i32) -> Date {
    Date::from_days(days.saturating_add(3 - weekday(days)))
}

fn extract(call: &mut Call) -> Result<Expr> {
    let field = call.expect(&[STRING, ANY])?.constant(0).ok_or_else(|| {
        SqlError::new(
            rtq_codes::NON_FOLDABLE_ARGUMENT,
            "The field to extract must be a constant.",
        )
    })?;
    if field.is_null() {
        return call.strict(DOUBLE, |_| Ok(Value::Null));
    }
    let field = field.str().to_uppercase();
    let unit = match field.as_str() {
        "YEAR" | "Y" | "YEARS" | "YR" | "YRS" => Some(Unit::Year),
        "MONTH" | "MON" | "MONS" | "MONTHS" => Some(Unit::Month),
        "DAY" | "D" | "DAYS" => Some(Unit::Day),
        "HOUR" | "H" | "HOURS" | "HR" | "HRS" => Some(Unit::Hour),
        "MINUTE" | "M" | "MIN" | "MINS" | "MINUTES" => Some(Unit::Minute),
        "SECOND" | "S" | "SEC" | "SECONDS" | "SECS" => Some(Unit::Second),
        _ => None,
    };
    // The field is part of the kernel's name, as two fields of one source must not compare equal.
    let name = format!("extract_{field}");
    let source = &mut Call::new(&name, vec![call.args[1].clone()], call.session);
    let bound = if is_interval(source.data_type(0)) {
        unit.and_then(|unit| of_interval(source, unit))
    } else {
        of_datetime(source, unit, &field)
    };
    call.rewrite(bound.ok_or_else(|| {
        SqlError::new(
            rtq_codes::INVALID_EXTRACT_FIELD,
            format!("{} has no field {field}.", sql_type(call.data_type(1))),
        )
    })??)
}

fn of_datetime(source: &mut Call, unit: Option<Unit>, field: &str) -> Option<Result<Expr>> {
    let name = match (unit, field) {
        (Some(Unit::Second), _) => {
            return Some(of_clock(source, SECONDS, |local| {
                Value::Decimal((local.time % MICROS_PER_MINUTE).into())
            }));
        }
        (Some(unit), _) => unit.name(),
        (_, "YEAROFWEEK") => return Some(of_date(source, |days| thursday_of_week(days).year)),
        (_, "DAYOFWEEK_ISO" | "DOW_ISO") => return Some(of_date(source, |days| weekday(days) + 1)),
        (_, "QUARTER" | "QTR") => "quarter",
        (_, "WEEK" | "W" | "WEEKS") => "weekofyear",
        (_, "DAYOFWEEK" | "DOW") => "dayofweek",
        (_, "DOY") => "dayofyear",
        _ => return None,
    };
    Some(source.session.call(name, source.args.clone()))
}

fn of_interval(source: &Call, unit: Unit) -> Option<Result<Expr>> {
    if source.args[0]
        .units()
        .is_some_and(|units| unit < units.from || unit > units.to)
    {
        return None;
    }
    let returns = match unit {
        Unit::Year | Unit::Day => DataType::Int32,
        Unit::Second => SECONDS.into(),
        _ => DataType::Int8,
    };
    Some(source.strict(returns, move |a| {
        let (months, days, micros) = match a[0] {
            Value::Calendar {
                months,
                days,
                micros,
            } => (months.into(), days.into(), micros),
            _ => (a[0].int(), 0, a[0].int()),
        };
        Ok(match unit {
            Unit::Year => Value::Int(months / 12),
            Unit::Month => Value::Int(months % 12),
            Unit::Day => Value::Int(days + micros / MICROS_PER_DAY),
            Unit::Hour => Value::Int(micros / MICROS_PER_HOUR % 24),
            Unit::Minute => Value::Int(micros / MICROS_PER_MINUTE % 60),
            Unit::Second => Value::Decimal((micros % MICROS_PER_MINUTE).into()),
        })
    }))
}
