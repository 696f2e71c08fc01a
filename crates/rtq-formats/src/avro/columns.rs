//! Avro's types as Spark's, as `from_avro` maps them, and Spark's as Avro's.

use std::collections::HashSet;

use arrow::datatypes::{DataType, Fields, IntervalUnit};
use serde_json::{Value, json};

use super::schema::{Id, Node, Scalar, Schema};
use super::unusable;
use crate::FormatError;
use crate::types::{
    MAX_TYPE_DEPTH, TIMESTAMP_NTZ, is_variant, list_of, map_of, map_parts, struct_of, timestamp,
    type_name,
};

/// A named type counts each time that it is used, so a short schema can stand for very many.
const MAX_TYPES: usize = 20_000;
const MAX_DIGITS: usize = 38;
/// As Spark gives a decimal whose scale it doesn't know.
const DEFAULT_SCALE: usize = 18;

/// The type of the schema's values.
pub fn column_type(schema: &Schema) -> Result<DataType, FormatError> {
    type_of(schema, schema.root, 0, &mut 0)
}

/// That type in Spark DDL, which can be parsed back.
pub fn column_ddl(schema: &Schema) -> Result<String, FormatError> {
    Ok(ddl(&column_type(schema)?))
}

fn ddl(data_type: &DataType) -> String {
    match data_type {
        DataType::List(element) => format!("array<{}>", ddl(element.data_type())),
        DataType::Struct(fields) => {
            let fields = fields.iter().map(|field| {
                let (name, inner) = (field.name(), ddl(field.data_type()));
                match is_legal(name) {
                    true => format!("{name}:{inner}"),
                    false => format!("`{}`:{inner}", name.replace('`', "``")),
                }
            });
            format!("struct<{}>", fields.collect::<Vec<_>>().join(","))
        }
        _ if let Some((_, values)) = map_parts(data_type) => {
            format!("map<string,{}>", ddl(values))
        }
        scalar => type_name(scalar),
    }
}

