//! The Delta tables that Spark writes: their names, their folders, and their columns.

use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;
use lakeloom_sql::name::{SchemaName, TableName, quote};
use lakeloom_sql::types;

use crate::location::Location;
use crate::request::Request;
use crate::storage::on_spark;
pub(super) use crate::storage::on_spark::Role;
use crate::storage::table::{ColumnMeta, Metadata};

/// The characters that Spark's Delta allows in a column's name only with column mapping, which
/// gives the column another name in the files.
const NEED_MAPPING: [char; 10] = [' ', ',', ';', '{', '}', '(', ')', '\n', '\t', '='];

/// One of the tables that Spark writes for a dataset.
pub(super) struct SparkTable {
    pub role: Role,
    pub schema: String,
    pub name: String,
    /// The folder of its files, below the lakehouse's.
    pub folder: String,
    /// The folder of its flows' checkpoints, below the lakehouse's.
    pub checkpoints: String,
    /// Whether it is a streaming table, and not a materialized view.
    pub is_streaming: bool,
    pub columns: Vec<ColumnMeta>,
    pub partitioned_by: Vec<String>,
    /// The full names of the flows that write it, as Spark reports them.
    pub flows: Vec<String>,
}

impl SparkTable {
    pub(super) fn new(
        role: Role,
        dataset: &TableName,
        columns: Vec<ColumnMeta>,
        request: &Request,
    ) -> Self {
        Self {
            role,
            schema: schema_name(&dataset.schema, request),
            name: role.table_of(&dataset.table),
            folder: role.folder(dataset),
            checkpoints: role.checkpoints(dataset, &request.settings.schema),
            is_streaming: false,
            columns,
            partitioned_by: Vec::new(),
            flows: Vec::new(),
        }
    }

    /// Its schema and name, as SQL.
    pub(super) fn full_name(&self) -> String {
        format!("{}.{}", quote(&self.schema), quote(&self.name))
    }

    /// Its columns as SQL, such as `id BIGINT, name STRING`.
    pub(super) fn column_list(&self) -> String {
        let declare =
            |column: &ColumnMeta| format!("{} {}", quote(&column.name), types::ddl(&column.ty));
        self.columns.iter().map(declare).join(", ")
    }

    /// The clauses that CREATE TABLE needs after the columns. Most tables need none.
    pub(super) fn clauses(&self) -> String {
        let mut clauses = Vec::from_iter(self.partition_clause());
        if self.needs_mapping() {
            clauses.push("TBLPROPERTIES ('delta.columnMapping.mode' = 'name')".into());
        }
        clauses.join(" ")
    }

    pub(super) fn partition_clause(&self) -> Option<String> {
        if self.partitioned_by.is_empty() {
            return None;
        }
        let mut names = self.partitioned_by.iter().map(|name| quote(name));
        Some(format!("PARTITIONED BY ({})", names.join(", ")))
    }

    fn needs_mapping(&self) -> bool {
        let has_odd_field = |ty: &DataType| match ty {
            DataType::Struct(fields) => fields
                .iter()
                .any(|field| field.name().contains(NEED_MAPPING)),
            _ => false,
        };
        self.columns.iter().any(|column| {
            column.name.contains(NEED_MAPPING) || types::contains(&column.ty, &has_odd_field)
        })
    }

    /// Whether Spark can make this table of the `old` one, which it does only by adding columns.
    pub(super) fn extends(&self, old: &Metadata) -> bool {
        let stays = |old: &ColumnMeta| match self.columns.iter().find(|new| new.name == old.name) {
            Some(new) => new.ty == old.ty,
            None => self.is_streaming,
        };
        self.partitioned_by == old.partitioned_by
            && old.columns.iter().all(stays)
            && (old.is_mapped() || !self.needs_mapping())
    }
}

/// The name that Spark has for a schema.
pub(super) fn schema_name(name: &SchemaName, request: &Request) -> String {
    on_spark::schema_name(name, &request.settings.schema)
}

/// A location's URL, as Hadoop spells it.
pub(super) fn url(location: &Location) -> String {
    let origin = location.origin.as_str();
    match origin.strip_prefix("s3:") {
        Some(bucket) => format!("s3a:{bucket}{}", location.path),
        None => format!("{origin}{}", location.path),
    }
}
