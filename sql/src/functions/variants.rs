//! Functions of variants.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, BooleanArray, Int32Array, StringArray};
use datafusion::arrow::datatypes::DataType::{self, Boolean, Int32, Null, Struct, Utf8};
use datafusion::arrow::datatypes::Fields;
use parquet_variant::Variant;

use super::aggregates::collect_distinct;
use super::{Aggregator, Args, Function, aggregate, scalar, structs};
use crate::diagnostic::{Kind, Result, bail};
use crate::dialect::Dialect;
use crate::kernels::cast::CastMode;
use crate::kernels::json_path::{self, PathStep};
use crate::kernels::{nested, variant};
use crate::syntax::parser;
use crate::types::{self, VARIANT};
use crate::value::Value;

#[rustfmt::skip]
pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("parse_json try_parse_json", 1..=1, parse_json),
        scalar("to_variant_object", 1..=1, to_variant_object),
        scalar("variant_get try_variant_get", 2..=3, get),
        scalar("is_variant_null", 1..=1, is_null),
        scalar("schema_of_variant", 1..=1, schema_of),
        aggregate("schema_of_variant_agg", 1..=1, schema_of_all),
    ]
}

fn parse_json(args: Args) -> Result<Value> {
    let args = args.or_fail("the text is not JSON, or has a key twice");
    args.kernel(&[Utf8], VARIANT, |columns| {
        let texts = columns[0].as_string::<i32>().iter();
        Ok(variant::of_bytes(
            texts.map(|text| variant::from_json(text?)),
        ))
    })
}

fn to_variant_object(args: Args) -> Result<Value> {
    if !args.ty(0).is_nested() || !types::fits_variant(args.ty(0)) {
        return Err(args.mismatch(0, "a struct, an array, or a map whose keys are strings"));
    }
    Ok(args.value(0).cast(&VARIANT, args.dialect))
}

/// `variant_get`, and the `:` operator.
pub(super) fn get(args: Args) -> Result<Value> {
    let mut ty = VARIANT;
    if args.count() == 3 {
        ty = args.place(2, parser::schema(&args.constant_text(2)?))?;
        if !types::fits_variant(&ty) {
            bail!(Type, "a variant holds no {}", types::name(&ty));
        }
    }
    let args = args
        .with([args.value(0), args.value(1)])
        .checked(1, steps_of)?;
    let held = (ty.clone(), args.cast_mode(), args.dialect);
    args.kernel_with(held, &[VARIANT, Utf8], ty, follow_paths)
}

fn steps_of(path: &str) -> Result<Vec<PathStep>> {
    match json_path::parse(&path.replace("[\"", "['").replace("\"]", "']")) {
        Some(steps) if !steps.iter().any(|step| matches!(step, PathStep::Every)) => Ok(steps),
        _ => {
            let error = Kind::Data.error(format!("'{path}' is no path into a variant"));
            Err(error.help("a path has keys and indexes, as in '$.items[0].name'"))
        }
    }
}

fn follow_paths(
    (ty, mode, dialect): &(DataType, CastMode, Dialect),
    columns: &[ArrayRef],
) -> Result<ArrayRef> {
    let mut last_path = ("$", Vec::new());
    let mut found = Vec::new();
    for (start, path) in variant::values(&columns[0])?
        .into_iter()
        .zip(columns[1].as_string::<i32>())
    {
        let Some((start, path)) = start.zip(path) else {
            found.push(None);
            continue;
        };
        if path != last_path.0 {
            last_path = (path, steps_of(path)?);
        }
        let (_, steps) = &last_path;
        found.push(steps.iter().try_fold(start, |variant, step| match step {
            // Unlike in JSON text, letter case counts after `:` too.
            PathStep::Key(key) | PathStep::AnyCaseKey(key) => variant.get_object_field(key),
            PathStep::Index(index) => variant.get_list_element(*index),
            PathStep::Every => None,
        }));
    }
    variant::to_column(&found, ty, mode, *dialect)
}

fn is_null(args: Args) -> Result<Value> {
    args.kernel(&[VARIANT], Boolean, |columns| {
        let variants = variant::values(&columns[0])?.into_iter();
        let flags = variants.map(|variant| Some(variant == Some(Variant::Null)));
        Ok(Arc::new(flags.collect::<BooleanArray>()))
    })
}

fn schema_of(args: Args) -> Result<Value> {
    args.kernel(&[VARIANT], Utf8, |columns| {
        spell_shapes(&columns[0], variant::spell_shape)
    })
}

fn spell_shapes(column: &ArrayRef, spell: fn(&DataType) -> String) -> Result<ArrayRef> {
    let variants = variant::values(column)?.into_iter();
    let shapes = variants.map(|variant| Some(spell(&variant::shape_of(&variant?))));
    Ok(Arc::new(shapes.collect::<StringArray>()))
}

/// Gathers the shapes of a group as text, and then finds the one that covers them.
fn schema_of_all(args: Args, aggregator: &mut dyn Aggregator) -> Result<Value> {
    let shapes = args.kernel(&[VARIANT], Utf8, |columns| {
        spell_shapes(&columns[0], types::ddl)
    })?;
    let shapes = collect_distinct(shapes, &args, aggregator)?;
    Ok(Value::kernel("common_shape", [shapes], Utf8, |columns| {
        let texts = nested::items(&columns[0]).as_string::<i32>();
        let mut spelled = Vec::new();
        for group in nested::ranges(&columns[0]) {
            let mut shape = Null;
            for index in group.into_iter().flatten() {
                shape = variant::common_shape(&shape, &parser::schema(texts.value(index))?);
            }
            spelled.push(variant::spell_shape(&shape));
        }
        Ok(Arc::new(StringArray::from(spelled)))
    }))
}

/// The rows of `variant_explode`, as an array of structs.
pub(crate) fn entries(args: &Args) -> Result<Value> {
    let fields = types::fields([("pos", Int32), ("key", Utf8), ("value", VARIANT)]);
    let ty = types::array(Struct(fields.clone()));
    args.kernel_with(fields, &[VARIANT], ty, list_entries)
}

fn list_entries(fields: &Fields, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let mut lengths = Vec::new();
    let mut positions = Vec::new();
    let mut keys = Vec::new();
    let mut values = Vec::new();
    for whole in variant::values(&columns[0])? {
        let entries: Vec<_> = match &whole {
            Some(Variant::Object(members)) => members
                .iter()
                .map(|(key, value)| (Some(key), value))
                .collect(),
            Some(Variant::List(items)) => items.iter().map(|item| (None, item)).collect(),
            _ => Vec::new(),
        };
        lengths.push(Some(entries.len()));
        for (position, (key, value)) in (0..).zip(entries) {
            positions.push(position);
            keys.push(key);
            values.push(Some(value));
        }
    }
    let members: Vec<ArrayRef> = vec![
        Arc::new(Int32Array::from(positions)),
        Arc::new(StringArray::from(keys)),
        variant::column(values),
    ];
    nested::lists(structs::of_columns(fields, members)?, &lengths)
}
