//! Imports a query's functions and processors before it runs, so that a mistake in them is a validation error.

use rtq_api::Fault;
use rtq_plan::Plan;

use crate::processor;
use crate::python::{Python, functions};

/// Each fault, with its field in the spec. It blocks, and runs users' code: for preflight and
/// `rtq run`, never the operator.
pub fn check_python(plan: &Plan, python: &dyn Python) -> Vec<(String, Fault)> {
    [
        functions::check(plan, python),
        processor::check(plan, python),
    ]
    .concat()
}
