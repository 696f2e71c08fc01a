//! A split: a part of a source that one task reads in order, such as a partition, a shard or a file.

use serde::{Deserialize, Serialize};

use crate::state::ConnectorState;

/// Which split, and where reading goes on in it. Checkpoints store it, so its serialised form is fixed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Position {
    /// What the split is a part of: a topic, a stream or a file.
    pub topic: String,
    /// The split's number within that.
    pub partition: i32,
    /// It grows by at least one with each record.
    pub next_offset: i64,
    /// Tells a topic from a later one of the same name. Some services give none.
    pub topic_id: Option<String>,
    /// Whatever else the connector needs to go on from here.
    #[serde(flatten)]
    pub state: ConnectorState,
}

impl Position {
    pub fn new(topic: impl Into<String>, partition: i32, next_offset: i64) -> Self {
        Self {
            topic: topic.into(),
            partition,
            next_offset,
            ..Self::default()
        }
    }

    /// What tells the split from the source's others.
    pub fn split_id(&self) -> SplitId {
        (self.topic.clone(), self.partition)
    }

    /// `TOPIC-PARTITION`. Checkpoints and the status use it as a key.
    pub fn split_name(&self) -> String {
        format!("{}-{}", self.topic, self.partition)
    }
}

/// A topic and a partition number.
pub type SplitId = (String, i32);

/// How far a reader has come in one split.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Split {
    /// After the last record that `poll` returned. Only `snapshot` need fill in its `state`.
    pub position: Position,
    /// Known to be at its end now. False whenever that can't be told, as in an outage.
    pub drained: bool,
    /// At the end of a file or of a run: nothing more will come.
    pub finished: bool,
    /// Its successors have taken over its place in checkpoints and in the watermark.
    pub retired: bool,
    /// Offsets between the position and the split's end, once the end is known.
    pub lag: Option<u64>,
    /// Offsets that were deleted before they were read, since the reader was opened.
    pub lost: u64,
    /// Only where the service measures progress in time. The split's offsets then merely count its
    /// records, and its `lag` is an estimate.
    pub by_time: Option<TimeProgress>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TimeProgress {
    /// No unread record arrived before this time, in Unix milliseconds.
    pub read_until: i64,
    pub millis_behind: Option<u64>,
    /// Whether it has ended, and stands in for other splits that are still to be read.
    pub has_successors: bool,
}

impl Split {
    pub fn at(position: Position) -> Self {
        Self {
            position,
            ..Self::default()
        }
    }
}
