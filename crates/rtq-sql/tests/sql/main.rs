//! The tests of rtq-sql, one topic to a module.

mod batches;
mod conformance;
mod evaluation;
mod generated;
mod limits;
mod manual;
mod syntax;
