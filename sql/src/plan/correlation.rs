//! Turns a subquery that reads the row around it into a join, whatever it does with that row.
//!
//! The subquery is computed once for the *domain*: the distinct values of the outer columns that it reads. The domain
//! is joined in below the lowest step that needs it, and every step above then works within each of its rows.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{JoinType, NullEquality};
use datafusion::functions::core::expr_fn::coalesce;
use datafusion::functions_window::row_number::row_number;
use datafusion::logical_expr::expr::Exists;
use datafusion::logical_expr::{
    Distinct, Expr, ExprFunctionExt, FetchType, Join, Limit, LogicalPlan, LogicalPlanBuilder,
    Operator, SkipType, SortExpr, Union, binary_expr, lit,
};
use itertools::Itertools;

use crate::diagnostic::{Result, bail};
use crate::relation::{Column, Relation};
use crate::value::balanced;

/// A part of the subquery, with the domain's columns after its own.
struct Within {
    plan: LogicalPlan,
    keys: Vec<Column>,
}

struct Domain {
    /// The outer columns that the subquery reads.
    outer: Vec<Column>,
    values: Relation,
}

pub(crate) fn is_correlated(plan: &LogicalPlan) -> bool {
    !plan.all_out_ref_exprs().is_empty()
}

pub fn has_subquery(expr: &Expr) -> bool {
    let is_subquery = |part: &Expr| {
        Ok(matches!(
            part,
            Expr::ScalarSubquery(_) | Expr::Exists(_) | Expr::InSubquery(_)
        ))
    };
    expr.exists(is_subquery).unwrap_or(true)
}

pub(crate) fn has_correlated_subquery(expr: &Expr) -> bool {
    let is_one = |part: &Expr| {
        Ok(matches!(part, Expr::ScalarSubquery(inner) if is_correlated(&inner.subquery)))
    };
    expr.exists(is_one).unwrap_or(true)
}

/// The ids of the columns that an expression reads, by itself or in its subqueries.
pub(crate) fn columns_read_by(expr: &Expr) -> Vec<String> {
    let mut ids = Vec::new();
    let mut note = |part: &Expr| {
        match part {
            Expr::Column(column) => ids.push(column.name.clone()),
            Expr::ScalarSubquery(subquery) | Expr::Exists(Exists { subquery, .. }) => {
                for outer in &subquery.outer_ref_columns {
                    if let Expr::OuterReferenceColumn(_, column) = outer {
                        ids.push(column.name.clone());
                    }
                }
            }
            _ => {}
        }
        Ok(TreeNodeRecursion::Continue)
    };
    expr.apply(&mut note).ok();
    ids
}

/// Joins each of `rows` with the rows that the subquery gives for it. The result has the columns of both.
pub fn join(
    rows: Relation,
    subquery: Relation,
    kind: JoinType,
    on: Option<Expr>,
) -> Result<Relation> {
    join_within(rows.clone(), &rows, subquery, kind, on)
}

/// The domain comes from `start`, which are the rows before other subqueries were joined to them.
/// Taken from `rows`, each subquery would double the plan.
fn join_within(
    rows: Relation,
    start: &Relation,
    subquery: Relation,
    kind: JoinType,
    on: Option<Expr>,
) -> Result<Relation> {
    let read = subquery.plan.all_out_ref_exprs();
    let is_read = |column: &&Column| {
        read.iter()
            .any(|it| matches!(it, Expr::OuterReferenceColumn(_, id) if id.name == column.id))
    };
    let outer = rows.columns.iter().filter(is_read).cloned().collect_vec();
    if outer.is_empty() {
        return rows.join(subquery, kind, on);
    }
    let values = start.clone().keep(&outer)?.then(|plan| plan.distinct())?;
    let domain = Domain { outer, values };
    let Within { plan, keys } = domain.push_into(&subquery.plan)?;
    let on = on
        .into_iter()
        .fold(same_values(&domain.outer, &keys), Expr::and);
    let columns = [&rows.columns[..], &subquery.columns].concat();
    rows.join(Relation { plan, ..subquery }, kind, Some(on))?
        .keep(&columns)
}

