//! Which stages feed which, and which threads run them.

mod graph;
mod placement;

pub use graph::Graph;
pub use placement::Placement;
