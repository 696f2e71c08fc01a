//! A worker whose container has crashed moves to a new pod, so that its next crash meets no back-off.

use insta::assert_snapshot;
use rtq_api::worker::WorkerState;
use rtq_operator::decide::Action;
use serde_json::json;

use crate::scene::{Scene, ago, make_unschedulable, now};

fn restarted() -> Scene {
    let mut scene = Scene::running();
    scene.restart_container("b", now());
    scene
}

fn crash(scene: &mut Scene, name: &str) {
    let worker = scene.worker(name);
    (worker.pod.container.running, worker.report) = (false, None);
}

#[test]
fn a_restarted_worker_moves_once_the_query_runs_again_and_its_surge_pod_is_up() {
    let mut scene = restarted();
    scene.report(1, WorkerState::Restoring);
    assert_snapshot!(scene.outcome(), @"
    create surge pods [1]
    Recovering, Reconciling: Recovering
    ");
    scene.add_worker("c", 1);
    assert_snapshot!(scene.outcome(), @"Recovering, Reconciling: Recovering");
    scene.report(1, WorkerState::Running);
    assert_snapshot!(scene.outcome(), @"
    move b after its crash
    Running, Ready: Running
    ");
    scene.worker("b").pod.deleted_by = Some(ago(-30));
    assert!((scene.outcome()).starts_with("write the new roster, stop: false, to a, c"));
}

#[test]
fn workers_that_crashed_together_move_together() {
    let mut scene = restarted();
    scene.restart_container("a", now());
    scene.add_worker("c", 0);
    scene.add_starting_worker("d", 1);
    assert_snapshot!(scene.outcome(), @"Running, Ready: Running");
    scene.worker("d").pod.container.ready = true;
    assert!((scene.outcome()).starts_with("move a after its crash\nmove b after its crash"));
}

#[test]
fn a_restarted_worker_makes_no_room_and_stays_once_the_kubelet_has_forgotten_the_crash() {
    let mut scene = restarted();
    scene.observed.is_quota_full = true;
    assert_snapshot!(scene.outcome(), @"
    create surge pods [1]
    Running, Ready: Running
    ");
    scene.observed.is_quota_full = false;
    make_unschedulable(&mut scene.add_starting_worker("c", 1).pod);
    scene.observed.now = ago(-599);
    assert_snapshot!(scene.outcome(), @"Running, Ready: Running");
    assert_eq!(scene.status().conditions[4].status, "False");
    scene.observed.now = ago(-600);
    assert_snapshot!(scene.outcome(), @"
    delete c
    Running, Ready: Running
    ");
}

#[test]
fn a_drain_does_not_wait_for_the_surge_pod_of_a_restarted_worker() {
    let mut scene = restarted();
    scene.worker("a").pod.node.as_mut().unwrap().is_draining = true;
    scene.add_worker("c", 0);
    scene.add_starting_worker("d", 1);
    assert!(scene.outcome().starts_with("move a off node-a\nRunning"));
}

#[test]
fn a_worker_that_crashes_at_every_start_gets_no_new_pod_without_a_checkpoint() {
    let mut scene = restarted();
    scene.observed.progressed = false;
    assert_eq!(scene.decide().actions, []);
    crash(&mut scene, "b");
    assert_snapshot!(scene.outcome(), @"Recovering, Reconciling: WorkerCrashing");
}

#[test]
fn a_second_crash_before_the_move_goes_to_the_surge_pod_once_the_old_pod_has_ended() {
    let mut scene = restarted();
    scene.add_worker("c", 1);
    crash(&mut scene, "b");
    assert_snapshot!(scene.outcome(), @"
    replace b, which exited with status 137
    Recovering, Reconciling: Recovering
    ");
    scene.observed.workers.remove(1);
    scene.observed.ended = vec!["b-uid".into()];
    let actions = scene.decide().actions;
    assert!(
        matches!(&actions[..], [Action::WriteRoster { roster, .. }] if roster.ended == ["b-uid"]),
        "{actions:?}"
    );
}

#[test]
fn a_crash_long_after_the_last_is_left_to_the_kubelet_which_restarts_it_at_once() {
    for (started, is_replaced) in [
        (ago(601), false),
        (ago(599), true),
        (Default::default(), true),
    ] {
        let mut scene = restarted();
        crash(&mut scene, "b");
        let exit = json!({"exitCode": 137, "startedAt": started, "finishedAt": now()});
        scene.worker("b").pod.container.last_exit = serde_json::from_value(exit).unwrap();
        assert_eq!(
            scene.outcome().starts_with("replace b"),
            is_replaced,
            "{started}"
        );
    }
}
