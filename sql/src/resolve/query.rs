//! WITH, VALUES, set operations, and LIMIT.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::compute::concat;
use datafusion::arrow::datatypes::{DataType, Schema};
use itertools::Itertools;

use super::Resolver;
use crate::diagnostic::{At, Kind, Result, bail, count};
use crate::kernels::cast::{CastMode, cast};
use crate::relation::{Column, Delivery, Relation};
use crate::syntax::ast::{Alias, Expr, ExprKind, Query, QueryBody, Select, SelectItem, SetOp};
use crate::types;
use crate::value::Value;

impl Resolver<'_> {
    pub fn query(&mut self, query: &Query) -> Result<Relation> {
        let outer_names = self.with.len();
        for (alias, named) in &query.with {
            let rows = aliased(self.query(named)?, alias)?;
            self.with.push((alias.name.name.clone(), rows));
        }
        let rows = self
            .body(query)
            .and_then(|rows| self.limit(rows, query))
            .at(&query.span);
        self.with.truncate(outer_names);
        rows
    }

    fn body(&mut self, query: &Query) -> Result<Relation> {
        let rows = match &*query.body {
            QueryBody::Select(select) => {
                let input = select
                    .from
                    .as_ref()
                    .map_or_else(Relation::one_row, |from| self.table(from))?;
                return self.select(input, select, &query.order_by);
            }
            QueryBody::Values(rows) => self.values(rows)?,
            QueryBody::Nested(inner) => self.query(inner)?,
            QueryBody::Set { op, all, operands } => {
                self.carrying_nothing(|this| this.set_operation(*op, *all, operands))?
            }
        };
        if query.order_by.is_empty() {
            return Ok(rows);
        }
        let star = Expr {
            kind: Box::new(ExprKind::Star {
                qualifier: Vec::new(),
                except: Vec::new(),
            }),
            span: query.span.clone(),
        };
        self.select(
            rows,
            &Select {
                items: vec![SelectItem {
                    value: star,
                    names: Vec::new(),
                }],
                ..Select::default()
            },
            &query.order_by,
        )
    }

    /// What LIMIT, OFFSET or a sample takes of `rows`.
    pub(super) fn number_of_rows(&mut self, expr: &Expr, rows: &Relation) -> Result<usize> {
        if rows.delivery == Delivery::Append {
            bail!(Unsupported at expr.span, "LIMIT and OFFSET do not work on a stream");
        }
        let value = self.scalar(expr, &[], "a number of rows")?;
        if value.ty != DataType::Int32 {
            bail!(Type at expr.span, "a number of rows has type int, and this has {}", types::name(&value.ty));
        }
        match usize::try_from(value.constant_integer().at(&expr.span)?) {
            Ok(size) => Ok(size),
            Err(_) => bail!(Invalid at expr.span, "a number of rows cannot be negative"),
        }
    }

    fn limit(&mut self, rows: Relation, query: &Query) -> Result<Relation> {
        let mut size = |expr: &Expr| self.number_of_rows(expr, &rows);
        match (
            query.offset.as_ref().map(&mut size).transpose()?,
            query.limit.as_ref().map(&mut size).transpose()?,
        ) {
            (None, None) => Ok(rows),
            (offset, limit) => rows.then(|plan| plan.limit(offset.unwrap_or(0), limit)),
        }
    }

    fn values(&mut self, rows: &[Vec<Expr>]) -> Result<Relation> {
        let width = rows[0].len();
        if let Some(odd) = rows.iter().find(|row| row.len() != width) {
            let place = odd[0].span.to(&odd[odd.len() - 1].span);
            bail!(Invalid at place, "this row has {}, and the first has {width}", count(odd.len() as u64, "value"));
        }
        let columns: Vec<_> = (0..width)
            .map(|index| self.values_column(rows.iter().map(|row| &row[index]).collect()))
            .try_collect()?;
        let fields = types::fields(
            columns
                .iter()
                .zip(1..)
                .map(|(column, number)| (format!("col{number}"), column.data_type().clone())),
        );
        let batch = RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?;
        Relation::of_batches(batch.schema(), vec![batch])
    }

    fn values_column(&mut self, cells: Vec<&Expr>) -> Result<ArrayRef> {
        let values: Vec<_> = cells
            .iter()
            .map(|cell| self.scalar(cell, &[], "VALUES"))
            .try_collect()?;
        if let Some((_, cell)) = values
            .iter()
            .zip(&cells)
            .find(|(value, _)| value.expr.is_volatile())
        {
            let error =
                Kind::Invalid.error("VALUES takes only constants, and this differs each time");
            return Err(error.at(&cell.span).help("write SELECT in place of VALUES"));
        }
        let (_, ty) = Value::unify_strictly(
            values
                .iter()
                .map(|value| &value.ty)
                .unique()
                .map(Value::null)
                .collect(),
            self.dialect,
        )
        .at(&cells[0].span)?;
        let computed = values.iter().zip(cells).map(|(value, cell)| {
            cast(
                &value.constant().at(&cell.span)?.to_array()?,
                &ty,
                &CastMode::Plain,
                self.dialect,
            )
        });
        Ok(concat(
            &computed
                .collect::<Result<Vec<_>>>()?
                .iter()
                .map(AsRef::as_ref)
                .collect_vec(),
        )?)
    }

    fn set_operation(&mut self, op: SetOp, all: bool, operands: &[Query]) -> Result<Relation> {
        let parts: Vec<_> = operands
            .iter()
            .map(|operand| self.query(operand))
            .try_collect()?;
        let mut types = parts[0]
            .columns
            .iter()
            .map(|column| column.ty.clone())
            .collect_vec();
        for (part, operand) in parts.iter().zip(operands) {
            if part.columns.len() != types.len() {
                bail!(
                    Invalid at operand.span,
                    "this query has {}, and the first has {}",
                    count(part.columns.len() as u64, "column"), types.len()
                );
            }
            if part.delivery != Delivery::Batch && op != SetOp::Union {
                bail!(Unsupported at operand.span, "INTERSECT and EXCEPT do not work on a stream");
            }
            if part.delivery != parts[0].delivery
                && [part.delivery, parts[0].delivery].contains(&Delivery::Complete)
            {
                bail!(
                    Invalid at operand.span,
                    "an aggregate of a stream without a watermark gives all of its rows each time, so it cannot be \
                     part of this UNION"
                );
            }
            if part.delivery != parts[0].delivery {
                bail!(
                    Invalid at operand.span,
                    "every side of a UNION must be a stream, or none; an append flow with ONCE adds fixed rows"
                );
            }
            for (ty, column) in types.iter_mut().zip(&part.columns) {
                let Some(both) = types::common(ty, &column.ty, self.dialect) else {
                    bail!(
                        Type at operand.span,
                        "`{}` has type {} here, and {} before",
                        column.name, types::name(&column.ty), types::name(ty)
                    );
                };
                *ty = both;
            }
        }
        let conform = |part: Relation| {
            let outputs = part
                .columns
                .iter()
                .zip(&types)
                .map(|(column, ty)| (column.copy(), column.value().cast(ty, self.dialect)))
                .collect_vec();
            part.project(outputs)
        };
        let mut parts: Vec<_> = parts.into_iter().map(conform).try_collect()?;
        let first = parts.remove(0);
        let (keys, wanted): (Vec<Column>, _) = (first.columns.clone(), op == SetOp::Intersect);
        let rows = match op {
            SetOp::Union => first.union(parts)?,
            _ if all && wanted => first.intersect_all(parts.remove(0))?,
            _ if all => first.except_all(parts.remove(0))?,
            _ if wanted => first.semi_join(&keys, parts.remove(0))?,
            _ => first.anti_join(&keys, parts.remove(0))?,
        };
        if all { Ok(rows) } else { self.distinct(rows) }
    }
}

pub(super) fn aliased(rows: Relation, alias: &Alias) -> Result<Relation> {
    let mut rows = rows.qualified(std::slice::from_ref(&alias.name.name));
    let width = rows.visible().count();
    if !alias.columns.is_empty() && alias.columns.len() != width {
        bail!(
            Invalid at alias.name.span,
            "`{}` names {}, but there are {width}",
            alias.name.name, count(alias.columns.len() as u64, "column")
        );
    }
    for (column, name) in rows
        .columns
        .iter_mut()
        .filter(|column| !column.hidden)
        .zip(&alias.columns)
    {
        column.name = name.name.clone();
    }
    Ok(rows)
}
