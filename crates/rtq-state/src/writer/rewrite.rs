//! Replaces a state of the base with a converted copy.

use super::{ALL_GROUPS, CheckpointWriter};
use crate::changes::SortedChanges;
use crate::layout::FileId;
use crate::run::{Merge, RunWriter};
use crate::{Changes, Entry, StateError};

impl CheckpointWriter {
    /// `convert` gets each live entry in order, and puts what replaces it, in the same key group.
    /// No stored file changes, and only a commit makes the copy a part of a checkpoint.
    pub async fn rewrite<E: From<StateError>>(
        &self,
        name: &str,
        mut convert: impl FnMut(Entry<'_>, &mut Changes) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(mut state) = self.base().and_then(|mut base| base.states.remove(name)) else {
            return Ok(());
        };
        let objects = &self.shared.store.objects;
        let origin = format!("rewrite {name}");
        let id = FileId::new(self.number(), self.next_batch_id(), &origin);
        let mut copy = RunWriter::new(objects.clone(), id);
        let mut merge = Merge::open(objects, &state.files, ALL_GROUPS).await?;
        let (mut converted, mut group) = (Changes::default(), None);
        loop {
            let entry = merge.next().await?;
            let next_group = entry.map(|entry| entry.group);
            // One key group is held at a time, as converted entries may be in another order.
            if std::mem::replace(&mut group, next_group) != next_group && !converted.is_empty() {
                let sorted = SortedChanges::new(vec![std::mem::take(&mut converted)]);
                for index in 0..sorted.len() {
                    copy.push(sorted.get(index)).await?;
                }
                // The lease is renewed, and heartbeats are answered, on this runtime.
                tokio::task::yield_now().await;
            }
            match entry {
                Some(entry) if entry.is_expired(state.watermark) => {}
                Some(entry) => convert(entry, &mut converted)?,
                None => break,
            }
        }
        drop(merge);
        state.files = vec![copy.finish().await?];
        if let Some(base) = &mut self.shared.commits.lock().base {
            base.states.insert(name.to_owned(), state);
        }
        Ok(())
    }
}
