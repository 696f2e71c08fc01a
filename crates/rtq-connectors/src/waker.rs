//! How a connector's threads wake the engine.

use std::sync::Arc;

use parking_lot::RwLock;

/// Called from any thread, possibly under a connector's lock: it must be quick, and must not call
/// back into the connector.
pub type Waker = Arc<dyn Fn() + Send + Sync>;

/// Holds the waker for threads that start before the engine has set it.
#[derive(Default)]
pub(crate) struct WakerSlot(RwLock<Option<Waker>>);

impl WakerSlot {
    /// Also calls `waker`, for whatever happened while there was none.
    pub fn set(&self, waker: Waker) {
        *self.0.write() = Some(waker);
        self.wake();
    }

    pub fn wake(&self) {
        if let Some(waker) = &*self.0.read() {
            waker();
        }
    }
}
