//! Functions of JSON text.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, StringArray, StructArray};
use datafusion::arrow::datatypes::DataType::{self, *};
use itertools::Itertools;

use super::text_options::TextOptions;
use super::{Args, Function, rowwise, scalar, structs};
use crate::diagnostic::{Result, bail};
use crate::kernels::json_syntax::Liberties;
use crate::kernels::{json, json_path};
use crate::syntax::parser;
use crate::types;
use crate::value::Value;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("get_json_object", 2..=2, |args| {
            rowwise!(args, |text: Text, path: Text| -> Text {
                json_path::get(&json::lenient(text)?, &json_path::parse(path)?, true)
            })
        }),
        scalar("from_json", 2..=3, from_json),
        scalar("to_json", 1..=2, |args| {
            if !args.ty(0).is_nested() {
                return Err(args.mismatch(0, "a struct, an array or a map"));
            }
            let options = TextOptions::new(&args, 1)?;
            Ok(Value::kernel_with(
                options.name("to_json"),
                options,
                [args.value(0)],
                Utf8,
                |options, columns| {
                    Ok(Arc::new(json::write(
                        &options.format_times(&columns[0])?,
                        options.keeps_nulls,
                        options.dialect,
                    )?))
                },
            ))
        }),
        scalar("schema_of_json", 1..=2, schema_of_json),
        scalar("json_array_length", 1..=1, |args| {
            rowwise!(args.exactly(0, &Utf8)?, |text: Text| -> Int {
                Some(json::array(&json::lenient(text)?)?.len() as i32)
            })
        }),
        scalar("json_object_keys", 1..=1, |args| {
            rowwise!(args.exactly(0, &Utf8)?, |text: Text| -> Texts {
                Some(
                    json::members(&json::lenient(text)?)?
                        .into_iter()
                        .map(|(key, _)| key)
                        .collect_vec(),
                )
            })
        }),
    ]
}

/// The `:` operator.
pub(crate) fn path(args: Args) -> Result<Value> {
    rowwise!(args, |text: Text, path: Text| -> Text {
        json_path::get(&json::lenient(text)?, &json_path::parse(path)?, false)
    })
}

/// The row of `json_tuple`, as a struct.
pub(crate) fn tuple(args: &Args) -> Result<Value> {
    if let Some(odd) = args.values.iter().position(|value| value.ty != Utf8) {
        return Err(args.mismatch(odd, "string"));
    }
    let member = |index: usize| {
        let value = rowwise!(
            args.call("json_key", [args.value(0), args.value(index)]),
            |text: Text, key: Text| -> Text {
                Some(
                    json::as_text(json::object(&json::lenient(text)?)?.get(key)?.get())?
                        .into_owned(),
                )
            }
        );
        Ok((format!("c{}", index - 1), value?))
    };
    Ok(structs::make(
        (1..args.count()).map(member).collect::<Result<_>>()?,
    ))
}

fn schema_of_json(args: Args) -> Result<Value> {
    let text = args.constant_text(0)?;
    let mut as_text = false;
    let mut liberties = Liberties::DEFAULT;
    for (key, value) in args.options(1)? {
        match (
            key.to_lowercase().as_str(),
            value.eq_ignore_ascii_case("true"),
        ) {
            ("primitivesasstring", is_on) => as_text = is_on,
            ("allownumericleadingzeros", is_on) => liberties.leading_zeros = is_on,
            ("allowsinglequotes", true) | ("multiline" | "mode", _) => {}
            ("prefersdecimal" | "infertimestamp" | "dropfieldifallnull", false) => {}
            _ => bail!(
                Unsupported,
                "`schema_of_json` with the option `{key} = {value}` is not supported"
            ),
        }
    }
    let Some(value) = liberties.first_value(&text) else {
        bail!(Data, "'{text:.80}' is not JSON")
    };
    let inference = json::Inference {
        type_of: &json::type_of,
        ignores_case: false,
    };
    let ty = json::settle(&inference.widen(&value.json, &Null, 0)?);
    let ty = if as_text {
        types::map_leaves(&ty, &|_| Utf8)
    } else {
        ty
    };
    Ok(Value::literal(types::as_schema(&ty)))
}

fn from_json(args: Args) -> Result<Value> {
    let (ty, options) = (
        args.place(1, parser::schema(&args.constant_text(1)?))?,
        TextOptions::new(&args, 2)?,
    );
    if !ty.is_nested() {
        bail!(Type, "`from_json` reads a struct, an array or a map");
    }
    let name = options.name("from_json");
    Ok(Value::kernel_with(
        name,
        (options, ty.clone()),
        [args.get(0, &Utf8)?],
        ty,
        |(options, ty), columns| {
            let texts = columns[0]
                .as_string::<i32>()
                .iter()
                .map(|text| text.filter(|text| !text.trim().is_empty()))
                .collect_vec();
            let parsed = texts
                .iter()
                .map(|text| fitted(&json::lenient((*text)?)?, ty))
                .collect_vec();
            // Text that is no JSON gives a struct of NULLs.
            let fallback = |text: &Option<&str>| text.and(matches!(ty, Struct(_)).then_some("{}"));
            let values = parsed
                .iter()
                .zip(&texts)
                .map(|(json, text)| json.as_deref().or(fallback(text)))
                .collect_vec();
            let read = json::read(
                &values,
                &options.with_times_as_text(ty),
                None,
                options.dialect,
            )?;
            let corrupt = (0..texts.len())
                .map(|row| texts[row].filter(|_| parsed[row].is_none() || read.misfits[row]));
            with_corrupt(
                options.parse_times(&read.column, ty)?,
                corrupt.collect(),
                options,
            )
        },
    ))
}

/// One object counts as an array of one.
fn fitted(json: &str, ty: &DataType) -> Option<String> {
    match (ty, json.starts_with('{')) {
        (List(_), true) => Some(format!("[{json}]")),
        (List(_), false) | (_, true) => Some(json.to_owned()),
        _ => None,
    }
}

/// Fails on a corrupt record if the options say so, or else fills the field for them if there is one.
pub(crate) fn with_corrupt(
    column: ArrayRef,
    corrupt: StringArray,
    options: &TextOptions,
) -> Result<ArrayRef> {
    if let Some(text) = corrupt
        .iter()
        .flatten()
        .next()
        .filter(|_| options.fails_fast)
    {
        bail!(
            Data,
            "'{text:.80}' does not fit the schema, and the mode is FAILFAST"
        );
    }
    let Some((fields, mut members, nulls)) =
        column.as_struct_opt().cloned().map(StructArray::into_parts)
    else {
        return Ok(column);
    };
    let Some((index, _)) = fields
        .find(&options.corrupt_field)
        .filter(|(_, field)| *field.data_type() == Utf8)
    else {
        return Ok(column);
    };
    members[index] = Arc::new(corrupt);
    Ok(Arc::new(StructArray::try_new(fields, members, nulls)?))
}
