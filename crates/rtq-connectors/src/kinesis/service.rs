//! The calls to Kinesis about one stream and its consumer.

use std::time::Duration;

use aws_sdk_kinesis::Client;
use aws_sdk_kinesis::config::retry::RetryConfig;
use aws_sdk_kinesis::config::timeout::TimeoutConfig;
use aws_sdk_kinesis::config::{Builder, SharedHttpClient, StalledStreamProtectionConfig};
use aws_sdk_kinesis::operation::subscribe_to_shard::SubscribeToShardOutput;
use aws_sdk_kinesis::types::{ConsumerStatus, HashKeyRange, StartingPosition};
use md5::{Digest, Md5};
use rtq_api::Fault;
use rtq_plan::KinesisPlan;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

use super::clock::Clock;
use super::faults::{self};
use super::shard::{Child, shard_id, shard_number};
use crate::Secrets;
use crate::aws::{Identity, Keys};

const CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a new consumer gets to become active.
const ACTIVATION: Duration = Duration::from_secs(60);
/// The fewest consumers that Kinesis allows a stream.
const CONSUMER_QUOTA: i32 = 20;
/// Shards that fail together share one description, as an account may ask for 20 a second.
pub(super) const FRESH: Duration = Duration::from_millis(500);
pub(super) const HOUR_MS: i64 = 3_600_000;

/// A source's stream, and the means to call Kinesis about it.
pub struct Stream {
    pub(super) plan: KinesisPlan,
    pub(super) clock: Clock,
    identity: Identity,
    consumer_name: String,
    description: Mutex<Option<(Instant, Description)>>,
    consumer_arn: Mutex<Option<String>>,
}

#[derive(Clone)]
pub(super) struct Description {
    arn: String,
    /// In Unix milliseconds.
    pub created: i64,
    pub retention_ms: i64,
    pub open_shards: u32,
    consumers: i32,
}

impl Description {
    /// Tells the stream from a later one of the same name.
    pub fn id(&self) -> String {
        self.created.to_string()
    }
}

pub(super) struct Listed {
    pub shard: Child,
    pub is_open: bool,
}

impl Stream {
    /// `reader` tells this source of this query from all others, and names the default consumer.
    pub fn new(plan: &KinesisPlan, reader: &str, secrets: &Secrets) -> Self {
        let spec = plan.spec.clone();
        let keys = (spec.access_key_id.zip(spec.secret_access_key)).map(|(id, secret)| Keys {
            access_key_id: id,
            secret_access_key: secret,
            session_token: spec.session_token,
        });
        Self {
            plan: plan.clone(),
            clock: Clock::default(),
            identity: Identity::new(&plan.region, keys, secrets.clone()),
            consumer_name: (spec.consumer_name).unwrap_or_else(|| consumer_name(reader)),
            description: Mutex::new(None),
            consumer_arn: Mutex::new(None),
        }
    }

    /// With the credentials of the moment.
    async fn config(&self) -> Result<Builder, Fault> {
        let timeouts = TimeoutConfig::builder().operation_attempt_timeout(CALL_TIMEOUT);
        let builder = Builder::from(self.identity.config().await)
            .credentials_provider(self.identity.credentials().await?)
            .timeout_config(timeouts.build())
            // A subscription is slow when its shard is quiet, and stalls under backpressure.
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
            .interceptor(self.clock.clone());
        Ok(match &self.plan.spec.endpoint {
            Some(endpoint) => builder.endpoint_url(endpoint),
            None => builder,
        })
    }

    async fn client(&self) -> Result<Client, Fault> {
        Ok(Client::from_conf(self.config().await?.build()))
    }

    fn unreadable(&self, action: &str) -> Fault {
        faults::unavailable(&self.plan, action, "the answer is not Kinesis'")
    }

    pub(super) async fn describe(&self, max_age: Duration) -> Result<Description, Fault> {
        const ACTION: &str = "DescribeStreamSummary";
        let mut known = self.description.lock().await;
        if let Some((_, description)) = known.as_ref().filter(|(at, _)| at.elapsed() <= max_age) {
            return Ok(description.clone());
        }
        let call = (self.client().await?.describe_stream_summary())
            .set_stream_name(self.plan.spec.stream_name.clone())
            .set_stream_arn(self.plan.spec.stream_arn.clone());
        let answer = (call.send().await).map_err(|it| faults::from_sdk(&self.plan, ACTION, &it))?;
        let summary = (answer.stream_description_summary)
            .filter(|summary| !summary.stream_arn.is_empty())
            .ok_or_else(|| self.unreadable(ACTION))?;
        let description = Description {
            arn: summary.stream_arn,
            created: (summary.stream_creation_timestamp.to_millis()).unwrap_or_default(),
            retention_ms: i64::from(summary.retention_period_hours) * HOUR_MS,
            open_shards: summary.open_shard_count.max(0) as u32,
            consumers: summary.consumer_count.unwrap_or(0),
        };
        *known = Some((Instant::now(), description.clone()));
        Ok(description)
    }

