//! Cuts a CSV file between its rows, into pieces that can be decoded at once.

use std::sync::Arc;

use csv::ByteRecord;
use futures::{StreamExt, stream};
use memchr::{memchr, memchr_iter, memchr2};

use super::csv::{self as rows, Rows};
use super::sniff::{self, Shape};
use super::text::Text;
use super::{MAX_ROW_BYTES, Piece, Pieces, Reading};
use crate::error::Result;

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
    fn rest(&self) -> &str {
        &self.text[self.start..]
    }

    /// Reads at least as much again as it holds, so that a long row is not searched over and over.
    async fn widen(&mut self) -> Result<()> {
        self.text.drain(..std::mem::take(&mut self.start));
        let wanted = 2 * self.text.len();
        while self.has_more && self.text.len() <= wanted {
            self.has_more = self.source.read_into(&mut self.text).await?;
        }
        sniff::shorten_separators(&mut self.text, &self.source.reading.options);
        Ok(())
    }

    /// Whether the text up to `end` can be cut off: no row of it goes on in what is yet to be read.
    fn has_all_of(&self, end: usize) -> bool {
        end < self.rest().len() || !self.has_more
    }

    fn take(&mut self, length: usize) -> (String, u64) {
        let (text, line) = (self.rest()[..length].to_owned(), self.line);
        self.start += length;
        self.line += memchr_iter(b'\n', text.as_bytes()).count() as u64;
        (text, line)
    }

    async fn skip_header(&mut self, shape: &Shape, reading: &Reading) -> Result<()> {
        loop {
            let mut header = Rows::new(self.rest(), self.line, shape, reading);
            let (skipped, end) = ((0..shape.skipped).try_for_each(|_| header.advance().map(drop)), header.position());
            if self.has_all_of(end) {
                let end = end + usize::from(self.rest()[..end].ends_with('\r') && self.rest()[end..].starts_with('\n'));
                return skipped.map(|()| drop(self.take(end)));
            }
            reading.check_row_size(self.line, end)?;
            self.widen().await?;
        }
    }

    async fn next_piece(&mut self, file: &Arc<(Shape, Reading)>) -> Result<Piece> {
        loop {
            let end = piece_length(self.rest().as_bytes(), &file.0, &file.1);
            // Beyond that size, the piece fails on its last row.
            if self.has_all_of(end) || end > MAX_ROW_BYTES + 2 * PIECE_BYTES {
                let (file, (text, line)) = (file.clone(), self.take(end));
                return Ok(Box::new(move || rows::decode(&text, line, &file.0, &file.1)));
            }
            self.widen().await?;
        }
    }
}

pub async fn decode(source: Text) -> Result<Pieces> {
    let reading = source.reading.clone();
    let mut window = Window { source, has_more: true, text: String::new(), start: 0, line: 1 };
    window.widen().await?;
    let shape = sniff::shape(window.rest(), &reading)?;
    window.skip_header(&shape, &reading).await?;
    // The first piece comes even if it is empty, because it carries the header.
    let pieces = stream::try_unfold((Some(window), Arc::new((shape, reading))), async |(window, file)| {
        let Some(mut window) = window else { return Ok(None) };
        let piece = window.next_piece(&file).await?;
        Ok(Some((piece, ((window.has_more || !window.rest().is_empty()).then_some(window), file))))
    });
    Ok(pieces.boxed())
}

fn piece_length(rest: &[u8], shape: &Shape, reading: &Reading) -> usize {
    let least = PIECE_BYTES.min(PIECE_CELLS / shape.names.len().max(1));
    let line_end = rest.get(least..).and_then(|after| memchr2(b'\n', b'\r', after));
    let Some(mut length) = line_end.map(|end| least + end + 1) else { return rest.len() };
    // Within quotes, a line break does not end a row.
    if reading.options.quote.is_some_and(|quote| memchr(quote, &rest[..length]).is_some()) {
        let (mut reader, mut record) =
            (sniff::reader(rest, shape.separator, shape.escape, &reading.options), ByteRecord::new());
        while (reader.position().byte() as usize) < least && reader.read_byte_record(&mut record).unwrap_or(false) {}
        length = reader.position().byte() as usize;
    }
    length + usize::from(rest[..length].ends_with(b"\r") && rest.get(length) == Some(&b'\n'))
}
