//! What is known of a query at one moment, reduced to what decisions need.

use std::collections::BTreeMap;
use std::net::IpAddr;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{
    ContainerStateTerminated, ContainerStatus, Node, Pod, PodCondition,
};
use kube::ResourceExt;
use rtq_api::worker::{PreflightReport, Roster, WorkerReport, WorkerState};

use crate::names;
use crate::placement::{Labels, announces_drain};
use crate::revision::{Revision, StoredRevision};
use crate::run::Run;

/// A query's children.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub now: Timestamp,
    /// From the oldest to the newest.
    pub revisions: Vec<StoredRevision>,
    pub workers: Vec<Worker>,
    pub preflights: Vec<Preflight>,
    /// Whether a checkpoint has been committed since a worker was last replaced or moved for a crash.
    pub progressed: bool,
    /// Whether the API server refuses an object that the spec needs on its way to a revision.
    pub change_refused: bool,
    /// What the API server says, if a quota has no room for the workers.
    pub workers_refused: Option<String>,
    /// Whether a quota has no room for surge pods.
    pub is_quota_full: bool,
    /// The UIDs of lost workers whose processes are known to have ended.
    pub ended: Vec<String>,
    /// The `minAvailable` of its disruption budget, if it has one.
    pub budget: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct PodState {
    pub name: String,
    pub uid: String,
    pub created: Timestamp,
    /// When the scheduler gave it its node.
    pub bound: Option<Timestamp>,
    /// If it is being deleted, the start of its grace period.
    pub deleted_at: Option<Timestamp>,
    /// If it is being deleted, the end of its grace period.
    pub deleted_by: Option<Timestamp>,
    pub node: Option<NodeState>,
    pub ip: Option<IpAddr>,
    /// Whether its kubelet has reported on it at all.
    pub acknowledged: bool,
    /// Why the pod as a whole is over, if it is.
    pub ended: Option<String>,
    pub container: ContainerState,
    /// What keeps it from starting.
    pub blocker: Option<Blocker>,
}

#[derive(Clone, Debug, Default)]
pub struct NodeState {
    pub name: String,
    pub is_down: bool,
    pub is_spot: bool,
    pub is_draining: bool,
    /// Whether its Lease is overdue, while this pod doesn't answer either.
    pub is_silent: bool,
}

#[derive(Clone, Debug, Default)]
pub struct ContainerState {
    pub running: bool,
    pub ready: bool,
    pub restarts: i32,
    pub last_exit: Option<ContainerStateTerminated>,
}

