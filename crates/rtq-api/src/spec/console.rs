//! The workers' standard output as a sink.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The workers' standard output. It has no settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConsoleSink {}
