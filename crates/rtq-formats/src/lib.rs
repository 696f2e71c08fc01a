//! Spark's types, and the conversions between bytes and Arrow.
//!
//! ```text
//! record, table file ─▶ json, table ─▶ Arrow ─▶ json ─▶ record
//!                                       ▲ │
//!             keys, state, the shuffle  │ ▼
//!                                       row
//! ```
//!
//! `text` holds Spark's rules for one scalar, which casts share with the codecs.

mod builder;
pub mod calendar;
mod error;
pub mod row;
pub mod text;
pub mod types;
mod view;
mod zone;

pub use error::FormatError;
pub use zone::Zone;
