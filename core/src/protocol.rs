//! The [`Workspace`] as JSON messages. web/src/engine/protocol.ts has the same types for the page.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use futures::TryStreamExt;
use lakeloom_sql::diagnostic::{Diagnostic, Diagnostics, Kind, Result};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::plan::scan::relabel;
use lakeloom_sql::{functions, rows, types};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::host::Host;
use crate::location::Location;
use crate::pipeline::refresh::Selection;
use crate::report::{Event, Observer, Report};
use crate::session::{Outcome, Output, Rows};
use crate::sources::files;
use crate::storage::progress::Offset;
use crate::storage::table::Encoder;
use crate::workspace::{Options, Workspace};

#[derive(Deserialize)]
struct Message {
    #[serde(flatten)]
    options: Options,
    #[serde(flatten)]
    call: Call,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Call {
    Validate,
    Run(Selection),
    Sql {
        text: String,
        max_rows: Option<usize>,
    },
    Exec {
        path: String,
        max_rows: Option<usize>,
        #[serde(default)]
        set: BTreeMap<String, String>,
        /// The first and the last of each run of cells, counted from 1. None stands for all cells.
        cells: Option<Vec<(usize, usize)>>,
    },
    Detect {
        path: String,
    },
    Export {
        query: String,
        format: ExportFormat,
        path: String,
    },
    Catalog,
    History,
    Ingested,
    Destroy,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum ExportFormat {
    Csv,
    Parquet,
}

/// Answers one request about the project in `folder`. Every failure is a diagnostic in the response.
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
    json!({"answer": answer, "diagnostics": diagnostics.take().iter().map(diagnostic).collect::<Vec<_>>()}).to_string()
}

pub fn diagnostic(diagnostic: &Diagnostic) -> Value {
    let Diagnostic {
        severity,
        kind,
        message,
        help,
        remedies,
        span,
        ..
    } = diagnostic;
    let position = span.as_ref().map(|span| span.position());
    json!({
        "severity": severity, "kind": kind, "message": message, "help": help, "remedies": remedies,
        "position": position, "rendered": diagnostic.render(false), "excerpt": diagnostic.excerpt(),
    })
}

async fn answer(workspace: &mut Workspace, call: Call, observer: Observer) -> Result<Value> {
    Ok(match call {
        Call::Validate => json!(workspace.validate().await?),
        Call::Run(selection) => json!(workspace.run(&selection).await?),
        Call::Sql { text, max_rows } => {
            let mut outcomes = Outcomes {
                max_rows,
                observer,
                all: Vec::new(),
            };
            let result = workspace.sql(&text, &mut outcomes).await;
            workspace.context().diagnostics.check(result);
            json!(outcomes.all)
        }
        Call::Exec {
            path,
            max_rows,
            set,
            cells,
        } => {
            let cells: Option<Vec<_>> =
                cells.map(|runs| runs.into_iter().map(|(first, last)| first..=last).collect());
            let mut outcomes = Outcomes {
                max_rows,
                observer,
                all: Vec::new(),
            };
            let result = workspace
                .exec(&path, cells.as_deref(), &set, &mut outcomes)
                .await;
            workspace.context().diagnostics.check(result);
            json!(outcomes.all)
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
            let rows = workspace.query(&query).await?;
            let bytes = if format == ExportFormat::Csv {
                spreadsheet(rows).await?
            } else {
                parquet(rows).await?
            };
            json!(
                workspace
                    .context()
                    .paths
                    .folder
                    .join(&path)?
                    .write(bytes)
                    .await?
            )
        }
        Call::Catalog => {
            json!({"tables": tables(workspace).await?, "functions": functions::names()})
        }
        Call::History => {
            json!(
                Report::load(
                    &workspace.request().await?.lakehouse,
                    &workspace.context().settings.name,
                    usize::MAX
                )
                .await?
            )
        }
        Call::Ingested => json!(ingested(workspace).await?),
        Call::Destroy => json!(workspace.destroy().await?),
    })
}

/// The outcomes of a script, up to where it fails.
struct Outcomes {
    max_rows: Option<usize>,
    /// Is told of printed text at once, since a script that is stopped has no outcomes.
    observer: Observer,
    all: Vec<Value>,
}

#[async_trait(?Send)]
impl Output for Outcomes {
    async fn show(&mut self, outcome: Outcome) -> Result<()> {
        if let Outcome::Printed(text) = &outcome {
            (self.observer)(Event::Printed { text: text.clone() });
        }
        let mut json = json!({"message": null, "columns": [], "rows": [], "total_rows": 0});
        match outcome {
            Outcome::Done(message) => json["message"] = message.into(),
            Outcome::Printed(text)
                if let Some(Value::String(before)) =
                    self.all.last_mut().and_then(|last| last.get_mut("printed")) =>
            {
                *before += &text;
                return Ok(());
            }
            Outcome::Printed(text) => json["printed"] = text.into(),
            Outcome::Rows(Rows {
                schema,
                mut batches,
                dialect,
            }) => {
                let (mut shown, mut total) = (Vec::new(), 0);
                while let Some(batch) = batches.try_next().await? {
                    let room = self.max_rows.unwrap_or(usize::MAX) - shown.len();
                    shown.extend(rows::texts(
                        &batch.slice(0, batch.num_rows().min(room)),
                        dialect,
                    )?);
                    total += batch.num_rows();
                }
                json = json!({"message": null, "columns": columns(&schema), "rows": shown, "total_rows": total});
            }
        }
        self.all.push(json);
        Ok(())
    }
}

fn columns(schema: &SchemaRef) -> Vec<Value> {
    schema
        .fields()
        .iter()
        .map(|field| json!({"name": field.name(), "type": types::name(field.data_type())}))
        .collect()
}

async fn spreadsheet(
    Rows {
        schema,
        mut batches,
        dialect,
    }: Rows,
) -> Result<Vec<u8>> {
    // A spreadsheet runs text that starts like a formula, unless an apostrophe comes first.
    let inert = |text: &str| {
        format!(
            "{}{text}",
            if text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
                "'"
            } else {
                ""
            }
        )
    };
    let line = |fields: Vec<Option<String>>| rows::csv_line(fields.iter().map(Option::as_deref));
    let mut csv = line(
        schema
            .fields()
            .iter()
            .map(|field| Some(inert(field.name())))
            .collect(),
    );
    while let Some(batch) = batches.try_next().await? {
        for row in rows::texts(&batch, dialect)? {
            let is_text = schema
                .fields()
                .iter()
                .map(|field| matches!(field.data_type(), DataType::Utf8 | DataType::Binary));
            csv += &line(
                row.into_iter()
                    .zip(is_text)
                    .map(|(value, is_text)| {
                        if is_text {
                            value.as_deref().map(inert)
                        } else {
                            value
                        }
                    })
                    .collect(),
            );
        }
    }
    Ok(csv.into_bytes())
}

