//! What every connector of a query is given, besides its own plan.

use rtq_formats::Zone;

use crate::secrets::Secrets;

#[derive(Clone)]
pub struct Environment {
    /// Tells the query from all others that may read the same data, and lasts as long as its name.
    pub query: String,
    pub zone: Zone,
    pub secrets: Secrets,
    /// Whether files stand in for the sinks. A source must then not record how far it has read.
    pub is_read_only: bool,
}
