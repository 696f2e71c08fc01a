//! The claims and ConfigMaps that a spec refers to, as volumes and as the paths that pods see.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rtq_api::RealTimeQuerySpec;
use serde_json::{Value, json};

const CLAIM: &str = "persistentVolumeClaim";

/// One of the operator's volumes, named `rtq-NAME`. It is mounted at
/// `/etc/rtq/NAME`, or at `/var/lib/rtq/NAME` if it is a claim.
#[derive(Clone)]
pub struct Mount {
    pub name: String,
    /// The field of a `Volume` that says what it is.
    pub kind: &'static str,
    pub source: Value,
}

impl Mount {
    pub fn new(name: &str, kind: &'static str, source: Value) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            source,
        }
    }

    pub fn path(&self) -> String {
        let folder = if self.kind == CLAIM {
            "/var/lib"
        } else {
            "/etc"
        };
        format!("{folder}/rtq/{}", self.name)
    }
}

#[derive(Default)]
pub struct Mounts {
    pub volumes: Vec<Mount>,
    pub checkpoint_location: String,
    pub reset_location: Option<String>,
    pub table_files: BTreeMap<String, PathBuf>,
}

impl Mounts {
    pub fn of(spec: &RealTimeQuerySpec) -> Self {
        let mut mounts = Self::default();
        mounts.checkpoint_location =
            mounts.locate(spec.checkpoint_location.as_deref().unwrap_or_default());
        let reset_location = spec
            .reset
            .as_ref()
            .and_then(|reset| reset.from_location.as_deref());
        mounts.reset_location = reset_location.map(|location| mounts.locate(location));
        for (index, table) in spec.tables.iter().enumerate() {
            let Some(reference) = &table.config_map_key_ref else {
                continue;
            };
            // Optional, so that the pod starts and can name a missing table, instead of hanging.
            let source = json!({
                "name": reference.name,
                "items": [{"key": reference.key, "path": reference.key}],
                "optional": true,
            });
            let mount = Mount::new(&format!("table-{index}"), "configMap", source);
            mounts.table_files.insert(
                table.name.clone(),
                PathBuf::from(mount.path()).join(&reference.key),
            );
            mounts.volumes.push(mount);
        }
        mounts
    }

    /// The location as a pod sees it. A claim is mounted once, as a pod that has it twice can't start.
    fn locate(&mut self, location: &str) -> String {
        let Some(rest) = location.strip_prefix("pvc://") else {
            return location.to_owned();
        };
        let (claim, path) = rest.split_once('/').unwrap_or((rest, ""));
        let source = json!({"claimName": claim});
        let index = self
            .volumes
            .iter()
            .position(|mount| mount.source == source)
            .unwrap_or_else(|| {
                let index = self.volumes.len();
                self.volumes
                    .push(Mount::new(&format!("claim-{index}"), CLAIM, source));
                index
            });
        format!("file://{}/{path}", self.volumes[index].path())
    }
}
