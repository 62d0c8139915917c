//! From rows of a dataset back to the rows of its sources, dataset by dataset.

use datafusion::arrow::array::{BooleanArray, RecordBatch, UInt64Array};
use datafusion::arrow::compute::{concat_batches, filter_record_batch, take_record_batch};
use datafusion::common::HashSet;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Error, Kind, Result, count};
use lakeloom_sql::plan::projection::columns;
use lakeloom_sql::syntax::ast::Cdc;

use super::answer::{Explanation, Layer, Sample};
use super::events::{self, Changes, Role};
use super::fingerprint::{Precision, RowSet};
use super::goal::Goal;
use super::past::{History, Past};
use super::question::Question;
use super::replayed::Replayed;
use super::{backward, steps};
use crate::bind::{Leaf, Origin};
use crate::pipeline::graph::Dataset;
use crate::storage::table::Snapshot;

/// The rows that one reader has taken from one input.
#[derive(Clone)]
struct Found {
    node: String,
    reader: Option<String>,
    role: Option<Role>,
    /// The version that was read, if the input is a table. For a stream it is the last.
    table: Option<Snapshot>,
    is_stream: bool,
    rows: RecordBatch,
}

impl Found {
    fn version(&self) -> Option<u64> {
        self.table.as_ref().map(|table| table.version)
    }

    /// Whether both have rows of the same input, which can be traced together.
    fn goes_with(&self, other: &Self) -> bool {
        self.node == other.node
            && self.role == other.role
            && self.rows.schema() == other.rows.schema()
            && (self.version() == other.version() || (self.is_stream && other.is_stream))
    }

    /// Takes in the rows of another. A row that both have read counts once.
    fn absorb(&mut self, other: Self) -> Result<()> {
        let prints =
            |rows: &RecordBatch| Precision::Exact.fingerprints(rows.columns(), rows.num_rows());
        let mut new = other.rows.clone();
        if self.version() == other.version() {
            let known: HashSet<_> = prints(&self.rows)?.into_iter().collect();
            let is_new = prints(&new)?
                .into_iter()
                .map(|print| Some(!known.contains(&print)));
            new = filter_record_batch(&new, &is_new.collect())?;
        } else if self.version() < other.version() {
            self.table = other.table;
        }
        self.rows = concat_batches(&new.schema(), [&self.rows, &new])?;
        Ok(())
    }
}

/// Adds to a list, in which those that go together are one.
fn merge(list: &mut Vec<Found>, new: Found, has_one_reader: bool) -> Result<()> {
    let is_partner = |known: &&mut Found| {
        known.goes_with(&new) && (!has_one_reader || known.reader == new.reader)
    };
    match list.iter_mut().find(is_partner) {
        Some(known) => known.absorb(new),
        None => {
            list.push(new);
            Ok(())
        }
    }
}

struct Search<'a> {
    past: Past<'a>,
    found: Vec<Found>,
    gaps: Vec<String>,
}

pub(crate) async fn why(past: Past<'_>, question: &Question) -> Result<Explanation> {
    let leaf = past
        .table_now(&past.dataset_named(&question.dataset)?)
        .await?;
    let rows = past.rows_where(&leaf, &question.condition).await?;
    let mut search = Search {
        past,
        found: Vec::new(),
        gaps: Vec::new(),
    };
    search.add(&leaf, rows, None, None)?;
    for (name, vertex) in past.graph.datasets.iter().rev() {
        let mut wanted = Vec::new();
        for found in search
            .found
            .iter()
            .filter(|found| found.node == name.to_string())
        {
            merge(&mut wanted, found.clone(), false)?;
        }
        for found in wanted {
            if let Err(error) = search.explain(&vertex.dataset, &found).await {
                search.gaps.push(gap_for(error, &vertex.dataset)?);
            }
        }
    }

    let mut layers = Vec::new();
    for found in search.found {
        layers.push(Layer {
            version: found.version(),
            role: found.role.map(|role| role.phrase().into()),
            sample: Sample::of(&found.rows, question.max_rows, past.request)?,
            node: found.node,
            reader: found.reader,
        });
    }
    let secrets = &past.request.settings.secrets;
    secrets.redact(
        layers
            .iter_mut()
            .map(|layer| &mut layer.node)
            .chain(&mut search.gaps),
    );
    Ok(Explanation {
        layers,
        gaps: search.gaps.into_iter().unique().collect(),
    })
}

/// The sentence for an error that ends the search in one dataset, unless it must end all of it.
pub(super) fn gap_for(error: Error, dataset: &Dataset) -> Result<String> {
    let reason = match error.kind {
        Kind::Interrupted | Kind::Limit | Kind::Memory => return Err(error),
        Kind::Storage | Kind::NotFound => format!("its history is gone ({})", error.message),
        _ => error.message,
    };
    Ok(format!("{} cannot be traced: {reason}", dataset.name))
}

