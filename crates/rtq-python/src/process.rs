//! Starts and ends one `python3`.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, Command, ExitStatus, Stdio};

use rtq_api::Fault;
use rustix::process::{Pid, Signal, kill_process_group};

const BOOT: &str = include_str!("../../../python/rtq/_child/boot.py");

/// Unless the worker has its own. As in Spark, `hash` is the same in every process, and numeric
/// libraries don't start a thread for each of the node's cores.
const ENVIRONMENT: [(&str, &str); 3] = [
    ("PYTHONHASHSEED", "0"),
    ("OMP_NUM_THREADS", "1"),
    ("PYTHONIOENCODING", "utf-8:backslashreplace"),
];

pub struct Process {
    child: Child,
    /// Shared memory, where the child counts its calls of users' code.
    calls: File,
}

impl Process {
    /// Also gives what it prints. On Linux, it is killed when the calling thread ends.
    pub fn start(role: &str, socket: UnixStream) -> io::Result<(Self, ChildStderr)> {
        let calls = shared_memory()?;
        calls.set_len(8)?;
        let unset = |(name, _): &(&str, &str)| std::env::var_os(name).is_none();
        // The child moves the first two off the standard descriptors before it runs users' code.
        // In a group of its own it is spared a terminal's Ctrl-C, and so serves the last checkpoint.
        let mut child = Command::new(program())
            .args(["-u", "-c", BOOT, role])
            .envs(ENVIRONMENT.into_iter().filter(unset))
            .stdin(OwnedFd::from(socket))
            .stdout(calls.try_clone()?)
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()?;
        let printed = child.stderr.take().ok_or(ErrorKind::BrokenPipe)?;
        Ok((Self { child, calls }, printed))
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn calls(&self) -> u64 {
        let mut count = [0; 8];
        let _ = self.calls.read_at(&mut count, 0);
        u64::from_ne_bytes(count)
    }

    pub fn has_exited(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(Some(_)))
    }

    /// Kills it and whatever it started. If it had already ended, the status says how.
    pub fn end(mut self) -> io::Result<ExitStatus> {
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.kill();
        self.child.wait()
    }
}

fn program() -> OsString {
    std::env::var_os("RTQ_PYTHON").unwrap_or_else(|| "python3".into())
}

#[cfg(target_os = "linux")]
fn shared_memory() -> io::Result<File> {
    Ok(rustix::fs::memfd_create("calls", rustix::fs::MemfdFlags::CLOEXEC)?.into())
}

#[cfg(not(target_os = "linux"))]
fn shared_memory() -> io::Result<File> {
    tempfile::tempfile()
}

pub fn not_started(error: &io::Error) -> Fault {
    let cause = format!("`{}` can't be started: {error}.", program().display());
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::PermissionDenied => Fault::terminal(
            rtq_codes::PYTHON_NOT_FOUND,
            cause
                + " The query needs Python 3.10 or later on PATH. On a cluster, use an image that has it, in spec.pod.image.",
        ),
        _ => Fault::outage(rtq_codes::PYTHON_NOT_STARTED, cause),
    }
}
