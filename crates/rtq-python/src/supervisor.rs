//! The thread that owns a child: it passes on replies, logs what is printed, and times calls.
//!
//! A reply is its length in four bytes, a [`Status`], and then a value.

use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{ChildStderr, ExitStatus};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use rtq_api::Fault;
use rtq_connectors::Waker;
use rtq_formats::FormatError;
use rtq_formats::marshal::Cursor;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{OFlags, fcntl_setfl};

use crate::memory::{Limits, MemoryCheck, Watch};
use crate::process::{Process, not_started};

const TICK: Duration = Duration::from_millis(100);
/// Starting and importing may take this long, however short calls must be.
const LEAST_START_TIMEOUT: Duration = Duration::from_secs(60);
/// The child keeps to this too, and says so if a result doesn't.
const MAX_REPLY_BYTES: usize = 256 << 20;
const MAX_LINE_BYTES: usize = 16 << 10;
const HEADER_BYTES: usize = 5;

pub enum Reply {
    Answer(Result<Vec<u8>, Fault>),
    End(Fault),
}

pub struct Supervisor {
    pub role: String,
    pub subject: String,
    pub call_timeout: Duration,
    pub limits: Option<Limits>,
    pub has_failed: Arc<AtomicBool>,
    pub waker: Waker,
}

enum Ending {
    /// Also how it ends when the engine has dropped it.
    Closed,
    Hung(Duration),
    /// With the bytes that it held.
    Oversized(u64),
}

/// What follows a failure's status is its code and its message.
#[repr(u8)]
enum Status {
    Value,
    Terminal,
}

impl Supervisor {
    pub fn run(
        self,
        socket: &UnixStream,
        theirs: UnixStream,
        unanswered: &AtomicUsize,
        replies: &mpsc::Sender<Reply>,
    ) {
        let deliver = |reply| {
            let _ = replies.send(reply);
            (self.waker)();
        };
        let (mut process, printed) = match Process::start(&self.role, theirs) {
            Ok(started) => started,
            Err(error) => return deliver(Reply::End(not_started(&error))),
        };
        let mut log = Log::new(printed);
        let ending = self.watch(&mut process, socket, &mut log, unanswered, deliver);
        let status = process.end();
        log.finish();
        let fault = match ending {
            Ok(Ending::Hung(limit)) => self.timed_out(limit),
            Ok(Ending::Oversized(bytes)) => self.oversized(bytes),
            Ok(Ending::Closed) | Err(_) => self.crashed(status),
        };
        if unanswered.load(SeqCst) > 0 {
            self.has_failed.store(true, SeqCst);
        }
        deliver(Reply::End(fault));
    }

    fn watch(
        &self,
        process: &mut Process,
        mut socket: &UnixStream,
        log: &mut Log,
        unanswered: &AtomicUsize,
        deliver: impl Fn(Reply),
    ) -> io::Result<Ending> {
        let mut memory = self.limits.map(|limits| Watch::new(limits, process.id()));
        let mut next_check = Instant::now();
        let (mut received, mut chunk) = (Vec::new(), vec![0; 64 << 10]);
        // Counted in ticks, so that a pod that was frozen doesn't blame its child.
        let (mut stalled, mut calls, mut last_tick) = (Duration::ZERO, 0, Instant::now());
        loop {
            let mut pause = TICK;
            if let Some(memory) = &mut memory {
                let now = Instant::now();
                if now >= next_check {
                    match memory.check() {
                        MemoryCheck::SafeFor(time) => next_check = now + time.min(TICK),
                        MemoryCheck::MustEnd(bytes) => return Ok(Ending::Oversized(bytes)),
                    }
                }
                pause = next_check - now;
            }
            let tick = Timespec::try_from(pause).map_err(io::Error::other)?;
            let mut sources = [
                PollFd::new(socket, PollFlags::IN),
                PollFd::new(&log.pipe, PollFlags::IN),
            ];
            match poll(&mut sources[..1 + usize::from(log.is_open)], Some(&tick)) {
                Err(rustix::io::Errno::INTR) => continue,
                ready => ready?,
            };
            let [has_reply, has_printed] = sources.map(|source| !source.revents().is_empty());
            // First, so that what a call printed is logged even if its reply ends the program.
            if has_printed {
                log.drain(&mut chunk);
            }
            if has_reply {
                match socket.read(&mut chunk)? {
                    0 => return Ok(Ending::Closed),
                    count => received.extend_from_slice(&chunk[..count]),
                }
                while let Some(answer) = take_answer(&mut received)? {
                    stalled = Duration::ZERO;
                    unanswered.fetch_sub(1, SeqCst);
                    deliver(Reply::Answer(answer));
                }
            }
            if last_tick.elapsed() < TICK {
                continue;
            }
            last_tick = Instant::now();
            let has_moved = std::mem::replace(&mut calls, process.calls()) != calls;
            stalled = match has_moved || unanswered.load(SeqCst) == 0 {
                true => Duration::ZERO,
                false => stalled + TICK,
            };
            let limit = match calls {
                0 => self.call_timeout.max(LEAST_START_TIMEOUT),
                _ => self.call_timeout,
            };
            if stalled > limit {
                return Ok(Ending::Hung(limit));
            }
            // A process that it forked may still hold the socket.
            if !has_reply && process.has_exited() {
                return Ok(Ending::Closed);
            }
        }
    }

