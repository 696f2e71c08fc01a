//! Follows the steps for a writer's schema through one record.

use super::resolve::{DefaultValue, Record, Step};
use super::schema::{Id, Node, Scalar, Schema};
use super::wire::{Cursor, Result, ValueError};
use crate::TimeReader;
use crate::builder::{Builder, Values};

/// Of a skipped value. One that is read nests no deeper than its column's type.
const MAX_DEPTH: usize = 500;

impl Step {
    /// Appends one value to `column`. After an error, the column must be truncated.
    #[inline]
    pub fn read(
        &self,
        cursor: &mut Cursor,
        column: &mut Builder,
        times: &TimeReader,
    ) -> Result<()> {
        // Most fields are a scalar or a null, and need no call of their own.
        let step = match self {
            Self::Union(branches) => cursor.choice(branches)?,
            step => step,
        };
        match step {
            Self::Null => {
                column.push_null();
                return Ok(());
            }
            Self::Leaf(leaf) => leaf.read(cursor, column, times)?,
            other => other.push(cursor, column, times)?,
        }
        column.commit();
        Ok(())
    }

    fn push(&self, cursor: &mut Cursor, column: &mut Builder, times: &TimeReader) -> Result<()> {
        match (self, &mut column.values) {
            (Self::Record(record), Values::Struct(columns)) => record.push(cursor, columns, times),
            (Self::Enum(symbols), Values::Bytes(_, bytes)) => {
                let symbol = cursor.choice(symbols)?;
                cursor.charge_bytes(symbol.len())?;
                bytes.extend_from_slice(symbol.as_bytes());
                Ok(())
            }
            (Self::Array(step, width), Values::List(_, elements)) => {
                cursor.items(*width, |cursor| step.read(cursor, elements, times))
            }
            (Self::Map(step, width), Values::Map(_, entries)) => cursor.items(*width, |cursor| {
                let [keys, values] = &mut **entries;
                keys.push_text(cursor.text(None)?, times);
                keys.commit();
                step.read(cursor, values, times)
            }),
            (Self::Member(chosen, step), Values::Struct(members)) => {
                for (index, member) in members.iter_mut().enumerate() {
                    match index == *chosen {
                        true => step.read(cursor, member, times)?,
                        false => member.push_null(),
                    }
                }
                Ok(())
            }
            (Self::Incompatible(reason), _) => Err(ValueError::new(
                rtq_codes::AVRO_INCOMPATIBLE_READ_TYPE,
                reason,
            )),
            _ => unreachable!("the column's type chose the step, and no union is in a union"),
        }
    }
}

impl Record {
    fn push(&self, cursor: &mut Cursor, columns: &mut [Builder], times: &TimeReader) -> Result<()> {
        for part in &self.fields {
            match &part.target {
                Some((column, step)) => step.read(cursor, &mut columns[*column], times),
                None => skip(&self.writer, part.node, cursor, 0),
            }
            .map_err(|error| error.within(&part.name))?;
        }
        for (column, preset) in &self.absent {
            let column = &mut columns[*column];
            match preset {
                Some(DefaultValue { bytes, step }) => {
                    cursor.read_default(bytes, |cursor| step.read(cursor, column, times))?
                }
                None => column.push_null(),
            }
        }
        Ok(())
    }
}

fn skip(schema: &Schema, id: Id, cursor: &mut Cursor, depth: usize) -> Result<()> {
    cursor.charge(1)?;
    if depth > MAX_DEPTH {
        return Err(ValueError::malformed(format!(
            "nests more than {MAX_DEPTH} deep"
        )));
    }
    let inner = |id: Id, cursor: &mut Cursor| skip(schema, id, cursor, depth + 1);
    match schema.node(id) {
        Node::Null => Ok(()),
        Node::Scalar(scalar) => skip_scalar(*scalar, cursor),
        Node::Enum(symbols) => cursor.choice(symbols).map(drop),
        Node::Union(branches) => skip(schema, *cursor.choice(branches)?, cursor, depth),
        Node::Array(items) => cursor.items(1, |cursor| inner(*items, cursor)),
        Node::Map(values) => cursor.items(1, |cursor| {
            cursor.bytes(None)?;
            inner(*values, cursor)
        }),
        Node::Record(fields) => fields.iter().try_for_each(|it| inner(it.node, cursor)),
    }
}

#[inline]
fn skip_scalar(scalar: Scalar, cursor: &mut Cursor) -> Result<()> {
    let size = match scalar {
        Scalar::Int | Scalar::Long | Scalar::Date | Scalar::Timestamp { .. } => {
            return cursor.long().map(drop);
        }
        Scalar::Boolean => Some(1),
        Scalar::Float => Some(4),
        Scalar::Double => Some(8),
        Scalar::Uuid => Some(16),
        Scalar::String | Scalar::ZonedTimestamp | Scalar::BigDecimal => None,
        Scalar::Bytes(size) | Scalar::Decimal { size, .. } => size,
        Scalar::VariableDecimal => cursor.long().map(|_| None)?,
    };
    cursor.bytes(size).map(drop)
}
