//! Checks a query's fields against the CRD's schema, as the API server would. No message here
//! repeats a value, which could be a credential.

use std::sync::LazyLock;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use rtq_api::{ValidationError, bare_field_advice, custom_resource_definition};
use rtq_sql::did_you_mean;
use serde_json::{Map, Value, json};

use super::spark_options;
use super::yaml::child_path;

const MAX_ERRORS: usize = 100;
/// Kubernetes' own descriptions run to paragraphs.
const MAX_DESCRIPTION_BYTES: usize = 200;

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let definition = custom_resource_definition();
    let resource = &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    json!({
        "type": "object",
        "required": ["spec"],
        "properties": {
            "apiVersion": {},
            "kind": {},
            "metadata": schemars::schema_for!(ObjectMeta),
            "spec": resource["properties"]["spec"],
            "status": {},
        },
    })
});

/// A value's place in the resource.
struct Field<'a> {
    path: &'a str,
    schema: &'a Value,
    outer: Option<&'a Field<'a>>,
}

/// Finds unknown, missing and mistyped fields, and drops those that are null.
pub fn check(resource: &mut Value) -> Vec<ValidationError> {
    let mut errors = Vec::new();
    let name = &resource["metadata"]["name"];
    if name.is_null() || name == "" {
        errors.push(ValidationError::new(
            rtq_codes::MISSING_FIELD,
            "metadata.name",
            "Give the query a name.",
        ));
    }
    let whole = Field {
        path: "",
        schema: &SCHEMA,
        outer: None,
    };
    whole.check(resource, &mut errors);
    errors
}

