//! One delivery of the input to a copy of the project in memory.

use std::sync::Arc;

use chrono::TimeDelta;
use datafusion::arrow::array::RecordBatch;
use indexmap::IndexMap;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Diagnostics, Kind, Result};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::TableName;
use lakeloom_sql::rows;

use super::input::{Content, Input};
use crate::explain::Past;
use crate::host::Host;
use crate::location::Location;
use crate::pipeline::refresh::Selection;
use crate::request::Request;
use crate::storage::table::Snapshot;
use crate::workspace::{Options, Workspace};

/// The time between two batches.
const STEP: TimeDelta = TimeDelta::minutes(1);
/// A time after which every part of a date and of a time of day is another.
const MUCH_LATER: TimeDelta = TimeDelta::seconds(((400 * 24 + 1) * 60 + 1) * 60 + 1);

/// The indices of the pieces in each batch.
pub(super) type Delivery = Vec<Vec<usize>>;

/// The rows that each dataset ends with, in the order of the graph.
pub(super) type Ending = IndexMap<TableName, Table>;

#[derive(Default)]
pub(super) struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Option<String>>>,
    /// The error of the last update, if that has failed for it.
    pub failure: Option<String>,
}

/// When the rows arrive, and in which files.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Setting {
    Usual,
    /// At another time, and in files of other paths and sizes. A column that changes with this only
    /// records the arrival.
    Elsewhere,
}

/// What all trials share.
pub(super) struct Stage<'a> {
    pub past: Past<'a>,
    pub options: &'a Options,
    pub input: &'a Input,
    pub sandbox: &'a dyn Fn() -> Arc<dyn Host>,
}

impl Stage<'_> {
    /// Runs an update after each batch.
    pub(super) async fn play(&self, delivery: &Delivery, setting: Setting) -> Result<Ending> {
        let host = (self.sandbox)();
        for (file, bytes) in &self.input.fixed {
            twin(&*host, file)?.write(bytes.clone()).await?;
        }
        let mut now = self.past.request.now;
        if setting == Setting::Elsewhere {
            now += MUCH_LATER;
        }
        let mut ending = Ending::new();
        for (number, batch) in delivery.iter().enumerate() {
            now += STEP;
            let options = Options {
                now: Some(now.to_rfc3339()),
                ..self.options.clone()
            };
            let folder = twin(&*host, &self.past.request.paths.folder)?;
            let diagnostics = Diagnostics::default();
            let mut workspace = Workspace::open(
                host.clone(),
                folder,
                options,
                diagnostics.clone(),
                Arc::new(|_| {}),
            )
            .await?;
            workspace.settle_sources(self.input.columns.clone());
            self.deliver_files(&*host, batch, number, setting).await?;
            self.deliver_rows(&*workspace.request().await?, batch, number == 0)
                .await?;

            let report = workspace.run(&Selection::default()).await?;
            if report.datasets.is_empty()
                && let Some(error) = diagnostics
                    .take()
                    .into_iter()
                    .find(|diagnostic| diagnostic.is_error())
            {
                return Err(Box::new(error));
            }
            if number + 1 == delivery.len() {
                ending = self.ending(&*workspace.request().await?).await?;
                for (name, table) in &mut ending {
                    let own = report
                        .datasets
                        .iter()
                        .find(|dataset| dataset.name == name.to_string());
                    table.failure = own.and_then(|dataset| dataset.error.clone());
                }
            }
        }
        Ok(ending)
    }

    async fn deliver_files(
        &self,
        host: &dyn Host,
        batch: &[usize],
        number: usize,
        setting: Setting,
    ) -> Result<()> {
        let texts = batch
            .iter()
            .filter_map(|piece| match &self.input.pieces[*piece].content {
                Content::Text { file, text } => Some((*file, &text[..])),
                Content::Row { .. } => None,
            });
        for (file, texts) in texts.into_group_map() {
            let file = &self.input.files[file];
            let Some((folder, header)) = &file.split else {
                twin(host, &file.location)?.write(texts.concat()).await?;
                continue;
            };
            let Some(name) = folder.relative(&file.location.path) else {
                return Err(Kind::Engine.error("a stream's file is not in its folder"));
            };
            let mut bytes = [&header[..], &texts.concat()].concat();
            let mut path = format!("batch-{number}/{name}");
            if setting == Setting::Elsewhere {
                path.insert_str(0, "other-");
                // A blank line would be a row of text, and is none of the other formats.
                if !header.is_empty() || bytes.starts_with(b"{") {
                    bytes.push(b'\n');
                }
            }
            twin(host, &folder.join(&path)?)?.write(bytes).await?;
        }
        Ok(())
    }

    async fn deliver_rows(&self, request: &Request, batch: &[usize], is_first: bool) -> Result<()> {
        for (index, (table, fixed)) in self.input.tables.iter().enumerate() {
            let arriving =
                batch
                    .iter()
                    .filter_map(|piece| match &self.input.pieces[*piece].content {
                        Content::Row { table, row } if *table == index => Some(row),
                        _ => None,
                    });
            let rows = fixed
                .iter()
                .filter(|_| is_first)
                .chain(arriving)
                .collect_vec();
            if is_first || !rows.is_empty() {
                append(request, table, &rows).await?;
            }
        }
        Ok(())
    }

    async fn ending(&self, request: &Request) -> Result<Ending> {
        let mut ending = Ending::new();
        for (name, vertex) in &self.past.graph.datasets {
            if vertex.dataset.kind.has_rows() {
                let stored = request
                    .tables
                    .table(&vertex.dataset.stored_as(&request.settings.name))
                    .await;
                let table = match stored {
                    Ok(stored) => read(request, &stored).await?,
                    Err(_) => Table::default(),
                };
                ending.insert(name.clone(), table);
            }
        }
        Ok(ending)
    }
}

