//! Places in the user's files.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

/// Text as the user's editor shows it: a file, or one cell of an `.ipynb` file.
#[derive(Debug)]
pub struct Document {
    pub path: String,
    pub cell: Option<usize>,
    pub text: String,
}

impl Document {
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self {
            path: path.into(),
            cell: None,
            text: text.into(),
        })
    }

    pub fn title(&self) -> String {
        match self.cell {
            Some(cell) => format!("{} (cell {cell})", self.path),
            None => self.path.clone(),
        }
    }
}

/// Text put together from parts of a document, which remembers where each part came from.
///
/// Notebook markers are cut out and `${parameters}` filled in before the parser sees any SQL,
/// yet an error must point into what the user wrote.
#[derive(Debug)]
pub struct Fragment {
    document: Arc<Document>,
    text: String,
    /// Where each part starts in `text`, and the bytes of the document that it stands for.
    parts: Vec<(usize, Range<usize>)>,
    /// The text is SQL that stands for Python code.
    pub generated: bool,
}

impl Fragment {
    pub fn new(document: Arc<Document>) -> Self {
        Self {
            document,
            text: String::new(),
            parts: Vec::new(),
            generated: false,
        }
    }

    pub fn push(&mut self, text: &str, origin: Range<usize>) {
        self.parts.push((self.text.len(), origin));
        self.text.push_str(text);
    }

    /// Appends the text of `span`, which may itself be made of several parts.
    pub(crate) fn push_span(&mut self, span: &Span) {
        let from = &span.fragment;
        let later = &from.parts[from
            .parts
            .partition_point(|(start, _)| *start <= span.range.start)..];
        let cuts = later
            .iter()
            .map(|(start, _)| *start)
            .take_while(|start| *start < span.range.end);
        let mut start = span.range.start;
        for end in cuts.chain([span.range.end]) {
            self.push(&from.text[start..end], from.origin(start..end));
            start = end;
        }
    }

    pub fn finish(self) -> Span {
        Span {
            range: 0..self.text.len(),
            fragment: Arc::new(self),
        }
    }

    fn origin(&self, range: Range<usize>) -> Range<usize> {
        let start = self.map(
            range.start,
            self.parts.partition_point(|(at, _)| *at <= range.start),
            |part| part.start,
        );
        let end = self.map(
            range.end,
            self.parts.partition_point(|(at, _)| *at < range.end),
            |part| part.end,
        );
        start..end.max(start)
    }

    /// Maps an offset in the last of the first `parts` parts. A replaced part maps to its `edge`.
    fn map(&self, offset: usize, parts: usize, edge: fn(&Range<usize>) -> usize) -> usize {
        let Some((start, origin)) = self.parts[..parts].last() else {
            return 0;
        };
        let end = self
            .parts
            .get(parts)
            .map_or(self.text.len(), |(next, _)| *next);
        if origin.len() == end - start {
            origin.start + offset - start
        } else {
            edge(origin)
        }
    }
}

/// A stretch of text that knows its place in a [`Document`].
#[derive(Clone)]
pub struct Span {
    fragment: Arc<Fragment>,
    range: Range<usize>,
}

/// Lines and columns count from 1. Columns count UTF-16 code units, as editors do.
#[derive(Debug, Clone, Serialize)]
pub struct Position {
    pub path: String,
    pub cell: Option<usize>,
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    pub end_column: usize,
}

impl Span {
    pub fn whole(document: Arc<Document>) -> Self {
        let mut fragment = Fragment::new(document.clone());
        fragment.push(&document.text, 0..document.text.len());
        fragment.finish()
    }

    pub fn text(&self) -> &str {
        &self.fragment.text[self.range.clone()]
    }

    pub fn document(&self) -> &Arc<Document> {
        &self.fragment.document
    }

    pub fn is_generated(&self) -> bool {
        self.fragment.generated
    }

    /// The part at `range` of this span's text.
    pub fn slice(&self, range: Range<usize>) -> Self {
        let start = self.range.start;
        Self {
            fragment: self.fragment.clone(),
            range: start + range.start..start + range.end,
        }
    }

    /// From the start of this span to the end of a later one in the same statement.
    pub fn to(&self, last: &Self) -> Self {
        Self {
            fragment: self.fragment.clone(),
            range: self.range.start..last.range.end.max(self.range.start),
        }
    }

    /// Where this span lies in the text of one that holds it.
    pub fn range_in(&self, outer: &Self) -> Range<usize> {
        self.range.start - outer.range.start..self.range.end - outer.range.start
    }

    /// Each `${parameter}` that was filled in: its key, and the range of its value in this span's text.
    pub fn parameters(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        let Fragment {
            document,
            text,
            parts,
            generated,
        } = &*self.fragment;
        let ends = parts
            .iter()
            .skip(1)
            .map(|(next, _)| *next)
            .chain([text.len()]);
        parts
            .iter()
            .zip(ends)
            .filter_map(move |((start, origin), end)| {
                let key = document
                    .text
                    .get(origin.clone())?
                    .strip_prefix("${")?
                    .strip_suffix('}')?;
                let is_inside = !generated && self.range.start <= *start && end <= self.range.end;
                is_inside.then(|| (key, start - self.range.start..end - self.range.start))
            })
    }

    /// The bytes of the document that this span stands for.
    pub fn origin(&self) -> Range<usize> {
        let text = &self.document().text;
        let origin = self.fragment.origin(self.range.clone());
        text.floor_char_boundary(origin.start)..text.ceil_char_boundary(origin.end)
    }

    /// The line that holds this span, as it would read with `replacement` in its place.
    pub fn line_with(&self, replacement: &str) -> String {
        let (text, origin) = (&self.document().text, self.origin());
        let before = text[..origin.start].rsplit('\n').next().unwrap_or_default();
        let after = text[origin.end..].lines().next().unwrap_or_default();
        format!("{}{replacement}{after}", before.trim_start())
    }

    pub fn position(&self) -> Position {
        let document = self.document();
        let locate = |offset: usize| {
            let before = &document.text[..offset];
            let line = before.rsplit('\n').next().unwrap_or_default();
            (
                before.matches('\n').count() + 1,
                line.encode_utf16().count() + 1,
            )
        };
        let origin = self.origin();
        let ((line, column), (end_line, end_column)) = (locate(origin.start), locate(origin.end));
        Position {
            path: document.path.clone(),
            cell: document.cell,
            line,
            column,
            end_line,
            end_column,
        }
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.fragment, &other.fragment) && self.range == other.range
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.document().title(), self.position().line)
    }
}
