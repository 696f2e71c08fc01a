//! From pods, reports and the operator's own state to an observation.

use std::sync::Arc;

use futures::executor::block_on;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Pod;
use kube::runtime::reflector;
use rtq_api::CheckpointStatus;
use rtq_api::worker::{Roster, WorkerReport};
use rtq_operator::nodes::Nodes;
use rtq_operator::observe::{Children, observe};
use rtq_operator::observed::Observed;
use rtq_operator::poll::contact::WorkerContact;
use rtq_operator::poll::http::Answer;
use rtq_operator::poll::{ContainerId, Reports, Targets};
use rtq_operator::runtime::QueryRuntimeState;
use serde_json::{Value, json};

use crate::scene::{Scene, ago, now, settings};

fn pod(restarts: i32, state: Value) -> Value {
    let container = json!({"name": "rtq", "restartCount": restarts, "state": state});
    json!({
        "metadata": {
            "name": "a", "uid": "a-uid", "resourceVersion": "1",
            "labels": {"rtq.dev/revision": "r", "rtq.dev/worker": "0"},
            "annotations": {"rtq.dev/roster": json!(Roster::default()).to_string()},
        },
        "spec": {"nodeName": "node-a", "containers": []},
        "status": {"podIP": "127.0.0.1", "startTime": ago(60), "containerStatuses": [container]},
    })
}

fn running(restarts: i32) -> Value {
    pod(restarts, json!({"running": {}}))
}

fn exited() -> Value {
    pod(0, json!({"terminated": {"exitCode": 137}}))
}

fn children(pod: Value) -> Children {
    Children {
        pods: vec![Arc::new(serde_json::from_value::<Pod>(pod).unwrap())],
        ..Children::default()
    }
}

/// The first start of the container gave this answer at that time.
fn reports(answer: Answer<WorkerReport>, asked: Timestamp) -> Reports {
    let id = ContainerId {
        pod_uid: "a-uid".into(),
        restarts: 0,
    };
    Reports {
        workers: [(id, WorkerContact::default().after(answer, false, asked))].into(),
        ..Reports::default()
    }
}

fn observed(pod: Value, reports: &Reports, runtime: &QueryRuntimeState) -> Observed {
    let nodes = Nodes::new(reflector::store().0, &settings());
    let query = Scene::just_applied().query;
    observe(&query, &children(pod), &nodes, reports, runtime, now())
}

#[test]
fn a_report_belongs_to_the_start_of_the_container_that_gave_it() {
    let reports = reports(Answer::Report(WorkerReport::default()), now());
    for (pod, has_report, is_awaited) in [
        (running(0), true, false),
        (exited(), false, false),
        (running(1), false, true),
    ] {
        let observed = observed(pod, &reports, &Default::default());
        assert_eq!(observed.workers[0].report.is_some(), has_report);
        assert_eq!(reports.awaits_first_answer(&observed), is_awaited);
    }
}

#[test]
fn a_node_is_silent_only_if_its_worker_is_and_its_lease_is_overdue() {
    for (silence, renewed, is_silent) in [(4, 12, true), (3, 12, false), (4, 11, false)] {
        let mut reports = reports(Answer::Failed, ago(silence));
        let nodes = Targets::of(&observed(running(0), &reports, &Default::default()), false).nodes;
        let renewal = async |_| Some(ago(renewed));
        reports.heartbeats = block_on(reports.heartbeats.after(&nodes, now(), renewal));

        let worker = &observed(running(0), &reports, &Default::default()).workers[0];
        assert_eq!(worker.silence, SignedDuration::from_secs(silence));
        assert_eq!(worker.pod.node.as_ref().unwrap().is_silent, is_silent);
    }
}

#[test]
fn only_a_checkpoint_after_a_crash_was_handled_is_progress() {
    let mut runtime = QueryRuntimeState::default();
    runtime.crash_handled_at = Some(ago(10));
    for (time, progressed) in [(ago(11), false), (ago(9), true)] {
        let report = WorkerReport {
            checkpoint: Some(CheckpointStatus {
                batch_id: 1,
                time,
                duration_ms: 1,
                size_bytes: 1,
            }),
            ..WorkerReport::default()
        };
        let reports = reports(Answer::Report(report), now());
        assert_eq!(
            observed(running(0), &reports, &runtime).progressed,
            progressed
        );
    }
}

#[test]
fn a_new_operator_knows_that_a_worker_has_ended_only_if_its_pod_has() {
    let ended = |pod| observed(pod, &Reports::default(), &Default::default()).ended;
    let mut pod = exited();
    assert!(ended(pod.clone()).is_empty());
    pod["status"]["phase"] = json!("Failed");
    assert_eq!(ended(pod), ["a-uid"]);
}

#[test]
fn a_cache_that_lacks_a_pod_or_its_latest_version_does_not_match_the_api_server() {
    let mut patched = running(0);
    patched["metadata"]["resourceVersion"] = json!("2");
    let live = children(patched.clone());
    assert!(!Children::default().matches(&live));
    assert!(!children(running(0)).matches(&live));
    assert!(children(patched).matches(&live));
}
