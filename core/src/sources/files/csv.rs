//! The rows of a piece of a CSV file.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, StringBuilder};
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{Result, count};
use lakeloom_sql::kernels::csv_syntax::{Flaw, Row, StrayQuotes};
use memchr::memchr_iter;

use super::csv_grammar::Parsed;
use super::options::Reader;
use super::sniff::{CsvShape, is_blank_line, is_empty};
use super::{MAX_COLUMNS, Raw, Reading, SURPLUS, csv_plain};

/// `text` has whole rows, and starts on this `line`.
pub(crate) fn decode(text: &str, line: u64, shape: &CsvShape, reading: &Reading) -> Result<Raw> {
    if let Some(raw) = csv_plain::decode(text, line, shape, &reading.options) {
        return Ok(raw);
    }
    let columns = shape
        .names
        .iter()
        .map(|_| StringBuilder::with_capacity(0, 0))
        .collect();
    let mut batch = Batch {
        shape,
        reading,
        line,
        columns,
        lines: Vec::new(),
        sources: Vec::new(),
    };
    for parsed in shape.grammar.rows(text) {
        batch.add(&parsed)?;
        batch.line += 1 + memchr_iter(b'\n', parsed.row.source.as_bytes()).count() as u64;
    }
    let names = shape
        .names
        .iter()
        .cloned()
        .chain((shape.names.len()..).map(|index| format!("{SURPLUS}{index}")));
    let columns = batch
        .columns
        .into_iter()
        .map(|mut column| Arc::new(column.finish()) as ArrayRef);
    Ok(Raw {
        columns: names.zip(columns).collect(),
        lines: batch.lines,
        sources: batch.sources,
    })
}

/// `text` is the end of a file, and starts on this `line`.
pub(crate) fn warn_of_total(text: &str, line: u64, shape: &CsvShape, reading: &Reading) {
    const TOTALS: [&str; 9] = [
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
    let filled = text.trim_end_matches(|c: char| {
        c.is_whitespace() || shape.grammar.preferred.separator.contains(c)
    });
    let (above, last_line) = filled.split_at(filled.rfind('\n').map_or(0, |end| end + 1));
    let row = shape.grammar.row(last_line).row;
    let mut cells = row
        .fields
        .iter()
        .filter(|field| !is_empty(field))
        .map(|field| field.text.trim());
    let is_labelled = cells
        .next()
        .is_some_and(|label| TOTALS.contains(&label.trim_end_matches(':').to_lowercase().as_str()));
    if is_labelled && cells.all(|cell| !cell.contains(char::is_alphabetic)) {
        let problem = reading.error(
            line + above.matches('\n').count() as u64,
            "this row is read as data, but it looks like a total",
        );
        reading.warn_once(
            "total",
            problem.help("remove it from the file, or leave it out with WHERE"),
        );
    }
}

pub(crate) fn note_doubled_quotes(reading: &Reading) {
    reading.found(
        "Quotes",
        "a quote inside a value is doubled, and a backslash is text",
        Some("escape => '\"'"),
    );
}

struct Batch<'a> {
    shape: &'a CsvShape,
    reading: &'a Reading,
    /// Of the row that is being added.
    line: u64,
    columns: Vec<StringBuilder>,
    lines: Vec<u64>,
    sources: Vec<(String, bool)>,
}

impl Batch<'_> {
    fn add(&mut self, parsed: &Parsed) -> Result<()> {
        let row = &parsed.row;
        let options = &self.reading.options;
        if is_blank_line(row) {
            return Ok(());
        }
        if options.reader != Reader::Spark && row.fields.iter().all(is_empty) {
            self.reading.found_difference(
                "Empty rows",
                "rows of only separators are skipped",
                "they are rows of NULLs",
            );
            return Ok(());
        }
        self.check_size(row)?;
        self.check_quotes(parsed)?;

        let width = self.shape.names.len();
        let empty_surplus = row
            .fields
            .iter()
            .skip(width)
            .rev()
            .take_while(|field| is_empty(field))
            .count();
        let filled = row.fields.len() - empty_surplus;
        if filled != width && !self.accepts_ragged(filled)? {
            return Ok(());
        }
        while self.columns.len() < filled {
            let mut surplus = StringBuilder::new();
            surplus.append_nulls(self.lines.len());
            self.columns.push(surplus);
        }
        for (index, column) in self.columns.iter_mut().enumerate() {
            column.append_option(
                row.fields
                    .get(index)
                    .and_then(|field| options.csv.value_of(field)),
            );
        }
        if options.corrupt_column.is_some() {
            self.sources.push((row.source.to_owned(), filled != width));
        }
        self.lines.push(self.line);
        Ok(())
    }

    fn check_size(&self, row: &Row) -> Result<()> {
        let options = &self.reading.options.csv;
        self.reading.check_row_size(self.line, row.length)?;
        let max_columns = options.max_columns.unwrap_or(MAX_COLUMNS).min(MAX_COLUMNS);
        if row.fields.len() > max_columns {
            return Err(self.reading.error(
                self.line,
                format!("the row has more than {max_columns} columns"),
            ));
        }
        if let Some(most) = options.max_characters
            && row
                .fields
                .iter()
                .any(|field| field.text.chars().count() > most)
        {
            return Err(self.reading.error(
                self.line,
                format!("a value is longer than `maxCharsPerColumn`, {most}"),
            ));
        }
        Ok(())
    }

    fn check_quotes(&self, Parsed { row, is_other, .. }: &Parsed) -> Result<()> {
        let reading = self.reading;
        let spans_lines = row.last_line > 0;
        if *is_other && self.shape.grammar.doubles_quotes(true) {
            note_doubled_quotes(reading);
        }
        if spans_lines && reading.options.multi_line.is_none() {
            reading.found(
                "Line breaks",
                "a value in quotes spans several lines",
                Some("multiLine => true"),
            );
        }
        let cause = match row.flaw {
            None => return Ok(()),
            Some(Flaw::UnclosedQuote) => "a quote opens here and is not closed",
            Some(Flaw::StrayQuote) => "a quote inside a quoted value is not escaped",
        };
        let problem = reading.error(self.line, cause);
        let problem = problem.remedy(
            "if quotes are just text, say so",
            Fix::ReadOption {
                option: "quote => ''".into(),
            },
        );
        let fails = row.flaw == Some(Flaw::StrayQuote)
            && reading.options.csv.syntax.stray_quotes == StrayQuotes::Fail;
        if fails || (spans_lines && row.flaw == Some(Flaw::UnclosedQuote)) {
            return Err(problem);
        }
        reading.warn_once("\"", problem);
        Ok(())
    }

    /// A short row gets NULLs, and a long one has its surplus rescued, but never without a word.
    fn accepts_ragged(&self, fields: usize) -> Result<bool> {
        let width = self.shape.names.len();
        let message = format!(
            "the row has {}, and the file has {}",
            count(fields as u64, "value"),
            count(width as u64, "column")
        );
        let problem = self
            .reading
            .error(self.line, message)
            .help("a value that holds the separator needs quotes");
        let loses_values = fields > width && self.reading.options.rescued_column.is_none();
        self.reading.malformed("", problem, loses_values)
    }
}
