//! Turns the text of a date pattern into its elements, and refuses what Spark refuses.

use std::iter::Peekable;
use std::str::Chars;

use itertools::Itertools;

use super::{Element, Pattern};
use crate::diagnostic::{Kind, Result, bail, count};

/// The letters that stand for a field.
const LETTERS: &str = "GyDMLdQqEFaHkKhmsSVzOXxZ";
/// How deep optional sections may nest.
const MAX_DEPTH: usize = 16;

pub(super) fn compile(text: &str) -> Result<Pattern> {
    if text.matches('\'').count() % 2 == 1 {
        bail!(
            Invalid,
            "a quote is never closed in the date pattern '{text}'"
        );
    }
    let mut elements = Vec::new();
    // For each `[` that is still open, the elements before it.
    let mut enclosing = Vec::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\'' => elements.push(Element::Literal(read_quoted(&mut chars))),
            '[' if enclosing.len() < MAX_DEPTH => enclosing.push(std::mem::take(&mut elements)),
            ']' if let Some(before) = enclosing.pop() => {
                let section = std::mem::replace(&mut elements, before);
                elements.push(Element::Optional(Pattern(section)));
            }
            letter if LETTERS.contains(letter) => {
                let width = 1 + chars.peeking_take_while(|next| *next == letter).count();
                check_width(letter, width, text)?;
                elements.push(Element::Field { letter, width });
            }
            _ => {
                check_literal(c, text)?;
                elements.push(Element::Literal(c.into()));
            }
        }
    }
    if !enclosing.is_empty() {
        bail!(
            Invalid,
            "a `[` is never closed in the date pattern '{text}'"
        );
    }
    Ok(Pattern(elements))
}

/// Reads up to a closing quote. Two quotes in a row stand for one.
pub(super) fn read_quoted(chars: &mut Peekable<Chars>) -> String {
    let mut literal: String = chars.by_ref().take_while(|c| *c != '\'').collect();
    if literal.is_empty() || chars.peek() == Some(&'\'') {
        literal.push('\'');
    }
    literal
}

/// Fails unless `c` may stand for itself without quotes in the pattern `text`.
fn check_literal(c: char, text: &str) -> Result<()> {
    if matches!(c, 'Y' | 'w' | 'W' | 'u' | 'e' | 'c') {
        let message = format!("Spark refuses the week-based letter {c} in the pattern '{text}'");
        let help = "a year is `yyyy`, and `weekofyear` and `dayofweek` give the rest";
        return Err(Kind::Invalid.error(message).help(help));
    }
    if c.is_ascii_alphabetic() || c == '[' || c == ']' {
        bail!(
            Invalid,
            "{c} means nothing in the date pattern '{text}'; put plain text in single quotes"
        );
    }
    Ok(())
}

/// Fails unless `letter` may stand `width` times in a row in the pattern `text`.
fn check_width(letter: char, width: usize, text: &str) -> Result<()> {
    let most = match letter {
        'a' | 'F' => 1,
        'd' | 'H' | 'h' | 'k' | 'K' | 'm' | 's' | 'V' => 2,
        'D' => 3,
        'X' | 'x' | 'Z' => 5,
        'y' => 6,
        'S' => 9,
        _ => 4,
    };
    if width > most {
        let times = count(most as u64, "time");
        bail!(
            Invalid,
            "{letter} stands at most {times} in a row in the date pattern '{text}'"
        );
    }
    let allowed = match (letter, width) {
        ('z', 4) => {
            let message = "the long name of a time zone, zzzz, is not supported";
            let help = "z gives its short name, and VV its id";
            return Err(Kind::Unsupported.error(message).help(help));
        }
        ('V', 1) => "twice",
        ('O', 2 | 3) => "once or four times",
        _ => return Ok(()),
    };
    bail!(
        Invalid,
        "{letter} stands {allowed} in a row in a date pattern, unlike in '{text}'"
    )
}
