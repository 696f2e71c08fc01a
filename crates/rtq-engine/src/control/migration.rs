//! Converts the stored state of the aggregates whose calls an edit has changed.

use std::collections::BTreeMap;

use rtq_api::Fault;
use rtq_plan::{Plan, StageInput, Stateful};
use rtq_sql::aggregate::Migration;
use rtq_state::{Changes, CheckpointWriter, Entry};

use super::setup::Interruption;
use crate::operators::{page_id, unreadable_state};

/// `stored` has the base's signatures. The commit of the starting point records the converted state
/// and the plan's signatures together, so a crash before it changes nothing.
pub async fn migrate(
    plan: &Plan,
    stored: &BTreeMap<String, String>,
    writer: &CheckpointWriter,
) -> Result<(), Fault> {
    for stage in &plan.stages {
        if let StageInput::Stateful { id, operator } = &stage.input
            && let Some(change) =
                (stored.get(&id.name)).and_then(|it| plan.aggregate_change(id, it))
        {
            let mut converter = Converter {
                migration: change.migration,
                header: match operator {
                    Stateful::Sessions { .. } => size_of::<i64>(),
                    _ => 0,
                },
                last_key: None,
            };
            (writer.rewrite(&id.name, |entry, out| Ok(converter.convert(entry, out)?)))
                .await
                .map_err(|Interruption(fault)| fault)?;
        }
    }
    Ok(())
}

struct Converter {
    migration: Migration,
    /// The bytes before the aggregates in a value: a session's end.
    header: usize,
    /// The key of the group whose pages may come next.
    last_key: Option<Vec<u8>>,
}

impl Converter {
    fn convert(&mut self, entry: Entry<'_>, out: &mut Changes) -> Result<(), Fault> {
        if let Some(key) = &self.last_key
            && let Some(stored) = page_id(entry.key, key)
        {
            for id in self.migration.page_ids(stored) {
                out.put(
                    entry.group,
                    &[&key[..], &id].concat(),
                    entry.expires_at,
                    entry.value,
                );
            }
            return Ok(());
        }
        entry.key.clone_into(self.last_key.get_or_insert_default());
        let (header, stored) = (entry.value.split_at_checked(self.header))
            .ok_or_else(|| unreadable_state("a session is too short"))?;
        let mut value = header.to_vec();
        (self.migration.convert(stored, &mut value)).map_err(unreadable_state)?;
        out.put(entry.group, entry.key, entry.expires_at, &value);
        Ok(())
    }
}
