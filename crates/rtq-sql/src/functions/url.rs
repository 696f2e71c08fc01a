//! Parts of URLs, and form encoding.

use percent_encoding::percent_decode_str;
use url::form_urlencoded::byte_serialize;

use crate::function::prelude::*;
use crate::java::pattern::Pattern;
use crate::java::uri::Uri;

pub const FUNCTIONS: &[Function] = &[
    function(
        &["parse_url", "try_parse_url"],
        "url, part[, key]",
        "`HOST`, `PATH`, `QUERY` (or one key of it), `REF`, `PROTOCOL`, `FILE`, `AUTHORITY` or `USERINFO`. `try_parse_url` gives null for an invalid URL.",
        parse_url,
    ),
    function(
        &["url_encode"],
        "str",
        "The string as a form encodes it.",
        |c| {
            c.expect(&[STRING])?.strict(STRING, |a| {
                Ok(byte_serialize(a[0].bytes()).collect::<String>().into())
            })
        },
    ),
    function(
        &["url_decode", "try_url_decode"],
        "str",
        "The string that a form encoded. `try_url_decode` gives null for a bad escape.",
        |c| {
            let lenient = c.name == "try_url_decode";
            c.expect(&[STRING])?.strict(STRING, move |a| match url_decode(a[0].str()) {
            None if !lenient => Err(SqlError::new(rtq_codes::CANNOT_DECODE_URL, "A `%` is not followed by two hex digits. `try_url_decode` gives NULL for such text.")),
            text => Ok(text.into()),
        })
        },
    ),
];

fn url_decode(text: &str) -> Option<String> {
    let is_escape = |after: &str| {
        after
            .as_bytes()
            .get(..2)
            .is_some_and(|code| code.iter().all(u8::is_ascii_hexdigit))
    };
    text.split('%').skip(1).all(is_escape).then(|| {
        percent_decode_str(&text.replace('+', " "))
            .decode_utf8_lossy()
            .into()
    })
}

fn parse_url(c: &mut Call) -> Result<Expr> {
    let lenient = c.name == "try_parse_url";
    c.expect_optional(&[STRING, STRING], &[STRING])?;
    // Spark does not quote the key, so it is a pattern too.
    let key = (c.args.len() == 3)
        .then(|| {
            c.prepare(2, |key| {
                Pattern::new(&format!("(&|^){}=([^&]*)", key.str()))
            })
        })
        .transpose()?;
    c.strict(STRING, move |a| {
        if key.is_some() && a[1].str() != "QUERY" {
            return Ok(Value::Null);
        }
        let uri = match Uri::parse(a[0].str()) {
            Some(uri) => uri,
            None if lenient => return Ok(Value::Null),
            None => {
                return Err(SqlError::new(
                    rtq_codes::INVALID_URL,
                    "The URL is not valid. `try_parse_url` gives NULL for such text.",
                ));
            }
        };
        let part = match (a[1].str(), uri.query, &key) {
            (_, Some(query), Some(key)) => {
                let found = key.get(&a[2])?.captures(query).next().transpose()?;
                found
                    .and_then(|(_, groups)| groups.get(2))
                    .map(|value| value.as_str())
            }
            ("FILE", Some(query), _) => {
                return Ok(format!("{}?{query}", uri.path.unwrap_or_default()).into());
            }
            ("PATH" | "FILE", ..) => uri.path,
            ("QUERY", ..) => uri.query,
            ("HOST", ..) => uri.host,
            ("REF", ..) => uri.fragment,
            ("PROTOCOL", ..) => uri.scheme,
            ("AUTHORITY", ..) => uri.authority,
            ("USERINFO", ..) => uri.user_info,
            _ => None,
        };
        Ok(part.into())
    })
}
