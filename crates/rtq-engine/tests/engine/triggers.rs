//! Batches and runs: one update per epoch, and a run's end in a stored checkpoint.

use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{World, spec};
use crate::stored_checkpoints::copy;

const COUNTS: &str = "SELECT k, count(*) AS n FROM s GROUP BY k";

fn triggered(trigger: Value, spec: Value) -> World {
    let mut world = World::live(spec, 1);
    world.spec["trigger"] = trigger;
    world
}

fn hourly(spec: Value) -> World {
    let mut world = triggered(json!({"processingTime": "1 hour"}), spec);
    (world.ends, world.max_batch) = (true, 500);
    world
}

#[test]
fn a_batch_emits_each_key_once_however_many_there_are() {
    let mut world = hourly(spec("k INT", COUNTS));
    world.threads = 1;
    world.push((0..40_000).map(|n| json!({"k": n % 20_000})));
    world.run(None).unwrap();
    let rows = world.output.rows();
    assert_eq!(rows.len(), 20_000);
    assert!(rows.iter().all(|row| row["n"] == 2));
}

#[test]
fn a_window_that_closes_within_a_batch_is_emitted_once_and_evicted() {
    let sql = "SELECT window.start AS start, count(*) AS n FROM s GROUP BY window(ts, '1 minute')";
    let mut world = hourly(spec("ts TIMESTAMP", sql));
    world.spec["sources"][0]["watermark"] = json!({"column": "ts", "delay": "10 seconds"});
    world.push((0..6000).map(|second| json!({"ts": second})));
    let progress = world.run(None).unwrap();
    let rows = world.output.rows();
    assert_eq!(rows.len(), 100);
    assert!(rows.iter().all(|row| row["n"] == 60));
    assert_eq!(progress.state_operators[0].num_rows_total, 1);
}

#[test]
fn a_checkpoint_of_one_trigger_serves_the_others() {
    let (folder, mut world) = (tempfile::tempdir().unwrap(), hourly(spec("k INT", COUNTS)));
    let triggers = [
        json!({"realTime": "1s"}),
        json!({"availableNow": {}}),
        json!({"processingTime": "1s"}),
    ];
    for (round, from) in [0, 1, 2, 0, 2, 1, 0].into_iter().enumerate() {
        world.spec["trigger"] = triggers[from].clone();
        world.push([json!({"k": 1})]);
        world.run(Some(folder.path())).unwrap();
        assert_eq!(
            world.output.settled(&["k"]),
            [json!({"k": 1, "n": round + 1})]
        );
    }
}

/// `RTQ_WRITE_RUN_CHECKPOINT=NAME` stores another, of run 1 over three rows.
#[test]
fn a_stored_run_keeps_its_end_and_the_next_goes_on_from_there() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/checkpoints");
    let mut world = triggered(
        json!({"availableNow": {}}),
        spec("k INT, ts TIMESTAMP", COUNTS),
    );
    world.spec["sources"][0]["watermark"] = json!({"column": "ts", "delay": "10 seconds"});
    let rows = vec![json!({"k": 1, "ts": 1_700_000_000}); 3];
    if let Ok(name) = std::env::var("RTQ_WRITE_RUN_CHECKPOINT") {
        world.push(rows);
        world.run(Some(&root.join(name))).unwrap();
        return;
    }
    let scratch = tempfile::tempdir().unwrap();
    copy(&root.join("format-1-run"), scratch.path());
    world.push(["gone"; 3]);
    world.push(rows);
    world.run(Some(scratch.path())).unwrap();
    assert_eq!(world.output.count(), 0);

    world.run += 1;
    world.run(Some(scratch.path())).unwrap();
    assert_eq!(world.output.rows(), [json!({"k": 1, "n": 6})]);
}
