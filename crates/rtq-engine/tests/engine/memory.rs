//! Memory is bounded: by backpressure for rows in transit, and by a named error for state.

use serde_json::json;

use crate::harness::{World, source, spec, wait_until};

#[test]
fn a_stalled_sink_stops_the_source_through_two_shuffles_and_loses_nothing() {
    const ROWS: usize = 30_000;
    let repartition =
        |name| json!({ "name": name, "repartition": { "partitions": 3, "by": ["n"] } });
    let mut spec = json!({ "sources": [source("s", "n INT, pad STRING")], "steps": [repartition("a"), repartition("b")] });
    spec["sql"] = json!("SELECT n, pad FROM b");
    let world = World {
        memory_bytes: 64 << 20,
        ..World::live(spec, 1)
    };
    let pad = "x".repeat(1000);
    world.push((0..ROWS).map(|n| format!(r#"{{"n":{n},"pad":"{pad}"}}"#)));

    let stall = world.output.gate.write();
    let running = world.start(None);
    // Progress is published during a checkpoint only once that has been held up for long.
    running.await_progress("a held-up checkpoint", |progress| {
        progress.num_input_rows > 0
    });
    let unread = world.feeds["s"].unread();
    assert!(unread > ROWS / 3, "only {unread} records were left unread");
    drop(stall);

    wait_until("the rest to be read", || world.feeds["s"].unread() == 0);
    running.stop().unwrap();
    assert_eq!(world.output.count(), ROWS);
}

#[test]
fn state_past_its_share_of_memory_names_the_step_and_what_to_raise() {
    let world = World {
        memory_bytes: 2 << 20,
        ..World::new(spec("n INT", "SELECT n, count(*) FROM s GROUP BY n"))
    };
    world.push((0..50_000).map(|n| json!({ "n": n })));
    let fault = world.run(None).unwrap_err();
    assert_eq!(fault.code, "STATE_MEMORY_EXCEEDED");
    assert!(
        fault.message.contains("sql/aggregate-0") && fault.message.contains("memoryPerSlot"),
        "{fault}"
    );
}

#[test]
fn rows_that_multiply_past_a_batch_all_arrive() {
    let world = World::new(spec(
        "n INT",
        "SELECT count(*) AS rows FROM (SELECT explode(sequence(1, n)) FROM s)",
    ));
    world.push([20_000, 3, 9_000, 9_000].map(|n| json!({ "n": n })));
    world.run(None).unwrap();
    assert_eq!(world.output.rows().last(), Some(&json!({ "rows": 38_003 })));
}

#[test]
fn a_stream_join_on_one_busy_key_finds_every_pair_across_a_restore() {
    let stream = |name| {
        let mut source = source(name, "k INT, pad STRING, ts TIMESTAMP");
        source["watermark"] = json!({ "column": "ts", "delay": "1 minute" });
        source
    };
    let sql = "SELECT count(*) AS pairs, sum(length(a.pad) + length(b.pad)) AS bytes \
               FROM a JOIN b ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL 1 SECOND";
    let world = World::new(json!({ "sources": [stream("a"), stream("b")], "sql": sql }));
    let checkpoints = tempfile::tempdir().unwrap();
    let row = json!({ "k": 1, "pad": "x".repeat(200), "ts": "2025-01-01T00:00:00Z" });
    for _ in 0..2 {
        world
            .feeds
            .values()
            .for_each(|feed| feed.push(0, vec![&row; 150]));
        world.run(Some(checkpoints.path())).unwrap();
    }
    assert_eq!(
        world.output.rows().last(),
        Some(&json!({ "pairs": 90_000, "bytes": 36_000_000 }))
    );
}

#[test]
fn a_wide_row_that_would_multiply_past_the_limit_is_that_rows_error_alone() {
    let world = World::new(spec(
        "n INT, body STRING",
        "SELECT body, explode(sequence(1, n)) AS at FROM s",
    ));
    world.push([
        json!({ "n": 2, "body": "x" }),
        json!({ "n": 10_000, "body": "x".repeat(60_000) }),
    ]);
    let fault = world.run(None).unwrap_err();
    assert_eq!(
        (fault.code.as_str(), fault.record.unwrap().offset),
        ("TOO_MANY_ROWS_FROM_ONE", 1)
    );
    assert_eq!(world.output.count(), 2);
}
