//! The generated CRD.

use rtq_api::custom_resource_definition;
use serde_json::Value;

fn undescribed(path: &str, schema: &Value, found: &mut Vec<String>) {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{path}.{name}");
        if field["description"].as_str().is_none_or(str::is_empty) {
            found.push(path.clone());
        }
        undescribed(&path, field, found);
        undescribed(&path, &field["items"], found);
    }
}

#[test]
fn every_field_has_a_description() {
    let crd = custom_resource_definition();
    let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    assert!(schema["properties"]["spec"]["properties"]["sql"].is_object());
    let mut found = Vec::new();
    undescribed("", schema, &mut found);
    assert_eq!(found, Vec::<String>::new());
}

#[test]
fn the_crd_fits_the_annotation_of_a_client_side_apply() {
    assert!(custom_resource_definition().to_string().len() < 200 * 1024);
}
