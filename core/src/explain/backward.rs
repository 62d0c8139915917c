//! From some rows of a plan's result down to the rows of its leaves that have made them.
//!
//! The wanted rows of a step are a [`Goal`] on its columns. Most steps hand that down by rewriting
//! it. One that combines rows is run, to learn which of its input's rows take part.

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::datatypes::{FieldRef, UInt64Type};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{HashSet, ScalarValue};
use datafusion::functions_aggregate::sum::sum_udaf;
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::{
    Aggregate, Distinct, Expr, Join, JoinType, LogicalPlan, LogicalPlanBuilder, Unnest, Window,
    WindowFrame, WindowFrameBound, WindowFrameUnits, ident, lit, when,
};
use futures::TryStreamExt;
use itertools::{Itertools, izip};
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::plan::correlation::{self, columns_read_by, has_subquery};
use lakeloom_sql::plan::projection::{columns, project};
use lakeloom_sql::plan::scan::scan_batches;
use lakeloom_sql::relation::{Column, Delivery, Relation};

use super::fingerprint::RowSet;
use super::goal::Goal;
use super::replayed::Replayed;
use super::steps::{self, filtered};
use crate::bind::Leaf;
use crate::engine::plans;

/// The rows of a plan that meet a goal.
struct Wanted {
    plan: LogicalPlan,
    goal: Goal,
}

/// What has made some rows of a flow.
#[derive(Default)]
pub(super) struct Trace<'a> {
    /// The rows of each leaf that take part.
    pub sources: Vec<(&'a Leaf, RecordBatch)>,
    /// The goal's `result` for each wanted row that the flow really gives.
    pub made: HashSet<u64>,
}

pub(super) async fn trace(flow: &Replayed, goal: Goal) -> Result<Trace<'_>> {
    let mut tracer = Tracer {
        flow,
        pending: Vec::new(),
        found: Trace::default(),
    };
    tracer.want(&flow.rows.plan, Some(goal));
    while let Some(Wanted { plan, goal }) = tracer.pending.pop() {
        match flow.leaf_at(&plan) {
            Some(leaf) => tracer.read(leaf, goal).await?,
            None => tracer.hand_down(&plan, goal).await?,
        }
    }
    tracer.found.sources.reverse();
    Ok(tracer.found)
}

struct Tracer<'a> {
    flow: &'a Replayed,
    pending: Vec<Wanted>,
    found: Trace<'a>,
}

impl<'a> Tracer<'a> {
    /// Goes on with a plan, unless none of its rows is wanted.
    fn want(&mut self, plan: &LogicalPlan, goal: Option<impl Into<Goal>>) {
        if let Some(goal) = goal {
            self.pending.push(Wanted {
                plan: plan.clone(),
                goal: goal.into(),
            });
        }
    }

    /// The same for a plan that has the columns of `above` under other names.
    fn want_by_position(
        &mut self,
        plan: &LogicalPlan,
        above: &LogicalPlan,
        goal: Goal,
    ) -> Result<()> {
        let goal = goal.substituted(above, columns(plan.schema()))?;
        self.want(plan, Some(goal));
        Ok(())
    }

    fn note_made(&mut self, results: &ArrayRef) {
        let prints = results.as_primitive::<UInt64Type>();
        self.found.made.reserve(prints.len());
        self.found.made.extend(prints.iter().flatten());
    }

    /// Takes the wanted rows of a leaf.
    async fn read(&mut self, leaf: &'a Leaf, goal: Goal) -> Result<()> {
        let (plan, mut columns) = steps::shown(leaf);
        let shown = columns.len();
        columns.extend(goal.result.map(|result| ("result".to_owned(), result)));
        let wanted = filtered(plan, goal.condition)?;
        let mut rows = steps::gather_named(&self.flow.engine, wanted, columns).await?;
        if rows.num_columns() > shown {
            self.note_made(&rows.remove_column(shown));
        }
        if rows.num_rows() > 0 {
            self.found.sources.push((leaf, rows));
        }
        Ok(())
    }

