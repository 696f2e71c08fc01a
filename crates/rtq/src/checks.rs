//! What preflight checks: a query against the systems that it names, with its own credentials.

use rtq_api::worker::WorkerConfig;
use rtq_api::{Credential, Facts, Fault, KafkaConnection, ValidationError};
use rtq_connectors::{Secrets, kafka};
use rtq_plan::Plan;

use crate::{lifecycle, pod, schemas};

/// What was learned of the systems, and all that is wrong.
pub fn run(config: &WorkerConfig) -> anyhow::Result<(Facts, Vec<ValidationError>)> {
    match draft(config) {
        Ok((facts, plan)) => check(config, &plan, facts),
        Err(errors) => Ok((Facts::default(), errors)),
    }
}

/// The plan, and the facts that it can't be made without.
fn draft(config: &WorkerConfig) -> Result<(Facts, Plan), Vec<ValidationError>> {
    let secrets = &pod::secrets(config);
    // Without them, the other checks would only say the same again.
    let unreadable = check_secrets(config, secrets);
    if !unreadable.is_empty() {
        return Err(unreadable);
    }
    let facts = Facts {
        schemas: schemas::pin(&config.spec, secrets)?,
        ..Facts::default()
    };
    let plan = rtq_plan::plan(&config.spec, &facts)?;
    Ok((facts, plan))
}

/// All checks run at once, so that the time-outs of unreachable systems don't add up.
fn check(
    config: &WorkerConfig,
    plan: &Plan,
    mut facts: Facts,
) -> anyhow::Result<(Facts, Vec<ValidationError>)> {
    let secrets = &pod::secrets(config);
    let connections = pod::connections(config, plan, false);
    std::thread::scope(|scope| {
        let counts: Vec<_> = (plan.sources.iter())
            .map(|source| (source, scope.spawn(|| connections.count_partitions(source))))
            .collect();
        let topics: Vec<_> = output_topics(plan)
            .map(|(field, connection, topic)| {
                (
                    field,
                    scope.spawn(move || kafka::check_topic(connection, topic, secrets)),
                )
            })
            .collect();
        let registries = [
            scope.spawn(|| schemas::check_sources(&config.spec, plan, secrets)),
            scope.spawn(|| schemas::check_sink(plan, secrets)),
        ];
        let table = (plan.sinks[0].spec.postgres.as_ref()).map(|table| {
            scope.spawn(|| {
                rtq_connectors::postgres::check(table, &plan.sinks[0], &plan.zone, secrets)
            })
        });
        let code = scope.spawn(|| rtq_engine::check_python(plan, &connections));
        let stored = lifecycle::block_on(async {
            Ok(tokio::join!(
                check_store(config, plan),
                check_tables(config, plan)
            ))
        })?;

        let mut errors = Vec::new();
        for (source, count) in counts {
            match joined(count) {
                Ok(count) => drop(facts.partitions.insert(source.name.clone(), count)),
                Err(fault) => {
                    let index = config
                        .spec
                        .sources
                        .iter()
                        .position(|it| it.name == source.name);
                    let kind = source.kafka().map_or("kinesis", |_| "kafka");
                    errors.push(at(
                        format!("spec.sources[{}].{kind}", index.unwrap_or_default()),
                        fault,
                    ));
                }
            }
        }
        errors.extend(
            topics
                .into_iter()
                .filter_map(|(field, check)| Some(at(field, joined(check).err()?))),
        );
        errors.extend(table.and_then(|check| Some(at("spec.sink.postgres", joined(check).err()?))));
        errors.extend(registries.into_iter().flat_map(joined));
        errors.extend(stored.0.into_iter().chain(stored.1));
        errors.extend(joined(code));
        Ok((facts, errors))
    })
}

fn check_secrets(config: &WorkerConfig, secrets: &Secrets) -> Vec<ValidationError> {
    let check = |(field, secret_key_ref): (String, _)| {
        Some(at(
            field,
            secrets.read(&Credential { secret_key_ref }).err()?,
        ))
    };
    (config.spec.secret_refs().into_iter())
        .filter_map(check)
        .collect()
}

fn output_topics(plan: &Plan) -> impl Iterator<Item = (&'static str, &KafkaConnection, &str)> {
    let kafka = plan.sinks[0].destination.kafka();
    let sink = kafka.and_then(|it| {
        Some((
            "spec.sink.kafka.topic",
            &it.connection,
            it.topic.as_deref()?,
        ))
    });
    let dead_letters = (plan.dead_letter.as_ref()).map(|it| {
        (
            "spec.deadLetter.kafka.topic",
            &it.connection,
            it.topic.as_str(),
        )
    });
    sink.into_iter().chain(dead_letters)
}

async fn check_store(config: &WorkerConfig, plan: &Plan) -> Vec<ValidationError> {
    let incompatibilities = async {
        let checkpoints = pod::checkpoints_of(config)?;
        let python = pod::connections(config, plan, false).python;
        rtq_engine::check_stored_state(&checkpoints, &config.query, plan, python.as_deref()).await
    };
    incompatibilities
        .await
        .unwrap_or_else(|fault| vec![at("spec.checkpointLocation", fault)])
}

async fn check_tables(config: &WorkerConfig, plan: &Plan) -> Vec<ValidationError> {
    let connections = pod::connections(config, plan, false);
    let mut errors = Vec::new();
    for table in &plan.tables {
        if let Err(fault) =
            rtq_engine::check_table(table, &connections, config.memory_limit_bytes).await
        {
            let index = config
                .spec
                .tables
                .iter()
                .position(|it| it.name == table.name);
            errors.push(at(
                format!("spec.tables[{}]", index.unwrap_or_default()),
                fault,
            ));
        }
    }
    errors
}

fn joined<T>(thread: std::thread::ScopedJoinHandle<'_, T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn at(field: impl Into<String>, fault: Fault) -> ValidationError {
    ValidationError::new(fault.code, field, fault.message)
}
