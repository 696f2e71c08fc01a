//! Checks `spec.trigger`.

use std::time::Duration;

use rtq_api::RealTimeQuerySpec;
use rtq_formats::Zone;

use crate::report::Report;
use crate::{Schedule, defaults};

const LEAST_INTERVAL: Duration = Duration::from_millis(10);
const LEAST_DEADLINE: Duration = Duration::from_secs(1);
/// How much of a backlog's work a lost pod can cost.
const BACKLOG_CHECKPOINT_INTERVAL: Duration = Duration::from_secs(5);

/// When a query does its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    RealTime,
    /// A batch for each checkpoint interval.
    ProcessingTime,
    /// A run, which ends where the sources did when it began.
    AvailableNow,
}

impl Trigger {
    pub fn of(spec: &RealTimeQuerySpec) -> Self {
        match &spec.trigger {
            Some(trigger) if trigger.available_now.is_some() => Self::AvailableNow,
            Some(trigger) if trigger.processing_time.is_some() => Self::ProcessingTime,
            _ => Self::RealTime,
        }
    }

    pub fn is_real_time(self) -> bool {
        self == Self::RealTime
    }
}

/// Gives the checkpoint interval.
pub(crate) fn check(spec: &RealTimeQuerySpec, zone: &Zone, report: &mut Report) -> Duration {
    let trigger = spec.trigger.clone().unwrap_or_default();
    let alternatives = [
        ("realTime", trigger.real_time.is_some()),
        ("processingTime", trigger.processing_time.is_some()),
        ("availableNow", trigger.available_now.is_some()),
    ];
    if alternatives.iter().any(|(_, is_set)| *is_set) {
        report.one_of("spec.trigger", &alternatives);
    } else if spec.trigger.is_some() {
        // The API server drops a field that has no value.
        let message = "This names no trigger, so the query runs in real time. To run it once, write `availableNow: {}`, with the braces.";
        report.warn(rtq_codes::EMPTY_TRIGGER, "spec.trigger", message);
    }
    if let Some(run) = &trigger.available_now {
        if let Some(Err(error)) = run.schedule.as_ref().map(|it| Schedule::parse(it, zone)) {
            report.error(
                rtq_codes::INVALID_SCHEDULE,
                "spec.trigger.availableNow.schedule",
                error,
            );
        }
        if let Some(deadline) = &run.deadline {
            let field = "spec.trigger.availableNow.deadline";
            report.duration(field, deadline, LEAST_DEADLINE);
        }
        return BACKLOG_CHECKPOINT_INTERVAL;
    }
    let (field, interval) = match (&trigger.processing_time, &trigger.real_time) {
        (Some(interval), _) => ("spec.trigger.processingTime", interval.as_str()),
        (None, interval) => (
            "spec.trigger.realTime",
            interval.as_deref().unwrap_or(defaults::CHECKPOINT_INTERVAL),
        ),
    };
    report.duration(field, interval, LEAST_INTERVAL)
}
