//! Small steps that the parsers of numbers, dates and patterns share.

/// The longest start of `text` whose characters all pass `test`, and the rest.
#[inline]
pub(super) fn split_while(text: &str, test: impl Fn(char) -> bool) -> (&str, &str) {
    let end = text.find(|c| !test(c)).unwrap_or(text.len());
    text.split_at(end)
}

/// The text before the first `separator`, and the text after it if there is one.
#[inline]
pub(super) fn split_optional(text: &str, separator: char) -> (&str, Option<&str>) {
    match text.split_once(separator) {
        Some((before, after)) => (before, Some(after)),
        None => (text, None),
    }
}

/// The text before and after the first point. Without a point, the second is empty.
#[inline]
pub(super) fn split_at_point(text: &str) -> (&str, &str) {
    text.split_once('.').unwrap_or((text, ""))
}

#[inline]
pub(super) fn without_sign(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

/// Whether `text` has nothing but ASCII digits, which is also true of an empty one.
#[inline]
pub(super) fn is_all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}
