//! What the binder asks of the query around an expression.

use sqlparser::ast::{self, Ident};

use crate::{Expr, Result};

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
