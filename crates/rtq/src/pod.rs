//! What a worker and a preflight pod both make of the operator's config.

use std::path::Path;

use anyhow::{Context, ensure};
use rtq_api::worker::{VERSION, WorkerConfig};
use rtq_api::{Fault, RealTimeQuerySpec};
use rtq_connectors::Secrets;
use rtq_engine::{Checkpoints, TableInput, from_opening, from_state};
use rtq_plan::{Plan, Trigger};
use rtq_python::{ConfigMap, Options};
use rtq_state::Store;

use crate::connections::Connections;

pub fn read_config(path: &Path) -> anyhow::Result<WorkerConfig> {
    let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(path)?)?);
    let config: WorkerConfig =
        read().with_context(|| format!("can't read the config {}", path.display()))?;
    ensure!(
        config.version == VERSION,
        "the config has version {}, and this rtq reads version {VERSION}",
        config.version
    );
    ensure!(
        config.real_time_mode == Trigger::of(&config.spec).is_real_time(),
        "the config's realTimeMode is {}, which doesn't fit its trigger",
        config.real_time_mode
    );
    Ok(config)
}

pub fn secrets(config: &WorkerConfig) -> Secrets {
    Secrets {
        folder: config.secrets_folder.clone(),
        ..Secrets::default()
    }
}

/// `has_failed` says that the last attempt lost a Python process.
pub fn connections(config: &WorkerConfig, plan: &Plan, has_failed: bool) -> Connections {
    let mounted = config
        .table_files
        .iter()
        .map(|(name, path)| (name.clone(), TableInput::Mounted(path.clone())));
    Connections {
        query: format!("{}/{}", config.query.namespace, config.query.name),
        tables: mounted.collect(),
        secrets: secrets(config),
        python: rtq_python::interpreter(
            plan,
            Options {
                config_map: config.python_folder.clone().map(ConfigMap::Mounted),
                has_failed,
                pod_bytes: Some(config.memory_limit_bytes),
                ..Options::default()
            },
        ),
        ..Connections::default()
    }
}

/// The checkpoints of the query that `config` describes.
pub fn checkpoints_of(config: &WorkerConfig) -> Result<Checkpoints, Fault> {
    Ok(Checkpoints {
        earlier_time_zone: config.earlier_time_zone.clone(),
        ..checkpoints(
            &config.spec,
            &config.checkpoint_location,
            config.reset_location.as_deref(),
            &secrets(config),
        )?
    })
}

/// The locations are the spec's, as this process reaches them.
pub fn checkpoints(
    spec: &RealTimeQuerySpec,
    location: &str,
    reset_location: Option<&str>,
    secrets: &Secrets,
) -> Result<Checkpoints, Fault> {
    let options = spec
        .checkpoint
        .as_ref()
        .map(|checkpoint| checkpoint.options.clone())
        .unwrap_or_default();
    let open = |location: &str| {
        // A folder has no use for them, and `rtq run --checkpoint` may lack their Secrets.
        if !location.contains("://") {
            return Store::open(location, &Default::default()).map_err(from_state);
        }
        let first = secrets.texts(&options)?;
        let (secrets, theirs) = (secrets.clone(), options.clone());
        Store::open_rotating(location, first, move || secrets.texts(&theirs).ok())
            .map_err(|error| from_opening(error, &options))
    };
    Ok(Checkpoints {
        store: open(location)?,
        revision: None,
        earlier_time_zone: None,
        reset: spec.reset.clone(),
        reset_store: reset_location.map(open).transpose()?,
    })
}
