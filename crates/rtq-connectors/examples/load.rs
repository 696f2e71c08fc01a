//! Measures the latency of any engine that reads one topic and writes another, and checks its output.
//!
//! The load is open loop: each record has a scheduled time, and its latency runs from that time to
//! its result's arrival. So a stall counts against every record that it holds up. An input is JSON of
//! about 200 bytes with `seq`, `key`, `amount`, `ts`, `sent_us` and `note`, and `key` is its Kafka key.

mod clients;

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use clap::{Parser, ValueEnum};
use hdrhistogram::Histogram;
use jiff::Timestamp;
use rdkafka::Message;
use rdkafka::consumer::BaseConsumer;
use rdkafka::producer::{BaseRecord, Producer as _};
use serde::Deserialize;
use serde_json::json;

use crate::clients::{Producer, TIMEOUT};

const NOTE: &str = "This text pads the record out to the size of an ordinary payment event, which is about 200 bytes.";

#[derive(Parser)]
struct Args {
    bootstrap: String,
    in_topic: String,
    out_topic: String,
    /// What the engine writes.
    #[arg(long, value_enum)]
    expect: Expect,
    /// Records a second.
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..))]
    rate: u64,
    /// How long to measure for.
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u64).range(1..))]
    seconds: u64,
    /// Seconds of load before that, which are checked but not timed.
    #[arg(long, default_value_t = 1)]
    warm_up: u64,
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u64).range(1..))]
    keys: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Expect {
    /// Each input's `seq`, `key` and `amount`.
    Copies,
    /// For each `key`: `seq`, the greatest so far, `n`, the count, and `amount`, the sum. Updates
    /// may merge, and an input has arrived with the first one that covers it.
    Totals,
}

#[derive(Deserialize)]
struct Output<'a> {
    seq: u64,
    key: &'a str,
    amount: u64,
    n: Option<u64>,
}

/// The inputs, each of which follows from its sequence number.
struct Schedule {
    start: Instant,
    wall_start: Timestamp,
    rate: u64,
    keys: u64,
    first_timed: u64,
    total: u64,
}

impl Schedule {
    fn offset(&self, seq: u64) -> Duration {
        Duration::from_nanos(seq * 1_000_000_000 / self.rate)
    }

    fn key(&self, seq: u64) -> String {
        format!("k{}", seq % self.keys)
    }

    fn amount(seq: u64) -> u64 {
        seq * 7919 % 10_000
    }

    fn send(&self, producer: &Producer, topic: &str) -> anyhow::Result<()> {
        for seq in 0..self.total {
            let (key, amount, time) = (
                self.key(seq),
                Self::amount(seq),
                self.wall_start + self.offset(seq),
            );
            let micros = time.as_microsecond();
            let value = format!(
                r#"{{"seq":{seq},"key":"{key}","amount":{amount},"ts":"{time:.3}","sent_us":{micros},"note":"{NOTE}"}}"#
            );
            std::thread::sleep(
                (self.start + self.offset(seq)).saturating_duration_since(Instant::now()),
            );
            let record = BaseRecord::to(topic).key(&key).payload(&value);
            producer.send(record).map_err(|(error, _)| error)?;
        }
        Ok(producer.flush(TIMEOUT)?)
    }
}

struct Tally<'a> {
    schedule: &'a Schedule,
    expect: Expect,
    arrived: Vec<bool>,
    /// For each input, the sum of its key's amounts up to and including it.
    sums: Vec<u64>,
    micros: Histogram<u64>,
    missing: u64,
    duplicates: u64,
    wrong: u64,
}

impl<'a> Tally<'a> {
    fn new(schedule: &'a Schedule, expect: Expect) -> anyhow::Result<Self> {
        let mut sums = Vec::new();
        for seq in 0..schedule.total {
            let before = seq
                .checked_sub(schedule.keys)
                .map_or(0, |earlier| sums[earlier as usize]);
            sums.push(before + Schedule::amount(seq));
        }
        Ok(Self {
            schedule,
            expect,
            arrived: vec![false; sums.len()],
            sums,
            micros: Histogram::new(3)?,
            missing: schedule.total,
            duplicates: 0,
            wrong: 0,
        })
    }

    fn is_right(&self, output: &Output<'_>) -> bool {
        let seq = output.seq;
        seq < self.schedule.total
            && output.key == self.schedule.key(seq)
            && match self.expect {
                Expect::Copies => output.amount == Schedule::amount(seq),
                Expect::Totals => {
                    output.amount == self.sums[seq as usize]
                        && output.n == Some(seq / self.schedule.keys + 1)
                }
            }
    }

    fn count(&mut self, value: &[u8], now: Instant) -> anyhow::Result<()> {
        let output = serde_json::from_slice(value)
            .ok()
            .filter(|output| self.is_right(output));
        let Some(Output { seq, .. }) = output else {
            self.wrong += 1;
            return Ok(());
        };
        self.duplicates += u64::from(self.arrived[seq as usize]);
        let mut covered = Some(seq);
        while let Some(seq) = covered.filter(|&seq| !self.arrived[seq as usize]) {
            self.arrived[seq as usize] = true;
            self.missing -= 1;
            if seq >= self.schedule.first_timed {
                let latency = now - (self.schedule.start + self.schedule.offset(seq));
                self.micros.record(latency.as_micros() as u64)?;
            }
            covered = match self.expect {
                Expect::Copies => None,
                Expect::Totals => seq.checked_sub(self.schedule.keys),
            };
        }
        Ok(())
    }

    /// Reads until every input has arrived, or the last is long overdue.
    fn receive(&mut self, consumer: &BaseConsumer) -> anyhow::Result<()> {
        let deadline = self.schedule.start + self.schedule.offset(self.schedule.total) + TIMEOUT;
        while self.missing > 0 && Instant::now() < deadline {
            if let Some(message) = consumer.poll(Duration::from_secs(1)) {
                self.count(message?.payload().unwrap_or_default(), Instant::now())?;
            }
        }
        Ok(())
    }
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let consumer = clients::consumer(&args.bootstrap, &args.out_topic, u64::MAX)?;
    let producer = clients::producer(&args.bootstrap, &args.in_topic)?;

    let lead = Duration::from_millis(100);
    let schedule = Schedule {
        start: Instant::now() + lead,
        wall_start: Timestamp::now() + lead,
        rate: args.rate,
        keys: args.keys,
        first_timed: args.rate * args.warm_up,
        total: args.rate * (args.warm_up + args.seconds),
    };
    let mut tally = Tally::new(&schedule, args.expect)?;
    std::thread::scope(|scope| {
        let sender = scope.spawn(|| schedule.send(&producer, &args.in_topic));
        tally.receive(&consumer).context("receiving")?;
        sender
            .join()
            .expect("the sender doesn't panic")
            .context("sending")
    })?;

    let millis = |quantile| tally.micros.value_at_quantile(quantile) as f64 / 1000.0;
    let report = json!({
        "records": schedule.total,
        "timed": tally.micros.len(),
        "missing": tally.missing,
        "duplicates": tally.duplicates,
        "wrong": tally.wrong,
        "p50_ms": millis(0.5),
        "p90_ms": millis(0.9),
        "p99_ms": millis(0.99),
        "p999_ms": millis(0.999),
        "max_ms": millis(1.0),
    });
    println!("{report}");
    ensure!(
        tally.missing + tally.duplicates + tally.wrong == 0,
        "the output is not right: {report}"
    );
    Ok(())
}
