//! A call of one of our kernels, as a DataFusion physical expression.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{RecordBatch, new_empty_array};
use arrow::datatypes::{DataType, Schema};
use datafusion_common::Result;
use datafusion_expr::ColumnarValue;
use datafusion_physical_expr::PhysicalExpr;
use recursive::recursive;

use crate::Expr;
use crate::kernel::{Argument, Arguments, Kernel, Physical};

#[derive(Clone)]
pub(super) struct CallExpr {
    pub expr: Expr,
    pub kernel: Kernel,
    pub arguments: Vec<Argument>,
}

impl PhysicalExpr for CallExpr {
    fn data_type(&self, _: &Schema) -> Result<DataType> {
        Ok(self.expr.data_type().clone())
    }

    fn nullable(&self, _: &Schema) -> Result<bool> {
        Ok(true)
    }

    #[recursive]
    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue> {
        let returns = self.expr.data_type();
        if batch.num_rows() == 0 {
            return Ok(ColumnarValue::Array(new_empty_array(returns)));
        }
        let result = self
            .kernel
            .run(&Arguments::new(&self.arguments, batch), returns);
        Ok(ColumnarValue::Array(
            result.map_err(|error| error.at(self.expr.position()))?,
        ))
    }

    fn children(&self) -> Vec<&Physical> {
        self.arguments.iter().flat_map(Argument::children).collect()
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Physical>) -> Result<Physical> {
        let mut call = Arc::unwrap_or_clone(self);
        for (slot, child) in call
            .arguments
            .iter_mut()
            .flat_map(Argument::children_mut)
            .zip(children)
        {
            *slot = child;
        }
        Ok(Arc::new(call))
    }

    fn is_volatile_node(&self) -> bool {
        !self.expr.is_deterministic()
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for CallExpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.expr, f)
    }
}

impl fmt::Debug for CallExpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.expr, f)
    }
}

impl PartialEq for CallExpr {
    fn eq(&self, other: &Self) -> bool {
        self.expr == other.expr && self.children() == other.children()
    }
}

impl Eq for CallExpr {}

impl Hash for CallExpr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.children().hash(state);
    }
}
