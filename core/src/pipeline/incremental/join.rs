//! The change of a join: first one side changes, and then the other.

use datafusion::common::JoinType;
use datafusion::logical_expr::{Expr, Join, LogicalPlan};
use lakeloom_sql::diagnostic::Result;

use super::derive::Derived;
use super::keys::Keys;
use super::plans::over;
use super::{Change, Net};
use crate::engine::Engine;

struct Side<'a> {
    engine: &'a Engine,
    rows: &'a Derived,
    net: Net,
    keys: Vec<Expr>,
}

impl<'a> Side<'a> {
    async fn new(engine: &'a Engine, rows: &'a Derived, keys: Vec<Expr>) -> Result<Self> {
        Ok(Self {
            net: rows.change.clone().net(engine, rows.new.schema()).await?,
            engine,
            rows,
            keys,
        })
    }

    fn changed(&self) -> (&Net, &[Expr]) {
        (&self.net, &self.keys)
    }

    async fn old(&self, touched: &Keys) -> Result<LogicalPlan> {
        touched
            .select(self.engine, &self.rows.old, &self.keys)
            .await
    }

    async fn now(&self, touched: &Keys) -> Result<LogicalPlan> {
        touched
            .select(self.engine, &self.rows.new, &self.keys)
            .await
    }
}

pub(super) async fn change(
    engine: &Engine,
    join: &Join,
    left: &Derived,
    right: &Derived,
) -> Result<Change> {
    use JoinType::{Full, Inner, Right, RightAnti, RightMark, RightSemi};
    // Under NOT IN, one NULL has an effect on the rows of all keys.
    let (left_keys, right_keys) = join.on.iter().filter(|_| !join.null_aware).cloned().unzip();
    let (left, right) = futures::try_join!(
        Side::new(engine, left, left_keys),
        Side::new(engine, right, right_keys)
    )?;
    // Except in a full join, what becomes of a row of the main side depends on no other row of that side.
    let is_mirrored = matches!(join.join_type, Right | RightSemi | RightAnti | RightMark);
    let (main, other) = if is_mirrored {
        (right, left)
    } else {
        (left, right)
    };
    let step = LogicalPlan::Join(join.clone());
    let joined = |main, other| {
        over(
            &step,
            if is_mirrored {
                [other, main]
            } else {
                [main, other]
            },
        )
    };

    let mut terms = Vec::new();
    if join.join_type == Full && !(main.net.is_empty() && other.net.is_empty()) {
        let touched = &Keys::of(&[main.changed(), other.changed()])?;
        let old = joined(main.old(touched).await?, other.old(touched).await?)?;
        return Ok(Change::between(
            old,
            joined(main.now(touched).await?, other.now(touched).await?)?,
        ));
    }
    if !main.net.is_empty() {
        let partners = other.now(&Keys::of(&[main.changed()])?).await?;
        terms.push(
            main.net
                .change()?
                .map(|rows| joined(rows, partners.clone()))?,
        );
    }
    if !other.net.is_empty() {
        let touched = &Keys::of(&[other.changed()])?;
        let partners = main.old(touched).await?;
        let change = match join.join_type {
            Inner => other.net.change()?,
            _ => Change::between(other.old(touched).await?, other.now(touched).await?),
        };
        terms.push(change.map(|rows| joined(partners.clone(), rows))?);
    }
    // The terms can hold a pair that never existed, which no later step must see.
    Change::sum(terms, &join.schema)?
        .settled(engine, &join.schema)
        .await
}
