//! A query as the API server stores it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::{Resource, ResourceExt};
use rtq_api::worker::QueryId;
use rtq_api::{RealTimeQuery, RealTimeQueryStatus};
use serde::Deserialize;
use serde_json::Value;

use crate::names;

/// A `RealTimeQuery` whose spec is not yet decoded. One that our types can't decode then breaks no
/// watch, still gets a status, and can still be suspended.
#[derive(Clone, Debug, Default, Deserialize, Resource)]
#[resource(inherit = RealTimeQuery)]
pub struct Query {
    pub metadata: ObjectMeta,
    #[serde(default)]
    pub spec: Value,
    #[serde(default)]
    pub status: Value,
}

impl Query {
    pub fn id(&self) -> QueryId {
        QueryId {
            namespace: self.namespace().unwrap_or_default(),
            name: self.name_any(),
            uid: self.uid().unwrap_or_default(),
        }
    }

    pub fn generation(&self) -> i64 {
        self.metadata.generation.unwrap_or_default()
    }

    pub fn is_suspended(&self) -> bool {
        self.spec["suspend"] == true
    }

    pub fn restart_token(&self) -> Option<&str> {
        self.annotations().get(names::RESTART).map(String::as_str)
    }

    /// The spec without `suspend`, which changes nothing about what the workers would run.
    pub fn work(&self) -> Value {
        let mut spec = self.spec.clone();
        if let Some(fields) = spec.as_object_mut() {
            fields.shift_remove("suspend");
        }
        spec.sort_all_objects();
        spec
    }

    pub fn spec_hash(&self) -> String {
        names::digest(&[&self.work().to_string()])
    }

    /// The stored status. One that can't be decoded is as good as wiped.
    pub fn last_status(&self) -> RealTimeQueryStatus {
        RealTimeQueryStatus::deserialize(&self.status).unwrap_or_default()
    }
}
