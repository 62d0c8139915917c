//! A table's definition: its columns, partitions and properties, and how they may change.

use std::collections::BTreeMap;

use datafusion::arrow::datatypes::{DataType, SchemaRef};
use lakeloom_sql::diagnostic::{At, Kind, Result, bail};
use lakeloom_sql::name::{check_distinct_columns, same};
use lakeloom_sql::syntax::ast::{Path, Spec};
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
        metadata.cluster_by(&spec.clustered_by)?;
        Ok(metadata)
    }

    pub(crate) fn cluster_by(&mut self, paths: &[Path]) -> Result<()> {
        self.clustered_by.clear();
        for path in paths {
            // A field sorts by the struct that has it.
            let column = self.column(&path.parts[0]).at(&path.span)?;
            self.clustered_by.push(column.name.clone());
        }
        Ok(())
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
        let is_plain = !column.ty.is_nested()
            && !matches!(
                column.ty,
                DataType::Binary | DataType::Null | types::VARIANT
            );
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

    /// Puts the columns in the order in which files and their folders give them.
    pub(crate) fn move_partitions_last(&mut self) {
        let partitions = &self.partitioned_by;
        self.columns
            .sort_by_key(|column| partitions.iter().position(|name| *name == column.name));
    }

    /// Fails unless the columns have distinct names, and can all be stored.
    pub(crate) fn check_columns(&self) -> Result<()> {
        check_distinct_columns(self.columns.iter().map(|column| &column.name))?;
        if let Some(first) = self.columns.first()
            && self.columns.iter().all(|column| column.ty.is_null())
        {
            let message = format!("a table cannot store only `{}`, of type void", first.name);
            let help = "give it another type with CAST, as in CAST(NULL AS STRING)";
            return Err(Kind::Type.error(message).help(help));
        }
        self.columns.iter().try_for_each(ColumnMeta::check_storable)
    }

    pub fn schema(&self) -> SchemaRef {
        schema_of(&self.columns)
    }

    /// Whether this table's files give their own values when they are read as files of the `later`
    /// table.
    pub(crate) fn reads_as(&self, later: &Self) -> bool {
        let later_columns = later.with_physical_columns();
        let stays = |old| later_columns.contains(&old);
        self.partitioned_by == later.partitioned_by
            && self.with_physical_columns().into_iter().all(stays)
    }

    /// The name and the type of each column, in queries and in the files.
    fn with_physical_columns(&self) -> Vec<[(String, DataType); 2]> {
        let both = self.columns.iter().cloned().zip(self.physical().columns);
        both.map(|(own, stored)| [(own.name, own.ty), (stored.name, stored.ty)])
            .collect()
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
                Some(old) if old.ty.is_null() => old.ty = new.ty.clone(),
                Some(old) => old.ty = types::with_fields_of(&old.ty, &new.ty),
                None => self.columns.push(new.clone()),
            }
        }
        self.check_columns()
    }

    /// Fails unless the table has these columns, and all fields of their structs.
    pub(crate) fn check_has(&self, columns: &[ColumnMeta]) -> Result<()> {
        for new in columns {
            let old = self.column(&new.name)?;
            if types::with_fields_of(&old.ty, &new.ty) != old.ty {
                bail!(
                    NotFound,
                    "the column `{}` has type {}, which lacks a field of {}",
                    old.name,
                    old.type_name(),
                    new.type_name()
                );
            }
        }
        Ok(())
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
