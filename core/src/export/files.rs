//! Files as inputs. Spark detects nothing, so it is told all that was found out here: see python/reading.py.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};
use futures::{StreamExt, TryStreamExt, stream};
use indexmap::IndexMap;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Diagnostics, Result};
use lakeloom_sql::name::{repeated, same};
use lakeloom_sql::types;
use serde_json::{Map, Value, json};

use super::text::{enclosed, python};
use super::{Translator, tables};
use crate::sources::files::{
    self, Form, Format, Inferred, InputFile, Layout, Malformed, Months, Packing, ReadOptions,
    Reader, Records, Selector,
};
use crate::storage::progress::{Point, Spelling};
use crate::storage::table::ColumnMeta;

const FILES_AT_ONCE: usize = 16;
/// Options that python/reading.py has no way for.
const NOT_EXPORTED: &str = "basePath charToEscapeQuoteEscaping emptyValue enableDateTimeParsingFallback lineSep \
    negativeInf positiveInf unescapedQuoteHandling";

type Arguments = Map<String, Value>;

impl Translator<'_> {
    /// A Python expression that reads the files, and their URL.
    pub(super) async fn files(
        &mut self,
        path: &str,
        layout: &Layout,
        is_stream: bool,
        metadata: bool,
    ) -> Result<(String, String)> {
        let (options, selector) = (
            &layout.options,
            Selector::of(&self.request.files, path).await?,
        );
        let (folder, files) = (
            self.request.lakehouse.locate(selector.folder)?,
            files::list(&self.request.files, path, options).await?,
        );
        self.check_options(options, is_stream);
        if let Some(glob) = selector.glob {
            let strict = ReadOptions {
                strict_globs: true,
                ..(**options).clone()
            };
            let narrow = format!("{}{}", selector.folder, glob.replace("**", "*"));
            if files::list(&self.request.files, &narrow, &strict)
                .await?
                .len()
                < files.len()
            {
                self.refuse(
                    &options.place,
                    "there, `*` does not reach into folders",
                    "name the folder, and the files with `pathGlobFilter`",
                );
            }
        }
        let forms = stream::iter(files.iter().filter(|_| options.format != Format::Parquet))
            .map(|file| async move { Form::of(file, options).await.map(|form| (file, form)) });
        let forms: Vec<_> = forms.buffered(FILES_AT_ONCE).try_collect().await?;
        self.check_bytes(&forms, options);

        let typed = |columns: Vec<&ColumnMeta>| {
            Arguments::from_iter(
                columns
                    .iter()
                    .map(|it| (it.name.clone(), json!(types::ddl(&it.ty)))),
            )
        };
        let bound = |micros: i64| (![i64::MIN, i64::MAX].contains(&micros)).then_some(micros);
        let (format, own) = match options.format {
            Format::Csv => (
                "csv",
                self.csv(&forms, layout, self.spellings(&files, layout).await?),
            ),
            Format::Json => ("json", self.json(&forms, layout)),
            Format::Text => (
                "text",
                json!({"options": given(json!({"wholetext": options.whole_text}))}),
            ),
            Format::Parquet => ("parquet", json!({})),
        };
        let mut arguments = given(json!({
            "shown": selector.folder.trim_end_matches('/'),
            "file": selector.file.as_ref().and_then(|file| file.location.filename()),
            "glob": selector.glob,
            "names": options.name_pattern,
            "partitions_only": !options.is_recursive,
            "modified_from": bound(options.modified.start),
            "modified_before": bound(options.modified.end),
            "format": format,
            "columns": typed(layout.data_columns().collect()),
            "partitions": typed(layout.partitions.iter().collect()),
            "patterns": given(json!({"date": options.date_format, "timestamp": options.timestamp_format, "timestamp_ntz": options.pattern_for(&types::TIMESTAMP_NTZ)})),
            "rescued": options.rescued_column,
            "mode": options.malformed.map(|mode| match mode {
                Malformed::Fail => "FAILFAST",
                Malformed::Keep => "PERMISSIVE",
                Malformed::Drop => "DROPMALFORMED",
            }),
            "metadata": metadata,
        }));
        arguments.extend(given(own));
        if is_stream && options.schema.is_none() {
            let difference = format!(
                "on Spark, a new column in `{path}` is added only by the next export or `--remote` run"
            );
            self.note(&options.place, difference);
        }
        let arguments = arguments
            .iter()
            .map(|(name, value)| format!("{name}={}", python(value, 8)));
        let call = enclosed(
            "Files(",
            [self.place(&folder)].into_iter().chain(arguments),
            ")",
            4,
        );
        let url = format!(
            "{}/{}",
            tables::url(&folder),
            &path[selector.folder.len()..]
        );
        Ok((
            format!(
                "{call}.read(spark.{})",
                if is_stream { "readStream" } else { "read" }
            ),
            url,
        ))
    }

    fn check_options(&mut self, options: &ReadOptions, is_stream: bool) {
        let mut patterns = [
            &options.date_format,
            &options.timestamp_format,
            &options.local_timestamp_format,
        ]
        .into_iter()
        .flatten();
        let lacking = [
            (
                options.months != Months::English && patterns.any(|it| it.contains("MMM")),
                "the names of months in another language",
            ),
            (is_stream && options.allow_overwrites, "`allowOverwrites`"),
            (
                is_stream && !options.include_existing,
                "`includeExistingFiles = false`",
            ),
            (
                options.corrupt_column.is_some(),
                "a column for corrupt records",
            ),
            (
                options
                    .csv
                    .non_numbers
                    .iter()
                    .any(|(stated, plain)| stated != plain),
                "their own word for NaN",
            ),
            (
                options.skips_corrupt_files || options.skips_missing_files,
                "an option that skips some",
            ),
            (
                options.dialect.zone != self.dialect.zone,
                "a `timeZone` of their own",
            ),
        ];
        for (_, what) in lacking.iter().filter(|(is_used, _)| *is_used) {
            self.refuse(
                &options.place,
                format!("files cannot be read there with {what}"),
                "",
            );
        }
        let is_stated = |option: &&str| options.stated.iter().any(|(name, _)| same(name, option));
        for option in NOT_EXPORTED.split(' ').filter(is_stated) {
            self.refuse(
                &options.place,
                format!("files cannot be read there with `{option}`"),
                "",
            );
        }
    }

    /// For each column that the files spell as in some country: a pattern of times, or the point of numbers.
    async fn spellings(&self, files: &[InputFile], layout: &Layout) -> Result<Arguments> {
        let mut spellings = layout.spellings.clone();
        if layout
            .data_columns()
            .any(|column| column.ty != DataType::Utf8)
        {
            let options = Arc::new(ReadOptions {
                infer_types: true,
                reader: Reader::ReadFiles,
                ..(*layout.options).clone()
            });
            spellings.extend(
                files::infer_columns(
                    files,
                    &options,
                    &Inferred::default(),
                    &Diagnostics::default(),
                )
                .await?
                .spellings,
            );
        }
        let of_column = |column: &ColumnMeta| {
            let usual = layout
                .options
                .point
                .or(matches!(column.ty, DataType::Decimal128(..)).then_some(Point::Dot));
            let spelling = match spellings
                .get(&column.name.to_lowercase())
                .cloned()
                .or(usual.map(Spelling::Number))?
            {
                Spelling::Number(Point::Dot) if column.ty.is_numeric() => ".".to_owned(),
                Spelling::Number(Point::Comma) if column.ty.is_numeric() => ",".to_owned(),
                Spelling::Date(style) if types::is_datetime(&column.ty) => style.pattern(),
                _ => return None,
            };
            Some((column.name.clone(), json!(spelling)))
        };
        Ok(layout.data_columns().filter_map(of_column).collect())
    }

    fn check_bytes(&mut self, forms: &[(&InputFile, Form)], options: &ReadOptions) {
        if let Some((file, _)) = forms
            .iter()
            .find(|(file, form)| form.packing != Packing::by_name(&file.name))
        {
            self.refuse(
                &options.place,
                format!(
                    "it tells a packed file by `.gz` or `.bz2`, which does not fit {}",
                    file.shown
                ),
                "rename the file",
            );
        }
        if let Some((file, form)) = forms
            .iter()
            .find(|(_, form)| options.format != Format::Csv && form.encoding != UTF_8)
        {
            self.refuse(
                &options.place,
                format!("{} is {} text", file.shown, form.encoding.name()),
                "save it as UTF-8",
            );
        }
    }

    /// What all files agree on. Those with `None` do not mind.
    fn shared<T: PartialEq>(
        &mut self,
        what: &str,
        values: Vec<(&InputFile, Option<T>)>,
        options: &ReadOptions,
    ) -> Option<T> {
        let mut values = values
            .into_iter()
            .filter_map(|(file, value)| Some((file, value?)));
        let (first, value) = values.next()?;
        if let Some((other, _)) = values.find(|(_, other)| *other != value) {
            let reason = format!(
                "it reads all files alike, and {} and {} differ in their {what}",
                first.shown, other.shown
            );
            self.refuse(
                &options.place,
                reason,
                "put each kind in a folder of its own, with a flow for each",
            );
        }
        Some(value)
    }

    fn csv(
        &mut self,
        forms: &[(&InputFile, Form)],
        layout: &Layout,
        spellings: Arguments,
    ) -> Value {
        let options = &layout.options;
        let syntax = &options.csv.syntax;
        let (mut separators, mut escapes, mut has_headers, mut encodings) =
            (vec![], vec![], vec![], vec![]);
        let mut headers = IndexMap::<_, Vec<_>>::new();
        for (file, form) in forms {
            let Records::Csv {
                shape,
                escape,
                quotes_returns,
                mixes_line_ends,
            } = &form.records
            else {
                continue;
            };
            if shape.has_preamble {
                let reason = format!("it cannot skip the rows at the top of {}", file.shown);
                self.refuse(&options.place, reason, "remove them from the file");
            }
            if *mixes_line_ends {
                let reason = format!(
                    "it would join rows of {}, which has two kinds of line end",
                    file.shown
                );
                self.refuse(&options.place, reason, "save the file with one kind");
            }
            if *quotes_returns {
                self.note(
                    &options.place,
                    "on Spark, a line break inside a CSV value loses its carriage return".into(),
                );
            }
            separators.push((
                *file,
                (shape.names.len() > 1).then(|| shape.grammar.preferred.separator.clone()),
            ));
            escapes.push((*file, *escape));
            has_headers.push((*file, Some(shape.header.is_some())));
            encodings.push((*file, Some(form.encoding)));
            headers
                .entry((shape.header.clone(), shape.names.clone()))
                .or_default()
                .push(&file.name);
        }
        let has_header = self
            .shared("header", has_headers, options)
            .or(options.csv.header)
            .unwrap_or(true);
        if headers.is_empty() {
            let names = layout
                .data_columns()
                .map(|column| column.name.clone())
                .collect_vec();
            headers.insert((has_header.then(|| names.clone()), names), Vec::new());
        }
        let encoding = self
            .shared("encoding", encodings, options)
            .or(options.encoding)
            .filter(|it| *it != UTF_8);
        if encoding.is_some() {
            self.conf
                .insert("spark.sql.legacy.javaCharsets".into(), "true".into());
        }
        let has_mark =
            |encoding: &_| options.encoding.is_none() && [UTF_16LE, UTF_16BE].contains(encoding);
        let separator = self.shared("separator", separators, options);
        let escape = self
            .shared("way of escaping quotes", escapes, options)
            .or(syntax.quote);

        // Spark can check one header in every file. With several, each file is listed under its own.
        let is_checkable = |cells: &Vec<String>| {
            repeated(cells).is_none() && cells.iter().all(|cell| !cell.trim().is_empty())
        };
        let is_uniform = headers.len() == 1
            && headers
                .keys()
                .all(|(cells, _)| cells.as_ref().is_none_or(is_checkable));
        if !is_uniform
            && options
                .malformed
                .is_some_and(|mode| mode != Malformed::Keep)
        {
            self.refuse(
                &options.place,
                "this `mode` works there only if all files have the same header",
                "",
            );
        }
        let trimmed = |cell: &String| {
            let cell = if syntax.trims_start {
                cell.trim_start()
            } else {
                cell
            };
            if syntax.trims_end {
                cell.trim_end()
            } else {
                cell
            }
            .to_owned()
        };
        let headers = headers.iter().map(|((cells, names), files)| {
            let cells = cells
                .as_ref()
                .map(|cells| cells.iter().map(trimmed).collect_vec());
            given(json!({
                "names": names,
                "cells": cells.filter(|cells| is_uniform && cells != names),
                "files": (!is_uniform).then_some(files),
            }))
        });
        let keeps_empty_rows = options.reader == Reader::Spark;
        json!({"headers": headers.collect_vec(), "spellings": spellings, "keeps_empty_rows": keeps_empty_rows, "options": given(json!({
            "header": has_header,
            "sep": options.csv.separator.clone().or(separator).filter(|separator| separator != ","),
            "quote": Some(syntax.quote.unwrap_or('\0')).filter(|quote| *quote != '"'),
            "escape": escape,
            "comment": syntax.comment,
            "encoding": encoding.map(|it| if has_mark(&it) { "UTF-16" } else { it.name() }),
            "nullValue": Some(&options.csv.null_value).filter(|text| !text.is_empty()),
            "ignoreLeadingWhiteSpace": syntax.trims_start,
            "ignoreTrailingWhiteSpace": syntax.trims_end,
        }))})
    }

    fn json(&mut self, forms: &[(&InputFile, Form)], layout: &Layout) -> Value {
        let options: &Arc<ReadOptions> = &layout.options;
        if let Some((file, _)) = forms
            .iter()
            .find(|(_, form)| matches!(form.records, Records::Sequence))
        {
            let reason = format!(
                "it would read only the first of the objects in {}",
                file.shown
            );
            self.refuse(
                &options.place,
                reason,
                "put each object on one line, or all in an array",
            );
        }
        let spans_lines = forms.iter().map(|(file, form)| match form.records {
            Records::Document { is_one_line } => (*file, (!is_one_line).then_some(true)),
            _ => (*file, Some(false)),
        });
        if let Some(nested) = layout.data_columns().find(|column| column.ty.is_nested()) {
            let difference = format!(
                "on Spark, what does not fit inside `{}` becomes NULL, and is not rescued",
                nested.name
            );
            self.note(&options.place, difference);
        }
        let is_whole = self
            .shared("use of lines", spans_lines.collect(), options)
            .or(options.multi_line);
        let liberties = options
            .stated
            .iter()
            .filter(|(name, _)| name.starts_with("allow") && name != "allowoverwrites");
        let liberties: Arguments = liberties
            .map(|(name, value)| (name.clone(), json!(value)))
            .collect();
        json!({"liberties": liberties, "options": given(json!({"wholetext": is_whole}))})
    }
}

/// An object's members without those that say nothing.
fn given(object: Value) -> Arguments {
    let Value::Object(mut members) = object else {
        return Arguments::new();
    };
    members.retain(|_, value| ![Value::Null, json!(false), json!({})].contains(value));
    members
}
