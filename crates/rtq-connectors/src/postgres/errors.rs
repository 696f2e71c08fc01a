//! What an error from Postgres means, and how much of it may be repeated.
//!
//! The text of an error about a write can quote the rows. Only its SQLSTATE and the names in its
//! other fields reach a message.

use std::error::Error as _;
use std::fmt::Display;
use std::io;

use rtq_api::Fault;
use tokio_postgres::Error;
use tokio_postgres::error::{DbError, Severity};

use super::Target;

/// The classes of SQLSTATE that are about the server, the session or the schema, whatever the row.
const OUTAGE_CLASSES: [&str; 21] = [
    "08", "0A", "0B", "24", "25", "26", "28", "2F", "39", "3B", "3D", "3F", "40", "42", "53", "55",
    "57", "58", "72", "HV", "XX",
];

pub(super) fn unavailable(target: &Target, what: impl Display) -> Fault {
    Fault::outage(
        rtq_codes::POSTGRES_UNAVAILABLE,
        format!("{} {what}.", target.server()),
    )
}

pub(super) fn unanswered() -> Fault {
    let message = "Postgres is not answering writes. Rows wait, and none is dropped.";
    Fault::outage(rtq_codes::POSTGRES_UNAVAILABLE, message)
}

/// For a session that is shared with other clients, or has lost what was set or prepared in it.
pub(super) fn pooled(target: &Target) -> Fault {
    let message = format!(
        "{} is a pool in transaction mode, which shares sessions among its clients. The sink needs a session of its \
         own: set `host` and `port` to the server itself, or to a pool in session mode.",
        target.server()
    );
    Fault::outage(rtq_codes::POSTGRES_POOL_NOT_SUPPORTED, message)
}

/// A prepared statement exists already, or doesn't exist. A trigger's own would have a context.
fn is_from_pool(error: &DbError) -> bool {
    matches!(error.code().code(), "42P05" | "26000") && error.where_().is_none()
}

/// Such a row would be inserted again at every update.
pub(super) fn null_key() -> Fault {
    Fault::terminal(
        rtq_codes::POSTGRES_NULL_KEY,
        "A row's key holds a null, which the table's unique key can't match. Use coalesce in the query, or a key \
         that is UNIQUE NULLS NOT DISTINCT.",
    )
}

/// Such a row would overwrite that of another group.
pub(super) fn inexact_key(column: &str, declared_type: &str) -> Fault {
    let message = format!(
        "The key's column `{}` is {}, and can't tell a row's value from others: it would be rounded, or is a time at \
         which the clocks of `timeZone` change. Use a type that holds it, such as timestamptz or numeric, or round it \
         in GROUP BY.",
        column, declared_type
    );
    Fault::terminal(rtq_codes::POSTGRES_KEY_NOT_EXACT, message)
}

/// For an error while connecting or preparing, when the server has seen no row.
pub(super) fn of_setup(target: &Target, error: &Error) -> Fault {
    let server = target.server();
    if let Some(error) = error.as_db_error() {
        if is_from_pool(error) {
            return pooled(target);
        }
        let state = error.code().code();
        let message = format!("{server} says: {} (SQLSTATE {state}).", error.message());
        let code = match state.get(..2) {
            Some("0A" | "42") if state != "42501" => rtq_codes::POSTGRES_TABLE_NOT_SUPPORTED,
            _ => code_of(state),
        };
        return Fault::outage(code, message);
    }
    let cause = error.source().map_or(String::new(), |it| format!(": {it}"));
    let io = error.source().and_then(|it| it.downcast_ref::<io::Error>());
    let tls = io.and_then(|io| io.get_ref()?.downcast_ref::<rustls::Error>());
    // The client shows the kind of its own errors only as their text.
    let (code, message) = match (tls, io, error.to_string().as_str()) {
        (Some(rustls::Error::InvalidCertificate(_)), ..) => (
            rtq_codes::POSTGRES_CERTIFICATE_UNTRUSTED,
            format!(
                "The certificate of {server} is refused{cause}. Put its authority in sink.postgres.tls.ca, and use a \
                 `host` that it names. To encrypt without verifying, set sink.postgres.tls.mode to `require`."
            ),
        ),
        (Some(_), ..) | (_, None, "error performing TLS handshake") => (
            rtq_codes::POSTGRES_TLS_FAILED,
            format!(
                "TLS with {server} failed{cause}. Check the server's TLS settings, and sink.postgres.tls. To connect \
                 without encryption on purpose, set sink.postgres.tls.mode to `disable`."
            ),
        ),
        (_, None, "invalid configuration" | "authentication error") => (
            rtq_codes::POSTGRES_AUTHENTICATION_FAILED,
            format!("Can't log in to {server}{cause}."),
        ),
        (_, Some(io), _)
            if io.kind() == io::ErrorKind::PermissionDenied && io.raw_os_error().is_none() =>
        {
            (
                rtq_codes::POSTGRES_READ_ONLY,
                format!("{server} is read-only. Rows wait until `host` leads to a primary."),
            )
        }
        _ => return unavailable(target, format_args!("can't be reached: {error}{cause}")),
    };
    Fault::outage(code, message)
}

