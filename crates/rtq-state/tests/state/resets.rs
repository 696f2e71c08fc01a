//! Changing the base: rewinding, importing and dropping state.

use crate::backends::Location;
use crate::query::*;

#[tokio::test(start_paused = true)]
async fn a_rewind_builds_on_an_old_checkpoint_under_a_new_id() {
    let store = Location::memory().store;
    let first = start(&store, A_DAY).await;
    for key in 0..8 {
        checkpoint(&store, &first, [(key, 1)]).await.unwrap();
        settle().await;
    }
    // Retention now drops the target itself, but not the files that the new checkpoint shares.
    let second = start(&store, LATEST_ONLY).await;
    let target = store.manifest(1).await.unwrap();
    second.rewind(target.clone()).await.unwrap();
    assert_eq!(
        checkpoint(&store, &second, [(9, 2)])
            .await
            .unwrap()
            .batch_id,
        8
    );
    settle().await;
    assert_eq!(
        restore_latest(&store).await.unwrap(),
        [(0, 1), (1, 1), (9, 2)].into()
    );
    assert_eq!(
        second.rewind(target).await.unwrap_err().code(),
        "CHECKPOINT_NOT_FOUND"
    );
}

#[tokio::test(start_paused = true)]
async fn an_import_copies_the_state_and_only_reads_its_source() {
    let (source, target) = (Location::memory(), Location::memory());
    let writer = start(&target.store, LATEST_ONLY).await;
    assert_eq!(
        writer.import(&source.store, None).await.unwrap_err().code(),
        "CHECKPOINT_NOT_FOUND"
    );

    let running = start(&source.store, A_DAY).await;
    checkpoint(&source.store, &running, [(1, 1), (2, 1)])
        .await
        .unwrap();
    checkpoint(&source.store, &running, [(2, 2)]).await.unwrap();
    let before = source.files("").await;
    writer.import(&source.store, None).await.unwrap();
    assert_eq!(source.files("").await, before);

    assert_eq!(
        restore(&target.store, &writer.base().unwrap())
            .await
            .unwrap(),
        [(1, 1), (2, 2)].into()
    );
    checkpoint(&target.store, &writer, [(3, 3)]).await.unwrap();
    settle().await;
    assert_eq!(listed(&target.store).await, [0]);
    assert_eq!(
        restore_latest(&target.store).await.unwrap(),
        [(1, 1), (2, 2), (3, 3)].into()
    );
}

#[tokio::test(start_paused = true)]
async fn a_dropped_state_starts_empty_with_no_watermark() {
    let store = Location::memory().store;
    let writer = start(&store, A_DAY).await;
    let file = upload(&store, &writer, 0, changes([(1, 1)])).await.unwrap();
    writer.commit(commit_of(vec![file], 50)).await.unwrap();

    writer.drop_state(STATE);
    let manifest = checkpoint(&store, &writer, [(2, 2)]).await.unwrap();
    assert_eq!(manifest.states[STATE].watermark, i64::MIN);
    assert_eq!(restore(&store, &manifest).await.unwrap(), [(2, 2)].into());
    assert!(
        writer
            .commit(Default::default())
            .await
            .unwrap()
            .states
            .is_empty()
    );
}
