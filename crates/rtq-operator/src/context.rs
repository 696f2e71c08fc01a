//! What reconciles share: the clients, the caches, and an entry for each query.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::channel::mpsc;
use futures::{FutureExt, StreamExt, stream};
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::apps::v1::ControllerRevision;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::runtime::controller::trigger_self;
use kube::runtime::reflector::{ObjectRef, Store};
use kube::runtime::watcher;
use kube::{Api, Client, Resource, ResourceExt};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::Settings;
use crate::cache::{self, ChildCache, Triggers};
use crate::checker::{Check, Checker};
use crate::interval::SharedInterval;
use crate::nodes::Nodes;
use crate::observe::Children;
use crate::poll::{Poller, Pollers, heartbeat};
use crate::query::{Query, StoredQuery};
use crate::runtime::QueryRuntimeState;

/// Each call in flight takes a connection to the API server, and its buffers.
const CONCURRENT_ACTIONS: usize = 16;
const CONCURRENT_STATUS_WRITES: usize = 16;
const REQUEUE_INTERVAL: Duration = Duration::from_secs(1);
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

/// What the reconciles of all namespaces share.
pub struct Context {
    pub client: Client,
    pub pollers: Arc<Pollers>,
    pub requeue_interval: SharedInterval,
    pub checker: Checker,
    pub settings: Settings,
    pub nodes: Nodes,
    /// Apart from `status_permits`, so that slow admission of pods delays no status.
    pub action_permits: Semaphore,
    pub status_permits: Semaphore,
}

impl Context {
    pub fn new(client: Client, settings: Settings, nodes: Nodes) -> reqwest::Result<Self> {
        let leases = client.clone();
        let read_lease = move |node| heartbeat::renewal(leases.clone(), node).boxed();
        Ok(Self {
            client,
            pollers: Pollers::new(Box::new(read_lease))?,
            requeue_interval: SharedInterval::at_least(REQUEUE_INTERVAL),
            checker: Checker::new(settings.program.clone()),
            settings,
            nodes,
            action_permits: Semaphore::new(CONCURRENT_ACTIONS),
            status_permits: Semaphore::new(CONCURRENT_STATUS_WRITES),
        })
    }
}

/// One query's state, and the tasks that work for it. Dropping it ends them.
pub struct QueryEntry {
    pub runtime: QueryRuntimeState,
    pub poller: Poller,
    /// The last check, so that a spec is validated once and not at every reconcile.
    pub check: Option<Check>,
    pub requeue_interval: Option<SharedInterval>,
}

type SharedEntry = Arc<tokio::sync::Mutex<QueryEntry>>;

/// The caches of one namespace, or of all together.
pub struct Scope {
    pub queries: Store<StoredQuery>,
    pods: ChildCache<Pod>,
    revisions: ChildCache<ControllerRevision>,
    budgets: ChildCache<PodDisruptionBudget>,
    /// If the operator is to make them.
    pub policies: Option<ChildCache<NetworkPolicy>>,
    /// With the UID, as a query may be deleted and made again between two reconciles.
    entries: Mutex<HashMap<ObjectRef<StoredQuery>, (String, SharedEntry)>>,
    requests: mpsc::UnboundedSender<ObjectRef<StoredQuery>>,
}

impl Scope {
    pub fn watch(context: &Context, namespace: Option<&str>) -> (Self, Triggers) {
        let client = &context.client;
        let everything = watcher::Config::default();
        let (queries, changes) = cache::watch(api(client, namespace), everything, |_| (), |_| ());
        let (pods, by_pods) = ChildCache::watch(api(client, namespace), cache::trim_pod);
        let (revisions, by_revisions) = ChildCache::watch(api(client, namespace), |_| ());
        let (budgets, by_budgets) =
            ChildCache::<PodDisruptionBudget>::watch(api(client, namespace), |it| it.status = None);
        let (policies, by_policies) = (context.settings.http_peers.as_ref())
            .map(|_| {
                ChildCache::<NetworkPolicy>::watch(api(client, namespace), |it| it.spec = None)
            })
            .unzip();
        let by_queries = trigger_self::<StoredQuery, _>(changes, ()).boxed();
        let (requests, requested) = mpsc::unbounded::<ObjectRef<StoredQuery>>();
        let by_tasks = requested.map(|query| Ok(query.into())).boxed();
        let triggers = [by_queries, by_pods, by_revisions, by_budgets, by_tasks].into_iter();
        let scope = Self {
            queries,
            pods,
            revisions,
            budgets,
            policies,
            entries: Mutex::default(),
            requests,
        };
        (
            scope,
            stream::select_all(triggers.chain(by_policies)).boxed(),
        )
    }

