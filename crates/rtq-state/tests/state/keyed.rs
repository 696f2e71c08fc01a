//! The in-memory state against a plain map.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rtq_state::{Entry, KeyedState, NEVER, StateError, Timer, key_group};

use crate::backends::Location;
use crate::query::*;

#[tokio::test(start_paused = true)]
async fn inserts_updates_and_evictions_match_a_map_and_so_do_their_checkpoints() {
    let mut rng = StdRng::seed_from_u64(1);
    let store = Location::memory().store;
    let writer = start(&store, LATEST_ONLY).await;
    let mut state = KeyedState::<Vec<u8>>::default();
    let mut model = BTreeMap::<(u16, Vec<u8>), (i64, Vec<u8>)>::new();

    for watermark in 0..40 {
        for _ in 0..400 {
            // Keys of both inline and boxed lengths, and equal keys in different groups.
            let key = vec![rng.random_range(0..40); rng.random_range(0..40)];
            let (group, byte) = (rng.random_range(0..3), rng.random());
            let known = model.get_mut(&(group, key.clone()));
            assert_eq!(
                state.find(group, &key).map(|slot| state.get(slot)),
                known.as_ref().map(|(_, value)| value)
            );
            if let (Some(slot), Some((_, value))) = (state.find(group, &key), known) {
                assert_eq!(state.key(slot), key);
                state.update(slot, |value| value.push(byte));
                value.push(byte);
            } else {
                let expires_at = if rng.random_bool(0.2) {
                    i64::MAX
                } else {
                    watermark + rng.random_range(0..6)
                };
                state.put(group, &key, Timer::Expire(expires_at), vec![byte]);
                model.insert((group, key), (expires_at, vec![byte]));
            }
        }
        state.expire(watermark);
        model.retain(|_, (expires_at, _)| *expires_at > watermark);
        assert_eq!(state.len(), model.len());
        if watermark % 3 != 0 {
            continue;
        }

        let changes = state.take_changes(|value, out| out.extend(value));
        let file = upload(&store, &writer, 0, changes).await.unwrap();
        let manifest = writer
            .commit(commit_of(vec![file], watermark))
            .await
            .unwrap();
        let mut stored = BTreeMap::new();
        let visit = |entry: Entry| {
            stored.insert(
                (entry.group, entry.key.to_vec()),
                (entry.expires_at, entry.value.to_vec()),
            );
            Ok::<_, StateError>(())
        };
        store
            .read(&manifest.states[STATE], ALL_GROUPS, visit)
            .await
            .unwrap();
        assert!(
            stored == model,
            "the checkpoint at watermark {watermark} differs"
        );
    }
}

#[test]
fn changes_hold_only_what_was_touched_since_the_last_ones() {
    let mut state = KeyedState::default();
    let slots: Vec<_> = (0..1000u64)
        .map(|key| {
            let entry = Entry {
                group: 0,
                key: &key.to_be_bytes(),
                expires_at: NEVER,
                value: &[],
            };
            state.restore(entry, Timer::Expire(NEVER), ())
        })
        .collect();
    assert!(state.take_changes(|(), _| ()).is_empty());

    state.update(slots[7], |()| ());
    state.update(slots[7], |()| ());
    let mut encoded = 0;
    state.take_changes(|(), _| encoded += 1);
    assert_eq!(encoded, 1);
    assert!(state.take_changes(|(), _| ()).is_empty());
}

#[test]
fn accounted_memory_follows_values_and_stays_flat_as_windows_pass() {
    let mut state = KeyedState::<Vec<u8>>::default();
    let mut peaks = Vec::new();
    for window in 0..30i64 {
        for key in 0..2000 {
            let slot = state.put(
                0,
                &(window * 2000 + key).to_be_bytes(),
                Timer::Expire(window),
                Vec::new(),
            );
            state.update(slot, |value| value.reserve_exact(100));
        }
        state.take_changes(|_, _| ());
        peaks.push(state.bytes());
        state.expire(window);
        assert!(state.is_empty());
        assert!(state.bytes() < peaks[0] - 1500 * 100);
    }
    assert!((2000 * 100..2000 * 190).contains(&peaks[0]), "{peaks:?}");
    assert!(peaks[29] < peaks[0] * 11 / 10, "{peaks:?}");
}

#[test]
fn only_an_entry_that_a_checkpoint_has_and_that_does_not_expire_leaves_a_tombstone() {
    for (timer, is_checkpointed, leaves_tombstone) in [
        (Timer::Fire(5), false, false),
        (Timer::Fire(5), true, true),
        (Timer::Expire(5), true, false),
    ] {
        let mut state = KeyedState::default();
        state.put(0, b"key", timer, ());
        if is_checkpointed {
            state.take_changes(|(), _| ());
        }
        state.expire(5);
        if let Some(slot) = state.pop_due(5) {
            state.delete(slot);
        }
        assert!(state.is_empty());
        assert_eq!(
            !state.take_changes(|(), _| ()).is_empty(),
            leaves_tombstone,
            "{timer:?}"
        );
    }
}

#[test]
fn keys_that_come_and_go_between_checkpoints_take_no_memory() {
    let mut state = KeyedState::default();
    state.put(0, b"stays", Timer::Fire(0), ());
    let mut churn = |count| {
        for _ in 0..count {
            let slot = state.put(0, b"goes", Timer::Fire(0), ());
            state.delete(slot);
        }
        state.bytes()
    };
    let before = churn(1);
    assert!(churn(10_000) < before + 100);
    let mut encoded = 0;
    state.take_changes(|(), _| encoded += 1);
    assert_eq!(encoded, 1);
}

#[test]
fn key_groups_are_the_low_bits_of_xxh64() {
    // The published XXH64 digests of these inputs.
    assert_eq!(u64::from(key_group(b"")), 0xef46_db37_51d8_e999 % 1024);
    assert_eq!(u64::from(key_group(b"abc")), 0x44bc_2cf5_ad77_0999 % 1024);
    assert_eq!(u64::from(key_group(b"a")), 0xd24e_c4f1_a98c_6e5b % 1024);
}
