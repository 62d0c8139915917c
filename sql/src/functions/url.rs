//! Functions of URLs.
//!
//! Their parts are given as they are written, which a parser that normalizes them cannot do.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{Args, Function, rowwise, scalar};
use crate::diagnostic::{Result, bail};
use crate::value::Value;

/// The characters that are written with a `%`, as in an HTML form.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'*')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b' ');

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("parse_url try_parse_url", 2..=3, parse_url),
        scalar("url_encode", 1..=1, url_encode),
        scalar("url_decode try_url_decode", 1..=1, url_decode),
    ]
}

fn parse_url(args: Args) -> Result<Value> {
    let is_strict = args.dialect.ansi && !args.is_try();
    let has_key = args.count() == 3;
    let args = args.or(2, "");
    rowwise!(args, [is_strict, has_key] fn(url: Text, wanted: Text, key: Text) -> Result<Text> {
        if url.contains(is_forbidden) {
            if is_strict {
                bail!(Data, "'{url}' is not a URL; `try_parse_url` gives NULL for it");
            }
            return Ok(None);
        }
        if !has_key {
            return Ok(part(url, wanted));
        }
        Ok(if wanted == "QUERY" { query_value(url, key) } else { None })
    })
}

/// Whether a character may stand nowhere in a URL.
fn is_forbidden(c: char) -> bool {
    c.is_whitespace() || c.is_control() || "\"<>\\^`{|}".contains(c)
}

/// The part that `parse_url` knows as `wanted`, of `scheme://user@host:port/path?query#fragment`.
fn part<'a>(url: &'a str, wanted: &str) -> Option<&'a str> {
    let (rest, fragment) = cut(url, '#');
    let (scheme, rest) = match rest.split_once(':') {
        Some((scheme, rest)) if !scheme.contains(['/', '?']) => (Some(scheme), rest),
        _ => (None, rest),
    };
    let (authority, file) = match rest.strip_prefix("//") {
        Some(rest) => {
            let end = rest.find(['/', '?']).unwrap_or(rest.len());
            (Some(&rest[..end]), &rest[end..])
        }
        None => (None, rest),
    };
    let (path, query) = cut(file, '?');
    match wanted {
        "PROTOCOL" => scheme,
        "AUTHORITY" => authority,
        "USERINFO" => authority?.rsplit_once('@').map(|(user, _)| user),
        "HOST" => host(authority?),
        "FILE" => Some(file),
        "PATH" => Some(path),
        "QUERY" => query,
        "REF" => fragment,
        _ => None,
    }
}

/// The text before the first `mark`, and the text after it if there is one.
fn cut(text: &str, mark: char) -> (&str, Option<&str>) {
    match text.split_once(mark) {
        Some((before, after)) => (before, Some(after)),
        None => (text, None),
    }
}

fn host(authority: &str) -> Option<&str> {
    let server = authority.rsplit('@').next()?;
    let host = match server.rsplit_once(':') {
        // The colons of an IPv6 address stand in brackets.
        Some((host, _port)) if !server.ends_with(']') => host,
        _ => server,
    };
    if host.is_empty() { None } else { Some(host) }
}

/// The first value of `key` in a URL's query.
fn query_value<'a>(url: &'a str, key: &str) -> Option<&'a str> {
    let mut pairs = part(url, "QUERY")?.split('&');
    pairs.find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
}

fn url_encode(args: Args) -> Result<Value> {
    rowwise!(args, fn(text: Text) -> Text {
        Some(utf8_percent_encode(text, ESCAPED).to_string().replace(' ', "+"))
    })
}

fn url_decode(args: Args) -> Result<Value> {
    let args = args.or_fail("a % is not followed by two hexadecimal digits");
    rowwise!(args, fn(text: Text) -> Text {
        if !text.split('%').skip(1).all(starts_with_hex_pair) {
            return None;
        }
        let spaced = text.replace('+', " ");
        Some(percent_decode_str(&spaced).decode_utf8_lossy().into_owned())
    })
}

fn starts_with_hex_pair(text: &str) -> bool {
    text.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2
}
