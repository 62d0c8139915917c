//! Rewrites each step of a correlated subquery to work for all rows of the domain at once.
//!
//! The domain's columns are the *keys*. They are carried up through every step, and a step that
//! looks at several rows, such as an aggregate or a limit, looks only at those with the same keys.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{JoinType, NullEquality};
use datafusion::functions::core::expr_fn::coalesce;
use datafusion::functions_window::row_number::row_number;
use datafusion::logical_expr::{
    Aggregate, Distinct, Expr, ExprFunctionExt, FetchType, Join, Limit, LogicalPlan,
    LogicalPlanBuilder, Operator, SkipType, Union, binary_expr, lit,
};
use itertools::Itertools;

use super::{is_correlated, is_count, outer_id, same_values};
use crate::diagnostic::{Error, Kind, Result, bail};
use crate::plan::projection::columns;
use crate::relation::{Column, Relation};
use crate::value::balanced;

/// The distinct values of the outer columns that a subquery reads.
pub(super) struct Domain {
    /// A row for each combination of values, under the ids of the outer columns.
    values: Relation,
}

/// A part of the subquery that no longer reads the row around it. It has the domain's columns
/// after its own.
pub(super) struct Decorrelated {
    pub(super) plan: LogicalPlan,
    /// The domain's columns, under the ids that they have in `plan`.
    pub(super) keys: Vec<Column>,
}

impl Domain {
    pub(super) fn of(rows: &Relation, outer: &[Column]) -> Result<Self> {
        let values = rows.clone().keep(outer)?.then(|plan| plan.distinct())?;
        Ok(Self { values })
    }

    /// The rows that `plan` gives for each row of the domain.
    pub(super) fn push_into(&self, plan: &LogicalPlan) -> Result<Decorrelated> {
        let pushed = match plan {
            _ if !is_correlated(plan) => self.copy()?.then(|keys| keys.cross_join(plan.clone()))?,
            LogicalPlan::Join(join) => self.push_into_join(join)?,
            LogicalPlan::Union(union) => self.push_into_union(union)?,
            LogicalPlan::Limit(limit) => self.push_into_limit(limit)?,
            _ if let [input] = plan.inputs()[..] => self.redo_step(plan, self.push_into(input)?)?,
            _ => return Err(unsupported_step()),
        };
        pushed.project(columns(plan.schema()))
    }

    /// The domain by itself, under new ids.
    fn copy(&self) -> Result<Decorrelated> {
        let copy = self.values.copy()?;
        Ok(Decorrelated {
            plan: copy.plan,
            keys: copy.columns,
        })
    }

    /// Makes `exprs` read the keys of `input` in place of the outer columns.
    fn bind(&self, exprs: Vec<Expr>, input: &Decorrelated) -> Result<Vec<Expr>> {
        let outer = &self.values.columns;
        let replace = |part: Expr| {
            if let Some(id) = outer_id(&part)
                && let Some(index) = outer.iter().position(|column| column.id == id)
            {
                return Ok(Transformed::yes(input.keys[index].expr()));
            }
            Ok(Transformed::no(part))
        };
        let bind_one = |expr: Expr| Ok(expr.transform_up(replace)?.data);
        exprs.into_iter().map(bind_one).collect()
    }

    /// Puts a step that has one input on top of the new form of that input.
    fn redo_step(&self, step: &LogicalPlan, input: Decorrelated) -> Result<Decorrelated> {
        let exprs = self.bind(step.expressions(), &input)?;
        match step {
            LogicalPlan::Projection(_) => input.project(exprs),
            LogicalPlan::Filter(_) => {
                input.then(|plan| plan.filter(balanced(exprs, Operator::And)))
            }
            LogicalPlan::Sort(_) => Ok(input),
            LogicalPlan::Distinct(Distinct::All(_)) => input.then(|plan| plan.distinct()),
            LogicalPlan::Unnest(unnest) => {
                let columns = unnest.exec_columns.clone();
                input.then(|plan| plan.unnest_columns_with_options(columns, unnest.options.clone()))
            }
            LogicalPlan::Window(_) => input.window(exprs),
            LogicalPlan::Aggregate(aggregate) if !has_grouping_sets(aggregate) => {
                let (groups, calls) = exprs.split_at(aggregate.group_expr.len());
                let grouped = input.aggregate(groups, calls)?;
                if groups.is_empty() {
                    self.with_empty_groups(grouped, calls)
                } else {
                    Ok(grouped)
                }
            }
            _ => Err(unsupported_step()),
        }
    }

    /// Adds a row for each row of the domain that has no group. An aggregate without GROUP BY
    /// gives a row even if it has none, in which a count is 0.
    fn with_empty_groups(&self, grouped: Decorrelated, calls: &[Expr]) -> Result<Decorrelated> {
        let domain = self.copy()?;
        let on = same_values(&domain.keys, &grouped.keys);
        let results = columns(grouped.plan.schema()).split_off(grouped.keys.len());
        let joined = domain.then(|plan| plan.join_on(grouped.plan, JoinType::Left, [on]))?;
        let mut filled = Vec::new();
        for (call, result) in calls.iter().zip(results) {
            if is_count(call) {
                let name = result.to_string();
                filled.push(coalesce(vec![result, lit(0i64)]).alias(name));
            } else {
                filled.push(result);
            }
        }
        joined.project(filled)
    }

