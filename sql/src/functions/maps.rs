//! Functions of maps.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, StringArray};
use datafusion::arrow::compute;
use datafusion::arrow::datatypes::DataType::{Struct, Utf8};
use datafusion::arrow::datatypes::Fields;
use indexmap::IndexMap;
use itertools::{Itertools, izip};

use super::{Args, Function, MANY, arrays, scalar, structs};
use crate::diagnostic::Result;
use crate::kernels::nested::{self, items, ranges};
use crate::kernels::regex;
use crate::types;
use crate::value::Value;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("map", 0..=MANY, from_pairs),
        scalar("map_from_arrays", 2..=2, from_arrays),
        scalar("map_from_entries", 1..=1, from_entries),
        scalar("str_to_map", 1..=3, from_text),
        scalar("map_keys", 1..=1, keys),
        scalar("map_values", 1..=1, values),
        scalar("map_entries", 1..=1, entries),
        scalar("map_contains_key", 2..=2, contains_key),
        scalar("map_concat", 0..=MANY, concat),
    ]
}

/// `map(key, value, key, value, ...)`.
fn from_pairs(args: Args) -> Result<Value> {
    let (keys, values) = structs::pair_starts(&args)?
        .map(|index| (args.value(index), args.value(index + 1)))
        .unzip();
    let keys = arrays::make_array(keys, args.dialect)?;
    let values = arrays::make_array(values, args.dialect)?;
    from_arrays(args.call("map", [keys, values]))
}

/// A map from an array of keys and an array of values.
pub(crate) fn from_arrays(args: Args) -> Result<Value> {
    let (keys, key_type) = args.array(0)?;
    let (values, value_type) = args.array(1)?;
    let ty = types::map(key_type, value_type);
    let last_wins = args.dialect.last_key_wins;
    Ok(Value::kernel_with(
        "map",
        last_wins,
        [keys, values],
        ty,
        |last_wins, columns| pair_up(&columns[0], &columns[1], *last_wins),
    ))
}

/// The maps of arrays of keys and of values. A repeated key keeps its first place, if it may repeat.
fn pair_up(keys: &ArrayRef, values: &ArrayRef, last_wins: bool) -> Result<ArrayRef> {
    if last_wins {
        return nested::map_of_last_values(keys, values);
    }
    nested::map(keys, values)
}

/// A map from an array of structs with a key and a value. It is NULL if an entry is.
pub(crate) fn from_entries(args: Args) -> Result<Value> {
    let (entries, entry_type) = args.array(0)?;
    let ty = match &entry_type {
        Struct(fields) if let [key, value] = &fields[..] => {
            types::map(key.data_type().clone(), value.data_type().clone())
        }
        _ => return Err(args.mismatch(0, "an array of structs with two fields")),
    };
    let last_wins = args.dialect.last_key_wins;
    Ok(Value::kernel_with(
        "map_from_entries",
        last_wins,
        [entries],
        ty,
        entries_to_maps,
    ))
}

fn entries_to_maps(last_wins: &bool, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let entries = items(&columns[0]);
    let rows = ranges(&columns[0])
        .into_iter()
        .map(|range| range.filter(|range| range.clone().all(|at| entries.is_valid(at))))
        .collect_vec();
    let keys = nested::gather(entries.as_struct().column(0), rows.clone())?;
    let values = nested::gather(entries.as_struct().column(1), rows)?;
    pair_up(&keys, &values, *last_wins)
}

/// `str_to_map`. Both of its separators are regular expressions.
fn from_text(args: Args) -> Result<Value> {
    let args = args.or(1, ",").or(2, ":");
    args.kernel_with(
        args.dialect.last_key_wins,
        &[Utf8],
        types::map(Utf8, Utf8),
        split_into_maps,
    )
}

fn split_into_maps(last_wins: &bool, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let texts = |index: usize| columns[index].as_string::<i32>();
    let mut keys = Vec::new();
    let mut values = Vec::new();
    let mut lengths = Vec::new();
    for row in izip!(texts(0), texts(1), texts(2)) {
        let (Some(text), Some(between_entries), Some(within_entry)) = row else {
            lengths.push(None);
            continue;
        };
        let entries = regex::split(between_entries, text, -1)?;
        lengths.push(Some(entries.len()));
        for entry in entries {
            let mut parts = regex::split(within_entry, entry, 2)?.into_iter();
            keys.push(parts.next());
            values.push(parts.next());
        }
    }
    let keys = nested::lists(Arc::new(StringArray::from(keys)), &lengths)?;
    let values = nested::lists(Arc::new(StringArray::from(values)), &lengths)?;
    pair_up(&keys, &values, *last_wins)
}

