//! Follows one shard through subscription after subscription, up to its end.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use aws_sdk_kinesis::config::SharedHttpClient;
use aws_sdk_kinesis::error::SdkError;
use aws_sdk_kinesis::primitives::DateTime;
use aws_sdk_kinesis::types::error::SubscribeToShardEventStreamError as StreamError;
use aws_sdk_kinesis::types::{
    Record, ShardIteratorType, StartingPosition, SubscribeToShardEvent, SubscribeToShardEventStream,
};
use parking_lot::Mutex;
use rtq_api::{Fault, FaultKind};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until, timeout};

use super::enumerator::EXPIRY_MARGIN_MS;
use super::faults::{self};
use super::service::{FRESH, HOUR_MS, Stream};
use super::shard::{Child, Next, Shard, shard_id};
use crate::aws;
use crate::waker::WakerSlot;

const ACTION: &str = "SubscribeToShard";
/// A quiet shard still has an event about every five seconds.
const SILENCE: Duration = Duration::from_secs(30);
/// Kinesis refuses a subscription for five seconds after the last began, which is no outage.
const OUTAGE_THRESHOLD: Duration = Duration::from_secs(6);
/// No stream keeps its records for less.
const LEAST_RETENTION_MS: i64 = 24 * HOUR_MS;

/// What Kinesis sent at one time.
pub(super) struct Event {
    pub records: VecDeque<Record>,
    /// Where reading goes on after the records.
    pub next: Next,
    /// What [`Shard::read_until`] is at least, after the records.
    pub read_until: i64,
    pub millis_behind: i64,
    room: Option<OwnedSemaphorePermit>,
}

#[derive(Default)]
pub(super) struct Health {
    /// Whether events are coming.
    pub is_live: bool,
    pub degraded: Option<Fault>,
}

/// The engine's end. Dropping it ends the subscription.
pub(super) struct Subscription {
    pub events: mpsc::UnboundedReceiver<Result<Event, Fault>>,
    pub health: Arc<Mutex<Health>>,
    task: JoinHandle<()>,
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// What to subscribe to.
pub(super) struct SubscriptionRequest {
    pub stream: Arc<Stream>,
    /// Of the stream that the position is in.
    pub stream_id: Option<String>,
    pub number: i32,
    pub shard: Shard,
    pub is_closed: bool,
    /// How much may wait for the engine. An event that is larger waits alone.
    pub max_bytes: u32,
    pub waker: Arc<WakerSlot>,
}

impl SubscriptionRequest {
    pub fn subscribe(self) -> Result<Subscription, Fault> {
        let (sender, events) = mpsc::unbounded_channel();
        let health = Arc::<Mutex<Health>>::default();
        let follower = Follower {
            // On a shared HTTP/2 connection, a paused shard would use up the others' window.
            http: aws::http_client(),
            room: Arc::new(Semaphore::new(self.max_bytes as usize)),
            request: self,
            events: sender,
            health: health.clone(),
            failing_since: None,
        };
        Ok(Subscription {
            events,
            health,
            task: aws::runtime()?.spawn(follower.run()),
        })
    }
}

struct Follower {
    /// Its shard is after the last event that was handed on.
    request: SubscriptionRequest,
    http: SharedHttpClient,
    room: Arc<Semaphore>,
    events: mpsc::UnboundedSender<Result<Event, Fault>>,
    health: Arc<Mutex<Health>>,
    failing_since: Option<Instant>,
}

/// What ends a subscription early.
enum Failure {
    /// Another may do better.
    Passing(Fault),
    /// The attempt must end.
    Final(Fault),
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        match fault.kind {
            FaultKind::Outage => Self::Passing(fault),
            FaultKind::Terminal => Self::Final(fault),
        }
    }
}

impl Follower {
    async fn run(mut self) {
        while !self.request.shard.has_ended() {
            let began = Instant::now();
            let outcome = match self.follow().await {
                Err(Failure::Final(fault))
                    if [
                        rtq_codes::KINESIS_STREAM_NOT_FOUND,
                        rtq_codes::KINESIS_REQUEST_REFUSED,
                    ]
                    .contains(&&*fault.code) =>
                {
                    self.look_into(fault).await
                }
                outcome => outcome,
            };
            let was_live = std::mem::take(&mut self.health.lock().is_live);
            match outcome {
                Ok(()) => {}
                Err(Failure::Passing(fault)) => self.note(fault, was_live),
                Err(Failure::Final(fault)) => return self.send(Err(fault)),
            }
            let failing = self.failing_since.map_or(Duration::ZERO, |it| it.elapsed());
            sleep_until(began + (failing / 4).clamp(Duration::from_secs(1), OUTAGE_THRESHOLD))
                .await;
        }
    }

