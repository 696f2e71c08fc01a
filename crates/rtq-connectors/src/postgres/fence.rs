//! Keeps earlier attempts, and this worker's earlier connections, from writing to the table.
//!
//! Before its first write, a session
//!
//! 1. joins: it takes a shared advisory lock on the query's and the table's names;
//! 2. lists the others that hold it;
//! 3. makes sure that its worker still has a write lease;
//! 4. ends those of other attempts and its own predecessors, and waits until they are gone.
//!
//! A successor gets a write lease only after its predecessor's has run out. So a session that passed step 3
//! had joined before any successor listed, and is ended, with whatever it has in flight, before the
//! successor writes. One that joins later stops at step 3. What it listed before passing that step
//! can't be a successor's, so it never ends one.
//!
//! Nothing is stored, so no privilege is needed, and neither a new checkpoint location nor a restored
//! database leaves a stale counter behind.

use std::time::Duration;

use rtq_api::Fault;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;

use super::session::Session;
use super::{Target, errors, statement};
use crate::WriterFence;

const JOIN: &str = "SELECT pg_advisory_lock_shared(hashtextextended($1, 0))";
const NAME: &str = "SELECT set_config('application_name', $1, false)";
const OTHERS: &str = "
    SELECT pid, application_name FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND objsubid = 1 AND database = datid AND datname = current_database()
        AND (classid::bigint << 32 | objid::bigint) = hashtextextended($1, 0) AND pid <> pg_backend_pid()";
/// The name guards against a process id that has been reused.
const END: &str = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = $1 AND application_name = $2";
/// A session that was ended while it waited for a synchronous standby has committed on the primary
/// alone. Sending its rows again may write nothing, and so wait for nothing. This commit waits for the
/// standby to have all before it, which one that merely takes a transaction id doesn't.
const AWAIT_STANDBY: &str = "SELECT pg_logical_emit_message(true, 'rtq', ''::text)
    WHERE current_setting('synchronous_standby_names') <> ''";

/// The last word of the name of a session that has passed the fence.
const WRITING: &str = "writing";
const POLL: Duration = Duration::from_millis(10);

pub(super) struct Fence {
    writer_fence: WriterFence,
    has_passed: bool,
}

impl Fence {
    pub fn new(writer_fence: WriterFence) -> Self {
        Self {
            writer_fence,
            has_passed: false,
        }
    }

    /// Never returns once the write lease has expired: the engine then drops the sink.
    pub async fn await_lease(&self) {
        while !(self.writer_fence.may_write)() {
            tokio::time::sleep(POLL).await;
        }
    }

    /// Returns the sequence number of the session's first statement.
    pub async fn pass(&mut self, target: &Target, session: &Session) -> Result<i64, Fault> {
        let (client, writer_fence) = (&session.client, &self.writer_fence);
        let fault = |error| errors::of_setup(target, &error);
        let run = async |sql: &str, text: &str| {
            let rows = client.query_typed(sql, &[(&text, Type::TEXT)]).await;
            rows.map_err(fault)
        };
        let scope = format!("rtq {} {}", writer_fence.query, session.layout.table);
        let attempt = format!("rtq {} ", writer_fence.attempt);
        let worker = format!("{attempt}{} ", writer_fence.writer);
        run(NAME, &format!("{worker}joining")).await?;
        run(JOIN, &scope).await?;
        loop {
            let others = run(OTHERS, &scope).await?;
            if !(writer_fence.may_write)() {
                let message = "This worker's write lease expired while it connected to Postgres.";
                return Err(Fault::outage(rtq_codes::LEASE_EXPIRED, message));
            }
            let strangers: Vec<(i32, &str)> = (others.iter())
                .map(|row| (row.get(0), row.get::<_, &str>(1)))
                .filter(|(_, name)| !name.starts_with(&attempt) || name.starts_with(&worker))
                .collect();
            if strangers.is_empty() {
                break;
            }
            let has_taken_over =
                |&(_, name): &(i32, &str)| !name.starts_with(&attempt) && name.ends_with(WRITING);
            if self.has_passed && strangers.iter().any(has_taken_over) {
                return Err(taken_over(writer_fence, session));
            }
            for (pid, name) in strangers {
                let ended = client.execute(END, &[&pid, &name]).await;
                ended.map_err(|error| match error.code() {
                    Some(&SqlState::INSUFFICIENT_PRIVILEGE) => may_not_end(pid),
                    _ => fault(error),
                })?;
            }
            tokio::time::sleep(POLL).await;
        }
        client.batch_execute(AWAIT_STANDBY).await.map_err(fault)?;
        run(NAME, &format!("{worker}{WRITING}")).await?;
        self.has_passed = true;
        let sequence = client.query_typed_one(statement::FIRST_SEQUENCE, &[]).await;
        Ok(sequence.map_err(fault)?.get(0))
    }
}

/// A copy with another checkpoint location has a write lease of its own. The later to start keeps the table.
fn taken_over(writer_fence: &WriterFence, session: &Session) -> Fault {
    let message = format!(
        "Another copy of the query {}, which started later, now writes to {}. Stop one of them, or give it another \
         name if both are to write there.",
        writer_fence.query, session.layout.table
    );
    Fault::terminal(rtq_codes::POSTGRES_FENCED, message)
}

fn may_not_end(pid: i32) -> Fault {
    let message = format!(
        "An earlier worker's session is still open under another role, and this role may not end it. Run \
         `SELECT pg_terminate_backend({pid})`, or grant it pg_signal_backend."
    );
    Fault::outage(rtq_codes::POSTGRES_PERMISSION_DENIED, message)
}
