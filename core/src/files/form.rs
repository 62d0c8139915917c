//! What the start of a file tells of its form, for an engine that has to be told.

use std::sync::Arc;

use encoding_rs::Encoding;
use serde::de::IgnoredAny;

use super::sniff::{self, Shape};
use super::text::Text;
use super::{Format, InputFile, Options, Reading};
use crate::error::{Diagnostics, Result};

pub struct Form {
    pub encoding: &'static Encoding,
    pub is_packed: bool,
    pub records: Records,
}

pub enum Records {
    Csv {
        shape: Shape,
        /// A title or a row of empty cells comes before the header.
        has_preamble: bool,
        doubles_quotes: bool,
    },
    /// Text, or JSON with one value on each of several lines.
    Lines,
    /// One JSON value.
    Document { is_one_line: bool },
    /// Several JSON values that span lines.
    Sequence,
}

impl Form {
    /// Of any file but Parquet.
    pub async fn of(file: &InputFile, options: &Arc<Options>) -> Result<Self> {
        let reading = Reading::new(file, options, &Diagnostics::default());
        let (mut source, mut start) = (Text::open(&reading).await?, String::new());
        source.read_into(&mut start).await?;
        let records = match options.format {
            Format::Csv => csv(start, &reading)?,
            Format::Json => json(start.trim()),
            _ => Records::Lines,
        };
        Ok(Self { encoding: source.encoding(), is_packed: source.is_packed(), records })
    }
}

fn csv(mut start: String, reading: &Reading) -> Result<Records> {
    sniff::shorten_separators(&mut start, &reading.options);
    let shape = sniff::shape(&start, reading)?;
    let mut rows = sniff::reader(start.as_bytes(), shape.separator, shape.escape, &reading.options).into_records();
    let starts_blank = rows.next().is_some_and(|row| row.is_ok_and(|row| sniff::is_blank(&row)));
    Ok(Records::Csv {
        has_preamble: shape.skipped > usize::from(shape.header.is_some()) || (starts_blank && shape.header.is_some()),
        doubles_quotes: shape.escape.is_none() && rows.flatten().any(|row| row.as_slice().contains('"')),
        shape,
    })
}

fn json(start: &str) -> Records {
    let mut values = serde_json::Deserializer::from_str(start).into_iter::<IgnoredAny>();
    let first = values.next();
    let spans_lines = start[..values.byte_offset()].contains('\n');
    match first {
        Some(Ok(_)) if values.next().is_none() => Records::Document { is_one_line: !spans_lines },
        Some(Ok(_)) if spans_lines => Records::Sequence,
        Some(Err(error)) if error.is_eof() => Records::Document { is_one_line: false },
        _ => Records::Lines,
    }
}
