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

/// A digest that stands for a row. At 128 bits, two of a trillion rows share one with odds below 1
/// in 10^14.
pub(crate) type RowId = [u8; 16];

/// What a bag takes for each row, with the slack of its table.
const BYTES_PER_ROW: u64 = 48;

/// The id of each row. `rows` is their number, for when there are no columns.
pub(crate) fn row_ids(columns: &[ArrayRef], rows: usize) -> Result<Vec<RowId>> {
    if columns.is_empty() {
        return Ok(vec![RowId::default(); rows]);
    }
    let comparable = nested::comparable(columns)?;
    let digests = comparable.iter().map(|row| xxh3_128(row.data()));
    Ok(digests.map(u128::to_le_bytes).collect())
}

fn ids_of(batch: &RecordBatch) -> Result<Vec<RowId>> {
    row_ids(batch.columns(), batch.num_rows())
}

/// Whether a row comes or goes, as its weight in a sum.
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
        for batch in batches {
            multiset.put(sign, batch)?;
        }
        Ok(multiset)
    }

    /// Counts each row of `batch` once with this sign.
    pub(crate) fn put(&mut self, sign: Sign, batch: &RecordBatch) -> Result<()> {
        for id in ids_of(batch)? {
            self.count(id, sign as i64);
        }
        Ok(())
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

    /// How many copies the bag holds, of either sign.
    pub(crate) fn rows(&self) -> u64 {
        self.0.values().map(|count| count.unsigned_abs()).sum()
    }

    /// Takes out one copy for each row of `batch` that the bag has with this sign, and says which
    /// rows those are.
    pub(crate) fn take(&mut self, sign: Sign, batch: &RecordBatch) -> Result<BooleanArray> {
        let weight = sign as i64;
        let mut taken = Vec::with_capacity(batch.num_rows());
        for id in ids_of(batch)? {
            let copies = self.0.get(&id);
            let is_held = copies.is_some_and(|copies| copies.signum() == weight);
            if is_held {
                self.count(id, -weight);
            }
            taken.push(is_held);
        }
        Ok(taken.into())
    }

    /// Takes out rows as [`Self::take`] does, and gives those rows.
    pub(crate) fn take_rows(&mut self, sign: Sign, batch: &RecordBatch) -> Result<RecordBatch> {
        Ok(filter_record_batch(batch, &self.take(sign, batch)?)?)
    }

    /// What turns the `old` rows into the `new` ones, which number about `rows`. None if that
    /// exceeds the memory.
    pub(crate) async fn between(
        engine: &Engine,
        old: &LogicalPlan,
        new: &LogicalPlan,
        rows: u64,
    ) -> Result<Option<Self>> {
        // Each pass counts one share of the rows.
        let room = (engine.memory() as u64 / 2 / BYTES_PER_ROW).max(1);
        let passes = (2 * rows).div_ceil(room).max(1);
        let mut multiset = Self::default();
        for pass in 0..passes {
            for (sign, plan) in [(Sign::Removed, old), (Sign::Added, new)] {
                let mut batches = engine.run(plan).await?;
                while let Some(batch) = batches.try_next().await? {
                    for id in ids_of(&batch)? {
                        if u128::from_le_bytes(id) as u64 % passes == pass {
                            multiset.count(id, sign as i64);
                        }
                    }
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
        let both = signed(Sign::Removed, old).chain(signed(Sign::Added, new));
        both.map(move |next| {
            let (sign, batch) = next?;
            Ok((sign, self.take_rows(sign, &batch)?))
        })
    }
}
