//! Several sinks under one checkpoint, and sinks that commit in two phases.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use rtq_api::Fault;
use rtq_connectors::{Committable, Committer, JsonLinesSink, Sink, SinkWriter};
use rtq_formats::json::Encoder;
use serde_json::{Value, json};

use crate::folder_sink::FolderSink;
use crate::harness::{Output, World, source, spec, wait_until};

fn numbers(range: std::ops::Range<i64>) -> impl Iterator<Item = Value> {
    range.map(|n| json!({ "n": n }))
}

/// The sink `all` has the source's rows, and `totals` their sum by parity.
fn two_sinks() -> Value {
    json!({
        "sources": [source("s", "n BIGINT")],
        "sql": "SELECT n % 2 AS odd, sum(n) AS total FROM s GROUP BY 1",
        "shufflePartitions": 3,
        "sinks": [
            { "name": "all", "from": "s", "console": {} },
            { "name": "totals", "console": {} },
        ],
    })
}

/// Gives the plan's sink `index` an output of its own.
fn redirect(world: &mut World, index: usize) -> Output {
    let (plan, output) = (world.job(None).plan.clone(), Output::default());
    let sink = JsonLinesSink::new(&plan.sinks[index], Encoder::new(&plan.zone), output.clone());
    (world.sinks).insert(plan.sinks[index].name.clone(), Arc::new(sink));
    output
}

#[test]
fn each_sink_gets_its_own_rows_across_a_restore_and_progress_names_it() {
    let (mut world, folder) = (World::new(two_sinks()), tempfile::tempdir().unwrap());
    let all = redirect(&mut world, 0);
    world.push(numbers(0..10));
    world.run(Some(folder.path())).unwrap();
    world.push(numbers(10..14));
    let progress = world.run(Some(folder.path())).unwrap();

    assert_eq!(all.rows(), Vec::from_iter(numbers(0..14)));
    let totals = [
        json!({ "odd": 0, "total": 42 }),
        json!({ "odd": 1, "total": 49 }),
    ];
    assert_eq!(world.output.settled(&["odd"]), totals);
    let [first, second] = &progress.sinks[..] else {
        panic!("{progress:?}")
    };
    assert_eq!(
        (first.name.as_deref(), first.num_output_rows),
        (Some("all"), 4)
    );
    assert_eq!(second.name.as_deref(), Some("totals"));
    assert_eq!(progress.sink.num_output_rows, 4 + second.num_output_rows);
}

#[test]
fn a_checkpoint_waits_for_the_slowest_sink() {
    let (mut world, folder) = (World::live(two_sinks(), 1), tempfile::tempdir().unwrap());
    let all = redirect(&mut world, 0);
    let stall = all.gate.write();
    world.push(numbers(0..10));
    let running = world.start(Some(folder.path()));
    let offset = || {
        let progress = running.report.borrow().progress.clone();
        progress.and_then(|it| it.sources[0].offsets.get("s-0").copied())
    };
    // Progress is published without a checkpoint only when one has been held up for long.
    running.await_progress("the other sink's rows", |it| {
        it.sinks[1].num_output_rows > 0
    });
    assert_eq!(offset(), Some(0));
    drop(stall);
    wait_until("the checkpoint", || offset() == Some(10));
    running.stop().unwrap();
    assert_eq!(all.count(), 10);
}

/// A [`FolderSink`] whose commits fail while it `is_down`, as if worker 0 died just before them.
#[derive(Clone)]
struct Unreliable {
    sink: FolderSink,
    is_down: Arc<AtomicBool>,
}

impl Sink for Unreliable {
    fn writer(&self, worker: usize, memory_bytes: u64) -> Result<Arc<dyn SinkWriter>, Fault> {
        self.sink.writer(worker, memory_bytes)
    }

    fn committer(&self) -> Result<Option<Box<dyn Committer>>, Fault> {
        Ok(Some(Box::new(self.clone())))
    }
}

