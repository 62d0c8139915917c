//! A table's columns and properties.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Schema, SchemaRef};
use lakeloom_sql::diagnostic::{At, Kind, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::{check_distinct_columns, repeated, same};
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::resolve::{Cell, Resolver};
use lakeloom_sql::restriction::{Requirement, Restrictions};
use lakeloom_sql::syntax::ast::{ColumnDef, Generated, Identity, Spec};
use lakeloom_sql::syntax::parser;
use lakeloom_sql::types;
use lakeloom_sql::value::Value;
use serde::{Deserialize, Serialize};

use super::properties::{self, APPEND_ONLY};

pub const CHANGE_FEED: &str = "delta.enableChangeDataFeed";
const AUTO_COMPACT: &str = "delta.autoOptimize.autoCompact";
/// Readers of Delta's log stop at 128 levels of JSON, and a struct takes three.
const MAX_NESTING: usize = 40;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Metadata {
    /// Tells a table from a later one of the same name.
    pub id: String,
    pub columns: Vec<ColumnMeta>,
    pub partitioned_by: Vec<String>,
    pub comment: Option<String>,
    pub properties: BTreeMap<String, String>,
}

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
    /// Its name and type in the files, where another engine has mapped the table's columns.
    #[serde(skip)]
    pub physical: Option<(String, DataType)>,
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
            physical: None,
        }
    }

    pub fn declared(column: &ColumnDef) -> Result<Self> {
        let Some(ty) = column.data_type.clone() else {
            bail!(Syntax at column.name.span, "the column `{}` needs a type", column.name.name);
        };
        let (comment, generated) = (
            column.comment.clone(),
            column.generated.as_ref().map(Generated::stored),
        );
        let restrictions = column.restrictions.clone();
        Ok(Self {
            not_null: column.not_null,
            restrictions,
            comment,
            generated,
            ..Self::new(&column.name.name, ty)
        })
    }

    pub fn identity(&self) -> Option<Identity> {
        if let Some(Generated::Identity(identity)) = self.generated {
            Some(identity)
        } else {
            None
        }
    }

    pub(crate) fn all_of(rows: &Relation) -> Vec<Self> {
        let of_column = |column: &Column| Self {
            restrictions: column
                .padded_length
                .map(Requirement::Char)
                .map(Restrictions::of)
                .unwrap_or_default(),
            ..Self::new(&column.name, column.ty.clone())
        };
        rows.visible().map(of_column).collect()
    }

    /// As DESCRIBE shows it.
    pub(crate) fn type_name(&self) -> String {
        if self.restrictions.has_lengths() {
            self.restrictions.spell(&self.ty)
        } else {
            types::name(&self.ty)
        }
    }
}

pub(crate) fn schema_of(columns: &[ColumnMeta]) -> SchemaRef {
    Arc::new(Schema::new(types::fields(
        columns
            .iter()
            .map(|column| (&column.name, column.ty.clone())),
    )))
}

fn nesting(ty: &DataType) -> usize {
    match ty {
        DataType::List(item) => 1 + nesting(item.data_type()),
        DataType::Map(entries, _) => nesting(entries.data_type()),
        DataType::Struct(fields) => {
            1 + fields
                .iter()
                .map(|field| nesting(field.data_type()))
                .max()
                .unwrap_or(0)
        }
        _ => 0,
    }
}

impl Metadata {
    pub fn new(columns: Vec<ColumnMeta>) -> Self {
        let id = uuid::Uuid::new_v4().to_string();
        Self {
            id,
            columns,
            partitioned_by: Vec::new(),
            comment: None,
            properties: BTreeMap::new(),
        }
    }

    /// A table of these columns, with the clauses of its definition.
    pub(crate) fn define(columns: Vec<ColumnMeta>, spec: &Spec) -> Result<Self> {
        let mut metadata = Self {
            comment: spec.comment.clone(),
            ..Self::new(columns)
        };
        metadata.check_columns()?;
        metadata.set_properties(&spec.properties)?;
        for name in &spec.partitioned_by {
            let column = metadata.column(&name.name).at(&name.span)?;
            if column.ty.is_nested()
                || column.ty == DataType::Binary
                || metadata.partitioned_by.contains(&column.name)
            {
                bail!(Invalid at name.span, "a partition column has a plain type, and is named once");
            }
            if column.identity().is_some() {
                bail!(Invalid at name.span, "a table cannot be partitioned by an identity column");
            }
            metadata.partitioned_by.push(column.name.clone());
            if metadata.partitioned_by.len() == metadata.columns.len() {
                bail!(Invalid at name.span, "a table cannot be partitioned by all of its columns");
            }
        }
        Ok(metadata)
    }

    pub(crate) fn check_columns(&self) -> Result<()> {
        check_distinct_columns(self.columns.iter().map(|column| &column.name))?;
        for ColumnMeta { name, ty, .. } in &self.columns {
            if nesting(ty) > MAX_NESTING {
                let error = Kind::Limit.error(format!(
                    "a table cannot store the column `{name}`, which nests more than {MAX_NESTING} levels deep"
                ));
                return Err(
                    error.help("keep it as text: with `to_json`, or as a STRING in `schemaHints`")
                );
            }
            let repeats_a_field = |ty: &DataType| matches!(ty, DataType::Struct(it) if repeated(it.iter().map(|it| it.name())).is_some());
            if name.is_empty()
                || types::contains(ty, &|ty| {
                    ty.is_null()
                        || types::is_interval(ty)
                        || *ty == types::CALENDAR_INTERVAL
                        || repeats_a_field(ty)
                })
            {
                let error = Kind::Type.error(format!(
                    "a table cannot store the column `{name}`, of type {}",
                    types::name(ty)
                ));
                return Err(
                    error.help("give it another type with CAST, as in CAST(NULL AS STRING)")
                );
            }
        }
        Ok(())
    }

