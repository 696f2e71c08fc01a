//! What status and Events say of dropped rows, and of a watermark that is held.

use rtq_api::{DroppedRows, EventTimeProgress, Progress};
use rtq_operator::status::events::status_events;
use serde_json::json;

use crate::scene::{Scene, ago};

impl Scene {
    pub fn report_progress(&mut self, progress: Progress) {
        let report = self.observed.workers[0].report.as_mut();
        report.unwrap().progress = Some(progress);
    }

    /// The message of a condition that is true.
    pub fn holds(&self, kind: &str) -> Option<String> {
        let mut conditions = self.status().conditions.into_iter();
        Some(
            conditions
                .find(|it| it.type_ == kind && it.status == "True")?
                .message,
        )
    }

    /// The reasons of the Events that the next status makes.
    fn write_status(&mut self) -> Vec<String> {
        let (old, new) = (self.query.last_status(), self.status());
        self.query.status = json!(new);
        status_events(&old, &new)
            .into_iter()
            .map(|it| it.reason)
            .collect()
    }
}

pub fn dropped(late: u64, null_event_time: u64, seconds_ago: i64) -> Progress {
    Progress {
        dropped_rows: Some(DroppedRows {
            late,
            null_event_time,
            last_time: ago(seconds_ago),
        }),
        ..Progress::default()
    }
}

#[test]
fn dropped_rows_make_one_event_for_each_cause_and_a_condition_for_ten_minutes() {
    let mut scene = Scene::running();
    scene.write_status();
    scene.report_progress(dropped(1, 0, 5));
    assert_eq!(scene.write_status(), ["RowsDropped"]);
    scene.report_progress(dropped(2, 0, 0));
    assert!(scene.write_status().is_empty());
    scene.report_progress(dropped(2, 1, 599));
    assert_eq!(scene.write_status(), ["RowsDropped"]);
    assert!(
        scene
            .holds("DroppingRows")
            .unwrap()
            .contains("null event time")
    );
    scene.report_progress(dropped(2, 1, 600));
    assert_eq!(scene.holds("DroppingRows"), None);
}

#[test]
fn a_held_watermark_names_the_silent_source_until_it_delivers() {
    let mut scene = Scene::running();
    scene.write_status();
    scene.report_progress(Progress {
        event_time: Some(EventTimeProgress {
            silent_sources: vec!["refunds".to_owned()],
            ..EventTimeProgress::default()
        }),
        ..Progress::default()
    });
    assert_eq!(scene.write_status(), ["SourceSilent"]);
    assert!(scene.holds("WatermarkHeld").unwrap().contains("`refunds`"));
    scene.report_progress(Progress::default());
    assert_eq!(scene.holds("WatermarkHeld"), None);
}
