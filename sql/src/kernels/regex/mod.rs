//! Java's regular expressions, on `fancy-regex`: finding, replacing and splitting as Java does.

mod translate;

use std::iter::Peekable;
use std::ops::Range;
use std::rc::Rc;
use std::str::Chars;

use fancy_regex::{Captures, Regex};

use super::cache::PatternCache;
use crate::diagnostic::{Error, Kind, Result, bail};

/// What Java's `$` means: it also matches before a last line break. This takes a slower search.
const END_OR_LAST_BREAK: &str = r"(?:$|(?=(?:\r\n|\r|(?<!\r)\n)\z))";

/// The compiled expression that suits `text`. Only a text that ends a line needs Java's own `$`.
pub(crate) fn get(pattern: &str, text: &str) -> Result<Rc<Regex>> {
    thread_local! {
        static PLAIN: PatternCache<Regex> = const { PatternCache::new() };
        static FOR_LINES: PatternCache<Regex> = const { PatternCache::new() };
    }
    if text.ends_with(['\n', '\r']) {
        FOR_LINES.with(|cache| cache.get(pattern, |pattern| compile(pattern, END_OR_LAST_BREAK)))
    } else {
        PLAIN.with(|cache| cache.get(pattern, |pattern| compile(pattern, "$")))
    }
}

/// Compiles one of Java's expressions, with `dollar` in place of its `$`.
fn compile(pattern: &str, dollar: &str) -> Result<Regex> {
    match Regex::new(&translate::translate(pattern, dollar)) {
        Ok(regex) => Ok(regex),
        Err(error) => bail!(Invalid, "'{pattern}' is not a regular expression: {error}"),
    }
}

impl From<fancy_regex::Error> for Error {
    fn from(error: fancy_regex::Error) -> Self {
        Kind::Limit.error(format!("a regular expression gave up: {error}"))
    }
}

/// Each match in `text`. As in Java, an empty match may follow directly on another.
pub(crate) fn matches<'a>(
    pattern: &str,
    text: &'a str,
) -> Result<impl Iterator<Item = Result<Captures<'a>>> + use<'a>> {
    let regex = get(pattern, text)?;
    let mut next_start = Some(0);
    Ok(std::iter::from_fn(move || {
        let start = next_start.take()?;
        let found = regex.captures_from_pos(text, start).transpose()?;
        if let Ok(found) = &found {
            next_start = start_after(text, range(found));
        }
        Some(found.map_err(Error::from))
    }))
}

/// Where the search goes on after a match. After an empty one, that is a character further.
fn start_after(text: &str, found: Range<usize>) -> Option<usize> {
    if !found.is_empty() {
        return Some(found.end);
    }
    let skipped = text[found.end..].chars().next()?;
    Some(found.end + skipped.len_utf8())
}

/// Where the whole of a match lies.
fn range(found: &Captures) -> Range<usize> {
    match found.get(0) {
        Some(whole) => whole.range(),
        None => 0..0,
    }
}

/// The text of a group. One that took no part in the match is empty.
pub(crate) fn group<'a>(found: &Captures<'a>, index: i32) -> Result<&'a str> {
    if index < 0 || index as usize >= found.len() {
        let groups = found.len() - 1;
        bail!(
            Invalid,
            "the regular expression has {groups} groups, so there is no group {index}"
        );
    }
    match found.get(index as usize) {
        Some(group) => Ok(group.as_str()),
        None => Ok(""),
    }
}

/// Replaces each match. In `replacement`, `$1` stands for a group, and a backslash takes the next
/// character as it is.
pub(crate) fn replace_all(pattern: &str, text: &str, replacement: &str) -> Result<String> {
    let mut replaced = String::new();
    let mut copied = 0;
    for found in matches(pattern, text)? {
        let found = found?;
        let whole = range(&found);
        replaced += &text[copied..whole.start];
        copied = whole.end;
        append_replacement(&mut replaced, replacement, &found)?;
    }
    Ok(replaced + &text[copied..])
}

fn append_replacement(output: &mut String, replacement: &str, found: &Captures) -> Result<()> {
    let mut chars = replacement.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\\' => output.extend(chars.next()),
            '$' => {
                let Some(index) = read_group_number(&mut chars, found) else {
                    bail!(
                        Invalid,
                        "in the replacement '{replacement}', `$` needs a group's number; \
                         write `\\\\$` for the sign"
                    );
                };
                output.push_str(group(found, index as i32)?);
            }
            _ => output.push(c),
        }
    }
    Ok(())
}

/// Reads the number after a `$`. A second digit counts only if there are that many groups.
fn read_group_number(chars: &mut Peekable<Chars>, found: &Captures) -> Option<u32> {
    let first = chars.next()?.to_digit(10)?;
    if let Some(second) = chars.peek().and_then(|c| c.to_digit(10)) {
        let number = first * 10 + second;
        if (number as usize) < found.len() {
            chars.next();
            return Some(number);
        }
    }
    Some(first)
}

/// The parts of `text` between the matches: at most `limit` of them, if that is positive.
pub(crate) fn split<'a>(pattern: &str, text: &'a str, limit: i32) -> Result<Vec<&'a str>> {
    let mut parts = Vec::new();
    let mut start = 0;
    for found in matches(pattern, text)? {
        let found = range(&found?);
        if parts.len() as i32 + 1 == limit {
            break;
        }
        let is_at_an_end = found.start == 0 || (found.end == text.len() && pattern.is_empty());
        if found.is_empty() && is_at_an_end {
            continue;
        }
        parts.push(&text[start..found.start]);
        start = found.end;
    }
    parts.push(&text[start..]);
    Ok(parts)
}
