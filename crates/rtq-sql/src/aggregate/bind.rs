//! The aggregate functions by name, with Spark's argument and result types.

use std::sync::Arc;

use rtq_formats::types::list_of;

use super::cardinality::{Cardinality, MAX_PRECISION, MIN_PRECISION};
use super::collect::Collect;
use super::fold::{Count, Fold};
use super::input::fits_word;
use super::moments::Moments;
use super::pick::Pick;
use super::quantiles::Quantiles;
use super::sum::{DecimalTotal, Sum, Total};
use super::{Accumulator, AggregateFunction};
use crate::Session;
use crate::coerce::is_orderable;
use crate::function::prelude::*;

/// An entry of the manual, and how to bind it.
pub struct Aggregate {
    pub names: &'static [&'static str],
    pub arguments: &'static str,
    pub summary: &'static str,
    bind: fn(&mut Call) -> Result<AggregateFunction>,
}

const fn aggregate(
    names: &'static [&'static str],
    arguments: &'static str,
    summary: &'static str,
    bind: fn(&mut Call) -> Result<AggregateFunction>,
) -> Aggregate {
    Aggregate {
        names,
        arguments,
        summary,
        bind,
    }
}

pub const AGGREGATES: &[Aggregate] = &[
    aggregate(
        &["count"],
        "* | expr, ...",
        "The number of rows, or of those where no argument is null.",
        count,
    ),
    aggregate(
        &["count_if"],
        "condition",
        "The number of rows where the condition is true.",
        |c| {
            Ok(bound(
                c.expect(&[BOOLEAN])?,
                Count { conditional: true },
                LONG,
            ))
        },
    ),
    aggregate(
        &["sum", "try_sum"],
        "expr",
        "The sum. `try_sum` gives null once it has overflowed.",
        |c| sum(c, false),
    ),
    aggregate(
        &["avg", "mean", "try_avg"],
        "expr",
        "The mean. `try_avg` gives null once it has overflowed.",
        |c| sum(c, true),
    ),
    aggregate(
        &["min", "max"],
        "expr",
        "The least or greatest value.",
        extreme,
    ),
    aggregate(
        &["min_by", "max_by"],
        "expr, order",
        "The value in the row with the least or greatest `order`.",
        extreme_by,
    ),
    aggregate(
        &["first", "first_value", "any_value"],
        "expr[, ignoreNulls]",
        "The value that arrived first.",
        |c| by_arrival(c, Pick::First),
    ),
    aggregate(
        &["last", "last_value"],
        "expr[, ignoreNulls]",
        "The value that arrived last.",
        |c| by_arrival(c, Pick::Last),
    ),
    aggregate(
        &["bool_and", "every"],
        "condition",
        "Whether all values are true.",
        |c| fold(c, BOOLEAN, Fold::And),
    ),
    aggregate(
        &["bool_or", "any", "some"],
        "condition",
        "Whether any value is true.",
        |c| fold(c, BOOLEAN, Fold::Or),
    ),
    aggregate(&["bit_and"], "expr", "The bitwise AND.", |c| {
        fold(c, INTEGRAL, Fold::And)
    }),
    aggregate(&["bit_or"], "expr", "The bitwise OR.", |c| {
        fold(c, INTEGRAL, Fold::Or)
    }),
    aggregate(&["bit_xor"], "expr", "The bitwise XOR.", |c| {
        fold(c, INTEGRAL, Fold::Xor)
    }),
    aggregate(
        &["variance", "var_samp", "var_pop"],
        "expr",
        "The variance of a sample, or of a population.",
        |c| {
            moments(
                c,
                &[DOUBLE],
                Moments::Variance {
                    sample: c.name != "var_pop",
                    root: false,
                },
            )
        },
    ),
    aggregate(
        &["stddev", "std", "stddev_samp", "stddev_pop"],
        "expr",
        "The standard deviation of a sample, or of a population.",
        |c| {
            moments(
                c,
                &[DOUBLE],
                Moments::Variance {
                    sample: c.name != "stddev_pop",
                    root: true,
                },
            )
        },
    ),
    aggregate(&["skewness"], "expr", "The skewness.", |c| {
        moments(c, &[DOUBLE], Moments::Skewness)
    }),
    aggregate(&["kurtosis"], "expr", "The excess kurtosis.", |c| {
        moments(c, &[DOUBLE], Moments::Kurtosis)
    }),
    aggregate(
        &["covar_samp", "covar_pop"],
        "x, y",
        "The covariance of a sample, or of a population.",
        |c| {
            moments(
                c,
                &[DOUBLE, DOUBLE],
                Moments::Covariance {
                    sample: c.name != "covar_pop",
                },
            )
        },
    ),
    aggregate(&["corr"], "x, y", "Pearson's correlation.", |c| {
        moments(c, &[DOUBLE, DOUBLE], Moments::Correlation)
    }),
    aggregate(
        &["collect_list", "array_agg"],
        "expr",
        "The values that are not null, in order of arrival.",
        |c| collect(c, Collect::List),
    ),
    aggregate(
        &["collect_set"],
        "expr",
        "The distinct values that are not null, in ascending order.",
        |c| collect(c, Collect::Set),
    ),
    aggregate(
        &["approx_count_distinct"],
        "expr[, relativeSD]",
        "The number of distinct values, estimated by HyperLogLog++.",
        cardinality,
    ),
    aggregate(
        &["percentile_approx", "approx_percentile"],
        "expr, percentage[, accuracy]",
        "A value near each percentage, from 0 to 1.",
        quantiles,
    ),
];

