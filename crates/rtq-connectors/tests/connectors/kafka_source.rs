//! Reading from Kafka: shares, positions and pauses.

use rtq_connectors::{Position, Secrets, Share, kafka};
use serde_json::json;

use crate::broker::{MEMORY, from_beginning, open, produce, source, topic};

#[test]
fn threads_share_the_partitions_of_several_topics_evenly() {
    let plan = source(json!({"subscribe": format!("{},{}", topic(4), topic(2))}));
    let start = kafka::resolve(&plan, None, &Secrets::default()).unwrap();
    let mut opened = Vec::new();
    for (tasks, expected) in [(vec![0, 2], 4), (vec![1], 2)] {
        let source = kafka::open_reader(
            &plan,
            &start,
            Share { tasks, of: 3 },
            MEMORY,
            &Secrets::default(),
        )
        .unwrap();
        assert_eq!(source.splits().len(), expected);
        opened.extend(
            source
                .splits()
                .iter()
                .map(|partition| partition.position.clone()),
        );
    }
    assert!(start.iter().all(|position| opened.contains(position)));
}

#[test]
fn the_position_follows_the_records_returned_and_not_those_fetched() {
    let topic = topic(1);
    produce(&topic, 0, 0..1000);
    let mut reader = open(&from_beginning(&topic), None);
    let read = reader.read(1).records.len() as i64;
    let partition = reader.source.splits()[0].clone();
    assert_eq!(partition.position.next_offset, read);
    assert_eq!(
        (partition.lag, partition.drained),
        (Some(1000 - read as u64), false)
    );

    let mut reader = open(&from_beginning(&topic), Some(&[partition.position]));
    reader
        .read_until(|_, partitions| partitions[0].lag == Some(0))
        .unwrap();
    assert_eq!(reader.offsets(0), Vec::from_iter(read..1000));
}

#[test]
fn the_lag_grows_while_the_source_is_not_polled() {
    let topic = topic(1);
    let mut reader = open(&from_beginning(&topic), None);
    // More than is fetched ahead, so only asking the broker can tell.
    produce(&topic, 0, (0..6000).map(|number| format!("{number:1000}")));
    produce(&topic, 0, 0..1000);
    reader.alarm.wait_until(|| {
        reader.source.refresh();
        reader.source.splits()[0].lag == Some(7000)
    });
}

#[test]
fn a_paused_partition_gives_nothing_and_then_everything_in_order() {
    let topic = topic(2);
    // Far more than is held back for a paused partition, so its fetch is stopped and started again.
    produce(
        &topic,
        0,
        (0..10_000).map(|number| format!("{number:1000}")),
    );
    produce(
        &topic,
        1,
        (0..10_000).map(|number| format!("{number:1000}")),
    );
    let mut reader = open(&from_beginning(&topic), None);
    reader.source.set_paused(0, true);
    reader.read(10_000);
    assert_eq!(reader.offsets(0), [0; 0]);
    assert_eq!(reader.source.splits()[0].position.next_offset, 0);

    for count in (10_500..=20_000).step_by(500) {
        reader.source.set_paused(0, false);
        reader.read(count).source.set_paused(0, true);
        reader.poll().unwrap();
    }
    assert_eq!(reader.offsets(0), Vec::from_iter(0..10_000));
    assert_eq!(reader.source.splits()[0].position.next_offset, 10_000);
}

#[test]
fn a_stored_offset_past_the_end_is_data_loss() {
    let topic = topic(1);
    produce(&topic, 0, 0..5);
    let plan = from_beginning(&topic);
    let stored = [Position {
        next_offset: 9,
        ..kafka::resolve(&plan, None, &Secrets::default())
            .unwrap()
            .remove(0)
    }];
    let fault = open(&plan, Some(&stored)).read_to_fault();
    assert_eq!(fault.code, "KAFKA_DATA_LOSS.PARTITION_OFFSET_CHANGED");

    let mut reader = open(
        &source(json!({"subscribe": topic, "failOnDataLoss": false})),
        Some(&stored),
    );
    reader
        .read_until(|_, partitions| partitions[0].position.next_offset == 5)
        .unwrap();
    produce(&topic, 0, ["new"]);
    assert_eq!(reader.read(1).values(), ["new"]);
}

#[test]
fn a_stored_partition_that_is_missing_keeps_its_offset_and_is_reported() {
    let topic = topic(1);
    produce(&topic, 0, ["a"]);
    let plan = from_beginning(&topic);
    let present = kafka::resolve(&plan, None, &Secrets::default())
        .unwrap()
        .remove(0);
    let missing = Position {
        partition: 1,
        next_offset: 70,
        ..present.clone()
    };
    let mut reader = open(&plan, Some(&[present, missing.clone()]));
    reader
        .read_until(|records, partitions| records.len() == 1 && partitions[0].drained)
        .unwrap();

    let partition = &reader.source.splits()[1];
    assert_eq!((&partition.position, partition.drained), (&missing, false));
    assert!(
        reader
            .source
            .degraded()
            .unwrap()
            .message
            .contains("partition 1")
    );
}
