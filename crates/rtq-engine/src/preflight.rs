//! Imports a query's Python before it runs, so that a mistake in it is a validation error.

use rtq_api::{Fault, ValidationError};
use rtq_plan::Plan;

use crate::endpoints::Endpoints;
use crate::python::{Python, foreach, functions};

/// Blocks, and runs users' code: for preflight and `rtq run`, never the operator.
pub fn check_python(plan: &Plan, endpoints: &dyn Endpoints) -> Vec<ValidationError> {
    let Some(python) = endpoints.python() else {
        return Vec::new();
    };
    let python: &dyn Python = &*python;
    let mut faults: Vec<(String, Fault)> = functions::check(plan, python);
    faults.extend(crate::processor::check(plan, python));
    if let Some(sink) = &plan.sinks[0].spec.foreach
        && !endpoints.replaces_sink()
        && let Err(fault) = foreach::start(python, plan, sink, 0)
    {
        faults.push(("spec.sink.foreach.writer".to_owned(), fault));
    }

    // One broken module fails every handler in it, and a report has little room.
    let mut errors: Vec<ValidationError> = Vec::new();
    for (field, fault) in faults {
        if errors.iter().all(|error| error.message != fault.message) {
            errors.push(ValidationError::new(fault.code, field, fault.message));
        }
    }
    errors
}
