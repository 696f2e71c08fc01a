//! Batches are bounded by bytes, and only the rows that a query makes count against its limits.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rtq_plan::{StageInput, Stateful};
use serde_json::{Value, json};

use crate::harness::{World, source, spec};

/// A batch is cut at 4 MiB, and its JSON is a little larger.
const BATCH_BYTES: usize = 5 << 20;

fn timed(name: &str, schema: &str) -> Value {
    let mut source = source(name, &format!("{schema}, ts TIMESTAMP"));
    source["watermark"] = json!({ "column": "ts", "delay": "0s" });
    source
}

fn appending(mut spec: Value) -> World {
    (spec["trigger"], spec["outputMode"]) = (json!({ "availableNow": {} }), json!("append"));
    World::new(spec)
}

fn with_table(sql: &str, stream: &str, schema: &str, rows: Vec<Value>) -> World {
    let mut spec = spec(stream, sql);
    spec["tables"] = json!([{ "name": "t", "schema": schema, "rows": rows }]);
    World::new(spec)
}

#[test]
fn every_item_of_a_large_order_comes_out_beside_what_is_read_of_the_order() {
    let item =
        |n: i32| json!({ "sku": format!("sku-{n}"), "name": "x".repeat(60), "parts": [n, -n] });
    let order = |id, items| json!({ "id": id, "items": Vec::from_iter((0..items).map(item)) });
    let orders = "(SELECT body, from_json(body, 'id INT, items ARRAY<STRUCT<sku: STRING, name: STRING, parts: ARRAY<INT>>>') AS o FROM s)";
    for (select, rest, count, last) in [
        (
            "o.id, item.sku",
            "",
            1003,
            json!({ "id": 7, "sku": "sku-999" }),
        ),
        (
            "size(o.items) AS n, o.items[at].sku AS sku, length(md5(body)) AS hashed",
            "WHERE o.id > 0 AND o.items IS NOT NULL",
            1003,
            json!({ "n": 1000, "sku": "sku-999", "hashed": 32 }),
        ),
        (
            "o.id + size(item.parts) AS n, part",
            "LATERAL VIEW explode(item.parts) AS part WHERE part < 0",
            1001,
            json!({ "n": 9, "part": -999 }),
        ),
    ] {
        let sql = format!(
            "SELECT {select} FROM {orders} LATERAL VIEW posexplode(o.items) AS at, item {rest}"
        );
        let world = World::new(spec("body STRING", &sql));
        world.push([order(6, 3), order(7, 1000)].map(|it| json!({ "body": it.to_string() })));
        world.run(None).unwrap();
        let rows = world.output.rows();
        assert_eq!((rows.len(), rows.last()), (count, Some(&last)), "{sql}");
    }
}

#[test]
fn a_large_row_is_not_copied_for_each_row_of_a_table_that_it_joins() {
    let sql = "SELECT count(*) AS n, sum(size(xs) + xs[t.n]) AS total FROM s JOIN t ON s.k = t.k";
    let table = (0..2000).map(|n| json!({ "k": 1, "n": n }));
    let world = with_table(sql, "k INT, xs ARRAY<INT>", "k INT, n INT", table.collect());
    world.push([json!({ "k": 1, "xs": vec![1; 10_000] })]);
    world.run(None).unwrap();
    assert_eq!(
        world.output.rows(),
        [json!({ "n": 2000, "total": 20_002_000 })]
    );
}

#[test]
fn pairs_that_fail_a_joins_condition_count_against_no_limit() {
    let table = || (0..20_000).map(|n| json!({ "low": n * 10, "high": n * 10 + 9 }));
    for condition in ["n BETWEEN low AND high", "n - low BETWEEN 0 AND high - low"] {
        for (join, column, expected) in [
            ("LEFT", "low", json!([{ "r": 199_990 }, {}])),
            ("SEMI", "n", json!([{ "r": 199_995 }])),
            ("ANTI", "n", json!([{ "r": -1 }])),
        ] {
            let sql = format!(
                "SELECT IF(length(body) > 0, {column}, 0) AS r FROM s {join} JOIN t ON {condition}"
            );
            let world = with_table(
                &sql,
                "n INT, body STRING",
                "low INT, high INT",
                table().collect(),
            );
            world.push([199_995, -1].map(|n| json!({ "n": n, "body": "x".repeat(5000) })));
            world.run(None).unwrap();
            assert_eq!(json!(world.output.rows()), expected, "{sql}");
        }
    }
}

