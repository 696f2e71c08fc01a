//! The cluster's nodes, and what they imply for every query's placement.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use futures::StreamExt;
use k8s_openapi::api::core::v1::{Node, NodeStatus};
use kube::runtime::reflector::{ObjectRef, Store};
use kube::runtime::watcher;
use kube::{Api, Client, ResourceExt};
use parking_lot::Mutex;
use rtq_api::SpotLabel;
use tokio::sync::broadcast;

use crate::Settings;
use crate::cache::{self, Changes};
use crate::observed::NodeState;
use crate::placement::{Placement, ZONE, detect_spot_labels};

/// How many changes are announced together, and how many announcements a subscriber may lag by.
const BATCH: usize = 256;

pub struct Nodes {
    pub store: Store<Node>,
    configured_spot: Vec<SpotLabel>,
    ignores_zones: bool,
    /// Worked out once after each change, as that reads every node.
    placement: Arc<Mutex<Option<Placement>>>,
    changed: broadcast::Sender<Arc<HashSet<String>>>,
}

impl Nodes {
    pub fn new(store: Store<Node>, settings: &Settings) -> Self {
        Self {
            store,
            configured_spot: settings.spot_labels.clone(),
            ignores_zones: settings.no_zone_affinity,
            placement: Arc::default(),
            changed: broadcast::Sender::new(BATCH),
        }
    }

    pub fn watch(client: &Client, settings: &Settings) -> (Self, Changes<Node>) {
        let placement = Arc::new(Mutex::new(None));
        let stale = placement.clone();
        let (store, changes) = cache::watch(
            Api::all(client.clone()),
            watcher::Config::default(),
            trim,
            move |_| *stale.lock() = None,
        );
        let nodes = Self {
            placement,
            ..Self::new(store, settings)
        };
        (nodes, changes)
    }

    /// The names of nodes whose readiness, drain or labels have changed.
    pub fn subscribe(&self) -> broadcast::Receiver<Arc<HashSet<String>>> {
        self.changed.subscribe()
    }

    /// Drives the watch. Most changes are a kubelet's routine updates, which are not announced.
    pub async fn announce(&self, changes: Changes<Node>) {
        let (hasher, mut known) = (RandomState::new(), HashMap::new());
        let mut batches = changes.ready_chunks(BATCH);
        while let Some(batch) = batches.next().await {
            let mut names: HashSet<_> = batch.iter().flatten().map(|it| it.name_any()).collect();
            names.retain(|name| match self.store.get(&ObjectRef::new(name)) {
                Some(node) => {
                    let state = NodeState::read(&node, |_| false);
                    let hash = hasher.hash_one((state.is_down, state.is_draining, node.labels()));
                    known.insert(name.clone(), hash) != Some(hash)
                }
                None => known.remove(name).is_some(),
            });
            if !names.is_empty() {
                // Before the first subscriber, no query has been reconciled.
                let _ = self.changed.send(Arc::new(names));
            }
        }
    }

    pub fn placement(&self) -> Placement {
        let work_out = || {
            let nodes = self.store.state();
            let mut labels = nodes.iter().map(|node| node.labels());
            Placement {
                spot: match self.configured_spot.as_slice() {
                    [] => detect_spot_labels(labels.clone()),
                    configured => configured.to_vec(),
                },
                has_zones: !self.ignores_zones && labels.any(|labels| labels.contains_key(ZONE)),
                ..Placement::default()
            }
        };
        self.placement.lock().get_or_insert_with(work_out).clone()
    }

    pub fn state(&self, name: &str, placement: &Placement) -> NodeState {
        match self.store.get(&ObjectRef::new(name)) {
            Some(node) => NodeState::read(&node, |labels| placement.is_spot(labels)),
            None => NodeState {
                name: name.to_owned(),
                ..NodeState::default()
            },
        }
    }
}

fn trim(node: &mut Node) {
    node.metadata.annotations = None;
    node.status = node.status.take().map(|status| NodeStatus {
        conditions: (status.conditions).map(|all| {
            all.iter()
                .filter(|it| it.type_ == "Ready")
                .cloned()
                .collect()
        }),
        ..NodeStatus::default()
    });
}
