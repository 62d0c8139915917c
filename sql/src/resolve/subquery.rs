//! Subqueries inside expressions.
//!
//! DataFusion has EXISTS and IN only in filters, and there loses NULLs under NOT and OR.
//! So all but the plain cases are written with counts.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::{DataType, Int64Type};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::functions_aggregate::expr_fn::{array_agg, count, first_value};
use datafusion::logical_expr::{
    Expr as PlanExpr, LogicalPlan, LogicalPlanBuilder, Operator, expr_fn, lit,
};

use super::Resolver;
use super::expr::{Polarity, subexpressions};
use super::lookup::find;
use super::scope::Scope;
use crate::diagnostic::span::Span;
use crate::diagnostic::{self, Kind, Result, bail};
use crate::dialect::Dialect;
use crate::formula::Uncompared;
use crate::functions::{self, Args, operators};
use crate::plan::correlation;
use crate::plan::guard::guarded;
use crate::relation::{Column, Delivery, Relation};
use crate::syntax::ast::{BinaryOp, Call, Expr, ExprKind, LogicOp, Query, UnaryOp};
use crate::types;
use crate::value::{Value, balanced};

/// A value on the left of IN, and the subquery's column that it is compared with.
struct InPair {
    value: Value,
    item: Value,
}

impl Resolver<'_> {
    /// Resolves a query that can read the columns of `scope`.
    pub(super) fn subquery(&mut self, query: &Query, scope: &mut Scope) -> Result<Relation> {
        self.outer_scopes.push(std::mem::take(scope));
        let rows = self.carrying_nothing(|this| this.query(query));
        *scope = self.outer_scopes.pop().unwrap_or_default();
        let rows = rows?;
        if rows.delivery != Delivery::Batch {
            bail!(
                Invalid at query.span,
                "a subquery in an expression cannot read a stream; remove STREAM"
            );
        }
        Ok(rows)
    }

    /// Resolves an aggregate in a subquery that reads only the row around it, as in
    /// `HAVING EXISTS (... max(outer.x) ...)`. It belongs to the outer query. None for any other.
    pub(super) fn outer_aggregate(&mut self, call: &Call, scope: &Scope) -> Result<Option<Value>> {
        let Some(outer) = self.outer_scopes.last() else {
            return Ok(None);
        };
        if call.over.is_some() || !reads_outer_row(call, scope, outer)? {
            return Ok(None);
        }
        let mut outer = self.outer_scopes.pop().unwrap_or_default();
        let value = self.call(call, &mut outer);
        let value = value.and_then(|value| seen_from_inside(value, &outer));
        self.outer_scopes.push(outer);
        value.map(Some)
    }

    /// Resolves a subquery that stands for one value.
    pub(super) fn scalar_subquery(&mut self, query: &Query, scope: &mut Scope) -> Result<Value> {
        let rows = self.subquery(query, scope)?;
        let [column] = &rows.columns[..] else {
            let width = rows.columns.len();
            bail!(Invalid at query.span, "this subquery must have one column, not {width}")
        };
        let Value { expr, ty } = column.value();
        if rows.plan.max_rows().is_some_and(|most| most <= 1) {
            let only = expr_fn::scalar_subquery(Arc::new(rows.plan));
            return Ok(Value::new(only, ty));
        }
        let first = aggregate_of(rows.clone(), first_value(expr, Vec::new()))?;
        let args = [Value::new(first, ty.clone()), row_count(rows)?];
        let place = Uncompared(query.span.clone());
        Ok(Value::kernel_with("only_row", place, args, ty, only_row))
    }

    pub(super) fn exists(&mut self, query: &Query, scope: &mut Scope) -> Result<Value> {
        let rows = self.subquery(query, scope)?;
        Ok(Value::boolean(has_rows(rows)?))
    }

    /// Resolves `value IN (query)`. Where the standard gives NULL, because a NULL might be equal,
    /// Spark gives false for both IN and NOT IN.
    pub(super) fn in_query(
        &mut self,
        value: &Expr,
        query: &Query,
        polarity: Polarity,
        scope: &mut Scope,
    ) -> Result<Value> {
        let (rows, pairs) = self.in_operands(value, query, scope)?;
        // A join's condition cannot hold another join, so it looks the value up in an array.
        if let [pair] = &pairs[..]
            && scope.clause.name == "ON"
            && !correlation::is_correlated(&rows.plan)
        {
            return in_array(rows, pair, self.dialect);
        }
        let is_equal = all_equal(&pairs, scope, self.dialect)?;
        let has_equal = has_rows(rows.clone().filter(is_equal)?)?;
        if polarity == Polarity::Plain {
            return Ok(Value::boolean(has_equal));
        }
        let might_have_equal = might_have_equal(rows, &pairs, scope, self.dialect)?;
        Ok(Value::boolean(has_equal.or(might_have_equal)))
    }

    /// Resolves both sides of IN, and gives the subquery's rows and the pairs to compare.
    fn in_operands(
        &mut self,
        value: &Expr,
        query: &Query,
        scope: &mut Scope,
    ) -> Result<(Relation, Vec<InPair>)> {
        let rows = self.subquery(query, scope)?;
        let width = rows.columns.len();
        let is_row = |call: &Call| call.is_tuple() || (call.function.name == "struct" && width > 1);
        let values = match &*value.kind {
            ExprKind::Call(call) if is_row(call) => &call.args[..],
            _ => std::slice::from_ref(value),
        };
        if values.len() != width {
            let left = diagnostic::count(values.len() as u64, "value");
            bail!(Invalid at query.span, "IN has {left} on its left, and the subquery has {width}");
        }
        let mut pairs = Vec::new();
        for (value, item) in values.iter().zip(rows.values()) {
            let value = self.expr(value, scope)?;
            pairs.push(InPair { value, item });
        }
        Ok((rows, pairs))
    }

    /// Resolves a condition of WHERE, where NULL is as good as false, so that EXISTS and IN can be
    /// joins.
    pub(super) fn filter_condition(&mut self, expr: &Expr, scope: &mut Scope) -> Result<PlanExpr> {
        match &*expr.kind {
            ExprKind::Logic(LogicOp::And, operands) => {
                let mut conditions = Vec::new();
                for operand in operands {
                    conditions.push(self.filter_condition(operand, scope)?);
                }
                Ok(guarded(conditions, Operator::And))
            }
            ExprKind::Exists(query) => where_exists(self.subquery(query, scope)?),
            ExprKind::Unary(UnaryOp::Not, operand)
                if let ExprKind::Exists(query) = &*operand.kind =>
            {
                where_not_exists(self.subquery(query, scope)?)
            }
            ExprKind::InQuery(value, query) => {
                let (rows, pairs) = self.in_operands(value, query, scope)?;
                let is_equal = all_equal(&pairs, scope, self.dialect)?;
                where_exists(rows.filter(is_equal)?)
            }
            _ => Ok(self.boolean(expr, scope)?.expr),
        }
    }
}

