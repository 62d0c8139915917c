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
        /// A quoted value has a carriage return.
        quotes_returns: bool,
        /// Some rows end with CRLF, and others with LF.
        mixes_line_ends: bool,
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
    let reader = sniff::reader(start.as_bytes(), shape.separator, shape.escape, &reading.options);
    let rows = reader.into_records().flatten().collect::<Vec<_>>();
    let in_values = |text| rows.iter().flatten().map(|value| value.matches(text).count()).sum::<usize>();
    let [line_ends, with_return] = ["\n", "\r\n"].map(|end| start.matches(end).count().saturating_sub(in_values(end)));
    let starts_blank = rows.first().is_some_and(sniff::is_blank);
    Ok(Records::Csv {
        has_preamble: shape.skipped > usize::from(shape.header.is_some()) || (starts_blank && shape.header.is_some()),
        doubles_quotes: shape.escape.is_none() && in_values("\"") > 0,
        quotes_returns: in_values("\r") > 0,
        mixes_line_ends: (1..line_ends).contains(&with_return),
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
