//! A table's definition: its columns, partitions and properties, and how they may change.

use std::collections::BTreeMap;

use datafusion::arrow::datatypes::{DataType, SchemaRef};
use lakeloom_sql::diagnostic::{At, Kind, Result, bail};
use lakeloom_sql::name::{check_distinct_columns, same};
use lakeloom_sql::syntax::ast::Spec;
use lakeloom_sql::types;
use serde::{Deserialize, Serialize};

use super::{ColumnMeta, schema_of};

/// All that a version of a table says of itself, apart from its files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Metadata {
    /// A random id, which tells a table from a later one of the same name.
    pub id: String,
    pub columns: Vec<ColumnMeta>,
    pub partitioned_by: Vec<String>,
    /// The columns of CLUSTER BY.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clustered_by: Vec<String>,
    pub comment: Option<String>,
    pub properties: BTreeMap<String, String>,
}

impl Metadata {
    pub fn new(columns: Vec<ColumnMeta>) -> Self {
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            columns,
            partitioned_by: Vec::new(),
            clustered_by: Vec::new(),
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
            metadata.partition_by(&name.name).at(&name.span)?;
        }
        for path in &spec.clustered_by {
            // A field sorts by the struct that has it.
            let column = metadata.column(&path.parts[0]).at(&path.span)?;
            metadata.clustered_by.push(column.name.clone());
        }
        Ok(metadata)
    }

    /// The positions of the clustering columns, without any that has no order.
    pub(super) fn clustering_order(&self) -> Vec<usize> {
        let position = |name: &String| {
            let is_it =
                |column: &ColumnMeta| same(&column.name, name) && types::is_orderable(&column.ty);
            self.columns.iter().position(is_it)
        };
        self.clustered_by.iter().filter_map(position).collect()
    }

    /// Adds a partition column.
    fn partition_by(&mut self, name: &str) -> Result<()> {
        let column = self.column(name)?;
        let is_plain = !column.ty.is_nested() && column.ty != DataType::Binary;
        if !is_plain || self.partitioned_by.contains(&column.name) {
            bail!(
                Invalid,
                "a partition column has a plain type, and is named once"
            );
        }
        if column.identity().is_some() {
            bail!(
                Invalid,
                "a table cannot be partitioned by an identity column"
            );
        }
        self.partitioned_by.push(column.name.clone());
        if self.partitioned_by.len() == self.columns.len() {
            bail!(
                Invalid,
                "a table cannot be partitioned by all of its columns"
            );
        }
        Ok(())
    }

    /// Fails unless the columns have distinct names, and can all be stored.
    pub(crate) fn check_columns(&self) -> Result<()> {
        check_distinct_columns(self.columns.iter().map(|column| &column.name))?;
        self.columns.iter().try_for_each(ColumnMeta::check_storable)
    }

    pub fn schema(&self) -> SchemaRef {
        schema_of(&self.columns)
    }

    /// Whether another engine has given the columns other names in the files.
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

    /// Whether this table's files give their own values when they are read as files of the `later`
    /// table.
    pub(crate) fn reads_as(&self, later: &Self) -> bool {
        let stays = |old: &ColumnMeta| {
            let is_same = |new: &ColumnMeta| new.name == old.name && new.ty == old.ty;
            later.columns.iter().any(is_same)
        };
        self.partitioned_by == later.partitioned_by && self.columns.iter().all(stays)
    }

    /// The column of this name, in any case.
    pub fn column(&self, name: &str) -> Result<&ColumnMeta> {
        if let Some(column) = self.columns.iter().find(|column| same(&column.name, name)) {
            return Ok(column);
        }
        let error = Kind::NotFound.error(format!("the table has no column `{name}`"));
        Err(error.suggest(name, self.columns.iter().map(|column| &column.name)))
    }

    /// Adds the columns, and the fields of structs, that the table lacks.
    pub(crate) fn take_on(&mut self, columns: &[ColumnMeta]) -> Result<()> {
        for new in columns {
            let mut stored = self.columns.iter_mut();
            match stored.find(|old| same(&old.name, &new.name)) {
                Some(old) => old.ty = types::with_fields_of(&old.ty, &new.ty),
                None => self.columns.push(new.clone()),
            }
        }
        self.check_columns()
    }

    /// Fails unless the table's types hold the values of these columns. A DataFrame's append
    /// converts no value that could change by it.
    pub(crate) fn check_holds(&self, columns: &[ColumnMeta]) -> Result<()> {
        for new in columns {
            let Ok(old) = self.column(&new.name) else {
                continue;
            };
            if !types::can_append(&new.ty, &old.ty) {
                let name = &old.name;
                let stored = types::name(&old.ty);
                let given = types::name(&new.ty);
                let error = Kind::Type.error(format!(
                    "the column `{name}` has type {stored}, and its new values have type {given}"
                ));
                return Err(error.help("cast them, or overwrite the table with `overwriteSchema`"));
            }
        }
        Ok(())
    }
}
