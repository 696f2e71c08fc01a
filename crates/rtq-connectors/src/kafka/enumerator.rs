//! A Kafka source's enumerator: its topics exist, and each partition has a start and an end.

use std::collections::{BTreeMap, BTreeSet};

use rdkafka::Offset;
use rtq_api::{Fault, FaultKind, KafkaConnection};
use rtq_plan::{KafkaPlan, Start, StartOffset};

use super::cluster::{Cluster, Topics};
use super::cursor::{is_recreated, recreated};
use super::group_offsets::GroupOffsets;
use super::native::Right;
use super::producer;
use super::subscription::Subscription;
use crate::SplitId;
use crate::{Enumerator, Position, Secrets};

pub(super) struct KafkaEnumerator {
    pub plan: KafkaPlan,
    pub secrets: Secrets,
    pub group: Option<GroupOffsets>,
}

impl Enumerator for KafkaEnumerator {
    fn start(&mut self, stored: Option<&[Position]>) -> Result<Vec<Position>, Fault> {
        resolve(&self.plan, stored, &self.secrets)
    }

    fn ends(&mut self, start: &[Position]) -> Result<Vec<Position>, Fault> {
        find_ends(&self.plan, start, &self.secrets)
    }

    fn after_store(&mut self, positions: &[Position]) {
        self.group.iter().for_each(|group| group.commit(positions));
    }
}

/// Checks that a topic to write to exists, and that the properties suit a producer.
pub fn check_topic(
    connection: &KafkaConnection,
    topic: &str,
    secrets: &Secrets,
) -> Result<(), Fault> {
    producer::connect(connection, Some(topic), secrets).map(drop)
}

/// How many partitions the source would read now. A pattern may match none.
pub fn count_partitions(plan: &KafkaPlan, secrets: &Secrets) -> Result<u32, Fault> {
    let subscription = Subscription::new(&plan.topics)?;
    Cluster::inspect(&plan.connection, secrets, |cluster| {
        let topics = find_topics(cluster, &subscription, &BTreeMap::new())?;
        Ok(subscription.places(&topics).len() as u32)
    })
}

/// The position of every partition of the source, in order of topic and number.
///
/// With no `stored` positions these are the starting offsets. Otherwise a stored position is kept
/// even if its partition is missing just now, and any other partition starts at its beginning.
pub fn resolve(
    plan: &KafkaPlan,
    stored: Option<&[Position]>,
    secrets: &Secrets,
) -> Result<Vec<Position>, Fault> {
    let subscription = Subscription::new(&plan.topics)?;
    let mut positions: BTreeMap<SplitId, Position> = (stored.unwrap_or_default().iter())
        .filter(|position| position.state.is_empty())
        .filter(|position| subscription.includes(&position.topic, position.partition))
        .map(|position| (position.split_id(), position.clone()))
        .collect();
    Cluster::inspect(&plan.connection, secrets, |cluster| {
        let topics = find_topics(cluster, &subscription, &positions)?;
        let id_of = |topic: &str| topics.get(topic).and_then(|topic| topic.id.clone());

        let outdated =
            positions.extract_if(.., |_, old| is_recreated(old, id_of(&old.topic).as_deref()));
        for (_, old) in outdated {
            if plan.fail_on_data_loss {
                return Err(recreated(&old));
            }
            tracing::warn!("{}", recreated(&old));
        }

        let mut places = subscription.places(&topics);
        places.retain(|place| !positions.contains_key(place));
        let start = if stored.is_some() {
            &Start::Earliest
        } else {
            &plan.start
        };
        let offsets = starting_offsets(cluster, &places, start)?;
        for ((topic, partition), next_offset) in places.into_iter().zip(offsets) {
            let position = Position {
                topic_id: id_of(&topic),
                topic,
                partition,
                next_offset,
                state: Default::default(),
            };
            positions.insert(position.split_id(), position);
        }
        Ok(positions.into_values().collect())
    })
}

