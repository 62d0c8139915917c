//! A join of two streams. With `L` and `R` for the kept rows, and `l` and `r` for the new ones, a
//! batch has the pairs `l ⋈ (R + r)` and `L ⋈ r`.
//!
//! A kept row of an outer side also says whether it has had a partner. If it expires without one,
//! it is given with NULLs. A semi join keeps only the left rows that have had none.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::JoinType;
use datafusion::logical_expr::Expr;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::functions::operators::holds;
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::resolve::{JoinSide, StreamJoin};
use lakeloom_sql::value::Value;

use super::Batch;
use super::kept::KeptRows;
use crate::storage::progress::OperatorState;

/// One side of a join during a batch.
struct Side<'a> {
    definition: &'a JoinSide,
    /// The new rows that may find a partner.
    new: Relation,
    /// The other new rows.
    hopeless: Relation,
    /// The rows that earlier batches have kept.
    old: Relation,
    kept: KeptRows,
    /// The last column of the kept rows.
    has_partner: Column,
    watermark: Option<i64>,
}

impl Batch<'_> {
    /// The rows that this batch adds to the join with this `index` among the operators.
    pub(super) async fn join(
        &mut self,
        index: usize,
        join: &StreamJoin,
        states: [&mut OperatorState; 2],
    ) -> Result<Relation> {
        let [left_state, right_state] = states;
        let late_by = shared_watermark(join, left_state.watermark, right_state.watermark);
        let mut left = self.open_side(&join.left, left_state, late_by).await?;
        let mut right = self.open_side(&join.right, right_state, late_by).await?;
        let watermark = shared_watermark(join, left.watermark, right.watermark);
        let on = &join.on;

        let mut parts = Vec::new();
        if join.kind == JoinType::LeftSemi {
            parts.push(semi_join(left.new.clone(), &right.all()?, on)?);
            let found = left
                .kept
                .take(|rows| semi_join(rows, &right.new, on))
                .await?;
            parts.push(found.keep(&left.new.columns)?);
            let waiting = anti_join(left.new.clone(), &right.all()?, on)?;
            left.add(self.spool(waiting).await?, false).await?;
        } else {
            parts.push(left.new.clone().join(
                right.old.clone(),
                JoinType::Inner,
                Some(on.clone()),
            )?);
            parts.push(left.old.clone().join(
                right.new.clone(),
                JoinType::Inner,
                Some(on.clone()),
            )?);
            parts.push(left.new.clone().join(
                right.new.clone(),
                JoinType::Inner,
                Some(on.clone()),
            )?);
            self.keep_new_rows(&mut left, &right, on).await?;
        }
        self.keep_new_rows(&mut right, &left, on).await?;

        let pair = parts[0].columns.clone();
        for (mut side, state) in [(left, left_state), (right, right_state)] {
            let input = &side.definition.input;
            let expired = side.kept.take_expired(input, watermark).await?;
            if side.definition.is_outer {
                parts.push(with_nulls(
                    expired.filter(!side.has_partner.expr())?,
                    &pair,
                )?);
                parts.push(with_nulls(side.hopeless, &pair)?);
            }
            state.columns = side.kept.named_columns();
            self.store(side.kept, input, side.watermark, state);
        }
        if let Some(watermark) = watermark {
            let expiries = [&join.left, &join.right].map(|side| side.input.expiry.as_ref());
            let longest_wait = expiries
                .into_iter()
                .flatten()
                .fold(0, |wait, expiry| expiry.grace.max(wait));
            self.join_watermarks
                .insert(index, watermark.saturating_sub(longest_wait));
        }
        self.spool(parts.remove(0).union(parts)?).await
    }

    async fn open_side<'a>(
        &mut self,
        definition: &'a JoinSide,
        state: &OperatorState,
        late_by: Option<i64>,
    ) -> Result<Side<'a>> {
        let arrived = self
            .arrive(&definition.input, state.watermark, late_by)
            .await?;
        let rows = self.spool_in_order(arrived.rows).await?;
        let has_partner = Column::new("(has a partner)", DataType::Boolean);
        let shape = rows
            .clone()
            .extend([(has_partner.clone(), Value::literal(false))])?;
        let kept = KeptRows::by_name(self.engine, self.root, &shape, state).await?;
        Ok(Side {
            definition,
            old: kept.rows()?.keep(&rows.columns)?,
            new: rows.clone().filter(definition.filter.clone())?,
            hopeless: rows.filter(!holds(definition.filter.clone()))?,
            kept: kept.sorted_by(&definition.keys),
            has_partner,
            watermark: arrived.watermark,
        })
    }

    /// Keeps a side's new rows, and for an outer one notes which rows now have a partner.
    async fn keep_new_rows(&self, side: &mut Side<'_>, other: &Side<'_>, on: &Expr) -> Result<()> {
        let new = side.new.clone();
        if !side.definition.is_outer {
            return side.add(new, false).await;
        }
        let is_alone = !side.has_partner.expr();
        let found = side
            .kept
            .take(|rows| semi_join(rows.filter(is_alone)?, &other.new, on))
            .await?;
        let partners = other.all()?;
        let paired = found
            .keep(&new.columns)?
            .union([semi_join(new.clone(), &partners, on)?])?;
        side.add(self.spool(paired).await?, true).await?;
        side.add(self.spool(anti_join(new, &partners, on)?).await?, false)
            .await
    }
}

impl Side<'_> {
    /// The old rows and the new.
    fn all(&self) -> Result<Relation> {
        self.new
            .with_rows_of(self.old.clone().union([self.new.clone()])?.plan)
    }

    async fn add(&mut self, rows: Relation, has_partner: bool) -> Result<()> {
        let flag = (self.has_partner.clone(), Value::literal(has_partner));
        self.kept.add(rows.extend([flag])?).await
    }
}

/// The earlier of the two sides' watermarks. There is none until each that has one has seen a row.
pub(crate) fn shared_watermark(
    join: &StreamJoin,
    left: Option<i64>,
    right: Option<i64>,
) -> Option<i64> {
    let sides = [(&join.left, left), (&join.right, right)].into_iter();
    let watermarked = sides.filter(|(side, _)| side.input.watermark.is_some());
    watermarked.map(|(_, time)| time).min().flatten()
}

fn semi_join(rows: Relation, others: &Relation, on: &Expr) -> Result<Relation> {
    rows.join(others.clone(), JoinType::LeftSemi, Some(on.clone()))
}

fn anti_join(rows: Relation, others: &Relation, on: &Expr) -> Result<Relation> {
    rows.join(others.clone(), JoinType::LeftAnti, Some(on.clone()))
}

/// One side's rows in the columns of a `pair`, with NULL for the other side's.
fn with_nulls(rows: Relation, pair: &[Column]) -> Result<Relation> {
    let mut values = Vec::new();
    for column in pair {
        let is_own = rows.columns.iter().any(|own| own.id == column.id);
        let value = if is_own {
            column.value()
        } else {
            Value::null(&column.ty)
        };
        values.push(("", value));
    }
    rows.select(values)
}
