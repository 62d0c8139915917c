//! From Python's lines and columns to spans of the user's files, and back.

use std::collections::HashMap;
use std::ops::Range;

use lakeloom_sql::diagnostic::Error;
use lakeloom_sql::diagnostic::span::{Document, Fragment, Span};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::messages::{CodeRange, Problem};
use crate::location::Location;
use crate::project::code;

/// The lines of all code that Python has been given or has pointed at.
#[derive(Default)]
pub(super) struct Places {
    /// The span of each line, by its document and its number.
    lines: Mutex<HashMap<DocumentKey, HashMap<usize, Span>>>,
}

/// What tells one document from another.
#[derive(PartialEq, Eq, Hash)]
struct DocumentKey {
    path: String,
    /// The cell's number in an `.ipynb` file.
    cell: Option<usize>,
}

impl DocumentKey {
    fn of(document: &Document) -> Self {
        Self {
            path: document.path.clone(),
            cell: document.cell,
        }
    }

    fn of_place(place: &CodeRange) -> Self {
        Self {
            path: place.path.clone(),
            cell: place.cell,
        }
    }
}

impl Places {
    /// Remembers a cell, and gives it as an order has it.
    pub(super) fn add(&self, code: &Span) -> Value {
        let document = code.document();
        let first_line = code.position().line;
        let mut all = self.lines.lock();
        let lines = all.entry(DocumentKey::of(document)).or_default();
        let mut start = 0;
        for (number, line) in (first_line..).zip(code.text().split('\n')) {
            let end = start + line.len();
            lines.insert(number, code.slice(start..end));
            start = end + 1;
        }
        json!({
            "path": document.path,
            "cell": document.cell,
            "line": first_line,
            "code": code.text(),
        })
    }

    /// Reads the modules that these places lie in, if Python has imported them by itself.
    pub(super) async fn load<'a>(
        &self,
        project: &Location,
        places: impl IntoIterator<Item = &'a CodeRange>,
    ) {
        for place in places {
            let key = DocumentKey::of_place(place);
            let is_known = self.lines.lock().contains_key(&key);
            if !is_known && let Ok(module) = code::read_document(project, &place.path).await {
                self.add(&Span::whole(module));
            }
        }
    }

    /// The span of a place, if its code is known. A whole line is taken without its indentation.
    pub(super) fn find(&self, place: &CodeRange) -> Option<Span> {
        let all = self.lines.lock();
        let lines = all.get(&DocumentKey::of_place(place))?;
        let first = lines.get(&place.line)?;
        let last = place.end_line.and_then(|number| lines.get(&number));
        let last = last.unwrap_or(first);

        let indent = first.text().len() - first.text().trim_start().len();
        let start = place.column.unwrap_or(indent);
        let start = first.text().floor_char_boundary(start);
        let end = place.end_column.unwrap_or(last.text().trim_end().len());
        let end = last.text().floor_char_boundary(end);
        Some(first.slice(start..start).to(&last.slice(end..end)))
    }

    /// A place that [`Self::find`] turns back into this span, or into its first line.
    pub(super) fn of(&self, span: &Span) -> Value {
        let document = span.document();
        let origin = span.origin();
        let number = span.position().line;
        let mut all = self.lines.lock();
        let lines = all.entry(DocumentKey::of(document)).or_default();
        let line = lines.entry(number).or_insert_with(|| {
            let bytes = line_around(&document.text, origin.start);
            Span::whole(document.clone()).slice(bytes)
        });
        let line_start = line.origin().start;
        json!({
            "path": document.path,
            "cell": document.cell,
            "line": number,
            "end_line": number,
            "column": origin.start.saturating_sub(line_start),
            "end_column": origin.end.saturating_sub(line_start),
        })
    }

    /// Python's problem as an error. A place whose code is not known becomes a line of help.
    pub(super) fn error(&self, problem: Problem) -> Error {
        let mut error = problem.kind.error(problem.message);
        error.help = problem.help;
        error.remedies = problem.remedies;
        if let Some(place) = problem.place {
            error.span = self.find(&place);
            if error.span.is_none() {
                error.help.push(format!("at {}:{}", place.path, place.line));
            }
        }
        for (place, label) in problem.related {
            if let Some(span) = self.find(&place) {
                error.related.push((span, label));
            }
        }
        error
    }
}

/// The bytes of the line that has this `offset`, without its line end.
fn line_around(text: &str, offset: usize) -> Range<usize> {
    let start = match text[..offset].rfind('\n') {
        Some(line_feed) => line_feed + 1,
        None => 0,
    };
    let line = text[start..].lines().next().unwrap_or_default();
    start..start + line.len()
}

/// SQL whose errors point at the Python code for each part. A part without a place shares that of
/// the one before it.
pub(super) fn generated_sql(parts: &[(&str, Option<Span>)]) -> Span {
    let Some(first) = parts.iter().find_map(|(_, place)| place.as_ref()) else {
        let text: String = parts.iter().map(|(text, _)| *text).collect();
        return Span::whole(Document::new("sql", text));
    };
    let mut fragment = Fragment::new(first.document().clone());
    fragment.generated = true;
    let mut origin = first.origin();
    for (text, place) in parts {
        if let Some(place) = place
            && place.document().title() == first.document().title()
        {
            origin = place.origin();
        }
        fragment.push(text, origin.clone());
    }
    fragment.finish()
}
