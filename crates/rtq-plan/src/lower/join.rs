//! Sorts a join's conditions into filters of one side, keys and the rest, and chooses its operator.

use arrow::datatypes::DataType;
use rtq_sql::query::{Join, JoinKind, all_of, formula};
use rtq_sql::{Comparison, Expr, Result, SqlError};

use super::demand::{Columns, columns_of};
use super::flow::Flow;
use super::{Lowering, NOT_IN_ALLOWLIST};

/// An input of a join. Its flow has the join's column numbers, not its own relation's.
pub(super) struct Side {
    pub flow: Flow,
    pub keys: Vec<Expr>,
}

impl Side {
    /// Whether `expr` reads only this side's columns.
    pub fn covers(&self, expr: &Expr) -> bool {
        expr.columns()
            .into_iter()
            .all(|column| self.flow.places.contains_key(&column))
    }

    /// Those of `columns` that are this side's.
    pub fn share_of(&self, columns: &Columns) -> Columns {
        columns
            .iter()
            .copied()
            .filter(|column| self.flow.places.contains_key(column))
            .collect()
    }
}

impl Lowering<'_> {
    pub(super) fn join(&mut self, join: &Join) -> Result<Flow> {
        let width = self.logical.relations[join.left].fields.len();
        let (left, mut right) = (self.take(join.left), self.take(join.right));
        right.places = right
            .places
            .into_iter()
            .map(|(column, index)| (column + width, index))
            .collect();
        let is_table = (left.is_table, right.is_table);
        let mut sides = [left, right].map(|flow| Side {
            flow,
            keys: Vec::new(),
        });

        let refuse = |message: &str| Err(SqlError::new(NOT_IN_ALLOWLIST, message));
        let kind = match (is_table, join.kind) {
            ((true, true), _) => {
                return refuse(
                    "Two tables can't be joined to each other. Join each of them to the stream.",
                );
            }
            ((false, false), JoinKind::Inner) => None,
            ((false, false), JoinKind::Left | JoinKind::Right | JoinKind::Full) => {
                return refuse(
                    "An outer join of two streams is not supported: a row that was emitted as unmatched couldn't be taken back. \
                     Use an inner join with a time bound, or a UNION ALL of both streams grouped by the join key.",
                );
            }
            ((false, false), _) => {
                return refuse(
                    "A semi or anti join, IN or EXISTS must look into a table, and this looks into a stream. \
                     Use an inner join with a time bound.",
                );
            }
            (_, JoinKind::Inner) => Some(crate::JoinKind::Inner),
            ((false, true), JoinKind::Left) | ((true, false), JoinKind::Right) => {
                Some(crate::JoinKind::Left)
            }
            ((false, true), JoinKind::Semi) => Some(crate::JoinKind::Semi),
            ((false, true), JoinKind::Anti) => Some(crate::JoinKind::Anti),
            ((false, true), JoinKind::NotIn) => Some(crate::JoinKind::NullAwareAnti),
            _ => {
                return refuse(
                    "This join keeps or drops the table's rows by whether the stream ever matches them, which is never known. \
                     Put the stream on the left, and use an inner, left, semi or anti join.",
                );
            }
        };
        if is_table.0 {
            sides.swap(0, 1);
        }
        if kind == Some(crate::JoinKind::NullAwareAnti) {
            let Some((_, value, candidate)) = join.conditions[0].as_comparison() else {
                return Err(SqlError::unsupported(
                    "NOT IN with a value that is always null",
                ));
            };
            sides[0].keys.push(value.clone());
            sides[1].keys.push(candidate.clone());
            return self.table_join(sides, crate::JoinKind::NullAwareAnti, Vec::new());
        }

        let keeps_unmatched = matches!(kind, Some(crate::JoinKind::Left | crate::JoinKind::Anti));
        let rest = self.sort_conditions(&join.conditions, &mut sides, keeps_unmatched)?;
        match kind {
            Some(kind) => self.table_join(sides, kind, rest),
            None => self.stream_join(sides, &join.conditions, rest),
        }
    }

    /// Applies the conditions on one side as filters, makes keys of the equalities, and gives the rest.
    /// With `keeps_unmatched`, rows of the first side must reach the join whatever they hold.
    fn sort_conditions(
        &mut self,
        conditions: &[Expr],
        sides: &mut [Side; 2],
        keeps_unmatched: bool,
    ) -> Result<Vec<Expr>> {
        let (mut filters, mut rest) = ([Vec::new(), Vec::new()], Vec::new());
        for condition in conditions {
            if !condition.is_deterministic() {
                rest.push(condition.clone());
            } else if sides[1].covers(condition) {
                filters[1].push(condition.clone());
            } else if sides[0].covers(condition) {
                if keeps_unmatched {
                    &mut rest
                } else {
                    &mut filters[0]
                }
                .push(condition.clone());
            } else if let Some(keys) = self.as_keys(condition, sides)? {
                sides
                    .iter_mut()
                    .zip(keys)
                    .for_each(|(side, key)| side.keys.push(key));
            } else {
                rest.push(condition.clone());
            }
        }
        for (side, filters) in sides.iter_mut().zip(filters) {
            if let Some(predicate) = all_of(filters, &self.logical.session)? {
                self.filter_flow(&mut side.flow, &predicate)?;
            }
        }
        Ok(rest)
    }

    /// An expression over each side, such that the condition holds when they are equal and not null.
    fn as_keys(&self, condition: &Expr, sides: &[Side; 2]) -> Result<Option<[Expr; 2]>> {
        let Some((comparison, a, b)) = condition.as_comparison() else {
            return Ok(None);
        };
        let is_comparable = a.data_type() == b.data_type() && *a.data_type() != DataType::Null;
        let Some([a, b]) = [[a, b], [b, a]]
            .into_iter()
            .find(|[a, b]| is_comparable && sides[0].covers(a) && sides[1].covers(b))
        else {
            return Ok(None);
        };
        let never_null = |key: &Expr| {
            formula(
                "array(c0)",
                std::slice::from_ref(key),
                &self.logical.session,
            )
        };
        Ok(match comparison {
            Comparison::Eq => Some([a.clone(), b.clone()]),
            Comparison::NullSafeEq => Some([never_null(a)?, never_null(b)?]),
            _ => None,
        })
    }

    /// The join's columns that are read after its keys have matched.
    pub(super) fn wanted_with(&self, rest: &[Expr]) -> Columns {
        self.wanted().union(&columns_of(rest)).copied().collect()
    }
}
