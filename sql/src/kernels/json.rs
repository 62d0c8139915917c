//! JSON text to and from typed columns.
//!
//! Values stay text until their column's type is known, so a decimal never passes through a double.

use std::borrow::Cow;
use std::io;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanArray, StringArray, StructArray,
};
use datafusion::arrow::compute::kernels::zip::zip;
use datafusion::arrow::compute::nullif;
use datafusion::arrow::datatypes::DataType;
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{CharEscape, CompactFormatter, Formatter, Serializer};
use serde_json::value::RawValue;

use super::cast::{CastMode, cast};
use super::json_syntax::{Liberties, NOT_FINITE};
use super::text::{or_null, to_iso_text, to_text};
use super::{calendar, nested, number};
use crate::diagnostic::{Result, bail};
use crate::dialect::Dialect;
use crate::name::same;
use crate::types;

pub type Object<'a> = IndexMap<String, &'a RawValue>;

pub fn object(json: &str) -> Option<Object<'_>> {
    serde_json::from_str(json).ok()
}

/// An object's members in their order, with those whose key comes twice.
pub fn members(json: &str) -> Option<Vec<(String, &str)>> {
    struct Members;

    impl<'de> serde::de::Visitor<'de> for Members {
        type Value = Vec<(String, &'de str)>;

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: serde::de::MapAccess<'de>>(
            self,
            mut object: A,
        ) -> Result<Self::Value, A::Error> {
            let mut members = Vec::new();
            while let Some((key, value)) = object.next_entry::<String, &RawValue>()? {
                members.push((key, value.get()));
            }
            Ok(members)
        }
    }

    serde::Deserializer::deserialize_map(&mut serde_json::Deserializer::from_str(json), Members)
        .ok()
}

pub fn array(json: &str) -> Option<Vec<&str>> {
    Some(
        serde_json::from_str::<Vec<&RawValue>>(json)
            .ok()?
            .into_iter()
            .map(RawValue::get)
            .collect(),
    )
}

/// A string's content, or any other value as compact JSON. None for null.
pub fn unquoted(json: &str) -> Option<Cow<'_, str>> {
    match json.as_bytes().first()? {
        b'n' => None,
        b'"' if !json.contains('\\') => json.get(1..json.len() - 1).map(Cow::Borrowed),
        b'"' => serde_json::from_str(json).ok().map(Cow::Owned),
        b'{' | b'[' => Some(
            serde_json::from_str::<Value>(json).map_or(json.into(), |value| compact(&value).into()),
        ),
        _ => Some(json.into()),
    }
}

/// The first value of a text, as Spark's functions take it. Anything may follow.
pub(crate) fn lenient(text: &str) -> Option<Cow<'_, str>> {
    Some(Liberties::DEFAULT.first_value(text)?.json)
}

/// Like [`unquoted`], but a number with a fraction is written as the double that Spark reads it as.
pub(crate) fn as_text(json: &str) -> Option<Cow<'_, str>> {
    match json.parse::<f64>() {
        Ok(number) if json.contains(['.', 'e', 'E']) => Some(number::format_float(number).into()),
        _ => unquoted(json),
    }
}

pub fn quoted(text: &str) -> String {
    compact(&text)
}

/// Spark escapes a control character with capital digits, as in `\u001B`.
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

fn compact(value: &impl Serialize) -> String {
    let mut json = Serializer::with_formatter(Vec::new(), CapitalEscapes);
    value
        .serialize(&mut json)
        .ok()
        .and_then(|()| String::from_utf8(json.into_inner()).ok())
        .unwrap_or_default()
}

/// A column read from JSON, and the rows where some part did not fit and became NULL.
pub struct Typed {
    pub column: ArrayRef,
    pub misfits: Vec<bool>,
}

/// Turns the contents of JSON strings into a type.
pub type FromStrings<'a> = &'a dyn Fn(&ArrayRef, &DataType) -> Result<ArrayRef>;

/// How files are read. A string may hold any type there, and a key match in any letter case.
pub struct FileRules<'a> {
    /// Whether a key that the type lacks is a misfit.
    pub minds_new_keys: bool,
    pub from_strings: FromStrings<'a>,
}

