//! # Formats and the Schema Registry
//!
//! These codes are about schemas, and about reading and writing JSON, CSV and Avro.
//! [Formats](../connectors/formats.md) has the rules.

/// (row) The record can't be decoded with the source's format and schema. Correct the schema or the
/// producer, or set `deadLetter`.
pub const MALFORMED_RECORD_IN_PARSING: &str = "MALFORMED_RECORD_IN_PARSING";

/// (spec) A schema declares a column twice. Remove or rename one.
pub const COLUMN_ALREADY_EXISTS: &str = "COLUMN_ALREADY_EXISTS";

/// (spec) The type is unknown, or the format can't hold it. Use another type, or convert the column
/// in the query.
pub const UNSUPPORTED_DATATYPE: &str = "UNSUPPORTED_DATATYPE";

/// (spec) A schema uses CHAR or VARCHAR. Use STRING.
pub const UNSUPPORTED_CHAR_OR_VARCHAR_AS_STRING: &str = "UNSUPPORTED_CHAR_OR_VARCHAR_AS_STRING";

/// (spec) A DECIMAL has more than 38 digits. Use fewer, or use DOUBLE.
pub const DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION: &str = "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION";

/// (spec) A schema starts as JSON, but is not in Spark's JSON form. Correct it, or write it as DDL,
/// such as `id INT, name STRING`.
pub const INVALID_JSON_DATA_TYPE: &str = "INVALID_JSON_DATA_TYPE";

/// (spec) A type in a schema is nested too deeply. Declare the inner part as a STRING.
pub const LIMIT_EXCEEDED: &str = "LIMIT_EXCEEDED";

/// (spec) A column's name can't be the name of an Avro field. Give it an alias of letters, digits
/// and `_`.
pub const INVALID_COLUMN_NAME_AS_PATH: &str = "INVALID_COLUMN_NAME_AS_PATH";

/// (spec, row) A schema is not valid Avro, or is past a limit on its size or its references.
/// Correct the schema.
pub const AVRO_SCHEMA_UNUSABLE: &str = "AVRO_SCHEMA_UNUSABLE";

/// (row) The record has a value that its column's type can't take, or has none of the declared
/// columns. Correct the source's `schema`.
pub const AVRO_INCOMPATIBLE_READ_TYPE: &str = "AVRO_INCOMPATIBLE_READ_TYPE";

/// (spec, row) A column or a value doesn't fit the sink's Avro schema. Convert it in the query, or
/// change the schema.
pub const AVRO_INCOMPATIBLE_WRITE_TYPE: &str = "AVRO_INCOMPATIBLE_WRITE_TYPE";

/// (row) The row has a null where the sink's Avro schema allows none. Use `coalesce`, or make the
/// field a union with `null`.
pub const AVRO_CANNOT_WRITE_NULL_FIELD: &str = "AVRO_CANNOT_WRITE_NULL_FIELD";

/// (retried) The registry doesn't answer in 10 seconds, or what answers is not a registry. Check
/// `schemaRegistry.url`, including its path.
pub const SCHEMA_REGISTRY_UNAVAILABLE: &str = "SCHEMA_REGISTRY_UNAVAILABLE";

/// (retried) The registry's certificate is not trusted, or is not for that address. Set
/// `schemaRegistry.ca`.
pub const SCHEMA_REGISTRY_TLS_FAILED: &str = "SCHEMA_REGISTRY_TLS_FAILED";

/// (retried) The registry refuses the user or the password. Correct the Secret.
pub const SCHEMA_REGISTRY_AUTHENTICATION_FAILED: &str = "SCHEMA_REGISTRY_AUTHENTICATION_FAILED";

/// (retried) The user lacks a permission in the registry. Let it read schemas, and register the
/// sink's.
pub const SCHEMA_REGISTRY_ACCESS_DENIED: &str = "SCHEMA_REGISTRY_ACCESS_DENIED";

/// (row, retried) The record's schema is not in this registry. Check that the producer uses the
/// same registry. If the missing schema is the one that the query's columns come from, the query
/// retries until you restore it or edit the query.
pub const SCHEMA_ID_NOT_FOUND: &str = "SCHEMA_ID_NOT_FOUND";

/// (spec, fatal) The registry has no such subject. Register a schema first, set `subject`, or
/// declare the source's `schema`.
pub const SCHEMA_SUBJECT_NOT_FOUND: &str = "SCHEMA_SUBJECT_NOT_FOUND";

/// (spec, fatal) The subject refuses the sink's schema. Change the columns or `subject`, or set
/// `registerSchema: false`.
pub const SCHEMA_NOT_COMPATIBLE: &str = "SCHEMA_NOT_COMPATIBLE";

/// (spec) A source takes its columns from the registry, and the command hasn't fetched them.
/// Declare the source's `schema`.
pub const SCHEMA_NOT_FETCHED: &str = "SCHEMA_NOT_FETCHED";
