//! What is kept of runs that have ended, and how those end that fail or take too long.

use jiff::SignedDuration;
use rtq_api::worker::WorkerState;
use rtq_api::{Fault, LastError, Progress, RunOutcome, RunProgress};
use rtq_operator::metrics::RunFigures;
use rtq_operator::revision::RevisionHealth;
use rtq_operator::run_log;
use serde_json::{Value, json};

use crate::event_time::dropped;
use crate::runs::{BEGINS, at, frozen, hourly};
use crate::scene::{Scene, now};

impl Scene {
    fn fail_run(&mut self) {
        for index in 0..2 {
            self.report(index, WorkerState::Failed);
            let fault = LastError::new(Fault::terminal("DIVIDE_BY_ZERO", "By zero."), now());
            self.observed.workers[index].report.as_mut().unwrap().fault = Some(fault);
        }
    }

    /// Has the end of the run recorded, and its pods deleted.
    fn see_out(&mut self) {
        self.step();
        assert!(self.outcome().starts_with("delete a\ndelete b\n"));
        self.observed.workers.clear();
        self.step();
    }

    fn run_outcomes(&self) -> Vec<RunOutcome> {
        let history = self.status().run_history.into_iter();
        history.map(|it| it.outcome).collect()
    }

    fn run_figures(&self) -> RunFigures {
        RunFigures::of(&self.query, &self.status())
    }
}

#[test]
fn a_run_leaves_a_record_that_outlasts_status_and_the_next_revision() {
    let mut scene = hourly();
    scene.begin_run();
    scene.observed.now = at("12:00:40");
    scene.report(0, WorkerState::Completed);
    scene.report(1, WorkerState::Completed);
    scene.report_progress(Progress {
        run: Some(RunProgress {
            num_input_rows: 300,
            num_output_rows: 12,
        }),
        ..dropped(3, 4, 0)
    });
    scene.see_out();
    scene.observed.revisions[0].run.as_mut().unwrap().log = vec!["completed".into()];

    scene.observed.now = at("12:10:00");
    scene.edit("shufflePartitions", json!(3));
    scene.freeze();
    scene.step();
    assert_eq!(scene.observed.revisions.len(), 1);
    scene.query.status = Value::Null;

    let status = scene.status();
    assert_eq!(
        json!(status.run_history),
        json!([{
            "startTime": now(), "endTime": at("12:00:40"), "outcome": "Completed",
            "numInputRows": 300, "numOutputRows": 12, "numDroppedRows": 7,
        }])
    );
    assert_eq!(status.last_successful_time, Some(at("12:00:40")));
    assert_eq!(status.last_run_log, ["completed"]);
}

#[test]
fn ten_runs_are_kept_and_the_last_success_however_old() {
    let mut scene = frozen(json!({"schedule": "0 * * * *", "deadline": "1 minute"})).completed();
    for _ in 0..11 {
        scene.observed.now = scene.status().next_run_time.unwrap();
        scene.begin_run();
        scene.observed.now += SignedDuration::from_mins(1);
        scene.see_out();
    }
    assert_eq!(scene.run_outcomes(), [RunOutcome::DeadlineExceeded; 10]);
    assert_eq!(scene.status().run_history[0].start_time, at("23:00:00"));
    assert_eq!(
        scene.run_figures(),
        RunFigures {
            last_success: Some(now()),
            success_due: Some(at("14:00:00")),
            last_failed: Some(true),
            last_seconds: Some(60.0),
        }
    );
}

#[test]
fn a_first_run_that_never_ends_becomes_overdue() {
    let mut scene = hourly();
    scene.begin_run();
    let figures = scene.run_figures();
    assert_eq!(figures.success_due, Some(at("14:00:00")));
    assert_eq!((figures.last_success, figures.last_failed), (None, None));
}

#[test]
fn a_failed_run_frees_its_pods_and_shows_no_next_run_until_it_is_restarted() {
    let mut scene = hourly();
    scene.begin_run();
    scene.fail_run();
    scene.see_out();
    scene.observed.now = at("15:00:00");
    scene.query.status = Value::Null;
    assert_eq!(scene.outcome(), "Failed, Stalled: Failed");
    let status = scene.status();
    assert_eq!(status.last_error.unwrap().code, "DIVIDE_BY_ZERO");
    assert_eq!(status.workers.unwrap(), "0/2");
    assert_eq!(status.next_run_time, None);

    scene.ask_for_restart();
    assert_eq!(
        scene.completed().run_outcomes(),
        [RunOutcome::Completed, RunOutcome::Failed]
    );
}