    fn timed_out(&self, limit: Duration) -> Fault {
        let message = format!(
            "A call took over {limit:?}, so the Python process for {} was ended. If calls may take that long, raise spec.python.callTimeout.",
            self.subject
        );
        Fault::outage(rtq_codes::PYTHON_CALL_TIMEOUT, message)
    }

    fn oversized(&self, bytes: u64) -> Fault {
        let message = format!(
            "The Python process for {} was ended at {} MiB, as the pod's memory was nearly full. If it needs that much, raise spec.python.memoryPerProcess.",
            self.subject,
            bytes >> 20
        );
        Fault::outage(rtq_codes::PYTHON_WORKER_CRASHED, message)
    }

    fn crashed(&self, status: io::Result<ExitStatus>) -> Fault {
        let cause = match status {
            Ok(status) if status.signal() == Some(9) => {
                "was killed. If it ran out of memory, raise spec.python.memoryPerProcess".to_owned()
            }
            Ok(status) => format!("ended ({status}). The log has its last output"),
            Err(error) => format!("was lost: {error}"),
        };
        let message = format!("The Python process for {} {cause}.", self.subject);
        Fault::outage(rtq_codes::PYTHON_WORKER_CRASHED, message)
    }
}

/// Removes the first reply, if it has all arrived.
fn take_answer(received: &mut Vec<u8>) -> io::Result<Option<Result<Vec<u8>, Fault>>> {
    let Some(&[a, b, c, d, status]) = received.first_chunk::<HEADER_BYTES>() else {
        return Ok(None);
    };
    let length = u32::from_le_bytes([a, b, c, d]) as usize;
    if length > MAX_REPLY_BYTES {
        return Err(io::ErrorKind::InvalidData.into());
    }
    if received.len() < HEADER_BYTES + length {
        return Ok(None);
    }
    let rest = received.split_off(HEADER_BYTES + length);
    let mut value = std::mem::replace(received, rest);
    value.drain(..HEADER_BYTES);
    if status == Status::Value as u8 {
        return Ok(Some(Ok(value)));
    }
    let fault = read_failure(status, &value).map_err(|error| io::Error::other(error.message))?;
    Ok(Some(Err(fault)))
}

fn read_failure(status: u8, value: &[u8]) -> Result<Fault, FormatError> {
    let mut cursor = Cursor::new(value);
    cursor.sequence()?;
    let (code, message) = (cursor.str()?, cursor.str()?);
    Ok(match status == Status::Terminal as u8 {
        true => Fault::terminal(code, message),
        false => Fault::outage(code, message),
    })
}

/// The child's standard output and error, logged a line at a time.
struct Log {
    pipe: ChildStderr,
    is_open: bool,
    line: Vec<u8>,
}

impl Log {
    fn new(pipe: ChildStderr) -> Self {
        Self {
            is_open: fcntl_setfl(&pipe, OFlags::NONBLOCK).is_ok(),
            pipe,
            line: Vec::new(),
        }
    }

    /// One read takes all that a pipe holds, and a child that never stops can't keep us here.
    fn drain(&mut self, chunk: &mut [u8]) {
        let Ok(count) = self.pipe.read(chunk) else {
            return;
        };
        self.is_open = count > 0;
        for &byte in &chunk[..count] {
            if byte != b'\n' {
                self.line.push(byte);
            }
            if byte == b'\n' || self.line.len() >= MAX_LINE_BYTES {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        tracing::info!("python: {}", String::from_utf8_lossy(&self.line));
        self.line.clear();
    }

    fn finish(mut self) {
        self.drain(&mut vec![0; 64 << 10]);
        if !self.line.is_empty() {
            self.end_line();
        }
    }
}
