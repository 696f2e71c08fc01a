//! The conditions, such that kstatus and `kubectl wait` read each situation as a person would.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use rtq_api::worker::WorkerReport;
use rtq_api::{Phase, RealTimeQueryStatus};

use super::event_time::{self, Finding};
use super::{events, shortfall};
use crate::decide::{Change, Decision, WorkersPhase};
use crate::observed::{Blocker, Observed};
use crate::text::{MAX_TEXT_BYTES, shortened};

/// Exactly one of these conditions is true.
#[derive(Clone, Copy, PartialEq)]
enum Health {
    Ready,
    Reconciling,
    Stalled,
}

type Summary = (Health, &'static str, String);

pub fn conditions(
    status: &RealTimeQueryStatus,
    last: &[Condition],
    decision: &Decision,
    refusal: Option<&Blocker>,
    reports: &[&WorkerReport],
    observed: &Observed,
) -> Vec<Condition> {
    let condition = |kind: &str, holds: Option<bool>, reason: &str, message: &str| {
        let value = holds.map_or("Unknown", |holds| if holds { "True" } else { "False" });
        let unchanged = last
            .iter()
            .find(|it| it.type_ == kind && it.status == value);
        Condition {
            type_: kind.to_owned(),
            status: value.to_owned(),
            reason: reason.to_owned(),
            message: shortened(message, MAX_TEXT_BYTES),
            observed_generation: Some(status.observed_generation),
            last_transition_time: unchanged
                .map_or(Time(observed.now), |it| it.last_transition_time.clone()),
        }
    };
    let (health, reason, message) = summary(status, observed, decision, refusal);
    let unless_ready = |kind, it| {
        condition(
            kind,
            Some(health == it),
            reason,
            if health == it { &message } else { "" },
        )
    };
    let valid = match &decision.change {
        Change::Validating => condition("Valid", None, "Validating", ""),
        Change::Refused(_) => condition("Valid", Some(false), "Invalid", &errors(status)),
        _ => condition("Valid", Some(true), "Valid", ""),
    };
    let mut problems: Vec<String> = reports
        .iter()
        .flat_map(|it| &it.degraded)
        .map(ToString::to_string)
        .chain(decision.drain_warnings.iter().cloned())
        .collect();
    problems.sort();
    problems.dedup();
    let degraded = if problems.is_empty() {
        "AsExpected"
    } else {
        "Degraded"
    };
    let mut conditions = vec![
        condition("Ready", Some(health == Health::Ready), reason, &message),
        unless_ready("Reconciling", Health::Reconciling),
        unless_ready("Stalled", Health::Stalled),
        valid,
        condition(
            "Degraded",
            Some(!problems.is_empty()),
            degraded,
            &problems.join(" "),
        ),
    ];
    if let Some(progress) = &status.last_progress {
        let is_run = status.last_run.is_some();
        for finding in event_time::findings(progress, is_run, observed.now) {
            let Finding {
                kind,
                reason,
                message,
            } = finding;
            conditions.push(condition(kind, Some(true), reason, &message));
        }
    }
    // As a Job's, for `kubectl wait`.
    if status.last_run.is_some() {
        let is_complete = reason == "Completed";
        conditions.push(condition("Complete", Some(is_complete), reason, ""));
    }
    conditions
}

fn summary(
    status: &RealTimeQueryStatus,
    observed: &Observed,
    decision: &Decision,
    refusal: Option<&Blocker>,
) -> Summary {
    let blocked = |it: &Blocker| {
        (
            if it.stalls {
                Health::Stalled
            } else {
                Health::Reconciling
            },
            it.reason,
            match shortfall::describe(observed, decision) {
                Some(shortfall) => format!("{shortfall} {}", it.message),
                None => it.message.clone(),
            },
        )
    };
    let reconciling = |reason, message: &str| (Health::Reconciling, reason, message.to_owned());
    if let Some(refusal) = refusal {
        return blocked(refusal);
    }
    let ready = |reason, message: String| {
        let ignored = events::ignored_edits(status).map(|it| format!(" {it}"));
        (Health::Ready, reason, message + &String::from_iter(ignored))
    };
    let failure = decision.run.as_ref().and_then(|it| it.failure.as_ref());
    let failed = || {
        let error = (status.last_error.as_ref()).map_or_else(String::new, ToString::to_string);
        match failure {
            Some(it) if it.code == rtq_codes::RUN_DEADLINE_EXCEEDED => {
                (Health::Stalled, "DeadlineExceeded", error)
            }
            _ => (Health::Stalled, "Failed", error),
        }
    };
    match (&decision.change, &decision.workers) {
        (Change::Refused(_), _) if status.plan.is_none() => {
            (Health::Stalled, "Invalid", errors(status))
        }
        (Change::Refused(_), _) => (
            Health::Stalled,
            "EditRefused",
            format!("The last accepted spec stays in force. {}", errors(status)),
        ),
        (Change::Validating, _) => reconciling("Validating", "Checking the spec."),
        // `Ready=False` would block a Flux or Helm wait for as long as the query is suspended.
        _ if status.phase == Some(Phase::Suspended) => (
            Health::Ready,
            "Suspended",
            "The query is suspended.".to_owned(),
        ),
        (Change::RolledBack(why), _) => (Health::Stalled, "RolledBack", why.clone()),
        (Change::Staging { blocker: None }, _) => reconciling(
            "Staging",
            "New workers are starting, and the old ones run until they can take over.",
        ),
        (_, WorkersPhase::Stopping) => {
            reconciling("Stopping", "The workers are taking a last checkpoint.")
        }
        (
            Change::Preflight {
                blocker: Some(blocker),
                ..
            }
            | Change::Staging {
                blocker: Some(blocker),
            },
            _,
        ) => blocked(blocker),
        (Change::Preflight { .. }, _) | (_, WorkersPhase::Absent) => {
            reconciling("Preflight", "Checking the topics and the checkpoint store.")
        }
        (_, WorkersPhase::Failed) => failed(),
        (_, WorkersPhase::Finishing | WorkersPhase::Completed) if failure.is_some() => failed(),
        (
            _,
            WorkersPhase::Starting {
                blocker: Some(blocker),
                ..
            },
        ) => blocked(blocker),
        (_, WorkersPhase::Starting { .. }) if status.phase == Some(Phase::Recovering) => {
            reconciling(
                "Recovering",
                "The workers are returning to the last checkpoint.",
            )
        }
        (_, WorkersPhase::Starting { .. }) => reconciling("Starting", "The workers are starting."),
        (_, WorkersPhase::Completed) => ready(
            "Completed",
            format!(
                "The run has processed all that was there when it began.{}",
                (status.last_progress.as_ref()).map_or_else(String::new, event_time::run_summary)
            ),
        ),
        (_, WorkersPhase::Finishing) => {
            reconciling("Stopping", "The run is over, and its workers are leaving.")
        }
        (_, WorkersPhase::Running) => ready("Running", "All workers are running.".to_owned()),
    }
}

fn errors(status: &RealTimeQueryStatus) -> String {
    match status.validation_errors.as_slice() {
        [] => String::new(),
        [only] => only.to_string(),
        [first, rest @ ..] => format!("{first} ({} more in status.validationErrors)", rest.len()),
    }
}
