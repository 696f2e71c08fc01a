//! Only the highest claim commits, and only the holder of a lease deletes.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use object_store::PutMode;
use parking_lot::Mutex;
use rtq_state::{LEASE, Store};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::backends::Location;
use crate::intercept::{Fate, Request, Verb};
use crate::query::*;

/// A holder's view of the store, which freezes as its manifest for batch 3 is on the way.
struct Freezing {
    store: Store,
    frozen: watch::Sender<bool>,
    since_thaw: Arc<Mutex<Vec<Request>>>,
}

const LATE_MANIFEST: &str = "checkpoints/0000000001-000000000003";

impl Freezing {
    fn new(location: &Location) -> Self {
        let (frozen, since_thaw) = (watch::Sender::new(false), Arc::new(Mutex::new(Vec::new())));
        let (switch, log) = (frozen.clone(), since_thaw.clone());
        let first_time = std::sync::Once::new();
        let store = location.intercepted(move |request| {
            if request.is(Verb::Put, LATE_MANIFEST) {
                first_time.call_once(|| switch.send_modify(|frozen| *frozen = true));
            }
            log.lock().push(request);
            let mut frozen = switch.subscribe();
            Fate::held_until(async move { drop(frozen.wait_for(|frozen| !frozen).await) })
        });
        Self {
            store,
            frozen,
            since_thaw,
        }
    }

    /// Polls `work` up to the freeze, and no further.
    async fn run_into_freeze(&self, work: Pin<&mut impl Future>) {
        let mut frozen = self.frozen.subscribe();
        tokio::select! {
            _ = work => panic!("it never froze"),
            _ = frozen.wait_for(|frozen| *frozen) => {}
        }
    }

    fn thaw(&self) {
        self.since_thaw.lock().clear();
        self.frozen.send_replace(false);
    }
}

async fn a_thawed_holder_commits_nothing_deletes_nothing_and_stops(location: Location) {
    let a = Freezing::new(&location);
    let first = start(&a.store, LATEST_ONLY).await;
    for key in 0..3 {
        checkpoint(&a.store, &first, [(key, 1)]).await.unwrap();
    }
    let mut late = pin!(checkpoint(&a.store, &first, [(0, 666)]));
    a.run_into_freeze(late.as_mut()).await;

    let second = start(&location.store, LATEST_ONLY).await;
    eventually(
        "retention to remove all of the first claim's files",
        async || {
            checkpoint(&location.store, &second, [(1, 2)])
                .await
                .unwrap();
            let files = [
                location.files("state").await,
                location.files("checkpoints").await,
            ]
            .concat();
            !files
                .iter()
                .any(|path| path.as_ref().contains("/0000000001-"))
        },
    )
    .await;
    let latest = location.store.latest().await.unwrap().unwrap();

    a.thaw();
    assert_eq!(late.await.unwrap_err(), first.lost().await);
    assert!(*first.lease().borrow() <= std::time::Instant::now());
    checkpoint(&a.store, &first, [(0, 667)]).await.unwrap_err();
    first.release().await.unwrap();
    assert!(
        a.since_thaw
            .lock()
            .iter()
            .all(|request| request.verb != Verb::Delete)
    );
    assert_eq!(location.store.list().await.unwrap(), [latest]);
    assert_eq!(
        restore_latest(&location.store).await.unwrap(),
        [(0, 1), (1, 2), (2, 1)].into()
    );
}

