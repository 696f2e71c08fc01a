//! What the binder asks of the query around an expression.

use arrow::datatypes::Fields;
use sqlparser::ast::{self, Ident};

use crate::{Expr, Result, SqlError};

pub trait Resolver {
    /// What the first parts of a name refer to, and how many parts that took, which is at least
    /// one. The binder reads the rest as fields. `None` if it names nothing.
    fn column(&mut self, name: &[Ident]) -> Result<Option<(Expr, usize)>>;

    /// The names to suggest for one that is unknown.
    fn names(&self) -> Vec<String>;

    /// What `*` or `qualifier.*` stands for in a call's arguments.
    fn star(&mut self, qualifier: &[Ident]) -> Result<Vec<(String, Expr)>>;

    /// Sees each node before the binder does, and may bind it instead: an aggregate, a subquery.
    fn intercept(&mut self, _expr: &ast::Expr) -> Result<Option<Expr>> {
        Ok(None)
    }
}

/// Names are the same whatever their case.
pub fn same_name(a: &str, b: &str) -> bool {
    if a.is_ascii() && b.is_ascii() {
        return a.eq_ignore_ascii_case(b);
    }
    a.chars()
        .flat_map(char::to_lowercase)
        .eq(b.chars().flat_map(char::to_lowercase))
}

/// The columns of one schema, with no qualifier.
pub struct Columns<'a>(pub &'a Fields);

impl Resolver for Columns<'_> {
    fn column(&mut self, name: &[Ident]) -> Result<Option<(Expr, usize)>> {
        let mut matches = self
            .0
            .iter()
            .enumerate()
            .filter(|(_, field)| same_name(field.name(), &name[0].value));
        let found = matches
            .next()
            .map(|(index, field)| (Expr::from_field(index, field), 1));
        match matches.next() {
            Some(_) => Err(SqlError::new(
                "AMBIGUOUS_REFERENCE",
                format!("More than one column is named `{}`.", name[0].value),
            )),
            None => Ok(found),
        }
    }

    fn names(&self) -> Vec<String> {
        self.0.iter().map(|field| field.name().clone()).collect()
    }

    fn star(&mut self, qualifier: &[Ident]) -> Result<Vec<(String, Expr)>> {
        if !qualifier.is_empty() {
            return Err(SqlError::unsupported("A qualified `*` here"));
        }
        let columns = self.0.iter().enumerate();
        Ok(columns
            .map(|(index, field)| (field.name().clone(), Expr::from_field(index, field)))
            .collect())
    }
}
