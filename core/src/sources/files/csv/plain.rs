//! Splits a piece of CSV that needs no parser: it has no quotes, and each line is a row of the
//! right width.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, StringArray};
use datafusion::arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use memchr::{memchr_iter, memmem};

use super::shape::CsvShape;
use crate::sources::files::decode::{DecodedBatch, DecodedColumn, MAX_COLUMNS};
use crate::sources::files::options::ReadOptions;
use crate::sources::files::reading::MAX_ROW_BYTES;

/// A copy of a fixed length takes one instruction, so a short field is copied with what follows it.
const SHORT_FIELD_BYTES: usize = 16;

/// The rows of `text`, which starts on this `line`. None if the text is not that plain.
pub(super) fn decode(
    text: &str,
    line: u64,
    shape: &CsvShape,
    options: &ReadOptions,
) -> Option<DecodedBatch> {
    let &[separator] = shape.grammar.preferred.separator.as_bytes() else {
        return None;
    };
    if needs_parser(text, shape, options) {
        return None;
    }
    let bytes = text.as_bytes();
    let width = shape.names.len();
    let rows = memchr_iter(b'\n', bytes).count();
    let starts = field_starts(bytes, separator, rows.checked_mul(width)?)?;
    if !rows_are_filled_lines(text, &starts, width, separator) {
        return None;
    }

    let null = options.csv.null_value.as_bytes();
    let mut scratch = vec![0; bytes.len() + SHORT_FIELD_BYTES];
    let mut columns = Vec::with_capacity(width);
    for (index, name) in shape.names.iter().enumerate() {
        // A field ends one byte before the next one starts.
        let fields = starts[index..]
            .windows(2)
            .step_by(width)
            .map(|pair| pair[0] as usize..pair[1] as usize - 1);
        columns.push(DecodedColumn {
            name: name.clone(),
            values: gather(bytes, fields, null, &mut scratch)?,
        });
    }
    Some(DecodedBatch {
        columns,
        lines: (line..).take(rows).collect(),
        row_texts: Vec::new(),
    })
}

/// Whether the options or the text ask for more than splitting at separators and line feeds.
fn needs_parser(text: &str, shape: &CsvShape, options: &ReadOptions) -> bool {
    let bytes = text.as_bytes();
    let syntax = &shape.grammar.preferred;
    let has_limits = options.csv.max_columns.is_some() || options.csv.max_characters.is_some();
    let has_extras = syntax.trims_start
        || syntax.trims_end
        || syntax.line_end.is_some()
        || options.corrupt_column.is_some();
    let mut marks = syntax.quote.iter().chain(&syntax.comment);
    let has_marks = marks.any(|mark| has_character(text, *mark));
    let has_lone_returns = memchr_iter(b'\r', bytes).any(|at| bytes.get(at + 1) != Some(&b'\n'));
    let is_sound = text.ends_with('\n')
        && text.len() <= MAX_ROW_BYTES
        && (1..=MAX_COLUMNS).contains(&shape.names.len());
    has_limits || has_extras || has_marks || has_lone_returns || !is_sound
}

/// The same as `text.contains(character)`, in a tenth of the time.
pub(super) fn has_character(text: &str, character: char) -> bool {
    let mut buffer = [0; char::MAX_LEN_UTF8];
    let needle = character.encode_utf8(&mut buffer);
    memmem::find(text.as_bytes(), needle.as_bytes()).is_some()
}

/// Where each field starts, and then where the text ends. None unless there are so many `fields`.
fn field_starts(bytes: &[u8], separator: u8, fields: usize) -> Option<Vec<u32>> {
    let mut starts = Vec::with_capacity(fields.min(bytes.len()) + 1);
    starts.push(0);
    let (blocks, rest) = bytes.as_chunks::<64>();
    // The last block is filled up with a byte that UTF-8 never has.
    let last = std::array::from_fn(|index| rest.get(index).copied().unwrap_or(u8::MAX));
    // Counting from 1 turns the offset of a field's end into the start of the next field.
    for (block, start) in blocks.iter().chain([&last]).zip((1..).step_by(64)) {
        let is_end = block.map(|byte| u8::from((byte == separator) | (byte == b'\n')));
        let mut ends = to_bits(is_end);
        while ends != 0 {
            starts.push(start + ends.trailing_zeros());
            ends &= ends - 1;
        }
    }
    (starts.len() == fields + 1).then_some(starts)
}

/// Packs zeros and ones into a word, with the first in its lowest bit.
fn to_bits(flags: [u8; 64]) -> u64 {
    let (words, _) = flags.as_chunks::<8>();
    let mut bits = 0;
    for word in words.iter().rev() {
        // The product gathers the low bit of each byte of a word in its highest byte.
        let packed = u64::from_le_bytes(*word).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        bits = bits << 8 | packed;
    }
    bits
}

/// Whether each run of `width` fields ends its line, and has more than separators and spaces.
fn rows_are_filled_lines(text: &str, field_starts: &[u32], width: usize, separator: u8) -> bool {
    let is_filled = |row: &str| {
        row.chars()
            .any(|c| c != separator as char && !c.is_whitespace())
    };
    let row_starts = field_starts.iter().step_by(width).map(|at| *at as usize);
    let row_ends = row_starts.clone().skip(1);
    row_starts.zip(row_ends).all(|(start, end)| {
        text.as_bytes()[end - 1] == b'\n' && text.get(start..end).is_some_and(is_filled)
    })
}

/// Copies the `fields` into one column. Those that are empty or spelt as `null` become NULL. The
/// `scratch` has room for all of them and a short field more.
fn gather(
    bytes: &[u8],
    fields: impl ExactSizeIterator<Item = Range<usize>>,
    null: &[u8],
    scratch: &mut [u8],
) -> Option<ArrayRef> {
    let rows = fields.len();
    let mut offsets = vec![0; rows + 1];
    let mut end = 0;
    for (range, offset) in fields.zip(&mut offsets[1..]) {
        let rest = &bytes[range.start..];
        let field = &bytes[range];
        let field = field.strip_suffix(b"\r").unwrap_or(field);
        match rest.first_chunk::<SHORT_FIELD_BYTES>() {
            Some(chunk) if field.len() <= SHORT_FIELD_BYTES => {
                scratch[end..end + SHORT_FIELD_BYTES].copy_from_slice(chunk);
            }
            _ => copy_long_field(field, &mut scratch[end..]),
        }
        if null.is_empty() || field != null {
            end += field.len();
        }
        *offset = end as i32;
    }
    let are_filled = BooleanBuffer::collect_bool(rows, |row| offsets[row] < offsets[row + 1]);
    let nulls = Some(NullBuffer::new(are_filled)).filter(|nulls| nulls.null_count() > 0);
    let offsets = OffsetBuffer::new(offsets.into());
    let column = StringArray::try_new(offsets, scratch[..end].into(), nulls).ok()?;
    Some(Arc::new(column))
}

/// If this were inlined, the compiler would make one call of both kinds of copy.
#[inline(never)]
fn copy_long_field(field: &[u8], target: &mut [u8]) {
    target[..field.len()].copy_from_slice(field);
}
