//! Joins, and which of them a stream can take part in.

use datafusion::common::JoinType;
use datafusion::logical_expr::{Expr as PlanExpr, Operator, lit};
use itertools::Itertools;

use super::Resolver;
use super::columns::as_column;
use super::from::aliased;
use super::scope::Scope;
use super::stream::TimeBound;
use crate::diagnostic::{Kind, Result, bail};
use crate::name::same;
use crate::plan::{correlation, position};
use crate::relation::{Column, Delivery, Relation};
use crate::syntax::ast::{Alias, BinaryOp, Expr, Ident, JoinOn, Query};
use crate::value::{Value, balanced};

/// A key of USING or of a NATURAL join, as each side has it.
struct JoinKey {
    left: Column,
    right: Column,
}

impl Resolver<'_> {
    pub(super) fn join(
        &mut self,
        left: Relation,
        right: Relation,
        kind: JoinType,
        on: &JoinOn,
    ) -> Result<Relation> {
        let delivery = joined_delivery(left.delivery, right.delivery, kind)?;
        let joined = match on {
            JoinOn::Nothing => self.join_rows(left, right, kind, None, &[])?,
            JoinOn::Condition(condition) => {
                let on = self.join_condition(condition, &left, &right)?;
                let mut bounds = Vec::new();
                if are_streams(&left, &right) {
                    bounds =
                        self.time_bounds(condition, &[&left.columns[..], &right.columns].concat());
                }
                self.join_rows(left, right, kind, Some(on), &bounds)?
            }
            JoinOn::Using(names) => {
                let keys = named_keys(names, &left, &right)?;
                self.join_using(left, right, kind, &keys)?
            }
            JoinOn::Natural => {
                let keys = natural_keys(&left, &right);
                self.join_using(left, right, kind, &keys)?
            }
        };
        Ok(Relation { delivery, ..joined })
    }

    /// `bounds` are what the condition says of the times of two streams.
    fn join_rows(
        &mut self,
        left: Relation,
        right: Relation,
        kind: JoinType,
        on: Option<PlanExpr>,
        bounds: &[TimeBound],
    ) -> Result<Relation> {
        if are_streams(&left, &right) {
            return self.join_streams(left, right, kind, on.unwrap_or(lit(true)), bounds);
        }
        left.join(right, kind, on)
    }

    /// Joins `left` with a subquery that may read its columns.
    pub(super) fn lateral_join(
        &mut self,
        left: Relation,
        query: &Query,
        alias: Option<&Alias>,
        kind: JoinType,
        on: Option<&Expr>,
    ) -> Result<Relation> {
        let mut scope = Scope::new(&left.columns, "FROM");
        let mut right = self.subquery(query, &mut scope)?.qualified(&[]);
        if let Some(alias) = alias {
            right = aliased(right, alias)?;
        }
        let on = match on {
            Some(condition) => Some(self.join_condition(condition, &left, &right)?),
            None => None,
        };
        let is_random =
            position::matters_to(&right.plan)? || on.as_ref().is_some_and(position::is_read_by);
        if is_random && left.plan.max_rows().is_none_or(|rows| rows > 1) {
            bail!(
                Invalid at query.span,
                "a LATERAL join cannot have random values; compute them in the outer SELECT"
            );
        }
        correlation::join(left, right, kind, on)
    }

    /// Resolves the condition of ON, which sees the columns of both sides.
    pub(super) fn join_condition(
        &mut self,
        condition: &Expr,
        left: &Relation,
        right: &Relation,
    ) -> Result<PlanExpr> {
        let both = [&left.columns[..], &right.columns].concat();
        Ok(self.condition(condition, &both, "ON")?.expr)
    }

    /// Joins on equal keys. Each key appears once, in front. Both sides' own keys are hidden, and
    /// can still be named through their tables.
    fn join_using(
        &mut self,
        left: Relation,
        right: Relation,
        kind: JoinType,
        keys: &[JoinKey],
    ) -> Result<Relation> {
        let mut tests = Vec::new();
        for JoinKey { left, right } in keys {
            let both = [left.clone(), right.clone()];
            let is_equal = self.binary(left.value(), BinaryOp::Equal, right.value(), &both)?;
            tests.push(is_equal.expr);
        }
        let bounds = keys
            .iter()
            .flat_map(|key| TimeBound::of_key(&key.left, &key.right));
        let on = Some(balanced(tests, Operator::And));
        let joined = self.join_rows(left, right, kind, on, &bounds.collect_vec())?;

        let mut outputs = Vec::new();
        for key in keys {
            let value = self.merged_key(key, kind)?;
            let mut column = Column::new(&key.left.name, value.ty.clone());
            column.padded_length = key.left.padded_length;
            column.event_time = as_column(&value, &joined.columns).and_then(|side| side.event_time);
            outputs.push((column, value));
        }
        for column in &joined.columns {
            let is_this = |key: &JoinKey| key.left.id == column.id || key.right.id == column.id;
            let mut kept = column.clone();
            kept.hidden |= keys.iter().any(is_this);
            outputs.push((kept, column.value()));
        }
        joined.project(outputs)
    }

    /// A key's value in the joined row, from a side that is sure to have one.
    fn merged_key(&self, key: &JoinKey, kind: JoinType) -> Result<Value> {
        let left = key.left.value();
        let right = key.right.value();
        match kind {
            JoinType::Right => Ok(right),
            JoinType::Full => {
                let lacks_left = left.is_null();
                let (sides, _) = Value::unify(vec![left, right], self.dialect)?;
                let left = sides[0].clone();
                let right = sides[1].clone();
                Ok(Value::case([(lacks_left, right)], left))
            }
            _ => Ok(left),
        }
    }
}