async fn a_manifest_that_lands_after_the_successor_chose_its_base_never_counts(location: Location) {
    let a = Freezing::new(&location);
    let first = start(&a.store, A_DAY).await;
    for value in 0..3 {
        checkpoint(&a.store, &first, [(0, value)]).await.unwrap();
    }
    let mut late = pin!(checkpoint(&a.store, &first, [(0, 666)]));
    a.run_into_freeze(late.as_mut()).await;
    // It dies before its first commit, so the late manifest is the newest in the store.
    drop(start(&location.store, A_DAY).await);
    a.thaw();
    late.await.unwrap_err();
    eventually("the late manifest", async || {
        location
            .files("checkpoints")
            .await
            .contains(&LATE_MANIFEST.into())
    })
    .await;

    assert_eq!(listed(&location.store).await, [0, 1, 2]);
    assert_eq!(
        location.store.manifest(3).await.unwrap_err().code(),
        "CHECKPOINT_NOT_FOUND"
    );
    let third = start(&location.store, A_DAY).await;
    assert_eq!(
        restore(&location.store, &third.base().unwrap())
            .await
            .unwrap(),
        [(0, 2)].into()
    );
    let committed = checkpoint(&location.store, &third, [(0, 3)]).await.unwrap();
    assert_eq!(location.store.manifest(3).await.unwrap(), committed);
}

async fn one_of_many_racing_create_only_writes_wins(location: Location) {
    let race = async |round| {
        let path = format!("race/{round}").into();
        let write = |worker: u8| {
            location
                .raw
                .put_opts(&path, vec![worker; 300].into(), PutMode::Create.into())
        };
        let results = (0..).zip(join_all((0..4).map(write)).await);
        let winners: Vec<_> = results
            .filter(|(_, result)| result.is_ok())
            .map(|(worker, _)| worker)
            .collect();
        assert_eq!(winners.len(), 1, "round {round}: {winners:?}");
        assert_eq!(location.get(&path).await, [winners[0]; 300]);
    };
    join_all((0..20).map(race)).await;
}

async fn of_racing_claims_only_the_highest_commits(location: Location) {
    let claim = || location.store.claim(claimant("uid-1", 1, &["a"]), A_DAY);
    let writers = join_all((0..4).map(|_| claim())).await;
    let mut committers = Vec::new();
    for writer in writers.iter().flatten() {
        if checkpoint(&location.store, writer, [(0, 0)]).await.is_ok() {
            committers.push(writer.number().0);
        }
    }
    assert_eq!(committers, [4]);
}

on_real_stores!(
    a_thawed_holder_commits_nothing_deletes_nothing_and_stops,
    a_manifest_that_lands_after_the_successor_chose_its_base_never_counts,
    one_of_many_racing_create_only_writes_wins,
    of_racing_claims_only_the_highest_commits,
);

#[tokio::test(start_paused = true)]
async fn an_idle_holder_notices_a_higher_claim_at_its_next_renewal() {
    let store = Location::memory().store;
    let first = start(&store, A_DAY).await;
    let _second = start(&store, A_DAY).await;
    let claimed = Instant::now();
    let error = first.lost().await;
    assert_eq!(
        (error.code(), error.is_outage()),
        ("CHECKPOINT_FENCED", false)
    );
    assert!(claimed.elapsed() < Duration::from_secs(3));
}

#[tokio::test(start_paused = true)]
async fn the_lease_runs_from_before_a_slow_renewal_was_sent() {
    let sent = Arc::new(Mutex::new(Instant::now()));
    let note = sent.clone();
    let store = Location::memory().intercepted(move |request| {
        if !request.is(Verb::Put, "leases/") {
            return Fate::default();
        }
        *note.lock() = Instant::now();
        Fate::held_until(sleep(Duration::from_secs(2)))
    });
    let writer = start(&store, A_DAY).await;
    let mut lease = writer.lease();
    lease.changed().await.unwrap();
    assert_eq!(*lease.borrow(), (*sent.lock() + LEASE).into_std());
}

#[tokio::test(start_paused = true)]
async fn a_store_that_ignores_create_only_fails_the_check() {
    let store = Location::memory().intercepted(|_| Fate {
        unconditional: true,
        ..Fate::default()
    });
    assert_eq!(
        store
            .check(&owner("totals", "uid-1"))
            .await
            .unwrap_err()
            .code(),
        "STORE_NOT_SUPPORTED"
    );
}
