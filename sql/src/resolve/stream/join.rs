//! A join of two streams, and how long each side's rows must be kept for the other's.

use datafusion::common::JoinType;
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{BinaryExpr, Expr as PlanExpr, Operator as PlanOperator, lit};

use super::{Arrivals, Deadline, Operator, Watermark};
use crate::diagnostic::{Kind, Result, bail};
use crate::plan::position;
use crate::relation::{Column, Relation};
use crate::resolve::Resolver;
use crate::resolve::columns::{as_column, reads_only};
use crate::resolve::time_window::names_a_column;
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, LogicOp};
use crate::types;

/// What Spark adds to a bound that includes its end, in microseconds.
const INCLUDED_END: i64 = 1000;

/// A join whose slot gets each of its rows once, in the batch in which that becomes known.
#[derive(Clone)]
pub struct StreamJoin {
    pub kind: JoinType,
    pub on: PlanExpr,
    pub left: JoinSide,
    pub right: JoinSide,
}

/// One of the two streams.
#[derive(Clone)]
pub struct JoinSide {
    pub input: Arrivals,
    /// The part of the condition that reads only this side. A row that fails it has no partner.
    pub filter: PlanExpr,
    /// Its columns that must equal one of the other side's.
    pub keys: Vec<Column>,
    /// Whether a row without a partner is part of the result.
    pub is_outer: bool,
}

/// The fact that in each pair, one time is at most some `slack` after another.
pub(in crate::resolve) struct TimeBound {
    later: Column,
    earlier: Column,
    slack: i64,
    /// Whether the two are a key of the join.
    is_key: bool,
}

impl TimeBound {
    /// The bounds that two equal columns give each other.
    pub(in crate::resolve) fn of_key(one: &Column, other: &Column) -> [Self; 2] {
        [(one, other), (other, one)].map(|(later, earlier)| Self {
            later: later.clone(),
            earlier: earlier.clone(),
            slack: 0,
            is_key: true,
        })
    }
}