/// Reads one JSON value for each row, by the rules for files or else as Spark's functions do.
pub fn read(
    values: &[Option<&str>],
    to: &DataType,
    rules: Option<&FileRules>,
    dialect: Dialect,
) -> Result<Typed> {
    let strict = rules.is_some();
    let values = values
        .iter()
        .map(|value| value.filter(|json| *json != "null"))
        .collect_vec();
    let mut misfits = vec![false; values.len()];
    let mut read_items = |lengths: &[Option<usize>], items: Vec<&str>, to: &DataType| {
        let items = read(
            &items.into_iter().map(Some).collect_vec(),
            to,
            rules,
            dialect,
        )?;
        let rows = lengths
            .iter()
            .enumerate()
            .flat_map(|(row, length)| std::iter::repeat_n(row, length.unwrap_or(0)));
        rows.zip(items.misfits)
            .for_each(|(row, misfit)| misfits[row] |= misfit);
        nested::lists(items.column, lengths)
    };
    let objects = || values.iter().map(|json| object((*json)?)).collect_vec();
    let column: ArrayRef = match to {
        DataType::List(item) => {
            let arrays = values.iter().map(|json| array((*json)?)).collect_vec();
            let lengths = arrays
                .iter()
                .map(|items| items.as_ref().map(Vec::len))
                .collect_vec();
            read_items(
                &lengths,
                arrays.into_iter().flatten().flatten().collect(),
                item.data_type(),
            )?
        }
        DataType::Map(..) if let Some((key, value)) = types::map_parts(to) => {
            let objects = objects();
            let lengths = objects
                .iter()
                .map(|entries| entries.as_ref().map(Object::len))
                .collect_vec();
            let keys: ArrayRef = Arc::new(
                objects
                    .iter()
                    .flatten()
                    .flat_map(Object::keys)
                    .map(Some)
                    .collect::<StringArray>(),
            );
            let entries = objects
                .iter()
                .flatten()
                .flat_map(Object::values)
                .map(|json| json.get())
                .collect();
            nested::map(
                &nested::lists(cast(&keys, key, &CastMode::Try, dialect)?, &lengths)?,
                &read_items(&lengths, entries, value)?,
            )?
        }
        DataType::Struct(fields) => {
            let objects = objects();
            let mut members = Vec::new();
            for field in fields {
                let member = objects
                    .iter()
                    .map(|object| member_of(object.as_ref()?, field.name(), strict))
                    .collect_vec();
                let member = read(&member, field.data_type(), rules, dialect)?;
                misfits
                    .iter_mut()
                    .zip(member.misfits)
                    .for_each(|(misfit, inner)| *misfit |= inner);
                members.push(member.column);
            }
            if rules.is_some_and(|rules| rules.minds_new_keys) {
                let is_new = |key: &str| !fields.iter().any(|field| same(field.name(), key));
                for (misfit, object) in misfits.iter_mut().zip(&objects) {
                    *misfit |= object
                        .iter()
                        .flatten()
                        .any(|(key, json)| is_new(key) && json.get() != "null");
                }
            }
            Arc::new(StructArray::try_new(
                fields.clone(),
                members,
                Some(objects.iter().map(Option::is_some).collect()),
            )?)
        }
        DataType::Binary => {
            let bytes = values
                .iter()
                .map(|json| BASE64_STANDARD.decode(unquoted((*json)?)?.as_bytes()).ok());
            Arc::new(bytes.collect::<BinaryArray>())
        }
        DataType::Utf8 if !strict => Arc::new(
            values
                .iter()
                .map(|json| as_text((*json)?))
                .collect::<StringArray>(),
        ),
        _ => {
            let suits = |json: &&str| match json.as_bytes().first() {
                _ if *to == DataType::Utf8 => true,
                Some(b'"') if to.is_floating() => strict || json.contains(['N', 'I']),
                Some(b'"') => strict || !(to.is_integer() || *to == DataType::Boolean),
                Some(b't' | b'f') => *to == DataType::Boolean,
                _ => to.is_numeric() || types::is_timestamp(to),
            };
            let texts: StringArray = values
                .iter()
                .map(|json| scalar_text(json.filter(suits)?, to))
                .collect();
            let texts: ArrayRef = Arc::new(texts);
            let plain = cast(&texts, to, &CastMode::Try, dialect)?;
            let is_string = |json: &Option<&str>| json.is_some_and(|json| json.starts_with('"'));
            match rules.filter(|_| *to != DataType::Utf8 && values.iter().any(is_string)) {
                Some(rules) => {
                    let strings: BooleanArray =
                        values.iter().map(|json| Some(is_string(json))).collect();
                    zip(&strings, &(rules.from_strings)(&texts, to)?, &plain)?
                }
                None => plain,
            }
        }
    };
    // Spark's functions give up a whole array or map for one item.
    let is_collection = matches!(to, DataType::List(_) | DataType::Map(..));
    let column = if is_collection && !strict {
        nullif(&column, &misfits.clone().into())?
    } else {
        column
    };
    for (row, value) in values.iter().enumerate() {
        misfits[row] |= value.is_some() && column.is_null(row);
    }
    Ok(Typed { column, misfits })
}

