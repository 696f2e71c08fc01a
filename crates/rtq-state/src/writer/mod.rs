//! The checkpoint writer: the holder of a location's claim, and the only one that commits, compacts and deletes.

mod cleanup;
mod compaction;
mod lease;
mod retention;
mod rewrite;
mod shrink;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;

pub(crate) use self::cleanup::{DELETIONS_AT_ONCE, files_of, remove_drafts};
use self::lease::LeaseKeeper;
pub(crate) use self::retention::thin;
use crate::layout::{FileId, Record, started_path};
use crate::listing::Start;
use crate::manifest::Retained;
use crate::run::{Merge, RunWriter};
use crate::{
    ClaimNumber, Claimant, Commit, KEY_GROUPS, Manifest, Reset, Result, Salvage, StateError,
    StateManifest, Store, acquire, document,
};

const ALL_GROUPS: &[bool] = &[true; KEY_GROUPS as usize];
/// A run too short for the background clean-up gets this long for one as it stops.
const LAST_CLEANUP: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// How far back checkpoints are kept. The latest is always kept.
    pub retain: Duration,
}

/// A held claim. Its background work ends when it is dropped.
pub struct CheckpointWriter {
    shared: Arc<Shared>,
    tasks: JoinSet<()>,
}

struct Shared {
    store: Store,
    settings: Settings,
    lease: LeaseKeeper,
    commits: Mutex<CommitState>,
    compaction_due: Notify,
    compaction_done: Notify,
    cleanup_due: Notify,
}

/// Everything that keeps a file alive. A file of this claim or an earlier one that is not
/// reachable from here, and is not for a future batch, can never be referred to again.
#[derive(Default)]
struct CommitState {
    /// What the next commit builds on: the last one, with the compactions since.
    base: Option<Manifest>,
    /// As of the last commit that counts, which comes last.
    retained: Vec<Retained>,
    /// The batch id of a damaged latest checkpoint, until a commit follows it.
    lost: Option<u64>,
    /// The batch id of a checkpoint that is retained whatever its age.
    pinned: Option<u64>,
    /// Stays set if its commit fails or is cancelled, since the manifest may yet land.
    committing: Option<Manifest>,
    compacting: Vec<compaction::Job>,
    /// Whether the next commit is to wait for a clean-up, before anything else takes up room.
    needs_space: bool,
    /// Whether the location's `started` marker is known to exist.
    started: bool,
}

impl CommitState {
    fn next_batch_id(&self) -> u64 {
        let last = self.retained.last().map(|last| last.batch_id);
        last.max(self.lost).map_or(0, |last| last + 1)
    }
}

impl Store {
    /// Takes the next claim, and returns once no earlier holder can be writing.
    pub async fn claim(&self, claimant: Claimant, settings: Settings) -> Result<CheckpointWriter> {
        CheckpointWriter::begin(self.clone(), &claimant, settings, None).await
    }

    /// As `claim`, for a query whose spec has a reset.
    pub async fn claim_with_reset(
        &self,
        claimant: Claimant,
        settings: Settings,
        reset: Reset<'_>,
    ) -> Result<CheckpointWriter> {
        CheckpointWriter::begin(self.clone(), &claimant, settings, Some(reset)).await
    }
}

impl CheckpointWriter {
    async fn begin(
        store: Store,
        claimant: &Claimant,
        settings: Settings,
        reset: Option<Reset<'_>>,
    ) -> Result<Self> {
        let objects = store.objects.clone();
        let acquired = acquire::next_claim(&objects, claimant, reset).await?;
        let shared = Arc::new(Shared {
            lease: LeaseKeeper::new(objects.clone(), acquired.number, acquired.sent),
            store,
            settings,
            commits: Mutex::default(),
            compaction_due: Notify::new(),
            compaction_done: Notify::new(),
            cleanup_due: Notify::new(),
        });
        let mut writer = Self {
            shared: shared.clone(),
            tasks: JoinSet::new(),
        };
        let renewing = shared.clone();
        writer
            .tasks
            .spawn(async move { renewing.lease.keep().await });
        if acquired.exclusive_from > tokio::time::Instant::now() {
            shared
                .lease
                .during(tokio::time::sleep_until(acquired.exclusive_from))
                .await?;
        }

        // Read after the claim, so that it includes every commit that an earlier holder was told of.
        let (base, lost) = match reset {
            Some(reset) if reset.passes_damage => {
                let salvage = Salvage::of(&objects, &acquired.listing).await?;
                (salvage.newest, salvage.lost)
            }
            _ => (acquired.listing.latest(&objects).await?, None),
        };
        let retained = base.as_ref().map(Manifest::retained).unwrap_or_default();
        let start = Record {
            claim: acquired.number,
            batch_id: None,
        };
        shared
            .publish(
                start,
                &Start {
                    // The damage stays in sight until the reset is committed.
                    base: lost.or(retained.last().copied()),
                },
            )
            .await?;
        shared.lease.ensure_held()?;
        *shared.commits.lock() = CommitState {
            base,
            retained,
            lost: lost.map(|lost| lost.batch_id),
            started: acquired.listing.started,
            ..CommitState::default()
        };

        writer.tasks.spawn(compaction::run(shared.clone()));
        writer.tasks.spawn(cleanup::run(shared));
        Ok(writer)
    }

