//! Reads CSV, JSON, Parquet and text files as rows.
//!
//! Every format is first decoded into [`Raw`] batches. Inference and [`conform`] then treat them alike.

mod advice;
mod conform;
mod csv;
mod csv_pieces;
mod csv_plain;
mod detect;
mod form;
mod infer;
mod json;
mod listing;
mod misfit;
mod options;
mod parquet;
mod sniff;
mod text;

use std::collections::HashSet;
use std::sync::Arc;

pub use conform::{Layout, RESCUED_DATA};
use datafusion::arrow::array::{ArrayRef, StringArray};
use datafusion::common::runtime::SpawnedTask;
pub use detect::detect;
pub use form::{Form, Records};
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
pub use infer::{infer_columns, infer_partitions};
use itertools::Itertools;
pub use listing::{InputFile, Selector, list};
pub use misfit::Misfit;
pub use options::{Evolution, Format, Given, Malformed, Options};
use parking_lot::Mutex;
use serde::Serialize;
use text::Text;

use crate::engine::{self, BATCH_ROWS, Opener};
use crate::error::{Concern, Diagnostics, Error, Kind, Platform, Result, Severity, bail};
use crate::sql::relation::Relation;

/// Of a file that is held in memory while it is read: any but a plain CSV file.
const MAX_FILE_BYTES: u64 = 2 << 30;
const MAX_ROW_BYTES: usize = 64 << 20;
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
pub struct Detected {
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
    options: Arc<Options>,
    diagnostics: Diagnostics,
    /// What this file has had a warning about: a column, or with no name its rows.
    warned: Arc<Mutex<HashSet<String>>>,
    detected: Arc<Mutex<Vec<Detected>>>,
    /// The column `_metadata`, of which each batch takes a slice.
    metadata: Arc<Mutex<Option<ArrayRef>>>,
}

impl Reading {
    fn new(file: &InputFile, options: &Arc<Options>, diagnostics: &Diagnostics) -> Self {
        Self {
            file: file.clone(),
            options: options.clone(),
            diagnostics: diagnostics.clone(),
            warned: Arc::default(),
            detected: Arc::default(),
            metadata: Arc::default(),
        }
    }

    fn found(&self, label: &'static str, value: impl Into<String>, option: Option<&str>) {
        let mut detected = self.detected.lock();
        if detected.iter().any(|known| known.label == label) {
            return;
        }
        let value = value.into();
        if let Some(option) = option {
            let note = Concern::DiffersOn(&[Platform::Databricks]).note(format!("{}: {value}", self.file.shown));
            self.diagnostics
                .push(note.at(&self.options.place).help(format!("on Databricks, add the option `{option}`")));
        }
        detected.push(Detected { label, value, option: option.map(str::to_owned) });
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

    fn warn(&self, about: &str, mut problem: Error, kept: bool) {
        if self.warned.lock().insert(about.to_owned()) {
            problem.severity = Severity::Warning;
            let fate = match (kept, &self.options.rescued_column) {
                (false, _) => "such rows are dropped".to_owned(),
                (true, Some(column)) => format!("such rows are kept, with what does not fit in `{column}`"),
                (true, None) => "such rows are kept, with NULL for what does not fit".to_owned(),
            };
            self.diagnostics.push(problem.help(fate));
        }
    }

    fn error(&self, line: u64, message: impl std::fmt::Display) -> Error {
        Kind::Data.error(format!("{}:{line}: {message}", self.file.shown)).at(&self.options.place)
    }

    fn check_file_size(&self) -> Result<()> {
        if self.file.size > MAX_FILE_BYTES {
            bail!(Limit, "{} is larger than {} GB; split it", self.file.shown, MAX_FILE_BYTES >> 30);
        }
        Ok(())
    }

    async fn decode(&self) -> Result<BoxStream<'static, Result<Raw>>> {
        Ok(self.pieces().await?.map(|piece| piece?()).boxed())
    }

    async fn pieces(&self) -> Result<Pieces> {
        let batches = match self.options.format {
            Format::Csv => return csv_pieces::decode(Text::open(self).await?).await,
            Format::Json => json::decode(Text::whole(self).await?, self.clone()),
            Format::Text => lines(&Text::whole(self).await?, self.options.whole_text),
            Format::Parquet => {
                self.check_file_size()?;
                parquet::decode(self.file.location.read().await?, self)?
            }
        };
        Ok(stream::iter(batches.map_ok(|raw| Box::new(|| Ok(raw)) as Piece)).boxed())
    }
}

/// What a file's name says of its format.
pub fn extension(name: &str) -> String {
    name.to_lowercase().trim_end_matches(".gz").rsplit('.').next().unwrap_or_default().to_owned()
}

fn lines(text: &str, whole: bool) -> RawBatches {
    let lines = if whole { vec![text] } else { text.lines().collect() };
    let batch = |lines: &[&str]| {
        let values: ArrayRef = Arc::new(StringArray::from(lines.to_vec()));
        Ok(Raw { columns: vec![("value".into(), values)], lines: vec![0; lines.len()], sources: Vec::new() })
    };
    Box::new(lines.chunks(BATCH_ROWS).map(batch).collect_vec().into_iter())
}

/// The rows of `files`, in `parts` parts that can be read at once.
pub fn read(files: &[InputFile], layout: Arc<Layout>, parts: usize, diagnostics: &Diagnostics) -> Result<Relation> {
    let schema = layout.schema();
    let opener = |files: &[InputFile]| -> Opener {
        let (files, layout, diagnostics) = (files.to_vec(), layout.clone(), diagnostics.clone());
        Box::new(move || {
            let layout = layout.clone();
            let readings = files.iter().map(|file| Reading::new(file, &layout.options, &diagnostics)).collect_vec();
            let pieces = |reading: Reading| async move {
                let pieces = reading.pieces().await?;
                Ok::<_, Error>(pieces.map_ok(move |piece| (piece, reading.clone())))
            };
            let conform = move |(piece, reading): (Piece, Reading)| {
                let layout = layout.clone();
                let rows = async move { layout.conform(piece()?, &reading) };
                SpawnedTask::spawn(rows).map(|done| done.map_err(|error| Kind::Engine.error(error.to_string()))?)
            };
            stream::iter(readings).then(pieces).try_flatten().map_ok(conform).try_buffered(PIECES_AT_ONCE).boxed()
        })
    };
    let groups = if files.is_empty() { vec![files] } else { files.chunks(files.len().div_ceil(parts)).collect() };
    let mut rows = Relation::of(engine::scan_streams(schema, groups.into_iter().map(opener))?)?;
    rows.columns.last_mut().into_iter().for_each(|metadata| metadata.hidden = true);
    Ok(rows)
}
