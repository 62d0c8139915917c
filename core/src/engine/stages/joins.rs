//! Computes the selective inputs of joins first, and narrows their partners by the keys they have.
//!
//! A narrowed input may now be small itself, and narrow the next: from `region` to `nation` to
//! `supplier`. The input that is left at the end is not held, but streams through the joins.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, new_empty_array};
use datafusion::arrow::compute::{concat, filter, is_not_null};

use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, JoinType, NullEquality};
use datafusion::execution::context::ExecutionProps;
use datafusion::logical_expr::{Expr, ExprSchemable, Join, LogicalPlan};
use datafusion::physical_expr::create_physical_expr;
use futures::FutureExt;
use futures::future::BoxFuture;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::formula::Nature;

use super::graph::{JoinGraph, Term};
use super::key_filter::Keys;
use super::narrow::{MAX_SHARE, Narrowing};
use super::size::Size;
use super::{Stages, order};
use crate::engine::plans::over;

/// The most rows that an input may be expected to have, and still be computed ahead.
const MAX_STAGE_ROWS: f64 = 4e6;

/// A way for keys: the rows of one input count only if another has their key.
struct Link {
    /// The position of the input that has the keys.
    from: usize,
    key: Expr,
    /// The position of the input that they narrow.
    to: usize,
    target: Expr,
    nulls: NullEquality,
}

impl Link {
    /// There is none for a key that may fail, or that must not be computed twice.
    fn new(from: usize, key: &Expr, to: usize, target: &Expr, nulls: NullEquality) -> Option<Self> {
        (Nature::of(key) == Nature::Pure).then(|| Self {
            from,
            key: key.clone(),
            to,
            target: target.clone(),
            nulls,
        })
    }

    /// The links of a graph, whose equalities hold both ways.
    fn of_graph(graph: &JoinGraph) -> Vec<Self> {
        let link = |source: &Term, target: &Term| {
            let from = *source.inputs.iter().exactly_one().ok()?;
            let to = *target.inputs.iter().exactly_one().ok()?;
            let nulls = NullEquality::NullEqualsNothing;
            Self::new(from, &source.expr, to, &target.expr, nulls)
        };
        let equalities = graph.equalities.iter();
        let links = equalities.flat_map(|(one, other)| [link(one, other), link(other, one)]);
        links.flatten().collect()
    }

    /// The links of one join, into each side whose rows are of no use without a partner.
    fn of_join(join: &Join) -> Vec<Self> {
        use JoinType::{Inner, Left, LeftAnti, LeftSemi, Right};
        let mut links = Vec::new();
        for (left, right) in join.on.iter().filter(|_| !join.null_aware) {
            if matches!(join.join_type, Inner | Left | LeftSemi | LeftAnti) {
                links.extend(Self::new(0, left, 1, right, join.null_equality));
            }
            if matches!(join.join_type, Inner | Right | LeftSemi) {
                links.extend(Self::new(1, right, 0, left, join.null_equality));
            }
        }
        links
    }

    /// The keys in the `batches` of its source.
    fn keys(&self, batches: &[RecordBatch], schema: &DFSchema) -> Result<ArrayRef> {
        let properties = ExecutionProps::new();
        let key = create_physical_expr(&self.key, schema, &properties, &Default::default())?;
        let mut parts = vec![new_empty_array(&self.key.get_type(schema)?)];
        for batch in batches {
            parts.push(key.evaluate(batch)?.into_array(batch.num_rows())?);
        }
        let keys = concat(&parts.iter().map(AsRef::as_ref).collect_vec())?;
        match self.nulls {
            NullEquality::NullEqualsNull => Ok(keys),
            NullEquality::NullEqualsNothing => Ok(filter(&keys, &is_not_null(&keys)?)?),
        }
    }
}

impl Stages {
    /// Gives all joins of an optimized plan their order and their build sides.
    pub(super) fn arrange(&mut self, plan: LogicalPlan) -> BoxFuture<'_, Result<LogicalPlan>> {
        async move {
            if let LogicalPlan::Join(join) = plan {
                return self.arrange_join(join).await;
            }
            if !plan.exists(|step| Ok(matches!(step, LogicalPlan::Join(_))))? {
                return Ok(plan);
            }
            let mut inputs = Vec::new();
            for input in plan.inputs() {
                inputs.push(self.arrange(input.clone()).await?);
            }
            over(&plan, inputs)
        }
        .boxed()
    }

    async fn arrange_join(&mut self, mut join: Join) -> Result<LogicalPlan> {
        if let Some(mut graph) = JoinGraph::of(&join) {
            let links = Link::of_graph(&graph);
            self.prepare_inputs(&mut graph.inputs, links).await?;
            return order::ordered(graph, &join.schema, &self.estimator);
        }
        let links = Link::of_join(&join);
        let mut sides = [join.left, join.right].map(Arc::unwrap_or_clone);
        self.prepare_inputs(&mut sides, links).await?;
        [join.left, join.right] = sides.map(Arc::new);
        order::oriented(join, &self.estimator)
    }

    /// Computes the inputs whose keys may narrow another, and arranges the joins within the rest.
    async fn prepare_inputs(
        &mut self,
        inputs: &mut [LogicalPlan],
        mut links: Vec<Link>,
    ) -> Result<()> {
        let mut waiting = (0..inputs.len()).collect_vec();
        while let Some(next) = self.next_stage(inputs, &links) {
            let plan = self.arrange(std::mem::take(&mut inputs[next])).await?;
            let engine = self.engine.keeping_build_sides();
            let batches = engine.execute(plan.clone()).await?;
            let stage = self.keep(&plan, batches).await?;
            inputs[next] = stage.rows;
            waiting.retain(|position| *position != next);
            links.retain(|link| link.to != next);
            for link in links.extract_if(.., |link| link.from == next) {
                if let Some(batches) = &stage.batches {
                    self.pass_keys(&link, batches, inputs)?;
                }
            }
        }
        for position in waiting {
            inputs[position] = self.arrange(std::mem::take(&mut inputs[position])).await?;
        }
        Ok(())
    }

    /// The input to compute next. It has fewer rows than one of its partners must read. Those that
    /// leave out many of their rows come first, and of those the cheapest.
    fn next_stage(&self, inputs: &[LogicalPlan], links: &[Link]) -> Option<usize> {
        if links.is_empty() {
            return None;
        }
        let sizes = inputs.iter().map(|input| self.estimator.size_of(input));
        let sizes = sizes.collect_vec();
        let pays =
            |link: &&Link| sizes[link.from].rows <= sizes[link.to].rows_read.min(MAX_STAGE_ROWS);
        let sources = links.iter().filter(pays).map(|link| link.from);
        sources.min_by_key(|position| {
            let Size {
                rows, rows_read, ..
            } = sizes[*position];
            let keeps_most_rows = rows > rows_read * MAX_SHARE;
            (keeps_most_rows, rows_read as u64)
        })
    }

    /// Narrows the target of a link, now that its source has these `batches`.
    fn pass_keys(
        &self,
        link: &Link,
        batches: &[RecordBatch],
        inputs: &mut [LogicalPlan],
    ) -> Result<()> {
        let source = &inputs[link.from];
        let size = self.estimator.size_of(source);
        let table_rows = size.values(&link.key, source.schema()).table_rows;
        if let Some(keys) = Keys::of(&link.keys(batches, source.schema())?, table_rows)? {
            let estimator = &self.estimator;
            Narrowing { keys, estimator }.follow(&link.target, &mut inputs[link.to]);
        }
        Ok(())
    }
}
