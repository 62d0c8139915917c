//! What the start of a file tells of its form, for an engine that has to be told.

use std::sync::Arc;

use encoding_rs::Encoding;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Diagnostics, Result};
use serde::de::IgnoredAny;

use super::csv::{self, CsvShape};
use super::listing::InputFile;
use super::options::{Format, ReadOptions};
use super::packing::Packing;
use super::reading::Reading;
use super::text::TextReader;

/// How a file of text is written.
pub(crate) struct Form {
    pub encoding: &'static Encoding,
    pub packing: Option<Packing>,
    pub records: RecordLayout,
}

/// How the records of a file are laid out.
pub(crate) enum RecordLayout {
    Csv {
        shape: Box<CsvShape>,
        /// What stands before a quote inside a value. None if the file does not tell.
        escape: Option<char>,
        /// Whether a quoted value has a carriage return.
        quotes_returns: bool,
        /// Whether some rows end with CRLF, and others with LF.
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
    /// The form of a file in any format but Parquet.
    pub(crate) async fn of(file: &InputFile, options: &Arc<ReadOptions>) -> Result<Self> {
        let reading = Reading::new(file, options, &Diagnostics::default());
        let mut source = TextReader::open(&reading).await?;
        let mut start = String::new();
        source.read_into(&mut start).await?;
        let records = match options.format {
            Format::Csv => csv_records(&start, &reading).await?,
            Format::Json => json_records(start.trim()),
            _ => RecordLayout::Lines,
        };
        Ok(Self {
            encoding: source.encoding(),
            packing: source.packing,
            records,
        })
    }
}

async fn csv_records(start: &str, reading: &Reading) -> Result<RecordLayout> {
    let mut shape = Box::new(CsvShape::sniff(start, reading)?);
    let grammar = &mut shape.grammar;
    let has_escapes = grammar.is_unsure_of(start);
    if csv::file_doubles_quotes(grammar, reading).await? {
        grammar.prefer_other();
    }
    let knows_escape = has_escapes || grammar.prefers_doubling() || reading.options.csv.has_escape;
    let escape = grammar.preferred.escape.unwrap_or('\0');

    let fields = grammar.rows(start).flat_map(|parsed| parsed.row.fields);
    let quoted = fields.filter(|field| field.is_quoted).collect_vec();
    let count_in_quotes = |text: &str| -> usize {
        quoted
            .iter()
            .map(|field| field.text.matches(text).count())
            .sum()
    };
    let count_row_ends = |end: &str| {
        start
            .matches(end)
            .count()
            .saturating_sub(count_in_quotes(end))
    };
    let all_ends = count_row_ends("\n");
    let crlf_ends = count_row_ends("\r\n");
    Ok(RecordLayout::Csv {
        escape: knows_escape.then_some(escape),
        quotes_returns: count_in_quotes("\r") > 0,
        mixes_line_ends: 0 < crlf_ends && crlf_ends < all_ends,
        shape,
    })
}

fn json_records(start: &str) -> RecordLayout {
    let mut values = serde_json::Deserializer::from_str(start).into_iter::<IgnoredAny>();
    let first = values.next();
    let spans_lines = start[..values.byte_offset()].contains('\n');
    match first {
        Some(Ok(_)) if values.next().is_none() => RecordLayout::Document {
            is_one_line: !spans_lines,
        },
        Some(Ok(_)) if spans_lines => RecordLayout::Sequence,
        // The first value goes on beyond the start of the file.
        Some(Err(error)) if error.is_eof() => RecordLayout::Document { is_one_line: false },
        _ => RecordLayout::Lines,
    }
}
