//! The sink behind `console` and `--output`: each row as a line of JSON.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use arrow::record_batch::RecordBatch;
use rtq_api::Fault;
use rtq_formats::{Zone, json};
use rtq_plan::SinkPlan;

use crate::ledger::{Capacity, Ledger, Ticket};
use crate::{Sink, SinkEvent, Waker, threads};

const CAPACITY: Capacity = Capacity {
    bytes: 4 << 20,
    rows: 100_000,
};

/// Writes the plan's visible columns to `output`. A row is acknowledged once it is flushed.
pub fn json_lines_sink(
    plan: &SinkPlan,
    zone: &Zone,
    output: Box<dyn Write + Send>,
) -> Arc<dyn Sink> {
    json_lines_sink_with(plan, json::Encoder::new(zone), output)
}

pub fn json_lines_sink_with(
    plan: &SinkPlan,
    encoder: json::Encoder,
    output: Box<dyn Write + Send>,
) -> Arc<dyn Sink> {
    let ledger = Arc::new(Ledger::new(CAPACITY));
    let (sender, receiver) = channel();
    let writer_ledger = ledger.clone();
    let started = threads::spawn("output", move || {
        if let Err(error) = write_all(&receiver, output, &writer_ledger) {
            let message = format!("can't write the output: {error}");
            writer_ledger.fail(Fault::terminal("OUTPUT_WRITE_FAILED", message));
        }
    });
    if let Err(fault) = started {
        ledger.fail(fault);
    }
    Arc::new(JsonLines {
        columns: (0..plan.visible).collect(),
        encoder,
        ledger,
        sender,
    })
}

struct Lines {
    ticket: Ticket,
    rows: usize,
    text: Vec<u8>,
}

fn write_all(queue: &Receiver<Lines>, mut output: impl Write, ledger: &Ledger) -> io::Result<()> {
    for first in queue {
        // A flush may wait for the disk, so one serves all that has queued up.
        let group: Vec<_> = [first].into_iter().chain(queue.try_iter()).collect();
        for lines in &group {
            output.write_all(&lines.text)?;
        }
        output.flush()?;
        for lines in group {
            ledger.settle(lines.ticket, lines.rows);
        }
    }
    Ok(())
}

struct JsonLines {
    columns: Vec<usize>,
    encoder: json::Encoder,
    ledger: Arc<Ledger>,
    sender: Sender<Lines>,
}

impl Sink for JsonLines {
    fn write(&self, epoch: u64, batch: &RecordBatch) {
        let rows = batch.num_rows();
        if rows == 0 {
            return;
        }
        let visible = batch.project(&self.columns).expect("the plan's columns");
        let encoded = self.encoder.rows(&visible);
        let mut text = Vec::new();
        for row in 0..rows {
            encoded.write(row, &mut text);
            text.push(b'\n');
        }
        let ticket = self.ledger.open(epoch, rows, text.capacity());
        // The writer is gone only after it has reported a failure.
        let _ = self.sender.send(Lines { ticket, rows, text });
    }

    fn is_full(&self) -> bool {
        self.ledger.is_full()
    }

    fn is_acknowledged(&self, epoch: u64) -> bool {
        self.ledger.is_acknowledged(epoch)
    }

    fn take_events(&self) -> Vec<SinkEvent> {
        self.ledger.take_events()
    }

    fn degraded(&self) -> Option<Fault> {
        None
    }

    fn set_waker(&self, waker: Waker) {
        self.ledger.set_waker(waker);
    }
}
