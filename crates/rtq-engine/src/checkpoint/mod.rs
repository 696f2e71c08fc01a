//! What the engine stores in a checkpoint, beside the operators' state.

mod metadata;
mod run;
mod totals;

pub use metadata::{CheckpointMeta, Committables, LastGood, Positions, SplitMeta, positions};
pub use run::Run;
pub use totals::Totals;
