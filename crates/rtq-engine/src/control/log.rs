//! What a worker logs as it starts: its partitions, and its restore.

use std::time::Duration;

use rtq_connectors::Position;

use super::protocol::Start;

/// A source may have thousands.
const MAX_LISTED: usize = 64;

pub fn partitions(source: &str, mut held: Vec<Position>) {
    held.sort_by(|a, b| (&a.topic, a.partition).cmp(&(&b.topic, b.partition)));
    let name = |it: &Position| match it.shard {
        Some(_) => it.partition_name(),
        None => format!("{}@{}", it.partition_name(), it.next_offset),
    };
    let mut names: Vec<_> = held.iter().take(MAX_LISTED).map(name).collect();
    if held.len() > MAX_LISTED {
        names.push(format!("and {} more", held.len() - MAX_LISTED));
    }
    let partitions = names.join(" ");
    tracing::info!(source, count = held.len(), partitions, "reading partitions");
}

pub fn restore(start: &Start, took: Duration) {
    let Some(checkpoint) = start.restored else {
        return tracing::info!("starting with no checkpoint");
    };
    let stored_bytes: u64 = start.states.values().map(|it| it.size_bytes()).sum();
    let duration_ms = took.as_millis() as u64;
    tracing::info!(checkpoint, stored_bytes, duration_ms, "restored");
}
