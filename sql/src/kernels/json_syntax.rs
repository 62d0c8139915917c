//! The liberties that Spark allows in JSON, rewritten as strict JSON.

use std::borrow::Cow;

use serde_json::value::RawValue;

use super::json::quoted;
use super::scan::split_while;

// Strict JSON has no such numbers. They become strings, spelt as no writer would, so that they can
// still be told apart.
const NAN: &str = r#""Na\u004e""#;
const INFINITY: &str = r#""Infinit\u0079""#;
const NEGATIVE_INFINITY: &str = r#""-Infinit\u0079""#;

/// The JSON strings that stand for the numbers that are not finite.
pub(super) const NOT_FINITE: [&str; 3] = [NAN, INFINITY, NEGATIVE_INFINITY];

/// The deepest nesting that is rewritten. Without a limit, a line that leaves a bracket open would
/// be followed to the end of its file.
const MAX_DEPTH: usize = 200;

/// The departures from strict JSON that a reader accepts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct JsonExtensions {
    /// Strings in single quotes.
    pub single_quotes: bool,
    /// The words `NaN` and `Infinity`.
    pub non_numbers: bool,
    /// Comments after `//` or in `/* */`.
    pub comments: bool,
    /// Keys without quotes.
    pub bare_keys: bool,
    /// Numbers such as `007`.
    pub leading_zeros: bool,
    /// A backslash before any character.
    pub any_escape: bool,
    /// Control characters in a string that are not escaped.
    pub control_characters: bool,
}

/// A value as strict JSON.
pub struct Strict<'a> {
    pub json: Cow<'a, str>,
    /// How many bytes of the text it stands for.
    pub length: usize,
}

impl JsonExtensions {
    /// Spark's defaults.
    pub(crate) const DEFAULT: Self = Self {
        single_quotes: true,
        non_numbers: true,
        comments: false,
        bare_keys: false,
        leading_zeros: false,
        any_escape: false,
        control_characters: false,
    };

    /// The first value of `text`. Anything may follow it.
    pub fn first_value<'a>(&self, text: &'a str) -> Option<Strict<'a>> {
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
        if let Some(Ok(value)) = values.next() {
            return Some(Strict {
                json: value.get().into(),
                length: values.byte_offset(),
            });
        }
        let strict = self.rewrite(text)?;
        let is_valid = serde_json::from_str::<&RawValue>(&strict.json).is_ok();
        is_valid.then_some(strict)
    }

    /// The rest of `text` from its first character that is neither space nor comment.
    pub fn skip_space<'a>(&self, mut text: &'a str) -> &'a str {
        loop {
            text = text.trim_start();
            let end = match text.as_bytes() {
                [b'/', b'/', ..] if self.comments => "\n",
                [b'/', b'*', ..] if self.comments => "*/",
                _ => return text,
            };
            text = match text[2..].split_once(end) {
                Some((_comment, rest)) => rest,
                None => "",
            };
        }
    }

    /// Rewrites the first value of `text` token by token. The caller checks its grammar.
    fn rewrite<'a>(&self, text: &'a str) -> Option<Strict<'a>> {
        let mut json = String::new();
        let mut rest = text;
        let mut depth: usize = 0;
        loop {
            rest = self.skip_space(rest);
            let first = rest.chars().next()?;
            let follows_a_value = !json.is_empty() && !json.ends_with(['{', '[', ',', ':']);
            if follows_a_value && !"}],:".contains(first) {
                return None;
            }
            let (token, length) = match first {
                '{' | '[' | '}' | ']' | ',' | ':' => (first.to_string(), 1),
                '"' => self.string(rest, first)?,
                '\'' if self.single_quotes => self.string(rest, first)?,
                _ => self.word(rest)?,
            };
            json += &token;
            rest = &rest[length..];
            match first {
                '{' | '[' => depth += 1,
                '}' | ']' => depth = depth.checked_sub(1)?,
                _ => {}
            }
            if depth > MAX_DEPTH {
                return None;
            }
            if depth == 0 {
                return Some(Strict {
                    json: json.into(),
                    length: text.len() - rest.len(),
                });
            }
        }
    }

    /// The string that `text` starts with as strict JSON, and its length in `text`.
    fn string(&self, text: &str, quote: char) -> Option<(String, usize)> {
        let mut json = String::from('"');
        let mut characters = text.char_indices().skip(1);
        loop {
            let literal = match characters.next()? {
                (at, closing) if closing == quote => return Some((json + "\"", at + 1)),
                (_, '\\') => match characters.next()?.1 {
                    known if "\"\\/bfnrtu".contains(known) => {
                        json.extend(['\\', known]);
                        continue;
                    }
                    other if self.any_escape || (other == '\'' && self.single_quotes) => other,
                    _ => return None,
                },
                (_, control) if control < ' ' && !self.control_characters => return None,
                (_, other) => other,
            };
            if literal < ' ' || literal == '"' {
                json += &format!("\\u{:04x}", u32::from(literal));
            } else {
                json.push(literal);
            }
        }
    }

    /// The number, keyword or bare key that `text` starts with as strict JSON, and its length in
    /// `text`.
    fn word(&self, text: &str) -> Option<(String, usize)> {
        let is_inside = |c: char| c.is_alphanumeric() || "+-._$@#*".contains(c);
        let (word, rest) = split_while(text, is_inside);
        let json = match word {
            "" => return None,
            _ if self.bare_keys && self.skip_space(rest).starts_with(':') => quoted(word),
            "NaN" if self.non_numbers => NAN.into(),
            "Infinity" | "+Infinity" | "+INF" if self.non_numbers => INFINITY.into(),
            "-Infinity" | "-INF" if self.non_numbers => NEGATIVE_INFINITY.into(),
            _ if self.leading_zeros => without_leading_zeros(word),
            _ => word.into(),
        };
        Some((json, word.len()))
    }
}

fn without_leading_zeros(number: &str) -> String {
    let sign = if number.starts_with('-') { "-" } else { "" };
    let mut digits = &number[sign.len()..];
    while let [b'0', b'0'..=b'9', ..] = digits.as_bytes() {
        digits = &digits[1..];
    }
    format!("{sign}{digits}")
}
