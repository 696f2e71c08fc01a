//! The aggregate functions by name.

use super::AggregateFunction;
use super::collect::Collect;
use super::fold::{Count, Fold};
use super::moments::Moments;
use super::pick::Pick;
use super::typing::{
    bound, by_arrival, cardinality, collect, count, extreme, extreme_by, fold, moments, quantiles,
    sum,
};
use crate::Session;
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
            rtq_codes::UNRESOLVED_ROUTINE,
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
                    rtq_codes::INVALID_SQL_SYNTAX_FUNCTION_WITH_UNSUPPORTED_SYNTAX,
                    format!("`{name}` does not take IGNORE NULLS."),
                ));
            }
        }
    }
    if !call.args.iter().all(Expr::is_deterministic) {
        let message =
            format!("The arguments of `{name}` must be deterministic. Compute them in a subquery.");
        return Err(SqlError::new(
            rtq_codes::AGGREGATE_FUNCTION_WITH_NONDETERMINISTIC_EXPRESSION,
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
