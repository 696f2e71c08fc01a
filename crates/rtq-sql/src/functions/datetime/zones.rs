//! The present time, and conversions between time zones.

use rtq_formats::calendar::Local;

use super::{in_range, named_zone};
use crate::function::prelude::*;

pub const FUNCTIONS: &[Function] = &[
    function(
        &["current_timestamp", "now"],
        "",
        "The time when this batch of records arrived.",
        |c| {
            c.expect(&[])?
                .volatile()
                .rows(TIMESTAMP, |_| Ok(now_micros().into()))
        },
    ),
    function(
        &["localtimestamp"],
        "",
        "`current_timestamp()` as a TIMESTAMP_NTZ, in the query's time zone.",
        |c| {
            let zone = c.zone();
            c.expect(&[])?.volatile().rows(TIMESTAMP_NTZ, move |_| {
                in_range(zone.local(now_micros()).micros())
            })
        },
    ),
    function(
        &["current_date", "curdate"],
        "",
        "The date of `current_timestamp()`, in the query's time zone.",
        |c| {
            let zone = c.zone();
            c.expect(&[])?
                .volatile()
                .rows(DATE, move |_| Ok(zone.local(now_micros()).days.into()))
        },
    ),
    function(&["current_timezone"], "", "The query's time zone.", |c| {
        let name = c.zone().name();
        c.expect(&[])?.rewrite(Expr::literal(name, STRING)?)
    }),
    function(
        &["from_utc_timestamp"],
        "timestamp, zone",
        "Shifts a timestamp so that UTC shows what clocks in `zone` did.",
        |c| {
            let zone = c.expect(&[TIMESTAMP, STRING])?.prepare(1, named_zone)?;
            c.strict(TIMESTAMP, move |a| {
                in_range(zone.get(&a[1])?.local(a[0].int()).micros())
            })
        },
    ),
    function(
        &["to_utc_timestamp"],
        "timestamp, zone",
        "Shifts a timestamp so that clocks in `zone` show what UTC did.",
        |c| {
            let zone = c.expect(&[TIMESTAMP, STRING])?.prepare(1, named_zone)?;
            c.strict(TIMESTAMP, move |a| {
                in_range(zone.get(&a[1])?.instant(Local::from_micros(a[0].int())))
            })
        },
    ),
    function(
        &["convert_timezone"],
        "[from, ]to, timestamp_ntz",
        "What clocks in `to` show when those in `from`, by default the query's time zone, show the timestamp.",
        |c| {
            if c.arity(2..=3)?.args.len() == 2 {
                c.args.insert(0, Expr::literal(c.zone().name(), STRING)?);
            }
            c.expect(&[STRING, STRING, TIMESTAMP_NTZ])?;
            let (from, to) = (c.prepare(0, named_zone)?, c.prepare(1, named_zone)?);
            c.strict(TIMESTAMP_NTZ, move |a| {
                let (from, to) = (from.get(&a[0])?, to.get(&a[1])?);
                in_range(
                    from.instant(Local::from_micros(a[2].int()))
                        .and_then(|instant| to.local(instant).micros()),
                )
            })
        },
    ),
];
