//! Wakes a worker thread that is parked.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;

use rtq_connectors::Waker;

/// Wakes one worker thread, from any other.
#[derive(Default)]
pub struct ThreadWaker {
    notified: AtomicBool,
    thread: OnceLock<Thread>,
}

impl ThreadWaker {
    pub fn register(&self) {
        self.thread.get_or_init(std::thread::current);
    }

    pub fn wake(&self) {
        if !self.notified.swap(true, SeqCst)
            && let Some(thread) = self.thread.get()
        {
            thread.unpark();
        }
    }

    /// Whether it was woken since the last call.
    pub fn take_notified(&self) -> bool {
        self.notified.swap(false, SeqCst)
    }

    pub fn waker(self: &Arc<Self>) -> Waker {
        let waker = self.clone();
        Arc::new(move || waker.wake())
    }
}