fn named_keys(names: &[Ident], left: &Relation, right: &Relation) -> Result<Vec<JoinKey>> {
    let mut keys = Vec::new();
    for name in names {
        let left = left.column(name)?.clone();
        let right = right.column(name)?.clone();
        keys.push(JoinKey { left, right });
    }
    Ok(keys)
}

/// The keys of a NATURAL join. A name counts as often as both sides have it, and each time stands
/// for their first column of that name.
fn natural_keys(left: &Relation, right: &Relation) -> Vec<JoinKey> {
    let mut unmatched = right.visible().collect_vec();
    let mut keys = Vec::new();
    for name in left.visible().map(|column| &column.name) {
        if let Some(index) = unmatched.iter().position(|other| same(&other.name, name))
            && let Some(left) = left.find(name).cloned()
            && let Some(right) = right.find(name).cloned()
        {
            unmatched.remove(index);
            keys.push(JoinKey { left, right });
        }
    }
    keys
}

fn are_streams(left: &Relation, right: &Relation) -> bool {
    left.delivery == Delivery::Append && right.delivery == Delivery::Append
}

/// How the rows of a join arrive. A stream joins a table as it stands now, so the stream must be
/// the side whose rows are kept.
fn joined_delivery(left: Delivery, right: Delivery, kind: JoinType) -> Result<Delivery> {
    use Delivery::{Append, Batch, Complete};
    use JoinType::{Inner, Left, LeftAnti, LeftSemi, Right};
    match (left, right) {
        (Batch, Batch) => Ok(Batch),
        (Complete, Batch) | (Batch, Complete) => Ok(Complete),
        (Append, Batch) if matches!(kind, Inner | Left | LeftSemi | LeftAnti) => Ok(Append),
        (Batch, Append) if matches!(kind, Inner | Right) => Ok(Append),
        (Append, Batch) | (Batch, Append) => {
            let error = Kind::Invalid
                .error("this join keeps rows of the table, which every update would add again");
            Err(error.help("put the stream on the left of a LEFT JOIN, or use a materialized view"))
        }
        (Append, Append) => Ok(Append),
        _ => {
            let error = Kind::Invalid.error("an aggregate of a stream cannot be joined with another stream unless a watermark closes its groups");
            Err(error.help("remove STREAM from one side, or join the two in a materialized view"))
        }
    }
}
