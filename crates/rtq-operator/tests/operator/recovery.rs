//! Workers that are lost, silent, crashing or failed.

use insta::assert_snapshot;
use jiff::SignedDuration;
use kube::ResourceExt;
use rtq_api::worker::WorkerState;
use rtq_api::{Fault, LastError};
use rtq_operator::decide::Action;
use rtq_operator::observed::{NodeState, PodState, Worker};
use serde_json::{Value, json};

use crate::scene::{Scene, ago, now};

fn silence(scene: &mut Scene, worker: usize, seconds: i64) {
    let worker = &mut scene.observed.workers[worker];
    (worker.report, worker.silence) = (None, SignedDuration::from_secs(seconds));
}

#[test]
fn a_running_query_needs_nothing_even_if_its_status_is_wiped() {
    let mut scene = Scene::running();
    scene.query.status = Value::Null;
    assert_snapshot!(scene.outcome(), @"Running, Ready: Running");
    let status = scene.status();
    assert_eq!(
        (status.slots.unwrap(), status.workers.unwrap()),
        ("15/15".into(), "2/2".into())
    );
}

#[test]
fn a_terminating_worker_is_replaced_at_once() {
    let mut scene = Scene::running();
    scene.observed.workers[1].pod.deleted_by = Some(ago(-30));
    assert_snapshot!(scene.outcome(), @"
    create workers [1]
    Recovering, Reconciling: Recovering
    ");
    scene.add_worker("c", 1);
    assert_snapshot!(scene.outcome(), @"
    write the new roster, stop: false, to a, c
    Recovering, Reconciling: Recovering
    ");
}

/// Both workers are being deleted, and have successors. `b` has exited, and `a` misses a poll.
fn all_terminating() -> Scene {
    let mut scene = Scene::running();
    for (old, new, index) in [("a", "c", 0), ("b", "d", 1)] {
        scene.worker(old).pod.deleted_by = Some(ago(-30));
        scene.add_worker(new, index);
    }
    assert!(!writes_a_roster(&scene));
    silence(&mut scene, 0, 1);
    silence(&mut scene, 1, 0);
    scene.worker("b").has_closed = true;
    scene
}

fn writes_a_roster(scene: &Scene) -> bool {
    scene.outcome().contains("write the new roster")
}

#[test]
fn a_roster_of_only_new_workers_waits_for_an_old_one_that_is_slow_to_answer() {
    let mut scene = all_terminating();
    assert_snapshot!(scene.outcome(), @"Recovering, Reconciling: Recovering");
    silence(&mut scene, 0, 20);
    assert!(!writes_a_roster(&scene));
}

#[test]
fn a_roster_of_only_new_workers_does_not_wait_for_one_that_can_take_no_checkpoint() {
    let ends: [fn(&mut Worker); 6] = [
        |it| it.has_closed = true,
        |it| it.pod.container.running = false,
        |it| it.pod.deleted_by = Some(now()),
        |it| it.pod.node.as_mut().unwrap().is_down = true,
        |it| it.pod.node.as_mut().unwrap().is_silent = true,
        |it| (it.silence, it.pod.container.ready) = (SignedDuration::from_secs(10), false),
    ];
    for (index, end) in ends.into_iter().enumerate() {
        let mut scene = all_terminating();
        end(scene.worker("a"));
        assert!(writes_a_roster(&scene), "{index}");
    }
}

#[test]
fn the_roster_after_a_second_crash_waits_briefly_to_list_the_crashed_worker_as_ended() {
    let mut scene = Scene::running();
    silence(&mut scene, 1, 0);
    let pod = &mut scene.worker("b").pod;
    (pod.container.running, pod.container.restarts) = (false, 1);
    pod.container.last_exit = serde_json::from_value(json!({"exitCode": 137})).unwrap();
    (pod.deleted_at, pod.deleted_by) = (Some(now()), Some(ago(-30)));
    scene.add_worker("c", 1);
    assert!(!writes_a_roster(&scene));

    let ended = |scene: &Scene| match &scene.decide().actions[..] {
        [Action::WriteRoster { roster, .. }] => roster.ended.clone(),
        actions => panic!("{actions:?}"),
    };
    scene.observed.ended = vec!["b-uid".into()];
    assert_eq!(ended(&scene), ["b-uid"]);

    scene.observed.ended.clear();
    scene.observed.now = ago(-5);
    assert!(ended(&scene).is_empty());
}

/// A pod that was created an hour ago, and that its kubelet has yet to report on.
fn bound_pod(name: &str, seconds_ago: i64) -> PodState {
    let scheduled =
        json!({"type": "PodScheduled", "status": "True", "lastTransitionTime": ago(seconds_ago)});
    let pod = json!({
        "metadata": {"name": name, "creationTimestamp": ago(3600)},
        "spec": {"nodeName": "new", "containers": []},
        "status": {"phase": "Pending", "conditions": [scheduled]},
    });
    let node = |name: &str| NodeState {
        name: name.into(),
        ..NodeState::default()
    };
    PodState::read(&serde_json::from_value(pod).unwrap(), node, || false)
}

#[test]
fn a_worker_bound_after_two_minutes_gives_its_kubelet_the_usual_time() {
    let mut scene = Scene::running();
    let pod = |seconds_ago| PodState {
        created: ago(120 + seconds_ago),
        ..bound_pod("b", seconds_ago)
    };
    scene.observed.workers.pop();
    scene.add_worker("b", 1).pod = pod(0);
    assert_snapshot!(scene.outcome(), @"Recovering, Reconciling: Recovering");
    scene.worker("b").pod = pod(21);
    assert!((scene.outcome()).starts_with("replace b, which was not picked up by node new"));
}

#[test]
fn the_wait_for_a_node_does_not_count_toward_the_deadline_of_preflight() {
    let mut scene = Scene::just_applied();
    scene.add_preflight(0);
    let starting = scene.outcome();
    scene.observed.preflights[0].pod = bound_pod("preflight-0", 1);
    assert_eq!(scene.outcome(), starting);
    scene.observed.preflights[0].pod = bound_pod("preflight-0", 3000);
    assert_eq!(scene.status().validation_errors[0].code, "PREFLIGHT_FAILED");
}

#[test]
fn workers_that_share_a_dead_node_are_replaced_once_its_lease_is_overdue() {
    let mut scene = Scene::running();
    for worker in 0..2 {
        silence(&mut scene, worker, 5);
        scene.observed.workers[worker]
            .pod
            .node
            .as_mut()
            .unwrap()
            .is_silent = true;
    }
    assert_snapshot!(scene.outcome(), @"
    replace a, which has lost its node, node-a
    replace b, which has lost its node, node-b
    Recovering, Reconciling: Recovering
    ");
}

#[test]
fn roster_generations_grow_when_the_clock_goes_back() {
    let mut scene = Scene::running();
    let ahead = now().as_millisecond() as u64 + 1000;
    scene.observed.workers[0]
        .roster
        .as_mut()
        .unwrap()
        .generation = ahead;
    scene.observed.workers[1].pod.uid = "another".into();
    let actions = scene.decide().actions;
    assert!(
        matches!(&actions[..], [Action::WriteRoster { roster, .. }] if roster.generation == ahead + 1),
        "{actions:?}"
    );
}

#[test]
fn a_roster_that_reached_only_some_workers_is_completed() {
    let mut scene = Scene::running();
    scene.observed.workers[1].roster = None;
    assert_snapshot!(scene.outcome(), @"
    write the same roster, stop: false, to b
    Recovering, Reconciling: Recovering
    ");
}

#[test]
fn a_silent_worker_is_replaced_once_a_peer_misses_it_too() {
    let mut scene = Scene::running();
    silence(&mut scene, 1, 9);
    scene.report(0, WorkerState::Connecting);
    assert_snapshot!(scene.outcome(), @"Recovering, Reconciling: Recovering");
    silence(&mut scene, 1, 10);
    assert_snapshot!(scene.outcome(), @"
    replace b, which has not answered for 10s
    Recovering, Reconciling: Recovering
    ");
}

#[test]
fn workers_that_only_the_operator_cannot_reach_are_kept() {
    let mut scene = Scene::running();
    silence(&mut scene, 0, 600);
    silence(&mut scene, 1, 600);
    assert_snapshot!(scene.outcome(), @"Recovering, Reconciling: WorkerUnreachable");
    scene.observed.workers[0].pod.container.ready = false;
    assert_snapshot!(scene.outcome(), @"
    replace a, which has not answered for 10s
    Recovering, Reconciling: WorkerUnreachable
    ");
}

#[test]
fn a_worker_on_a_node_that_is_not_ready_is_kept_only_while_it_runs() {
    let mut scene = Scene::running();
    scene.observed.workers[1].pod.node.as_mut().unwrap().is_down = true;
    assert_snapshot!(scene.outcome(), @"Running, Ready: Running");
    scene.report(1, WorkerState::Connecting);
    assert_snapshot!(scene.outcome(), @"
    replace b, which has lost its node, node-b
    Recovering, Reconciling: Recovering
    ");
}

#[test]
fn evicted_workers_and_those_on_spot_nodes_are_replaced() {
    let mut scene = Scene::running();
    scene.observed.workers[0].pod.ended = Some("The node was low on memory".into());
    scene.observed.workers[1].pod.node.as_mut().unwrap().is_spot = true;
    assert_snapshot!(scene.outcome(), @"
    replace a, which has ended: The node was low on memory
    replace b, which is on spot node node-b
    Recovering, Reconciling: Recovering
    ");
}

#[test]
fn a_crashing_worker_skips_the_back_off_only_while_the_query_makes_progress() {
    let mut scene = Scene::running();
    silence(&mut scene, 1, 0);
    let container = &mut scene.observed.workers[1].pod.container;
    (container.running, container.restarts) = (false, 1);
    container.last_exit = serde_json::from_value(json!({"exitCode": 137})).unwrap();
    assert_snapshot!(scene.outcome(), @"
    replace b, which exited with status 137
    Recovering, Reconciling: Recovering
    ");
    scene.observed.progressed = false;
    assert_snapshot!(scene.outcome(), @"Recovering, Reconciling: WorkerCrashing");
}

#[test]
fn a_second_pod_for_one_ordinal_is_deleted() {
    let mut scene = Scene::running();
    scene.add_worker("c", 1).pod.created = ago(1000);
    assert_snapshot!(scene.outcome(), @"
    delete c
    Running, Ready: Running
    ");
}

#[test]
fn a_failed_query_stays_failed_until_the_restart_annotation_changes() {
    let mut scene = Scene::running();
    for (worker, state, code, time) in [
        (0, WorkerState::Connecting, "PEER_LOST", now()),
        (1, WorkerState::Failed, "DIVIDE_BY_ZERO", ago(1)),
    ] {
        scene.report(worker, state);
        scene.observed.workers[worker]
            .report
            .as_mut()
            .unwrap()
            .fault = Some(LastError::new(Fault::terminal(code, ""), time));
    }
    assert_snapshot!(scene.outcome(), @"Failed, Stalled: Failed");
    assert_eq!(scene.status().last_error.unwrap().code, "DIVIDE_BY_ZERO");

    scene
        .query
        .annotations_mut()
        .insert("rtq.dev/restart".into(), "once".into());
    assert_snapshot!(scene.outcome(), @"
    create surge pods [0, 1]
    announce that the restart annotation has changed
    write the same roster, stop: true, to a, b
    Starting, Reconciling: Stopping
    ");
    for worker in &mut scene.observed.workers {
        worker.restart_token = Some("once".into());
    }
    assert_eq!(scene.decide().actions, []);
}
