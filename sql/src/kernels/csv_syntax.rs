//! Splits a row of CSV into its fields, by Spark's rules.
//!
//! Libraries drop each backslash in a quoted value, and let a stray quote swallow the rows below it. Spark does neither.

use std::borrow::Cow;

use memchr::memchr3_iter;

#[derive(Debug, Clone, PartialEq)]
pub struct Syntax {
    /// Never empty.
    pub separator: String,
    pub quote: Option<char>,
    /// Stands before a quote that belongs to the value. Spreadsheets use a second quote.
    pub escape: Option<char>,
    /// Stands before an `escape` that belongs to the value. By default that is a second `escape`.
    pub escape_of_escape: Option<char>,
    pub comment: Option<char>,
    /// Never empty. By default a line ends with LF, CRLF or CR.
    pub line_end: Option<String>,
    pub trims_start: bool,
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
    SkipValue,
    Fail,
}

/// How far a quoted value may go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Line,
    /// Over line breaks, for as long as the row has no flaw and at most so many fields.
    WellFormed {
        max_fields: usize,
    },
    File,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    UnclosedQuote,
    StrayQuote,
}

#[derive(Debug, Default)]
pub struct Field<'a> {
    pub text: Cow<'a, str>,
    pub is_quoted: bool,
}

#[derive(Debug, Default)]
pub struct Row<'a> {
    /// A comment has none.
    pub fields: Vec<Field<'a>>,
    /// The row as it is written, without its line end.
    pub source: &'a str,
    /// In bytes, with its line end.
    pub length: usize,
    pub flaw: Option<Flaw>,
    /// Where its last line starts. Zero unless a value has a line break.
    pub last_line: usize,
    /// A quoted value has the escape character where that escapes nothing.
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
            let is_line_end = |at: &usize| self.line_end_at(&text[*at..]).is_some();
            scanner.at = text
                .char_indices()
                .map(|(at, _)| at)
                .find(is_line_end)
                .unwrap_or(text.len());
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
        let [first, second] = self
            .line_end
            .as_deref()
            .map_or(*b"\n\r", |end| [first_byte(end); 2]);
        let mut candidates =
            memchr3_iter(first_byte(&self.separator), first, second, text.as_bytes());
        candidates
            .find(|at| self.is_field_end(&text[*at..]))
            .unwrap_or(text.len())
    }

    /// How many spaces and tabs `text` starts with, before any end of the field.
    fn spaces(&self, text: &str) -> usize {
        let is_space =
            |(at, byte): &(usize, u8)| b" \t".contains(byte) && !self.is_field_end(&text[*at..]);
        text.bytes().enumerate().take_while(is_space).count()
    }
}

struct Scanner<'s, 'a> {
    syntax: &'s Syntax,
    text: &'a str,
    reach: Reach,
    at: usize,
    row: Row<'a>,
}

impl<'a> Scanner<'_, 'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn fields(&mut self) {
        loop {
            if self.syntax.trims_start {
                self.at += self.syntax.spaces(self.rest());
            }
            let field = match self
                .syntax
                .quote
                .filter(|quote| self.rest().starts_with(*quote))
            {
                Some(quote) => self.quoted(quote),
                None => Field {
                    text: self.bare().into(),
                    is_quoted: false,
                },
            };
            self.row.fields.push(field);
            if self.gives_up() || !self.rest().starts_with(&self.syntax.separator) {
                return;
            }
            self.at += self.syntax.separator.len();
        }
    }

    fn gives_up(&mut self) -> bool {
        let Reach::WellFormed { max_fields } = self.reach else {
            return false;
        };
        if self.row.last_line > 0 && self.row.fields.len() > max_fields {
            self.row.flaw = Some(Flaw::UnclosedQuote);
        }
        self.row.flaw.is_some()
    }

    fn bare(&mut self) -> &'a str {
        let text = &self.rest()[..self.syntax.bare_length(self.rest())];
        self.at += text.len();
        if self.syntax.trims_end {
            text.trim_end()
        } else {
            text
        }
    }

    fn quoted(&mut self, quote: char) -> Field<'a> {
        let syntax = self.syntax;
        let escape = syntax.escape.unwrap_or(quote);
        let escape_of_escape = syntax.escape_of_escape.unwrap_or(escape);
        let line_mark = syntax
            .line_end
            .as_ref()
            .and_then(|end| end.chars().next())
            .unwrap_or('\n');
        let marks = [quote, escape, escape_of_escape, line_mark, '\r'];
        let mut text = Cow::Borrowed("");
        self.at += quote.len_utf8();
        loop {
            text += self.take(self.rest().find(marks).unwrap_or(self.rest().len()));
            let mut ahead = self.rest().chars();
            let line_end = syntax.line_end_at(self.rest());
            let Some(mark) = ahead
                .next()
                .filter(|_| line_end.is_none() || self.reach != Reach::Line)
            else {
                self.row.flaw = Some(Flaw::UnclosedQuote);
                break;
            };
            let is_escaped = |next: &char| {
                (mark == escape && *next == quote)
                    || (mark == escape_of_escape && [escape, mark].contains(next))
            };
            if let Some(length) = line_end {
                text += self.take(length);
                self.row.last_line = self.at;
            } else if let Some(escaped) = ahead
                .next()
                .filter(|next| syntax.escape.is_some() && is_escaped(next))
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
        Field {
            text,
            is_quoted: true,
        }
    }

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
    fn stray(&mut self, quote: char, text: &mut Cow<'a, str>) -> Option<Field<'a>> {
        self.row.flaw = Some(Flaw::StrayQuote);
        match self.syntax.stray_quotes {
            _ if matches!(self.reach, Reach::WellFormed { .. }) => return Some(Field::default()),
            StrayQuotes::StopAtClosingQuote => *text += self.take(quote.len_utf8()),
            StrayQuotes::BackToSeparator => {
                let mut parts: Vec<String> = text
                    .split(&self.syntax.separator)
                    .map(str::to_owned)
                    .collect();
                *text = parts.pop().unwrap_or_default().into();
                self.row.fields.extend(parts.into_iter().map(|part| Field {
                    text: part.into(),
                    is_quoted: false,
                }));
                self.at += quote.len_utf8();
            }
            StrayQuotes::StopAtSeparator | StrayQuotes::Fail => {
                return Some(Field {
                    text: format!("{quote}{text}{}", self.bare()).into(),
                    is_quoted: false,
                });
            }
            StrayQuotes::SkipValue => {
                self.bare();
                return Some(Field::default());
            }
        }
        None
    }
}
