//! The sink behind `console` and `--output`.

use std::fs::File;
use std::io::{Read, Write, pipe};
use std::sync::Arc;

use arrow::array::{RecordBatch, StringArray};
use rtq_connectors::{JsonLinesSink, Sink, SinkEvent, SinkWriter};
use rtq_formats::json::Encoder;
use serde_json::json;

use crate::driver::{Alarm, plan};

/// A sink of one column, and a batch of `count` rows for it.
fn open(
    output: impl Write + Send + 'static,
    text: &str,
    count: usize,
) -> (Arc<dyn SinkWriter>, RecordBatch) {
    let plan = plan(json!({
        "kafka": {"bootstrapServers": "unused:9092"},
        "sources": [{"name": "s", "kafka": {"subscribe": "t"}, "format": "json", "schema": "a STRING"}],
    }));
    let column = Arc::new(StringArray::from(vec![text; count]));
    let rows = RecordBatch::try_new(plan.sinks[0].schema.clone(), vec![column]).unwrap();
    (
        JsonLinesSink::new(&plan.sinks[0], Encoder::new(&plan.zone), output)
            .writer(0, 0)
            .unwrap(),
        rows,
    )
}

#[test]
fn a_stalled_reader_fills_the_sink_and_holds_back_its_epoch() {
    let (mut reader, writer) = pipe().unwrap();
    let text = "x".repeat(1000);
    let (sink, rows) = open(writer, &text, 5000);
    let alarm = Alarm::of(&*sink);
    sink.write(7, &rows);
    assert!(sink.is_full());
    assert!(sink.prepare(6).is_some());
    assert!(sink.prepare(7).is_none());

    let expected = format!("{{\"a\":\"{text}\"}}\n").repeat(5000);
    let mut written = vec![0; expected.len()];
    reader.read_exact(&mut written).unwrap();
    assert!(written == expected.as_bytes());
    alarm.wait_until(|| sink.prepare(7).is_some() && !sink.is_full());
}

#[test]
fn a_closed_pipe_and_a_full_disk_fail_the_sink_and_acknowledge_nothing() {
    let closed: Box<dyn Write + Send> = Box::new(pipe().unwrap().1);
    let full = Box::new(File::options().write(true).open("/dev/full").unwrap());
    for (output, cause) in [(closed, "Broken pipe"), (full, "No space left")] {
        let (sink, rows) = open(output, "x", 1);
        sink.write(1, &rows);
        let mut events = Vec::new();
        Alarm::of(&*sink).wait_until(|| {
            events = sink.take_events();
            !events.is_empty()
        });
        let [SinkEvent::Failed(fault)] = &events[..] else {
            panic!("{events:?}")
        };
        assert!(fault.message.contains(cause), "{fault}");
        assert!(sink.prepare(1).is_none());
    }
}
