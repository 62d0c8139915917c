//! From some rows of a plan's leaves up to its result, noting the step that loses each.
//!
//! The rows that are followed lie in memory, each with a tag that says which source row it comes
//! from. Each step is run on them alone, unless it needs the other rows too.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch, RecordBatchOptions, UInt32Array};
use datafusion::arrow::compute::{concat_batches, take};
use datafusion::arrow::datatypes::UInt32Type;
use datafusion::logical_expr::{Distinct, Expr, Join, JoinType, LogicalPlan, ident, lit};
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use itertools::Itertools;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::plan::projection::{columns, project};
use lakeloom_sql::plan::scan::scan_batches;
use lakeloom_sql::resolve::{Code, Mark};
use lakeloom_sql::value::Value;

use super::answer::PLACE;
use super::fingerprint::{Precision, RowSet};
use super::replayed::Replayed;
use super::steps;
use crate::bind::Leaf;
use crate::engine::{Engine, plans};

const TAG: &str = "tag";

/// Rows, each with the index of the source row that it comes from.
#[derive(Clone)]
pub(super) struct Tagged {
    pub rows: RecordBatch,
    pub tags: UInt32Array,
}

impl Tagged {
    /// The rows of a batch whose last column has the tags.
    pub(super) fn of(batch: &RecordBatch) -> Result<Self> {
        let last = batch.num_columns() - 1;
        Ok(Self {
            rows: batch.project(&(0..last).collect_vec())?,
            tags: batch.column(last).as_primitive::<UInt32Type>().clone(),
        })
    }

    pub(super) fn sources(&self) -> BTreeSet<u32> {
        self.tags.values().iter().copied().collect()
    }

    /// The rows of all parts, unless there is none.
    pub(super) fn united(parts: Vec<Self>) -> Result<Option<Self>> {
        let Some(first) = parts.iter().find(|part| !part.tags.is_empty()) else {
            return Ok(None);
        };
        let rows = concat_batches(&first.rows.schema(), parts.iter().map(|part| &part.rows))?;
        let tags = parts
            .iter()
            .flat_map(|part| part.tags.values())
            .copied()
            .collect();
        Ok(Some(Self { rows, tags }))
    }

    /// A plan of the rows under the names that `step` has for them, and then the tag.
    pub(super) fn as_plan(&self, step: &LogicalPlan) -> Result<LogicalPlan> {
        let tags: ArrayRef = Arc::new(self.tags.clone());
        let arrays = self
            .rows
            .columns()
            .iter()
            .cloned()
            .chain([tags])
            .enumerate();
        let batch = RecordBatch::try_from_iter_with_nullable(
            arrays.map(|(index, array)| (index.to_string(), array, true)),
        )?;
        let scan = scan_batches(batch.schema(), vec![batch])?;
        let names = step.schema().columns().into_iter().chain([TAG.into()]);
        let named = columns(scan.schema()).into_iter().zip(names);
        let named = named.map(|(value, name)| value.alias_qualified(name.relation, name.name));
        project(scan, named.collect())
    }

    /// The values of `exprs` for each row of a plan that has the tag.
    pub(super) async fn gather(
        engine: &Engine,
        plan: LogicalPlan,
        exprs: Vec<Expr>,
    ) -> Result<Self> {
        let exprs = exprs.into_iter().chain([ident(TAG)]).collect();
        Self::of(&steps::gather(engine, plan, exprs).await?)
    }

