//! Java's regular expressions, on `fancy-regex`.

use std::ops::Range;
use std::rc::Rc;

use fancy_regex::{Captures, Regex};
use itertools::Itertools;

use super::Latest;
use crate::diagnostic::{Error, Kind, Result, bail};

/// The expression as it suits `text`. Java's `$` also matches before a last line break, which takes a slower search.
pub(crate) fn get(pattern: &str, text: &str) -> Result<Rc<Regex>> {
    thread_local!(static LATEST: [Latest<Regex>; 2] = const { [Latest::new(), Latest::new()] });
    LATEST.with(|[plain, careful]| match text.ends_with(['\n', '\r']) {
        false => plain.get(pattern, |pattern| compile(pattern, "$")),
        true => careful.get(pattern, |pattern| {
            compile(pattern, r"(?:$|(?=(?:\r\n|\r|(?<!\r)\n)\z))")
        }),
    })
}

fn compile(pattern: &str, end: &str) -> Result<Regex> {
    Regex::new(&translate(pattern, end)).map_err(|error| {
        Kind::Invalid.error(format!("'{pattern}' is not a regular expression: {error}"))
    })
}

impl From<fancy_regex::Error> for Error {
    fn from(error: fancy_regex::Error) -> Self {
        Kind::Limit.error(format!("a regular expression gave up: {error}"))
    }
}

const POSIX_NAMES: &str =
    "Alnum Alpha ASCII Blank Cntrl Digit Graph Lower Print Punct Space Upper XDigit";

/// Java's `\d`, `\w` and `\s` match only ASCII, its `.` matches no kind of line break, and it has more escapes.
fn translate(pattern: &str, end: &str) -> String {
    let flags = pattern
        .split("(?")
        .skip(1)
        .flat_map(|rest| rest.chars().take_while(char::is_ascii_alphabetic));
    let flags: String = flags.collect();
    let dot = if flags.contains('s') {
        "."
    } else {
        r"[^\n\r\x{85}\x{2028}\x{2029}]"
    };
    // Without `u`, Java ignores the case of ASCII letters only.
    let folds_only_ascii =
        flags.contains('i') && !flags.contains(['u', 'U']) && !pattern.is_ascii();
    let mut translated = String::new();
    let mut chars = pattern.chars();
    let mut open_classes = 0usize;
    let mut class_start = 0;
    while let Some(c) = chars.next() {
        match c {
            '\\' => {
                let (escape, rest) = translate_escape(chars.as_str());
                // After a class such as `\w`, a hyphen starts no range.
                let guard = if open_classes > 0 && escape.starts_with('[') && rest.starts_with('-')
                {
                    "\\"
                } else {
                    ""
                };
                translated.extend([&escape, guard]);
                chars = rest.chars();
            }
            '.' if open_classes == 0 => translated += dot,
            '$' if open_classes == 0 => translated += end,
            // Java has no `[:digit:]`, and takes it for a class of those letters.
            ':' if open_classes > 0 => translated += r"\x3a",
            '[' => {
                if open_classes == 0 {
                    class_start = translated.len();
                }
                open_classes += 1;
                translated.push(c);
            }
            ']' if open_classes > 0 => {
                open_classes -= 1;
                translated.push(c);
                if open_classes == 0 && folds_only_ascii {
                    let class = translated.split_off(class_start);
                    translated += &format!("(?:[{class}&&[:ascii:]]|(?-i:[{class}&&[:^ascii:]]))");
                }
            }
            _ if folds_only_ascii && open_classes == 0 && !c.is_ascii() => {
                translated += &format!("(?-i:{c})")
            }
            _ => translated.push(c),
        }
    }
    translated
}

