//! XML files, in which each element of one name is a row.
//!
//! A row's attributes and child elements are decoded as JSON, so that all further steps are those of
//! JSON. XML does not say which elements may repeat or have attributes, so one value may stand for an
//! array or for a struct.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::arrow::array::StringArray;
use datafusion::arrow::datatypes::DataType;
use indexmap::IndexMap;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::kernels::xml::{self, written_name};
use lakeloom_sql::name::same;
use lakeloom_sql::types;
use roxmltree::Node;
use serde_json::{Map, Value, json};

use super::decode::{DecodedBatch, DecodedBatches, DecodedColumn, rows_per_batch};
use super::options::XmlOptions;
use super::reading::{Reading, Subject};

pub(super) fn decode(text: &str, reading: &Reading) -> Result<DecodedBatches> {
    let options = &reading.options.xml;
    let document = xml::parse(text).map_err(|mut error| {
        error.message = format!("{}: {}", reading.file.shown, error.message);
        error.at(&reading.options.place)
    })?;
    let is_row = |node: &Node| node.is_element() && name_of(*node) == options.row_tag;
    let rows = document.descendants().filter(is_row);
    let rows = rows
        .filter(|row| !row.ancestors().skip(1).any(|above| is_row(&above)))
        .collect_vec();
    if rows.is_empty() {
        let names = document
            .descendants()
            .filter(Node::is_element)
            .map(name_of)
            .unique();
        let problem = reading.error(1, format!("there is no element <{}>", options.row_tag));
        reading.warn_once(Subject::Rows, problem.suggest(&options.row_tag, names));
    }

    let mut line = 1;
    let mut counted_up_to = 0;
    let mut batches = Vec::new();
    for rows in rows.chunks(rows_per_batch(rows.len(), text.len())) {
        let mut columns: IndexMap<String, Vec<Option<String>>> = IndexMap::new();
        let mut lines = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            line += document.input_text()[counted_up_to..row.range().start]
                .matches('\n')
                .count() as u64;
            counted_up_to = row.range().start;
            lines.push(line);
            for (name, value) in members_of(*row, options) {
                columns
                    .entry(name)
                    .or_insert_with(|| vec![None; rows.len()])[index] = Some(value.to_string());
            }
        }
        let column = |(name, values)| DecodedColumn {
            name,
            values: Arc::new(StringArray::from(values)),
        };
        batches.push(Ok(DecodedBatch {
            columns: columns.into_iter().map(column).collect(),
            lines,
            row_texts: Vec::new(),
        }));
    }
    Ok(Box::new(batches.into_iter()))
}

fn name_of(element: Node) -> String {
    written_name(
        element,
        element.tag_name().namespace(),
        element.tag_name().name(),
    )
}

/// An element's attributes, its children and its own text, by their names as columns.
fn members_of(element: Node, options: &XmlOptions) -> Map<String, Value> {
    let trimmed = |text: &str| Value::from(if options.trims { text.trim() } else { text });
    let mut members = IndexMap::<String, Vec<Value>>::new();
    for attribute in element
        .attributes()
        .filter(|_| !options.excludes_attributes)
    {
        let name = written_name(element, attribute.namespace(), attribute.name());
        let values = members
            .entry(format!("{}{name}", options.attribute_prefix))
            .or_default();
        values.push(trimmed(attribute.value()));
    }
    for child in element.children() {
        if child.is_element() {
            members
                .entry(name_of(child))
                .or_default()
                .push(value_of(child, options));
        } else if let Some(text) = child
            .text()
            .filter(|text| child.is_text() && !text.trim().is_empty())
        {
            members
                .entry(options.value_tag.clone())
                .or_default()
                .push(trimmed(text));
        }
    }
    let one_or_all = |values: Vec<Value>| {
        values
            .into_iter()
            .exactly_one()
            .unwrap_or_else(Value::from_iter)
    };
    members
        .into_iter()
        .map(|(name, values)| (name, one_or_all(values)))
        .collect()
}

/// The text of an element that has nothing else, and otherwise an object.
fn value_of(element: Node, options: &XmlOptions) -> Value {
    let mut members = members_of(element, options);
    if members.keys().all(|name| *name == options.value_tag) {
        return members.remove(&options.value_tag).unwrap_or("".into());
    }
    Value::Object(members)
}

/// The type that holds a decoded `value`, and all that `so_far` does. `widen` does that for a text.
pub(super) fn widen_for(
    so_far: &DataType,
    value: &Value,
    options: &XmlOptions,
    widen: &dyn Fn(&DataType, &str) -> DataType,
) -> DataType {
    let inner = |so_far: &DataType, value: &Value| widen_for(so_far, value, options, widen);
    match (so_far, value) {
        (DataType::List(item), Value::Array(items)) => types::array(
            items
                .iter()
                .fold(item.data_type().clone(), |ty, item| inner(&ty, item)),
        ),
        (DataType::List(item), _) => types::array(inner(item.data_type(), value)),
        (_, Value::Array(_)) => inner(&types::array(so_far.clone()), value),
        (_, Value::Object(members)) => {
            let mut fields = match so_far {
                DataType::Null => BTreeMap::new(),
                DataType::Struct(fields) => fields
                    .iter()
                    .map(|field| (field.name(), field.data_type().clone()))
                    .collect(),
                text => BTreeMap::from([(&options.value_tag, text.clone())]),
            };
            for (name, member) in members {
                let name = fields
                    .keys()
                    .copied()
                    .find(|known| same(known, name))
                    .unwrap_or(name);
                let ty = fields.entry(name).or_insert(DataType::Null);
                *ty = inner(ty, member);
            }
            types::structure(fields)
        }
        (_, Value::String(text)) if text.is_empty() => so_far.clone(),
        (DataType::Struct(_), _) => inner(so_far, &json!({&options.value_tag: value})),
        _ => widen(so_far, value.as_str().unwrap_or_default()),
    }
}

/// A decoded value in the shape of the type `to`.
pub(super) fn shaped(value: Value, to: &DataType, options: &XmlOptions) -> Value {
    match (to, value) {
        (&types::VARIANT, value) => value,
        (DataType::List(item), Value::Array(items)) => items
            .into_iter()
            .map(|one| shaped(one, item.data_type(), options))
            .collect(),
        (DataType::List(item), one) => json!([shaped(one, item.data_type(), options)]),
        (_, Value::String(text)) if text.is_empty() && *to != DataType::Utf8 => Value::Null,
        (DataType::Struct(_), Value::String(text)) => {
            shaped(json!({&options.value_tag: text}), to, options)
        }
        (DataType::Struct(fields), Value::Object(mut members)) => {
            for (name, member) in &mut members {
                if let Some(field) = fields.iter().find(|field| same(field.name(), name)) {
                    *member = shaped(member.take(), field.data_type(), options);
                }
            }
            Value::Object(members)
        }
        (_, Value::Object(mut members))
            if !to.is_nested() && members.contains_key(&options.value_tag) =>
        {
            members[&options.value_tag].take()
        }
        (_, value) => value,
    }
}
