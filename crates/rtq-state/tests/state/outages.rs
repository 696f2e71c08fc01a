//! A store that is down, slow or unsure of what it did.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use rtq_state::{LEASE, Store};
use tokio::time::{Instant, sleep};

use crate::backends::Location;
use crate::intercept::{Fate, Verb};
use crate::query::*;

/// A store whose requests meet `fate` while the switch is on.
fn switchable(fate: fn() -> Fate) -> (Store, Arc<AtomicBool>) {
    let switch = Arc::new(AtomicBool::new(false));
    let is_on = switch.clone();
    (
        Location::memory().intercepted(move |_| {
            if is_on.load(Relaxed) {
                fate()
            } else {
                Fate::default()
            }
        }),
        switch,
    )
}

fn refused() -> Fate {
    Fate {
        lost: true,
        ..Fate::default()
    }
}

fn hanging() -> Fate {
    Fate::held_until(std::future::pending())
}

#[tokio::test(start_paused = true)]
async fn every_write_may_fail_once_whether_or_not_it_landed() {
    for landed in [true, false] {
        let seen = Mutex::new(HashSet::new());
        let store = Location::memory().intercepted(move |request| {
            let fails = request.verb == Verb::Put && seen.lock().insert(request.path);
            Fate {
                unanswered: fails && landed,
                lost: fails && !landed,
                ..Fate::default()
            }
        });
        let writer = start(&store, A_DAY).await;
        assert_eq!(writer.number().0, 1);
        checkpoint(&store, &writer, [(1, 1)]).await.unwrap();
        sleep(LEASE * 2).await;
        checkpoint(&store, &writer, [(2, 2)]).await.unwrap();
        assert_eq!(
            restore_latest(&store).await.unwrap(),
            [(1, 1), (2, 2)].into()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_outage_shorter_than_the_lease_goes_unnoticed() {
    for fate in [refused, hanging] {
        let (store, down) = switchable(fate);
        let writer = start(&store, A_DAY).await;
        down.store(true, Relaxed);
        sleep(Duration::from_secs(6)).await;
        down.store(false, Relaxed);
        sleep(LEASE).await;
        checkpoint(&store, &writer, [(1, 1)]).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_longer_outage_ends_the_lease_for_good_and_says_why() {
    for (fate, cause) in [
        (refused as fn() -> Fate, "the connection was reset"),
        (hanging, "no answer within 4 s"),
    ] {
        let (store, down) = switchable(fate);
        let writer = start(&store, A_DAY).await;
        down.store(true, Relaxed);
        let began = Instant::now();
        let error = writer.lost().await;
        assert_eq!(began.elapsed(), LEASE);
        assert_eq!(
            (error.code(), error.is_outage()),
            ("CHECKPOINT_LEASE_LAPSED", true)
        );
        assert!(error.to_string().ends_with(cause), "{error}");

        let refusal = store
            .claim(claimant("uid-1", 1, &["a"]), A_DAY)
            .await
            .unwrap_err();
        assert_eq!(
            (refusal.code(), refusal.is_outage()),
            ("STORE_UNAVAILABLE", true)
        );
        down.store(false, Relaxed);
        assert_eq!(
            checkpoint(&store, &writer, [(1, 1)]).await.unwrap_err(),
            error
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_store_that_takes_seconds_for_each_request_still_serves() {
    let (store, slow) = switchable(|| Fate::held_until(sleep(Duration::from_secs(2))));
    slow.store(true, Relaxed);
    let writer = start(&store, LATEST_ONLY).await;
    for key in 0..10 {
        checkpoint(&store, &writer, [(key, key)]).await.unwrap();
    }
    assert_eq!(restore_latest(&store).await.unwrap().len(), 10);
}
