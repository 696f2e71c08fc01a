//! Messages and connections in the shapes that Timely asks for.

use std::io::{self, Write};
use std::net::Shutdown;

use timely::Accountable;
use timely::bytes::arc::Bytes;
use timely::communication::Push;
use timely::communication::allocator::zero_copy::stream::Stream;
use timely::dataflow::channels::pushers::exchange::Distributor;
use timely::dataflow::channels::{ContainerBytes, Message as TimelyMessage, Stamp};

use crate::exchange::{Message, ShuffleStream};

const ENCODED: &str = "a message for another process has its rows encoded";

#[derive(Default)]
pub struct Envelope(pub Option<Message>);

impl Envelope {
    fn unpadded_length(&self) -> usize {
        postcard::serialize_with_flavor(&self.0, postcard::ser_flavors::Size::default())
            .expect(ENCODED)
    }
}

impl Accountable for Envelope {
    fn record_count(&self) -> i64 {
        self.0.is_some().into()
    }
}

/// Timely keeps its messages aligned to eight bytes.
impl ContainerBytes for Envelope {
    fn from_bytes(bytes: Bytes) -> Self {
        Self(postcard::from_bytes(&bytes).expect("peers run the same build, over TLS"))
    }

    fn length_in_bytes(&self) -> usize {
        self.unpadded_length().next_multiple_of(8)
    }

    fn into_bytes<W: Write>(&self, writer: &mut W) {
        let length = self.unpadded_length();
        let padding = &[0; 8][..length.next_multiple_of(8) - length];
        let writer = postcard::to_io(&self.0, writer).expect(ENCODED);
        writer
            .write_all(padding)
            .expect("Timely reserved length_in_bytes");
    }
}

/// Sends each message, whole and at once, to the thread that it names.
pub struct Addressed;

impl Distributor<Envelope> for Addressed {
    fn partition<T: Clone, P: Push<TimelyMessage<T, Envelope>>>(
        &mut self,
        envelope: &mut Envelope,
        stamp: &Stamp<T>,
        pushers: &mut [P],
    ) {
        if let Some(message) = &envelope.0 {
            let pusher = &mut pushers[message.to];
            TimelyMessage::push_at(envelope, stamp.clone(), pusher);
        }
    }

    fn flush<T: Clone, P: Push<TimelyMessage<T, Envelope>>>(&mut self, _: &Stamp<T>, _: &mut [P]) {}
}

impl Stream for ShuffleStream {
    fn try_clone(&self) -> io::Result<Self> {
        Ok(self.share())
    }

    /// Timely only ever asks for blocking, which it is.
    fn set_nonblocking(&self, _: bool) -> io::Result<()> {
        Ok(())
    }

    fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.close(how);
        Ok(())
    }
}
