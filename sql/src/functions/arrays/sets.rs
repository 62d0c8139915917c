//! Arrays as sets: removing items, and comparing the items of two arrays.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, BooleanArray, make_comparator};
use datafusion::arrow::compute::SortOptions;
use datafusion::arrow::datatypes::DataType::{self, Boolean};
use itertools::{Itertools, izip};

use super::order::ComparableItems;
use super::search::array_and_item;
use super::{concat, rearrange};
use crate::diagnostic::Result;
use crate::functions::{Args, Function, scalar};
use crate::kernels::nested::{self, items, ranges};
use crate::value::Value;

#[rustfmt::skip]
pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("array_distinct", 1..=1, distinct),
        scalar("array_compact", 1..=1, compact),
        scalar("array_remove", 2..=2, remove),
        scalar("array_union", 2..=2, union),
        scalar("array_intersect", 2..=2, |args| filter_by_second(args, Keep::Shared)),
        scalar("array_except", 2..=2, |args| filter_by_second(args, Keep::Unshared)),
        scalar("arrays_overlap", 2..=2, overlap),
    ]
}

pub(crate) fn distinct(args: Args) -> Result<Value> {
    rearrange(args, |items, positions| {
        let unique = positions.iter().copied().unique_by(|at| items.key(*at));
        *positions = unique.collect();
    })
}

/// An array without its NULL items.
pub(crate) fn compact(args: Args) -> Result<Value> {
    rearrange(args.named("array_compact"), |items, positions| {
        positions.retain(|at| !items.is_null(*at))
    })
}

fn remove(args: Args) -> Result<Value> {
    let [array, item] = array_and_item(&args)?;
    let ty = array.ty.clone();
    let rest = Value::kernel("array_remove", [array, item], ty, remove_items);
    Ok(rest)
}

fn remove_items(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let items = items(&columns[0]);
    let unwanted = &columns[1];
    let compare = make_comparator(items, unwanted, SortOptions::default())?;
    let rows = ranges(&columns[0]).into_iter().enumerate();
    let kept = rows.map(|(row, range)| {
        if unwanted.is_null(row) {
            return None;
        }
        Some(range?.filter(|at| compare(*at, row).is_ne()).collect_vec())
    });
    nested::gather(items, kept)
}

fn union(args: Args) -> Result<Value> {
    let both = concat(args.values.clone(), args.dialect)?;
    distinct(args.call("array_distinct", [both]))
}

/// Which items of one array are kept, by whether another has them too.
#[derive(PartialEq, Hash)]
enum Keep {
    Shared,
    Unshared,
}

/// The distinct items of the first array that are, or are not, in the second.
fn filter_by_second(args: Args, keep: Keep) -> Result<Value> {
    let (arrays, ty) = unify_arrays(&args)?;
    let kept = Value::kernel_with(args.name, keep, arrays, ty, filter_items);
    Ok(kept)
}

fn filter_items(keep: &Keep, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let keeps_shared = *keep == Keep::Shared;
    let joined = nested::concat_lists(columns)?;
    let comparable = ComparableItems::of(&joined)?;
    let rows = halves(&joined, &columns[0]).map(|halves| {
        let (first, second) = halves?;
        let others: HashSet<_> = second.map(|at| comparable.key(at)).collect();
        let kept = first.filter(|at| others.contains(&comparable.key(*at)) == keeps_shared);
        Some(kept.unique_by(|at| comparable.key(*at)).collect_vec())
    });
    nested::gather(items(&joined), rows)
}

/// `arrays_overlap`. It is NULL if they share nothing, and a NULL item might have been shared.
fn overlap(args: Args) -> Result<Value> {
    let (arrays, _) = unify_arrays(&args)?;
    let overlaps = Value::kernel("arrays_overlap", arrays, Boolean, find_overlaps);
    Ok(overlaps)
}

fn find_overlaps(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let joined = nested::concat_lists(columns)?;
    let comparable = ComparableItems::of(&joined)?;
    let verdicts = halves(&joined, &columns[0]).map(|halves| {
        let (first, second) = halves?;
        if first.is_empty() || second.is_empty() {
            return Some(false);
        }
        let known = first.clone().filter(|at| !comparable.is_null(*at));
        let seen: HashSet<_> = known.map(|at| comparable.key(at)).collect();
        if second.clone().any(|at| seen.contains(&comparable.key(at))) {
            return Some(true);
        }
        let has_null = first.chain(second).any(|at| comparable.is_null(at));
        if has_null { None } else { Some(false) }
    });
    Ok(Arc::new(verdicts.collect::<BooleanArray>()))
}

/// The first two arguments as arrays of one type, and that type.
fn unify_arrays(args: &Args) -> Result<(Vec<Value>, DataType)> {
    let (first, _) = args.array(0)?;
    let (second, _) = args.array(1)?;
    Value::unify(vec![first, second], args.dialect)
}

/// Where the items of each row of `joined` lie that came from `firsts`, and where the rest do.
fn halves(
    joined: &ArrayRef,
    firsts: &ArrayRef,
) -> impl Iterator<Item = Option<(Range<usize>, Range<usize>)>> {
    izip!(ranges(joined), ranges(firsts)).map(|(both, first)| {
        let both = both?;
        let middle = both.start + first?.len();
        Some((both.start..middle, middle..both.end))
    })
}
