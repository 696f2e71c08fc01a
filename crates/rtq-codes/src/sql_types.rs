//! # SQL types and arguments
//!
//! These codes say that a function or an operator can't take its arguments. Most are Spark's error
//! conditions. [Functions](functions.md) lists what each one takes.

/// (spec) A key of `transformWithState` has one type in the stream and another in the initial
/// state. Give it the same type in both.
pub const DATATYPE_MISMATCH: &str = "DATATYPE_MISMATCH";

/// (spec) An argument has the wrong type. Cast it to the type that the message names.
pub const DATATYPE_MISMATCH_UNEXPECTED_INPUT_TYPE: &str = "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE";

/// (spec) The function can't take a value of this type. The message says what it takes.
pub const DATATYPE_MISMATCH_UNSUPPORTED_INPUT_TYPE: &str =
    "DATATYPE_MISMATCH.UNSUPPORTED_INPUT_TYPE";

/// (spec) An argument that must have a value is NULL. Give it one.
pub const DATATYPE_MISMATCH_UNEXPECTED_NULL: &str = "DATATYPE_MISMATCH.UNEXPECTED_NULL";

/// (spec) An argument is a NULL that has no type. Cast it, as in `CAST(NULL AS INT)`.
pub const DATATYPE_MISMATCH_NULL_TYPE: &str = "DATATYPE_MISMATCH.NULL_TYPE";

/// (spec) An argument that must be a constant is not one. Write a literal.
pub const DATATYPE_MISMATCH_NON_FOLDABLE_INPUT: &str = "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT";

/// (spec) An argument of `json_tuple` is not a STRING. Cast it.
pub const DATATYPE_MISMATCH_NON_STRING_TYPE: &str = "DATATYPE_MISMATCH.NON_STRING_TYPE";

/// (spec) A constant argument is out of range. The message gives the range.
pub const DATATYPE_MISMATCH_VALUE_OUT_OF_RANGE: &str = "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE";

/// (spec) A constant argument is none of the values that the function takes. The message lists
/// them.
pub const DATATYPE_MISMATCH_INVALID_ARG_VALUE: &str = "DATATYPE_MISMATCH.INVALID_ARG_VALUE";

/// (spec) An argument of `mask` is not exactly one character. Give one character.
pub const DATATYPE_MISMATCH_INPUT_SIZE_NOT_ONE: &str = "DATATYPE_MISMATCH.INPUT_SIZE_NOT_ONE";

/// (spec) A window's slide is longer than its size, or its start is not shorter than its slide.
/// Change the durations.
pub const DATATYPE_MISMATCH_PARAMETER_CONSTRAINT_VIOLATION: &str =
    "DATATYPE_MISMATCH.PARAMETER_CONSTRAINT_VIOLATION";

/// (spec) Arguments that need a common type have none. Cast them to one type.
pub const DATATYPE_MISMATCH_DATA_DIFF_TYPES: &str = "DATATYPE_MISMATCH.DATA_DIFF_TYPES";

/// (spec) The two sides of an operator have no common type. Cast one of them.
pub const DATATYPE_MISMATCH_BINARY_OP_DIFF_TYPES: &str = "DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES";

/// (spec) The operator doesn't work on this type. Cast both sides to a type that the message names.
pub const DATATYPE_MISMATCH_BINARY_OP_WRONG_TYPE: &str = "DATATYPE_MISMATCH.BINARY_OP_WRONG_TYPE";

/// (spec) A condition is not a BOOLEAN. Compare the value with something.
pub const DATATYPE_MISMATCH_FILTER_NOT_BOOLEAN: &str = "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN";

/// (spec) IN has more or fewer values on its left than its subquery has columns. Select one column
/// for each value.
pub const DATATYPE_MISMATCH_IN_SUBQUERY_LENGTH_MISMATCH: &str =
    "DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH";

/// (spec) Values of this type, such as maps, can't be compared. Compare something that is computed
/// from them.
pub const DATATYPE_MISMATCH_INVALID_ORDERING_TYPE: &str = "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE";

/// (spec) This cast is not allowed, but a function does the conversion. Use the one that the
/// message names.
pub const DATATYPE_MISMATCH_CAST_WITH_FUNC_SUGGESTION: &str =
    "DATATYPE_MISMATCH.CAST_WITH_FUNC_SUGGESTION";

/// (spec) No cast leads from the one type to the other. Convert the value with a function.
pub const DATATYPE_MISMATCH_CAST_WITHOUT_SUGGESTION: &str =
    "DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION";

/// (spec) A value doesn't have the type of the array's elements. Cast it.
pub const DATATYPE_MISMATCH_ARRAY_FUNCTION_DIFF_TYPES: &str =
    "DATATYPE_MISMATCH.ARRAY_FUNCTION_DIFF_TYPES";

/// (spec) The two arguments are not arrays of one type. Cast one of them.
pub const DATATYPE_MISMATCH_BINARY_ARRAY_DIFF_TYPES: &str =
    "DATATYPE_MISMATCH.BINARY_ARRAY_DIFF_TYPES";

/// (spec) `sequence` has arguments of the wrong types. Give it integers, or two dates or timestamps
/// and an interval.
pub const DATATYPE_MISMATCH_SEQUENCE_WRONG_INPUT_TYPES: &str =
    "DATATYPE_MISMATCH.SEQUENCE_WRONG_INPUT_TYPES";

/// (spec) The lambda of `array_sort` doesn't give an INT. Make it give a negative number, zero or a
/// positive number.
pub const DATATYPE_MISMATCH_UNEXPECTED_RETURN_TYPE: &str =
    "DATATYPE_MISMATCH.UNEXPECTED_RETURN_TYPE";

