//! Finds the type that holds a series of JSON values.

use std::collections::BTreeMap;

use datafusion::arrow::datatypes::{DataType, FieldRef};

use super::raw::{array, object};
use crate::diagnostic::{Result, bail};
use crate::dialect::Dialect;
use crate::kernels::json_syntax::NOT_FINITE;
use crate::kernels::scan::is_all_digits;
use crate::name::same;
use crate::types;

/// The deepest JSON whose type is inferred.
pub const MAX_DEPTH: usize = 64;

/// How the type of JSON is found.
pub struct Inference<'a> {
    /// The type of a value that is no array and no object.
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
        match (json.as_bytes().first(), so_far) {
            (Some(b'n') | None, _) => Ok(so_far.clone()),
            (Some(b'{'), DataType::Null) => self.widen_struct(json, &[], depth),
            (Some(b'{'), DataType::Struct(fields)) => self.widen_struct(json, fields, depth),
            (Some(b'['), DataType::Null) => self.widen_array(json, &DataType::Null, depth),
            (Some(b'['), DataType::List(item)) => self.widen_array(json, item.data_type(), depth),
            (Some(b'{' | b'['), _) | (_, DataType::Utf8) => Ok(DataType::Utf8),
            _ => Ok(self.widen_scalar(json, so_far)),
        }
    }

    fn widen_struct(&self, json: &str, known: &[FieldRef], depth: usize) -> Result<DataType> {
        let mut members: BTreeMap<_, _> = known
            .iter()
            .map(|field| (field.name().clone(), field.data_type().clone()))
            .collect();
        for (mut key, value) in object(json).unwrap_or_default() {
            if self.ignores_case
                && !members.contains_key(&key)
                && let Some(namesake) = members.keys().find(|name| same(name, &key))
            {
                key = namesake.clone();
            }
            let member = members.entry(key).or_insert(DataType::Null);
            *member = self.widen(value.get(), member, depth + 1)?;
        }
        Ok(types::structure(members))
    }

    fn widen_array(&self, json: &str, known: &DataType, depth: usize) -> Result<DataType> {
        let mut item_type = known.clone();
        for item in array(json).unwrap_or_default() {
            item_type = self.widen(item, &item_type, depth + 1)?;
        }
        Ok(types::array(item_type))
    }

    fn widen_scalar(&self, json: &str, so_far: &DataType) -> DataType {
        let own = (self.type_of)(json);
        if so_far.is_null() || own == *so_far {
            own
        } else if own.is_null() {
            so_far.clone()
        } else if own.is_numeric() && so_far.is_numeric() {
            types::common(so_far, &own, Dialect::DEFAULT).unwrap_or(DataType::Utf8)
        } else {
            DataType::Utf8
        }
    }
}

/// The type that Spark gives a value that is no array, no object and not null.
pub fn type_of(json: &str) -> DataType {
    let digits = json.trim_start_matches('-');
    match json.as_bytes().first() {
        Some(b'"') if !NOT_FINITE.contains(&json) => DataType::Utf8,
        Some(b't' | b'f') => DataType::Boolean,
        _ if json.parse::<i64>().is_ok() => DataType::Int64,
        _ if digits.len() <= 38 && is_all_digits(digits) => types::decimal(digits.len() as i32, 0),
        _ => DataType::Float64,
    }
}

/// The final form of an inferred type, in which what no value gave a type to is text.
pub fn settle(inferred: &DataType) -> DataType {
    match inferred {
        DataType::List(item) => types::array(settle(item.data_type())),
        DataType::Struct(fields) if !fields.is_empty() => {
            let members = fields
                .iter()
                .map(|field| (field.name(), settle(field.data_type())));
            types::structure(members)
        }
        DataType::Null | DataType::Struct(_) => DataType::Utf8,
        other => other.clone(),
    }
}
