//! The columns that a clause can name, and Spark's rules for finding one.

use std::collections::HashMap;

use arrow::datatypes::{DataType, FieldRef, Fields};
use sqlparser::ast::{Ident, TableAlias};

use crate::{Expr, Position, Result, Session, SqlError, did_you_mean, same_name};

#[derive(Clone, Default)]
pub(super) struct Scope {
    /// In the order of `*`.
    columns: Vec<Column>,
    /// Indexes into `columns`, by lower-case name.
    by_name: HashMap<String, Vec<usize>>,
    /// Of the query around a correlated subquery. Its columns are found only if ours aren't.
    outer: Option<Box<Scope>>,
}

#[derive(Clone)]
pub(super) struct Column {
    pub qualifier: Option<String>,
    pub field: FieldRef,
    /// Its number in the relation.
    pub index: usize,
    pub reach: Reach,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Everywhere,
    /// `_key` and `_metadata`, which no star includes.
    ByName,
    /// The copy of a USING column that the join leaves out.
    ByQualifier,
}

impl Column {
    pub fn expr(&self) -> Expr {
        Expr::from_field(self.index, &self.field)
    }

    fn is_in(&self, qualifier: &str) -> bool {
        self.qualifier
            .as_ref()
            .is_some_and(|own| same_name(own, qualifier))
    }

    fn qualified_name(&self) -> String {
        let qualifier = self
            .qualifier
            .as_ref()
            .map(|qualifier| format!("{qualifier}."));
        qualifier.unwrap_or_default() + self.field.name()
    }
}

impl FromIterator<Column> for Scope {
    fn from_iter<I: IntoIterator<Item = Column>>(columns: I) -> Self {
        let mut scope = Self::default();
        for column in columns {
            scope
                .by_name
                .entry(column.field.name().to_lowercase())
                .or_default()
                .push(scope.columns.len());
            scope.columns.push(column);
        }
        scope
    }
}

impl Scope {
    pub fn of(fields: &[FieldRef], qualifier: Option<&str>, hidden: usize) -> Self {
        let column = |(index, field): (usize, &FieldRef)| Column {
            qualifier: qualifier.map(String::from),
            field: field.clone(),
            index,
            reach: if index + hidden >= fields.len() {
                Reach::ByName
            } else {
                Reach::Everywhere
            },
        };
        fields.iter().enumerate().map(column).collect()
    }

    /// The same columns under an alias, which may rename them too.
    pub fn aliased(self, alias: Option<&TableAlias>) -> Result<Self> {
        let Some(alias) = alias else {
            return Ok(self);
        };
        let visible = self
            .columns
            .iter()
            .filter(|column| column.reach == Reach::Everywhere)
            .count();
        let mut names = column_aliases(alias, visible)?.into_iter().flatten();
        let rename = |mut column: Column| {
            if let Some(name) = (column.reach == Reach::Everywhere)
                .then(|| names.next())
                .flatten()
            {
                column.field = column.field.as_ref().clone().with_name(name).into();
            }
            Column {
                qualifier: Some(alias.name.value.clone()),
                ..column
            }
        };
        Ok(self
            .columns
            .into_iter()
            .filter(|column| column.reach != Reach::ByQualifier)
            .map(rename)
            .collect())
    }

    /// The same columns, as they are numbered on the right of a relation of `width` columns.
    pub fn shifted(mut self, width: usize) -> Self {
        self.columns
            .iter_mut()
            .for_each(|column| column.index += width);
        self
    }

    pub fn within(self, outer: &Scope) -> Self {
        Self {
            outer: Some(Box::new(outer.clone())),
            ..self
        }
    }