fn find(name: &str) -> Option<&'static Aggregate> {
    AGGREGATES.iter().find(|aggregate| {
        aggregate
            .names
            .iter()
            .any(|known| known.eq_ignore_ascii_case(name))
    })
}

pub fn is_aggregate(name: &str) -> bool {
    find(name).is_some()
}

/// Gives the function and the expressions that it reads from each row. `count(*)` has no arguments.
pub fn bind_aggregate(
    name: &str,
    args: Vec<Expr>,
    distinct: bool,
    ignore_nulls: bool,
    session: &Session,
) -> Result<(AggregateFunction, Vec<Expr>)> {
    let name = name.to_lowercase();
    let aggregate = find(&name).ok_or_else(|| {
        SqlError::new(
            "UNRESOLVED_ROUTINE",
            format!("There is no aggregate function `{name}`."),
        )
    })?;
    let mut call = Call::new(&name, args, session);
    if ignore_nulls {
        match aggregate.names[0] {
            "first" | "last" => {
                call.arity(1..=2)?.args.truncate(1);
                call.args.push(Expr::literal(true, BOOLEAN)?);
            }
            "collect_list" | "collect_set" => {}
            _ => {
                return Err(SqlError::new(
                    "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX",
                    format!("`{name}` does not take IGNORE NULLS."),
                ));
            }
        }
    }
    if !call.args.iter().all(Expr::is_deterministic) {
        let message =
            format!("The arguments of `{name}` must be deterministic. Compute them in a subquery.");
        return Err(SqlError::new(
            "AGGREGATE_FUNCTION_WITH_NONDETERMINISTIC_EXPRESSION",
            message,
        ));
    }
    let mut function = (aggregate.bind)(&mut call)?;
    // A repeated value changes none of these, so they need no set of the values seen.
    let ignores_repeats = [
        "min",
        "first",
        "bool_and",
        "bool_or",
        "bit_and",
        "bit_or",
        "collect_set",
        "approx_count_distinct",
    ];
    function.distinct = distinct && !ignores_repeats.contains(&aggregate.names[0]);
    if function.distinct {
        call.arity(1..)?;
    }
    Ok((function, call.args))
}

fn bound(
    call: &Call,
    accumulator: impl Accumulator + 'static,
    result: impl Into<DataType>,
) -> AggregateFunction {
    let result = result.into();
    let keeps_units = |arg: &&Expr| {
        *arg.data_type() == result && !call.name.ends_with("avg") && call.name != "mean"
    };
    AggregateFunction {
        units: call.args.first().filter(keeps_units).and_then(Expr::units),
        accumulator: Arc::new(accumulator),
        name: call.name.into(),
        inputs: call
            .args
            .iter()
            .map(|arg| arg.data_type().clone())
            .collect(),
        result,
        distinct: false,
        required_from: 0,
    }
}

fn count(c: &mut Call) -> Result<AggregateFunction> {
    Ok(bound(c, Count { conditional: false }, LONG))
}

fn sum(c: &mut Call, average: bool) -> Result<AggregateFunction> {
    if TIMESTAMP.accepts(c.arity(1..=1)?.data_type(0)) {
        c.cast(0, &DOUBLE.into())?;
    }
    c.expect(&[Param::OneOf(&[NUMERIC, Param::YearMonth, Param::DayTime])])?;
    let (total, result) = match c.data_type(0).clone() {
        DataType::Decimal128(precision, scale) => {
            let (total, result) = DecimalTotal::new(precision, scale, average);
            (Total::Decimal(total), result)
        }
        interval @ DataType::Interval(_) => (Total::Months, interval),
        interval @ DataType::Duration(_) => (Total::Micros, interval),
        integer if integer.is_integer() && !average => (Total::Long, LONG.into()),
        _ => (Total::Double, DOUBLE.into()),
    };
    if !matches!(total, Total::Decimal(_)) {
        c.cast(0, &result)?;
    }
    Ok(bound(
        c,
        Sum {
            total,
            average,
            null_on_overflow: c.name.starts_with("try_"),
        },
        result,
    ))
}

