//! The stored bytes are those of docs/internals/checkpoint-format.md.

use std::collections::BTreeMap;

use rtq_state::{Changes, KEY_GROUPS, StateError};
use serde_json::json;

use crate::backends::Location;
use crate::query::*;

fn document(version: u32, json: &serde_json::Value) -> Vec<u8> {
    let content = format!("{version}\n{json}\n");
    format!("rtq {:08x} {content}", crc32fast::hash(content.as_bytes())).into()
}

#[tokio::test(start_paused = true)]
async fn parts_and_manifests_are_laid_out_as_documented() {
    let location = Location::memory();
    let writer = start(&location.store, A_DAY).await;
    let mut changes = Changes::default();
    changes.put(0x0102, b"k", 5, &[9; 130]);
    changes.put(7, b"ab", i64::MAX, b"v");
    let file = upload(&location.store, &writer, 0, changes).await.unwrap();
    writer.commit(commit_of(vec![file], 3)).await.unwrap();

    let part = [
        b"RTQS\x02\x00\x07\x04\x01abv\x01\x02\x03\x82\x01\0\0\0\0\0\0\0\x05k".as_slice(),
        &[9; 130],
    ]
    .concat();
    let tag = twox_hash::XxHash64::oneshot(0, b"upload 0 sql/aggregate-0") >> 11;
    assert_eq!(
        location
            .get(&format!("state/0000000001-000000000000-{tag:014x}-0").into())
            .await,
        part
    );
    let file = json!({
        "id": {"claim": 1, "batchId": 0, "tag": tag},
        "entries": 2,
        "medianExpiry": null,
        "parts": [{"bytes": part.len(), "crc32": crc32fast::hash(&part), "groups": [7, 0x0102]}],
    });
    let manifest = json!({
        "batchId": 0, "claim": 1, "time": "2027-01-15T08:00:00Z", "meta": null,
        "states": {STATE: {"files": [file], "watermark": 3}},
        "earlier": [],
    });
    let stored = location
        .get(&"checkpoints/0000000001-000000000000".into())
        .await;
    assert_eq!(
        String::from_utf8(stored),
        String::from_utf8(document(1, &manifest))
    );
}

#[tokio::test(start_paused = true)]
async fn small_and_large_entries_are_stored_in_order_and_the_later_of_two_wins() {
    for size in [40, 4000] {
        let location = Location::memory();
        let writer = start(&location.store, A_DAY).await;
        let (mut changes, mut expected) = (Changes::default(), BTreeMap::new());
        for n in 0..2_000_000 / size {
            let (key, value) = ((n * 7 % 300) as u16, vec![n as u8; size]);
            changes.put(key % 5, &key.to_be_bytes(), i64::MAX, &value);
            expected.insert((key % 5, key.to_be_bytes().to_vec()), value);
        }
        let file = upload(&location.store, &writer, 0, changes).await.unwrap();
        writer.commit(commit_of(vec![file], 3)).await.unwrap();

        let manifest = location.store.latest().await.unwrap().unwrap();
        let (groups, mut stored) = ([true; KEY_GROUPS as usize], Vec::new());
        let read = location.store.read(&manifest.states[STATE], &groups, |it| {
            stored.push(((it.group, it.key.to_vec()), it.value.to_vec()));
            Ok::<_, StateError>(())
        });
        read.await.unwrap();
        assert!(stored.into_iter().eq(expected));
    }
}

#[tokio::test(start_paused = true)]
async fn a_later_version_is_refused_as_such() {
    let location = Location::memory();
    checkpoint(
        &location.store,
        &start(&location.store, A_DAY).await,
        [(1, 1)],
    )
    .await
    .unwrap();
    location
        .put(
            &"checkpoints/0000000001-000000000001".into(),
            document(2, &json!({})),
        )
        .await;
    assert_eq!(
        location.store.latest().await.unwrap_err().code(),
        "CHECKPOINT_VERSION_NOT_SUPPORTED"
    );
}
