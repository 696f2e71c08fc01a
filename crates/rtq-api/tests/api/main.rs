//! Tests of the resource's schema, units and messages.

mod crd;
mod messages;
mod units;
