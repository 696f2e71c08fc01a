//! A pattern or format compiled from an argument: once if it is constant, else when it changes.

use std::sync::{Arc, Mutex, PoisonError};

use crate::value::Value;
use crate::{Expr, Result};

type Compile<T> = Box<dyn Fn(&Value) -> Result<T> + Send + Sync>;

pub struct Prepared<T> {
    constant: Option<Arc<T>>,
    compile: Compile<T>,
    last: Mutex<Option<(Value<'static>, Arc<T>)>>,
}

impl<T> Prepared<T> {
    pub(super) fn new(argument: &Expr, compile: Compile<T>) -> Result<Self> {
        let constant = argument
            .as_literal()
            .and_then(Value::non_null)
            .map(&compile)
            .transpose()?;
        Ok(Self {
            constant: constant.map(Arc::new),
            compile,
            last: Mutex::new(None),
        })
    }

    /// What `value`, the argument in this row, compiles to.
    pub fn get(&self, value: &Value) -> Result<Arc<T>> {
        if let Some(constant) = &self.constant {
            return Ok(constant.clone());
        }
        let last = || self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((source, compiled)) = &*last()
            && source == value
        {
            return Ok(compiled.clone());
        }
        let compiled = Arc::new((self.compile)(value)?);
        *last() = Some((value.owned(), compiled.clone()));
        Ok(compiled)
    }
}
