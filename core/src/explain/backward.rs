//! From some rows of a plan's result down to the rows of its leaves that have made them.
//!
//! The wanted rows of a step are a condition on its columns. Most steps hand that down by rewriting
//! it. One that combines rows is run, to learn which of its input's rows take part.

use std::collections::{HashMap, HashSet};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::FieldRef;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column as PlanColumn, ScalarValue};
use datafusion::functions_aggregate::sum::sum_udaf;
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::{
    Aggregate, Distinct, Expr, Join, JoinType, LogicalPlan, LogicalPlanBuilder, Unnest, Window,
    WindowFrame, WindowFrameBound, WindowFrameUnits, ident, lit, when,
};
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::plan::correlation::{self, columns_read_by, has_subquery};
use lakeloom_sql::plan::projection::{columns, project};
use lakeloom_sql::plan::scan::scan_batches;
use lakeloom_sql::relation::{Column, Delivery, Relation};

use super::fingerprint::RowSet;
use super::replayed::Replayed;
use super::steps::{self, filtered};
use crate::bind::Leaf;
use crate::engine::plans;

/// The size at which a condition that has been rewritten again and again gives way to its rows.
const MAX_CONDITION_PARTS: usize = 5000;

/// The rows of a plan that meet a condition.
struct Wanted {
    plan: LogicalPlan,
    condition: Expr,
}

/// The rows of each leaf that take part in those of a flow which meet the `condition`.
pub(super) async fn trace(flow: &Replayed, condition: Expr) -> Result<Vec<(&Leaf, RecordBatch)>> {
    let mut tracer = Tracer {
        flow,
        pending: Vec::new(),
    };
    tracer.want(&flow.rows.plan, Some(condition));
    let mut found = Vec::new();
    while let Some(Wanted { plan, condition }) = tracer.pending.pop() {
        match flow.leaf_at(&plan) {
            Some(leaf) => found.push((leaf, steps::rows_of(&flow.engine, leaf, condition).await?)),
            None => tracer.hand_down(&plan, condition).await?,
        }
    }
    found.retain(|(_, rows)| rows.num_rows() > 0);
    found.reverse();
    Ok(found)
}

struct Tracer<'a> {
    flow: &'a Replayed,
    pending: Vec<Wanted>,
}

