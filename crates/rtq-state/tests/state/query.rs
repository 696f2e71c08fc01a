//! What a query does with a store, in miniature: one state of numbers by number.

use std::collections::BTreeMap;
use std::time::Duration;

use rtq_state::{
    Changes, CheckpointWriter, Claimant, Commit, KEY_GROUPS, Manifest, Owner, Result, Settings,
    StateError, StateFile, StateUpdate, Store, key_group,
};
use tokio::time::{Instant, sleep};

pub const STATE: &str = "sql/aggregate-0";
pub const ALL_GROUPS: &[bool] = &[true; KEY_GROUPS as usize];
pub const A_DAY: Settings = Settings {
    retain: Duration::from_secs(86_400),
};
pub const LATEST_ONLY: Settings = Settings {
    retain: Duration::ZERO,
};

pub type Values = BTreeMap<u64, u64>;

pub fn owner(name: &str, uid: &str) -> Owner {
    Owner {
        namespace: "shop".into(),
        name: name.into(),
        uid: uid.into(),
    }
}

pub fn claimant(uid: &str, roster_generation: u64, members: &[&str]) -> Claimant {
    Claimant {
        owner: owner("totals", uid),
        roster_generation,
        members: members.iter().map(|member| member.to_string()).collect(),
        ended: Vec::new(),
        peer_grace: Duration::from_secs(2),
    }
}

/// Claims as the same process each time, which waits for no predecessor.
pub async fn start(store: &Store, settings: Settings) -> CheckpointWriter {
    store
        .claim(claimant("uid-1", 1, &["a"]), settings)
        .await
        .unwrap()
}

pub fn put(changes: &mut Changes, key: u64, expires_at: i64, value: u64) {
    let key = key.to_be_bytes();
    changes.put(key_group(&key), &key, expires_at, &value.to_be_bytes());
}

pub fn changes(values: impl IntoIterator<Item = (u64, u64)>) -> Changes {
    let mut changes = Changes::default();
    values
        .into_iter()
        .for_each(|(key, value)| put(&mut changes, key, i64::MAX, value));
    changes
}

pub async fn upload(
    store: &Store,
    writer: &CheckpointWriter,
    worker: u32,
    changes: Changes,
) -> Result<StateFile> {
    store
        .upload(
            writer.number(),
            writer.next_batch_id(),
            worker,
            STATE,
            vec![changes],
        )
        .await
}

pub fn commit_of(new_files: Vec<StateFile>, watermark: i64) -> Commit {
    Commit {
        states: [(
            STATE.to_owned(),
            StateUpdate {
                new_files,
                watermark,
            },
        )]
        .into(),
        ..Commit::default()
    }
}

pub async fn checkpoint(
    store: &Store,
    writer: &CheckpointWriter,
    values: impl IntoIterator<Item = (u64, u64)>,
) -> Result<Manifest> {
    let file = upload(store, writer, 0, changes(values)).await?;
    writer.commit(commit_of(vec![file], i64::MIN)).await
}

pub async fn restore(store: &Store, manifest: &Manifest) -> Result<Values> {
    let number = |bytes: &[u8]| u64::from_be_bytes(bytes.try_into().unwrap());
    let mut values = Values::new();
    if let Some(state) = manifest.states.get(STATE) {
        let visit = |entry: rtq_state::Entry| {
            assert_eq!(
                values.insert(number(entry.key), number(entry.value)),
                None,
                "a key came twice"
            );
            Ok::<_, StateError>(())
        };
        store.read(state, ALL_GROUPS, visit).await?;
    }
    Ok(values)
}

pub async fn restore_latest(store: &Store) -> Result<Values> {
    restore(
        store,
        &store.latest().await?.expect("there is a checkpoint"),
    )
    .await
}

pub async fn listed(store: &Store) -> Vec<u64> {
    store
        .list()
        .await
        .unwrap()
        .iter()
        .map(|manifest| manifest.batch_id)
        .collect()
}

pub async fn eventually(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition().await {
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        sleep(Duration::from_millis(20)).await;
    }
}

/// On a paused clock, lets every background task run until it has nothing left to do.
pub async fn settle() {
    sleep(Duration::from_millis(1)).await;
}
