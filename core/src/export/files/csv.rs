//! What Spark must be told of CSV files: their syntax, their headers, and how they spell values.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use indexmap::IndexMap;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Diagnostics, Result};
use lakeloom_sql::name::repeated;
use lakeloom_sql::types;
use serde_json::json;

use super::{InspectedFile, Keywords, keywords};
use crate::export::Translator;
use crate::sources::files::{
    self, Inferred, InputFile, Layout, Malformed, ReadOptions, Reader, RecordLayout,
};
use crate::storage::progress::{Point, Spelling};
use crate::storage::table::ColumnMeta;

/// What one CSV file has shown of its syntax.
struct CsvFile<'a> {
    file: &'a InputFile,
    encoding: &'static Encoding,
    /// Its separator, unless it has only one column.
    separator: Option<String>,
    /// What stands before a quote inside a value, if the file tells.
    escape: Option<char>,
    header: CsvHeader,
}

/// The columns of a CSV file.
#[derive(Clone, PartialEq, Eq, Hash)]
struct CsvHeader {
    /// The cells of its header row, if it has one.
    cells: Option<Vec<String>>,
    /// The names that its columns get.
    names: Vec<String>,
}

impl Translator<'_> {
    /// The arguments of `Files` that only CSV has.
    pub(super) fn csv_arguments(
        &mut self,
        files: &[InspectedFile],
        layout: &Layout,
        spellings: Keywords,
    ) -> Keywords {
        let options = &layout.options;
        let files = files
            .iter()
            .filter_map(|file| self.csv_file(file, options))
            .collect_vec();
        let found = files
            .iter()
            .map(|csv| (csv.file, Some(csv.header.cells.is_some())));
        let agreed = self.agreed("header", found, options);
        let has_header = agreed.or(options.csv.header).unwrap_or(true);
        let spark_options = self.spark_csv_options(&files, has_header, options);

        let mut headers = IndexMap::<_, Vec<_>>::new();
        for CsvFile { file, header, .. } in files {
            headers.entry(header).or_default().push(&file.name);
        }
        if headers.is_empty() {
            headers.insert(CsvHeader::expected(layout, has_header), Vec::new());
        }
        keywords(json!({
            "headers": self.header_arguments(&headers, options),
            "spellings": spellings,
            "keeps_empty_rows": options.reader == Reader::Spark,
            "options": spark_options,
        }))
    }

    /// Sums up a file's syntax, and refuses what Spark would misread in it.
    fn csv_file<'a>(
        &mut self,
        inspected: &InspectedFile<'a>,
        options: &ReadOptions,
    ) -> Option<CsvFile<'a>> {
        let InspectedFile { file, form } = inspected;
        let RecordLayout::Csv {
            shape,
            escape,
            quotes_returns,
            mixes_line_ends,
        } = &form.records
        else {
            return None;
        };
        let shown = &file.shown;
        if shape.has_preamble {
            let reason = format!("it cannot skip the rows at the top of {shown}");
            self.refuse(&options.place, reason, "remove them from the file");
        }
        if *mixes_line_ends {
            let reason = format!("it would join rows of {shown}, which has two kinds of line end");
            self.refuse(&options.place, reason, "save the file with one kind");
        }
        if *quotes_returns {
            let reason = format!("it would drop the carriage returns inside values of {shown}");
            self.refuse(
                &options.place,
                reason,
                "save the file with line feeds alone",
            );
        }
        let mut separator = None;
        if shape.names.len() > 1 {
            separator = Some(shape.grammar.preferred.separator.clone());
        }
        Some(CsvFile {
            file,
            encoding: form.encoding,
            separator,
            escape: *escape,
            header: CsvHeader {
                cells: shape.header.clone(),
                names: shape.names.clone(),
            },
        })
    }

    /// The options of Spark's own CSV reader, where they are not its defaults.
    fn spark_csv_options(
        &mut self,
        files: &[CsvFile],
        has_header: bool,
        options: &ReadOptions,
    ) -> Keywords {
        let syntax = &options.csv.syntax;
        let encoding = self.charset(files, options);
        let separators = files.iter().map(|csv| (csv.file, csv.separator.clone()));
        let detected = self.agreed("separator", separators, options);
        let separator = options.csv.separator.clone().or(detected);
        let escapes = files.iter().map(|csv| (csv.file, csv.escape));
        let escape = self.agreed("way of escaping quotes", escapes, options);
        let quote = syntax.quote.unwrap_or('\0');
        keywords(json!({
            "header": has_header,
            "sep": separator.and_then(|separator| unless_default(separator, ",")),
            "quote": unless_default(quote, '"'),
            "escape": escape.or(syntax.quote),
            "comment": syntax.comment,
            "encoding": encoding,
            "nullValue": unless_default(options.csv.null_value.as_str(), ""),
            "ignoreLeadingWhiteSpace": syntax.trims_start,
            "ignoreTrailingWhiteSpace": syntax.trims_end,
        }))
    }

    /// Java's name for the files' encoding, unless that is UTF-8. Any other takes a setting too.
    fn charset(&mut self, files: &[CsvFile], options: &ReadOptions) -> Option<&'static str> {
        let encodings = files.iter().map(|csv| (csv.file, Some(csv.encoding)));
        let encoding = self
            .agreed("encoding", encodings, options)
            .or(options.encoding)?;
        if encoding == UTF_8 {
            return None;
        }
        self.conf
            .insert("spark.sql.legacy.javaCharsets".into(), "true".into());
        let has_byte_order_mark =
            options.encoding.is_none() && [UTF_16LE, UTF_16BE].contains(&encoding);
        if has_byte_order_mark {
            return Some("UTF-16");
        }
        Some(encoding.name())
    }

    /// Describes each header, given the names of the files that have it. Spark can check one
    /// header in every file. With several, each file is listed under its own.
    fn header_arguments(
        &mut self,
        headers: &IndexMap<CsvHeader, Vec<&String>>,
        options: &ReadOptions,
    ) -> Vec<Keywords> {
        let is_uniform = headers.len() == 1 && headers.keys().all(CsvHeader::is_checkable);
        if !is_uniform
            && options
                .malformed
                .is_some_and(|mode| mode != Malformed::Keep)
        {
            let reason = "this `mode` works there only if all files have the same header";
            self.refuse_outright(&options.place, reason);
        }
        let describe = |(header, files): (&CsvHeader, _)| {
            let names = &header.names;
            if is_uniform {
                keywords(json!({"names": names, "cells": header.cells_unlike_names(options)}))
            } else {
                keywords(json!({"names": names, "files": files}))
            }
        };
        headers.iter().map(describe).collect()
    }
}

