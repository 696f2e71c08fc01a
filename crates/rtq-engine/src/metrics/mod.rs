//! Each task counts its work. Heartbeats carry the counts to worker 0, which adds them up.

mod aggregator;
mod query;
mod task;

pub use aggregator::{Gauges, MetricsAggregator, WorkerMetrics};
pub use query::QueryMetrics;
pub use task::{Activity, Latency, MetricsHandle, TaskMetrics, TimeBreakdown, read};
