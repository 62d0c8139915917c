//! Changing the characters of a text.

use datafusion::arrow::datatypes::DataType::{Binary, List, Utf8};
use datafusion::functions::{string, unicode};
use datafusion::scalar::ScalarValue;
use datafusion_spark::function::string as spark;
use itertools::Itertools;

use crate::diagnostic::{Kind, Result};
use crate::functions::{Args, Function, arrays, rowwise, scalar};
use crate::value::Value;

#[rustfmt::skip]
pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("upper ucase", 1..=1, |args| args.library(string::upper(), &[Utf8], Utf8)),
        scalar("lower lcase", 1..=1, |args| args.library(string::lower(), &[Utf8], Utf8)),
        scalar("initcap", 1..=1, initcap),
        scalar("reverse", 1..=1, reverse),
        scalar("replace", 2..=3, replace),
        scalar("translate", 3..=3, |args| args.library(unicode::translate(), &[Utf8], Utf8)),
        scalar("mask", 1..=5, mask),
        scalar("quote", 1..=1, quote),
        scalar("soundex", 1..=1, |args| args.library(spark::soundex(), &[Utf8], Utf8)),
        scalar("char chr", 1..=1, character),
    ]
}

fn initcap(args: Args) -> Result<Value> {
    rowwise!(args, fn(text: Text) -> Text { Some(text.split(' ').map(capitalize).join(" ")) })
}

fn capitalize(word: &str) -> String {
    let mut chars = word.chars();
    let Some(first) = chars.next() else {
        return String::new();
    };
    let rest = chars.flat_map(char::to_lowercase);
    first.to_uppercase().chain(rest).collect()
}

fn reverse(args: Args) -> Result<Value> {
    match args.ty(0) {
        List(_) => arrays::rearrange(args, |_, positions| positions.reverse()),
        Binary => rowwise!(args, fn(bytes: Bytes) -> Bytes {
            Some(bytes.iter().rev().copied().collect_vec())
        }),
        _ => args.library(unicode::reverse(), &[Utf8], Utf8),
    }
}

fn replace(args: Args) -> Result<Value> {
    rowwise!(args.or(2, ""), fn(text: Text, old: Text, new: Text) -> Text {
        Some(if old.is_empty() { text.to_owned() } else { text.replace(old, new) })
    })
}

/// Hides a text. Capitals, small letters, digits and the rest each have their sign, and NULL keeps
/// them as they are.
fn mask(args: Args) -> Result<Value> {
    let args = args.or(1, "X").or(2, "x").or(3, "n");
    let mut args = args.or(4, ScalarValue::Null);
    for index in 0..args.count() {
        args = args.exactly(index, &Utf8)?;
    }
    let mut signs = [None; 4];
    for (sign, index) in signs.iter_mut().zip(1..) {
        *sign = mask_sign(&args, index)?;
    }
    let args = args.with([args.value(0)]).named(&format!("mask{signs:?}"));
    rowwise!(args, [signs] fn(text: Text) -> Text {
        Some(text.chars().map(|c| mask_char(c, signs)).collect::<String>())
    })
}

/// The character at `index`, or None if that argument is NULL.
fn mask_sign(args: &Args, index: usize) -> Result<Option<char>> {
    if args.is_null_constant(index) {
        return Ok(None);
    }
    if let Ok(sign) = args.constant_text(index)?.chars().exactly_one() {
        return Ok(Some(sign));
    }
    let error = Kind::Invalid.error("a sign of `mask` is one character");
    args.place(index, Err(error))
}

fn mask_char(c: char, [capital, small, digit, other]: [Option<char>; 4]) -> char {
    let sign = if c.is_uppercase() {
        capital
    } else if c.is_lowercase() {
        small
    } else if c.is_numeric() {
        digit
    } else {
        other
    };
    sign.unwrap_or(c)
}

fn quote(args: Args) -> Result<Value> {
    rowwise!(args, fn(text: Text) -> Text { Some(format!("'{}'", text.replace('\'', r"\'"))) })
}

/// The character whose code is the lowest byte of a number.
fn character(args: Args) -> Result<Value> {
    rowwise!(args, fn(code: Long) -> Text {
        Some(if code < 0 { String::new() } else { char::from(code as u8).to_string() })
    })
}
