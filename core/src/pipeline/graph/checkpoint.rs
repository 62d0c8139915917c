//! What a streaming table has from earlier updates.

use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{Error, Kind, Result};
use lakeloom_sql::syntax::ast::ObjectKind;

use super::Dataset;
use crate::location::Location;
use crate::request::Request;
use crate::storage::progress::Progress;
use crate::storage::table::Metadata;

/// What a streaming table goes on from. A first or full refresh has the default.
#[derive(Default)]
pub(crate) struct Checkpoint {
    /// The table's columns and properties so far.
    pub metadata: Option<Metadata>,
    pub progress: Progress,
}

impl Checkpoint {
    /// What the table at `root` has after a batch of this update.
    pub(crate) async fn at(request: &Request, root: &Location) -> Result<Self> {
        let table = request.tables.snapshot(root).await?;
        Ok(Self {
            progress: request.tables.progress(table.as_ref()).await?,
            metadata: table.map(|table| Metadata::clone(&table.metadata)),
        })
    }
}

/// What a streaming table has so far. One that used to be a materialized view starts over.
pub(crate) async fn checkpoint_of(request: &Request, dataset: &Dataset) -> Result<Checkpoint> {
    let catalog = request.lakehouse.catalog();
    let stored_name = dataset.stored_as(&request.settings.name);
    let Some(entry) = catalog.tables.get(&stored_name) else {
        return Ok(Checkpoint::default());
    };
    if entry.kind != ObjectKind::StreamingTable && !dataset.is_streamed() {
        return Ok(Checkpoint::default());
    }
    let table = request.tables.rows_of(entry).await?;
    let mut progress = request.tables.progress_of(entry).await?;
    follow_renamed_flows(&mut progress, dataset);
    if progress.flows.is_empty() {
        return Ok(Checkpoint::default());
    }
    match dataset.kind {
        _ if dataset.is_streamed() => Ok(Checkpoint {
            metadata: table.map(|table| (*table.metadata).clone()),
            progress,
        }),
        ObjectKind::TemporaryView => Ok(Checkpoint::default()),
        _ => Err(no_longer_streaming(dataset)),
    }
}

/// Lets a new flow with the very text of one that is gone take over its progress.
fn follow_renamed_flows(progress: &mut Progress, dataset: &Dataset) {
    let is_gone = |name: &String| dataset.flows.iter().all(|flow| flow.name != *name);
    for flow in &dataset.flows {
        if progress.flows.contains_key(&flow.name) {
            continue;
        }
        let text = Some(flow.text());
        let former = progress
            .flows
            .extract_if(.., |name, done| done.text == text && is_gone(name))
            .next();
        if let Some((_, done)) = former {
            progress.flows.insert(flow.name.clone(), done);
        }
    }
}

fn no_longer_streaming(dataset: &Dataset) -> Error {
    let error = Kind::Invalid.error(format!(
        "`{}` was a streaming table, and as a {} it may lose rows that its sources have not kept",
        dataset.name.table, dataset.kind
    ));
    if dataset.kind.has_rows() {
        needs_full_refresh(error, dataset)
    } else {
        error.help("give the view another name")
    }
}

/// Adds the remedy for a dataset that cannot go on from its checkpoint.
pub(crate) fn needs_full_refresh(error: Error, dataset: &Dataset) -> Error {
    let name = &dataset.name;
    let text = format!("build `{}` anew from what its sources hold now", name.table);
    error.remedy(text, Fix::full_refresh(name))
}
