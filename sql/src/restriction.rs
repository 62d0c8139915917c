//! What a declared type demands beyond its Arrow form: the length of CHAR and VARCHAR, and
//! NOT NULL inside it.
//!
//! Before a value is stored, [`Restrictions::fit`] pads or trims its text, and
//! [`Restrictions::check`] refuses what still does not meet them.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringArray, StructArray};
use datafusion::arrow::compute::{filter, is_not_null};
use datafusion::arrow::datatypes::{DataType, Field};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::diagnostic::{Result, bail};
use crate::formula::Formula;
use crate::kernels::nested;
use crate::name::quote;
use crate::types;
use crate::value::Value;

/// One level down into a nested type.
#[derive(Debug, Clone, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TypePart {
    Field(String),
    Item,
    Key,
    Value,
}

/// One thing that a declared type demands of a value.
#[derive(Debug, Clone, Copy, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Requirement {
    /// Text is filled with spaces up to this length, and is no longer.
    Char(usize),
    /// Text is no longer than this.
    Varchar(usize),
    NotNull,
}

/// A requirement on one part of a value.
#[derive(Debug, Clone, PartialEq, Hash, Serialize, Deserialize)]
struct Restriction {
    /// The way down to that part. It is empty for the whole value.
    path: Vec<TypePart>,
    demand: Requirement,
}

/// All that a declared type demands, at any depth.
#[derive(Debug, Clone, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Restrictions(Vec<Restriction>);

