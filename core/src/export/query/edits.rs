//! Changes to a piece of SQL, gathered first and applied together, so that no position moves.

use std::ops::Range;

use lakeloom_sql::diagnostic::span::Span;

use crate::export::text::escape_parameters;

/// The changes to one piece of SQL.
pub(super) struct Edits<'a> {
    source: &'a Span,
    list: Vec<Edit>,
}

/// New text for a range of the source. An empty range makes it an insertion.
#[derive(PartialEq)]
struct Edit {
    range: Range<usize>,
    text: String,
}

impl<'a> Edits<'a> {
    pub(super) fn of(source: &'a Span) -> Self {
        let list = Vec::new();
        Self { source, list }
    }

    pub(super) fn source(&self) -> &'a Span {
        self.source
    }

    /// Where a part of the source is in its text.
    pub(super) fn range_of(&self, part: &Span) -> Range<usize> {
        part.range_in(self.source)
    }

    pub(super) fn replace(&mut self, part: &Span, text: impl Into<String>) {
        self.replace_range(self.range_of(part), text);
    }

    pub(super) fn replace_range(&mut self, range: Range<usize>, text: impl Into<String>) {
        let text = text.into();
        self.list.push(Edit { range, text });
    }

    pub(super) fn insert_after(&mut self, part: &Span, text: impl Into<String>) {
        let end = self.range_of(part).end;
        self.replace_range(end..end, text);
    }

    /// Whether any edit so far reaches into a range.
    pub(super) fn overlap(&self, range: &Range<usize>) -> bool {
        let overlaps = |edit: &Edit| edit.range.start < range.end && range.start < edit.range.end;
        self.list.iter().any(overlaps)
    }

    /// The edited text. An edit that starts inside an earlier one is dropped.
    pub(super) fn apply(mut self) -> String {
        self.list
            .sort_by_key(|edit| (edit.range.start, edit.range.end));
        // ROLLUP and CUBE repeat their keys in the tree.
        self.list.dedup();
        let source = self.source.text();
        let mut edited = String::new();
        let mut copied = 0;
        for Edit { range, text } in self.list {
            if range.start >= copied {
                edited += &escape_parameters(&source[copied..range.start]);
                edited += &text;
                copied = range.end;
            }
        }
        edited + &escape_parameters(&source[copied..])
    }
}
