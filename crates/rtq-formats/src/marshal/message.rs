//! Writes one value for Python. A tuple or a list is its length, and then its items.

use arrow::datatypes::DataType;
use serde_json::{Value, json};

use super::{BYTES, DIGIT_BITS, FALSE, FLOAT, INT, LIST, LONG, NONE, STR, TRUE, TUPLE};
use crate::types::{is_variant, map_parts, type_name};

#[derive(Default)]
pub struct Message(Vec<u8>);

impl Message {
    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    fn put(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    fn head(&mut self, tag: u8, length: usize) -> &mut Self {
        self.put(&[tag]).put(&(length as u32).to_le_bytes())
    }

    pub fn none(&mut self) -> &mut Self {
        self.put(&[NONE])
    }

    pub fn bool(&mut self, value: bool) -> &mut Self {
        self.put(&[if value { TRUE } else { FALSE }])
    }

    pub fn int(&mut self, value: i64) -> &mut Self {
        self.wide(value.into())
    }

    pub(super) fn wide(&mut self, value: i128) -> &mut Self {
        if let Ok(small) = i32::try_from(value) {
            return self.put(&[INT]).put(&small.to_le_bytes());
        }
        let magnitude = value.unsigned_abs();
        let digits = (u128::BITS - magnitude.leading_zeros()).div_ceil(DIGIT_BITS);
        self.put(&[LONG])
            .put(&(digits as i32 * value.signum() as i32).to_le_bytes());
        for index in 0..digits {
            let digit = (magnitude >> (index * DIGIT_BITS)) as u16 & ((1 << DIGIT_BITS) - 1);
            self.put(&digit.to_le_bytes());
        }
        self
    }

    pub fn float(&mut self, value: f64) -> &mut Self {
        self.put(&[FLOAT]).put(&value.to_le_bytes())
    }

    pub fn str(&mut self, text: &str) -> &mut Self {
        self.head(STR, text.len()).put(text.as_bytes())
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.head(BYTES, bytes.len()).put(bytes)
    }

    pub fn tuple(&mut self, length: usize) -> &mut Self {
        self.head(TUPLE, length)
    }

    pub fn list(&mut self, length: usize) -> &mut Self {
        self.head(LIST, length)
    }

    /// A value that is already encoded, as [`super::Cursor::value`] gives one.
    pub fn encoded(&mut self, value: &[u8]) -> &mut Self {
        self.put(value)
    }

    /// The text that Spark's `DataType.json()` gives.
    pub fn data_type(&mut self, data_type: &DataType) -> &mut Self {
        self.str(&json_form(data_type).to_string())
    }
}

fn json_form(data_type: &DataType) -> Value {
    if let Some((key, value)) = map_parts(data_type) {
        return json!({
            "type": "map",
            "keyType": json_form(key),
            "valueType": json_form(value),
            "valueContainsNull": true,
        });
    }
    match data_type {
        DataType::Int8 => json!("byte"),
        DataType::Int16 => json!("short"),
        DataType::Int32 => json!("integer"),
        DataType::Int64 => json!("long"),
        DataType::List(element) => json!({
            "type": "array",
            "elementType": json_form(element.data_type()),
            "containsNull": true,
        }),
        DataType::Struct(fields) if !is_variant(data_type) => {
            let fields = fields.iter().map(|field| {
                let kind = json_form(field.data_type());
                json!({"name": field.name(), "type": kind, "nullable": true, "metadata": {}})
            });
            json!({"type": "struct", "fields": fields.collect::<Vec<_>>()})
        }
        _ => json!(type_name(data_type)),
    }
}