    fn note(&mut self, fault: Fault, was_live: bool) {
        let since = self.failing_since.get_or_insert_with(Instant::now);
        // A live subscription that is found in use was taken over by someone else.
        let is_routine = [rtq_codes::KINESIS_UNAVAILABLE, rtq_codes::KINESIS_THROTTLED]
            .contains(&&*fault.code)
            || (fault.code == rtq_codes::KINESIS_CONSUMER_IN_USE && !was_live);
        if !is_routine || since.elapsed() > OUTAGE_THRESHOLD {
            self.health.lock().degraded = Some(fault);
        }
    }

    fn send(&self, message: Result<Event, Fault>) {
        // If nobody listens, this task is about to be aborted.
        let _ = self.events.send(message);
        self.request.waker.wake();
    }

    /// Runs one subscription, until it expires or the shard ends.
    async fn follow(&mut self) -> Result<(), Failure> {
        let stream = self.request.stream.clone();
        let description = stream.describe(Duration::MAX).await?;
        self.check_stream(&description.id())?;
        let consumer = stream.consumer(&description).await?;
        let from = starting_position(&self.request.shard.next);
        let silent = |_| faults::unavailable(&stream.plan, ACTION, "the subscription fell silent");
        let call = stream.subscribe(&self.http, consumer, self.request.number, from);
        let mut answer = timeout(SILENCE, call).await.map_err(silent)??;

        // Under backpressure, events grow old in the connection's buffers.
        let (mut sent_after, mut is_backed_up) = (stream.clock.now(), false);
        while !self.request.shard.has_ended() {
            let asked = Instant::now();
            let received = timeout(SILENCE, answer.event_stream.recv()).await;
            let received = received.map_err(silent)?;
            let event = match received.map_err(|error| self.explain(&error))? {
                Some(SubscribeToShardEventStream::SubscribeToShardEvent(event)) => event,
                Some(_) => continue,
                None if self.health.lock().is_live => break,
                None => Err(faults::unavailable(&stream.plan, ACTION, "no event came"))?,
            };
            is_backed_up &= asked.elapsed() < Duration::from_millis(150);
            if !is_backed_up {
                sent_after = stream.clock.now();
            }
            self.check_expiry().await?;
            let event = self.interpret(event, sent_after).await?;
            is_backed_up |= self.hand_on(event).await;
        }
        Ok(())
    }

    /// An error within a subscription has its kind in the frame, and not always in its metadata.
    fn explain<R>(&self, error: &SdkError<StreamError, R>) -> Fault {
        let plan = &self.request.stream.plan;
        let code = match error.as_service_error() {
            Some(StreamError::ResourceNotFoundException(_)) => "ResourceNotFoundException",
            Some(StreamError::ResourceInUseException(_)) => "ResourceInUseException",
            Some(StreamError::KmsDisabledException(_)) => "KMSDisabledException",
            Some(StreamError::KmsInvalidStateException(_)) => "KMSInvalidStateException",
            Some(StreamError::KmsAccessDeniedException(_)) => "KMSAccessDeniedException",
            Some(StreamError::KmsNotFoundException(_)) => "KMSNotFoundException",
            Some(StreamError::KmsOptInRequired(_)) => "KMSOptInRequired",
            Some(StreamError::KmsThrottlingException(_)) => "KMSThrottlingException",
            Some(StreamError::InternalFailureException(_)) => "InternalFailureException",
            _ => return faults::from_sdk(plan, ACTION, error),
        };
        faults::from_code(plan, ACTION, code)
    }

    async fn interpret(&self, event: SubscribeToShardEvent, sent: i64) -> Result<Event, Fault> {
        let SubscriptionRequest { stream, .. } = &self.request;
        let children = (event.child_shards.unwrap_or_default().into_iter())
            .map(|child| stream.shard(ACTION, &child.shard_id, child.hash_key_range))
            .collect::<Result<Vec<_>, _>>()?;
        let next = if !children.is_empty() {
            Next::Children(children)
        } else if event.continuation_sequence_number.is_empty() {
            Next::Children(self.listed().await?.1)
        } else {
            Next::After(event.continuation_sequence_number)
        };
        // The end of a closed shard says nothing of the time, and its children inherit this.
        let is_closed = self.request.is_closed || matches!(next, Next::Children(_));
        let millis_behind = event.millis_behind_latest.max(0);
        let read_until = match event.records.last() {
            last if is_closed || (millis_behind > 0 && last.is_some()) => last.and_then(arrival),
            _ => Some(sent.saturating_sub(millis_behind)),
        };
        if next == Next::Children(Vec::new()) {
            let cause = "a closed shard's children are not listed yet";
            return Err(faults::unavailable(&stream.plan, "ListShards", cause));
        }
        Ok(Event {
            records: event.records.into(),
            next,
            read_until: read_until.unwrap_or(0),
            millis_behind,
            room: None,
        })
    }

    /// Says whether it had to wait for room.
    async fn hand_on(&mut self, mut event: Event) -> bool {
        let size = |it: &Record| 2 * size_of::<Record>() + it.data.as_ref().len();
        let bytes = size_of::<Event>() + event.records.iter().map(size).sum::<usize>();
        let bytes = bytes.min(self.request.max_bytes as usize);
        let waits = self.room.available_permits() < bytes;
        event.room = (self.room.clone().acquire_many_owned(bytes as u32).await).ok();

        let shard = &mut self.request.shard;
        shard.read_until = shard.read_until.max(event.read_until);
        shard.next = event.next.clone();
        self.failing_since = None;
        *self.health.lock() = Health {
            is_live: true,
            degraded: None,
        };
        self.send(Ok(event));
        waits
    }

