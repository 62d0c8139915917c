//! Cuts a CSV file between its rows, into pieces that can be decoded at once.

use std::sync::Arc;

use csv::ByteRecord;
use memchr::{memchr, memchr_iter, memchr2};

use super::csv::{self as rows, Rows, UNIT_SEPARATOR};
use super::sniff::{self, Shape};
use super::{Piece, Pieces, Reading};
use crate::error::Result;

const PIECE_BYTES: usize = 256 << 10;
/// A row that is too short is filled with NULLs, so a piece of a very wide file has to be small.
const PIECE_CELLS: usize = 64 << 20;

pub fn decode(mut text: String, reading: Reading) -> Result<Pieces> {
    let mut separator = reading.options.separator.as_deref();
    if let Some(long) = separator.filter(|separator| separator.len() > 1) {
        (text, separator) = (text.replace(long, UNIT_SEPARATOR), Some(UNIT_SEPARATOR));
    }
    let shape = sniff::shape(&text, separator.and_then(|it| it.bytes().next()), &reading)?;
    let mut header = Rows::new(&text, 1, &shape, &reading);
    for _ in 0..shape.skipped {
        header.advance()?;
    }
    let (mut next, mut line, mut counted) = (Some(header.position()), 1, 0);
    let file = Arc::new((text, shape, reading));
    // The first piece comes even if it is empty, because it carries the header.
    Ok(Box::new(std::iter::from_fn(move || {
        let (text, shape, reading) = &*file;
        let start = next?;
        let end = start + piece_length(&text.as_bytes()[start..], shape, reading);
        line += memchr_iter(b'\n', &text.as_bytes()[counted..start]).count() as u64;
        (next, counted) = ((end < text.len()).then_some(end), start);
        let file = file.clone();
        Some(Box::new(move || rows::decode(&file.0[start..end], line, &file.1, &file.2)) as Piece)
    })))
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
