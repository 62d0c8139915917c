//! Taking parts of a text.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, StringArray};
use datafusion::arrow::datatypes::DataType::{Binary, Int32, Utf8};
use datafusion::functions::string;
use itertools::Itertools;

use crate::diagnostic::{Result, bail};
use crate::functions::{Args, Function, rowwise, scalar};
use crate::kernels::nested;
use crate::types;
use crate::value::Value;

#[rustfmt::skip]
pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("substring substr", 2..=3, |args| slice(args.or(2, i32::MAX))),
        scalar("left", 2..=2, left),
        scalar("right", 2..=2, right),
        scalar("overlay", 3..=4, overlay),
        scalar("trim ltrim rtrim", 1..=2, trim_with_characters_first),
        scalar("btrim", 1..=2, trim),
        scalar("substring_index", 3..=3, substring_index),
        scalar("split_part", 3..=3, split_part),
        scalar("sentences", 1..=3, sentences),
    ]
}

/// At most `length` characters from `start`, which counts from 1, or from the end if negative.
pub(crate) fn substring(text: &str, start: i32, length: i32) -> &str {
    let chars = index_range(start, length, || text.chars().count());
    let offset_of = |index: usize| match text.char_indices().nth(index) {
        Some((offset, _)) => offset,
        None => text.len(),
    };
    &text[offset_of(chars.start)..offset_of(chars.end)]
}

/// The bytes that [`substring`] would take if they were characters.
fn slice_bytes(bytes: &[u8], start: i32, length: i32) -> &[u8] {
    let range = index_range(start, length, || bytes.len());
    &bytes[range.start.min(bytes.len())..range.end.min(bytes.len())]
}

/// The indexes, from 0, that a start and a length of SQL stand for. They may lie beyond the end.
fn index_range(start: i32, length: i32, size: impl Fn() -> usize) -> Range<usize> {
    let start = if start < 0 {
        size() as i64 + i64::from(start)
    } else {
        i64::from(start.max(1)) - 1
    };
    let end = start + i64::from(length.max(0));
    start.max(0) as usize..end.clamp(0, i32::MAX.into()) as usize
}

/// `substring`, of text or of bytes.
fn slice(args: Args) -> Result<Value> {
    match args.ty(0) {
        Binary => rowwise!(args, fn(bytes: Bytes, start: Int, length: Int) -> Bytes {
            Some(slice_bytes(bytes, start, length))
        }),
        _ => rowwise!(args, fn(text: Text, start: Int, length: Int) -> Text {
            Some(substring(text, start, length))
        }),
    }
}

fn left(args: Args) -> Result<Value> {
    let length = args.get(1, &Int32)?;
    slice(args.call("left", [args.value(0), Value::literal(1), length]))
}

fn right(args: Args) -> Result<Value> {
    rowwise!(args, fn(text: Text, length: Int) -> Text {
        Some(substring(text, length.saturating_neg(), length))
    })
}

/// Puts `new` in place of a part. A negative length stands for the length of `new`.
fn overlay(args: Args) -> Result<Value> {
    let args = args.or(3, -1);
    if *args.ty(0) == Binary && *args.ty(1) == Binary {
        return rowwise!(args, fn(bytes: Bytes, new: Bytes, start: Int, length: Int) -> Bytes {
            let length = if length < 0 { new.len() as i32 } else { length };
            let before = slice_bytes(bytes, 1, start.saturating_sub(1));
            let after = slice_bytes(bytes, start.saturating_add(length), i32::MAX);
            Some([before, new, after].concat())
        });
    }
    rowwise!(args, fn(text: Text, new: Text, start: Int, length: Int) -> Text {
        let length = if length < 0 { new.chars().count() as i32 } else { length };
        let before = substring(text, 1, start.saturating_sub(1));
        let after = substring(text, start.saturating_add(length), i32::MAX);
        Some([before, new, after].concat())
    })
}

/// Trims the ends that the function's name says. The text comes first, and then what to remove.
fn trim(args: Args) -> Result<Value> {
    let function = match args.name.as_str() {
        "ltrim" => string::ltrim(),
        "rtrim" => string::rtrim(),
        _ => string::btrim(),
    };
    args.or(1, " ").library(function, &[Utf8], Utf8)
}

fn trim_with_characters_first(mut args: Args) -> Result<Value> {
    args.values.reverse();
    trim(args)
}

/// The text before so many separators, or after so many from the end if the count is negative.
fn substring_index(args: Args) -> Result<Value> {
    rowwise!(args, fn(text: Text, separator: Text, count: Int) -> Text {
        if separator.is_empty() || count == 0 {
            return Some("");
        }
        // Unlike in `split`, separators may overlap.
        let offsets = text.char_indices().map(|(offset, _)| offset);
        let mut found = offsets.filter(|offset| text[*offset..].starts_with(separator));
        let skipped = count.unsigned_abs() as usize - 1;
        let part = if count > 0 {
            found.nth(skipped).map(|offset| &text[..offset])
        } else {
            found.nth_back(skipped).map(|offset| &text[offset + separator.len()..])
        };
        Some(part.unwrap_or(text))
    })
}

fn split_part(args: Args) -> Result<Value> {
    rowwise!(args, fn(text: Text, separator: Text, number: Int) -> Result<Text> {
        let parts = if separator.is_empty() { vec![text] } else { text.split(separator).collect() };
        let part = match number {
            0 => bail!(Data, "`split_part` counts parts from 1, or from -1 at the end"),
            1.. => parts.get(number as usize - 1),
            _ => parts.iter().nth_back(number.unsigned_abs() as usize - 1),
        };
        Ok(Some(part.copied().unwrap_or("")))
    })
}

/// An array of words for each sentence. The language and the country are ignored.
fn sentences(args: Args) -> Result<Value> {
    let ty = types::array(types::array(Utf8));
    let args = args.with([args.value(0)]);
    args.kernel(&[Utf8], ty, split_into_sentences)
}

fn split_into_sentences(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let mut words = Vec::new();
    let mut words_per_sentence = Vec::new();
    let mut sentences_per_row = Vec::new();
    for text in columns[0].as_string::<i32>() {
        let Some(text) = text else {
            sentences_per_row.push(None);
            continue;
        };
        let sentences_before = words_per_sentence.len();
        let tokens = text.split_whitespace().collect_vec();
        for sentence in tokens.split_inclusive(|token| token.ends_with(['.', '!', '?'])) {
            let words_before = words.len();
            words.extend(sentence.iter().filter_map(|token| word_in(token)));
            words_per_sentence.push(Some(words.len() - words_before));
        }
        sentences_per_row.push(Some(words_per_sentence.len() - sentences_before));
    }
    let sentences = nested::lists(Arc::new(StringArray::from(words)), &words_per_sentence)?;
    nested::lists(sentences, &sentences_per_row)
}

/// A token without the punctuation around it, if anything is left.
fn word_in(token: &str) -> Option<&str> {
    let word = token.trim_matches(|c: char| !c.is_alphanumeric());
    if word.is_empty() { None } else { Some(word) }
}
