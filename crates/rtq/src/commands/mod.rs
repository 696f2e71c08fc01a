//! One file for each command.

pub mod crd;
mod output;
pub mod plan;
pub mod preflight;
pub mod run;
pub mod validate;
pub mod worker;
