//! GROUP BY with `session_window()`. A key's open sessions are in order and apart, so a row finds
//! those that it touches without a look at the others.
//!
//! State: the encoded keys and the session's start. The value is its end (8 bytes, big-endian), and
//! then the encoded aggregates. Large lists and sets have [pages](super::pages) of their own.

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use rtq_api::Fault;
use rtq_formats::row;
use rtq_sql::SqlError;
use rtq_sql::aggregate::{Aggregates, Group, Input};
use rtq_state::{Changes, Entry, HeapSize, OrderedState, key_group};

use super::aggregate::{key_reader, window_column};
use super::pages::{delete_pages, page_id, store_pages};
use super::timed_key::{split_time, timed_key};
use super::{
    Emitted, Growth, NEVER, Operator, Processed, Size, columns, time_at, timestamps,
    unreadable_state,
};
use crate::batch::batch;
use crate::faults::from_sql;

pub struct Sessions {
    pub keys: Vec<usize>,
    pub time: usize,
    pub end: usize,
    pub aggregates: Aggregates,
    pub output: SchemaRef,
    pub state: OrderedState<Session>,
    /// The key of the session whose pages a restore may come to next.
    pub last_restored: Vec<u8>,
}

pub struct Session {
    start: i64,
    end: i64,
    group: Group,
}

impl HeapSize for Session {
    fn heap_bytes(&self) -> usize {
        self.group.heap_bytes()
    }
}

impl Operator for Sessions {
    fn process(
        &mut self,
        _: usize,
        rows: &RecordBatch,
        watermark: i64,
    ) -> Result<Processed, Fault> {
        let writer = row::Writer::keys(&columns(rows, &self.keys));
        let input = self.aggregates.input(rows);
        let (starts, ends) = (timestamps(rows, self.time), timestamps(rows, self.end));
        let (mut key, mut late, mut failed) = (Vec::new(), Vec::new(), Vec::new());
        for row in 0..rows.num_rows() {
            let span = time_at(starts, row).zip(time_at(ends, row));
            let Some((start, end)) = span.filter(|(start, end)| start < end) else {
                continue;
            };
            if end <= watermark {
                late.push(row as u32);
                continue;
            }
            key.clear();
            writer.write(row, &mut key);
            if let Err(error) = self.add(&key, (start, end), &input, row) {
                failed.push((rows.slice(row, 1), from_sql(error)));
            }
        }
        Ok(Processed {
            output: RecordBatch::new_empty(self.output.clone()),
            taken: rows.num_rows(),
            late,
            failed,
        })
    }

    fn on_watermark(&mut self, watermark: i64) -> Result<Option<Emitted>, Fault> {
        let (mut closed, mut bytes) = (Vec::new(), 0);
        while !Growth::BATCH.is_reached(closed.len(), bytes)
            && let Some((key, session)) = self.state.pop_due(watermark)
        {
            bytes += key.len() + session.heap_bytes();
            self.delete_pages(&key, &session);
            closed.push((key, session));
        }
        if closed.is_empty() {
            return Ok(None);
        }
        let mut keys = key_reader(&self.output.fields()[1..][..self.keys.len()]);
        for (key, _) in &closed {
            keys.push(&mut &key[..]).map_err(unreadable_state)?;
        }
        let sessions = closed.iter().map(|(_, session)| session);
        let (starts, ends) = sessions.clone().map(|it| (it.start, it.end)).unzip();
        let mut columns = vec![window_column(self.output.field(0), starts, ends)?];
        columns.extend(keys.finish());
        let groups = sessions.map(|session| &session.group);
        columns.extend(self.aggregates.evaluate(groups).map_err(from_sql)?);
        Ok(Some(Emitted {
            output: batch(&self.output, columns, closed.len())?,
            failed: Vec::new(),
        }))
    }

    fn awaits_watermark(&self) -> bool {
        !self.state.is_empty()
    }

    fn take_changes(&mut self) -> Changes {
        let mut encoded = Vec::new();
        self.state.take_changed(|changes, group, key, session| {
            store_pages(changes, group, key, NEVER, &mut session.group);
            encoded.clear();
            encoded.extend(session.end.to_be_bytes());
            self.aggregates.encode(&session.group, &mut encoded);
            changes.put(group, key, NEVER, &encoded);
        })
    }

    fn restore(&mut self, entry: Entry<'_>) -> Result<(), Fault> {
        if let Some(id) = page_id(entry.key, &self.last_restored) {
            let restore = |session: &mut Session| session.group.restore_page(id, entry.value);
            return (self.state.restore_into(&self.last_restored, restore))
                .ok_or_else(|| unreadable_state("a page has no session"))?
                .map_err(unreadable_state);
        }
        entry.key.clone_into(&mut self.last_restored);
        let ((_, start), (end, group)) = split_time(entry.key)
            .zip(entry.value.split_first_chunk())
            .ok_or_else(|| unreadable_state("a session is too short"))?;
        let end = i64::from_be_bytes(*end);
        let group = self.aggregates.decode(group).map_err(unreadable_state)?;
        let session = Session { start, end, group };
        self.state.restore(entry.group, entry.key, end, session);
        Ok(())
    }

    fn size(&self) -> Size {
        Size::of_ordered(&self.state)
    }
}

impl Sessions {
    /// For a session that was removed from `place`.
    fn delete_pages(&mut self, place: &[u8], session: &Session) {
        if let Some((key, _)) = split_time(place) {
            delete_pages(self.state.removals(), key_group(key), place, &session.group);
        }
    }

    /// Makes one session of the row and those that it touches, or changes nothing.
    fn add(
        &mut self,
        key: &[u8],
        (start, end): (i64, i64),
        input: &Input,
        row: usize,
    ) -> Result<(), SqlError> {
        let (first, last) = (timed_key(key, i64::MIN, &[]), timed_key(key, end, &[]));
        let mut touched: Vec<_> = (self.state.range(&first, &last).rev())
            .take_while(|(_, session)| session.end >= start)
            .collect();
        touched.reverse();
        let end = touched.last().map_or(end, |(_, last)| last.end.max(end));
        if let [(place, session)] = touched[..]
            && session.start <= start
        {
            self.aggregates.check(&session.group, input, row)?;
            let place = place.clone();
            self.state.update(&place, end, |session| {
                session.end = end;
                self.aggregates.update(&mut session.group, input, row);
            });
            return Ok(());
        }

        let mut group = self.aggregates.new_group();
        self.aggregates.check(&group, input, row)?;
        self.aggregates.update(&mut group, input, row);
        // As in Spark, the parts count in the order of their starts.
        let turn = touched.partition_point(|(_, session)| session.start <= start);
        let start = touched.first().map_or(start, |(_, it)| it.start.min(start));
        if !touched.is_empty() {
            let mut parts: Vec<_> = touched.iter().map(|(_, it)| &it.group).collect();
            parts.insert(turn, &group);
            self.aggregates.check_merge(&parts)?;
            let places: Vec<_> = touched.into_iter().map(|(it, _)| it.clone()).collect();
            let mut parts = Vec::new();
            for place in places {
                if let Some(session) = self.state.remove(&place) {
                    self.delete_pages(&place, &session);
                    parts.push(session.group);
                }
            }
            parts.insert(turn, group);
            group = self.aggregates.merge(parts)?;
        }
        let (place, session) = (timed_key(key, start, &[]), Session { start, end, group });
        self.state.insert(key_group(key), &place, end, session);
        Ok(())
    }
}
