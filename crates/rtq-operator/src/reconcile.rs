//! One reconcile: observe, decide, apply, report.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::apps::v1::ControllerRevision;
use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use kube::runtime::controller::Action as Next;
use kube::{Api, ResourceExt};

use crate::apply::{Error, Writer};
use crate::check::ValidationResult;
use crate::context::{Context, QueryEntry, Scope};
use crate::decide::{Decision, check_request, decide};
use crate::observe::{Children, observe};
use crate::observed::Observed;
use crate::placement::Placement;
use crate::poll::Targets;
use crate::query::Query;
use crate::requeue::{Requeue, requeue};
use crate::runtime::{Creation, Refusal};
use crate::status::events::status_events;
use crate::status::status;
use crate::{build, names};

#[derive(Debug, thiserror::Error)]
#[error("{error}")]
pub struct Failure {
    error: Error,
    pub retry_after: Duration,
}

pub async fn reconcile(query: &Query, context: &Context, scope: &Scope) -> Result<Next, Failure> {
    // The garbage collector removes its children.
    if query.metadata.deletion_timestamp.is_some() {
        scope.forget(&query.reference());
        return Ok(Next::await_change());
    }
    let entry = scope.entry(query, context);
    let entry = &mut *entry.lock().await;
    let outcome = (Reconcile {
        query,
        context,
        scope,
        entry,
    })
    .run()
    .await;

    // Holding the interval is what counts the query toward it.
    let interval = (entry.requeue_interval)
        .insert(context.requeue_interval.clone())
        .current();
    entry
        .requeue_interval
        .take_if(|_| !matches!(outcome, Ok(Requeue::Soon)));
    let requeue = outcome.map_err(|error| Failure {
        error,
        retry_after: entry.runtime.on_failure(),
    })?;
    entry.runtime.on_success();
    Ok(match requeue {
        Requeue::Soon => Next::requeue(interval),
        Requeue::After(wait) => Next::requeue(wait),
        Requeue::OnChange => Next::await_change(),
    })
}

struct Reconcile<'a> {
    query: &'a Query,
    context: &'a Context,
    scope: &'a Scope,
    entry: &'a mut QueryEntry,
}

