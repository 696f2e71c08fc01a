//! Writes a spec's defaults out.

use rtq_api::RealTimeQuerySpec;

use super::python::with_python_defaults;
use crate::{Trigger, connectors, defaults};

/// The spec with its defaults written out, so that a later release's defaults can't change a
/// running query. `shufflePartitions` stays unset, as it follows from the partition counts;
/// `startingOffsets`, as a source that is added later starts at `latest` only if it says so; and
/// `idleTimeout`, as a whole source becomes idle only if it says so.
pub fn with_defaults(spec: &RealTimeQuerySpec) -> RealTimeQuerySpec {
    let fill = |field: &mut Option<String>, default: &str| {
        field.get_or_insert_with(|| default.to_owned());
    };
    let mut spec = spec.clone();
    if Trigger::of(&spec).is_real_time() {
        fill(
            &mut spec.trigger.get_or_insert_default().real_time,
            defaults::CHECKPOINT_INTERVAL,
        );
    }
    fill(
        &mut spec.checkpoint.get_or_insert_default().retain,
        defaults::RETAIN,
    );
    fill(&mut spec.output_mode, defaults::OUTPUT_MODE);
    fill(&mut spec.time_zone, defaults::TIME_ZONE);

    let compute = spec.compute.get_or_insert_default();
    compute
        .slots_per_worker
        .get_or_insert(defaults::SLOTS_PER_WORKER);
    fill(&mut compute.cpu_per_slot, defaults::CPU_PER_SLOT);
    fill(&mut compute.memory_per_slot, defaults::MEMORY_PER_SLOT);

    spec.python = spec.uses_python().then(|| with_python_defaults(&spec));
    if let Some(dead_letter) = &mut spec.dead_letter {
        dead_letter
            .max_per_minute
            .get_or_insert(defaults::DEAD_LETTERS_PER_MINUTE);
    }
    for source in &mut spec.sources {
        if let Some(watermark) = &mut source.watermark {
            fill(&mut watermark.max_future_skew, defaults::MAX_FUTURE_SKEW);
        }
        connectors::fill_defaults(source);
    }
    spec
}
