//! What the page lists of a lakehouse: its tables, and the files that they have read.

use datafusion::arrow::datatypes::{FieldRef, SchemaRef};
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::syntax::ast::ObjectKind;
use lakeloom_sql::{functions, types};
use serde::Serialize;
use ts_rs::TS;

use crate::location::Location;
use crate::storage::progress::{Ingested, Offset, Stamp};
use crate::workspace::Workspace;

#[derive(Serialize, TS)]
pub struct Column {
    pub name: String,
    /// As Spark's `typeof` spells it.
    #[serde(rename = "type")]
    pub ty: String,
}

/// The names that a query can use.
#[derive(Serialize, TS)]
pub(super) struct CatalogListing {
    /// Every table that exists, and every view that can be resolved.
    tables: Vec<ListedTable>,
    functions: Vec<&'static str>,
}

#[derive(Serialize, TS)]
struct ListedTable {
    name: String,
    kind: ObjectKind,
    /// Whether its pipeline still defines it, if it has one.
    active: bool,
    columns: Vec<Column>,
}

/// The project's files that one stream has read.
#[derive(Serialize, TS)]
#[ts(rename = "Ingested")]
pub(super) struct IngestedFiles {
    dataset: String,
    flow: String,
    files: Vec<String>,
    /// Those of `files` whose content is no longer what the flow read.
    changed: Vec<String>,
}

pub(super) fn columns(schema: &SchemaRef) -> Vec<Column> {
    let column = |field: &FieldRef| Column {
        name: field.name().clone(),
        ty: types::name(field.data_type()),
    };
    schema.fields().iter().map(column).collect()
}

pub(super) async fn catalog(workspace: &mut Workspace) -> Result<CatalogListing> {
    let request = workspace.request().await?;
    let mut tables = Vec::new();
    for (name, entry) in &request.lakehouse.catalog().tables {
        if entry.private {
            continue;
        }
        // One damaged table must not hide the others.
        let schema = if entry.kind.has_rows() {
            let Ok(Some(table)) = request.tables.rows_of(entry).await else {
                continue;
            };
            table.metadata.schema()
        } else {
            let query = format!("SELECT * FROM {} LIMIT 0", name.quoted());
            let Ok(rows) = workspace.query(&query).await else {
                continue;
            };
            rows.schema
        };
        tables.push(ListedTable {
            name: name.to_string(),
            kind: entry.kind,
            active: !entry.inactive,
            columns: columns(&schema),
        });
    }
    let functions = functions::names().to_vec();
    Ok(CatalogListing { tables, functions })
}

/// For each stream of files, the project's files that it has read, and which have changed since.
pub(super) async fn ingested(workspace: &Workspace) -> Result<Vec<IngestedFiles>> {
    let request = workspace.request().await?;
    let project = &workspace.context().paths.folder;
    let mut streams = Vec::new();
    for name in workspace.owned().await? {
        let entry = request.lakehouse.entry(&name)?;
        let table = request.tables.rows_of(&entry).await?;
        for (flow, progress) in request.tables.progress(table.as_ref()).await?.flows {
            for offset in progress.offsets.values() {
                let Offset::Files(ingested) = offset else {
                    continue;
                };
                let folder = request.lakehouse.locate(&ingested.folder)?;
                let read = ReadFiles::of(ingested, &folder, project).await?;
                streams.push(IngestedFiles {
                    dataset: name.to_string(),
                    flow: flow.clone(),
                    files: read.all,
                    changed: read.changed,
                });
            }
        }
    }
    Ok(streams)
}

/// The files that a stream has read, by their paths in the project.
#[derive(Default)]
struct ReadFiles {
    all: Vec<String>,
    changed: Vec<String>,
}

impl ReadFiles {
    /// Looks at the files that were read from `folder`, as far as they lie in the `project`.
    async fn of(ingested: &Ingested, folder: &Location, project: &Location) -> Result<Self> {
        let mut read = Self::default();
        for (name, stamp) in ingested.files.all() {
            let file = folder.join(name)?;
            let Some(path) = project.relative(&file.path) else {
                continue;
            };
            read.all.push(path.to_owned());
            if has_changed(&file, stamp).await? {
                read.changed.push(path.to_owned());
            }
        }
        Ok(read)
    }
}

/// Whether a file is still there, but is no longer what was read.
async fn has_changed(file: &Location, stamp: &Stamp) -> Result<bool> {
    let Some(present) = file.metadata().await? else {
        return Ok(false);
    };
    let modified = present.last_modified.timestamp_micros();
    stamp.differs_from(file, present.size, modified).await
}
