//! # Local files
//!
//! These codes come from `rtq run` and `rtq test`, which read and write files.
//! [Testing](../queries/testing.md) describes those files.

/// (fatal) An input file can't be read. Check its path and its permissions.
pub const INPUT_UNREADABLE: &str = "INPUT_UNREADABLE";

/// (fatal) The output can't be written. Check its path, its permissions and the free space.
pub const OUTPUT_WRITE_FAILED: &str = "OUTPUT_WRITE_FAILED";

/// (fatal) A line of the input is past the limit on size. Put one record on each line.
pub const INPUT_LINE_TOO_LONG: &str = "INPUT_LINE_TOO_LONG";

/// (fatal) The file given to `--records` is too large. Split it, or use `--input`, which has no
/// limit.
pub const INPUT_TOO_LARGE: &str = "INPUT_TOO_LARGE";

/// (fatal) A line of the file given to `--records` is not valid. Correct the line that the message
/// names.
pub const INVALID_RECORDS_FILE: &str = "INVALID_RECORDS_FILE";

/// (fatal) The input ends before the position in the checkpoint. Give the same input with lines
/// added, or use a new checkpoint folder.
pub const INPUT_SHORTER_THAN_CHECKPOINT: &str = "INPUT_SHORTER_THAN_CHECKPOINT";

/// (fatal) The part of the input that the checkpoint has read is no longer the same. Give the same
/// input with lines added, or use a new checkpoint folder.
pub const INPUT_CHANGED: &str = "INPUT_CHANGED";

/// (fatal) A row in the file of expected results is not JSON, or doesn't fit the query's columns.
/// Correct the line that the message names.
pub const MALFORMED_EXPECTATION: &str = "MALFORMED_EXPECTATION";
