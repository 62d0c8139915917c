//! Splits a piece of CSV that needs no parser: it has no quotes, and each line is a row of the right width.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, NullBufferBuilder, StringArray};
use datafusion::arrow::buffer::OffsetBuffer;
use memchr::memchr_iter;

use super::sniff::CsvShape;
use super::{MAX_COLUMNS, MAX_ROW_BYTES, Raw, ReadOptions};

/// A copy of a fixed length takes one instruction, so a short field is copied with what follows it.
const SHORT: usize = 16;

/// None if the text is not that plain.
pub(crate) fn decode(
    text: &str,
    line: u64,
    shape: &CsvShape,
    options: &ReadOptions,
) -> Option<Raw> {
    let (bytes, width) = (text.as_bytes(), shape.names.len());
    let syntax = &shape.grammar.preferred;
    let &[separator] = syntax.separator.as_bytes() else {
        return None;
    };
    let has_limits = options.csv.max_columns.is_some() || options.csv.max_characters.is_some();
    let has_extras = syntax.trims_start
        || syntax.trims_end
        || syntax.line_end.is_some()
        || options.corrupt_column.is_some();
    let has_marks = syntax
        .quote
        .iter()
        .chain(&syntax.comment)
        .any(|mark| text.contains(*mark));
    let has_lone_returns = memchr_iter(b'\r', bytes).any(|at| bytes.get(at + 1) != Some(&b'\n'));

    let is_sound =
        text.ends_with('\n') && text.len() <= MAX_ROW_BYTES && (1..=MAX_COLUMNS).contains(&width);
    if has_extras || has_marks || has_lone_returns || has_limits || !is_sound {
        return None;
    }
    let rows = memchr_iter(b'\n', bytes).count();
    let starts = field_starts(bytes, separator, rows.checked_mul(width)?)?;
    let row_starts = starts.iter().step_by(width).map(|start| *start as usize);
    let is_filled = |row: Option<&str>| {
        row.is_some_and(|it| {
            it.chars()
                .any(|c| c != separator as char && !c.is_whitespace())
        })
    };
    if !row_starts
        .clone()
        .zip(row_starts.skip(1))
        .all(|(start, end)| bytes[end - 1] == b'\n' && is_filled(text.get(start..end)))
    {
        return None;
    }
    let column = |(index, name): (usize, &String)| {
        let fields = starts[index..]
            .windows(2)
            .step_by(width)
            .map(|it| it[0] as usize..it[1] as usize - 1);
        Some((
            name.clone(),
            gather(
                bytes,
                fields,
                bytes.len() / width,
                options.csv.null_value.as_bytes(),
            )?,
        ))
    };
    let columns = shape
        .names
        .iter()
        .enumerate()
        .map(column)
        .collect::<Option<_>>()?;
    Some(Raw {
        columns,
        lines: (line..).take(rows).collect(),
        sources: Vec::new(),
    })
}

/// With the end of the text as a last one. None unless there are so many `fields`.
fn field_starts(bytes: &[u8], separator: u8, fields: usize) -> Option<Vec<u32>> {
    let mut starts = Vec::with_capacity(fields.min(bytes.len()) + 1);
    starts.push(0);
    let (blocks, rest) = bytes.as_chunks::<64>();
    let last = std::array::from_fn(|index| rest.get(index).copied().unwrap_or(u8::MAX));
    for (block, start) in blocks.iter().chain([&last]).zip((1..).step_by(64)) {
        let mut ends = bits(block.map(|byte| u8::from((byte == separator) | (byte == b'\n'))));
        while ends != 0 {
            starts.push(start + ends.trailing_zeros());
            ends &= ends - 1;
        }
    }
    (starts.len() == fields + 1).then_some(starts)
}

/// Packs zeros and ones. The product gathers the low bit of each byte of a word in its highest byte.
fn bits(flags: [u8; 64]) -> u64 {
    let pack = |word: &[u8; 8]| u64::from_le_bytes(*word).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags
        .as_chunks()
        .0
        .iter()
        .rev()
        .fold(0, |bits, word| bits << 8 | pack(word))
}

fn gather(
    bytes: &[u8],
    fields: impl ExactSizeIterator<Item = Range<usize>>,
    size: usize,
    null: &[u8],
) -> Option<ArrayRef> {
    let (mut values, mut nulls) = (
        Vec::with_capacity(size),
        NullBufferBuilder::new(fields.len()),
    );
    let mut offsets = Vec::with_capacity(fields.len() + 1);
    offsets.push(0);
    for range in fields {
        let (rest, field) = (&bytes[range.start..], &bytes[range]);
        let field = field.strip_suffix(b"\r").unwrap_or(field);
        let (is_valid, end) = (
            !field.is_empty() && field != null,
            values.len() + field.len(),
        );
        match rest.first_chunk::<SHORT>() {
            _ if !is_valid => {}
            Some(chunk) if field.len() <= SHORT => {
                values.extend_from_slice(chunk);
                values.truncate(end);
            }
            _ => values.extend_from_slice(field),
        }
        nulls.append(is_valid);
        offsets.push(values.len() as i32);
    }
    Some(Arc::new(
        StringArray::try_new(
            OffsetBuffer::new(offsets.into()),
            values.into(),
            nulls.finish(),
        )
        .ok()?,
    ))
}