    pub fn followed_by(self, other: Scope) -> Self {
        self.columns.into_iter().chain(other.columns).collect()
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The column that a name starts with, and how many of the name's parts that took.
    pub fn find(&self, parts: &[Ident]) -> Result<Option<(&Column, usize)>> {
        let named = |part: &Ident| {
            self.by_name
                .get(&part.value.to_lowercase())
                .into_iter()
                .flatten()
                .map(|index| &self.columns[*index])
        };
        let qualified: Vec<_> = parts
            .get(1)
            .into_iter()
            .flat_map(named)
            .filter(|column| column.is_in(&parts[0].value))
            .collect();
        let (found, used) = match qualified.is_empty() {
            true => (
                named(&parts[0])
                    .filter(|column| column.reach != Reach::ByQualifier)
                    .collect(),
                1,
            ),
            false => (qualified, 2),
        };
        match found[..] {
            [] => self
                .outer
                .as_ref()
                .map_or(Ok(None), |outer| outer.find(parts)),
            [column] => Ok(Some((column, used))),
            [first, second, ..] => {
                let message = format!(
                    "`{}` could be `{}` or `{}`. Qualify it, or give one of them an alias.",
                    parts[used - 1].value,
                    first.qualified_name(),
                    second.qualified_name()
                );
                Err(SqlError::new(rtq_codes::AMBIGUOUS_REFERENCE, message)
                    .at(Position::of(parts[0].span)))
            }
        }
    }

    /// As `find`, for a name that must be a column's.
    pub fn require(&self, name: &Ident) -> Result<&Column> {
        let found = self.find(std::slice::from_ref(name))?;
        found
            .map(|(column, _)| column)
            .ok_or_else(|| unresolved(&name.value, self.names()).at(Position::of(name.span)))
    }

    /// The columns of `*`, or of `qualifier.*`.
    pub fn star(&self, qualifier: Option<&str>) -> Vec<&Column> {
        let is_included = |column: &&Column| match qualifier {
            Some(qualifier) => column.reach != Reach::ByName && column.is_in(qualifier),
            None => column.reach == Reach::Everywhere,
        };
        self.columns.iter().filter(is_included).collect()
    }

    /// Every way to name a column, for suggestions.
    pub fn names(&self) -> Vec<String> {
        let own = self
            .columns
            .iter()
            .flat_map(|column| [column.field.name().clone(), column.qualified_name()]);
        own.chain(self.outer.iter().flat_map(|outer| outer.names()))
            .collect()
    }
}

/// The names in `AS t(a, b)`, if there are any, which must then be one for each of `columns`.
pub(super) fn column_aliases(alias: &TableAlias, columns: usize) -> Result<Option<Vec<String>>> {
    let position = Position::of(alias.name.span);
    if alias.at.is_some()
        || alias
            .columns
            .iter()
            .any(|column| column.data_type.is_some())
    {
        return Err(SqlError::unsupported("An alias with more than names in it").at(position));
    }
    let given = alias.columns.len();
    if given != 0 && given != columns {
        let message = format!(
            "`{}` has {columns} columns, and its alias names {given}. Name each one.",
            alias.name.value
        );
        return Err(SqlError::new(rtq_codes::ASSIGNMENT_ARITY_MISMATCH, message).at(position));
    }
    Ok((given != 0).then(|| {
        alias
            .columns
            .iter()
            .map(|column| column.name.value.clone())
            .collect()
    }))
}

/// The index of the one field with this name, in any letter case.
pub fn find_column(fields: &Fields, name: &str) -> Result<usize> {
    let mut found = fields
        .iter()
        .enumerate()
        .filter(|(_, field)| same_name(field.name(), name));
    match (found.next(), found.next()) {
        (Some((index, _)), None) => Ok(index),
        (Some(_), Some(_)) => Err(SqlError::new(
            rtq_codes::AMBIGUOUS_REFERENCE,
            format!("Two columns are named `{name}`. Give one an alias."),
        )),
        (None, _) => Err(unresolved(name, fields.iter().map(|field| field.name()))),
    }
}

pub(super) fn unresolved<S: AsRef<str>>(
    name: &str,
    known: impl IntoIterator<Item = S>,
) -> SqlError {
    SqlError::new(
        rtq_codes::UNRESOLVED_COLUMN_WITH_SUGGESTION,
        format!("There is no column `{name}`.{}", did_you_mean(name, known)),
    )
}

/// Each field of a struct, with its name.
pub(super) fn struct_fields(expr: &Expr, session: &Session) -> Option<Result<Vec<(String, Expr)>>> {
    let DataType::Struct(fields) = expr.data_type() else {
        return None;
    };
    Some(
        fields
            .iter()
            .enumerate()
            .map(|(index, field)| Ok((field.name().clone(), expr.field_at(index, session)?)))
            .collect(),
    )
}
