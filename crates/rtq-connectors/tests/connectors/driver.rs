//! Drives a source or a sink as the engine does: it sleeps until the waker is called.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use rtq_api::{Facts, Fault};
use rtq_connectors::{ReaderOutput, Records, SinkWriter, Split, SplitReader, Waker};
use rtq_plan::Plan;
use serde_json::Value;

pub const TIMEOUT: Duration = Duration::from_secs(60);

pub fn plan(spec: Value) -> Plan {
    let spec = serde_json::from_value(spec).unwrap();
    rtq_plan::plan(&spec, &Facts::default()).unwrap_or_else(|errors| panic!("{errors:?}"))
}

/// Waiting on it fails at the deadline, so a missed wake fails a test.
pub struct Alarm(Receiver<()>, Instant);

impl Alarm {
    pub fn new() -> (Self, Waker) {
        let (sender, receiver) = channel();
        (
            Self(receiver, Instant::now() + TIMEOUT),
            Arc::new(move || _ = sender.send(())),
        )
    }

    pub fn of(sink: &dyn SinkWriter) -> Self {
        let (alarm, waker) = Self::new();
        sink.set_waker(waker);
        alarm
    }

    #[track_caller]
    pub fn wait(&self) {
        let left = self
            .1
            .checked_duration_since(Instant::now())
            .expect("the deadline passed");
        self.0.recv_timeout(left).expect("the waker was not called");
    }

    #[track_caller]
    pub fn wait_until(&self, mut condition: impl FnMut() -> bool) {
        while !condition() {
            self.wait();
        }
    }
}

pub struct Reader {
    pub source: Box<dyn SplitReader>,
    /// Everything read so far.
    pub records: Records,
    pub alarm: Alarm,
}

impl Reader {
    pub fn new(mut source: Box<dyn SplitReader>) -> Self {
        let (alarm, waker) = Alarm::new();
        source.set_waker(waker);
        Self {
            source,
            records: Records::default(),
            alarm,
        }
    }

    /// Polls once, for at most 100 records. Returns whether more may be waiting.
    pub fn poll(&mut self) -> Result<bool, Fault> {
        let limit = self.records.len() + 100;
        let more = self
            .source
            .poll(&mut ReaderOutput::new(&mut self.records, limit))?;
        assert!(self.records.len() <= limit);
        Ok(more)
    }

    pub fn read_until(
        &mut self,
        mut done: impl FnMut(&Records, &[Split]) -> bool,
    ) -> Result<(), Fault> {
        loop {
            let more = self.poll()?;
            self.source.refresh();
            if done(&self.records, self.source.splits()) {
                return Ok(());
            }
            if !more {
                self.alarm.wait();
            }
        }
    }

    pub fn read(&mut self, count: usize) -> &mut Self {
        self.read_until(|records, _| records.len() >= count)
            .unwrap();
        self
    }

    pub fn read_to_fault(&mut self) -> Fault {
        self.read_until(|_, _| false).unwrap_err()
    }

    pub fn values(&self) -> Vec<String> {
        let text =
            |bytes: Option<&[u8]>| String::from_utf8_lossy(bytes.unwrap_or(b"null")).into_owned();
        self.records
            .iter()
            .map(|record| text(record.value))
            .collect()
    }

    pub fn offsets(&self, partition: usize) -> Vec<i64> {
        let own = self
            .records
            .iter()
            .filter(|record| record.split == partition);
        own.map(|record| record.offset).collect()
    }
}
