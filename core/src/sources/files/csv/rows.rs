//! Decodes the rows of a piece of a CSV file, and reports those that are malformed.

use std::sync::Arc;

use datafusion::arrow::array::StringBuilder;
use lakeloom_sql::diagnostic::{Result, count};
use lakeloom_sql::kernels::csv_syntax::{Flaw, Row, StrayQuotes};
use memchr::memchr_iter;

use super::grammar::ParsedRow;
use super::plain;
use super::sample::{has_no_values, is_blank_line, is_empty};
use super::shape::CsvShape;
use crate::sources::files::decode::{
    DecodedBatch, DecodedColumn, MAX_COLUMNS, RowText, SURPLUS_PREFIX,
};
use crate::sources::files::options::Reader;
use crate::sources::files::reading::{Defect, Reading, Subject, add_option};

/// What spreadsheets call a last row that sums up the others.
const TOTAL_LABELS: [&str; 9] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "summe",
    "gesamt",
    "totaal",
    "totale",
    "razem",
];

/// Decodes `text`, which has whole rows and starts on this `line`.
pub(super) fn decode(
    text: &str,
    line: u64,
    shape: &CsvShape,
    reading: &Reading,
) -> Result<DecodedBatch> {
    if let Some(batch) = plain::decode(text, line, shape, &reading.options) {
        return Ok(batch);
    }
    let mut batch = CsvBatchBuilder::new(line, shape, reading);
    for parsed in shape.grammar.rows(text) {
        batch.add(&parsed)?;
        batch.line += 1 + memchr_iter(b'\n', parsed.row.source.as_bytes()).count() as u64;
    }
    Ok(batch.finish())
}

/// Warns if the last row looks like a total. `text` ends the file, and starts on this `line`.
pub(super) fn warn_of_total(text: &str, line: u64, shape: &CsvShape, reading: &Reading) {
    let separator = &shape.grammar.preferred.separator;
    let filled = text.trim_end_matches(|c: char| c.is_whitespace() || separator.contains(c));
    let (_, last_line) = filled.rsplit_once('\n').unwrap_or(("", filled));
    if is_total(&shape.grammar.row(last_line).row) {
        let line = line + filled.matches('\n').count() as u64;
        let problem = reading
            .error(line, "this row is read as data, but it looks like a total")
            .help("remove it from the file, or leave it out with WHERE");
        reading.warn_once(Subject::Total, problem);
    }
}

/// Whether a row starts with the label of a total, and has no other words.
fn is_total(row: &Row) -> bool {
    let filled = row.fields.iter().filter(|field| !is_empty(field));
    let mut cells = filled.map(|field| field.text.trim());
    let Some(label) = cells.next() else {
        return false;
    };
    let label = label.trim_end_matches(':').to_lowercase();
    TOTAL_LABELS.contains(&label.as_str()) && cells.all(|cell| !cell.contains(char::is_alphabetic))
}

pub(super) fn note_doubled_quotes(reading: &Reading) {
    let finding = "a quote inside a value is doubled, and a backslash is text";
    reading.note("Quotes", finding, Some("escape => '\"'"));
}

/// A batch that is being filled, row by row.
struct CsvBatchBuilder<'a> {
    shape: &'a CsvShape,
    reading: &'a Reading,
    /// The line of the row that is being added.
    line: u64,
    /// The file's columns, and then those for the surplus of rows that are too long.
    columns: Vec<StringBuilder>,
    lines: Vec<u64>,
    row_texts: Vec<RowText>,
}

impl<'a> CsvBatchBuilder<'a> {
    fn new(line: u64, shape: &'a CsvShape, reading: &'a Reading) -> Self {
        let columns = shape
            .names
            .iter()
            .map(|_| StringBuilder::with_capacity(0, 0));
        Self {
            shape,
            reading,
            line,
            columns: columns.collect(),
            lines: Vec::new(),
            row_texts: Vec::new(),
        }
    }

    /// Checks a row, and adds it unless it is skipped or dropped.
    fn add(&mut self, parsed: &ParsedRow) -> Result<()> {
        let row = &parsed.row;
        let reading = self.reading;
        if is_blank_line(row) {
            return Ok(());
        }
        if reading.options.reader != Reader::Spark && has_no_values(row) {
            let finding = "rows of only separators are skipped";
            reading.note_difference("Empty rows", finding, "they are rows of NULLs");
            return Ok(());
        }
        self.check_size(row)?;
        self.note_quoting(parsed);
        self.check_quotes(row)?;

        let width = self.shape.names.len();
        let surplus = row.fields.iter().skip(width);
        let empty_surplus = surplus.rev().take_while(|field| is_empty(field)).count();
        let filled = row.fields.len() - empty_surplus;
        if filled == width || self.keeps_ragged(filled)? {
            self.append(row, filled);
        }
        Ok(())
    }

