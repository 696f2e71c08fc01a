//! Polling a query's pods, and the Leases of nodes that may be dead.
//!
//! Each query has a task for this. A reconcile sets its [`Targets`] and reads its [`Reports`], and
//! never waits for a pod. The task asks for a reconcile when a report changes in a way that matters.

pub mod contact;
pub mod heartbeat;
pub mod http;

use std::collections::{BTreeSet, HashMap};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{BoxFuture, join_all};
use jiff::Timestamp;
use rtq_api::worker::{HTTP_PORT, PREFLIGHT_PATH, WorkerReport};
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep_until};

use self::contact::{PreflightContact, WorkerContact};
use self::heartbeat::Heartbeats;
use crate::interval::SharedInterval;
use crate::observed::{Observed, PodState};

const INTERVAL: Duration = Duration::from_secs(1);
const FAST_INTERVAL: Duration = Duration::from_millis(150);

/// One start of a container. What an earlier start reported says nothing of a later one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ContainerId {
    pub pod_uid: String,
    pub restarts: i32,
}

impl ContainerId {
    pub fn of(pod: &PodState) -> Self {
        Self {
            pod_uid: pod.uid.clone(),
            restarts: pod.container.restarts,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub id: ContainerId,
    /// None unless the container is running.
    pub address: Option<SocketAddr>,
    pub deleted_by: Option<Timestamp>,
}

impl Target {
    pub fn of(pod: &PodState) -> Self {
        Self {
            id: ContainerId::of(pod),
            address: (pod.ip.filter(|_| pod.container.running)).map(|ip| (ip, HTTP_PORT).into()),
            deleted_by: pod.deleted_by,
        }
    }
}

/// What to poll. A change is acted on at once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Targets {
    pub workers: Vec<Target>,
    pub preflights: Vec<Target>,
    /// Those that may be dead.
    pub nodes: BTreeSet<String>,
    pub is_fast: bool,
}

impl Targets {
    pub fn of(observed: &Observed, is_fast: bool) -> Self {
        let in_doubt = (observed.workers.iter()).filter(|it| heartbeat::is_in_doubt(it, observed));
        Self {
            workers: (observed.workers.iter())
                .map(|it| Target::of(&it.pod))
                .collect(),
            preflights: (observed.preflights.iter())
                .map(|it| Target::of(&it.pod))
                .collect(),
            nodes: in_doubt
                .filter_map(|it| Some(it.pod.node.as_ref()?.name.clone()))
                .collect(),
            is_fast,
        }
    }

    fn is_empty(&self) -> bool {
        let mut pods = self.workers.iter().chain(&self.preflights);
        self.nodes.is_empty() && pods.all(|it| it.address.is_none())
    }
}

/// From when new figures are worth a reconcile. With no time, they never are.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FiguresDue {
    pub progress: Option<Timestamp>,
    pub checkpoint: Option<Timestamp>,
}

/// What the polls of one query have shown. A worker whose container isn't running has no entry.
#[derive(Clone, Debug, Default)]
pub struct Reports {
    pub workers: HashMap<ContainerId, WorkerContact>,
    pub preflights: HashMap<ContainerId, PreflightContact>,
    pub heartbeats: Heartbeats,
}

impl Reports {
    /// Whether a pod that may be at work has yet to give this operator its first answer, and still
    /// may. A new leader asks every worker at once, and must not take a slow one for lost.
    pub fn awaits_first_answer(&self, observed: &Observed) -> bool {
        let polled = |pod| Some(Target::of(pod)).filter(|it| it.address.is_some());
        let members = observed.workers.iter().filter(|it| it.roster.is_some());
        let mut members = members.filter_map(|it| polled(&it.pod));
        let mut preflights = observed.preflights.iter().filter_map(|it| polled(&it.pod));
        members.any(|it| self.workers.get(&it.id).is_none_or(|it| it.is_awaited))
            || preflights.any(|it| !self.preflights.contains_key(&it.id))
    }

    fn any_report_differs(
        &self,
        last: &Self,
        differ: fn(&WorkerReport, &WorkerReport) -> bool,
    ) -> bool {
        self.workers.iter().any(|(id, contact)| {
            let before = last.workers.get(id).and_then(|it| it.report.as_ref());
            (contact.report.as_ref().zip(before)).is_some_and(|(now, before)| differ(now, before))
        })
    }
}

/// Decides which changes of the reports are worth a reconcile.
#[derive(Default)]
pub struct ChangeFilter {
    has_new_progress: bool,
    has_new_checkpoint: bool,
}

impl ChangeFilter {
    /// A change of state always is. New figures are remembered until they are due.
    pub fn passes(
        &mut self,
        last: &Reports,
        next: &Reports,
        due: FiguresDue,
        now: Timestamp,
    ) -> bool {
        self.has_new_progress |= next.any_report_differs(last, |a, b| a.progress != b.progress);
        self.has_new_checkpoint |=
            next.any_report_differs(last, |a, b| a.checkpoint != b.checkpoint);
        let take = |is_new: &mut bool, due: Option<Timestamp>| {
            due.is_some_and(|time| time <= now) && std::mem::take(is_new)
        };
        let has_due_figures = take(&mut self.has_new_progress, due.progress)
            | take(&mut self.has_new_checkpoint, due.checkpoint);
        has_due_figures
            || (next.workers.iter())
                .any(|(id, it)| last.workers.get(id).map(WorkerContact::state) != Some(it.state()))
            || (next.preflights.iter()).any(|(id, it)| last.preflights.get(id) != Some(it))
            || next.heartbeats.missed() != last.heartbeats.missed()
    }
}

