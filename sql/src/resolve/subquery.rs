//! Subqueries inside expressions.
//!
//! DataFusion has EXISTS and IN only in filters, and there loses NULLs under NOT and OR.
//! So all but the plain cases are written with counts.

use std::sync::Arc;

use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::{DataType, Int64Type};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::functions_aggregate::expr_fn::{array_agg, count, first_value};
use datafusion::logical_expr::{
    Expr as Plain, Filter, LogicalPlan, Operator, Projection, lit, {self as df},
};

use super::Resolver;
use super::scope::{Scope, find};
use crate::diagnostic::{Kind, Result, bail};
use crate::dialect::Dialect;
use crate::formula::Aside;
use crate::functions::{self, Args, operators};
use crate::plan::correlation;
use crate::plan::guard::guarded;
use crate::relation::{Column, Delivery, Relation};
use crate::syntax::ast::{BinaryOp, Call, Expr, ExprKind, LogicOp, Node, Query, UnaryOp};
use crate::types;
use crate::value::{Value, balanced};

/// Whether a condition stands under an odd number of NOTs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Polarity {
    Plain,
    Negated,
}

impl Polarity {
    pub(crate) fn opposite(self) -> Self {
        if self == Self::Plain {
            Self::Negated
        } else {
            Self::Plain
        }
    }
}

