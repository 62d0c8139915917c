//! Places in the user's files.
//!
//! A [`Span`] is a stretch of a [`Fragment`], the text that the parser sees. The fragment maps it
//! back to the [`Document`] that the user wrote.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;
use ts_rs::TS;

/// Text as the user's editor shows it: a file, or one cell of an `.ipynb` file.
#[derive(Debug)]
pub struct Document {
    pub path: String,
    /// The number of the cell, counted from 1.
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

    /// The name that messages give the document.
    pub fn title(&self) -> String {
        match self.cell {
            Some(cell) => format!("{} (cell {cell})", self.path),
            None => self.path.clone(),
        }
    }
}

/// Text put together from pieces of a document, which remembers where each piece came from.
///
/// Notebook markers are cut out and `${parameters}` filled in before the parser sees any SQL,
/// yet an error must point into what the user wrote.
#[derive(Debug)]
pub struct Fragment {
    document: Arc<Document>,
    text: String,
    /// The pieces of `text`, in order and without gaps.
    pieces: Vec<FragmentPiece>,
    /// Whether the text is SQL that stands for Python code.
    pub generated: bool,
}

/// A stretch of a fragment's text that comes from one place. It ends where the next one starts.
#[derive(Debug)]
struct FragmentPiece {
    /// Where it starts in the fragment's text.
    start: usize,
    /// The bytes of the document that it stands for.
    origin: Range<usize>,
}

impl Fragment {
    pub fn new(document: Arc<Document>) -> Self {
        Self {
            document,
            text: String::new(),
            pieces: Vec::new(),
            generated: false,
        }
    }

    /// Appends text that stands for the bytes at `origin` of the document.
    pub fn push(&mut self, text: &str, origin: Range<usize>) {
        let start = self.text.len();
        self.pieces.push(FragmentPiece { start, origin });
        self.text.push_str(text);
    }

    /// Appends the text of `span`, which may itself be made of several pieces.
    pub(crate) fn push_span(&mut self, span: &Span) {
        let source = &span.fragment;
        let later_pieces = &source.pieces[source.pieces_up_to(span.range.start)..];
        let cuts = later_pieces
            .iter()
            .map(|piece| piece.start)
            .take_while(|start| *start < span.range.end);
        let mut start = span.range.start;
        for end in cuts.chain([span.range.end]) {
            self.push(&source.text[start..end], source.origin(start..end));
            start = end;
        }
    }

    /// The span of the whole text.
    pub fn finish(self) -> Span {
        Span {
            range: 0..self.text.len(),
            fragment: Arc::new(self),
        }
    }

    /// How many pieces start at or before `offset`.
    fn pieces_up_to(&self, offset: usize) -> usize {
        self.pieces.partition_point(|piece| piece.start <= offset)
    }

    /// How many pieces start before `offset`.
    fn pieces_before(&self, offset: usize) -> usize {
        self.pieces.partition_point(|piece| piece.start < offset)
    }

    fn end_of_piece(&self, index: usize) -> usize {
        match self.pieces.get(index + 1) {
            Some(next) => next.start,
            None => self.text.len(),
        }
    }

    /// The bytes of the document that a range of the text stands for.
    fn origin(&self, Range { start, end }: Range<usize>) -> Range<usize> {
        let start = self.map_offset(start, self.pieces_up_to(start), |origin| origin.start);
        let end = self.map_offset(end, self.pieces_before(end), |origin| origin.end);
        start..end.max(start)
    }

    /// Maps an offset in the last of the first `count` pieces to the document. In a piece whose
    /// text was replaced, every offset maps to an `edge` of its origin.
    fn map_offset(&self, offset: usize, count: usize, edge: fn(&Range<usize>) -> usize) -> usize {
        let Some(index) = count.checked_sub(1) else {
            return 0;
        };
        let FragmentPiece { start, origin } = &self.pieces[index];
        if origin.len() == self.end_of_piece(index) - start {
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

/// A span's place for an editor. Lines and columns count from 1, and columns count UTF-16 code
/// units, as editors do.
#[derive(Debug, Clone, Serialize, TS)]
pub struct Position {
    pub path: String,
    /// In an `.ipynb` file, lines count from the top of this cell.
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

    /// Whether the text is SQL that stands for Python code.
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

    /// The span from the start of this one to the end of a later one in the same statement.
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

    /// Each `${parameter}` that was filled in: its key, and where its value is in this span's text.
    pub fn parameters(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        (0..self.fragment.pieces.len()).filter_map(|index| self.parameter_in_piece(index))
    }

    fn parameter_in_piece(&self, index: usize) -> Option<(&str, Range<usize>)> {
        let FragmentPiece { start, origin } = &self.fragment.pieces[index];
        let end = self.fragment.end_of_piece(index);
        let is_inside = self.range.start <= *start && end <= self.range.end;
        if self.is_generated() || !is_inside {
            return None;
        }
        let written = self.document().text.get(origin.clone())?;
        let key = written.strip_prefix("${")?.strip_suffix('}')?;
        Some((key, start - self.range.start..end - self.range.start))
    }

    /// The bytes of the document that this span stands for.
    pub fn origin(&self) -> Range<usize> {
        let text = &self.document().text;
        let origin = self.fragment.origin(self.range.clone());
        text.floor_char_boundary(origin.start)..text.ceil_char_boundary(origin.end)
    }

    /// The line that holds this span, as it would read with `replacement` in its place.
    pub fn line_with(&self, replacement: &str) -> String {
        let text = &self.document().text;
        let origin = self.origin();
        let before = text[..origin.start].rsplit('\n').next().unwrap_or_default();
        let after = text[origin.end..].lines().next().unwrap_or_default();
        format!("{}{replacement}{after}", before.trim_start())
    }

    pub fn position(&self) -> Position {
        let document = self.document();
        let origin = self.origin();
        let (line, column) = line_and_column(&document.text, origin.start);
        let (end_line, end_column) = line_and_column(&document.text, origin.end);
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

fn line_and_column(text: &str, offset: usize) -> (usize, usize) {
    let before = &text[..offset];
    let start_of_line = before.rsplit('\n').next().unwrap_or_default();
    let line = before.matches('\n').count() + 1;
    let column = start_of_line.encode_utf16().count() + 1;
    (line, column)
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
