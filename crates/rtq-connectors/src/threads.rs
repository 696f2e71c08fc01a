//! Starts the threads on which connectors wait for I/O.

use rtq_api::Fault;

/// The thread is never joined, as it may be stuck in I/O. It ends when it finds its owner gone.
pub(crate) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<(), Fault> {
    match std::thread::Builder::new()
        .name(name.to_owned())
        .spawn(work)
    {
        Ok(_) => Ok(()),
        Err(error) => Err(Fault::outage(
            rtq_codes::THREAD_START_FAILED,
            format!("can't start the {name} thread: {error}"),
        )),
    }
}
