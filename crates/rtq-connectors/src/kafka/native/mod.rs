//! Owned handles on librdkafka, for what the `rdkafka` crate doesn't offer.
//!
//! That is: topic ids, reading partitions with no consumer group, the topic and offset of a
//! partition's event, a wait for delivery reports with no timer, and no allocation per message.
//! `librdkafka/build.rs` describes our patches to the library's fetches.
//! All of the project's calls into C are in this module.
//!
//! Every handle keeps its client alive, as librdkafka must outlive whatever it handed out, and
//! everything borrowed from an event has the event's lifetime. librdkafka's handles are thread-safe.
#![allow(unsafe_code)]

mod admin;
mod event;
mod login;
mod topic;

use std::ffi::{CStr, c_char, c_int, c_void};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::bindings as c;
use rdkafka::client::DefaultClientContext;
use rdkafka::error::{KafkaResult, RDKafkaErrorCode};
use rdkafka::types::{RDKafkaRespErr, RDKafkaType};

pub use admin::{Right, TopicDescription};
pub use event::{Event, EventKind, Fetched, Message, Problem};
pub use login::WeakClient;
pub use topic::{Outgoing, Topic, partition_of};

use crate::waker::WakerSlot;

unsafe extern "C" {
    /// From `librdkafka/rdkafka_fetcher.c.patch`.
    fn rtq_set_fetch_wait_ms(client: *mut c::rd_kafka_t, wait_ms: c_int);
}

#[derive(Clone)]
pub struct Client(Arc<rdkafka::client::Client>);

impl Client {
    pub fn new(config: &ClientConfig, kind: RDKafkaType) -> KafkaResult<Self> {
        let native = config.create_native_config()?;
        let events = match kind {
            RDKafkaType::RD_KAFKA_PRODUCER => c::RD_KAFKA_EVENT_DR | c::RD_KAFKA_EVENT_ERROR,
            RDKafkaType::RD_KAFKA_CONSUMER => c::RD_KAFKA_EVENT_ERROR,
        };
        let events = events | c::RD_KAFKA_EVENT_OAUTHBEARER_TOKEN_REFRESH;
        // SAFETY: the configuration is live, and not yet given to a client.
        unsafe {
            c::rd_kafka_conf_set_events(native.ptr(), events);
            c::rd_kafka_conf_enable_sasl_queue(native.ptr(), 1);
        }
        let client = rdkafka::client::Client::new(config, native, kind, DefaultClientContext)?;
        Ok(Self(Arc::new(client)))
    }

    /// The queue of this client's logs, errors and delivery reports.
    pub fn main_queue(&self) -> Queue {
        // SAFETY: the client is live. The call returns a new reference, which the queue owns.
        self.own(unsafe { c::rd_kafka_queue_get_main(self.ptr()) })
    }

    /// A queue for what is fetched, and nothing else.
    pub fn fetch_queue(&self) -> Queue {
        // SAFETY: the client is live. The call returns a new queue.
        self.own(unsafe { c::rd_kafka_queue_new(self.ptr()) })
    }

    /// Changes `fetch.wait.max.ms` for a consumer's next fetches.
    pub fn set_fetch_wait_ms(&self, wait_ms: u16) {
        // SAFETY: the client is live. The call takes the lock under which brokers' threads read it.
        unsafe { rtq_set_fetch_wait_ms(self.ptr(), wait_ms.into()) };
    }

    /// Drops every message that a producer has not yet sent, and waits for none in flight.
    pub fn purge(&self) {
        let flags = c::RD_KAFKA_PURGE_F_QUEUE
            | c::RD_KAFKA_PURGE_F_INFLIGHT
            | c::RD_KAFKA_PURGE_F_NON_BLOCKING;
        // SAFETY: the client is live.
        unsafe { c::rd_kafka_purge(self.ptr(), flags) };
    }

