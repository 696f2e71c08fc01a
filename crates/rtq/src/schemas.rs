//! What a query needs of its Schema Registries before it runs.

use rtq_api::{Fault, PinnedSchemas, RealTimeQuerySpec, SchemaRegistry, ValidationError};
use rtq_connectors::{Secrets, registry};
use rtq_plan::{Encoding, Format, Plan};

/// The latest schemas of the sources that declare none.
pub fn pin(
    spec: &RealTimeQuerySpec,
    secrets: &Secrets,
) -> Result<PinnedSchemas, Vec<ValidationError>> {
    let needed = rtq_plan::needed_schemas(spec);
    let outcomes = at_once(&needed, |needed| registry::pin(needed, secrets));
    let (mut pinned, mut errors) = (PinnedSchemas::new(), Vec::new());
    for (needed, outcome) in needed.into_iter().zip(outcomes) {
        match outcome {
            Ok(schema) => drop(pinned.insert(needed.field, schema)),
            Err(fault) => errors.push(at(&needed.field, fault)),
        }
    }
    if errors.is_empty() {
        Ok(pinned)
    } else {
        Err(errors)
    }
}

/// Checks the registries of the sources that declare their columns.
pub fn check_sources(
    spec: &RealTimeQuerySpec,
    plan: &Plan,
    secrets: &Secrets,
) -> Vec<ValidationError> {
    let mut registries: Vec<(String, &SchemaRegistry)> = Vec::new();
    for (index, source) in spec.sources.iter().enumerate() {
        let planned = plan.sources.iter().filter(|it| it.name == source.name);
        for decoding in planned.flat_map(|it| it.decodings.iter()) {
            if let Format::Avro {
                registry,
                pinned: None,
                ..
            } = &decoding.format
                && registries.iter().all(|(_, other)| **other != **registry)
            {
                registries.push((format!("spec.sources[{index}]"), &**registry));
            }
        }
    }
    let check = at_once(&registries, |(field, it)| {
        Some(at(field, registry::check_access(it, secrets).err()?))
    });
    check.into_iter().flatten().collect()
}

/// Checks that the sinks' subjects would take their schemas.
pub fn check_sinks(plan: &Plan, secrets: &Secrets) -> Vec<ValidationError> {
    let encodings =
        Vec::from_iter((plan.sinks.iter()).flat_map(|it| [&it.value_encoding, &it.key_encoding]));
    let check = at_once(&encodings, |encoding| match encoding {
        Encoding::Avro(it) => Some(at(&it.field, registry::check_subject(it, secrets).err()?)),
        Encoding::Json | Encoding::Csv(_) => None,
    });
    check.into_iter().flatten().collect()
}

/// So that the time-outs of a registry that is down don't add up.
fn at_once<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = (items.iter())
            .map(|item| scope.spawn(move || work(item)))
            .collect();
        let joined = threads.into_iter().map(|thread| thread.join());
        joined
            .map(|outcome| outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

fn at(field: &str, fault: Fault) -> ValidationError {
    ValidationError::new(fault.code, field, fault.message)
}
