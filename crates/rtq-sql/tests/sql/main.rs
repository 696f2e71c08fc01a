//! The tests of rtq-sql, one topic to a module.

mod conformance;
mod evaluation;
