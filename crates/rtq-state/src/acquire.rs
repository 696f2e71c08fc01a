//! Takes the next claim of a location, and works out how long to wait for earlier holders.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::try_join_all;
use tokio::time::{Instant, sleep};

use crate::claim::{Claim, Lease};
use crate::layout::{claim_path, lease_path};
use crate::listing::{Holder, StoreListing};
use crate::objects::Objects;
use crate::{ClaimNumber, Claimant, Owner, Reset, Result, StateError, document};

/// What others wait for a lease, which allows for their clock running faster than the holder's.
const LEASE_WAIT: Duration = Duration::from_millis(10_100);
const LEASE_POLL: Duration = Duration::from_millis(250);

/// A claim that is in the store.
pub(crate) struct AcquiredClaim {
    pub number: ClaimNumber,
    /// When its write was sent, which is when its lease began.
    pub sent: Instant,
    /// From when no earlier holder can be writing.
    pub exclusive_from: Instant,
    pub listing: StoreListing,
}

pub(crate) async fn next_claim(
    objects: &Objects,
    claimant: &Claimant,
    reset: Option<Reset<'_>>,
) -> Result<AcquiredClaim> {
    let members: BTreeSet<_> = claimant.members.iter().cloned().collect();
    // The loop repeats only if another claim was stored first. The next listing then shows that one.
    loop {
        let listing = match reset {
            Some(reset) if reset.passes_damage => {
                StoreListing::read_despite_damage(objects).await?
            }
            _ => StoreListing::read(objects).await?,
        };
        let owner = listing.owner(objects).await?;
        let waits = listing
            .holders
            .iter()
            .map(|holder| wait_for(holder, &members, claimant));
        let mut wait = waits.max().unwrap_or_default();
        let highest = listing.holders.last();
        if let Some(holder) = highest
            && is_rival(objects, holder, owner.as_ref(), claimant)?
            && !holder.has_released()
        {
            await_stop(objects, holder).await?;
            wait = Duration::ZERO;
        }

        let number = highest.map_or(ClaimNumber(1), |holder| holder.number.next());
        let claim = Claim {
            owner: claimant.owner.clone(),
            roster_generation: claimant.roster_generation,
            members: members.clone(),
            former_uids: owner
                .map(|claim| claim.uids_lost_to(&claimant.owner))
                .unwrap_or_default(),
            nonce: uuid::Uuid::new_v4().to_string(),
            reset: reset.map(|reset| reset.id.to_owned()),
        };
        let sent = Instant::now();
        if objects
            .create(&claim_path(number), document::encode(&claim))
            .await?
        {
            return Ok(AcquiredClaim {
                number,
                sent,
                exclusive_from: Instant::now() + wait,
                listing,
            });
        }
    }
}

/// Returns once no holder can be writing, without taking a claim. It fails as `next_claim` would.
pub(crate) async fn await_no_holder(
    objects: &Objects,
    listing: &StoreListing,
    claimant: &Claimant,
) -> Result<()> {
    if let Some(highest) = listing.holders.last() {
        is_rival(
            objects,
            highest,
            listing.owner(objects).await?.as_ref(),
            claimant,
        )?;
    }
    let members = claimant.members.iter().cloned().collect();
    let writing = (listing.holders.iter()).filter(|it| !wait_for(it, &members, claimant).is_zero());
    try_join_all(writing.map(|holder| await_stop(objects, holder))).await?;
    Ok(())
}

/// Whether the holder is another copy of the query, which is not to be disturbed while it runs,
/// rather than an earlier attempt of this one. One whose claim is damaged may be.
fn is_rival(
    objects: &Objects,
    holder: &Holder,
    owner: Option<&Claim>,
    claimant: &Claimant,
) -> Result<bool> {
    if let Some(owner) = owner {
        owner.admit(objects, &claimant.owner)?;
    }
    let Some(claim) = &holder.claim else {
        return Ok(true);
    };
    if claim.owner.uid != claimant.owner.uid {
        return Ok(true);
    }
    if claim.roster_generation > claimant.roster_generation {
        return Err(StateError::StaleRoster {
            location: objects.location(),
            generation: claimant.roster_generation,
            newer: claim.roster_generation,
        });
    }
    let members = claimant.members.iter().cloned().collect();
    Ok(claim.roster_generation == claimant.roster_generation && claim.members != members)
}

/// Returns once the holder has released its lease or let it lapse, and fails if it renews it.
async fn await_stop(objects: &Objects, holder: &Holder) -> Result<()> {
    let lapses = Instant::now() + LEASE_WAIT;
    loop {
        sleep(LEASE_POLL).await;
        let asked = Instant::now();
        let lease: Option<Lease> =
            document::read_if_valid(objects, &lease_path(holder.number)).await?;
        if lease.as_ref().is_some_and(|lease| lease.released) {
            return Ok(());
        }
        if lease != holder.lease {
            let owner = holder.claim.as_ref().map(|claim| &claim.owner);
            return Err(StateError::InUse {
                location: objects.location(),
                owner: owner.map_or("query".to_owned(), Owner::full_name),
                uid: owner.map_or("unknown", |owner| &owner.uid).to_owned(),
            });
        }
        if asked >= lapses {
            return Ok(());
        }
    }
}

fn wait_for(holder: &Holder, members: &BTreeSet<String>, claimant: &Claimant) -> Duration {
    let theirs = holder.claim.as_ref().map(|claim| &claim.members);
    let has_dropped_it = |id| members.contains(id) || claimant.ended.contains(id);
    if holder.has_released() || theirs.is_some_and(|it| it.iter().all(has_dropped_it)) {
        Duration::ZERO
    } else if theirs.is_none_or(|it| it.is_disjoint(members)) {
        LEASE_WAIT
    } else {
        claimant.peer_grace.min(LEASE_WAIT)
    }
}
