//! JSON files: objects one after another, on one line each or not, or arrays of them.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayBuilder, StringBuilder};
use indexmap::IndexMap;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::kernels::json::{self, Object};
use lakeloom_sql::plan::scan::BATCH_ROWS;
use serde::de::IgnoredAny;

use super::decode::{
    BATCH_BYTES, DecodedBatch, DecodedBatches, DecodedColumn, MAX_COLUMNS, RowText, SURPLUS_PREFIX,
};
use super::options::{Malformed, Reader};
use super::reading::{Defect, Reading, Subject};

/// Decodes a file into a column for each key, which holds the values as JSON text.
pub(super) fn decode(mut text: String, reading: Reading) -> DecodedBatches {
    if let Some(line_end) = &reading.options.line_end {
        text = text.replace(line_end, "\n");
    }
    let mut scanner = JsonScanner {
        text,
        offset: 0,
        line: 1,
        in_array: false,
        reading,
    };
    Box::new(std::iter::from_fn(move || match scanner.next_batch() {
        Ok(batch) if batch.lines.is_empty() => None,
        result => Some(result),
    }))
}

/// Walks through a file, from record to record.
struct JsonScanner {
    text: String,
    /// The byte that it has come to.
    offset: usize,
    /// The line of that byte.
    line: u64,
    /// Whether it is inside an array whose items are the records.
    in_array: bool,
    reading: Reading,
}

impl JsonScanner {
    /// The next rows. There are none at the end of the file.
    fn next_batch(&mut self) -> Result<DecodedBatch> {
        let mut batch = JsonBatchBuilder::default();
        let start = self.offset;
        while !batch.is_full(self.offset - start) && self.seek_record()? {
            self.read_record(&mut batch)?;
        }
        Ok(batch.finish())
    }

    fn rest(&self) -> &str {
        &self.text[self.offset..]
    }

    fn passed(&self) -> &str {
        &self.text[..self.offset]
    }

    fn advance(&mut self, bytes: usize) {
        self.line += self.rest()[..bytes].matches('\n').count() as u64;
        self.offset += bytes;
    }

    /// Moves to the start of the next record, and says whether there is one.
    fn seek_record(&mut self) -> Result<bool> {
        loop {
            let after_space = self.reading.options.json.liberties.skip_space(self.rest());
            self.advance(self.rest().len() - after_space.len());
            match self.rest().bytes().next() {
                None if self.in_array => {
                    let message = "the file ends inside an array";
                    return Err(self.reading.error(self.line, message));
                }
                None => return Ok(false),
                Some(b'[') if !self.in_array && self.opens_array() => self.in_array = true,
                Some(b']') if self.in_array => self.in_array = false,
                Some(b',') => {}
                Some(_) => return Ok(true),
            }
            self.advance(1);
        }
    }

    /// Whether the bracket ahead starts an array of objects, and not a stray line such as
    /// `[INFO] started`.
    fn opens_array(&self) -> bool {
        let options = &self.reading.options;
        let line = first_line(self.rest());
        let may_span_lines = options.multi_line != Some(false)
            && (line == "[" || self.passed().trim_end().is_empty());
        let inside = options.json.liberties.skip_space(&self.rest()[1..]);
        inside.starts_with(['{', ']']) && (may_span_lines || line.ends_with(']'))
    }

    /// Adds the record ahead to the batch, unless it is dropped, and moves past it.
    fn read_record(&mut self, batch: &mut JsonBatchBuilder) -> Result<()> {
        let object_length = self.read_object(batch);
        let is_corrupt = object_length.is_none();
        let text = match object_length {
            Some(length) => &self.rest()[..length],
            None => first_line(self.rest()),
        };
        self.reading.check_row_size(self.line, text.len())?;
        if batch.columns.len() > MAX_COLUMNS {
            let message = format!("the objects have more than {MAX_COLUMNS} different keys");
            return Err(self.reading.error(self.line, message));
        }
        let options = &self.reading.options;
        if options.multi_line.is_none() && self.spans_lines(text) {
            let option = Some("multiLine => true");
            self.reading
                .note("Records", "its JSON spans several lines", option);
        }
        let is_kept = !is_corrupt || self.read_corrupt(text, batch)?;
        if is_kept {
            if options.corrupt_column.is_some() {
                let text = text.to_owned();
                batch.row_texts.push(RowText { text, is_corrupt });
            }
            batch.lines.push(self.line);
        }
        // A broken record takes the rest of its line, and with that may take the end of its array.
        let ends_array = is_corrupt && text.ends_with("}]");
        self.advance(text.len());
        if ends_array {
            self.in_array = false;
        }
        Ok(())
    }

