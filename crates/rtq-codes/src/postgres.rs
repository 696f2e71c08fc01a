//! # Postgres
//!
//! [Postgres](../connectors/postgres.md) describes the sink's fields, and the types that each
//! column takes.

/// (retried) The server doesn't answer, is full, or refuses writes for the cause that the message
/// gives. Check its address, its health and its locks.
pub const POSTGRES_UNAVAILABLE: &str = "POSTGRES_UNAVAILABLE";

/// (retried) `host` and `port` lead to a connection pool in transaction mode. Name the server
/// itself, or a pool in session mode.
pub const POSTGRES_POOL_NOT_SUPPORTED: &str = "POSTGRES_POOL_NOT_SUPPORTED";

/// (retried) `host` leads to a standby. Point it at the primary, or wait for the failover.
pub const POSTGRES_READ_ONLY: &str = "POSTGRES_READ_ONLY";

/// (retried) The server refuses the login. Check `username`, the password's Secret and the server's
/// `pg_hba.conf`.
pub const POSTGRES_AUTHENTICATION_FAILED: &str = "POSTGRES_AUTHENTICATION_FAILED";

/// (retried) The server's certificate is from another authority, names another host, or has
/// expired. Check `tls` and `host`.
pub const POSTGRES_CERTIFICATE_UNTRUSTED: &str = "POSTGRES_CERTIFICATE_UNTRUSTED";

/// (retried) The server has no TLS or refuses the client's certificate, or a field of `tls` holds
/// no PEM. The message says which.
pub const POSTGRES_TLS_FAILED: &str = "POSTGRES_TLS_FAILED";

/// (retried) The user lacks a privilege. Grant the one that the message names.
pub const POSTGRES_PERMISSION_DENIED: &str = "POSTGRES_PERMISSION_DENIED";

/// (retried) The database doesn't exist. Create it, or correct its name.
pub const POSTGRES_DATABASE_NOT_FOUND: &str = "POSTGRES_DATABASE_NOT_FOUND";

/// (retried) The table doesn't exist. Create it, or correct its name.
pub const POSTGRES_TABLE_NOT_FOUND: &str = "POSTGRES_TABLE_NOT_FOUND";

/// (retried) Postgres refuses the sink's statement, as it does for a generated column or a table
/// with rules. Change the table, or leave the column out.
pub const POSTGRES_TABLE_NOT_SUPPORTED: &str = "POSTGRES_TABLE_NOT_SUPPORTED";

/// (retried) The table lacks one of the query's columns. Add the column, or change the query.
pub const POSTGRES_COLUMN_NOT_FOUND: &str = "POSTGRES_COLUMN_NOT_FOUND";

/// (retried) The query lacks a `NOT NULL` column that has no default. Select the column, or give it
/// a default.
pub const POSTGRES_COLUMN_NOT_SELECTED: &str = "POSTGRES_COLUMN_NOT_SELECTED";

/// (retried) A column's type doesn't fit the table's. Cast it in the query.
pub const POSTGRES_COLUMN_TYPE_MISMATCH: &str = "POSTGRES_COLUMN_TYPE_MISMATCH";

/// (retried) The table has no unique index on the query's key. Add one, or set `sink.key`.
pub const POSTGRES_UNIQUE_KEY_NOT_FOUND: &str = "POSTGRES_UNIQUE_KEY_NOT_FOUND";

/// (fatal) Another copy of the query has taken over the table. Stop or rename one copy, and restart
/// the other.
pub const POSTGRES_FENCED: &str = "POSTGRES_FENCED";

/// (row) Postgres refuses the row. The dead letter's header `rtq.error.detail` has the server's
/// message.
pub const POSTGRES_ROW_REJECTED: &str = "POSTGRES_ROW_REJECTED";

/// (row) The row's key is null. Use `coalesce` on the key, or a `NULLS NOT DISTINCT` index.
pub const POSTGRES_NULL_KEY: &str = "POSTGRES_NULL_KEY";

/// (row) The table's column can't hold the group's key exactly, so two groups could share a row.
/// Use `timestamptz` or a wider type, or round the key in `GROUP BY`.
pub const POSTGRES_KEY_NOT_EXACT: &str = "POSTGRES_KEY_NOT_EXACT";
