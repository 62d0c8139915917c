//! Functions of maps.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, StringArray, StructArray};
use datafusion::arrow::datatypes::DataType::{Struct, Utf8};
use indexmap::IndexMap;
use itertools::{Itertools, izip};

use super::{Args, Function, MANY, collection, scalar, structs};
use crate::diagnostic::Result;
use crate::kernels::nested::{self, items, ranges};
use crate::kernels::regex;
use crate::types;
use crate::value::Value;

pub fn functions() -> Vec<Function> {
    vec![
        scalar("map", 0..=MANY, |args| {
            let (keys, values) = structs::pairs(&args)?
                .map(|key| (args.value(key), args.value(key + 1)))
                .unzip();
            from_arrays(args.call(
                "map",
                [
                    collection::make_array(keys, args.dialect)?,
                    collection::make_array(values, args.dialect)?,
                ],
            ))
        }),
        scalar("map_from_arrays", 2..=2, from_arrays),
        scalar("map_from_entries", 1..=1, from_entries),
        scalar("map_keys", 1..=1, keys),
        scalar("map_values", 1..=1, values),
        scalar("map_entries", 1..=1, entries),
        scalar("map_contains_key", 2..=2, |args| {
            collection::contains(args.with([keys(args.clone())?, args.value(1)]))
        }),
        scalar("map_concat", 0..=MANY, |args| {
            if args.count() == 0 {
                let none = collection::make_array(Vec::new(), args.dialect)?
                    .cast(&types::array(Utf8), args.dialect);
                return from_arrays(args.with([none.clone(), none]));
            }
            let maps = Value::unify(args.values.clone(), args.dialect)?
                .0
                .into_iter();
            let entries = maps
                .map(|map| entries(args.call("map_concat", [map])))
                .try_collect()?;
            from_entries(args.call("map_concat", [collection::concat(entries, args.dialect)?]))
        }),
        scalar("str_to_map", 1..=3, from_text),
    ]
}

pub(crate) fn from_arrays(args: Args) -> Result<Value> {
    let ((keys, key), (values, value)) = (args.array(0)?, args.array(1)?);
    Ok(Value::kernel(
        "map",
        [keys, values],
        types::map(key, value),
        |columns| nested::map(&columns[0], &columns[1]),
    ))
}

/// NULL if an entry is.
pub(crate) fn from_entries(args: Args) -> Result<Value> {
    let (entries, entry) = args.array(0)?;
    let Some((key, value)) = (if let Struct(fields) = &entry {
        fields.iter().collect_tuple()
    } else {
        None
    }) else {
        return Err(args.mismatch(0, "an array of structs with two fields"));
    };
    Ok(Value::kernel(
        "map_from_entries",
        [entries],
        types::map(key.data_type().clone(), value.data_type().clone()),
        |columns| {
            let all = items(&columns[0]);
            let rows = ranges(&columns[0])
                .into_iter()
                .map(|row| row.filter(|row| row.clone().all(|at| all.is_valid(at))))
                .collect_vec();
            let side = |index| nested::gather(all.as_struct().column(index), rows.clone());
            nested::map(&side(0)?, &side(1)?)
        },
    ))
}

pub fn keys(args: Args) -> Result<Value> {
    let (map, key, _) = args.map(0)?;
    Ok(Value::kernel(
        "map_keys",
        [map],
        types::array(key),
        |columns| Ok(nested::keys_and_values(&columns[0])?.0),
    ))
}

pub fn values(args: Args) -> Result<Value> {
    let (map, _, value) = args.map(0)?;
    Ok(Value::kernel(
        "map_values",
        [map],
        types::array(value),
        |columns| Ok(nested::keys_and_values(&columns[0])?.1),
    ))
}

pub fn entries(args: Args) -> Result<Value> {
    let (map, key, value) = args.map(0)?;
    let fields = types::fields([("key", key), ("value", value)]);
    Ok(Value::kernel_with(
        "map_entries",
        fields.clone(),
        [map],
        types::array(Struct(fields)),
        |fields, columns| {
            let entries: ArrayRef = Arc::new(StructArray::try_new(
                fields.clone(),
                columns[0].as_map().entries().columns().to_vec(),
                None,
            )?);
            nested::gather(&entries, ranges(&columns[0]))
        },
    ))
}

/// For each key of either map, a struct of the key and its two values.
pub fn zip(args: Args) -> Result<Value> {
    let dialect = args.dialect;
    let ((left, left_key, left_value), (right, right_key, right_value)) =
        (args.map(0)?, args.map(1)?);
    let (_, key) = Value::unify(
        vec![Value::null(&left_key), Value::null(&right_key)],
        dialect,
    )?;
    let maps = [
        left.cast(&types::map(key.clone(), left_value.clone()), dialect),
        right.cast(&types::map(key.clone(), right_value.clone()), dialect),
    ];
    let fields = types::fields([("key", key), ("left", left_value), ("right", right_value)]);
    Ok(Value::kernel_with(
        "map_zip",
        fields.clone(),
        maps,
        types::array(Struct(fields)),
        |fields, columns| {
            let (left, right) = (columns[0].as_map(), columns[1].as_map());
            let keys = datafusion::arrow::compute::concat(&[left.keys(), right.keys()])?;
            let (comparable, offset) = (
                nested::comparable(std::slice::from_ref(&keys))?,
                left.keys().len(),
            );
            let (mut found, mut lengths) = (Vec::new(), Vec::new());
            for both in
                izip!(ranges(&columns[0]), ranges(&columns[1])).map(|(left, right)| left.zip(right))
            {
                lengths.push(both.map(|(left, right)| {
                    let mut row: IndexMap<_, _> = left
                        .map(|at| (comparable.row(at), [Some(at), Some(at), None]))
                        .collect();
                    for at in right {
                        row.entry(comparable.row(offset + at)).or_insert([
                            Some(offset + at),
                            None,
                            None,
                        ])[2] = Some(at);
                    }
                    found.extend(row.values().copied());
                    row.len()
                }));
            }
            let members = izip!(0.., [&keys, left.values(), right.values()])
                .map(|(side, all)| nested::pick(all, found.iter().map(|it| it[side])));
            nested::lists(
                Arc::new(StructArray::try_new(
                    fields.clone(),
                    members.try_collect()?,
                    None,
                )?),
                &lengths,
            )
        },
    ))
}

fn from_text(args: Args) -> Result<Value> {
    args.or(1, ",")
        .or(2, ":")
        .kernel(&[Utf8], types::map(Utf8, Utf8), |columns| {
            let texts = |index: usize| columns[index].as_string::<i32>();
            let (mut pairs, mut lengths) = (Vec::new(), Vec::new());
            for row in izip!(texts(0), texts(1), texts(2)) {
                let (Some(text), Some(between), Some(within)) = row else {
                    lengths.push(None);
                    continue;
                };
                let entries = regex::split(between, text, -1)?;
                lengths.push(Some(entries.len()));
                for entry in entries {
                    pairs.push(regex::split(within, entry, 2)?);
                }
            }
            let side = |index: usize| {
                nested::lists(
                    Arc::new(
                        pairs
                            .iter()
                            .map(|pair| pair.get(index).copied())
                            .collect::<StringArray>(),
                    ),
                    &lengths,
                )
            };
            nested::map(&side(0)?, &side(1)?)
        })
}
