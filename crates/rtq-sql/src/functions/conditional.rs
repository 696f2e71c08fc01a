//! CASE and the functions that choose between values, or stop a row.

use arrow::array::{Array, BooleanArray};
use arrow::compute::kernels::zip::zip;
use rtq_formats::types::type_name;

use crate::expr::{Kind, call_text};
use crate::function::evaluated_once;
use crate::function::prelude::*;
use crate::names::clipped;

const FLOATING: Param = Param::OneOf(&[DOUBLE, Param::Float]);

pub const FUNCTIONS: &[Function] = &[
    function(
        &["if"],
        "condition, a, b",
        "`a` where the condition is true, else `b`.",
        |c| {
            if c.arity(3..=3)?.data_type(0).is_null() {
                c.cast(0, &DataType::Boolean)?;
            }
            let label = clipped(format_args!("({})", call_text("IF", &c.args)));
            Ok(case(c)?.labelled(label))
        },
    ),
    function(
        &["coalesce"],
        "a, ...",
        "The first that isn't null. Later ones are not evaluated.",
        |c| coalesce(c.arity(1..)?),
    ),
    function(
        &["nvl", "ifnull"],
        "a, b",
        "`a`, or `b` where that is null.",
        |c| coalesce(c.arity(2..=2)?),
    ),
    function(
        &["nvl2"],
        "x, a, b",
        "`a` where `x` isn't null, else `b`.",
        |c| {
            let mut args = c.arity(3..=3)?.args.clone();
            args[0] = c.session.call("isnotnull", vec![args[0].clone()])?;
            c.rewrite(case(&mut Call::new(c.name, args, c.session))?)
        },
    ),
    function(
        &["nullif"],
        "a, b",
        "Null where they are equal, else `a`.",
        |c| {
            let other = c.arity(2..=2)?.args[1].clone();
            null_if(c, other)
        },
    ),
    function(&["nullifzero"], "x", "Null where it is 0, else `x`.", |c| {
        null_if(c.arity(1..=1)?, Expr::literal(0, INT)?)
    }),
    function(&["zeroifnull"], "x", "0 where it is null, else `x`.", |c| {
        let args = vec![c.arity(1..=1)?.args[0].clone(), Expr::literal(0, INT)?];
        c.rewrite(coalesce(&mut Call::new(c.name, args, c.session))?)
    }),
    function(&["isnan"], "x", "Whether it is NaN. False for null.", |c| {
        c.expect(&[FLOATING])?
            .rows(BOOLEAN, |a| Ok(a[0].float().is_nan().into()))
    }),
    function(&["nanvl"], "a, b", "`a`, or `b` where that is NaN.", |c| {
        if c.arity(2..=2)?.data_type(1).is_null() {
            c.coerce(0, FLOATING)?.unify(0..2)?;
        }
        c.expect(&[FLOATING, FLOATING])?.unify(0..2)?;
        c.rewrite(evaluated_once(&c.args[0], c.session, |a| {
            c.session.call(
                "if",
                vec![
                    c.session.call("isnan", vec![a.clone()])?,
                    c.args[1].clone(),
                    a,
                ],
            )
        })?)
    }),
    function(&["raise_error"], "message", "Fails the row.", |c| {
        // The text reaches status, so it is shown only if it can't have come from a record.
        let message = match c.expect(&[STRING])?.constant(0) {
            Some(message) => message.str().to_owned(),
            None => "`raise_error` was called. Its message is not a constant, so it is not shown."
                .to_owned(),
        };
        c.rows(DataType::Null, move |_| {
            Err(SqlError::new(rtq_codes::USER_RAISED_EXCEPTION, &message))
        })
    }),
    function(
        &["assert_true"],
        "condition[, message]",
        "Null where the condition is true; else fails the row.",
        |c| {
            let message = match c.arity(1..=2)?.args.get(1) {
                Some(message) => message.clone(),
                None => Expr::literal(
                    clipped(format_args!("'{}' is not true!", c.args[0])),
                    STRING,
                )?,
            };
            let raise = c.session.call("raise_error", vec![message])?;
            c.rewrite(c.session.call(
                "if",
                vec![c.args[0].clone(), Expr::null(DataType::Null), raise],
            )?)
        },
    ),
    function(&["typeof"], "x", "The name of its type.", |c| {
        let name = match c.arity(1..=1)?.args[0].units() {
            Some(units) => format!("interval {units}"),
            None => type_name(c.data_type(0)),
        };
        c.rewrite(Expr::literal(name, STRING)?)
    }),
];

/// The arguments are pairs of a condition and a result, and then perhaps the result otherwise.
pub(crate) fn case(c: &mut Call) -> Result<Expr> {
    let count = c.args.len();
    let (results, conditions): (Vec<_>, Vec<_>) =
        (0..count).partition(|index| index % 2 == 1 || *index == count - 1);
    if let Some(index) = conditions
        .into_iter()
        .find(|index| *c.data_type(*index) != DataType::Boolean)
    {
        return Err(c.wrong_type(index, "a BOOLEAN condition"));
    }
    let written: Vec<_> = results.iter().map(|index| c.args[*index].clone()).collect();
    let returns = c.unify(results)?;
    Ok(c.node(Kind::Case, returns)?.with_common_units(&written))
}

/// `decode(x, search, result, ...[, default])`, for which two nulls are equal.
pub fn decode(c: &mut Call) -> Result<Expr> {
    c.arity(3..)?;
    c.rewrite(switch(c, "<=>")?)
}

/// As `case`, but the first argument is compared with what stands in each condition's place.
pub(crate) fn switch(c: &Call, equals: &str) -> Result<Expr> {
    evaluated_once(&c.args[0], c.session, |tested| {
        let mut args = c.args[1..].to_vec();
        for branch in args.as_chunks_mut::<2>().0 {
            branch[0] = c
                .session
                .call(equals, vec![tested.clone(), branch[0].clone()])?;
        }
        case(&mut Call::new(c.name, args, c.session))
    })
}

fn null_if(c: &Call, other: Expr) -> Result<Expr> {
    c.rewrite(evaluated_once(&c.args[0], c.session, |value| {
        let is_equal = c.session.call("=", vec![value.clone(), other])?;
        c.session
            .call("if", vec![is_equal, Expr::null(DataType::Null), value])
    })?)
}

fn coalesce(c: &mut Call) -> Result<Expr> {
    let written = c.args.clone();
    let returns = c.unify(0..written.len())?;
    let result = c.lazy(returns, |arguments| {
        let mut result = arguments.all(0)?;
        for index in 1..arguments.len() {
            let Some(valid) = result
                .logical_nulls()
                .filter(|valid| valid.null_count() > 0)
            else {
                break;
            };
            let missing = !valid.inner();
            let next = arguments.selected(index, &missing)?;
            result = if valid.null_count() == valid.len() {
                next
            } else {
                zip(&BooleanArray::new(missing, None), &next, &result)?
            };
        }
        Ok(result)
    })?;
    Ok(result.with_common_units(&written))
}
