//! The schemas that preflight took from a registry.
//!
//! A worker's config holds them deflated. Revisions of release 0.1.0 store that form, and its
//! workers, which `pod.image` may pin, read no other.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::decompress_to_vec_with_limit;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The operator unpacks what a user's image wrote.
const MAX_UNPACKED_BYTES: usize = 4 << 20;
const BEST_COMPRESSION: u8 = 10;

/// All that planning needs of a schema. Workers fetch the rest by its id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PinnedSchema {
    pub id: i32,
    /// The type of its values, in Spark DDL.
    pub ddl: String,
}

/// By the field that each stands in for, such as `spec.sources[0].keySchema`.
pub type PinnedSchemas = BTreeMap<String, PinnedSchema>;

/// As JSON, deflated and in Base64. So the `after` of a change event adds little to its `before`.
pub(crate) fn serialize<S: Serializer>(schemas: &PinnedSchemas, to: S) -> Result<S::Ok, S::Error> {
    let json = serde_json::to_vec(schemas).expect("schemas are plain data");
    to.serialize_str(&BASE64_STANDARD.encode(compress_to_vec(&json, BEST_COMPRESSION)))
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<PinnedSchemas, D::Error> {
    let packed = (BASE64_STANDARD.decode(String::deserialize(from)?)).map_err(D::Error::custom)?;
    let json =
        decompress_to_vec_with_limit(&packed, MAX_UNPACKED_BYTES).map_err(D::Error::custom)?;
    serde_json::from_slice(&json).map_err(D::Error::custom)
}
