//! Append mode: when it emits, and that nothing is lost or repeated across restores and switches.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use rtq_state::{Claimant, Commit, Owner, Settings, StateUpdate, Store};
use serde_json::{Value, json};

use crate::harness::{World, source, wait_until};

const WINDOWS: &str = "SELECT k, count(*) AS n FROM s GROUP BY k, window(ts, '1 minute')";
const SESSIONS: &str = "SELECT k, count(*) AS n FROM s GROUP BY k, session_window(ts, '1 minute')";

/// A query in append mode over the sources `s` and `t`.
pub fn appending(sql: &str, delay: &str) -> World {
    let stream = |name| {
        let mut source = source(name, "k INT, v BIGINT, ts TIMESTAMP");
        source["watermark"] = json!({ "column": "ts", "delay": delay, "idleTimeout": "1s" });
        source
    };
    World::new(json!({
        "sources": [stream("s"), stream("t")],
        "sql": sql,
        "shufflePartitions": 3,
        "trigger": { "availableNow": {} },
        "outputMode": "append",
    }))
}

fn at(k: i64, seconds: i64) -> Value {
    json!({ "k": k, "ts": seconds })
}

#[test]
fn an_open_window_of_update_mode_is_appended_whole() {
    let by_time = "SELECT k, count(*) AS n FROM s GROUP BY k, ts";
    for sql in [WINDOWS, by_time] {
        let checkpoints = tempfile::tempdir().unwrap();
        let mut updating = appending(sql, "0s");
        (updating.spec["trigger"], updating.spec["outputMode"]) = (Value::Null, Value::Null);
        updating.push([at(1, 0), at(2, 70), at(3, 70), at(3, 70)]);
        updating.run(Some(checkpoints.path())).unwrap();

        let world = World {
            feeds: updating.feeds.clone(),
            ..appending(sql, "0s")
        };
        for row in [at(2, 70), at(4, 200), at(4, 200)] {
            world.push([row]);
            world.run(Some(checkpoints.path())).unwrap();
        }
        let closed = [2, 3].map(|k| json!({ "k": k, "n": 2 }));
        assert_eq!(world.output.settled(&[]), closed);

        let fault = updating.run(Some(checkpoints.path())).unwrap_err();
        assert_eq!(fault.code, "STATE_OUTPUT_MODE_NOT_COMPATIBLE");
    }
}

/// Commits the latest checkpoint again, with the watermark that a thread further on would give it.
pub fn advance_stored_watermark(location: &Path, seconds: i64) {
    let claimant = Claimant {
        owner: Owner {
            namespace: "default".into(),
            name: "test".into(),
            uid: "uid".into(),
        },
        roster_generation: 1,
        members: vec!["test".into()],
        ended: Vec::new(),
        peer_grace: Duration::ZERO,
    };
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build().unwrap().block_on(async {
        let store = Store::open(location.to_str().unwrap(), &BTreeMap::new()).unwrap();
        let retain = Duration::from_secs(3600);
        let writer = store.claim(claimant, Settings { retain }).await.unwrap();
        let base = writer.base().unwrap();
        let update = StateUpdate {
            new_files: Vec::new(),
            watermark: seconds * 1_000_000,
        };
        let states = (base.states.into_keys()).map(|name| (name, update.clone()));
        let commit = Commit {
            meta: base.meta,
            states: states.collect(),
        };
        writer.commit(commit).await.unwrap();
        writer.release().await.unwrap();
    });
}

#[test]
fn what_a_thread_behind_the_checkpoints_watermark_still_had_is_emitted_once() {
    let join = "SELECT s.k, 1 AS n FROM s LEFT JOIN t ON s.k = t.k AND s.ts = t.ts";
    for sql in [WINDOWS, SESSIONS, join] {
        let checkpoints = tempfile::tempdir().unwrap();
        let world = appending(sql, "0s");
        world.push([at(1, 10)]);
        world.run(Some(checkpoints.path())).unwrap();
        assert_eq!(world.output.count(), 0);
        advance_stored_watermark(checkpoints.path(), 100);
        for _ in 0..2 {
            world.run(Some(checkpoints.path())).unwrap();
            assert_eq!(world.output.rows(), [json!({ "k": 1, "n": 1 })], "{sql}");
        }
    }
}

#[test]
fn the_open_windows_of_an_idle_source_are_not_late_at_the_next_aggregate() {
    let counts = |from| {
        format!("SELECT window AS w, count(*) AS n FROM {from} GROUP BY window(ts, '1 minute')")
    };
    let sql = format!(
        "SELECT sum(n) AS n FROM ({} UNION ALL {}) GROUP BY w HAVING w.start = timestamp_seconds(0)",
        counts("s"),
        counts("t")
    );
    let mut world = World {
        ends: false,
        ..appending(&sql, "0s")
    };
    world.spec["trigger"] = json!({ "processingTime": "50ms" });
    for source in [0, 1] {
        world.spec["sources"][source]["watermark"]["idleTimeout"] = json!("100ms");
    }
    world.push([at(1, 10)]);
    world.feeds["t"].push(0, [at(1, 20)]);
    let running = world.start(None);
    // The query's watermark passes the window only once `s` is idle.
    wait_until("the source to be idle", || {
        if world.feeds["t"].unread() == 0 {
            world.feeds["t"].push(0, [at(1, 500)]);
        }
        let report = running.report.borrow();
        let watermark = (report.progress.as_ref()).and_then(|it| it.event_time.as_ref()?.watermark);
        watermark.is_some_and(|time| time.as_second() == 500)
    });
    world.push([at(1, 500)]);
    wait_until("the window", || world.output.count() > 0);
    running.stop().unwrap();
    assert_eq!(world.output.rows(), [json!({ "n": 2 })]);
}