impl Restrictions {
    /// One demand on the whole value.
    pub fn of(demand: Requirement) -> Self {
        let path = Vec::new();
        Self(vec![Restriction { path, demand }])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds the restrictions of one part of the value.
    pub fn nest(&mut self, part: TypePart, mut inner: Self) {
        for restriction in &mut inner.0 {
            restriction.path.insert(0, part.clone());
        }
        self.extend(inner);
    }

    /// Those that are about the whole value, and not about a part of it.
    pub fn at_the_top(&self) -> Self {
        let own = self.0.iter().filter(|one| one.path.is_empty());
        Self(own.cloned().collect())
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
        // Sorted, equal restrictions compare as equal, in whatever order they were found.
        self.0
            .sort_by_cached_key(|restriction| format!("{restriction:?}"));
        self.0.dedup();
    }

    /// The restrictions that `other` has too.
    pub fn shared_with(&self, other: &Self) -> Self {
        let mut shared = self.clone();
        shared.0.retain(|restriction| other.0.contains(restriction));
        shared
    }

    /// Drops every NOT NULL.
    pub fn allow_nulls(&mut self) {
        self.0.retain(Restriction::is_length);
    }

    /// The restrictions of one part of the value.
    pub fn below(&self, part: &TypePart) -> Self {
        let mut inner = Vec::new();
        for restriction in &self.0 {
            if let [first, rest @ ..] = &restriction.path[..]
                && first == part
            {
                inner.push(Restriction {
                    path: rest.to_vec(),
                    demand: restriction.demand,
                });
            }
        }
        Self(inner)
    }

    fn below_field(&self, field: &Field) -> Self {
        self.below(&TypePart::Field(field.name().clone()))
    }

    /// The demands on the whole value, and not on a part of it.
    fn own(&self) -> impl Iterator<Item = Requirement> {
        self.0
            .iter()
            .filter(|restriction| restriction.path.is_empty())
            .map(|restriction| restriction.demand)
    }

    /// Whether the whole value is NOT NULL.
    pub fn forbids_null(&self) -> bool {
        self.own().contains(&Requirement::NotNull)
    }

    /// The CHAR or VARCHAR of the whole value.
    fn length(&self) -> Option<Requirement> {
        self.own().find(|demand| *demand != Requirement::NotNull)
    }

    /// The `n` of a `CHAR(n)`.
    pub fn padded_length(&self) -> Option<usize> {
        match self.length() {
            Some(Requirement::Char(length)) => Some(length),
            _ => None,
        }
    }

    /// Whether CHAR or VARCHAR stands anywhere in the type.
    pub fn has_lengths(&self) -> bool {
        self.0.iter().any(Restriction::is_length)
    }

    /// The name of the type with its CHAR and VARCHAR, as the parser reads it back.
    pub fn spell(&self, ty: &DataType) -> String {
        match (self.length(), ty) {
            (Some(Requirement::Char(length)), _) => format!("char({length})"),
            (Some(Requirement::Varchar(length)), _) => format!("varchar({length})"),
            (_, DataType::List(item)) => {
                format!(
                    "array<{}>",
                    self.below(&TypePart::Item).spell(item.data_type())
                )
            }
            (_, DataType::Struct(fields)) => {
                let mut members = fields.iter().map(|field| {
                    let ty = self.below_field(field).spell(field.data_type());
                    format!("{}:{ty}", quote(field.name()))
                });
                format!("struct<{}>", members.join(","))
            }
            _ if let Some((key, value)) = types::map_parts(ty) => {
                let key = self.below(&TypePart::Key).spell(key);
                let value = self.below(&TypePart::Value).spell(value);
                format!("map<{key},{value}>")
            }
            _ => types::name(ty),
        }
    }

    /// The value with its CHAR text filled up, and without the spaces at the end that are too many.
    pub fn fit(&self, value: Value) -> Value {
        if !self.has_lengths() {
            return value;
        }
        let ty = value.ty.clone();
        let formula = Formula::new("fit_length", self.clone(), |restrictions, columns| {
            restrictions.fit_values(&columns[0])
        });
        formula.call([value], ty)
    }

    fn fit_values(&self, values: &ArrayRef) -> Result<ArrayRef> {
        if !self.has_lengths() {
            return Ok(values.clone());
        }
        match values.data_type() {
            DataType::Utf8 if let Some(demand) = self.length() => {
                let texts = values.as_string::<i32>().iter();
                let fitted = texts.map(|text| Some(fit_text(text?, demand)));
                Ok(Arc::new(fitted.collect::<StringArray>()))
            }
            DataType::List(_) => self.below(&TypePart::Item).fit_items(values),
            DataType::Map(..) => {
                let (key_lists, value_lists) = nested::keys_and_values(values)?;
                let key_lists = self.below(&TypePart::Key).fit_items(&key_lists)?;
                let value_lists = self.below(&TypePart::Value).fit_items(&value_lists)?;
                nested::map(&key_lists, &value_lists)
            }
            DataType::Struct(fields) => {
                let mut members = Vec::new();
                for (field, member) in fields.iter().zip(values.as_struct().columns()) {
                    members.push(self.below_field(field).fit_values(member)?);
                }
                let nulls = values.nulls().cloned();
                let fitted = StructArray::try_new(fields.clone(), members, nulls)?;
                Ok(Arc::new(fitted))
            }
            _ => Ok(values.clone()),
        }
    }

    /// Fits each item of `lists` to these restrictions.
    fn fit_items(&self, lists: &ArrayRef) -> Result<ArrayRef> {
        let items = self.fit_values(nested::items(lists))?;
        nested::gather(&items, nested::ranges(lists))
    }

    /// Fails on a value of the column `name` that breaks a restriction. As in Delta, a NULL struct
    /// breaks the NOT NULL of its fields.
    pub fn check(&self, values: &ArrayRef, name: &str) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        if self.forbids_null() && values.null_count() > 0 {
            bail!(
                Violation,
                "`{name}` is NOT NULL, and a row has no value for it"
            );
        }
        match values.data_type() {
            DataType::Utf8 => self.check_length(values.as_string(), name)?,
            DataType::List(_) => self.below(&TypePart::Item).check_items(values, name)?,
            DataType::Map(..) => {
                let (key_lists, value_lists) = nested::keys_and_values(values)?;
                self.below(&TypePart::Key).check_items(&key_lists, name)?;
                self.below(&TypePart::Value)
                    .check_items(&value_lists, name)?;
            }
            DataType::Struct(fields) => {
                for (field, member) in fields.iter().zip(nested::members(values)?) {
                    let member_name = format!("{name}.{}", field.name());
                    self.below_field(field).check(&member, &member_name)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn check_length(&self, texts: &StringArray, name: &str) -> Result<()> {
        let Some(Requirement::Char(max_length) | Requirement::Varchar(max_length)) = self.length()
        else {
            return Ok(());
        };
        for text in texts.iter().flatten() {
            if text.chars().count() > max_length {
                let ty = self.spell(&DataType::Utf8);
                bail!(
                    Violation,
                    "the value '{text:.80}' is too long for `{name}`, of type {ty}"
                );
            }
        }
        Ok(())
    }

    /// Checks each item of `lists` against these restrictions. An item that may be NULL, and is,
    /// breaks none of its fields' restrictions.
    fn check_items(&self, lists: &ArrayRef, name: &str) -> Result<()> {
        // Arrow's buffer may also hold items that belong to no list.
        let compacted = nested::gather(nested::items(lists), nested::ranges(lists))?;
        let mut items = nested::items(&compacted).clone();
        if !self.forbids_null() {
            items = filter(&items, &is_not_null(&items)?)?;
        }
        self.check(&items, &format!("{name}[]"))
    }
}

impl Restriction {
    /// Whether this is a CHAR or a VARCHAR.
    fn is_length(&self) -> bool {
        self.demand != Requirement::NotNull
    }
}

/// The text filled up to a CHAR's length. Text that is too long loses spaces at its end, down to
/// the length, and may then still be too long.
fn fit_text(text: &str, demand: Requirement) -> String {
    match demand {
        Requirement::Char(length) | Requirement::Varchar(length)
            if text.chars().count() > length =>
        {
            format!("{:length$}", text.trim_end_matches(' '))
        }
        Requirement::Char(length) => format!("{text:length$}"),
        Requirement::Varchar(_) | Requirement::NotNull => text.to_owned(),
    }
}
