//! Hands a checkpoint's entries to a processor's child, a few thousand at a time.

use rtq_api::Fault;
use rtq_connectors::Waker;
use rtq_formats::marshal::{self, Message};
use rtq_formats::row;
use rtq_state::Entry;

use super::delta::Delta;
use super::variables::Kind;
use super::{Opened, Running, request, types};
use crate::operators::{Size, unreadable_state};

const CHUNK_BYTES: usize = 128 << 10;

pub struct Restore {
    opened: Opened,
    delta: Delta,
    /// By variable.
    chunks: Vec<Chunk>,
}

struct Chunk {
    keys: row::Reader,
    subkeys: row::Reader,
    values: row::Reader,
    /// One for each entry.
    expiries: Vec<Option<i64>>,
    bytes: usize,
}

impl Restore {
    pub fn new(opened: Opened) -> Self {
        let key_types = types(&opened.schemas.keys);
        let chunks = opened.variables.all.iter().map(|variable| Chunk {
            keys: row::Reader::new(&key_types),
            subkeys: row::Reader::new(&variable.subkey),
            values: row::Reader::new(&variable.value),
            expiries: Vec::new(),
            bytes: 0,
        });
        Self {
            chunks: chunks.collect(),
            delta: Delta::new(opened.variables.clone(), key_types),
            opened,
        }
    }

    pub fn size(&self) -> Size {
        self.delta.size()
    }

    /// An entry of a variable that isn't declared is deleted: [`Opened::incompatibilities`] allows no other.
    pub fn add(&mut self, entry: Entry<'_>) -> Result<(), Fault> {
        let end = (entry.key.iter().position(|&byte| byte == 0))
            .ok_or_else(|| unreadable_state("its key names no variable"))?;
        let (name, mut key, mut value) = (&entry.key[..end], &entry.key[end + 1..], entry.value);
        let variables = &self.opened.variables.all;
        let Some(number) = variables.iter().position(|it| it.name.as_bytes() == name) else {
            self.delta.purged.delete(entry.group, entry.key);
            return Ok(());
        };
        let chunk = &mut self.chunks[number];
        let mut expiry = None;
        if variables[number].ttl.is_some() {
            let (time, rest) =
                (value.split_first_chunk()).ok_or_else(|| unreadable_state("it has no expiry"))?;
            (expiry, value) = (Some(i64::from_be_bytes(*time)), rest);
        }
        chunk.keys.push(&mut key).map_err(unreadable_state)?;
        chunk.subkeys.push(&mut key).map_err(unreadable_state)?;
        chunk.values.push(&mut value).map_err(unreadable_state)?;
        chunk.expiries.push(expiry);
        chunk.bytes += entry.key.len() + entry.value.len();
        if chunk.bytes >= CHUNK_BYTES {
            self.send(number)?;
        }
        Ok(())
    }

    /// `waker` is called whenever the child has a reply.
    pub fn finish(mut self, waker: Waker) -> Result<Running, Fault> {
        for number in 0..self.chunks.len() {
            self.send(number)?;
        }
        let reply = self.opened.child.call(request("restored"))?;
        Running::new(self.opened, self.delta, &reply, waker)
    }

    fn send(&mut self, number: usize) -> Result<(), Fault> {
        let (variable, chunk) = (&self.opened.variables.all[number], &mut self.chunks[number]);
        if chunk.expiries.is_empty() {
            return Ok(());
        }
        let [keys, subkeys, values] = [&mut chunk.keys, &mut chunk.subkeys, &mut chunk.values]
            .map(|reader| marshal::Writer::new(&reader.finish()));
        let mut request = Message::default();
        request.tuple(3).str("restore").int(number as i64);
        request.list(chunk.expiries.len());
        for (row, expiry) in chunk.expiries.drain(..).enumerate() {
            let [mut key, mut subkey, mut value] = std::array::from_fn(|_| Message::default());
            keys.row(row, &mut key);
            match variable.kind {
                Kind::Value => _ = subkey.none(),
                Kind::Map => subkeys.row(row, &mut subkey),
                Kind::List | Kind::Timers => subkeys.value(0, row, &mut subkey),
            }
            values.row(row, &mut value);
            let [key, subkey, value] = [key, subkey, value].map(Message::into_bytes);
            request
                .tuple(4)
                .bytes(&key)
                .encoded(&subkey)
                .encoded(&value);
            match expiry {
                Some(expiry) => request.int(expiry),
                None => request.none(),
            };
            self.delta.entries += 1;
            self.delta.entry_bytes += variable.entry_bytes(key.len(), subkey.len(), value.len());
        }
        chunk.bytes = 0;
        self.opened.child.call(request.into_bytes()).map(drop)
    }
}