impl Resolver<'_> {
    pub(super) fn subquery(&mut self, query: &Query, scope: &mut Scope) -> Result<Relation> {
        self.outer.push(std::mem::take(scope));
        let rows = self.carrying_nothing(|this| this.query(query));
        *scope = self.outer.pop().unwrap_or_default();
        if rows
            .as_ref()
            .is_ok_and(|rows| rows.delivery != Delivery::Batch)
        {
            bail!(Invalid at query.span, "a subquery in an expression cannot read a stream; remove STREAM");
        }
        rows
    }

    /// An aggregate in a subquery that reads only the row around it, as in `HAVING EXISTS (... max(outer.x) ...)`,
    /// belongs to the query around it.
    pub(super) fn outer_aggregate(&mut self, call: &Call, scope: &Scope) -> Result<Option<Value>> {
        let Some(outer) = self.outer.last().filter(|_| call.over.is_none()) else {
            return Ok(None);
        };
        let mut reads_inside = false;
        let mut reads_outside = false;
        for node in call
            .args
            .iter()
            .flat_map(|arg| Node::Expr(arg).all_where(|node| matches!(node, Node::Expr(_))))
        {
            if let Node::Expr(expr) = node
                && let ExprKind::Name(parts) = &*expr.kind
            {
                let is_in =
                    |scope: &Scope| !matches!(find(&scope.columns, parts, &expr.span), Ok(None));
                reads_inside |= is_in(scope);
                reads_outside |= !is_in(scope) && is_in(outer);
            }
        }
        if reads_inside && reads_outside {
            bail!(
                Invalid,
                "an aggregate reads either its own query's columns or those of the query around it"
            );
        }
        let Some(mut outer) = self.outer.pop_if(|_| reads_outside) else {
            return Ok(None);
        };
        let value = self
            .call(call, &mut outer)
            .and_then(|value| seen_from_inside(value, &outer));
        self.outer.push(outer);
        value.map(Some)
    }

    fn one_column(&mut self, query: &Query, scope: &mut Scope) -> Result<(Relation, Value)> {
        let rows = self.subquery(query, scope)?;
        match &rows.values()[..] {
            [only] => Ok((rows, only.clone())),
            all => {
                bail!(Invalid at query.span, "this subquery must have one column, not {}", all.len())
            }
        }
    }

    pub(super) fn scalar_subquery(&mut self, query: &Query, scope: &mut Scope) -> Result<Value> {
        let (rows, value) = self.one_column(query, scope)?;
        if rows.plan.max_rows().is_some_and(|most| most <= 1) {
            return Ok(Value::new(
                df::scalar_subquery(Arc::new(rows.plan)),
                value.ty,
            ));
        }
        let first = Value::new(
            aggregate_of(rows.clone(), first_value(value.expr, Vec::new()))?,
            value.ty,
        );
        let args = [first.clone(), row_count(rows)?];
        Ok(Value::kernel_with(
            "only_row",
            Aside(query.span.clone()),
            args,
            first.ty,
            |Aside(place), columns| {
                if columns[1]
                    .as_primitive::<Int64Type>()
                    .iter()
                    .flatten()
                    .any(|rows| rows > 1)
                {
                    bail!(Data at place, "this subquery stands for one value, but gave several rows");
                }
                Ok(columns[0].clone())
            },
        ))
    }

    pub(super) fn exists(&mut self, query: &Query, scope: &mut Scope) -> Result<Value> {
        Ok(Value::boolean(any(self.subquery(query, scope)?)?))
    }

    /// Where the standard gives NULL, because a NULL might be equal, Spark gives false for both IN and NOT IN.
    pub(super) fn in_query(
        &mut self,
        value: &Expr,
        query: &Query,
        polarity: Polarity,
        scope: &mut Scope,
    ) -> Result<Value> {
        let (rows, pairs) = self.membership(value, query, scope)?;
        // A join's condition cannot hold another join, so it looks the value up in an array.
        if let [(value, item)] = &pairs[..]
            && scope.clause == "ON"
            && !correlation::is_correlated(&rows.plan)
        {
            let (sides, ty) = Value::unify(vec![value.clone(), item.clone()], self.dialect)?;
            let items = Value::retyped(
                aggregate_of(rows, array_agg(sides[1].expr.clone()))?,
                types::array(ty),
            );
            let found = functions::array_contains(Args::new(
                "IN",
                [items.clone(), sides[0].clone()],
                self.dialect,
            ))?;
            return Ok(Value::case(
                [(items.is_null(), Value::literal(false))],
                found,
            ));
        }
        let equal = any(rows
            .clone()
            .filter(all_equal(&pairs, scope, self.dialect)?)?)?;
        if polarity == Polarity::Plain {
            return Ok(Value::boolean(equal));
        }
        let might_be = pairs.iter().map(|pair| {
            Ok(all_equal(std::slice::from_ref(pair), scope, self.dialect)?.is_not_false())
        });
        let unknown = match &pairs[..] {
            // This needs no comparison of every row with every other.
            [(value, item)] => {
                any(rows.clone().filter(item.is_null())?)?.or(value.is_null().and(any(rows)?))
            }
            _ => any(rows.filter(balanced(might_be.collect::<Result<_>>()?, Operator::And))?)?,
        };
        Ok(Value::boolean(equal.or(unknown)))
    }

    /// The subquery, and each value on the left of IN with its column on the right.
    fn membership(
        &mut self,
        value: &Expr,
        query: &Query,
        scope: &mut Scope,
    ) -> Result<(Relation, Vec<(Value, Value)>)> {
        let rows = self.subquery(query, scope)?;
        let values = match &*value.kind {
            ExprKind::Call(call)
                if call.is_tuple()
                    || (call.function.name == "struct" && rows.columns.len() > 1) =>
            {
                &call.args[..]
            }
            _ => std::slice::from_ref(value),
        };
        if values.len() != rows.columns.len() {
            bail!(
                Invalid at query.span,
                "IN has {} on its left, and the subquery has {}",
                crate::diagnostic::count(values.len() as u64, "value"), rows.columns.len()
            );
        }
        let pairs = values
            .iter()
            .zip(rows.values())
            .map(|(value, item)| Ok((self.expr(value, scope)?, item)));
        let pairs = pairs.collect::<Result<_>>()?;
        Ok((rows, pairs))
    }

    /// A condition of WHERE, where NULL is as good as false, so that EXISTS and IN can be joins.
    pub(super) fn filter_condition(&mut self, expr: &Expr, scope: &mut Scope) -> Result<Plain> {
        Ok(match &*expr.kind {
            ExprKind::Logic(LogicOp::And, operands) => guarded(
                operands
                    .iter()
                    .map(|it| self.filter_condition(it, scope))
                    .collect::<Result<_>>()?,
                Operator::And,
            ),
            ExprKind::Exists(query) => has_rows(self.subquery(query, scope)?, true)?,
            ExprKind::Unary(UnaryOp::Not, operand)
                if let ExprKind::Exists(query) = &*operand.kind =>
            {
                has_rows(self.subquery(query, scope)?, false)?
            }
            ExprKind::InQuery(value, query) => {
                let (rows, pairs) = self.membership(value, query, scope)?;
                has_rows(rows.filter(all_equal(&pairs, scope, self.dialect)?)?, true)?
            }
            _ => self.boolean(expr, scope)?.expr,
        })
    }
}

