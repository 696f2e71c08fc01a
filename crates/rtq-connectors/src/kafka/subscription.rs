//! Which partitions a source reads, and which of them are one thread's.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use rtq_api::Fault;
use rtq_plan::Topics;

use super::cluster::{self, Cluster};
use crate::{Position, Share, SplitId};

#[derive(Clone)]
pub(super) enum Subscription {
    /// Each topic, with its partitions if not all are read.
    Named(BTreeMap<String, Option<BTreeSet<i32>>>),
    Pattern(Regex),
}

impl Subscription {
    pub fn new(topics: &Topics) -> Result<Self, Fault> {
        Ok(match topics {
            Topics::Names(names) => {
                Self::Named(names.iter().map(|name| (name.clone(), None)).collect())
            }
            Topics::Assigned(assigned) => {
                let topics = assigned
                    .iter()
                    .map(|(name, numbers)| (name.clone(), Some(numbers.clone())));
                Self::Named(topics.collect())
            }
            Topics::Pattern(pattern) => {
                let whole = Regex::new(&format!("^(?:{pattern})$")).map_err(|error| {
                    Fault::terminal(
                        rtq_codes::KAFKA_INVALID_PATTERN,
                        format!("subscribePattern: {error}"),
                    )
                })?;
                Self::Pattern(whole)
            }
        })
    }

    pub fn includes(&self, topic: &str, partition: i32) -> bool {
        match self {
            Self::Named(topics) => topics.get(topic).is_some_and(|numbers| {
                numbers
                    .as_ref()
                    .is_none_or(|numbers| numbers.contains(&partition))
            }),
            Self::Pattern(pattern) => matches(pattern, topic),
        }
    }

    /// The topics to ask the cluster about.
    pub fn names(&self, cluster: &Cluster) -> Result<Vec<String>, Fault> {
        match self {
            Self::Named(topics) => Ok(topics.keys().cloned().collect()),
            Self::Pattern(pattern) => {
                let mut names = cluster.list_topics()?;
                names.retain(|name| matches(pattern, name));
                Ok(names)
            }
        }
    }

    /// The partitions of `topics` that are read, in order.
    pub fn places(&self, topics: &cluster::Topics) -> Vec<SplitId> {
        let all = topics
            .iter()
            .flat_map(|(name, topic)| topic.partitions.keys().map(move |&number| (name, number)));
        all.filter(|(name, number)| self.includes(name, *number))
            .map(|(name, number)| (name.clone(), number))
            .collect()
    }

    /// Names a topic or partition that was asked for by name, and is not among `known`.
    pub fn first_missing(&self, known: &BTreeSet<SplitId>) -> Option<String> {
        let Self::Named(topics) = self else {
            return None;
        };
        topics.iter().find_map(|(name, numbers)| match numbers {
            Some(numbers) => {
                let missing = numbers
                    .iter()
                    .find(|&&number| !known.contains(&(name.clone(), number)));
                missing.map(|number| format!("partition {number} of topic {name}"))
            }
            None => known
                .iter()
                .all(|(topic, _)| topic != name)
                .then(|| format!("topic {name}")),
        })
    }
}

/// A pattern leaves out Kafka's own topics, as Java's consumer does.
fn matches(pattern: &Regex, topic: &str) -> bool {
    const INTERNAL: [&str; 3] = [
        "__consumer_offsets",
        "__transaction_state",
        "__share_group_state",
    ];
    pattern.is_match(topic) && !INTERNAL.contains(&topic)
}

/// Gives every partition one task. All threads of a query start from the same positions, so they agree.
#[derive(Clone)]
pub(super) struct Ownership {
    share: Share,
    ranks: BTreeMap<SplitId, usize>,
}

impl Ownership {
    pub fn new(start: &[Position], share: Share) -> Self {
        let places: BTreeSet<SplitId> = start.iter().map(Position::split_id).collect();
        let ranks = places.into_iter().zip(0..).collect();
        Self { share, ranks }
    }

    /// The partitions known at the start are assigned round robin. A later one goes by its name and
    /// number alone, as threads find it at different times.
    pub fn is_ours(&self, place: &SplitId) -> bool {
        let by_name = || place.0.bytes().map(usize::from).sum::<usize>() + place.1 as usize;
        let rank = self.ranks.get(place).copied().unwrap_or_else(by_name);
        self.share.includes(rank)
    }
}
