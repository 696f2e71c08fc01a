//! The names of properties that validation knows are those of the librdkafka that is linked.

use std::collections::BTreeSet;

use rdkafka::ClientConfig;
use rdkafka::error::KafkaError;

const KNOWN: &str =
    include_str!("../../../rtq-plan/src/connectors/kafka/librdkafka_properties.txt");

#[test]
fn librdkafka_has_every_property_that_validation_knows() {
    let is_unknown = |name: &&str| {
        let made = ClientConfig::new().set(*name, "1").create_native_config();
        matches!(made, Err(KafkaError::ClientConfig(_, reason, ..)) if reason.starts_with("No such"))
    };
    let unknown = BTreeSet::from_iter(KNOWN.lines().chain(["no.such"]).filter(is_unknown));
    assert_eq!(unknown, ["no.such"].into());
}

#[test]
fn the_list_is_of_this_version_of_librdkafka() {
    let (_, version) = rdkafka::util::get_rdkafka_version();
    assert!(
        version.starts_with("2.16."),
        "add the new properties of its CONFIGURATION.md to librdkafka_properties.txt"
    );
}
