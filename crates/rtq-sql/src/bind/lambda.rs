//! A call whose arguments are bound one at a time, as the earlier ones give a lambda its types.

use std::ops::RangeBounds;

use arrow::datatypes::DataType;
use rtq_formats::types::map_parts;
use sqlparser::ast::{self, FunctionArg};

use super::{Binder, expression_of, same_name};
use crate::expr::Kind;
use crate::function::{Call, check_arity};
use crate::{Expr, Result, SqlError};

pub(crate) struct LambdaCall<'a> {
    /// Holds the arguments that are bound so far.
    pub call: Call<'a>,
    written: &'a [FunctionArg],
    binder: Binder<'a>,
}

impl<'a> LambdaCall<'a> {
    pub(super) fn new(name: &'a str, written: &'a [FunctionArg], outer: &'a mut Binder) -> Self {
        let binder = Binder {
            resolver: &mut *outer.resolver,
            session: outer.session,
            variables: outer.variables.clone(),
        };
        Self {
            call: Call::new(name, Vec::new(), outer.session),
            written,
            binder,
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
        let value = self.binder.bind(self.next()?)?;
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
                "INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH",
                message,
            ));
        }
        let outer = self.binder.variables.len();
        for (index, (name, data_type)) in names.iter().zip(parameters).enumerate() {
            if !name.is_empty()
                && names[..index]
                    .iter()
                    .any(|earlier| same_name(earlier, name))
            {
                let message = format!("A lambda has two parameters named `{name}`.");
                return Err(SqlError::new(
                    "INVALID_LAMBDA_FUNCTION_CALL.DUPLICATE_ARG_NAMES",
                    message,
                ));
            }
            self.binder
                .variables
                .push(Expr::variable(outer + index, name, data_type.clone()));
        }
        let body = self.binder.bind(body)?;
        let variables = self.binder.variables.split_off(outer);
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
