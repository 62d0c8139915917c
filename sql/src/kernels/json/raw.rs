//! Single JSON values as text: taking them apart one level at a time, and quoting strings.

use std::borrow::Cow;
use std::{fmt, io};

use indexmap::IndexMap;
use serde::de::{MapAccess, Visitor};
use serde::{Deserializer, Serialize};
use serde_json::Value;
use serde_json::ser::{CharEscape, CompactFormatter, Formatter, Serializer};
use serde_json::value::RawValue;

use crate::kernels::json_syntax::JsonExtensions;
use crate::kernels::number;
use crate::name::same;

/// The members of an object, whose values are still JSON text.
pub type Object<'a> = IndexMap<String, &'a RawValue>;

/// The members of `json`, if it is an object. A key that comes twice has its last value.
pub fn object(json: &str) -> Option<Object<'_>> {
    serde_json::from_str(json).ok()
}

/// The value of the key `name`, or else of the first key that differs from it only in letter case.
pub(in crate::kernels) fn member_in_any_case<'a>(
    object: &Object<'a>,
    name: &str,
) -> Option<&'a str> {
    if let Some(value) = object.get(name) {
        return Some(value.get());
    }
    let (_, value) = object.iter().find(|(key, _)| same(key, name))?;
    Some(value.get())
}

/// An object's members in their order, with those whose key comes twice.
pub fn members(json: &str) -> Option<Vec<(String, &str)>> {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    deserializer.deserialize_map(MemberVisitor).ok()
}

/// The visitor that collects the [`members`] of an object.
struct MemberVisitor;

impl<'de> Visitor<'de> for MemberVisitor {
    type Value = Vec<(String, &'de str)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((key, value)) = object.next_entry::<String, &RawValue>()? {
            members.push((key, value.get()));
        }
        Ok(members)
    }
}

/// The items of `json`, if it is an array.
pub fn array(json: &str) -> Option<Vec<&str>> {
    let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
    Some(items.into_iter().map(RawValue::get).collect())
}

/// A string's content, or any other value as compact JSON. None for null.
pub fn unquoted(json: &str) -> Option<Cow<'_, str>> {
    match json.as_bytes().first()? {
        b'n' => None,
        b'"' if !json.contains('\\') => json.get(1..json.len() - 1).map(Cow::Borrowed),
        b'"' => serde_json::from_str(json).ok().map(Cow::Owned),
        b'{' | b'[' => match serde_json::from_str::<Value>(json) {
            Ok(value) => Some(compact(&value).into()),
            Err(_) => Some(json.into()),
        },
        _ => Some(json.into()),
    }
}

/// The first value of a text, as Spark's functions take it. Anything may follow.
pub(crate) fn lenient(text: &str) -> Option<Cow<'_, str>> {
    Some(JsonExtensions::DEFAULT.first_value(text)?.json)
}

/// A value as Spark's functions give it: [`unquoted`], but a number with a fraction is written as
/// the double that Spark reads it as.
pub(crate) fn as_text(json: &str) -> Option<Cow<'_, str>> {
    match json.parse::<f64>() {
        Ok(number) if json.contains(['.', 'e', 'E']) => Some(number::format_float(number).into()),
        _ => unquoted(json),
    }
}

/// The JSON string that holds `text`.
pub fn quoted(text: &str) -> String {
    compact(&text)
}

/// A value as JSON without spaces.
fn compact(value: &impl Serialize) -> String {
    let mut json = Serializer::with_formatter(Vec::new(), CapitalEscapes);
    if value.serialize(&mut json).is_err() {
        return String::new();
    }
    String::from_utf8(json.into_inner()).unwrap_or_default()
}

/// A formatter that escapes a control character with capital digits, as Spark does: `\u001B`.
struct CapitalEscapes;

impl Formatter for CapitalEscapes {
    fn write_char_escape<W: ?Sized + io::Write>(
        &mut self,
        writer: &mut W,
        escape: CharEscape,
    ) -> io::Result<()> {
        match escape {
            CharEscape::AsciiControl(byte) => write!(writer, "\\u{byte:04X}"),
            other => CompactFormatter.write_char_escape(writer, other),
        }
    }
}
