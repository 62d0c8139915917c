//! `aggregate` and `reduce`, whose lambda is given the state so far and the next item.

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::compute::interleave;
use itertools::Itertools;

use super::lambda::{Lambda, LambdaBody};
use crate::diagnostic::Result;
use crate::kernels::nested::{self, items, ranges};
use crate::value::Value;

/// The state after the lambda has seen each item of an array, from `start`.
pub(crate) fn fold(array: Value, start: Value, lambda: Lambda) -> Value {
    let ty = lambda.ty.clone();
    lambda.call("aggregate", vec![array, start], ty, fold_arrays)
}

/// Takes one step at a time, for all rows whose array has an item left.
fn fold_arrays(body: &LambdaBody, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let ranges = ranges(&columns[0]);
    let mut states = columns[1].clone();
    let captured = &columns[2..];
    let longest = ranges.iter().flatten().map(ExactSizeIterator::len).max();
    for step in 0..longest.unwrap_or(0) {
        let positions = ranges
            .iter()
            .map(|range| range.clone()?.nth(step))
            .collect_vec();
        let active_rows = positions.iter().positions(Option::is_some).collect_vec();
        let active_positions = positions.iter().copied().filter(Option::is_some);
        let parameters = [
            nested::pick(&states, active_rows.iter().copied().map(Some))?,
            nested::pick(items(&columns[0]), active_positions)?,
        ];
        let advanced = body.run(parameters, captured, active_rows.iter().copied())?;
        states = replace_rows(&states, &active_rows, &advanced)?;
    }
    Ok(states)
}

/// The column `old`, with the values of `new` in the given `rows`.
fn replace_rows(old: &ArrayRef, rows: &[usize], new: &ArrayRef) -> Result<ArrayRef> {
    const FROM_OLD: usize = 0;
    const FROM_NEW: usize = 1;
    let mut sources = (0..old.len()).map(|row| (FROM_OLD, row)).collect_vec();
    for (index, row) in rows.iter().enumerate() {
        sources[*row] = (FROM_NEW, index);
    }
    Ok(interleave(&[old, new], &sources)?)
}
