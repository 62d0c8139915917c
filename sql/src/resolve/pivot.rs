//! PIVOT and UNPIVOT.

use datafusion::logical_expr::{Expr as Plain, Operator};
use itertools::Itertools;

use super::scope::Scope;
use super::{Resolver, naming};
use crate::diagnostic::{Result, bail};
use crate::functions::operators;
use crate::relation::{Column, Relation};
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, Ident, SelectItem, Table};
use crate::value::{Value, balanced};

fn name_of(item: &SelectItem, scope: &Scope, dialect: crate::dialect::Dialect) -> String {
    item.names.first().map_or_else(
        || naming::column_name(&item.value, scope, dialect),
        |alias| alias.name.clone(),
    )
}

/// The columns that none of `exprs` reads.
fn unread<'a>(rows: &Relation, exprs: impl IntoIterator<Item = &'a Plain>) -> Vec<Column> {
    let read = exprs
        .into_iter()
        .flat_map(Plain::column_refs)
        .map(|column| &column.name)
        .collect_vec();
    rows.visible()
        .filter(|column| !read.contains(&&column.id))
        .cloned()
        .collect()
}

impl Resolver<'_> {
    /// Groups by every column that the clause does not name, with each aggregate filtered once for each value.
    pub(super) fn pivot(
        &mut self,
        input: &Table,
        aggregates: &[SelectItem],
        column: &Expr,
        values: &[SelectItem],
    ) -> Result<Relation> {
        let rows = self.table(input)?;
        let column = self.scalar(column, &rows.columns, "PIVOT")?;
        let (mut calls, mut cells) = (Vec::new(), Vec::new());
        for (value, aggregate) in values.iter().cartesian_product(aggregates) {
            let wanted = self.scalar(&value.value, &[], "PIVOT")?;
            let test = operators::binary(
                column.clone(),
                BinaryOp::NullSafeEqual,
                wanted.clone(),
                self.dialect,
            )?
            .expr;
            let mut scope = Scope {
                allows_aggregates: true,
                ..Scope::new(&rows.columns, "PIVOT")
            };
            let cell = self.expr(&aggregate.value, &mut scope)?;
            if scope.aggregates.is_empty() || !scope.mentions.is_empty() {
                bail!(Invalid at aggregate.value.span, "PIVOT needs an aggregate here");
            }
            for (_, call) in &mut scope.aggregates {
                if let Plain::AggregateFunction(call) = call {
                    call.params.filter = Some(Box::new(
                        call.params
                            .filter
                            .take()
                            .map_or(test.clone(), |own| own.and(test.clone())),
                    ));
                }
            }
            // Where no row has the value, even a count is NULL.
            let matches = Column::new("", datafusion::arrow::datatypes::DataType::Boolean);
            calls.push((
                matches.clone(),
                datafusion::functions_aggregate::expr_fn::bool_or(test),
            ));
            calls.extend(scope.aggregates);
            let label = value.names.first().map_or_else(
                || wanted.constant_text(self.dialect).unwrap_or("null".into()),
                |it| it.name.clone(),
            );
            let name = if aggregates.len() == 1 {
                label
            } else {
                format!(
                    "{label}_{}",
                    name_of(aggregate, &Scope::default(), self.dialect)
                )
            };
            cells.push((name, cell.null_if(!matches.expr())));
        }
        let keys = unread(&rows, calls.iter().map(|(_, call)| call));
        let outputs = keys
            .iter()
            .map(|key| (key.name.clone(), key.value()))
            .chain(cells)
            .collect_vec();
        self.group(rows, keys, None, calls)?.select(outputs)
    }

    pub(super) fn unpivot(
        &mut self,
        input: &Table,
        values: &[Ident],
        name: &Ident,
        columns: &[SelectItem],
        keep_nulls: bool,
    ) -> Result<Relation> {
        let rows = self.table(input)?;
        let mut groups = Vec::new();
        for column in columns {
            let members = match &*column.value.kind {
                ExprKind::Call(call) if values.len() > 1 && call.function.name == "struct" => {
                    &call.args[..]
                }
                _ => std::slice::from_ref(&column.value),
            };
            if members.len() != values.len() {
                let (wanted, given) = (values.len(), members.len());
                bail!(Invalid at column.value.span, "UNPIVOT has {wanted} values, and this has {given}");
            }
            let label = column.names.first().map_or_else(
                || {
                    members
                        .iter()
                        .map(|it| naming::column_name(it, &Scope::default(), self.dialect))
                        .join("_")
                },
                |it| it.name.clone(),
            );
            let cells: Vec<_> = members
                .iter()
                .map(|member| self.scalar(member, &rows.columns, "UNPIVOT"))
                .try_collect()?;
            groups.push((label, cells));
        }
        let kept = unread(
            &rows,
            groups
                .iter()
                .flat_map(|(_, cells)| cells)
                .map(|cell| &cell.expr),
        );
        let types: Vec<_> = (0..values.len())
            .map(|at| {
                Value::unify_strictly(
                    groups.iter().map(|(_, cells)| cells[at].clone()).collect(),
                    self.dialect,
                )
                .map(|(_, ty)| ty)
            })
            .try_collect()?;
        let parts = groups.into_iter().map(|(label, cells)| {
            let has_value = balanced(
                cells.iter().map(|cell| !cell.is_null()).collect(),
                Operator::Or,
            );
            let part = if keep_nulls {
                rows.clone()
            } else {
                rows.clone().filter(has_value)?
            };
            let cells = itertools::izip!(values, cells, &types)
                .map(|(value, cell, ty)| (&value.name, cell.cast(ty, self.dialect)));
            let kept = kept.iter().map(|column| (&column.name, column.value()));
            part.select(
                kept.chain([(&name.name, Value::literal(label))])
                    .chain(cells),
            )
        });
        let mut parts: Vec<_> = parts.try_collect()?;
        parts.remove(0).union(parts)
    }
}
