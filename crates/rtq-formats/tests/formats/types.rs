//! Spark's DDL.

use rtq_formats::types::{parse_schema, parse_type_or_schema, type_name};

#[test]
fn every_spelling_of_a_schema_gives_the_same_fields() {
    let json = r#"{"type":"struct","fields":[{"name":"date","type":"long"},
        {"name":"a `b`","type":{"type":"map","keyType":"string","valueType":{"type":"array","elementType":"decimal(10,0)"}}}]}"#;
    for ddl in [
        "date BIGINT, `a ``b``` MAP<STRING, ARRAY<DECIMAL>>",
        "date long NOT NULL COMMENT 'it''s \\'a, b\\'', -- note\r\n `a ``b``` /* note */ map<string,array<numeric(10)>>\n",
        "STRUCT<date: LONG, `a ``b``` MAP<STRING, ARRAY<DEC(10, 0)>>>",
        json,
    ] {
        assert_eq!(
            type_name(&parse_type_or_schema(ddl).unwrap()),
            "struct<date:bigint,a `b`:map<string,array<decimal(10,0)>>>"
        );
    }
}

#[test]
fn a_bad_schema_is_refused_with_its_cause() {
    let deep = format!("a {}", "ARRAY<".repeat(100_000));
    for (ddl, code, message) in [
        (
            "",
            "PARSE_SYNTAX_ERROR",
            "expected a column name at the end",
        ),
        (
            "a INT b INT",
            "PARSE_SYNTAX_ERROR",
            "expected a comma at character 7, near 'b INT'",
        ),
        ("user-id INT", "PARSE_SYNTAX_ERROR", "`backticks`"),
        (
            "a ARRAY<INT",
            "PARSE_SYNTAX_ERROR",
            "expected '>' at the end",
        ),
        ("INT", "PARSE_SYNTAX_ERROR", "only the type int"),
        (
            "a MAP<VOID, INT>",
            "UNSUPPORTED_DATATYPE",
            "keys can't be VOID",
        ),
        (
            "a TEXT",
            "UNSUPPORTED_DATATYPE",
            "TEXT is not a supported type",
        ),
        (
            "a VARCHAR(3)",
            "UNSUPPORTED_CHAR_OR_VARCHAR_AS_STRING",
            "use STRING",
        ),
        (
            "a DECIMAL(39,0)",
            "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION",
            "at most 38",
        ),
        (
            "a INT, a STRING",
            "COLUMN_ALREADY_EXISTS",
            "`a` is declared twice",
        ),
        (&deep, "LIMIT_EXCEEDED", "64 levels"),
    ] {
        let error = parse_schema(ddl).unwrap_err();
        assert!(
            error.code == code && error.message.contains(message),
            "{error:?}"
        );
    }
}
