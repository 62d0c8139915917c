//! UNION, INTERSECT and EXCEPT.

use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;

use super::Resolver;
use crate::diagnostic::span::Span;
use crate::diagnostic::{Result, bail, count};
use crate::dialect::Dialect;
use crate::relation::{Column, Delivery, Relation};
use crate::syntax::ast::{Query, SetOp};
use crate::types;

impl Resolver<'_> {
    /// Combines the operands' rows, under the names of the first. Only UNION has more than two.
    pub(super) fn set_operation(
        &mut self,
        op: SetOp,
        keeps_duplicates: bool,
        operands: &[Query],
    ) -> Result<Relation> {
        let mut parts = Vec::new();
        for operand in operands {
            parts.push(self.query(operand)?);
        }
        let types = common_types(op, &parts, operands, self.dialect)?;
        let conform = |part| cast_columns(part, &types, self.dialect);
        let mut parts: Vec<_> = parts.into_iter().map(conform).try_collect()?;

        let first = parts.remove(0);
        let keys = first.columns.clone();
        let rows = match op {
            SetOp::Union => first.union(parts)?,
            SetOp::Intersect if keeps_duplicates => first.intersect_all(parts.remove(0))?,
            SetOp::Intersect => first.semi_join(&keys, parts.remove(0))?,
            SetOp::Except if keeps_duplicates => first.except_all(parts.remove(0))?,
            SetOp::Except => first.anti_join(&keys, parts.remove(0))?,
        };
        if keeps_duplicates {
            Ok(rows)
        } else {
            self.distinct(rows)
        }
    }
}

/// Checks that the parts can be combined, and gives the type of each column of the result.
fn common_types(
    op: SetOp,
    parts: &[Relation],
    operands: &[Query],
    dialect: Dialect,
) -> Result<Vec<DataType>> {
    let first = &parts[0];
    let width = first.columns.len();
    let mut types = first
        .columns
        .iter()
        .map(|column| column.ty.clone())
        .collect_vec();
    for (part, operand) in parts.iter().zip(operands) {
        let place = &operand.span;
        if part.columns.len() != width {
            let found = count(part.columns.len() as u64, "column");
            bail!(Invalid at place, "this query has {found}, and the first has {width}");
        }
        check_delivery(op, first.delivery, part.delivery, place)?;
        for (ty, column) in types.iter_mut().zip(&part.columns) {
            *ty = widen(ty, column, place, dialect)?;
        }
    }
    Ok(types)
}

/// Checks that an operand's rows arrive as those of the first do.
fn check_delivery(op: SetOp, first: Delivery, this: Delivery, place: &Span) -> Result<()> {
    if this != Delivery::Batch && op != SetOp::Union {
        bail!(Unsupported at place, "INTERSECT and EXCEPT do not work on a stream");
    }
    if this == first {
        return Ok(());
    }
    if this == Delivery::Complete || first == Delivery::Complete {
        bail!(
            Invalid at place,
            "an aggregate of a stream without a watermark gives all of its rows each time, so it \
             cannot be part of this UNION"
        );
    }
    bail!(
        Invalid at place,
        "every side of a UNION must be a stream, or none; an append flow with ONCE adds fixed rows"
    )
}

/// The type that holds both the values of the earlier operands and those of `column`.
fn widen(earlier: &DataType, column: &Column, place: &Span, dialect: Dialect) -> Result<DataType> {
    let Some(common) = types::common(earlier, &column.ty, dialect) else {
        let here = types::name(&column.ty);
        let before = types::name(earlier);
        bail!(Type at place, "`{}` has type {here} here, and {before} before", column.name);
    };
    Ok(common)
}

fn cast_columns(part: Relation, types: &[DataType], dialect: Dialect) -> Result<Relation> {
    let mut outputs = Vec::new();
    for (column, ty) in part.columns.iter().zip(types) {
        outputs.push((column.copy(), column.value().cast(ty, dialect)));
    }
    part.project(outputs)
}