impl Reconcile<'_> {
    async fn run(mut self) -> Result<Requeue, Error> {
        let (query, nodes) = (self.query, &self.context.nodes);
        let children = self.read_children().await?;
        let reports = self.entry.poller.reports();
        let observed = observe(
            query,
            &children,
            nodes,
            &reports,
            &self.entry.runtime,
            Timestamp::now(),
        );
        self.update_poller(&observed);
        if reports.awaits_first_answer(&observed) {
            return Ok(Requeue::Soon);
        }

        let validation = self.validation(&observed);
        let is_checking = self.entry.check.is_some() && validation.is_none();
        let decision = decide(query, &observed, validation.as_ref());

        let applied = self.apply(&observed, &decision).await;
        let reported = self.report(&observed, &decision).await;
        self.update_poller(&observed);
        let secured = self.apply_network_policy(&observed).await;
        applied.and(reported).and(secured)?;
        Ok(requeue(&observed, &decision, is_checking))
    }

    /// From the caches. After a write of ours they come from the API server, until the caches agree with it.
    async fn read_children(&mut self) -> Result<Children, Error> {
        let (query, client) = (self.query, &self.context.client);
        if !self.entry.runtime.is_cache_stale {
            return Ok(self.scope.children(query));
        }
        let id = query.id();
        let ours = ListParams::default().labels(&format!("{}={}", names::QUERY_UID, id.uid));
        let pods = Api::<Pod>::namespaced(client.clone(), &id.namespace);
        let revisions = Api::<ControllerRevision>::namespaced(client.clone(), &id.namespace);
        let _permit = self.context.action_permits.acquire().await;
        let (pods, revisions) = futures::try_join!(pods.list(&ours), revisions.list(&ours))?;
        let cached = self.scope.children(query);
        let live = Children {
            pods: (pods.into_iter().filter(|it| query.owns(it)))
                .map(Arc::new)
                .collect(),
            revisions: (revisions.into_iter().filter(|it| query.owns(it)))
                .map(Arc::new)
                .collect(),
            budget: cached.budget.clone(),
        };
        self.entry.runtime.is_cache_stale = !cached.matches(&live);
        Ok(live)
    }

    fn update_poller(&self, observed: &Observed) {
        let runtime = &self.entry.runtime;
        let targets = Targets::of(observed, runtime.wants_fast_polls(observed));
        (self.entry.poller).set(targets, runtime.figures_due(observed.now));
    }

    /// The result of the spec's check. One that is needed is started, and its end brings a reconcile.
    fn validation(&mut self, observed: &Observed) -> Option<ValidationResult> {
        let (query, entry) = (self.query, &mut *self.entry);
        let request = check_request(query, observed, &self.context.settings);
        let is_repeat =
            entry.check.is_none() && query.status["observedGeneration"] == query.generation();
        (entry.check).take_if(|check| Some(&check.request) != request.as_ref());
        let request = request?;
        let check = entry.check.get_or_insert_with(|| {
            entry.runtime.check_started_at = observed.now;
            (self.context.checker).start(request, is_repeat, self.scope.trigger(query))
        });
        check.result().cloned()
    }

    /// Goes on after a failure, so that a problem with an edit never keeps a worker from being replaced.
    async fn apply(&mut self, observed: &Observed, decision: &Decision) -> Result<(), Error> {
        let (writer, runtime) = (writer(self.query, self.context), &mut self.entry.runtime);
        let generation = self.query.generation();
        for event in runtime.on_decision(observed, decision) {
            writer.record(&event).await;
        }
        let is_due = |action: &_| runtime.is_due(action, generation, observed.now);
        let due = Vec::from_iter(decision.actions.iter().filter(|it| is_due(it)));
        if due.is_empty() {
            return Ok(());
        }
        let placement = Placement {
            suspect_nodes: runtime.suspect_nodes.clone(),
            ..self.context.nodes.placement()
        };
        let _permit = self.context.action_permits.acquire().await;
        runtime.is_cache_stale = true;
        let mut outcome = Ok(());
        for action in due {
            match (
                writer.apply(action, observed, &placement).await,
                Creation::of(action),
            ) {
                (Ok(()), _) => runtime.on_applied(action, observed),
                (Err(Error::Refused(message)), Some(kind)) => {
                    let time = observed.now;
                    if let Some(event) = runtime.on_refused(
                        kind,
                        Refusal {
                            generation,
                            time,
                            message,
                        },
                    ) {
                        writer.record(&event).await;
                    }
                }
                (Err(error), _) => outcome = Err(error),
            }
        }
        outcome
    }

    /// Updates the metrics, and writes status and its events if that is due.
    async fn report(&mut self, observed: &Observed, decision: &Decision) -> Result<(), Error> {
        let (writer, runtime) = (writer(self.query, self.context), &mut self.entry.runtime);
        (self.context.settings.metrics).count_restarts(self.query, observed);
        let old = self.query.last_status();
        let new = status(
            self.query,
            observed,
            decision,
            runtime.refusal(observed).as_ref(),
        );
        if !runtime.on_status(&old, &new, observed, decision) {
            return Ok(());
        }
        let _permit = self.context.status_permits.acquire().await;
        if writer.write_status(&new).await? {
            runtime.on_status_written(&old, &new, observed.now);
            for event in status_events(&old, &new) {
                writer.record(&event).await;
            }
        }
        Ok(())
    }

    /// Brings the query's NetworkPolicy in line with the operator's settings, from its first pod on.
    async fn apply_network_policy(&self, observed: &Observed) -> Result<(), Error> {
        let has_pods = !(observed.preflights.is_empty() && observed.workers.is_empty());
        let (Some(policies), Some(peers), true) = (
            &self.scope.policies,
            &self.context.settings.http_peers,
            has_pods,
        ) else {
            return Ok(());
        };
        let policy = build::network_policy(&self.query.id(), peers);
        let hash = policy.labels().get(names::SPEC_HASH);
        if (policies.of(self.query).iter()).any(|it| it.labels().get(names::SPEC_HASH) == hash) {
            return Ok(());
        }
        let _permit = self.context.action_permits.acquire().await;
        writer(self.query, self.context).write_policy(&policy).await
    }
}

fn writer<'a>(query: &'a Query, context: &'a Context) -> Writer<'a> {
    Writer {
        client: &context.client,
        settings: &context.settings,
        query,
    }
}
