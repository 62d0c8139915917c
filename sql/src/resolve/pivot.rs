//! PIVOT, which turns a column's values into columns, and UNPIVOT, which does the reverse.

use datafusion::arrow::datatypes::DataType;
use datafusion::functions_aggregate::expr_fn::bool_or;
use datafusion::logical_expr::{Expr as PlanExpr, Operator};
use itertools::{Itertools, izip};

use super::columns::ids_read_by;
use super::scope::{Clause, DeferredCall, Scope};
use super::{Resolver, naming};
use crate::diagnostic::{Result, bail};
use crate::functions::operators;
use crate::relation::{Column, Relation};
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, Ident, SelectItem, Table};
use crate::value::{Value, balanced};

/// One entry of UNPIVOT's IN list, which makes one row of each row of the input.
struct UnpivotEntry {
    /// The text that the new row has in the name column.
    label: String,
    /// What the new row has in each value column.
    cells: Vec<Value>,
}

impl Resolver<'_> {
    /// Groups by every column that the clause does not name, with each aggregate filtered once for
    /// each value.
    pub(super) fn pivot(
        &mut self,
        input: &Table,
        aggregates: &[SelectItem],
        column: &Expr,
        values: &[SelectItem],
    ) -> Result<Relation> {
        let rows = self.table(input)?;
        let column = self.scalar(column, &rows.columns, "PIVOT")?;
        let mut calls = Vec::new();
        let mut cells = Vec::new();
        for (value, aggregate) in values.iter().cartesian_product(aggregates) {
            let wanted = self.scalar(&value.value, &[], "PIVOT")?;
            let equals = BinaryOp::NullSafeEqual;
            let test = operators::binary(column.clone(), equals, wanted.clone(), self.dialect)?;
            let cell = self.pivot_cell(&aggregate.value, test.expr, &rows.columns, &mut calls)?;
            let mut name = match value.names.first() {
                Some(alias) => alias.name.clone(),
                None => wanted.constant_text(self.dialect).unwrap_or("null".into()),
            };
            if aggregates.len() != 1 {
                let suffix = self.label(aggregate, std::slice::from_ref(&aggregate.value));
                name = format!("{name}_{suffix}");
            }
            cells.push((name, cell));
        }
        let keys = unread_columns(&rows, calls.iter().map(|call| &call.expr));
        let named_keys = keys.iter().map(|key| (key.name.clone(), key.value()));
        let outputs = named_keys.chain(cells).collect_vec();
        self.group(rows, keys, None, calls)?.select(outputs)
    }

    /// The value of `aggregate` over the rows that pass `test`. What it needs is added to `calls`.
    fn pivot_cell(
        &mut self,
        aggregate: &Expr,
        test: PlanExpr,
        columns: &[Column],
        calls: &mut Vec<DeferredCall>,
    ) -> Result<Value> {
        let mut scope = Scope::in_clause(columns, Clause::PIVOT);
        let cell = self.expr(aggregate, &mut scope)?;
        if scope.aggregates.is_empty() || !scope.mentions.is_empty() {
            bail!(Invalid at aggregate.span, "PIVOT needs an aggregate here");
        }
        for call in &mut scope.aggregates {
            add_filter(&mut call.expr, test.clone());
        }
        // Where no row has the value, even a count is NULL.
        let has_rows = Column::new("", DataType::Boolean);
        let cell = cell.null_if(!has_rows.expr());
        calls.push(DeferredCall {
            column: has_rows,
            expr: bool_or(test),
        });
        calls.extend(scope.aggregates);
        Ok(cell)
    }

    /// Makes a union with one part for each entry of `columns`. A part has the columns that the
    /// clause does not name, the entry's label under `name`, and its cells under `values`.
    pub(super) fn unpivot(
        &mut self,
        input: &Table,
        values: &[Ident],
        name: &Ident,
        columns: &[SelectItem],
        keep_nulls: bool,
    ) -> Result<Relation> {
        let rows = self.table(input)?;
        let mut entries = Vec::new();
        for item in columns {
            entries.push(self.unpivot_entry(item, values.len(), &rows.columns)?);
        }
        let all_cells = entries.iter().flat_map(|entry| &entry.cells);
        let kept = unread_columns(&rows, all_cells.map(|cell| &cell.expr));
        let mut types = Vec::new();
        for index in 0..values.len() {
            let cells = entries.iter().map(|entry| entry.cells[index].clone());
            let (_, ty) = Value::unify_strictly(cells.collect(), self.dialect)?;
            types.push(ty);
        }

        let mut parts = Vec::new();
        for UnpivotEntry { label, cells } in entries {
            let mut part = rows.clone();
            if !keep_nulls {
                let has_value = cells.iter().map(|cell| !cell.is_null()).collect();
                part = part.filter(balanced(has_value, Operator::Or))?;
            }
            let mut outputs = kept
                .iter()
                .map(|kept| (&kept.name, kept.value()))
                .collect_vec();
            outputs.push((&name.name, Value::literal(label)));
            for (value, cell, ty) in izip!(values, cells, &types) {
                outputs.push((&value.name, cell.cast(ty, self.dialect)));
            }
            parts.push(part.select(outputs)?);
        }
        parts.remove(0).union(parts)
    }

    /// Resolves an entry that must have a cell for each of `width` value columns.
    fn unpivot_entry(
        &mut self,
        item: &SelectItem,
        width: usize,
        columns: &[Column],
    ) -> Result<UnpivotEntry> {
        let members = match &*item.value.kind {
            ExprKind::Call(call) if width > 1 && call.function.name == "struct" => &call.args[..],
            _ => std::slice::from_ref(&item.value),
        };
        if members.len() != width {
            let given = members.len();
            bail!(Invalid at item.value.span, "UNPIVOT has {width} values, and this has {given}");
        }
        let label = self.label(item, members);
        let mut cells = Vec::new();
        for member in members {
            cells.push(self.scalar(member, columns, "UNPIVOT")?);
        }
        Ok(UnpivotEntry { label, cells })
    }

    /// The item's alias, or else the names of the expressions that it consists of.
    fn label(&self, item: &SelectItem, members: &[Expr]) -> String {
        if let Some(alias) = item.names.first() {
            return alias.name.clone();
        }
        let name_of = |member| naming::column_name(member, &Scope::default(), self.dialect);
        members.iter().map(name_of).join("_")
    }
}

/// Lets an aggregate see only the rows that pass `test`, as well as its own FILTER.
fn add_filter(call: &mut PlanExpr, test: PlanExpr) {
    if let PlanExpr::AggregateFunction(call) = call {
        let filter = match call.params.filter.take() {
            Some(own) => own.and(test),
            None => test,
        };
        call.params.filter = Some(Box::new(filter));
    }
}

/// The visible columns that none of `exprs` reads.
fn unread_columns<'e>(rows: &Relation, exprs: impl Iterator<Item = &'e PlanExpr>) -> Vec<Column> {
    let read = ids_read_by(exprs);
    let unread = rows.visible().filter(|column| !read.contains(&&column.id));
    unread.cloned().collect()
}
