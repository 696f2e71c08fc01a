//! The floor for the Postgres sink, and the load and the clock of `bench/postgres`.
//!
//! It takes a query's spec as JSON. The table has `key`, `seq` and `note`, and a trigger that sends
//! each `seq` to the channel of the table's name. Postgres delivers that once the row is committed.

mod clients;

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};
use arrow::array::{Int32Array, Int64Array, RecordBatch, StringArray};
use clap::{Parser, Subcommand, ValueEnum};
use rdkafka::Message;
use rdkafka::producer::BaseRecord;
use rtq_api::{Facts, PostgresSink, RealTimeQuerySpec};
use rtq_connectors::{Environment, Secrets, Sink, WriterFence};
use serde::{Deserialize, Serialize};
use tokio::runtime::Runtime;
use tokio_postgres::{AsyncMessage, Client, NoTls};

const KEYS: i64 = 10_000;
/// What the source and the sink of a worker with 1 GiB have, roughly.
const MEMORY_BYTES: u64 = (1 << 30) / 12;

#[derive(Parser)]
struct Args {
    spec: PathBuf,
    /// Has a folder for each Secret
    secrets: PathBuf,
    #[command(subcommand)]
    job: Job,
}

#[derive(Subcommand)]
enum Job {
    /// Upserts each record of the source's topic with a bare client; prints `ready` once it reads
    Relay,
    /// Hands rows over at a steady rate, and prints the microseconds until each was seen committed
    Measure { to: Entrance, rate: u32, rows: u32 },
}

#[derive(Clone, Copy, ValueEnum)]
enum Entrance {
    Client,
    SinkWriter,
    Topic,
}

#[derive(Serialize, Deserialize)]
struct Row {
    key: i32,
    seq: i64,
    note: String,
}

/// It never waits, so a slow writer can't slow the load.
type HandOver = Box<dyn FnMut(Row) -> anyhow::Result<()>>;

struct Setup {
    spec: RealTimeQuerySpec,
    secrets: Secrets,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let setup = Setup {
        spec: serde_json::from_slice(&std::fs::read(args.spec)?)?,
        secrets: Secrets {
            folder: Some(args.secrets),
            ..Secrets::default()
        },
    };
    match args.job {
        Job::Relay => setup.relay(),
        Job::Measure { to, rate, rows } => setup.measure(to, rate, rows),
    }
}

impl Setup {
    fn relay(&self) -> anyhow::Result<()> {
        let (brokers, topic) = self.topic()?;
        let consumer = clients::consumer(brokers, topic, MEMORY_BYTES)?;
        let upsert = self.bare_client()?;
        println!("ready");
        for message in consumer.iter() {
            upsert(serde_json::from_slice(
                message?.payload().unwrap_or_default(),
            )?)?;
        }
        Ok(())
    }

    fn measure(&self, to: Entrance, rate: u32, rows: u32) -> anyhow::Result<()> {
        let (notices, seen) = mpsc::channel();
        let (runtime, listener) =
            self.connect(move |seq| drop(notices.send((seq, Instant::now()))))?;
        runtime.block_on(listener.batch_execute(&format!("LISTEN {}", self.table()?.table)))?;
        thread::spawn(move || runtime.block_on(std::future::pending::<()>()));

        let mut hand_over = match to {
            Entrance::Client => self.to_client()?,
            Entrance::SinkWriter => self.to_sink()?,
            Entrance::Topic => self.to_topic()?,
        };
        let (start, mut sent) = (Instant::now(), Vec::new());
        for seq in 0..rows {
            let due = start + Duration::from_secs(seq.into()) / rate;
            thread::sleep(due.saturating_duration_since(Instant::now()));
            let row = Row {
                key: (i64::from(seq) % KEYS) as i32,
                seq: seq.into(),
                note: format!("{seq:0>100}"),
            };
            sent.push(Instant::now());
            hand_over(row)?;
        }
        let mut micros = vec![None; sent.len()];
        for _ in 0..rows {
            let (seq, time) = (seen.recv_timeout(clients::TIMEOUT)).context("a row never came")?;
            let seq: usize = seq.parse()?;
            if micros[seq]
                .replace((time - sent[seq]).as_micros())
                .is_some()
            {
                bail!("row {seq} was written twice");
            }
        }
        println!("{}", serde_json::to_string(&micros)?);
        Ok(())
    }

