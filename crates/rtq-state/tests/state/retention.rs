//! Old checkpoints are thinned and their files removed, but never a file in use or in flight.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use rtq_state::{Settings, Store};
use tokio::time::sleep;

use crate::backends::Location;
use crate::intercept::{Fate, Verb};
use crate::query::*;

/// Checkpoint N must hold the keys 0 to N.
async fn assert_all_restore(store: &Store) {
    for manifest in store.list().await.unwrap() {
        let expected = (0..=manifest.batch_id).map(|key| (key, key)).collect();
        assert_eq!(restore(store, &manifest).await.unwrap(), expected);
    }
}

async fn an_upload_that_outlasts_retention_is_kept_for_its_commit(location: Location) {
    let store = &location.store;
    let writer = start(store, LATEST_ONLY).await;
    let slow = store
        .upload(writer.number(), 6, 1, STATE, vec![changes([(6, 6)])])
        .await
        .unwrap();
    for key in 0..6 {
        checkpoint(store, &writer, [(key, key)]).await.unwrap();
    }
    eventually("the clean-up", async || {
        location.files("checkpoints").await.len() == 2
    })
    .await;
    writer
        .commit(commit_of(vec![slow], i64::MIN))
        .await
        .unwrap();
    assert_eq!(listed(store).await, [6]);
    assert_all_restore(store).await;
}

async fn a_kill_in_the_middle_of_a_cleanup_harms_nothing_and_the_next_run_finishes_it(
    location: Location,
) {
    let store = &location.store;
    let writer = start(store, A_DAY).await;
    for key in 0..8 {
        checkpoint(store, &writer, [(key, key)]).await.unwrap();
    }
    drop(writer);

    for (key, allowed) in [(8, 2), (9, 9)] {
        let deletions = Arc::new(AtomicUsize::new(0));
        let counter = deletions.clone();
        let dying = location.intercepted(move |request| match request.verb {
            Verb::Delete if counter.fetch_add(1, Relaxed) >= allowed => {
                Fate::held_until(std::future::pending())
            }
            _ => Fate::default(),
        });
        let writer = start(&dying, LATEST_ONLY).await;
        checkpoint(&dying, &writer, [(key, key)]).await.unwrap();
        eventually("the clean-up to be under way", async || {
            deletions.load(Relaxed) > allowed
        })
        .await;
        drop(writer);
        assert_all_restore(store).await;
    }

    let writer = start(store, LATEST_ONLY).await;
    eventually("only the latest checkpoint's files to remain", async || {
        let latest = writer.commit(commit_of(vec![], i64::MIN)).await.unwrap();
        location.files("state").await.len() == latest.states[STATE].files.len()
    })
    .await;
    assert_eq!(restore_latest(store).await.unwrap().len(), 10);
}

on_real_stores!(
    an_upload_that_outlasts_retention_is_kept_for_its_commit,
    a_kill_in_the_middle_of_a_cleanup_harms_nothing_and_the_next_run_finishes_it,
);

#[tokio::test(start_paused = true)]
async fn older_checkpoints_are_thinned_in_proportion_to_their_age() {
    let location = Location::memory();
    let store = &location.store;
    let writer = start(
        store,
        Settings {
            retain: Duration::from_secs(1800),
        },
    )
    .await;
    for key in 0..500 {
        sleep(Duration::from_secs(5)).await;
        checkpoint(store, &writer, [(key, key)]).await.unwrap();
    }
    writer.release().await.unwrap();

    let ages: Vec<_> = listed(store)
        .await
        .iter()
        .rev()
        .map(|batch_id| (499 - batch_id) * 5)
        .collect();
    assert_eq!(ages[..10], [0, 5, 10, 15, 20, 25, 30, 35, 40, 45]);
    assert!(
        ages.len() < 50 && (1350..1800).contains(ages.last().unwrap()),
        "{ages:?}"
    );
    assert!(
        ages.windows(2)
            .all(|pair| pair[1] - pair[0] <= (pair[1] / 4).max(5) + 5),
        "{ages:?}"
    );
    assert_eq!(location.files("checkpoints").await.len(), ages.len() + 1);
    assert_all_restore(store).await;
}

#[tokio::test(start_paused = true)]
async fn files_that_are_not_ours_are_left_alone() {
    let location = Location::memory();
    let nested = "state/other/state/0000000001-000000000000-00000000000001-0";
    let foreign = ["checkpoints/1-0", "notes.txt", "state/0/0/1.delta", nested];
    for path in foreign {
        location.put(&path.into(), b"theirs".to_vec()).await;
    }
    let writer = start(&location.store, LATEST_ONLY).await;
    for key in 0..3 {
        checkpoint(&location.store, &writer, [(key, key)])
            .await
            .unwrap();
    }
    writer.release().await.unwrap();
    for path in foreign {
        assert_eq!(location.get(&path.into()).await, b"theirs");
    }
}