impl Search<'_> {
    fn add(
        &mut self,
        leaf: &Leaf,
        rows: RecordBatch,
        reader: Option<&Dataset>,
        role: Option<Role>,
    ) -> Result<()> {
        let table = match &leaf.origin {
            Origin::Table(table) => Some(table.clone()),
            Origin::Files { .. } | Origin::Other => None,
        };
        let found = Found {
            node: leaf.name.clone(),
            reader: reader.map(|dataset| dataset.name.to_string()),
            role,
            table,
            is_stream: leaf.is_stream,
            rows,
        };
        merge(&mut self.found, found, true)
    }

    /// Adds the sources of a flow's wanted rows, and gives the goal's results for those rows.
    async fn trace(
        &mut self,
        dataset: &Dataset,
        flow: &Replayed,
        goal: Goal,
        role: Option<Role>,
    ) -> Result<HashSet<u64>> {
        let trace = backward::trace(flow, goal).await?;
        for (leaf, rows) in trace.sources {
            self.add(leaf, rows, Some(dataset), role)?;
        }
        Ok(trace.made)
    }

    /// Finds the inputs' rows that have made some of a dataset's.
    async fn explain(&mut self, dataset: &Dataset, found: &Found) -> Result<()> {
        let Some(table) = &found.table else {
            self.gaps.push(format!(
                "{} is read by its changes, which are not traced",
                dataset.name
            ));
            return Ok(());
        };
        let history = self.past.history(dataset, table).await?;
        let unexplained = match dataset.flows.iter().find_map(|flow| flow.cdc.as_ref()) {
            Some(cdc) => {
                self.explain_changes(dataset, &history, cdc, table, &found.rows)
                    .await?
            }
            None => self.explain_rows(dataset, &history, table, found).await?,
        };
        if unexplained > 0 {
            self.gaps
                .push(history.gap(&count(unexplained as u64, "row"), dataset));
        }
        Ok(())
    }

    /// Traces each row that a replay gives again, and counts the others.
    async fn explain_rows(
        &mut self,
        dataset: &Dataset,
        history: &History,
        table: &Snapshot,
        found: &Found,
    ) -> Result<usize> {
        let mut unexplained = found.rows.clone();
        let mut candidates = 0;
        for flow in history.replays.iter().rev() {
            // A later commit of such a flow has replaced the rows of earlier ones.
            let stored = if flow.flow.replace.is_some() {
                &unexplained
            } else {
                &found.rows
            };
            let matching = flow.matching(stored, &table.metadata)?;
            let wanted = RowSet::of(flow.precision, &matching.of(stored), stored.num_rows())?;
            let wanted_rows = wanted.size();
            let Some(condition) = wanted.condition(matching.values.clone()) else {
                break;
            };
            if matching.is_partial {
                let alike = flow.rows.clone().filter(condition.clone())?;
                candidates += flow.engine.count(&alike).await? as usize;
            }
            let result = flow.precision.fingerprint_of(matching.values.clone());
            let goal = Goal {
                condition,
                result: Some(result.expr),
            };
            let made = self.trace(dataset, flow, goal, found.role).await?;
            if made.is_empty() {
                continue;
            }
            if made.len() == wanted_rows {
                unexplained = unexplained.slice(0, 0);
                continue;
            }
            let prints = flow
                .precision
                .fingerprints(&matching.of(&unexplained), unexplained.num_rows())?;
            let is_left: BooleanArray = prints
                .iter()
                .map(|print| Some(!made.contains(print)))
                .collect();
            unexplained = filter_record_batch(&unexplained, &is_left)?;
        }
        if candidates > found.rows.num_rows() {
            self.gaps.push(format!(
                "{} has other rows that differ from these only in values that cannot be computed again, and their sources are shown too",
                dataset.name
            ));
        }
        Ok(unexplained.num_rows())
    }

    /// Traces the events behind rows of a CDC target, and counts the rows that have none.
    async fn explain_changes(
        &mut self,
        dataset: &Dataset,
        history: &History,
        cdc: &Cdc,
        table: &Snapshot,
        rows: &RecordBatch,
    ) -> Result<usize> {
        let keys = events::keys_among(cdc, &table.metadata, rows.columns());
        let changes = Changes::of(&history.replays, cdc, &table.metadata, &keys).await?;
        let roles = changes.roles(rows)?;
        let chosen = roles
            .iter()
            .flatten()
            .map(|(role, event)| ((*role, event.replay), event.row as u64));
        for ((role, replay), rows) in chosen.into_group_map().into_iter().sorted() {
            let flow = &history.replays[replay];
            let events = take_record_batch(&changes.batches[replay], &UInt64Array::from(rows))?;
            let values = steps::typed(&flow.rows.plan, columns(flow.rows.plan.schema()))?;
            let wanted = RowSet::of(flow.precision, events.columns(), events.num_rows())?;
            if let Some(condition) = wanted.condition(values) {
                self.trace(dataset, flow, condition.into(), Some(role))
                    .await?;
            }
        }
        Ok(roles.iter().filter(|events| events.is_empty()).count())
    }
}
