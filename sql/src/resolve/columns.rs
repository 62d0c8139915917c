//! Small questions about columns, which several steps of a query ask.

use datafusion::logical_expr::Expr as PlanExpr;

use crate::relation::Column;
use crate::value::Value;

/// A value with the name that it has in a SELECT list or a struct.
pub(super) type NamedValue = (String, Value);

/// The column that `value` is, if it is one of `columns` with nothing computed.
pub(super) fn as_column<'c>(value: &Value, columns: &'c [Column]) -> Option<&'c Column> {
    columns
        .iter()
        .find(|column| column.is(&value.expr) && column.ty == value.ty)
}

/// Whether every column that `expr` reads is among `columns`.
pub(super) fn reads_only<'c>(
    expr: &PlanExpr,
    columns: impl IntoIterator<Item = &'c Column> + Clone,
) -> bool {
    let is_among = |id: &String| columns.clone().into_iter().any(|column| column.id == *id);
    expr.column_refs().iter().all(|read| is_among(&read.name))
}

/// The ids of the columns that `exprs` read outside their subqueries.
pub(super) fn ids_read_by<'e>(exprs: impl IntoIterator<Item = &'e PlanExpr>) -> Vec<&'e String> {
    let read = exprs.into_iter().flat_map(PlanExpr::column_refs);
    read.map(|column| &column.name).collect()
}
