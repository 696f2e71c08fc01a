//! Deletes what no retained checkpoint uses and no future one can.
//!
//! Names are never reused, and a successor builds on this holder's last commit or a later one. So
//! garbage stays garbage, and a deletion is harmless however late it reaches the store.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream, try_join};

use super::Shared;
use crate::layout::{CHECKPOINTS, FileId, Record, STATE};
use crate::objects::Objects;
use crate::store::CONCURRENT_READS;
use crate::{ClaimNumber, Manifest, Result, StateError, document};

/// A sweep lists the store, so it follows a commit only this often.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
pub(crate) const DELETIONS_AT_ONCE: usize = 100;

pub(super) async fn run(shared: Arc<Shared>) {
    if let Some(folder) = shared.store.folder.clone() {
        let own = shared.lease.number;
        tokio::task::spawn_blocking(move || remove_drafts(&folder, own));
    }
    let mut sweeper = Sweeper::default();
    loop {
        shared.cleanup_due.notified().await;
        match shared.lease.during(sweeper.sweep(&shared)).await {
            Ok(Ok(())) => {}
            Ok(Err(error)) => {
                tracing::warn!(%error, "old checkpoints are left for the next clean-up")
            }
            Err(_) => return,
        }
        tokio::time::sleep(shared.settings.retain.min(LONGEST_PAUSE)).await;
    }
}

#[derive(Default)]
pub(super) struct Sweeper {
    /// The files of each retained checkpoint, so that a manifest is read once.
    files: HashMap<Record, Vec<FileId>>,
}

impl Sweeper {
    pub async fn sweep(&mut self, shared: &Shared) -> Result<()> {
        shared.lease.ensure_held()?;
        let objects = &shared.store.objects;
        // Listed before the commit state is read, so that it knows of every file in the listing.
        let (records, parts) = try_join!(objects.list(CHECKPOINTS), objects.list(STATE))?;
        let (retained, mut in_use, next_batch_id) = {
            let commits = shared.commits.lock();
            // Until a reset is committed, the user may yet put the damaged manifest back.
            if commits.lost.is_some() {
                return Ok(());
            }
            let retained: Vec<_> = commits
                .retained
                .iter()
                .map(|checkpoint| checkpoint.record())
                .collect();
            let manifests = commits.base.iter().chain(&commits.committing);
            let compacting = commits.compacting.iter().flat_map(|job| job.file_ids());
            let in_use: HashSet<_> = manifests
                .flat_map(Manifest::file_ids)
                .chain(compacting)
                .collect();
            (retained, in_use, commits.next_batch_id())
        };
        self.learn(objects, &retained).await?;
        in_use.extend(self.files.values().flatten());

        let own = shared.lease.number;
        let is_past = |claim, batch_id| (claim, batch_id) < (own, next_batch_id);
        let old_records = records.into_iter().filter(|path| {
            Record::parse(path).is_some_and(|record| match record.batch_id {
                Some(batch_id) => {
                    is_past(record.claim, batch_id) && !self.files.contains_key(&record)
                }
                None => record.claim < own,
            })
        });
        let old_parts = parts.into_iter().filter(|path| {
            FileId::parse(path)
                .is_some_and(|id| is_past(id.claim, id.batch_id) && !in_use.contains(&id))
        });
        let garbage: Vec<_> = old_records.chain(old_parts).collect();
        for paths in garbage.chunks(DELETIONS_AT_ONCE) {
            shared.lease.ensure_highest().await?;
            shared.lease.ensure_held()?;
            objects.delete(paths).await?;
        }
        Ok(())
    }

    async fn learn(&mut self, objects: &Objects, retained: &[Record]) -> Result<()> {
        self.files.retain(|record, _| retained.contains(record));
        let unknown: Vec<_> = retained
            .iter()
            .copied()
            .filter(|record| !self.files.contains_key(record))
            .collect();
        let mut reads = stream::iter(unknown)
            .map(|record| files_of(objects, record))
            .buffer_unordered(CONCURRENT_READS);
        while let Some((record, files)) = reads.try_next().await? {
            self.files.insert(record, files);
        }
        Ok(())
    }
}

pub(crate) async fn files_of(objects: &Objects, record: Record) -> Result<(Record, Vec<FileId>)> {
    match document::require::<Manifest>(objects, &record.path()).await {
        Ok(manifest) => Ok((record, manifest.file_ids().collect())),
        // It can't be restored anyway, and must not stop the clean-up for as long as it is retained.
        Err(error @ (StateError::Missing { .. } | StateError::Corrupt { .. })) => {
            tracing::warn!(%error, "a retained checkpoint can't be read");
            Ok((record, Vec::new()))
        }
        Err(error) => Err(error),
    }
}

/// On a volume a file is written as `NAME#N` and then renamed. A killed writer leaves that draft,
/// which the object store neither lists nor deletes.
pub(crate) fn remove_drafts(folder: &std::path::Path, own: ClaimNumber) {
    for kind in [CHECKPOINTS, STATE] {
        for file in std::fs::read_dir(folder.join(kind))
            .into_iter()
            .flatten()
            .flatten()
        {
            let name = file.file_name();
            let claim = name.to_str().and_then(|name| {
                let path = format!("{kind}/{}", name.split_once('#')?.0).into();
                Record::parse(&path)
                    .map(|record| record.claim)
                    .or(FileId::parse(&path).map(|id| id.claim))
            });
            if claim.is_some_and(|claim| claim < own)
                && let Err(error) = std::fs::remove_file(file.path())
            {
                tracing::warn!(%error, "an unfinished file is left for the next run");
            }
        }
    }
}
