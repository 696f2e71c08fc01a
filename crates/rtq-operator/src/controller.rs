//! Starting and stopping, and the queue of reconciles for each watched namespace.

use std::collections::BTreeSet;
use std::pin::pin;
use std::sync::Arc;

use futures::future::join_all;
use futures::{FutureExt, StreamExt};
use kube::Client;
use kube::runtime::controller::{self, Action, applier};
use kube::runtime::reflector::ObjectRef;
use tokio::signal::unix::{SignalKind, signal};

use crate::Settings;
use crate::context::{Context, Scope};
use crate::leader::Leadership;
use crate::nodes::Nodes;
use crate::reconcile::reconcile;

/// Each holds its query decoded. Most only wait for a permit to call the API server.
const CONCURRENT_RECONCILES: u16 = 128;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not connect to Kubernetes; set KUBECONFIG, or run in a cluster: {0}")]
    // Not its source, as its text already holds every cause.
    Kubernetes(kube::Error),
    #[error("could not set up the client that polls workers")]
    Http(#[from] reqwest::Error),
    #[error("could not listen for signals")]
    Signal(#[from] std::io::Error),
    #[error("lost the Lease, so another replica may be the leader now")]
    LeaseLost,
}

/// Reconciles queries until SIGTERM or SIGINT, or until it is no longer the leader. It may stop at
/// any point, as every reconcile starts from what is in the cluster.
pub async fn run(settings: Settings) -> Result<(), Error> {
    let client = Client::try_default().await.map_err(Error::Kubernetes)?;
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    let mut leadership = None;
    let work = async {
        let Some(lease) = settings.lease.clone() else {
            return control(client, settings).await;
        };
        let leadership = leadership.insert(Leadership::acquire(&client, &lease).await);
        // Reconciles run within this future and no other task, so none outlives the Lease.
        tokio::select! {
            biased;
            () = leadership.hold() => Err(Error::LeaseLost),
            outcome = control(client, settings) => outcome,
        }
    };
    tokio::select! {
        outcome = work => outcome?,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    if let Some(leadership) = leadership {
        leadership.release().await;
    }
    Ok(())
}

async fn control(client: Client, settings: Settings) -> Result<(), Error> {
    settings.metrics.lead();
    let (nodes, node_changes) = Nodes::watch(&client, &settings);
    let context = Arc::new(Context::new(client, settings, nodes)?);
    // Each has its own watches, so one that the operator has no rights in holds up no other.
    let namespaces: BTreeSet<_> = match context.settings.namespaces.as_slice() {
        [] => [None].into(),
        listed => listed.iter().map(|it| Some(it.as_str())).collect(),
    };
    let scopes = namespaces.into_iter().map(|it| serve(&context, it));
    tokio::select! {
        _ = join_all(scopes) => {}
        () = context.nodes.announce(node_changes) => {}
    }
    Ok(())
}

async fn serve(context: &Arc<Context>, namespace: Option<&str>) {
    let (scope, triggers) = Scope::watch(context, namespace);
    let scope = Arc::new(scope);
    context.settings.metrics.export(scope.queries.clone());
    let filled = scope.filled(&context.nodes).shared();
    let reconciles = applier(
        |query, context| {
            let (filled, scope) = (filled.clone(), scope.clone());
            Box::pin(async move {
                filled.await;
                let (query, metrics) = (query.decode(), context.settings.metrics.clone());
                metrics.measure(reconcile(&query, &context, &scope)).await
            })
        },
        |_, failure, _| Action::requeue(failure.retry_after),
        context.clone(),
        scope.queries.clone(),
        triggers,
        controller::Config::default().concurrency(CONCURRENT_RECONCILES),
    );
    let reconciles = pin!(reconciles.for_each(async |result| match result {
        Ok(_) => {}
        Err(controller::Error::ObjectNotFound(query)) => {
            let query = ObjectRef::new(&query.name).within(&query.namespace.unwrap_or_default());
            // It may have been made again since.
            if scope.queries.get(&query).is_none() {
                scope.forget(&query);
            }
        }
        Err(controller::Error::ReconcilerFailed(error, query)) => {
            tracing::warn!(%query, %error, "a reconcile failed")
        }
        // The watch has logged it.
        Err(_) => {}
    }));
    tracing::info!(
        "watching RealTimeQueries in {}",
        namespace.unwrap_or("all namespaces")
    );
    tokio::select! {
            () = reconciles => {}
            () = scope.follow_nodes(&context.nodes) => {}
    () = scope.sweep() => {}
        }
}
