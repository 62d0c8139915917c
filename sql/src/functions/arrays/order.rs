//! Putting the items of arrays in order.

use std::cmp::Ordering;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::compute::SortOptions;
use datafusion::arrow::datatypes::DataType::Boolean;
use datafusion::arrow::row::{Row, RowConverter, Rows, SortField};
use itertools::{Itertools, izip};

use super::{compact, element};
use crate::diagnostic::Result;
use crate::formula::Uncompared;
use crate::functions::{Args, Function, scalar};
use crate::kernels::nested::{self, items, ranges};
use crate::value::Value;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("sort_array", 1..=2, sort_array),
        scalar("array_sort", 1..=1, sort_nulls_last),
        scalar("array_min array_max", 1..=1, extreme),
    ]
}

/// The items of all arrays of a column, in a form that compares and hashes as they do.
pub(crate) struct ComparableItems {
    keys: Rows,
    nulls: Option<NullBuffer>,
}

impl ComparableItems {
    pub(super) fn of(arrays: &ArrayRef) -> Result<Self> {
        let items = items(arrays);
        Ok(Self {
            keys: nested::comparable(std::slice::from_ref(items))?,
            nulls: items.logical_nulls(),
        })
    }

    /// The bytes that stand for the item at a position.
    pub(super) fn key(&self, at: usize) -> Row<'_> {
        self.keys.row(at)
    }

    /// Compares the items at two positions. NULL is the least.
    pub(crate) fn compare(&self, a: usize, b: usize) -> Ordering {
        self.key(a).cmp(&self.key(b))
    }

    pub(super) fn is_null(&self, at: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(at))
    }
}

/// Makes each array anew from its own items, whose positions `change` reorders or removes.
#[track_caller]
pub(crate) fn rearrange(
    args: Args,
    change: fn(&ComparableItems, &mut Vec<usize>),
) -> Result<Value> {
    let (array, _) = args.array(0)?;
    let ty = array.ty.clone();
    let held = Uncompared(change);
    let arrays = Value::kernel_with(
        args.name,
        held,
        [array],
        ty,
        |Uncompared(change), columns| {
            let comparable = ComparableItems::of(&columns[0])?;
            let rows = ranges(&columns[0]).into_iter().map(|range| {
                let mut positions = range?.collect();
                change(&comparable, &mut positions);
                Some(positions)
            });
            nested::gather(items(&columns[0]), rows)
        },
    );
    Ok(arrays)
}

/// `sort_array(array, ascending)`, to which NULL is the least item.
pub(crate) fn sort_array(args: Args) -> Result<Value> {
    let args = args.or(1, true).exactly(1, &Boolean)?;
    if args.is_null_constant(1) {
        let (array, _) = args.array(0)?;
        return Ok(Value::null(&array.ty));
    }
    match args.constant_text(1)?.as_str() {
        "false" => sort_descending(args),
        _ => sort_ascending(args),
    }
}

fn sort_ascending(args: Args) -> Result<Value> {
    rearrange(args.named("sort"), |items, positions| {
        positions.sort_by(|a, b| items.compare(*a, *b))
    })
}

fn sort_descending(args: Args) -> Result<Value> {
    rearrange(args.named("sort_descending"), |items, positions| {
        positions.sort_by(|a, b| items.compare(*b, *a))
    })
}

fn sort_nulls_last(args: Args) -> Result<Value> {
    rearrange(args, |items, positions| {
        positions.sort_by_key(|at| (items.is_null(*at), items.key(*at)))
    })
}

/// The least or the greatest item, as the function's name says.
pub(crate) fn extreme(args: Args) -> Result<Value> {
    let wants_least = matches!(args.name.as_str(), "array_min" | "least");
    let index = Value::literal(if wants_least { 1 } else { -1 });
    let without_nulls = compact(args.clone())?;
    let sorted = sort_ascending(args.call("sort", [without_nulls]))?;
    element(args.call("try_element_at", [sorted, index]))
}

/// Sorts an array of structs by their first members, one for each of the `options`.
pub(crate) fn sort_by_members(array: Value, options: Vec<SortOptions>) -> Value {
    if options.is_empty() {
        return array;
    }
    let name = format!("sort{options:?}");
    let ty = array.ty.clone();
    Value::kernel_with(name, options, [array], ty, |options, columns| {
        let structs = items(&columns[0]);
        let members = &structs.as_struct().columns()[..options.len()];
        let fields = izip!(members, options).map(|(member, options)| {
            SortField::new_with_options(member.data_type().clone(), *options)
        });
        let keys = RowConverter::new(fields.collect())?.convert_columns(members)?;
        let rows = ranges(&columns[0])
            .into_iter()
            .map(|range| Some(range?.sorted_by_key(|at| keys.row(*at))));
        nested::gather(structs, rows)
    })
}
