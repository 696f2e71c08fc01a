//! What the operator keeps between reconciles: retries, status writes, events and timers.

use std::time::Duration;

use jiff::SignedDuration;
use rtq_api::{CheckpointStatus, RealTimeQueryStatus};
use rtq_operator::decide::{Action, MoveCause, decide};
use rtq_operator::requeue::{Requeue, requeue};
use rtq_operator::runtime::{Creation, QueryRuntimeState, Refusal};
use rtq_operator::status::status;
use serde_json::json;

use crate::scene::{Scene, ago, now};

fn refusal(message: &str) -> Refusal {
    Refusal {
        generation: 1,
        time: now(),
        message: message.into(),
    }
}

#[test]
fn the_wait_after_an_error_doubles_up_to_ten_seconds_and_a_success_resets_it() {
    let mut runtime = QueryRuntimeState::default();
    let waits = Vec::from_iter((0..100).map(|_| runtime.on_failure().as_millis()));
    assert_eq!(waits[..7], [250, 500, 1000, 2000, 4000, 8000, 10_000]);
    assert_eq!(waits[99], 10_000);
    runtime.on_success();
    assert_eq!(runtime.on_failure().as_millis(), 250);
}

#[test]
fn a_refused_creation_waits_for_a_pause_or_an_edit_and_is_forgotten_when_no_longer_needed() {
    let mut scene = Scene::just_applied();
    scene.freeze();
    let [create] = &scene.decide().actions[..] else {
        panic!("not one action")
    };
    let mut runtime = QueryRuntimeState::default();
    runtime.on_refused(Creation::Workers, refusal("exceeded quota"));
    runtime.on_decision(&scene.observed, &scene.decide());

    assert!(!runtime.is_due(create, 1, ago(-9)));
    assert!(runtime.is_due(create, 1, ago(-10)) && runtime.is_due(create, 2, now()));
    assert_eq!(
        runtime.refusal(&scene.observed).unwrap().message,
        "exceeded quota"
    );

    let scene = Scene::running();
    runtime.on_decision(&scene.observed, &scene.decide());
    assert_eq!(runtime.refusal(&scene.observed), None);
}

#[test]
fn a_refused_budget_gets_one_event_and_neither_it_nor_a_quota_without_surge_room_shows_in_status() {
    let mut runtime = QueryRuntimeState::default();
    assert!(
        runtime
            .on_refused(Creation::Budget, refusal("no"))
            .is_some()
    );
    assert!(
        runtime
            .on_refused(Creation::Budget, refusal("no"))
            .is_none()
    );
    runtime.on_refused(Creation::SurgePods, refusal("exceeded quota"));
    assert_eq!(runtime.refusal(&Scene::running().observed), None);
}

#[test]
fn a_move_after_a_crash_makes_the_next_checkpoint_worth_a_reconcile() {
    let (scene, mut runtime) = (Scene::running(), QueryRuntimeState::default());
    assert_eq!(runtime.figures_due(now()).checkpoint, None);
    let action = Action::Move {
        name: "b".into(),
        cause: MoveCause::Crash,
    };
    runtime.on_applied(&action, &scene.observed);
    assert_eq!(runtime.figures_due(now()).checkpoint, Some(now()));
    runtime.on_decision(&scene.observed, &scene.decide());
    assert_eq!(runtime.crash_handled_at, None);
}

#[test]
fn a_restart_and_a_deletion_each_get_one_event() {
    let (mut scene, mut runtime) = (Scene::running(), QueryRuntimeState::default());
    let mut reasons = |scene: &Scene| {
        let events = runtime.on_decision(&scene.observed, &scene.decide());
        Vec::from_iter(events.into_iter().map(|it| it.reason)).join(" ")
    };
    assert_eq!(reasons(&scene), "");
    scene.restart_container("b", now());
    assert_eq!(reasons(&scene), "ContainerRestarted");
    scene.worker("a").pod.deleted_by = Some(ago(-30));
    assert_eq!(reasons(&scene), "WorkerDeleted");
    assert_eq!(reasons(&scene), "");
}

#[test]
fn figures_are_written_every_ten_seconds_and_checkpoints_only_until_the_query_is_idle() {
    let (mut scene, mut runtime) = (Scene::running(), QueryRuntimeState::default());
    let base = scene.status();
    let with = |batch_id, lag| RealTimeQueryStatus {
        checkpoint: Some(CheckpointStatus {
            batch_id,
            time: now(),
            duration_ms: 1,
            size_bytes: 1,
        }),
        lag: Some(lag),
        ..base.clone()
    };
    runtime.on_status_written(&base, &with(1, 0), now());
    let mut is_written = |seconds: i64, new: RealTimeQueryStatus| {
        scene.observed.now = ago(-seconds);
        runtime.on_status(&with(1, 0), &new, &scene.observed, &scene.decide())
    };
    assert!(is_written(
        1,
        RealTimeQueryStatus {
            phase: None,
            ..with(1, 0)
        }
    ));
    assert!(!is_written(9, with(1, 5)));
    assert!(is_written(10, with(1, 5)));
    assert!(is_written(54, with(2, 0)));
    assert!(!is_written(55, with(2, 0)));
}

#[test]
fn status_says_validating_only_if_the_check_takes_a_second() {
    let (scene, mut runtime) = (Scene::just_applied(), QueryRuntimeState::default());
    let decision = decide(&scene.query, &scene.observed, None);
    let new = status(&scene.query, &scene.observed, &decision, None);
    for (started, is_written) in [(now(), false), (ago(1), true)] {
        runtime.check_started_at = started;
        let old = scene.query.last_status();
        assert_eq!(
            runtime.on_status(&old, &new, &scene.observed, &decision),
            is_written
        );
    }
}

#[test]
fn only_a_query_with_a_time_out_running_is_reconciled_every_second() {
    let next = |alter: fn(&mut Scene)| {
        let mut scene = Scene::running();
        alter(&mut scene);
        requeue(&scene.observed, &scene.decide(), false)
    };
    assert_eq!(next(|_| ()), Requeue::After(Duration::from_secs(60)));
    assert_eq!(
        next(|it| it.worker("a").silence = SignedDuration::from_secs(1)),
        Requeue::Soon
    );
    let with_surge_pod = next(|it| {
        it.worker("a").pod.node.as_mut().unwrap().is_draining = true;
        it.add_starting_worker("c", 0);
    });
    assert_eq!(with_surge_pod, Requeue::Soon);
    let suspended = next(|it| {
        it.edit("suspend", json!(true));
        (it.observed.workers, it.observed.budget) = (Vec::new(), None);
    });
    assert_eq!(suspended, Requeue::OnChange);
}
