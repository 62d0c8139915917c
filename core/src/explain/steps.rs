//! What both directions need to know of a plan's steps, and the small queries that they run.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::concat_batches;
use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::functions_aggregate::grouping::grouping;
use datafusion::logical_expr::utils::grouping_set_to_exprlist;
use datafusion::logical_expr::{
    Aggregate, Expr, ExprSchemable, Filter, GroupingSet, Join, JoinType, LogicalPlan, Operator,
    ident, lit,
};
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::formula::{Formula, Nature};
use lakeloom_sql::plan::projection::{columns, project};
use lakeloom_sql::plan::scan::{Batches, relabel};
use lakeloom_sql::types;
use lakeloom_sql::value::{Value, balanced};

use super::answer::PLACE;
use crate::bind::{Leaf, Origin};
use crate::engine::Engine;

/// One way in which an aggregate groups its rows. ROLLUP and its kin have several.
pub(super) struct Grouping {
    /// The keys, as its input has them.
    pub inputs: Vec<Expr>,
    /// The same, as its result has them.
    pub outputs: Vec<Expr>,
    /// The rows of the result that are of this grouping.
    pub results: LogicalPlan,
}

pub(super) fn groupings(aggregate: &Aggregate) -> Result<Vec<Grouping>> {
    let keys = grouping_set_to_exprlist(&aggregate.group_expr)?;
    let mut outputs = columns(&aggregate.schema);
    let grouping_of = |set: &[Expr], outputs: &[Expr], results| {
        let pairs = keys
            .iter()
            .zip(outputs)
            .filter(|(key, _)| set.contains(key));
        let (inputs, outputs) = pairs
            .map(|(key, output)| (Expr::clone(key).unalias(), output.clone()))
            .unzip();
        Grouping {
            inputs,
            outputs,
            results,
        }
    };
    let sets = match &aggregate.group_expr[..] {
        [Expr::GroupingSet(GroupingSet::GroupingSets(sets))] => sets,
        [Expr::GroupingSet(_)] => bail!(Engine, "ROLLUP or CUBE was not written out"),
        plain => {
            return Ok(vec![grouping_of(
                plain,
                &outputs,
                LogicalPlan::Aggregate(aggregate.clone()),
            )]);
        }
    };
    let flag = |index: usize| format!("is_left_out_{index}");
    let flags = keys
        .iter()
        .enumerate()
        .map(|(index, key)| grouping(Expr::clone(key)).alias(flag(index)));
    let calls = aggregate.aggr_expr.iter().cloned().chain(flags).collect();
    let flagged = Aggregate::try_new(aggregate.input.clone(), aggregate.group_expr.clone(), calls)?;
    let flagged = LogicalPlan::Aggregate(flagged);
    // Beside `grouping`, DataFusion takes away its own column after the keys, which nothing reads.
    let id = aggregate.schema.field(keys.len());
    outputs[keys.len()] = Value::null(id.data_type()).expr.alias(id.name());

    let mut all = Vec::new();
    for set in sets {
        let tests = keys
            .iter()
            .enumerate()
            .map(|(index, key)| ident(flag(index)).eq(lit(i32::from(!set.contains(key)))));
        let of_set = filtered(&flagged, balanced(tests.collect(), Operator::And))?;
        all.push(grouping_of(
            set,
            &outputs,
            project(of_set, outputs.clone())?,
        ));
    }
    Ok(all)
}

/// The same join of another kind, and perhaps of other inputs.
pub(super) fn rejoined(join: Join, kind: JoinType) -> Result<LogicalPlan> {
    let join = Join {
        join_type: kind,
        ..join
    };
    Ok(LogicalPlan::Join(join).recompute_schema()?)
}

/// The kinds of join that give just those rows of this kind in which a row of the left side takes
/// part, and of the right side. No row of an anti join's right side does.
pub(super) fn kinds_by_side(kind: JoinType) -> Result<(JoinType, Option<JoinType>)> {
    use JoinType::{Full, Inner, Left, LeftAnti, LeftSemi, Right};
    Ok(match kind {
        Inner => (Inner, Some(Inner)),
        Left => (Left, Some(Inner)),
        Right => (Inner, Some(Right)),
        Full => (Left, Some(Right)),
        LeftSemi => (LeftSemi, Some(Inner)),
        LeftAnti => (LeftAnti, None),
        other => bail!(Unsupported, "a {other} join cannot be traced"),
    })
}

