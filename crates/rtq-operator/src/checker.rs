//! Runs checks in child processes, so that no spec can crash or stall the operator.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::future::OptionFuture;
use rtq_api::ValidationError;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use crate::check::{CPU_SECONDS, MEMORY_BYTES, Request, ValidationResult};

/// The chart's memory limit allows for this many children.
const CONCURRENT_CHECKS: usize = 2;
/// The child limits its own CPU time. This only ends one that is starved or stuck.
const DEADLINE: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_secs(5);

pub struct Checker {
    program: PathBuf,
    permits: Arc<Semaphore>,
    /// Repeated checks take one permit at most, so that a new leader's backlog delays no new spec.
    repeat_permit: Arc<Semaphore>,
}

/// A check that has started. Dropping it ends its child process.
pub struct Check {
    pub request: Request,
    result: Arc<OnceLock<ValidationResult>>,
    task: tokio::task::AbortHandle,
}

impl Checker {
    pub fn new(program: PathBuf) -> Self {
        Self {
            program,
            permits: Arc::new(Semaphore::new(CONCURRENT_CHECKS)),
            repeat_permit: Arc::new(Semaphore::new(1)),
        }
    }

    /// `is_repeat` says that status already has what an earlier operator found of this spec.
    pub fn start(
        &self,
        request: Request,
        is_repeat: bool,
        on_result: impl FnOnce() + Send + 'static,
    ) -> Check {
        let input = serde_json::to_vec(&request).expect("a request is plain data");
        let (program, permits) = (self.program.clone(), self.permits.clone());
        let repeat_permit = is_repeat.then(|| self.repeat_permit.clone().acquire_owned());
        let result = Arc::new(OnceLock::new());
        let slot = result.clone();
        let task = tokio::spawn(async move {
            let _repeat_permit = OptionFuture::from(repeat_permit).await;
            loop {
                let permit = permits.acquire().await;
                match timeout(DEADLINE, run_child(&program, &input))
                    .await
                    .unwrap_or_else(|late| Err(late.into()))
                {
                    Ok(result) => {
                        slot.get_or_init(|| result);
                        return on_result();
                    }
                    // That is no fault of the spec, so it must not become its result.
                    Err(error) => tracing::warn!(%error, "could not run the check of a spec"),
                }
                drop(permit);
                sleep(RETRY).await;
            }
        });
        Check {
            request,
            task: task.abort_handle(),
            result,
        }
    }
}

impl Check {
    /// Nothing while it runs.
    pub fn result(&self) -> Option<&ValidationResult> {
        self.result.get()
    }
}

impl Drop for Check {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn run_child(program: &Path, input: &[u8]) -> io::Result<ValidationResult> {
    let mut child = Command::new(program)
        .arg("check-spec")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let mut stdin = child.stdin.take().expect("it was piped");
    // This fails only if the child has ended, which its status then tells.
    let _ = stdin.write_all(input).await;
    drop(stdin);
    let output = child.wait_with_output().await?;
    if output.status.success() {
        return Ok(serde_json::from_slice(&output.stdout)?);
    }
    let message = format!(
        "Planning the query did not finish ({}). It may take {CPU_SECONDS} s of CPU time and {} MiB. \
         Simplify the query; `rtq validate` runs the same checks without these limits.",
        output.status,
        MEMORY_BYTES >> 20,
    );
    Ok(Err(vec![ValidationError::new(
        rtq_codes::PLANNING_ABORTED,
        "spec",
        message,
    )]))
}