fn member_of<'a>(object: &Object<'a>, name: &str, ignores_case: bool) -> Option<&'a str> {
    let in_other_case = || {
        object
            .iter()
            .find(|(key, _)| ignores_case && same(key, name))
            .map(|(_, value)| value)
    };
    object
        .get(name)
        .or_else(in_other_case)
        .map(|value| value.get())
}

/// A number that is read as a timestamp counts seconds.
fn scalar_text<'a>(json: &'a str, to: &DataType) -> Option<Cow<'a, str>> {
    if types::is_timestamp(to) && !json.starts_with('"') {
        return Some(
            (calendar::format_timestamp(json.parse::<i64>().ok()?.checked_mul(calendar::SECOND)?)
                + "Z")
                .into(),
        );
    }
    unquoted(json)
}

/// Each value as JSON. `to_json` leaves out a struct's NULL members, and a row shown to the user keeps them.
pub fn write(column: &ArrayRef, keep_nulls: bool, dialect: Dialect) -> Result<StringArray> {
    if column.data_type().is_null() {
        return Ok(StringArray::new_null(column.len()));
    }
    let rows = |format: &dyn Fn(usize) -> String| {
        (0..column.len())
            .map(|row| column.is_valid(row).then(|| format(row)))
            .collect()
    };
    Ok(match column.data_type() {
        DataType::List(_) => {
            let items = write(nested::items(column), keep_nulls, dialect)?;
            let ranges = nested::ranges(column);
            rows(&|row| {
                format!(
                    "[{}]",
                    ranges[row]
                        .clone()
                        .unwrap_or_default()
                        .map(|at| or_null(&items, at))
                        .join(",")
                )
            })
        }
        DataType::Map(..) => {
            let keys = key_text(column.as_map().keys(), dialect)?;
            let values = write(column.as_map().values(), keep_nulls, dialect)?;
            let (entry, ranges) = (
                |at| format!("{}:{}", quoted(keys.value(at)), or_null(&values, at)),
                nested::ranges(column),
            );
            rows(&|row| {
                format!(
                    "{{{}}}",
                    ranges[row].clone().unwrap_or_default().map(entry).join(",")
                )
            })
        }
        DataType::Struct(fields) => {
            let members: Vec<_> = column
                .as_struct()
                .columns()
                .iter()
                .map(|it| write(it, keep_nulls, dialect))
                .try_collect()?;
            rows(&|row| {
                let shown = fields
                    .iter()
                    .zip(&members)
                    .filter(|(_, member)| keep_nulls || member.is_valid(row));
                format!(
                    "{{{}}}",
                    shown
                        .map(|(field, member)| format!(
                            "{}:{}",
                            quoted(field.name()),
                            or_null(member, row)
                        ))
                        .join(",")
                )
            })
        }
        ty if types::is_timestamp(ty) => to_iso_text(column, dialect)?
            .iter()
            .map(|text| text.map(quoted))
            .collect(),
        DataType::Binary => column
            .as_binary::<i32>()
            .iter()
            .map(|bytes| Some(quoted(&BASE64_STANDARD.encode(bytes?))))
            .collect(),
        other => {
            let is_bare = |text: &str| {
                *other == DataType::Boolean || (other.is_numeric() && !text.ends_with(['N', 'y']))
            };
            to_text(column, dialect)?
                .iter()
                .map(|text| {
                    text.map(|text| {
                        if is_bare(text) {
                            text.into()
                        } else {
                            quoted(text)
                        }
                    })
                })
                .collect()
        }
    })
}

