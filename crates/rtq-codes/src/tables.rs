//! # Tables and bad records
//!
//! These codes are about [tables](../queries/tables.md), and about [rows that a query can't
//! process](../queries/bad-records.md).

/// (fatal) The table's file can't be read. Check the file, and the table's `url` or
/// `configMapKeyRef`.
pub const TABLE_UNREADABLE: &str = "TABLE_UNREADABLE";

/// (spec, fatal) The table's contents don't fit its format or its schema. Correct the place that
/// the message names.
pub const MALFORMED_TABLE: &str = "MALFORMED_TABLE";

/// (retried) A job is writing the table's folder, or failed while it did. Let the job finish, or
/// run it again.
pub const TABLE_INCOMPLETE: &str = "TABLE_INCOMPLETE";

/// (fatal) The table doesn't fit in a worker's memory. Make it smaller, or raise
/// `compute.memoryPerSlot`.
pub const TABLE_TOO_LARGE: &str = "TABLE_TOO_LARGE";

/// (warning) The table can't be read again, so the query runs on with the last good copy and is
/// `Degraded`. Correct the file.
pub const TABLE_REFRESH_FAILED: &str = "TABLE_REFRESH_FAILED";

/// (row) A generator, a join or a Python processor made more rows of one row than the limit allows.
/// Filter the row out, or make it smaller.
pub const TOO_MANY_ROWS_FROM_ONE: &str = "TOO_MANY_ROWS_FROM_ONE";

/// (warning) The row came after the watermark had passed it, and `deadLetter.lateRows` asks for
/// such rows. If there are many, raise the watermark's delay.
pub const LATE_ROW: &str = "LATE_ROW";

/// (fatal) The query has more bad records than `deadLetter.maxPerMinute` allows. Read the dead
/// letters and remove their cause, or raise the limit.
pub const DEAD_LETTER_RATE_EXCEEDED: &str = "DEAD_LETTER_RATE_EXCEEDED";
