//! Making structs.

use std::sync::Arc;

use arrow::array::StructArray;
use arrow::datatypes::Fields;

use crate::function::prelude::*;

pub const FUNCTIONS: &[Function] = &[
    function(
        &["struct"],
        "x [AS name], ...",
        "A struct of these values. Also written `(a, b)`.",
        |c| {
            let fields = c
                .args
                .iter()
                .enumerate()
                .map(|(index, arg)| match arg.own_name() {
                    Some(name) => arg.to_field(name),
                    None => arg.to_field(&format!("col{}", index + 1)),
                });
            make_struct(c, fields.collect())
        },
    ),
    function(
        &["named_struct"],
        "name, x, ...",
        "A struct of these names and values.",
        |c| {
            if c.args.len() % 2 == 1 {
                let message = "`named_struct` takes pairs of a name and a value.";
                return Err(SqlError::new(
                    rtq_codes::WRONG_NUM_ARGS_WITHOUT_SUGGESTION,
                    message,
                ));
            }
            let fields = c.args.chunks(2).map(|pair| match pair[0].as_literal() {
                Some(Value::Str(name)) => Ok(pair[1].to_field(name)),
                _ => Err(c.mismatch(
                    rtq_codes::DATATYPE_MISMATCH_CREATE_NAMED_STRUCT_WITHOUT_FOLDABLE_STRING,
                    "each name must be a constant string",
                )),
            });
            let fields = fields.collect::<Result<_>>()?;
            let values = c.args.iter().skip(1).step_by(2).cloned().collect();
            c.rewrite(make_struct(
                &Call::new("struct", values, c.session),
                fields,
            )?)
        },
    ),
];

fn make_struct(c: &Call, fields: Fields) -> Result<Expr> {
    c.batch(DataType::Struct(fields.clone()), move |columns, rows| {
        Ok(Arc::new(StructArray::try_new_with_length(
            fields.clone(),
            columns.to_vec(),
            None,
            rows,
        )?))
    })
}