    pub fn number(&self) -> ClaimNumber {
        self.shared.lease.number
    }

    /// The checkpoint to restore. Its files stay until the first commit.
    pub fn base(&self) -> Option<Manifest> {
        self.shared.commits.lock().base.clone()
    }

    /// The id of the next commit: 0 in a new location, then one more than the last.
    pub fn next_batch_id(&self) -> u64 {
        self.shared.commits.lock().next_batch_id()
    }

    /// Until when the query may write anywhere. It drops to the present when the claim is lost.
    pub fn lease(&self) -> watch::Receiver<std::time::Instant> {
        self.shared.lease.deadline()
    }

    /// Resolves, with the reason, once this writer can no longer commit.
    pub async fn lost(&self) -> StateError {
        self.shared.lease.ended().await
    }

    /// Has the following commits keep a checkpoint that is still retained, whatever its age.
    pub fn pin(&self, batch_id: Option<u64>) {
        self.shared.commits.lock().pinned = batch_id;
    }

    /// Makes a retained checkpoint the base. Ids keep growing, and later checkpoints stay listed.
    pub async fn rewind(&self, manifest: Manifest) -> Result<()> {
        let mut commits = self.shared.commits.lock();
        let wanted = Record {
            claim: manifest.claim,
            batch_id: Some(manifest.batch_id),
        };
        if !commits
            .retained
            .iter()
            .any(|checkpoint| checkpoint.record() == wanted)
        {
            let location = self.shared.store.objects.location();
            return Err(StateError::NoSuchCheckpoint {
                location,
                batch_id: manifest.batch_id,
            });
        }
        commits.base = Some(manifest);
        Ok(())
    }

    /// Copies another location's checkpoint, or else its latest, in as the base. It is only read.
    pub async fn import(&self, other: &Store, batch_id: Option<u64>) -> Result<()> {
        let nothing = || StateError::NothingToImport {
            location: other.objects.location(),
        };
        let mut manifest = match batch_id {
            Some(batch_id) => other.manifest(batch_id).await?,
            None => other.latest().await?.ok_or_else(nothing)?,
        };
        for (name, state) in &mut manifest.states {
            let origin = format!("import {:?} {} {name}", other.objects, manifest.batch_id);
            let id = FileId::new(self.number(), self.next_batch_id(), &origin);
            let mut copy = RunWriter::new(self.shared.store.objects.clone(), id);
            let mut merge = Merge::open(&other.objects, &state.files, ALL_GROUPS).await?;
            while let Some(entry) = merge.next().await? {
                if !entry.is_expired(state.watermark) {
                    copy.push(entry).await?;
                }
            }
            state.files = vec![copy.finish().await?];
        }
        self.shared.commits.lock().base = Some(manifest);
        Ok(())
    }

    /// For a nearly full volume: drops replaced entries from the base as far as there is room to,
    /// and has the next commit wait for a clean-up.
    pub async fn shrink(&self) -> Result<()> {
        self.shared.lease.during(shrink::run(&self.shared)).await?
    }

    /// Removes a state from the base, watermark and all.
    pub fn drop_state(&self, name: &str) {
        if let Some(base) = &mut self.shared.commits.lock().base {
            base.states.remove(name);
        }
    }

    /// Commits the checkpoint `next_batch_id()`. An error ends the writer, and leaves it to the
    /// next claim to find out whether the checkpoint landed.
    pub async fn commit(&self, commit: Commit) -> Result<Manifest> {
        self.try_commit(commit)
            .await
            .map_err(|error| self.shared.lease.end(error))
    }

