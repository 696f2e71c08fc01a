//! Fetching schemas, with those that they refer to.
//!
//! A terminal fault is the schema's own, and any other is an outage.

use std::collections::BTreeSet;

use rtq_api::Fault;
use rtq_formats::avro::Schema;
use serde::Deserialize;

use super::client::{Answer, Client};

const MAX_REFERENCES: usize = 256;
const MAX_TEXT_BYTES: usize = 8 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    id: Option<i32>,
    schema: String,
    schema_type: Option<String>,
    references: Option<Vec<Reference>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Reference {
    subject: String,
    version: i32,
}

/// The texts of a schema's references, each after those that it refers to.
#[derive(Default)]
struct Closure {
    seen: BTreeSet<Reference>,
    texts: Vec<String>,
    bytes: usize,
}

impl Client {
    /// Each context of a registry has its own ids, and `subject` tells which is meant. The schema
    /// need not be in that subject, as when producers name subjects after their records.
    pub fn by_id(&self, id: i32, subject: Option<&str>) -> Result<Option<Schema>, Fault> {
        // Registries give no such id, and some call the request itself wrong.
        if id < 0 {
            return Ok(None);
        }
        let url = self.url(&["schemas", "ids", &id.to_string()]);
        let in_subject = subject.map(|subject| {
            let mut url = url.clone();
            url.query_pairs_mut().append_pair("subject", subject);
            self.get(url)
        });
        let answer = match in_subject {
            Some(Ok(found @ Answer::Found(_))) => found,
            Some(Err(fault)) if fault.code != rtq_codes::SCHEMA_REGISTRY_ACCESS_DENIED => {
                return Err(fault);
            }
            _ => self.get(url)?,
        };
        (self.entry(answer)?.map(|entry| self.parse(id, &entry))).transpose()
    }

    pub fn latest(&self, subject: &str) -> Result<Option<(i32, Schema)>, Fault> {
        let answer = self.get(self.url(&["subjects", subject, "versions", "latest"]))?;
        let Some(entry) = self.entry(answer)? else {
            return Ok(None);
        };
        let id = entry.id.ok_or_else(|| self.unexpected())?;
        Ok(Some((id, self.parse(id, &entry)?)))
    }

    fn entry(&self, answer: Answer) -> Result<Option<Entry>, Fault> {
        match answer {
            Answer::Found(body) => serde_json::from_value(body).map_err(|_| self.unexpected()),
            Answer::Missing => Ok(None),
            Answer::Refused(_) => Err(self.unexpected()),
        }
    }

    fn parse(&self, id: i32, entry: &Entry) -> Result<Schema, Fault> {
        let mut closure = Closure::default();
        match entry.schema_type.as_deref() {
            None | Some("AVRO") => self.follow(id, entry, &mut closure)?,
            Some("PROTOBUF") => return Err(unusable(id, "it is Protobuf, not Avro")),
            Some("JSON") => {
                return Err(unusable(
                    id,
                    "it is JSON Schema, not Avro; set the format to `json`, and declare the schema",
                ));
            }
            Some(_) => return Err(unusable(id, "it is not Avro")),
        }
        Schema::parse(&entry.schema, &closure.texts).map_err(|error| unusable(id, &error.message))
    }

    fn follow(&self, id: i32, entry: &Entry, closure: &mut Closure) -> Result<(), Fault> {
        for reference in entry.references.iter().flatten() {
            if !closure.seen.insert(reference.clone()) {
                continue;
            }
            if closure.seen.len() > MAX_REFERENCES || closure.bytes > MAX_TEXT_BYTES {
                let reason = format!(
                    "it refers to more than the limit of {MAX_REFERENCES} schemas or {} MiB",
                    MAX_TEXT_BYTES >> 20
                );
                return Err(unusable(id, &reason));
            }
            let Reference { subject, version } = reference;
            let mut url = self.url(&["subjects", subject, "versions", &version.to_string()]);
            // Old records outlive the versions that they were written with.
            url.set_query(Some("deleted=true"));
            let referred = self.entry(self.get(url)?)?.ok_or_else(|| {
                let reason =
                    format!("version {version} of `{subject}`, which it refers to, is gone");
                unusable(id, &reason)
            })?;
            closure.bytes += referred.schema.len();
            self.follow(id, &referred, closure)?;
            closure.texts.push(referred.schema);
        }
        Ok(())
    }
}

fn unusable(id: i32, reason: &str) -> Fault {
    // The parser may quote any length of the schema.
    let reason = &reason[..reason.floor_char_boundary(300)];
    Fault::terminal(
        rtq_codes::AVRO_SCHEMA_UNUSABLE,
        format!("schema {id} can't be used: {reason}"),
    )
}
