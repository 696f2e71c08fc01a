//! Binds `WATERMARK time [AS name] DELAY OF interval`.

use std::time::Duration;

use arrow::datatypes::{DataType, Field, Fields};

use super::context::{Clause, Context};
use super::from::Bound;
use super::scope::{Scope, find_column};
use super::window::MAX_MICROS;
use super::{Binder, Operator};
use crate::coerce::sql_type;
use crate::{Expr, Result, Session, SqlError, WatermarkClause, position_of};

impl Binder<'_> {
    pub(super) fn watermark(
        &mut self,
        (mut input, mut scope): Bound,
        clause: &WatermarkClause,
    ) -> Result<Bound> {
        let position = position_of(clause.time);
        let width = self.relations[input].fields.len();
        let mut context = Context::new(&scope, width, self.session);
        let time = context.bind(clause.time, Clause::Row("WATERMARK"))?;
        let delay = context
            .bind(clause.delay, Clause::Row("WATERMARK"))?
            .as_interval();
        let Some(delay @ 0..=MAX_MICROS) = delay else {
            let message = "A watermark's delay must be from 0 to 36500 days, in weeks or smaller units, such as INTERVAL 10 SECONDS.";
            return Err(
                SqlError::new(rtq_codes::INVALID_DURATION, message).at(position_of(clause.delay))
            );
        };
        let time = match (time.as_path(), clause.alias) {
            (Some(_), None) => time,
            (_, Some(alias)) => {
                let mut exprs = self.relations.columns(input);
                let field = time.to_field(&alias.value);
                exprs.push(time);
                input = self.relations.extend(
                    input,
                    Operator::Project { input, exprs },
                    [field],
                    position,
                )?;
                let qualifier = scope
                    .columns()
                    .first()
                    .and_then(|column| column.qualifier.as_deref());
                let added =
                    Scope::of(&self.relations[input].fields[width..], qualifier, 0).shifted(width);
                scope = scope.followed_by(added);
                Expr::from_field(width, &self.relations[input].fields[width])
            }
            (None, None) => {
                let message = "A computed event time becomes a new column, so it needs a name. Put `AS name` after it.";
                return Err(SqlError::new(
                    rtq_codes::REQUIRES_EXPLICIT_NAME_IN_WATERMARK_CLAUSE,
                    message,
                )
                .at(position));
            }
        };
        check_event_time(&time.to_field(&time.default_name()))
            .map_err(|error| error.at(position))?;
        let delay = Duration::from_micros(delay as u64);
        Ok((
            self.relations
                .add_over(input, Operator::Watermark { input, time, delay }, position)?,
            scope,
        ))
    }
}

/// The column of this `name`, or else the field that it is the path to, such as `after.ts`.
pub fn find_event_time(fields: &Fields, name: &str, session: &Session) -> Result<Expr> {
    let column = |index: usize| Expr::from_field(index, &fields[index]);
    let time = match (find_column(fields, name), name.split_once('.')) {
        (Err(_), Some((root, path))) => {
            let field = |parent: Expr, name: &str| match parent.data_type() {
                DataType::Struct(fields) => parent.field_at(find_column(fields, name)?, session),
                other => Err(SqlError::new(
                    rtq_codes::INVALID_EXTRACT_BASE_FIELD_TYPE,
                    format!(
                        "`{}` is {}, and not a struct with a field `{name}`.",
                        parent.default_name(),
                        sql_type(other)
                    ),
                )),
            };
            (path.split('.')).try_fold(column(find_column(fields, root)?), field)?
        }
        (found, _) => column(found?),
    };
    check_event_time(&time.to_field(&time.default_name()))?;
    Ok(time)
}

pub fn check_event_time(field: &Field) -> Result<()> {
    if matches!(field.data_type(), DataType::Timestamp(_, Some(_))) {
        return Ok(());
    }
    let message = format!(
        "`{}` is {}, and an event time must be a TIMESTAMP. Declare it as one, or compute one in the SQL: \
         `FROM s WATERMARK timestamp_millis(t) AS ts DELAY OF INTERVAL 10 SECONDS`.",
        field.name(),
        sql_type(field.data_type())
    );
    Err(SqlError::new(
        rtq_codes::EVENT_TIME_IS_NOT_ON_TIMESTAMP_TYPE,
        message,
    ))
}
