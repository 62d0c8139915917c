//! JSON files: objects one after another, on one line each or not, or arrays of them.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayBuilder, ArrayRef, StringBuilder};
use indexmap::IndexMap;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::kernels::json::{self, Object};
use lakeloom_sql::plan::scan::BATCH_ROWS;
use serde::de::IgnoredAny;

use super::options::Reader;
use super::{BATCH_BYTES, MAX_COLUMNS, Malformed, Raw, RawBatches, Reading, SURPLUS};

struct Records {
    text: String,
    offset: usize,
    line: u64,
    in_array: bool,
    reading: Reading,
}

/// Each raw column holds its values as JSON text.
pub(crate) fn decode(mut text: String, reading: Reading) -> RawBatches {
    if let Some(line_end) = &reading.options.line_end {
        text = text.replace(line_end, "\n");
    }
    let mut records = Records {
        text,
        offset: 0,
        line: 1,
        in_array: false,
        reading,
    };
    Box::new(std::iter::from_fn(move || {
        Some(records.batch()).filter(|batch| !matches!(batch, Ok(raw) if raw.lines.is_empty()))
    }))
}

#[derive(Default)]
struct Batch {
    columns: IndexMap<String, StringBuilder>,
    lines: Vec<u64>,
    sources: Vec<(String, bool)>,
}

impl Batch {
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

    fn finish(self) -> Raw {
        let rows = self.lines.len();
        let finish = |(key, mut column): (String, StringBuilder)| {
            column.append_nulls(rows - column.len());
            (key, Arc::new(column.finish()) as ArrayRef)
        };
        Raw {
            columns: self.columns.into_iter().map(finish).collect(),
            lines: self.lines,
            sources: self.sources,
        }
    }
}

fn first_line(text: &str) -> &str {
    text.split('\n').next().unwrap_or_default().trim_end()
}

impl Records {
    fn rest(&self) -> &str {
        &self.text[self.offset..]
    }

    fn skip(&mut self, bytes: usize) {
        self.line += self.rest()[..bytes].matches('\n').count() as u64;
        self.offset += bytes;
    }

    /// Moves to the start of the next record, and says whether there is one.
    fn seek(&mut self) -> Result<bool> {
        loop {
            let after_space = self.reading.options.json.liberties.skip_space(self.rest());
            self.skip(self.rest().len() - after_space.len());
            match (self.rest().bytes().next(), self.in_array) {
                (None, true) => {
                    return Err(self
                        .reading
                        .error(self.line, "the file ends inside an array"));
                }
                (None, false) => return Ok(false),
                (Some(b'['), false) if self.opens_array() => self.in_array = true,
                (Some(b']'), true) => self.in_array = false,
                (Some(b','), _) => {}
                _ => return Ok(true),
            }
            self.skip(1);
        }
    }

    /// Whether the bracket ahead starts an array of objects, and not a stray line such as `[INFO] started`.
    fn opens_array(&self) -> bool {
        let options = &self.reading.options;
        let line = first_line(self.rest());
        let may_go_on = options.multi_line != Some(false)
            && (line == "[" || self.text[..self.offset].trim_end().is_empty());
        options
            .json
            .liberties
            .skip_space(&self.rest()[1..])
            .starts_with(['{', ']'])
            && (may_go_on || line.ends_with(']'))
    }

    /// Puts the members of the object ahead, and gives its length. None if there is no object.
    fn read_object(&self, batch: &mut Batch) -> Option<usize> {
        let options = &self.reading.options;
        let text = if options.multi_line == Some(false) && !self.in_array {
            first_line(self.rest())
        } else {
            self.rest()
        };
        let mut objects = serde_json::Deserializer::from_str(text).into_iter::<Object>();
        if let Some(Ok(object)) = objects.next() {
            batch.put_all(object);
            return Some(objects.byte_offset());
        }
        let strict = options.json.liberties.first_value(text)?;
        batch.put_all(json::object(&strict.json)?);
        Some(strict.length)
    }

    /// Deals with a line that is no object, and says whether it is kept.
    fn read_corrupt(&self, line: &str, batch: &mut Batch) -> Result<bool> {
        let options = &self.reading.options;
        let cause = serde_json::from_str::<IndexMap<String, IgnoredAny>>(line)
            .err()
            .map(|error| error.to_string());
        let cause = cause
            .as_deref()
            .and_then(|cause| cause.split(" at line").next())
            .unwrap_or_default();
        let problem = self
            .reading
            .error(self.line, format!("this is not a JSON object: {cause}"));
        // Spark infers a column for such lines.
        let has_column = options.reader == Reader::Spark && options.schema.is_none();
        if has_column && options.malformed.is_none_or(|mode| mode == Malformed::Keep) {
            self.reading.warn_once(
                "",
                problem.help(format!("such lines are kept in `{}`", options.corrupt_name)),
            );
            batch.put(options.corrupt_name.clone(), &json::quoted(line));
            return Ok(true);
        }
        let keeps = self
            .reading
            .malformed("", problem, options.rescued_column.is_none())?;
        if keeps {
            batch.put(format!("{SURPLUS}text"), &json::quoted(line));
        }
        Ok(keeps)
    }

    fn batch(&mut self) -> Result<Raw> {
        let mut batch = Batch::default();
        let start = self.offset;
        while batch.lines.len() < BATCH_ROWS
            && (batch.lines.is_empty() || self.offset - start < BATCH_BYTES)
            && self.seek()?
        {
            let length = self.read_object(&mut batch);
            let is_corrupt = length.is_none();
            let text =
                length.map_or_else(|| first_line(self.rest()), |length| &self.rest()[..length]);
            self.reading.check_row_size(self.line, text.len())?;
            if batch.columns.len() > MAX_COLUMNS {
                return Err(self.reading.error(
                    self.line,
                    format!("the objects have more than {MAX_COLUMNS} different keys"),
                ));
            }
            let options = &self.reading.options;
            if options.multi_line.is_none()
                && (text.contains('\n') || (self.in_array && self.is_below_bracket()))
            {
                self.reading.found(
                    "Records",
                    "its JSON spans several lines",
                    Some("multiLine => true"),
                );
            }
            if !is_corrupt || self.read_corrupt(text, &mut batch)? {
                batch.sources.extend(
                    options
                        .corrupt_column
                        .is_some()
                        .then(|| (text.to_owned(), is_corrupt)),
                );
                batch.lines.push(self.line);
            }
            // A broken record takes the rest of its line, and with that may take the end of its array.
            let ends_array = is_corrupt && text.ends_with("}]");
            self.skip(text.len());
            self.in_array &= !ends_array;
        }
        Ok(batch.finish())
    }

    /// Whether the record ahead starts its line, and so is not on that of its array's bracket.
    fn is_below_bracket(&self) -> bool {
        self.text[..self.offset]
            .trim_end_matches([' ', '\t', ','])
            .ends_with('\n')
    }
}
