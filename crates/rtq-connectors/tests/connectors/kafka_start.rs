//! Where a Kafka source starts, and what is checked before it does.

use rtq_api::{FaultKind, KafkaConnection};
use rtq_connectors::{Position, Secrets, kafka};
use serde_json::{Value, json};

use crate::broker::{from_beginning, produce, servers, source, topic, unique_name};

fn offsets(options: Value, stored: Option<&[Position]>) -> Vec<(i32, i64)> {
    let positions = kafka::resolve(&source(options), stored, &Secrets::default()).unwrap();
    positions
        .iter()
        .map(|position| (position.partition, position.next_offset))
        .collect()
}

#[test]
fn each_starting_option_gives_its_offsets() {
    let topic = topic(3);
    produce(&topic, 0, 0..5);
    produce(&topic, 1, 0..2);
    produce(&topic, 2, 0..4);
    let start =
        |option: &str, value: Value| offsets(json!({"subscribe": topic, option: value}), None);

    assert_eq!(
        offsets(json!({"subscribe": topic}), None),
        [(0, 5), (1, 2), (2, 4)]
    );
    assert_eq!(
        start("startingOffsets", json!("earliest")),
        [(0, 0), (1, 0), (2, 0)]
    );
    let given = json!({&topic: {"0": 3, "1": -1, "2": -2}}).to_string();
    assert_eq!(
        start("startingOffsets", json!(given)),
        [(0, 3), (1, 2), (2, 0)]
    );
    // Split 1 has nothing as late as that.
    assert_eq!(
        start("startingTimestamp", json!(2500)),
        [(0, 2), (1, 2), (2, 2)]
    );
    let assigned = json!({&topic: [0, 2]}).to_string();
    assert_eq!(offsets(json!({"assign": assigned}), None), [(0, 5), (2, 4)]);
}

#[test]
fn starting_offsets_must_list_exactly_the_partitions() {
    let topic = topic(2);
    for (given, named) in [
        (json!({"0": 0}), "lacks partition 1"),
        (json!({"0": 0, "1": 0, "2": 0}), "has partition 2"),
    ] {
        let options =
            json!({"subscribe": topic, "startingOffsets": json!({&topic: given}).to_string()});
        let fault = kafka::resolve(&source(options), None, &Secrets::default()).unwrap_err();
        assert!(fault.message.contains(named), "{fault}");
    }
}

#[test]
fn a_restore_keeps_stored_offsets_and_starts_other_partitions_at_their_beginning() {
    let topic = topic(2);
    produce(&topic, 0, 0..5);
    produce(&topic, 1, 0..5);
    let first = kafka::resolve(&from_beginning(&topic), None, &Secrets::default())
        .unwrap()
        .remove(0);
    let stored = [
        Position {
            next_offset: 3,
            ..first.clone()
        },
        Position {
            partition: 7,
            next_offset: 70,
            ..first.clone()
        },
        Position {
            topic: "no-longer-read".to_owned(),
            ..first
        },
    ];
    assert_eq!(
        offsets(json!({"subscribe": topic}), Some(&stored)),
        [(0, 3), (1, 0), (7, 70)]
    );
}

#[test]
fn a_pattern_matches_whole_names() {
    let topic = topic(3);
    let count = |pattern: &str| {
        kafka::count_partitions(
            &source(json!({"subscribePattern": pattern})),
            &Secrets::default(),
        )
        .unwrap()
    };
    assert_eq!(count(&topic.replace("connectors", "c.*s")), 3);
    assert_eq!(count(&topic[1..]), 0);
}

#[test]
fn a_missing_topic_or_partition_is_named_and_not_created() {
    let name = unique_name();
    let connection = KafkaConnection {
        bootstrap_servers: Some(servers()),
        ..Default::default()
    };
    let assigned = json!({topic(1): [0, 4]}).to_string();
    let faults = [
        (
            kafka::check_topic(&connection, &name, &Secrets::default()).unwrap_err(),
            &*name,
        ),
        (
            kafka::count_partitions(&from_beginning(&name), &Secrets::default()).unwrap_err(),
            &name,
        ),
        (
            kafka::resolve(
                &source(json!({"assign": assigned})),
                None,
                &Secrets::default(),
            )
            .unwrap_err(),
            "partition 4",
        ),
    ];
    for (fault, named) in faults {
        assert_eq!(
            (&*fault.code, fault.kind),
            ("KAFKA_TOPIC_NOT_FOUND", FaultKind::Terminal)
        );
        assert!(fault.message.contains(named), "{fault}");
    }
}

#[test]
fn an_unknown_property_is_refused_by_its_name_and_without_its_value() {
    let connection = KafkaConnection {
        bootstrap_servers: Some(servers()),
        properties: [("no.such.setting".to_owned(), "hunter2".to_owned())].into(),
        ..Default::default()
    };
    let fault = kafka::check_topic(&connection, "unused", &Secrets::default()).unwrap_err();
    assert_eq!(fault.code, "KAFKA_INVALID_PROPERTY");
    assert!(
        fault.message.contains("no.such.setting") && !fault.message.contains("hunter2"),
        "{fault}"
    );
}