    /// The `outputs` of each row of a plan whose `keys` are one of these rows, with that row's tag.
    pub(super) async fn find_in(
        &self,
        engine: &Engine,
        precision: Precision,
        plan: &LogicalPlan,
        keys: Vec<Value>,
        outputs: Vec<Expr>,
    ) -> Result<Self> {
        let count = self.tags.len();
        let wanted = RowSet::of(precision, self.rows.columns(), count)?.condition(keys.clone());
        let width = outputs.len();
        let exprs = outputs
            .into_iter()
            .chain(keys.into_iter().map(|key| key.expr));
        let plan = steps::filtered(plan, wanted.unwrap_or(lit(false)))?;
        let found = steps::gather(engine, plan, exprs.collect()).await?;

        let own = precision
            .fingerprints(self.rows.columns(), count)?
            .into_iter();
        let tags_by_print = own
            .zip(self.tags.values().iter().copied())
            .unique()
            .into_group_map();
        let mut rows = Vec::new();
        let mut tags = Vec::new();
        for (row, print) in
            (0u32..).zip(precision.fingerprints(&found.columns()[width..], found.num_rows())?)
        {
            for tag in tags_by_print.get(&print).into_iter().flatten() {
                rows.push(row);
                tags.push(*tag);
            }
        }
        let found = found.project(&(0..width).collect_vec())?;
        let rows = UInt32Array::from(rows);
        let arrays = found
            .columns()
            .iter()
            .map(|column| take(column, &rows, None));
        let size = RecordBatchOptions::new().with_row_count(Some(tags.len()));
        let rows = RecordBatch::try_new_with_options(found.schema(), arrays.try_collect()?, &size)?;
        Ok(Self {
            rows,
            tags: tags.into(),
        })
    }

    /// The same rows with only the columns at these positions.
    pub(super) fn keep(&self, positions: &[usize]) -> Result<Self> {
        Ok(Self {
            rows: self.rows.project(positions)?,
            tags: self.tags.clone(),
        })
    }
}

/// The end of some source rows on one of their paths.
pub(super) struct Loss {
    pub sources: BTreeSet<u32>,
    pub reason: String,
    pub place: Span,
}

/// Follows rows through one flow.
pub(super) struct Follower<'a> {
    flow: &'a Replayed,
    /// The rows to follow, by the name of their input.
    inputs: &'a HashMap<String, Tagged>,
    /// The source rows that the flow has read, by the same names.
    pub read: HashMap<String, BTreeSet<u32>>,
    pub losses: Vec<Loss>,
}

impl<'a> Follower<'a> {
    pub(super) fn new(flow: &'a Replayed, inputs: &'a HashMap<String, Tagged>) -> Self {
        Self {
            flow,
            inputs,
            read: HashMap::new(),
            losses: Vec::new(),
        }
    }

