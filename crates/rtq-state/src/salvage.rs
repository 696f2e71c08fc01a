//! Finds the newest valid checkpoint of a location whose latest files may be damaged.

use jiff::Timestamp;

use crate::claim::Claim;
use crate::layout::{CHECKPOINTS, Record, claim_path};
use crate::listing::{Start, StoreListing};
use crate::manifest::Retained;
use crate::objects::Objects;
use crate::{Manifest, Result, StateError, document};

/// What can be read of a location.
#[derive(Debug)]
pub struct Salvage {
    /// The newest manifest that is valid. Without `damage`, it is the latest.
    pub newest: Option<Manifest>,
    /// Why a start would fail.
    pub damage: Option<StateError>,
    /// The id of the reset that the lost checkpoint was committed under, which it had thus applied.
    pub lost_reset: Option<String>,
    /// The latest checkpoint, if that is not `newest`.
    pub(crate) lost: Option<Retained>,
}

impl Salvage {
    pub(crate) async fn of(objects: &Objects, listing: &StoreListing) -> Result<Self> {
        let mut salvage = Self {
            newest: None,
            damage: listing.damage.clone(),
            lost_reset: None,
            lost: None,
        };
        match listing.latest(objects).await {
            Ok(latest) => salvage.newest = latest,
            Err(error) if error.is_damage() => {
                salvage.damage = Some(error);
                salvage.search(objects, listing).await?;
            }
            Err(error) => return Err(error),
        }
        Ok(salvage)
    }

    async fn search(&mut self, objects: &Objects, listing: &StoreListing) -> Result<()> {
        let paths = objects.list(CHECKPOINTS).await?;
        let mut records: Vec<_> = paths.iter().filter_map(Record::parse).collect();
        records.sort_unstable();
        let mut committed: Vec<_> = listing.commits().collect();
        while self.newest.is_none()
            && let Some(record) = records.pop()
        {
            let path = record.path();
            if let Some(batch_id) = record.batch_id {
                committed.push((batch_id, record.claim));
                self.newest = document::read_if_valid(objects, &path).await?;
            } else if let Some(Start { base }) = document::read_if_valid(objects, &path).await? {
                // Any manifest between the two landed late, and never counted.
                records.retain(|&record| Some(record) <= base.map(Retained::record));
                committed.extend(base.map(|base| (base.batch_id, base.claim)));
            }
        }
        let valid = self.newest.as_ref().map(|it| it.batch_id);
        let lost = committed.into_iter().max();
        if let Some((batch_id, claim)) = lost.filter(|&(batch_id, _)| Some(batch_id) > valid) {
            let holder: Option<Claim> =
                document::read_if_valid(objects, &claim_path(claim)).await?;
            self.lost_reset = holder.and_then(|holder| holder.reset);
            self.lost = Some(Retained {
                claim,
                batch_id,
                time: Timestamp::UNIX_EPOCH,
            });
        }
        Ok(())
    }
}