impl Tracer<'_> {
    /// Goes on with a plan, unless none of its rows is wanted.
    fn want(&mut self, plan: &LogicalPlan, condition: Option<Expr>) {
        let plan = plan.clone();
        self.pending
            .extend(condition.map(|condition| Wanted { plan, condition }));
    }

    /// The same for a plan that has the columns of `above` under other names.
    fn want_by_position(
        &mut self,
        plan: &LogicalPlan,
        above: &LogicalPlan,
        condition: Expr,
    ) -> Result<()> {
        let condition = substituted(condition, above, columns(plan.schema()))?;
        self.want(plan, Some(condition));
        Ok(())
    }

    async fn hand_down(&mut self, plan: &LogicalPlan, condition: Expr) -> Result<()> {
        if let Some(inner) = self.flow.plan_behind(plan) {
            return self.want_by_position(inner, plan, condition);
        }
        match plan {
            LogicalPlan::Projection(list) => {
                let values = list.expr.iter().map(|expr| expr.clone().unalias());
                let condition = substituted(condition, plan, values.collect())?;
                self.below_expressions(&list.input, condition, &list.expr)
                    .await?;
            }
            LogicalPlan::Filter(filter) => {
                let own = [filter.predicate.clone()];
                let condition = filter.predicate.clone().and(condition);
                self.below_expressions(&filter.input, condition, &own)
                    .await?;
            }
            LogicalPlan::Aggregate(aggregate) => self.aggregate(aggregate, condition).await?,
            LogicalPlan::Join(join) => self.join(join, condition).await?,
            LogicalPlan::Window(window) => self.window(plan, window, condition).await?,
            LogicalPlan::Unnest(unnest) => self.unnest(plan, unnest, condition).await?,
            LogicalPlan::Limit(limit) => {
                let rows = self
                    .settled(plan, condition, columns(plan.schema()))
                    .await?;
                self.want(&limit.input, rows);
            }
            LogicalPlan::Union(_)
            | LogicalPlan::Sort(_)
            | LogicalPlan::SubqueryAlias(_)
            | LogicalPlan::Distinct(Distinct::All(_)) => {
                for input in plan.inputs() {
                    self.want_by_position(input, plan, condition.clone())?;
                }
            }
            // These are constants.
            LogicalPlan::TableScan(_) | LogicalPlan::Values(_) | LogicalPlan::EmptyRelation(_) => {}
            LogicalPlan::RecursiveQuery(_) => bail!(Unsupported, "it has a recursive query"),
            other => bail!(Unsupported, "it has the step {}", other.display()),
        }
        Ok(())
    }

    /// Runs a plan, and gives the values that each list of `keys` has in the wanted rows.
    async fn sets(
        &self,
        plan: &LogicalPlan,
        condition: Expr,
        keys: &[Vec<Expr>],
    ) -> Result<Vec<RowSet>> {
        let mut sets = keys
            .iter()
            .map(|list| RowSet::new(self.flow.precision, list.len()))
            .collect_vec();
        let all = keys.iter().flatten().cloned().chain([lit(true)]).collect();
        let mut batches =
            steps::evaluate(&self.flow.engine, filtered(plan, condition)?, all).await?;
        while let Some(batch) = batches.try_next().await? {
            let mut rest = batch.columns();
            for (set, list) in sets.iter_mut().zip(keys) {
                let (own, others) = rest.split_at(list.len());
                set.add(own, batch.num_rows())?;
                rest = others;
            }
        }
        Ok(sets)
    }

    /// The condition that `keys` have the values of a wanted row, if there is any such row.
    async fn settled(
        &self,
        plan: &LogicalPlan,
        condition: Expr,
        keys: Vec<Expr>,
    ) -> Result<Option<Expr>> {
        let set = self
            .sets(plan, condition, std::slice::from_ref(&keys))
            .await?
            .remove(0);
        Ok(set.condition(steps::typed(plan, keys)?))
    }

    /// The same rows and columns, with nothing below them to trace.
    async fn in_memory(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let schema = plan.schema().clone();
        let rows = steps::gather(&self.flow.engine, plan, columns(&schema)).await?;
        plans::named(scan_batches(rows.schema(), vec![rows])?, &schema)
    }

    /// Goes on with the input of a step that computes `exprs`, and with their subqueries.
    async fn below_expressions(
        &mut self,
        input: &LogicalPlan,
        condition: Expr,
        exprs: &[Expr],
    ) -> Result<()> {
        let subqueries = subqueries_in(exprs)?;
        if subqueries.is_empty() && size_of(&condition)? < MAX_CONDITION_PARTS {
            self.want(input, Some(condition));
            return Ok(());
        }
        for subquery in subqueries {
            self.subquery(input, condition.clone(), subquery).await?;
        }
        let keys = read_by(input, [&condition]);
        let rows = self.settled(input, condition, keys).await?;
        self.want(input, rows);
        Ok(())
    }

    /// Wants the rows of a subquery that the wanted rows around it have met.
    async fn subquery(&mut self, around: &LogicalPlan, condition: Expr, expr: Expr) -> Result<()> {
        let (plan, tested) = match &expr {
            Expr::ScalarSubquery(query) => (&query.subquery, None),
            Expr::Exists(exists) => (&exists.subquery.subquery, None),
            Expr::InSubquery(test) => (&test.subquery.subquery, Some(&test.expr)),
            _ => return Ok(()),
        };
        let rows = self.in_memory(filtered(around, condition)?).await?;
        let inner = relation(plan);
        let on = tested
            .zip(inner.columns.first())
            .map(|(value, column)| Expr::clone(value).eq(column.expr()));
        let pairs = correlation::join(relation(&rows), inner, JoinType::Inner, on)?;
        self.want(&pairs.plan, Some(lit(true)));
        Ok(())
    }

    /// All rows of a wanted group take part in it.
    async fn aggregate(&mut self, aggregate: &Aggregate, condition: Expr) -> Result<()> {
        let mut tests = Vec::new();
        for grouping in steps::groupings(aggregate)? {
            let groups = self
                .sets(&grouping.results, condition.clone(), &[grouping.outputs])
                .await?
                .remove(0);
            tests.extend(groups.condition(steps::typed(&aggregate.input, grouping.inputs)?));
        }
        self.want(&aggregate.input, tests.into_iter().reduce(Expr::or));
        Ok(())
    }

    /// Rows of one side that agree in all that the join and the condition read take part alike.
    async fn join(&mut self, join: &Join, condition: Expr) -> Result<()> {
        let pairs = join.on.iter().flat_map(|(left, right)| [left, right]);
        let read = pairs.chain(&join.filter).chain([&condition]).collect_vec();
        let (left_kind, right_kind) = steps::kinds_by_side(join.join_type)?;
        let mut sides = vec![(left_kind, &join.left)];
        sides.extend(right_kind.map(|kind| (kind, &join.right)));
        for sides in sides.chunk_by(|(one, _), (other, _)| one == other) {
            let plan = steps::rejoined(join.clone(), sides[0].0)?;
            let keys = sides
                .iter()
                .map(|(_, side)| read_by(side, read.iter().copied()))
                .collect_vec();
            let sets = self.sets(&plan, condition.clone(), &keys).await?;
            for (((_, side), keys), set) in sides.iter().zip(keys).zip(sets) {
                self.want(side, set.condition(steps::typed(side, keys)?));
            }
        }
        Ok(())
    }

    /// A row takes part if it is wanted, or lies in the frame of one that is. Then a wanted row
    /// lies in the mirror image of its own frame.
    async fn window(&mut self, plan: &LogicalPlan, window: &Window, condition: Expr) -> Result<()> {
        let own_columns = columns(window.input.schema());
        for call in &window.window_expr {
            let Expr::WindowFunction(call) = call.clone().unalias() else {
                bail!(Engine, "a window has no function");
            };
            let partition = call.params.partition_by.clone();
            let Some(in_partition) = self.settled(plan, condition.clone(), partition).await? else {
                return Ok(());
            };
            let narrowed = plans::over(plan, [filtered(&window.input, in_partition)?])?;
            let flag = when(condition.clone(), lit(1i64)).otherwise(lit(0i64))?;
            let flagged = [own_columns.clone(), vec![flag.alias("is_wanted")]].concat();
            // DataFusion fails on a window above another whose partition a filter has made constant.
            let mut rows =
                LogicalPlanBuilder::new(self.in_memory(project(narrowed, flagged)?).await?);
            let mut takes_part = ident("is_wanted").gt(lit(0i64));
            if let Some(frame) = mirrored_frame(&call) {
                let mut readers = WindowFunction::new(sum_udaf(), vec![ident("is_wanted")]);
                readers.params.partition_by = call.params.partition_by;
                readers.params.order_by = call.params.order_by;
                readers.params.window_frame = frame;
                rows = rows.window([Expr::from(readers).alias("readers")])?;
                takes_part = takes_part.or(ident("readers").gt(lit(0i64)));
            }
            let found = self
                .settled(&rows.build()?, takes_part, own_columns.clone())
                .await?;
            self.want(&window.input, found);
        }
        Ok(())
    }

    /// The array is gone from the result, so a copy of it goes along.
    async fn unnest(&mut self, plan: &LogicalPlan, unnest: &Unnest, condition: Expr) -> Result<()> {
        let input = &unnest.input;
        let arrays = unnest
            .exec_columns
            .iter()
            .cloned()
            .map(Expr::Column)
            .collect_vec();
        let name_of = |index| format!("array_{index}");
        let copies = arrays
            .iter()
            .enumerate()
            .map(|(index, array)| array.clone().alias(name_of(index)));
        let with_copies = project(
            LogicalPlan::clone(input),
            columns(input.schema()).into_iter().chain(copies).collect(),
        )?;
        let mut others = read_by(input, [&condition]);
        others.retain(|column| !arrays.contains(column));
        let keys = others
            .iter()
            .cloned()
            .chain((0..arrays.len()).map(|index| ident(name_of(index))));
        let items = plans::over(plan, [with_copies])?;
        let set = self
            .sets(&items, condition, &[keys.collect()])
            .await?
            .remove(0);
        self.want(
            input,
            set.condition(steps::typed(input, [others, arrays].concat())?),
        );
        Ok(())
    }
}

