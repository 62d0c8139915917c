//! Files as inputs. Spark detects nothing, so it is told all that was found out here, in the
//! arguments of python/reading.py's class `Files`.

mod csv;
mod json;
mod refusals;

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::types;
use serde_json::{Map, Value, json};

use super::text::{INDENT, enclosed, python_literal, spark_reader};
use super::{Translator, tables};
use crate::location::Location;
use crate::sources::files::{
    self, Form, Format, InputFile, Layout, Malformed, ReadOptions, Selector,
};
use crate::storage::table::ColumnMeta;

/// How many files are inspected at a time.
const FILES_AT_ONCE: usize = 16;

/// Python's keyword arguments, or a dictionary among them.
type Keywords = Map<String, Value>;

/// One place where a flow reads files.
pub(super) struct FileRead<'a> {
    /// The path or glob, as the user wrote it.
    pub path: &'a str,
    pub layout: &'a Layout,
    pub is_stream: bool,
    /// Whether the rows need the column `_metadata`.
    pub wants_metadata: bool,
}

/// How Spark reads some files.
pub(super) struct SparkFileReader {
    /// The Python expression that gives their rows.
    pub expression: String,
    /// The URL of their path or glob.
    pub url: String,
}

/// A file of text, with what its bytes have shown.
struct InspectedFile<'a> {
    file: &'a InputFile,
    form: Form,
}

impl Translator<'_> {
    pub(super) async fn file_reader(&mut self, read: &FileRead<'_>) -> Result<SparkFileReader> {
        let FileRead { path, layout, .. } = *read;
        let options = &layout.options;
        let selector = Selector::of(&self.request.files, path).await?;
        let folder = self.request.lakehouse.locate(selector.folder)?;
        let files = files::list(&self.request.files, path, options).await?;
        self.check_options(read);
        self.check_glob(&selector, &files, options).await?;
        let inspected = inspect(&files, options).await?;
        self.check_bytes(&inspected, options);

        let mut arguments = common_arguments(read, &selector);
        match options.format {
            Format::Csv => {
                let spellings = csv::spellings(&files, layout).await?;
                arguments.extend(self.csv_arguments(&inspected, layout, spellings));
            }
            Format::Json => arguments.extend(self.json_arguments(&inspected, layout)),
            Format::Text => {
                let spark_options = keywords(json!({"wholetext": options.whole_text}));
                arguments.extend(keywords(json!({"options": spark_options})));
            }
            Format::Parquet | Format::Xml | Format::Excel | Format::Binary => {}
        }
        if read.is_stream && options.limit.is_set() {
            let batches = keywords(json!({
                "maxFilesPerTrigger": options.limit.files,
                "maxBytesPerTrigger": options.limit.bytes,
                "latestFirst": options.is_latest_first,
            }));
            if let Value::Object(own) = arguments.entry("options").or_insert(json!({})) {
                own.extend(batches);
            }
        }
        if read.is_stream && options.schema.is_none() {
            let difference = format!(
                "on Spark, a new column in `{path}` is added only by the next export \
                 or `--remote` run"
            );
            self.note(&options.place, difference);
        }
        let constructor = self.files_constructor(&folder, &arguments);
        Ok(SparkFileReader {
            expression: format!("{constructor}.read({})", spark_reader(read.is_stream)),
            url: format!(
                "{}/{}",
                tables::url(&folder),
                &path[selector.folder.len()..]
            ),
        })
    }

    fn files_constructor(&self, folder: &Location, keywords: &Keywords) -> String {
        let mut arguments = vec![self.url_expression(folder)];
        for (name, value) in keywords {
            arguments.push(format!("{name}={}", python_literal(value, 2 * INDENT)));
        }
        enclosed("Files(", arguments, ")", INDENT)
    }

    /// The value of a property that all files must agree on, which is refused if they do not.
    /// A file whose value is `None` does not mind.
    fn agreed<'f, T: PartialEq>(
        &mut self,
        property: &str,
        values: impl Iterator<Item = (&'f InputFile, Option<T>)>,
        options: &ReadOptions,
    ) -> Option<T> {
        let mut values = values.filter_map(|(file, value)| Some((file, value?)));
        let (first, value) = values.next()?;
        if let Some((other, _)) = values.find(|(_, other)| *other != value) {
            let reason = format!(
                "it reads all files alike, and {} and {} differ in their {property}",
                first.shown, other.shown
            );
            let help = "put each kind in a folder of its own, with a flow for each";
            self.refuse(&options.place, reason, help);
        }
        Some(value)
    }
}

/// Looks into each file. Parquet describes itself, so those are left out.
async fn inspect<'a>(
    files: &'a [InputFile],
    options: &Arc<ReadOptions>,
) -> Result<Vec<InspectedFile<'a>>> {
    if !matches!(options.format, Format::Csv | Format::Json | Format::Text) {
        return Ok(Vec::new());
    }
    let inspections = stream::iter(files).map(|file| async move {
        let form = Form::of(file, options).await?;
        Ok(InspectedFile { file, form })
    });
    inspections.buffered(FILES_AT_ONCE).try_collect().await
}

/// The arguments of `Files` that every format has.
fn common_arguments(read: &FileRead, selector: &Selector) -> Keywords {
    let layout = read.layout;
    let options = &layout.options;
    let format = match options.format {
        Format::Csv => "csv",
        Format::Json => "json",
        Format::Text => "text",
        Format::Parquet => "parquet",
        Format::Xml => "xml",
        Format::Excel => "excel",
        Format::Binary => "binaryFile",
    };
    let patterns = keywords(json!({
        "date": options.date_format,
        "timestamp": options.timestamp_format,
        "timestamp_ntz": options.pattern_for(&types::TIMESTAMP_NTZ),
    }));
    let mode = options.malformed.map(|mode| match mode {
        Malformed::Fail => "FAILFAST",
        Malformed::Keep => "PERMISSIVE",
        Malformed::Drop => "DROPMALFORMED",
    });
    keywords(json!({
        "shown": selector.folder.trim_end_matches('/'),
        "file": selector.file.as_ref().and_then(|file| file.location.filename()),
        "glob": selector.glob,
        "names": options.name_pattern,
        "partitions_only": !options.is_recursive,
        "modified_from": time_bound(options.modified.start),
        "modified_before": time_bound(options.modified.end),
        "format": format,
        "columns": types_by_name(layout.data_columns()),
        "partitions": types_by_name(layout.partitions.iter()),
        "patterns": patterns,
        "rescued": options.rescued_column,
        "mode": mode,
        "metadata": read.wants_metadata,
    }))
}

/// One end of a range of times, unless the range is open there.
fn time_bound(micros: i64) -> Option<i64> {
    match micros {
        i64::MIN | i64::MAX => None,
        _ => Some(micros),
    }
}

fn types_by_name<'a>(columns: impl Iterator<Item = &'a ColumnMeta>) -> Keywords {
    columns
        .map(|column| (column.name.clone(), json!(types::ddl(&column.ty))))
        .collect()
}

/// An object's members without those that say nothing, for which Python has defaults.
fn keywords(object: Value) -> Keywords {
    let Value::Object(mut members) = object else {
        return Keywords::new();
    };
    members.retain(|_, value| ![Value::Null, json!(false), json!({})].contains(value));
    members
}
