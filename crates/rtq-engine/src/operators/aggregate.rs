//! GROUP BY, with or without windows. Each batch emits the new value of every group that it touched,
//! unless updates are held until the epoch ends or the group expires.
//!
//! State: the encoded keys and then the window's start (8 bytes, big-endian), with the encoded
//! aggregates as the value. Large lists and sets have [pages](super::pages) of their own.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StructArray, TimestampMicrosecondArray};
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use hashbrown::HashSet;
use rtq_api::Fault;
use rtq_formats::row;
use rtq_plan::Window;
use rtq_sql::aggregate::{Aggregates, Group, Input};
use rtq_state::{Changes, Entry, HeapSize, KeyedState, Slot, key_group};

use super::pages::{page_id, store_pages};
use super::{
    Emitted, Growth, Held, NEVER, Operator, Processed, Size, columns, time_at, timestamps,
    unreadable_state,
};
use crate::batch::batch;
use crate::faults::{from_sql, internal};

pub struct Aggregate {
    pub keys: Vec<usize>,
    pub window: Option<Window>,
    pub event_time: Option<usize>,
    /// Whether a row with a null event time is in no group, as none would ever be emitted.
    pub needs_event_time: bool,
    pub aggregates: Aggregates,
    pub held: Option<Held>,
    pub output: SchemaRef,
    pub state: KeyedState<Value>,
    pub unfinished: Unfinished,
    /// The group whose pages a restore may come to next.
    pub last_restored: Option<Slot>,
}

/// What is left to do for the batch at hand. One row can be in thousands of windows, so the state
/// is charged to the budget, and output is sent on, between parts of one row's work.
#[derive(Default)]
pub struct Unfinished {
    /// The groups whose new values are to be emitted, each with the row that first changed it.
    updates: VecDeque<(Slot, usize)>,
    /// The rows that count as taken once those are emitted.
    taken: usize,
    /// The groups that the next row has yet to be added to, if it was added to some.
    memberships: Vec<Membership>,
}

/// What one call of `process` has added so far.
struct Added {
    seen: HashSet<Slot>,
    /// The groups that it will emit, or that it made and holds back.
    groups: usize,
    /// The size of the state at which it stops.
    most_bytes: usize,
}

pub struct Value(pub Group);

impl HeapSize for Value {
    fn heap_bytes(&self) -> usize {
        self.0.heap_bytes()
    }
}

/// One of the groups that a row belongs to.
#[derive(Clone, Copy)]
struct Membership {
    window_start: Option<i64>,
    expires_at: i64,
    slot: Option<Slot>,
}

impl Membership {
    /// Makes the group's key of the row's encoded keys.
    fn end_key(&self, key: &mut Vec<u8>) {
        key.extend(self.window_start.into_iter().flat_map(i64::to_be_bytes));
    }
}

impl Operator for Aggregate {
    fn process(
        &mut self,
        _: usize,
        rows: &RecordBatch,
        watermark: i64,
    ) -> Result<Processed, Fault> {
        if !self.unfinished.updates.is_empty() {
            return self.emit_updates(rows, Vec::new(), Vec::new());
        }
        let keys = columns(rows, &self.keys);
        let writer = row::Writer::keys(&keys);
        let input = self.aggregates.input(rows);
        let (mut late, mut failed) = (Vec::new(), Vec::new());
        let mut added = Added {
            seen: HashSet::with_capacity(rows.num_rows()),
            groups: 0,
            most_bytes: self.state.bytes() + Growth::BATCH.bytes,
        };
        let empty = self.aggregates.new_group();
        let mut key = Vec::new();
        let mut memberships = std::mem::take(&mut self.unfinished.memberships);

        let (mut taken, mut is_full) = (0, false);
        if !memberships.is_empty() {
            writer.write(0, &mut key);
            taken = 1;
            is_full = self.add(
                key_group(&key),
                &mut key,
                &memberships,
                (&input, 0),
                &mut added,
            );
        }
        while taken < rows.num_rows() && !is_full {
            let row = taken;
            taken += 1;
            if let Err(fault) = self.memberships(rows, row, &mut memberships) {
                failed.push((rows.slice(row, 1), fault));
                continue;
            }
            let all = memberships.len();
            memberships.retain(|membership| membership.expires_at > watermark);
            if memberships.len() < all {
                late.push(row as u32);
            }

            key.clear();
            writer.write(row, &mut key);
            let (group, key_length) = (key_group(&key), key.len());

            // A row changes all of its groups or none.
            let fits = memberships.iter_mut().try_for_each(|membership| {
                membership.end_key(&mut key);
                membership.slot = self.state.find(group, &key);
                key.truncate(key_length);
                match membership.slot {
                    Some(slot) => self.aggregates.check(&self.state.get(slot).0, &input, row),
                    None => self.aggregates.check(&empty, &input, row),
                }
            });
            if let Err(error) = fits {
                failed.push((rows.slice(row, 1), from_sql(error)));
                continue;
            }
            is_full = self.add(group, &mut key, &memberships, (&input, row), &mut added);
        }
        self.unfinished.taken = taken - usize::from(!self.unfinished.memberships.is_empty());
        self.emit_updates(rows, late, failed)
    }