/// Reads when a node last renewed its Lease.
type ReadLease = dyn Fn(String) -> BoxFuture<'static, Option<Timestamp>> + Send + Sync;

/// What the pollers of all queries share.
pub struct Pollers {
    http: reqwest::Client,
    read_lease: Box<ReadLease>,
    interval: SharedInterval,
    fast_interval: SharedInterval,
}

impl Pollers {
    pub fn new(read_lease: Box<ReadLease>) -> reqwest::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            http: http::client()?,
            read_lease,
            interval: SharedInterval::at_least(INTERVAL),
            fast_interval: SharedInterval::at_least(FAST_INTERVAL),
        }))
    }

    /// Starts one query's task, which has no targets yet.
    pub fn start(self: &Arc<Self>, on_change: impl Fn() + Send + 'static) -> Poller {
        let (targets, mut wanted) = watch::channel(Targets::default());
        let (figures_due, due) = watch::channel(FiguresDue::default());
        let (store, reports) = watch::channel(Arc::<Reports>::default());
        let pollers = self.clone();
        let task = tokio::spawn(async move {
            let mut filter = ChangeFilter::default();
            loop {
                let (began, targets) = (Instant::now(), wanted.borrow_and_update().clone());
                let interval = (!targets.is_empty()).then(|| match targets.is_fast {
                    true => pollers.fast_interval.clone(),
                    false => pollers.interval.clone(),
                });
                let last = store.borrow().clone();
                let next = pollers.poll(&targets, &last).await;
                let matters = filter.passes(&last, &next, *due.borrow(), Timestamp::now());
                store.send_replace(Arc::new(next));
                drop(last);
                if matters {
                    on_change();
                }
                let pause = interval.as_ref().map(SharedInterval::current);
                tokio::select! {
                    () = sleep_until(began + pause.unwrap_or_default()), if pause.is_some() => {}
                    changed = wanted.changed() => if changed.is_err() {
                        return;
                    }
                }
            }
        });
        Poller {
            targets,
            figures_due,
            reports,
            task: task.abort_handle(),
        }
    }

    /// Asks all the targets at once, and forgets what is no longer among them.
    async fn poll(&self, targets: &Targets, last: &Reports) -> Reports {
        let now = Timestamp::now();
        let workers = (targets.workers.iter()).map(|it| self.poll_worker(it, last, now));
        let preflights = (targets.preflights.iter()).map(|it| self.poll_preflight(it, last, now));
        let (workers, preflights, heartbeats) = futures::join!(
            join_all(workers),
            join_all(preflights),
            last.heartbeats.after(&targets.nodes, now, &self.read_lease),
        );
        Reports {
            workers: workers.into_iter().flatten().collect(),
            preflights: preflights.into_iter().flatten().collect(),
            heartbeats,
        }
    }

    async fn poll_worker(
        &self,
        target: &Target,
        last: &Reports,
        now: Timestamp,
    ) -> Option<(ContainerId, WorkerContact)> {
        let url = format!("http://{}/status", target.address?);
        let unknown = WorkerContact::default();
        let last = last.workers.get(&target.id).unwrap_or(&unknown);
        let contact = if last.is_worth_polling(target.deleted_by, now) {
            last.after(
                http::fetch(&self.http, url).await,
                target.deleted_by.is_some(),
                now,
            )
        } else {
            last.without_poll()
        };
        Some((target.id.clone(), contact))
    }

    async fn poll_preflight(
        &self,
        target: &Target,
        last: &Reports,
        now: Timestamp,
    ) -> Option<(ContainerId, PreflightContact)> {
        let last = last.preflights.get(&target.id).cloned().unwrap_or_default();
        // A pod that is being deleted is of no more use, and may be on a dead node.
        let is_done = last.report.is_some() || target.deleted_by.is_some();
        let contact = match target.address.filter(|_| !is_done) {
            Some(address) => {
                let url = format!("http://{address}{PREFLIGHT_PATH}/{}", target.id.pod_uid);
                last.after(http::fetch(&self.http, url).await, now)
            }
            None if is_done => last,
            None => return None,
        };
        Some((target.id.clone(), contact))
    }
}

/// The handle of one query's task. Dropping it ends the task.
pub struct Poller {
    targets: watch::Sender<Targets>,
    figures_due: watch::Sender<FiguresDue>,
    reports: watch::Receiver<Arc<Reports>>,
    task: AbortHandle,
}

impl Poller {
    pub fn reports(&self) -> Arc<Reports> {
        self.reports.borrow().clone()
    }

    pub fn set(&self, targets: Targets, figures_due: FiguresDue) {
        self.figures_due.send_replace(figures_due);
        (self.targets).send_if_modified(|known| std::mem::replace(known, targets) != *known);
    }
}

impl Drop for Poller {
    fn drop(&mut self) {
        self.task.abort();
    }
}