/// (spec) The keys given to `map` have no common type. Cast them to one type.
pub const DATATYPE_MISMATCH_CREATE_MAP_KEY_DIFF_TYPES: &str =
    "DATATYPE_MISMATCH.CREATE_MAP_KEY_DIFF_TYPES";

/// (spec) The values given to `map` have no common type. Cast them to one type.
pub const DATATYPE_MISMATCH_CREATE_MAP_VALUE_DIFF_TYPES: &str =
    "DATATYPE_MISMATCH.CREATE_MAP_VALUE_DIFF_TYPES";

/// (spec) A map's key is a map, or holds one. Use another key.
pub const DATATYPE_MISMATCH_INVALID_MAP_KEY_TYPE: &str = "DATATYPE_MISMATCH.INVALID_MAP_KEY_TYPE";

/// (spec) A key doesn't have the type of the map's keys. Cast it.
pub const DATATYPE_MISMATCH_MAP_FUNCTION_DIFF_TYPES: &str =
    "DATATYPE_MISMATCH.MAP_FUNCTION_DIFF_TYPES";

/// (spec) An argument of `map_concat` is not a map. Give it only maps.
pub const DATATYPE_MISMATCH_MAP_CONCAT_DIFF_TYPES: &str = "DATATYPE_MISMATCH.MAP_CONCAT_DIFF_TYPES";

/// (spec) The keys of the two maps given to `map_zip_with` have no common type. Cast one of the
/// maps.
pub const DATATYPE_MISMATCH_MAP_ZIP_WITH_DIFF_TYPES: &str =
    "DATATYPE_MISMATCH.MAP_ZIP_WITH_DIFF_TYPES";

/// (spec) A hash function is given a map or a calendar interval. For a map, hash
/// `sort_array(map_entries(m))`.
pub const DATATYPE_MISMATCH_HASH_MAP_TYPE: &str = "DATATYPE_MISMATCH.HASH_MAP_TYPE";

/// (spec) A name given to `named_struct` is not a constant string. Write each name in single
/// quotes.
pub const DATATYPE_MISMATCH_CREATE_NAMED_STRUCT_WITHOUT_FOLDABLE_STRING: &str =
    "DATATYPE_MISMATCH.CREATE_NAMED_STRUCT_WITHOUT_FOLDABLE_STRING";

/// (spec) A JSON function is given a schema or a value that is not a struct, an array or a map. Use
/// one of those.
pub const DATATYPE_MISMATCH_INVALID_JSON_SCHEMA: &str = "DATATYPE_MISMATCH.INVALID_JSON_SCHEMA";

/// (spec) The schema given to `from_json` has a map whose keys are not strings. Declare them as
/// STRING.
pub const DATATYPE_MISMATCH_INVALID_JSON_MAP_KEY_TYPE: &str =
    "DATATYPE_MISMATCH.INVALID_JSON_MAP_KEY_TYPE";

/// (spec) The left side of `:` is not a VARIANT. Use `parse_json` first, or use `get_json_object`.
pub const COLUMN_IS_NOT_VARIANT_TYPE: &str = "COLUMN_IS_NOT_VARIANT_TYPE";

/// (spec) The field to extract, or the scale to round to, is not a constant. Write a literal.
pub const NON_FOLDABLE_ARGUMENT: &str = "NON_FOLDABLE_ARGUMENT";

/// (spec) The seed of a random function is not a constant. Write a number.
pub const SEED_EXPRESSION_IS_UNFOLDABLE: &str = "SEED_EXPRESSION_IS_UNFOLDABLE";

/// (spec) The date, time or interval has no field of this name. Use one such as YEAR, DAY or HOUR.
pub const INVALID_EXTRACT_FIELD: &str = "INVALID_EXTRACT_FIELD";

/// (spec) The function has no such unit of time. Write a bare word such as DAY, as in
/// `timestampadd(DAY, 1, ts)`.
pub const INVALID_PARAMETER_VALUE_DATETIME_UNIT: &str = "INVALID_PARAMETER_VALUE.DATETIME_UNIT";

/// (spec) The escape of LIKE is not one character. Give one character.
pub const INVALID_ESCAPE_CHAR: &str = "INVALID_ESCAPE_CHAR";

/// (spec) The schema given to a function is not a constant string. Write one such as `'id INT, name
/// STRING'`.
pub const INVALID_SCHEMA_NON_STRING_LITERAL: &str = "INVALID_SCHEMA.NON_STRING_LITERAL";

/// (spec) The schema given to `from_csv` is not a list of columns. Write one such as `'id INT, name
/// STRING'`.
pub const INVALID_SCHEMA_NON_STRUCT_TYPE: &str = "INVALID_SCHEMA.NON_STRUCT_TYPE";

/// (spec) A function's options are not a constant map. Write them as `map('name', 'value')`.
pub const INVALID_OPTIONS_NON_MAP_FUNCTION: &str = "INVALID_OPTIONS.NON_MAP_FUNCTION";

/// (spec) An option's name or value is not a string. Put it in single quotes.
pub const INVALID_OPTIONS_NON_STRING_TYPE: &str = "INVALID_OPTIONS.NON_STRING_TYPE";

/// (spec) An option has a value that it doesn't take. The message says what it takes.
pub const INVALID_OPTIONS_INVALID_VALUE: &str = "INVALID_OPTIONS.INVALID_VALUE";

/// (spec) The field that gets malformed text is not a STRING. Declare it as one.
pub const INVALID_CORRUPT_RECORD_TYPE: &str = "INVALID_CORRUPT_RECORD_TYPE";

/// (spec) The option `mode` asks a function to drop rows, which it can't. Use `PERMISSIVE` or
/// `FAILFAST`.
pub const PARSE_MODE_UNSUPPORTED: &str = "PARSE_MODE_UNSUPPORTED";
