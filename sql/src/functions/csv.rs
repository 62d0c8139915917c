//! Functions of one line of CSV.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringArray, StructArray};
use datafusion::arrow::compute::nullif;
use datafusion::arrow::datatypes::DataType::{self, Struct, Utf8};
use datafusion::arrow::datatypes::Fields;
use itertools::Itertools;

use super::text_options::TextOptions;
use super::{Args, Function, scalar};
use crate::diagnostic::{Result, bail};
use crate::kernels::calendar::is_time_of_day;
use crate::kernels::csv::type_of;
use crate::kernels::json::settle;
use crate::syntax::parser;
use crate::types;
use crate::value::Value;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("from_csv", 2..=3, from_csv),
        scalar("to_csv", 1..=2, to_csv),
        scalar("schema_of_csv", 1..=2, schema_of_csv),
    ]
}

fn from_csv(args: Args) -> Result<Value> {
    let ty = args.place(1, parser::schema(&args.constant_text(1)?))?;
    let options = TextOptions::new(&args, 2)?;
    let is_flat = |fields: &Fields| fields.iter().all(|field| !field.data_type().is_nested());
    let fields = match &ty {
        Struct(fields) if is_flat(fields) => fields.clone(),
        _ => bail!(
            Type,
            "`from_csv` takes columns of plain types, as in 'id INT, name STRING'"
        ),
    };
    let line = args.get(0, &Utf8)?;
    let name = options.formula_name("from_csv");
    let held = (options, fields);
    Ok(Value::kernel_with(name, held, [line], ty, read_lines))
}

/// A struct for each line. A line is corrupt if it has too few or too many fields, or one that
/// does not fit its type.
fn read_lines((options, fields): &(TextOptions, Fields), columns: &[ArrayRef]) -> Result<ArrayRef> {
    let lines = columns[0].as_string::<i32>();
    let split = |line: Option<&str>| options.style.fields(line.unwrap_or_default());
    let rows = lines.iter().map(split).collect_vec();
    let names = fields.iter().map(|field| field.name());
    let width = names.filter(|name| **name != options.corrupt_field).count();
    let mut corrupt_rows = rows.iter().map(|row| row.len() != width).collect_vec();
    let mut members = Vec::new();
    for (index, field) in fields.iter().enumerate() {
        let texts = rows.iter().map(|row| row.get(index)?.as_ref());
        let texts: ArrayRef = Arc::new(texts.collect::<StringArray>());
        let member = parse_field(&texts, field.data_type(), options)?;
        for (row, is_corrupt) in corrupt_rows.iter_mut().enumerate() {
            *is_corrupt |= texts.is_valid(row) && member.is_null(row);
        }
        members.push(member);
    }
    let corrupt = lines
        .iter()
        .zip(corrupt_rows)
        .map(|(line, is_corrupt)| if is_corrupt { line } else { None })
        .collect();
    let records = StructArray::try_new(fields.clone(), members, lines.nulls().cloned())?;
    options.report_corrupt(Arc::new(records), corrupt)
}

/// One field of each line as a `ty`. Unlike CAST, this takes no spaces around a whole number.
fn parse_field(texts: &ArrayRef, ty: &DataType, options: &TextOptions) -> Result<ArrayRef> {
    let values = options.parse_times(texts, ty)?;
    if !ty.is_integer() {
        return Ok(values);
    }
    let texts = texts.as_string::<i32>().iter();
    let is_padded = texts.map(|text| text.map(|text| text.trim() != text));
    Ok(nullif(&values, &is_padded.collect())?)
}

fn to_csv(args: Args) -> Result<Value> {
    let options = TextOptions::new(&args, 1)?;
    let record = args.value(0);
    if !matches!(record.ty, Struct(_)) {
        return Err(args.mismatch(0, "a struct"));
    }
    let name = options.formula_name("to_csv");
    let line = Value::kernel_with(name, options, [record], Utf8, write_lines);
    Ok(line)
}

fn write_lines(options: &TextOptions, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let records = options.format_times(&columns[0])?;
    let members = records.as_struct().columns();
    let lines = options
        .style
        .lines(members, records.len(), options.dialect)?;
    let lines = lines.into_iter().enumerate();
    let lines = lines.map(|(row, line)| records.is_valid(row).then_some(line));
    Ok(Arc::new(lines.collect::<StringArray>()))
}

fn schema_of_csv(args: Args) -> Result<Value> {
    let args = args.exactly(0, &Utf8)?;
    let options = TextOptions::new(&args, 1)?;
    let line = args.constant_text(0)?;
    let mut members = Vec::new();
    for (index, field) in options.style.fields(&line).into_iter().enumerate() {
        let ty = infer_type(&field.unwrap_or_default());
        members.push((format!("_c{index}"), ty));
    }
    Ok(Value::literal(types::as_schema(&types::structure(members))))
}

fn infer_type(text: &str) -> DataType {
    if is_time_of_day(text) {
        types::timestamp()
    } else {
        settle(&type_of(text))
    }
}
