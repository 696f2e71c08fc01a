//! Types in the JSON form that Spark's `schema.json()` prints.

use arrow::datatypes::DataType;
use serde_json::Value;

use super::ddl::{check_depth, checked_map, distinct_fields};
use super::{list_of, parse_type};
use crate::FormatError;

pub(super) fn parse(text: &str) -> Result<DataType, FormatError> {
    let value = serde_json::from_str(text).map_err(|error| invalid(&error.to_string()))?;
    convert(&value, 0)
}

fn convert(value: &Value, depth: usize) -> Result<DataType, FormatError> {
    check_depth(depth)?;
    if let Value::String(name) = value {
        return parse_type(name);
    }
    let child = |parent: &Value, key| convert(&parent[key], depth + 1);
    match value["type"].as_str() {
        Some("array") => Ok(list_of(child(value, "elementType")?)),
        Some("map") => checked_map(child(value, "keyType")?, child(value, "valueType")?),
        Some("struct") => {
            let fields = value["fields"]
                .as_array()
                .ok_or_else(|| invalid("a struct needs \"fields\""))?;
            let fields = fields.iter().map(|field| {
                let name = field["name"]
                    .as_str()
                    .ok_or_else(|| invalid("a field needs a \"name\""))?;
                Ok((name.to_owned(), child(field, "type")?))
            });
            distinct_fields(fields.collect::<Result<_, _>>()?).map(DataType::Struct)
        }
        _ => Err(invalid(
            "a type is a name, or an object whose \"type\" is struct, array or map",
        )),
    }
}

fn invalid(reason: &str) -> FormatError {
    FormatError::new(
        rtq_codes::INVALID_JSON_DATA_TYPE,
        format!("not a schema in Spark's JSON form: {reason}"),
    )
}
