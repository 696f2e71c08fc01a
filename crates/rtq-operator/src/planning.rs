//! Validating and sizing a spec: what the operator's child process computes.

use rtq_api::{RealTimeQuerySpec, ValidationError, bare_field_advice, bare_fields, parse_quantity};

use crate::check::{Checked, PodSize, Request, ValidationResult};

/// Preflight links the whole engine and loads the tables, however small a slot is.
const MIN_PREFLIGHT_BYTES: u64 = 256 << 20;

pub fn check(request: Request) -> ValidationResult {
    let bare: Vec<_> = (bare_fields(&request.spec).into_iter())
        .map(|(field, name)| {
            ValidationError::new(rtq_codes::INVALID_SPEC, field, bare_field_advice(name))
        })
        .collect();
    let mut spec: RealTimeQuerySpec =
        serde_path_to_error::deserialize(request.spec).map_err(|error| {
            let field = format!("spec.{}", error.path());
            vec![ValidationError::new(
                rtq_codes::INVALID_SPEC,
                field.trim_end_matches('.'),
                error.inner().to_string(),
            )]
        })?;
    let inheritance = request.defaulting.fill(&mut spec);

    let mut validation = rtq_plan::validate(&spec, rtq_plan::Mode::Cluster);
    validation
        .errors
        .splice(..0, [bare, inheritance.errors].concat());
    for error in rtq_plan::check_spot(&spec, &request.spot_labels) {
        if !validation.errors.contains(&error) {
            validation.errors.push(error);
        }
    }
    if !validation.errors.is_empty() {
        return Err(validation.errors);
    }
    let spec = rtq_plan::with_defaults(&spec);
    let Some(facts) = request.facts else {
        return Ok(Checked {
            size: preflight_size(&spec),
            spec,
            inherited: inheritance.taken,
            earlier_time_zone: None,
            warnings: [inheritance.warnings, validation.warnings].concat(),
            plan: None,
        });
    };
    let plan = rtq_plan::plan(&spec, &facts)?;
    let size = PodSize {
        cpu_millis: plan.sizing.cpu_millis_per_worker,
        memory_bytes: plan.sizing.memory_bytes_per_worker,
    };
    Ok(Checked {
        spec,
        plan: Some(plan.status()),
        inherited: inheritance.taken,
        earlier_time_zone: None,
        warnings: [inheritance.warnings, plan.warnings].concat(),
        size,
    })
}

/// One slot and any one Python process, so that a namespace's limits can be met by the same settings as for the workers.
fn preflight_size(spec: &RealTimeQuerySpec) -> PodSize {
    let compute = spec.compute.clone().unwrap_or_default();
    let amount = |text: Option<String>| {
        text.and_then(|text| parse_quantity(&text).ok())
            .unwrap_or_default()
    };
    let python = spec
        .python
        .as_ref()
        .and_then(|it| it.memory_per_process.clone());
    PodSize {
        cpu_millis: (amount(compute.cpu_per_slot) * 1000.0).round() as u64,
        memory_bytes: MIN_PREFLIGHT_BYTES.max(amount(compute.memory_per_slot) as u64)
            + amount(python) as u64,
    }
}
