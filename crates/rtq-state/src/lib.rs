//! Keyed state and its checkpoints. Knows nothing of SQL or Kafka.
//!
//! ```text
//! KeyedState ─ take_changes ─▶ Changes ─ Store::upload ─▶ StateFile ─ Session::commit ─▶ Manifest
//!     ▲                                                   (compacted and cleaned up          │
//!     │                                                    by the Session)                   │
//!     └─────────────────────────── restore ◀─ Store::read ◀──────────────────────────────────┘
//! ```
//!
//! Any worker may upload and read. Only the holder of the highest claim, a [`Session`], commits
//! and, except on a full volume, deletes. `docs/internals/checkpoint-format.md` describes the files and why
//! the protocol is safe.

mod azure;
mod changes;
mod claim;
mod document;
mod environment;
mod error;
mod head;
mod key_group;
mod keyed;
mod layout;
mod location;
mod manifest;
mod object;
mod objects;
mod ordered;
mod rotating;
mod run;
mod salvage;
mod session;
mod space;
mod store;

pub use changes::Changes;
pub use claim::{ClaimNumber, Claimant, LEASE, Owner, Reset};
pub use error::{Result, StateError};
pub use key_group::{KEY_GROUPS, key_group};
pub use keyed::{HeapSize, KeyedState, Slot};
pub use manifest::{Commit, Manifest, StateFile, StateManifest, StateUpdate};
pub use object::{Listed, Object, open_object};
pub use ordered::{OrderedKey, OrderedState};
pub use run::Entry;
pub use salvage::Salvage;
pub use session::{Session, Settings};
pub use store::{Clock, Store};
