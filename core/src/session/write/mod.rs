//! The one way in which a query's rows get into a [`table`], or into plain [`files`].
//!
//! INSERT, CREATE ... AS, COPY INTO and Python's writers each make a [`Write`], and hand it over.

mod files;
mod table;

use datafusion::scalar::ScalarValue;
pub(super) use files::FileSet;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::same;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::Expr;

use super::Execution;
use super::target::TargetTable;
use crate::location::Location;
use crate::storage::progress::Progress;
use crate::storage::reference::TableRef;
use crate::storage::table::{ColumnMeta, Metadata};

/// The setting that says whether an overwrite replaces only the partitions that it writes.
const OVERWRITE_MODE: &str = "spark.sql.sources.partitionOverwriteMode";

/// Where rows go, and what becomes of the rows and the columns that are there.
pub(super) struct Write {
    pub target: Target,
    pub schema: SchemaPolicy,
    pub replaces: Replaces,
    /// The write's name in a table's history.
    pub operation: String,
    pub user_metadata: Option<String>,
    /// What the table remembers from this commit on.
    pub progress: Option<Progress>,
}

/// Where rows go.
pub(super) enum Target {
    Table(TargetTable),
    NewTable { root: Location, metadata: Metadata },
    Files(FileSet),
}

/// What becomes of the target's columns.
pub(super) enum SchemaPolicy {
    Keep,
    /// It takes on the columns and fields that only the rows have.
    Merge,
    /// It gets another definition.
    Replace(Metadata),
}

/// Which of the target's rows go.
pub(super) enum Replaces {
    Nothing,
    All,
    /// Those that meet a condition, which each new row must meet too.
    Where(Expr),
    /// Those that have all of these values in partition columns.
    Partitions(Vec<(ColumnMeta, ScalarValue)>),
    /// Those in the partitions that get new rows.
    WrittenPartitions,
}

/// How many rows a write has added and removed. Plain files do not tell the latter.
pub(super) struct Written {
    pub added: u64,
    pub removed: Option<u64>,
}

impl Write {
    /// A write that only adds rows.
    pub(super) fn append(target: Target) -> Self {
        Self {
            target,
            schema: SchemaPolicy::Keep,
            replaces: Replaces::Nothing,
            operation: "WRITE".into(),
            user_metadata: None,
            progress: None,
        }
    }
}

impl Target {
    pub(super) fn root(&self) -> &Location {
        match self {
            Self::Table(target) => &target.table.root,
            Self::NewTable { root, .. } => root,
            Self::Files(files) => &files.root,
        }
    }
    pub(super) fn metadata(&self) -> &Metadata {
        match self {
            Self::Table(target) => &target.table.metadata,
            Self::NewTable { metadata, .. } => metadata,
            Self::Files(files) => &files.table.metadata,
        }
    }
}

impl Execution<'_> {
    /// Opens a table that exists, whether it is Delta's or only files.
    pub(super) async fn write_target(&self, table: TableRef) -> Result<Target> {
        if let TableRef::Named(name) = &table
            && let Some(files) = self.files_of_table(name).await?
        {
            return Ok(Target::Files(files));
        }
        Ok(Target::Table(self.open_for_write(table).await?))
    }

    /// Whether an overwrite replaces only the partitions that it writes, unless it says otherwise.
    pub(super) fn overwrites_dynamically(&self) -> bool {
        let mut settings = self.session.conf.iter();
        settings.any(|(key, mode)| same(key, OVERWRITE_MODE) && same(mode.trim(), "dynamic"))
    }

    /// Writes `rows`, whose columns go to the target's by name. A table takes all or none.
    pub(super) async fn write(&self, write: Write, rows: Relation) -> Result<Written> {
        let mut metadata = write.target.metadata().clone();
        match &write.schema {
            SchemaPolicy::Keep => {}
            // The catalog has the columns of a table of files, and no write changes that.
            SchemaPolicy::Merge if matches!(write.target, Target::Files(_)) => {}
            SchemaPolicy::Merge => metadata.take_on(&ColumnMeta::all_of(&rows))?,
            SchemaPolicy::Replace(new) => metadata = new.clone(),
        }
        let rows = self.resolve_without_inputs(|resolver| metadata.conform(resolver, rows))?;
        let transaction = match &write.target {
            Target::Files(files) => return self.write_files(files, &write.replaces, &rows).await,
            Target::Table(target) => self.begin_with(&target.table, metadata, &write.operation),
            Target::NewTable { root, .. } => self.begin(root, None, metadata, &write.operation),
        };
        self.write_table(write, transaction, &rows).await
    }
}
