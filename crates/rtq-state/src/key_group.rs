//! The fixed partitioning of keys that lets task counts change.

use twox_hash::XxHash64;

/// How many groups keys are hashed into. Part of the checkpoint format.
pub const KEY_GROUPS: u16 = 1024;

/// The group of an encoded shuffle key. Part of the checkpoint format: it must never change.
pub fn key_group(shuffle_key: &[u8]) -> u16 {
    (XxHash64::oneshot(0, shuffle_key) % u64::from(KEY_GROUPS)) as u16
}