/// The same place in a sandbox.
fn twin(host: &dyn Host, place: &Location) -> Result<Location> {
    host.locate(&place.url())
}

/// Adds rows to the sandbox's copy of a table.
async fn append(request: &Request, table: &Snapshot, rows: &[&RecordBatch]) -> Result<()> {
    let root = twin(&*request.host, &table.root)?;
    let base = request.tables.snapshot(&root).await?;
    let mut transaction = request
        .tables
        .begin(&root, base, (*table.metadata).clone(), "WRITE");
    for batch in rows {
        transaction.insert(batch).await?;
    }
    request.tables.commit(transaction).await?;
    Ok(())
}

/// A table's rows as text. An identity column numbers rows as they come, and a sum of doubles owes
/// its last digits to their order, so neither counts.
async fn read(request: &Request, stored: &Snapshot) -> Result<Table> {
    let all = stored.read()?;
    let named = stored.metadata.columns.iter().zip(&all.columns);
    let counted = named.filter(|(column, _)| column.identity().is_none());
    let columns = counted.map(|(_, column)| column.clone()).collect_vec();
    let mut rows = Vec::new();
    for batch in request.engine.collect(&all.keep(&columns)?.plan).await? {
        rows.extend(rows::texts(&batch, Dialect::of(&request.settings.conf)?)?);
    }
    for row in &mut rows {
        for (value, column) in row.iter_mut().zip(&columns) {
            if column.ty.is_floating() {
                *value = value.as_deref().map(rounded);
            }
        }
    }
    Ok(Table {
        columns: columns.into_iter().map(|column| column.name).collect(),
        rows,
        failure: None,
    })
}

/// A number to ten digits.
fn rounded(text: &str) -> String {
    let number = text
        .parse::<f64>()
        .and_then(|number| format!("{number:.9e}").parse::<f64>());
    number.map_or(text.to_owned(), |number| format!("{number:?}"))
}
