//! What queries take from the operator where their manifests are silent.
//!
//! A default names Secrets and never holds one, so each query uses those of its own namespace.

mod inherit;

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::LocalObjectReference;
use rtq_api::{KafkaConnection, RealTimeQuerySpec, TextOrSecret, ValidationError};
use serde::{Deserialize, Serialize};
use serde_json::json;

pub use inherit::{Defaulting, Inheritance, lacks_brokers};

/// Under the names that they have among the chart's values, so that one file serves as both.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Defaults {
    /// Empty for none.
    pub checkpoint_root: String,
    pub query_defaults: QueryDefaults,
    pub namespace_defaults: BTreeMap<String, QueryDefaults>,
}

/// The defaults of one namespace, or of all. Each field is taken whole or not at all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct QueryDefaults {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kafka: Option<KafkaConnection>,
    /// A query that names no location gets `ROOT/NAMESPACE/NAME`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint_root: Option<String>,
    /// For the store at that root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint_options: Option<BTreeMap<String, TextOrSecret>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_pull_secrets: Option<Vec<LocalObjectReference>>,
}

impl Defaults {
    pub const KEYS: [&str; 3] = ["checkpointRoot", "queryDefaults", "namespaceDefaults"];

    pub fn of(&self, namespace: &str) -> QueryDefaults {
        let own = (self.namespace_defaults.get(namespace).cloned()).unwrap_or_default();
        own.or(self.of_all())
    }

    fn of_all(&self) -> QueryDefaults {
        self.query_defaults.clone().or(QueryDefaults {
            checkpoint_root: Some(self.checkpoint_root.clone()).filter(|it| !it.is_empty()),
            ..QueryDefaults::default()
        })
    }

    /// What is wrong with them, at the fields of their own file. No message repeats a credential.
    pub fn check(&self) -> Vec<ValidationError> {
        let root = &self.checkpoint_root;
        let cause = rtq_plan::check_checkpoint_root(root).err();
        let mut errors = Vec::from_iter(
            (cause.filter(|_| !root.is_empty()))
                .map(|it| ValidationError::new(rtq_codes::INVALID_DEFAULTS, "checkpointRoot", it)),
        );
        let has_root = self.of_all().checkpoint_root.is_some();
        let is_used_below =
            (self.namespace_defaults.values()).any(|it| it.checkpoint_root.is_some());
        errors.extend((self.query_defaults).check("queryDefaults", has_root || is_used_below));
        for (namespace, defaults) in &self.namespace_defaults {
            errors.extend(defaults.check(&format!("namespaceDefaults.{namespace}"), has_root));
        }
        errors
    }
}

impl QueryDefaults {
    fn or(self, other: Self) -> Self {
        Self {
            kafka: self.kafka.or(other.kafka),
            checkpoint_root: self.checkpoint_root.or(other.checkpoint_root),
            checkpoint_options: self.checkpoint_options.or(other.checkpoint_options),
            image_pull_secrets: self.image_pull_secrets.or(other.image_pull_secrets),
        }
    }

    /// Validates a query that has nothing else, so that the rules are those of a manifest.
    fn check(&self, path: &str, has_outer_root: bool) -> Vec<ValidationError> {
        let spec = json!({
            "kafka": self.kafka.as_ref().map_or(json!({"bootstrapServers": "kafka"}), |it| json!(it)),
            "sources": [{"name": "s", "kafka": {"subscribe": "s"}}],
            "sink": {"console": {}},
            "checkpointLocation": self.checkpoint_root.as_deref().unwrap_or("s3://root"),
            "checkpoint": {"options": self.checkpoint_options.clone().unwrap_or_default()},
        });
        let spec = RealTimeQuerySpec::deserialize(spec).expect("it has a spec's shape");
        let mut errors = rtq_plan::validate(&spec, rtq_plan::Mode::Cluster).errors;
        let names = [
            ("spec.sources[0].kafka", "kafka"),
            ("spec.kafka", "kafka"),
            ("spec.checkpointLocation", "checkpointRoot"),
            ("spec.checkpoint.options", "checkpointOptions"),
        ];
        for error in &mut errors {
            if error.field == "spec.sources[0].kafka.bootstrapServers" {
                error.message = "Name the brokers that this connection is for.".to_owned();
            }
            let rename = |(theirs, ours)| {
                Some(format!(
                    "{path}.{ours}{}",
                    error.field.strip_prefix(theirs)?
                ))
            };
            error.field = (names.into_iter().find_map(rename)).unwrap_or_else(|| path.to_owned());
        }
        let has_options = (self.checkpoint_options.as_ref()).is_some_and(|it| !it.is_empty());
        if has_options && self.checkpoint_root.is_none() && !has_outer_root {
            errors.push(ValidationError::new(
                rtq_codes::INVALID_DEFAULTS,
                format!("{path}.checkpointOptions"),
                "These are used only for locations under a `checkpointRoot`, and there is none.",
            ));
        }
        errors
    }

    /// Says of each error in what a query took from these that its author need not have written it.
    pub fn attribute(&self, errors: &mut [ValidationError]) {
        let taken = [
            ("spec.kafka", self.kafka.is_some()),
            ("spec.checkpoint.options", self.checkpoint_options.is_some()),
        ];
        for error in errors {
            let is_within =
                |(field, is_taken): &&(&str, bool)| *is_taken && error.field.starts_with(field);
            if let Some((field, _)) = taken.iter().find(is_within) {
                error.message +=
                    &format!(" The query takes `{field}` from the operator's defaults.");
            }
        }
    }
}
