//! Sends queued rows in order, finds those that Postgres rejects, and waits out outages.

use std::collections::VecDeque;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesOrdered;
use parking_lot::Mutex;
use rtq_api::{Fault, FaultKind};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_postgres::types::ToSql;

use super::Target;
use super::batch::{Batch, MAX_ROWS, Slice};
use super::errors::{self, Failure};
use super::fence::Fence;
use super::layout::Layout;
use super::session::{Session, within_setup_time};
use super::values::Texts;
use crate::WriterFence;
use crate::ack_tracker::AckTracker;

/// One statement runs while the next travels. With more, rows would queue for a commit each,
/// where they can share one.
const MAX_IN_FLIGHT: usize = 2;
/// A wait this long is reported as an outage.
const OUTAGE_THRESHOLD: Duration = Duration::from_secs(3);
/// With no answer for this long, the connection counts as lost. It doubles each time, so that a
/// statement that is merely slow gets through.
const FIRST_DEADLINE: Duration = Duration::from_secs(8);
const LAST_DEADLINE: Duration = Duration::from_secs(256);
const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LAST_PAUSE: Duration = Duration::from_secs(2);

/// What the writer shows the engine.
pub(super) struct Account {
    pub acks: AckTracker,
    waiting: Mutex<Waiting>,
}

struct Waiting {
    /// None while the writer is connected and idle.
    since: Option<Instant>,
    cause: Option<Fault>,
}

impl Account {
    pub fn new(acks: AckTracker) -> Self {
        let waiting = Mutex::new(Waiting {
            since: None,
            cause: None,
        });
        Self { acks, waiting }
    }

    pub fn degraded(&self) -> Option<Fault> {
        let waiting = self.waiting.lock();
        waiting
            .since
            .filter(|since| since.elapsed() > OUTAGE_THRESHOLD)?;
        Some(waiting.cause.clone().unwrap_or_else(errors::unanswered))
    }

    fn wait(&self) {
        self.waiting.lock().since.get_or_insert_with(Instant::now);
    }

    fn move_on(&self, is_idle: bool) {
        *self.waiting.lock() = Waiting {
            since: (!is_idle).then(Instant::now),
            cause: None,
        };
    }
}

pub(super) struct Writer<'a> {
    target: &'a Target,
    account: &'a Account,
    fence: Fence,
    arrivals: mpsc::UnboundedReceiver<Slice>,
    queue: VecDeque<Slice>,
    /// The rows of each statement that has no answer yet.
    in_flight: VecDeque<Vec<Slice>>,
    /// The most rows that the next statement may have.
    limit: usize,
    /// How many rows at the queue's front are known to fail together.
    suspects: usize,
    deadline: Duration,
    pause: Duration,
}

impl<'a> Writer<'a> {
    pub fn new(
        target: &'a Target,
        account: &'a Account,
        writer_fence: WriterFence,
        arrivals: mpsc::UnboundedReceiver<Slice>,
    ) -> Self {
        Self {
            target,
            account,
            fence: Fence::new(writer_fence),
            arrivals,
            queue: VecDeque::new(),
            in_flight: VecDeque::new(),
            limit: MAX_ROWS,
            suspects: 0,
            deadline: FIRST_DEADLINE,
            pause: FIRST_PAUSE,
        }
    }

    /// Returns only with a fault that waiting can't mend.
    pub async fn run(mut self, first: Session) -> Fault {
        let mut first = Some(first);
        loop {
            self.fence.await_lease().await;
            self.account.wait();
            let fault = match self.connect(first.take()).await {
                Ok((session, sequence)) => self.write(session, sequence).await,
                Err(fault) => fault,
            };
            if fault.kind == FaultKind::Terminal {
                return fault;
            }
            tracing::debug!("{fault}");
            self.account.wait();
            self.account.waiting.lock().cause = Some(fault);
            self.take_back();
            self.suspects = 0;
            sleep(self.pause).await;
            self.pause = LAST_PAUSE.min(self.pause * 2);
        }
    }

    async fn connect(&mut self, opened: Option<Session>) -> Result<(Session, i64), Fault> {
        let target = self.target;
        let session = match opened {
            Some(session) => session,
            None => Session::open(target).await?,
        };
        let sequence = within_setup_time(target, self.fence.pass(target, &session)).await?;
        Ok((session, sequence))
    }

