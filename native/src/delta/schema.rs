//! A table's columns as the fields of Delta's schema, and back.

use std::collections::HashMap;
use std::slice;

use datafusion::arrow::datatypes::DataType;
use deltalake::kernel::engine::arrow_conversion::{TryFromArrow, TryFromKernel};
use deltalake::kernel::{self, MetadataValue, StructField, StructType};
use lakeloom_core::table_log::{ColumnMeta, Mapping, Metadata};
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::restriction::{Requirement, Restrictions, TypePart};
use lakeloom_sql::syntax::ast::Generated;
use lakeloom_sql::syntax::parser;
use lakeloom_sql::types;
use serde_json::json;

use super::errors::invalid;

// The keys of a field's metadata.
const COMMENT: &str = "comment";
const DEFAULT: &str = "CURRENT_DEFAULT";
const COLUMN_ID: &str = "delta.columnMapping.id";
const EXPRESSION: &str = "delta.generationExpression";
const PHYSICAL_NAME: &str = "delta.columnMapping.physicalName";
/// The key under which Spark keeps a column's type if that has CHAR or VARCHAR in it. The schema
/// itself says STRING.
const DECLARED_TYPE: &str = "__CHAR_VARCHAR_TYPE_STRING";
/// The key of an identity column. `deltalake` refuses to write a table with Delta's own identity
/// columns, so other engines see a plain column.
const IDENTITY: &str = "lakeloom.identity";

/// How the columns of the data files are matched with those of the table.
#[derive(Clone, Copy)]
pub(super) enum ColumnMapping {
    /// They have the same names.
    None,
    /// Each field's metadata has its name in the files.
    ByName,
}

pub(super) fn read_column(field: &StructField, mapping: ColumnMapping) -> Result<ColumnMeta> {
    let mapping = match mapping {
        ColumnMapping::None => None,
        ColumnMapping::ByName => Some(mapping_of(field)?),
    };
    let identity = match text_at(field, IDENTITY) {
        Some(json) => Some(serde_json::from_str(&json).map_err(invalid)?),
        None => None,
    };
    let generated = match text_at(field, EXPRESSION) {
        Some(expression) => Some(Generated::Expression(expression)),
        None => identity.map(Generated::Identity),
    };
    let mut restrictions = required_parts(field.data_type());
    if let Some(declared) = text_at(field, DECLARED_TYPE) {
        restrictions.extend(parser::restrictions(&declared)?);
    }
    Ok(ColumnMeta {
        name: field.name().clone(),
        ty: arrow_type(field.data_type())?,
        not_null: !field.is_nullable(),
        restrictions,
        comment: text_at(field, COMMENT),
        generated,
        default: text_at(field, DEFAULT),
        mapping,
    })
}

fn mapping_of(field: &StructField) -> Result<Mapping> {
    let id = text_at(field, COLUMN_ID).and_then(|id| id.parse().ok());
    let (Some(name), Some(id)) = (text_at(field, PHYSICAL_NAME), id) else {
        bail!(
            Storage,
            "its log has no mapping for the column `{}`",
            field.name()
        );
    };
    let fields = fields_below(field.data_type()).into_iter().map(mapping_of);
    let fields = fields.collect::<Result<_>>()?;
    Ok(Mapping { name, id, fields })
}

/// The fields that [`Mapping::fields`] stand for.
fn fields_below(ty: &kernel::DataType) -> Vec<&StructField> {
    match ty {
        kernel::DataType::Struct(members) => members.fields().collect(),
        kernel::DataType::Array(array) => fields_below(array.element_type()),
        kernel::DataType::Map(map) => {
            [fields_below(map.key_type()), fields_below(map.value_type())].concat()
        }
        _ => Vec::new(),
    }
}

fn with_mapping(field: StructField, mapping: Option<&Mapping>) -> StructField {
    let Some(mapping) = mapping else {
        return field;
    };
    field.add_metadata([
        (COLUMN_ID, MetadataValue::Number(mapping.id)),
        (PHYSICAL_NAME, MetadataValue::String(mapping.name.clone())),
    ])
}

/// The mappings of the fields below a column or a field, in the order of [`fields_below`].
fn mappings_below(mapping: Option<&Mapping>) -> slice::Iter<'_, Mapping> {
    mapping
        .map(|mapping| mapping.fields.iter())
        .unwrap_or_default()
}

/// The schema of a table. A column that stays as it was `before` keeps all that another engine has
/// noted about it, and one that changes keeps the notes of which Lakeloom knows nothing.
pub(super) fn write(table: &Metadata, before: Option<&StructType>) -> Result<StructType> {
    let mapping = if table.is_mapped() {
        ColumnMapping::ByName
    } else {
        ColumnMapping::None
    };
    let by_stored_name = |field| {
        (
            text_at(field, PHYSICAL_NAME).unwrap_or(field.name().clone()),
            field,
        )
    };
    let old_fields: HashMap<_, _> = before
        .iter()
        .flat_map(|schema| schema.fields())
        .map(by_stored_name)
        .collect();
    let mut fields = Vec::new();
    for column in &table.columns {
        fields.push(match old_fields.get(column.stored_name()) {
            Some(old) if read_column(old, mapping).is_ok_and(|old| old == *column) => {
                StructField::clone(old)
            }
            Some(old) => write_column(column)?.add_metadata(foreign_notes(old)),
            None => write_column(column)?,
        });
    }
    StructType::try_new(fields).map_err(invalid)
}

