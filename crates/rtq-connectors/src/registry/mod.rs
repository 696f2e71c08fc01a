//! A Schema Registry, through Confluent's API. The functions here wait for the network.

mod api;
mod client;
mod subject;
pub(crate) mod writers;

use rtq_api::{Fault, PinnedSchema, SchemaRegistry};
use rtq_formats::avro;
use rtq_plan::NeededSchema;

use self::client::Client;
use crate::Secrets;
pub use subject::check_subject;
pub(crate) use subject::open_encoder;

/// The id and the columns of a subject's latest schema.
pub fn pin(needed: &NeededSchema, secrets: &Secrets) -> Result<PinnedSchema, Fault> {
    let NeededSchema {
        registry, subject, ..
    } = needed;
    let client = Client::open(registry, secrets)?;
    let (id, schema) = client.latest(subject)?.ok_or_else(|| {
        client.no_subject(
            subject,
            "Register a schema there first, name another subject, or declare the columns.",
        )
    })?;
    let ddl = avro::column_ddl(&schema).map_err(|error| {
        let message = format!(
            "The latest schema of `{subject}` gives no columns: {error}. Declare those that the query needs."
        );
        Fault::terminal(error.code, message)
    })?;
    Ok(PinnedSchema { id, ddl })
}

/// Checks that a registry answers at the address, and takes the credentials.
pub fn check_access(registry: &SchemaRegistry, secrets: &Secrets) -> Result<(), Fault> {
    // No schema has this id. A registry with access rules may therefore deny it to anyone.
    match Client::open(registry, secrets)?.by_id(0, None) {
        Err(fault)
            if fault.code != rtq_codes::SCHEMA_REGISTRY_ACCESS_DENIED
                && fault.code != rtq_codes::AVRO_SCHEMA_UNUSABLE =>
        {
            Err(fault)
        }
        _ => Ok(()),
    }
}
