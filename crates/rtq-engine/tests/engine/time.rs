//! Watermarks: what they make late, what they evict, and whom they make wait.

use serde_json::{Value, json};

use crate::harness::{World, spec, wait_until};

const PER_MINUTE: &str = "SELECT unix_seconds(window.start) AS start, count(*) AS n FROM s GROUP BY window(ts, '1 minute')";

fn timed(sql: &str, delay: &str) -> Value {
    let mut spec = spec("id INT, ts TIMESTAMP", sql);
    spec["sources"][0]["watermark"] = json!({ "column": "ts", "delay": delay });
    spec
}

fn at(seconds: impl IntoIterator<Item = i64>) -> impl Iterator<Item = Value> {
    seconds.into_iter().map(|ts| json!({ "id": 1, "ts": ts }))
}

#[test]
fn in_a_file_the_same_rows_are_late_however_it_is_batched() {
    for max_batch in [1, 2, 4096] {
        let mut spec = timed(PER_MINUTE, "10 seconds");
        spec["deadLetter"] = json!({ "kafka": { "topic": "dead" }, "lateRows": true });
        let world = World {
            max_batch,
            ..World::new(spec)
        };
        world.push(at([5, 69, 30, 70, 31, 65]));
        let progress = world.run(None).unwrap();
        assert_eq!(
            world.output.settled(&["start"]),
            [
                json!({ "start": 0, "n": 2 }),
                json!({ "start": 60, "n": 3 })
            ]
        );
        let state = &progress.state_operators[0];
        assert_eq!(
            (state.num_rows_dropped_by_watermark, state.num_rows_total),
            (1, 1)
        );
        assert_eq!(world.dead_letters.values().len(), 1);
    }
}

#[test]
fn a_closed_window_stays_closed_after_a_restore() {
    let checkpoints = tempfile::tempdir().unwrap();
    let world = World::new(timed(PER_MINUTE, "0 seconds"));
    for (seconds, late) in [(vec![1, 2, 61], 0), (vec![3], 1), (vec![4, 62], 2)] {
        world.push(at(seconds));
        let progress = world.run(Some(checkpoints.path())).unwrap();
        assert_eq!(
            progress.state_operators[0].num_rows_dropped_by_watermark,
            late
        );
    }
    assert_eq!(
        world.output.settled(&["start"]),
        [
            json!({ "start": 0, "n": 2 }),
            json!({ "start": 60, "n": 2 })
        ]
    );
}

#[test]
fn deduplication_within_a_watermark_forgets_a_key_only_after_the_delay() {
    let mut spec = timed(
        "SELECT id, unix_seconds(ts) AS ts FROM unique",
        "10 seconds",
    );
    spec["steps"] = json!([{ "name": "unique", "dropDuplicates": { "keys": ["id"], "withinWatermark": true } }]);
    let world = World {
        max_batch: 1,
        ..World::new(spec)
    };
    world.push(
        [(1, 100), (2, 120), (1, 110), (3, 121), (1, 115)]
            .map(|(id, ts)| json!({ "id": id, "ts": ts })),
    );
    world.run(None).unwrap();
    let kept =
        [(1, 100), (1, 115), (2, 120), (3, 121)].map(|(id, ts)| json!({ "id": id, "ts": ts }));
    assert_eq!(world.output.settled(&[]), kept);
}

#[test]
fn a_partition_far_ahead_waits_until_the_slowest_catches_up() {
    const ROWS: i64 = 400_000;
    let mut spec = timed(PER_MINUTE, "1 second");
    spec["sources"][0]["watermark"]["idleTimeout"] = json!("1 hour");
    let world = World::live(spec, 2);
    world.feeds["s"].push(1, at([0]));
    let running = world.start(None);
    let mut pushed = 0;
    // A waiting partition shows as records that stay unread through several checkpoints.
    wait_until("the partition to wait", || {
        assert!(pushed < ROWS, "the partition never waited");
        if world.feeds["s"].unread() == 0 {
            world.push((pushed..pushed + 5_000).map(|n| format!(r#"{{"ts":{n}}}"#)));
            pushed += 5_000;
        }
        let report = running.report.borrow();
        pushed > 100_000
            && report
                .progress
                .as_ref()
                .is_some_and(|progress| progress.num_input_rows == 0)
            && world.feeds["s"].unread() > 0
    });

    world.feeds["s"].push(1, at([ROWS]));
    wait_until("the partition to go on", || world.feeds["s"].unread() == 0);
    let progress = running.stop().unwrap();
    let counted: i64 = world
        .output
        .settled(&["start"])
        .iter()
        .map(|row| row["n"].as_i64().unwrap())
        .sum();
    assert_eq!(counted, pushed + 2);
    assert!(progress.state_operators[0].num_rows_total <= 3);
}

#[test]
fn a_watermark_moved_to_another_column_forgets_the_old_columns_times() {
    let checkpoints = tempfile::tempdir().unwrap();
    let mut world = World::new(timed(PER_MINUTE, "0 seconds"));
    world.push(at([7200]));
    world.run(Some(checkpoints.path())).unwrap();

    world.spec["sources"][0]["schema"] = json!("made TIMESTAMP");
    world.spec["sources"][0]["watermark"]["column"] = json!("made");
    world.spec["sql"] = json!(PER_MINUTE.replace("ts,", "made,"));
    world.spec["reset"] = json!({ "id": "1", "dropState": ["sql"] });
    world.push([json!({ "made": 60 })]);
    world.run(Some(checkpoints.path())).unwrap();
    assert_eq!(
        world.output.rows().last(),
        Some(&json!({ "start": 60, "n": 1 }))
    );
}

#[test]
fn state_that_a_watermark_evicted_from_does_not_fit_a_query_without_one() {
    let checkpoints = tempfile::tempdir().unwrap();
    let mut world = World::new(timed(PER_MINUTE, "0 seconds"));
    world.run(Some(checkpoints.path())).unwrap();
    world.spec["sources"][0]["watermark"] = Value::Null;
    let fault = world.run(Some(checkpoints.path())).unwrap_err();
    assert_eq!(fault.code, "STATE_STORE_KEY_SCHEMA_NOT_COMPATIBLE");
}

#[test]
fn a_partition_whose_fresh_rows_are_dated_long_ago_holds_no_other_back() {
    let mut spec = timed(PER_MINUTE, "1 second");
    spec["sources"][0]["watermark"]["idleTimeout"] = json!("1 hour");
    let world = World::live(spec, 2);
    let running = world.start(None);
    running.await_progress("both partitions to be seen drained", |_| true);
    world.feeds["s"].push(1, at([0]));
    for round in 0..30 {
        world.push((round * 5_000..(round + 1) * 5_000).map(|n| format!(r#"{{"ts":{n}}}"#)));
        world.feeds["s"].push(1, at([0]));
        wait_until("the records to be read", || world.feeds["s"].unread() == 0);
    }
    let progress = running.stop().unwrap();
    assert_eq!(progress.state_operators[0].num_rows_total, 2_500);
}
