//! Tells whether a file still begins with the lines that a checkpoint has read.

use rtq_api::Fault;
use twox_hash::XxHash64;

use crate::{Position, Record};

/// Of a file's first lines, without their endings. Checkpoints store it as the topic's id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fingerprint {
    pub(crate) lines: i64,
    /// The length of the last one, which may have been half-written.
    last_bytes: usize,
    hash: u64,
}

impl Fingerprint {
    /// `None` for a position that release 0.1.0 stored.
    pub(crate) fn of(position: &Position, label: &str) -> Result<Option<Self>, Fault> {
        let Some(id) = &position.topic_id else {
            if position.next_offset > 1 {
                let lines = position.next_offset - 1;
                tracing::warn!(
                    "passing over {lines} lines of {label}; the checkpoint can't tell if they are those that it read"
                );
            }
            return Ok(None);
        };
        let parse = || {
            let mut parts = id.strip_prefix("lines:")?.split(':');
            Some(Self {
                lines: parts.next()?.parse().ok()?,
                last_bytes: parts.next()?.parse().ok()?,
                hash: u64::from_str_radix(parts.next()?, 16).ok()?,
            })
        };
        parse().map(Some).ok_or_else(|| {
            changed(format!(
                "the checkpoint has the offsets of a topic, which say nothing of {label}; use a new checkpoint folder"
            ))
        })
    }

    pub(crate) fn id(self) -> String {
        format!("lines:{}:{}:{:x}", self.lines, self.last_bytes, self.hash)
    }

    /// As the resume state of the record that follows these lines.
    pub(crate) fn to_bytes(self) -> [u8; 24] {
        let mut bytes = [0; 24];
        let words = [self.lines as u64, self.last_bytes as u64, self.hash];
        bytes.copy_from_slice(words.map(u64::to_le_bytes).as_flattened());
        bytes
    }

    /// Of the lines up to the end of the split's previous record.
    pub(crate) fn before(record: &Record<'_>) -> Option<Self> {
        let &[lines, last_bytes, hash] = record.resume_state?.as_chunks().0 else {
            return None;
        };
        Some(Self {
            lines: i64::from_le_bytes(lines),
            last_bytes: u64::from_le_bytes(last_bytes) as usize,
            hash: u64::from_le_bytes(hash),
        })
    }

    /// With one more line.
    pub(crate) fn then(self, line: &[u8]) -> Self {
        let line = without_ending(line);
        Self {
            lines: self.lines + 1,
            last_bytes: line.len(),
            hash: XxHash64::oneshot(self.hash, line),
        }
    }

    /// What there was of its last line, if `line` goes on from that and all `before` it is the same.
    pub(crate) fn part_of(self, before: Self, line: &[u8]) -> Option<&[u8]> {
        (line.get(..self.last_bytes)).filter(|part| before.then(part) == self)
    }

    pub(crate) fn mismatch(self, label: &str) -> Fault {
        changed(format!(
            "{label} doesn't begin with the {} lines that the checkpoint has read; give the same \
             input with lines added at its end, or use a new checkpoint folder",
            self.lines
        ))
    }

    pub(crate) fn half_written(self, label: &str) -> Fault {
        changed(format!(
            "line {} of {label} was only half written when the last run read it; go back to before \
             that run with reset.toCheckpoint, or use a new checkpoint folder",
            self.lines
        ))
    }
}

/// A file's position in front of the `unread` records.
pub(crate) fn rewind(position: &Position, unread: &[Record<'_>]) -> Position {
    match unread.first() {
        None => position.clone(),
        Some(record) => Position {
            next_offset: record.offset,
            topic_id: Fingerprint::before(record).map(Fingerprint::id),
            ..position.clone()
        },
    }
}

fn changed(message: String) -> Fault {
    Fault::terminal(rtq_codes::INPUT_CHANGED, message)
}

pub(crate) fn without_ending(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}
