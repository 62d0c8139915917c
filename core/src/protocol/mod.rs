//! The [`Workspace`] as JSON messages. web/src/engine/protocol.ts has the same types for the page.
//!
//! [`respond`] answers each request. `outcomes` collects what a script shows, `download` makes a
//! file of a query's rows, and `listings` describes what the lakehouse holds.

mod download;
mod listings;
mod outcomes;

use std::collections::BTreeMap;
use std::sync::Arc;

use lakeloom_sql::diagnostic::{Diagnostic, Diagnostics, Kind, Result};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::functions;
use serde::Deserialize;
use serde_json::{Value, json};

use self::download::ExportFormat;
use self::outcomes::Outcomes;
use crate::host::Host;
use crate::location::Location;
use crate::pipeline::refresh::Selection;
use crate::report::{Observer, Report};
use crate::sources::files;
use crate::workspace::{Options, Workspace};

/// A request: how to open the workspace, and what to do with it.
#[derive(Deserialize)]
struct Message {
    #[serde(flatten)]
    options: Options,
    #[serde(flatten)]
    call: Call,
}

/// What a request asks for.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Call {
    Validate,
    Run(Selection),
    /// Runs statements.
    Sql {
        text: String,
        max_rows: Option<usize>,
    },
    /// Runs a script or notebook.
    Exec {
        path: String,
        max_rows: Option<usize>,
        #[serde(default)]
        set: BTreeMap<String, String>,
        /// The first and the last of each run of cells, counted from 1. None stands for all cells.
        cells: Option<Vec<(usize, usize)>>,
    },
    /// Finds out how the files at `path` are to be read.
    Detect {
        path: String,
    },
    /// Writes the rows of a query to a file of the project.
    Export {
        query: String,
        format: ExportFormat,
        path: String,
    },
    /// Lists the tables, views and functions.
    Catalog,
    /// Lists the reports of all updates.
    History,
    /// Lists the files that each flow has read.
    Ingested,
    Destroy,
}

/// Answers one request about the project in `folder`. Every failure is a diagnostic in the
/// response.
pub async fn respond(
    host: Arc<dyn Host>,
    folder: Location,
    message: &str,
    observer: Observer,
) -> String {
    let diagnostics = Diagnostics::default();
    let answer = async {
        let Message { options, call } = serde_json::from_str(message)
            .map_err(|error| Kind::Syntax.error(format!("the request is malformed: {error}")))?;
        let mut workspace =
            Workspace::open(host, folder, options, diagnostics.clone(), observer.clone()).await?;
        answer(&mut workspace, call, observer).await
    };
    let answer = diagnostics.check(answer.await);
    let diagnostics: Vec<_> = diagnostics.take().iter().map(diagnostic).collect();
    json!({"answer": answer, "diagnostics": diagnostics}).to_string()
}

/// A diagnostic as the page gets it.
pub fn diagnostic(diagnostic: &Diagnostic) -> Value {
    let colour = false;
    json!({
        "severity": diagnostic.severity,
        "kind": diagnostic.kind,
        "message": diagnostic.message,
        "help": diagnostic.help,
        "remedies": diagnostic.remedies,
        "position": diagnostic.span.as_ref().map(|span| span.position()),
        "rendered": diagnostic.render(colour),
        "excerpt": diagnostic.excerpt(),
    })
}

async fn answer(workspace: &mut Workspace, call: Call, observer: Observer) -> Result<Value> {
    Ok(match call {
        Call::Validate => json!(workspace.validate().await?),
        Call::Run(selection) => json!(workspace.run(&selection).await?),
        Call::Sql { text, max_rows } => {
            let mut outcomes = Outcomes::new(max_rows, observer);
            let result = workspace.sql(&text, &mut outcomes).await;
            workspace.context().diagnostics.check(result);
            outcomes.into_json()
        }
        Call::Exec {
            path,
            max_rows,
            set,
            cells,
        } => {
            let cells: Option<Vec<_>> =
                cells.map(|runs| runs.into_iter().map(|(first, last)| first..=last).collect());
            let chosen = cells.as_deref();
            let mut outcomes = Outcomes::new(max_rows, observer);
            let result = workspace.exec(&path, chosen, &set, &mut outcomes).await;
            workspace.context().diagnostics.check(result);
            outcomes.into_json()
        }
        Call::Detect { path } => {
            let request = workspace.request().await?;
            let dialect = Dialect::of(&request.settings.conf)?;
            json!(files::detect(&request.files, &path, dialect).await?)
        }
        Call::Export {
            query,
            format,
            path,
        } => {
            let bytes = format.encode(workspace.query(&query).await?).await?;
            let file = workspace.context().paths.folder.join(&path)?;
            file.write(bytes).await?;
            Value::Null
        }
        Call::Catalog => {
            let tables = listings::tables(workspace).await?;
            json!({"tables": tables, "functions": functions::names()})
        }
        Call::History => {
            let request = workspace.request().await?;
            let pipeline = &workspace.context().settings.name;
            json!(Report::load(&request.lakehouse, pipeline, usize::MAX).await?)
        }
        Call::Ingested => json!(listings::ingested(workspace).await?),
        Call::Destroy => json!(workspace.destroy().await?),
    })
}
