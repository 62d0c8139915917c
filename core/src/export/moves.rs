//! Decides how each dataset goes on on Spark, so that no row is doubled or skipped.
//!
//! Neither engine can read the other's position in a stream, and Spark goes on from a checkpoint even where the
//! flow has changed under it. So whatever would not fit needs a full refresh, which the user must ask for.

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::name::TableName;
use lakeloom_sql::syntax::ast::ObjectKind;

use super::tables::{Role, Table};
use super::{Translated, Translation};
use crate::pipeline::graph::{self, Dataset, Graph};
use crate::pipeline::remote::{Chosen, Hold, state_of};
use crate::request::Request;
use crate::storage::on_spark::OnSpark;
use crate::storage::table::{Snapshot, row_count};

/// A dataset that the update refreshes.
pub(super) struct Move<'a> {
    pub dataset: &'a Dataset,
    pub translated: &'a Translated,
    /// Its name in the catalog.
    pub stored: TableName,
    pub on_spark: Option<OnSpark>,
    /// Those that Spark writes for it, as they are before the update.
    pub tables: Vec<(&'a Table, Option<Snapshot>)>,
    /// Its streams forget what they have read.
    pub starts_over: bool,
    pub was_asked: bool,
}

pub(super) async fn latest(request: &Request, table: &Table) -> Result<Option<Snapshot>> {
    request
        .tables
        .store()
        .snapshot(&request.lakehouse.folder.join(&table.folder)?, None)
        .await
}

/// Reports each dataset that cannot go on as it is.
pub(super) async fn plan<'a>(
    request: &Request,
    graph: &'a Graph,
    translation: &'a Translation,
    chosen: &Chosen,
) -> Result<Vec<Move<'a>>> {
    let mut moves = Vec::<Move>::new();
    let mut obstacles = Vec::new();
    for (name, translated) in &translation.datasets {
        let (dataset, was_asked) = (&*graph.datasets[name].0, chosen.resets.contains(name));
        let (stored, on_spark) = state_of(request, dataset);
        let starts_over = |name: &TableName| {
            moves
                .iter()
                .any(|it| it.dataset.name == *name && it.starts_over)
                || obstacles.iter().any(|(it, _)| *it == name)
        };
        let emptied = translated
            .reads
            .iter()
            .find(|(source, is_stream)| *is_stream && starts_over(source));
        let goes_on = !was_asked
            && on_spark
                .as_ref()
                .is_some_and(|spark| spark.progress.is_some());
        if let Some((source, _)) = emptied.filter(|_| goes_on) {
            obstacles.push((
                name,
                format!("streams from `{}`, which starts over", source.table),
            ));
            continue;
        }
        if !chosen.datasets.contains(name) {
            continue;
        }
        let views = translated
            .checked
            .iter()
            .filter(|view| *view != name)
            .unique();
        let mut tables = Vec::new();
        for table in translated
            .tables
            .iter()
            .chain(views.flat_map(|view| &translation.datasets[view].tables))
        {
            if table.role != Role::Once {
                tables.push((table, latest(request, table).await?));
            }
        }
        let is_lost = tables
            .iter()
            .any(|(table, before)| table.role == Role::Rows && before.is_none());
        let starts_over = dataset.kind == ObjectKind::StreamingTable && (!goes_on || is_lost);
        let next = Move {
            dataset,
            translated,
            stored,
            on_spark,
            tables,
            starts_over,
            was_asked,
        };
        if let Some(obstacle) = next.obstacle(request).await? {
            obstacles.push((name, obstacle));
        }
        check_sources(request, graph, &next, chosen);
        moves.push(next);
    }
    let all = chosen
        .resets
        .iter()
        .chain(obstacles.iter().map(|(name, _)| *name))
        .sorted()
        .join(",");
    for (name, obstacle) in &obstacles {
        let error = Kind::Progress.error(format!(
            "`{}` needs a full refresh: it {obstacle}",
            name.table
        ));
        let help =
            format!("to build it anew from what its sources hold now, add `--full-refresh {all}`");
        request.report(error.at(&graph.datasets[*name].0.place).help(help));
    }
    Ok(moves)
}

