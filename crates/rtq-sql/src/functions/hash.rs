//! Digests, checksums and Spark's own hashes.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, Int64Array};
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use crate::coerce::is_orderable;
use crate::function::prelude::*;
use crate::hashing::{Algorithm, SEED, hash_value, murmur3, xxhash64};

pub const FUNCTIONS: &[Function] = &[
    function(&["md5"], "expr", "The MD5 digest in hex.", |c| {
        c.expect(&[BINARY])?
            .strict(STRING, |a| Ok(digest::<Md5>(&a[0])))
    }),
    function(&["sha1", "sha"], "expr", "The SHA-1 digest in hex.", |c| {
        c.expect(&[BINARY])?
            .strict(STRING, |a| Ok(digest::<Sha1>(&a[0])))
    }),
    function(
        &["sha2"],
        "expr, bits",
        "The SHA-2 digest of 224, 256 (or 0), 384 or 512 bits in hex; otherwise null.",
        |c| {
            c.expect(&[BINARY, INT])?.strict(STRING, |a| {
                Ok(match a[1].int() {
                    224 => digest::<Sha224>(&a[0]),
                    0 | 256 => digest::<Sha256>(&a[0]),
                    384 => digest::<Sha384>(&a[0]),
                    512 => digest::<Sha512>(&a[0]),
                    _ => Value::Null,
                })
            })
        },
    ),
    function(&["crc32"], "expr", "The CRC-32 checksum.", |c| {
        c.expect(&[BINARY])?.strict(
            LONG,
            |a| Ok(i64::from(crc32fast::hash(a[0].bytes())).into()),
        )
    }),
    function(
        &["hash"],
        "expr, ...",
        "Spark's 32-bit Murmur3 hash of the arguments.",
        |c| {
            hashable(c)?.batch(INT, |columns, rows| {
                Ok(Arc::new(Int32Array::from_iter_values(
                    hashes(murmur3, columns, rows).map(|hash| hash as i32),
                )))
            })
        },
    ),
    function(
        &["xxhash64"],
        "expr, ...",
        "Spark's 64-bit xxHash of the arguments.",
        |c| {
            hashable(c)?.batch(LONG, |columns, rows| {
                Ok(Arc::new(Int64Array::from_iter_values(
                    hashes(xxhash64, columns, rows).map(|hash| hash as i64),
                )))
            })
        },
    ),
];

fn digest<D: Digest>(value: &Value) -> Value<'static> {
    hex::encode(D::digest(value.bytes())).into()
}

fn hashable<'c, 'a>(c: &'c mut Call<'a>) -> Result<&'c Call<'a>> {
    if !c
        .arity(1..)?
        .args
        .iter()
        .all(|arg| is_orderable(arg.data_type()))
    {
        return Err(c.mismatch(
            rtq_codes::DATATYPE_MISMATCH_HASH_MAP_TYPE,
            "maps and calendar intervals cannot be hashed",
        ));
    }
    Ok(c)
}

fn hashes(algorithm: Algorithm, columns: &[ArrayRef], rows: usize) -> impl Iterator<Item = u64> {
    (0..rows).map(move |row| {
        columns.iter().fold(SEED, |seed, column| {
            hash_value(algorithm, column, row, seed)
        })
    })
}
