//! Writing to Kafka: acknowledgements, and rows that are refused.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, RecordBatch, StringArray};
use rtq_api::{Fault, KafkaConnection, RecordId};
use rtq_connectors::kafka::{KafkaSink, open_dead_letters};
use rtq_connectors::{
    DeadLetter, Environment, Header, Secrets, Sink, SinkEvent, SinkWriter, dead_letter_batch,
};
use serde_json::json;

use crate::broker::{MEMORY, from_beginning, open, servers, source, topic, topic_with};
use crate::driver::{Alarm, plan};

/// A sink with no format, whose rows are a key, a value and a partition.
struct Writer {
    sink: Arc<dyn SinkWriter>,
    schema: arrow::datatypes::SchemaRef,
}

impl Writer {
    fn open(topic: &str, memory: u64) -> Self {
        let schema = "key STRING, value STRING, partition INT";
        let plan = plan(json!({
            "kafka": {"bootstrapServers": servers()},
            "sources": [{"name": "s", "kafka": {"subscribe": "t"}, "format": "json", "schema": schema}],
            "sink": {"kafka": {"topic": topic}},
        }));
        let env = Environment {
            query: "test".to_owned(),
            zone: plan.zone.clone(),
            secrets: Secrets::default(),
            is_read_only: false,
        };
        let sink = KafkaSink::new(
            plan.sinks[0].destination.kafka().unwrap(),
            &plan.sinks[0],
            &env,
        )
        .writer(0, memory)
        .unwrap();
        Self {
            sink,
            schema: plan.sinks[0].schema.clone(),
        }
    }

    fn write(&self, epoch: u64, rows: &[(Option<&str>, &str, Option<i32>)]) {
        let columns: Vec<ArrayRef> = vec![
            Arc::new(StringArray::from_iter(rows.iter().map(|row| row.0))),
            Arc::new(StringArray::from_iter_values(rows.iter().map(|row| row.1))),
            Arc::new(Int32Array::from_iter(rows.iter().map(|row| row.2))),
        ];
        self.sink.write(
            epoch,
            &RecordBatch::try_new(self.schema.clone(), columns).unwrap(),
        );
    }

    /// Waits for the epoch, and returns the code and the value's length of each row that was refused.
    fn rejections(&self, epoch: u64) -> Vec<(String, usize)> {
        Alarm::of(&*self.sink).wait_until(|| self.sink.prepare(epoch).is_some());
        let describe = |event| match event {
            SinkEvent::Rejected { fault, value, .. } => (fault.code, value.unwrap().len()),
            SinkEvent::Failed(fault) => panic!("{fault}"),
        };
        self.sink.take_events().into_iter().map(describe).collect()
    }
}

#[test]
fn a_full_sink_takes_every_row_in_order_and_acknowledges_what_is_stored() {
    let topic = topic(1);
    let writer = Writer::open(&topic, 1);
    let values: Vec<_> = (0..5000).map(|number| number.to_string()).collect();
    for (epoch, chunk) in (1..).zip(values.chunks(500)) {
        writer.write(
            epoch,
            &Vec::from_iter(chunk.iter().map(|value| (None, &**value, None))),
        );
    }
    assert_eq!(writer.rejections(10), []);
    assert!(!writer.sink.is_full());
    // Dropping a sink discards what it has not sent.
    drop(writer);
    assert_eq!(
        open(&from_beginning(&topic), None).read(5000).values(),
        values
    );
}

#[test]
fn a_row_that_the_topic_refuses_takes_no_neighbour_with_it() {
    let topic = topic_with(
        1,
        &[
            ("max.message.bytes", "10000"),
            ("cleanup.policy", "compact"),
        ],
    );
    let writer = Writer::open(&topic, MEMORY);
    let (key, large, borderline) = (Some("k"), "x".repeat(20_000), "x".repeat(9_950));
    writer.write(
        1,
        &[
            (key, "a", None),
            (key, &large, None),
            (None, "no key", None),
            (key, "b", None),
            // This passes the client's check, but not the broker's, which counts the batch's header.
            (key, &borderline, None),
            (key, "c", Some(0)),
            (key, "?", Some(1)),
            (key, "??", Some(-1)),
        ],
    );
    let mut rejections = writer.rejections(1);
    rejections.sort();
    let expected = [
        ("KAFKA_PARTITION_NOT_FOUND", 1),
        ("KAFKA_PARTITION_NOT_FOUND", 2),
        ("KAFKA_RECORD_INVALID", 6),
        ("KAFKA_RECORD_TOO_LARGE", 9_950),
        ("KAFKA_RECORD_TOO_LARGE", 20_000),
    ];
    assert_eq!(
        rejections,
        expected.map(|(code, length)| (code.to_owned(), length))
    );
    assert_eq!(
        open(&from_beginning(&topic), None).read(3).values(),
        ["a", "b", "c"]
    );
}

