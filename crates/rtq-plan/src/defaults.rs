//! The values of the fields that a spec leaves out.

pub(crate) const CHECKPOINT_INTERVAL: &str = "5 seconds";
pub(crate) const RETAIN: &str = "1 day";
pub(crate) const OUTPUT_MODE: &str = "update";
pub(crate) const TIME_ZONE: &str = "UTC";
pub(crate) const SLOTS_PER_WORKER: u32 = 8;
pub(crate) const CPU_PER_SLOT: &str = "250m";
pub(crate) const MEMORY_PER_SLOT: &str = "256Mi";
pub(crate) const DEAD_LETTERS_PER_MINUTE: u32 = 1000;
pub(crate) const IDLE_TIMEOUT: &str = "1 minute";
pub(crate) const MAX_FUTURE_SKEW: &str = "1 minute";
pub(crate) const STARTING_OFFSETS: &str = "latest";
pub(crate) const FAIL_ON_DATA_LOSS: bool = true;
pub(crate) const MAX_RECORDS_PER_BATCH: u32 = 10_000;
pub(crate) const PYTHON_CALL_TIMEOUT: &str = "1 minute";
pub(crate) const MEMORY_PER_PROCESS: &str = "128Mi";
/// pandas and pyarrow take about 100 MiB once imported.
pub(crate) const MEMORY_PER_BATCH_PROCESS: &str = "256Mi";
/// `shufflePartitions` is the number of source tasks, up to this.
pub(crate) const MOST_SHUFFLE_PARTITIONS: u32 = 16;