/// Gives `rows` a hidden column for each correlated scalar subquery of `expr`, and makes `expr` read those.
pub(crate) fn join_scalars(
    mut rows: Relation,
    start: &Relation,
    expr: Expr,
) -> Result<(Relation, Expr)> {
    let replace = |part: Expr| match &part {
        Expr::ScalarSubquery(inner) if is_correlated(&inner.subquery) => {
            let (plan, field) = (
                LogicalPlan::clone(&inner.subquery),
                inner.subquery.schema().field(0),
            );
            let column = Column {
                id: field.name().clone(),
                hidden: true,
                ..Column::new("", field.data_type().clone())
            };
            let subquery = Relation {
                plan,
                columns: vec![column],
                delivery: rows.delivery,
            }
            .copy()?;
            let value = subquery.columns[0].expr();
            rows = join_within(rows.clone(), start, subquery, JoinType::Left, None)?;
            Ok(Transformed::yes(value))
        }
        _ => Ok(Transformed::no(part)),
    };
    let expr = expr.transform_up(replace)?.data;
    Ok((rows, expr))
}

fn same_values(left: &[Column], right: &[Column]) -> Expr {
    let tests = left
        .iter()
        .zip(right)
        .map(|(a, b)| a.value().same_as(b.value()));
    balanced(tests.collect(), Operator::And)
}

fn columns_of(plan: &LogicalPlan) -> Vec<Expr> {
    plan.schema()
        .columns()
        .into_iter()
        .map(Expr::Column)
        .collect()
}

impl Within {
    fn then(
        self,
        step: impl FnOnce(LogicalPlanBuilder) -> datafusion::error::Result<LogicalPlanBuilder>,
    ) -> Result<Self> {
        Ok(Self {
            plan: step(LogicalPlanBuilder::new(self.plan))?.build()?,
            ..self
        })
    }

    fn key_exprs(&self) -> Vec<Expr> {
        self.keys.iter().map(Column::expr).collect()
    }

    fn project(self, exprs: Vec<Expr>) -> Result<Self> {
        let all = [exprs, self.key_exprs()].concat();
        self.then(|plan| plan.project(all))
    }
}

impl Domain {
    fn copy(&self) -> Result<Within> {
        self.values.copy().map(|copy| Within {
            plan: copy.plan,
            keys: copy.columns,
        })
    }

    /// Reads the outer columns from the domain's.
    fn bind(&self, exprs: impl IntoIterator<Item = Expr>, within: &Within) -> Result<Vec<Expr>> {
        let replace = |part: Expr| match &part {
            Expr::OuterReferenceColumn(_, id)
                if let Some(at) = self.outer.iter().position(|it| it.id == id.name) =>
            {
                Ok(Transformed::yes(within.keys[at].expr()))
            }
            _ => Ok(Transformed::no(part)),
        };
        exprs
            .into_iter()
            .map(|expr| Ok(expr.transform_up(replace)?.data))
            .collect()
    }

    fn push_into(&self, plan: &LogicalPlan) -> Result<Within> {
        if !is_correlated(plan) {
            return self
                .copy()?
                .then(|domain| domain.cross_join(plan.clone()))?
                .project(columns_of(plan));
        }
        let within = match plan {
            LogicalPlan::Join(join) => self.push_into_join(join)?,
            LogicalPlan::Union(union) => self.push_into_union(union)?,
            LogicalPlan::Limit(limit) => self.push_into_limit(limit)?,
            _ if let [input] = plan.inputs()[..] => self.step(plan, self.push_into(input)?)?,
            _ => bail!(
                Unsupported,
                "a subquery uses the row around it in a way that is not supported"
            ),
        };
        within.project(columns_of(plan))
    }

    fn step(&self, plan: &LogicalPlan, within: Within) -> Result<Within> {
        let (exprs, keys) = (self.bind(plan.expressions(), &within)?, within.key_exprs());
        match plan {
            LogicalPlan::Projection(_) => within.project(exprs),
            LogicalPlan::Filter(_) => {
                within.then(|plan| plan.filter(balanced(exprs, Operator::And)))
            }
            LogicalPlan::Sort(_) => Ok(within),
            LogicalPlan::Distinct(Distinct::All(_)) => within.then(|plan| plan.distinct()),
            LogicalPlan::Unnest(unnest) => within.then(|plan| {
                plan.unnest_columns_with_options(
                    unnest.exec_columns.clone(),
                    unnest.options.clone(),
                )
            }),
            LogicalPlan::Window(_) => {
                let partition = |mut part: Expr| {
                    if let Expr::WindowFunction(window) = &mut part {
                        window.params.partition_by.extend(keys.clone());
                    }
                    Ok(Transformed::yes(part))
                };
                let windows: Vec<_> = exprs
                    .into_iter()
                    .map(|it| it.transform_up(partition).map(|it| it.data))
                    .try_collect()?;
                within.then(|plan| plan.window(windows))
            }
            LogicalPlan::Aggregate(aggregate)
                if !aggregate
                    .group_expr
                    .iter()
                    .any(|it| matches!(it, Expr::GroupingSet(_))) =>
            {
                let (groups, calls) = exprs.split_at(aggregate.group_expr.len());
                let grouped =
                    within.then(|plan| plan.aggregate([groups, &keys].concat(), calls.to_vec()))?;
                if groups.is_empty() {
                    self.with_empty_groups(grouped, calls)
                } else {
                    Ok(grouped)
                }
            }
            _ => bail!(
                Unsupported,
                "a subquery uses the row around it in a way that is not supported"
            ),
        }
    }

