//! A call whose arguments are bound one at a time, as the earlier ones give a lambda its types.

use std::ops::RangeBounds;

use arrow::array::UInt32Array;
use arrow::datatypes::DataType;
use rtq_formats::types::map_parts;
use sqlparser::ast::{self, FunctionArg, FunctionArgExpr};

use super::call::{Call, check_arity};
use crate::expr::Kind;
use crate::{Expr, Result, Session, SqlError, same_name};

/// Binds an argument, in which these parameters of a lambda can be named.
type BindArgument<'a> = &'a mut dyn FnMut(&ast::Expr, &[Expr]) -> Result<Expr>;

pub(crate) struct LambdaCall<'a> {
    /// Holds the arguments that are bound so far.
    pub call: Call<'a>,
    written: &'a [FunctionArg],
    /// How many variables the lambdas around the call have.
    outer_variables: usize,
    bind: BindArgument<'a>,
}

impl<'a> LambdaCall<'a> {
    pub fn new(
        call: Call<'a>,
        written: &'a [FunctionArg],
        outer_variables: usize,
        bind: BindArgument<'a>,
    ) -> Self {
        Self {
            call,
            written,
            outer_variables,
            bind,
        }
    }

    pub fn arity(&mut self, allowed: impl RangeBounds<usize>) -> Result<&mut Self> {
        check_arity(self.call.name, self.written.len(), allowed)?;
        Ok(self)
    }

    pub fn has_more(&self) -> bool {
        self.call.args.len() < self.written.len()
    }

    fn next(&self) -> Result<&'a ast::Expr> {
        expression_of(&self.written[self.call.args.len()])
    }

    /// Binds the next argument, and gives its type.
    pub fn value(&mut self) -> Result<DataType> {
        let next = self.next()?;
        let value = (self.bind)(next, &[])?;
        Ok(self.call.args.push_mut(value).data_type().clone())
    }

    /// Binds the next argument as an array, and gives its elements' type.
    pub fn array(&mut self) -> Result<DataType> {
        match self.value()? {
            DataType::List(element) => Ok(element.data_type().clone()),
            _ => Err(self.call.wrong_type(self.call.args.len() - 1, "an array")),
        }
    }

    /// Binds the next argument as a map, and gives its keys' and values' types.
    pub fn map(&mut self) -> Result<[DataType; 2]> {
        match map_parts(&self.value()?) {
            Some((key, value)) => Ok([key.clone(), value.clone()]),
            None => Err(self.call.wrong_type(self.call.args.len() - 1, "a map")),
        }
    }

    /// Binds the next argument as a lambda of at least `least` of `parameters`, and gives its
    /// result's type. As in Spark, a plain expression is a lambda that ignores its parameters.
    pub fn lambda(&mut self, parameters: &[DataType], least: usize) -> Result<DataType> {
        let (names, body) = match self.next()? {
            ast::Expr::Lambda(lambda) => (
                lambda
                    .params
                    .iter()
                    .map(|param| param.name.value.as_str())
                    .collect(),
                &*lambda.body,
            ),
            plain => (vec![""; least], plain),
        };
        if !(least..=parameters.len()).contains(&names.len()) {
            let message = format!(
                "This lambda of `{}` cannot have {} parameter(s).",
                self.call.name,
                names.len()
            );
            return Err(SqlError::new(
                rtq_codes::INVALID_LAMBDA_FUNCTION_CALL_NUM_ARGS_MISMATCH,
                message,
            ));
        }
        let mut variables = Vec::with_capacity(names.len());
        for (index, (name, data_type)) in names.iter().zip(parameters).enumerate() {
            if !name.is_empty()
                && names[..index]
                    .iter()
                    .any(|earlier| same_name(earlier, name))
            {
                let message = format!("A lambda has two parameters named `{name}`.");
                return Err(SqlError::new(
                    rtq_codes::INVALID_LAMBDA_FUNCTION_CALL_DUPLICATE_ARG_NAMES,
                    message,
                ));
            }
            variables.push(Expr::variable(
                self.outer_variables + index,
                name,
                data_type.clone(),
            ));
        }
        let body = (self.bind)(body, &variables)?;
        self.push_lambda(variables, body)
    }

    /// As `lambda`, for one that must give a boolean.
    pub fn predicate(&mut self, parameters: &[DataType], least: usize) -> Result<()> {
        if !matches!(
            self.lambda(parameters, least)?,
            DataType::Boolean | DataType::Null
        ) {
            return Err(self
                .call
                .wrong_type(self.call.args.len() - 1, "a lambda that gives a BOOLEAN"));
        }
        self.cast_lambda(&DataType::Boolean)
    }

    /// Casts the result of the lambda that was bound last.
    pub fn cast_lambda(&mut self, to: &DataType) -> Result<()> {
        let mut parts = self
            .call
            .args
            .pop()
            .expect("a lambda was bound")
            .args()
            .to_vec();
        let body = parts
            .pop()
            .expect("a lambda has a body")
            .cast_to(to, self.call.session)?;
        self.push_lambda(parts, body).map(drop)
    }

    fn push_lambda(&mut self, mut parts: Vec<Expr>, body: Expr) -> Result<DataType> {
        let returns = body.data_type().clone();
        parts.push(body);
        self.call
            .args
            .push(Expr::new(Kind::Lambda, parts, returns.clone())?);
        Ok(returns)
    }
}

pub(crate) fn expression_of(argument: &FunctionArg) -> Result<&ast::Expr> {
    match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Ok(expr),
        FunctionArg::Unnamed(_) => Err(SqlError::new(
            rtq_codes::INVALID_USAGE_OF_STAR_OR_REGEX,
            "`*` cannot be used here.",
        )),
        _ => Err(SqlError::new(
            rtq_codes::NAMED_PARAMETERS_NOT_SUPPORTED,
            "Give the arguments by position, not by name.",
        )),
    }
}

/// Builds an expression that uses `value` more than once. Unless the value is small and always the
/// same, it is computed once and passed as a lambda's variable.
pub(crate) fn evaluated_once(
    value: &Expr,
    session: &Session,
    build: impl FnOnce(Expr) -> Result<Expr>,
) -> Result<Expr> {
    const SMALL: usize = 8;
    if value.is_deterministic() && value.size() <= SMALL {
        return build(value.clone());
    }
    // No lambda in the SQL has this number, and `build` can't use an outer variable of this kind.
    let variable = Expr::variable(usize::MAX, &value.default_name(), value.data_type().clone())
        .with_units(value.units());
    let body = build(variable.clone())?;
    let lambda = Expr::new(
        Kind::Lambda,
        vec![variable, body.clone()],
        body.data_type().clone(),
    )?;
    let result = Call::new("with", vec![value.clone(), lambda], session).lazy(
        body.data_type().clone(),
        |arguments| {
            arguments.apply(
                1,
                &[arguments.all(0)?],
                &UInt32Array::from_iter_values(0..arguments.rows() as u32),
            )
        },
    )?;
    Ok(result
        .with_units(body.units())
        .labelled(body.default_name()))
}