/// An array of a map's keys.
pub fn keys(args: Args) -> Result<Value> {
    let (map, key_type, _) = args.map(0)?;
    let ty = types::array(key_type);
    Ok(Value::kernel("map_keys", [map], ty, |columns| {
        let (keys, _) = nested::keys_and_values(&columns[0])?;
        Ok(keys)
    }))
}

/// An array of a map's values.
pub fn values(args: Args) -> Result<Value> {
    let (map, _, value_type) = args.map(0)?;
    let ty = types::array(value_type);
    Ok(Value::kernel("map_values", [map], ty, |columns| {
        let (_, values) = nested::keys_and_values(&columns[0])?;
        Ok(values)
    }))
}

/// An array with a struct of `key` and `value` for each entry of a map.
pub fn entries(args: Args) -> Result<Value> {
    let (map, key_type, value_type) = args.map(0)?;
    let fields = types::fields([("key", key_type), ("value", value_type)]);
    let ty = types::array(Struct(fields.clone()));
    let entries = Value::kernel_with("map_entries", fields, [map], ty, |fields, columns| {
        let members = columns[0].as_map().entries().columns().to_vec();
        nested::gather(&structs::of_columns(fields, members)?, ranges(&columns[0]))
    });
    Ok(entries)
}

fn contains_key(args: Args) -> Result<Value> {
    let keys = keys(args.clone())?;
    arrays::contains(args.with([keys, args.value(1)]))
}

fn concat(args: Args) -> Result<Value> {
    let dialect = args.dialect;
    if args.count() == 0 {
        let empty = arrays::make_array(Vec::new(), dialect)?.cast(&types::array(Utf8), dialect);
        return from_arrays(args.with([empty.clone(), empty]));
    }
    let (maps, _) = Value::unify(args.values.clone(), dialect)?;
    let mut entry_arrays = Vec::new();
    for map in maps {
        entry_arrays.push(entries(args.call("map_concat", [map]))?);
    }
    let all_entries = arrays::concat(entry_arrays, dialect)?;
    from_entries(args.call("map_concat", [all_entries]))
}

/// An array with a struct for each key of either map: the key and its two values.
pub fn zip(args: Args) -> Result<Value> {
    let dialect = args.dialect;
    let (left, left_key, left_value) = args.map(0)?;
    let (right, right_key, right_value) = args.map(1)?;
    let keys = vec![Value::null(&left_key), Value::null(&right_key)];
    let (_, key) = Value::unify(keys, dialect)?;
    let maps = [
        left.cast(&types::map(key.clone(), left_value.clone()), dialect),
        right.cast(&types::map(key.clone(), right_value.clone()), dialect),
    ];
    let fields = types::fields([("key", key), ("left", left_value), ("right", right_value)]);
    let ty = types::array(Struct(fields.clone()));
    Ok(Value::kernel_with("map_zip", fields, maps, ty, zip_maps))
}

/// Where one entry of [`zip`] takes its parts from.
#[derive(Clone, Copy)]
struct ZippedEntry {
    /// The key's position among the keys of the left column, followed by those of the right one.
    key: usize,
    left: Option<usize>,
    right: Option<usize>,
}

impl ZippedEntry {
    fn of_key(key: usize) -> Self {
        Self {
            key,
            left: None,
            right: None,
        }
    }
}

fn zip_maps(fields: &Fields, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let left = columns[0].as_map();
    let right = columns[1].as_map();
    let keys = compute::concat(&[left.keys(), right.keys()])?;
    let comparable = nested::comparable(std::slice::from_ref(&keys))?;
    let mut entries = Vec::new();
    let mut lengths = Vec::new();
    for row in izip!(ranges(&columns[0]), ranges(&columns[1])) {
        let (Some(left_range), Some(right_range)) = row else {
            lengths.push(None);
            continue;
        };
        let mut by_key = IndexMap::with_capacity(left_range.len());
        for at in left_range {
            let mut entry = ZippedEntry::of_key(at);
            entry.left = Some(at);
            by_key.insert(comparable.row(at), entry);
        }
        for at in right_range {
            let key = left.keys().len() + at;
            let entry = by_key.entry(comparable.row(key));
            entry.or_insert(ZippedEntry::of_key(key)).right = Some(at);
        }
        lengths.push(Some(by_key.len()));
        entries.extend(by_key.into_values());
    }
    let members = vec![
        nested::pick(&keys, entries.iter().map(|entry| Some(entry.key)))?,
        nested::pick(left.values(), entries.iter().map(|entry| entry.left))?,
        nested::pick(right.values(), entries.iter().map(|entry| entry.right))?,
    ];
    nested::lists(structs::of_columns(fields, members)?, &lengths)
}
