//! Aggregates that keep the values of a group, in an array or in one text.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, BinaryArray};
use datafusion::arrow::compute::SortOptions;
use datafusion::arrow::datatypes::DataType::{self, Binary, Utf8};
use datafusion::functions_aggregate::array_agg::array_agg_udaf;
use datafusion::scalar::ScalarValue;
use itertools::izip;

use super::{Aggregator, OrderKey};
use crate::diagnostic::{Result, bail};
use crate::dialect::Dialect;
use crate::functions::{Args, Function, aggregate, arrays, conditional, structs};
use crate::kernels::nested::{items, ranges};
use crate::types;
use crate::value::Value;

#[rustfmt::skip]
pub(super) fn functions() -> Vec<Function> {
    vec![
        aggregate("collect_list array_agg", 1..=1, |args, agg| collect(args.value(0), agg)),
        aggregate("collect_set", 1..=1, |args, agg| collect_distinct(args.value(0), &args, agg)),
        aggregate("collect_union", 1..=1, collect_union),
        aggregate("listagg string_agg", 1..=2, listagg),
    ]
}

/// An array of the values that are not NULL. No rows give an empty array.
pub(super) fn collect(value: Value, aggregator: &mut dyn Aggregator) -> Result<Value> {
    let empty = ScalarValue::new_list_nullable(&[], &value.ty);
    let empty = Value::literal(ScalarValue::List(empty));
    let values = aggregator.add(array_agg_udaf(), vec![value], empty.ty.clone())?;
    let values = conditional::coalesce(Args::new("coalesce", [values, empty], Dialect::DEFAULT))?;
    arrays::compact(Args::new("array_compact", [values], Dialect::DEFAULT))
}

/// An array of the distinct values that are not NULL.
pub(in crate::functions) fn collect_distinct(
    value: Value,
    args: &Args,
    aggregator: &mut dyn Aggregator,
) -> Result<Value> {
    let values = collect(value, aggregator)?;
    arrays::distinct(args.call("array_distinct", [values]))
}

fn collect_union(args: Args, aggregator: &mut dyn Aggregator) -> Result<Value> {
    let (array, _) = args.array(0)?;
    let collected = collect(array, aggregator)?;
    let items = arrays::flatten(args.call("flatten", [collected]))?;
    let items = arrays::compact(args.call("array_compact", [items]))?;
    arrays::distinct(args.call("array_distinct", [items]))
}

/// Joins a group's texts or bytes, in the order of WITHIN GROUP. One kernel joins both as bytes.
fn listagg(args: Args, aggregator: &mut dyn Aggregator) -> Result<Value> {
    let dialect = args.dialect;
    let ty = if *args.ty(0) == Binary { Binary } else { Utf8 };
    let text = args.get(0, &ty)?;
    let separator = constant_separator(&args, &ty)?.cast(&Binary, dialect);
    let order = aggregator.take_order();
    if aggregator.is_distinct() {
        for key in &order {
            check_distinct_key(&key.value, &text, &args)?;
        }
    }
    let texts = collect_in_order(text, &order, dialect, aggregator)?;
    let texts = texts.cast(&types::array(Binary), dialect);
    let joined = Value::kernel("listagg", [texts, separator], Binary, join_groups);
    Ok(joined.cast(&ty, dialect))
}

/// The second argument as a `ty`, or NULL if there is none. Text and bytes do not mix.
fn constant_separator(args: &Args, ty: &DataType) -> Result<Value> {
    let args = args.clone().or(1, ScalarValue::Null);
    let given = args.ty(1);
    if given != ty && !given.is_null() && (*ty == Binary || *given == Binary) {
        return Err(args.mismatch(1, &types::name(ty)));
    }
    let separator = args.place(1, args.get(1, ty)?.constant())?;
    Ok(Value::literal(separator))
}

/// Makes sure that a key of WITHIN GROUP is the same in all rows that DISTINCT takes for one.
fn check_distinct_key(key: &Value, text: &Value, args: &Args) -> Result<()> {
    let name = &args.name;
    if *key != args.value(0) && key.clone().cast(&text.ty, args.dialect) != *text {
        bail!(
            Invalid,
            "with DISTINCT, `{name}` can be ordered only by the value that it joins"
        );
    }
    // Two such values may differ and have one text.
    if key.ty.is_floating() || key.ty == types::timestamp() {
        let ty = types::name(&key.ty);
        bail!(
            Type,
            "with DISTINCT, `{name}` cannot be ordered by a {ty}; CAST it to STRING in both places"
        );
    }
    Ok(())
}

/// An array of the texts that are not NULL, sorted by the keys of `order`.
fn collect_in_order(
    text: Value,
    order: &[OrderKey],
    dialect: Dialect,
    aggregator: &mut dyn Aggregator,
) -> Result<Value> {
    let mut members = Vec::new();
    let mut options = Vec::new();
    for (index, key) in order.iter().enumerate() {
        members.push((index.to_string(), key.value.clone()));
        options.push(SortOptions {
            descending: !key.ascending,
            nulls_first: key.nulls_first,
        });
    }
    members.push(("text".into(), text.clone()));
    let row = structs::make(members).null_if(text.is_null());
    let sorted = arrays::sort_by_members(collect(row, aggregator)?, options);
    structs::member(sorted, "text", dialect)
}

/// Joins each array of bytes with its separator. An empty array gives NULL.
fn join_groups(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let texts = items(&columns[0]).as_binary::<i32>();
    let separators = columns[1].as_binary::<i32>();
    let joined = izip!(ranges(&columns[0]), separators).map(|(group, separator)| {
        let parts: Vec<_> = group?.map(|at| texts.value(at)).collect();
        if parts.is_empty() {
            return None;
        }
        Some(parts.join(separator.unwrap_or_default()))
    });
    Ok(Arc::new(joined.collect::<BinaryArray>()))
}
