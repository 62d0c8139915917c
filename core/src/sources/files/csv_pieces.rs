//! Cuts a CSV file between its rows, into pieces that can be decoded at once.

use std::sync::Arc;

use futures::{StreamExt, stream};
use lakeloom_sql::diagnostic::Result;
use memchr::{memchr_iter, memchr2};

use super::csv_grammar::{Grammar, Votes};
use super::sniff::{self, CsvShape};
use super::text::Text;
use super::{MAX_ROW_BYTES, Piece, Pieces, Reading, csv};

const PIECE_BYTES: usize = 256 << 10;
/// A row that is too short is filled with NULLs, so a piece of a very wide file has to be small.
const PIECE_CELLS: usize = 64 << 20;

/// The part of a file that has been read, and is not yet cut.
struct Window {
    source: Text,
    has_more: bool,
    text: String,
    start: usize,
    line: u64,
}

impl Window {
    fn new(source: Text) -> Self {
        Self {
            source,
            has_more: true,
            text: String::new(),
            start: 0,
            line: 1,
        }
    }

    fn rest(&self) -> &str {
        &self.text[self.start..]
    }

    fn is_done(&self) -> bool {
        !self.has_more && self.rest().is_empty()
    }

    /// Reads at least as much again as it holds, so that a long row is not searched over and over.
    async fn widen(&mut self) -> Result<()> {
        self.text.drain(..std::mem::take(&mut self.start));
        let wanted = 2 * self.text.len();
        while self.has_more && self.text.len() <= wanted {
            self.has_more = self.source.read_into(&mut self.text).await?;
        }
        Ok(())
    }

    fn take(&mut self, length: usize) -> (String, u64) {
        let text = self.rest()[..length].to_owned();
        let line = self.line;
        self.start += length;
        self.line += memchr_iter(b'\n', text.as_bytes()).count() as u64;
        (text, line)
    }

    /// Passes what stands above the data.
    async fn shape(&mut self, reading: &Reading) -> Result<CsvShape> {
        loop {
            self.widen().await?;
            let shape = sniff::shape(self.rest(), reading)?;
            if shape.first_row_end < self.rest().len() || !self.has_more {
                self.take(shape.data_start);
                return Ok(shape);
            }
            reading.check_row_size(self.line, self.rest().len())?;
        }
    }

    /// The length of the next piece.
    async fn measure(&mut self, grammar: &Grammar) -> Result<usize> {
        loop {
            let (length, is_open) = piece_length(self.rest(), grammar);
            let is_whole = length < self.rest().len() && !is_open;
            // Beyond that size a quote counts as not closed, and a row fails when it is decoded.
            if is_whole || !self.has_more || self.rest().len() > MAX_ROW_BYTES + 2 * PIECE_BYTES {
                return Ok(length);
            }
            self.widen().await?;
        }
    }
}

struct Cutter {
    window: Window,
    reading: Reading,
    shape: Arc<CsvShape>,
    /// The whole file has been asked how it writes quotes.
    is_settled: bool,
}

impl Cutter {
    async fn next_piece(&mut self) -> Result<Piece> {
        let mut length = self.window.measure(&self.shape.grammar).await?;
        if !self.is_settled
            && self
                .shape
                .grammar
                .is_unsure_of(&self.window.rest()[..length])
        {
            self.is_settled = true;
            if doubles_quotes(&self.shape.grammar, &self.reading).await? {
                csv::note_doubled_quotes(&self.reading);
                Arc::make_mut(&mut self.shape).grammar.prefer_other();
                length = self.window.measure(&self.shape.grammar).await?;
            }
        }
        let (text, line) = self.window.take(length);
        if self.window.is_done() {
            csv::warn_of_total(&text, line, &self.shape, &self.reading);
        }
        let shape = self.shape.clone();
        let reading = self.reading.clone();
        Ok(Box::new(move || csv::decode(&text, line, &shape, &reading)))
    }
}

pub(crate) async fn decode(source: Text) -> Result<Pieces> {
    let reading = source.reading.clone();
    let mut window = Window::new(source);
    let shape = Arc::new(window.shape(&reading).await?);
    reading
        .separator
        .get_or_init(|| shape.grammar.preferred.separator.clone());
    // The first piece comes even if it is empty, because it carries the header.
    let pieces = stream::try_unfold(
        Some(Cutter {
            window,
            reading,
            shape,
            is_settled: false,
        }),
        async |cutter| {
            let Some(mut cutter) = cutter else {
                return Ok(None);
            };
            let piece = cutter.next_piece().await?;
            Ok(Some((piece, (!cutter.window.is_done()).then_some(cutter))))
        },
    );
    Ok(pieces.boxed())
}

/// Reads the whole file to find out.
pub(crate) async fn doubles_quotes(grammar: &Grammar, reading: &Reading) -> Result<bool> {
    let mut window = Window::new(Text::open(reading).await?);
    let mut votes = Votes::default();
    while !window.is_done() {
        let length = window.measure(grammar).await?;
        grammar.weigh(&window.take(length).0, &mut votes);
    }
    Ok(votes.are_for_doubling(reading.options.reader))
}

/// With whether text beyond `rest` could change its rows.
fn piece_length(rest: &str, grammar: &Grammar) -> (usize, bool) {
    let least = PIECE_BYTES.min(PIECE_CELLS / grammar.width.unwrap_or(1).max(1));
    let line_end = rest
        .as_bytes()
        .get(least..)
        .and_then(|after| memchr2(b'\n', b'\r', after));
    let lines = line_end.map_or(rest, |end| &rest[..=least + end]);
    let syntax = &grammar.preferred;
    if syntax.line_end.is_none() && syntax.quote.is_none_or(|quote| !lines.contains(quote)) {
        let splits_crlf = lines.ends_with('\r') && rest[lines.len()..].starts_with('\n');
        return (lines.len() + usize::from(splits_crlf), false);
    }
    let mut length = 0;
    let mut is_open = false;
    for parsed in grammar.rows(rest) {
        length += parsed.row.length;
        is_open |= parsed.is_open;
        if length >= least {
            break;
        }
    }
    (length, is_open)
}