#[test]
fn the_index_of_a_tables_ranges_finds_what_a_scan_finds() {
    let mut random = StdRng::seed_from_u64(5);
    let mut rows = |count: i32| -> Vec<Value> {
        let mut number =
            |below| (random.random_range(0..12) > 0).then(|| random.random_range(-3..below));
        let row = |id| json!({ "id": id, "k": number(0), "a": number(30), "b": number(30) });
        (0..count).map(row).collect()
    };
    let (table, stream, schema) = (rows(150), rows(60), "id INT, k INT, a INT, b DOUBLE");
    for condition in [
        "s.a BETWEEN t.a AND t.b",
        "t.a BETWEEN s.a AND s.b",
        "s.k = t.k AND t.a < s.b AND t.b > s.a",
        "string(s.a) >= string(t.a) AND string(s.a) < string(t.b) AND s.id % 2 = t.id % 3",
        "s.a >= t.a AND s.a * t.id <> 0 AND 60 / s.a <= t.b",
        "s.a >= t.a AND t.a * s.id <> 0 AND s.b <= 60 / t.a",
    ] {
        // The planner finds neither keys nor ranges under an IF.
        let [indexed, scanned] = [
            condition.to_owned(),
            format!("IF({condition}, true, false)"),
        ]
        .map(|on| {
            let sql = format!("SELECT s.id, t.id AS partner FROM s LEFT JOIN t ON {on}");
            let world = with_table(&sql, schema, schema, table.clone());
            world.push(&stream);
            world.run(None).unwrap();
            world.output.rows()
        });
        assert!(scanned.len() > 2 * stream.len(), "{condition}");
        assert_eq!(indexed, scanned, "{condition}");
    }
}

#[test]
fn the_partners_of_one_wide_row_of_a_stream_come_in_several_batches() {
    for kind in ["INNER", "FULL"] {
        let sql = format!(
            "SELECT a.pad, a.n AS x, b.n AS y FROM a {kind} JOIN b ON a.k = b.k \
             AND b.ts BETWEEN a.ts AND a.ts + INTERVAL 1 SECOND AND (a.n + b.n) % 3 > 0"
        );
        let sources = ["a", "b"].map(|name| timed(name, "k INT, n INT, pad STRING"));
        let world = appending(json!({ "sources": sources, "sql": sql }));
        let checkpoints = tempfile::tempdir().unwrap();
        world.feeds["b"].push(0, (0..450).map(|n| json!({ "k": 1, "n": n, "ts": 0 })));
        world.run(Some(checkpoints.path())).unwrap();
        let wide = |n| json!({ "k": 1, "n": n, "pad": "x".repeat(20_000), "ts": 0 });
        world.feeds["a"].push(0, [0, 1].map(wide));
        world.run(Some(checkpoints.path())).unwrap();

        let number = |value: &Value| value.as_i64().unwrap();
        let rows = world.output.rows();
        let pairs = Vec::from_iter(
            rows.iter()
                .map(|row| (number(&row["x"]), number(&row["y"]))),
        );
        let all = (0..2).flat_map(|x| (0..450).map(move |y| (x, y)));
        assert_eq!(pairs, Vec::from_iter(all.filter(|(x, y)| (x + y) % 3 > 0)));
        assert!(world.output.largest_write() < BATCH_BYTES, "{kind}");
    }
}

const SLIDING: &str = "SELECT unix_seconds(window.start) AS start, count(*) AS n, last(pad) AS pad \
                       FROM s GROUP BY k, window(ts, '5 hours', '1 minute')";

#[test]
fn a_wide_row_in_many_windows_is_counted_once_in_each_and_emitted_in_several_batches() {
    let spec = json!({ "sources": [timed("s", "k INT, pad STRING")], "sql": SLIDING });
    for world in [World::new(spec.clone()), appending(spec)] {
        let row = |k, ts| json!({ "k": k, "pad": "x".repeat(30_000), "ts": ts });
        world.push([row(1, 0), row(1, 0), json!({ "k": 2, "ts": 100_000 })]);
        world.run(None).unwrap();
        let mut windows = world.output.settled(&["start"]);
        windows.retain(|window| window["start"].as_i64() <= Some(0));
        assert_eq!(windows.len(), 300);
        assert!(windows.iter().all(|window| window["n"] == 2));
        assert!(world.output.largest_write() < BATCH_BYTES);
    }
}

