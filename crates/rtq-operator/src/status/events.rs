//! A query's Events.

use jiff::Timestamp;
use k8s_openapi::api::events::v1 as api;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, MicroTime, ObjectMeta};
use kube::{Resource, ResourceExt};
use rtq_api::{RealTimeQueryStatus, ValidationError};

use crate::names;
use crate::query::Query;
use crate::text::shortened;

/// The API server's limit.
const MAX_NOTE_BYTES: usize = 1024;
/// Steps that are too brief for an Event, or that get one with their cause elsewhere.
const WITHOUT_EVENT: [&str; 2] = ["Validating", "Stopping"];
const ROUTINE: [&str; 6] = [
    "Preflight",
    "Staging",
    "Starting",
    "Running",
    "Suspended",
    "Completed",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub warning: bool,
    pub reason: String,
    pub note: String,
    /// When it happened, if not now. Such an event is stored once, however often it is recorded.
    pub time: Option<Timestamp>,
}

impl Event {
    pub fn normal(reason: &str, note: String) -> Self {
        Self {
            warning: false,
            reason: reason.to_owned(),
            note,
            time: None,
        }
    }

    pub fn warning(reason: &str, note: String) -> Self {
        Self {
            warning: true,
            ..Self::normal(reason, note)
        }
    }

    pub fn at(self, time: Timestamp) -> Self {
        Self {
            time: Some(time),
            ..self
        }
    }
}

/// The events for a change of status.
pub fn status_events(old: &RealTimeQueryStatus, new: &RealTimeQueryStatus) -> Vec<Event> {
    let changed = |kind: &str| {
        let find = |status: &RealTimeQueryStatus| {
            status
                .conditions
                .iter()
                .find(|it| it.type_ == kind)
                .cloned()
        };
        let is_same = |old: Condition, new: &Condition| {
            old.reason == new.reason && old.message == new.message
        };
        find(new).filter(|new| !find(old).is_some_and(|old| is_same(old, new)))
    };
    let ready = changed("Ready").filter(|it| !WITHOUT_EVENT.contains(&it.reason.as_str()));
    let problems = ["Degraded", "WatermarkHeld", "DroppingRows"].into_iter();
    let problems = problems
        .filter_map(changed)
        .filter(|it| it.status == "True");
    let event = |it: Condition| Event {
        warning: !ROUTINE.contains(&it.reason.as_str()),
        ..Event::normal(&it.reason, it.message)
    };
    let ignored = ignored_edits(new)
        .filter(|it| !old.warnings.contains(it))
        .map(|it| Event::warning("EditHasNoEffect", it.to_string()));
    let changes = ready.into_iter().chain(problems).map(event);
    changes.chain(ignored).collect()
}

pub(super) fn ignored_edits(
    status: &RealTimeQueryStatus,
) -> impl Iterator<Item = &ValidationError> {
    (status.warnings.iter()).filter(|it| it.code == rtq_codes::EDIT_HAS_NO_EFFECT)
}

/// Built here because kube's recorder folds Events of one reason into the first, losing their notes,
/// and gives those of a query with a long name an invalid one.
pub fn to_object(query: &Query, event: &Event, now: Timestamp) -> api::Event {
    let time = event.time.unwrap_or(now);
    let unique = names::digest(&[&query.id().uid, &event.note, &time.to_string()]);
    api::Event {
        metadata: ObjectMeta {
            name: Some(names::child(&query.name_any(), &unique)),
            ..ObjectMeta::default()
        },
        regarding: Some(query.object_ref(&())),
        event_time: Some(MicroTime(time)),
        type_: Some(if event.warning { "Warning" } else { "Normal" }.to_owned()),
        reason: Some(event.reason.clone()),
        note: Some(shortened(&event.note, MAX_NOTE_BYTES)),
        action: Some("Reconcile".to_owned()),
        reporting_controller: Some("rtq.dev/operator".to_owned()),
        reporting_instance: Some(names::MANAGER.to_owned()),
        ..api::Event::default()
    }
}
