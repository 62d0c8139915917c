//! Functions of JSON text.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, StringArray};
use datafusion::arrow::datatypes::DataType::{self, List, Null, Struct, Utf8};
use itertools::Itertools;

use super::text_options::TextOptions;
use super::{Args, Function, rowwise, scalar, structs, variants};
use crate::diagnostic::{Result, bail};
use crate::kernels::json_syntax::JsonExtensions;
use crate::kernels::{json, json_path};
use crate::syntax::parser;
use crate::types;
use crate::value::Value;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("get_json_object", 2..=2, get_json_object),
        scalar("json_array_length", 1..=1, json_array_length),
        scalar("json_object_keys", 1..=1, json_object_keys),
        scalar("from_json", 2..=3, from_json),
        scalar("to_json", 1..=2, to_json),
        scalar("schema_of_json", 1..=2, schema_of_json),
    ]
}

fn get_json_object(args: Args) -> Result<Value> {
    rowwise!(args, fn(text: Text, path: Text) -> Text {
        let as_spark = true;
        json_path::get(&json::lenient(text)?, &json_path::parse(path)?, as_spark)
    })
}

/// The `:` operator.
pub(crate) fn path(args: Args) -> Result<Value> {
    if *args.ty(0) == types::VARIANT {
        return variants::get(args);
    }
    rowwise!(args, fn(text: Text, path: Text) -> Text {
        let as_spark = false;
        json_path::get(&json::lenient(text)?, &json_path::parse(path)?, as_spark)
    })
}

/// The row of `json_tuple`, as a struct.
pub(crate) fn tuple(args: &Args) -> Result<Value> {
    if let Some(index) = args.values.iter().position(|value| value.ty != Utf8) {
        return Err(args.mismatch(index, "string"));
    }
    let mut members = Vec::new();
    for index in 1..args.count() {
        let member = value_of_key(args.call("json_key", [args.value(0), args.value(index)]))?;
        members.push((format!("c{}", index - 1), member));
    }
    Ok(structs::make(members))
}

fn value_of_key(args: Args) -> Result<Value> {
    rowwise!(args, fn(text: Text, key: Text) -> Text {
        let document = json::lenient(text)?;
        let object = json::object(&document)?;
        Some(json::as_text(object.get(key)?.get())?.into_owned())
    })
}

fn json_array_length(args: Args) -> Result<Value> {
    let args = args.exactly(0, &Utf8)?;
    rowwise!(args, fn(text: Text) -> Int {
        Some(json::array(&json::lenient(text)?)?.len() as i32)
    })
}

fn json_object_keys(args: Args) -> Result<Value> {
    let args = args.exactly(0, &Utf8)?;
    rowwise!(args, fn(text: Text) -> Texts {
        let document = json::lenient(text)?;
        let members = json::members(&document)?;
        Some(members.into_iter().map(|(key, _)| key).collect_vec())
    })
}

fn from_json(args: Args) -> Result<Value> {
    let ty = args.place(1, parser::schema(&args.constant_text(1)?))?;
    let options = TextOptions::new(&args, 2)?;
    if !ty.is_nested() && ty != types::VARIANT {
        bail!(Type, "`from_json` reads a struct, an array or a map");
    }
    let text = args.get(0, &Utf8)?;
    let name = options.formula_name("from_json");
    let held = (options, ty.clone());
    Ok(Value::kernel_with(name, held, [text], ty, read_json))
}

fn read_json((options, ty): &(TextOptions, DataType), columns: &[ArrayRef]) -> Result<ArrayRef> {
    // Blank text counts as NULL.
    let texts = columns[0].as_string::<i32>().iter();
    let texts = texts
        .map(|text| text.filter(|text| !text.trim().is_empty()))
        .collect_vec();
    let documents = texts
        .iter()
        .map(|text| document_for(ty, (*text)?))
        .collect_vec();
    let values = documents
        .iter()
        .zip(&texts)
        .map(|(document, text)| match document {
            // Text that is no JSON gives a struct of NULLs.
            None if text.is_some() && matches!(ty, Struct(_)) => Some("{}"),
            _ => document.as_deref(),
        });
    let read_as = options.with_times_as_text(ty);
    let read = json::read(&values.collect_vec(), &read_as, None, options.dialect)?;
    let column = options.parse_times(&read.column, ty)?;
    let corrupt = texts.iter().enumerate().map(|(row, text)| {
        let is_corrupt = text.is_some() && (documents[row].is_none() || read.misfits[row]);
        if is_corrupt { *text } else { None }
    });
    options.report_corrupt(column, corrupt.collect::<StringArray>())
}

/// The JSON in a text, if it can be read as a `ty`. One object counts as an array of one.
fn document_for(ty: &DataType, text: &str) -> Option<String> {
    let document: &str = &json::lenient(text)?;
    let is_object = document.starts_with('{');
    let wants_array = matches!(ty, List(_));
    if wants_array && is_object {
        Some(format!("[{document}]"))
    } else if wants_array || is_object || *ty == types::VARIANT {
        Some(document.to_owned())
    } else {
        None
    }
}

fn to_json(args: Args) -> Result<Value> {
    if !args.ty(0).is_nested() && *args.ty(0) != types::VARIANT {
        return Err(args.mismatch(0, "a struct, an array or a map"));
    }
    let options = TextOptions::new(&args, 1)?;
    let name = options.formula_name("to_json");
    let value = args.value(0);
    Ok(Value::kernel_with(name, options, [value], Utf8, write_json))
}

fn write_json(options: &TextOptions, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let values = options.format_times(&columns[0])?;
    let texts = json::write(&values, options.keeps_nulls, options.dialect)?;
    Ok(Arc::new(texts))
}

fn schema_of_json(args: Args) -> Result<Value> {
    let text = args.constant_text(0)?;
    let mut primitives_as_text = false;
    let mut liberties = JsonExtensions::DEFAULT;
    for (key, value) in args.options(1)? {
        let is_on = value.eq_ignore_ascii_case("true");
        match key.to_lowercase().as_str() {
            "primitivesasstring" => primitives_as_text = is_on,
            "allownumericleadingzeros" => liberties.leading_zeros = is_on,
            "multiline" | "mode" => {}
            "allowsinglequotes" if is_on => {}
            "prefersdecimal" | "infertimestamp" | "dropfieldifallnull" if !is_on => {}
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
    let mut ty = json::settle(&inference.widen(&value.json, &Null, 0)?);
    if primitives_as_text {
        ty = types::map_leaves(&ty, &|_| Utf8);
    }
    Ok(Value::literal(types::as_schema(&ty)))
}
