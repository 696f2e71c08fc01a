//! Finds the highest claim and the latest checkpoint, in time that doesn't grow with their number.

use futures::try_join;
use object_store::path::Path;
use serde::{Deserialize, Serialize};

use crate::claim::{Claim, Lease};
use crate::layout::{CHECKPOINTS, Record, claim_path, lease_path, started_path};
use crate::manifest::Retained;
use crate::objects::Objects;
use crate::{ClaimNumber, Manifest, Result, StateError, document};

/// A manifest can be cleaned up between a listing and its reading.
const ATTEMPTS: u32 = 5;

/// A claim's choice of base. From when it is stored, no manifest of an earlier claim can become
/// the latest, however late it lands.
#[derive(Serialize, Deserialize)]
pub(crate) struct Start {
    pub base: Option<Retained>,
}

pub(crate) struct Holder {
    pub number: ClaimNumber,
    pub claim: Claim,
    pub lease: Option<Lease>,
}

impl Holder {
    pub fn has_released(&self) -> bool {
        self.lease.as_ref().is_some_and(|lease| lease.released)
    }
}

pub(crate) struct Survey {
    /// Every claim that may still be writing, the highest last. A claim stores its start record
    /// only after waiting for those before it, so the list begins at the last one that has.
    pub holders: Vec<Holder>,
    pub started: bool,
}

impl Survey {
    pub async fn take(objects: &Objects) -> Result<Self> {
        let started = started_path();
        let (newest, started) = try_join!(newest_record(objects), objects.get(&started))?;
        let first = newest.map_or(ClaimNumber(1), |record| record.claim);
        let (holder, mut next) = try_join!(
            read_holder(objects, first),
            read_holder(objects, first.next())
        )?;
        let mut holders = Vec::new();
        match holder {
            Some(holder) => holders.push(holder),
            None if newest.is_some() => return Err(objects.missing(&claim_path(first))),
            // The location was new when the first of those reads was answered.
            None => next = None,
        }
        while let Some(holder) = next {
            next = read_holder(objects, holder.number.next()).await?;
            holders.push(holder);
        }
        Ok(Self {
            holders,
            started: started.is_some(),
        })
    }

    /// The latest checkpoint now, which must be as recent as any that the survey saw evidence of.
    pub async fn latest(&self, objects: &Objects) -> Result<Option<Manifest>> {
        let mut attempt = 1;
        loop {
            match self.latest_once(objects).await {
                Err(StateError::Missing { .. } | StateError::ManifestLost { .. })
                    if attempt < ATTEMPTS =>
                {
                    attempt += 1
                }
                result => return result,
            }
        }
    }

    async fn latest_once(&self, objects: &Objects) -> Result<Option<Manifest>> {
        let mut newest = newest_record(objects).await?;
        if let Some(start) = newest.filter(|record| record.batch_id.is_none()) {
            let Start { base } = document::require(objects, &start.path()).await?;
            newest = base.map(Retained::record);
        }
        if let Some((batch_id, witness)) = self.last_known_commit()
            && newest.and_then(|record| record.batch_id) < Some(batch_id)
        {
            return Err(StateError::ManifestLost {
                witness: objects.url(&witness),
                batch_id,
            });
        }
        match newest {
            Some(record) => document::require(objects, &record.path()).await.map(Some),
            None => Ok(None),
        }
    }

    fn last_known_commit(&self) -> Option<(u64, Path)> {
        let commit_of =
            |holder: &Holder| Some((holder.lease.as_ref()?.committed?, lease_path(holder.number)));
        let from_leases = self.holders.iter().filter_map(commit_of).max();
        from_leases.or_else(|| self.started.then(|| (0, started_path())))
    }
}

/// Retention keeps this folder small, unlike `claims/`, which is never listed.
async fn newest_record(objects: &Objects) -> Result<Option<Record>> {
    Ok(objects
        .list(CHECKPOINTS)
        .await?
        .iter()
        .filter_map(Record::parse)
        .max())
}

async fn read_holder(objects: &Objects, number: ClaimNumber) -> Result<Option<Holder>> {
    let (claim, lease) = (claim_path(number), lease_path(number));
    let (claim, lease) = try_join!(
        document::read(objects, &claim),
        document::read(objects, &lease)
    )?;
    Ok(claim.map(|claim| Holder {
        number,
        claim,
        lease,
    }))
}
