//! Reads CSV, JSON, Parquet and text files as rows.
//!
//! Every format is first decoded into [`Raw`] batches. Inference and [`conform`] then treat them alike.

mod conform;
mod convert;
mod csv;
mod csv_grammar;
mod csv_pieces;
mod csv_plain;
mod dates;
mod detect;
mod form;
mod header;
mod infer;
mod json;
mod listing;
mod misfit;
mod months;
mod numbers;
mod options;
mod parquet;
mod sniff;
mod spelling;
mod stated;
mod survey;
mod text;

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

pub(crate) use conform::{Layout, RESCUED_DATA};
use datafusion::arrow::array::ArrayRef;
use datafusion::common::runtime::SpawnedTask;
pub(crate) use detect::detect;
pub(crate) use form::{Form, Records};
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
pub(crate) use infer::{Inferred, infer_columns, infer_partitions};
use itertools::Itertools;
use lakeloom_sql::diagnostic::{
    Concern, Diagnostics, Error, Kind, Platform, Result, Severity, bail,
};
use lakeloom_sql::plan::scan::{BATCH_ROWS, Opener, scan_streams};
use lakeloom_sql::relation::Relation;
pub(crate) use listing::{Finder, InputFile, Selector, list};
pub(crate) use months::Months;
pub(crate) use options::{Evolution, Format, Malformed, ReadOptions, Reader};
use parking_lot::Mutex;
use serde::Serialize;
pub(crate) use stated::StatedOptions;
use survey::Survey;
pub(crate) use text::Packing;
use text::Text;
use tokio::sync::OnceCell;

/// Of a file that is held in memory while it is read: any but a plain CSV file.
const MAX_FILE_BYTES: u64 = 2 << 30;
const MAX_ROW_BYTES: usize = 64 << 20;
/// A batch ends before [`BATCH_ROWS`] if its rows are so large.
const BATCH_BYTES: usize = 16 << 20;
const MAX_COLUMNS: usize = 20_480;
/// So many pieces of a file are decoded ahead, on the threads that are free. Their rows keep their order.
const PIECES_AT_ONCE: usize = 16;
/// Starts the names of raw columns that hold what a malformed row has beyond its columns. They never join a schema.
const SURPLUS: &str = "_corrupt_record_";

/// Some rows of a file, under the file's own column names.
struct Raw {
    columns: Vec<(String, ArrayRef)>,
    /// The line on which each row starts, or its number in a format without lines.
    lines: Vec<u64>,
    /// Only if a column is to hold corrupt records: each row's text, and whether it is one.
    sources: Vec<(String, bool)>,
}

/// Something about a file that no option has said.
#[derive(Clone, Serialize)]
pub(crate) struct Detected {
    label: &'static str,
    value: String,
    /// What Databricks would need to read the file in the same way.
    option: Option<String>,
}

type RawBatches = Box<dyn Iterator<Item = Result<Raw>> + Send>;

/// A batch that is decoded when it is called for, on any thread.
type Piece = Box<dyn FnOnce() -> Result<Raw> + Send>;
type Pieces = BoxStream<'static, Result<Piece>>;

/// What every decoder works with.
#[derive(Clone)]
struct Reading {
    file: InputFile,
    options: Arc<ReadOptions>,
    diagnostics: Diagnostics,
    /// What this file has had a warning about: a column, or with no name its rows.
    warned: Arc<Mutex<HashSet<String>>>,
    detected: Arc<Mutex<Vec<Detected>>>,
    /// The column `_metadata`, of which each batch takes a slice.
    metadata: Arc<Mutex<Option<ArrayRef>>>,
    /// Of a CSV file that has been opened.
    separator: Arc<OnceLock<String>>,
    /// Made when a value first needs it.
    survey: Arc<OnceCell<Survey>>,
}

impl Reading {
    fn new(file: &InputFile, options: &Arc<ReadOptions>, diagnostics: &Diagnostics) -> Self {
        Self {
            file: file.clone(),
            options: options.clone(),
            diagnostics: diagnostics.clone(),
            warned: Arc::default(),
            detected: Arc::default(),
            metadata: Arc::default(),
            separator: Arc::default(),
            survey: Arc::default(),
        }
    }

    fn found(&self, label: &'static str, value: impl Into<String>, option: Option<&str>) {
        let help = option.map(|option| format!("on Databricks, add the option `{option}`"));
        self.record(
            Detected {
                label,
                value: value.into(),
                option: option.map(str::to_owned),
            },
            help,
        );
    }

    /// For what no option can make Spark do.
    fn found_difference(&self, label: &'static str, value: &str, on_spark: &str) {
        self.record(
            Detected {
                label,
                value: value.into(),
                option: None,
            },
            Some(format!("on Databricks, {on_spark}")),
        );
    }

    fn record(&self, new: Detected, help: Option<String>) {
        let mut detected = self.detected.lock();
        if detected.iter().any(|known| known.label == new.label) {
            return;
        }
        if let Some(help) = help {
            let note = Concern::DiffersOn(&[Platform::Databricks])
                .note(format!("{}: {}", self.file.shown, new.value));
            self.diagnostics
                .push(note.at(&self.options.place).help(help));
        }
        detected.push(new);
    }

    fn check_row_size(&self, line: u64, bytes: usize) -> Result<()> {
        if bytes > MAX_ROW_BYTES {
            let (file, most) = (&self.file.shown, MAX_ROW_BYTES >> 20);
            bail!(Limit at self.options.place, "{file}:{line}: the row is larger than {most} MB");
        }
        Ok(())
    }

