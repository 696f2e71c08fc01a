//! Random schemas, records that fit them, and damage to those.

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

/// Each scalar type, with JSON for some of its values in ascending order.
#[rustfmt::skip]
pub const SCALARS: [(&str, &[&str]); 15] = [
    ("BOOLEAN", &["false", "true"]),
    ("TINYINT", &["-128", "-1", "0", "127"]),
    ("SMALLINT", &["-32768", "-1", "0", "255", "256"]),
    ("INT", &["-2147483648", "-1", "0", "1", "2147483647"]),
    ("BIGINT", &["-9223372036854775808", "-1", "0", "9007199254740993", "9223372036854775807"]),
    ("FLOAT", &["\"-Infinity\"", "-2.5", "-1.4E-45", "0.0", "0.1", "\"Infinity\"", "\"NaN\""]),
    ("DOUBLE", &["\"-Infinity\"", "-1.0E300", "-0.5", "0.0", "4.9E-324", "\"Infinity\"", "\"NaN\""]),
    ("DECIMAL(38,2)", &["-999999999999999999999999999999999999.99", "-0.01", "0.00", "12.50"]),
    ("STRING", &[r#""""#, r#""\u0000""#, r#""\u0000\u0000""#, r#""\u0001""#, r#""a""#, r#""a\u0000""#, r#""a\n\"\\ and more""#, r#""é""#, r#""😀""#]),
    ("BINARY", &[r#""""#, r#""AA==""#, r#""AP8=""#, r#""AQ==""#, r#""/w==""#, r#""/wA=""#]),
    ("DATE", &[r#""-0001-12-31""#, r#""1969-12-31""#, r#""2024-02-29""#, r#""+12345-01-01""#]),
    ("TIMESTAMP", &[r#""1969-12-31T23:59:59.999Z""#, r#""2024-07-04T09:15:30.250Z""#]),
    ("TIMESTAMP_NTZ", &[r#""1582-10-10T00:00:00.000""#, r#""2024-07-04T09:15:30.000""#]),
    ("INTERVAL DAY TO SECOND", &[r#""INTERVAL '-1 02:03:04.5' DAY TO SECOND""#, r#""INTERVAL '0 00:00:00' DAY TO SECOND""#]),
    ("INTERVAL YEAR TO MONTH", &[r#""INTERVAL '-0-1' YEAR TO MONTH""#, r#""INTERVAL '1-11' YEAR TO MONTH""#]),
];

pub enum Type {
    Scalar(usize),
    Array(Box<Type>),
    Map(Box<Type>),
    Struct(Vec<Type>),
}

/// A value, which orders as Spark would order it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Null,
    Scalar(usize),
    Members(Vec<Rank>),
}

impl Type {
    pub fn row(rng: &mut StdRng, depth: usize) -> Self {
        Self::Struct(
            (0..rng.random_range(1..5))
                .map(|_| Self::any(rng, depth))
                .collect(),
        )
    }

    fn any(rng: &mut StdRng, depth: usize) -> Self {
        match rng.random_range(0..7) {
            0 if depth > 0 => Self::Array(Box::new(Self::any(rng, depth - 1))),
            1 if depth > 0 => Self::Map(Box::new(Self::any(rng, depth - 1))),
            2 if depth > 0 => Self::row(rng, depth - 1),
            _ => Self::Scalar(rng.random_range(0..SCALARS.len())),
        }
    }

    pub fn ddl(&self) -> String {
        match self {
            Self::Scalar(index) => SCALARS[*index].0.to_owned(),
            Self::Array(element) => format!("ARRAY<{}>", element.ddl()),
            Self::Map(value) => format!("MAP<STRING, {}>", value.ddl()),
            Self::Struct(fields) => {
                let fields: Vec<_> = fields
                    .iter()
                    .enumerate()
                    .map(|(index, field)| format!("f{index}: {}", field.ddl()))
                    .collect();
                format!("STRUCT<{}>", fields.join(", "))
            }
        }
    }

    /// A value that is not null, with its JSON as Spark writes it.
    pub fn value(&self, rng: &mut StdRng) -> (Rank, String) {
        let length = rng.random_range(0..3);
        let (members, brackets): (Vec<&Self>, _) = match self {
            Self::Scalar(index) => {
                let texts = SCALARS[*index].1;
                let rank = rng.random_range(0..texts.len());
                return (Rank::Scalar(rank), texts[rank].to_owned());
            }
            Self::Array(element) => (vec![element; length], ["[", "]"]),
            Self::Map(value) => (vec![value; length], ["{", "}"]),
            Self::Struct(fields) => (fields.iter().collect(), ["{", "}"]),
        };
        let (mut ranks, mut texts) = (Vec::new(), Vec::new());
        for (index, member) in members.into_iter().enumerate() {
            let (rank, text) = if rng.random_ratio(1, 5) {
                (Rank::Null, "null".to_owned())
            } else {
                member.value(rng)
            };
            match self {
                Self::Array(_) => texts.push(text),
                Self::Struct(_) if rank == Rank::Null => {}
                _ => texts.push(format!("\"f{index}\":{text}")),
            }
            ranks.push(rank);
        }
        (Rank::Members(ranks), brackets.join(&texts.join(",")))
    }
}

/// Cuts, overwrites or inserts in a few places.
pub fn damage(rng: &mut StdRng, bytes: &[u8]) -> Vec<u8> {
    const PIECES: [&[u8]; 20] = [
        b"\"",
        b"'",
        b"\\",
        b"\\u",
        b"\\ud83d",
        b"{",
        b"}",
        b"[",
        b"]",
        b",",
        b":",
        b"-",
        b"e99999999999",
        b"9999999999",
        b".",
        b"\0",
        b"\n",
        b"\xff",
        "é".as_bytes(),
        b"\"f0\":1,",
    ];
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.random_range(1..3) {
        let start = rng.random_range(0..=bytes.len());
        let end = (start + rng.random_range(0..3)).min(bytes.len());
        match rng.random_range(0..8) {
            0 => bytes.truncate(start),
            1 => drop(bytes.drain(start..end)),
            2 => bytes[start..end].fill_with(|| rng.random()),
            _ => drop(bytes.splice(start..end, PIECES.choose(rng).unwrap().iter().copied())),
        }
    }
    bytes
}
