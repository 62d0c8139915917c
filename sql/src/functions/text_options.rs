//! The options of `from_json`, `to_json`, `from_csv` and `to_csv`.

use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, AsArray, StringArray, StructArray, TimestampMicrosecondArray,
};
use datafusion::arrow::datatypes::{DataType, TimestampMicrosecondType};

use super::Args;
use crate::diagnostic::{Result, bail};
use crate::dialect::Dialect;
use crate::kernels::calendar::Zone;
use crate::kernels::cast::{CastMode, cast};

use crate::kernels::{csv, nested};
use crate::types;

/// How one call reads or writes JSON or CSV.
#[derive(PartialEq, Hash)]
pub(super) struct TextOptions {
    date_format: Option<String>,
    timestamp_format: Option<String>,
    /// Whether a record that does not fit the schema is an error.
    fails_fast: bool,
    /// The name of the field that gets the text of a record that does not fit the schema.
    pub corrupt_field: String,
    /// Whether JSON is written with the members that are NULL.
    pub keeps_nulls: bool,
    pub style: csv::Style,
    /// The session's dialect, in the zone of the option `timeZone`.
    pub dialect: Dialect,
}

impl TextOptions {
    /// The defaults, changed by the map at `index` if there is one.
    pub(super) fn new(args: &Args, index: usize) -> Result<Self> {
        let function = &args.name;
        let mut options = Self::defaults(args.dialect);
        for (key, value) in args.options(index)? {
            match (key.to_lowercase().as_str(), value.to_lowercase().as_str()) {
                ("dateformat", _) => options.date_format = Some(value),
                ("timestampformat", _) => options.timestamp_format = Some(value),
                ("timezone", _) => options.dialect.zone = args.place(index, Zone::named(&value))?,
                ("mode", "permissive") => options.fails_fast = false,
                ("mode", "failfast") => options.fails_fast = true,
                ("mode", "dropmalformed") => {
                    bail!(
                        Invalid,
                        "the `mode` of `{function}` is PERMISSIVE or FAILFAST"
                    )
                }
                ("columnnameofcorruptrecord", _) => options.corrupt_field = value,
                ("ignorenullfields", flag) => options.keeps_nulls = flag == "false",
                ("sep" | "delimiter", separator) if separator.len() == 1 => {
                    options.style.separator = value
                }
                ("nullvalue", _) => options.style.null_value = value,
                ("multiline" | "header", _) | ("allowsinglequotes", "true") => {}
                _ => bail!(
                    Unsupported,
                    "`{function}` does not support the option `{key} = {value}`"
                ),
            }
        }
        Ok(options)
    }

    fn defaults(dialect: Dialect) -> Self {
        Self {
            date_format: None,
            timestamp_format: None,
            fails_fast: false,
            corrupt_field: "_corrupt_record".into(),
            keeps_nulls: dialect.json_keeps_nulls,
            style: csv::Style {
                separator: ",".into(),
                null_value: String::new(),
            },
            dialect,
        }
    }

    /// The name of a function's formula. Stored progress has this form in the keys of a stream's
    /// aggregate.
    pub(super) fn formula_name(&self, function: &str) -> String {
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
            "{function}TextOptions {{ date_format: {date_format:?}, \
             timestamp_format: {timestamp_format:?}, fails_fast: {fails_fast}, \
             corrupt_field: {corrupt_field:?}, keeps_nulls: {keeps_nulls}, style: {style:?} }}"
        )
    }

    /// The pattern for values of a type, if one is given.
    fn pattern(&self, ty: &DataType) -> Option<&str> {
        if *ty == DataType::Date32 {
            self.date_format.as_deref()
        } else if types::is_timestamp(ty) {
            self.timestamp_format.as_deref()
        } else {
            None
        }
    }

    /// The type with text in place of each date and time that has a pattern.
    pub(super) fn with_times_as_text(&self, ty: &DataType) -> DataType {
        types::map_leaves(ty, &|leaf| match self.pattern(leaf) {
            Some(_) => DataType::Utf8,
            None => leaf.clone(),
        })
    }

    /// Writes each date and time that has a pattern as text.
    pub(super) fn format_times(&self, column: &ArrayRef) -> Result<ArrayRef> {
        let ty = self.with_times_as_text(column.data_type());
        let zone = self.dialect.zone;
        nested::convert_leaves(column, &ty, &|leaf, _| {
            let pattern = self
                .dialect
                .patterns()
                .for_files()
                .compile(self.pattern(leaf.data_type()).unwrap_or_default())?;
            let times = self.try_cast(leaf, &types::timestamp())?;
            let times = times.as_primitive::<TimestampMicrosecondType>();
            let texts = times.iter().map(|time| pattern.format(time?, zone));
            Ok(Arc::new(texts.collect::<StringArray>()))
        })
    }

    /// Converts whatever is still text, and is not meant to be.
    pub(super) fn parse_times(&self, column: &ArrayRef, ty: &DataType) -> Result<ArrayRef> {
        let zone = self.dialect.zone;
        nested::convert_leaves(column, ty, &|leaf, to| {
            let Some(pattern) = self.pattern(to) else {
                return self.try_cast(leaf, to);
            };
            let pattern = self.dialect.patterns().for_files().compile(pattern)?;
            let texts = leaf.as_string::<i32>().iter();
            let times: TimestampMicrosecondArray =
                texts.map(|text| pattern.parse(text?, zone)).collect();
            let times: ArrayRef = Arc::new(times.with_data_type(types::timestamp()));
            self.try_cast(&times, to)
        })
    }

    fn try_cast(&self, column: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
        cast(column, to, &CastMode::Try, self.dialect)
    }

    /// Fails on a corrupt record if the options say so, or else fills the field for them if there
    /// is one. `corrupt` has the text of each such row, and NULL for the others.
    pub(super) fn report_corrupt(
        &self,
        column: ArrayRef,
        corrupt: StringArray,
    ) -> Result<ArrayRef> {
        if self.fails_fast
            && let Some(text) = corrupt.iter().flatten().next()
        {
            bail!(
                Data,
                "'{text:.80}' does not fit the schema, and the mode is FAILFAST"
            );
        }
        if let Some(records) = column.as_struct_opt()
            && let Some((index, field)) = records.fields().find(&self.corrupt_field)
            && *field.data_type() == DataType::Utf8
        {
            let (fields, mut members, nulls) = records.clone().into_parts();
            members[index] = Arc::new(corrupt);
            return Ok(Arc::new(StructArray::try_new(fields, members, nulls)?));
        }
        Ok(column)
    }
}