/// What another engine has noted about the files of a column, such as the types that they have.
fn foreign_notes(field: &StructField) -> impl Iterator<Item = (String, MetadataValue)> {
    let notes = field.metadata().clone().into_iter();
    notes.filter(|(key, _)| {
        key.starts_with("delta.") && ![EXPRESSION, PHYSICAL_NAME, COLUMN_ID].contains(&key.as_str())
    })
}

fn write_column(column: &ColumnMeta) -> Result<StructField> {
    let mut metadata = Vec::new();
    match &column.generated {
        Some(Generated::Expression(text)) => metadata.push((EXPRESSION, text.clone())),
        Some(Generated::Identity(identity)) => {
            metadata.push((IDENTITY, json!(identity).to_string()));
        }
        None => {}
    }
    if let Some(comment) = &column.comment {
        metadata.push((COMMENT, comment.clone()));
    }
    if let Some(default) = &column.default {
        metadata.push((DEFAULT, default.clone()));
    }
    if column.restrictions.has_lengths() {
        metadata.push((DECLARED_TYPE, column.restrictions.spell(&column.ty)));
    }
    let mapping = column.mapping.as_ref();
    let ty = kernel_type(
        &column.ty,
        &column.restrictions,
        &mut mappings_below(mapping),
    )?;
    let field = StructField::new(&column.name, ty, !column.not_null).with_metadata(metadata);
    Ok(with_mapping(field, mapping))
}

/// The value that a field's metadata has under a key.
fn text_at(field: &StructField, key: &str) -> Option<String> {
    field.metadata().get(key).map(MetadataValue::to_string)
}

/// The engine's type for one of Delta's.
fn arrow_type(ty: &kernel::DataType) -> Result<DataType> {
    match ty {
        kernel::DataType::Variant(_) => Ok(types::VARIANT),
        kernel::DataType::Array(array) => {
            let item = arrow_type(array.element_type())?;
            Ok(types::array(item))
        }
        kernel::DataType::Map(map) => {
            let key = arrow_type(map.key_type())?;
            let value = arrow_type(map.value_type())?;
            Ok(types::map(key, value))
        }
        kernel::DataType::Struct(members) => {
            let mut fields = Vec::new();
            for member in members.fields() {
                fields.push((member.name(), arrow_type(member.data_type())?));
            }
            Ok(DataType::Struct(types::fields(fields)))
        }
        kernel::DataType::Primitive(_) => {
            let ty = DataType::try_from_kernel(ty).map_err(invalid)?;
            Ok(types::canonical(&ty))
        }
    }
}

/// The parts of a type that cannot be NULL.
fn required_parts(ty: &kernel::DataType) -> Restrictions {
    let of_part = |ty: &kernel::DataType, is_nullable: bool| {
        let mut inner = required_parts(ty);
        if !is_nullable {
            inner.extend(Restrictions::of(Requirement::NotNull));
        }
        inner
    };
    let mut restrictions = Restrictions::default();
    match ty {
        kernel::DataType::Array(array) => {
            let of_item = of_part(array.element_type(), array.contains_null());
            restrictions.nest(TypePart::Item, of_item);
        }
        kernel::DataType::Map(map) => {
            restrictions.nest(TypePart::Key, required_parts(map.key_type()));
            let of_value = of_part(map.value_type(), map.value_contains_null());
            restrictions.nest(TypePart::Value, of_value);
        }
        kernel::DataType::Struct(members) => {
            for member in members.fields() {
                let of_member = of_part(member.data_type(), member.is_nullable());
                restrictions.nest(TypePart::Field(member.name().clone()), of_member);
            }
        }
        _ => {}
    }
    restrictions
}

/// Delta's type for one of the engine's: the reverse of [`arrow_type`] and [`required_parts`].
fn kernel_type(
    ty: &DataType,
    restrictions: &Restrictions,
    mappings: &mut slice::Iter<Mapping>,
) -> Result<kernel::DataType> {
    if *ty == types::VARIANT {
        return Ok(kernel::DataType::unshredded_variant());
    }
    if let DataType::List(item) = ty {
        let of_item = restrictions.below(&TypePart::Item);
        let item = kernel_type(item.data_type(), &of_item, mappings)?;
        return Ok(kernel::ArrayType::new(item, !of_item.forbids_null()).into());
    }
    if let DataType::Struct(fields) = ty {
        let mut members = Vec::new();
        for field in fields {
            let of_field = restrictions.below(&TypePart::Field(field.name().clone()));
            let mapping = mappings.next();
            let ty = kernel_type(field.data_type(), &of_field, &mut mappings_below(mapping))?;
            let member = StructField::new(field.name(), ty, !of_field.forbids_null());
            members.push(with_mapping(member, mapping));
        }
        return Ok(StructType::try_new(members).map_err(invalid)?.into());
    }
    if let Some((key, value)) = types::map_parts(ty) {
        let of_value = restrictions.below(&TypePart::Value);
        let key = kernel_type(key, &restrictions.below(&TypePart::Key), mappings)?;
        let value = kernel_type(value, &of_value, mappings)?;
        return Ok(kernel::MapType::new(key, value, !of_value.forbids_null()).into());
    }
    kernel::DataType::try_from_arrow(ty).map_err(invalid)
}