    /// Appends a row that has `filled` fields, not counting an empty surplus.
    fn append(&mut self, row: &Row, filled: usize) {
        let options = &self.reading.options;
        while self.columns.len() < filled {
            let mut surplus = StringBuilder::new();
            surplus.append_nulls(self.lines.len());
            self.columns.push(surplus);
        }
        for (index, column) in self.columns.iter_mut().enumerate() {
            let field = row.fields.get(index);
            column.append_option(field.and_then(|field| options.csv.value_of(field)));
        }
        if options.corrupt_column.is_some() {
            self.row_texts.push(RowText {
                text: row.source.to_owned(),
                is_corrupt: filled != self.shape.names.len(),
            });
        }
        self.lines.push(self.line);
    }

    fn check_size(&self, row: &Row) -> Result<()> {
        let options = &self.reading.options.csv;
        self.reading.check_row_size(self.line, row.length)?;
        let max_columns = options.max_columns.unwrap_or(MAX_COLUMNS).min(MAX_COLUMNS);
        if row.fields.len() > max_columns {
            let message = format!("the row has more than {max_columns} columns");
            return Err(self.reading.error(self.line, message));
        }
        let mut lengths = row.fields.iter().map(|field| field.text.chars().count());
        if let Some(most) = options.max_characters
            && lengths.any(|length| length > most)
        {
            let message = format!("a value is longer than `maxCharsPerColumn`, {most}");
            return Err(self.reading.error(self.line, message));
        }
        Ok(())
    }

    /// Notes the uses of quotes that Spark understands only with an option.
    fn note_quoting(&self, parsed: &ParsedRow) {
        let reading = self.reading;
        if parsed.is_other && self.shape.grammar.falls_back_to_doubling() {
            note_doubled_quotes(reading);
        }
        if spans_lines(&parsed.row) && reading.options.multi_line.is_none() {
            let finding = "a value in quotes spans several lines";
            reading.note("Line breaks", finding, Some("multiLine => true"));
        }
    }

    /// Warns of a misplaced quote. It fails if the options say so, or the quote has swallowed rows.
    fn check_quotes(&self, row: &Row) -> Result<()> {
        let Some(flaw) = row.flaw else { return Ok(()) };
        let reading = self.reading;
        let cause = match flaw {
            Flaw::UnclosedQuote => "a quote opens here and is not closed",
            Flaw::StrayQuote => "a quote inside a quoted value is not escaped",
        };
        let is_fatal = match flaw {
            Flaw::UnclosedQuote => spans_lines(row),
            Flaw::StrayQuote => reading.options.csv.syntax.stray_quotes == StrayQuotes::Fail,
        };
        let problem = reading
            .error(self.line, cause)
            .remedy("if quotes are just text, say so", add_option("quote => ''"));
        if is_fatal {
            return Err(problem);
        }
        reading.warn_once(Subject::Quotes, problem);
        Ok(())
    }

    /// Whether to keep a row with a wrong number of `fields`. A short row gets NULLs, and a long
    /// one has its surplus rescued, but never without a word.
    fn keeps_ragged(&self, fields: usize) -> Result<bool> {
        let reading = self.reading;
        let width = self.shape.names.len();
        let message = format!(
            "the row has {}, and the file has {}",
            count(fields as u64, "value"),
            count(width as u64, "column")
        );
        let problem = reading
            .error(self.line, message)
            .help("a value that holds the separator needs quotes");
        let defect = if fields > width {
            Defect::UnplacedValues
        } else {
            Defect::MissingValues
        };
        reading.keeps_malformed(Subject::Rows, problem, defect)
    }

    fn finish(self) -> DecodedBatch {
        let mut columns = Vec::with_capacity(self.columns.len());
        for (index, mut column) in self.columns.into_iter().enumerate() {
            let name = match self.shape.names.get(index) {
                Some(name) => name.clone(),
                None => format!("{SURPLUS_PREFIX}{index}"),
            };
            let values = Arc::new(column.finish());
            columns.push(DecodedColumn { name, values });
        }
        DecodedBatch {
            columns,
            lines: self.lines,
            row_texts: self.row_texts,
        }
    }
}

fn spans_lines(row: &Row) -> bool {
    row.last_line > 0
}