    /// The left side always gets the domain. The right side gets it too if it reads the outer row,
    /// or if its rows are kept without a partner.
    fn push_into_join(&self, join: &Join) -> Result<Decorrelated> {
        let kind = join.join_type;
        let mut left = self.push_into(&join.left)?;
        let mut conditions = self.bind(conditions_of(join), &left)?;
        if kind == JoinType::Full {
            bail!(
                Unsupported,
                "a FULL JOIN cannot read the row around its subquery"
            );
        }
        let right = if kind == JoinType::Right || is_correlated(&join.right) {
            let right = self.push_into(&join.right)?;
            conditions.push(same_values(&left.keys, &right.keys));
            if kind == JoinType::Right {
                left.keys = right.keys;
            }
            right.plan
        } else {
            LogicalPlan::clone(&join.right)
        };
        left.then(|plan| plan.join_on(right, kind, [balanced(conditions, Operator::And)]))
    }

    /// Each input gets the domain, and gives its keys the same ids.
    fn push_into_union(&self, union: &Union) -> Result<Decorrelated> {
        let keys = self.values.columns.iter().map(Column::copy).collect_vec();
        let mut inputs = Vec::new();
        for input in &union.inputs {
            let pushed = self.push_into(input)?;
            let mut exprs = columns(input.schema());
            for (own, shared) in pushed.keys.iter().zip(&keys) {
                exprs.push(own.expr().alias(&shared.id));
            }
            inputs.push(Arc::new(pushed.then(|plan| plan.project(exprs))?.plan));
        }
        let plan = LogicalPlan::Union(Union::try_new_with_loose_types(inputs)?);
        Ok(Decorrelated { plan, keys })
    }

    /// A limit holds for each row of the domain. It is applied below the projection that may drop
    /// what the rows are sorted by.
    fn push_into_limit(&self, limit: &Limit) -> Result<Decorrelated> {
        let skip = limit.get_skip_type()?;
        let fetch = limit.get_fetch_type()?;
        let (SkipType::Literal(skip), FetchType::Literal(fetch)) = (skip, fetch) else {
            bail!(Engine, "a limit is not a constant");
        };
        if let LogicalPlan::Projection(projection) = &*limit.input
            && matches!(*projection.input, LogicalPlan::Sort(_))
        {
            let limited = self.limit_for_each_key(&projection.input, skip, fetch)?;
            return self.redo_step(&limit.input, limited);
        }
        self.limit_for_each_key(&limit.input, skip, fetch)
    }

    /// Numbers the rows of `input` for each row of the domain, and keeps those within the limit.
    fn limit_for_each_key(
        &self,
        input: &LogicalPlan,
        skip: usize,
        fetch: Option<usize>,
    ) -> Result<Decorrelated> {
        let pushed = self.push_into(input)?;
        let number = Column::new("", DataType::UInt64);
        let mut numbering = row_number().partition_by(pushed.key_exprs());
        if let LogicalPlan::Sort(sort) = input
            && !sort.expr.is_empty()
        {
            numbering = numbering.order_by(sort.expr.clone());
        }
        let numbering = numbering.build()?.alias(&number.id);
        let first = skip as u64 + 1;
        let last = match fetch {
            Some(fetch) => (skip + fetch) as u64,
            None => u64::MAX,
        };
        let is_wanted = number.expr().between(lit(first), lit(last));
        pushed.then(|plan| plan.window([numbering])?.filter(is_wanted))
    }
}

impl Decorrelated {
    /// Adds a step that keeps the keys as they are.
    fn then(
        self,
        step: impl FnOnce(LogicalPlanBuilder) -> datafusion::error::Result<LogicalPlanBuilder>,
    ) -> Result<Self> {
        let plan = step(LogicalPlanBuilder::new(self.plan))?.build()?;
        Ok(Self { plan, ..self })
    }

    fn key_exprs(&self) -> Vec<Expr> {
        self.keys.iter().map(Column::expr).collect()
    }

    /// Projects `exprs`, and the keys after them.
    fn project(self, mut exprs: Vec<Expr>) -> Result<Self> {
        exprs.extend(self.key_exprs());
        self.then(|plan| plan.project(exprs))
    }

    /// Groups by the keys as well as by `groups`.
    fn aggregate(self, groups: &[Expr], calls: &[Expr]) -> Result<Self> {
        let groups = [groups, &self.key_exprs()].concat();
        self.then(|plan| plan.aggregate(groups, calls.to_vec()))
    }

    /// Computes window functions, each partitioned by the keys as well.
    fn window(self, functions: Vec<Expr>) -> Result<Self> {
        let partition_by_keys = |mut part: Expr| {
            if let Expr::WindowFunction(window) = &mut part {
                window.params.partition_by.extend(self.key_exprs());
            }
            Ok(Transformed::yes(part))
        };
        let mut partitioned = Vec::new();
        for function in functions {
            partitioned.push(function.transform_up(partition_by_keys)?.data);
        }
        self.then(|plan| plan.window(partitioned))
    }
}

/// All that a pair of rows must meet to be joined: the equalities of the keys, then the filter.
fn conditions_of(join: &Join) -> Vec<Expr> {
    let equal = match join.null_equality {
        NullEquality::NullEqualsNull => Operator::IsNotDistinctFrom,
        NullEquality::NullEqualsNothing => Operator::Eq,
    };
    let equality = |(left, right): &(Expr, Expr)| binary_expr(left.clone(), equal, right.clone());
    let equalities = join.on.iter().map(equality);
    equalities.chain(join.filter.clone()).collect()
}

fn has_grouping_sets(aggregate: &Aggregate) -> bool {
    let mut groups = aggregate.group_expr.iter();
    groups.any(|group| matches!(group, Expr::GroupingSet(_)))
}

fn unsupported_step() -> Error {
    Kind::Unsupported.error("a subquery uses the row around it in a way that is not supported")
}
