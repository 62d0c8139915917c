//! The change of a join: first one side changes, and then the other.
//!
//! Except in a full join, there is a main side `M`, in which what becomes of a row depends on no
//! other row of that side. It is the left one, or the right one of a right join. With `O` for the
//! other side:
//!
//! ```text
//! Δ(M ⋈ O) = (M' ⋈ O' − M ⋈ O') + (M ⋈ O' − M ⋈ O)
//!          =       ΔM ⋈ O'       + (M ⋈ O' − M ⋈ O)
//! ```
//!
//! Only rows with equal keys meet, so each term reads only the rows of the keys that changed.

use datafusion::common::JoinType;
use datafusion::logical_expr::{Expr, Join, LogicalPlan};
use lakeloom_sql::diagnostic::Result;

use super::derive::Derived;
use super::keys::Keys;
use super::{Change, NetChange};
use crate::engine::Engine;
use crate::engine::plans::over;

/// The change of a join, from what is known of its two inputs.
pub(super) async fn change(
    engine: &Engine,
    join: &Join,
    left: &Derived,
    right: &Derived,
) -> Result<Change> {
    // Under NOT IN, one NULL has an effect on the rows of all keys.
    let key_pairs = if join.null_aware { &[][..] } else { &join.on };
    let (left_keys, right_keys) = key_pairs.iter().cloned().unzip();
    let (left, right) = futures::try_join!(
        JoinSide::new(engine, left, left_keys),
        JoinSide::new(engine, right, right_keys)
    )?;
    let sides = JoinSides::new(join, left, right);
    let main_changed = !sides.main.net.is_empty();
    let other_changed = !sides.other.net.is_empty();
    if join.join_type == JoinType::Full && (main_changed || other_changed) {
        return sides.full_join_change().await;
    }

    let mut terms = Vec::new();
    if main_changed {
        terms.push(sides.effect_of_main().await?);
    }
    if other_changed {
        terms.push(sides.effect_of_other().await?);
    }
    // The terms can hold a pair that never existed, which no later step must see.
    let change = Change::sum(terms, &join.schema)?;
    change.settled(engine, &join.schema).await
}

/// Whether the main side of this kind of join is the right one.
pub(super) fn is_mirrored(kind: JoinType) -> bool {
    use JoinType::{Right, RightAnti, RightMark, RightSemi};
    matches!(kind, Right | RightSemi | RightAnti | RightMark)
}

/// A join, with its inputs in the roles that the equations give them.
struct JoinSides<'a> {
    step: LogicalPlan,
    kind: JoinType,
    main: JoinSide<'a>,
    other: JoinSide<'a>,
}

impl<'a> JoinSides<'a> {
    fn new(join: &Join, left: JoinSide<'a>, right: JoinSide<'a>) -> Self {
        let mut sides = Self {
            step: LogicalPlan::Join(join.clone()),
            kind: join.join_type,
            main: left,
            other: right,
        };
        if is_mirrored(sides.kind) {
            std::mem::swap(&mut sides.main, &mut sides.other);
        }
        sides
    }

    /// The join `main ⋈ other` of any rows in the place of the two sides.
    fn join(&self, main: LogicalPlan, other: LogicalPlan) -> Result<LogicalPlan> {
        if is_mirrored(self.kind) {
            over(&self.step, [other, main])
        } else {
            over(&self.step, [main, other])
        }
    }

    /// The first term: the changed rows of the main side, with their partners as they are now.
    ///
    /// ```text
    /// ΔM ⋈ O'[K]    where K = keys(ΔM)
    /// ```
    async fn effect_of_main(&self) -> Result<Change> {
        let touched = Keys::of(&self.main.net, &self.main.keys)?;
        let partners = self.other.new_rows(&touched).await?;
        let change = self.main.net.to_plans()?;
        change.map(|rows| self.join(rows, partners.clone()))
    }

    /// The second term: what the change of the other side does to the main side as it was.
    ///
    /// ```text
    /// M[K] ⋈ ΔO                     in an inner join, where K = keys(ΔO)
    /// M[K] ⋈ O'[K] − M[K] ⋈ O[K]    in the others, where it matters whether a row has any partner
    /// ```
    async fn effect_of_other(&self) -> Result<Change> {
        let touched = Keys::of(&self.other.net, &self.other.keys)?;
        let partners = self.main.old_rows(&touched).await?;
        let change = if self.kind == JoinType::Inner {
            self.other.net.to_plans()?
        } else {
            let old = self.other.old_rows(&touched).await?;
            let new = self.other.new_rows(&touched).await?;
            Change::between(old, new)
        };
        change.map(|rows| self.join(partners.clone(), rows))
    }

    /// The change of a full join, which has no main side. The changed keys are joined as they were
    /// and as they are:
    ///
    /// ```text
    /// M'[K] ⋈ O'[K] − M[K] ⋈ O[K]    where K = keys(ΔM) ∪ keys(ΔO)
    /// ```
    async fn full_join_change(&self) -> Result<Change> {
        let Self { main, other, .. } = self;
        let touched = &Keys::of_all(&[(&main.net, &main.keys), (&other.net, &other.keys)])?;
        let old = self.join(
            main.old_rows(touched).await?,
            other.old_rows(touched).await?,
        )?;
        let new = self.join(
            main.new_rows(touched).await?,
            other.new_rows(touched).await?,
        )?;
        Ok(Change::between(old, new))
    }
}

/// One input of a join, with its change in memory.
struct JoinSide<'a> {
    engine: &'a Engine,
    rows: &'a Derived,
    net: NetChange,
    /// Its half of each equality in the join's condition.
    keys: Vec<Expr>,
}

impl<'a> JoinSide<'a> {
    async fn new(engine: &'a Engine, rows: &'a Derived, keys: Vec<Expr>) -> Result<Self> {
        Ok(Self {
            net: rows.change.clone().net(engine, rows.new.schema()).await?,
            engine,
            rows,
            keys,
        })
    }

    /// The rows `A[K]` that had these keys at the last refresh.
    async fn old_rows(&self, keys: &Keys) -> Result<LogicalPlan> {
        keys.select(self.engine, &self.rows.old, &self.keys).await
    }

    /// The rows `A'[K]` that have these keys now.
    async fn new_rows(&self, keys: &Keys) -> Result<LogicalPlan> {
        keys.select(self.engine, &self.rows.new, &self.keys).await
    }
}