/// Whether an aggregate's arguments name columns of `outer`. If so, they can name none of `inner`.
fn reads_outer_row(call: &Call, inner: &Scope, outer: &Scope) -> Result<bool> {
    let mut reads_inner = false;
    let mut reads_outer = false;
    for part in call.args.iter().flat_map(subexpressions) {
        let ExprKind::Name(parts) = &*part.kind else {
            continue;
        };
        let is_in = |scope: &Scope| !matches!(find(&scope.columns, parts, &part.span), Ok(None));
        if is_in(inner) {
            reads_inner = true;
        } else if is_in(outer) {
            reads_outer = true;
        }
    }
    if reads_inner && reads_outer {
        bail!(
            Invalid,
            "an aggregate reads either its own query's columns or those of the query around it"
        );
    }
    Ok(reads_outer)
}

/// A value of `scope`, as a subquery of it reads that.
pub(super) fn seen_from_inside(value: Value, scope: &Scope) -> Result<Value> {
    let to_outer_reference = |expr: PlanExpr| {
        let PlanExpr::Column(read) = &expr else {
            return Ok(Transformed::no(expr));
        };
        let mut columns = scope.readable_columns();
        let Some(column) = columns.find(|column| column.id == read.name) else {
            let message = "a generator's column before IN (subquery) is not supported";
            return Err(Kind::Unsupported.error(message).into());
        };
        Ok(Transformed::yes(column.outer_value().expr))
    };
    let expr = value.expr.transform_up(to_outer_reference)?.data;
    Ok(Value::new(expr, value.ty))
}

