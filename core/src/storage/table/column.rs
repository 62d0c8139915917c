//! A table's column, as its log describes it.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, FieldRef, Fields, Schema, SchemaRef};
use lakeloom_sql::diagnostic::{At, Kind, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::repeated;
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::resolve::Resolver;
use lakeloom_sql::restriction::{Requirement, Restrictions};
use lakeloom_sql::syntax::ast::{ColumnDef, Expr, Generated, Identity};
use lakeloom_sql::syntax::parser;
use lakeloom_sql::types;
use serde::{Deserialize, Serialize};

use super::Mapping;

/// How deep a column's type may nest. Readers of Delta's log stop at 128 levels of JSON, and a
/// struct takes three.
const MAX_NESTING: usize = 40;

/// A column's name and type, and the rules for its values.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ColumnMeta {
    pub name: String,
    #[serde(
        rename = "type",
        serialize_with = "write_type",
        deserialize_with = "read_type"
    )]
    pub ty: DataType,
    pub not_null: bool,
    #[serde(default, skip_serializing_if = "Restrictions::is_empty")]
    pub restrictions: Restrictions,
    pub comment: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub generated: Option<Generated>,
    /// The expression whose value a new row has, unless it is given one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    /// How the files know it, if the table's columns are mapped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mapping: Option<Mapping>,
}

fn write_type<S: serde::Serializer>(ty: &DataType, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&types::ddl(ty))
}

fn read_type<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<DataType, D::Error> {
    parser::schema(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

impl ColumnMeta {
    pub fn new(name: impl Into<String>, ty: DataType) -> Self {
        Self {
            name: name.into(),
            ty,
            not_null: false,
            restrictions: Restrictions::default(),
            comment: None,
            generated: None,
            default: None,
            mapping: None,
        }
    }

    /// Plain columns with the names and types of these fields.
    pub(crate) fn of_fields(fields: &Fields) -> Vec<Self> {
        let column = |field: &FieldRef| Self::new(field.name(), field.data_type().clone());
        fields.iter().map(column).collect()
    }

    /// The column that a definition declares, which must give it a type.
    pub fn declared(column: &ColumnDef) -> Result<Self> {
        let name = &column.name.name;
        let Some(ty) = column.data_type.clone() else {
            bail!(Syntax at column.name.span, "the column `{name}` needs a type");
        };
        let mut declared = Self {
            not_null: column.not_null,
            restrictions: column.restrictions.clone(),
            comment: column.comment.clone(),
            generated: column.generated.as_ref().map(Generated::stored),
            ..Self::new(name, ty)
        };
        declared.set_default(column.default.as_ref())?;
        Ok(declared)
    }

    /// Gives the column a default, if that is a constant of its type, or takes the default away.
    pub(crate) fn set_default(&mut self, default: Option<&Expr>) -> Result<()> {
        if let Some(expr) = default {
            if self.generated.is_some() {
                bail!(Invalid at expr.span, "a generated column has no default");
            }
            let dialect = Dialect::STORAGE;
            let value =
                Resolver::standalone(dialect, |resolver| resolver.scalar(expr, &[], "DEFAULT"));
            let value = value?.assign(&self.name, &self.ty, dialect);
            value.and_then(|value| value.constant()).at(&expr.span)?;
        }
        self.default = default.map(|expr| expr.span.text().to_owned());
        Ok(())
    }

    /// The value that `DEFAULT` stands for, in SQL.
    pub(crate) fn default_in_sql(&self) -> String {
        match &self.default {
            Some(text) => format!("CAST({text} AS {})", types::ddl(&self.ty)),
            None => "NULL".to_owned(),
        }
    }

    pub fn identity(&self) -> Option<Identity> {
        if let Some(Generated::Identity(identity)) = self.generated {
            Some(identity)
        } else {
            None
        }
    }

    /// The columns of a table that is to hold these rows.
    pub(crate) fn all_of(rows: &Relation) -> Vec<Self> {
        rows.visible().map(Self::of).collect()
    }

    fn of(column: &Column) -> Self {
        let mut stored = Self::new(&column.name, column.ty.clone());
        if let Some(length) = column.padded_length {
            stored.restrictions = Restrictions::of(Requirement::Char(length));
        }
        stored
    }

    /// Fails unless a table can store this column.
    pub(super) fn check_storable(&self) -> Result<()> {
        let Self { name, ty, .. } = self;
        if nesting(ty) > MAX_NESTING {
            let error = Kind::Limit.error(format!(
                "a table cannot store the column `{name}`, \
                 which nests more than {MAX_NESTING} levels deep"
            ));
            let help = "keep it as text: with `to_json`, or as a STRING in `schemaHints`";
            return Err(error.help(help));
        }
        // A column that is VOID as a whole is in no file.
        if name.is_empty() || (!ty.is_null() && types::contains(ty, &is_unstorable)) {
            let ty = types::name(ty);
            let message = format!("a table cannot store the column `{name}`, of type {ty}");
            let help = "give it another type with CAST, as in CAST(NULL AS STRING)";
            return Err(Kind::Type.error(message).help(help));
        }
        Ok(())
    }

    /// The column's type as DESCRIBE shows it.
    pub(crate) fn type_name(&self) -> String {
        if self.restrictions.has_lengths() {
            self.restrictions.spell(&self.ty)
        } else {
            types::name(&self.ty)
        }
    }
}

/// The Arrow schema of these columns.
pub(crate) fn schema_of(columns: &[ColumnMeta]) -> SchemaRef {
    let fields = columns
        .iter()
        .map(|column| (&column.name, column.ty.clone()));
    Arc::new(Schema::new(types::fields(fields)))
}

/// How many levels of arrays, maps and structs a type has.
fn nesting(ty: &DataType) -> usize {
    match ty {
        DataType::List(item) => 1 + nesting(item.data_type()),
        DataType::Map(entries, _) => nesting(entries.data_type()),
        DataType::Struct(fields) => {
            let depths = fields.iter().map(|field| nesting(field.data_type()));
            1 + depths.max().unwrap_or(0)
        }
        _ => 0,
    }
}

/// Whether no table can store this type, whatever types lie inside it.
fn is_unstorable(ty: &DataType) -> bool {
    if ty.is_null() || types::is_interval(ty) || *ty == types::CALENDAR_INTERVAL {
        return true;
    }
    match ty {
        DataType::Struct(fields) => repeated(fields.iter().map(|field| field.name())).is_some(),
        _ => false,
    }
}