/// Where the rows lie that a call reads a row for. None if each reads only itself.
fn mirrored_frame(call: &WindowFunction) -> Option<WindowFrame> {
    use WindowFrameBound::{CurrentRow, Following, Preceding};
    let unbounded = || ScalarValue::UInt64(None);
    let mirror = |bound: &WindowFrameBound| match bound {
        Preceding(size) => Following(size.clone()),
        CurrentRow => CurrentRow,
        Following(size) => Preceding(size.clone()),
    };
    let offset = call.params.args.get(1).and_then(Expr::as_literal);
    let offset = offset
        .and_then(|offset| offset.to_string().parse::<i64>().ok())
        .unwrap_or(1);
    let rows_ahead = |rows: i64| {
        let size = rows.unsigned_abs().into();
        let bound = if rows < 0 {
            Preceding(size)
        } else {
            Following(size)
        };
        WindowFrame::new_bounds(WindowFrameUnits::Rows, bound.clone(), bound)
    };
    let frame = &call.params.window_frame;
    Some(match call.fun.name() {
        "row_number" | "rank" | "dense_rank" if call.params.order_by.is_empty() => return None,
        "row_number" | "rank" | "dense_rank" => WindowFrame::new_bounds(
            WindowFrameUnits::Groups,
            Following(1u64.into()),
            Following(unbounded()),
        ),
        "percent_rank" | "cume_dist" | "ntile" => WindowFrame::new(None),
        "lag" => rows_ahead(offset),
        "lead" => rows_ahead(-offset),
        _ => WindowFrame::new_bounds(
            frame.units,
            mirror(&frame.end_bound),
            mirror(&frame.start_bound),
        ),
    })
}

