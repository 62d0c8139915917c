//! The tables that Apache Spark writes into a lakehouse: where they lie, and what the catalog knows
//! of them. The two engines never write one table.

use std::collections::BTreeMap;

use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::{SchemaName, TableName};
use serde::{Deserialize, Serialize};

use crate::location::Location;

/// Where a dataset has its rows since an update on Spark.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct OnSpark {
    /// The folder of Spark's table, below the lakehouse's.
    pub folder: String,
    /// The version to read until an update completes. Spark empties a table before it fills it
    /// again.
    pub held_at: Option<u64>,
    /// The id of the progress that has the schemas of the files, for a streaming table that can go
    /// on.
    pub progress: Option<i64>,
    /// What Spark's checkpoints depend on, by flow.
    pub shapes: BTreeMap<String, String>,
    /// When the last rows that a report has counted were checked, in microseconds, by the dataset
    /// that has the rules.
    pub counted: BTreeMap<String, i64>,
}

/// The folder of all that Spark writes, below the lakehouse's.
const FOLDER: &str = "_spark";

/// What a table is to its dataset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// The dataset's own rows.
    Rows,
    /// All events of a CDC target.
    Events,
    /// For each row, whether each rule holds.
    Checks,
    /// One row. A stream of it lets a flow run once.
    Once,
}

impl Role {
    /// The word for the role in the names of folders and tables.
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Rows => "rows",
            Self::Events => "events",
            Self::Checks => "checks",
            Self::Once => "once",
        }
    }

    /// The folder of the table, below the lakehouse's.
    pub(crate) fn folder(self, dataset: &TableName) -> String {
        format!("{}/{}", folder_of(dataset), self.word())
    }

    /// The folder of its flows' checkpoints. `home` is the pipeline's own schema.
    pub(crate) fn checkpoints(self, dataset: &TableName, home: &SchemaName) -> String {
        let schema = schema_name(&dataset.schema, home);
        let table = self.table_of(&dataset.table);
        let storage = pipeline_folder(home);
        format!("{storage}/_checkpoints/spark_catalog/{schema}/{table}")
    }

    /// The table's name on Spark.
    pub(crate) fn table_of(self, dataset: &str) -> String {
        if self == Self::Rows {
            dataset.to_owned()
        } else {
            format!("{dataset}__{}", self.word())
        }
    }
}

/// A schema's name on Spark. Delta works only in Spark's one built-in catalog, so another catalog
/// than that of the pipeline's `home` becomes part of the name.
pub(crate) fn schema_name(name: &SchemaName, home: &SchemaName) -> String {
    let SchemaName { catalog, schema } = name;
    if *catalog == home.catalog {
        schema.clone()
    } else {
        format!("{catalog}__{schema}")
    }
}

/// The folder that Spark gets as its `storage`. Each catalog has its own, because pipelines in two
/// catalogs may give their tables the same names on Spark.
pub(crate) fn pipeline_folder(home: &SchemaName) -> String {
    format!("{FOLDER}/{}", home.catalog)
}

/// The folder of all the tables of a dataset.
fn folder_of(dataset: &TableName) -> String {
    let SchemaName { catalog, schema } = &dataset.schema;
    format!("{FOLDER}/{catalog}/{schema}/{}", dataset.table)
}

/// Deletes what Spark has kept for a dataset.
pub(crate) async fn discard(
    lakehouse: &Location,
    dataset: &TableName,
    home: &SchemaName,
) -> Result<()> {
    // The checkpoints go last: a table without them would get its rows again.
    lakehouse.join(&folder_of(dataset))?.delete_folder().await?;
    for role in [Role::Rows, Role::Events, Role::Checks] {
        let checkpoints = lakehouse.join(&role.checkpoints(dataset, home))?;
        checkpoints.delete_folder().await?;
    }
    Ok(())
}