    fn on_watermark(&mut self, watermark: i64) -> Result<Option<Emitted>, Fault> {
        let size = |slot| row_bytes(&self.state, &self.aggregates, slot);
        let slots = self.held.as_mut().map(|held| held.take(watermark, size));
        let slots = slots.filter(|slots| !slots.is_empty());
        slots.map(|slots| self.release(&slots)).transpose()
    }

    fn flush(&mut self) -> Result<Option<Emitted>, Fault> {
        self.on_watermark(NEVER)
    }

    fn evict(&mut self, watermark: i64) {
        self.state.evict(watermark);
    }

    fn take_changes(&mut self) -> Changes {
        let mut changes = Changes::default();
        self.store(&mut changes, |expires_at| expires_at);
        changes
    }

    fn restore(&mut self, entry: Entry<'_>) -> Result<(), Fault> {
        if !self.restore_page(entry)? {
            self.restore_group(entry, entry.expires_at)?;
        }
        Ok(())
    }

    fn size(&self) -> Size {
        let mut size = Size::of(&self.state);
        size.bytes += self.held.as_ref().map_or(0, Held::bytes);
        size
    }
}

impl Aggregate {
    fn memberships(
        &self,
        rows: &RecordBatch,
        row: usize,
        out: &mut Vec<Membership>,
    ) -> Result<(), Fault> {
        out.clear();
        let event_time = self
            .event_time
            .and_then(|column| time_at(timestamps(rows, column), row));
        if self.needs_event_time && event_time.is_none() {
            return Ok(());
        }
        // A group whose key is an event time stays while rows at that time are still on time.
        let key_expiry = event_time.map_or(NEVER, |time| time.saturating_add(1));
        let Some(window) = self.window else {
            out.push(Membership {
                window_start: None,
                expires_at: key_expiry,
                slot: None,
            });
            return Ok(());
        };
        let Some(time) = time_at(timestamps(rows, window.time), row) else {
            return Ok(());
        };
        let reach = window.size.saturating_add(window.slide);
        if time
            .checked_add(reach)
            .and(time.checked_sub(reach))
            .is_none()
        {
            return Err(Fault::terminal(
                "ARITHMETIC_OVERFLOW",
                "A row's window is outside the range of TIMESTAMP.",
            ));
        }
        let mut start = time - (time - window.offset).rem_euclid(window.slide);
        while start + window.size > time {
            let expires_at = if self.event_time == Some(window.time) {
                start + window.size
            } else {
                key_expiry
            };
            out.push(Membership {
                window_start: Some(start),
                expires_at,
                slot: None,
            });
            start -= window.slide;
        }
        out.reverse();
        Ok(())
    }

    /// Adds a row, whose encoded keys are `key`, to its groups, or to as many as there is room for.
    /// Says whether the call of `process` has added enough.
    fn add(
        &mut self,
        group: u16,
        key: &mut Vec<u8>,
        memberships: &[Membership],
        (input, row): (&Input, usize),
        added: &mut Added,
    ) -> bool {
        let key_length = key.len();
        for (index, membership) in memberships.iter().enumerate() {
            let slot = membership.slot.unwrap_or_else(|| {
                key.truncate(key_length);
                membership.end_key(key);
                let value = Value(self.aggregates.new_group());
                self.state.insert(group, key, membership.expires_at, value)
            });
            (self.state).update(slot, |value| {
                self.aggregates.update(&mut value.0, input, row)
            });
            if let Some(held) = &mut self.held {
                held.add(slot, membership.expires_at);
                added.groups += usize::from(membership.slot.is_none());
            } else if added.seen.insert(slot) {
                self.unfinished.updates.push_back((slot, row));
                added.groups += 1;
            }
            if self.state.bytes() >= added.most_bytes {
                self.unfinished.memberships = memberships[index + 1..].to_vec();
                return true;
            }
        }
        added.groups >= Growth::BATCH.rows
    }

    /// Emits a batch of the updates that `rows` have caused.
    fn emit_updates(
        &mut self,
        rows: &RecordBatch,
        late: Vec<u32>,
        mut failed: Vec<(RecordBatch, Fault)>,
    ) -> Result<Processed, Fault> {
        let (mut slots, mut causes, mut bytes) = (Vec::new(), Vec::new(), 0);
        while bytes < Growth::BATCH.bytes
            && let Some((slot, cause)) = self.unfinished.updates.pop_front()
        {
            bytes += row_bytes(&self.state, &self.aggregates, slot);
            slots.push(slot);
            causes.push(cause);
        }
        let (output, faults) = self.emit_sound(&slots)?;
        let blame = |(index, fault): (usize, Fault)| (rows.slice(causes[index], 1), fault);
        failed.extend(faults.into_iter().map(blame));
        let Unfinished { updates, taken, .. } = &self.unfinished;
        Ok(Processed {
            output,
            taken: if updates.is_empty() { *taken } else { 0 },
            late,
            failed,
        })
    }

