//! A damaged or missing file is a named error, and never an empty state.

use object_store::ObjectStoreExt;
use rtq_state::{CheckpointWriter, Reset, Result, Store};

use crate::backends::Location;
use crate::query::*;

const CORRUPT: &str = "CHECKPOINT_CORRUPT";
const MISSING: &str = "CHECKPOINT_FILE_MISSING";

async fn two_checkpoints(location: &Location) {
    let writer = start(&location.store, A_DAY).await;
    checkpoint(&location.store, &writer, [(1, 1), (2, 1)])
        .await
        .unwrap();
    checkpoint(&location.store, &writer, [(2, 2)])
        .await
        .unwrap();
    writer.release().await.unwrap();
}

async fn recover(store: &Store) -> Result<Values> {
    let writer = store.claim(claimant("uid-1", 1, &["a"]), A_DAY).await?;
    restore(
        store,
        &writer.base().expect("the start must not be from nothing"),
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
    let writer = start(&location.store, A_DAY).await;
    checkpoint(&location.store, &writer, [(0, 0)])
        .await
        .unwrap();
    location
        .put(&location.files("state").await[0], vec![0; 25])
        .await;
    for key in 1..4 {
        checkpoint(&location.store, &writer, [(key, 0)])
            .await
            .unwrap();
    }
    assert_eq!(writer.lost().await.code(), CORRUPT);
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

async fn start_past_damage(store: &Store, uid: &str) -> Result<CheckpointWriter> {
    let reset = Reset {
        id: "back",
        passes_damage: true,
    };
    store
        .claim_with_reset(claimant(uid, 1, &["a"]), A_DAY, reset)
        .await
}

#[tokio::test(start_paused = true)]
async fn a_reset_passes_any_damaged_or_deleted_files_and_uses_no_batch_id_again() {
    let (first, second) = (
        "checkpoints/0000000002-000000000002",
        "checkpoints/0000000002-000000000003",
    );
    let cases: [(&[&str], u64); 6] = [
        (&[second], 2),
        (&[first, second], 1),
        (
            &[second, "checkpoints/0000000002-start", "claims/0000000002"],
            2,
        ),
        (&["claims/0000000002"], 3),
        (&["claims/0000000002", "claims/0000000001"], 3),
        (&["claims/0000000002", "leases/0000000002"], 3),
    ];
    for ((paths, newest), deletes) in cases.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let location = Location::memory();
        let store = &location.store;
        two_checkpoints(&location).await;
        two_checkpoints(&location).await;
        for &path in paths {
            match deletes {
                true => location.raw.delete(&path.into()).await.unwrap(),
                false => location.put(&path.into(), b"scribbled".to_vec()).await,
            }
        }
        assert!(recover(store).await.unwrap_err().is_damage(), "{paths:?}");
        assert_eq!(listed(store).await, Vec::from_iter(0..=newest), "{paths:?}");
        store.check(&owner("totals", "uid-1")).await.unwrap();

        let writer = start_past_damage(store, "uid-1").await.unwrap();
        writer
            .rewind(store.manifest(0).await.unwrap())
            .await
            .unwrap();
        let manifest = checkpoint(store, &writer, [(3, 3)]).await.unwrap();
        assert_eq!(manifest.batch_id, 4, "{paths:?}");
        writer.release().await.unwrap();
        assert_eq!(
            recover(store).await.unwrap(),
            [(1, 1), (2, 1), (3, 3)].into()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_reset_that_commits_nothing_leaves_the_damage_and_the_files_as_they_were() {
    let location = Location::memory();
    two_checkpoints(&location).await;
    let manifest = "checkpoints/0000000001-000000000001".into();
    let good = location.get(&manifest).await;
    location.put(&manifest, vec![]).await;
    let writer = start_past_damage(&location.store, "uid-1").await.unwrap();
    writer.release().await.unwrap();
    assert_eq!(recover(&location.store).await.unwrap_err().code(), CORRUPT);

    location.put(&manifest, good).await;
    assert_eq!(
        recover(&location.store).await.unwrap(),
        [(1, 1), (2, 2)].into()
    );
}

#[tokio::test(start_paused = true)]
async fn a_damaged_claim_lets_in_neither_another_query_nor_a_second_writer() {
    let location = Location::memory();
    two_checkpoints(&location).await;
    let running = start(&location.store, A_DAY).await;
    location.put(&"claims/0000000002".into(), vec![]).await;
    let stranger = location.store.check(&owner("other", "uid-2")).await;
    assert_eq!(
        stranger.unwrap_err().code(),
        "CHECKPOINT_OWNED_BY_ANOTHER_QUERY"
    );
    let rival = start_past_damage(&location.store, "uid-2").await;
    assert_eq!(rival.unwrap_err().code(), "CHECKPOINT_IN_USE");
    checkpoint(&location.store, &running, [(3, 3)])
        .await
        .unwrap();
}
