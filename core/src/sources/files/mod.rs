//! Reads files as rows: CSV, JSON, Parquet, XML, Excel, text and bytes.
//!
//! A query's files go through five steps:
//!
//! 1. [`options`] checks what the user has stated, and fills in the defaults.
//! 2. [`listing`] finds the files that a path or a glob stands for.
//! 3. [`decode`] turns a file into batches that have the file's own columns. Each format has a
//!    decoder: [`csv`], [`json`], [`parquet`], [`xml`], [`lines`] for the format `text`, and
//!    [`whole`] for `binaryFile`. A sheet of a [`workbook`] is read as CSV.
//! 4. [`schema`] infers columns and types from such batches, and fits each batch to them. It asks
//!    [`spelling`] about CSV's numbers and dates, which each country writes in its own way.
//! 5. [`scan`] makes a relation, which decodes and fits the batches while its query runs.
//!
//! The decoders share [`reading`], which holds what is known and what has been said about one file.
//! All but Parquet's get their characters from [`text`], which undoes any [`packing`].
//!
//! Two modules describe a file and give no rows: [`mod@detect`] for the page, and [`form`] for the
//! export to Spark.

mod csv;
mod decode;
mod detect;
mod form;
mod json;
mod lines;
mod listing;
mod options;
mod packing;
mod parquet;
mod reading;
mod scan;
mod schema;
mod spelling;
mod text;
mod whole;
mod workbook;
mod xml;

pub(crate) use detect::detect;
pub(crate) use form::{Form, RecordLayout};
pub(crate) use listing::{Finder, InputFile, Selector, extension, is_unfinished, list};
pub(crate) use options::{Evolution, Format, Malformed, ReadOptions, Reader, StatedOptions};
pub(crate) use packing::Packing;
pub(crate) use reading::Detected;
pub(crate) use scan::read;
pub(crate) use schema::{Inferred, Layout, infer_columns, infer_partitions};
pub(crate) use spelling::Months;
