//! # SQL patterns and formats
//!
//! These codes are about regular expressions, and about patterns for dates, numbers and text. A
//! mistake in a constant pattern refuses the spec. If the pattern comes from a column, the error is
//! one of that row.

/// (spec, row) A regular expression is not valid in Java's syntax. The message gives the reason.
pub const INVALID_PARAMETER_VALUE_PATTERN: &str = "INVALID_PARAMETER_VALUE.PATTERN";

/// (spec, row) A regular expression uses a construct of Java's that rtq lacks. Write it without
/// that construct.
pub const UNSUPPORTED_FEATURE_REGEX: &str = "UNSUPPORTED_FEATURE.REGEX";

/// (row) A regular expression backtracked too much on this value. Simplify its look-arounds and
/// back-references.
pub const REGEX_LIMIT_EXCEEDED: &str = "REGEX_LIMIT_EXCEEDED";

/// (spec, row) The regular expression has no group of this number. Count the groups from 1, or use
/// 0 for the whole match.
pub const INVALID_PARAMETER_VALUE_REGEX_GROUP_INDEX: &str =
    "INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX";

/// (spec, row) A replacement ends in a backslash, or has a `$` that names no group. Write `'\\$'`
/// for a dollar sign.
pub const INVALID_REGEXP_REPLACE: &str = "INVALID_REGEXP_REPLACE";

/// (spec, row) A LIKE pattern ends with the escape character. Double that character, or remove it.
pub const INVALID_FORMAT_ESC_AT_THE_END: &str = "INVALID_FORMAT.ESC_AT_THE_END";

/// (spec, row) In a LIKE pattern, the escape character comes before something other than `_`, `%`
/// or itself. Double it, or remove it.
pub const INVALID_FORMAT_ESC_IN_THE_MIDDLE: &str = "INVALID_FORMAT.ESC_IN_THE_MIDDLE";

/// (spec, row) A path into a VARIANT is not valid. Write `$`, and then any of `.name`, `['name']`
/// and `[0]`.
pub const INVALID_VARIANT_GET_PATH: &str = "INVALID_VARIANT_GET_PATH";

/// (spec, row) A datetime pattern is not valid, or has a field that the value's type lacks. The
/// message gives the reason.
pub const INVALID_DATETIME_PATTERN_WITH_SUGGESTION: &str =
    "INVALID_DATETIME_PATTERN.WITH_SUGGESTION";

/// (spec, row) A datetime pattern has a letter that Spark doesn't allow there. Remove it, or put it
/// in quotes if it is plain text.
pub const INVALID_DATETIME_PATTERN_ILLEGAL_CHARACTER: &str =
    "INVALID_DATETIME_PATTERN.ILLEGAL_CHARACTER";

/// (spec, row) A datetime pattern repeats a letter too many times. Use fewer.
pub const INVALID_DATETIME_PATTERN_LENGTH: &str = "INVALID_DATETIME_PATTERN.LENGTH";

/// (spec, row) A datetime pattern was valid only before Spark 3. Change it as the message says.
pub const INCONSISTENT_BEHAVIOR_CROSS_VERSION_DATETIME_PATTERN_RECOGNITION: &str =
    "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_PATTERN_RECOGNITION";

/// (spec, row) A datetime pattern has a week-based letter, such as `Y` or `w`. Use `y` for the
/// year, and `extract` for weeks.
pub const INCONSISTENT_BEHAVIOR_CROSS_VERSION_DATETIME_WEEK_BASED_PATTERN: &str =
    "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_WEEK_BASED_PATTERN";

/// (spec, row) The format of `format_string` is not valid, or doesn't fit its arguments. The
/// message gives the reason.
pub const INVALID_FORMAT_FORMAT_STRING: &str = "INVALID_FORMAT.FORMAT_STRING";

/// (spec, row) A format string refers to argument 0. Count the arguments from `%1$`.
pub const INVALID_PARAMETER_VALUE_ZERO_INDEX: &str = "INVALID_PARAMETER_VALUE.ZERO_INDEX";

/// (spec, row) The pattern of `format_number` is not valid. Write one such as `#,##0.00`.
pub const INVALID_FORMAT_NUMBER_PATTERN: &str = "INVALID_FORMAT.NUMBER_PATTERN";

/// (spec) The format of `to_char` or `to_number` is empty. Write one such as `9,990.00`.
pub const INVALID_FORMAT_EMPTY: &str = "INVALID_FORMAT.EMPTY";

/// (spec) A number format has an unknown character, or has its parts out of order. The message says
/// what is allowed.
pub const INVALID_FORMAT_UNEXPECTED_TOKEN: &str = "INVALID_FORMAT.UNEXPECTED_TOKEN";

/// (spec) A number format has no digit. Add a `0` or a `9`.
pub const INVALID_FORMAT_WRONG_NUM_DIGIT: &str = "INVALID_FORMAT.WRONG_NUM_DIGIT";

/// (spec) A number format has a point, a sign or a `$` twice. Remove one.
pub const INVALID_FORMAT_WRONG_NUM_TOKEN: &str = "INVALID_FORMAT.WRONG_NUM_TOKEN";

/// (spec) A thousands separator in a number format lacks a digit on one side. Add the digit, or
/// remove the separator.
pub const INVALID_FORMAT_CONT_THOUSANDS_SEPS: &str = "INVALID_FORMAT.CONT_THOUSANDS_SEPS";

/// (spec) A number format has a thousands separator after its point. Remove the separator.
pub const INVALID_FORMAT_THOUSANDS_SEPS_MUST_BEFORE_DEC: &str =
    "INVALID_FORMAT.THOUSANDS_SEPS_MUST_BEFORE_DEC";

/// (row) The text doesn't fit the format of `to_number`. Use `try_to_number` to get null instead.
pub const INVALID_FORMAT_MISMATCH_INPUT: &str = "INVALID_FORMAT.MISMATCH_INPUT";
