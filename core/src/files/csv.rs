//! The rows of a piece of a CSV file.

use std::sync::Arc;

use csv::{Reader, StringRecord};
use datafusion::arrow::array::{ArrayRef, StringBuilder};
use itertools::Itertools;
use memchr::{memchr, memchr_iter, memchr2_iter};

use super::sniff::{self, Shape, filled, is_blank};
use super::{MAX_COLUMNS, MAX_ROW_BYTES, Raw, Reading, SURPLUS};
use crate::error::{Result, count};

/// The parser takes one byte, so this stands in for a longer separator. ASCII has it for just that purpose.
pub const UNIT_SEPARATOR: &str = "\x1f";

pub struct Rows<'a> {
    text: &'a str,
    reader: Reader<&'a [u8]>,
    record: StringRecord,
    names: &'a [String],
    reading: &'a Reading,
    /// The byte at which the record starts, and its line.
    counted: (usize, u64),
}

/// `text` has whole rows, and starts on this `line`.
pub fn decode(text: &str, line: u64, shape: &Shape, reading: &Reading) -> Result<Raw> {
    plain(text, line, shape, reading).map_or_else(|| Rows::new(text, line, shape, reading).batch(), Ok)
}

/// Splits text that needs no parser: it has no quotes, and each line is a row of the right width.
fn plain(text: &str, line: u64, shape: &Shape, reading: &Reading) -> Option<Raw> {
    let (options, bytes, width) = (&reading.options, text.as_bytes(), shape.names.len());
    let has_extras = options.trim_start || options.trim_end || options.corrupt_column.is_some();
    let has_marks = options.quote.iter().chain(&options.comment).any(|mark| memchr(*mark, bytes).is_some());
    let has_lone_returns = memchr_iter(b'\r', bytes).any(|at| bytes.get(at + 1) != Some(&b'\n'));
    let has_stand_ins = UNIT_SEPARATOR.as_bytes() == [shape.separator];
    if has_extras || has_marks || has_lone_returns || has_stand_ins || !(1..=MAX_COLUMNS).contains(&width) {
        return None;
    }
    let rows = memchr_iter(b'\n', bytes).count();
    if !text.ends_with('\n') || text.len() > MAX_ROW_BYTES || rows * width > text.len() {
        return None;
    }
    let mut columns = (0..width).map(|_| StringBuilder::with_capacity(rows, text.len() / width)).collect_vec();
    let (mut ends, mut start) = (memchr2_iter(shape.separator, b'\n', bytes), 0);
    for _ in 0..rows {
        let mut is_blank = true;
        for (index, column) in columns.iter_mut().enumerate() {
            let (end, is_last) = (ends.next()?, index + 1 == width);
            if (bytes[end] == b'\n') != is_last {
                return None;
            }
            let field = text.get(start..end)?;
            let field = if is_last { field.trim_end_matches('\r') } else { field };
            is_blank = is_blank && field.trim_start().is_empty();
            column.append_option((!field.is_empty() && field != options.null_value).then_some(field));
            start = end + 1;
        }
        if is_blank {
            return None;
        }
    }
    Some(Raw {
        columns: finish(shape.names.iter().cloned(), columns),
        lines: (line..).take(rows).collect(),
        sources: Vec::new(),
    })
}

fn finish(names: impl Iterator<Item = String>, columns: Vec<StringBuilder>) -> Vec<(String, ArrayRef)> {
    names.zip(columns.into_iter().map(|mut column| Arc::new(column.finish()) as ArrayRef)).collect()
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str, line: u64, shape: &'a Shape, reading: &'a Reading) -> Self {
        let reader = sniff::reader(text.as_bytes(), shape.separator, shape.escape, &reading.options);
        Self { text, reader, record: StringRecord::new(), names: &shape.names, reading, counted: (0, line) }
    }

    /// How many bytes have been read.
    pub fn position(&self) -> usize {
        self.reader.position().byte() as usize
    }

    /// Reads the next row that is not blank, and gives its line.
    pub fn advance(&mut self) -> Result<Option<u64>> {
        while self.reader.read_record(&mut self.record).map_err(|error| self.reading.error(self.counted.1, error))? {
            if is_blank(&self.record) {
                continue;
            }
            let text = self.text;
            let source = &text[self.record.position().map_or(0, |start| start.byte() as usize)..self.position()];
            let start = self.position() - source.trim_start_matches(['\r', '\n']).len();
            let line =
                self.counted.1 + text[self.counted.0..start].bytes().filter(|byte| *byte == b'\n').count() as u64;
            self.counted = (start, line);
            let quotes =
                || source.replace("\\\"", "").bytes().filter(|byte| Some(*byte) == self.reading.options.quote).count();
            if self.record.as_slice().contains('\n') && (quotes() % 2 == 1 || self.record.len() < self.names.len()) {
                return Err(self
                    .reading
                    .error(line, "a quote opens here and is not closed")
                    .help("close it, or pass `quote => ''`"));
            }
            if !self.reading.options.multi_line && self.record.as_slice().contains('\n') {
                self.reading.found("Line breaks", "a value in quotes spans several lines", Some("multiLine => true"));
            }
            self.reading.check_row_size(line, source.len())?;
            if self.record.len() > MAX_COLUMNS {
                return Err(self.reading.error(line, format!("the row has more than {MAX_COLUMNS} columns")));
            }
            return Ok(Some(line));
        }
        Ok(None)
    }

    fn batch(&mut self) -> Result<Raw> {
        let (options, width) = (self.reading.options.clone(), self.names.len());
        let mut columns = (0..width).map(|_| StringBuilder::with_capacity(0, 0)).collect_vec();
        let (mut lines, mut sources) = (Vec::new(), Vec::new());
        let long_separator = options.separator.as_ref().filter(|separator| separator.len() > 1);
        while let Some(line) = self.advance()? {
            let filled = if self.record.len() > width { filled(&self.record).max(width) } else { self.record.len() };
            if filled != width && !self.accepts_ragged(line, filled)? {
                continue;
            }
            while columns.len() < filled {
                columns.push(StringBuilder::new());
                columns.last_mut().into_iter().for_each(|extra| extra.append_nulls(lines.len()));
            }
            for (index, column) in columns.iter_mut().enumerate() {
                let field = self.record.get(index).unwrap_or_default();
                let restored = long_separator.map(|separator| field.replace(UNIT_SEPARATOR, separator));
                let field = restored.as_deref().unwrap_or(field);
                let field = if options.trim_start { field.trim_start() } else { field };
                let field = if options.trim_end { field.trim_end() } else { field };
                column.append_option((!field.is_empty() && field != options.null_value).then_some(field));
            }
            if options.corrupt_column.is_some() {
                let source = &self.text[self.counted.0..self.position()];
                sources.push((source.trim_end_matches(['\r', '\n']).to_owned(), filled != width));
            }
            lines.push(line);
        }
        let names = self.names.iter().cloned().chain((width..).map(|index| format!("{SURPLUS}{index}")));
        Ok(Raw { columns: finish(names, columns), lines, sources })
    }

    /// A short row gets NULLs, and a long one has its surplus rescued, but never without a word.
    fn accepts_ragged(&mut self, line: u64, fields: usize) -> Result<bool> {
        let options = &self.reading.options;
        let message = format!(
            "the row has {}, and the file has {}",
            count(fields as u64, "value"),
            count(self.names.len() as u64, "column")
        );
        let loses_values = fields > self.names.len() && options.rescued_column.is_none();
        self.reading.malformed(
            "",
            self.reading.error(line, message).help("a value that holds the separator needs quotes"),
            loses_values,
        )
    }
}
