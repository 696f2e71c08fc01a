//! Carrying out decisions: every write to the API server is here.

use std::fmt::Debug;

use futures::future::try_join_all;
use jiff::Timestamp;
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::apps::v1::ControllerRevision;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams};
use kube::{Api, Client, Resource, ResourceExt};
use rtq_api::RealTimeQueryStatus;
use rtq_api::worker::{Roster, TLS_NAME};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::decide::{Action, MoveCause};
use crate::observed::Observed;
use crate::placement::Placement;
use crate::query::{Query, StoredQuery};
use crate::run::Run;
use crate::status::events::{self, Event};
use crate::{Settings, build, names, refusal, run_log};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Admission, a quota or validation said no, which is for the query's owner to mend.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Api(#[from] kube::Error),
    #[error("could not make the workers' certificate: {0}")]
    Certificate(#[from] rcgen::Error),
}

trait Child:
    Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + DeserializeOwned
{
}
impl<
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + DeserializeOwned,
> Child for K
{
}

/// Writes on behalf of one query.
pub struct Writer<'a> {
    pub client: &'a Client,
    pub settings: &'a Settings,
    pub query: &'a Query,
}

impl Writer<'_> {
    pub async fn apply(
        &self,
        action: &Action,
        observed: &Observed,
        placement: &Placement,
    ) -> Result<(), Error> {
        let owner = self.query.id();
        match action {
            Action::StartPreflight { checked, attempt } => {
                let (pod, config) = build::preflight_pod(
                    self.query,
                    checked,
                    *attempt,
                    self.settings,
                    placement,
                    observed.now,
                );
                if let Some(uid) = self.create(&pod).await? {
                    let config_map =
                        build::config_map::<Pod>(&owner, &pod.name_any(), &uid, &config);
                    if let Err(error) = self.create(&config_map).await {
                        self.delete::<Pod>(&pod.name_any()).await?;
                        return Err(error);
                    }
                }
            }
            Action::CreateRevision { checked, facts } => {
                let plan = checked.plan.clone().unwrap_or_default();
                let revision = build::revision(self.query, checked, &plan, facts, self.settings);
                self.create(&build::controller_revision(&owner, &revision))
                    .await?;
            }
            Action::DeleteRevision { name } => self.delete::<ControllerRevision>(name).await?,
            Action::MarkRevision { name, health } => {
                let annotations = json!({names::HEALTH: json!(health).to_string()});
                self.annotate::<ControllerRevision>(name, &annotations)
                    .await?
            }
            Action::MarkBlocked { name, since } => {
                self.annotate::<ControllerRevision>(name, &json!({names::BLOCKED_SINCE: since}))
                    .await?
            }
            Action::MarkRun { name, run } => self.mark_run(name, (**run).clone(), observed).await?,
            Action::CreateWorkers {
                revision, indexes, ..
            } => {
                self.create_workers(revision, indexes, observed, placement)
                    .await?
            }
            Action::WriteRoster {
                pods,
                roster,
                restart_token,
            } => {
                self.write_roster(pods, roster, restart_token.as_deref(), observed.now)
                    .await?;
            }
            Action::DeletePod { name } => self.delete::<Pod>(name).await?,
            Action::Replace { name, why, .. } => {
                self.delete::<Pod>(name).await?;
                let note = format!("Replacing worker {name}, which {why}.");
                self.record(&Event::warning("WorkerLost", note)).await;
            }
            Action::Move { name, cause } => {
                self.delete::<Pod>(name).await?;
                let note = match cause {
                    MoveCause::Drain { node } => format!(
                        "Moving worker {name} at a checkpoint, as its node, {node}, is being drained."
                    ),
                    MoveCause::Crash => format!(
                        "Moving worker {name} to a new pod at a checkpoint, as the kubelet would delay the restart after another crash."
                    ),
                };
                self.record(&Event::normal("WorkerMoved", note)).await;
            }
            Action::SetBudget {
                workers: Some(count),
            } => {
                let budget = build::budget(&owner, *count);
                let params = PatchParams::apply(names::MANAGER).force();
                let (api, name) = (self.api::<PodDisruptionBudget>(), budget.name_any());
                let applied = api.patch(&name, &params, &Patch::Apply(&budget)).await;
                applied.map_err(|error| refused(error, &budget))?;
            }
            Action::SetBudget { workers: None } => {
                self.delete::<PodDisruptionBudget>(&build::budget_name(&owner))
                    .await?
            }
            Action::AnnounceStop { why } => {
                let note = format!("Stopping the workers at a last checkpoint, as {why}.");
                self.record(&Event::normal("Stopping", note)).await;
            }
        }
        Ok(())
    }

    /// Returns false if the query has changed since it was read, which brings another reconcile.
    pub async fn write_status(&self, status: &RealTimeQueryStatus) -> Result<bool, Error> {
        let name = self.query.name_any();
        let body = json!({
            "apiVersion": Query::api_version(&()),
            "kind": Query::kind(&()),
            "metadata": {"name": name, "resourceVersion": self.query.resource_version()},
            "status": status,
        });
        match self
            .api::<StoredQuery>()
            .replace_subresource("status", &name, &post_params(), &body)
            .await
        {
            Ok(_) => Ok(true),
            Err(kube::Error::Api(refusal)) if refusal.is_conflict() || refusal.is_not_found() => {
                Ok(false)
            }
            Err(error) => Err(error.into()),
        }
    }

    pub async fn write_policy(&self, policy: &NetworkPolicy) -> Result<(), Error> {
        let params = PatchParams::apply(names::MANAGER).force();
        self.api::<NetworkPolicy>()
            .patch(&policy.name_any(), &params, &Patch::Apply(policy))
            .await?;
        Ok(())
    }

    pub async fn record(&self, event: &Event) {
        tracing::info!(reason = event.reason, "{}", event.note);
        let object = events::to_object(self.query, event, Timestamp::now());
        if let Err(error) = self.create(&object).await {
            tracing::warn!(%error, "could not record an event");
        }
    }

    /// The record of a run's end takes the end of its log along, as its pods are deleted next.
    async fn mark_run(&self, name: &str, mut run: Run, observed: &Observed) -> Result<(), Error> {
        let workers = observed.workers.iter().filter(|it| it.is_in(&run));
        let first = workers.min_by_key(|it| (it.pod.deleted_by.is_some(), it.index));
        if let Some(worker) = first.filter(|_| run.ended().is_some() && run.log.is_empty()) {
            run.log = run_log::read(&self.api(), &worker.pod.name).await;
        }
        let annotations = json!({names::RUN: json!(run).to_string()});
        self.annotate::<ControllerRevision>(name, &annotations)
            .await
    }

    async fn create_workers(
        &self,
        revision: &str,
        indexes: &[u32],
        observed: &Observed,
        placement: &Placement,
    ) -> Result<(), Error> {
        let (owner, Some(stored)) = (self.query.id(), observed.revision(revision)) else {
            return Ok(());
        };
        // These two can't be read, so the only way to know that they exist is to create them.
        let key = rcgen::generate_simple_self_signed([TLS_NAME.to_owned()])?;
        let secret = build::tls_secret(&owner, key.cert.pem(), key.signing_key.serialize_pem());
        let config = build::config_map::<ControllerRevision>(
            &owner,
            &stored.name,
            &stored.uid,
            &stored.revision.config,
        );
        let (secret, config) = futures::join!(self.create(&secret), self.create(&config));
        // A full quota refuses them even when they exist, which must not keep a lost worker from being replaced.
        if observed.workers_of(&stored.revision).next().is_none() {
            secret.and(config)?;
        }
        for index in indexes {
            self.create(&build::worker_pod(
                &owner,
                &stored.revision,
                *index,
                placement,
                observed.now,
            ))
            .await?;
        }
        Ok(())
    }

    async fn write_roster(
        &self,
        pods: &[String],
        roster: &Roster,
        restart_token: Option<&str>,
        now: Timestamp,
    ) -> Result<(), Error> {
        let annotations = json!({
            names::ROSTER: json!(roster).to_string(),
            names::RESTART: restart_token,
            names::STOP_REQUESTED_AT: roster.stop.then_some(now),
        });
        try_join_all(
            pods.iter()
                .map(|name| self.annotate::<Pod>(name, &annotations)),
        )
        .await?;
        Ok(())
    }

    async fn annotate<K: Child>(&self, name: &str, annotations: &Value) -> Result<(), Error> {
        let patch = Patch::Merge(json!({"metadata": {"annotations": annotations}}));
        let params = PatchParams {
            field_manager: Some(names::MANAGER.to_owned()),
            ..PatchParams::default()
        };
        unless_gone(self.api::<K>().patch(name, &params, &patch).await)
    }

    /// Returns the new object's UID, or nothing if it was there already.
    async fn create<K: Child + Serialize>(&self, object: &K) -> Result<Option<String>, Error> {
        match self.api::<K>().create(&post_params(), object).await {
            Ok(created) => Ok(created.uid()),
            Err(kube::Error::Api(refusal)) if refusal.is_already_exists() => Ok(None),
            Err(error) => Err(refused(error, object)),
        }
    }

    async fn delete<K: Child>(&self, name: &str) -> Result<(), Error> {
        unless_gone(
            self.api::<K>()
                .delete(name, &DeleteParams::background())
                .await,
        )
    }

    fn api<K: Child>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.query.id().namespace)
    }
}

/// Tells a refusal to write `object` from other errors.
fn refused<K: Child>(error: kube::Error, object: &K) -> Error {
    let kube::Error::Api(answer) = &error else {
        return error.into();
    };
    refusal::explain(answer, &K::kind(&()), &object.name_any()).map_or(error.into(), Error::Refused)
}

fn post_params() -> PostParams {
    PostParams {
        field_manager: Some(names::MANAGER.to_owned()),
        dry_run: false,
    }
}

fn unless_gone<T>(result: kube::Result<T>) -> Result<(), Error> {
    match result {
        Err(kube::Error::Api(refusal)) if refusal.is_not_found() => Ok(()),
        result => Ok(result.map(drop)?),
    }
}