/// Where each of the partitions of `start` ends now, which is in front of any open transaction. One
/// that is missing has no end, unless the query must wait for it.
fn find_ends(
    plan: &KafkaPlan,
    start: &[Position],
    secrets: &Secrets,
) -> Result<Vec<Position>, Fault> {
    let names: BTreeSet<_> = start.iter().map(|it| it.topic.clone()).collect();
    Cluster::inspect(&plan.connection, secrets, |cluster| {
        let topics = cluster.describe(&Vec::from_iter(names))?;
        let (present, missing): (Vec<&Position>, Vec<&Position>) = start.iter().partition(|it| {
            (topics.get(&it.topic))
                .is_some_and(|topic| topic.partitions.contains_key(&it.partition))
        });
        if let Some(lost) = missing.first().filter(|_| plan.fail_on_data_loss) {
            let name = format!("partition {} of topic {}", lost.partition, lost.topic);
            return Err(Fault {
                kind: FaultKind::Outage,
                ..cluster.not_found(name)
            });
        }
        let places: Vec<_> = present.iter().map(|it| it.split_id()).collect();
        let ends = present
            .into_iter()
            .zip(cluster.bounds(&places, Offset::End)?);
        let at = |(position, next_offset): (&Position, i64)| Position {
            next_offset,
            ..position.clone()
        };
        Ok(ends.map(at).collect())
    })
}

/// Describes the subscribed topics. One that is missing is an error, unless it has been read before.
fn find_topics(
    cluster: &Cluster,
    subscription: &Subscription,
    stored: &BTreeMap<SplitId, Position>,
) -> Result<Topics, Fault> {
    let topics = cluster.describe_expected(Right::Read, &subscription.names(cluster)?)?;
    let mut known: BTreeSet<SplitId> = stored.keys().cloned().collect();
    known.extend(subscription.places(&topics));
    match subscription.first_missing(&known) {
        Some(missing) => Err(cluster.not_found(missing)),
        None => Ok(topics),
    }
}

fn starting_offsets(
    cluster: &Cluster,
    places: &[SplitId],
    start: &Start,
) -> Result<Vec<i64>, Fault> {
    match start {
        Start::Earliest => cluster.bounds(places, Offset::Beginning),
        Start::Latest => cluster.bounds(places, Offset::End),
        Start::Timestamp(millis) => {
            // The ends come first, so a record written between the two questions is not passed over.
            let ends = cluster.bounds(places, Offset::End)?;
            let found = cluster.offsets_at(places, Offset::Offset((*millis).max(0)))?;
            Ok(found
                .into_iter()
                .zip(ends)
                .map(|(found, end)| found.unwrap_or(end))
                .collect())
        }
        Start::Offsets(given) => given_offsets(cluster, places, given),
    }
}

fn given_offsets(
    cluster: &Cluster,
    places: &[SplitId],
    given: &BTreeMap<String, BTreeMap<i32, StartOffset>>,
) -> Result<Vec<i64>, Fault> {
    let mismatch = |what: String| {
        let message = format!(
            "startingOffsets {what}; list exactly the source's partitions, with -1 for latest and -2 for earliest"
        );
        Fault::terminal(
            rtq_codes::KAFKA_START_OFFSET_DOES_NOT_MATCH_ASSIGNED,
            message,
        )
    };
    for (topic, offsets) in given {
        let unread = |&&number: &&i32| places.binary_search(&(topic.clone(), number)).is_err();
        if let Some(number) = offsets.keys().find(unread) {
            return Err(mismatch(format!(
                "has partition {number} of topic {topic}, which the source doesn't read"
            )));
        }
    }
    let beginnings = cluster.bounds(places, Offset::Beginning)?;
    let ends = cluster.bounds(places, Offset::End)?;
    let offset = |(index, (topic, number)): (usize, &SplitId)| match given
        .get(topic)
        .and_then(|offsets| offsets.get(number))
    {
        Some(StartOffset::Earliest) => Ok(beginnings[index]),
        Some(StartOffset::Latest) => Ok(ends[index]),
        Some(StartOffset::At(offset)) => Ok(*offset),
        None => Err(mismatch(format!(
            "lacks partition {number} of topic {topic}"
        ))),
    };
    places.iter().enumerate().map(offset).collect()
}