#[test]
fn one_rows_windows_stop_at_the_budget() {
    let world = World {
        memory_bytes: 16 << 20,
        ..World::new(json!({ "sources": [timed("s", "k INT, pad STRING")], "sql": SLIDING }))
    };
    world.push([json!({ "k": 1, "pad": "x".repeat(200_000), "ts": 0 })]);
    assert_eq!(world.run(None).unwrap_err().code, "STATE_MEMORY_EXCEEDED");
    // Windows are emitted as they are made, and 8 MiB of state hold 41 of the 300.
    assert!((1..=41).contains(&world.output.count()));
}

#[test]
fn rows_that_a_projection_makes_large_come_in_several_batches() {
    let world = World::new(spec(
        "n INT",
        "SELECT repeat('x', n) AS a, repeat('y', n) AS b FROM s",
    ));
    world.push(vec![json!({ "n": 100_000 }); 120]);
    world.run(None).unwrap();
    assert!(world.output.largest_write() < 17 << 20);
    assert_eq!(world.output.count(), 120);
}

#[test]
fn an_array_of_which_only_the_size_is_read_is_never_built() {
    for (sql, builds, last) in [
        ("SELECT size(collect_set(v)) AS n FROM s", false, json!(3)),
        (
            "SELECT cardinality(collect_list(v)) + 1 AS n FROM s",
            false,
            json!(5),
        ),
        (
            "SELECT array_size(sort_array(array_agg(DISTINCT v), false)) AS n FROM s",
            false,
            json!(3),
        ),
        (
            "SELECT count(*) AS n FROM s HAVING size(collect_set(v)) > 2",
            false,
            json!(5),
        ),
        (
            "SELECT size(vs) AS n FROM (SELECT collect_set(v) AS vs FROM s) WHERE size(vs) > 0",
            false,
            json!(3),
        ),
        (
            "SELECT n FROM (SELECT collect_set(v) AS vs, count(v) AS n FROM s)",
            false,
            json!(4),
        ),
        (
            "SELECT size(vs) + vs[0] AS n FROM (SELECT collect_set(v) AS vs FROM s)",
            true,
            json!(4),
        ),
        (
            "SELECT collect_set(v) AS n FROM s HAVING size(n) > 0",
            true,
            json!([1, 2, 3]),
        ),
        (
            "SELECT size(filter(collect_list(v), x -> x > 1)) AS n FROM s",
            true,
            json!(2),
        ),
    ] {
        let world = World::new(spec("v INT", sql));
        let plan = world.job(None).plan.clone();
        let has_array = plan.stages.iter().any(|stage| match &stage.input {
            StageInput::Stateful {
                operator: Stateful::Aggregate { output, .. },
                ..
            } => output.fields().iter().any(|it| it.data_type().is_nested()),
            _ => false,
        });
        assert_eq!(has_array, builds, "{sql}");
        let checkpoints = tempfile::tempdir().unwrap();
        for values in [json!([1, 2]), json!([1, null, 3])] {
            world.push(values.as_array().unwrap().iter().map(|v| json!({ "v": v })));
            world.run(Some(checkpoints.path())).unwrap();
        }
        assert_eq!(
            world.output.rows().last(),
            Some(&json!({ "n": last })),
            "{sql}"
        );
    }
}

#[test]
fn an_edit_from_an_arrays_size_to_the_array_keeps_the_state() {
    let mut world = World::new(spec("v INT", "SELECT size(collect_list(v)) AS r FROM s"));
    let checkpoints = tempfile::tempdir().unwrap();
    world.push([json!({ "v": 1 })]);
    world.run(Some(checkpoints.path())).unwrap();
    world.spec["sql"] = json!("SELECT collect_list(v) AS r FROM s");
    world.push([json!({ "v": 2 })]);
    world.run(Some(checkpoints.path())).unwrap();
    assert_eq!(
        world.output.rows(),
        [json!({ "r": 1 }), json!({ "r": [1, 2] })]
    );
}
