//! A table's columns as the fields of Delta's schema, and back.

use datafusion::arrow::datatypes::DataType;
use deltalake::kernel::engine::arrow_conversion::{TryFromArrow, TryFromKernel};
use deltalake::kernel::{self, MetadataValue, StructField, StructType};
use lakeloom_core::table_log::ColumnMeta;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::restriction::{Requirement, Restrictions, TypePart};
use lakeloom_sql::syntax::ast::Generated;
use lakeloom_sql::syntax::parser;
use lakeloom_sql::types;
use serde_json::json;

use super::errors::invalid;

// The keys of a field's metadata.
const COMMENT: &str = "comment";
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
    let physical = match mapping {
        ColumnMapping::None => None,
        ColumnMapping::ByName => {
            let ty = arrow_type(field.data_type(), physical_name)?;
            Some((physical_name(field), ty))
        }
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
        name: logical_name(field),
        ty: arrow_type(field.data_type(), logical_name)?,
        not_null: !field.is_nullable(),
        restrictions,
        comment: text_at(field, COMMENT),
        generated,
        physical,
    })
}

/// The schema of the `columns`. One that stays as it was `before` keeps all that another engine
/// has noted about it.
pub(super) fn write(columns: &[ColumnMeta], before: Option<&StructType>) -> Result<StructType> {
    let mut fields = Vec::new();
    for column in columns {
        let field = match before.and_then(|schema| schema.field(&column.name)) {
            Some(old) if read_column(old, ColumnMapping::None)? == *column => old.clone(),
            _ => write_column(column)?,
        };
        fields.push(field);
    }
    StructType::try_new(fields).map_err(invalid)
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
    if column.restrictions.has_lengths() {
        metadata.push((DECLARED_TYPE, column.restrictions.spell(&column.ty)));
    }
    let ty = kernel_type(&column.ty, &column.restrictions)?;
    Ok(StructField::new(&column.name, ty, !column.not_null).with_metadata(metadata))
}

/// The value that a field's metadata has under a key.
fn text_at(field: &StructField, key: &str) -> Option<String> {
    field.metadata().get(key).map(MetadataValue::to_string)
}

/// A field's name in queries.
fn logical_name(field: &StructField) -> String {
    field.name().clone()
}

/// A field's name in the data files.
fn physical_name(field: &StructField) -> String {
    text_at(field, PHYSICAL_NAME).unwrap_or_else(|| logical_name(field))
}

/// The engine's type for one of Delta's, with the names that `name_of` gives a struct's members.
fn arrow_type(ty: &kernel::DataType, name_of: fn(&StructField) -> String) -> Result<DataType> {
    match ty {
        kernel::DataType::Variant(_) => bail!(Unsupported, "the type VARIANT is not supported"),
        kernel::DataType::Array(array) => {
            let item = arrow_type(array.element_type(), name_of)?;
            Ok(types::array(item))
        }
        kernel::DataType::Map(map) => {
            let key = arrow_type(map.key_type(), name_of)?;
            let value = arrow_type(map.value_type(), name_of)?;
            Ok(types::map(key, value))
        }
        kernel::DataType::Struct(members) => {
            let mut fields = Vec::new();
            for member in members.fields() {
                fields.push((name_of(member), arrow_type(member.data_type(), name_of)?));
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
fn kernel_type(ty: &DataType, restrictions: &Restrictions) -> Result<kernel::DataType> {
    if let DataType::List(item) = ty {
        let of_item = restrictions.below(&TypePart::Item);
        let item = kernel_type(item.data_type(), &of_item)?;
        return Ok(kernel::ArrayType::new(item, !of_item.forbids_null()).into());
    }
    if let DataType::Struct(fields) = ty {
        let mut members = Vec::new();
        for field in fields {
            let of_field = restrictions.below(&TypePart::Field(field.name().clone()));
            let ty = kernel_type(field.data_type(), &of_field)?;
            members.push(StructField::new(field.name(), ty, !of_field.forbids_null()));
        }
        return Ok(StructType::try_new(members).map_err(invalid)?.into());
    }
    if let Some((key, value)) = types::map_parts(ty) {
        let of_value = restrictions.below(&TypePart::Value);
        let value = kernel_type(value, &of_value)?;
        let key = kernel_type(key, &restrictions.below(&TypePart::Key))?;
        return Ok(kernel::MapType::new(key, value, !of_value.forbids_null()).into());
    }
    kernel::DataType::try_from_arrow(ty).map_err(invalid)
}
