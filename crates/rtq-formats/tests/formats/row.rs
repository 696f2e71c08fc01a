//! The binary encoding of rows.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float32Array, Float64Array, IntervalMonthDayNanoArray, NullArray};
use arrow::datatypes::{DataType, IntervalMonthDayNano};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rtq_formats::row::{Reader, Writer};

use crate::columns;
use crate::generate::{Type, damage};

fn write(writer: fn(&[ArrayRef]) -> Writer, columns: &[ArrayRef]) -> Vec<Vec<u8>> {
    let writer = writer(columns);
    let row = |row| {
        let mut bytes = Vec::new();
        writer.write(row, &mut bytes);
        bytes
    };
    (0..columns[0].len()).map(row).collect()
}

fn reader(columns: &[ArrayRef]) -> Reader {
    Reader::new(
        &columns
            .iter()
            .map(|column| column.data_type().clone())
            .collect::<Vec<_>>(),
    )
}

fn read_back(columns: &[ArrayRef]) -> Vec<ArrayRef> {
    let bytes = write(Writer::values, columns).concat();
    let (mut reader, mut rest) = (reader(columns), &bytes[..]);
    while !rest.is_empty() {
        reader.push(&mut rest).unwrap();
    }
    reader.finish()
}

/// Checkpoints hold these bytes.
#[test]
fn the_bytes_of_checkpoint_format_1_are_pinned() {
    let hex = |column: ArrayRef| {
        write(Writer::keys, &[column])[0]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect::<String>()
    };
    for (data_type, json, expected) in [
        ("INT", "null", "01"),
        ("BOOLEAN", "true", "0201"),
        ("TINYINT", "-1", "027f"),
        ("SMALLINT", "258", "028102"),
        ("INT", "-2", "027ffffffe"),
        ("BIGINT", "1", "028000000000000001"),
        ("FLOAT", "1.5", "02bfc00000"),
        ("FLOAT", "NaN", "02ffc00000"),
        ("DOUBLE", "-1.5", "024007ffffffffffff"),
        ("DOUBLE", "NaN", "02fff8000000000000"),
        ("DECIMAL(5,2)", "2.55", "02800000000000000000000000000000ff"),
        ("STRING", r#""a\u0000é""#, "026100ffc3a90000"),
        ("BINARY", r#""/w==""#, "02ff0000"),
        ("DATE", r#""1970-01-03""#, "0280000002"),
        ("TIMESTAMP", "1", "0280000000000f4240"),
        (
            "TIMESTAMP_NTZ",
            r#""1970-01-01 00:00:01""#,
            "0280000000000f4240",
        ),
        (
            "INTERVAL DAY TO SECOND",
            r#""0 00:00:01""#,
            "0280000000000f4240",
        ),
        ("INTERVAL YEAR TO MONTH", r#""1-1""#, "028000000d"),
        ("ARRAY<TINYINT>", "[1,null]", "0202810100"),
        (
            "MAP<STRING, BOOLEAN>",
            r#"{"b":null,"a":false}"#,
            "02026100000200026200000100",
        ),
        ("STRUCT<a: TINYINT, b: INT>", r#"{"a":0}"#, "02028001"),
    ] {
        let column = columns(&format!("v {data_type}"), &[format!(r#"{{"v":{json}}}"#)]).remove(0);
        assert_eq!(hex(column), expected, "{data_type}");
    }
    let interval = IntervalMonthDayNanoArray::from(vec![IntervalMonthDayNano::new(1, 2, 3)]);
    assert_eq!(
        hex(Arc::new(interval)),
        "0280000001800000028000000000000003"
    );
}

#[test]
fn keys_merge_zeros_and_nans_and_values_keep_them() {
    let columns: [ArrayRef; 3] = [
        Arc::new(Float64Array::from(vec![0.0, -0.0, f64::NAN, -f64::NAN])),
        Arc::new(Float32Array::from(vec![0.0, -0.0, f32::NAN, -f32::NAN])),
        Arc::new(NullArray::new(4)),
    ];
    let keys = write(Writer::keys, &columns);
    assert_eq!((&keys[0], &keys[2]), (&keys[1], &keys[3]));
    assert_eq!(read_back(&columns), columns);
}

#[test]
fn generated_rows_round_trip_and_their_keys_order_as_they_do() {
    let rng = &mut StdRng::seed_from_u64(4);
    for _ in 0..300 {
        let row = Type::row(rng, 2);
        let (ranks, records): (Vec<_>, Vec<_>) = (0..20).map(|_| row.value(rng)).unzip();
        let columns = columns(&row.ddl(), &records);
        let sliced: Vec<_> = columns.iter().map(|column| column.slice(3, 9)).collect();
        assert_eq!(read_back(&columns), columns);
        assert_eq!(read_back(&sliced), sliced);
        let keys = write(Writer::keys, &columns);
        for (a, b) in (0..20).flat_map(|a| (0..a).map(move |b| (a, b))) {
            assert_eq!(
                keys[a].cmp(&keys[b]),
                ranks[a].cmp(&ranks[b]),
                "{} and {}",
                records[a],
                records[b]
            );
        }
    }
}

#[test]
fn a_damaged_row_is_refused_or_read_but_never_harms_the_others() {
    let rng = &mut StdRng::seed_from_u64(5);
    for _ in 0..300 {
        let row = Type::row(rng, 2);
        let columns = columns(&row.ddl(), &[row.value(rng).1]);
        let bytes = write(Writer::values, &columns).remove(0);
        let mut reader = reader(&columns);
        assert!((0..bytes.len()).all(|end| reader.push(&mut &bytes[..end]).is_err()));
        let read = (0..20)
            .filter(|_| reader.push(&mut &damage(rng, &bytes)[..]).is_ok())
            .count();
        reader.push(&mut &bytes[..]).unwrap();
        let last: Vec<_> = reader
            .finish()
            .iter()
            .map(|column| column.slice(read, 1))
            .collect();
        assert_eq!(last, columns);
    }
}

#[test]
fn a_string_must_be_utf8() {
    let error = Reader::new(&[DataType::Utf8])
        .push(&mut &[2, 0xFF, 0, 0][..])
        .unwrap_err();
    assert_eq!(error.code, "MALFORMED_ROW_ENCODING");
}
