//! Getting a preflight pod's report.

use insta::assert_snapshot;
use jiff::SignedDuration;
use rtq_api::worker::PreflightReport;
use rtq_api::{Facts, ValidationError};
use rtq_operator::observed::Preflight;
use serde_json::json;

use crate::scene::{Scene, ago, now};

#[test]
fn a_report_counts_once_its_pod_no_longer_takes_up_a_quota() {
    let mut scene = Scene::just_applied();
    scene.add_preflight(0).report = Some(PreflightReport::new(Facts::default(), Vec::new()));
    // The pod may have waited for the operator for longer than preflight may take.
    scene.observed.now = ago(-400);
    assert_snapshot!(scene.outcome(), @"Pending, Reconciling: Preflight");
    let exit = serde_json::from_value(json!({"exitCode": 0})).unwrap();
    scene.observed.preflights[0].pod.container.last_exit = exit;
    assert!(scene.outcome().starts_with("create a revision"));
}

#[test]
fn a_report_that_an_earlier_operator_fetched_is_made_again_and_status_stays_meanwhile() {
    let error = ValidationError::new("TOPIC_NOT_FOUND", "spec.sink", "No such topic.");
    for errors in [Vec::new(), vec![error]] {
        let mut scene = Scene::just_applied();
        scene.add_finished_preflight(0, errors, now());
        scene.query.status = json!(scene.status());

        scene.observed.preflights[0].report = None;
        scene.observed.now = ago(-3);
        assert!(scene.outcome().starts_with("start preflight 1\n"));
        assert_eq!(scene.status(), scene.query.last_status());
    }
}

#[test]
fn a_preflight_pod_that_the_operator_cannot_reach_is_named_and_is_no_fault_of_the_spec() {
    let mut scene = Scene::just_applied();
    scene.add_preflight(0).silence = SignedDuration::from_secs(10);
    scene.observed.now = ago(-400);
    assert_snapshot!(scene.outcome(), @"Pending, Reconciling: WorkerUnreachable");
    assert_snapshot!(scene.status().conditions[0].message, @"The operator can't reach the query's preflight pod. Check the network policies, and that a service mesh leaves port 8080 alone.");
}

#[test]
fn an_image_of_the_first_release_reports_through_its_termination_message() {
    let outcome = |message: &str| {
        let mut scene = Scene::just_applied();
        let mut state = scene.add_preflight(0).pod.clone();
        let exit = json!({"exitCode": 0, "message": message, "finishedAt": now()});
        state.container.last_exit = serde_json::from_value(exit).unwrap();
        let labels = json!({"rtq.dev/spec-hash": scene.query.spec_hash(), "rtq.dev/attempt": "0"});
        let pod = serde_json::from_value(json!({"metadata": {"labels": labels}})).unwrap();
        scene.observed.preflights = Vec::from_iter(Preflight::read(&pod, state));
        scene.outcome()
    };
    let message = r#"{"version":1,"facts":{"partitions":{"payments":8}},"errors":[]}"#;
    assert!(outcome(message).starts_with("create a revision"));
    assert_eq!(outcome(&message[..20]), "Invalid, Stalled: Invalid");
}