    /// Gives the claim up, so that a successor needn't wait. Every worker must have stopped writing.
    pub async fn release(&self) -> Result<()> {
        if let Ok(Err(error)) = tokio::time::timeout(
            LAST_CLEANUP,
            cleanup::Sweeper::default().sweep(&self.shared),
        )
        .await
        {
            tracing::debug!(%error, "the last clean-up is left to the next run");
        }
        self.shared.lease.release().await
    }

    async fn try_commit(&self, commit: Commit) -> Result<Manifest> {
        let shared = &self.shared;
        shared.lease.during(compaction::catch_up(shared)).await?;
        let manifest = shared.prepare(&commit)?;
        let record = Record {
            claim: manifest.claim,
            batch_id: Some(manifest.batch_id),
        };
        shared.publish(record, &manifest).await?;
        if !shared.commits.lock().started {
            shared
                .store
                .objects
                .create(&started_path(), document::encode(&()))
                .await?;
        }

        let needs_space = {
            let mut commits = shared.commits.lock();
            // Applied afresh, as a compaction may have finished in the meantime.
            let states = apply(commits.base.as_ref(), &commit);
            commits.base = Some(Manifest {
                states,
                ..manifest.clone()
            });
            commits.retained = manifest.retained();
            commits.lost = None;
            commits.committing = None;
            commits.started = true;
            std::mem::take(&mut commits.needs_space)
        };
        shared.lease.note_commit(manifest.batch_id);
        if needs_space {
            cleanup::Sweeper::default().sweep(shared).await?;
        }
        shared.compaction_due.notify_one();
        shared.cleanup_due.notify_one();
        Ok(manifest)
    }
}

impl Drop for CheckpointWriter {
    fn drop(&mut self) {
        self.shared.lease.give_up();
    }
}

impl std::fmt::Debug for CheckpointWriter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "claim {} on {:?}",
            self.number(),
            self.shared.store.objects
        )
    }
}

impl Shared {
    fn prepare(&self, commit: &Commit) -> Result<Manifest> {
        self.lease.ensure_held()?;
        let mut commits = self.commits.lock();
        let (claim, batch_id, time) = (
            self.lease.number,
            commits.next_batch_id(),
            (self.store.clock)(),
        );
        let misuse = |cause: &str| {
            Err(StateError::Internal {
                cause: format!("checkpoint {batch_id} {cause}"),
            })
        };
        if commits.committing.is_some() {
            return misuse("is already being committed");
        }
        // Any other file may have been cleaned up.
        let mut new_files = commit.states.values().flat_map(|update| &update.new_files);
        if new_files.any(|file| file.id.claim != claim || file.id.batch_id < batch_id) {
            return misuse("names a file that was uploaded for an earlier one");
        }
        let manifest = Manifest {
            batch_id,
            claim,
            time,
            meta: commit.meta.clone(),
            states: apply(commits.base.as_ref(), commit),
            earlier: thin(
                &commits.retained,
                time,
                self.settings.retain,
                commits.pinned.as_slice(),
            ),
        };
        commits.committing = Some(manifest.clone());
        Ok(manifest)
    }

    /// Stores a record, which counts if the claim is still the highest afterwards: every
    /// successor then lists the records later, and sees it.
    async fn publish(&self, record: Record, content: &impl serde::Serialize) -> Result<()> {
        let objects = &self.store.objects;
        if !objects
            .create(&record.path(), document::encode(content))
            .await?
        {
            return Err(objects.corrupt(
                &record.path(),
                "something other than the claim's holder wrote it",
            ));
        }
        self.lease.ensure_highest().await
    }
}

fn apply(base: Option<&Manifest>, commit: &Commit) -> BTreeMap<String, StateManifest> {
    let states = commit.states.iter().map(|(name, update)| {
        let before = base.and_then(|base| base.states.get(name));
        let files = before
            .iter()
            .flat_map(|state| &state.files)
            .chain(&update.new_files);
        let state = StateManifest {
            files: files.filter(|file| file.entries > 0).cloned().collect(),
            watermark: before
                .map_or(i64::MIN, |state| state.watermark)
                .max(update.watermark),
        };
        (name.clone(), state)
    });
    states.collect()
}