    /// The rows of a step that come from those that are followed. `above` is the code that has made
    /// the steps above it.
    pub(super) fn follow<'f>(
        &'f mut self,
        plan: &'a LogicalPlan,
        above: Option<&'a Mark>,
    ) -> LocalBoxFuture<'f, Result<Option<Tagged>>> {
        async move {
            let flow = self.flow;
            if let Some(leaf) = flow.leaf_at(plan) {
                return self.enter(leaf).await;
            }
            let mark = flow.marks.iter().find(|mark| mark.plan == *plan).or(above);
            if let Some(inner) = flow.plan_behind(plan) {
                return self.follow(inner, mark).await;
            }
            let mut parts = Vec::new();
            for (side, input) in plan.inputs().into_iter().enumerate() {
                let Some(before) = self.follow(input, mark).await? else {
                    continue;
                };
                let after = self.pass(plan, side, &before).await?;
                let kept = after.iter().flat_map(Tagged::sources).collect();
                let sources = &before.sources() - &kept;
                if !sources.is_empty() {
                    let reason = self.reason(plan, side, mark);
                    let place = mark.map_or(&flow.flow.place, |mark| &mark.place).clone();
                    self.losses.push(Loss {
                        sources,
                        reason,
                        place,
                    });
                }
                parts.extend(after);
            }
            Tagged::united(parts)
        }
        .boxed_local()
    }

    /// The rows of a leaf that are followed. A file's row is known by its place, and a table's by
    /// its values.
    async fn enter(&mut self, leaf: &Leaf) -> Result<Option<Tagged>> {
        let Some(followed) = self.inputs.get(&leaf.name) else {
            return Ok(None);
        };
        let (plan, mut shown) = steps::shown(leaf);
        if shown.last().is_some_and(|(name, _)| name == PLACE) {
            shown.drain(..shown.len() - 1);
        }
        let mut positions = Vec::new();
        let mut keys = Vec::new();
        for (name, expr) in shown {
            if let Some((position, field)) = followed.rows.schema().column_with_name(&name) {
                positions.push(position);
                keys.push(Value::retyped(expr, field.data_type().clone()));
            }
        }
        let outputs = columns(leaf.rows.plan.schema());
        let followed = followed.keep(&positions)?;
        let found = followed
            .find_in(&self.flow.engine, Precision::Exact, plan, keys, outputs)
            .await?;
        self.read
            .entry(leaf.name.clone())
            .or_default()
            .extend(found.sources());
        Tagged::united(vec![found])
    }

    /// What a step makes of some rows of the input at `side`.
    async fn pass(&self, plan: &LogicalPlan, side: usize, rows: &Tagged) -> Result<Vec<Tagged>> {
        let Replayed {
            engine, precision, ..
        } = self.flow;
        let input = plan.inputs()[side];
        let own = rows.as_plan(input)?;
        let outputs = columns(plan.schema());
        let result = match plan {
            LogicalPlan::Projection(list) => {
                let values = list.expr.iter().map(|expr| expr.clone().unalias());
                Tagged::gather(engine, own, values.collect()).await?
            }
            LogicalPlan::Filter(_) | LogicalPlan::Unnest(_) => {
                Tagged::gather(engine, plans::over(plan, [own])?, outputs).await?
            }
            LogicalPlan::Join(join) => match joined(join, side, own)? {
                Some(pairs) => Tagged::gather(engine, pairs, outputs).await?,
                None => return Ok(Vec::new()),
            },
            LogicalPlan::Aggregate(aggregate) => {
                let mut groups = Vec::new();
                for grouping in steps::groupings(aggregate)? {
                    let keys = Tagged::gather(engine, own.clone(), grouping.inputs).await?;
                    let values = steps::typed(plan, grouping.outputs)?;
                    groups.push(
                        keys.find_in(
                            engine,
                            *precision,
                            &grouping.results,
                            values,
                            outputs.clone(),
                        )
                        .await?,
                    );
                }
                return Ok(groups);
            }
            LogicalPlan::Window(_) | LogicalPlan::Limit(_) => {
                let keys = steps::typed(plan, columns(input.schema()))?;
                rows.find_in(engine, *precision, plan, keys, outputs)
                    .await?
            }
            LogicalPlan::Union(_)
            | LogicalPlan::Sort(_)
            | LogicalPlan::SubqueryAlias(_)
            | LogicalPlan::Distinct(Distinct::All(_)) => rows.clone(),
            LogicalPlan::RecursiveQuery(_) => bail!(Unsupported, "it has a recursive query"),
            other => bail!(Unsupported, "it has the step {}", other.display()),
        };
        Ok(vec![result])
    }

    /// Why a step has no row for one of the input at `side`.
    fn reason(&self, plan: &LogicalPlan, side: usize, mark: Option<&Mark>) -> String {
        match (plan, mark.map(|mark| &mark.code)) {
            (LogicalPlan::Join(join), _) => {
                let other = self.names_below(plan.inputs()[1 - side]);
                match (join.join_type, side) {
                    (JoinType::LeftAnti, 0) => format!("an anti join found a partner in {other}"),
                    (JoinType::LeftAnti, _) => {
                        format!("it only serves to leave out rows of {other}")
                    }
                    _ => format!("the join found no partner in {other}"),
                }
            }
            (LogicalPlan::Limit(_), _) => "it is beyond the limit".into(),
            (LogicalPlan::Unnest(_), _) => "its array or map is empty or NULL".into(),
            (_, Some(Code::Rule(name))) => format!("it breaks the rule `{name}`"),
            (_, Some(Code::Watermark)) => "it came after the watermark had passed its time".into(),
            (_, Some(Code::Distinct)) => "it is a duplicate of an earlier row".into(),
            _ => "it does not pass the filter".into(),
        }
    }

    fn names_below(&self, plan: &LogicalPlan) -> String {
        let names = self.flow.inputs_below(plan);
        if names.is_empty() {
            return "its other side".into();
        }
        names.iter().join(" and ")
    }
}

/// The rows of a join in which `own` rows of one side take part, if any can.
fn joined(join: &Join, side: usize, own: LogicalPlan) -> Result<Option<LogicalPlan>> {
    let (left_kind, right_kind) = steps::kinds_by_side(join.join_type)?;
    let mut join = join.clone();
    if side == 0 {
        join.left = Arc::new(own);
        return steps::rejoined(join, left_kind).map(Some);
    }
    join.right = Arc::new(own);
    right_kind
        .map(|kind| steps::rejoined(join, kind))
        .transpose()
}
