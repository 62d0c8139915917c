//! URLs. Their parts are given as they are written, which a parser that normalizes them cannot do.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{Function, rowwise, scalar};
use crate::diagnostic::bail;

/// As in an HTML form.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'*')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b' ');

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("parse_url try_parse_url", 2..=3, |args| {
            let is_strict = args.dialect.ansi && !args.is_try();
            let has_key = args.count() == 3;
            rowwise!(args.or(2, ""), [is_strict, has_key] |url: Text, wanted: Text, key: Text| -> Result<Text> {
                let is_valid =
                    !url.contains(|c: char| c.is_whitespace() || c.is_control() || "\"<>\\^`{|}".contains(c));
                if is_strict && !is_valid {
                    bail!(Data, "'{url}' is not a URL; `try_parse_url` gives NULL for it");
                }
                let value_in = |query: &'_ str| {
                    query.split('&').find_map(|pair| Some(pair.strip_prefix(key)?.strip_prefix('=')?.to_owned()))
                };
                let found = part(url, wanted).filter(|_| is_valid && (!has_key || wanted == "QUERY"));
                Ok(if has_key { found.and_then(value_in) } else { found.map(str::to_owned) })
            })
        }),
        scalar("url_encode", 1..=1, |args| {
            rowwise!(args, |text: Text| -> Text {
                Some(
                    utf8_percent_encode(text, ESCAPED)
                        .to_string()
                        .replace(' ', "+"),
                )
            })
        }),
        scalar("url_decode try_url_decode", 1..=1, |args| {
            rowwise!(
                args.or_fail("a % is not followed by two hexadecimal digits"),
                |text: Text| -> Text {
                    let is_valid = text.split('%').skip(1).all(|rest| {
                        rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2
                    });
                    is_valid.then(|| {
                        percent_decode_str(&text.replace('+', " "))
                            .decode_utf8_lossy()
                            .into_owned()
                    })
                }
            )
        }),
    ]
}

fn part<'a>(url: &'a str, wanted: &str) -> Option<&'a str> {
    let cut = |text: &'a str, mark: char| {
        text.split_once(mark)
            .map_or((text, None), |(before, after)| (before, Some(after)))
    };
    let (rest, fragment) = cut(url, '#');
    let (scheme, rest) = match rest.split_once(':') {
        Some((scheme, rest)) if !scheme.contains(['/', '?']) => (Some(scheme), rest),
        _ => (None, rest),
    };
    let (authority, file) = match rest.strip_prefix("//") {
        Some(rest) => Some(rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len())))
            .map(|(it, file)| (Some(it), file))?,
        None => (None, rest),
    };
    let (user, server) = authority
        .and_then(|it| it.rsplit_once('@'))
        .map_or((None, authority), |(user, it)| (Some(user), Some(it)));
    match wanted {
        "PROTOCOL" => scheme,
        "AUTHORITY" => authority,
        "USERINFO" => user,
        "HOST" => server
            .map(|it| {
                it.rsplit_once(':')
                    .filter(|_| !it.ends_with(']'))
                    .map_or(it, |(host, _)| host)
            })
            .filter(|it| !it.is_empty()),
        "FILE" => Some(file),
        "PATH" => Some(cut(file, '?').0),
        "QUERY" => cut(file, '?').1,
        "REF" => fragment,
        _ => None,
    }
}
