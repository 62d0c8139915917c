//! Saves a query's rows in a folder, as a Delta table or as plain files.
//!
//! Only Python's `df.write.save` asks for this.

mod files;
mod table;

use std::collections::BTreeMap;
use std::sync::Arc;

use lakeloom_sql::conf;
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::name::same;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::{Ident, Spec, Statement, StatementKind};
use serde::Deserialize;

use super::{Execution, Session};
use crate::request::Request;
use crate::sources::files::{Format, StatedOptions};
use crate::storage::table::{ColumnMeta, Metadata};

/// Where and how to save rows, as Python's `DataFrameWriter` was told.
#[derive(Deserialize)]
pub(crate) struct Destination {
    path: String,
    format: String,
    mode: SaveMode,
    options: BTreeMap<String, String>,
    partition_by: Vec<String>,
}

/// What to do if the folder has files already.
#[derive(Deserialize, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
enum SaveMode {
    Append,
    Overwrite,
    Ignore,
    Error,
}

/// Saves the rows of `statement`, which must be a query.
pub(crate) async fn save(
    request: Arc<Request>,
    session: &mut Session,
    statement: &Statement,
    to: Destination,
) -> Result<()> {
    let StatementKind::Query(query) = &statement.kind else {
        bail!(Invalid, "only a query's rows can be saved")
    };
    let Destination {
        path,
        format,
        mode,
        options,
        partition_by,
    } = to;
    let root = request.lakehouse.locate_for_writing(&path)?;
    let execution = Execution {
        request,
        session,
        statement,
    };
    let rows = execution.resolve_query(query).await?;
    let old_files = root.list().await?;
    match mode {
        SaveMode::Ignore if !old_files.is_empty() => return Ok(()),
        SaveMode::Error if !old_files.is_empty() => {
            let error = Kind::Duplicate.error(format!("there are already files at {path}"));
            return Err(error.help(r#"add `.mode("overwrite")` or `.mode("append")`"#));
        }
        _ => {}
    }

    let metadata = execution.metadata_to_save(&rows, partition_by)?;
    let with_place = |(key, value)| (key, value, statement.span.clone());
    let options = StatedOptions::new(options.into_iter().map(with_place));
    if same(&format, "delta") {
        return execution
            .save_table(rows, metadata, &root, mode, options)
            .await;
    }

    if execution.request.tables.snapshot(&root).await?.is_some() {
        bail!(
            Duplicate,
            "there is a Delta table at {path}, which plain files would damage"
        );
    }
    if mode == SaveMode::Overwrite {
        execution.request.lakehouse.check_no_table_around(&root)?;
    }
    let format = Format::parse(&format)?;
    execution
        .save_files(&rows, &metadata, &root, format, options)
        .await?;
    // The old files go last, because the query may read them.
    if mode == SaveMode::Overwrite {
        for file in old_files {
            root.at(file.location).delete().await?;
        }
    }
    Ok(())
}

impl Execution<'_> {
    /// The definition of a new table for these rows.
    fn metadata_to_save(&self, rows: &Relation, partition_by: Vec<String>) -> Result<Metadata> {
        let with_place = |name| Ident {
            name,
            span: self.statement.span.clone(),
        };
        let spec = Spec {
            partitioned_by: partition_by.into_iter().map(with_place).collect(),
            properties: conf::default_properties(&self.session.conf).collect(),
            ..Spec::default()
        };
        Metadata::define(ColumnMeta::all_of(rows), &spec)
    }
}
