//! Connections between workers: mutual TLS, and a greeting that both sides must agree on.
//!
//! Every worker first joins worker 0 on a control link. Once all have, each pair opens a
//! connection for the shuffle.

mod mesh;
mod shuffle_stream;
mod tls;

pub use mesh::{Connection, Mesh, Peers};
pub use shuffle_stream::ShuffleStream;
pub use tls::Identity;
