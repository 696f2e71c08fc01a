//! The state variables that a processor declares, and whether they fit those of a checkpoint.

use std::collections::BTreeMap;

use arrow::datatypes::DataType;
use rtq_formats::FormatError;
use rtq_formats::marshal::Cursor;
use rtq_formats::types::{parse_type_or_schema, type_name};

use super::types;

/// What each variable's entries mean, by its name. Checkpoints keep it, so its spelling is pinned.
pub type Signatures = BTreeMap<String, String>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Timers,
    Value,
    List,
    Map,
}

pub struct Variable {
    /// Empty for the timers.
    pub name: String,
    pub kind: Kind,
    /// What tells one key's entries apart: a time, nothing, a serial number or the map's key.
    pub subkey: Vec<DataType>,
    pub value: Vec<DataType>,
    /// In milliseconds.
    pub ttl: Option<i64>,
    signature: String,
}

pub struct Variables {
    /// By the child's numbers, the timers first.
    pub all: Vec<Variable>,
    /// The names given to `deleteIfExists`.
    deleted: Vec<String>,
}

impl Variables {
    pub fn read(reply: &mut Cursor) -> Result<Self, FormatError> {
        reply.sequence()?;
        let mut all = vec![Variable {
            name: String::new(),
            kind: Kind::Timers,
            subkey: vec![DataType::Int64],
            value: Vec::new(),
            ttl: None,
            signature: String::new(),
        }];
        for _ in 0..reply.sequence()? {
            all.push(Variable::read(reply)?);
        }
        let deleted = (0..reply.sequence()?).map(|_| Ok(reply.str()?.into_owned()));
        Ok(Self {
            all,
            deleted: deleted.collect::<Result<_, FormatError>>()?,
        })
    }

    pub fn signatures(&self) -> Signatures {
        let declared = self.all[1..].iter();
        (declared.map(|it| (it.name.clone(), it.signature.clone()))).collect()
    }

    /// The code and the cause, if a stored variable can be neither read nor dropped.
    pub fn incompatibility(&self, name: &str, stored: &str) -> Option<(&'static str, String)> {
        match self.all.iter().find(|variable| variable.name == name) {
            Some(Variable { signature, .. }) if signature != stored => Some((
                rtq_codes::STATE_STORE_VALUE_SCHEMA_NOT_COMPATIBLE,
                format!(
                    "the state variable `{name}` would change from {stored} to {signature}. Undo the edit, \
                     or declare it under a new name and call deleteIfExists(\"{name}\") in init."
                ),
            )),
            None if self.deleted.iter().all(|deleted| deleted != name) => Some((
                rtq_codes::STATE_VARIABLE_REMOVED,
                format!(
                    "the checkpoint has the state variable `{name}`, which init no longer declares. Declare it \
                     again, or call deleteIfExists(\"{name}\") in init."
                ),
            )),
            _ => None,
        }
    }
}

impl Variable {
    fn read(reply: &mut Cursor) -> Result<Self, FormatError> {
        reply.sequence()?;
        let (name, kind_name) = (reply.str()?.into_owned(), reply.str()?);
        let schema = |reply: &mut Cursor| {
            parse_type_or_schema(&reply.str()?).map_err(|error| {
                FormatError::new(error.code, format!("the schema of `{name}`: {error}"))
            })
        };
        let key = (!reply.none()).then(|| schema(reply)).transpose()?;
        let value = schema(reply)?;
        let ttl = (!reply.none()).then(|| reply.int()).transpose()?;

        let parts: Vec<_> = key.iter().chain([&value]).map(type_name).collect();
        let expiring = if ttl.is_some() { " with a TTL" } else { "" };
        let signature = format!("{kind_name}<{}>{expiring}", parts.join(","));
        let (kind, subkey) = match (&key, &*kind_name) {
            (Some(key), _) => (Kind::Map, columns(key)),
            (None, "list") => (Kind::List, vec![DataType::Int64]),
            (None, _) => (Kind::Value, Vec::new()),
        };
        Ok(Self {
            kind,
            subkey,
            value: columns(&value),
            ttl,
            signature,
            name,
        })
    }

    /// About what an entry costs in CPython, given the lengths of its marshalled parts.
    pub fn entry_bytes(&self, key: usize, subkey: usize, value: usize) -> i64 {
        let entry = match self.kind {
            Kind::Value => 140 + key,
            Kind::List => 125,
            Kind::Map => 130 + subkey,
            // Up to one deleted timer waits in the heap for each live one.
            Kind::Timers => 210 + 2 * key,
        };
        let expiry = self.ttl.map_or(0, |_| 220 + key);
        (entry + expiry + value) as i64
    }
}

fn columns(schema: &DataType) -> Vec<DataType> {
    match schema {
        DataType::Struct(fields) => types(fields),
        _ => Vec::new(),
    }
}
