//! Splits a row of CSV into its fields, by Spark's rules.
//!
//! Libraries drop each backslash in a quoted value, and let a stray quote swallow the rows below
//! it. Spark does neither.

use std::borrow::Cow;

use memchr::memchr3_iter;

/// The characters and rules by which a CSV file is split.
#[derive(Debug, Clone, PartialEq)]
pub struct Syntax {
    /// The text between fields, which is never empty.
    pub separator: String,
    pub quote: Option<char>,
    /// The character before a quote that belongs to the value. Spreadsheets use a second quote.
    pub escape: Option<char>,
    /// The character before an `escape` that belongs to the value. By default, a second `escape`.
    pub escape_of_escape: Option<char>,
    /// The character that starts a line that is no row.
    pub comment: Option<char>,
    /// The text that ends a line, which is never empty. By default that is LF, CRLF or CR.
    pub line_end: Option<String>,
    /// Whether spaces before a field are dropped.
    pub trims_start: bool,
    /// Whether spaces after a field without quotes are dropped.
    pub trims_end: bool,
    pub stray_quotes: StrayQuotes,
}

/// What becomes of a quoted value with a quote that is not escaped and does not end it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StrayQuotes {
    /// The value keeps its quotes, and ends at the next separator.
    StopAtSeparator,
    /// The quote is part of the value.
    StopAtClosingQuote,
    /// The separators before the quote count after all.
    BackToSeparator,
    /// The value is empty, and ends at the next separator.
    SkipValue,
    /// The row is split as for `StopAtSeparator`, and its reader refuses it for the flaw.
    Fail,
}

/// How far a quoted value may go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// To the end of its line.
    Line,
    /// Over line breaks, for as long as the row has no flaw and at most so many fields.
    WellFormed { max_fields: usize },
    /// To the end of the text.
    File,
}

/// A mistake in the quotes of a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    UnclosedQuote,
    StrayQuote,
}

/// One value of a row, without its quotes and escapes.
#[derive(Debug, Default)]
pub struct CsvField<'a> {
    pub text: Cow<'a, str>,
    pub is_quoted: bool,
}

impl<'a> CsvField<'a> {
    fn unquoted(text: impl Into<Cow<'a, str>>) -> Self {
        Self {
            text: text.into(),
            is_quoted: false,
        }
    }
}

/// One row, which may take several lines.
#[derive(Debug, Default)]
pub struct Row<'a> {
    /// Its values. A comment has none.
    pub fields: Vec<CsvField<'a>>,
    /// The row as it is written, without its line end.
    pub source: &'a str,
    /// Its length in bytes, with its line end.
    pub length: usize,
    pub flaw: Option<Flaw>,
    /// Where its last line starts. Zero unless a value has a line break.
    pub last_line: usize,
    /// Whether a quoted value has the escape character where that escapes nothing.
    pub has_idle_escape: bool,
}

impl Default for Syntax {
    fn default() -> Self {
        Self {
            separator: ",".into(),
            quote: Some('"'),
            escape: Some('\\'),
            escape_of_escape: None,
            comment: None,
            line_end: None,
            trims_start: false,
            trims_end: false,
            stray_quotes: StrayQuotes::StopAtSeparator,
        }
    }
}

impl Syntax {
    /// The row at the start of `text`.
    pub fn row<'a>(&self, text: &'a str, reach: Reach) -> Row<'a> {
        let mut scanner = Scanner {
            syntax: self,
            text,
            reach,
            at: 0,
            row: Row::default(),
        };
        if self.comment.is_some_and(|mark| text.starts_with(mark)) {
            scanner.at = self.line_length(text);
        } else {
            scanner.fields();
        }
        let (source, rest) = text.split_at(scanner.at);
        Row {
            source,
            length: source.len() + self.line_end_at(rest).unwrap_or(0),
            ..scanner.row
        }
    }

    /// The length of the first line of `text`, without its line end.
    fn line_length(&self, text: &str) -> usize {
        let mut positions = text.char_indices().map(|(at, _)| at);
        let end = positions.find(|at| self.line_end_at(&text[*at..]).is_some());
        end.unwrap_or(text.len())
    }

    /// The length of the line end that `text` starts with.
    fn line_end_at(&self, text: &str) -> Option<usize> {
        match (&self.line_end, text.as_bytes()) {
            (Some(end), _) => text.starts_with(end).then_some(end.len()),
            (None, [b'\r', b'\n', ..]) => Some(2),
            (None, [b'\r' | b'\n', ..]) => Some(1),
            (None, _) => None,
        }
    }

    fn is_field_end(&self, rest: &str) -> bool {
        rest.is_empty() || rest.starts_with(&self.separator) || self.line_end_at(rest).is_some()
    }

    /// The length of a field in which quotes mean nothing.
    fn bare_length(&self, text: &str) -> usize {
        let first_byte = |mark: &str| mark.bytes().next().unwrap_or_default();
        let separator = first_byte(&self.separator);
        let [line_end, other_line_end] = match &self.line_end {
            Some(end) => [first_byte(end); 2],
            None => *b"\n\r",
        };
        let mut candidates = memchr3_iter(separator, line_end, other_line_end, text.as_bytes());
        let end = candidates.find(|at| self.is_field_end(&text[*at..]));
        end.unwrap_or(text.len())
    }

    /// How many spaces and tabs `text` starts with, before any end of the field.
    fn spaces(&self, text: &str) -> usize {
        let is_space =
            |(at, byte): &(usize, u8)| b" \t".contains(byte) && !self.is_field_end(&text[*at..]);
        text.bytes().enumerate().take_while(is_space).count()
    }
}

