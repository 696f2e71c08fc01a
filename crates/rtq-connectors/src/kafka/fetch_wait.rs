//! Lengthens `fetch.wait.max.ms` while a broker needs longer to find a partition's records.
//!
//! A partition that starts or resumes must wait for the fetch that is under way, so the wait is
//! short. But before Kafka 3.8 it is also the deadline of a read from tiered storage, and a read
//! that misses it gives an empty answer and no error.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rtq_api::KafkaConnection;

use super::cursor::Cursor;
use super::native::{Client, Queue};
use super::settings::FETCH_WAIT_MS;

/// A discovery's questions queue behind a fetch, and must still be answered within their time-out.
const LONG_WAIT_MS: u16 = 2000;
/// How long a partition goes without its records before it counts as stalled.
const STALL: Duration = Duration::from_secs(2);
/// The same while others get theirs, when the fetches may just be full of theirs.
const STALL_AMONG_OTHERS: Duration = Duration::from_secs(20);

pub(super) struct FetchWait {
    client: Client,
    /// By the partition's index.
    behind: Vec<Option<Behind>>,
    /// When a partition that was behind was last seen to have moved.
    moved: Instant,
    /// The indexes of the partitions that stalled, each with the end that it had then.
    stalled: BTreeMap<usize, i64>,
}

/// A partition that has had records to fetch, from the same offset, since some time.
#[derive(Clone, Copy)]
struct Behind {
    offset: i64,
    since: Instant,
}

impl FetchWait {
    /// None if the user's properties decide the wait.
    pub fn new(client: &Client, connection: &KafkaConnection) -> Option<Self> {
        (!connection.properties.contains_key("fetch.wait.max.ms")).then(|| Self {
            client: client.clone(),
            behind: Vec::new(),
            moved: Instant::now(),
            stalled: BTreeMap::new(),
        })
    }

    /// After a discovery. The long wait lasts until the partitions that stalled have caught up.
    pub fn adjust(&mut self, cursors: &[Cursor], queue: &Queue) {
        let was_long = !self.stalled.is_empty();
        (self.stalled)
            .retain(|&index, end| cursors[index].fetched < *end && !cursors[index].has_ended());
        self.find_stalled(cursors, queue);
        match (was_long, !self.stalled.is_empty()) {
            (false, true) => {
                tracing::info!(
                    "Kafka has records that it doesn't send within {FETCH_WAIT_MS} ms, as from tiered storage; fetches wait up to {LONG_WAIT_MS} ms until those are read"
                );
                self.client.set_fetch_wait_ms(LONG_WAIT_MS);
            }
            (true, false) => self.client.set_fetch_wait_ms(FETCH_WAIT_MS),
            _ => {}
        }
    }

    fn find_stalled(&mut self, cursors: &[Cursor], queue: &Queue) {
        let now = Instant::now();
        self.behind.resize(cursors.len(), None);
        for (behind, cursor) in self.behind.iter_mut().zip(cursors) {
            if behind.take_if(|it| it.offset != cursor.fetched).is_some() {
                self.moved = now;
            }
            let (offset, since) = (cursor.fetched, behind.map_or(now, |it| it.since));
            *behind = cursor.unfetched_end().map(|_| Behind { offset, since });
        }
        // Records that the engine hasn't taken are no fault of the broker's.
        if !queue.is_empty() {
            return;
        }
        let timeout = match now - self.moved < STALL {
            true => STALL_AMONG_OTHERS,
            false => STALL,
        };
        for (index, (behind, cursor)) in self.behind.iter().zip(cursors).enumerate() {
            if let (Some(behind), Some(end)) = (behind, cursor.unfetched_end())
                && now - behind.since >= timeout
            {
                self.stalled.entry(index).or_insert(end);
            }
        }
    }
}
