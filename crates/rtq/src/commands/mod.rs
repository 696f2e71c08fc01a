//! One file for each command.

pub mod crd;
mod output;
pub mod plan;
pub mod validate;
