//! The program on a real broker. Reading its own input back stands for an engine that copies.

use std::process::Command;
use std::time::{Duration, Instant};

use rdkafka::ClientConfig;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use serde_json::Value;

fn broker() -> String {
    std::env::var("RTQ_TEST_KAFKA").expect("RTQ_TEST_KAFKA; see docs/internals/development.md")
}

/// Returns once the topic is served.
fn topic() -> String {
    let name = format!("load-{}", uuid::Uuid::new_v4());
    let admin: AdminClient<DefaultClientContext> = ClientConfig::new()
        .set("bootstrap.servers", broker())
        .create()
        .unwrap();
    let topic = NewTopic::new(&name, 1, TopicReplication::Fixed(1));
    let created = futures::executor::block_on(admin.create_topics([&topic], &AdminOptions::new()));
    created.unwrap().remove(0).unwrap();
    let (deadline, second) = (
        Instant::now() + Duration::from_secs(120),
        Duration::from_secs(1),
    );
    while let Err(error) = admin.inner().fetch_watermarks(&name, 0, second) {
        assert!(Instant::now() < deadline, "{name} is not served: {error}");
    }
    name
}

/// Whether it succeeded, and its report.
fn load(source: &str, sink: &str, options: &str) -> (bool, Value) {
    let output = Command::new(env!("CARGO_BIN_EXE_rtq-load"))
        .args([&broker(), source, sink])
        .args(options.split(' '))
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    let report = serde_json::from_str(text.lines().last().expect(&errors)).unwrap();
    (output.status.success(), report)
}

#[test]
fn copies_pass_at_a_rate_and_as_a_backlog() {
    let topic = topic();
    for options in ["--rate 1000 --seconds 0.1 --warm-up 0.1", "--backlog 200"] {
        let (passed, report) = load(&topic, &topic, &format!("--expect copies {options}"));
        assert!(passed, "{report}");
        assert_eq!(report["outputs"], 200);
    }
}

#[test]
fn a_silent_engine_fails_the_program() {
    let options = "--expect copies --rate 1000 --seconds 0.1 --warm-up 0 --patience 0";
    let (passed, report) = load(&topic(), &topic(), options);
    assert!(!passed);
    assert_eq!(report["faults"]["missing"], 100);
}
