//! What one stage sends to the next.

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use rtq_api::Fault;
use rtq_formats::row;
use serde::{Deserialize, Serialize};

use crate::batch::{batch, reader_for};
use crate::faults::internal;
use crate::ids::TaskId;
use crate::watermark::Watermark;

#[derive(Debug, Serialize, Deserialize)]
pub struct Message {
    pub from: TaskId,
    /// The receiving thread.
    pub to: usize,
    pub payload: Payload,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Payload {
    Rows {
        side: usize,
        rows: Rows,
        age: LatencyMarker,
    },
    /// Travels behind the rows that it covers.
    Watermark(Watermark),
    /// Follows the last row that a step of a batch gives.
    EndOfStep,
}

/// The times of a batch's oldest record, in Unix microseconds, from which latency is measured.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct LatencyMarker {
    pub produced: i64,
    pub read: i64,
}

impl LatencyMarker {
    /// That of what no record caused.
    pub fn fresh() -> Self {
        let now = crate::time::now();
        Self {
            produced: now,
            read: now,
        }
    }

    pub fn oldest(self, other: Self) -> Self {
        Self {
            produced: self.produced.min(other.produced),
            read: self.read.min(other.read),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Rows {
    Encoded {
        count: usize,
        bytes: bytes::Bytes,
    },
    /// Between threads of one process, where nothing is serialised.
    #[serde(skip)]
    Shared(RecordBatch),
}

impl Rows {
    pub fn encode(writer: &row::Writer, rows: impl ExactSizeIterator<Item = usize>) -> Self {
        let count = rows.len();
        let mut bytes = Vec::with_capacity(count * 32);
        rows.for_each(|row| writer.write(row, &mut bytes));
        Self::Encoded {
            count,
            bytes: bytes.into(),
        }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Encoded { count, .. } => *count,
            Self::Shared(batch) => batch.num_rows(),
        }
    }

    pub fn into_batch(self, schema: &SchemaRef) -> Result<RecordBatch, Fault> {
        match self {
            Self::Shared(batch) => Ok(batch),
            Self::Encoded { count, bytes } => {
                let mut reader = reader_for(schema);
                let mut rest = &bytes[..];
                for _ in 0..count {
                    reader.push(&mut rest).map_err(internal)?;
                }
                batch(schema, reader.finish(), count)
            }
        }
    }
}

impl Message {
    /// What it counts against its channel's credit limit. TaskId and receiver must agree on it.
    pub fn cost(&self) -> u64 {
        const ENVELOPE: usize = 128;
        let bytes = match &self.payload {
            Payload::Rows {
                rows: Rows::Encoded { bytes, .. },
                ..
            } => bytes.len(),
            Payload::Rows {
                rows: Rows::Shared(batch),
                ..
            } => batch.get_array_memory_size(),
            Payload::Watermark(_) | Payload::EndOfStep => 0,
        };
        (ENVELOPE + bytes) as u64
    }
}

/// A receiver's acknowledgement of so many bytes of a channel.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Credit {
    pub from: TaskId,
    pub bytes: u64,
}
