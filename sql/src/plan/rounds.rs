//! Ends a recursive query that goes on for too long, which DataFusion would run for ever.
//!
//! Each round reads the rows of the last one exactly once, so that scan counts the rounds.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::TableType;
use datafusion::datasource::cte_worktable::CteWorkTable;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::Expr;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::StreamExt;

use crate::diagnostic::span::Span;
use crate::diagnostic::{Error, Kind};
use crate::syntax::ast::Recursion;

/// The most rows of a recursive query, as in Spark.
const MAX_ROWS: usize = 1_000_000;

/// The rows of a recursive query's last round, as a table.
#[derive(Debug)]
pub(crate) struct LastRound {
    rows: CteWorkTable,
    max_rounds: usize,
    /// The name of the query.
    place: Span,
}

impl LastRound {
    /// `id` is the name that the recursive query has in the plan.
    pub(crate) fn new(id: &str, schema: SchemaRef, recursion: &Recursion) -> Self {
        Self {
            rows: CteWorkTable::new(id, schema),
            max_rounds: recursion.max_rounds,
            place: recursion.alias.name.span.clone(),
        }
    }
}

#[async_trait]
impl TableProvider for LastRound {
    fn schema(&self) -> SchemaRef {
        self.rows.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let tally = Tally {
            max_rounds: self.max_rounds,
            place: self.place.clone(),
            rounds: AtomicUsize::new(0),
            rows: AtomicUsize::new(0),
        };
        Ok(Arc::new(CountedScan {
            input: self.rows.scan(session, projection, &[], None).await?,
            tally: Arc::new(tally),
        }))
    }
}

/// How far one run of a recursive query has come.
#[derive(Debug)]
struct Tally {
    max_rounds: usize,
    place: Span,
    rounds: AtomicUsize,
    rows: AtomicUsize,
}

impl Tally {
    fn count_round(&self) -> Result<(), Error> {
        let most = self.max_rounds;
        if self.rounds.fetch_add(1, Ordering::Relaxed) < most {
            return Ok(());
        }
        let error = Kind::Limit.error(format!("the recursion has not ended after {most} rounds"));
        let help = "check its condition, or write MAX RECURSION LEVEL n after the query's name";
        Err(error.at(&self.place).help(help))
    }

    fn count_rows(&self, rows: usize) -> Result<(), Error> {
        if self.rows.fetch_add(rows, Ordering::Relaxed) + rows <= MAX_ROWS {
            return Ok(());
        }
        let error = Kind::Limit.error(format!("the recursion has more than {MAX_ROWS} rows"));
        Err(error.at(&self.place))
    }
}

/// The scan of the last round. DataFusion copies it for each round, and the copies share a tally.
#[derive(Debug)]
struct CountedScan {
    input: Arc<dyn ExecutionPlan>,
    tally: Arc<Tally>,
}

impl DisplayAs for CountedScan {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for CountedScan {
    fn name(&self) -> &str {
        "CountedScan"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.input.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        mut children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self {
            input: children.remove(0),
            tally: self.tally.clone(),
        }))
    }

    fn execute(&self, part: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        self.tally.count_round()?;
        let tally = self.tally.clone();
        let batches = self.input.execute(part, task)?.map(move |batch| {
            let batch = batch?;
            tally.count_rows(batch.num_rows())?;
            Ok(batch)
        });
        let batches = RecordBatchStreamAdapter::new(self.schema(), batches);
        Ok(Box::pin(batches))
    }
}
