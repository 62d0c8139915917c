//! The rows of a piece of a CSV file.

use std::sync::Arc;

use csv::{Reader, StringRecord};
use datafusion::arrow::array::{ArrayRef, StringBuilder};
use itertools::Itertools;

use super::sniff::{self, Shape, UNIT_SEPARATOR, filled, is_blank};
use super::{MAX_COLUMNS, Raw, Reading, SURPLUS, csv_plain};
use crate::error::{Result, count};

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
    csv_plain::decode(text, line, shape, &reading.options)
        .map_or_else(|| Rows::new(text, line, shape, reading).batch(), Ok)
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
        let columns = columns.into_iter().map(|mut column| Arc::new(column.finish()) as ArrayRef);
        Ok(Raw { columns: names.zip(columns).collect(), lines, sources })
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
