//! The last steps of a SELECT: computing its list, dropping duplicates, and sorting.

use std::collections::{HashMap, HashSet};

use datafusion::logical_expr::{Expr as PlanExpr, SortExpr};
use itertools::Itertools;

use super::Resolver;
use super::columns::reads_only;
use super::select::Outputs;
use super::substitution::substitute;
use crate::diagnostic::{Result, bail};
use crate::name::same;
use crate::plan::correlation;
use crate::relation::{Column, Relation};
use crate::syntax::ast::SortKey;
use crate::value::Value;

impl Resolver<'_> {
    pub(super) fn project(
        &mut self,
        rows: Relation,
        outputs: Outputs,
        is_distinct: bool,
    ) -> Result<Relation> {
        let mut listed = Vec::new();
        for (name, value) in outputs.items {
            listed.push((output_column(name, &value, &rows.columns), value));
        }
        for (name, value) in outputs.carried {
            let mut column = output_column(name, &value, &rows.columns);
            column.hidden = true;
            listed.push((column, value));
        }
        mark_repeats(&mut listed, &rows.columns);
        let result_columns = listed
            .iter()
            .map(|(column, _)| column.clone())
            .collect_vec();

        let mut order = Vec::new();
        for (value, key) in outputs.sort_keys {
            order.push(sort_expr(value, &key, &mut listed, is_distinct)?);
        }
        let has_sort_columns = listed.len() > result_columns.len();

        let mut rows = rows.project(listed)?;
        if is_distinct {
            rows = self.distinct(rows)?;
        }
        rows = rows.sort(order)?;
        if has_sort_columns {
            rows = rows.keep(&result_columns)?;
        }
        Ok(rows)
    }
}

/// A new column for an item. If the item is one of `inputs`, it keeps what is known about that.
fn output_column(name: String, value: &Value, inputs: &[Column]) -> Column {
    let mut column = Column::new(name, value.ty.clone());
    if let Some(source) = inputs.iter().find(|input| input.is(&value.expr)) {
        column.event_time = source.event_time;
        column.padded_length = source.padded_length;
        if source.name == column.name {
            // It is only told to Python. A query's alias replaces it before any name is looked up.
            column.qualifier = source.qualifier.clone();
        }
    }
    column
}

/// Marks each column that the list has had before, under its own name.
fn mark_repeats(listed: &mut [(Column, Value)], inputs: &[Column]) {
    let by_id: HashMap<_, _> = inputs.iter().map(|input| (&input.id, input)).collect();
    let mut seen = HashSet::new();
    for (column, value) in listed {
        if let PlanExpr::Column(read) = &value.expr
            && let Some(input) = by_id.get(&read.name)
            && same(&input.name, &column.name)
        {
            column.is_repeat = !seen.insert(&input.id) || input.is_repeat;
        }
    }
}

/// A sort key over the `listed` columns. If it cannot be computed from them, it is added to them.
fn sort_expr(
    value: Value,
    key: &SortKey,
    listed: &mut Vec<(Column, Value)>,
    is_distinct: bool,
) -> Result<SortExpr> {
    let mut expr = substitute(value.expr.clone(), listed)?;
    let needs_a_column = correlation::has_subquery(&expr)
        || (expr.is_volatile() && !is_distinct)
        || !reads_only(&expr, listed.iter().map(|(column, _)| column));
    if needs_a_column {
        if is_distinct {
            bail!(
                Invalid at key.value.span,
                "with DISTINCT, ORDER BY can use only what the SELECT list has"
            );
        }
        let column = Column::new("", value.ty.clone());
        expr = column.expr();
        listed.push((column, value));
    }
    Ok(expr.sort(key.ascending, key.nulls_first))
}