/// The ids of the columns that come out differently each time: random values, and lists that an
/// aggregate has filled in the order of arrival.
pub(super) fn unsteady_columns(plan: &LogicalPlan) -> Result<HashSet<String>> {
    let mut steps = Vec::new();
    plan.apply(|step| {
        steps.push(step);
        Ok(TreeNodeRecursion::Continue)
    })?;
    let mut unsteady = HashSet::new();
    for step in steps.into_iter().rev() {
        let fields = step.schema().fields();
        let is_unsteady = |part: &Expr| {
            let is_random =
                Formula::of(part).is_some_and(|formula| formula.nature == Nature::Random);
            Ok(is_random
                || part
                    .try_as_col()
                    .is_some_and(|read| unsteady.contains(&read.name)))
        };
        let mut new = Vec::new();
        match step {
            LogicalPlan::Projection(list) => {
                for (expr, field) in list.expr.iter().zip(fields) {
                    if expr.exists(is_unsteady)? {
                        new.push(field);
                    }
                }
            }
            LogicalPlan::Aggregate(groups) => {
                let results = fields.iter().rev().take(groups.aggr_expr.len());
                new.extend(results.filter(|field| matches!(field.data_type(), DataType::List(_))));
            }
            _ => {}
        }
        unsteady.extend(new.into_iter().map(|field| field.name().clone()));
    }
    Ok(unsteady)
}

pub(super) fn filtered(plan: &LogicalPlan, condition: Expr) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Filter(Filter::try_new(
        condition,
        Arc::new(plan.clone()),
    )?))
}

/// Gives expressions over a plan their types.
pub(super) fn typed(plan: &LogicalPlan, exprs: Vec<Expr>) -> Result<Vec<Value>> {
    let with_type = |expr: Expr| {
        let ty = expr.get_type(plan.schema())?;
        Ok(Value::new(expr, ty))
    };
    exprs.into_iter().map(with_type).collect()
}

/// The values of `exprs` for each row of a plan.
pub(super) async fn evaluate(
    engine: &Engine,
    plan: LogicalPlan,
    exprs: Vec<Expr>,
) -> Result<Batches> {
    let named = exprs.into_iter().enumerate();
    let named = named.map(|(index, expr)| expr.alias(format!("traced_{index}")));
    engine.run(&project(plan, named.collect())?).await
}

/// The same in one batch, whose columns are named by their positions.
pub(super) async fn gather(
    engine: &Engine,
    plan: LogicalPlan,
    exprs: Vec<Expr>,
) -> Result<RecordBatch> {
    let values = typed(&plan, exprs.clone())?.into_iter().enumerate();
    let fields = types::fields(values.map(|(index, value)| (index.to_string(), value.ty)));
    let schema = Arc::new(Schema::new(fields));
    let mut batches = evaluate(engine, plan, exprs).await?;
    let mut all = Vec::new();
    let mut bytes = 0;
    while let Some(batch) = batches.try_next().await? {
        for column in batch.columns() {
            bytes += column.to_data().get_slice_memory_size()?;
        }
        if bytes > engine.memory() {
            let error = Kind::Limit.error("the rows that take part do not fit into the memory");
            return Err(error.help("ask about fewer rows, or raise `lakeloom.memory`"));
        }
        all.push(relabel(&schema, &batch)?);
    }
    Ok(concat_batches(&schema, &all)?)
}

/// The plan of a leaf's rows, and the name and value of each column that the user is shown.
pub(super) fn shown(leaf: &Leaf) -> (&LogicalPlan, Vec<(String, Expr)>) {
    let visible = leaf.rows.visible();
    let mut columns = visible
        .map(|column| (column.name.clone(), column.expr()))
        .collect_vec();
    let Origin::Files { placed, .. } = &leaf.origin else {
        return (&leaf.rows.plan, columns);
    };
    columns.extend(
        placed
            .columns
            .last()
            .map(|place| (PLACE.to_owned(), place.expr())),
    );
    (&placed.plan, columns)
}

/// The rows of a leaf that meet a condition, under their own names.
pub(crate) async fn rows_of(engine: &Engine, leaf: &Leaf, condition: Expr) -> Result<RecordBatch> {
    let (plan, columns) = shown(leaf);
    gather_named(engine, filtered(plan, condition)?, columns).await
}

/// The values of some columns for each row of a plan, under these names.
pub(super) async fn gather_named(
    engine: &Engine,
    plan: LogicalPlan,
    columns: Vec<(String, Expr)>,
) -> Result<RecordBatch> {
    let (names, exprs): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
    let rows = gather(engine, plan, exprs).await?;
    let types = rows
        .columns()
        .iter()
        .map(|column| column.data_type().clone());
    let schema = Schema::new(types::fields(names.into_iter().zip(types)));
    relabel(&Arc::new(schema), &rows)
}
