//! The liberties that Spark allows in JSON, rewritten as strict JSON.

use std::borrow::Cow;

use serde_json::value::RawValue;

use super::json::quoted;

/// Strict JSON has no such numbers. They become strings, spelt as no writer would, so that they can still be told apart.
pub(crate) const NOT_FINITE: [&str; 3] =
    [r#""Na\u004e""#, r#""Infinit\u0079""#, r#""-Infinit\u0079""#];

/// A line that leaves a bracket open would else be followed to the end of its file.
const MAX_DEPTH: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Liberties {
    pub single_quotes: bool,
    /// `NaN` and `Infinity`.
    pub non_numbers: bool,
    pub comments: bool,
    pub bare_keys: bool,
    pub leading_zeros: bool,
    /// A backslash before any character.
    pub any_escape: bool,
    pub control_characters: bool,
}

/// A value as strict JSON.
pub struct Strict<'a> {
    pub json: Cow<'a, str>,
    /// How many bytes of the text it stands for.
    pub length: usize,
}

impl Liberties {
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
        self.rewrite(text)
            .filter(|strict| serde_json::from_str::<&RawValue>(&strict.json).is_ok())
    }

    /// `text` from its first character that is neither space nor comment.
    pub fn skip_space<'a>(&self, mut text: &'a str) -> &'a str {
        loop {
            text = text.trim_start();
            let end = match text.as_bytes() {
                [b'/', b'/', ..] if self.comments => "\n",
                [b'/', b'*', ..] if self.comments => "*/",
                _ => return text,
            };
            text = text[2..].split_once(end).map_or("", |(_, rest)| rest);
        }
    }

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
            depth = (depth + usize::from("{[".contains(first)))
                .checked_sub("}]".contains(first).into())?;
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

    /// The string that `text` starts with, and its length there.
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

    /// The number, keyword or bare key that `text` starts with, and its length there.
    fn word(&self, text: &str) -> Option<(String, usize)> {
        let is_inside = |c: char| c.is_alphanumeric() || "+-._$@#*".contains(c);
        let (word, rest) = text.split_at(text.find(|c| !is_inside(c)).unwrap_or(text.len()));
        let json = match word {
            "" => return None,
            _ if self.bare_keys && self.skip_space(rest).starts_with(':') => quoted(word),
            "NaN" if self.non_numbers => NOT_FINITE[0].into(),
            "Infinity" | "+Infinity" | "+INF" if self.non_numbers => NOT_FINITE[1].into(),
            "-Infinity" | "-INF" if self.non_numbers => NOT_FINITE[2].into(),
            _ if self.leading_zeros => without_leading_zeros(word),
            _ => word.into(),
        };
        Some((json, word.len()))
    }
}

fn without_leading_zeros(number: &str) -> String {
    let (sign, mut digits) = number.split_at(number.starts_with('-').into());
    while let [b'0', b'0'..=b'9', ..] = digits.as_bytes() {
        digits = &digits[1..];
    }
    format!("{sign}{digits}")
}
