//! Watches and their caches, which keep only what reconciles read.

use std::collections::{HashMap, HashSet};
use std::fmt::Debug;
use std::sync::Arc;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::{Pod, PodSpec};
use kube::runtime::controller::{ReconcileRequest, trigger_with};
use kube::runtime::reflector::{self, ObjectRef, Store};
use kube::runtime::watcher::Event;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Resource, ResourceExt};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use crate::names;
use crate::query::{Query, StoredQuery};

/// A page of a list is in memory whole and untrimmed.
const PAGE_SIZE: u32 = 100;

pub trait Watched:
    Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static
{
}
impl<K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static>
    Watched for K
{
}

/// It fills its cache as it is read.
pub type Changes<K> = BoxStream<'static, watcher::Result<Arc<K>>>;
pub type Triggers = BoxStream<'static, watcher::Result<ReconcileRequest<StoredQuery>>>;

/// A cache of `K`. `note` is shown each object that has changed, before anything can read the cache.
pub fn watch<K: Watched>(
    api: Api<K>,
    config: watcher::Config,
    trim: fn(&mut K),
    note: impl Fn(&K) + Send + 'static,
) -> (Store<K>, Changes<K>) {
    let (store, writer) = reflector::store();
    let cache = store.clone();
    let changes = watcher(api, config.page_size(PAGE_SIZE))
        .default_backoff()
        .modify(move |object| {
            object.meta_mut().managed_fields = None;
            trim(object);
        })
        .reflect(writer)
        // A list's objects reach the cache only when it is complete, so they are announced then.
        .map_ok(move |event| match event {
            Event::Apply(object) | Event::Delete(object) => vec![Arc::new(object)],
            Event::InitDone => cache.state(),
            Event::Init | Event::InitApply(_) => Vec::new(),
        })
        .inspect_ok(move |objects| objects.iter().for_each(|object| note(object)))
        .map_ok(|objects| stream::iter(objects).map(Ok))
        .try_flatten()
        .inspect_err(|error| tracing::warn!(kind = %K::kind(&()), %error, "a watch failed, and will be tried again"));
    (store, changes.boxed())
}

/// Queries' children of one kind. Finding one query's takes no longer when there are many queries.
pub struct ChildCache<K: Watched> {
    pub store: Store<K>,
    /// By the owner's UID. It may still list a child that has gone, or was orphaned.
    index: Arc<Mutex<HashMap<String, HashSet<ObjectRef<K>>>>>,
}

impl<K: Watched> ChildCache<K> {
    /// Each change asks for a reconcile of the child's owner.
    pub fn watch(api: Api<K>, trim: fn(&mut K)) -> (Self, Triggers) {
        let ours = format!("{}={}", names::MANAGED_BY, names::MANAGER);
        let index = Arc::<Mutex<HashMap<String, HashSet<ObjectRef<K>>>>>::default();
        let writer = index.clone();
        let note = move |child: &K| {
            for owner in child.owner_references() {
                let mut index = writer.lock();
                let siblings = index.entry(owner.uid.clone()).or_default();
                siblings.insert(ObjectRef::from_obj(child));
            }
        };
        let (store, changes) = watch(api, watcher::Config::default().labels(&ours), trim, note);
        (Self { store, index }, trigger_with(changes, owner).boxed())
    }

    pub fn of(&self, query: &Query) -> Vec<Arc<K>> {
        let mut children = Vec::new();
        if let Some(listed) = self.index.lock().get_mut(&query.id().uid) {
            listed.retain(|reference| {
                let child = self.store.get(reference).filter(|it| query.owns(&**it));
                child.map(|child| children.push(child)).is_some()
            });
        }
        children
    }

    /// Drops from the index the children that are gone, whose owners may never ask again.
    pub fn sweep(&self) {
        self.index.lock().retain(|_, listed| {
            listed.retain(|reference| self.store.get(reference).is_some());
            !listed.is_empty()
        });
    }
}

pub fn owner<K: Resource>(child: Arc<K>) -> Option<ObjectRef<StoredQuery>> {
    let namespace = child.meta().namespace.as_deref();
    child
        .owner_references()
        .iter()
        .find_map(|owner| ObjectRef::from_owner_ref(namespace, owner, ()))
}

pub fn trim_pod(pod: &mut Pod) {
    let is_ours = |key: &String, _: &mut String| key.starts_with(names::KEY_PREFIX);
    pod.labels_mut().retain(is_ours);
    pod.annotations_mut().retain(is_ours);
    pod.spec = pod.spec.take().map(|spec| PodSpec {
        node_name: spec.node_name,
        node_selector: spec.node_selector,
        tolerations: spec.tolerations,
        ..PodSpec::default()
    });
    if let Some(status) = &mut pod.status {
        status.init_container_statuses = None;
        if let Some(conditions) = &mut status.conditions {
            conditions.retain(|it| !matches!(&*it.type_, "Initialized" | "ContainersReady"));
            conditions.shrink_to_fit();
        }
        if let Some(containers) = &mut status.container_statuses {
            containers.retain(|it| it.name == names::CONTAINER);
            containers.shrink_to_fit();
            for container in containers {
                container.allocated_resources = None;
                container.resources = None;
                container.volume_mounts = None;
            }
        }
    }
}