/// Whether Avro's specification allows the name, in which case DDL needs no quotes around it.
fn is_legal(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn type_of(
    schema: &Schema,
    id: Id,
    depth: usize,
    count: &mut usize,
) -> Result<DataType, FormatError> {
    *count += 1;
    if depth > MAX_TYPE_DEPTH {
        return Err(unusable(format!(
            "it is recursive, or nests more than {MAX_TYPE_DEPTH} deep"
        )));
    }
    if *count > MAX_TYPES {
        return Err(unusable(format!("it has more than {MAX_TYPES} fields")));
    }
    let mut inner = |id| type_of(schema, id, depth + 1, count);
    Ok(match schema.node(id) {
        Node::Null => DataType::Null,
        Node::Scalar(scalar) => scalar_type(*scalar),
        Node::Enum(_) => DataType::Utf8,
        Node::Array(items) => list_of(inner(*items)?),
        Node::Map(values) => map_of(DataType::Utf8, inner(*values)?),
        Node::Record(fields) => struct_of(
            (fields.iter())
                .map(|field| Ok((field.name.as_str(), inner(field.node)?)))
                .collect::<Result<Vec<_>, FormatError>>()?,
        ),
        Node::Union(_) => {
            let members = schema.members(id);
            let is_pair_of = |pair: [Scalar; 2]| {
                members.len() == 2
                    && (members.iter())
                        .all(|&it| matches!(schema.node(it), Node::Scalar(it) if pair.contains(it)))
            };
            match members[..] {
                [] => DataType::Null,
                [only] => type_of(schema, only, depth, count)?,
                _ if is_pair_of([Scalar::Int, Scalar::Long]) => DataType::Int64,
                _ if is_pair_of([Scalar::Float, Scalar::Double]) => DataType::Float64,
                _ => struct_of(
                    (members.iter().enumerate())
                        .map(|(index, &member)| Ok((member_name(index), inner(member)?)))
                        .collect::<Result<Vec<_>, FormatError>>()?,
                ),
            }
        }
    })
}

fn scalar_type(scalar: Scalar) -> DataType {
    match scalar {
        Scalar::Boolean => DataType::Boolean,
        Scalar::Int => DataType::Int32,
        Scalar::Long => DataType::Int64,
        Scalar::Float => DataType::Float32,
        Scalar::Double => DataType::Float64,
        Scalar::Bytes(_) | Scalar::Uuid => DataType::Binary,
        Scalar::Decimal {
            precision: precision @ ..=MAX_DIGITS,
            scale,
            ..
        } => DataType::Decimal128(precision as u8, scale as i8),
        // No DECIMAL holds every such number. One that doesn't fit exactly is a bad record.
        Scalar::Decimal { scale, .. } => {
            DataType::Decimal128(MAX_DIGITS as u8, scale.min(DEFAULT_SCALE) as i8)
        }
        Scalar::VariableDecimal | Scalar::BigDecimal => {
            DataType::Decimal128(MAX_DIGITS as u8, DEFAULT_SCALE as i8)
        }
        Scalar::String => DataType::Utf8,
        Scalar::Date => DataType::Date32,
        Scalar::Timestamp { local: true, .. } => TIMESTAMP_NTZ,
        Scalar::Timestamp { .. } | Scalar::ZonedTimestamp => timestamp(),
    }
}

fn member_name(index: usize) -> String {
    format!("member{index}")
}

/// Whether a struct of these stands for a union.
pub(super) fn are_members(fields: &Fields) -> bool {
    !fields.is_empty()
        && (fields.iter().enumerate()).all(|(index, it)| *it.name() == member_name(index))
}

/// The text of a schema for rows of these columns. Every field may be null and has that default,
/// so that columns can be added and removed under any compatibility rule.
pub fn record_schema(fields: &Fields) -> Result<String, FormatError> {
    Ok(record("topLevelRecord", "", fields)?.to_string())
}

/// A nested record is named for its field, within the names of those around it, as in Spark.
fn record(name: &str, namespace: &str, fields: &Fields) -> Result<Value, FormatError> {
    let path = [namespace, name].join(".");
    let path = path.trim_start_matches('.');
    let (mut entries, mut seen) = (Vec::new(), HashSet::new());
    for field in fields {
        let name = field.name();
        if !is_legal(name) || !seen.insert(name) {
            return Err(FormatError::new(
                rtq_codes::INVALID_COLUMN_NAME_AS_PATH,
                format!(
                    "`{name}` can't name an Avro field. Give it an alias of its own, of letters, digits and `_`."
                ),
            ));
        }
        let avro = nullable(name, path, field.data_type())?;
        entries.push(json!({"name": name, "type": avro, "default": null}));
    }
    let mut record = json!({"type": "record", "name": name, "fields": entries});
    if !namespace.is_empty() {
        record["namespace"] = namespace.into();
    }
    Ok(record)
}

fn nullable(name: &str, namespace: &str, data_type: &DataType) -> Result<Value, FormatError> {
    let logical = |base: &str, meaning: &str| json!({"type": base, "logicalType": meaning});
    let avro = match data_type {
        DataType::Null => return Ok(json!("null")),
        DataType::Boolean => json!("boolean"),
        DataType::Int8
        | DataType::Int16
        | DataType::Int32
        | DataType::Interval(IntervalUnit::YearMonth) => json!("int"),
        DataType::Int64 | DataType::Duration(_) => json!("long"),
        DataType::Float32 => json!("float"),
        DataType::Float64 => json!("double"),
        DataType::Utf8 => json!("string"),
        DataType::Binary => json!("bytes"),
        DataType::Date32 => logical("int", "date"),
        DataType::Timestamp(_, Some(_)) => logical("long", "timestamp-micros"),
        DataType::Timestamp(_, None) => logical("long", "local-timestamp-micros"),
        DataType::Decimal128(precision, scale) => json!({
            "type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale,
        }),
        DataType::List(element) => {
            json!({"type": "array", "items": nullable(name, namespace, element.data_type())?})
        }
        _ if is_variant(data_type) => json!("string"),
        DataType::Struct(fields) => record(name, namespace, fields)?,
        _ if let Some((DataType::Utf8, values)) = map_parts(data_type) => {
            json!({"type": "map", "values": nullable(name, namespace, values)?})
        }
        other => {
            return Err(FormatError::new(
                rtq_codes::UNSUPPORTED_DATATYPE,
                format!(
                    "Avro can't hold `{name}`, of type {}. Convert it in the query.",
                    type_name(other)
                ),
            ));
        }
    };
    Ok(json!(["null", avro]))
}