/// Takes what follows a backslash. Gives its translation and the rest.
fn translate_escape(after: &str) -> (String, &str) {
    let mut chars = after.chars();
    let (escaped, rest) = (chars.next(), chars.as_str());
    let posix = rest
        .strip_prefix('{')
        .and_then(|it| it.split_once('}'))
        .filter(|(name, _)| POSIX_NAMES.split(' ').contains(name));
    let translated = match (escaped, posix) {
        (Some('d'), _) => "[0-9]",
        (Some('D'), _) => "[^0-9]",
        (Some('w'), _) => "[0-9A-Za-z_]",
        (Some('W'), _) => "[^0-9A-Za-z_]",
        (Some('s'), _) => r"[ \t-\r]",
        (Some('S'), _) => r"[^ \t-\r]",
        (Some('h'), _) => r"[\t\p{Zs}]",
        (Some('H'), _) => r"[^\t\p{Zs}]",
        (Some('R'), _) => r"(?:\r\n|[\n-\r\x{85}\x{2028}\x{2029}])",
        (Some('<' | '>'), _) => &after[..1],
        (Some('Q'), _) => {
            let (literal, rest) = rest.split_once(r"\E").unwrap_or((rest, ""));
            return (fancy_regex::escape(literal).into_owned(), rest);
        }
        (Some(p @ ('p' | 'P')), Some((name, rest))) => {
            return (
                format!(
                    "[{}[:{}:]]",
                    if p == 'P' { "^" } else { "" },
                    name.to_lowercase()
                ),
                rest,
            );
        }
        _ => return (['\\'].into_iter().chain(escaped).collect(), rest),
    };
    (translated.to_owned(), rest)
}

/// As in Java, an empty match may follow directly on another.
pub(crate) fn matches<'a>(
    pattern: &str,
    text: &'a str,
) -> Result<impl Iterator<Item = Result<Captures<'a>>> + use<'a>> {
    let (regex, mut next) = (get(pattern, text)?, Some(0));
    Ok(std::iter::from_fn(move || {
        let found = regex.captures_from_pos(text, next.take()?).transpose()?;
        next = found
            .as_ref()
            .ok()
            .map(range)
            .and_then(|it| match it.is_empty() {
                true => text[it.end..].chars().next().map(|c| it.end + c.len_utf8()),
                false => Some(it.end),
            });
        Some(found.map_err(Error::from))
    }))
}

fn range(found: &Captures) -> Range<usize> {
    found.get(0).map_or(0..0, |whole| whole.range())
}

/// A group that took no part in the match is empty.
pub(crate) fn group<'a>(found: &Captures<'a>, index: i32) -> Result<&'a str> {
    match usize::try_from(index) {
        Ok(index) if index < found.len() => Ok(found.get(index).map_or("", |group| group.as_str())),
        _ => bail!(
            Invalid,
            "the regular expression has {} groups, so there is no group {index}",
            found.len() - 1
        ),
    }
}

/// In `replacement`, `$1` stands for a group and a backslash takes the next character as it is.
pub(crate) fn replace_all(pattern: &str, text: &str, replacement: &str) -> Result<String> {
    let (mut replaced, mut copied) = (String::new(), 0);
    for found in matches(pattern, text)? {
        let found = found?;
        let whole = range(&found);
        replaced += &text[copied..whole.start];
        copied = whole.end;
        let mut chars = replacement.chars().peekable();
        while let Some(c) = chars.next() {
            match c {
                '\\' => replaced.extend(chars.next()),
                '$' => match chars.next().and_then(|digit| digit.to_digit(10)) {
                    Some(first) => {
                        // A second digit counts only if there are that many groups.
                        let second = chars.next_if(|c| {
                            c.to_digit(10)
                                .is_some_and(|it| ((first * 10 + it) as usize) < found.len())
                        });
                        replaced += group(
                            &found,
                            second
                                .and_then(|c| c.to_digit(10))
                                .map_or(first, |it| first * 10 + it)
                                as i32,
                        )?;
                    }
                    None => bail!(
                        Invalid,
                        r"in the replacement '{replacement}', `$` needs a group's number; write `\\$` for the sign"
                    ),
                },
                _ => replaced.push(c),
            }
        }
    }
    Ok(replaced + &text[copied..])
}

/// At most `limit` parts, if that is positive.
pub(crate) fn split<'a>(pattern: &str, text: &'a str, limit: i32) -> Result<Vec<&'a str>> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for found in matches(pattern, text)? {
        let found = range(&found?);
        if parts.len() as i32 + 1 == limit {
            break;
        }
        let is_at_an_end = found.is_empty()
            && (found.start == 0 || (found.end == text.len() && pattern.is_empty()));
        if !is_at_an_end {
            parts.push(&text[start..found.start]);
            start = found.end;
        }
    }
    parts.push(&text[start..]);
    Ok(parts)
}
