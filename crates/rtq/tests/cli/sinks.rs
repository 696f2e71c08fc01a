//! `rtq plan` and `rtq validate` on a query with several sinks.

use crate::manifests::rtq;

const EXAMPLE: &str = include_str!("../../../../manifests/payment-alerts.yaml");
const PAGE: &str = include_str!("../../../../docs/queries/sinks.md");

#[test]
fn plan_shows_sinks_by_name_as_the_manual_says() {
    let outcome = rtq("plan -", EXAMPLE);
    assert_eq!((outcome.status, &*outcome.stderr), (0, ""));
    assert!(outcome.stdout.contains("KafkaSink(alerts: large-payments)"));
    assert!(PAGE.contains(&outcome.stdout), "{}", outcome.stdout);
}

#[test]
fn a_mistake_in_a_sink_is_shown_at_its_line() {
    for (right, wrong, expected) in [
        ("from: per_minute", "from: per_minut", "`per_minute`"),
        ("topic: merchant-totals", "topc: merchant-totals", "`topic`"),
        ("from: per_minute", "jdbc: {}", "Use `postgres`."),
        (
            "from: per_minute",
            "outputMode: append",
            "`spec.outputMode`",
        ),
    ] {
        let line = 1 + EXAMPLE.lines().position(|it| it.contains(right)).unwrap();
        let outcome = rtq("validate -", EXAMPLE.replace(right, wrong));
        assert_eq!(outcome.status, 1);
        for part in [&format!(":{line}:"), "spec.sinks[1].", expected] {
            assert!(outcome.stderr.contains(part), "{}", outcome.stderr);
        }
    }
}