    /// Writes until the session is of no more use. `sequence` is that of the oldest statement in flight.
    async fn write(&mut self, mut session: Session, mut sequence: i64) -> Fault {
        let (client, statement) = (&session.client, &session.statement);
        let send = async |sequence: i64, arrays: Vec<Texts>| {
            let next = sequence + 1;
            let mut parameters: Vec<&(dyn ToSql + Sync)> = vec![&sequence, &next];
            parameters.extend(arrays.iter().map(|it| it as &(dyn ToSql + Sync)));
            client.execute(statement, &parameters).await
        };
        let mut answers = FuturesOrdered::new();
        let mut awaited_since = Instant::now();
        loop {
            let depth = if self.suspects > 0 { 1 } else { MAX_IN_FLIGHT };
            while self.in_flight.len() < depth
                && let Some((slices, arrays)) = self.gather(&session.layout)
            {
                if self.in_flight.is_empty() {
                    awaited_since = Instant::now();
                    self.account.wait();
                }
                answers.push_back(send(sequence + self.in_flight.len() as i64, arrays));
                self.in_flight.push_back(slices);
            }
            if self.in_flight.is_empty() {
                self.account.move_on(true);
                self.pause = FIRST_PAUSE;
            }
            let answer = tokio::select! {
                biased;
                Some(answer) = answers.next() => answer,
                _ = session.connection.join_next() => {
                    return errors::unavailable(self.target, "closed the connection");
                }
                Some(slice) = self.arrivals.recv(), if self.in_flight.len() < depth => {
                    self.queue.push_back(slice);
                    continue;
                }
                () = sleep_until(awaited_since + self.deadline), if !self.in_flight.is_empty() => {
                    self.deadline = LAST_DEADLINE.min(self.deadline * 2);
                    return errors::unanswered();
                }
            };
            let depends_on_rows = |column: &str| session.layout.depends_on_rows(column);
            match answer.map_err(|error| errors::of_write(self.target, depends_on_rows, &error)) {
                Ok(1) => {
                    sequence += 1;
                    self.settle();
                }
                Ok(_) => return errors::pooled(self.target),
                Err(Failure::Outage(fault)) => return fault,
                Err(Failure::Rows(fault)) => {
                    // The statements behind it find that they are out of sequence.
                    answers = FuturesOrdered::new();
                    self.narrow_down(fault);
                }
            }
            awaited_since = Instant::now();
            (self.deadline, self.pause) = (FIRST_DEADLINE, FIRST_PAUSE);
            self.account.move_on(false);
        }
    }

    /// Takes the next statement's rows off the queue.
    fn gather(&mut self, layout: &Layout) -> Option<(Vec<Slice>, Vec<Texts>)> {
        let mut batch = Batch::new(self.target, layout, self.limit);
        let mut slices = Vec::new();
        while !batch.is_full()
            && let Some(mut slice) =
                (self.queue.pop_front()).or_else(|| self.arrivals.try_recv().ok())
        {
            let taken = batch.take(&slice.rows);
            if let Some(rest) = slice.split_off(*taken.as_ref().unwrap_or(&1)) {
                self.queue.push_front(rest);
            }
            match taken {
                Ok(_) => slices.push(slice),
                Err(fault) => self.reject(&slice, fault),
            }
        }
        (!slices.is_empty()).then_some((slices, batch.arrays))
    }

    fn settle(&mut self) {
        for slice in self.in_flight.pop_front().unwrap_or_default() {
            let rows = slice.rows.num_rows();
            self.account.acks.settle(slice.write_id, rows);
            self.suspects = self.suspects.saturating_sub(rows);
        }
        self.limit = match self.suspects {
            0 => MAX_ROWS.min(self.limit * 2),
            suspects => suspects.div_ceil(2),
        };
    }

    /// A refused statement wrote nothing. Its rows go again in halves, until a bad one stands alone.
    fn narrow_down(&mut self, fault: Fault) {
        self.suspects = self.take_back();
        if self.suspects == 1
            && let Some(slice) = self.queue.pop_front()
        {
            self.reject(&slice, fault);
            self.suspects = 0;
        }
    }

    /// Queues all that is in flight again, and returns the number of rows in the statement that
    /// failed. The next is half of that, in case its size was the cause.
    fn take_back(&mut self) -> usize {
        let failed = self.in_flight.front().into_iter().flatten();
        let rows: usize = failed.map(|slice| slice.rows.num_rows()).sum();
        if rows > 0 {
            self.limit = rows.div_ceil(2);
        }
        for slice in self.in_flight.drain(..).flatten().rev() {
            self.queue.push_front(slice);
        }
        rows
    }

    /// The slice has one row, which its dead letter holds as JSON.
    fn reject(&self, slice: &Slice, fault: Fault) {
        let mut value = Vec::new();
        self.target.json.rows(&slice.rows).write(0, &mut value);
        (self.account.acks).reject(slice.write_id, fault, None, Some(&value));
    }
}
