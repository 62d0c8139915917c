//! Decides how each dataset continues on Spark, so that no row is doubled or skipped.
//!
//! Neither engine can read the other's position in a stream, and Spark goes on from a checkpoint
//! even where the flow has changed under it. So whatever would not fit needs a full refresh, which
//! the user must ask for.

use std::fmt::Display;

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::name::TableName;
use lakeloom_sql::syntax::ast::ObjectKind;

use crate::export::tables::{Role, SparkTable};
use crate::export::translator::dataset_named;
use crate::export::{DatasetRead, Translated, Translation};
use crate::pipeline::graph::{self, Dataset};
use crate::pipeline::remote::{Hold, RemoteUpdate, state_of};
use crate::request::Request;
use crate::storage::on_spark::OnSpark;
use crate::storage::table::{Snapshot, row_count};

/// A dataset that the update refreshes.
pub(super) struct PlannedRefresh<'a> {
    pub dataset: &'a Dataset,
    pub translated: &'a Translated,
    /// Its name in the catalog.
    pub stored: TableName,
    /// What the catalog has of its last update on Spark, if its rows are there.
    pub on_spark: Option<OnSpark>,
    pub tables: Vec<WrittenTable<'a>>,
    /// Whether its streams forget what they have read.
    pub starts_over: bool,
    /// Whether the user has asked for its full refresh.
    pub is_reset: bool,
}

/// A table that Spark writes in the update.
pub(super) struct WrittenTable<'a> {
    pub table: &'a SparkTable,
    /// Its latest version before the update, if it exists.
    pub before: Option<Snapshot>,
}

/// Why a dataset needs a full refresh that the user has not asked for.
struct BlockedDataset<'a> {
    dataset: &'a Dataset,
    /// The rest of a sentence that starts with "it".
    reason: String,
}

/// Plans the refresh of each chosen dataset, and reports each one that cannot go on as it is.
pub(super) async fn plan<'a>(
    request: &Request,
    update: &'a RemoteUpdate,
    translation: &'a Translation,
) -> Result<Vec<PlannedRefresh<'a>>> {
    let mut plan = Vec::new();
    let mut obstacles = Vec::new();
    // The datasets that start over, or would have to. No stream of one can go on.
    let mut emptied = Vec::new();
    for (name, translated) in &translation.datasets {
        let dataset = dataset_named(&update.graph, name);
        let is_reset = update.chosen.resets.contains(name);
        let (stored, on_spark) = state_of(request, dataset);
        let goes_on = !is_reset
            && on_spark
                .as_ref()
                .is_some_and(|spark| spark.progress.is_some());

        let is_broken = |read: &&DatasetRead| read.is_stream && emptied.contains(&&read.name);
        if goes_on && let Some(read) = translated.reads.iter().find(is_broken) {
            let reason = format!("streams from `{}`, which starts over", read.name.table);
            obstacles.push(BlockedDataset { dataset, reason });
            emptied.push(name);
            continue;
        }
        if !update.chosen.datasets.contains(name) {
            continue;
        }

        let tables = written_tables(request, translation, name).await?;
        let is_lost = tables.iter().any(WrittenTable::is_missing_rows_table);
        let starts_over = dataset.kind == ObjectKind::StreamingTable && (!goes_on || is_lost);
        let planned = PlannedRefresh {
            dataset,
            translated,
            stored,
            on_spark,
            tables,
            starts_over,
            is_reset,
        };
        let obstacle = planned.obstacle(request).await?;
        if starts_over || obstacle.is_some() {
            emptied.push(name);
        }
        if let Some(reason) = obstacle {
            let reason = reason.to_owned();
            obstacles.push(BlockedDataset { dataset, reason });
        }
        check_sources(request, update, &planned);
        plan.push(planned);
    }
    report_obstacles(request, update, &obstacles);
    Ok(plan)
}

/// The tables that a dataset's refresh writes: its own, and the checks of the views that it reads.
async fn written_tables<'a>(
    request: &Request,
    translation: &'a Translation,
    name: &TableName,
) -> Result<Vec<WrittenTable<'a>>> {
    let translated = &translation.datasets[name];
    let views = translated
        .checked
        .iter()
        .filter(|view| *view != name)
        .unique();
    let of_views = views.flat_map(|view| &translation.datasets[view].tables);
    let mut written = Vec::new();
    for table in translated.tables.iter().chain(of_views) {
        if table.role != Role::Once {
            let before = latest_version(request, table).await?;
            written.push(WrittenTable { table, before });
        }
    }
    Ok(written)
}

pub(super) async fn latest_version(
    request: &Request,
    table: &SparkTable,
) -> Result<Option<Snapshot>> {
    let root = request.lakehouse.folder.join(&table.folder)?;
    request.tables.store().snapshot(&root, None).await
}

