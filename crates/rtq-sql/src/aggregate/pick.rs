//! Aggregates that keep one row's value, of any type: `first`, `last`, `min_by`,
//! `max_by`, and `min` and `max` of what does not fit a word.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;

use super::Accumulator;
use super::group::{Object, State, StateMut};
use super::input::{Decoder, Encoded, Values, encoded_null};
use super::picked::Picked;
use crate::SqlError;

#[derive(Debug, PartialEq)]
pub(super) enum Pick {
    First,
    Last,
    Min,
    Max,
    MinBy,
    MaxBy,
}

impl Pick {
    /// Whether a later row of this `order` takes the place of what is picked.
    fn prefers(&self, order: &[u8], picked: &Picked) -> bool {
        // As in Spark, a tie goes to the later row in `min_by` and `max_by`.
        let wins = match self {
            Self::First => false,
            Self::Last => true,
            Self::Min => *order < *picked.order,
            Self::Max => *order > *picked.order,
            Self::MinBy => *order <= *picked.order,
            Self::MaxBy => *order >= *picked.order,
        };
        wins || picked.value().is_none()
    }
}

impl Accumulator for Pick {
    fn layout(&self) -> String {
        match self {
            Self::First => "first",
            Self::Last => "last",
            Self::Min => "min",
            Self::Max => "max",
            Self::MinBy => "min_by",
            Self::MaxBy => "max_by",
        }
        .into()
    }

    fn object(&self) -> Option<Object> {
        Some(Object::Picked(Picked::default()))
    }

    fn read(&self, arguments: &[ArrayRef]) -> Values {
        let keys = match self {
            Self::First | Self::Last => Encoded::default(),
            _ => Encoded::keys(&arguments[arguments.len() - 1..]),
        };
        Values {
            keys,
            exact: Encoded::exact(&arguments[..1]),
            ..Values::default()
        }
    }

    fn update(&self, state: StateMut, values: &Values, row: usize) {
        let Some(Object::Picked(picked)) = state.object else {
            return;
        };
        let order = if matches!(self, Self::First | Self::Last) {
            &[]
        } else {
            values.keys.row(row)
        };
        if self.prefers(order, picked) {
            picked.set(order, values.exact.row(row));
        }
    }

    fn merge(&self, state: StateMut, later: StateMut) {
        if let (Some(Object::Picked(picked)), Some(Object::Picked(later))) =
            (state.object, later.object)
            && later.value().is_some()
            && self.prefers(&later.order, picked)
        {
            std::mem::swap(picked, later);
        }
    }

    fn evaluate(
        &self,
        states: &mut dyn Iterator<Item = State>,
        result: &DataType,
    ) -> Result<ArrayRef, SqlError> {
        let (mut decoder, mut null) = (Decoder::new(result), None);
        for state in states {
            if let Some(Object::Picked(picked)) = state.object {
                decoder.extend(
                    picked
                        .value()
                        .unwrap_or_else(|| null.get_or_insert_with(|| encoded_null(result))),
                )?;
            }
        }
        Ok(decoder.finish())
    }
}
