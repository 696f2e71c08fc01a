//! Sessions and joins over random rows out of order, across restores, against plain loops.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::append::appending;

const ROWS: i64 = 400;
/// No row is as far out of order as this.
const DELAY: &str = "61 seconds";

#[derive(Clone, Copy)]
struct Row {
    k: i64,
    v: i64,
    ts: i64,
}

fn random_rows(seed: u64) -> Vec<Row> {
    let mut random = StdRng::seed_from_u64(seed);
    let row = |n: i64| Row {
        k: random.random_range(0..5),
        v: random.random_range(1..20),
        ts: 2 * n + random.random_range(0..60),
    };
    (0..ROWS).map(row).collect()
}

/// All that is emitted, in four runs at different task counts, once a last row has closed everything.
fn emitted(sql: &str, sources: &[(&str, &[Row])]) -> Vec<Value> {
    let checkpoints = tempfile::tempdir().unwrap();
    let mut world = appending(sql, DELAY);
    world.max_batch = 30;
    for (part, (tasks, threads)) in [(3, 2), (7, 3), (1, 1), (2, 2)].into_iter().enumerate() {
        (world.spec["shufflePartitions"], world.threads) = (json!(tasks), threads);
        for (name, rows) in sources {
            let rows = rows.chunks(rows.len() / 4).nth(part).unwrap().iter();
            let feed = &world.feeds[*name];
            feed.push(
                0,
                rows.map(|it| json!({ "k": it.k, "v": it.v, "ts": it.ts })),
            );
            feed.push(0, (part == 3).then(|| json!({ "ts": 10 * ROWS })));
        }
        world.run(Some(checkpoints.path())).unwrap();
    }
    world.output.settled(&[])
}

fn sorted(mut rows: Vec<Value>) -> Vec<Value> {
    rows.sort_by_cached_key(Value::to_string);
    rows
}

#[test]
fn sessions_are_those_of_the_rows_in_order() {
    let sql = "SELECT k, unix_seconds(session_window.start) AS start, unix_seconds(session_window.end) AS finish, \
               sort_array(collect_list(v)) AS all, sum(DISTINCT v) AS kinds \
               FROM s GROUP BY k, session_window(ts, make_dt_interval(0, 0, 0, v))";
    for seed in 0..3 {
        let mut rows = random_rows(seed);
        let got = emitted(sql, &[("s", &rows)]);
        rows.sort_by_key(|row| (row.k, row.ts));
        let mut sessions: Vec<(Row, i64, Vec<i64>)> = Vec::new();
        for row in rows {
            match sessions.last_mut() {
                Some((first, end, all)) if first.k == row.k && row.ts <= *end => {
                    *end = (row.ts + row.v).max(*end);
                    all.push(row.v);
                }
                _ => sessions.push((row, row.ts + row.v, vec![row.v])),
            }
        }
        let wanted = sessions.into_iter().map(|(first, end, mut all)| {
            all.sort_unstable();
            let kinds: i64 = all.chunk_by(|a, b| a == b).map(|same| same[0]).sum();
            json!({ "k": first.k, "start": first.ts, "finish": end, "all": all, "kinds": kinds })
        });
        assert_eq!(got, sorted(wanted.collect()), "seed {seed}");
    }
}

#[test]
fn joins_give_the_batch_answer() {
    let on = "s.k = t.k AND t.ts > s.ts - INTERVAL 3 SECONDS AND t.ts <= s.ts + INTERVAL 9 SECONDS \
              AND s.v <> t.v + 1 AND s.v > 2 AND t.v < 18";
    let fit = |s: &Row, t: &Row| {
        s.k == t.k && (-2..=9).contains(&(t.ts - s.ts)) && s.v != t.v + 1 && s.v > 2 && t.v < 18
    };
    let (left, right) = (random_rows(1), random_rows(2));
    let show = |s: Option<&Row>, t: Option<&Row>| {
        let [s, t] = [s, t].map(|row| row.map(|row| row.ts));
        json!({ "times": [s, t] })
    };
    let mut pairs = Vec::new();
    for s in &left {
        pairs.extend((right.iter().filter(|t| fit(s, t))).map(|t| show(Some(s), Some(t))));
    }
    let lefts = |matched: bool| {
        let rows = (left.iter()).filter(|s| right.iter().any(|t| fit(s, t)) == matched);
        Vec::from_iter(rows.map(|s| show(Some(s), None)))
    };
    let rights = (right.iter()).filter(|t| !left.iter().any(|s| fit(s, t)));
    let rights = Vec::from_iter(rights.map(|t| show(None, Some(t))));

    for (kind, theirs, wanted) in [
        ("INNER", "t.ts", pairs.clone()),
        ("LEFT", "t.ts", [pairs.clone(), lefts(false)].concat()),
        ("RIGHT", "t.ts", [pairs.clone(), rights.clone()].concat()),
        ("FULL", "t.ts", [pairs, lefts(false), rights].concat()),
        ("LEFT SEMI", "NULL", lefts(true)),
        ("LEFT ANTI", "NULL", lefts(false)),
    ] {
        let sql = format!(
            "SELECT * FROM (SELECT array(unix_seconds(s.ts), unix_seconds({theirs})) AS times FROM s {kind} JOIN t ON {on}) \
             WHERE array_max(times) < {}",
            10 * ROWS
        );
        let got = emitted(&sql, &[("s", &left), ("t", &right)]);
        assert_eq!(got, sorted(wanted), "{kind}");
    }
}