impl Committer for Unreliable {
    fn commit(&mut self, epoch: u64, committables: &[Committable]) -> Result<(), Fault> {
        match self.is_down.load(SeqCst) {
            true => Err(Fault::outage("DOWN", "down")),
            false => self.sink.commit(epoch, committables),
        }
    }
}

/// The rows of the files that are hidden, or of those that are not, in order.
fn rows_in(folder: &Path, is_hidden: bool) -> Vec<Value> {
    let files = std::fs::read_dir(folder).unwrap().map(Result::unwrap);
    let files = files.filter(|it| it.file_name().to_string_lossy().starts_with('.') == is_hidden);
    let text: String = files
        .map(|it| std::fs::read_to_string(it.path()).unwrap())
        .collect();
    let mut rows: Vec<Value> = text
        .lines()
        .filter_map(|it| serde_json::from_str(it).ok())
        .collect();
    rows.sort_by_key(|row| row["n"].as_i64());
    rows
}

#[test]
fn output_that_was_checkpointed_and_not_committed_is_committed_once_by_the_next_attempt() {
    let [checkpoints, output] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let mut world = World::new(spec("n BIGINT", "SELECT DISTINCT n FROM s"));
    let is_down = Arc::new(AtomicBool::new(true));
    let sink = Unreliable {
        sink: FolderSink(output.path().into()),
        is_down: is_down.clone(),
    };
    world.sinks.insert("sink".to_owned(), Arc::new(sink));
    world.push(numbers(0..100));
    assert_eq!(
        world.run(Some(checkpoints.path())).unwrap_err().code,
        "DOWN"
    );
    assert!(rows_in(output.path(), false).is_empty());

    is_down.store(false, SeqCst);
    world.push(numbers(50..150));
    for _ in 0..2 {
        world.run(Some(checkpoints.path())).unwrap();
        assert_eq!(
            rows_in(output.path(), false),
            Vec::from_iter(numbers(0..150))
        );
    }
}

#[test]
fn output_that_waits_to_be_committed_survives_a_new_name_and_a_new_location() {
    let [old, new, output] = [(); 3].map(|()| tempfile::tempdir().unwrap());
    let mut world = World::new(spec("n BIGINT", "SELECT n FROM s"));
    let sink = FolderSink(output.path().into());
    let down = Unreliable {
        sink: sink.clone(),
        is_down: Arc::new(true.into()),
    };
    world.sinks.insert("sink".to_owned(), Arc::new(down));
    world.push(numbers(0..100));
    assert_eq!(world.run(Some(old.path())).unwrap_err().code, "DOWN");

    let location = old.path().to_str().unwrap();
    world.spec["sinks"] = json!([{ "name": "renamed", "console": {} }]);
    world.spec["reset"] = json!({ "id": "move", "fromLocation": location });
    world.sinks.insert("renamed".to_owned(), Arc::new(sink));
    world.run(Some(new.path())).unwrap();
    assert_eq!(
        rows_in(output.path(), false),
        Vec::from_iter(numbers(0..100))
    );
}

#[test]
fn output_that_no_checkpoint_holds_is_never_committed() {
    let [checkpoints, output] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let mut world = World::live(two_sinks(), 1);
    world.spec["trigger"] = json!({ "realTime": "1h" });
    (world.sinks).insert("all".to_owned(), Arc::new(FolderSink(output.path().into())));
    // The other sink fails, and with it the attempt, after this one has staged the rows.
    let missing = FolderSink(output.path().join("missing"));
    world.sinks.insert("totals".to_owned(), Arc::new(missing));
    world.push(numbers(0..100));
    let fault = world.start(Some(checkpoints.path())).finish().unwrap_err();
    assert!(
        fault.message.starts_with("sink `totals`: can't write"),
        "{fault}"
    );
    wait_until("staged rows", || !rows_in(output.path(), true).is_empty());
    assert!(rows_in(output.path(), false).is_empty());

    world.sinks.remove("totals");
    world.ends = true;
    world.run(Some(checkpoints.path())).unwrap();
    assert_eq!(
        rows_in(output.path(), false),
        Vec::from_iter(numbers(0..100))
    );
}
