//! Functions of one line of CSV.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringArray, StructArray};
use datafusion::arrow::compute::nullif;
use datafusion::arrow::datatypes::DataType::{Struct, Utf8};
use itertools::Itertools;

use super::text_options::TextOptions;
use super::{Args, Function, json, scalar};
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
        scalar("to_csv", 1..=2, |args| {
            let (Struct(_), options) = (args.ty(0), TextOptions::new(&args, 1)?) else {
                return Err(args.mismatch(0, "a struct"));
            };
            Ok(Value::kernel_with(
                options.name("to_csv"),
                options,
                [args.value(0)],
                Utf8,
                |options, columns| {
                    let rows = options.format_times(&columns[0])?;
                    let lines = options
                        .style
                        .lines(rows.as_struct().columns(), rows.len(), options.dialect)?
                        .into_iter()
                        .enumerate();
                    Ok(Arc::new(
                        lines
                            .map(|(row, line)| rows.is_valid(row).then_some(line))
                            .collect::<StringArray>(),
                    ))
                },
            ))
        }),
        scalar("schema_of_csv", 1..=2, |args| {
            let args = args.exactly(0, &Utf8)?;
            let fields = TextOptions::new(&args, 1)?
                .style
                .fields(&args.constant_text(0)?)
                .into_iter()
                .enumerate();
            let inferred = |text: &str| {
                if is_time_of_day(text) {
                    types::timestamp()
                } else {
                    settle(&type_of(text))
                }
            };
            let members = fields
                .map(|(index, field)| (format!("_c{index}"), inferred(&field.unwrap_or_default())));
            Ok(Value::literal(types::as_schema(&types::structure(members))))
        }),
    ]
}

fn from_csv(args: Args) -> Result<Value> {
    let (ty, options) = (
        args.place(1, parser::schema(&args.constant_text(1)?))?,
        TextOptions::new(&args, 2)?,
    );
    let fields = match &ty {
        Struct(fields) if fields.iter().all(|field| !field.data_type().is_nested()) => {
            fields.clone()
        }
        _ => bail!(
            Type,
            "`from_csv` takes columns of plain types, as in 'id INT, name STRING'"
        ),
    };
    let name = options.name("from_csv");
    Ok(Value::kernel_with(
        name,
        (options, fields),
        [args.get(0, &Utf8)?],
        ty,
        |(options, fields), columns| {
            let lines = columns[0].as_string::<i32>();
            let rows = lines
                .iter()
                .map(|line| options.style.fields(line.unwrap_or_default()))
                .collect_vec();
            let width = fields
                .iter()
                .filter(|field| *field.name() != options.corrupt_field)
                .count();
            let mut is_corrupt = rows.iter().map(|row| row.len() != width).collect_vec();
            let mut members = Vec::new();
            for (index, field) in fields.iter().enumerate() {
                let texts: ArrayRef = Arc::new(
                    rows.iter()
                        .map(|row| row.get(index)?.as_ref())
                        .collect::<StringArray>(),
                );
                let mut member = options.parse_times(&texts, field.data_type())?;
                // Unlike CAST, this takes no spaces around a whole number.
                if field.data_type().is_integer() {
                    let is_padded = texts
                        .as_string::<i32>()
                        .iter()
                        .map(|text| text.map(|text| text.trim() != text));
                    member = nullif(&member, &is_padded.collect())?;
                }
                is_corrupt
                    .iter_mut()
                    .enumerate()
                    .for_each(|(row, it)| *it |= texts.is_valid(row) && member.is_null(row));
                members.push(member);
            }
            let corrupt = lines
                .iter()
                .zip(is_corrupt)
                .map(|(line, is_corrupt)| line.filter(|_| is_corrupt))
                .collect();
            json::with_corrupt(
                Arc::new(StructArray::try_new(
                    fields.clone(),
                    members,
                    lines.nulls().cloned(),
                )?),
                corrupt,
                options,
            )
        },
    ))
}
