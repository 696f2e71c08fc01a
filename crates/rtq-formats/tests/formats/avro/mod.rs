//! Avro's decoder and encoder. Bytes from Confluent's serializers are in `tests/formats`.

mod bad_input;
mod conversion;
mod encoding;
mod resolution;
mod schemas;

use std::sync::Arc;

use rtq_formats::avro::{Decoder, Encoder, Schema, column_type};
use rtq_formats::types::{parse_schema, type_name};
use rtq_formats::{FormatError, Zone};
use serde_json::{Value, json};

use crate::{batch, columns, encode};

const FRAME: [u8; 5] = [0, 0, 0, 0, 1];

fn record(fields: Value) -> Value {
    let fields: Vec<_> = (fields.as_object().unwrap().iter())
        .map(|(name, avro)| json!({"name": name, "type": avro}))
        .collect();
    json!({"type": "record", "name": "R", "fields": fields})
}

fn parse(schema: &Value) -> Arc<Schema> {
    Arc::new(Schema::parse(&schema.to_string(), &[]).unwrap())
}

fn long(value: i64) -> Vec<u8> {
    let mut rest = ((value << 1) ^ (value >> 63)) as u64;
    let mut bytes = Vec::new();
    while rest >= 0x80 {
        bytes.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    [bytes, vec![rest as u8]].concat()
}

fn text(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [&long(bytes.as_ref().len() as i64), bytes.as_ref()].concat()
}

/// One value as JSON. The query reads every column but one named `unread`.
fn read_as(
    writer: &Value,
    ddl: &str,
    reader: Option<&Value>,
    value: &[u8],
) -> Result<String, FormatError> {
    let fields = parse_schema(ddl).unwrap();
    let zone = Zone::parse("+02:00").unwrap();
    let mut decoder = Decoder::new(&fields, |it| fields[it].name() != "unread", &zone);
    decoder.learn(1, Ok(parse(writer)), reader.map(parse).as_ref());
    let mut decoded = decoder.decode([Some(&[&FRAME[..], value].concat()[..])]);
    match decoded.bad.pop() {
        Some((_, error)) => Err(error),
        None => Ok(encode(&batch(ddl, decoded.columns)).remove(0)),
    }
}

fn read_pinned(writer: &Value, reader: &Value, value: &[u8]) -> String {
    let ddl = type_name(&column_type(&parse(reader)).unwrap());
    read_as(writer, &ddl, Some(reader), value).unwrap()
}

fn write(schema: &Value, ddl: &str, row: &str) -> Result<Vec<u8>, FormatError> {
    let encoder = Encoder::new(1, &parse(schema), &parse_schema(ddl).unwrap())?;
    let mut bytes = Vec::new();
    (encoder.rows(&batch(ddl, columns(ddl, &[row])))).write(0, &mut bytes)?;
    Ok(bytes.split_off(FRAME.len()))
}
