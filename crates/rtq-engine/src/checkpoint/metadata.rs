//! The engine's part of a checkpoint's manifest. Later releases must read what this one writes.

use std::collections::BTreeMap;

use rtq_api::Fault;
use rtq_connectors::{Committable, Position};
use rtq_state::Manifest;
use serde::{Deserialize, Serialize};

use super::run::Run;
use super::totals::Totals;
use crate::old_keys::OldStates;
use crate::watermark::EventClock;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckpointMeta {
    /// By the source's name.
    pub sources: BTreeMap<String, Vec<SplitMeta>>,
    /// The expressions whose latest values each source's splits hold, by the source's name.
    pub event_times: BTreeMap<String, Vec<String>>,
    /// The time zone that those times and the state were worked out in. Release 0.1.0 stored none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<String>,
    /// What each state's keys and values mean, by its name.
    pub signatures: BTreeMap<String, String>,
    /// The same for each variable of a processor, by the state's name. A processor is here once it
    /// has had its initial state.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, BTreeMap<String, String>>,
    /// What the states hold that release 0.1.0 stored. Only that release's checkpoints lack it.
    #[serde(default)]
    pub old_keys: Option<OldStates>,
    /// The ids of the resets that have been applied.
    pub resets: Vec<String>,
    pub totals: Totals,
    /// The revision of the query that stored this checkpoint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_good: Option<LastGood>,
    /// The one before it, which comes back if the Kubernetes operator never heard of that one's checkpoint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub former_good: Option<LastGood>,
    /// The run that committed it, under the `availableNow` trigger.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Run>,
    /// The output that is made visible once this checkpoint is stored.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub committables: Committables,
}

/// The latest checkpoint of the last revision that ran up to one. A rollback returns to it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LastGood {
    pub revision: String,
    pub batch_id: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "StoredSplit")]
pub struct SplitMeta {
    #[serde(flatten)]
    pub position: Position,
    /// One for each of the source's event times, or none if it has had no row.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clocks: Vec<EventClock>,
}

/// Release 0.1.0 stored the latest of each event time, and one `lastHeard`, in place of `clocks`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredSplit {
    #[serde(flatten)]
    position: Position,
    #[serde(default)]
    clocks: Vec<EventClock>,
    #[serde(default)]
    event_times: Vec<Option<i64>>,
    last_heard: Option<i64>,
}

impl From<StoredSplit> for SplitMeta {
    fn from(stored: StoredSplit) -> Self {
        let times = stored.event_times.into_iter();
        let migrated = times.map(|latest| EventClock::at(latest, stored.last_heard));
        Self {
            position: stored.position,
            clocks: stored.clocks.into_iter().chain(migrated).collect(),
        }
    }
}

impl CheckpointMeta {
    pub fn of(manifest: &Manifest) -> Result<Self, Fault> {
        Self::deserialize(&manifest.meta).map_err(|error| {
            let message = format!(
                "The offsets of checkpoint {} can't be read: {error}",
                manifest.batch_id
            );
            Fault::terminal(rtq_codes::CHECKPOINT_CORRUPT, message)
        })
    }

    /// Whether the revision that committed it has ever run up to a checkpoint.
    pub(crate) fn is_proven(&self) -> bool {
        (self.last_good.as_ref()).is_some_and(|it| Some(&it.revision) == self.revision.as_ref())
    }

    /// The checkpoint that a rollback would return to, while its revision is not proven.
    pub(crate) fn fallback(&self) -> Option<&LastGood> {
        self.last_good.as_ref().filter(|_| !self.is_proven())
    }

    /// Before it is committed as `batch_id`. A start, or a checkpoint that a failure asked for, is no proof.
    pub(crate) fn update_last_good(&mut self, batch_id: u64, marks_revision_good: bool) {
        if marks_revision_good && !self.is_proven() {
            self.former_good = self.last_good.take();
        }
        if marks_revision_good || self.is_proven() {
            self.last_good =
                (self.revision.clone()).map(|revision| LastGood { revision, batch_id });
        }
    }

    /// A split that nobody reports keeps its place.
    pub(crate) fn advance(&mut self, source: &str, reported: Vec<SplitMeta>) {
        let stored = self.sources.entry(source.to_owned()).or_default();
        let all = stored.drain(..).chain(reported);
        let by_key: BTreeMap<_, _> = all.map(|meta| (meta.position.split_id(), meta)).collect();
        *stored = by_key.into_values().collect();
    }

    /// Makes `positions` all of the source's splits. One that was there keeps its clocks.
    pub(crate) fn replace(&mut self, source: &str, positions: Vec<Position>) {
        let stored = self.sources.remove(source).into_iter().flatten();
        let mut clocks: BTreeMap<_, _> = stored
            .map(|it| (it.position.split_id(), it.clocks))
            .collect();
        let splits = positions.into_iter().map(|position| SplitMeta {
            clocks: clocks.remove(&position.split_id()).unwrap_or_default(),
            position,
        });
        self.advance(source, splits.collect());
    }

    pub(crate) fn positions(&self) -> Positions {
        let sources = self.sources.iter();
        (sources.map(|(name, splits)| (name.clone(), positions(splits)))).collect()
    }

    pub(crate) fn splits(&self, source: &str) -> &[SplitMeta] {
        self.sources.get(source).map_or(&[], Vec::as_slice)
    }
}

/// By the sink's name.
pub type Committables = BTreeMap<String, Vec<Committable>>;

/// By the source's name.
pub type Positions = BTreeMap<String, Vec<Position>>;

pub fn positions(splits: &[SplitMeta]) -> Vec<Position> {
    splits.iter().map(|meta| meta.position.clone()).collect()
}
