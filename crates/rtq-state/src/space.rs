//! Frees a full volume, which has no room for the claim and the commit that a clean-up follows.

use std::collections::HashSet;

use bytes::Bytes;

use crate::layout::{
    CHECKPOINTS, CLAIMS, FileId, LEASES, Record, STATE, claim_of, space_probe_path,
};
use crate::listing::StoreListing;
use crate::writer::{DELETIONS_AT_ONCE, files_of, remove_drafts, thin};
use crate::{Claimant, Manifest, Result, Salvage, Settings, StateError, Store, acquire};

/// Enough for a claim, its lease, its start record and a manifest.
const BYTES_TO_START: usize = 256 << 10;
/// Each takes a synced write, and this many free far more than a start needs.
const MOST_CLAIMS_EMPTIED: usize = 1000;

impl Store {
    /// Whether it is on a volume with no room to start, or for a copy of the latest checkpoint.
    pub async fn is_nearly_full(&self) -> bool {
        if self.folder.is_none() {
            return false;
        }
        let newest = self.salvage().await.ok().and_then(|it| it.newest);
        let needed = newest.map_or(0, |it| it.size_bytes());
        if self.free_bytes().await < needed {
            return true;
        }
        // Unlike the volume's own figures, a write also shows a quota.
        let probe = space_probe_path();
        let written = self
            .objects
            .put(&probe, vec![0; BYTES_TO_START].into())
            .await;
        if let Err(error) = self.objects.delete(&[probe]).await {
            tracing::debug!(%error, "the probe is left to the next start");
        }
        matches!(written, Err(StateError::Full { .. }))
    }

    /// As many as there can be, if the store doesn't say.
    pub(crate) async fn free_bytes(&self) -> u64 {
        let folder = self.folder.clone();
        let free = tokio::task::spawn_blocking(|| {
            let volume = rustix::fs::statvfs(folder?).ok()?;
            (volume.f_blocks > 0).then(|| volume.f_bavail.saturating_mul(volume.f_frsize))
        });
        free.await.ok().flatten().unwrap_or(u64::MAX)
    }

    /// Deletes the checkpoints that are past `retain`, but for those that `keep` names given the
    /// newest, and all that failed attempts have left. It needs no free space. It waits as a claim
    /// would, and does nothing while a holder renews its lease.
    pub async fn make_room(
        &self,
        claimant: &Claimant,
        settings: Settings,
        keep: impl Fn(&Manifest) -> Vec<u64>,
    ) -> Result<()> {
        let objects = &self.objects;
        let listing = StoreListing::read_despite_damage(objects).await?;
        let (Some(first), Some(last)) = (listing.holders.first(), listing.holders.last()) else {
            return Ok(());
        };
        match acquire::await_no_holder(objects, &listing, claimant).await {
            Err(StateError::InUse { .. }) => return Ok(()),
            result => result?,
        }
        let newest = Salvage::of(objects, &listing).await?.newest;
        // What a later claim uses is in its base, or has its own number.
        if newest.as_ref().is_some_and(|it| it.claim > last.number) {
            return Ok(());
        }
        let mut kept = Vec::new();
        if let Some(newest) = &newest {
            let wanted = [keep(newest), vec![newest.batch_id]].concat();
            let retained = thin(&newest.retained(), (self.clock)(), settings.retain, &wanted);
            kept.extend(retained.into_iter().map(|it| it.record()));
        }
        let mut in_use = HashSet::new();
        for &record in &kept {
            in_use.extend(files_of(objects, record).await?.1);
        }

        // Manifests go first, so that one that is there can be restored.
        let mut garbage = objects.list(CHECKPOINTS).await?;
        garbage.retain(|path| {
            Record::parse(path).is_some_and(|record| match record.batch_id {
                Some(_) => Some(&record) < kept.last() && !kept.contains(&record),
                None => record.claim < first.number,
            })
        });
        garbage.extend((objects.list(STATE).await?.into_iter()).filter(|path| {
            FileId::parse(path).is_some_and(|id| id.claim <= last.number && !in_use.contains(&id))
        }));
        // A listing reads neither, and the fence needs only a claim's name.
        let is_obsolete = |path: &_| {
            let newest = newest.as_ref().map(|it| it.claim);
            claim_of(path).is_some_and(|claim| claim < first.number && Some(claim) != newest)
        };
        garbage.extend(objects.list(LEASES).await?.into_iter().filter(is_obsolete));
        for paths in garbage.chunks(DELETIONS_AT_ONCE) {
            objects.delete(paths).await?;
        }
        if let Some(folder) = self.folder.clone() {
            let next = last.number.next();
            tokio::task::spawn_blocking(move || remove_drafts(&folder, next)).await?;
        }
        let claims = objects.list_up_to(&CLAIMS.into(), usize::MAX).await?;
        let obsolete = (claims.iter()).filter(|it| it.size > 0 && is_obsolete(&it.location));
        let obsolete: Vec<_> = obsolete.take(MOST_CLAIMS_EMPTIED).collect();
        for claim in obsolete {
            objects.put(&claim.location, Bytes::new()).await?;
        }
        let (location, files) = (objects.location(), garbage.len());
        tracing::warn!(
            "{location} is nearly full; deleted {files} files that no retained checkpoint needs"
        );
        Ok(())
    }
}
