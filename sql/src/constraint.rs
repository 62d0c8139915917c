//! Conditions that every row of a table must meet.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, BooleanArray, RecordBatch};
use datafusion::physical_expr::PhysicalExpr;
use itertools::Itertools;

use crate::diagnostic::{Kind, Result, bail};
use crate::dialect::Dialect;
use crate::kernels::text::{or_null, to_text};
use crate::plan::correlation::has_subquery;
use crate::plan::evaluate::compile;
use crate::plan::scan::relabel;
use crate::relation::Relation;
use crate::resolve::Resolver;
use crate::syntax::ast::Expr;

/// A condition, ready to be tested on batches.
pub struct Constraint {
    /// What an error calls it.
    title: String,
    /// A relation with the table's columns.
    table: Relation,
    test: Arc<dyn PhysicalExpr>,
    /// The positions of the columns that it reads.
    read: Vec<usize>,
    dialect: Dialect,
}

impl Constraint {
    /// Resolves a `condition` over the columns of `table`.
    pub fn new(title: String, condition: &Expr, table: Relation, dialect: Dialect) -> Result<Self> {
        let test = Resolver::standalone(dialect, |resolver| {
            resolver.condition(condition, &table.columns, "a constraint")
        })?;
        if test.expr.is_volatile() || has_subquery(&test.expr) {
            bail!(Invalid at condition.span, "this holds no subquery, and nothing random");
        }
        let references = test.expr.column_refs();
        let is_read = |id: &String| references.iter().any(|column| column.name == *id);
        let read = table.columns.iter().positions(|column| is_read(&column.id));
        Ok(Self {
            title,
            read: read.collect(),
            test: compile(test.expr.clone(), table.schema_by_id())?,
            table,
            dialect,
        })
    }

    /// The value of the condition for each row.
    pub fn verdicts(&self, rows: &RecordBatch) -> Result<BooleanArray> {
        let rows = relabel(&self.table.schema_by_id(), rows)?;
        let verdicts = self.test.evaluate(&rows)?.into_array(rows.num_rows())?;
        Ok(verdicts.as_boolean().clone())
    }

    /// Fails on the first row for which the condition is false or NULL, as Delta Lake does.
    pub fn check(&self, rows: &RecordBatch) -> Result<()> {
        let verdicts = self.verdicts(rows)?;
        let Some(row) = verdicts.iter().position(|holds| holds != Some(true)) else {
            return Ok(());
        };
        let mut values = Vec::new();
        for index in &self.read {
            let text = to_text(&rows.column(*index).slice(row, 1), self.dialect)?;
            let name = &self.table.columns[*index].name;
            values.push(format!("{name} = {:.80}", or_null(&text, 0)));
        }
        let error = Kind::Violation.error(format!("a row does not meet {}", self.title));
        if values.is_empty() {
            return Err(error);
        }
        Err(error.help(format!("it has {}", values.join(", "))))
    }
}
