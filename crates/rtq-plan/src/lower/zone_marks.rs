//! Marks the columns that are read in the query's `timeZone`, and finds the state that depends on them.

use super::column::Column;
use super::flow::Flow;
use super::zone::ZoneUse;
use crate::{Format, SourcePlan, Stateful};

/// A time that is read from text with no offset is in the zone.
pub(super) fn mark_parsed(columns: &mut [Column]) {
    for column in columns {
        column.zone = ZoneUse::Times;
    }
}

/// Avro's times are numbers, and so are those of the record itself.
pub(super) fn mark_decoded(source: &SourcePlan, columns: &mut [Column]) {
    let is_text = |format: &Format| !matches!(format, Format::Avro { .. });
    if source.decodings.iter().any(|it| is_text(&it.format)) {
        let decoded = columns.len() - usize::from(source.metadata);
        mark_parsed(&mut columns[..decoded]);
    }
}

impl Column {
    pub(super) fn depends_on_zone(&self) -> bool {
        self.zone.affects(self.field.data_type())
    }
}

/// `sides` are the operator's inputs, each with its keys.
pub(super) fn state_depends_on_zone(operator: &Stateful, sides: &[(Flow, Vec<usize>)]) -> bool {
    sides.iter().any(|(flow, keys)| match operator {
        // It stores nothing of the other columns.
        Stateful::Deduplicate { event_time, .. } => {
            (keys.iter().chain(event_time)).any(|&it| flow.columns[it].depends_on_zone())
        }
        _ => flow.columns.iter().any(Column::depends_on_zone),
    })
}