/// A dataset that the update leaves out is read from Spark's own table.
fn check_sources(request: &Request, graph: &Graph, reader: &Move, chosen: &Chosen) {
    for (source, _) in reader
        .translated
        .reads
        .iter()
        .filter(|(source, _)| !chosen.datasets.contains(source))
    {
        if state_of(request, &graph.datasets[source].0)
            .1
            .is_none_or(|spark| spark.held_at.is_some())
        {
            let message = format!(
                "`{}` reads `{}`, whose rows Spark does not have",
                reader.dataset.name.table, source.table
            );
            request.report(
                Kind::Progress
                    .error(message)
                    .at(&reader.dataset.place)
                    .help(format!("add `--refresh {source}`")),
            );
        }
    }
}

impl Move<'_> {
    /// Why its streams can neither go on nor start over unasked.
    async fn obstacle(&self, request: &Request) -> Result<Option<String>> {
        if self.was_asked || self.dataset.kind != ObjectKind::StreamingTable {
            return Ok(None);
        }
        let mut streams = self
            .tables
            .iter()
            .filter(|(table, _)| table.is_streaming && table.role != Role::Checks);
        let Some(spark) = &self.on_spark else {
            if graph::checkpoint_of(request, self.dataset)
                .await?
                .metadata
                .is_some()
            {
                return Ok(Some(
                    "was built here, and Spark cannot tell how far it has read".into(),
                ));
            }
            let has_rows = streams
                .any(|(_, before)| before.as_ref().is_some_and(|it| row_count(&it.files) > 0));
            return Ok(has_rows.then(|| {
                "has rows on Spark from an update that Lakeloom has no record of".into()
            }));
        };
        if self.starts_over {
            // Spark would keep the checkpoint of a table that forbids a full refresh.
            return Ok(self
                .dataset
                .is_shielded()
                .then(|| "has lost its rows on Spark".into()));
        }
        let mut shapes = self.shapes().into_iter();
        if let Some((flow, _)) =
            shapes.find(|(flow, shape)| spark.shapes.get(flow).is_some_and(|old| old != shape))
        {
            let what = if flow.is_empty() {
                "has another name on Spark, or is another kind of table"
            } else {
                "has other sources, keys or grouping than Spark's checkpoint"
            };
            return Ok(Some(what.into()));
        }
        let is_changed = streams.any(|(table, before)| {
            before
                .as_ref()
                .is_some_and(|it| !table.extends(&it.metadata))
        });
        Ok(is_changed.then(|| "has changed its columns in a way that Spark cannot follow".into()))
    }

    /// Those of its flows, and under no name where their checkpoints are.
    pub(super) fn shapes(&self) -> Vec<(String, String)> {
        let written = self
            .tables
            .iter()
            .find(|(table, _)| table.is_streaming && table.role != Role::Checks);
        let whole = (
            String::new(),
            written
                .map(|(table, _)| table.checkpoints.clone())
                .unwrap_or_default(),
        );
        [whole]
            .into_iter()
            .chain(self.translated.shapes.clone())
            .collect()
    }

    /// Keeps readers at the rows that it has now.
    pub(super) fn hold(&self) -> Hold {
        let before = self.rows().and_then(|(_, before)| before.as_ref());
        Hold {
            stored: self.stored.clone(),
            version: before.map(|table| table.version),
            starts_over: self.starts_over,
        }
    }

    pub(crate) fn flows(&self) -> impl Iterator<Item = &String> {
        self.tables.iter().flat_map(|(table, _)| &table.flows)
    }

    pub(super) fn rows(&self) -> Option<&(&Table, Option<Snapshot>)> {
        self.tables
            .iter()
            .find(|(table, _)| table.role == Role::Rows)
    }
}
