//! From a new or edited spec to running workers.

use insta::assert_snapshot;
use rtq_api::worker::WorkerState;
use rtq_api::{CheckpointStatus, ValidationError};
use rtq_operator::decide::check_request;
use rtq_operator::observed::Blocker;
use rtq_operator::status::is_change_of_state;
use serde_json::{Value, json};

use crate::scene::{Scene, ago, make_unschedulable, now, settings};

fn errors() -> Vec<ValidationError> {
    vec![ValidationError::new(
        "SOME_CODE",
        "spec.sql",
        "Something is wrong.",
    )]
}

fn request_stop(scene: &mut Scene, seconds_ago: i64) {
    for worker in &mut scene.observed.workers[..2] {
        worker.roster.as_mut().unwrap().stop = true;
        worker.stop_requested = Some(ago(seconds_ago));
    }
}

#[test]
fn a_new_query_goes_through_preflight_to_a_revision_and_workers() {
    let mut scene = Scene::just_applied();
    assert_snapshot!(scene.outcome(), @"
    start preflight 0
    Pending, Reconciling: Preflight
    ");
    scene.add_finished_preflight(0, Vec::new(), now());
    assert_snapshot!(scene.outcome(), @"
    create a revision
    Pending, Reconciling: Preflight
    ");
    scene.freeze();
    assert_snapshot!(scene.outcome(), @"
    delete preflight-0
    create workers [0, 1]
    Starting, Reconciling: Starting
    ");
}

#[test]
fn the_roster_waits_until_every_worker_has_an_address() {
    let mut scene = Scene::just_applied();
    scene.freeze();
    scene.add_worker("a", 0);
    let address = scene.add_worker("b", 1).pod.ip.take();
    assert_snapshot!(scene.outcome(), @"Starting, Reconciling: Starting");
    scene.observed.workers[1].pod.ip = address;
    assert_snapshot!(scene.outcome(), @"
    write the new roster, stop: false, to a, b
    Starting, Reconciling: Starting
    ");
}

#[test]
fn an_invalid_query_gets_no_pods() {
    let scene = Scene {
        errors: errors(),
        ..Scene::just_applied()
    };
    assert_snapshot!(scene.outcome(), @"Invalid, Stalled: Invalid");
    assert_eq!(scene.status().validation_errors, errors());
}

#[test]
fn a_failed_preflight_is_retried_after_a_pause_and_its_errors_stay_meanwhile() {
    let mut scene = Scene::just_applied();
    scene.add_finished_preflight(0, errors(), now());
    assert_snapshot!(scene.outcome(), @"Invalid, Stalled: Invalid");
    scene.observed.now = ago(-3);
    assert_snapshot!(scene.outcome(), @"
    start preflight 1
    Invalid, Stalled: Invalid
    ");
    scene.add_preflight(1);
    assert_eq!(
        (scene.decide().actions, scene.status().validation_errors),
        (Vec::new(), errors())
    );
}

#[test]
fn a_preflight_pod_that_leaves_no_report_is_a_failure() {
    let mut scene = Scene::just_applied();
    scene.add_preflight(0).pod.container.last_exit =
        serde_json::from_value(json!({"exitCode": 137, "reason": "OOMKilled"})).unwrap();
    assert_snapshot!(scene.status().validation_errors[0], @"[PREFLIGHT_FAILED] spec: The preflight pod ran out of memory; raise spec.compute.memoryPerSlot.");
}

#[test]
fn workers_are_left_alone_while_an_edit_is_checked_or_refused() {
    let mut scene = Scene::running();
    scene.edit("sql", json!("SELECT 1"));
    assert_snapshot!(scene.outcome(), @"
    start preflight 0
    Running, Reconciling: Preflight
    ");
    scene.errors = errors();
    assert_snapshot!(scene.outcome(), @"Running, Stalled: EditRefused");
    assert_eq!(
        (
            scene.status().observed_generation,
            scene.status().running_generation
        ),
        (2, Some(1))
    );
}

#[test]
fn undoing_a_refused_edit_restarts_nothing() {
    let mut scene = Scene::running();
    scene.query.metadata.generation = Some(3);
    assert_eq!(
        check_request(&scene.query, &scene.observed, &settings()),
        None
    );
    assert_eq!(
        (scene.decide().actions, scene.status().running_generation),
        (Vec::new(), Some(3))
    );
}

fn accepted_edit() -> Scene {
    let mut scene = Scene::running();
    scene.edit("sql", json!("SELECT 1"));
    scene.freeze();
    scene
}

#[test]
fn an_accepted_edit_starts_the_new_workers_then_stops_the_old_ones_then_switches() {
    let mut scene = accepted_edit();
    assert_snapshot!(scene.outcome(), @"
    create surge pods [0, 1]
    Running, Reconciling: Staging
    ");
    scene.add_worker("c", 0);
    scene.add_starting_worker("d", 1);
    assert_snapshot!(scene.outcome(), @"Running, Reconciling: Staging");
    assert_eq!(scene.status().running_generation, Some(1));
    scene.report(3, WorkerState::Waiting);
    assert_snapshot!(scene.outcome(), @"
    announce that the spec has changed
    write the same roster, stop: true, to a, b
    Starting, Reconciling: Stopping
    ");
    request_stop(&mut scene, 1);
    scene.report(0, WorkerState::Stopped);
    assert_snapshot!(scene.outcome(), @"Starting, Reconciling: Stopping");
    scene.report(1, WorkerState::Stopped);
    assert_snapshot!(scene.outcome(), @"
    delete a
    delete b
    Starting, Reconciling: Stopping
    ");
    for old in ["a", "b"] {
        scene.worker(old).pod.deleted_by = Some(ago(-30));
    }
    assert_snapshot!(scene.outcome(), @"
    write the new roster, stop: false, to c, d
    Starting, Reconciling: Starting
    ");
    scene.observed.workers.drain(..2);
    assert!(scene.outcome().contains("delete revision-1"));
}

#[test]
fn the_old_workers_make_room_where_a_quota_or_the_nodes_have_none_for_both_sets() {
    let mut scene = accepted_edit();
    scene.add_worker("c", 0);
    scene.observed.is_quota_full = true;
    assert_snapshot!(scene.outcome(), @"
    create surge pods [1]
    announce that the spec has changed
    write the same roster, stop: true, to a, b
    Starting, Reconciling: Stopping
    ");

    scene.observed.is_quota_full = false;
    make_unschedulable(&mut scene.add_starting_worker("d", 1).pod);
    assert_snapshot!(scene.outcome(), @"Running, Reconciling: Unschedulable");
    scene.observed.now = ago(-6);
    assert!(scene.outcome().ends_with("Stopping"));
}

#[test]
fn the_old_workers_are_kept_going_while_the_new_ones_cannot_start() {
    let mut scene = accepted_edit();
    scene.add_worker("c", 0);
    scene.add_starting_worker("d", 1).pod.blocker = Some(Blocker {
        reason: "ImageUnavailable",
        message: String::new(),
        stalls: true,
    });
    scene.observed.now = ago(-3600);
    assert_snapshot!(scene.outcome(), @"Running, Stalled: ImageUnavailable");
    scene.observed.workers.remove(1);
    assert_snapshot!(scene.outcome(), @"
    create workers [1] of revision-1
    Recovering, Stalled: ImageUnavailable
    ");
}

#[test]
fn the_surge_pods_of_an_edit_that_another_has_overtaken_are_deleted() {
    let mut scene = accepted_edit();
    scene.add_starting_worker("c", 0);
    scene.edit("sql", json!("SELECT 2"));
    scene.freeze();
    assert_snapshot!(scene.outcome(), @"
    create surge pods [0, 1]
    delete c
    Running, Reconciling: Staging
    ");
}

#[test]
fn a_restart_also_starts_the_new_workers_first() {
    let mut scene = Scene::running();
    scene.query.metadata.annotations = Some([("rtq.dev/restart".into(), "once".into())].into());
    assert_snapshot!(scene.outcome(), @"
    create surge pods [0, 1]
    Running, Reconciling: Staging
    ");
    scene.add_worker("c", 0);
    scene.add_worker("d", 1);
    assert_snapshot!(scene.outcome(), @"
    announce that the restart annotation has changed
    write the same roster, stop: true, to a, b
    Starting, Reconciling: Stopping
    ");
}

#[test]
fn workers_that_do_not_stop_in_time_are_deleted() {
    let mut scene = Scene::running();
    scene.edit("suspend", json!(true));
    request_stop(&mut scene, 31);
    assert_snapshot!(scene.outcome(), @"
    delete a
    delete b
    Running, Reconciling: Stopping
    ");
}

#[test]
fn a_stop_is_seen_through_when_the_query_is_resumed_midway() {
    let mut scene = Scene::running();
    request_stop(&mut scene, 1);
    scene.report(0, WorkerState::Stopped);
    scene.report(1, WorkerState::Stopped);
    assert_snapshot!(scene.outcome(), @"
    create surge pods [0, 1]
    delete a
    delete b
    Starting, Reconciling: Stopping
    ");
}

#[test]
fn a_query_edited_while_suspended_does_not_resume_with_its_old_spec() {
    let mut scene = Scene::running();
    scene.observed.workers.clear();
    scene.observed.budget = None;
    scene.edit("suspend", json!(true));
    scene.edit("sql", json!("SELECT 1"));
    assert_snapshot!(scene.outcome(), @"Suspended, Ready: Suspended");
    scene.edit("suspend", json!(false));
    assert_snapshot!(scene.outcome(), @"
    start preflight 0
    Pending, Reconciling: Preflight
    ");
}

#[test]
fn another_checkpoint_location_needs_a_new_reset() {
    let mut scene = Scene::running();
    scene.edit("checkpointLocation", json!("s3://other/totals"));
    assert_snapshot!(scene.status().validation_errors[0], @"[CHECKPOINT_LOCATION_CHANGED] spec.checkpointLocation: The query's offsets and state are in s3://checkpoints/totals. To move them, add a `reset` with a new `id` and `fromLocation: s3://checkpoints/totals`; to leave them behind, one with `toStartingOffsets: true`.");
    scene.edit(
        "reset",
        json!({"id": "move", "fromLocation": "s3://checkpoints/totals"}),
    );
    assert_eq!(scene.status().validation_errors, []);
    scene.freeze();
    scene.edit("checkpointLocation", json!("s3://third/totals"));
    assert_eq!(
        scene.status().validation_errors[0].code,
        "CHECKPOINT_LOCATION_CHANGED"
    );
}

#[test]
fn the_default_root_serves_only_queries_that_have_never_had_a_location() {
    let default = |mut scene: Scene| {
        scene.edit("checkpointLocation", Value::Null);
        let mut settings = settings();
        settings.defaults.checkpoint_root = "gs://root/".into();
        let request = check_request(&scene.query, &scene.observed, &settings).unwrap();
        let mut spec = scene.checked().spec;
        request.defaulting.fill(&mut spec);
        spec.checkpoint_location.unwrap()
    };
    assert_eq!(default(Scene::just_applied()), "gs://root/shop/totals");
    assert_eq!(default(Scene::running()), "s3://checkpoints/totals");
}

#[test]
fn status_changes_with_time_only_in_its_figures() {
    let mut scene = Scene::running();
    scene.observed.now = ago(-60);
    assert_eq!(scene.status(), scene.query.last_status());

    let mut at_checkpoint = |batch_id| {
        let checkpoint = CheckpointStatus {
            batch_id,
            time: now(),
            duration_ms: 1,
            size_bytes: 1,
        };
        scene.observed.workers[0]
            .report
            .as_mut()
            .unwrap()
            .checkpoint = Some(checkpoint);
        scene.status()
    };
    let (first, second) = (at_checkpoint(1), at_checkpoint(2));
    assert!(is_change_of_state(&scene.query.last_status(), &first));
    assert!(first != second && !is_change_of_state(&first, &second));
}

#[test]
fn the_old_revision_gets_its_workers_back_if_an_edits_preflight_pod_is_refused() {
    let mut scene = Scene::running();
    scene.edit("sql", json!("SELECT 1"));
    scene.observed.workers.clear();
    scene.observed.budget = None;
    assert_snapshot!(scene.outcome(), @"
    start preflight 0
    Pending, Reconciling: Preflight
    ");
    scene.observed.change_refused = true;
    assert_snapshot!(scene.outcome(), @"
    start preflight 0
    create workers [0, 1]
    Recovering, Reconciling: Preflight
    ");
}
