//! A table as a statement refers to it: by its name, or by its folder.

use std::collections::HashSet;
use std::fmt;

use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::name::TableName;

use super::catalog::Storage;
use super::lakehouse::Lakehouse;
use super::table::{DataFile, Snapshot};
use super::tables::Tables;
use crate::location::Location;

/// A table of the catalog, or one that has only a folder.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum TableRef {
    Named(TableName),
    /// The folder, as the user wrote it.
    At(String),
}

/// The files in one table's folder that another table has as its own, as Spark's shallow clones do.
pub(crate) struct Loan {
    pub borrower: TableName,
    pub files: Vec<Location>,
}

impl TableRef {
    pub(crate) fn name(&self) -> Option<&TableName> {
        match self {
            Self::Named(name) => Some(name),
            Self::At(_) => None,
        }
    }
}

impl fmt::Display for TableRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => name.fmt(f),
            Self::At(path) => f.write_str(path),
        }
    }
}

impl Lakehouse {
    /// The table at a `path`. One that the catalog has goes by its name, and so keeps its rules.
    pub(crate) fn table_at(&self, path: &str) -> Result<TableRef> {
        let root = self.locate(path)?;
        for (name, entry) in &self.catalog().tables {
            if self.folder_of(entry).is_some_and(|own| own.is(&root)) {
                return Ok(TableRef::Named(name.clone()));
            }
        }
        Ok(TableRef::At(path.to_owned()))
    }
}

impl Tables {
    /// The latest version of a table, which must be there.
    pub(crate) async fn open(&self, table: &TableRef) -> Result<Snapshot> {
        match table {
            TableRef::Named(name) => self.table(name).await,
            TableRef::At(path) => match self.snapshot(&self.lakehouse.locate(path)?).await? {
                Some(found) => Ok(found),
                None => bail!(NotFound, "there is no Delta table at {path}"),
            },
        }
    }

    /// The latest version of a table that a statement may write to.
    pub(crate) async fn open_to_change(&self, table: &TableRef) -> Result<Snapshot> {
        match table {
            TableRef::Named(name) => self.lakehouse.entry(name)?.check_local(name)?,
            TableRef::At(path) => drop(self.lakehouse.locate_for_writing(path)?),
        }
        self.open(table).await
    }

    /// What the tables of the catalog have borrowed from the folder `root`. Only another engine
    /// makes such tables, so a managed one has nothing.
    pub(crate) async fn loans_from(&self, root: &Location) -> Vec<Loan> {
        let mut loans = Vec::new();
        for (name, entry) in &self.lakehouse.catalog().tables {
            if let Some(Storage::External(_)) = entry.storage
                && let Ok(Some(table)) = self.rows_of(entry).await
                && !table.root.is(root)
            {
                let paths: HashSet<_> = table.files.iter().flat_map(DataFile::paths).collect();
                let files = paths.iter().flat_map(|path| table.root.follow(path));
                let files: Vec<_> = files.filter(|file| root.holds(file)).collect();
                if !files.is_empty() {
                    let borrower = name.clone();
                    loans.push(Loan { borrower, files });
                }
            }
        }
        loans
    }
}