#[tokio::test(start_paused = true)]
async fn a_file_of_a_past_checkpoint_cannot_be_committed_later() {
    let store = Location::memory().store;
    let writer = start(&store, A_DAY).await;
    let left_out = upload(&store, &writer, 1, changes([(1, 1)])).await.unwrap();
    checkpoint(&store, &writer, [(0, 0)]).await.unwrap();
    assert_eq!(
        writer
            .commit(commit_of(vec![left_out], 0))
            .await
            .unwrap_err()
            .code(),
        "INTERNAL_ERROR"
    );
    assert_eq!(listed(&store).await, [0]);
}

#[tokio::test(start_paused = true)]
async fn claiming_and_idling_cost_no_more_after_many_claims() {
    let location = Location::memory();
    let requests = Arc::new(AtomicUsize::new(0));
    let counter = requests.clone();
    let store = location.intercepted(move |request| {
        assert!(
            request.verb != Verb::List || ["checkpoints", "state"].contains(&request.path.as_str())
        );
        counter.fetch_add(1, Relaxed);
        Fate::default()
    });
    let mut costs = Vec::new();
    for claims in [2, 1000] {
        for _ in 0..claims {
            let writer = start(&location.store, LATEST_ONLY).await;
            writer.commit(Default::default()).await.unwrap();
            settle().await;
        }
        let _session = start(&store, LATEST_ONLY).await;
        let to_claim = requests.swap(0, Relaxed);
        sleep(Duration::from_secs(61)).await;
        costs.push((
            to_claim,
            requests.swap(0, Relaxed),
            location.files("checkpoints").await.len(),
        ));
    }
    assert_eq!(costs, [(11, 48, 3); 2]);
}

#[tokio::test]
async fn a_half_written_file_on_a_volume_is_removed_by_the_next_run() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path().to_str().unwrap(), &Default::default()).unwrap();
    checkpoint(&store, &start(&store, A_DAY).await, [(0, 0)])
        .await
        .unwrap();
    let draft = folder
        .path()
        .join("state/0000000001-000000000001-00000000000001-0#1");
    std::fs::write(&draft, "half").unwrap();

    let _session = start(&store, A_DAY).await;
    eventually("the draft to go", async || !draft.exists()).await;
    assert_all_restore(&store).await;
}

#[tokio::test(start_paused = true)]
async fn making_room_keeps_only_the_latest_and_what_is_asked_for_and_spares_a_running_query() {
    let location = Location::memory();
    let store = &location.store;
    for key in 0..4 {
        let writer = start(store, A_DAY).await;
        checkpoint(store, &writer, [(key, 1)]).await.unwrap();
        upload(store, &writer, 0, changes([(9, 9)])).await.unwrap();
    }
    let running = start(store, A_DAY).await;
    let before = location.files("state").await;
    let successor = claimant("uid-1", 2, &["b"]);
    store
        .make_room(&successor, LATEST_ONLY, |_| vec![])
        .await
        .unwrap();
    assert_eq!(location.files("state").await, before);

    drop(running);
    store
        .make_room(&successor, LATEST_ONLY, |_| vec![1])
        .await
        .unwrap();
    assert_eq!(listed(store).await, [1, 3]);
    assert_eq!(location.files("state").await.len(), 4);
    assert!(location.get(&"claims/0000000003".into()).await.is_empty());
    let writer = store.claim(successor, LATEST_ONLY).await.unwrap();
    let values = restore(store, &writer.base().unwrap()).await.unwrap();
    assert_eq!(values, (0..4).map(|key| (key, 1)).collect());
}

#[tokio::test(start_paused = true)]
async fn shrinking_drops_replaced_entries_and_brings_no_expired_one_back() {
    let location = Location::memory();
    let store = &location.store;
    let writer = start(store, LATEST_ONLY).await;
    checkpoint(store, &writer, (0..100).map(|key| (key, 1)))
        .await
        .unwrap();
    let mut second = changes((10..90).map(|key| (key, 2)));
    put(&mut second, 0, 5, 2);
    let file = upload(store, &writer, 0, second).await.unwrap();
    writer.commit(commit_of(vec![file], 5)).await.unwrap();
    let before = checkpoint(store, &writer, (20..90).map(|key| (key, 3)))
        .await
        .unwrap();
    let values = restore(store, &before).await.unwrap();

    let writer = start(store, LATEST_ONLY).await;
    writer.shrink().await.unwrap();
    let after = writer.commit(commit_of(vec![], 5)).await.unwrap();
    assert_eq!(restore(store, &after).await.unwrap(), values);
    assert!(2 * after.size_bytes() < before.size_bytes());
    assert_eq!(location.files("state").await.len(), 3);
}
