//! Numbers to and from text in a given format.

use std::sync::Arc;

use datafusion::arrow::array::{Array, AsArray, StringArray};
use datafusion::arrow::datatypes::DataType::{self, Binary, Utf8};
use itertools::Itertools;

use super::{Args, Function, MANY, datetime, encoding, rowwise, scalar};
use crate::diagnostic::Result;
use crate::kernels::decimal::{self, Rounding};
use crate::kernels::number_format::{self, Template, grouped};
use crate::kernels::printf;
use crate::kernels::text::to_text;
use crate::types;
use crate::value::Value;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("format_number", 2..=2, format_number),
        scalar("format_string printf", 1..=MANY, format_string),
        scalar("to_char to_varchar", 2..=2, to_char),
        scalar("to_number try_to_number", 2..=2, |args| {
            let template = args.place(1, Template::parse(&args.constant_text(1)?))?;
            let ty = types::decimal(template.precision() as i32, template.scale() as i32);
            args.or_fail("the text does not fit the format")
                .kernel_with(
                    (template, ty.clone()),
                    &[Utf8],
                    ty,
                    |(template, ty), columns| {
                        Ok(decimal::collect(
                            columns[0]
                                .as_string::<i32>()
                                .iter()
                                .map(|text| template.read(text?)),
                            ty,
                        ))
                    },
                )
        }),
    ]
}

fn format_number(args: Args) -> Result<Value> {
    if !args.ty(0).is_numeric() && !args.ty(0).is_null() {
        return Err(args.mismatch(0, "a number"));
    }
    // A double counts with its exact binary value, so 2.675 lies below the half.
    let number = match args.ty(0).is_floating() {
        true => rowwise!(args.call("exact", [args.value(0)]), |x: Double| -> Text {
            Some(format!("{x:.0$}", if x.abs() < 1e15 { 22 } else { 0 }))
        })?,
        false => args.value(0),
    };
    let args = args.with([number, args.value(1)]);
    if *args.ty(1) == Utf8 {
        return rowwise!(args, |number: Text, pattern: Text| -> Result<Text> {
            number_format::java_format(number, pattern)
        });
    }
    rowwise!(args, |number: Text, places: Int| -> Text {
        let Some((whole, fraction)) =
            number_format::rounded(number, places.try_into().ok()?, Rounding::HalfEven)
        else {
            return Some(number.replace("inf", "∞"));
        };
        let (sign, point) = (
            if number.starts_with('-') { "-" } else { "" },
            if places > 0 { "." } else { "" },
        );
        Some(format!("{sign}{}{point}{fraction}", grouped(&whole, 3)))
    })
}

fn format_string(args: Args) -> Result<Value> {
    let kinds = [Utf8]
        .into_iter()
        .chain(args.values[1..].iter().map(|value| value.ty.clone()))
        .collect_vec();
    args.kernel_with(args.dialect, &kinds, Utf8, |dialect, columns| {
        let texts: Vec<_> = columns
            .iter()
            .map(|column| to_text(column, *dialect))
            .try_collect()?;
        let row = |row| {
            let value =
                |(text, column): (&'_ StringArray, &Arc<dyn Array>)| -> (Option<String>, DataType) {
                    (
                        text.is_valid(row).then(|| text.value(row).to_owned()),
                        column.data_type().clone(),
                    )
                };
            let values = texts.iter().zip(columns).skip(1).map(value).collect_vec();
            texts[0]
                .is_valid(row)
                .then(|| printf::format(texts[0].value(row), &values))
                .transpose()
        };
        Ok(Arc::new(
            (0..columns[0].len())
                .map(row)
                .collect::<Result<StringArray>>()?,
        ))
    })
}

fn to_char(args: Args) -> Result<Value> {
    match args.ty(0) {
        ty if types::is_datetime(ty) => datetime::format(args),
        Binary => match args.constant_text(1)?.to_lowercase().as_str() {
            "hex" => encoding::to_hex(args.call("hex", [args.value(0)])),
            "base64" => encoding::to_base64(args.call("base64", [args.value(0)])),
            _ => encoding::decode(args.named("decode")),
        },
        _ => {
            let template = args.place(1, Template::parse(&args.constant_text(1)?))?;
            args.with([args.number(0)?, args.value(1)]).kernel_with(
                template,
                &[Utf8],
                Utf8,
                |template, columns| {
                    let numbers = columns[0].as_string::<i32>().iter();
                    Ok(Arc::new(
                        numbers
                            .map(|number| template.format(number?))
                            .collect::<StringArray>(),
                    ))
                },
            )
        }
    }
}
