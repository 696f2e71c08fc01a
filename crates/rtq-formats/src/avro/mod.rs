//! Avro records in a Schema Registry's framing: a zero byte, a schema's id, and the value.
//!
//! `arrow-avro` decodes in about a quarter fewer instructions, but one damaged record fails its
//! whole batch, and a short schema can make it use up the memory. It also refuses schemas that Java
//! accepts, and reads a decimal of another scale or a timestamp of another unit as a wrong value.
//!
//! ```text
//! Schema ─▶ column_type: the columns that it gives
//!    ├────▶ resolve: a writer's schema and the query's columns ─▶ Steps ─▶ Decoder
//!    └────▶ Encoder ◀─ record_schema: the schema that columns give
//! ```

mod columns;
mod decoder;
mod defaults;
mod encoder;
mod leaf;
mod names;
mod normalize;
mod read;
mod resolve;
mod schema;
mod wire;

pub use columns::{column_ddl, column_type, record_schema};
pub use decoder::Decoder;
pub use encoder::{Encoder, Rows};
pub use schema::Schema;
pub use wire::schema_id;

use crate::FormatError;

fn unusable(message: impl Into<String>) -> FormatError {
    FormatError::new(rtq_codes::AVRO_SCHEMA_UNUSABLE, message)
}