/// The kernel that passes on a subquery's first value, and fails if its count of rows is over 1.
fn only_row(Uncompared(place): &Uncompared<Span>, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let first_values = &columns[0];
    let row_counts = columns[1].as_primitive::<Int64Type>();
    if row_counts.iter().flatten().any(|rows| rows > 1) {
        bail!(Data at place, "this subquery stands for one value, but gave several rows");
    }
    Ok(first_values.clone())
}

/// IN, as a search of one array that holds the subquery's whole column.
fn in_array(rows: Relation, pair: &InPair, dialect: Dialect) -> Result<Value> {
    let (sides, ty) = Value::unify(vec![pair.value.clone(), pair.item.clone()], dialect)?;
    let value = sides[0].clone();
    let item = sides[1].clone();
    let items = Value::retyped(aggregate_of(rows, array_agg(item.expr))?, types::array(ty));
    let has_no_rows = items.is_null();
    let found = functions::array_contains(Args::new("IN", [items, value], dialect))?;
    Ok(Value::case([(has_no_rows, Value::literal(false))], found))
}

/// The test, inside the subquery, that its row equals the values of the row outside.
fn all_equal(pairs: &[InPair], scope: &Scope, dialect: Dialect) -> Result<PlanExpr> {
    let mut tests = Vec::new();
    for InPair { value, item } in pairs {
        let mut sides = vec![item.clone(), seen_from_inside(value.clone(), scope)?];
        // Unlike `=`, IN compares a text with a number as text.
        if let Ok((unified, _)) = Value::unify(sides.clone(), dialect) {
            sides = unified;
        }
        let item = sides[0].clone();
        let value = sides[1].clone();
        tests.push(operators::binary(item, BinaryOp::Equal, value, dialect)?.expr);
    }
    Ok(balanced(tests, Operator::And))
}

/// The test that the subquery has a row which might be equal, because of a NULL on either side.
fn might_have_equal(
    rows: Relation,
    pairs: &[InPair],
    scope: &Scope,
    dialect: Dialect,
) -> Result<PlanExpr> {
    // One pair needs no comparison of every row with every other.
    if let [InPair { value, item }] = pairs {
        let has_null_item = has_rows(rows.clone().filter(item.is_null())?)?;
        let null_meets_a_row = value.is_null().and(has_rows(rows)?);
        return Ok(has_null_item.or(null_meets_a_row));
    }
    let mut tests = Vec::new();
    for pair in pairs {
        let is_equal = all_equal(std::slice::from_ref(pair), scope, dialect)?;
        tests.push(is_equal.is_not_false());
    }
    has_rows(rows.filter(balanced(tests, Operator::And))?)
}

fn where_exists(rows: Relation) -> Result<PlanExpr> {
    if can_be_a_join(&rows.plan) {
        Ok(expr_fn::exists(Arc::new(rows.plan)))
    } else {
        has_rows(rows)
    }
}

fn where_not_exists(rows: Relation) -> Result<PlanExpr> {
    if can_be_a_join(&rows.plan) {
        Ok(expr_fn::not_exists(Arc::new(rows.plan)))
    } else {
        Ok(!has_rows(rows)?)
    }
}

/// Whether DataFusion makes a semi join or an anti join of a subquery. It does if that reads the
/// outer row only in its last filters.
fn can_be_a_join(mut step: &LogicalPlan) -> bool {
    loop {
        step = match step {
            LogicalPlan::Filter(filter) => &filter.input,
            LogicalPlan::Projection(list) if !step.contains_outer_reference() => &list.input,
            _ => return !correlation::is_correlated(step),
        };
    }
}

/// EXISTS, written with a count, so that it can stand anywhere.
fn has_rows(rows: Relation) -> Result<PlanExpr> {
    Ok(row_count(rows)?.expr.gt(lit(0i64)))
}

fn row_count(rows: Relation) -> Result<Value> {
    let row_count = aggregate_of(rows, count(lit(1)))?;
    Ok(Value::new(row_count, DataType::Int64))
}

/// A scalar subquery that computes one aggregate over all of `rows`.
fn aggregate_of(rows: Relation, aggregate: PlanExpr) -> Result<PlanExpr> {
    let id = Column::new("", DataType::Null).id;
    let no_keys = Vec::<PlanExpr>::new();
    let plan = LogicalPlanBuilder::new(rows.plan).aggregate(no_keys, [aggregate.alias(id)])?;
    Ok(expr_fn::scalar_subquery(Arc::new(plan.build()?)))
}