    /// Puts the members of the object ahead, and gives its length. None if there is no object.
    fn read_object(&self, batch: &mut JsonBatchBuilder) -> Option<usize> {
        let options = &self.reading.options;
        let text = if options.multi_line == Some(false) && !self.in_array {
            first_line(self.rest())
        } else {
            self.rest()
        };
        let mut objects = serde_json::Deserializer::from_str(text).into_iter::<Object>();
        if let Some(Ok(object)) = objects.next() {
            match &options.json.variant_column {
                Some(name) => batch.put(name.clone(), &text[..objects.byte_offset()]),
                None => batch.put_all(object),
            }
            return Some(objects.byte_offset());
        }
        // It may be an object by Spark's laxer rules.
        let strict = options.json.liberties.first_value(text)?;
        let object = json::object(&strict.json)?;
        match &options.json.variant_column {
            Some(name) => batch.put(name.clone(), &strict.json),
            None => batch.put_all(object),
        }
        Some(strict.length)
    }

    /// Deals with a line that is no object, and says whether it is kept.
    fn read_corrupt(&self, line: &str, batch: &mut JsonBatchBuilder) -> Result<bool> {
        let reading = &self.reading;
        let options = &reading.options;
        let cause = why_no_object(line);
        let problem = reading.error(self.line, format!("this is not a JSON object: {cause}"));

        // Spark infers a column for such lines.
        let has_column = options.reader == Reader::Spark && options.schema.is_none();
        if has_column && options.malformed.is_none_or(|mode| mode == Malformed::Keep) {
            let help = format!("such lines are kept in `{}`", options.corrupt_name);
            reading.warn_once(Subject::Rows, problem.help(help));
            batch.put(options.corrupt_name.clone(), &json::quoted(line));
            return Ok(true);
        }
        let is_kept = reading.keeps_malformed(Subject::Rows, problem, Defect::UnplacedValues)?;
        if is_kept {
            batch.put(format!("{SURPLUS_PREFIX}text"), &json::quoted(line));
        }
        Ok(is_kept)
    }

    /// Whether the `record` ahead has a line break, or is not on the line of its array's bracket.
    fn spans_lines(&self, record: &str) -> bool {
        record.contains('\n') || (self.in_array && self.is_at_line_start())
    }

    fn is_at_line_start(&self) -> bool {
        self.passed()
            .trim_end_matches([' ', '\t', ','])
            .ends_with('\n')
    }
}

fn first_line(text: &str) -> &str {
    text.split('\n').next().unwrap_or_default().trim_end()
}

/// What the parser has against a line, without a position, which would not be that in the file.
fn why_no_object(line: &str) -> String {
    let Err(error) = serde_json::from_str::<IndexMap<String, IgnoredAny>>(line) else {
        return String::new();
    };
    let mut cause = error.to_string();
    if let Some(position) = cause.find(" at line") {
        cause.truncate(position);
    }
    cause
}

/// A batch that is being filled. A row ends when its line is pushed.
#[derive(Default)]
struct JsonBatchBuilder {
    columns: IndexMap<String, StringBuilder>,
    lines: Vec<u64>,
    row_texts: Vec<RowText>,
}

impl JsonBatchBuilder {
    /// Whether it takes no further row, after so many `bytes` of the file.
    fn is_full(&self, bytes: usize) -> bool {
        self.lines.len() >= BATCH_ROWS || (!self.lines.is_empty() && bytes >= BATCH_BYTES)
    }

    /// Gives the current row a value. Earlier rows that lacked the key get NULL.
    fn put(&mut self, key: String, json: &str) {
        let column = self.columns.entry(key).or_default();
        column.append_nulls(self.lines.len() - column.len());
        column.append_value(json);
    }

    fn put_all(&mut self, object: Object) {
        for (key, value) in object {
            self.put(key, value.get());
        }
    }

    fn finish(self) -> DecodedBatch {
        let mut columns = Vec::with_capacity(self.columns.len());
        for (name, mut column) in self.columns {
            column.append_nulls(self.lines.len() - column.len());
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
