//! What a processor has written since the last checkpoint, and how much it holds in all.
//!
//! A stored key is the variable's name, `00`, the grouping key and the entry's subkey. A stored value
//! is the expiry if the variable has a TTL, and then the value. All but the name and the expiry are
//! in the row encoding.
//!
//! The working state is in the child process, so this is not an [`rtq_state::State`]. It follows the same rule
//! for tombstones: a deletion is written only if a checkpoint has the entry.

use std::sync::Arc;

use arrow::datatypes::DataType;
use hashbrown::HashMap;
use rtq_formats::marshal::{self, Cursor};
use rtq_formats::{FormatError, row};
use rtq_state::{Changes, NEVER, key_group};

use super::variables::{Kind, Variable, Variables};
use crate::operators::Size;

/// What a pending change costs beyond its bytes.
const CHANGE_BYTES: usize = 80;
/// In CPython, one key's dict of list elements, map entries or timers.
const TABLE_BYTES: i64 = 300;
/// So many changes are converted at a time, which bounds the copies.
const CHUNK: usize = 4096;

pub struct Delta {
    variables: Arc<Variables>,
    key_types: Vec<DataType>,
    /// By variable, and then by the marshalled key and subkey.
    pending: Vec<HashMap<Box<[u8]>, Change>>,
    pending_bytes: i64,
    /// Tombstones for the entries of variables that `deleteIfExists` names.
    pub purged: Changes,
    pub entries: i64,
    pub entry_bytes: i64,
    /// The keys that have a dict in the child, counted for each variable.
    pub tables: i64,
    name: Vec<u8>,
}

struct Change {
    /// Marshalled.
    value: Option<Box<[u8]>>,
    written_at: i64,
    /// Whether a checkpoint has the entry. If not, its deletion needs no tombstone.
    is_stored: bool,
}

impl Delta {
    pub fn new(variables: Arc<Variables>, key_types: Vec<DataType>) -> Self {
        Self {
            pending: variables.all.iter().map(|_| HashMap::new()).collect(),
            variables,
            key_types,
            pending_bytes: 0,
            purged: Changes::default(),
            entries: 0,
            entry_bytes: 0,
            tables: 0,
            name: Vec::new(),
        }
    }

    pub fn size(&self) -> Size {
        let bytes = self.entry_bytes + self.tables * TABLE_BYTES + self.pending_bytes;
        Size {
            entries: self.entries.max(0) as u64,
            bytes: bytes.max(0) as u64 + self.purged.bytes() as u64,
            // Until the next checkpoint, a new entry is among the pending writes too.
            live_bytes: (2 * self.entry_bytes + self.tables * TABLE_BYTES).max(0) as u64,
        }
    }

    /// Takes the next write of the child's journal, which has only the length of the old value.
    pub fn note(&mut self, journal: &mut Cursor) -> Result<(), FormatError> {
        journal.sequence()?;
        let number = journal.int()? as usize;
        let variable = (self.variables.all.get(number)).ok_or_else(|| {
            FormatError::new(
                rtq_codes::INTERNAL_ERROR,
                "an undeclared variable was written",
            )
        })?;
        let key = journal.bytes()?;
        let subkey = match variable.kind {
            Kind::Map => journal.bytes()?,
            _ => journal.value()?,
        };
        let old = (!journal.none()).then(|| journal.int()).transpose()?;
        let new = (!journal.none()).then(|| journal.bytes()).transpose()?;
        let written_at = journal.int()?;

        let cost = |length: usize| variable.entry_bytes(key.len(), subkey.len(), length);
        self.entries += i64::from(new.is_some()) - i64::from(old.is_some());
        self.entry_bytes += new.map_or(0, |value| cost(value.len()));
        self.entry_bytes -= old.map_or(0, |length| cost(length as usize));

        self.name.clear();
        self.name.extend_from_slice(key);
        self.name.extend_from_slice(subkey);
        let pending_size = |value: Option<&[u8]>| {
            (CHANGE_BYTES + self.name.len() + value.map_or(0, <[u8]>::len)) as i64
        };
        let pending = &mut self.pending[number];
        let Some(change) = pending.get_mut(&self.name[..]) else {
            let change = Change {
                value: new.map(Into::into),
                written_at,
                is_stored: old.is_some(),
            };
            pending.insert(self.name[..].into(), change);
            self.pending_bytes += pending_size(new);
            return Ok(());
        };
        self.pending_bytes -= pending_size(change.value.as_deref());
        if new.is_none() && !change.is_stored {
            pending.remove(&self.name[..]);
        } else {
            (change.value, change.written_at) = (new.map(Into::into), written_at);
            self.pending_bytes += pending_size(new);
        }
        Ok(())
    }

    pub fn take_changes(&mut self) -> Result<Changes, FormatError> {
        let mut changes = std::mem::take(&mut self.purged);
        for (variable, pending) in self.variables.all.iter().zip(&mut self.pending) {
            let mut pending = std::mem::take(pending).into_iter();
            while pending.len() > 0 {
                let chunk: Vec<_> = pending.by_ref().take(CHUNK).collect();
                encode(variable, &self.key_types, &chunk, &mut changes)?;
            }
        }
        self.pending_bytes = 0;
        Ok(changes)
    }
}

fn encode(
    variable: &Variable,
    key_types: &[DataType],
    chunk: &[(Box<[u8]>, Change)],
    changes: &mut Changes,
) -> Result<(), FormatError> {
    let mut readers = [key_types, &variable.subkey, &variable.value].map(marshal::Reader::new);
    let [keys, subkeys, values] = &mut readers;
    for (name, change) in chunk {
        let mut name = Cursor::new(name);
        keys.push_row(&mut name)?;
        match variable.kind {
            Kind::Value => {}
            Kind::Map => subkeys.push_row(&mut name)?,
            Kind::List | Kind::Timers => subkeys.push_value(&mut name)?,
        }
        if let Some(value) = &change.value
            && variable.kind != Kind::Timers
        {
            values.push_row(&mut Cursor::new(value))?;
        }
    }
    let [keys, subkeys, values] = readers.map(|mut it| row::Writer::values(&it.finish()));

    let (mut key, mut value) = (format!("{}\0", variable.name).into_bytes(), Vec::new());
    let (prefix, mut values_written) = (key.len(), 0);
    for (row, (_, change)) in chunk.iter().enumerate() {
        key.truncate(prefix);
        keys.write(row, &mut key);
        let group = key_group(&key[prefix..]);
        subkeys.write(row, &mut key);
        if change.value.is_none() {
            changes.delete(group, &key);
            continue;
        }
        value.clear();
        if let Some(ttl) = variable.ttl {
            value.extend((change.written_at + ttl).to_be_bytes());
        }
        values.write(values_written, &mut value);
        values_written += 1;
        changes.put(group, &key, NEVER, &value);
    }
    Ok(())
}
