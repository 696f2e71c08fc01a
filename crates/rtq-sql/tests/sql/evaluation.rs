//! Evaluates an expression on rows given as JSON, for the other modules.

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{Fields, Schema};
use rtq_formats::types::parse_schema;
use rtq_formats::{Zone, json};
use rtq_sql::ast::Ident;
use rtq_sql::{Expr, Resolver, Result, Session, SqlError, bind, parse_expression, same_name};

/// 2024-06-01 12:00:00 UTC.
pub const NOW_MICROS: i64 = 1_717_243_200_000_000;

pub fn bind_to(fields: &Fields, sql: &str, zone: &Zone) -> Result<Expr> {
    bind(
        &parse_expression(sql)?,
        &mut Columns(fields),
        &Session::new(zone.clone()),
    )
}

pub fn batch(fields: &Fields, rows: &[&str], zone: &Zone) -> RecordBatch {
    let decoded =
        json::Decoder::new(fields, zone).decode(rows.iter().map(|row| Some(row.as_bytes())));
    assert!(
        decoded.bad.is_empty(),
        "{rows:?} don't fit their schema: {:?}",
        decoded.bad
    );
    RecordBatch::try_new(Schema::new(fields.clone()).into(), decoded.columns).unwrap()
}

/// Each result as `to_json(named_struct('r', result))` writes it.
pub fn as_json(expr: &Expr, results: ArrayRef, zone: &Zone) -> Vec<String> {
    let results = RecordBatch::try_new(Schema::new(vec![expr.to_field("r")]).into(), vec![results])
        .expect("the results have the expression's type");
    let rows = json::Encoder::new(zone).rows(&results);
    let write = |row| {
        let mut text = String::new();
        rows.write(row, &mut text);
        text
    };
    (0..results.num_rows()).map(write).collect()
}

pub fn bound(schema: &str, sql: &str) -> Result<Expr> {
    bind_to(&parse_schema(schema).unwrap(), sql, &Zone::utc())
}

/// The results on one batch, as a JSON array.
pub fn evaluate(schema: &str, sql: &str, rows: &[&str]) -> Result<String> {
    let (expr, zone) = (bound(schema, sql)?, Zone::utc());
    let results = expr.compile()?.evaluate(
        &batch(&parse_schema(schema).unwrap(), rows, &zone),
        NOW_MICROS,
    )?;
    let results = as_json(&expr, results, &zone);
    let values = results.iter().map(|json| {
        json[..json.len() - 1]
            .strip_prefix(r#"{"r":"#)
            .unwrap_or("null")
    });
    Ok(format!("[{}]", values.collect::<Vec<_>>().join(",")))
}

/// The columns of one schema, with no qualifier.
pub struct Columns<'a>(pub &'a Fields);

impl Resolver for Columns<'_> {
    fn column(&mut self, name: &[Ident]) -> Result<Option<(Expr, usize)>> {
        let mut matches = self
            .0
            .iter()
            .enumerate()
            .filter(|(_, field)| same_name(field.name(), &name[0].value));
        let found = matches
            .next()
            .map(|(index, field)| (Expr::from_field(index, field), 1));
        match matches.next() {
            Some(_) => Err(SqlError::new(
                "AMBIGUOUS_REFERENCE",
                format!("More than one column is named `{}`.", name[0].value),
            )),
            None => Ok(found),
        }
    }

    fn names(&self) -> Vec<String> {
        self.0.iter().map(|field| field.name().clone()).collect()
    }

    fn star(&mut self, qualifier: &[Ident]) -> Result<Vec<(String, Expr)>> {
        if !qualifier.is_empty() {
            return Err(SqlError::unsupported("A qualified `*` here"));
        }
        let columns = self.0.iter().enumerate();
        Ok(columns
            .map(|(index, field)| (field.name().clone(), Expr::from_field(index, field)))
            .collect())
    }
}
