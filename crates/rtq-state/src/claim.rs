//! Claims and leases as they are stored, and who may follow a claim.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::objects::Objects;
use crate::{Result, StateError};

/// How long after sending a successful renewal its holder may write.
pub const LEASE: Duration = Duration::from_secs(10);
const FORMER_UIDS: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

impl Owner {
    pub(crate) fn full_name(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }
}

#[derive(Clone, Debug)]
pub struct Claimant {
    pub owner: Owner,
    pub roster_generation: u64,
    /// The workers of this attempt. Each must have dropped any earlier attempt of its own.
    pub members: Vec<String>,
    /// Workers of earlier attempts whose processes are known to have ended.
    pub ended: Vec<String>,
    /// How long a worker can go on after one of its peers has left.
    pub peer_grace: Duration,
}

/// The reset in a claimant's spec.
#[derive(Clone, Copy, Debug)]
pub struct Reset<'a> {
    pub id: &'a str,
    /// Whether to start even if the latest checkpoint, or a claim or a lease, can't be read. The
    /// base is then the newest valid checkpoint, until the reset replaces it.
    pub passes_damage: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Claim {
    pub owner: Owner,
    pub roster_generation: u64,
    pub members: BTreeSet<String>,
    /// Those that lost the location, and may not take it back.
    pub former_uids: Vec<String>,
    /// Lets the writer know its own claim when it reads one back.
    pub nonce: String,
    /// The id of its reset, which tells an old reset from a new one when no manifest can.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reset: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Lease {
    pub renewal: u64,
    pub released: bool,
    /// The holder's last commit, which shows when the latest manifest has been deleted.
    pub committed: Option<u64>,
}

impl Claim {
    /// Refuses an owner that can never follow this claim.
    pub fn admit(&self, objects: &Objects, owner: &Owner) -> Result<()> {
        let location = objects.location();
        let holder = self.owner.full_name();
        if holder != owner.full_name() {
            return Err(StateError::OwnedByAnother {
                location,
                owner: holder,
            });
        }
        if self.former_uids.contains(&owner.uid) {
            return Err(StateError::Superseded {
                location,
                owner: holder,
                uid: self.owner.uid.clone(),
            });
        }
        Ok(())
    }

    pub fn uids_lost_to(&self, successor: &Owner) -> Vec<String> {
        let mut uids = self.former_uids.clone();
        if self.owner.uid != successor.uid {
            uids.push(self.owner.uid.clone());
        }
        uids.split_off(uids.len().saturating_sub(FORMER_UIDS))
    }
}