    /// Whether to keep a malformed row. Unless `mode` says otherwise, one that `loses_values` is an error.
    fn malformed(&self, about: &str, problem: Error, loses_values: bool) -> Result<bool> {
        let keep = match self.options.malformed {
            Some(Malformed::Fail) => return Err(problem),
            None if loses_values => {
                return Err(problem
                    .help("`rescuedDataColumn` keeps such values, and `mode => 'DROPMALFORMED'` drops their rows"));
            }
            mode => mode != Some(Malformed::Drop),
        };
        self.warn(about, problem, keep);
        Ok(keep)
    }

    fn warn(&self, about: &str, problem: Error, kept: bool) {
        let fate = match (kept, &self.options.rescued_column) {
            (false, _) => "such rows are dropped".to_owned(),
            (true, Some(column)) => {
                format!("such rows are kept, with what does not fit in `{column}`")
            }
            (true, None) => "such rows are kept, with NULL for what does not fit".to_owned(),
        };
        self.warn_once(about, problem.help(fate));
    }

    fn warn_once(&self, about: &str, mut problem: Error) {
        if problem.is_error() {
            problem.severity = Severity::Warning;
        }
        if self.warned.lock().insert(about.to_owned()) {
            self.diagnostics.push(problem);
        }
    }

    fn error(&self, line: u64, message: impl std::fmt::Display) -> Error {
        Kind::Data
            .error(format!("{}:{line}: {message}", self.file.shown))
            .at(&self.options.place)
    }

    fn check_file_size(&self) -> Result<()> {
        if self.file.size > MAX_FILE_BYTES {
            bail!(
                Limit,
                "{} is larger than {} GB; split it",
                self.file.shown,
                MAX_FILE_BYTES >> 30
            );
        }
        Ok(())
    }

    async fn decode(&self) -> Result<BoxStream<'static, Result<Raw>>> {
        Ok(self.pieces().await?.map(|piece| piece?()).boxed())
    }

    async fn pieces(&self) -> Result<Pieces> {
        let error = match self.open().await {
            Ok(pieces) => return Ok(pieces),
            Err(error) => error,
        };
        let is_skipped = match error.kind {
            Kind::NotFound => self.options.skips_missing_files,
            Kind::Data => self.options.skips_corrupt_files,
            _ => false,
        };
        if !is_skipped {
            return Err(error);
        }
        self.warn_once("", error.help("the file is skipped"));
        Ok(stream::empty().boxed())
    }

    async fn open(&self) -> Result<Pieces> {
        let batches = match self.options.format {
            Format::Csv => return csv_pieces::decode(Text::open(self).await?).await,
            Format::Json => json::decode(Text::whole(self).await?, self.clone()),
            Format::Text => text::lines(&Text::whole(self).await?, &self.options),
            Format::Parquet => {
                self.check_file_size()?;
                parquet::decode(self.file.location.read().await?, self)?
            }
        };
        Ok(stream::iter(batches.map_ok(|raw| Box::new(|| Ok(raw)) as Piece)).boxed())
    }
}

/// How many rows a batch takes, of so many with so many bytes.
fn batch_rows(rows: usize, bytes: usize) -> usize {
    (BATCH_BYTES / (bytes / rows.max(1)).max(1)).clamp(1, BATCH_ROWS)
}

/// What a file's name says of its format.
pub(crate) fn extension(name: &str) -> String {
    let name = name.to_lowercase();
    name.trim_end_matches(".gz")
        .trim_end_matches(".bz2")
        .rsplit('.')
        .next()
        .unwrap_or_default()
        .to_owned()
}

/// The rows of `files`, in `parts` parts that can be read at once.
pub(crate) fn read(
    files: &[InputFile],
    layout: Arc<Layout>,
    parts: usize,
    diagnostics: &Diagnostics,
) -> Result<Relation> {
    let schema = layout.schema();
    let opener = |files: &[InputFile]| -> Opener {
        let (files, layout, diagnostics) = (files.to_vec(), layout.clone(), diagnostics.clone());
        Box::new(move || {
            let layout = layout.clone();
            let readings = files
                .iter()
                .map(|file| Reading::new(file, &layout.options, &diagnostics))
                .collect_vec();
            let pieces = |reading: Reading| async move {
                let pieces = reading.pieces().await?;
                Ok::<_, Error>(pieces.map_ok(move |piece| (piece, reading.clone())))
            };
            let conform = move |(piece, reading): (Piece, Reading)| {
                let layout = layout.clone();
                let rows = async move {
                    let raw = piece()?;
                    let respelt = layout.respell(&raw, &reading).await?;
                    layout.conform(raw, respelt, &reading)
                };
                SpawnedTask::spawn(rows)
                    .map(|done| done.map_err(|error| Kind::Engine.error(error.to_string()))?)
            };
            stream::iter(readings)
                .then(pieces)
                .try_flatten()
                .map_ok(conform)
                .try_buffered(PIECES_AT_ONCE)
                .boxed()
        })
    };
    let groups = if files.is_empty() {
        vec![files]
    } else {
        files.chunks(files.len().div_ceil(parts)).collect()
    };
    let mut rows = Relation::of(scan_streams(schema, groups.into_iter().map(opener))?)?;
    rows.columns
        .last_mut()
        .into_iter()
        .for_each(|metadata| metadata.hidden = true);
    Ok(rows)
}
