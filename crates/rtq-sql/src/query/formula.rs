//! Builds the expressions that operators are made of, from short pieces of our own SQL.

use arrow::datatypes::DataType;
use sqlparser::ast::Ident;

use crate::coerce::sql_type;
use crate::{Expr, Resolver, Result, Session, SqlError, bind, parse_expression};

/// Binds `sql`, in which `c0`, `c1`... stand for `args`. A user's text must never be part of `sql`.
pub fn formula(sql: &str, args: &[Expr], session: &Session) -> Result<Expr> {
    let bound =
        parse_expression(sql).and_then(|parsed| bind(&parsed, &mut Arguments(args), session));
    // A position in `sql` would mean nothing to the user.
    bound.map_err(|error| SqlError {
        position: None,
        ..error
    })
}

/// The conjunction of `conditions`, as a balanced tree, or `None` if there are none.
pub fn all_of(mut conditions: Vec<Expr>, session: &Session) -> Result<Option<Expr>> {
    if conditions.len() <= 1 {
        return Ok(conditions.pop());
    }
    let later = conditions.split_off(conditions.len() / 2);
    let halves = all_of(conditions, session)?
        .into_iter()
        .chain(all_of(later, session)?);
    session.call("and", halves.collect()).map(Some)
}

/// Checks that what `clause` was given is a condition.
pub(super) fn condition(expr: Expr, clause: &str, session: &Session) -> Result<Expr> {
    match expr.data_type() {
        DataType::Boolean => Ok(expr),
        DataType::Null => expr.cast_to(&DataType::Boolean, session),
        other => Err(SqlError::new(
            rtq_codes::DATATYPE_MISMATCH_FILTER_NOT_BOOLEAN,
            format!(
                "{clause} needs a BOOLEAN, and this is {}. Compare it with something.",
                sql_type(other)
            ),
        )),
    }
}

struct Arguments<'a>(&'a [Expr]);

impl Resolver for Arguments<'_> {
    fn column(&mut self, parts: &[Ident]) -> Result<Option<(Expr, usize)>> {
        let index = parts[0]
            .value
            .strip_prefix('c')
            .and_then(|digits| digits.parse::<usize>().ok());
        Ok(index
            .and_then(|index| self.0.get(index))
            .map(|arg| (arg.clone(), 1)))
    }

    fn names(&self) -> Vec<String> {
        Vec::new()
    }

    fn star(&mut self, _qualifier: &[Ident]) -> Result<Vec<(String, Expr)>> {
        Ok(Vec::new())
    }
}
