//! Finds a pool that shares a server's session among its clients, before anything is set in it.

use std::time::Duration;

use rtq_api::Fault;
use tokio_postgres::{Client, SimpleQueryMessage};

use super::{Target, connection, errors};

/// A pool in session mode with no connection to spare makes a client wait.
const SECOND_CONNECTION_TIMEOUT: Duration = Duration::from_secs(3);

/// A session of one's own is one server process, which no other client has. A pool gives out the
/// process that was last used, which a second client then sees too, or gives each in turn.
pub(super) async fn refuse_shared_session(target: &Target, client: &Client) -> Result<(), Fault> {
    let own = process_id(target, client).await?;
    let ask_another = async {
        let (other, _connection) = connection::connect(target).await?;
        process_id(target, &other).await
    };
    // A pool in transaction mode has room for another client, so a refusal is no sign of one.
    let other = tokio::time::timeout(SECOND_CONNECTION_TIMEOUT, ask_another).await;
    let mut is_shared = matches!(other, Ok(Ok(other)) if other == own);
    for _ in 0..2 {
        is_shared |= process_id(target, client).await? != own;
    }
    match is_shared {
        true => Err(errors::pooled(target)),
        false => Ok(()),
    }
}

/// A simple query leaves no prepared statement behind.
async fn process_id(target: &Target, client: &Client) -> Result<Option<String>, Fault> {
    let answer = client.simple_query("SELECT pg_backend_pid()").await;
    let messages = answer.map_err(|error| errors::of_setup(target, &error))?;
    Ok(messages.iter().find_map(|message| match message {
        SimpleQueryMessage::Row(row) => row.get(0).map(str::to_owned),
        _ => None,
    }))
}