    fn check_stream(&self, id: &str) -> Result<(), Failure> {
        let SubscriptionRequest { stream, .. } = &self.request;
        if self.request.stream_id.as_deref() == Some(id) {
            return Ok(());
        }
        let mut fault = faults::recreated(&stream.plan);
        if !stream.plan.fail_on_data_loss {
            // The next attempt resolves the new stream's shards.
            fault.kind = FaultKind::Outage;
        }
        Err(Failure::Final(fault))
    }

    /// Before an event is believed to follow on from the last.
    async fn check_expiry(&mut self) -> Result<(), Fault> {
        let stream = self.request.stream.clone();
        let age = stream.clock.now() - self.request.shard.read_until;
        if age > LEAST_RETENTION_MS {
            let retention = (stream.describe(Duration::from_secs(60)).await?).retention_ms;
            if age > retention {
                self.lose_records()?;
                self.request.shard.read_until += age - retention + EXPIRY_MARGIN_MS;
            }
        }
        Ok(())
    }

    fn lose_records(&self) -> Result<(), Fault> {
        let SubscriptionRequest { stream, number, .. } = &self.request;
        let fault = faults::expired(&stream.plan, *number, self.request.shard.read_until);
        if stream.plan.fail_on_data_loss {
            return Err(fault);
        }
        tracing::warn!("{fault}");
        Ok(())
    }

    /// Whether the shard is listed, and which of its descendants are.
    async fn listed(&self) -> Result<(bool, Vec<Child>), Fault> {
        let SubscriptionRequest { stream, number, .. } = &self.request;
        let ours = Child {
            number: *number,
            hash_keys: self.request.shard.hash_keys,
        };
        let listed = stream.list(&stream.describe(Duration::MAX).await?).await?;
        let is_listed = listed.iter().any(|it| it.shard == ours);
        let shards = listed.into_iter().map(|it| it.shard);
        Ok((
            is_listed,
            shards.filter(|it| it.descends_from(&ours)).collect(),
        ))
    }

    /// One error stands for a missing stream, consumer and shard alike.
    async fn look_into(&mut self, fault: Fault) -> Result<(), Failure> {
        let stream = self.request.stream.clone();
        self.check_stream(&stream.describe(FRESH).await?.id())?;
        let (is_listed, descendants) = self.listed().await?;
        if is_listed && fault.code == rtq_codes::KINESIS_REQUEST_REFUSED {
            // The service's time is known only to the second, so `latest` may be just ahead of it.
            let recent = stream.clock.now() - OUTAGE_THRESHOLD.as_millis() as i64;
            return Err(match self.request.shard.next {
                Next::Time(time) if time > recent => {
                    faults::unavailable(&stream.plan, ACTION, "it is too early").into()
                }
                _ => fault.into(),
            });
        }
        if is_listed || descendants.is_empty() {
            stream.forget_consumer().await;
            let cause = "the consumer or the shard was not found";
            return Err(faults::unavailable(&stream.plan, ACTION, cause).into());
        }
        // Kinesis keeps a closed shard for as long as its records. An emulator may drop it at once.
        if stream.clock.now() - self.request.shard.read_until > LEAST_RETENTION_MS {
            self.lose_records()?;
        } else {
            tracing::warn!(
                "{} of {} is gone before its time, with whatever was unread; going on with its children",
                shard_id(self.request.number),
                faults::the_stream(&stream.plan)
            );
        }
        self.hand_on(Event {
            records: VecDeque::new(),
            next: Next::Children(descendants),
            read_until: 0,
            millis_behind: 0,
            room: None,
        })
        .await;
        Ok(())
    }
}

/// In Unix milliseconds.
pub(super) fn arrival(record: &Record) -> Option<i64> {
    // The service sends seconds as a float, which may fall just short of the millisecond that it means.
    let nanos = record.approximate_arrival_timestamp?.as_nanos();
    i64::try_from((nanos + 1_000).div_euclid(1_000_000)).ok()
}

fn starting_position(next: &Next) -> StartingPosition {
    let of = |kind| StartingPosition::builder().r#type(kind);
    let position = match next {
        Next::Beginning | Next::Children(_) => of(ShardIteratorType::TrimHorizon),
        Next::Time(time) => {
            of(ShardIteratorType::AtTimestamp).timestamp(DateTime::from_millis(*time))
        }
        Next::After(number) => of(ShardIteratorType::AfterSequenceNumber).sequence_number(number),
        Next::At {
            sequence_number, ..
        } => of(ShardIteratorType::AtSequenceNumber).sequence_number(sequence_number),
    };
    position.build().expect("only the type is required")
}
