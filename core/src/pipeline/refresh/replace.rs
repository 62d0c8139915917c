//! The flows that replace a part of their table: the rows that meet a condition, or those of the
//! keys that arrive.

use datafusion::functions_aggregate::expr_fn::max;
use datafusion::logical_expr::Expr;
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::value::Value;

use super::job::Job;
use crate::pipeline::graph::{PreparedFlow, Replacement};
use crate::storage::table::StoredRows;

impl Job<'_> {
    pub(super) async fn replace(
        &mut self,
        flow: &PreparedFlow,
        replacement: &Replacement,
    ) -> Result<()> {
        match replacement {
            Replacement::Where(condition) => {
                let old = self.stored_as(&flow.unchecked)?.filter(condition.clone())?;
                self.delete(&old).await?;
                self.append(flow, &flow.rows.plan).await
            }
            Replacement::Using { keys, sequence } => self.replace_keys(flow, keys, *sequence).await,
        }
    }

    /// Each key that has new rows keeps those, old or new, that have its highest sequence. `keys`
    /// and `sequence` are positions of columns.
    async fn replace_keys(
        &mut self,
        flow: &PreparedFlow,
        keys: &[usize],
        sequence: usize,
    ) -> Result<()> {
        let new = flow.engine.computed(&flow.rows).await?;
        let sequence = new.columns[sequence].clone();
        let unordered = new
            .clone()
            .filter(sequence.value().is_null())?
            .select([("", Value::literal(true))])?;
        if !self.engine.scalar(&unordered.plan).await?.is_null() {
            bail!(Data at flow.flow.place, "a row's `{}` is NULL, so it has no place in the sequence", sequence.name);
        }
        let keys = keys
            .iter()
            .map(|position| new.columns[*position].clone())
            .collect_vec();
        let old = self
            .stored_as(&new)?
            .semi_join(&keys, new.clone().keep(&keys)?)?;
        let old = self.engine.computed(&old).await?;

        let rank = sequence.value().key();
        let rank = (Column::new("", rank.ty.clone()), rank);
        let ranked_keys = [&keys[..], std::slice::from_ref(&rank.0)].concat();
        let ranked_old = old.clone().extend([rank.clone()])?;
        let ranked_new = new.clone().extend([rank])?;
        let all = ranked_old
            .clone()
            .keep(&ranked_keys)?
            .union([ranked_new.clone().keep(&ranked_keys)?])?;
        let mut groups: Vec<Expr> = all.columns.iter().map(Column::expr).collect();
        let highest = groups.pop().map(max);
        let winners = Relation::of(all.then(|plan| plan.aggregate(groups, highest))?.plan)?;
        let winners = self.engine.computed(&winners).await?;

        self.delete(
            &ranked_old
                .anti_join(&ranked_keys, winners.clone())?
                .keep(&old.columns)?,
        )
        .await?;
        let added = ranked_new
            .semi_join(&ranked_keys, winners)?
            .keep(&new.columns)?;
        self.append(flow, &added.plan).await
    }

    /// The table's rows under the ids that a flow's `rows` have, with their addresses last.
    fn stored_as(&self, rows: &Relation) -> Result<Relation> {
        let stored = self.transaction.rows_with_addresses()?;
        let address = stored.columns.last().cloned();
        let columns = rows.visible().cloned().chain(address);
        let values = stored.values();
        stored.project(columns.zip(values))
    }

    async fn delete(&mut self, rows: &Relation) -> Result<()> {
        let mut batches = self.ordered_engine.run(&rows.plan).await?;
        while let Some(batch) = batches.try_next().await? {
            self.transaction.delete(&StoredRows::of(&batch)?).await?;
            self.report.rows_deleted += batch.num_rows() as u64;
        }
        Ok(())
    }
}