    /// An aggregate without GROUP BY gives a row even if it has none, in which a count is 0.
    fn with_empty_groups(&self, grouped: Within, calls: &[Expr]) -> Result<Within> {
        let domain = self.copy()?;
        let (on, results) = (
            same_values(&domain.keys, &grouped.keys),
            columns_of(&grouped.plan).split_off(grouped.keys.len()),
        );
        let filled = calls
            .iter()
            .zip(results)
            .map(|(call, result)| match call.clone().unalias() {
                Expr::AggregateFunction(it) if it.func.name() == "count" => {
                    coalesce(vec![result.clone(), lit(0i64)]).alias(result.to_string())
                }
                _ => result,
            });
        domain
            .then(|plan| plan.join_on(grouped.plan, JoinType::Left, [on]))?
            .project(filled.collect())
    }

    fn push_into_join(&self, join: &Join) -> Result<Within> {
        let equal = if join.null_equality == NullEquality::NullEqualsNull {
            Operator::IsNotDistinctFrom
        } else {
            Operator::Eq
        };
        let tests = join
            .on
            .iter()
            .map(|(a, b)| binary_expr(a.clone(), equal, b.clone()))
            .chain(join.filter.clone());
        let left = self.push_into(&join.left)?;
        let mut tests = self.bind(tests, &left)?;
        let (right, keys) = match join.join_type {
            JoinType::Full => bail!(
                Unsupported,
                "a FULL JOIN cannot read the row around its subquery"
            ),
            kind if kind != JoinType::Right && !is_correlated(&join.right) => {
                (LogicalPlan::clone(&join.right), left.keys.clone())
            }
            kind => {
                let right = self.push_into(&join.right)?;
                tests.push(same_values(&left.keys, &right.keys));
                (
                    right.plan,
                    if kind == JoinType::Right {
                        right.keys
                    } else {
                        left.keys.clone()
                    },
                )
            }
        };
        Within { keys, ..left }
            .then(|plan| plan.join_on(right, join.join_type, [balanced(tests, Operator::And)]))
    }

    fn push_into_union(&self, union: &Union) -> Result<Within> {
        let keys = self.outer.iter().map(Column::copy).collect_vec();
        let part = |input: &Arc<LogicalPlan>| {
            let within = self.push_into(input)?;
            let renamed = within
                .keys
                .iter()
                .zip(&keys)
                .map(|(own, shared)| own.expr().alias(&shared.id));
            let all = columns_of(input).into_iter().chain(renamed).collect_vec();
            Ok(Arc::new(within.then(|plan| plan.project(all))?.plan))
        };
        let parts = union.inputs.iter().map(part).collect::<Result<_>>()?;
        Ok(Within {
            plan: LogicalPlan::Union(Union::try_new_with_loose_types(parts)?),
            keys,
        })
    }

    /// Numbers the rows for each row of the domain, below the projection that may drop what they are sorted by.
    fn push_into_limit(&self, limit: &Limit) -> Result<Within> {
        let (SkipType::Literal(skip), FetchType::Literal(fetch)) =
            (limit.get_skip_type()?, limit.get_fetch_type()?)
        else {
            bail!(Engine, "a limit is not a constant");
        };
        let (sorted, above) = match &*limit.input {
            above @ LogicalPlan::Projection(it) if matches!(*it.input, LogicalPlan::Sort(_)) => {
                (&*it.input, Some(above))
            }
            other => (other, None),
        };
        let order: Vec<SortExpr> = if let LogicalPlan::Sort(sort) = sorted {
            sort.expr.clone()
        } else {
            Vec::new()
        };
        let (within, number) = (self.push_into(sorted)?, Column::new("", DataType::UInt64));
        let numbering = row_number().partition_by(within.key_exprs());
        let numbering = if order.is_empty() {
            numbering
        } else {
            numbering.order_by(order)
        }
        .build()?
        .alias(&number.id);
        let wanted = number.expr().between(
            lit(skip as u64 + 1),
            lit(fetch.map_or(u64::MAX, |fetch| (skip + fetch) as u64)),
        );
        let within = within.then(|plan| plan.window([numbering])?.filter(wanted))?;
        above
            .into_iter()
            .try_fold(within, |within, projection| self.step(projection, within))
    }
}
