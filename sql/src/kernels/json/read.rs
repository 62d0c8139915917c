//! Reads JSON values as a column of a given type.
//!
//! The work goes a column at a time: the items of all rows' arrays are read together, and so are
//! the values of each key.

use std::borrow::Cow;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use datafusion::arrow::array::{
    Array, ArrayRef, BinaryArray, BooleanArray, StringArray, StructArray,
};
use datafusion::arrow::compute::kernels::zip::zip;
use datafusion::arrow::compute::nullif;
use datafusion::arrow::datatypes::{DataType, Fields};
use itertools::Itertools;

use super::raw::{Object, array, as_text, member_in_any_case, object, unquoted};
use crate::diagnostic::Result;
use crate::dialect::Dialect;
use crate::kernels::cast::{CastMode, cast};
use crate::kernels::{calendar, nested, variant};
use crate::name::same;
use crate::types;

/// A column that was read from JSON.
pub struct Typed {
    pub column: ArrayRef,
    /// For each row, whether some part of it did not fit the type and became NULL.
    pub misfits: Vec<bool>,
}

/// A conversion of the contents of JSON strings to a type.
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
    let unless_null = values
        .iter()
        .map(|value| value.filter(|json| *json != "null"));
    let mut reader = ColumnReader {
        values: unless_null.collect(),
        misfits: vec![false; values.len()],
        rules,
        dialect,
    };
    let column = match to {
        DataType::List(item) => reader.arrays(item.data_type())?,
        DataType::Map(..) if let Some((key, value)) = types::map_parts(to) => {
            reader.maps(key, value)?
        }
        DataType::Struct(fields) => reader.structs(fields)?,
        // A variant has a null of its own.
        &types::VARIANT => {
            variant::of_bytes(values.iter().map(|json| variant::from_json((*json)?)))
        }
        DataType::Binary => reader.binaries(),
        DataType::Utf8 if rules.is_none() => reader.texts(),
        _ => reader.scalars(to)?,
    };
    reader.finish(column, to)
}

/// The reading of one column at one level of nesting.
struct ColumnReader<'a> {
    /// The JSON of each row. None stands for null too.
    values: Vec<Option<&'a str>>,
    misfits: Vec<bool>,
    rules: Option<&'a FileRules<'a>>,
    dialect: Dialect,
}

impl<'a> ColumnReader<'a> {
    fn is_reading_files(&self) -> bool {
        self.rules.is_some()
    }