fn extreme(c: &mut Call) -> Result<AggregateFunction> {
    let result = c.expect(&[ANY])?.data_type(0).clone();
    c.require_orderable(&result)?;
    let (integer, double, other) = match c.name {
        "min" => (Fold::Min, Fold::MinDouble, Pick::Min),
        _ => (Fold::Max, Fold::MaxDouble, Pick::Max),
    };
    Ok(match result {
        _ if result.is_floating() => bound(c, double, result),
        _ if fits_word(&result) => bound(c, integer, result),
        _ => bound(c, other, result),
    })
}

fn extreme_by(c: &mut Call) -> Result<AggregateFunction> {
    c.expect(&[ANY, ANY])?;
    c.require_orderable(c.data_type(1))?;
    let pick = if c.name == "min_by" {
        Pick::MinBy
    } else {
        Pick::MaxBy
    };
    Ok(AggregateFunction {
        required_from: 1,
        ..bound(c, pick, c.data_type(0).clone())
    })
}

/// Removes the last argument if it is at `index`, and gives its value, which must be a constant.
fn take_constant(c: &mut Call, index: usize) -> Result<Option<Value<'static>>> {
    if c.args.len() <= index {
        return Ok(None);
    }
    let value = c.require_constant(index)?.clone();
    if value.is_null() {
        return Err(c.mismatch(
            "UNEXPECTED_NULL",
            &format!("argument {} cannot be null", index + 1),
        ));
    }
    c.args.truncate(index);
    Ok(Some(value))
}

fn by_arrival(c: &mut Call, pick: Pick) -> Result<AggregateFunction> {
    let ignore_nulls =
        take_constant(c.expect_optional(&[ANY], &[BOOLEAN])?, 1)?.is_some_and(|value| value.bool());
    Ok(AggregateFunction {
        required_from: usize::from(!ignore_nulls),
        ..bound(c, pick, c.data_type(0).clone())
    })
}

fn fold(c: &mut Call, param: Param, fold: Fold) -> Result<AggregateFunction> {
    c.expect(&[param])?;
    Ok(bound(c, fold, c.data_type(0).clone()))
}

fn moments(c: &mut Call, params: &[Param], moments: Moments) -> Result<AggregateFunction> {
    Ok(bound(c.expect(params)?, moments, DOUBLE))
}

fn collect(c: &mut Call, collect: Collect) -> Result<AggregateFunction> {
    let element = c.expect(&[ANY])?.data_type(0).clone();
    if matches!(collect, Collect::Set) && !is_orderable(&element) {
        return Err(c.mismatch("UNSUPPORTED_INPUT_TYPE", "the values cannot hold maps"));
    }
    Ok(bound(c, collect, list_of(element)))
}

fn cardinality(c: &mut Call) -> Result<AggregateFunction> {
    let deviation = take_constant(c.expect_optional(&[ANY], &[DOUBLE])?, 1)?
        .map_or(0.05, |value| value.float());
    let precision = (2.0 * (1.106 / deviation).ln() / 2_f64.ln()).ceil() as u32;
    if !(MIN_PRECISION..=MAX_PRECISION).contains(&precision) {
        return Err(c.mismatch(
            "VALUE_OUT_OF_RANGE",
            "the relative standard deviation must be from 0.0003 to 0.39",
        ));
    }
    Ok(bound(c, Cardinality { precision }, LONG))
}

fn quantiles(c: &mut Call) -> Result<AggregateFunction> {
    const ORDERED: Param = Param::OneOf(&[
        NUMERIC,
        DATE,
        ANY_TIMESTAMP,
        Param::YearMonth,
        Param::DayTime,
    ]);
    let element = c
        .expect_optional(&[ORDERED, ANY], &[INTEGRAL])?
        .data_type(0)
        .clone();
    let accuracy = take_constant(c, 2)?.map_or(10_000, |value| value.int());
    if !(1..=i32::MAX.into()).contains(&accuracy) {
        return Err(c.mismatch("VALUE_OUT_OF_RANGE", "the accuracy must be a positive INT"));
    }
    let is_list = ARRAY.accepts(c.data_type(1));
    if is_list {
        c.cast(1, &list_of(DOUBLE.into()))?
    } else {
        c.coerce(1, DOUBLE)?
    };
    let percentages: Vec<_> = match take_constant(c, 1)?.unwrap_or_default() {
        Value::List(values) => values.iter().map(Value::float).collect(),
        value => vec![value.float()],
    };
    if !percentages
        .iter()
        .all(|percentage| (0.0..=1.0).contains(percentage))
    {
        return Err(c.mismatch("VALUE_OUT_OF_RANGE", "a percentage must be from 0 to 1"));
    }
    if Param::AnyDecimal.accepts(&element) {
        c.coerce(0, DOUBLE)?;
    }
    let quantiles = Quantiles {
        percentages,
        accuracy,
        floating: c.data_type(0).is_floating(),
    };
    Ok(bound(
        c,
        quantiles,
        if is_list { list_of(element) } else { element },
    ))
}