/// A failed write.
pub(super) enum Failure {
    /// Rows were refused for what they hold. The fault is that of one, once it stands alone.
    Rows(Fault),
    Outage(Fault),
}

/// `depends_on_rows` says whether the rows have a say in a column of the table.
pub(super) fn of_write(
    target: &Target,
    depends_on_rows: impl Fn(&str) -> bool,
    error: &Error,
) -> Failure {
    let Some(error) = error.as_db_error() else {
        return Failure::Outage(of_setup(target, error));
    };
    if is_from_pool(error) {
        return Failure::Outage(pooled(target));
    }
    let state = error.code().code();
    let cause = format!("{} (SQLSTATE {state})", explain(state));
    if !is_about_rows(error, depends_on_rows) {
        let message = format!(
            "{} refuses writes: {cause}. Its log has more. Rows wait, and none is dropped.",
            target.server()
        );
        return Failure::Outage(Fault::outage(code_of(state), message));
    }
    let mut message = format!("Postgres rejected a row: {cause}");
    // A trigger's RAISE may put any text in these.
    if error.routine() != Some("exec_stmt_raise") {
        for (kind, name) in [
            ("constraint", error.constraint()),
            ("column", error.column()),
        ] {
            message.extend(name.map(|name| format!(", {kind} `{name}`")));
        }
    }
    let detail: Vec<_> = [error.message()]
        .into_iter()
        .chain(error.detail())
        .collect();
    Failure::Rows(Fault {
        detail: Some(detail.join("\n").into()),
        ..Fault::terminal(rtq_codes::POSTGRES_ROW_REJECTED, message + ".")
    })
}

/// A trigger may raise a code of its own, so it is outages that are listed.
fn is_about_rows(error: &DbError, depends_on_rows: impl Fn(&str) -> bool) -> bool {
    let state = error.code().code();
    match (state, error.routine()) {
        _ if error.parsed_severity() != Some(Severity::Error) => false,
        // A sequence, or the server's transaction ids, have run out.
        ("2200H", _) | (_, Some("GetNewTransactionId" | "GetNewMultiXactId")) => false,
        // A policy of row-level security; and how extensions such as PostGIS refuse a value.
        ("42501", Some("ExecWithCheckOptions")) | ("XX000", _) => true,
        // The statement has been parsed, so outside a trigger this is a value's syntax.
        ("42601", _) => error.where_().is_none(),
        // A column that no row has a say in has become required.
        ("23502", _) if error.where_().is_none() => (error.column()).is_none_or(depends_on_rows),
        _ => !OUTAGE_CLASSES.iter().any(|class| state.starts_with(class)),
    }
}

fn code_of(state: &str) -> &'static str {
    match state {
        "28000" | "28P01" => rtq_codes::POSTGRES_AUTHENTICATION_FAILED,
        "3D000" => rtq_codes::POSTGRES_DATABASE_NOT_FOUND,
        "42501" => rtq_codes::POSTGRES_PERMISSION_DENIED,
        "25006" => rtq_codes::POSTGRES_READ_ONLY,
        _ => rtq_codes::POSTGRES_UNAVAILABLE,
    }
}

fn explain(state: &str) -> &'static str {
    match state {
        "22001" => "a value is too long for its column",
        "22003" | "22008" | "22015" => "a value is out of its column's range",
        "22021" | "22P05" => "text holds a NUL, or a character that the database's encoding lacks",
        "22007" | "22P02" => "text is not a value of its column's type",
        "2200H" => "a sequence has run out",
        "23502" => "a value is null",
        "23503" => "a foreign key is violated",
        "23505" => "a unique key is taken",
        "23514" => "a check failed, or no partition takes it",
        "25006" => "it is read-only",
        "40001" | "40P01" => "a deadlock, or a conflict with another transaction",
        "42501" => "a privilege is missing, or a policy forbids it",
        "42601" => "a syntax error",
        "53100" => "its disk is full",
        "54000" => "a value is past a limit, such as that of an index",
        "55P03" => "another session holds a lock",
        "57014" => "the statement was cancelled, or timed out",
        "57P01" | "57P02" => "the session was ended",
        "P0001" => "a trigger raised an exception",
        _ => "an error",
    }
}
