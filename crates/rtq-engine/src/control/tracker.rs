//! The checkpoints of one attempt: from the workers' acknowledgements to a manifest, and then to the sinks.

use std::collections::BTreeMap;
use std::sync::Arc;

use rtq_api::Fault;
use rtq_plan::Plan;
use rtq_state::{CheckpointWriter, Commit, Manifest, StateUpdate};

use super::connectors::Connectors;
use super::protocol::CheckpointAck;
use crate::checkpoint::CheckpointMeta;
use crate::faults::{from_state, internal};
use crate::ids::Epoch;
use crate::watermark::NONE;

pub struct CheckpointTracker<'a> {
    pub plan: Arc<Plan>,
    /// None if no checkpoints are kept.
    pub writer: Option<&'a CheckpointWriter>,
    pub connectors: Connectors,
    /// The one that the next checkpoint ends.
    pub epoch: Epoch,
    pub meta: CheckpointMeta,
}

impl CheckpointTracker<'_> {
    /// Writes the epoch's manifest, which is the moment at which its checkpoint comes to exist.
    /// With `marks_revision_good`, the Kubernetes operator will no longer roll this revision of the query back.
    pub async fn store(
        &mut self,
        acks: Vec<CheckpointAck>,
        marks_revision_good: bool,
    ) -> Result<Option<Manifest>, Fault> {
        // The starting checkpoint has none, and must hold the splits that the readers were opened with.
        let is_start = acks.is_empty();
        let states = self.merge(acks)?;
        if !is_start {
            self.connectors.before_store(&mut self.meta).await?;
        }
        // A rollback must not go back over output that a sink has committed.
        self.meta.update_last_good(
            self.epoch,
            marks_revision_good || !self.meta.committables.is_empty(),
        );
        self.epoch += 1;
        let Some(writer) = self.writer else {
            return Ok(None);
        };
        writer.pin(self.meta.fallback().map(|it| it.batch_id));
        let meta = serde_json::to_value(&self.meta).map_err(internal)?;
        let manifest = writer
            .commit(Commit { meta, states })
            .await
            .map_err(from_state)?;
        self.connectors.after_store(self.meta.positions()).await?;
        Ok(Some(manifest))
    }

    /// Makes the output of the last checkpoint visible.
    pub async fn commit_output(&mut self) -> Result<(), Fault> {
        let committables = std::mem::take(&mut self.meta.committables);
        self.connectors
            .commit_output(self.epoch - 1, committables)
            .await
    }

    /// Takes the workers' positions and committables into `meta`, and gives their state files.
    fn merge(&mut self, acks: Vec<CheckpointAck>) -> Result<BTreeMap<String, StateUpdate>, Fault> {
        let base = self.writer.and_then(CheckpointWriter::base);
        let mut states = BTreeMap::new();
        for id in self.plan.states() {
            let stored = base.as_ref().and_then(|base| base.states.get(&id.name));
            let update = StateUpdate {
                new_files: Vec::new(),
                watermark: stored.map_or(NONE, |state| state.watermark),
            };
            states.insert(id.name.clone(), update);
        }
        for ack in acks {
            for (source, splits) in ack.sources {
                self.meta.advance(&source, splits);
            }
            for (name, state) in ack.states {
                let update = states
                    .get_mut(&name)
                    .ok_or_else(|| internal("a worker has unplanned state"))?;
                update.new_files.extend(state.file);
                update.watermark = update.watermark.max(state.watermark);
                (self.meta.variables).extend(state.variables.map(|variables| (name, variables)));
            }
            for (sink, committables) in ack.committables {
                if !committables.is_empty() {
                    self.meta
                        .committables
                        .entry(sink)
                        .or_default()
                        .extend(committables);
                }
            }
        }
        Ok(states)
    }
}