#[test]
fn a_row_whose_merge_would_overflow_leaves_both_sessions_as_they_were() {
    let sql = "SELECT sum(v) AS total FROM s GROUP BY k, session_window(ts, '10 seconds')";
    let mut world = appending(sql, "1m");
    world.spec["deadLetter"] = json!({ "kafka": { "topic": "dead" } });
    let rows = [(0, i64::MAX), (20, 1), (10, 0), (500, 0)];
    world.push(rows.map(|(ts, v)| json!({ "k": 1, "ts": ts, "v": v })));
    world.run(None).unwrap();
    let totals = [1, i64::MAX].map(|total| json!({ "total": total }));
    assert_eq!(world.output.settled(&[]), totals);
    assert_eq!(world.dead_letters.values().len(), 1);
}

#[test]
fn sessions_need_no_other_key() {
    let sql = "SELECT count(*) AS n FROM s GROUP BY session_window(ts, '10 seconds')";
    let world = appending(sql, "0s");
    world.push([at(1, 0), at(2, 5), at(3, 30), at(4, 60)]);
    world.run(None).unwrap();
    assert_eq!(world.output.rows(), [2, 1].map(|n| json!({ "n": n })));
}

#[test]
fn a_pair_on_which_the_condition_fails_is_a_dead_letter_and_no_match() {
    let sql = "SELECT s.k, t.v FROM s LEFT JOIN t ON s.ts = t.ts AND s.k = t.k AND s.k / t.v > 0";
    let mut world = appending(sql, "0s");
    world.spec["deadLetter"] = json!({ "kafka": { "topic": "dead" } });
    world.push([at(1, 0), at(2, 0), at(3, 9)]);
    let rows = [(1, 0, 0), (2, 5, 0), (4, 5, 9)];
    world.feeds["t"].push(
        0,
        rows.map(|(k, v, ts)| json!({ "k": k, "v": v, "ts": ts })),
    );
    world.run(None).unwrap();
    assert_eq!(
        world.output.settled(&[]),
        [json!({ "k": 1 }), json!({ "k": 2, "v": 5 })]
    );
    assert_eq!(world.dead_letters.values().len(), 1);
}

#[test]
fn a_pair_on_which_an_inner_joins_condition_fails_is_one_dead_letter_however_often_it_is_read() {
    let sql = "WITH j AS (SELECT s.k, t.v FROM s JOIN t ON s.ts = t.ts AND s.k = t.k AND s.k / t.v > 0) \
               SELECT k FROM j UNION ALL SELECT v FROM j";
    let mut world = appending(sql, "0s");
    world.spec["deadLetter"] = json!({ "kafka": { "topic": "dead" } });
    world.push([at(1, 0)]);
    world.feeds["t"].push(0, [0, 5, -1].map(|v| json!({ "k": 1, "v": v, "ts": 0 })));
    world.run(None).unwrap();
    assert_eq!(world.output.settled(&[]), [1, 5].map(|k| json!({ "k": k })));
    assert_eq!(world.dead_letters.values().len(), 1);
}

#[test]
fn a_semi_or_anti_join_stops_trying_partners_soon_after_the_first() {
    // The first partner of a left row is the right one of its own `v`, and each from the 400th is an error.
    let on =
        "s.k = t.k AND t.ts BETWEEN s.ts AND s.ts + INTERVAL 1 HOUR AND (t.v - s.v) DIV t.w = 0";
    for (kind, wanted) in [("SEMI", vec![0, 3, 4, 90]), ("ANTI", vec![7])] {
        let sql = format!(
            "SELECT s.v FROM s LEFT {kind} JOIN (SELECT *, int(v < 400) AS w FROM t) t ON {on}"
        );
        let checkpoints = tempfile::tempdir().unwrap();
        let world = appending(&sql, "0s");
        let row = |k: i64, v: i64, ts: i64| json!({ "k": k, "v": v, "ts": ts });
        world.feeds["t"].push(0, (0..1000).map(|v| row(1, v, v)));
        world.feeds["t"].push(0, (10..60).map(|v| row(2, v, 1000)));
        world.run(Some(checkpoints.path())).unwrap();

        world.push([0, 3, 4, 90].map(|v| row(1, v, 0)));
        world.push([row(2, 7, 0), row(3, 0, 9000)]);
        world.feeds["t"].push(0, [row(4, 0, 9000)]);
        world.run(Some(checkpoints.path())).unwrap();
        let wanted = Vec::from_iter(wanted.into_iter().map(|v| json!({ "v": v })));
        assert_eq!(world.output.settled(&[]), wanted, "{kind}");
    }
}

#[test]
fn more_than_a_batch_can_close_at_once_and_then_leaves_the_state() {
    const KEYS: i64 = 17_000;
    let join = "SELECT s.k FROM s LEFT JOIN t ON s.k = t.k AND s.ts = t.ts";
    for sql in [WINDOWS, SESSIONS, join] {
        let mut world = appending(sql, "0s");
        world.spec["shufflePartitions"] = json!(1);
        world.push((0..KEYS).map(|k| format!(r#"{{"k":{k},"ts":0}}"#)));
        world.push([at(0, 500)]);
        world.feeds["t"].push(0, [json!({ "ts": 500 })]);
        let progress = world.run(None).unwrap();
        assert_eq!(world.output.count(), KEYS as usize, "{sql}");
        assert_eq!(progress.state_operators[0].num_rows_total, 1, "{sql}");
    }
}
