//! The Delta tables that Spark writes: their names, their folders, and their columns.

use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::{SchemaName, TableName, quote};
use lakeloom_sql::types;

use crate::lakehouse::Lakehouse;
use crate::location::Location;
use crate::table::{ColumnMeta, Metadata};

/// Below the lakehouse's.
const FOLDER: &str = "_spark";

/// What a table is to its dataset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Rows,
    /// All events of a CDC target.
    Events,
    /// For each row, whether each rule holds.
    Checks,
    /// One row. A stream of it lets a flow run once.
    Once,
}

impl Role {
    fn word(self) -> &'static str {
        match self {
            Self::Rows => "rows",
            Self::Events => "events",
            Self::Checks => "checks",
            Self::Once => "once",
        }
    }

    fn table_of(self, dataset: &str) -> String {
        if self == Self::Rows {
            dataset.to_owned()
        } else {
            format!("{dataset}__{}", self.word())
        }
    }
}

#[derive(Clone)]
pub struct Table {
    pub role: Role,
    pub schema: String,
    pub name: String,
    /// Below the lakehouse's, as is the next.
    pub folder: String,
    pub checkpoints: String,
    pub is_streaming: bool,
    pub columns: Vec<ColumnMeta>,
    pub partitioned_by: Vec<String>,
    /// The full names of the flows that write it, as Spark reports them.
    pub flows: Vec<String>,
}

/// Delta works only in Spark's one built-in catalog, so another catalog becomes part of the schema's name.
pub fn schema_name(name: &SchemaName, lakehouse: &Lakehouse) -> String {
    let SchemaName { catalog, schema } = name;
    if *catalog == lakehouse.project.settings.schema.catalog {
        schema.clone()
    } else {
        format!("{catalog}__{schema}")
    }
}

fn folder_of(dataset: &TableName) -> String {
    format!(
        "{FOLDER}/{}/{}/{}",
        dataset.schema.catalog, dataset.schema.schema, dataset.table
    )
}

/// Spark's `storage`. Pipelines in two catalogs may give their tables the same names there.
pub fn storage(lakehouse: &Lakehouse) -> String {
    format!("{FOLDER}/{}", lakehouse.project.settings.schema.catalog)
}

/// As Hadoop spells it.
pub fn url(location: &Location) -> String {
    let origin = location.origin.as_str();
    format!(
        "{}{}",
        origin
            .strip_prefix("s3:")
            .map_or(origin.to_owned(), |rest| format!("s3a:{rest}")),
        location.path
    )
}

/// Deletes what Spark has kept for a dataset.
pub async fn discard(lakehouse: &Lakehouse, dataset: &TableName) -> Result<()> {
    // The checkpoints go last: a table without them would get its rows again.
    lakehouse
        .storage
        .join(&folder_of(dataset))?
        .delete_folder()
        .await?;
    for role in [Role::Rows, Role::Events, Role::Checks] {
        let table = Table::new(role, dataset, Vec::new(), lakehouse);
        lakehouse
            .storage
            .join(&table.checkpoints)?
            .delete_folder()
            .await?;
    }
    Ok(())
}

impl Table {
    pub fn new(
        role: Role,
        dataset: &TableName,
        columns: Vec<ColumnMeta>,
        lakehouse: &Lakehouse,
    ) -> Self {
        let (schema, name) = (
            schema_name(&dataset.schema, lakehouse),
            role.table_of(&dataset.table),
        );
        Self {
            role,
            checkpoints: format!(
                "{}/_checkpoints/spark_catalog/{schema}/{name}",
                storage(lakehouse)
            ),
            schema,
            name,
            folder: format!("{}/{}", folder_of(dataset), role.word()),
            is_streaming: false,
            columns,
            partitioned_by: Vec::new(),
            flows: Vec::new(),
        }
    }

    pub fn full_name(&self) -> String {
        format!("{}.{}", quote(&self.schema), quote(&self.name))
    }

    pub fn column_list(&self) -> String {
        self.columns
            .iter()
            .map(|it| format!("{} {}", quote(&it.name), types::ddl(&it.ty)))
            .join(", ")
    }

    /// Those of CREATE TABLE, if it needs any.
    pub fn clauses(&self) -> Option<String> {
        let mapping = if self.needs_mapping() {
            " TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"
        } else {
            ""
        };
        (self.partitioning(" ") + mapping)
            .strip_prefix(' ')
            .map(str::to_owned)
    }

    pub fn partitioning(&self, before: &str) -> String {
        let names = self
            .partitioned_by
            .iter()
            .map(|name| quote(name))
            .join(", ");
        if names.is_empty() {
            names
        } else {
            format!("{before}PARTITIONED BY ({names})")
        }
    }

    /// Spark's Delta allows these characters in a name only if the files have other names.
    fn needs_mapping(&self) -> bool {
        let is_odd =
            |name: &String| name.contains([' ', ',', ';', '{', '}', '(', ')', '\n', '\t', '=']);
        let has_odd_field = |ty: &DataType| matches!(ty, DataType::Struct(it) if it.iter().any(|it| is_odd(it.name())));
        self.columns
            .iter()
            .any(|column| is_odd(&column.name) || types::contains(&column.ty, &has_odd_field))
    }

    /// Whether Spark can make this table of the `old` one, which it does only by adding columns.
    pub fn extends(&self, old: &Metadata) -> bool {
        let stays = |old: &ColumnMeta| match self.columns.iter().find(|new| new.name == old.name) {
            Some(new) => new.ty == old.ty,
            None => self.is_streaming,
        };
        self.partitioned_by == old.partitioned_by
            && old.columns.iter().all(stays)
            && (old.is_mapped() || !self.needs_mapping())
    }
}
