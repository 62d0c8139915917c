//! What the start of a file tells of its form, for an engine that has to be told.

use std::sync::Arc;

use encoding_rs::Encoding;
use lakeloom_sql::diagnostic::{Diagnostics, Result};
use serde::de::IgnoredAny;

use super::sniff::{self, CsvShape};
use super::text::Text;
use super::{Format, InputFile, Packing, ReadOptions, Reading, csv_pieces};

pub(crate) struct Form {
    pub encoding: &'static Encoding,
    pub packing: Option<Packing>,
    pub records: Records,
}

pub(crate) enum Records {
    Csv {
        shape: Box<CsvShape>,
        /// What stands before a quote inside a value. None if the file does not tell.
        escape: Option<char>,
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
    pub(crate) async fn of(file: &InputFile, options: &Arc<ReadOptions>) -> Result<Self> {
        let reading = Reading::new(file, options, &Diagnostics::default());
        let (mut source, mut start) = (Text::open(&reading).await?, String::new());
        source.read_into(&mut start).await?;
        let records = match options.format {
            Format::Csv => csv(&start, &reading).await?,
            Format::Json => json(start.trim()),
            _ => Records::Lines,
        };
        Ok(Self {
            encoding: source.encoding(),
            packing: source.packing,
            records,
        })
    }
}

async fn csv(start: &str, reading: &Reading) -> Result<Records> {
    let mut shape = Box::new(sniff::shape(start, reading)?);
    let has_escapes = shape.grammar.is_unsure_of(start);
    if csv_pieces::doubles_quotes(&shape.grammar, reading).await? {
        shape.grammar.prefer_other();
    }
    let values = shape
        .grammar
        .rows(start)
        .flat_map(|parsed| parsed.row.fields)
        .filter(|it| it.is_quoted)
        .collect::<Vec<_>>();
    let in_values = |text| {
        values
            .iter()
            .map(|value| value.text.matches(text).count())
            .sum::<usize>()
    };
    let [line_ends, with_return] =
        ["\n", "\r\n"].map(|end| start.matches(end).count().saturating_sub(in_values(end)));
    let is_told =
        has_escapes || shape.grammar.doubles_quotes(false) || reading.options.csv.has_escape;
    Ok(Records::Csv {
        escape: is_told.then_some(shape.grammar.preferred.escape.unwrap_or('\0')),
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
        Some(Ok(_)) if values.next().is_none() => Records::Document {
            is_one_line: !spans_lines,
        },
        Some(Ok(_)) if spans_lines => Records::Sequence,
        Some(Err(error)) if error.is_eof() => Records::Document { is_one_line: false },
        _ => Records::Lines,
    }
}