    async fn hand_down(&mut self, plan: &LogicalPlan, mut goal: Goal) -> Result<()> {
        if let Some(inner) = self.flow.plan_behind(plan) {
            return self.want_by_position(inner, plan, goal);
        }
        match plan {
            LogicalPlan::Projection(list) => {
                let values = list.expr.iter().map(|expr| expr.clone().unalias());
                let goal = goal.substituted(plan, values.collect())?;
                self.below_expressions(&list.input, goal, &list.expr)
                    .await?;
            }
            LogicalPlan::Filter(filter) => {
                let own = [filter.predicate.clone()];
                goal.condition = filter.predicate.clone().and(goal.condition);
                self.below_expressions(&filter.input, goal, &own).await?;
            }
            LogicalPlan::Aggregate(aggregate) => self.aggregate(aggregate, goal).await?,
            LogicalPlan::Join(join) => self.join(join, goal).await?,
            LogicalPlan::Window(window) => self.window(plan, window, goal).await?,
            LogicalPlan::Unnest(unnest) => self.unnest(plan, unnest, goal).await?,
            LogicalPlan::Limit(limit) => {
                let rows = self.settled(plan, goal, columns(plan.schema())).await?;
                self.want(&limit.input, rows);
            }
            LogicalPlan::Union(_)
            | LogicalPlan::Sort(_)
            | LogicalPlan::SubqueryAlias(_)
            | LogicalPlan::Distinct(Distinct::All(_)) => {
                for input in plan.inputs() {
                    self.want_by_position(input, plan, goal.clone())?;
                }
            }
            _ => {
                if self.settled(plan, goal, Vec::new()).await?.is_some() {
                    check_is_constant(plan)?;
                }
            }
        }
        Ok(())
    }

    /// Runs a plan, and gives the values that each list of `keys` has in the wanted rows.
    async fn sets(
        &mut self,
        plan: &LogicalPlan,
        goal: Goal,
        keys: &[Vec<Expr>],
    ) -> Result<Vec<RowSet>> {
        let mut sets = keys
            .iter()
            .map(|list| RowSet::new(self.flow.precision, list.len()))
            .collect_vec();
        let has_result = goal.result.is_some();
        // Batches need a column, even if there is no key.
        let last = goal.result.unwrap_or(lit(true));
        let all = keys.iter().flatten().cloned().chain([last]).collect();
        let wanted = filtered(plan, goal.condition)?;
        let mut batches = steps::evaluate(&self.flow.engine, wanted, all).await?;
        while let Some(batch) = batches.try_next().await? {
            let mut rest = batch.columns();
            for (set, list) in sets.iter_mut().zip(keys) {
                let (own, others) = rest.split_at(list.len());
                set.add(own, batch.num_rows())?;
                rest = others;
            }
            if has_result {
                self.note_made(&rest[0]);
            }
        }
        Ok(sets)
    }

