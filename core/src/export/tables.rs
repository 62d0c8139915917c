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

#[derive(Clone)]
pub(super) struct Table {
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

/// The schema that Spark has a name in.
pub(crate) fn schema_name(name: &SchemaName, request: &Request) -> String {
    on_spark::schema_name(name, &request.settings.schema)
}

/// As Hadoop spells it.
pub(super) fn url(location: &Location) -> String {
    let origin = location.origin.as_str();
    format!(
        "{}{}",
        origin
            .strip_prefix("s3:")
            .map_or(origin.to_owned(), |rest| format!("s3a:{rest}")),
        location.path
    )
}

impl Table {
    pub(super) fn new(
        role: Role,
        dataset: &TableName,
        columns: Vec<ColumnMeta>,
        request: &Request,
    ) -> Self {
        let (schema, name) = (
            schema_name(&dataset.schema, request),
            role.table_of(&dataset.table),
        );
        Self {
            role,
            checkpoints: role.checkpoints(dataset, &request.settings.schema),
            schema,
            name,
            folder: role.folder(dataset),
            is_streaming: false,
            columns,
            partitioned_by: Vec::new(),
            flows: Vec::new(),
        }
    }

    pub(crate) fn full_name(&self) -> String {
        format!("{}.{}", quote(&self.schema), quote(&self.name))
    }

    pub(crate) fn column_list(&self) -> String {
        self.columns
            .iter()
            .map(|it| format!("{} {}", quote(&it.name), types::ddl(&it.ty)))
            .join(", ")
    }

    /// Those of CREATE TABLE, if it needs any.
    pub(super) fn clauses(&self) -> Option<String> {
        let mapping = if self.needs_mapping() {
            " TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"
        } else {
            ""
        };
        (self.partitioning(" ") + mapping)
            .strip_prefix(' ')
            .map(str::to_owned)
    }

    pub(crate) fn partitioning(&self, before: &str) -> String {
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
    pub(crate) fn extends(&self, old: &Metadata) -> bool {
        let stays = |old: &ColumnMeta| match self.columns.iter().find(|new| new.name == old.name) {
            Some(new) => new.ty == old.ty,
            None => self.is_streaming,
        };
        self.partitioned_by == old.partitioned_by
            && old.columns.iter().all(stays)
            && (old.is_mapped() || !self.needs_mapping())
    }
}
