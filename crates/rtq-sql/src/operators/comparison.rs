//! Comparisons, IN and BETWEEN, and the greatest and least of several values.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray};
use arrow::buffer::BooleanBuffer;

use super::operand_type;
use crate::Comparison;
use crate::coerce::{Widening, same_structure, unify, widen};
use crate::expr::{Kind, call_text};
use crate::function::evaluated_once;
use crate::function::prelude::*;
use crate::kernel::Arguments;
use crate::names::clipped;
use crate::value::Reader;

pub const FUNCTIONS: &[Function] = &[
    function(
        &["=", "=="],
        "a, b",
        "Whether they are equal. NaN equals itself, and -0.0 equals 0.0.",
        |c| compare(c, Comparison::Eq),
    ),
    function(&["!=", "<>"], "a, b", "Whether they differ.", |c| {
        c.session.call("not", vec![compare(c, Comparison::Eq)?])
    }),
    function(
        &["<=>", "equal_null"],
        "a, b",
        "Whether they are equal, or both null.",
        |c| {
            let same = compare(c, Comparison::NullSafeEq)?;
            c.rewrite(same)
        },
    ),
    function(
        &["<"],
        "a, b",
        "Whether `a` is less. NaN is greater than any number.",
        |c| compare(c, Comparison::Lt),
    ),
    function(&["<="], "a, b", "Whether `a` is less or equal.", |c| {
        compare(c, Comparison::LtEq)
    }),
    function(&[">"], "a, b", "Whether `a` is greater.", |c| {
        compare(c, Comparison::Gt)
    }),
    function(&[">="], "a, b", "Whether `a` is greater or equal.", |c| {
        compare(c, Comparison::GtEq)
    }),
    function(
        &["between"],
        "x, low, high",
        "`x BETWEEN low AND high`, which includes both ends.",
        |c| {
            c.arity(3..=3)?;
            let (session, low, high) = (c.session, c.args[1].clone(), c.args[2].clone());
            c.rewrite(evaluated_once(&c.args[0], session, |x| {
                let above = session.call(">=", vec![x.clone(), low])?;
                session.call("and", vec![above, session.call("<=", vec![x, high])?])
            })?)
        },
    ),
    function(
        &["in"],
        "x, a, ...",
        "`x IN (a, ...)`: true if one is equal, else null if one is null.",
        is_in,
    ),
    function(
        &["greatest"],
        "a, b, ...",
        "The greatest value that isn't null.",
        |c| extreme(c, Comparison::Gt),
    ),
    function(
        &["least"],
        "a, b, ...",
        "The least value that isn't null.",
        |c| extreme(c, Comparison::Lt),
    ),
];

/// An integer is less than 1.5 just where it is less than 2. Spark orders an integer and a decimal
/// literal that way, so no digit of the literal is lost to a common type.
fn round_literal(c: &mut Call, comparison: Comparison) -> Result<()> {
    for (integer, literal) in [(0, 1), (1, 0)] {
        let (true, &DataType::Decimal128(precision, scale), Some(&Value::Decimal(unscaled))) = (
            c.data_type(integer).is_integer(),
            c.data_type(literal),
            c.constant(literal),
        ) else {
            continue;
        };
        let rounds_up = match comparison {
            Comparison::Eq | Comparison::NullSafeEq => return Ok(()),
            Comparison::Lt | Comparison::GtEq => integer == 0,
            Comparison::Gt | Comparison::LtEq => integer == 1,
        };
        let one = 10_i128.pow(scale as u32);
        let whole = unscaled.div_euclid(one) + i128::from(rounds_up && unscaled % one != 0);
        let label = c.args[literal].to_string();
        c.args[literal] = Expr::literal(whole, DataType::Decimal128(precision, 0))?.labelled(label);
    }
    Ok(())
}

fn compare(c: &mut Call, comparison: Comparison) -> Result<Expr> {
    round_literal(c.arity(2..=2)?, comparison)?;
    let common = operand_type(c)?;
    c.require_orderable(&common)?;
    c.cast(0, &common)?
        .cast(1, &common)?
        .node(Kind::Compare(comparison), DataType::Boolean)
}

fn is_in(c: &mut Call) -> Result<Expr> {
    let tested = c.arity(2..)?.data_type(0).clone();
    let is_alike = c
        .args
        .iter()
        .all(|arg| same_structure(arg.data_type(), &tested));
    let common = if is_alike {
        Some(tested)
    } else {
        unify(c.args.iter().map(Expr::data_type))
    };
    cast_all(c, common)?;
    let label = clipped(format_args!(
        "({} IN {})",
        c.args[0],
        call_text("", &c.args[1..])
    ));
    let Some(constants) = c.args[1..]
        .iter()
        .map(|arg| arg.as_literal().cloned())
        .collect::<Option<HashSet<_>>>()
    else {
        return Ok(c.lazy(BOOLEAN, search_in_turn)?.labelled(label));
    };
    let otherwise = (!constants.contains(&Value::Null)).then_some(false);
    let found = c.lazy(BOOLEAN, move |arguments| {
        let tested = arguments.all(0)?;
        let (constants, reader): (&HashSet<Value>, _) = (&constants, Reader::new(&tested));
        let found = (0..tested.len()).map(|row| match reader.get(row) {
            Value::Null => None,
            value => constants.contains(&value).then_some(true).or(otherwise),
        });
        Ok(Arc::new(found.collect::<BooleanArray>()))
    })?;
    Ok(found.labelled(label))
}

/// Evaluates each candidate only on the rows that haven't found their match.
fn search_in_turn(arguments: &Arguments) -> Result<ArrayRef> {
    let tested = arguments.all(0)?;
    let reader = Reader::new(&tested);
    let values: Vec<_> = (0..tested.len()).map(|row| reader.get(row)).collect();
    let mut found: Vec<_> = values
        .iter()
        .map(|value| value.non_null().map(|_| false))
        .collect();
    for index in 1..arguments.len() {
        let open = BooleanBuffer::collect_bool(values.len(), |row| {
            !values[row].is_null() && found[row] != Some(true)
        });
        let candidates = arguments.selected(index, &open)?;
        let candidates = Reader::new(&candidates);
        for row in open.set_indices() {
            match candidates.get(row) {
                Value::Null => found[row] = None,
                candidate if candidate == values[row] => found[row] = Some(true),
                _ => {}
            }
        }
    }
    Ok(Arc::new(BooleanArray::from(found)))
}

/// Casts every argument to `common`, if there is one and it can be compared.
fn cast_all(c: &mut Call, common: Option<DataType>) -> Result<DataType> {
    let common = common.ok_or_else(|| c.differing_types(&Vec::from_iter(0..c.args.len())))?;
    c.require_orderable(&common)?;
    for index in 0..c.args.len() {
        c.cast(index, &common)?;
    }
    Ok(common)
}

fn extreme(c: &mut Call, is_better: Comparison) -> Result<Expr> {
    let written = c.arity(2..)?.args.clone();
    let common = written.iter().try_fold(DataType::Null, |common, arg| {
        widen(&common, arg.data_type(), Widening::Decimals)
    });
    let returns = cast_all(c, common)?;
    let result = c.rows(returns, move |a| {
        let best = a.iter().filter_map(Value::non_null).reduce(|best, next| {
            if is_better.holds(next.cmp(best)) {
                next
            } else {
                best
            }
        });
        Ok(best.map(Value::borrowed).into())
    })?;
    Ok(result.with_common_units(&written))
}
