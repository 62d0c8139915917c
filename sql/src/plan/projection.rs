//! Makes a projection in a time that grows only with its width.
//!
//! DataFusion's builder searches the whole plan for each column, to learn which table it belongs
//! to. Our columns have ids of their own, and need no such search.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::common::{Column, DFSchema};
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, Projection};

use crate::diagnostic::Result;

/// Computes `exprs`, which name each column exactly as `input` does.
pub fn project(input: LogicalPlan, exprs: Vec<Expr>) -> Result<LogicalPlan> {
    let schema = input.schema();
    let known: HashMap<_, _> = schema.columns().into_iter().zip(schema.fields()).collect();
    let mut fields = Vec::new();
    for expr in &exprs {
        match passed_on(expr).and_then(|column| known.get(column)) {
            Some(field) => {
                let (qualifier, name) = expr.qualified_name();
                fields.push((qualifier, Arc::new(field.as_ref().clone().with_name(name))));
            }
            None => fields.push(expr.to_field(schema)?),
        }
    }
    let schema = Arc::new(DFSchema::new_with_metadata(
        fields,
        schema.metadata().clone(),
    )?);
    let list = Projection::try_new_with_schema(exprs, Arc::new(input), schema)?;
    Ok(LogicalPlan::Projection(list))
}

/// An expression for each column of `schema`.
pub fn columns(schema: &DFSchema) -> Vec<Expr> {
    schema.columns().into_iter().map(Expr::Column).collect()
}

/// The column that `expr` is, under any name.
fn passed_on(expr: &Expr) -> Option<&Column> {
    match expr {
        Expr::Alias(alias) => alias.expr.try_as_col(),
        other => other.try_as_col(),
    }
}