    pub async fn filled(&self, nodes: &Nodes) {
        // These fail only once the watches are dropped, which ends the operator.
        let _ = self.pods.store.wait_until_ready().await;
        let _ = self.revisions.store.wait_until_ready().await;
        let _ = self.budgets.store.wait_until_ready().await;
        let _ = nodes.store.wait_until_ready().await;
        if let Some(policies) = &self.policies {
            let _ = policies.store.wait_until_ready().await;
        }
    }

    pub fn children(&self, query: &Query) -> Children {
        Children {
            pods: self.pods.of(query),
            revisions: self.revisions.of(query),
            budget: self.budgets.of(query).pop(),
        }
    }

    pub fn entry(&self, query: &Query, context: &Context) -> SharedEntry {
        let (uid, mut entries) = (query.id().uid, self.entries.lock());
        if let Some((_, entry)) = entries.get(&query.reference()).filter(|it| it.0 == uid) {
            return entry.clone();
        }
        let entry = Arc::new(tokio::sync::Mutex::new(QueryEntry {
            runtime: QueryRuntimeState::default(),
            poller: context.pollers.start(self.trigger(query)),
            check: None,
            requeue_interval: None,
        }));
        entries.insert(query.reference(), (uid, entry.clone()));
        entry
    }

    pub fn forget(&self, query: &ObjectRef<StoredQuery>) {
        self.entries.lock().remove(query);
    }

    /// A function that asks for a reconcile of the query.
    pub fn trigger(&self, query: &Query) -> impl Fn() + Send + use<> {
        let (requests, query) = (self.requests.clone(), query.reference());
        // This fails only while the operator stops.
        move || drop(requests.unbounded_send(query.clone()))
    }

    /// Asks for a reconcile of each query that has a pod on a node that changes.
    pub async fn follow_nodes(&self, nodes: &Nodes) {
        let mut changes = nodes.subscribe();
        loop {
            // A receiver that has fallen behind doesn't know which have changed.
            let changed = changes.recv().await.ok();
            let is_affected = |pod: &Arc<Pod>| {
                let node = pod.spec.as_ref().and_then(|it| it.node_name.as_ref());
                node.is_some_and(|node| changed.as_ref().is_none_or(|it| it.contains(node)))
            };
            let pods = self.pods.store.state().into_iter().filter(is_affected);
            for query in HashSet::<_>::from_iter(pods.filter_map(cache::owner)) {
                let _ = self.requests.unbounded_send(query);
            }
        }
    }

    /// A deletion during a gap in a watch has no event, so what it leaves is swept out.
    pub async fn sweep(&self) {
        loop {
            tokio::time::sleep(SWEEP_INTERVAL).await;
            let queries = self.queries.state();
            let alive: HashSet<_> = queries.iter().filter_map(|query| query.uid()).collect();
            self.entries
                .lock()
                .retain(|_, (uid, _)| alive.contains(uid));
            self.pods.sweep();
            self.revisions.sweep();
            self.budgets.sweep();
            self.policies.iter().for_each(ChildCache::sweep);
        }
    }
}

fn api<K>(client: &Client, namespace: Option<&str>) -> Api<K>
where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
{
    match namespace {
        Some(namespace) => Api::namespaced(client.clone(), namespace),
        None => Api::all(client.clone()),
    }
}