impl Field<'_> {
    fn check(&self, value: &mut Value, errors: &mut Vec<ValidationError>) {
        if errors.len() >= MAX_ERRORS {
            return;
        }
        let advice = match (self.schema["type"].as_str(), value) {
            (Some("object"), Value::Object(fields)) => return self.check_fields(fields, errors),
            (Some("array"), Value::Array(items)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    let path = format!("{}[{index}]", self.path);
                    self.inner(&path, &self.schema["items"]).check(item, errors);
                }
                return;
            }
            (Some("string"), Value::String(_)) | (Some("boolean"), Value::Bool(_)) => return,
            (Some("integer"), Value::Number(number)) if !number.is_f64() => return,
            (Some("object"), _) if self.names().any(|name| name == "secretKeyRef") => {
                let message = "A credential can't be written in the query. Put it in a Secret, and write `{secretKeyRef: {name: SECRET, key: KEY}}` here.";
                return errors.push(ValidationError::new(
                    rtq_codes::LITERAL_CREDENTIAL,
                    self.path,
                    message,
                ));
            }
            (Some("object"), _) => match self.names().collect::<Vec<_>>().join("`, `") {
                names if names.is_empty() => "This must be a mapping, or `{}` for none.".to_owned(),
                names => format!("This must be a mapping. Its fields are `{names}`."),
            },
            (Some("array"), Value::Object(_)) => {
                "This must be a list. Start each of its items with `- `.".to_owned()
            }
            (Some("array"), _) => "This must be a list, such as `[a, b]`.".to_owned(),
            (Some("string"), Value::Array(_)) => {
                format!("This must be text, not a list.{}", self.description())
            }
            (Some("string"), _) => {
                format!("This must be text. Put it in quotes.{}", self.description())
            }
            (Some("boolean"), _) => "This must be `true` or `false`.".to_owned(),
            (Some("integer"), _) => {
                "This must be a whole number, without quotes or a point.".to_owned()
            }
            _ => return,
        };
        errors.push(ValidationError::new(
            rtq_codes::INVALID_FIELD_VALUE,
            self.path,
            advice,
        ));
    }

    fn check_fields(&self, fields: &mut Map<String, Value>, errors: &mut Vec<ValidationError>) {
        let required = self.schema["required"].as_array().into_iter().flatten();
        for name in required.filter_map(Value::as_str) {
            if fields.get(name).is_none_or(Value::is_null) {
                errors.push(ValidationError::new(
                    rtq_codes::MISSING_FIELD,
                    child_path(self.path, name),
                    format!("Set `{name}`."),
                ));
            }
        }
        let properties = self.schema.get("properties");
        let settings = fields
            .keys()
            .filter(|it| !["name", "from"].contains(&it.as_str()));
        let is_alone = settings.count() == 1;
        for (name, value) in fields.iter_mut() {
            let path = child_path(self.path, name);
            let schema = properties.and_then(|properties| properties.get(name));
            match schema.or(self.schema.get("additionalProperties")) {
                Some(schema) if !value.is_null() => self.inner(&path, schema).check(value, errors),
                // The operator refuses a null that the CRD keeps. Without `console` there would be no sink.
                Some(schema) if schema["nullable"] == true || (name == "console" && is_alone) => {
                    let message = bare_field_advice(name);
                    errors.push(ValidationError::new(
                        rtq_codes::INVALID_FIELD_VALUE,
                        path,
                        message,
                    ));
                }
                None if properties.is_some() && errors.len() < MAX_ERRORS => {
                    let message = match spark_options::advice(self.path, name) {
                        Some(advice) => format!("Spark's `{name}` is not supported. {advice}"),
                        None => format!("There is no field `{name}` here.{}", self.hint(name)),
                    };
                    errors.push(ValidationError::new(
                        rtq_codes::UNKNOWN_FIELD,
                        path,
                        message,
                    ));
                }
                _ => {}
            }
        }
        // The API server keeps the nulls of a table's rows, and planning finds `{vat: 7,25}` by them.
        if !self.outer.is_some_and(|it| it.path.ends_with("].rows")) {
            fields.retain(|_, value| !value.is_null());
        }
    }

    fn inner<'a>(&'a self, path: &'a str, schema: &'a Value) -> Field<'a> {
        Field {
            path,
            schema,
            outer: Some(self),
        }
    }

    /// Those that are worth suggesting.
    fn names(&self) -> impl Iterator<Item = &str> {
        let properties = self.schema["properties"].as_object();
        (properties.into_iter().flatten())
            .filter(|(_, schema)| is_supported(schema))
            .map(|(name, _)| name.as_str())
    }

    fn description(&self) -> String {
        (self.schema["description"].as_str())
            .filter(|text| text.len() <= MAX_DESCRIPTION_BYTES)
            .map_or_else(String::new, |text| format!(" {}", text.replace('\n', " ")))
    }

    /// An unknown field that is known one level further in, or further out, is wrongly indented.
    fn hint(&self, name: &str) -> String {
        let has_it = |schema: &Value| schema["properties"].get(name).is_some_and(is_supported);
        let inner = (self.names())
            .filter(|inner| has_it(&self.schema["properties"][*inner]))
            .map(|inner| child_path(self.path, inner));
        let outer = std::iter::successors(self.outer, |field| field.outer)
            .find(|field| !field.path.is_empty() && has_it(field.schema))
            .map(|field| field.path.to_owned());
        let homes: Vec<_> = inner.chain(outer).collect();
        if homes.is_empty() && has_refused(&SCHEMA, name) {
            return format!(" No trigger supports `{name}`.");
        }
        if homes.is_empty() {
            return did_you_mean(name, self.names());
        }
        let homes = homes.join("` or `");
        format!(" It belongs in `{homes}`: check its indentation.")
    }
}

/// Some fields are in the schema only so that validation can refuse them by name.
fn is_supported(schema: &Value) -> bool {
    !(schema["description"].as_str()).is_some_and(|it| it.starts_with("Not supported"))
}

/// Whether there is such a field of this name, at any depth.
fn has_refused(schema: &Value, name: &str) -> bool {
    let schema = schema.get("items").unwrap_or(schema);
    let mut fields = schema["properties"].as_object().into_iter().flatten();
    fields.any(|(own, inner)| own == name && !is_supported(inner) || has_refused(inner, name))
}