impl Resolver<'_> {
    /// Cuts the plan below a join of two streams.
    pub(in crate::resolve) fn join_streams(
        &mut self,
        left: Relation,
        right: Relation,
        kind: JoinType,
        on: PlanExpr,
        bounds: &[TimeBound],
    ) -> Result<Relation> {
        use JoinType::{Full, Left, LeftAnti, LeftSemi, Right};
        if kind == LeftAnti {
            bail!(
                Invalid,
                "an anti join of two streams never knows that a row has no partner"
            );
        }
        if position::is_read_by(&on) {
            bail!(
                Invalid,
                "the condition of a join of two streams cannot have random values"
            );
        }
        let mut result = left.clone().join(right.clone(), kind, Some(on.clone()))?;
        let left = self.join_side(left, kind, &on, bounds, matches!(kind, Left | Full))?;
        let right = self.join_side(right, kind, &on, bounds, matches!(kind, Right | Full))?;
        let waits_for_ever = |side: &JoinSide| side.input.expiry.is_none();
        let needs_bound = [&left, &right]
            .iter()
            .any(|side| side.is_outer && waits_for_ever(side));
        if needs_bound || (kind == LeftSemi && waits_for_ever(&left)) {
            let error = Kind::Invalid.error(
                "an outer or semi join of two streams needs watermarks, and a bound on their times",
            );
            return Err(error.help(
                "add to its condition, say: b.time BETWEEN a.time AND a.time + INTERVAL 1 HOUR",
            ));
        }
        for time in result
            .columns
            .iter_mut()
            .filter_map(|column| column.event_time.as_mut())
        {
            time.join = Some(self.effects.stateful.len());
        }
        self.cut_plan(
            Operator::Join(Box::new(StreamJoin {
                kind,
                on,
                left,
                right,
            })),
            &result,
        )
    }

    fn join_side(
        &self,
        rows: Relation,
        kind: JoinType,
        on: &PlanExpr,
        bounds: &[TimeBound],
        is_outer: bool,
    ) -> Result<JoinSide> {
        let is_own = |column: &Column| rows.columns.iter().any(|own| own.id == column.id);
        let is_useful = |bound: &&TimeBound| {
            let has_watermark = bound.later.event_time.is_some()
                || (bound.is_key && bound.earlier.event_time.is_some());
            has_watermark && is_own(&bound.earlier) && !is_own(&bound.later)
        };
        // As in Spark, a key goes first, and else the widest bound.
        let bound = bounds
            .iter()
            .filter(is_useful)
            .max_by_key(|bound| (bound.is_key, bound.slack));
        let expiry = bound.map(|bound| Deadline::of(&bound.earlier, bound.slack, self.dialect));

        let mut filters = Vec::new();
        let mut keys = Vec::new();
        for part in split_conjunction(on) {
            if reads_only(part, &rows.columns) {
                filters.push(part.clone());
            } else if let PlanExpr::BinaryExpr(BinaryExpr {
                left,
                op: PlanOperator::Eq,
                right,
            }) = part
            {
                let is_key = |column: &&Column| column.is(left) || column.is(right);
                keys.extend(rows.columns.iter().find(is_key).cloned());
            }
        }
        let watermark = match Watermark::of_groups(&rows.columns, &keys, self.dialect)? {
            Some(watermark) => Some(watermark),
            None => Watermark::of_rows(&rows.columns, self.dialect)?,
        };
        let input = Arrivals {
            signature: format!("Join({kind})"),
            watermark,
            expiry: expiry.transpose()?,
            rows,
        };
        let filter = conjunction(filters).unwrap_or(lit(true));
        Ok(JoinSide {
            input,
            filter,
            keys,
            is_outer,
        })
    }

    /// What a join's `condition` says of how far apart the times of a pair can be.
    pub(in crate::resolve) fn time_bounds(
        &mut self,
        condition: &Expr,
        columns: &[Column],
    ) -> Vec<TimeBound> {
        let mut at_most = |small: &Expr, large: &Expr, end: i64| {
            let (later, own_shift) = self.shifted_column(small, columns)?;
            let (earlier, shift) = self.shifted_column(large, columns)?;
            let slack = shift.saturating_sub(own_shift).saturating_add(end);
            Some(TimeBound {
                later,
                earlier,
                slack,
                is_key: false,
            })
        };
        match &*condition.kind {
            ExprKind::Logic(LogicOp::And, parts) => parts
                .iter()
                .flat_map(|part| self.time_bounds(part, columns))
                .collect(),
            ExprKind::Between { value, low, high } => {
                let bounds = [
                    at_most(low, value, INCLUDED_END),
                    at_most(value, high, INCLUDED_END),
                ];
                bounds.into_iter().flatten().collect()
            }
            ExprKind::Binary(left, op, right) => Vec::from_iter(match op {
                BinaryOp::Less => at_most(left, right, 0),
                BinaryOp::LessOrEqual => at_most(left, right, INCLUDED_END),
                BinaryOp::Greater => at_most(right, left, 0),
                BinaryOp::GreaterOrEqual => at_most(right, left, INCLUDED_END),
                BinaryOp::Equal => match at_most(left, right, 0) {
                    Some(bound) if bound.slack == 0 => {
                        return TimeBound::of_key(&bound.later, &bound.earlier).into();
                    }
                    _ => None,
                },
                _ => None,
            }),
            _ => Vec::new(),
        }
    }

    /// The column and the microseconds, if `expr` is a column plus or minus lengths of time.
    fn shifted_column(&mut self, expr: &Expr, columns: &[Column]) -> Option<(Column, i64)> {
        let (time, sign, length) = match &*expr.kind {
            ExprKind::Binary(time, BinaryOp::Subtract, length) => (time, -1, length),
            ExprKind::Binary(length, BinaryOp::Add, time) if !names_a_column(length) => {
                (time, 1, length)
            }
            ExprKind::Binary(time, BinaryOp::Add, length) => (time, 1, length),
            ExprKind::Name(_) | ExprKind::Field(..) => {
                let value = self.scalar(expr, columns, "ON").ok()?;
                let column = as_column(&value, columns)?;
                let is_time = types::is_timestamp(&column.ty) || column.event_time.is_some();
                return is_time.then(|| (column.clone(), 0));
            }
            _ => return None,
        };
        let (column, shift) = self.shifted_column(time, columns)?;
        if names_a_column(length) {
            return None;
        }
        let length = self.duration(length).ok()?;
        Some((column, shift.saturating_add(sign * length)))
    }
}
