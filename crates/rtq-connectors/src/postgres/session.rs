//! One connection, with the table as it was found then and the statement that writes to it.

use std::time::Duration;

use rtq_api::Fault;
use tokio::task::JoinSet;
use tokio_postgres::{Client, Statement};

use super::connection::connect;
use super::layout::Layout;
use super::table::Table;
use super::{Target, errors, pool, statement};

const SETUP_TIMEOUT: Duration = Duration::from_secs(10);

/// A lock's wait ends in a clean error, before the client would give up with the write in doubt. A
/// commit must be durable before a checkpoint counts on it. The server, too, notices a lost peer.
const SETTINGS: &str = "
    SET lock_timeout = '5s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
    SET tcp_keepalives_idle = 10;
    SET tcp_keepalives_interval = 10;
    SET tcp_keepalives_count = 3;
    SET plan_cache_mode = force_generic_plan;
    SET jit = off";
/// The statement is planned once, perhaps while the table is still small enough to be scanned.
const LOOK_UP_BY_INDEX: &str =
    "SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off";

pub(super) struct Session {
    pub client: Client,
    /// Ends when the connection does. Dropping it closes the socket.
    pub connection: JoinSet<()>,
    pub layout: Layout,
    pub statement: Statement,
}

impl Session {
    pub async fn open(target: &Target) -> Result<Self, Fault> {
        within_setup_time(target, Self::set_up(target)).await
    }

    async fn set_up(target: &Target) -> Result<Self, Fault> {
        let fault = |error| errors::of_setup(target, &error);
        let (client, connection) = connect(target).await?;
        pool::refuse_shared_session(target, &client).await?;
        client.batch_execute(SETTINGS).await.map_err(fault)?;
        let layout = Layout::fit(target, Table::find(target, &client).await?)?;
        if layout.looks_rows_up() {
            client
                .batch_execute(LOOK_UP_BY_INDEX)
                .await
                .map_err(fault)?;
        }
        let text = statement::text(&layout);
        Ok(Self {
            statement: client.prepare(&text).await.map_err(fault)?,
            client,
            connection,
            layout,
        })
    }
}

pub(super) async fn within_setup_time<T>(
    target: &Target,
    work: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    let late = |_| errors::unavailable(target, format_args!("didn't answer in {SETUP_TIMEOUT:?}"));
    let outcome = tokio::time::timeout(SETUP_TIMEOUT, work).await;
    outcome.map_err(late)?
}
