//! Finds the highest claim and the latest checkpoint, in time that doesn't grow with their number.

use futures::{join, try_join};
use object_store::path::Path;
use serde::{Deserialize, Serialize};

use crate::claim::{Claim, Lease};
use crate::layout::{CHECKPOINTS, Record, claim_path, lease_path, started_path};
use crate::manifest::Retained;
use crate::objects::Objects;
use crate::{ClaimNumber, Manifest, Result, StateError, document};

/// A manifest can be cleaned up between a listing and its reading.
const ATTEMPTS: u32 = 5;
/// How far back to look for the owner, past damaged claims.
const CLAIMS_SEARCHED: usize = 100;

/// A claim's choice of base. From when it is stored, no manifest of an earlier claim can become
/// the latest, however late it lands.
#[derive(Serialize, Deserialize)]
pub(crate) struct Start {
    pub base: Option<Retained>,
}

pub(crate) struct Holder {
    pub number: ClaimNumber,
    /// `None` if its file is damaged or gone.
    pub claim: Option<Claim>,
    pub lease: Option<Lease>,
    damage: Option<StateError>,
}

impl Holder {
    pub fn has_released(&self) -> bool {
        self.lease.as_ref().is_some_and(|lease| lease.released)
    }
}

pub(crate) struct StoreListing {
    /// Every claim that may still be writing, the highest last. A claim stores its start record
    /// only after waiting for those before it, so the list begins at the last one that has.
    pub holders: Vec<Holder>,
    pub started: bool,
    /// Of a claim or a lease.
    pub damage: Option<StateError>,
}

impl StoreListing {
    pub async fn read(objects: &Objects) -> Result<Self> {
        let listing = Self::read_despite_damage(objects).await?;
        listing.damage.clone().map_or(Ok(listing), Err)
    }

    pub async fn read_despite_damage(objects: &Objects) -> Result<Self> {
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
            None if newest.is_some() => holders.push(Holder {
                number: first,
                claim: None,
                lease: document::read_if_valid(objects, &lease_path(first)).await?,
                damage: Some(objects.missing(&claim_path(first))),
            }),
            // The location was new when the first of those reads was answered.
            None => next = None,
        }
        while let Some(holder) = next {
            next = read_holder(objects, holder.number.next()).await?;
            holders.push(holder);
        }
        Ok(Self {
            damage: holders.iter().find_map(|holder| holder.damage.clone()),
            holders,
            started: started.is_some(),
        })
    }

    /// The highest claim that can be read, which says whose the location is.
    pub async fn owner(&self, objects: &Objects) -> Result<Option<Claim>> {
        if let Some(claim) = self.holders.iter().rev().find_map(|it| it.claim.as_ref()) {
            return Ok(Some(claim.clone()));
        }
        let first = self.holders.first().map_or(0, |holder| holder.number.0);
        for number in (1..first).rev().take(CLAIMS_SEARCHED) {
            let claim = document::read_if_valid(objects, &claim_path(ClaimNumber(number))).await?;
            if claim.is_some() {
                return Ok(claim);
            }
        }
        Ok(None)
    }

    /// The last commit that each lease tells of.
    pub fn commits(&self) -> impl Iterator<Item = (u64, ClaimNumber)> {
        (self.holders.iter()).filter_map(|it| Some((it.lease.as_ref()?.committed?, it.number)))
    }

    /// The latest checkpoint now, which must be as recent as any that the listing saw evidence of.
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
        let from_leases = (self.commits().max()).map(|(id, claim)| (id, lease_path(claim)));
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
    let (claim, lease) = join!(
        document::read(objects, &claim),
        document::read(objects, &lease)
    );
    let errors = || claim.as_ref().err().into_iter().chain(lease.as_ref().err());
    if let Some(error) = errors().find(|error| !error.is_damage()) {
        return Err(error.clone());
    }
    let (damage, exists) = (errors().next().cloned(), !matches!(claim, Ok(None)));
    Ok(exists.then(|| Holder {
        number,
        claim: claim.ok().flatten(),
        lease: lease.ok().flatten(),
        damage,
    }))
}
