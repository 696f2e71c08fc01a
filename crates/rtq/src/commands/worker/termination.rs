//! SIGTERM and SIGINT, which a worker blocks and never takes.
//!
//! A signal that a handler took just before the process re-executed itself would be forgotten, and
//! one that came just after would be dropped, as a container's first process has no default actions.
//! A blocked signal stays pending through all of that.
#![expect(unsafe_code, reason = "neither std nor rustix offers the signal mask")]

use std::mem::MaybeUninit;
use std::time::Duration;

const SIGNALS: [libc::c_int; 2] = [libc::SIGTERM, libc::SIGINT];
const POLL: Duration = Duration::from_millis(100);

/// Threads inherit the mask, so this must come before there are any others.
pub fn block() {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set, and the rest fail only on arguments other than these.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for signal in SIGNALS {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, set.as_ptr(), std::ptr::null_mut());
    }
}

pub fn is_requested() -> bool {
    let mut set = MaybeUninit::zeroed();
    // SAFETY: all zeros is a valid set, which `sigpending` then fills.
    unsafe {
        libc::sigpending(set.as_mut_ptr());
        SIGNALS
            .iter()
            .any(|&signal| libc::sigismember(set.as_ptr(), signal) == 1)
    }
}

pub async fn requested() {
    while !is_requested() {
        tokio::time::sleep(POLL).await;
    }
}