/// A condition on the columns of `plan`, with one of `values` in place of each.
fn substituted(condition: Expr, plan: &LogicalPlan, values: Vec<Expr>) -> Result<Expr> {
    let known: HashMap<PlanColumn, Expr> =
        plan.schema().columns().into_iter().zip(values).collect();
    let replaced = condition.transform_up(|part| {
        match part.try_as_col().and_then(|column| known.get(column)) {
            Some(value) => Ok(Transformed::yes(value.clone())),
            None => Ok(Transformed::no(part)),
        }
    })?;
    Ok(replaced.data)
}

/// The columns of a plan that any of `exprs` reads.
fn read_by<'e>(plan: &LogicalPlan, exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<Expr> {
    let ids: HashSet<_> = exprs.into_iter().flat_map(columns_read_by).collect();
    let all = plan.schema().columns().into_iter();
    all.filter(|column| ids.contains(&column.name))
        .map(Expr::Column)
        .collect()
}

fn subqueries_in(exprs: &[Expr]) -> Result<Vec<Expr>> {
    let mut found = Vec::new();
    for expr in exprs.iter().filter(|expr| has_subquery(expr)) {
        expr.apply(|part| {
            if matches!(
                part,
                Expr::ScalarSubquery(_) | Expr::Exists(_) | Expr::InSubquery(_)
            ) {
                found.push(part.clone());
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
    }
    Ok(found)
}

fn size_of(expr: &Expr) -> Result<usize> {
    let mut size = 0;
    expr.apply(|_| {
        size += 1;
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(size)
}

/// A plan whose columns already have ids, as a relation.
fn relation(plan: &LogicalPlan) -> Relation {
    let column_of = |field: &FieldRef| Column {
        id: field.name().clone(),
        ..Column::new("", field.data_type().clone())
    };
    Relation {
        plan: plan.clone(),
        columns: plan.schema().fields().iter().map(column_of).collect(),
        delivery: Delivery::Batch,
    }
}
