//! Cuts a CSV file between its rows, into pieces that can be decoded at once.

use std::sync::Arc;

use futures::{StreamExt, stream};
use lakeloom_sql::diagnostic::Result;
use memchr::{memchr_iter, memchr2};

use super::grammar::{Grammar, QuoteVotes};
use super::plain::has_character;
use super::rows;
use super::shape::CsvShape;
use crate::sources::files::decode::{Piece, Pieces};
use crate::sources::files::reading::{MAX_ROW_BYTES, Reading};
use crate::sources::files::text::TextReader;

const PIECE_BYTES: usize = 256 << 10;
/// A row that is too short is filled with NULLs, so a piece of a very wide file has to be small.
const PIECE_CELLS: usize = 64 << 20;

/// The pieces of a file. The first comes even if it is empty, because it carries the header.
pub(crate) async fn cut(source: TextReader) -> Result<Pieces> {
    let reading = source.reading.clone();
    let mut uncut = UncutText::new(source);
    let shape = uncut.read_shape(&reading).await?;
    let separator = &shape.grammar.preferred.separator;
    reading.separator.get_or_init(|| separator.clone());
    let cutter = Cutter {
        uncut,
        reading,
        shape: Arc::new(shape),
        knows_quoting: false,
    };
    let pieces = stream::try_unfold(Some(cutter), async |cutter| {
        let Some(mut cutter) = cutter else {
            return Ok(None);
        };
        let piece = cutter.next_piece().await?;
        let has_more = !cutter.uncut.is_done();
        Ok(Some((piece, has_more.then_some(cutter))))
    });
    Ok(pieces.boxed())
}

/// Whether the file writes a quote inside a value twice. It reads the whole file to find out.
pub(crate) async fn file_doubles_quotes(grammar: &Grammar, reading: &Reading) -> Result<bool> {
    let mut uncut = UncutText::new(TextReader::open(reading).await?);
    let mut votes = QuoteVotes::default();
    while !uncut.is_done() {
        let length = uncut.next_piece_length(grammar).await?;
        grammar.count_votes(&uncut.take(length), &mut votes);
    }
    Ok(votes.are_for_doubling(reading.options.reader))
}

/// Cuts the data of a file whose shape is known.
struct Cutter {
    uncut: UncutText,
    reading: Reading,
    shape: Arc<CsvShape>,
    /// Whether the whole file has been asked how it writes quotes.
    knows_quoting: bool,
}

impl Cutter {
    async fn next_piece(&mut self) -> Result<Piece> {
        let grammar = &self.shape.grammar;
        let mut length = self.uncut.next_piece_length(grammar).await?;
        if !self.knows_quoting && grammar.is_unsure_of(&self.uncut.rest()[..length]) {
            self.knows_quoting = true;
            if file_doubles_quotes(grammar, &self.reading).await? {
                rows::note_doubled_quotes(&self.reading);
                Arc::make_mut(&mut self.shape).grammar.prefer_other();
                length = self.uncut.next_piece_length(&self.shape.grammar).await?;
            }
        }
        let line = self.uncut.line;
        let text = self.uncut.take(length);
        if self.uncut.is_done() {
            rows::warn_of_total(&text, line, &self.shape, &self.reading);
        }
        let shape = self.shape.clone();
        let reading = self.reading.clone();
        Ok(Box::new(move || {
            rows::decode(&text, line, &shape, &reading)
        }))
    }
}

/// The part of a file that has been read, and is not yet cut.
struct UncutText {
    source: TextReader,
    /// Whether the source has blocks that have not been read.
    has_more: bool,
    buffer: String,
    /// Where in the buffer the uncut part starts.
    start: usize,
    /// The line of the file on which it starts.
    line: u64,
}

impl UncutText {
    fn new(source: TextReader) -> Self {
        Self {
            source,
            has_more: true,
            buffer: String::new(),
            start: 0,
            line: 1,
        }
    }

    fn rest(&self) -> &str {
        &self.buffer[self.start..]
    }

    fn is_done(&self) -> bool {
        !self.has_more && self.rest().is_empty()
    }

    /// Reads at least as much again as it holds, so that a long row is not searched over and over.
    async fn read_more(&mut self) -> Result<()> {
        self.buffer.drain(..self.start);
        self.start = 0;
        let wanted = 2 * self.buffer.len();
        while self.has_more && self.buffer.len() <= wanted {
            self.has_more = self.source.read_into(&mut self.buffer).await?;
        }
        Ok(())
    }

    /// Cuts off so many bytes.
    fn take(&mut self, length: usize) -> String {
        let text = self.rest()[..length].to_owned();
        self.start += length;
        self.line += memchr_iter(b'\n', text.as_bytes()).count() as u64;
        text
    }

    /// Finds the file's shape, and passes what stands above the data.
    async fn read_shape(&mut self, reading: &Reading) -> Result<CsvShape> {
        loop {
            self.read_more().await?;
            let shape = CsvShape::sniff(self.rest(), reading)?;
            if shape.first_row_end < self.rest().len() || !self.has_more {
                self.take(shape.data_start);
                return Ok(shape);
            }
            reading.check_row_size(self.line, self.rest().len())?;
        }
    }

    /// The length of the next piece. It reads on until the piece's last row is surely whole.
    async fn next_piece_length(&mut self, grammar: &Grammar) -> Result<usize> {
        loop {
            let piece = PieceExtent::at_start_of(self.rest(), grammar);
            let is_whole = piece.length < self.rest().len() && !piece.is_open;
            // Beyond that size a quote counts as not closed, and a row fails when it is decoded.
            let is_too_long = self.rest().len() > MAX_ROW_BYTES + 2 * PIECE_BYTES;
            if is_whole || !self.has_more || is_too_long {
                return Ok(piece.length);
            }
            self.read_more().await?;
        }
    }
}

/// How far a piece goes, to judge by the text that has been read.
struct PieceExtent {
    length: usize,
    /// Whether further text could change its rows.
    is_open: bool,
}

impl PieceExtent {
    fn at_start_of(text: &str, grammar: &Grammar) -> Self {
        let width = grammar.width.unwrap_or(1).max(1);
        let least = PIECE_BYTES.min(PIECE_CELLS / width);

        // Without quotes, each line is a row, and nothing has to be parsed.
        let lines = whole_lines(text, least);
        let syntax = &grammar.preferred;
        if syntax.line_end.is_none()
            && syntax
                .quote
                .is_none_or(|quote| !has_character(lines, quote))
        {
            let splits_crlf = lines.ends_with('\r') && text[lines.len()..].starts_with('\n');
            return Self {
                length: lines.len() + usize::from(splits_crlf),
                is_open: false,
            };
        }
        let mut length = 0;
        let mut is_open = false;
        for parsed in grammar.rows(text) {
            length += parsed.row.length;
            is_open |= parsed.is_open;
            if length >= least {
                break;
            }
        }
        Self { length, is_open }
    }
}

/// `text` up to the first CR or LF after the `least` bytes, or all of it if there is none.
fn whole_lines(text: &str, least: usize) -> &str {
    let beyond = text.as_bytes().get(least..).unwrap_or_default();
    match memchr2(b'\n', b'\r', beyond) {
        Some(end) => &text[..=least + end],
        None => text,
    }
}
