//! A damaged or missing file is a named error, and never an empty state.

use object_store::ObjectStoreExt;
use rtq_state::{Result, Store};

use crate::backends::Location;
use crate::query::*;

const CORRUPT: &str = "CHECKPOINT_CORRUPT";
const MISSING: &str = "CHECKPOINT_FILE_MISSING";

async fn two_checkpoints(location: &Location) {
    let session = start(&location.store, A_DAY).await;
    checkpoint(&location.store, &session, [(1, 1), (2, 1)])
        .await
        .unwrap();
    checkpoint(&location.store, &session, [(2, 2)])
        .await
        .unwrap();
    session.release().await.unwrap();
}

async fn recover(store: &Store) -> Result<Values> {
    let session = store.claim(claimant("uid-1", 1, &["a"]), A_DAY).await?;
    restore(
        store,
        &session.base().expect("the start must not be from nothing"),
    )
    .await
}

async fn a_truncated_flipped_or_deleted_file_is_named(location: Location) {
    two_checkpoints(&location).await;
    let mut files = location.files("state").await;
    files.extend([
        "checkpoints/0000000001-000000000001".into(),
        "claims/0000000001".into(),
    ]);
    for path in files {
        let good = location.get(&path).await;
        let mut flipped = good.clone();
        flipped[good.len() - 3] ^= 1;
        for (damaged, code) in [
            (Some(good[..good.len() / 2].to_vec()), CORRUPT),
            (Some(vec![]), CORRUPT),
            (Some(flipped), CORRUPT),
            (None, MISSING),
        ] {
            match damaged {
                Some(bytes) => location.put(&path, bytes).await,
                None => location.raw.delete(&path).await.unwrap(),
            }
            let error = restore_latest(&location.store).await.unwrap_err();
            assert_eq!(
                (error.code(), error.is_outage()),
                (code, false),
                "{path}: {error}"
            );
            assert!(
                code == MISSING || error.to_string().contains(path.as_ref()),
                "{path}: {error}"
            );
        }
        location.put(&path, good).await;
    }
    assert_eq!(
        recover(&location.store).await.unwrap(),
        [(1, 1), (2, 2)].into()
    );
}

on_real_stores!(a_truncated_flipped_or_deleted_file_is_named);

#[tokio::test(start_paused = true)]
async fn a_flip_of_any_byte_that_a_restore_reads_is_caught() {
    let location = Location::memory();
    two_checkpoints(&location).await;
    // Leaves a start record as the newest file.
    start(&location.store, A_DAY).await.release().await.unwrap();
    let mut files = location.files("state").await;
    let documents = [
        "checkpoints/0000000001-000000000001",
        "checkpoints/0000000002-start",
        "claims/0000000002",
        "leases/0000000002",
    ];
    files.extend(documents.map(Into::into));
    for path in files {
        let good = location.get(&path).await;
        for index in 0..good.len() {
            let mut flipped = good.clone();
            flipped[index] ^= 1 << (index % 8);
            location.put(&path, flipped).await;
            assert_eq!(
                restore_latest(&location.store).await.unwrap_err().code(),
                CORRUPT,
                "{path} at {index}"
            );
        }
        location.put(&path, good).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_location_that_lost_every_manifest_does_not_start_afresh() {
    let location = Location::memory();
    // Killed before any renewal could record the commit.
    checkpoint(
        &location.store,
        &start(&location.store, A_DAY).await,
        [(1, 1)],
    )
    .await
    .unwrap();
    for path in location.files("checkpoints").await {
        location.raw.delete(&path).await.unwrap();
    }
    assert_eq!(location.store.latest().await.unwrap_err().code(), MISSING);
    assert_eq!(recover(&location.store).await.unwrap_err().code(), MISSING);
}

#[tokio::test(start_paused = true)]
async fn deleting_a_damaged_manifest_and_its_witness_goes_back_one_checkpoint() {
    let location = Location::memory();
    two_checkpoints(&location).await;
    let manifest = "checkpoints/0000000001-000000000001".into();
    location.put(&manifest, b"scribbled".to_vec()).await;
    assert_eq!(recover(&location.store).await.unwrap_err().code(), CORRUPT);

    location.raw.delete(&manifest).await.unwrap();
    let error = recover(&location.store).await.unwrap_err().to_string();
    assert!(
        error.starts_with("memory/leases/0000000001 shows that checkpoint 1 was committed"),
        "{error}"
    );

    location
        .raw
        .delete(&"leases/0000000001".into())
        .await
        .unwrap();
    assert_eq!(
        recover(&location.store).await.unwrap(),
        [(1, 1), (2, 1)].into()
    );
}

#[tokio::test(start_paused = true)]
async fn damage_that_compaction_meets_ends_the_session() {
    let location = Location::memory();
    let session = start(&location.store, A_DAY).await;
    checkpoint(&location.store, &session, [(0, 0)])
        .await
        .unwrap();
    location
        .put(&location.files("state").await[0], vec![0; 25])
        .await;
    for key in 1..4 {
        checkpoint(&location.store, &session, [(key, 0)])
            .await
            .unwrap();
    }
    assert_eq!(session.lost().await.code(), CORRUPT);
}

#[tokio::test(start_paused = true)]
async fn a_damaged_older_manifest_spoils_only_its_own_checkpoint() {
    let location = Location::memory();
    two_checkpoints(&location).await;
    location
        .put(&"checkpoints/0000000001-000000000000".into(), vec![])
        .await;
    assert_eq!(
        location.store.manifest(0).await.unwrap_err().code(),
        CORRUPT
    );
    assert_eq!(listed(&location.store).await, [1]);
    assert_eq!(
        recover(&location.store).await.unwrap(),
        [(1, 1), (2, 2)].into()
    );
}