impl CsvHeader {
    /// The header that files are to have, while there are none.
    fn expected(layout: &Layout, has_header: bool) -> Self {
        let names = layout
            .data_columns()
            .map(|column| column.name.clone())
            .collect_vec();
        let cells = if has_header {
            Some(names.clone())
        } else {
            None
        };
        Self { cells, names }
    }

    /// Whether Spark can compare a file's header with this one: no cell is repeated or blank.
    fn is_checkable(&self) -> bool {
        let Some(cells) = &self.cells else {
            return true;
        };
        repeated(cells).is_none() && cells.iter().all(|cell| !cell.trim().is_empty())
    }

    /// The cells as Spark reads them, unless they are just the names.
    fn cells_unlike_names(&self, options: &ReadOptions) -> Option<Vec<&str>> {
        let syntax = &options.csv.syntax;
        let mut cells = Vec::new();
        for cell in self.cells.as_ref()? {
            let mut cell = cell.as_str();
            if syntax.trims_start {
                cell = cell.trim_start();
            }
            if syntax.trims_end {
                cell = cell.trim_end();
            }
            cells.push(cell);
        }
        if cells == self.names {
            None
        } else {
            Some(cells)
        }
    }
}

/// An option's value, unless Spark has it as its `default` anyway.
fn unless_default<T: PartialEq<D>, D>(value: T, default: D) -> Option<T> {
    if value == default { None } else { Some(value) }
}

/// How each column is spelt that the files spell as in some country: a pattern of times, or the
/// decimal point of numbers.
pub(super) async fn spellings(files: &[InputFile], layout: &Layout) -> Result<Keywords> {
    let mut known = layout.spellings.clone();
    if layout
        .data_columns()
        .any(|column| column.ty != DataType::Utf8)
    {
        let options = Arc::new(ReadOptions {
            infer_types: true,
            reader: Reader::ReadFiles,
            ..ReadOptions::clone(&layout.options)
        });
        let unreported = Diagnostics::default();
        let inferred =
            files::infer_columns(files, &options, &Inferred::default(), &unreported).await?;
        known.extend(inferred.spellings);
    }
    let mut spellings = Keywords::new();
    for column in layout.data_columns() {
        let found = known.get(&column.name.to_lowercase());
        if let Some(spelling) = spelling_of(column, found, &layout.options) {
            spellings.insert(column.name.clone(), json!(spelling));
        }
    }
    Ok(spellings)
}

/// A column's pattern or decimal point: the one `found` in the files, or else the usual one.
fn spelling_of(
    column: &ColumnMeta,
    found: Option<&Spelling>,
    options: &ReadOptions,
) -> Option<String> {
    let spelling = match (found, options.point, &column.ty) {
        (Some(found), _, _) => found.clone(),
        (None, Some(point), _) => Spelling::Number(point),
        (None, None, DataType::Decimal128(..)) => Spelling::Number(Point::Dot),
        (None, None, _) => return None,
    };
    match spelling {
        Spelling::Number(Point::Dot) if column.ty.is_numeric() => Some(".".into()),
        Spelling::Number(Point::Comma) if column.ty.is_numeric() => Some(",".into()),
        Spelling::Date(style) if types::is_datetime(&column.ty) => Some(style.pattern()),
        _ => None,
    }
}