    pub(crate) fn set_properties(&mut self, properties: &BTreeMap<String, String>) -> Result<()> {
        for (key, value) in properties {
            self.properties
                .insert(properties::check(key, value)?, value.clone());
        }
        Ok(())
    }

    pub fn is_on(&self, property: &str) -> bool {
        self.properties
            .get(property)
            .is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn is_append_only(&self) -> bool {
        self.is_on(APPEND_ONLY)
    }

    pub(crate) fn merges_small_files(&self) -> bool {
        self.properties
            .get(AUTO_COMPACT)
            .is_none_or(|value| !value.eq_ignore_ascii_case("false"))
    }

    pub fn schema(&self) -> SchemaRef {
        schema_of(&self.columns)
    }

    pub fn is_mapped(&self) -> bool {
        self.columns.iter().any(|column| column.physical.is_some())
    }

    /// The table as its files and its log name its columns.
    pub fn physical(&self) -> Self {
        let stored = |column: &ColumnMeta| match column.physical.clone() {
            Some((name, ty)) => ColumnMeta::new(name, ty),
            None => column.clone(),
        };
        let partitions = self
            .partitioned_by
            .iter()
            .filter_map(|name| Some(stored(self.column(name).ok()?).name));
        Self {
            columns: self.columns.iter().map(stored).collect(),
            partitioned_by: partitions.collect(),
            ..self.clone()
        }
    }

    /// Whether this table's files give their own values when they are read as files of the `later` table.
    pub(crate) fn reads_as(&self, later: &Self) -> bool {
        let stays = |old: &ColumnMeta| {
            later
                .columns
                .iter()
                .any(|new| new.name == old.name && new.ty == old.ty)
        };
        self.partitioned_by == later.partitioned_by && self.columns.iter().all(stays)
    }

    pub fn column(&self, name: &str) -> Result<&ColumnMeta> {
        self.columns
            .iter()
            .find(|column| same(&column.name, name))
            .ok_or_else(|| {
                let error = Kind::NotFound.error(format!("the table has no column `{name}`"));
                error.suggest(name, self.columns.iter().map(|column| &column.name))
            })
    }

    /// Adds the columns, and the fields of structs, that the table lacks.
    pub(crate) fn take_on(&mut self, columns: &[ColumnMeta]) -> Result<()> {
        for new in columns {
            match self
                .columns
                .iter_mut()
                .find(|old| same(&old.name, &new.name))
            {
                Some(old) => old.ty = types::with_fields_of(&old.ty, &new.ty),
                None => self.columns.push(new.clone()),
            }
        }
        self.check_columns()
    }

    /// A DataFrame's append converts no value that could change by it.
    pub(crate) fn check_holds(&self, columns: &[ColumnMeta]) -> Result<()> {
        for new in columns {
            let Ok(old) = self.column(&new.name) else {
                continue;
            };
            if !types::can_append(&new.ty, &old.ty) {
                let name = &old.name;
                let stored = types::name(&old.ty);
                let message = format!(
                    "the column `{name}` has type {stored}, and its new values have type {}",
                    types::name(&new.ty)
                );
                return Err(Kind::Type
                    .error(message)
                    .help("cast them, or overwrite the table with `overwriteSchema`"));
            }
        }
        Ok(())
    }

    pub(crate) fn blank_row(&self) -> Vec<Cell<'_>> {
        let cells = self.columns.iter().map(
            |ColumnMeta {
                 name,
                 ty,
                 generated,
                 restrictions,
                 ..
             }| Cell {
                name,
                value: Value::null(ty),
                generated: generated.as_ref(),
                restrictions,
                is_given: false,
            },
        );
        cells.collect()
    }

    fn row_of(&self, rows: &Relation, dialect: Dialect) -> Result<Vec<Cell<'_>>> {
        let mut row = self.blank_row();
        for cell in &mut row {
            if let Some(given) = rows.find(cell.name) {
                cell.set(given.value(), dialect)?;
            }
        }
        Ok(row)
    }

    /// Each of the table's columns, taken from `rows` by name. One that `rows` lacks is NULL.
    pub(crate) fn values_from(
        &self,
        rows: &Relation,
        dialect: Dialect,
    ) -> Result<Vec<(String, Value)>> {
        Ok(self
            .row_of(rows, dialect)?
            .into_iter()
            .map(|cell| (cell.name.to_owned(), cell.value))
            .collect())
    }

    /// `rows` as rows of this table, by name. A column that they lack is generated or NULL. Hidden ones stay.
    pub(crate) fn conform(&self, resolver: &mut Resolver, rows: Relation) -> Result<Relation> {
        check_distinct_columns(rows.visible().map(|column| &column.name))?;
        rows.visible()
            .try_for_each(|column| self.column(&column.name).map(drop))?;
        let values = resolver.complete(&self.row_of(&rows, resolver.dialect)?)?;
        let columns = self.columns.iter().map(|stored| Column {
            padded_length: stored.restrictions.padded_length(),
            ..Column::new(&stored.name, stored.ty.clone())
        });
        let hidden = rows.hidden_outputs();
        rows.project(columns.zip(values).chain(hidden))
    }
}
