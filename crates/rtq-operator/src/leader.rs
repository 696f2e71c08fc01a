//! Leader election, so that only one of the operator's replicas acts.
//!
//! `LeaseManager` takes and renews the Lease, but sleeps through a release and never gives up on an
//! API server that is silent. So the Lease is watched as well.

use std::str::FromStr;
use std::time::Duration;

use futures::stream::BoxStream;
use futures::{StreamExt, future};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client};
use kube_lease_manager::{LeaseManager, LeaseManagerBuilder, LeaseManagerError};
use tokio::time::{sleep, timeout};

use crate::names;

/// Others wait this long after the last renewal.
const LEASE_SECONDS: u64 = 10;
const RENEW_SECONDS: u64 = 2;
/// The leader acts for this long after it. The rest allows for calls in flight, and for clocks.
const RENEW_DEADLINE: SignedDuration = SignedDuration::from_secs(8);
const RETRY: Duration = Duration::from_secs(1);
const RELEASE_DEADLINE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub struct LeaseName {
    namespace: String,
    name: String,
}

/// Reads `NAMESPACE/NAME`.
impl FromStr for LeaseName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (namespace, name) = text.split_once('/').ok_or("expected NAMESPACE/NAME")?;
        Ok(Self {
            namespace: names::checked(namespace)?,
            name: names::checked(name)?,
        })
    }
}

pub struct Leadership {
    manager: LeaseManager,
    identity: String,
    changes: BoxStream<'static, LeaseSpec>,
    renew_deadline: Timestamp,
}

impl Leadership {
    /// Waits for as long as another replica leads.
    pub async fn acquire(client: &Client, lease: &LeaseName) -> Self {
        // With the suffix, a restarted container is not taken for the one that held the Lease.
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| names::MANAGER.to_owned());
        let identity = format!("{host}_{:08x}", rand::random::<u32>());
        tracing::info!(identity, "waiting to become the leader");
        let mut changes = watch(client, lease);
        loop {
            let mut releases =
                (changes.by_ref()).filter(|it| future::ready(it.holder_identity.is_none()));
            let outcome = tokio::select! {
                outcome = take_lease(client, lease, &identity) => outcome,
                _ = releases.next() => continue,
            };
            match outcome {
                Ok(manager) => {
                    tracing::info!(identity, "became the leader");
                    return Self {
                        manager,
                        identity,
                        changes,
                        renew_deadline: Timestamp::now() + RENEW_DEADLINE,
                    };
                }
                Err(error) => tracing::warn!(%error, "could not ask for the Lease"),
            }
            sleep(RETRY).await;
        }
    }

    /// Renews the Lease. Returns as soon as another replica has it, or soon might.
    pub async fn hold(&mut self) {
        let renew = async {
            // It answers only with a change, which is that the Lease has gone to another.
            while let Err(error) = self.manager.changed().await {
                tracing::warn!(%error, "could not renew the Lease");
                sleep(RETRY).await;
            }
        };
        let expiry = async {
            let mut has_seen_ours = false;
            while let Ok(left) = Timestamp::now()
                .duration_until(self.renew_deadline)
                .try_into()
                && let Ok(Some(lease)) = timeout(left, self.changes.next()).await
            {
                if lease.holder_identity.as_ref() == Some(&self.identity) {
                    has_seen_ours = true;
                    // That is our own clock's reading, however late the watch brings it.
                    self.renew_deadline =
                        lease.renew_time.map_or(Timestamp::MIN, |it| it.0) + RENEW_DEADLINE;
                } else if has_seen_ours {
                    break;
                }
            }
        };
        tokio::select! {
            biased;
            () = expiry => {}
            () = renew => {}
        }
    }

    /// Lets a standby take over without waiting for the Lease to lapse.
    pub async fn release(self) {
        match timeout(RELEASE_DEADLINE, self.manager.release()).await {
            Ok(Ok(())) => tracing::info!("released the Lease"),
            Ok(Err(error)) => tracing::warn!(%error, "could not release the Lease"),
            Err(_) => tracing::warn!("could not release the Lease in time"),
        }
    }
}

async fn take_lease(
    client: &Client,
    lease: &LeaseName,
    identity: &str,
) -> Result<LeaseManager, LeaseManagerError> {
    let manager = LeaseManagerBuilder::new(client.clone(), &lease.name)
        .with_namespace(&lease.namespace)
        .with_identity(identity)
        // Candidates that apply at once conflict only if their field managers differ.
        .with_field_manager(identity)
        .with_duration(LEASE_SECONDS)
        .with_grace(LEASE_SECONDS - RENEW_SECONDS)
        .build()
        .await?;
    while !manager.changed().await? {}
    Ok(manager)
}

fn watch(client: &Client, lease: &LeaseName) -> BoxStream<'static, LeaseSpec> {
    let api = Api::<Lease>::namespaced(client.clone(), &lease.namespace);
    watcher::watch_object(api, &lease.name)
        .default_backoff()
        .filter_map(|change| {
            let change =
                change.inspect_err(|error| tracing::warn!(%error, "could not watch the Lease"));
            // A deleted Lease has no holder.
            future::ready(
                change
                    .ok()
                    .map(|it| it.and_then(|it| it.spec).unwrap_or_default()),
            )
        })
        .boxed()
}
