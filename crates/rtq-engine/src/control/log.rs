//! What a worker logs as it starts: its splits, and its restore.

use std::time::Duration;

use rtq_connectors::Split;

use super::protocol::Start;

/// A source may have thousands.
const MAX_LISTED: usize = 64;

pub fn partitions(source: &str, mut held: Vec<Split>) {
    held.sort_by_cached_key(|it| it.position.split_id());
    let name = |it: &Split| match it.by_time {
        Some(_) => it.position.split_name(),
        None => format!("{}@{}", it.position.split_name(), it.position.next_offset),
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
