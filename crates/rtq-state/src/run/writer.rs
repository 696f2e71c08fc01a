//! Writes sorted entries as a state file, holding a few parts in memory at most.

use bytes::Bytes;
use tokio::task::JoinSet;

use super::{ENTRIES_PER_YIELD, Entry, PART_HEADER};
use crate::Result;
use crate::layout::FileId;
use crate::manifest::{Part, StateFile};
use crate::objects::Objects;

/// Parts are separate objects: a multipart upload that is cut short leaves storage that no
/// listing shows, and a small object can be checked whole before any of it is used.
const PART_BYTES: usize = 2 << 20;
const CONCURRENT_UPLOADS: usize = 4;
const EXPIRY_SAMPLES: usize = 1024;

pub(crate) struct RunWriter {
    objects: Objects,
    id: FileId,
    parts: Vec<Part>,
    entries: u64,
    buffer: Vec<u8>,
    groups: [u16; 2],
    uploads: JoinSet<Result<()>>,
    /// The expiry of every `stride`th entry.
    expiries: Vec<i64>,
    stride: u64,
}

impl RunWriter {
    pub fn new(objects: Objects, id: FileId) -> Self {
        Self {
            objects,
            id,
            parts: Vec::new(),
            entries: 0,
            buffer: Vec::new(),
            groups: [0; 2],
            uploads: JoinSet::new(),
            expiries: Vec::new(),
            stride: 1,
        }
    }

    /// Entries must come in order of group and key, each key once.
    pub async fn push(&mut self, entry: Entry<'_>) -> Result<()> {
        if self.buffer.is_empty() {
            self.buffer.extend_from_slice(PART_HEADER);
            self.groups[0] = entry.group;
        }
        self.groups[1] = entry.group;
        entry.encode(&mut self.buffer);
        self.sample(entry.expires_at);
        self.entries += 1;
        if self.entries.is_multiple_of(ENTRIES_PER_YIELD) {
            tokio::task::yield_now().await;
        }
        if self.buffer.len() >= PART_BYTES {
            self.flush().await?;
        }
        Ok(())
    }

    /// Returns once every part is stored. A file with no entries has no parts.
    pub async fn finish(mut self) -> Result<StateFile> {
        if !self.buffer.is_empty() {
            self.flush().await?;
        }
        self.await_uploads(0).await?;
        self.expiries.sort_unstable();
        let median = self.expiries.get(self.expiries.len() / 2).copied();
        Ok(StateFile {
            id: self.id,
            entries: self.entries,
            median_expiry: median.filter(|&time| time != i64::MAX),
            parts: self.parts,
        })
    }

    fn sample(&mut self, expires_at: i64) {
        if !self.entries.is_multiple_of(self.stride) {
            return;
        }
        if self.expiries.len() == EXPIRY_SAMPLES {
            self.expiries = self.expiries.iter().copied().step_by(2).collect();
            self.stride *= 2;
        }
        self.expiries.push(expires_at);
    }

    async fn flush(&mut self) -> Result<()> {
        self.await_uploads(CONCURRENT_UPLOADS - 1).await?;
        let body = Bytes::from(std::mem::take(&mut self.buffer));
        let path = self.id.part_path(self.parts.len());
        self.parts.push(Part {
            bytes: body.len() as u64,
            crc32: crc32fast::hash(&body),
            groups: self.groups,
        });
        let objects = self.objects.clone();
        self.uploads
            .spawn(async move { objects.put_part(&path, body).await });
        Ok(())
    }

    async fn await_uploads(&mut self, most_pending: usize) -> Result<()> {
        while self.uploads.len() > most_pending
            && let Some(upload) = self.uploads.join_next().await
        {
            upload??;
        }
        Ok(())
    }
}