/// DataFusion makes a semi join or an anti join of a subquery that reads the outer row only in its last filters.
fn has_rows(rows: Relation, wanted: bool) -> Result<Plain> {
    let mut step = &rows.plan;
    while let LogicalPlan::Filter(Filter { input, .. })
    | LogicalPlan::Projection(Projection { input, .. }) = step
        && (matches!(step, LogicalPlan::Filter(_)) || !step.contains_outer_reference())
    {
        step = input;
    }
    Ok(match (correlation::is_correlated(step), wanted) {
        (false, true) => df::exists(Arc::new(rows.plan)),
        (false, false) => df::not_exists(Arc::new(rows.plan)),
        (true, true) => any(rows)?,
        (true, false) => !any(rows)?,
    })
}

/// A value of `scope`, as a subquery of it reads that.
fn seen_from_inside(value: Value, scope: &Scope) -> Result<Value> {
    let computed = scope
        .aggregates
        .iter()
        .chain(&scope.windows)
        .map(|(column, _)| column);
    let from_outside = |expr: Plain| {
        let Plain::Column(id) = &expr else {
            return Ok(Transformed::no(expr));
        };
        let Some(column) = scope
            .columns
            .iter()
            .chain(computed.clone())
            .find(|column| column.id == id.name)
        else {
            return Err(Kind::Unsupported
                .error("a generator's column before IN (subquery) is not supported")
                .into());
        };
        Ok(Transformed::yes(column.outer_value().expr))
    };
    Ok(Value::new(
        value.expr.transform_up(from_outside)?.data,
        value.ty,
    ))
}

/// The test, inside the subquery, that its row equals the values of the row outside.
fn all_equal(pairs: &[(Value, Value)], scope: &Scope, dialect: Dialect) -> Result<Plain> {
    let mut tests = Vec::new();
    for (value, item) in pairs {
        // Unlike `=`, IN compares a text with a number as text.
        let sides = vec![item.clone(), seen_from_inside(value.clone(), scope)?];
        let sides = Value::unify(sides.clone(), dialect).map_or(sides, |(unified, _)| unified);
        tests.push(
            operators::binary(sides[0].clone(), BinaryOp::Equal, sides[1].clone(), dialect)?.expr,
        );
    }
    Ok(balanced(tests, Operator::And))
}

fn aggregate_of(rows: Relation, aggregate: Plain) -> Result<Plain> {
    let aggregated = df::LogicalPlanBuilder::new(rows.plan).aggregate(
        Vec::<Plain>::new(),
        [aggregate.alias(Column::new("", DataType::Null).id)],
    )?;
    Ok(df::scalar_subquery(Arc::new(aggregated.build()?)))
}

fn row_count(rows: Relation) -> Result<Value> {
    Ok(Value::new(
        aggregate_of(rows, count(lit(1)))?,
        DataType::Int64,
    ))
}

fn any(rows: Relation) -> Result<Plain> {
    Ok(row_count(rows)?.expr.gt(lit(0i64)))
}
