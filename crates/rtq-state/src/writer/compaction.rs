//! Merges a state's files in the background, from store to store. The next commit takes the result.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use super::{ALL_GROUPS, CommitState, Shared};
use crate::layout::FileId;
use crate::objects::Objects;
use crate::run::{Merge, RunWriter};
use crate::{Entry, Result, StateFile, StateManifest};

/// A file is merged once the newer ones are this many times its size. So each rewrite moves an
/// entry into a file several times larger, and their number grows with the logarithm of the size.
const GROWTH: u64 = 3;
/// What a file costs a restore besides its bytes.
const FILE_COST: u64 = 4 << 10;
const FEWEST_INPUTS: usize = 4;
/// With `CONCURRENT_JOBS` and the size of a part, this bounds the memory.
const MOST_INPUTS: usize = 16;
/// More than one, so that small files don't pile up behind a long merge.
const CONCURRENT_JOBS: usize = 2;
/// Commits wait while a state has more files than this.
const MOST_FILES: usize = 100;
/// Expired entries alone are not worth a rewrite below this.
const LEAST_EXPIRED_BYTES: u64 = 64 << 10;
const RETRY_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Job {
    state: String,
    inputs: Vec<StateFile>,
    /// Whether no file is older than the inputs.
    is_bottom: bool,
    watermark: i64,
    output: FileId,
}

pub(super) async fn run(shared: Arc<Shared>) {
    let mut running = JoinSet::new();
    let mut started = 0;
    loop {
        tokio::select! {
            biased;
            _ = shared.lease.ended() => return,
            Some(finished) = running.join_next() => {
                if let Err(error) = finished.unwrap_or_else(|panic: tokio::task::JoinError| Err(panic.into())) {
                    // A successor's clean-up explains a missing file better than damage does.
                    let reason = shared.lease.ensure_held().and(shared.lease.ensure_highest().await);
                    shared.lease.end(reason.err().unwrap_or(error));
                    return;
                }
            }
            () = shared.compaction_due.notified() => {}
        }
        let mut commits = shared.commits.lock();
        while commits.compacting.len() < CONCURRENT_JOBS {
            let output = FileId::new(
                shared.lease.number,
                commits.next_batch_id(),
                &format!("merge {started}"),
            );
            let Some(job) = plan(&commits, output) else {
                break;
            };
            started += 1;
            commits.compacting.push(job.clone());
            running.spawn(compact(shared.clone(), job));
        }
    }
}

/// Waits until no state has too many files, which bounds the time and memory of a restore.
pub(super) async fn catch_up(shared: &Shared) {
    let is_behind = |commits: &CommitState| {
        commits
            .base
            .iter()
            .flat_map(|base| base.states.values())
            .any(|state| state.files.len() > MOST_FILES)
    };
    while is_behind(&shared.commits.lock()) {
        shared.compaction_due.notify_one();
        shared.compaction_done.notified().await;
    }
}

/// Fails only if the state can't be read, in which case no later checkpoint could be restored.
async fn compact(shared: Arc<Shared>, job: Job) -> Result<()> {
    let merged = match job.merge(&shared.store.objects).await {
        Ok(merged) => Some(merged),
        Err(error) if error.is_outage() => {
            tracing::warn!(%error, state = job.state, "compaction will be tried again");
            tokio::time::sleep(RETRY_AFTER).await;
            None
        }
        Err(error) => return Err(error),
    };
    let mut commits = shared.commits.lock();
    commits
        .compacting
        .retain(|other| other.output != job.output);
    if let Some(merged) = merged
        && let Some(state) = commits
            .base
            .as_mut()
            .and_then(|base| base.states.get_mut(&job.state))
    {
        job.replace_inputs(state, merged);
    }
    shared.compaction_done.notify_one();
    Ok(())
}

/// The next merge, for the state with the most files among those that need one.
fn plan(commits: &CommitState, output: FileId) -> Option<Job> {
    let is_busy = |file: &StateFile| {
        commits
            .compacting
            .iter()
            .any(|job| job.inputs.iter().any(|input| input.id == file.id))
    };
    let candidates = commits
        .base
        .iter()
        .flat_map(|base| &base.states)
        .filter_map(|(name, state)| {
            let first_idle = state
                .files
                .iter()
                .rposition(is_busy)
                .map_or(0, |busy| busy + 1);
            Some((
                name,
                state,
                cheapest_window(&state.files, first_to_merge(state, first_idle)?),
            ))
        });
    let (name, state, inputs) = candidates.max_by_key(|(_, state, _)| state.files.len())?;
    Some(Job {
        state: name.clone(),
        is_bottom: inputs.start == 0,
        inputs: state.files[inputs].to_vec(),
        watermark: state.watermark,
        output,
    })
}

fn cost(files: &[StateFile]) -> u64 {
    files.iter().map(|file| file.size_bytes() + FILE_COST).sum()
}

/// The oldest file, from `first_idle` on, that should be merged with all newer ones.
fn first_to_merge(state: &StateManifest, first_idle: usize) -> Option<usize> {
    let files = &state.files;
    let half_expired = files.iter().filter(|file| {
        file.median_expiry
            .is_some_and(|time| time <= state.watermark)
    });
    let expiring: u64 = half_expired.map(StateFile::size_bytes).sum();
    if first_idle == 0 && expiring >= LEAST_EXPIRED_BYTES.max(state.size_bytes() / 2) {
        return Some(0);
    }
    (first_idle..(files.len() + 1).saturating_sub(FEWEST_INPUTS)).find(|&index| {
        // Sooner for the oldest file, which keeps a restore near twice the state's size at worst.
        let growth = if index == 0 { 1 } else { GROWTH };
        cost(&files[index..=index]) * growth <= cost(&files[index + 1..])
    })
}

/// Too many files are merged in steps, the smallest first.
fn cheapest_window(files: &[StateFile], first: usize) -> Range<usize> {
    let len = MOST_INPUTS.min(files.len() - first);
    let start = (first..=files.len() - len)
        .min_by_key(|&start| cost(&files[start..start + len]))
        .unwrap_or(first);
    start..start + len
}

impl Job {
    pub fn file_ids(&self) -> impl Iterator<Item = FileId> {
        self.inputs.iter().map(|file| file.id).chain([self.output])
    }

    async fn merge(&self, objects: &Objects) -> Result<StateFile> {
        let mut merge = Merge::open(objects, &self.inputs, ALL_GROUPS).await?;
        let mut output = RunWriter::new(objects.clone(), self.output);
        while let Some(entry) = merge.next().await? {
            if !entry.is_expired(self.watermark) {
                output.push(entry).await?;
            } else if !self.is_bottom {
                // The key stays, to hide any older entry that expires later.
                output
                    .push(Entry {
                        value: &[],
                        ..entry
                    })
                    .await?;
            }
        }
        output.finish().await
    }

    /// Does nothing if the state was rewound or dropped since the job began.
    fn replace_inputs(&self, state: &mut StateManifest, merged: StateFile) {
        let position = state
            .files
            .windows(self.inputs.len())
            .position(|files| files == self.inputs);
        if let Some(start) = position
            .filter(|&start| state.watermark >= self.watermark && (start == 0 || !self.is_bottom))
        {
            state.files.splice(
                start..start + self.inputs.len(),
                Some(merged).filter(|file| file.entries > 0),
            );
        }
    }
}