    /// Adds the groups that have changed. `expiry` gives what is stored for each one's expiry.
    pub fn store(&mut self, changes: &mut Changes, expiry: fn(i64) -> i64) {
        let mut encoded = Vec::new();
        self.state.take_changed(|group, key, expires_at, value| {
            store_pages(changes, group, key, expiry(expires_at), &mut value.0);
            encoded.clear();
            self.aggregates.encode(&value.0, &mut encoded);
            changes.put(group, key, expiry(expires_at), &encoded);
        });
    }

    pub fn restore_group(&mut self, entry: Entry<'_>, expires_at: i64) -> Result<Slot, Fault> {
        let value = Value((self.aggregates.decode(entry.value)).map_err(unreadable_state)?);
        let slot = (self.state).restore(entry.group, entry.key, expires_at, value);
        self.last_restored = Some(slot);
        Ok(slot)
    }

    /// Says whether the entry was a page.
    pub fn restore_page(&mut self, entry: Entry<'_>) -> Result<bool, Fault> {
        let page = |slot| Some((slot, page_id(entry.key, self.state.key(slot))?));
        let Some((slot, id)) = self.last_restored.and_then(page) else {
            return Ok(false);
        };
        (self.state)
            .restore_into(slot, |value| value.0.restore_page(id, entry.value))
            .map_err(unreadable_state)?;
        Ok(true)
    }

    /// The rows are long gone, so a group whose value can't be worked out is told by its keys.
    fn release(&self, slots: &[Slot]) -> Result<Emitted, Fault> {
        let (output, faults) = self.emit_sound(slots)?;
        let failed = faults.into_iter().map(|(index, fault)| {
            let keys = self.key_columns(&slots[index..=index])?;
            let schema = Schema::new(self.output.fields()[..keys.len()].to_vec());
            Ok((batch(&Arc::new(schema), keys, 1)?, fault))
        });
        Ok(Emitted {
            output,
            failed: failed.collect::<Result<_, Fault>>()?,
        })
    }

    /// Leaves out the groups whose values can't be worked out, and gives their places and errors.
    fn emit_sound(&self, slots: &[Slot]) -> Result<(RecordBatch, Vec<(usize, Fault)>), Fault> {
        let (mut sound, mut faults) = (Vec::new(), Vec::new());
        let output = self.emit(slots).or_else(|_| {
            for (index, &slot) in slots.iter().enumerate() {
                match self.emit(&[slot]) {
                    Ok(_) => sound.push(slot),
                    Err(fault) => faults.push((index, fault)),
                }
            }
            self.emit(&sound)
        })?;
        Ok((output, faults))
    }

    fn emit(&self, slots: &[Slot]) -> Result<RecordBatch, Fault> {
        let mut columns = self.key_columns(slots)?;
        let groups = slots.iter().map(|&slot| &self.state.get(slot).0);
        columns.extend(self.aggregates.evaluate(groups).map_err(from_sql)?);
        batch(&self.output, columns, slots.len())
    }

    pub fn key_fields(&self) -> &[FieldRef] {
        &self.output.fields()[usize::from(self.window.is_some())..][..self.keys.len()]
    }

    /// The window, if there is one, and the keys.
    fn key_columns(&self, slots: &[Slot]) -> Result<Vec<ArrayRef>, Fault> {
        let mut keys = key_reader(self.key_fields());
        let mut starts = Vec::new();
        for &slot in slots {
            let mut key = self.state.key(slot);
            keys.push(&mut key).map_err(unreadable_state)?;
            starts.extend(key.first_chunk().copied().map(i64::from_be_bytes));
        }

        let mut columns = Vec::with_capacity(self.output.fields().len());
        if let Some(window) = self.window {
            let ends = starts.iter().map(|start| start + window.size).collect();
            columns.push(window_column(self.output.field(0), starts, ends)?);
        }
        columns.extend(keys.finish());
        Ok(columns)
    }
}

/// About how many bytes a group takes in a batch.
fn row_bytes(state: &KeyedState<Value>, aggregates: &Aggregates, slot: Slot) -> usize {
    state.key(slot).len() + aggregates.result_bytes(&state.get(slot).0)
}

pub fn key_reader(fields: &[FieldRef]) -> row::Reader {
    let types = fields.iter().map(|field| field.data_type().clone());
    row::Reader::new(&Vec::from_iter(types))
}

pub fn window_column(window: &Field, starts: Vec<i64>, ends: Vec<i64>) -> Result<ArrayRef, Fault> {
    let DataType::Struct(fields) = window.data_type() else {
        return Err(internal("a window is not a struct"));
    };
    let bounds = [starts, ends]
        .into_iter()
        .zip(fields)
        .map(|(times, field)| -> ArrayRef {
            Arc::new(
                TimestampMicrosecondArray::from(times).with_data_type(field.data_type().clone()),
            )
        });
    Ok(Arc::new(
        StructArray::try_new(fields.clone(), bounds.collect(), None).map_err(internal)?,
    ))
}
