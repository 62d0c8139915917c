//! Runs one expression outside any plan.

use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::DFSchema;
use datafusion::execution::context::ExecutionProps;
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr};
use datafusion::scalar::ScalarValue;

use super::null_lists;
use crate::diagnostic::Result;

/// Prepares an expression to run on batches of `schema`, outside any plan.
pub(crate) fn compile(expr: Expr, schema: SchemaRef) -> Result<Arc<dyn PhysicalExpr>> {
    let schema = Arc::new(DFSchema::try_from(schema)?);
    let context = SimplifyContext::builder().with_schema(schema.clone());
    let simplifier = ExprSimplifier::new(context.build());
    let expr = null_lists::keep_apart(expr)?.data;
    let expr = simplifier.coerce(expr, &schema)?;
    let expr = simplifier.simplify(expr)?;
    let compiled =
        create_physical_expr(&expr, &schema, &ExecutionProps::new(), &Default::default());
    Ok(compiled?)
}

/// The value of an expression that reads no column.
pub fn evaluate(constant: Expr) -> Result<ScalarValue> {
    let schema = Arc::new(Schema::empty());
    let one_row = RecordBatchOptions::new().with_row_count(Some(1));
    let row = RecordBatch::try_new_with_options(schema.clone(), Vec::new(), &one_row)?;
    let values = compile(constant, schema)?.evaluate(&row)?.into_array(1)?;
    Ok(ScalarValue::try_from_array(&values, 0)?)
}
