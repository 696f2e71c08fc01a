//! Spark's answers to whole queries, however the rows are batched, and across a restore.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::harness::{World, source, wait_until};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Case {
    id: String,
    sql: String,
    keys: Vec<String>,
    sources: BTreeMap<String, Relation>,
    #[serde(default)]
    tables: BTreeMap<String, Value>,
    output_mode: Option<String>,
    time_zone: Option<String>,
    /// How many rows of its one source each run reads, where that decides which are late.
    runs: Option<Vec<usize>>,
    max_offsets_per_trigger: Option<u32>,
    expected: Option<Vec<Value>>,
    /// Spark's condition, where it refuses the query.
    error: Option<String>,
    difference: Option<Difference>,
}

/// What we give instead of Spark's answer, for a reason that the docs list.
#[derive(Deserialize)]
struct Difference {
    expected: Vec<Value>,
}

#[derive(Deserialize)]
struct Relation {
    schema: String,
    rows: Vec<Box<RawValue>>,
    watermark: Option<Value>,
}

/// Those that have a result, or else those that are refused.
fn cases(have_rows: bool) -> Vec<Case> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/conformance");
    let files = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let texts: Vec<_> = (files.filter(|path| path.extension().is_some_and(|it| it == "jsonl")))
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect();
    let is_query = |line: &&str| {
        serde_json::from_str::<BTreeMap<String, &RawValue>>(line)
            .unwrap()
            .contains_key("sql")
    };
    let lines = texts.iter().flat_map(|text| text.lines()).filter(is_query);
    let cases: Vec<_> = lines
        .map(|line| serde_json::from_str::<Case>(line).unwrap())
        .filter(|case| case.rows().is_some() == have_rows)
        .collect();
    assert!(cases.len() >= if have_rows { 130 } else { 6 });
    cases
}

impl Case {
    fn rows(&self) -> Option<&Vec<Value>> {
        let ours = self.difference.as_ref().map(|it| &it.expected);
        ours.or(self.expected.as_ref())
    }

    fn world(&self) -> World {
        let sources = self.sources.iter().map(|(name, relation)| {
            let mut source = source(name, &relation.schema);
            source["watermark"] = json!(relation.watermark);
            source["kafka"]["maxOffsetsPerTrigger"] = json!(self.max_offsets_per_trigger);
            source
        });
        let tables = self.tables.iter().map(|(name, table)| json!({ "name": name, "schema": table["schema"], "rows": table["rows"] }));
        World::new(json!({
            "sources": sources.collect::<Vec<_>>(),
            "tables": tables.collect::<Vec<_>>(),
            "sql": self.sql,
            "shufflePartitions": 3,
            "timeZone": self.time_zone,
            "outputMode": self.output_mode,
            "trigger": self.output_mode.as_ref().map(|_| json!({ "availableNow": {} })),
        }))
    }

    /// Runs it over each part of the rows in turn, after `prepare` has been given the part's number.
    /// They are the case's own runs, or else `parts` equal parts of each source.
    fn run(&self, world: &mut World, parts: usize, prepare: impl Fn(&mut World, usize)) {
        let parts = self.runs.as_ref().map_or(parts, Vec::len);
        let checkpoints = (parts > 1).then(|| tempfile::tempdir().unwrap());
        for part in 0..parts {
            for (name, Relation { rows, .. }) in &self.sources {
                let start = |part: usize| match &self.runs {
                    Some(runs) => runs[..part].iter().sum(),
                    None => rows.len() * part / parts,
                };
                world.feeds[name].push(0, &rows[start(part)..start(part + 1)]);
            }
            prepare(world, part);
            (world.run(checkpoints.as_ref().map(|it| it.path())))
                .unwrap_or_else(|fault| panic!("{}: {fault}", self.id));
        }
        self.check(world);
    }

    fn check(&self, world: &World) {
        let keys: Vec<_> = self.keys.iter().map(String::as_str).collect();
        let mut rows = world.output.settled(&keys);
        for expected in self.rows().unwrap() {
            let found = rows.iter().position(|row| same(row, expected));
            rows.remove(
                found.unwrap_or_else(|| panic!("{}: {expected} is not among {rows:?}", self.id)),
            );
        }
        assert!(rows.is_empty(), "{}: unexpected {rows:?}", self.id);
    }
}

/// A sum of doubles depends on the order of its terms.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter()
                    .all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Number(a), Value::Number(b)) if a.is_f64() && b.is_f64() => {
            let (a, b) = (a.as_f64().unwrap(), b.as_f64().unwrap());
            (a - b).abs() <= 1e-12 * a.abs().max(b.abs())
        }
        _ => a == b,
    }
}

#[test]
fn every_query_gives_sparks_answer_in_batches_of_any_size() {
    for case in cases(true) {
        for max_batch in [1, 7, 4096] {
            let mut world = World {
                max_batch,
                ..case.world()
            };
            case.run(&mut world, 1, |_, _| ());
        }
    }
}

#[test]
fn every_query_gives_sparks_answer_across_restores_at_other_task_counts() {
    for case in cases(true) {
        let mut world = World {
            max_batch: 5,
            ..case.world()
        };
        case.run(&mut world, 3, |world, part| {
            let (tasks, threads) = [(3, 2), (7, 3), (1, 1)][part % 3];
            (world.spec["shufflePartitions"], world.threads) = (json!(tasks), threads);
            if case.output_mode.is_some() && part == 1 {
                world.spec["trigger"] = json!({ "processingTime": "10ms" });
            }
        });
    }
}

/// A file's watermark moves row by row, and a live source's at each tick. Only late rows can tell.
#[test]
fn every_real_time_query_with_no_late_row_gives_sparks_answer_from_a_live_source() {
    let mut count = 0;
    for case in cases(true).iter().filter(|it| it.output_mode.is_none()) {
        let [file, live] = [true, false].map(|ends| World {
            ends,
            max_batch: 3,
            ..case.world()
        });
        for (name, Relation { rows, .. }) in &case.sources {
            file.feeds[name].push(0, rows);
            live.feeds[name].push(0, rows);
        }
        let has_watermark = case.sources.values().any(|it| it.watermark.is_some());
        if has_watermark
            && file
                .run(None)
                .unwrap()
                .dropped_rows
                .is_some_and(|it| it.late > 0)
        {
            continue;
        }
        let running = live.start(None);
        wait_until("the rows to be read", || {
            live.feeds.values().all(|it| it.unread() == 0)
        });
        running.stop().unwrap();
        case.check(&live);
        count += 1;
    }
    assert!(count >= 50, "only {count} cases ran");
}

#[test]
fn what_spark_refuses_is_refused_with_its_condition() {
    for case in cases(false) {
        let spec = serde_json::from_value(case.world().spec).unwrap();
        let errors = rtq_plan::validate(&spec, rtq_plan::Mode::Local).errors;
        let codes = Vec::from_iter(errors.into_iter().map(|error| error.code));
        assert_eq!(codes, Vec::from_iter(case.error), "{}", case.id);
    }
}
