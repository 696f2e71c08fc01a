//! The tests of rtq-state. They need the servers named by `RTQ_TEST_S3` and `RTQ_TEST_AZURE`.

#[macro_use]
mod backends;
mod intercept;
mod query;

mod compaction;
mod damage;
mod fencing;
mod format;
mod keyed;
mod locations;
mod model;
mod outages;
mod ownership;
mod resets;
mod retention;
mod simulation;
