//! Finds the addresses of rows that are known only by their values, as those of a view's change are.

use std::cmp::Reverse;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::compute::{concat, filter_record_batch};
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::relation::Relation;

use super::address::StoredRows;
use super::keys::is_one_of;
use super::multiset::{Multiset, Sign, row_ids};
use super::statistics::has_range;
use crate::engine::Engine;

/// How many of the wanted rows tell which columns set rows apart best.
const SAMPLE_ROWS: usize = 1024;
/// How many columns the search goes by. The others are read only where those fit.
const LEADING_COLUMNS: usize = 2;

/// One copy of each of the `wanted` rows among the `stored` ones, whose last column is the address.
pub(crate) async fn rows_like(
    engine: &Engine,
    stored: Relation,
    wanted: &[RecordBatch],
) -> Result<Vec<StoredRows>> {
    let Some(sample) = wanted.first() else {
        return Ok(Vec::new());
    };
    let mut candidates = stored;
    for index in telling_columns(sample)? {
        let values = wanted.iter().map(|batch| batch.column(index).as_ref());
        let values = concat(&values.collect_vec())?;
        let condition = is_one_of(vec![candidates.columns[index].expr()], &[values])?;
        candidates = candidates.filter(condition)?;
    }

    let mut missing = Multiset::of(Sign::Removed, wanted)?;
    let mut found = Vec::new();
    let mut batches = engine.run(&candidates.plan).await?;
    while !missing.is_empty() {
        let Some(batch) = batches.try_next().await? else {
            bail!(
                Progress,
                "a row that has to go is not among the stored ones"
            );
        };
        let is_wanted = missing.take(Sign::Removed, &StoredRows::of(&batch)?.values)?;
        found.push(StoredRows::of(&filter_record_batch(&batch, &is_wanted)?)?);
    }
    Ok(found)
}

/// The positions of the columns that have the most distinct values, of those by which files can be
/// skipped. Among equals, one of fixed width is read soonest.
fn telling_columns(rows: &RecordBatch) -> Result<Vec<usize>> {
    let sample = rows.slice(0, rows.num_rows().min(SAMPLE_ROWS));
    let mut ranked = Vec::new();
    for (index, values) in sample.columns().iter().enumerate() {
        let ty = values.data_type();
        if has_range(ty) {
            let is_text = ty.primitive_width().is_none();
            ranked.push((Reverse(count_distinct(values)?), is_text, index));
        }
    }
    let best = ranked.into_iter().k_smallest(LEADING_COLUMNS);
    Ok(best.map(|(_, _, index)| index).collect())
}

fn count_distinct(values: &ArrayRef) -> Result<usize> {
    let ids = row_ids(std::slice::from_ref(values), values.len())?;
    Ok(ids.into_iter().unique().count())
}