    /// Each row's value, taken through `convert` unless it is null.
    fn each<T>(&self, convert: impl Fn(&'a str) -> Option<T>) -> impl Iterator<Item = Option<T>> {
        self.values.iter().map(move |json| convert((*json)?))
    }

    /// Marks the rows whose whole value did not fit.
    fn finish(mut self, mut column: ArrayRef, ty: &DataType) -> Result<Typed> {
        // Spark's functions give up a whole array or map for one item.
        if matches!(ty, DataType::List(_) | DataType::Map(..)) && !self.is_reading_files() {
            column = nullif(&column, &self.misfits.clone().into())?;
        }
        for (row, value) in self.values.iter().enumerate() {
            self.misfits[row] |= value.is_some() && column.is_null(row);
        }
        let misfits = self.misfits;
        Ok(Typed { column, misfits })
    }

    fn arrays(&mut self, item_type: &DataType) -> Result<ArrayRef> {
        let arrays = self.each(array).collect_vec();
        let lengths = arrays.iter().map(|items| items.as_ref().map(Vec::len));
        let lengths = lengths.collect_vec();
        let items = arrays.into_iter().flatten().flatten();
        self.lists(items, &lengths, item_type)
    }

    fn maps(&mut self, key_type: &DataType, value_type: &DataType) -> Result<ArrayRef> {
        let objects = self.each(object).collect_vec();
        let lengths = objects
            .iter()
            .map(|entries| entries.as_ref().map(Object::len));
        let lengths = lengths.collect_vec();

        let keys = objects.iter().flatten().flat_map(Object::keys);
        let keys: ArrayRef = Arc::new(keys.map(Some).collect::<StringArray>());
        let keys = cast(&keys, key_type, &CastMode::Try, self.dialect)?;
        let keys = nested::lists(keys, &lengths)?;

        let values = objects.iter().flatten().flat_map(Object::values);
        let values = self.lists(values.map(|json| json.get()), &lengths, value_type)?;
        nested::map(&keys, &values)
    }

    /// Reads the items of all rows, and cuts them into arrays. A misfit item makes its row one.
    fn lists(
        &mut self,
        items: impl Iterator<Item = &'a str>,
        lengths: &[Option<usize>],
        item_type: &DataType,
    ) -> Result<ArrayRef> {
        let items = items.map(Some).collect_vec();
        let items = read(&items, item_type, self.rules, self.dialect)?;
        let row_of_each_item = lengths
            .iter()
            .enumerate()
            .flat_map(|(row, length)| std::iter::repeat_n(row, length.unwrap_or(0)));
        for (row, is_misfit) in row_of_each_item.zip(items.misfits) {
            self.misfits[row] |= is_misfit;
        }
        nested::lists(items.column, lengths)
    }

    fn structs(&mut self, fields: &Fields) -> Result<ArrayRef> {
        let objects = self.each(object).collect_vec();
        let mut members = Vec::new();
        for field in fields {
            let values = objects
                .iter()
                .map(|object| self.member(object.as_ref()?, field.name()))
                .collect_vec();
            let member = read(&values, field.data_type(), self.rules, self.dialect)?;
            for (misfit, is_member_misfit) in self.misfits.iter_mut().zip(member.misfits) {
                *misfit |= is_member_misfit;
            }
            members.push(member.column);
        }
        if self.rules.is_some_and(|rules| rules.minds_new_keys) {
            for (misfit, object) in self.misfits.iter_mut().zip(&objects) {
                if let Some(object) = object {
                    *misfit |= has_new_key(object, fields);
                }
            }
        }
        let validity = objects.iter().map(Option::is_some).collect();
        let structs = StructArray::try_new(fields.clone(), members, Some(validity))?;
        Ok(Arc::new(structs))
    }

    fn member(&self, object: &Object<'a>, name: &str) -> Option<&'a str> {
        if self.is_reading_files() {
            member_in_any_case(object, name)
        } else {
            Some(object.get(name)?.get())
        }
    }

    fn binaries(&self) -> ArrayRef {
        let decode = |json| BASE64_STANDARD.decode(unquoted(json)?.as_bytes()).ok();
        Arc::new(self.each(decode).collect::<BinaryArray>())
    }

    fn texts(&self) -> ArrayRef {
        Arc::new(self.each(as_text).collect::<StringArray>())
    }

    /// Reads any other type by a cast from text. Files have their own conversion for strings.
    fn scalars(&self, to: &DataType) -> Result<ArrayRef> {
        let texts = self.each(|json| self.scalar_text(json, to));
        let texts: ArrayRef = Arc::new(texts.collect::<StringArray>());
        let by_cast = cast(&texts, to, &CastMode::Try, self.dialect)?;

        let is_string = |json: &Option<&str>| json.is_some_and(|json| json.starts_with('"'));
        if let Some(rules) = self.rules
            && *to != DataType::Utf8
            && self.values.iter().any(is_string)
        {
            let are_strings = self.values.iter().map(|json| Some(is_string(json)));
            let are_strings: BooleanArray = are_strings.collect();
            let by_rules = (rules.from_strings)(&texts, to)?;
            return Ok(zip(&are_strings, &by_rules, &by_cast)?);
        }
        Ok(by_cast)
    }

    /// The text to cast to `to`, if the value suits that type.
    fn scalar_text(&self, json: &'a str, to: &DataType) -> Option<Cow<'a, str>> {
        if !self.suits(json, to) {
            return None;
        }
        // A number that is read as a timestamp counts seconds.
        if types::is_timestamp(to) && !json.starts_with('"') {
            let seconds: i64 = json.parse().ok()?;
            let micros = seconds.checked_mul(calendar::SECOND)?;
            return Some(Cow::Owned(calendar::format_timestamp(micros) + "Z"));
        }
        unquoted(json)
    }

    /// Whether this kind of JSON value may be read as the type `to` at all.
    fn suits(&self, json: &str, to: &DataType) -> bool {
        if *to == DataType::Utf8 {
            return true;
        }
        match json.as_bytes().first() {
            Some(b'"') if self.is_reading_files() => true,
            // `NaN` and `Infinity` are the only strings that Spark's functions take for a float.
            Some(b'"') if to.is_floating() => json.contains(['N', 'I']),
            Some(b'"') => !to.is_integer() && *to != DataType::Boolean,
            Some(b't' | b'f') => *to == DataType::Boolean,
            _ => to.is_numeric() || types::is_timestamp(to),
        }
    }
}

/// Whether an object has a value for a key that is none of the `fields`.
fn has_new_key(object: &Object, fields: &Fields) -> bool {
    let is_known = |key: &str| fields.iter().any(|field| same(field.name(), key));
    object
        .iter()
        .any(|(key, json)| !is_known(key) && json.get() != "null")
}
