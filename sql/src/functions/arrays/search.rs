//! Reading an array: its size, the item at an index, and where a value stands.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int32Array, Int64Array};
use datafusion::arrow::datatypes::DataType::{Boolean, Int32, Int64, Map};
use datafusion::arrow::datatypes::Int32Type;
use itertools::{Itertools, izip};

use crate::diagnostic::{Result, bail, count};
use crate::formula::{Formula, Nature};
use crate::functions::{Args, Function, scalar};
use crate::kernels::nested::{self, items, ranges};
use crate::types;
use crate::value::Value;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("size cardinality", 1..=1, cardinality),
        scalar("array_size", 1..=1, array_size),
        scalar("element_at try_element_at", 2..=2, element),
        scalar("get", 2..=2, get),
        scalar("array_contains", 2..=2, contains),
        scalar("array_position", 2..=2, position),
    ]
}

/// `size`, which gives -1 for NULL outside ANSI mode.
fn cardinality(args: Args) -> Result<Value> {
    let size_of_null = if args.dialect.ansi { None } else { Some(-1) };
    size(args, size_of_null)
}

fn array_size(args: Args) -> Result<Value> {
    let (array, _) = args.array(0)?;
    size(args.with([array]), None)
}

/// The number of items in an array, or of entries in a map.
pub(crate) fn size(args: Args, size_of_null: Option<i32>) -> Result<Value> {
    let collection = match args.ty(0) {
        Map(..) => args.value(0),
        _ => args.array(0)?.0,
    };
    let name = format!("size_{size_of_null:?}");
    let size = Value::kernel_with(name, size_of_null, [collection], Int32, count_items);
    Ok(size)
}

fn count_items(size_of_null: &Option<i32>, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let sizes = ranges(&columns[0]).into_iter().map(|range| match range {
        Some(range) => Some(range.len() as i32),
        None => *size_of_null,
    });
    Ok(Arc::new(sizes.collect::<Int32Array>()))
}

fn get(args: Args) -> Result<Value> {
    let args = args.typed(0, "an array")?;
    let (array, _) = args.array(0)?;
    element(args.with([array, args.value(1)]))
}

/// A map's value, or an array's item. `element_at` counts from 1 and backwards from -1; `[]` and
/// `get` count from 0.
pub(crate) fn element(args: Args) -> Result<Value> {
    if let Some((key_type, value_type)) = types::map_parts(args.ty(0)) {
        let values = [args.value(0), args.get(1, key_type)?];
        let ty = value_type.clone();
        return Ok(Value::kernel("map_value", values, ty, pick_map_values));
    }
    let (array, item_type) = args.array(0)?;
    let index = args.get(1, &Int32)?;
    let indexing = Indexing {
        from_one: args.name.ends_with("element_at"),
        is_strict: args.dialect.ansi && !args.is_try() && args.name != "get",
    };
    let formula = Formula::new(&args.name, indexing, Indexing::pick_items);
    let formula = formula.with_nature(Nature::in_dialect(args.dialect));
    Ok(formula.call([array, index], item_type))
}

fn pick_map_values(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let maps = columns[0].as_map();
    let positions = nested::find(maps.keys(), &ranges(&columns[0]), &columns[1])?;
    nested::pick(maps.values(), positions)
}

/// How a function reads an index into an array.
#[derive(PartialEq, Hash)]
struct Indexing {
    /// Whether the first item is 1 and the last is -1. Otherwise the first is 0.
    from_one: bool,
    /// Whether an index beyond the array is an error. Otherwise it gives NULL.
    is_strict: bool,
}

impl Indexing {
    fn pick_items(&self, columns: &[ArrayRef]) -> Result<ArrayRef> {
        let indexes = columns[1].as_primitive::<Int32Type>();
        if self.from_one && indexes.iter().contains(&Some(0)) {
            bail!(Data, "`element_at` counts from 1, so there is no item 0");
        }
        let positions = izip!(ranges(&columns[0]), indexes).map(|row| match row {
            (Some(range), Some(index)) => self.position(range, index),
            _ => Ok(None),
        });
        nested::pick(items(&columns[0]), positions.collect::<Result<Vec<_>>>()?)
    }

    /// The position in `range` that an index stands for.
    fn position(&self, mut range: Range<usize>, index: i32) -> Result<Option<usize>> {
        let length = range.len();
        let position = match index {
            0.. => range.nth(index as usize - usize::from(self.from_one)),
            _ if self.from_one => range.nth_back(index.unsigned_abs() as usize - 1),
            _ => None,
        };
        if self.is_strict && position.is_none() {
            bail!(
                Data,
                "the array has {}, and so no item {index}; `get` gives NULL for it",
                count(length as u64, "item")
            );
        }
        Ok(position)
    }
}

/// The first two arguments: an array, and a value of the same type as its items.
pub(super) fn array_and_item(args: &Args) -> Result<[Value; 2]> {
    let dialect = args.dialect;
    let (array, item_type) = args.array(0)?;
    let both = vec![Value::null(&item_type), args.value(1)];
    let Ok((_, ty)) = Value::unify_strictly(both, dialect) else {
        return Err(args.mismatch(1, &types::name(&item_type)));
    };
    Ok([
        array.cast(&types::array(ty.clone()), dialect),
        args.value(1).cast(&ty, dialect),
    ])
}

/// `array_contains`. It is NULL if the value is not found, and a NULL item might have been it.
pub(crate) fn contains(args: Args) -> Result<Value> {
    let values = array_and_item(&args)?;
    Ok(Value::kernel("array_contains", values, Boolean, find_any))
}

fn find_any(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let items = items(&columns[0]);
    let ranges = ranges(&columns[0]);
    let needles = &columns[1];
    let found = nested::find(items, &ranges, needles)?;
    let verdicts = izip!(0.., ranges, found).map(|(row, range, found)| {
        let mut range = range?;
        match found {
            _ if needles.is_null(row) => None,
            Some(_) => Some(true),
            None if range.any(|at| items.is_null(at)) => None,
            None => Some(false),
        }
    });
    Ok(Arc::new(verdicts.collect::<BooleanArray>()))
}

/// `array_position`, which counts from 1 and gives 0 for a value that is not found.
fn position(args: Args) -> Result<Value> {
    let values = array_and_item(&args)?;
    Ok(Value::kernel("array_position", values, Int64, find_first))
}

fn find_first(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let ranges = ranges(&columns[0]);
    let needles = &columns[1];
    let found = nested::find(items(&columns[0]), &ranges, needles)?;
    let indexes = izip!(0.., ranges, found).map(|(row, range, found)| {
        let range = range?;
        match found {
            _ if needles.is_null(row) => None,
            Some(at) => Some((at - range.start + 1) as i64),
            None => Some(0),
        }
    });
    Ok(Arc::new(indexes.collect::<Int64Array>()))
}
