//! From Python's lines and columns to spans of the user's files.

use std::collections::HashMap;

use lakeloom_sql::diagnostic::Error;
use lakeloom_sql::diagnostic::span::{Document, Fragment, Span};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::messages::{Place, Problem};
use crate::location::Location;
use crate::project::code;

/// A file's path, and the cell's number in an `.ipynb` file.
type Source = (String, Option<usize>);

/// The lines of all code that Python has been given or has pointed at.
#[derive(Default)]
pub(super) struct Places(Mutex<HashMap<Source, HashMap<usize, Span>>>);

impl Places {
    /// Remembers a cell, and gives it as an order has it.
    pub(super) fn add(&self, code: &Span) -> Value {
        let (document, first, mut end) = (code.document(), code.position().line, 0);
        let lines = code.text().split('\n').map(|line| {
            end += line.len() + 1;
            code.slice(end - line.len() - 1..end - 1)
        });
        self.0
            .lock()
            .entry((document.path.clone(), document.cell))
            .or_default()
            .extend((first..).zip(lines));
        json!({"path": document.path, "cell": document.cell, "line": first, "code": code.text()})
    }

    /// Reads the modules that Python has imported by itself.
    pub(super) async fn load<'a>(
        &self,
        project: &Location,
        places: impl IntoIterator<Item = &'a Place>,
    ) {
        for place in places {
            let is_known = self
                .0
                .lock()
                .contains_key(&(place.path.clone(), place.cell));
            if !is_known && let Ok(module) = code::read_document(project, &place.path).await {
                self.add(&Span::whole(module));
            }
        }
    }

    pub(super) fn find(&self, place: &Place) -> Option<Span> {
        let all = self.0.lock();
        let lines = all.get(&(place.path.clone(), place.cell))?;
        let first = lines.get(&place.line)?;
        let last = place
            .end_line
            .and_then(|line| lines.get(&line))
            .unwrap_or(first);
        let indent = first.text().len() - first.text().trim_start().len();
        let start = first
            .text()
            .floor_char_boundary(place.column.unwrap_or(indent));
        let end = last
            .text()
            .floor_char_boundary(place.end_column.unwrap_or(last.text().trim_end().len()));
        Some(first.slice(start..start).to(&last.slice(end..end)))
    }

    /// A place that `find` turns back into this span, or into its first line.
    pub(super) fn of(&self, span: &Span) -> Value {
        let (document, origin, number) = (span.document(), span.origin(), span.position().line);
        let start = document.text[..origin.start]
            .rfind('\n')
            .map_or(0, |at| at + 1);
        let end = start
            + document.text[start..]
                .lines()
                .next()
                .unwrap_or_default()
                .len();
        let mut all = self.0.lock();
        let lines = all
            .entry((document.path.clone(), document.cell))
            .or_default();
        let line = lines
            .entry(number)
            .or_insert_with(|| Span::whole(document.clone()).slice(start..end))
            .origin();
        json!({
            "path": document.path, "cell": document.cell, "line": number, "end_line": number,
            "column": origin.start.saturating_sub(line.start), "end_column": origin.end.saturating_sub(line.start),
        })
    }

    pub(super) fn error(&self, problem: Problem) -> Error {
        let mut error = problem.kind.error(problem.message);
        error.help = problem.help;
        error.remedies = problem.remedies;
        error.span = problem.place.as_ref().and_then(|place| self.find(place));
        if let (Some(place), None) = (problem.place, &error.span) {
            error.help.push(format!("at {}:{}", place.path, place.line));
        }
        error.related = problem
            .related
            .into_iter()
            .filter_map(|(place, label)| Some((self.find(&place)?, label)))
            .collect();
        error
    }
}

/// SQL whose errors point at the Python code for each part. A part without a place shares the one before it.
pub(super) fn generated(parts: &[(&str, Option<Span>)]) -> Span {
    let Some(first) = parts.iter().find_map(|(_, place)| place.as_ref()) else {
        return Span::whole(Document::new(
            "sql",
            parts.iter().map(|(text, _)| *text).collect::<String>(),
        ));
    };
    let (mut fragment, mut origin) = (Fragment::new(first.document().clone()), first.origin());
    fragment.generated = true;
    for (text, place) in parts {
        let here = place
            .as_ref()
            .filter(|place| place.document().title() == first.document().title());
        origin = here.map_or(origin, Span::origin);
        fragment.push(text, origin.clone());
    }
    fragment.finish()
}