    fn own(&self, queue: *mut c::rd_kafka_queue_t) -> Queue {
        Queue {
            ptr: queue,
            waker: None,
            _client: self.clone(),
        }
    }

    fn ptr(&self) -> *mut c::rd_kafka_t {
        self.0.native_ptr()
    }
}

pub struct Queue {
    ptr: *mut c::rd_kafka_queue_t,
    waker: Option<Arc<WakerSlot>>,
    _client: Client,
}

// SAFETY: librdkafka locks a queue in every call.
unsafe impl Send for Queue {}
// SAFETY: as above.
unsafe impl Sync for Queue {}

impl Queue {
    /// The next event, waiting for at most `timeout`.
    pub fn poll(&self, timeout: Duration) -> Option<Event<'_>> {
        // SAFETY: the queue is live. The caller owns the event, if there is one.
        let event = unsafe { c::rd_kafka_queue_poll(self.ptr, millis(timeout)) };
        NonNull::new(event).map(|ptr| Event {
            ptr,
            _queue: PhantomData,
        })
    }

    /// The first messages of a fetch queue, without waiting. `poll` would read the clock for each.
    pub fn take(&self, most: usize) -> Fetched<'_> {
        let mut messages = Vec::with_capacity(most);
        // SAFETY: the queue is live. The call fills as many places as it says, and the caller owns
        // their messages.
        unsafe {
            let count = c::rd_kafka_consume_batch_queue(self.ptr, 0, messages.as_mut_ptr(), most);
            messages.set_len(count.max(0) as usize);
        }
        Fetched {
            messages,
            _queue: PhantomData,
        }
    }

    pub fn len(&self) -> usize {
        // SAFETY: the queue is live.
        unsafe { c::rd_kafka_queue_length(self.ptr) }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Makes the current or the next `poll` return.
    pub fn interrupt(&self) {
        // SAFETY: the queue is live.
        unsafe { c::rd_kafka_queue_yield(self.ptr) }
    }

    /// Wakes `waker` whenever the queue goes from empty to not empty, and only then.
    pub fn notify(&mut self, waker: Arc<WakerSlot>) {
        unsafe extern "C" fn wake(_: *mut c::rd_kafka_t, waker: *mut c_void) {
            // SAFETY: the queue holds the slot until it has taken this callback off.
            unsafe { &*waker.cast::<WakerSlot>() }.wake();
        }
        let opaque = Arc::as_ptr(&waker).cast_mut().cast();
        // SAFETY: the queue is live. Callbacks run under its lock, so none outlasts its replacement.
        unsafe { c::rd_kafka_queue_cb_event_enable(self.ptr, Some(wake), opaque) };
        self.waker = Some(waker);
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: the queue is live until the last call, which gives up our reference.
        unsafe {
            if self.waker.is_some() {
                c::rd_kafka_queue_cb_event_enable(self.ptr, None, ptr::null_mut());
            }
            c::rd_kafka_queue_destroy(self.ptr);
        }
    }
}

fn millis(timeout: Duration) -> i32 {
    i32::try_from(timeout.as_millis()).unwrap_or(i32::MAX)
}

fn check(code: RDKafkaRespErr) -> Result<(), RDKafkaErrorCode> {
    match code {
        RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR => Ok(()),
        code => Err(code.into()),
    }
}

/// # Safety
/// `text` is null, or a C string that lives for `'a`.
unsafe fn c_bytes<'a>(text: *const c_char) -> &'a [u8] {
    if text.is_null() {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_bytes()
}

/// # Safety
/// As for [`c_bytes`].
unsafe fn c_string(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { c_bytes(text) }).into_owned()
}

/// # Safety
/// `items` is null, or points to `count` items that live for `'a`.
unsafe fn c_slice<'a, T>(items: *const T, count: usize) -> Option<&'a [T]> {
    // SAFETY: the caller's promise.
    (!items.is_null()).then(|| unsafe { std::slice::from_raw_parts(items, count) })
}
