//! Spark's `rate` source, which needs no other system.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Rows at a steady rate. Each has a `timestamp`, and a `value` that counts from 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RateSource {
    /// How many rows it gives in a second. Default: 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub rows_per_second: Option<u32>,
}