/// A cursor that reads the fields of one row.
struct Scanner<'s, 'a> {
    syntax: &'s Syntax,
    text: &'a str,
    reach: Reach,
    /// How many bytes of `text` it has passed.
    at: usize,
    row: Row<'a>,
}

impl<'a> Scanner<'_, 'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// Reads fields up to the end of the row.
    fn fields(&mut self) {
        loop {
            if self.syntax.trims_start {
                self.at += self.syntax.spaces(self.rest());
            }
            let field = match self.syntax.quote {
                Some(quote) if self.rest().starts_with(quote) => self.quoted(quote),
                _ => CsvField::unquoted(self.bare()),
            };
            self.row.fields.push(field);
            if self.gives_up() || !self.rest().starts_with(&self.syntax.separator) {
                return;
            }
            self.at += self.syntax.separator.len();
        }
    }

    /// Whether a row that must be well formed has turned out not to be. Too many fields after a
    /// line break show that a quote was left open.
    fn gives_up(&mut self) -> bool {
        let Reach::WellFormed { max_fields } = self.reach else {
            return false;
        };
        if self.row.last_line > 0 && self.row.fields.len() > max_fields {
            self.row.flaw = Some(Flaw::UnclosedQuote);
        }
        self.row.flaw.is_some()
    }

    /// Reads up to the end of the field, with no regard for quotes.
    fn bare(&mut self) -> &'a str {
        let text = self.take(self.syntax.bare_length(self.rest()));
        if self.syntax.trims_end {
            text.trim_end()
        } else {
            text
        }
    }

    /// Reads a field that starts with a quote.
    fn quoted(&mut self, quote: char) -> CsvField<'a> {
        let syntax = self.syntax;
        let escape = syntax.escape.unwrap_or(quote);
        let escape_of_escape = syntax.escape_of_escape.unwrap_or(escape);
        let line_mark = syntax.line_end.as_ref().and_then(|end| end.chars().next());
        let line_mark = line_mark.unwrap_or('\n');
        let marks = [quote, escape, escape_of_escape, line_mark, '\r'];
        let escapes = |mark: char, next: char| {
            (mark == escape && next == quote)
                || (mark == escape_of_escape && (next == escape || next == mark))
        };
        let mut text = Cow::Borrowed("");
        self.at += quote.len_utf8();
        loop {
            let plain_length = self.rest().find(marks).unwrap_or(self.rest().len());
            text += self.take(plain_length);
            let line_end = syntax.line_end_at(self.rest());
            let is_out_of_reach = line_end.is_some() && self.reach == Reach::Line;
            let mut ahead = self.rest().chars();
            let mark = match ahead.next() {
                Some(mark) if !is_out_of_reach => mark,
                _ => {
                    self.row.flaw = Some(Flaw::UnclosedQuote);
                    break;
                }
            };
            if let Some(length) = line_end {
                text += self.take(length);
                self.row.last_line = self.at;
            } else if syntax.escape.is_some()
                && let Some(escaped) = ahead.next()
                && escapes(mark, escaped)
            {
                self.at += mark.len_utf8();
                text += self.take(escaped.len_utf8());
            } else if mark != quote {
                self.row.has_idle_escape |= mark == escape;
                text += self.take(mark.len_utf8());
            } else if self.closes(quote) {
                break;
            } else if let Some(field) = self.stray(quote, &mut text) {
                return field;
            }
        }
        CsvField {
            text,
            is_quoted: true,
        }
    }

    /// Passes so many bytes, and gives them.
    fn take(&mut self, length: usize) -> &'a str {
        let taken = &self.rest()[..length];
        self.at += length;
        taken
    }

    /// Passes the quote ahead, if it ends its field.
    fn closes(&mut self, quote: char) -> bool {
        let after = self.at + quote.len_utf8();
        let end = after + self.syntax.spaces(&self.text[after..]);
        let closes = self.syntax.is_field_end(&self.text[end..]);
        if closes {
            self.at = end;
        }
        closes
    }

    /// Passes the stray quote ahead. Gives the field if that ends it.
    fn stray(&mut self, quote: char, text: &mut Cow<'a, str>) -> Option<CsvField<'a>> {
        self.row.flaw = Some(Flaw::StrayQuote);
        if let Reach::WellFormed { .. } = self.reach {
            return Some(CsvField::default());
        }
        match self.syntax.stray_quotes {
            StrayQuotes::StopAtClosingQuote => *text += self.take(quote.len_utf8()),
            StrayQuotes::BackToSeparator => {
                let parts = text.split(&self.syntax.separator);
                let mut parts: Vec<String> = parts.map(str::to_owned).collect();
                *text = parts.pop().unwrap_or_default().into();
                let earlier_fields = parts.into_iter().map(CsvField::unquoted);
                self.row.fields.extend(earlier_fields);
                self.at += quote.len_utf8();
            }
            StrayQuotes::StopAtSeparator | StrayQuotes::Fail => {
                let rest = self.bare();
                return Some(CsvField::unquoted(format!("{quote}{text}{rest}")));
            }
            StrayQuotes::SkipValue => {
                self.bare();
                return Some(CsvField::default());
            }
        }
        None
    }
}
