//! A client of one Kafka cluster, whose errors are faults that name the cluster and the topic.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rdkafka::error::RDKafkaErrorCode;
use rdkafka::types::RDKafkaType;
use rdkafka::{ClientConfig, Offset};
use rtq_api::{Fault, KafkaConnection};

use super::native::{Client, EventKind, Problem, Right, TopicDescription};
use super::security::{self, Diagnosis, Renewal};
use super::settings;
use crate::Secrets;

/// How long a question to the cluster waits before it counts as an outage.
pub(super) const TIMEOUT: Duration = Duration::from_secs(5);

/// A broker hears of a new topic a moment after its creator does.
const PROPAGATION: Duration = Duration::from_secs(1);

/// The topics that exist, out of those asked about.
pub(super) type Topics = BTreeMap<String, TopicDescription>;

#[derive(Clone)]
pub(super) struct Cluster {
    pub client: Client,
    servers: String,
    diagnosis: Arc<Diagnosis>,
}

impl Cluster {
    /// `config` has the connection's other settings. This may wait for an identity provider.
    pub fn connect(
        connection: &KafkaConnection,
        secrets: &Secrets,
        mut config: ClientConfig,
        kind: RDKafkaType,
    ) -> Result<Self, Fault> {
        security::configure(&mut config, connection, secrets)?;
        let client = Client::new(&config, kind).map_err(super::config_error::refused)?;
        let diagnosis = Arc::new(Diagnosis::default());
        Renewal::start(&client, connection, secrets, diagnosis.clone())?;
        let servers = config.get("bootstrap.servers").unwrap_or_default();
        Ok(Self {
            client,
            servers: servers.to_owned(),
            diagnosis,
        })
    }

