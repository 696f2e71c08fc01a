//! Tables are refreshed whole, or not at all.

use std::path::Path;

use rtq_engine::TableInput;
use serde_json::json;

use crate::harness::{World, spec, wait_until};

fn world(file: &Path) -> World {
    let mut spec = spec("id INT", "SELECT name FROM s LEFT JOIN names USING (id)");
    spec["tables"] = json!([{
        "name": "names", "schema": "id INT, name STRING", "format": "json", "refresh": "1 second",
        "configMapKeyRef": { "name": "names", "key": "rows" },
    }]);
    let mut world = World::live(spec, 1);
    world
        .tables
        .insert("names".into(), TableInput::Mounted(file.to_owned()));
    world
}

#[test]
fn a_refresh_that_fails_or_is_cut_short_keeps_the_last_good_copy_and_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("rows");
    std::fs::write(&file, r#"[{"id":1,"name":"old"}]"#).unwrap();
    let world = world(&file);
    let running = world.start(None);
    let name_now = || {
        let before = world.output.count();
        world.push([json!({ "id": 1 })]);
        wait_until("a result", || world.output.count() > before);
        world.output.rows()[before]["name"].clone()
    };
    assert_eq!(name_now(), "old");

    let mut complaint = String::new();
    for broken in [Some(r#"[{"id":1,"name":"new"},{"id""#), Some(""), None] {
        broken
            .map_or_else(
                || std::fs::remove_file(&file),
                |text| std::fs::write(&file, text),
            )
            .unwrap();
        wait_until("a new complaint", || {
            let report = running.report.borrow();
            let new = report
                .degraded
                .first()
                .filter(|fault| fault.code == "TABLE_REFRESH_FAILED" && fault.message != complaint);
            new.map(|fault| complaint.clone_from(&fault.message))
                .is_some()
        });
        assert_eq!(name_now(), "old");
    }

    std::fs::write(&file, r#"[{"id":1,"name":"new"}]"#).unwrap();
    wait_until("the complaint to go", || {
        running.report.borrow().degraded.is_empty()
    });
    assert_eq!(name_now(), "new");
    running.stop().unwrap();
}

#[test]
fn a_table_past_its_limit_stops_the_query_before_any_record_is_read() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "{\"id\":1}\n".repeat(200_000)).unwrap();
    let world = World {
        memory_bytes: 16 << 20,
        ..world(file.path())
    };
    world.push([json!({ "id": 1 })]);
    let fault = world.run(None).unwrap_err();
    assert!(
        fault.code == "TABLE_TOO_LARGE" && fault.message.contains("`names`"),
        "{fault}"
    );
    assert_eq!(world.feeds["s"].unread(), 1);
}