    /// The client has a thread of its own, as the sink has.
    fn to_client(&self) -> anyhow::Result<HandOver> {
        let upsert = self.bare_client()?;
        let (rows, queue) = mpsc::channel();
        thread::spawn(move || {
            if let Err(error) = queue.into_iter().try_for_each(upsert) {
                eprintln!("{error:#}");
            }
        });
        Ok(Box::new(move |row| Ok(rows.send(row)?)))
    }

    fn to_sink(&self) -> anyhow::Result<HandOver> {
        let plan = rtq_plan::plan(&self.spec, &Facts::default()).map_err(|it| anyhow!("{it:?}"))?;
        let env = Environment {
            query: "bench".to_owned(),
            zone: plan.zone.clone(),
            secrets: self.secrets.clone(),
            is_read_only: false,
        };
        let table = (plan.sinks[0].spec.postgres.as_ref())
            .ok_or_else(|| anyhow!("the sink is not Postgres"))?;
        let sink = rtq_connectors::postgres::PostgresSink::new(table, &plan.sinks[0], &env)
            .writer(0, MEMORY_BYTES)?;
        sink.begin(WriterFence {
            query: "bench".to_owned(),
            attempt: std::process::id().to_string(),
            writer: 0,
            may_write: Arc::new(|| true),
        });
        let schema = plan.sinks[0].schema.clone();
        Ok(Box::new(move |row| {
            let rows = RecordBatch::try_new(
                schema.clone(),
                vec![
                    Arc::new(Int32Array::from(vec![row.key])),
                    Arc::new(Int64Array::from(vec![row.seq])),
                    Arc::new(StringArray::from(vec![row.note])),
                ],
            )?;
            sink.write(0, &rows);
            Ok(())
        }))
    }

    fn to_topic(&self) -> anyhow::Result<HandOver> {
        let (brokers, topic) = self.topic()?;
        let (producer, topic) = (clients::producer(brokers, topic)?, topic.to_owned());
        Ok(Box::new(move |row| {
            let (key, value) = (row.key.to_string(), serde_json::to_vec(&row)?);
            let record = BaseRecord::to(&topic).key(&key).payload(&value);
            Ok(producer.send(record).map_err(|(error, _)| error)?)
        }))
    }

    /// One prepared statement and one commit for each row, with binary parameters.
    fn bare_client(&self) -> anyhow::Result<impl Fn(Row) -> anyhow::Result<()> + use<>> {
        let (runtime, client) = self.connect(drop)?;
        let upsert = runtime.block_on(client.prepare(&format!(
            "INSERT INTO {} (key, seq, note) VALUES ($1, $2, $3)
                ON CONFLICT (key) DO UPDATE SET seq = excluded.seq, note = excluded.note",
            self.table()?.table
        )))?;
        Ok(move |row: Row| {
            runtime.block_on(client.execute(&upsert, &[&row.key, &row.seq, &row.note]))?;
            Ok(())
        })
    }

    fn connect(
        &self,
        notify: impl Fn(String) + Send + 'static,
    ) -> anyhow::Result<(Runtime, Client)> {
        let table = self.table()?;
        let mut config = tokio_postgres::Config::new();
        config
            .host(&table.host)
            .port(table.port.context("no port")?.try_into()?)
            .dbname(&table.database)
            .user(self.secrets.text(&table.username)?)
            .password(
                self.secrets
                    .read(table.password.as_ref().context("no password")?)?,
            );
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let (client, mut connection) = runtime.block_on(config.connect(NoTls))?;
        runtime.spawn(async move {
            while let Some(Ok(message)) =
                std::future::poll_fn(|it| connection.poll_message(it)).await
            {
                if let AsyncMessage::Notification(notification) = message {
                    notify(notification.payload().to_owned());
                }
            }
        });
        Ok((runtime, client))
    }

    fn table(&self) -> anyhow::Result<&PostgresSink> {
        let sink = self.spec.sink.as_ref();
        sink.and_then(|it| it.postgres.as_ref())
            .context("no Postgres sink")
    }

    /// The brokers and the topic.
    fn topic(&self) -> anyhow::Result<(&str, &str)> {
        let find = || {
            let brokers = self.spec.kafka.as_ref()?.bootstrap_servers.as_deref()?;
            let source = self.spec.sources.first()?.kafka.as_ref()?;
            Some((brokers, source.subscribe.as_deref()?))
        };
        find().context("no Kafka source")
    }
}
