//! `array_sort` with a lambda that compares two items.
//!
//! It is a stable merge sort of all arrays at once, so that the comparison runs over many pairs at
//! a time.

use std::collections::VecDeque;

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::Int32Type;
use itertools::{Itertools, izip};

use super::lambda::{Lambda, LambdaBody};
use crate::diagnostic::{Result, bail};
use crate::kernels::nested::{self, items, ranges};
use crate::value::Value;

/// The positions of some items of one array, in sorted order.
type SortedRun = VecDeque<usize>;

/// The merging of two neighbouring runs of a row into one.
struct RunMerge {
    row: usize,
    /// The index of the merged run among those of its row.
    target: usize,
}

impl RunMerge {
    fn left(&self) -> usize {
        2 * self.target
    }

    fn right(&self) -> usize {
        2 * self.target + 1
    }
}

pub(crate) fn sort(array: Value, compare: Lambda) -> Value {
    compare.call("sort", vec![array.clone()], array.ty, sort_arrays)
}

fn sort_arrays(compare: &LambdaBody, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let items = items(&columns[0]);
    let ranges = ranges(&columns[0]);
    let mut runs = Vec::with_capacity(ranges.len());
    for range in &ranges {
        let positions = range.clone().unwrap_or_default();
        runs.push(positions.map(|at| SortedRun::from([at])).collect_vec());
    }
    while runs.iter().any(|row| row.len() > 1) {
        runs = merge_neighbours(runs, compare, items, &columns[1..])?;
    }
    let sorted = izip!(ranges, runs).map(|(range, runs)| range.map(|_| runs.into_iter().flatten()));
    nested::gather(items, sorted)
}

/// One pass of the sort, which halves the number of runs in each row.
fn merge_neighbours(
    mut runs: Vec<Vec<SortedRun>>,
    compare: &LambdaBody,
    items: &ArrayRef,
    captured: &[ArrayRef],
) -> Result<Vec<Vec<SortedRun>>> {
    let mut merged = Vec::with_capacity(runs.len());
    let mut open = Vec::new();
    for (row, own) in runs.iter().enumerate() {
        merged.push(vec![SortedRun::new(); own.len().div_ceil(2)]);
        open.extend((0..own.len() / 2).map(|target| RunMerge { row, target }));
    }
    while !open.is_empty() {
        let heads = |side: fn(&RunMerge) -> usize| {
            let runs = open.iter().map(|merge| &runs[merge.row][side(merge)]);
            nested::pick(items, runs.map(|run| run.front().copied()))
        };
        // The right item goes first only if it is less, which keeps equal items in their order.
        let parameters = [heads(RunMerge::right)?, heads(RunMerge::left)?];
        let orders = compare.run(parameters, captured, open.iter().map(|merge| merge.row))?;
        for (merge, order) in open.iter().zip(orders.as_primitive::<Int32Type>()) {
            let side = match order {
                Some(..0) => merge.right(),
                Some(_) => merge.left(),
                None => bail!(Data, "the comparison of `array_sort` gave NULL"),
            };
            merged[merge.row][merge.target].extend(runs[merge.row][side].pop_front());
        }
        open.retain(|merge| {
            let own = &runs[merge.row];
            !own[merge.left()].is_empty() && !own[merge.right()].is_empty()
        });
    }
    // What is left is the end of one run of each pair, and a last run without a neighbour.
    for (rests, merged) in runs.iter_mut().zip(&mut merged) {
        for (index, rest) in rests.iter_mut().enumerate() {
            merged[index / 2].append(rest);
        }
    }
    Ok(merged)
}
