//! What the operator keeps of a query between reconciles. Nothing here reads a clock or calls the API.
//!
//! None of it is needed for safety, as workers are fenced in the checkpoint store.
//! `docs/internals/operator.md` lists what a restart of the operator costs.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use rtq_api::RealTimeQueryStatus;
use rtq_api::worker::WorkerState;

use crate::decide::{Action, Change, Decision, MoveCause, WorkersPhase};
use crate::observed::{Blocker, Observed};
use crate::pod_history::PodHistory;
use crate::poll::FiguresDue;
use crate::status::events::Event;
use crate::status::{has_progress, is_change_of_state};

const PROGRESS_INTERVAL: SignedDuration = SignedDuration::from_secs(10);
/// After this long without progress a query is idle, and its checkpoints are not worth a write.
const IDLE_AFTER: SignedDuration = SignedDuration::from_secs(45);
/// Workers that are starting or stopping are polled quickly for this long after a change of phase.
const FAST_POLL_WINDOW: SignedDuration = SignedDuration::from_secs(30);
/// Most specs are validated sooner, and then status never has to say `Validating`.
const VALIDATING_DELAY: SignedDuration = SignedDuration::from_secs(1);
const FIRST_RETRY: Duration = Duration::from_millis(250);
/// The reconcile that finds a lost worker may be a retry, so it must come soon.
const LONGEST_RETRY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct QueryRuntimeState {
    pub pods: PodHistory,
    /// Nodes on which a worker was lost, until the query runs again.
    pub suspect_nodes: BTreeSet<String>,
    /// When a worker was last replaced or moved for a crash, if no checkpoint has been committed since.
    pub crash_handled_at: Option<Timestamp>,
    /// The creations that the API server refused last, by what they were for.
    pub refusals: HashMap<Creation, Refusal>,
    /// Whether the caches may lack one of our own writes. Acting on them could create a pod twice.
    pub is_cache_stale: bool,
    pub check_started_at: Timestamp,
    is_starting_or_stopping: bool,
    status_written_at: Timestamp,
    phase_changed_at: Timestamp,
    /// When status last had more to show than a newer checkpoint of the same offsets.
    progressed_at: Timestamp,
    /// The reconciles that have failed in a row.
    failures: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Creation {
    Change,
    Workers,
    SurgePods,
    Budget,
}

impl Creation {
    pub fn of(action: &Action) -> Option<Self> {
        match action {
            Action::StartPreflight { .. } | Action::CreateRevision { .. } => Some(Self::Change),
            Action::CreateWorkers { surge: false, .. } => Some(Self::Workers),
            Action::CreateWorkers { surge: true, .. } => Some(Self::SurgePods),
            Action::SetBudget { .. } => Some(Self::Budget),
            _ => None,
        }
    }
}

pub struct Refusal {
    /// An edit is tried at once.
    pub generation: i64,
    pub time: Timestamp,
    pub message: String,
}

impl Refusal {
    /// Whether deleting other pods would mend it.
    pub fn is_for_quota(&self) -> bool {
        self.message.contains("exceeded quota")
    }
}

impl QueryRuntimeState {
    /// Returns the events for what has happened to the workers since the last decision.
    pub fn on_decision(&mut self, observed: &Observed, decision: &Decision) -> Vec<Event> {
        self.crash_handled_at.take_if(|_| observed.progressed);
        let creations = Vec::from_iter(decision.actions.iter().filter_map(Creation::of));
        self.refusals.retain(|kind, _| creations.contains(kind));
        if decision.workers == WorkersPhase::Running {
            self.suspect_nodes.clear();
        }
        self.is_starting_or_stopping = matches!(
            decision.workers,
            WorkersPhase::Starting { .. } | WorkersPhase::Stopping
        );
        self.pods.update(observed, decision)
    }

    /// A creation that was refused is tried again only after a pause, or after an edit.
    pub fn is_due(&self, action: &Action, generation: i64, now: Timestamp) -> bool {
        let refusal = Creation::of(action).and_then(|it| self.refusals.get(&it));
        refusal.is_none_or(|it| {
            let pause = if self.is_phase_new(it.time) { 1 } else { 10 };
            it.generation != generation || now.duration_since(it.time).as_secs() >= pause
        })
    }

    pub fn on_applied(&mut self, action: &Action, observed: &Observed) {
        (self.refusals).retain(|kind, _| Creation::of(action) != Some(*kind));
        match action {
            Action::Replace { crashed: true, .. }
            | Action::Move {
                cause: MoveCause::Crash,
                ..
            } => self.crash_handled_at = Some(observed.now),
            Action::Replace { name, .. } => {
                let lost = observed.workers.iter().find(|it| it.pod.name == *name);
                let node = lost.and_then(|it| Some(it.pod.node.as_ref()?.name.clone()));
                self.suspect_nodes.extend(node);
            }
            _ => {}
        }
    }

    /// Returns an event for a budget's first refusal. The query does without one, so its status has
    /// no place for that.
    pub fn on_refused(&mut self, kind: Creation, refusal: Refusal) -> Option<Event> {
        let event = Event::warning("BudgetRefused", refusal.message.clone());
        let is_first = self.refusals.insert(kind, refusal).is_none();
        (kind == Creation::Budget && is_first).then_some(event)
    }

    /// The refusal that status should show.
    pub fn refusal(&self, observed: &Observed) -> Option<Blocker> {
        let refusal = |kind| self.refusals.get(&kind);
        // Where a quota has no room for surge pods, their predecessors make it.
        let refusal = (refusal(Creation::Workers).or(refusal(Creation::Change)))
            .or(refusal(Creation::SurgePods).filter(|it| !it.is_for_quota()))?;
        Some(Blocker {
            reason: "CreationRefused",
            message: refusal.message.clone(),
            // A quota may be full only until the terminating pods have gone.
            stalls: !observed.has_terminating_worker(),
        })
    }

    /// Returns whether to write `new` now. A change of state is written at once, and figures at intervals.
    pub fn on_status(
        &mut self,
        old: &RealTimeQueryStatus,
        new: &RealTimeQueryStatus,
        observed: &Observed,
        decision: &Decision,
    ) -> bool {
        if has_progress(old, new) {
            self.progressed_at = observed.now;
        }
        let since = |time| observed.now.duration_since(time);
        let awaits_check = decision.change == Change::Validating
            && since(self.check_started_at) < VALIDATING_DELAY;
        // They are deleted next, and their figures go with them.
        let has_stopped =
            (observed.workers.iter()).any(|it| it.state() == Some(WorkerState::Stopped));
        let are_figures_due =
            since(self.status_written_at) >= PROGRESS_INTERVAL && !self.is_idle(observed.now);
        old != new
            && (has_stopped || (!awaits_check && (is_change_of_state(old, new) || are_figures_due)))
    }

    pub fn on_status_written(
        &mut self,
        old: &RealTimeQueryStatus,
        new: &RealTimeQueryStatus,
        now: Timestamp,
    ) {
        self.status_written_at = now;
        if old.phase != new.phase || old.observed_generation != new.observed_generation {
            self.phase_changed_at = now;
        }
    }

    /// Returns how long to wait before the next try. The wait doubles with each failure in a row.
    pub fn on_failure(&mut self) -> Duration {
        let wait = FIRST_RETRY.saturating_mul(2u32.saturating_pow(self.failures));
        self.failures = self.failures.saturating_add(1);
        wait.min(LONGEST_RETRY)
    }

    pub fn on_success(&mut self) {
        self.failures = 0;
    }

    pub fn wants_fast_polls(&self, observed: &Observed) -> bool {
        let awaits_preflight =
            (observed.preflights.iter()).any(|it| it.pod.container.running && it.report.is_none());
        let awaits_surge_pod = (observed.workers.iter())
            .any(|it| it.roster.is_none() && it.pod.container.running && !it.is_up());
        let is_changing = self.is_starting_or_stopping || awaits_preflight || awaits_surge_pod;
        is_changing && self.is_phase_new(observed.now)
    }

    pub fn figures_due(&self, now: Timestamp) -> FiguresDue {
        let next_write = self.status_written_at + PROGRESS_INTERVAL;
        FiguresDue {
            progress: Some(next_write),
            // After a crash, the next checkpoint shows that the query makes progress.
            checkpoint: self
                .crash_handled_at
                .or((!self.is_idle(now)).then_some(next_write)),
        }
    }

    fn is_idle(&self, now: Timestamp) -> bool {
        now.duration_since(self.progressed_at) >= IDLE_AFTER
    }

    fn is_phase_new(&self, now: Timestamp) -> bool {
        now.duration_since(self.phase_changed_at) < FAST_POLL_WINDOW
    }
}