/// A map's keys. Spark writes a struct or an array there as its values in brackets.
fn key_text(keys: &ArrayRef, dialect: Dialect) -> Result<StringArray> {
    let rows = |format: &dyn Fn(usize) -> String| {
        (0..keys.len())
            .map(|row| keys.is_valid(row).then(|| format!("[{}]", format(row))))
            .collect()
    };
    Ok(match keys.data_type() {
        DataType::Struct(_) => {
            let members: Vec<_> = keys
                .as_struct()
                .columns()
                .iter()
                .map(|it| key_text(it, dialect))
                .try_collect()?;
            rows(&|row| members.iter().map(|member| or_null(member, row)).join(","))
        }
        DataType::List(_) => {
            let items = key_text(nested::items(keys), dialect)?;
            let ranges = nested::ranges(keys);
            rows(&|row| {
                ranges[row]
                    .clone()
                    .unwrap_or_default()
                    .map(|at| or_null(&items, at))
                    .join(",")
            })
        }
        _ => to_text(keys, dialect)?,
    })
}

/// The deepest JSON whose type is inferred.
pub const MAX_DEPTH: usize = 64;

/// How the type of JSON is found.
pub struct Inference<'a> {
    /// Of a value that is no array and no object.
    pub type_of: &'a dyn Fn(&str) -> DataType,
    /// Whether keys that differ only in letter case are one field.
    pub ignores_case: bool,
}

impl Inference<'_> {
    /// The type that holds both `json` and the values before it, which had the type `so_far`.
    pub fn widen(&self, json: &str, so_far: &DataType, depth: usize) -> Result<DataType> {
        if depth > MAX_DEPTH {
            bail!(Limit, "the JSON nests more than {MAX_DEPTH} levels deep");
        }
        Ok(match (json.as_bytes().first(), so_far) {
            (Some(b'n') | None, _) => so_far.clone(),
            (Some(b'{'), DataType::Null | DataType::Struct(_)) => {
                let known = if let DataType::Struct(fields) = so_far {
                    &fields[..]
                } else {
                    &[]
                };
                let mut members: std::collections::BTreeMap<_, _> = known
                    .iter()
                    .map(|it| (it.name().clone(), it.data_type().clone()))
                    .collect();
                for (key, value) in object(json).unwrap_or_default() {
                    let looks_further = self.ignores_case && !members.contains_key(&key);
                    let namesake = looks_further
                        .then(|| members.keys().find(|name| same(name, &key)).cloned())
                        .flatten();
                    let member = members
                        .entry(namesake.unwrap_or(key))
                        .or_insert(DataType::Null);
                    *member = self.widen(value.get(), member, depth + 1)?;
                }
                types::structure(members)
            }
            (Some(b'['), DataType::Null | DataType::List(_)) => {
                let known = if let DataType::List(item) = so_far {
                    item.data_type().clone()
                } else {
                    DataType::Null
                };
                let mut items = array(json).into_iter().flatten();
                types::array(
                    items.try_fold(known, |known, item| self.widen(item, &known, depth + 1))?,
                )
            }
            (Some(b'{' | b'['), _) | (_, DataType::Utf8) => DataType::Utf8,
            _ => match (self.type_of)(json) {
                own if so_far.is_null() || own == *so_far => own,
                DataType::Null => so_far.clone(),
                own if own.is_numeric() && so_far.is_numeric() => {
                    types::common(so_far, &own, Dialect::DEFAULT).unwrap_or(DataType::Utf8)
                }
                _ => DataType::Utf8,
            },
        })
    }
}

/// Of a value that is no array, no object and not null.
pub fn type_of(json: &str) -> DataType {
    let digits = json.trim_start_matches('-');
    match json.as_bytes().first() {
        Some(b'"') if !NOT_FINITE.contains(&json) => DataType::Utf8,
        Some(b't' | b'f') => DataType::Boolean,
        _ if json.parse::<i64>().is_ok() => DataType::Int64,
        _ if digits.len() <= 38 && digits.bytes().all(|it| it.is_ascii_digit()) => {
            types::decimal(digits.len() as i32, 0)
        }
        _ => DataType::Float64,
    }
}

/// What no value gave a type to is text.
pub fn settle(inferred: &DataType) -> DataType {
    match inferred {
        DataType::List(item) => types::array(settle(item.data_type())),
        DataType::Struct(fields) if !fields.is_empty() => {
            types::structure(fields.iter().map(|it| (it.name(), settle(it.data_type()))))
        }
        DataType::Null | DataType::Struct(_) => DataType::Utf8,
        other => other.clone(),
    }
}
