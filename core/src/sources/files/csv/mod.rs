//! CSV files, as Spark writes them and as spreadsheets do.
//!
//! 1. [`shape`] looks at a [`sample`] of the first rows, and finds what no option has said: the
//!    separator, the [`header`] and the [`names`] of the columns.
//! 2. [`pieces`] cuts the file between rows, so that threads can decode it at once. The [`grammar`]
//!    says where a row ends.
//! 3. [`rows`] decodes a piece into columns of text. Most pieces take the short cut of [`plain`].

mod grammar;
mod header;
mod names;
mod pieces;
mod plain;
mod rows;
mod sample;
mod shape;

pub(super) use pieces::{cut, file_doubles_quotes};
pub(super) use shape::CsvShape;
