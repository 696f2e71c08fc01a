//! What `rtq run` and `rtq worker` both need around an attempt: a runtime, signals, and retries.

use std::time::Duration;

use rtq_api::{Fault, FaultKind};
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

/// How long a last checkpoint may take. Kubernetes allows a pod 30 s.
pub const STOP_DEADLINE: Duration = Duration::from_secs(20);
const MAX_CRASHES: u32 = 5;

/// Runs `work` to its end, and doesn't wait for what it leaves behind.
pub fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    // The rows are handled by the engine's own threads, so a node's core count is beside the point.
    let runtime: Runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}

/// Counts SIGTERMs and SIGINTs.
pub fn interruptions() -> std::io::Result<watch::Receiver<u32>> {
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    let (sender, receiver) = watch::channel(0);
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            sender.send_modify(|count| *count += 1);
        }
    });
    Ok(receiver)
}

/// Returns once there have been `count` interruptions.
pub async fn interrupted(interruptions: &watch::Receiver<u32>, count: u32) {
    // The sender lives as long as the runtime.
    let _ = interruptions.clone().wait_for(|&seen| seen >= count).await;
}

/// The wait before another attempt, after so many in a row that committed nothing.
pub fn backoff(failures: u32) -> Duration {
    match failures {
        0 | 1 => Duration::ZERO,
        _ => (Duration::from_millis(50) * 2u32.pow(failures.min(10))).min(Duration::from_secs(5)),
    }
}

/// Python that dies in attempt after attempt, with no checkpoint between, would do so for ever and
/// repeat the output each time. `last` is the code of the fault before this one.
pub fn fail_after_repeated_crashes(fault: Fault, last: Option<&str>, failures: u32) -> Fault {
    if fault.code != rtq_codes::PYTHON_WORKER_CRASHED
        || last != Some(rtq_codes::PYTHON_WORKER_CRASHED)
        || failures < MAX_CRASHES
    {
        return fault;
    }
    Fault {
        kind: FaultKind::Terminal,
        message: format!(
            "{} The query has stopped, after {failures} attempts that got no further.",
            fault.message
        ),
        ..fault
    }
}

pub fn stop_timed_out() -> Fault {
    Fault::outage(
        rtq_codes::LAST_CHECKPOINT_ABANDONED,
        "The query stopped without its last checkpoint, so what it wrote since the one before will be written again.",
    )
}
