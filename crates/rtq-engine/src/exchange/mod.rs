//! What one stage sends to the next, and the connections between workers that carry it.
//!
//! Connections use mutual TLS, and open with a handshake that both sides must agree on. Every worker
//! first joins worker 0 on a control link. Once all have, each pair opens a connection for the shuffle.

mod input_gate;
mod mesh;
mod message;
mod tls;
mod transport;

pub use input_gate::{Arrival, InputChannels, InputGate};
pub use mesh::{Connection, Mesh, Peers};
pub use message::{Credit, LatencyMarker, Message, Payload, Rows};
pub use tls::Identity;
pub use transport::ShuffleStream;
