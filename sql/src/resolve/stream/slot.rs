//! The gap in a plan where a refresh puts the rows that a stateful operator should see.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::datasource::{TableType, ViewTable};
use datafusion::logical_expr::{Expr as PlanExpr, LogicalPlan};
use datafusion::physical_plan::ExecutionPlan;

use crate::diagnostic::{Kind, Result};
use crate::relation::{Column, Relation};
use crate::types;

/// A table whose rows are decided after the plan that reads it is made.
#[derive(Debug)]
pub struct Slot {
    schema: SchemaRef,
    rows: OnceLock<LogicalPlan>,
}

impl Slot {
    /// An empty slot for rows with the types of `columns`.
    pub(super) fn new(columns: &[Column]) -> Self {
        let numbered = columns.iter().enumerate();
        let fields = numbered.map(|(index, column)| (format!("_{index}"), column.ty.clone()));
        Self {
            schema: Arc::new(Schema::new(types::fields(fields))),
            rows: OnceLock::new(),
        }
    }

    /// Supplies the rows, whose columns count by position. This can be done only once.
    pub fn fill(&self, rows: Relation) -> Result<()> {
        let mut renamed = Vec::new();
        for (column, field) in rows.columns.iter().zip(self.schema.fields()) {
            renamed.push(column.expr().alias(field.name()));
        }
        let plan = rows.then(|plan| plan.project(renamed))?.plan;
        self.rows
            .set(plan)
            .map_err(|_| Kind::Engine.error("a stream's state was supplied twice"))
    }
}

#[async_trait]
impl TableProvider for Slot {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[PlanExpr],
        limit: Option<usize>,
    ) -> datafusion::error::Result<Arc<dyn ExecutionPlan>> {
        let Some(rows) = self.rows.get() else {
            let error = Kind::Engine.error("a stream was read outside an update");
            return Err(error.into());
        };
        let view = ViewTable::new(rows.clone(), None);
        view.scan(session, projection, filters, limit).await
    }
}
