//! Restores read little however old the state is, and compaction writes little to keep it so.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rtq_state::{Changes, KEY_GROUPS, StateError};

use crate::backends::Location;
use crate::intercept::{Fate, Verb};
use crate::query::*;

fn counting(
    location: &Location,
    verb: Verb,
    measure: fn(usize) -> usize,
) -> (rtq_state::Store, Arc<AtomicUsize>) {
    let total = Arc::new(AtomicUsize::new(0));
    let counter = total.clone();
    let store = location.intercepted(move |request| {
        if request.is(verb, "state/") {
            counter.fetch_add(measure(request.bytes), Relaxed);
        }
        Fate::default()
    });
    (store, total)
}

#[tokio::test(start_paused = true)]
async fn a_state_that_is_only_updated_stays_near_its_own_size() {
    let store = Location::memory().store;
    let writer = start(&store, LATEST_ONLY).await;
    let mut model: Values = (0..5000).map(|key| (key, 0)).collect();
    let full = checkpoint(&store, &writer, model.clone())
        .await
        .unwrap()
        .size_bytes();
    for round in 1..200 {
        let updates = (0..200).map(|index| ((round * 977 + index * 31) % 5000, round));
        model.extend(updates.clone());
        let manifest = checkpoint(&store, &writer, updates).await.unwrap();
        assert!(manifest.size_bytes() < full * 5 / 2);
        assert!(manifest.states[STATE].files.len() < 16);
        settle().await;
    }
    assert_eq!(restore_latest(&store).await.unwrap(), model);
}

#[tokio::test(start_paused = true)]
async fn a_growing_state_is_rewritten_a_logarithmic_number_of_times() {
    let (store, written) = counting(&Location::memory(), Verb::Put, |bytes| bytes);
    let writer = start(&store, LATEST_ONLY).await;
    for round in 0..256 {
        checkpoint(
            &store,
            &writer,
            (0..200).map(|key| (round * 200 + key, round)),
        )
        .await
        .unwrap();
        settle().await;
    }
    let size = store.latest().await.unwrap().unwrap().size_bytes() as usize;
    assert!(
        written.load(Relaxed) < size * 256_usize.ilog2() as usize,
        "{written:?} for {size}"
    );
    assert_eq!(restore_latest(&store).await.unwrap().len(), 256 * 200);
}

#[tokio::test(start_paused = true)]
async fn expired_entries_leave_the_store_with_no_further_input() {
    let store = Location::memory().store;
    let writer = start(&store, LATEST_ONLY).await;
    let mut changes = changes([(0, 7)]);
    (1..5000).for_each(|key| put(&mut changes, key, 100, key));
    let file = upload(&store, &writer, 0, changes).await.unwrap();
    writer.commit(commit_of(vec![file], 99)).await.unwrap();
    assert_eq!(restore_latest(&store).await.unwrap().len(), 5000);

    writer.commit(commit_of(vec![], 100)).await.unwrap();
    assert_eq!(restore_latest(&store).await.unwrap(), [(0, 7)].into());
    settle().await;
    let manifest = writer.commit(commit_of(vec![], 0)).await.unwrap();
    assert!(manifest.size_bytes() < 100);
    assert_eq!(manifest.states[STATE].watermark, 100);
}

#[tokio::test(start_paused = true)]
async fn an_expired_entry_still_hides_an_older_one_after_a_partial_merge() {
    let store = Location::memory().store;
    let writer = start(&store, LATEST_ONLY).await;
    checkpoint(&store, &writer, (0..5000).map(|key| (key, 1)))
        .await
        .unwrap();
    for key in 0..8 {
        let mut changes = Changes::default();
        put(&mut changes, key, 5, 2);
        let file = upload(&store, &writer, 0, changes).await.unwrap();
        writer.commit(commit_of(vec![file], 5)).await.unwrap();
        settle().await;
    }
    let latest = store.latest().await.unwrap().unwrap();
    assert!((2..9).contains(&latest.states[STATE].files.len()));
    assert_eq!(
        restore(&store, &latest).await.unwrap(),
        (8..5000).map(|key| (key, 1)).collect()
    );
}

#[tokio::test(start_paused = true)]
async fn runs_too_short_to_compact_do_not_pile_up_files_for_ever() {
    let store = Location::memory().store;
    for round in 0..12 {
        let writer = start(&store, LATEST_ONLY).await;
        let mut files = Vec::new();
        for worker in 0..30 {
            files.push(
                upload(&store, &writer, worker, changes([(worker.into(), round)]))
                    .await
                    .unwrap(),
            );
        }
        let manifest = writer.commit(commit_of(files, i64::MIN)).await.unwrap();
        assert!(manifest.states[STATE].files.len() <= 130);
    }
    assert_eq!(
        restore_latest(&store).await.unwrap(),
        (0..30).map(|key| (key, 11)).collect()
    );
}

#[tokio::test(start_paused = true)]
async fn the_later_of_two_changes_to_a_key_wins() {
    let store = Location::memory().store;
    let writer = start(&store, A_DAY).await;
    let both = vec![changes([(1, 1), (2, 1), (2, 2)]), changes([(1, 3)])];
    let file = store
        .upload(writer.number(), 0, 0, STATE, both)
        .await
        .unwrap();
    writer
        .commit(commit_of(vec![file], i64::MIN))
        .await
        .unwrap();
    assert_eq!(
        restore_latest(&store).await.unwrap(),
        [(1, 3), (2, 2)].into()
    );
}

async fn a_reader_of_some_groups_fetches_only_their_parts(location: Location) {
    let (store, fetched) = counting(&location, Verb::Get, |_| 1);
    let writer = start(&location.store, A_DAY).await;
    let mut changes = Changes::default();
    (0..KEY_GROUPS).for_each(|group| changes.put(group, b"key", i64::MAX, &[group as u8; 7000]));
    let file = upload(&location.store, &writer, 0, changes).await.unwrap();
    let manifest = writer
        .commit(commit_of(vec![file], i64::MIN))
        .await
        .unwrap();
    assert_eq!(location.files("state").await.len(), 4);

    let wanted: Vec<_> = (0..KEY_GROUPS)
        .map(|group| (250..350).contains(&group))
        .collect();
    let mut groups = Vec::new();
    let visit = |entry: rtq_state::Entry| {
        assert!(entry.value == [entry.group as u8; 7000]);
        groups.push(entry.group);
        Ok::<_, StateError>(())
    };
    store
        .read(&manifest.states[STATE], &wanted, visit)
        .await
        .unwrap();
    assert_eq!(groups, (250..350).collect::<Vec<_>>());
    assert_eq!(fetched.load(Relaxed), 2);
}

on_real_stores!(a_reader_of_some_groups_fetches_only_their_parts);