#[test]
fn a_topic_that_allows_large_records_gets_them() {
    let topic = topic_with(1, &[("max.message.bytes", "3000000")]);
    let writer = Writer::open(&topic, MEMORY);
    writer.write(1, &[(None, &"x".repeat(2_000_000), None)]);
    assert_eq!(writer.rejections(1), []);
    assert_eq!(
        open(&from_beginning(&topic), None).read(1).values()[0].len(),
        2_000_000
    );
}

#[test]
fn a_dead_letter_that_is_too_large_is_cut_short_and_says_so() {
    let topic = topic_with(1, &[("max.message.bytes", "2000")]);
    let connection = KafkaConnection {
        bootstrap_servers: Some(servers()),
        ..Default::default()
    };
    let sink = open_dead_letters(&connection, &topic, MEMORY, &Secrets::default()).unwrap();
    let letter = DeadLetter {
        fault: Fault::terminal("CODE", "why"),
        origin: Some(RecordId {
            topic: "in".to_owned(),
            partition: 2,
            offset: 9,
            sequence_number: None,
        }),
        step: "sql".to_owned(),
        key: Some(b"k".to_vec()),
        value: Some(vec![7; 5000]),
        headers: vec![Header {
            key: "trace".to_owned(),
            value: None,
        }],
    };
    sink.write(1, &dead_letter_batch(&[letter]));
    Alarm::of(&*sink).wait_until(|| sink.prepare(1).is_some());
    assert!(sink.take_events().is_empty());

    let options =
        json!({"subscribe": topic, "startingOffsets": "earliest", "includeHeaders": true});
    let mut reader = open(&source(options), None);
    let record = reader.read(1).records.get(0);
    assert!((1500..2000).contains(&record.value.unwrap().len()));
    let text = |header: Header| {
        (
            header.key,
            header.value.map(|value| String::from_utf8(value).unwrap()),
        )
    };
    let expected = [
        ("trace", None),
        ("rtq.error.code", Some("CODE")),
        ("rtq.error.message", Some("why")),
        ("rtq.step", Some("sql")),
        ("rtq.topic", Some("in")),
        ("rtq.partition", Some("2")),
        ("rtq.offset", Some("9")),
        ("rtq.truncated.from", Some("5000")),
    ];
    let expected = expected.map(|(key, value)| (key.to_owned(), value.map(str::to_owned)));
    assert_eq!(
        Vec::from_iter(record.headers.to_vec().into_iter().map(text)),
        expected
    );
}

#[test]
fn rows_that_wait_for_a_busy_partition_keep_their_keys_order() {
    const ROWS: usize = 12_000;
    // Requests are so small that each partition has many of them waiting.
    let topic = topic_with(3, &[("max.message.bytes", "10000")]);
    let writer = Writer::open(&topic, MEMORY);
    let rows: Vec<_> = (0..ROWS)
        .map(|number| ((number * 7 % 50).to_string(), format!("{number:05}")))
        .collect();
    for chunk in rows.chunks(700) {
        let chunk = chunk
            .iter()
            .map(|(key, value)| (Some(&**key), &**value, None));
        writer.write(1, &Vec::from_iter(chunk));
    }
    assert_eq!(writer.rejections(1), []);

    let mut reader = open(&from_beginning(&topic), None);
    let text = |bytes: Option<&[u8]>| String::from_utf8(bytes.unwrap().to_vec()).unwrap();
    let mut read: Vec<_> = (reader.read(ROWS).records.iter())
        .map(|record| (text(record.key), text(record.value)))
        .collect();
    let mut written = rows;
    // The sorts are stable, so each key's values stay in the order in which they came.
    read.sort_by(|a, b| a.0.cmp(&b.0));
    written.sort_by(|a, b| a.0.cmp(&b.0));
    assert_eq!(read, written);
}
