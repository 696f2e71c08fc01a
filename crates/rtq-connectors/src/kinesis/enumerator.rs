//! A Kinesis source's enumerator: where each shard starts, and which shards follow those that end.

use rtq_api::Fault;
use rtq_plan::InitialPosition;

use super::faults;
use super::service::{Description, FRESH, Listed, Stream};
use super::shard::{Next, Shard, ShardPosition, succeed};
use crate::{Enumerator, Position, aws};

/// A start at the oldest record races its expiry. Those with less than this to live are read if
/// they are still there, and their expiry is no error.
pub(super) const EXPIRY_MARGIN_MS: i64 = 10 * 60_000;

pub(super) struct KinesisEnumerator(pub Stream);

impl Enumerator for KinesisEnumerator {
    fn start(&mut self, stored: Option<&[Position]>) -> Result<Vec<Position>, Fault> {
        let shards = resolve(&self.0, stored)?.into_iter();
        Ok(shards.map(ShardPosition::into_position).collect())
    }

    fn before_store(&mut self, positions: Vec<Position>) -> Result<Vec<Position>, Fault> {
        let shards = succeed(ShardPosition::read_all(&positions)?).into_iter();
        Ok(shards.map(ShardPosition::into_position).collect())
    }
}

/// How many shards are open. It also registers the consumer, so that a refusal is known early.
pub(super) fn count_shards(stream: &Stream) -> Result<u32, Fault> {
    aws::block_on(async {
        let description = stream.describe(FRESH).await?;
        stream.list(&description).await?;
        stream.register(&description).await?;
        Ok(description.open_shards)
    })
}

/// The position of every shard that is still to be read, in order, once the consumer is active.
///
/// With no `stored` positions these follow from `initialPosition`. A stream that the stored ones
/// don't have is read from its beginning.
fn resolve(stream: &Stream, stored: Option<&[Position]>) -> Result<Vec<ShardPosition>, Fault> {
    let plan = &stream.plan;
    let mut known = ShardPosition::read_all(stored.unwrap_or_default())?;
    known.retain(|it| it.position.topic == plan.stream);
    aws::block_on(async {
        let description = stream.describe(FRESH).await?;
        if known
            .iter()
            .any(|it| it.position.topic_id != Some(description.id()))
        {
            if plan.fail_on_data_loss {
                return Err(faults::recreated(plan));
            }
            tracing::warn!("{}", faults::recreated(plan));
            known.clear();
        }
        let listed = stream.list(&description).await?;
        let positions = match (known.is_empty(), stored) {
            (true, None) => begin(stream, &description, listed, plan.start)?,
            (true, Some(_)) => begin(stream, &description, listed, InitialPosition::Earliest)?,
            (false, _) => add_descendants(known, listed),
        };
        stream.consumer(&description).await?;
        Ok(positions)
    })
}

fn begin(
    stream: &Stream,
    description: &Description,
    mut listed: Vec<Listed>,
    start: InitialPosition,
) -> Result<Vec<ShardPosition>, Fault> {
    let now = stream.clock.now();
    let time = match start {
        InitialPosition::Earliest => None,
        InitialPosition::Latest => {
            listed.retain(|it| it.is_open);
            Some(now)
        }
        InitialPosition::At(time) if time.as_millisecond() > now => {
            let message = format!("initialPosition is {time}, which is still to come.");
            return Err(Fault::terminal(rtq_codes::KINESIS_START_IN_FUTURE, message));
        }
        InitialPosition::At(time) => Some(time.as_millisecond().max(0)),
    };
    if listed.is_empty() {
        let cause = "the stream has no shards yet";
        return Err(faults::unavailable(&stream.plan, "ListShards", cause));
    }
    let oldest = (now - description.retention_ms + EXPIRY_MARGIN_MS).max(description.created);
    let position = |Listed { shard, .. }| ShardPosition {
        position: Position {
            topic_id: Some(description.id()),
            ..Position::new(&stream.plan.stream, shard.number, 0)
        },
        shard: Shard {
            hash_keys: shard.hash_keys,
            next: time.map_or(Next::Beginning, Next::Time),
            read_until: time.unwrap_or(0).max(oldest),
        },
    };
    Ok(listed.into_iter().map(position).collect())
}

/// Adds the shards that were made while the query was stopped, which also tells that their parents
/// are closed. Any other shard without a position has been read.
fn add_descendants(mut known: Vec<ShardPosition>, listed: Vec<Listed>) -> Vec<ShardPosition> {
    for Listed { shard, .. } in listed {
        if known.iter().all(|it| it.number() != shard.number)
            && let Some(ancestor) = known.iter().find(|it| shard.descends_from(&it.as_child()))
        {
            known.push(ancestor.descendant(&shard));
        }
    }
    known.sort_by_key(ShardPosition::number);
    known
}
