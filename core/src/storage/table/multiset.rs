//! Rows compared as bags: by value, with each copy counted.

use datafusion::arrow::array::{ArrayRef, BooleanArray, RecordBatch};
use datafusion::arrow::compute::filter_record_batch;
use datafusion::common::HashMap;
use datafusion::logical_expr::LogicalPlan;
use futures::{StreamExt, TryStreamExt};
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::kernels::nested;
use lakeloom_sql::plan::scan::Batches;
use xxhash_rust::xxh3::xxh3_128;

use crate::engine::Engine;

/// A digest that stands for a row. At 128 bits, two of a trillion rows share one with odds below 1 in 10^14.
pub(crate) type RowId = [u8; 16];

/// What a bag takes for each row, with the slack of its table.
const BYTES_PER_ROW: u64 = 48;

pub(crate) fn row_ids(columns: &[ArrayRef], rows: usize) -> Result<Vec<RowId>> {
    if columns.is_empty() {
        return Ok(vec![RowId::default(); rows]);
    }
    Ok(nested::comparable(columns)?
        .iter()
        .map(|row| xxh3_128(row.data()).to_le_bytes())
        .collect())
}

fn ids_of(batch: &RecordBatch) -> Result<Vec<RowId>> {
    row_ids(batch.columns(), batch.num_rows())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sign {
    Added = 1,
    Removed = -1,
}

/// For each row, how many more copies were added than removed. It has no entry for zero.
#[derive(Default)]
pub(crate) struct Multiset(HashMap<RowId, i64>);

impl Multiset {
    pub(crate) fn of(sign: Sign, batches: &[RecordBatch]) -> Result<Self> {
        let mut multiset = Self::default();
        batches
            .iter()
            .try_for_each(|batch| multiset.put(sign, batch))
            .map(|()| multiset)
    }

    pub(crate) fn put(&mut self, sign: Sign, batch: &RecordBatch) -> Result<()> {
        ids_of(batch).map(|ids| ids.into_iter().for_each(|id| self.count(id, sign as i64)))
    }

    fn count(&mut self, id: RowId, copies: i64) {
        let count = self.0.entry(id).or_default();
        *count += copies;
        if *count == 0 {
            self.0.remove(&id);
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn rows(&self) -> u64 {
        self.0.values().map(|count| count.unsigned_abs()).sum()
    }

    /// Takes out one copy for each row of `batch` that the bag has with this sign, and says which rows those are.
    pub(crate) fn take(&mut self, sign: Sign, batch: &RecordBatch) -> Result<BooleanArray> {
        let take = |id: RowId| {
            let is_held = self
                .0
                .get(&id)
                .is_some_and(|count| count.signum() == sign as i64);
            if is_held {
                self.count(id, -(sign as i64));
            }
            is_held
        };
        Ok(ids_of(batch)?
            .into_iter()
            .map(take)
            .collect::<Vec<_>>()
            .into())
    }

    pub(crate) fn take_rows(&mut self, sign: Sign, batch: &RecordBatch) -> Result<RecordBatch> {
        Ok(filter_record_batch(batch, &self.take(sign, batch)?)?)
    }

    /// What turns the `old` rows into the `new` ones, which number about `rows`. None if that exceeds the memory.
    pub(crate) async fn between(
        engine: &Engine,
        old: &LogicalPlan,
        new: &LogicalPlan,
        rows: u64,
    ) -> Result<Option<Self>> {
        // Each pass counts one share of the rows.
        let room = (engine.memory() as u64 / 2 / BYTES_PER_ROW).max(1);
        let (passes, mut multiset) = ((2 * rows).div_ceil(room).max(1), Self::default());
        for pass in 0..passes {
            for (sign, plan) in [(Sign::Removed, old), (Sign::Added, new)] {
                let mut batches = engine.run(plan).await?;
                while let Some(batch) = batches.try_next().await? {
                    let is_due = |id: &RowId| u128::from_le_bytes(*id) as u64 % passes == pass;
                    ids_of(&batch)?
                        .into_iter()
                        .filter(is_due)
                        .for_each(|id| multiset.count(id, sign as i64));
                    if multiset.0.len() as u64 > room {
                        return Ok(None);
                    }
                }
            }
        }
        Ok(Some(multiset))
    }

    /// Empties the bag into those rows of the two that it stands for.
    pub(crate) fn into_rows(
        mut self,
        old: Batches,
        new: Batches,
    ) -> impl futures::Stream<Item = Result<(Sign, RecordBatch)>> {
        let signed = |sign, batches: Batches| batches.map_ok(move |batch| (sign, batch));
        signed(Sign::Removed, old)
            .chain(signed(Sign::Added, new))
            .map(move |next| {
                let (sign, batch) = next?;
                Ok((sign, self.take_rows(sign, &batch)?))
            })
    }
}