/// Something outside the spec that holds a query up.
#[derive(Clone, Debug, PartialEq)]
pub struct Blocker {
    /// A condition's reason.
    pub reason: &'static str,
    pub message: String,
    /// Whether it lasts until a person acts.
    pub stalls: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Worker {
    pub pod: PodState,
    pub revision: String,
    pub index: u32,
    pub roster: Option<Roster>,
    pub restart_token: Option<String>,
    pub stop_requested: Option<Timestamp>,
    pub report: Option<WorkerReport>,
    /// For how long it has failed to answer.
    pub silence: SignedDuration,
    /// Whether its process has closed a port on which it used to answer, and so has exited.
    pub has_closed: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Preflight {
    pub pod: PodState,
    pub spec_hash: String,
    pub attempt: u32,
    pub report: Option<PreflightReport>,
    /// For how long it has failed to answer.
    pub silence: SignedDuration,
}

impl Observed {
    pub fn revision(&self, id: &str) -> Option<&StoredRevision> {
        self.revisions.iter().find(|it| it.revision.id == id)
    }

    pub fn workers_of(&self, revision: &Revision) -> impl Iterator<Item = &Worker> {
        self.workers.iter().filter(|it| it.revision == revision.id)
    }

    /// For how long the pod has had its node, or has waited for one. An autoscaler can take minutes
    /// to add a node, and that must not count against the kubelet.
    pub fn age(&self, pod: &PodState) -> SignedDuration {
        self.now.duration_since(pod.bound.unwrap_or(pod.created))
    }

    /// Whether the pod is being deleted, and is still within its grace period.
    pub fn is_terminating(&self, pod: &PodState) -> bool {
        pod.deleted_by.is_some_and(|end| end > self.now)
    }

    /// Whether a worker is still within its grace period, and so may hold resources.
    pub fn has_terminating_worker(&self) -> bool {
        self.workers.iter().any(|it| self.is_terminating(&it.pod))
    }
}

impl Worker {
    pub fn read(pod: &Pod, state: PodState) -> Option<Self> {
        let annotation = |key| pod.annotations().get(key);
        Some(Self {
            pod: state,
            revision: pod.labels().get(names::REVISION)?.clone(),
            index: pod.labels().get(names::WORKER)?.parse().ok()?,
            roster: annotation(names::ROSTER).and_then(|text| serde_json::from_str(text).ok()),
            restart_token: annotation(names::RESTART).cloned(),
            stop_requested: annotation(names::STOP_REQUESTED_AT).and_then(|text| text.parse().ok()),
            report: None,
            silence: SignedDuration::ZERO,
            has_closed: false,
        })
    }

    pub fn state(&self) -> Option<WorkerState> {
        self.report.as_ref().map(|report| report.state)
    }

    pub fn is_in(&self, run: &Run) -> bool {
        (self.roster.as_ref()).is_some_and(|it| it.run == Some(run.id()))
    }

    /// Whether its process has started, and so would act on a roster.
    pub fn is_up(&self) -> bool {
        self.report.is_some() || self.pod.container.ready
    }

    /// Whether it takes part in an attempt that holds the checkpoint location.
    pub fn is_working(&self) -> bool {
        matches!(
            self.state(),
            Some(WorkerState::Running | WorkerState::Restoring)
        )
    }
}

impl Preflight {
    pub fn read(pod: &Pod, state: PodState) -> Option<Self> {
        // An image of release 0.1.0 serves nothing, and leaves its report as its termination message.
        let message = (state.container.last_exit.as_ref()).and_then(|it| it.message.as_ref());
        Some(Self {
            spec_hash: pod.labels().get(names::SPEC_HASH)?.clone(),
            attempt: pod.labels().get(names::ATTEMPT)?.parse().ok()?,
            report: message.and_then(|text| serde_json::from_str(text).ok()),
            silence: SignedDuration::ZERO,
            pod: state,
        })
    }
}

impl NodeState {
    pub fn read(node: &Node, is_spot: impl Fn(&Labels) -> bool) -> Self {
        let mut conditions = node
            .status
            .iter()
            .flat_map(|status| status.conditions.iter().flatten());
        Self {
            name: node.name_any(),
            is_down: conditions.any(|it| it.type_ == "Ready" && it.status != "True"),
            is_spot: is_spot(node.labels()),
            is_draining: node.spec.as_ref().is_some_and(|spec| {
                let mut taints = spec.taints.iter().flatten();
                spec.unschedulable == Some(true) || taints.any(announces_drain)
            }),
            is_silent: false,
        }
    }
}

impl PodState {
    /// `has_only_spot` says whether spot nodes are all that there is for the pod.
    pub fn read(
        pod: &Pod,
        node: impl Fn(&str) -> NodeState,
        has_only_spot: impl Fn() -> bool,
    ) -> Self {
        let status = pod.status.clone().unwrap_or_default();
        let conditions: BTreeMap<&str, &PodCondition> = status
            .conditions
            .iter()
            .flatten()
            .map(|it| (it.type_.as_str(), it))
            .collect();
        let ours = status
            .container_statuses
            .iter()
            .flatten()
            .find(|it| it.name == names::CONTAINER);
        let mut container = ours.map(ContainerState::read).unwrap_or_default();
        // When a node goes silent, only the pod's condition is changed for it.
        container.ready &= conditions
            .get("Ready")
            .is_some_and(|it| it.status == "True");
        let is_over = matches!(status.phase.as_deref(), Some("Failed" | "Succeeded"));
        let scheduled = conditions.get("PodScheduled").copied();
        let deleted_by = pod.metadata.deletion_timestamp.as_ref().map(|time| time.0);
        let grace = pod.metadata.deletion_grace_period_seconds.unwrap_or(0);
        Self {
            name: pod.name_any(),
            uid: pod.uid().unwrap_or_default(),
            created: pod
                .creation_timestamp()
                .map(|time| time.0)
                .unwrap_or_default(),
            bound: (scheduled.filter(|it| it.status == "True"))
                .and_then(|it| Some(it.last_transition_time.as_ref()?.0)),
            deleted_at: deleted_by
                .and_then(|end| end.checked_sub(SignedDuration::from_secs(grace)).ok()),
            deleted_by,
            node: pod
                .spec
                .as_ref()
                .and_then(|spec| spec.node_name.as_deref())
                .map(node),
            ip: status.pod_ip.as_ref().and_then(|ip| ip.parse().ok()),
            acknowledged: status.start_time.is_some(),
            ended: is_over.then(|| {
                status
                    .message
                    .clone()
                    .or(status.phase.clone())
                    .unwrap_or_default()
            }),
            container,
            blocker: unschedulable(scheduled, has_only_spot).or_else(|| unstartable(ours?)),
        }
    }
}

impl ContainerState {
    fn read(status: &ContainerStatus) -> Self {
        let state = status.state.clone().unwrap_or_default();
        Self {
            running: state.running.is_some(),
            ready: status.ready,
            restarts: status.restart_count,
            last_exit: state
                .terminated
                .or_else(|| status.last_state.clone()?.terminated),
        }
    }

    /// How it last ended, in words.
    pub fn exit(&self) -> Option<String> {
        let exit = self.last_exit.as_ref()?;
        Some(match exit.reason.as_deref() {
            Some("OOMKilled") => "ran out of memory; raise spec.compute.memoryPerSlot".to_owned(),
            Some("StartError") => format!(
                "could not start: {}",
                exit.message.as_deref().unwrap_or_default()
            ),
            _ => format!("exited with status {}", exit.exit_code),
        })
    }
}

fn unschedulable(
    scheduled: Option<&PodCondition>,
    has_only_spot: impl Fn() -> bool,
) -> Option<Blocker> {
    let condition = scheduled.filter(|it| it.status == "False")?;
    let message = condition.message.as_deref().unwrap_or_default();
    // What follows explains preemption, which only repeats it.
    let cause = message.split(" preemption:").next().unwrap_or(message);
    let (reason, lead) = if has_only_spot() {
        (
            "OnlySpotNodes",
            "Only spot nodes are open to the pod, and the query keeps off them. Add other nodes, or with a trigger other than realTime set spec.compute.spot. The scheduler says",
        )
    } else {
        ("Unschedulable", "No node can take the pod")
    };
    // A node autoscaler may yet make room.
    Some(Blocker {
        reason,
        message: format!("{lead}: {cause}"),
        stalls: false,
    })
}

fn unstartable(container: &ContainerStatus) -> Option<Blocker> {
    let waiting = container.state.as_ref()?.waiting.as_ref()?;
    let (reason, message) = match waiting.reason.as_deref()? {
        // The kubelet alternates between the first two, so its message is left out.
        "ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" | "InvalidImageName" => (
            "ImageUnavailable",
            format!(
                "The image {} can't be pulled. Check spec.pod.image and spec.pod.imagePullSecrets.",
                container.image
            ),
        ),
        "CreateContainerConfigError" | "CreateContainerError" => (
            "PodConfigInvalid",
            format!(
                "The container can't be created: {}",
                waiting.message.as_deref().unwrap_or_default()
            ),
        ),
        _ => return None,
    };
    Some(Blocker {
        reason,
        message,
        stalls: true,
    })
}
