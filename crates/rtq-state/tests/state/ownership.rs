//! Who may claim a location, and after what wait.

use std::time::Duration;

use rtq_state::{CheckpointWriter, Claimant, LEASE, StateError, Store};
use tokio::time::{Instant, sleep};

use crate::backends::Location;
use crate::query::*;

async fn refusal(store: &Store, claimant: Claimant) -> StateError {
    store.claim(claimant, A_DAY).await.unwrap_err()
}

/// The writer, and the whole seconds that it took to get.
async fn timed(store: &Store, claimant: Claimant) -> (CheckpointWriter, u64) {
    let asked = Instant::now();
    let writer = store.claim(claimant, A_DAY).await.unwrap();
    (writer, asked.elapsed().as_secs())
}

async fn another_name_is_refused_and_disturbs_nothing(location: Location) {
    let store = &location.store;
    let other = Claimant {
        owner: owner("refunds", "uid-2"),
        ..claimant("uid-2", 9, &["b"])
    };
    store.check(&other.owner).await.unwrap();
    let writer = start(store, A_DAY).await;

    let error = refusal(store, other.clone()).await;
    assert_eq!(
        (error.code(), error.is_outage()),
        ("CHECKPOINT_OWNED_BY_ANOTHER_QUERY", false)
    );
    assert!(error.to_string().contains("shop/totals"), "{error}");
    assert_eq!(store.check(&other.owner).await.unwrap_err(), error);
    store.check(&owner("totals", "uid-1")).await.unwrap();
    checkpoint(store, &writer, [(1, 1)]).await.unwrap();
    writer.release().await.unwrap();
    assert_eq!(refusal(store, other).await, error);
    assert_eq!(location.files("probes").await, []);
}

async fn a_second_cluster_waits_for_a_clean_stop_and_the_first_then_stays_out(location: Location) {
    let store = &location.store;
    let first = store
        .claim(claimant("uid-1", 50, &["a"]), A_DAY)
        .await
        .unwrap();
    let error = refusal(store, claimant("uid-2", 1, &["b"])).await;
    assert_eq!(
        (error.code(), error.is_outage()),
        ("CHECKPOINT_IN_USE", true)
    );
    checkpoint(store, &first, [(1, 1)]).await.unwrap();
    first.release().await.unwrap();

    let second = store
        .claim(claimant("uid-2", 1, &["b"]), A_DAY)
        .await
        .unwrap();
    assert_eq!(
        restore(store, &second.base().unwrap()).await.unwrap(),
        [(1, 1)].into()
    );
    second.release().await.unwrap();
    let error = refusal(store, claimant("uid-1", 51, &["a"])).await;
    assert_eq!(
        (error.code(), error.is_outage()),
        ("CHECKPOINT_TAKEN_OVER", false)
    );
}

on_real_stores!(
    another_name_is_refused_and_disturbs_nothing,
    a_second_cluster_waits_for_a_clean_stop_and_the_first_then_stays_out,
);

#[tokio::test(start_paused = true)]
async fn a_new_uid_takes_over_after_one_lapsed_lease_and_for_good() {
    let store = Location::memory().store;
    drop(start(&store, A_DAY).await);
    let (second, waited) = timed(&store, claimant("uid-2", 1, &["b"])).await;
    assert_eq!(waited, LEASE.as_secs());

    drop(second);
    drop(timed(&store, claimant("uid-2", 2, &["b"])).await);
    sleep(LEASE * 2).await;
    assert_eq!(
        refusal(&store, claimant("uid-1", 3, &["a"])).await.code(),
        "CHECKPOINT_TAKEN_OVER"
    );
}

#[tokio::test(start_paused = true)]
async fn an_older_roster_generation_cannot_claim() {
    let store = Location::memory().store;
    let (writer, _) = timed(&store, claimant("uid-1", 5, &["a"])).await;
    assert_eq!(
        refusal(&store, claimant("uid-1", 4, &["a"])).await.code(),
        "CHECKPOINT_STALE_ROSTER"
    );
    checkpoint(&store, &writer, [(1, 1)]).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn other_members_under_the_same_generation_do_not_displace_a_live_holder() {
    let store = Location::memory().store;
    let writer = start(&store, A_DAY).await;
    assert_eq!(
        refusal(&store, claimant("uid-1", 1, &["b"])).await.code(),
        "CHECKPOINT_IN_USE"
    );
    checkpoint(&store, &writer, [(1, 1)]).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn the_wait_depends_on_which_earlier_members_may_still_run() {
    let store = Location::memory().store;
    let rosters: [(&[&str], u64); 5] = [
        (&["a", "b"], 0),
        (&["b", "a"], 0),
        (&["a", "b", "c"], 0),
        (&["a", "d"], 2),
        (&["e"], 10),
    ];
    for (generation, (members, expected)) in (1..).zip(rosters) {
        assert_eq!(
            timed(&store, claimant("uid-1", generation, members))
                .await
                .1,
            expected,
            "{members:?}"
        );
    }
    timed(&store, claimant("uid-1", 6, &["e"]))
        .await
        .0
        .release()
        .await
        .unwrap();
    assert_eq!(timed(&store, claimant("uid-1", 7, &["f"])).await.1, 0);
}

#[tokio::test(start_paused = true)]
async fn a_claimant_that_restarts_while_it_waits_still_waits() {
    let store = Location::memory().store;
    let _first = start(&store, A_DAY).await;
    let cut_short = store.claim(claimant("uid-1", 2, &["b"]), A_DAY);
    tokio::time::timeout(Duration::from_secs(1), cut_short)
        .await
        .unwrap_err();
    assert_eq!(
        timed(&store, claimant("uid-1", 2, &["b"])).await.1,
        LEASE.as_secs()
    );
}

#[tokio::test(start_paused = true)]
async fn earlier_members_that_are_known_to_have_ended_are_not_waited_for() {
    let store = Location::memory().store;
    let rosters: [(&[&str], &[&str], u64); 4] = [
        (&["a", "b"], &[], 0),
        (&["a", "c"], &["b"], 0),
        (&["d", "e"], &["a", "c"], 0),
        (&["f"], &["d"], 10),
    ];
    for (generation, (members, ended, expected)) in (1..).zip(rosters) {
        let claimant = Claimant {
            ended: ended.iter().map(ToString::to_string).collect(),
            ..claimant("uid-1", generation, members)
        };
        assert_eq!(timed(&store, claimant).await.1, expected, "{members:?}");
    }
}