    /// All shards that have not expired, parents before their children.
    pub(super) async fn list(&self, stream: &Description) -> Result<Vec<Listed>, Fault> {
        const ACTION: &str = "ListShards";
        let (client, mut listed, mut token) = (self.client().await?, Vec::new(), None);
        loop {
            // Kinesis refuses a stream's name beside a token.
            let call = match token {
                Some(token) => client.list_shards().next_token(token),
                None => client.list_shards().stream_arn(&stream.arn),
            };
            let page = call.send().await;
            let page = page.map_err(|it| faults::from_sdk(&self.plan, ACTION, &it))?;
            for shard in page.shards.unwrap_or_default() {
                let numbers = shard.sequence_number_range;
                listed.push(Listed {
                    shard: self.shard(ACTION, &shard.shard_id, shard.hash_key_range)?,
                    is_open: numbers.is_none_or(|it| it.ending_sequence_number.is_none()),
                });
            }
            token = page.next_token;
            if token.is_none() {
                listed.sort_by_key(|it| it.shard.number);
                return Ok(listed);
            }
        }
    }

    pub(super) fn shard(
        &self,
        action: &str,
        id: &str,
        range: Option<HashKeyRange>,
    ) -> Result<Child, Fault> {
        let keys = range.and_then(|it| [it.starting_hash_key, it.ending_hash_key].try_into().ok());
        let (number, hash_keys) =
            (shard_number(id).zip(keys)).ok_or_else(|| self.unreadable(action))?;
        Ok(Child { number, hash_keys })
    }

    /// Registers the consumer unless it exists, and gives its ARN if it is active.
    pub(super) async fn register(&self, stream: &Description) -> Result<Option<String>, Fault> {
        let (client, plan, name) = (self.client().await?, &self.plan, &self.consumer_name);
        let call = (client.describe_stream_consumer().stream_arn(&stream.arn)).consumer_name(name);
        let described = call.send().await;
        match described.map_err(|it| faults::from_sdk(plan, "DescribeStreamConsumer", &it)) {
            Ok(answer) => {
                let consumer = answer.consumer_description;
                let active = consumer.filter(|it| it.consumer_status == ConsumerStatus::Active);
                return Ok(active.map(|it| it.consumer_arn));
            }
            Err(fault) if fault.code == rtq_codes::KINESIS_STREAM_NOT_FOUND => {}
            Err(fault) => return Err(fault),
        }
        let call = (client.register_stream_consumer().stream_arn(&stream.arn)).consumer_name(name);
        let registered = call.send().await;
        match registered.map_err(|it| faults::from_sdk(plan, "RegisterStreamConsumer", &it)) {
            Ok(_) => tracing::info!("registered {name} with {}", faults::the_stream(plan)),
            // Another worker was first.
            Err(fault) if fault.code == rtq_codes::KINESIS_CONSUMER_IN_USE => {}
            // The service has one error for too many calls and too many consumers.
            Err(fault)
                if fault.code == rtq_codes::KINESIS_THROTTLED
                    && stream.consumers >= CONSUMER_QUOTA =>
            {
                let message = format!(
                    "The consumer {name} can't be registered, as {} has {} already. Deregister \
                     one, or name an unused one in consumerName.",
                    faults::the_stream(plan),
                    stream.consumers
                );
                return Err(Fault::outage(rtq_codes::KINESIS_CONSUMER_LIMIT, message));
            }
            Err(fault) => return Err(fault),
        }
        Ok(None)
    }

    /// The consumer's ARN, once it is active.
    pub(super) async fn consumer(&self, stream: &Description) -> Result<String, Fault> {
        let (mut known, began) = (self.consumer_arn.lock().await, Instant::now());
        loop {
            if known.is_none() {
                *known = self.register(stream).await?;
            }
            if let Some(arn) = &*known {
                return Ok(arn.clone());
            }
            if began.elapsed() > ACTIVATION {
                let message = format!(
                    "The consumer {} of {} is still not active.",
                    self.consumer_name,
                    faults::the_stream(&self.plan)
                );
                return Err(Fault::outage(
                    rtq_codes::KINESIS_CONSUMER_NOT_ACTIVE,
                    message,
                ));
            }
            sleep(Duration::from_millis(250) + began.elapsed() / 8).await;
        }
    }

    /// For when it may have been deregistered.
    pub(super) async fn forget_consumer(&self) {
        *self.consumer_arn.lock().await = None;
    }

    /// One attempt, as a shard may be subscribed to only once a second.
    pub(super) async fn subscribe(
        &self,
        http: &SharedHttpClient,
        consumer: String,
        shard: i32,
        from: StartingPosition,
    ) -> Result<SubscribeToShardOutput, Fault> {
        let config =
            (self.config().await?.http_client(http.clone())).retry_config(RetryConfig::disabled());
        let call = (Client::from_conf(config.build()).subscribe_to_shard())
            .consumer_arn(consumer)
            .shard_id(shard_id(shard))
            .starting_position(from);
        (call.send().await).map_err(|it| faults::from_sdk(&self.plan, "SubscribeToShard", &it))
    }
}

/// The digest keeps apart readers whose names differ only in what a consumer's name can't hold.
fn consumer_name(reader: &str) -> String {
    let legal = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
    let name: String = reader.chars().map(legal).take(115).collect();
    let digest = Md5::digest(reader);
    let digest = u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]]);
    format!("rtq-{name}-{digest:08x}")
}