    /// The condition that `keys` have the values of a wanted row, if there is any such row.
    async fn settled(
        &mut self,
        plan: &LogicalPlan,
        goal: Goal,
        keys: Vec<Expr>,
    ) -> Result<Option<Expr>> {
        let mut sets = self.sets(plan, goal, std::slice::from_ref(&keys)).await?;
        Ok(sets.remove(0).condition(steps::typed(plan, keys)?))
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
        goal: Goal,
        exprs: &[Expr],
    ) -> Result<()> {
        let subqueries = subqueries_in(exprs)?;
        if subqueries.is_empty() && !goal.is_unwieldy()? {
            self.want(input, Some(goal));
            return Ok(());
        }
        for subquery in subqueries {
            self.subquery(input, goal.condition.clone(), subquery)
                .await?;
        }
        let keys = read_by(input, [&goal.condition]);
        let rows = self.settled(input, goal, keys).await?;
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
    async fn aggregate(&mut self, aggregate: &Aggregate, goal: Goal) -> Result<()> {
        let mut tests = Vec::new();
        for grouping in steps::groupings(aggregate)? {
            let groups = self
                .sets(&grouping.results, goal.clone(), &[grouping.outputs])
                .await?
                .remove(0);
            tests.extend(groups.condition(steps::typed(&aggregate.input, grouping.inputs)?));
        }
        self.want(&aggregate.input, tests.into_iter().reduce(Expr::or));
        Ok(())
    }

    /// Rows of one input that agree in all that the joins and the goal read take part alike.
    async fn join(&mut self, join: &Join, goal: Goal) -> Result<()> {
        let (left_kind, right_kind) = steps::kinds_by_side(join.join_type)?;
        let mut sides = vec![(left_kind, &*join.left)];
        sides.extend(right_kind.map(|kind| (kind, &*join.right)));
        for sides in sides.chunk_by(|(one, _), (other, _)| one == other) {
            let mut joined = Joined {
                inputs: Vec::new(),
                conditions: conditions_of(join).chain([&goal.condition]).collect(),
            };
            for (_, side) in sides {
                joined.take_apart(side, self.flow);
            }
            let Joined { inputs, conditions } = joined;
            let keys_of = |input: &&LogicalPlan| read_by(input, conditions.iter().copied());
            let keys = inputs.iter().map(keys_of).collect_vec();
            let plan = steps::rejoined(join.clone(), sides[0].0)?;
            let sets = self.sets(&plan, goal.clone(), &keys).await?;
            for (input, keys, set) in izip!(inputs, keys, sets) {
                self.want(input, set.condition(steps::typed(input, keys)?));
            }
        }
        Ok(())
    }

    /// A row takes part if it is wanted, or lies in the frame of one that is. Then a wanted row
    /// lies in the mirror image of its own frame.
    async fn window(&mut self, plan: &LogicalPlan, window: &Window, goal: Goal) -> Result<()> {
        let own_columns = columns(window.input.schema());
        for call in &window.window_expr {
            let Expr::WindowFunction(call) = call.clone().unalias() else {
                bail!(Engine, "a window has no function");
            };
            let partition = call.params.partition_by.clone();
            let Some(in_partition) = self.settled(plan, goal.clone(), partition).await? else {
                return Ok(());
            };
            let narrowed = plans::over(plan, [filtered(&window.input, in_partition)?])?;
            let flag = when(goal.condition.clone(), lit(1i64)).otherwise(lit(0i64))?;
            let flagged = [own_columns.clone(), vec![flag.alias("is_wanted")]].concat();
            let mut rows = LogicalPlanBuilder::new(project(narrowed, flagged)?);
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
                .settled(&rows.build()?, takes_part.into(), own_columns.clone())
                .await?;
            self.want(&window.input, found);
        }
        Ok(())
    }

    /// The array is gone from the result, so a copy of it goes along.
    async fn unnest(&mut self, plan: &LogicalPlan, unnest: &Unnest, goal: Goal) -> Result<()> {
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
        let mut others = read_by(input, [&goal.condition]);
        others.retain(|column| !arrays.contains(column));
        let keys = others
            .iter()
            .cloned()
            .chain((0..arrays.len()).map(|index| ident(name_of(index))));
        let items = plans::over(plan, [with_copies])?;
        let set = self.sets(&items, goal, &[keys.collect()]).await?.remove(0);
        self.want(
            input,
            set.condition(steps::typed(input, [others, arrays].concat())?),
        );
        Ok(())
    }
}

/// The inputs of some joins, which one run of the topmost serves.
struct Joined<'p> {
    inputs: Vec<&'p LogicalPlan>,
    conditions: Vec<&'p Expr>,
}

impl<'p> Joined<'p> {
    /// Adds a plan, or its inputs if it is an inner join.
    fn take_apart(&mut self, plan: &'p LogicalPlan, flow: &Replayed) {
        if let LogicalPlan::Join(join) = plan
            && join.join_type == JoinType::Inner
            && flow.leaf_at(plan).is_none()
        {
            self.conditions.extend(conditions_of(join));
            self.take_apart(&join.left, flow);
            self.take_apart(&join.right, flow);
        } else {
            self.inputs.push(plan);
        }
    }
}

fn conditions_of(join: &Join) -> impl Iterator<Item = &Expr> {
    let keys = join.on.iter().flat_map(|(left, right)| [left, right]);
    keys.chain(&join.filter)
}

/// Fails unless a step's rows are constants, which have no sources to trace.
fn check_is_constant(step: &LogicalPlan) -> Result<()> {
    match step {
        LogicalPlan::TableScan(_) | LogicalPlan::Values(_) | LogicalPlan::EmptyRelation(_) => {
            Ok(())
        }
        LogicalPlan::RecursiveQuery(_) => bail!(Unsupported, "it has a recursive query"),
        other => bail!(Unsupported, "it has the step {}", other.display()),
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
