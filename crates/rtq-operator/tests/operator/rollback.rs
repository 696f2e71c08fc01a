//! A new revision's probation, and the return to the last good one.

use insta::assert_snapshot;
use jiff::SignedDuration;
use rtq_api::worker::{WorkerReport, WorkerState};
use rtq_api::{Fault, LastError};
use rtq_operator::revision::RevisionHealth;
use serde_json::{Value, json};

use crate::scene::{Scene, ago, make_unschedulable, now};

fn report<'a>(scene: &'a mut Scene, worker: &str) -> &'a mut WorkerReport {
    scene.worker(worker).report.as_mut().unwrap()
}

fn fail(scene: &mut Scene, worker: &str) {
    let report = report(scene, worker);
    let fault = Fault::terminal("DIVIDE_BY_ZERO", "Division by zero.");
    (report.state, report.fault) = (WorkerState::Failed, Some(LastError::new(fault, now())));
}

fn good() -> Scene {
    let mut scene = Scene::running();
    report(&mut scene, "a").proven = true;
    scene.apply_to_revisions();
    assert_eq!(
        scene.observed.revisions[0].health,
        Some(RevisionHealth::Good)
    );
    scene
}

/// Workers c and d have taken over, and have yet to reach a checkpoint.
fn hand_over(mut scene: Scene, field: &str, value: Value) -> Scene {
    scene.edit(field, value);
    scene.freeze();
    scene.observed.workers.clear();
    scene.add_worker("c", 0);
    scene.add_worker("d", 1);
    scene.start_workers();
    scene.apply_to_revisions();
    scene.query.status = json!(scene.status());
    scene
}

fn on_probation() -> Scene {
    hand_over(good(), "sql", json!("SELECT 1 / 0"))
}

/// Workers a and b run the first revision again.
fn rolled_back() -> Scene {
    let mut scene = on_probation();
    fail(&mut scene, "c");
    scene.apply_to_revisions();
    scene.observed.workers = Scene::running().observed.workers;
    scene.query.status = json!(scene.status());
    scene
}

#[test]
fn the_last_good_revision_is_kept_until_its_successor_has_taken_a_checkpoint() {
    let mut scene = on_probation();
    assert_snapshot!(scene.outcome(), @"Running, Ready: Running");
    report(&mut scene, "c").proven = true;
    assert!(scene.outcome().starts_with("mark revision-2 Good"));
    scene.apply_to_revisions();
    assert!(scene.outcome().starts_with("delete revision-1"));
}

