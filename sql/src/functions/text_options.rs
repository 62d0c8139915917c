//! The options of `from_json`, `to_json`, `from_csv` and `to_csv`.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, StringArray, TimestampMicrosecondArray};
use datafusion::arrow::datatypes::{DataType, TimestampMicrosecondType};

use super::Args;
use crate::diagnostic::{Result, bail};
use crate::dialect::Dialect;
use crate::kernels::calendar::Zone;
use crate::kernels::cast::{CastMode, cast};
use crate::kernels::pattern::Pattern;
use crate::kernels::{csv, nested};
use crate::types;

#[derive(PartialEq, Hash)]
pub(super) struct TextOptions {
    date_format: Option<String>,
    timestamp_format: Option<String>,
    pub fails_fast: bool,
    pub corrupt_field: String,
    pub keeps_nulls: bool,
    pub style: csv::Style,
    /// With the option `timeZone`.
    pub dialect: Dialect,
}

impl TextOptions {
    /// From the map at `index`, if there is one.
    pub(super) fn new(args: &Args, index: usize) -> Result<Self> {
        let mut options = Self {
            date_format: None,
            timestamp_format: None,
            fails_fast: false,
            corrupt_field: "_corrupt_record".into(),
            keeps_nulls: args.dialect.json_keeps_nulls,
            dialect: args.dialect,
            style: csv::Style {
                separator: ",".into(),
                null_value: String::new(),
            },
        };
        for (key, value) in args.options(index)? {
            match (key.to_lowercase().as_str(), value.to_lowercase().as_str()) {
                ("dateformat", _) => options.date_format = Some(value),
                ("timestampformat", _) => options.timestamp_format = Some(value),
                ("mode", mode @ ("permissive" | "failfast")) => {
                    options.fails_fast = mode == "failfast"
                }
                ("columnnameofcorruptrecord", _) => options.corrupt_field = value,
                ("ignorenullfields", flag) => options.keeps_nulls = flag == "false",
                ("sep" | "delimiter", separator) if separator.len() == 1 => {
                    options.style.separator = value
                }
                ("timezone", _) => options.dialect.zone = args.place(index, Zone::named(&value))?,
                ("mode", "dropmalformed") => bail!(
                    Invalid,
                    "the `mode` of `{}` is PERMISSIVE or FAILFAST",
                    args.name
                ),
                ("nullvalue", _) => options.style.null_value = value,
                ("multiline" | "header", _) | ("allowsinglequotes", "true") => {}
                _ => bail!(
                    Unsupported,
                    "`{}` does not support the option `{key} = {value}`",
                    args.name
                ),
            }
        }
        Ok(options)
    }

    /// The name of a function's formula. Stored progress has this form in the keys of a stream's aggregate.
    pub(super) fn name(&self, function: &str) -> String {
        let Self {
            date_format,
            timestamp_format,
            fails_fast,
            corrupt_field,
            keeps_nulls,
            style,
            ..
        } = self;
        format!(
            "{function}TextOptions {{ date_format: {date_format:?}, timestamp_format: {timestamp_format:?}, \
             fails_fast: {fails_fast}, corrupt_field: {corrupt_field:?}, keeps_nulls: {keeps_nulls}, style: {style:?} }}"
        )
    }

    fn pattern(&self, ty: &DataType) -> Option<&String> {
        if *ty == DataType::Date32 {
            self.date_format.as_ref()
        } else {
            self.timestamp_format
                .as_ref()
                .filter(|_| types::is_timestamp(ty))
        }
    }

    /// With text in place of each date and time that has a pattern.
    pub(crate) fn with_times_as_text(&self, ty: &DataType) -> DataType {
        types::map_leaves(ty, &|leaf| {
            if self.pattern(leaf).is_some() {
                DataType::Utf8
            } else {
                leaf.clone()
            }
        })
    }

    pub(crate) fn format_times(&self, column: &ArrayRef) -> Result<ArrayRef> {
        nested::convert_leaves(
            column,
            &self.with_times_as_text(column.data_type()),
            &|leaf, _| {
                let pattern =
                    Pattern::get(self.pattern(leaf.data_type()).map_or("", String::as_str))?;
                let times = cast(leaf, &types::timestamp(), &CastMode::Try, self.dialect)?;
                let texts = times
                    .as_primitive::<TimestampMicrosecondType>()
                    .iter()
                    .map(|time| pattern.format(time?, self.dialect.zone));
                Ok(Arc::new(texts.collect::<StringArray>()))
            },
        )
    }

    /// Converts whatever is still text, and is not meant to be.
    pub(crate) fn parse_times(&self, column: &ArrayRef, ty: &DataType) -> Result<ArrayRef> {
        nested::convert_leaves(column, ty, &|texts, to| {
            let Some(pattern) = self
                .pattern(to)
                .map(|pattern| Pattern::get(pattern))
                .transpose()?
            else {
                return cast(texts, to, &CastMode::Try, self.dialect);
            };
            let times = texts
                .as_string::<i32>()
                .iter()
                .map(|text| pattern.parse(text?, self.dialect.zone));
            cast(
                &(Arc::new(
                    times
                        .collect::<TimestampMicrosecondArray>()
                        .with_data_type(types::timestamp()),
                ) as _),
                to,
                &CastMode::Try,
                self.dialect,
            )
        })
    }
}