#[test]
fn resuming_tries_a_failed_run_again() {
    let mut scene = frozen(json!({}));
    scene.begin_run();
    scene.fail_run();
    scene.see_out();
    scene.edit("suspend", json!(true));
    scene.step();
    scene.edit("suspend", json!(false));
    scene.observed.now = at("12:05:00");
    assert_eq!(scene.outcome(), BEGINS);
}

#[test]
fn an_edit_whose_run_fails_is_rolled_back_and_keeps_its_record() {
    let mut scene = hourly().completed();
    scene.observed.revisions[0].health = Some(RevisionHealth::Good);
    scene.observed.now = at("12:10:00");
    scene.edit("sql", json!("SELECT 1 / 0"));
    scene.freeze();
    scene.begin_run();
    scene.fail_run();
    // Only worker 0 knows whether there has been a checkpoint, so the pods wait for it.
    let first = scene.observed.workers[0].report.take();
    assert_eq!(scene.decide().actions, []);
    scene.observed.workers[0].report = first;
    scene.see_out();
    assert_eq!(scene.outcome(), "Completed, Stalled: RolledBack");
    assert_eq!(
        scene.run_outcomes(),
        [RunOutcome::Failed, RunOutcome::Completed]
    );
    assert_eq!(scene.status().next_run_time, Some(at("13:00:00")));
}

#[test]
fn a_run_that_a_restart_cuts_short_is_recorded_as_replaced() {
    let mut scene = hourly();
    scene.begin_run();
    scene.observed.now = at("12:00:05");
    scene.ask_for_restart();
    scene.step();
    assert_eq!(scene.run_outcomes(), [RunOutcome::Replaced]);
}

#[test]
fn a_run_is_stopped_at_its_deadline_and_only_a_schedule_brings_another() {
    for (schedule, phase, next) in [
        (json!("0 * * * *"), "Pending", Some(at("13:00:00"))),
        (Value::Null, "Failed", None),
    ] {
        let mut scene = frozen(json!({"schedule": schedule, "deadline": "10 minutes"}));
        scene.begin_run();
        let report = scene.observed.workers[1].report.as_mut().unwrap();
        report.degraded = vec![Fault::outage("KAFKA_UNREACHABLE", "No broker answers.")];
        scene.observed.now = at("12:09:59");
        assert_eq!(scene.outcome(), "Running, Ready: Running");
        scene.observed.now = at("12:10:00");
        scene.see_out();
        assert_eq!(
            scene.outcome(),
            format!("{phase}, Stalled: DeadlineExceeded")
        );
        assert_eq!(scene.status().next_run_time, next);
        let message = scene.holds("Stalled").unwrap();
        assert!(message.contains("deadline of 10m") && message.contains("KAFKA_UNREACHABLE"));
    }
}

#[test]
fn a_deadline_starts_again_after_a_suspension() {
    let mut scene = frozen(json!({"deadline": "10 minutes"}));
    scene.begin_run();
    scene.edit("suspend", json!(true));
    scene.step();
    scene.observed.now = at("18:00:00");
    scene.edit("suspend", json!(false));
    scene.step();
    scene.observed.now = at("18:09:59");
    assert_eq!(scene.run_outcomes(), []);
    scene.observed.now = at("18:10:00");
    assert_eq!(scene.run_outcomes(), [RunOutcome::DeadlineExceeded]);
}

#[test]
fn the_kept_log_has_only_the_last_of_rtqs_own_lines() {
    let line = |target: &str, message: &str| {
        json!({"timestamp": "2026-01-01T12:00:00.123456Z", "level": "INFO", "message": message, "worker": 0, "target": target})
            .to_string()
    };
    let mut log = vec![line("rtq_engine::control", &"é".repeat(1000)); 30];
    log.extend([
        line("rtq::commands::worker", "completed"),
        line("rtq_python::supervisor", "python: card 4242"),
        r#"{"card":"4242","message":"a row of the console sink"}"#.to_owned(),
        "4242".to_owned(),
    ]);
    let tail = run_log::tail(&log.join("\n"));
    assert_eq!(tail.len(), 20);
    assert_eq!(tail[19], "2026-01-01T12:00:00Z INFO completed worker=0");
    assert!(tail.iter().all(|it| it.len() <= 500));
}