#[test]
fn a_revision_that_fails_before_its_first_checkpoint_gives_way_to_the_last_good_one() {
    let mut scene = on_probation();
    fail(&mut scene, "d");
    assert_snapshot!(scene.outcome(), @"
    roll back revision-2
    Failed, Stalled: RolledBack
    ");
    scene.apply_to_revisions();
    assert_snapshot!(scene.outcome(), @"
    create surge pods [0, 1] of revision-1
    announce that their revision is rolled back
    write the same roster, stop: true, to c, d
    Starting, Stalled: RolledBack
    ");

    let scene = rolled_back();
    assert_snapshot!(scene.outcome(), @"Running, Stalled: RolledBack");
    assert_eq!(scene.status().running_generation, Some(1));
    assert_snapshot!(scene.status().conditions[0].message, @"Generation 2 failed before its first checkpoint, so the query went back to generation 1. Edit it, or restart it to try again. [DIVIDE_BY_ZERO] Division by zero.");
}

#[test]
fn undoing_an_edit_that_was_rolled_back_restarts_nothing() {
    let mut scene = rolled_back();
    scene.query.spec = Scene::running().query.spec;
    scene.query.metadata.generation = Some(3);
    assert_snapshot!(scene.outcome(), @"
    delete revision-2
    Running, Ready: Running
    ");
}

#[test]
fn a_restart_tries_the_edit_once_more() {
    let mut scene = rolled_back();
    scene.query.metadata.annotations = Some([("rtq.dev/restart".into(), "again".into())].into());
    assert_snapshot!(scene.outcome(), @"
    create surge pods [0, 1]
    Running, Reconciling: Staging
    ");

    scene.observed.workers = on_probation().observed.workers;
    for name in ["c", "d"] {
        scene.worker(name).restart_token = Some("again".into());
    }
    fail(&mut scene, "c");
    scene.apply_to_revisions();
    assert!(
        scene
            .outcome()
            .starts_with("create surge pods [0, 1] of revision-1")
    );
}

#[test]
fn an_outage_or_a_lost_node_is_not_held_against_a_revision() {
    let mut scene = on_probation();
    fail(&mut scene, "c");
    report(&mut scene, "c").state = WorkerState::Restoring;
    scene.observed.now = now() + SignedDuration::from_hours(1);
    assert_snapshot!(scene.outcome(), @"Recovering, Reconciling: Recovering");

    scene.observed.workers.pop();
    make_unschedulable(&mut scene.add_starting_worker("e", 1).pod);
    assert_snapshot!(scene.outcome(), @"Recovering, Reconciling: Unschedulable");
}

#[test]
fn a_third_crash_ends_the_probation() {
    let mut scene = on_probation();
    let worker = scene.worker("d");
    worker.report = None;
    (worker.pod.container.running, worker.pod.container.restarts) = (false, 1);
    worker.pod.container.last_exit =
        serde_json::from_value(json!({"exitCode": 137, "reason": "OOMKilled"})).unwrap();
    assert_snapshot!(scene.outcome(), @"Recovering, Reconciling: WorkerCrashing");

    scene.worker("d").pod.container.restarts = 2;
    assert!(scene.outcome().starts_with("roll back revision-2"));
    assert!(
        scene.status().conditions[0]
            .message
            .contains("ran out of memory")
    );
}

#[test]
fn a_revision_that_does_not_fit_even_with_its_predecessor_gone_is_rolled_back() {
    let mut scene = on_probation();
    scene.observed.workers.clear();
    scene.observed.workers_refused = Some("exceeded quota".into());
    assert!(scene.outcome().starts_with("create workers [0, 1]\n"));
    scene.apply_to_revisions();
    assert_eq!(scene.observed.revisions[1].blocked_since, Some(now()));
    scene.observed.now = ago(-15);
    assert!(scene.outcome().starts_with("create workers [0, 1]\n"));
    scene.observed.now = ago(-16);
    assert!(scene.outcome().starts_with("roll back revision-2"));

    scene.observed.workers_refused = None;
    make_unschedulable(&mut scene.add_starting_worker("e", 0).pod);
    assert!(scene.outcome().starts_with("create workers [1]\n"));
    scene.observed.now = ago(-301);
    assert!(scene.outcome().starts_with("roll back revision-2"));
}

#[test]
fn the_deadline_of_blocked_workers_ends_when_they_start() {
    let mut scene = on_probation();
    scene.observed.revisions[1].blocked_since = Some(ago(3600));
    assert_snapshot!(scene.outcome(), @"
    mark revision-2 blocked: false
    Running, Ready: Running
    ");
}

#[test]
fn a_worker_on_probation_keeps_the_pod_that_counts_its_crashes() {
    let mut scene = on_probation();
    scene.restart_container("d", now());
    assert_snapshot!(scene.outcome(), @"Running, Ready: Running");
    report(&mut scene, "c").proven = true;
    scene.apply_to_revisions();
    assert!(scene.outcome().starts_with("create surge pods [1]"));
}

#[test]
fn a_failure_after_the_first_checkpoint_fails_the_query() {
    let mut scene = on_probation();
    report(&mut scene, "c").proven = true;
    fail(&mut scene, "d");
    assert_snapshot!(scene.outcome(), @"
    mark revision-2 Unfit
    Failed, Stalled: Failed
    ");
}

#[test]
fn there_is_no_return_to_a_revision_that_had_failed_or_to_another_location() {
    let mut broken = good();
    fail(&mut broken, "a");
    broken.apply_to_revisions();

    for mut scene in [
        hand_over(broken, "sql", json!("SELECT 1")),
        hand_over(good(), "checkpointLocation", json!("s3://other/totals")),
    ] {
        fail(&mut scene, "c");
        assert_eq!(scene.outcome(), "Failed, Stalled: Failed");
    }
}