    /// Runs `questions` on a client of their own.
    pub fn inspect<T>(
        connection: &KafkaConnection,
        secrets: &Secrets,
        questions: impl FnOnce(&Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let config = settings::consumer(connection, 0, 0);
        let cluster = Self::connect(connection, secrets, config, RDKafkaType::RD_KAFKA_CONSUMER)?;
        questions(&cluster).map_err(|fault| cluster.explain(fault))
    }

    /// For a client whose events nobody takes. A timeout tells little: its reason, such as a refused
    /// login, is among them.
    pub fn explain(&self, fault: Fault) -> Fault {
        self.drain_events();
        let cause = self.diagnosis.cause(&self.servers);
        cause
            .filter(|_| fault.code == rtq_codes::KAFKA_UNAVAILABLE)
            .unwrap_or(fault)
    }

    pub fn drain_events(&self) {
        let queue = self.client.main_queue();
        while !queue.is_empty() {
            if let Some(event) = queue.poll(Duration::ZERO)
                && let EventKind::Problem(problem) = event.kind()
            {
                self.note(&problem);
            }
        }
    }

    /// Takes note of an error after which librdkafka tries again.
    pub fn note(&self, problem: &Problem) {
        tracing::debug!(target: "librdkafka", "{}", problem.reason);
        self.diagnosis.note(problem);
    }

    /// An outage. Its text stays the same while it lasts, so status isn't rewritten.
    pub fn unavailable(&self, what: impl std::fmt::Display) -> Fault {
        Fault::outage(
            rtq_codes::KAFKA_UNAVAILABLE,
            format!("Kafka at {} {what}", self.servers),
        )
    }

    /// An outage in which nothing comes back, as when the login is refused.
    pub fn silent(&self, what: impl std::fmt::Display) -> Fault {
        (self.diagnosis.cause(&self.servers)).unwrap_or_else(|| self.unavailable(what))
    }

    pub fn no_answer(&self, code: RDKafkaErrorCode) -> Fault {
        use RDKafkaErrorCode::*;
        match code {
            OperationTimedOut | BrokerTransportFailure | AllBrokersDown => self.silent(
                "doesn't answer; check bootstrapServers, that the brokers are up, and whether they want `tls` or `sasl`",
            ),
            TopicAuthorizationFailed => self.denied("use one of its topics"),
            ClusterAuthorizationFailed => self.denied("write idempotently"),
            GroupAuthorizationFailed => self.denied("use its group"),
            WaitingForCoordinator => self.silent(
                "names no coordinator for the group; check that the query's user may read the group",
            ),
            code => self.silent(format_args!("answers {code}")),
        }
    }

    /// It is an outage, as granting the right mends it.
    pub fn denied(&self, action: impl std::fmt::Display) -> Fault {
        let message = format!(
            "Kafka at {} doesn't allow the query to {action}; grant its user that right",
            self.servers
        );
        Fault::outage(rtq_codes::KAFKA_ACCESS_DENIED, message)
    }

    pub fn not_found(&self, what: impl std::fmt::Display) -> Fault {
        let message = format!(
            "Kafka at {} has no {what}; rtq creates no topics, so check the name or create it",
            self.servers
        );
        Fault::terminal(rtq_codes::KAFKA_TOPIC_NOT_FOUND, message)
    }

    pub fn list_topics(&self) -> Result<Vec<String>, Fault> {
        self.client
            .list_topics(TIMEOUT)
            .map_err(|code| self.no_answer(code))
    }

    pub fn describe(&self, names: &[String]) -> Result<Topics, Fault> {
        self.describe_for(None, names)
    }

    fn describe_for(&self, right: Option<Right>, names: &[String]) -> Result<Topics, Fault> {
        let answers = self.client.describe_topics(names, right.is_some(), TIMEOUT);
        let denied = |name: &str| {
            let action = match right {
                Some(Right::Write) => "write to",
                _ => "read",
            };
            self.denied(format_args!("{action} topic {name}"))
        };
        let mut topics = Topics::new();
        for (name, answer) in answers.map_err(|code| self.no_answer(code))? {
            match answer {
                Ok(topic) if right.is_some_and(|it| topic.denied.contains(&it)) => {
                    return Err(denied(&name));
                }
                Err(RDKafkaErrorCode::TopicAuthorizationFailed) => return Err(denied(&name)),
                Ok(description) => _ = topics.insert(name, description),
                Err(RDKafkaErrorCode::UnknownTopicOrPartition | RDKafkaErrorCode::InvalidTopic) => {
                }
                Err(code) => {
                    return Err(self.unavailable(format_args!("answers {code} for topic {name}")));
                }
            }
        }
        Ok(topics)
    }

    /// Like `describe`, but gives a topic that was only just created the time to show, and
    /// checks that the client has a right to each.
    pub fn describe_expected(&self, right: Right, names: &[String]) -> Result<Topics, Fault> {
        let deadline = Instant::now() + PROPAGATION;
        loop {
            let topics = self.describe_for(Some(right), names)?;
            if topics.len() == names.len() || Instant::now() > deadline {
                return Ok(topics);
            }
            std::thread::sleep(PROPAGATION / 10);
        }
    }

    /// Returns the number of partitions of a topic to write to.
    pub fn require_topic(&self, name: &str) -> Result<usize, Fault> {
        let topics = self.describe_expected(Right::Write, &[name.to_owned()])?;
        let topic = topics.get(name).map(|topic| topic.partitions.len());
        topic.ok_or_else(|| self.not_found(format_args!("topic {name}")))
    }

    /// The first offset of each partition at or after a time, if there is one.
    pub fn offsets_at(
        &self,
        partitions: &[(String, i32)],
        at: Offset,
    ) -> Result<Vec<Option<i64>>, Fault> {
        let offsets = self.client.find_offsets(partitions, at, TIMEOUT);
        offsets.map_err(|code| self.no_answer(code))
    }

    /// The beginning or the end of each partition.
    pub fn bounds(&self, partitions: &[(String, i32)], at: Offset) -> Result<Vec<i64>, Fault> {
        let offsets: Option<Vec<i64>> = self.offsets_at(partitions, at)?.into_iter().collect();
        offsets.ok_or_else(|| self.no_answer(RDKafkaErrorCode::OffsetNotAvailable))
    }
}
