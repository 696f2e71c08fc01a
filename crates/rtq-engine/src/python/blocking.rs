//! A child whose replies are waited for, by threads that may block.

use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use rtq_api::Fault;
use rtq_connectors::Waker;

use super::{Child, Python};

/// How soon a caller learns that it may stop waiting.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub struct Blocking {
    child: Box<dyn Child>,
    wakeups: mpsc::Receiver<()>,
    successor: Arc<OnceLock<Waker>>,
}

impl Blocking {
    pub fn start(python: &dyn Python, role: &str, subject: &str) -> Self {
        let (wake, wakeups) = mpsc::sync_channel(1);
        let successor = Arc::<OnceLock<Waker>>::default();
        let waker = Arc::new({
            let successor = successor.clone();
            move || match successor.get() {
                Some(waker) => waker(),
                None => wake.try_send(()).unwrap_or_default(),
            }
        });
        Self {
            child: python.start(role, subject, waker),
            wakeups,
            successor,
        }
    }

    pub fn call(&mut self, request: Vec<u8>) -> Result<Vec<u8>, Fault> {
        self.call_while(request, || true)
    }

    /// Gives up, and must not be called again, once the reply is no longer `wanted`.
    pub(super) fn call_while(
        &mut self,
        request: Vec<u8>,
        wanted: impl Fn() -> bool,
    ) -> Result<Vec<u8>, Fault> {
        self.child.send(request);
        while wanted() {
            if let Some(reply) = self.child.poll()? {
                return Ok(reply);
            }
            let _ = self.wakeups.recv_timeout(POLL_INTERVAL);
        }
        Err(Fault::outage(
            rtq_codes::PYTHON_CALL_ABANDONED,
            "The attempt ended during a call of Python.",
        ))
    }

    pub fn into_child(self, waker: Waker) -> Box<dyn Child> {
        self.successor.get_or_init(|| waker);
        self.child
    }
}
