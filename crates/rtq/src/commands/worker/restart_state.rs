//! What a worker passes to its next incarnation when it re-executes itself.

use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rtq_api::{CheckpointStatus, LastError, Progress};
use rustix::process::{WaitOptions, wait};
use serde::{Deserialize, Serialize};

const VARIABLE: &str = "RTQ_WORKER_RESTART_STATE";
/// Linux refuses a variable of more than 128 KiB.
const MAX_MESSAGE_BYTES: usize = 4096;
const MAX_BYTES: usize = 100 << 10;

#[derive(Default, Serialize, Deserialize)]
pub struct RestartState {
    /// The roster generation of the last attempt.
    pub generation: u64,
    /// A roster generation under which the query failed for good, and is not tried again.
    pub failed_in: Option<u64>,
    /// One under which its run reached the end.
    pub completed_in: Option<u64>,
    /// The attempts that have failed since one last committed, and the latest one's cause.
    pub failures: u32,
    pub fault: Option<LastError>,
    /// These two are as in its report.
    pub restart: Option<LastError>,
    pub proven: bool,
    pub checkpoint: Option<CheckpointStatus>,
    pub progress: Option<Progress>,
    /// Counts for the metrics, over all of the container's attempts.
    pub restarts: u64,
    pub sink_errors: u64,
}

impl RestartState {
    /// None in the first incarnation.
    pub fn inherit() -> Option<Self> {
        let text = std::env::var(VARIABLE).ok()?;
        // The Python processes of earlier incarnations were killed, and are still this process's children.
        while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
        Some(serde_json::from_str(&text).unwrap_or_default())
    }

    /// Returns only if the process can't be replaced.
    pub fn restart_with(mut self, stdin: OwnedFd) -> anyhow::Error {
        for fault in self.fault.iter_mut().chain(&mut self.restart) {
            fault
                .message
                .truncate(fault.message.floor_char_boundary(MAX_MESSAGE_BYTES));
        }
        self.progress.take_if(|progress| {
            serde_json::to_vec(progress).is_ok_and(|json| json.len() > MAX_BYTES)
        });
        let exec = || -> anyhow::Result<std::convert::Infallible> {
            let mut command = Command::new(std::env::current_exe()?);
            command
                .args(std::env::args_os().skip(1))
                .stdin(stdin)
                .env(VARIABLE, serde_json::to_string(&self)?);
            Err(command.exec().into())
        };
        let Err(error) = exec();
        error.context("the worker can't re-execute itself")
    }
}
