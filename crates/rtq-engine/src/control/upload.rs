//! One worker's share of one checkpoint, from its tasks' snapshots to files in the store.

use std::collections::BTreeMap;
use std::sync::Arc;

use rtq_api::Fault;
use rtq_plan::StageInput;
use rtq_state::{Changes, ClaimNumber};

use super::protocol::{CheckpointAck, StateAck};
use crate::faults::from_state;
use crate::ids::Epoch;
use crate::job::Job;
use crate::task::Snapshot;

/// `snapshots` are those of all the worker's tasks, each with its stage.
pub async fn store(
    job: Arc<Job>,
    claim: Option<ClaimNumber>,
    worker: usize,
    epoch: Epoch,
    snapshots: Vec<(usize, Snapshot)>,
) -> Result<CheckpointAck, Fault> {
    let mut ack = CheckpointAck::default();
    let mut changed: BTreeMap<&str, Vec<Changes>> = BTreeMap::new();
    for (stage, snapshot) in snapshots {
        match (&job.plan.stages[stage].input, snapshot) {
            (StageInput::Source(source), Snapshot::Source(splits)) => {
                let name = job.plan.sources[*source].name.clone();
                ack.sources.entry(name).or_default().extend(splits);
            }
            (
                StageInput::Stateful { id, .. },
                Snapshot::State {
                    changes,
                    watermark,
                    variables,
                },
            ) => {
                let state = ack.states.entry(id.name.clone()).or_insert(StateAck {
                    file: None,
                    watermark,
                    variables,
                });
                state.watermark = state.watermark.max(watermark);
                if !changes.is_empty() {
                    changed.entry(&id.name).or_default().push(changes);
                }
            }
            _ => {}
        }
    }
    let Some((checkpoints, claim)) = job.checkpoints.as_ref().zip(claim) else {
        return Ok(ack);
    };
    let uploads = changed.into_iter().map(|(name, changes)| async move {
        let file = checkpoints
            .store
            .upload(claim, epoch, worker as u32, name, changes)
            .await;
        file.map(|file| (name, file)).map_err(from_state)
    });
    for (name, file) in futures::future::try_join_all(uploads).await? {
        ack.states
            .entry(name.to_owned())
            .and_modify(|state| state.file = Some(file));
    }
    Ok(ack)
}
