//! Asking about a text: how long it is, what it holds and where, and how like another it is.

use datafusion::arrow::datatypes::DataType::{Binary, Boolean, Int32, Utf8};
use datafusion::functions::{string, unicode};
use itertools::Itertools;

use super::substring;
use crate::diagnostic::Result;
use crate::functions::{Args, Function, conditional, rowwise, scalar};
use crate::value::Value;

#[rustfmt::skip]
pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("length len char_length character_length", 1..=1, length),
        scalar("octet_length", 1..=1, |args| encoded_length(args, 1)),
        scalar("bit_length", 1..=1, |args| encoded_length(args, 8)),
        scalar("ascii", 1..=1, |args| args.library(string::ascii(), &[Utf8], Int32)),
        scalar("contains", 2..=2, |args| args.library(string::contains(), &[Utf8], Boolean)),
        scalar("startswith", 2..=2, |args| args.library(string::starts_with(), &[Utf8], Boolean)),
        scalar("endswith", 2..=2, |args| args.library(string::ends_with(), &[Utf8], Boolean)),
        scalar("instr", 2..=4, instr),
        scalar("locate position", 2..=3, locate),
        scalar("find_in_set", 2..=2, find_in_set),
        scalar("levenshtein", 2..=3, levenshtein),
        scalar("jaro_winkler_similarity", 2..=2, jaro_winkler_similarity),
        scalar("luhn_check", 1..=1, luhn_check),
    ]
}

fn length(args: Args) -> Result<Value> {
    match args.ty(0) {
        Binary => rowwise!(args, fn(bytes: Bytes) -> Int { Some(bytes.len() as i32) }),
        _ => args.library(unicode::character_length(), &[Utf8], Int32),
    }
}

/// The length in bytes or in bits.
fn encoded_length(args: Args, units_per_byte: i32) -> Result<Value> {
    let ty = if *args.ty(0) == Binary { Binary } else { Utf8 };
    let args = args.with([args.get(0, &ty)?]);
    rowwise!(args, [units_per_byte] fn(bytes: Bytes) -> Int {
        (bytes.len() as i32).checked_mul(units_per_byte)
    })
}

fn instr(args: Args) -> Result<Value> {
    let args = args.or(2, 1).or(3, 1);
    rowwise!(args, fn(text: Text, part: Text, start: Int, occurrence: Int) -> Int {
        let skipped = usize::try_from(occurrence).ok()?.checked_sub(1)?;
        Some(find_occurrence(text, part, start, skipped).unwrap_or(0))
    })
}

/// The position of `part`, after `skipped` other occurrences. A negative `start` counts from the
/// end, and searches backwards.
fn find_occurrence(text: &str, part: &str, start: i32, skipped: usize) -> Option<i32> {
    let offsets = text.char_indices().map(|(offset, _)| offset);
    let positions = offsets
        .chain([text.len()])
        .zip(1..)
        .filter(|(offset, _)| text[*offset..].starts_with(part))
        .map(|(_, position)| position);
    match start {
        0 => None,
        1.. => positions.filter(|position| *position >= start).nth(skipped),
        _ => {
            let last = text.chars().count() as i32 + 1 + start;
            let earlier = positions.take_while(|position| *position <= last);
            earlier.collect_vec().into_iter().nth_back(skipped)
        }
    }
}

fn locate(args: Args) -> Result<Value> {
    let args = args.or(2, 1);
    // A start that is NULL gives 0, not NULL.
    let start = args.get(2, &Int32)?;
    let start = conditional::coalesce(args.call("coalesce", [start, Value::literal(0)]))?;
    let args = args.with([args.value(0), args.value(1), start]);
    rowwise!(args, fn(part: Text, text: Text, start: Int) -> Int {
        if start <= 0 {
            return Some(0);
        }
        if part.is_empty() {
            return Some(1);
        }
        let rest = substring(text, start, i32::MAX);
        match rest.find(part) {
            Some(offset) => Some(start + rest[..offset].chars().count() as i32),
            None => Some(0),
        }
    })
}

fn find_in_set(args: Args) -> Result<Value> {
    rowwise!(args, fn(wanted: Text, list: Text) -> Int {
        match list.split(',').position(|item| item == wanted) {
            Some(index) => Some(index as i32 + 1),
            None => Some(0),
        }
    })
}

fn levenshtein(args: Args) -> Result<Value> {
    rowwise!(args.or(2, i32::MAX), fn(a: Text, b: Text, threshold: Int) -> Int {
        let distance = strsim::levenshtein(a, b) as i32;
        Some(if distance <= threshold { distance } else { -1 })
    })
}

fn jaro_winkler_similarity(args: Args) -> Result<Value> {
    rowwise!(args, fn(a: Text, b: Text) -> Double { Some(strsim::jaro_winkler(a, b)) })
}

fn luhn_check(args: Args) -> Result<Value> {
    rowwise!(args, fn(text: Text) -> Bool {
        Some(!text.is_empty() && luhn_sum(text).is_some_and(|sum| sum % 10 == 0))
    })
}

/// The sum of the digits once every second one from the end is doubled, if all are digits.
fn luhn_sum(text: &str) -> Option<u32> {
    let mut sum = 0;
    for (c, weight) in text.chars().rev().zip([1, 2].into_iter().cycle()) {
        let weighted = c.to_digit(10)? * weight;
        sum += weighted / 10 + weighted % 10;
    }
    Some(sum)
}
