//! Finds or registers the schema that a sink writes with.

use arrow::datatypes::DataType;
use reqwest::StatusCode;
use rtq_api::Fault;
use rtq_formats::FormatError;
use rtq_formats::avro::{self, Encoder, Schema};
use rtq_formats::types::type_name;
use rtq_plan::AvroSubject;
use serde_json::{Value, json};

use super::client::{Answer, Client};
use crate::Secrets;

/// Checks that the sink could be opened, and changes nothing in the registry.
pub fn check_subject(target: &AvroSubject, secrets: &Secrets) -> Result<(), Fault> {
    let client = Client::open(&target.registry, secrets)?;
    let Some(text) = &target.schema else {
        return of_latest(&client, target).map(drop);
    };
    let (subject, body) = (target.subject.as_str(), json!({"schema": text}));
    if look_up(&client, subject, &body)?.is_some() {
        return Ok(());
    }
    let url = client.url(&["compatibility", "subjects", subject, "versions", "latest"]);
    match client.post(url, &body)? {
        Answer::Found(result) if result["is_compatible"] == false => {
            Err(refusal(&client, target, StatusCode::CONFLICT))
        }
        Answer::Refused(status) => Err(refusal(&client, target, status)),
        Answer::Found(_) | Answer::Missing => Ok(()),
    }
}

pub(crate) fn open_encoder(target: &AvroSubject, secrets: &Secrets) -> Result<Encoder, Fault> {
    let client = Client::open(&target.registry, secrets)?;
    let Some(text) = &target.schema else {
        return of_latest(&client, target);
    };
    let (subject, body) = (target.subject.as_str(), json!({"schema": text}));
    // Looking first lets a user who may not register write with a schema that is already there.
    let id = match look_up(&client, subject, &body)? {
        Some(id) => id,
        None => match client.post(client.url(&["subjects", subject, "versions"]), &body)? {
            Answer::Found(entry) => id_of(&client, &entry)?,
            Answer::Refused(status) => return Err(refusal(&client, target, status)),
            Answer::Missing => return Err(client.unexpected()),
        },
    };
    (Schema::parse(text, &[]).and_then(|schema| Encoder::new(id, &schema, &target.columns)))
        .map_err(|error| incompatibility(target, error))
}

fn look_up(client: &Client, subject: &str, body: &Value) -> Result<Option<i32>, Fault> {
    match client.post(client.url(&["subjects", subject]), body)? {
        Answer::Found(entry) => id_of(client, &entry).map(Some),
        Answer::Missing | Answer::Refused(_) => Ok(None),
    }
}

fn id_of(client: &Client, entry: &Value) -> Result<i32, Fault> {
    (entry["id"].as_i64().and_then(|id| id.try_into().ok())).ok_or_else(|| client.unexpected())
}

fn of_latest(client: &Client, target: &AvroSubject) -> Result<Encoder, Fault> {
    let (id, schema) = client.latest(&target.subject)?.ok_or_else(|| {
        let advice = "Register a schema there first, or remove `registerSchema: false`.";
        client.no_subject(&target.subject, advice)
    })?;
    Encoder::new(id, &schema, &target.columns).map_err(|error| incompatibility(target, error))
}

fn incompatibility(target: &AvroSubject, error: FormatError) -> Fault {
    let message = format!("In the subject `{}`, {error}.", target.subject);
    Fault::terminal(error.code, message)
}

fn refusal(client: &Client, target: &AvroSubject, status: StatusCode) -> Fault {
    let subject = &target.subject;
    let cause = match status {
        StatusCode::CONFLICT => format!(
            "is not compatible with the subject `{subject}`{}",
            difference(client, target).unwrap_or_default()
        ),
        _ => format!("was refused for the subject `{subject}`, which may be read-only"),
    };
    let message = format!(
        "The schema of the query's columns {cause}. Change the columns, name another subject, or \
         write with the subject's latest schema by `registerSchema: false`."
    );
    Fault::terminal(rtq_codes::SCHEMA_NOT_COMPATIBLE, message)
}

/// Names a column that has another type in the subject's latest schema.
fn difference(client: &Client, target: &AvroSubject) -> Option<String> {
    let columns = |schema: &Schema| match avro::column_type(schema) {
        Ok(DataType::Struct(fields)) => Some(fields),
        _ => None,
    };
    let theirs = columns(&client.latest(&target.subject).ok()??.1)?;
    let ours = columns(&Schema::parse(target.schema.as_ref()?, &[]).ok()?)?;
    ours.iter().find_map(|column| {
        let (_, other) = theirs.find(column.name()).filter(|(_, it)| *it != column)?;
        Some(format!(
            ": `{}` is {} here, and {} there",
            column.name(),
            type_name(column.data_type()),
            type_name(other.data_type())
        ))
    })
}