/// Reports each source that the update leaves out, unless Spark's own table has its rows.
fn check_sources(request: &Request, update: &RemoteUpdate, reader: &PlannedRefresh) {
    for DatasetRead { name: source, .. } in &reader.translated.reads {
        if update.chosen.datasets.contains(source) {
            continue;
        }
        let (_, on_spark) = state_of(request, dataset_named(&update.graph, source));
        if on_spark.is_none_or(|spark| spark.held_at.is_some()) {
            let message = format!(
                "`{}` reads `{}`, whose rows Spark does not have",
                reader.dataset.name.table, source.table
            );
            let error = Kind::Progress.error(message).at(&reader.dataset.place);
            request.report(error.help(format!("add `--refresh {source}`")));
        }
    }
}

/// Reports each obstacle, with the one option that would remove them all.
fn report_obstacles(request: &Request, update: &RemoteUpdate, obstacles: &[BlockedDataset]) {
    let blocked = obstacles.iter().map(|obstacle| &obstacle.dataset.name);
    let all = update
        .chosen
        .resets
        .iter()
        .chain(blocked)
        .sorted()
        .join(",");
    for BlockedDataset { dataset, reason } in obstacles {
        let message = format!("`{}` needs a full refresh: it {reason}", dataset.name.table);
        let error = Kind::Progress.error(message).at(&dataset.place);
        request.report(error.help(full_refresh_help(&all)));
    }
}

pub(super) fn full_refresh_help(datasets: &impl Display) -> String {
    format!("to build it anew from what its sources hold now, add `--full-refresh {datasets}`")
}

impl PlannedRefresh<'_> {
    /// Why its streams can neither go on nor start over unasked, if that is so.
    async fn obstacle(&self, request: &Request) -> Result<Option<&'static str>> {
        if self.is_reset || self.dataset.kind != ObjectKind::StreamingTable {
            return Ok(None);
        }
        if let Some(spark) = &self.on_spark {
            return Ok(self.obstacle_since(spark));
        }
        let checkpoint = graph::checkpoint_of(request, self.dataset).await?;
        if checkpoint.metadata.is_some() {
            return Ok(Some(
                "was built here, and Spark cannot tell how far it has read",
            ));
        }
        if self.streams().any(WrittenTable::had_rows) {
            return Ok(Some(
                "has rows on Spark from an update that Lakeloom has no record of",
            ));
        }
        Ok(None)
    }

    /// The obstacle that has come up since the `last` update on Spark, if any.
    fn obstacle_since(&self, last: &OnSpark) -> Option<&'static str> {
        if self.starts_over {
            // Spark would keep the checkpoint of a table that forbids a full refresh.
            if self.dataset.forbids_full_refresh() {
                return Some("has lost its rows on Spark");
            }
            return None;
        }
        for (flow, shape) in self.shapes() {
            if last.shapes.get(&flow).is_none_or(|old| *old == shape) {
                continue;
            }
            if flow.is_empty() {
                return Some("has another name on Spark, or is another kind of table");
            }
            return Some("has other sources, keys or grouping than Spark's checkpoint");
        }
        if self.streams().any(WrittenTable::must_be_replaced) {
            return Some("has changed its columns in a way that Spark cannot follow");
        }
        None
    }

    /// What its checkpoints depend on: under no name the folder that has them, and then the shape
    /// of each flow.
    pub(super) fn shapes(&self) -> Vec<(String, String)> {
        let checkpoints = match self.streams().next() {
            Some(written) => written.table.checkpoints.clone(),
            None => String::new(),
        };
        let mut shapes = vec![(String::new(), checkpoints)];
        shapes.extend(self.translated.shapes.clone());
        shapes
    }

    /// What keeps readers at the rows that it has now.
    pub(super) fn hold(&self) -> Hold {
        let before = self.rows_table().and_then(|rows| rows.before.as_ref());
        Hold {
            stored: self.stored.clone(),
            version: before.map(|table| table.version),
            starts_over: self.starts_over,
        }
    }

    /// The full names of the flows that write its tables.
    pub(super) fn flows(&self) -> impl Iterator<Item = &String> {
        self.tables.iter().flat_map(|written| &written.table.flows)
    }

    pub(super) fn rows_table(&self) -> Option<&WrittenTable<'_>> {
        self.tables
            .iter()
            .find(|written| written.table.role == Role::Rows)
    }

    /// Its streaming tables of rows or events.
    fn streams(&self) -> impl Iterator<Item = &WrittenTable<'_>> {
        let tables = self.tables.iter();
        tables.filter(|written| written.table.is_streaming && written.table.role != Role::Checks)
    }
}

impl WrittenTable<'_> {
    fn is_missing_rows_table(&self) -> bool {
        self.table.role == Role::Rows && self.before.is_none()
    }

    fn had_rows(&self) -> bool {
        self.before
            .as_ref()
            .is_some_and(|before| row_count(&before.files) > 0)
    }

    /// Whether it exists in a form that Spark cannot turn into the new one.
    pub(super) fn must_be_replaced(&self) -> bool {
        self.before
            .as_ref()
            .is_some_and(|before| !self.table.extends(&before.metadata))
    }
}
