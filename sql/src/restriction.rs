//! What a declared type demands beyond its Arrow form: the length of CHAR and VARCHAR, and NOT NULL inside it.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringArray, StructArray};
use datafusion::arrow::compute::{filter, is_not_null};
use datafusion::arrow::datatypes::DataType;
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
pub enum Part {
    Field(String),
    Item,
    Key,
    Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Requirement {
    /// Text is filled with spaces up to this length, and is no longer.
    Char(usize),
    Varchar(usize),
    NotNull,
}

#[derive(Debug, Clone, PartialEq, Hash, Serialize, Deserialize)]
struct Restriction {
    path: Vec<Part>,
    demand: Requirement,
}

#[derive(Debug, Clone, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Restrictions(Vec<Restriction>);

impl Restrictions {
    /// A demand on the whole value.
    pub fn of(demand: Requirement) -> Self {
        Self(vec![Restriction {
            path: Vec::new(),
            demand,
        }])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds those of a part of the value.
    pub fn nest(&mut self, part: Part, inner: Self) {
        for mut restriction in inner.0 {
            restriction.path.insert(0, part.clone());
            self.0.push(restriction);
        }
        self.sort();
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
        self.sort();
    }

    /// So that equal restrictions compare as equal, in whatever order they were found.
    fn sort(&mut self) {
        self.0
            .sort_by_cached_key(|restriction| format!("{restriction:?}"));
        self.0.dedup();
    }

    /// Those that `other` has too.
    pub fn shared_with(&self, other: &Self) -> Self {
        Self(
            self.0
                .iter()
                .filter(|restriction| other.0.contains(restriction))
                .cloned()
                .collect(),
        )
    }

    pub fn allow_nulls(&mut self) {
        self.0
            .retain(|restriction| restriction.demand != Requirement::NotNull);
    }

    pub fn below(&self, part: &Part) -> Self {
        let inner = self
            .0
            .iter()
            .filter(|restriction| restriction.path.first() == Some(part));
        Self(
            inner
                .map(|outer| Restriction {
                    path: outer.path[1..].to_vec(),
                    demand: outer.demand,
                })
                .collect(),
        )
    }

    fn own(&self) -> impl Iterator<Item = Requirement> {
        self.0
            .iter()
            .filter(|restriction| restriction.path.is_empty())
            .map(|restriction| restriction.demand)
    }

    pub fn forbids_null(&self) -> bool {
        self.own().contains(&Requirement::NotNull)
    }

    fn length(&self) -> Option<Requirement> {
        self.own().find(|demand| *demand != Requirement::NotNull)
    }

    /// The `n` of a `CHAR(n)`.
    pub fn padded_length(&self) -> Option<usize> {
        if let Some(Requirement::Char(length)) = self.length() {
            Some(length)
        } else {
            None
        }
    }

    /// Whether CHAR or VARCHAR stands anywhere in the type.
    pub fn has_lengths(&self) -> bool {
        self.0
            .iter()
            .any(|restriction| restriction.demand != Requirement::NotNull)
    }

    /// The type with its CHAR and VARCHAR, as the parser reads it back.
    pub fn spell(&self, ty: &DataType) -> String {
        match (self.length(), ty) {
            (Some(Requirement::Char(length)), _) => format!("char({length})"),
            (Some(Requirement::Varchar(length)), _) => format!("varchar({length})"),
            (_, DataType::List(item)) => {
                format!("array<{}>", self.below(&Part::Item).spell(item.data_type()))
            }
            (_, DataType::Struct(fields)) => {
                let mut members = fields.iter().map(|field| {
                    let ty = self
                        .below(&Part::Field(field.name().clone()))
                        .spell(field.data_type());
                    format!("{}:{ty}", quote(field.name()))
                });
                format!("struct<{}>", members.join(","))
            }
            _ if let Some((key, value)) = types::map_parts(ty) => {
                format!(
                    "map<{},{}>",
                    self.below(&Part::Key).spell(key),
                    self.below(&Part::Value).spell(value)
                )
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
        Formula::new("fit_length", self.clone(), |this, columns| {
            this.fit_values(&columns[0])
        })
        .call([value], ty)
    }

    fn fit_values(&self, values: &ArrayRef) -> Result<ArrayRef> {
        let fit_items = |part: Part, lists: &ArrayRef| {
            nested::gather(
                &self.below(&part).fit_values(nested::items(lists))?,
                nested::ranges(lists),
            )
        };
        match (self.length(), values.data_type()) {
            _ if !self.has_lengths() => Ok(values.clone()),
            (Some(demand), DataType::Utf8) => {
                let fitted = values
                    .as_string::<i32>()
                    .iter()
                    .map(|text| Some(fit_text(text?, demand)));
                Ok(Arc::new(fitted.collect::<StringArray>()))
            }
            (_, DataType::List(_)) => fit_items(Part::Item, values),
            (_, DataType::Map(..)) => {
                let (keys, items) = nested::keys_and_values(values)?;
                nested::map(
                    &fit_items(Part::Key, &keys)?,
                    &fit_items(Part::Value, &items)?,
                )
            }
            (_, DataType::Struct(fields)) => {
                let members = fields.iter().zip(values.as_struct().columns());
                let fitted = members.map(|(field, member)| {
                    self.below(&Part::Field(field.name().clone()))
                        .fit_values(member)
                });
                Ok(Arc::new(StructArray::try_new(
                    fields.clone(),
                    fitted.try_collect()?,
                    values.nulls().cloned(),
                )?))
            }
            _ => Ok(values.clone()),
        }
    }

    /// Fails on a value that breaks one. As in Delta, a NULL struct breaks the NOT NULL of its fields.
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
        let check_items = |part: Part, lists: &ArrayRef| {
            let inner = self.below(&part);
            let items = nested::items(&nested::gather(
                nested::items(lists),
                nested::ranges(lists),
            )?)
            .clone();
            let items = if inner.forbids_null() {
                items
            } else {
                filter(&items, &is_not_null(&items)?)?
            };
            inner.check(&items, &format!("{name}[]"))
        };
        match (self.length(), values.data_type()) {
            (Some(Requirement::Char(most) | Requirement::Varchar(most)), DataType::Utf8) => {
                if let Some(long) = values
                    .as_string::<i32>()
                    .iter()
                    .flatten()
                    .find(|text| text.chars().count() > most)
                {
                    let ty = self.spell(&DataType::Utf8);
                    bail!(
                        Violation,
                        "the value '{long:.80}' is too long for `{name}`, of type {ty}"
                    );
                }
            }
            (_, DataType::List(_)) => check_items(Part::Item, values)?,
            (_, DataType::Map(..)) => {
                let (keys, items) = nested::keys_and_values(values)?;
                check_items(Part::Key, &keys)?;
                check_items(Part::Value, &items)?;
            }
            (_, DataType::Struct(fields)) => {
                for (field, member) in fields.iter().zip(nested::members(values)?) {
                    let inner = self.below(&Part::Field(field.name().clone()));
                    inner.check(&member, &format!("{name}.{}", field.name()))?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn fit_text(text: &str, demand: Requirement) -> String {
    let (Requirement::Char(most) | Requirement::Varchar(most)) = demand else {
        return text.to_owned();
    };
    if text.chars().count() > most {
        return format!("{:most$}", text.trim_end_matches(' '));
    }
    if demand == Requirement::Char(most) {
        format!("{text:most$}")
    } else {
        text.to_owned()
    }
}
