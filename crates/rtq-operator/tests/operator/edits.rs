//! What `kubectl get` says of an edit, and what an edit's pods know of the revision before.

use rtq_api::ValidationError;
use rtq_operator::check::Checked;
use rtq_operator::decide::Action;
use rtq_operator::revision::RevisionHealth;
use rtq_operator::status::events::status_events;
use rtq_operator::{build, placement::Placement};
use serde_json::{Value, json};

use crate::scene::{Scene, now, settings};

fn proven() -> Scene {
    let mut scene = Scene::running();
    scene.observed.revisions[0].health = Some(RevisionHealth::Good);
    scene
}

fn starting_at(offsets: &str) -> Value {
    json!([{"name": "payments", "kafka": {"subscribe": "payments", "startingOffsets": offsets}}])
}

fn in_preflight(scene: &Scene) -> Checked {
    let checked = scene.decide().actions.into_iter().find_map(|it| match it {
        Action::StartPreflight { checked, .. } => Some(*checked),
        _ => None,
    });
    checked.unwrap()
}

#[test]
fn a_refused_edit_shows_beside_the_phase() {
    let mut scene = proven();
    assert_eq!(scene.status().reason, None);
    scene.edit("sql", json!("SELEC"));
    scene.errors = vec![ValidationError::default()];
    assert_eq!(scene.status().reason.unwrap(), "EditRefused");
}

#[test]
fn a_new_starting_position_is_said_to_have_no_effect_and_names_reset() {
    let mut scene = proven();
    scene.edit("sources", starting_at("earliest"));
    let events = status_events(&scene.query.last_status(), &scene.status());
    let events = events.iter().find(|it| it.reason == "EditHasNoEffect");
    assert!(events.unwrap().note.contains("toStartingOffsets: true"));

    let warnings = in_preflight(&scene).warnings;
    scene.observed.workers.clear();
    scene.freeze();
    scene.observed.revisions[1].revision.warnings = warnings;
    scene.add_worker("c", 0);
    scene.add_worker("d", 1);
    scene.start_workers();
    assert_eq!(scene.status().reason.unwrap(), "EditHasNoEffect");
    let message = scene.holds("Ready").unwrap();
    assert!(message.contains("spec.sources[0].kafka.startingOffsets") && message.contains("reset"));
}

#[test]
fn it_has_its_effect_with_a_new_reset_or_before_any_checkpoint() {
    let mut reset = proven();
    reset.edit("reset", json!({"id": "1", "toStartingOffsets": true}));
    for mut scene in [reset, Scene::running()] {
        scene.edit("sources", starting_at("earliest"));
        assert_eq!(in_preflight(&scene).warnings, []);
    }
}

#[test]
fn pods_get_the_time_zone_of_the_last_revision_that_ran() {
    let mut scene = Scene::just_applied();
    scene.query.spec["timeZone"] = json!("Europe/Paris");
    scene.freeze();
    scene.observed.revisions[0].health = Some(RevisionHealth::Good);
    // Neither edit gets as far as a checkpoint.
    for zone in ["Asia/Tokyo", "UTC"] {
        scene.edit("timeZone", json!(zone));
        let (query, checked) = (&scene.query, in_preflight(&scene));
        let (_, config) = build::preflight_pod(
            query,
            &checked,
            0,
            &settings(),
            &Placement::default(),
            now(),
        );
        let revision = build::revision(
            query,
            &checked,
            &Default::default(),
            &Default::default(),
            &settings(),
        );
        assert_eq!(config["earlierTimeZone"], "Europe/Paris");
        assert_eq!(revision.config["earlierTimeZone"], "Europe/Paris");
        scene.freeze();
        scene.observed.revisions.last_mut().unwrap().revision = revision;
    }
}
