//! Fetches the schemas that a source's records name, on a thread of its own, for as long as it takes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rtq_api::{Fault, FaultKind, SchemaRegistry};
use rtq_formats::FormatError;
use rtq_formats::avro::{Decoder, Schema};

use super::client::Client;
use crate::{Secrets, Waker, threads};

const RETRY: Duration = Duration::from_secs(1);
/// A registry's replica may hear of a new schema a moment after its first record was written.
const REPLICATION: Duration = Duration::from_millis(300);
/// An id that is unknown may yet be restored or imported.
const ERRORS_KEPT: Duration = Duration::from_secs(30);

type Schemas = BTreeMap<i32, Result<Arc<Schema>, FormatError>>;

pub(crate) struct Writers {
    fetch: Arc<SchemaFetch>,
    /// The pinned schema, once it has been fetched.
    reader: Option<Arc<Schema>>,
    /// Of the fetch that is under way. Its thread ends when this is dropped.
    progress: Option<Arc<Mutex<Progress>>>,
    errors_since: Instant,
}

struct SchemaFetch {
    registry: SchemaRegistry,
    secrets: Secrets,
    pinned: Option<i32>,
    subject: Option<String>,
    waker: Waker,
}

#[derive(Default)]
struct Progress {
    degraded: Option<Fault>,
    schemas: Option<Schemas>,
}

impl Writers {
    pub fn new(
        registry: &SchemaRegistry,
        pinned: Option<i32>,
        subject: Option<&str>,
        secrets: &Secrets,
        waker: &Waker,
    ) -> Self {
        Self {
            fetch: Arc::new(SchemaFetch {
                registry: registry.clone(),
                secrets: secrets.clone(),
                pinned,
                subject: subject.map(str::to_owned),
                waker: waker.clone(),
            }),
            reader: None,
            progress: None,
            errors_since: Instant::now(),
        }
    }

    /// Whether `decoder` has the schemas of all of `values`. If not, the waker is called when it
    /// is worth asking again, which must be done with the same values.
    pub fn supply<'a>(
        &mut self,
        decoder: &mut Decoder,
        values: impl IntoIterator<Item = Option<&'a [u8]>>,
    ) -> Result<bool, Fault> {
        if let Some(progress) = &self.progress {
            let Some(schemas) = progress.lock().schemas.take() else {
                return Ok(false);
            };
            self.progress = None;
            if let Some(Ok(reader)) = self.fetch.pinned.and_then(|id| schemas.get(&id)) {
                self.reader = Some(reader.clone());
            }
            for (id, schema) in schemas {
                decoder.add_schema(id, schema, self.reader.as_ref());
            }
            return Ok(true);
        }
        if self.errors_since.elapsed() > ERRORS_KEPT {
            self.errors_since = Instant::now();
            decoder.forget_errors();
        }
        let mut ids = decoder.unknown_ids(values);
        if ids.is_empty() {
            return Ok(true);
        }
        ids.extend(self.fetch.pinned.filter(|_| self.reader.is_none()));
        let progress = Arc::downgrade(self.progress.insert(Arc::default()));
        let fetch = self.fetch.clone();
        threads::spawn("schema-registry", move || fetch.run(&ids, &progress))?;
        Ok(false)
    }

    pub fn degraded(&self) -> Option<Fault> {
        self.progress.as_ref()?.lock().degraded.clone()
    }
}

impl SchemaFetch {
    fn run(&self, ids: &BTreeSet<i32>, progress: &Weak<Mutex<Progress>>) {
        let mut schemas = Schemas::new();
        loop {
            let outcome = self.fetch(ids, &mut schemas);
            let Some(progress) = progress.upgrade() else {
                return;
            };
            let Err(fault) = outcome else {
                progress.lock().schemas = Some(schemas);
                return (self.waker)();
            };
            progress.lock().degraded = Some(fault);
            drop(progress);
            std::thread::sleep(RETRY);
        }
    }

    /// Adds those of `ids` that `schemas` lacks. An error is an outage.
    fn fetch(&self, ids: &BTreeSet<i32>, schemas: &mut Schemas) -> Result<(), Fault> {
        let client = Client::open(&self.registry, &self.secrets)?;
        let mut has_waited = false;
        for &id in ids {
            if schemas.contains_key(&id) {
                continue;
            }
            let mut found = client.by_id(id, self.subject.as_deref());
            if matches!(found, Ok(None)) && !std::mem::replace(&mut has_waited, true) {
                std::thread::sleep(REPLICATION);
                found = client.by_id(id, self.subject.as_deref());
            }
            let schema = match found {
                Ok(Some(schema)) => Ok(Arc::new(schema)),
                Ok(None) => Err(FormatError::new(
                    rtq_codes::SCHEMA_ID_NOT_FOUND,
                    format!(
                        "the Schema Registry at {} has no schema {id}",
                        self.registry.url
                    ),
                )),
                Err(fault) if fault.kind == FaultKind::Outage => return Err(fault),
                Err(fault) => Err(FormatError::new(
                    rtq_codes::AVRO_SCHEMA_UNUSABLE,
                    fault.message,
                )),
            };
            match schema {
                // The registry had it once, so it is the registry that is wrong, and not a record.
                Err(error) if self.pinned == Some(id) => {
                    let message =
                        format!("The source's columns came from schema {id}, but {error}.");
                    return Err(Fault::outage(error.code, message));
                }
                schema => schemas.insert(id, schema),
            };
        }
        Ok(())
    }
}
