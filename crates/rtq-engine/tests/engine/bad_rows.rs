//! A row that fails is that row's error alone.

use serde_json::{Value, json};

use crate::harness::{World, spec};

fn with_dead_letters(mut spec: Value, per_minute: u32) -> World {
    spec["deadLetter"] = json!({ "kafka": { "topic": "dead" }, "maxPerMinute": per_minute });
    World::new(spec)
}

fn numbers(values: impl IntoIterator<Item = i64>) -> impl Iterator<Item = Value> {
    values.into_iter().map(|n| json!({ "n": n }))
}

#[test]
fn finding_a_batchs_bad_rows_sends_no_good_row_twice_on_any_route() {
    let sql = "SELECT n FROM s UNION ALL SELECT -n FROM s WHERE 100 DIV (n % 50) >= 0";
    let world = with_dead_letters(spec("n BIGINT", sql), 10);
    world.push(numbers(1..=120));
    assert_eq!(world.run(None).unwrap().num_dead_letters, 2);

    let mut written: Vec<_> = world
        .output
        .rows()
        .iter()
        .map(|row| row["n"].as_i64().unwrap())
        .collect();
    written.sort_unstable();
    assert_eq!(
        written,
        (-120..=120).filter(|n| n % 50 != 0).collect::<Vec<_>>()
    );
    assert_eq!(world.dead_letters.values(), [r#"{"n":100}"#, r#"{"n":50}"#]);
}

#[test]
fn a_bad_record_stops_the_query_with_all_before_it_committed_and_nothing_after() {
    let checkpoints = tempfile::tempdir().unwrap();
    let world = World::new(spec("n BIGINT", "SELECT sum(n) AS total FROM s"));
    world.push([r#"{"n":1}"#, r#"{"n":2}"#, r#"{"n":canary"#, r#"{"n":4}"#]);
    for _ in 0..2 {
        let fault = world.run(Some(checkpoints.path())).unwrap_err();
        assert_eq!(fault.record.as_ref().unwrap().offset, 2);
        assert!(!fault.message.contains("canary"), "{fault}");
        assert_eq!(world.output.rows(), [json!({ "total": 3 })]);
    }
}

#[test]
fn a_row_that_overflows_one_aggregate_changes_none() {
    let world = with_dead_letters(
        spec(
            "n BIGINT",
            "SELECT count(*) AS rows, sum(n) AS total FROM s",
        ),
        10,
    );
    world.push(numbers([5, i64::MAX, 7]));
    world.run(None).unwrap();
    assert_eq!(
        world.output.rows().last(),
        Some(&json!({ "rows": 2, "total": 12 }))
    );
    let letters = world.dead_letters.values();
    assert!(
        letters.len() == 1 && letters[0].contains(&i64::MAX.to_string()),
        "{letters:?}"
    );
}

#[test]
fn a_result_that_fails_after_the_shuffle_leaves_the_other_keys_alone() {
    let world = with_dead_letters(
        spec(
            "n BIGINT",
            "SELECT n, 6 DIV sum(n) AS share FROM s GROUP BY n",
        ),
        10,
    );
    world.push(numbers([2, 0, 3]));
    world.run(None).unwrap();
    assert_eq!(
        world.output.settled(&["n"]),
        [json!({ "n": 2, "share": 3 }), json!({ "n": 3, "share": 2 })]
    );
    assert_eq!(world.dead_letters.values().len(), 1);
}

#[test]
fn dead_letters_past_the_rate_stop_the_query_at_the_first_that_is_too_many() {
    let world = with_dead_letters(spec("n BIGINT", "SELECT n FROM s"), 3);
    world.push(["a", "b", "c", r#"{"n":1}"#, "d", r#"{"n":2}"#]);
    let fault = world.run(None).unwrap_err();
    assert_eq!(
        (fault.code.as_str(), fault.record.unwrap().offset),
        ("DEAD_LETTER_RATE_EXCEEDED", 4)
    );
    assert_eq!(world.dead_letters.values(), ["a", "b", "c"]);
    assert_eq!(world.output.rows(), [json!({ "n": 1 })]);
}