async fn parquet(
    Rows {
        schema,
        mut batches,
        ..
    }: Rows,
) -> Result<Vec<u8>> {
    let mut writer = Encoder::new(schema.clone());
    while let Some(batch) = batches.try_next().await? {
        writer.write(relabel(&schema, &batch)?)?;
    }
    Ok(writer.finish().await?.0)
}

/// Every table that exists, and every view that can be resolved.
async fn tables(workspace: &mut Workspace) -> Result<Vec<Value>> {
    let (request, mut tables) = (workspace.request().await?, Vec::new());
    for (name, entry) in request
        .lakehouse
        .catalog()
        .tables
        .iter()
        .filter(|(_, entry)| !entry.private)
    {
        let schema = match entry.kind.has_rows() {
            // One damaged table must not hide the others.
            true => request
                .tables
                .rows_of(entry)
                .await
                .ok()
                .flatten()
                .map(|table| table.metadata.schema()),
            false => workspace
                .query(&format!("SELECT * FROM {} LIMIT 0", name.quoted()))
                .await
                .ok()
                .map(|rows| rows.schema),
        };
        tables.extend(schema.map(
            |schema| json!({"name": name, "kind": entry.kind, "active": !entry.inactive, "columns": columns(&schema)}),
        ));
    }
    Ok(tables)
}

async fn ingested(workspace: &Workspace) -> Result<Vec<Value>> {
    let (request, mut found) = (workspace.request().await?, Vec::new());
    for name in workspace.owned().await? {
        let table = request
            .tables
            .rows_of(&request.lakehouse.entry(&name)?)
            .await?;
        for (flow, progress) in request.tables.progress(table.as_ref()).await?.flows {
            for offset in progress.offsets.values() {
                let Offset::Files(ingested) = offset else {
                    continue;
                };
                let folder = request.lakehouse.locate(&ingested.folder)?;
                let mut files = Vec::new();
                let mut changed = Vec::new();
                for (file, stamp) in &ingested.files {
                    let file = folder.join(file)?;
                    let Some(path) = workspace.context().paths.folder.relative(&file.path) else {
                        continue;
                    };
                    files.push(path.to_owned());
                    if let Some(present) = file.metadata().await?
                        && stamp
                            .differs_from(
                                &file,
                                present.size,
                                present.last_modified.timestamp_micros(),
                            )
                            .await?
                    {
                        changed.push(path.to_owned());
                    }
                }
                found.push(
                    json!({"dataset": name, "flow": flow, "files": files, "changed": changed}),
                );
            }
        }
    }
    Ok(found)
}
