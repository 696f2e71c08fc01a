//! The CustomResourceDefinition that the types generate.

use kube::CustomResourceExt;
use serde_json::{Value, json};

use crate::RealTimeQuery;
use crate::bare::NEEDS_BRACES;

/// The CRD, as `crds/` holds it.
pub fn custom_resource_definition() -> Value {
    let mut crd = json!(RealTimeQuery::crd());
    let version = &mut crd["spec"]["versions"][0];
    version["additionalPrinterColumns"] = json!([
        {"name": "Phase", "type": "string", "jsonPath": ".status.phase"},
        {"name": "Slots", "type": "string", "jsonPath": ".status.slots"},
        {"name": "Workers", "type": "string", "jsonPath": ".status.workers"},
        {"name": "Checkpoint", "type": "integer", "jsonPath": ".status.checkpoint.batchId"},
        {"name": "Lag", "type": "integer", "jsonPath": ".status.lag"},
        {"name": "P99", "type": "string", "jsonPath": ".status.p99"},
        {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
        {"name": "Reason", "type": "string", "jsonPath": ".status.reason"},
        {"name": "Message", "type": "string", "priority": 1,
         "jsonPath": ".status.conditions[?(@.type==\"Ready\")].message"},
    ]);
    let schema = &mut version["schema"]["openAPIV3Schema"];
    tidy(schema);
    // Kubernetes' own descriptions of these would take a third of the room that a client-side apply has.
    let pod = &mut schema["properties"]["spec"]["properties"]["pod"]["properties"];
    shorten_descriptions(&mut pod["volumes"]["items"]);
    let affinities = pod["affinity"]["properties"].as_object_mut().into_iter();
    (affinities.flat_map(|it| it.values_mut())).for_each(shorten_descriptions);
    // Without a status, kstatus would read a query that no operator has seen as healthy.
    schema["properties"]["status"]["default"] = json!({"observedGeneration": -1});
    crd
}

/// Cuts the descriptions of a schema, and of all within it, to their first sentences.
fn shorten_descriptions(schema: &mut Value) {
    if let Some(Value::String(text)) = schema.get_mut("description") {
        let mut ends = text.match_indices(". ").map(|(at, _)| at + 1);
        if let Some(end) = ends.find(|end| text[end + 1..].starts_with(char::is_uppercase)) {
            text.truncate(end);
        }
    }
    if let Some(items) = schema.get_mut("items") {
        shorten_descriptions(items);
    }
    if let Some(Value::Object(fields)) = schema.get_mut("properties") {
        fields.values_mut().for_each(shorten_descriptions);
    }
}

/// Removes what the API server refuses or warns about, and unwraps descriptions.
fn tidy(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else {
        return;
    };
    if schema.get("additionalProperties") == Some(&json!(false)) {
        schema.shift_remove("additionalProperties");
    }
    // The API server then drops a field that is null, as a manifest's empty `sql:` is.
    schema.shift_remove("nullable");
    match schema.get("format").and_then(Value::as_str) {
        Some("uint32") => drop(schema.insert("format".into(), json!("int32"))),
        Some("uint64") => drop(schema.insert("format".into(), json!("int64"))),
        _ => {}
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.split_whitespace().collect::<Vec<_>>().join(" ");
    }
    for (keyword, child) in schema {
        match (keyword.as_str(), child) {
            ("properties", Value::Object(fields)) => {
                for (name, field) in fields {
                    tidy(field);
                    if NEEDS_BRACES.contains(&name.as_str()) {
                        field["nullable"] = json!(true);
                    }
                }
            }
            ("items" | "additionalProperties", child) => tidy(child),
            _ => {}
        }
    }
}
