//! VALUES, whose cells are all computed while the query is resolved.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::compute::concat;
use datafusion::arrow::datatypes::Schema;
use itertools::Itertools;

use super::Resolver;
use crate::diagnostic::{At, Kind, Result, bail, count};
use crate::kernels::cast::{CastMode, cast};
use crate::relation::Relation;
use crate::syntax::ast::Expr;
use crate::types;
use crate::value::Value;

impl Resolver<'_> {
    /// The rows of VALUES, in columns that are named `col1`, `col2` and so on.
    pub(super) fn values(&mut self, rows: &[Vec<Expr>]) -> Result<Relation> {
        let width = rows[0].len();
        if let Some(odd) = rows.iter().find(|row| row.len() != width) {
            let place = odd[0].span.to(&odd[odd.len() - 1].span);
            let found = count(odd.len() as u64, "value");
            bail!(Invalid at place, "this row has {found}, and the first has {width}");
        }
        let mut fields = Vec::new();
        let mut columns = Vec::new();
        for index in 0..width {
            let cells = rows.iter().map(|row| &row[index]).collect_vec();
            let column = self.values_column(&cells)?;
            fields.push((format!("col{}", index + 1), column.data_type().clone()));
            columns.push(column);
        }
        let schema = Arc::new(Schema::new(types::fields(fields)));
        let batch = RecordBatch::try_new(schema, columns)?;
        Relation::of_batches(batch.schema(), vec![batch])
    }

    /// Computes the cells of one column, in the type that they have in common.
    fn values_column(&mut self, cells: &[&Expr]) -> Result<ArrayRef> {
        let mut values = Vec::new();
        for cell in cells {
            values.push(self.scalar(cell, &[], "VALUES")?);
        }
        if let Some(index) = values.iter().position(|value| value.expr.is_volatile()) {
            let error = Kind::Invalid
                .error("VALUES takes only constants, and this differs each time")
                .help("write SELECT in place of VALUES");
            return Err(error.at(&cells[index].span));
        }

        let types = values.iter().map(|value| &value.ty).unique();
        let one_of_each = types.map(Value::null).collect();
        let (_, ty) = Value::unify_strictly(one_of_each, self.dialect).at(&cells[0].span)?;

        let mut computed = Vec::new();
        for (value, cell) in values.iter().zip(cells) {
            let array = value.constant().at(&cell.span)?.to_array()?;
            computed.push(cast(&array, &ty, &CastMode::Plain, self.dialect)?);
        }
        Ok(concat(&computed.iter().map(AsRef::as_ref).collect_vec())?)
    }
}
