//! Reading from and writing to one topic.

use std::ffi::CString;
use std::ptr;

use rdkafka::bindings as c;
use rdkafka::error::RDKafkaErrorCode;

use super::{Client, Queue, check};
use crate::Record;

pub struct Topic {
    ptr: *mut c::rd_kafka_topic_t,
    client: Client,
}

// SAFETY: librdkafka locks a topic in every call.
unsafe impl Send for Topic {}
// SAFETY: as above.
unsafe impl Sync for Topic {}

/// The error of this thread's last call, for the calls that return none.
fn last_error() -> RDKafkaErrorCode {
    // SAFETY: reads a thread-local value.
    unsafe { c::rd_kafka_last_error() }.into()
}

fn c_name(name: &str) -> Result<CString, RDKafkaErrorCode> {
    CString::new(name).map_err(|_| RDKafkaErrorCode::InvalidTopic)
}

impl Topic {
    /// Also asks for the topic's leaders, without waiting.
    pub fn new(client: &Client, name: &str) -> Result<Self, RDKafkaErrorCode> {
        let name = c_name(name)?;
        // SAFETY: the client is live, and the name is copied.
        let ptr = unsafe { c::rd_kafka_topic_new(client.ptr(), name.as_ptr(), ptr::null_mut()) };
        if ptr.is_null() {
            return Err(last_error());
        }
        let client = client.clone();
        Ok(Self { ptr, client })
    }

    /// Starts fetching into `queue`. The partition must be stopped before the topic is dropped.
    pub fn start(
        &self,
        partition: i32,
        offset: i64,
        queue: &Queue,
    ) -> Result<(), RDKafkaErrorCode> {
        // SAFETY: the topic and the queue are live, and librdkafka takes its own references.
        match unsafe { c::rd_kafka_consume_start_queue(self.ptr, partition, offset, queue.ptr) } {
            0 => Ok(()),
            _ => Err(last_error()),
        }
    }

    /// Stops fetching, and voids the partition's queued messages. It waits for librdkafka's main
    /// thread, but not for the network.
    pub fn stop(&self, partition: i32) {
        // SAFETY: the topic is live. The only error is a partition that was not started.
        unsafe { c::rd_kafka_consume_stop(self.ptr, partition) };
    }

    /// The partition's high watermark, as the last fetch gave it.
    pub fn last_seen_end(&self, partition: i32) -> Option<i64> {
        let (mut low, mut high) = (-1, -1);
        // SAFETY: the client and the topic are live.
        let found = unsafe {
            let name = c::rd_kafka_topic_name(self.ptr);
            c::rd_kafka_get_watermark_offsets(
                self.client.ptr(),
                name,
                partition,
                &mut low,
                &mut high,
            )
        };
        (check(found).is_ok() && high >= 0).then_some(high)
    }

    /// Queues a copy of the record's key, value and headers. Its delivery report carries `tag`.
    pub fn produce(
        &self,
        partition: Option<i32>,
        record: Record<'_>,
        tag: usize,
    ) -> Result<(), RDKafkaErrorCode> {
        use c::rd_kafka_vtype_t::*;
        const BY_KEY: i32 = -1;
        let parts =
            |bytes: Option<&[u8]>| bytes.map_or((ptr::null(), 0), |b| (b.as_ptr(), b.len()));
        let (key, key_length) = parts(record.key);
        let (value, value_length) = parts(record.value);
        // SAFETY: each argument has the type that rdkafka.h gives for its tag, and all bytes are
        // copied. The header list passes to librdkafka on success, and is ours to destroy on failure.
        unsafe {
            let mut headers: *mut c::rd_kafka_headers_t = ptr::null_mut();
            for (name, bytes) in record.headers.iter() {
                if headers.is_null() {
                    headers = c::rd_kafka_headers_new(8);
                }
                let (bytes, length) = parts(bytes);
                let name_length = name.len() as isize;
                c::rd_kafka_header_add(
                    headers,
                    name.as_ptr().cast(),
                    name_length,
                    bytes.cast(),
                    length as isize,
                );
            }
            let outcome = check(c::rd_kafka_producev(
                self.client.ptr(),
                RD_KAFKA_VTYPE_RKT,
                self.ptr,
                RD_KAFKA_VTYPE_PARTITION,
                partition.unwrap_or(BY_KEY),
                RD_KAFKA_VTYPE_MSGFLAGS,
                c::RD_KAFKA_MSG_F_COPY,
                RD_KAFKA_VTYPE_KEY,
                key,
                key_length,
                RD_KAFKA_VTYPE_VALUE,
                value,
                value_length,
                RD_KAFKA_VTYPE_OPAQUE,
                ptr::without_provenance::<u8>(tag),
                RD_KAFKA_VTYPE_HEADERS,
                headers,
                RD_KAFKA_VTYPE_END,
            ));
            if outcome.is_err() && !headers.is_null() {
                c::rd_kafka_headers_destroy(headers);
            }
            outcome
        }
    }
}

impl Drop for Topic {
    fn drop(&mut self) {
        // SAFETY: gives up our reference, while the client is still live.
        unsafe { c::rd_kafka_topic_destroy(self.ptr) }
    }
}
