//! From rows of a source forward to a dataset, or to the step that has lost them.

use std::collections::{BTreeSet, HashMap};

use datafusion::arrow::array::{RecordBatch, UInt32Array};
use datafusion::arrow::compute::take_record_batch;
use indexmap::IndexMap;
use itertools::Itertools;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Result, count};
use lakeloom_sql::plan::scan::relabel;
use lakeloom_sql::syntax::ast::Cdc;

use super::answer::{Fate, Fates, Sample};
use super::events::{self, Changes, Event};
use super::fingerprint::Precision;
use super::forward::{Follower, Loss, Tagged};
use super::past::{History, Past};
use super::question::Question;
use super::replayed::Replayed;
use super::why::gap_for;
use crate::bind::Leaf;
use crate::pipeline::graph::Dataset;
use crate::storage::table::Snapshot;

const WAITING: &str =
    "the watermark has not closed its group yet, or its row was changed afterwards";
const CHANGED: &str = "its row was changed or deleted afterwards, or the code was edited";

struct Journey<'a> {
    past: Past<'a>,
    /// The source rows, whose indexes are their tags.
    start: RecordBatch,
    /// The rows of each input that come from the source rows, by its name.
    reached: HashMap<String, Tagged>,
    /// Each with the name of its dataset.
    losses: Vec<(String, Loss)>,
    gaps: Vec<String>,
}

pub(crate) async fn why_not(past: Past<'_>, question: &Question, source: &str) -> Result<Fates> {
    let target = past.dataset_named(&question.dataset)?;
    let datasets = past.datasets_up_to(&target);
    let leaves = past.leaves_for(source, &datasets, &target).await?;
    let journey = Journey::through(&datasets, past, &leaves, &question.condition).await?;
    let fates = journey.fates(&target.to_string(), &journey.losses, question.max_rows)?;
    Ok(journey.conclude(fates))
}

/// For each dataset that rows of a table have come up to, which were lost in it and which arrived.
pub(crate) async fn where_to(past: Past<'_>, question: &Question) -> Result<Fates> {
    let source = past.table_named(&question.dataset)?;
    let leaf = past.table_now(&source).await?;
    let vertices = past.graph.datasets.values();
    let mut datasets = vertices.map(|vertex| &*vertex.dataset).collect_vec();
    datasets.retain(|dataset| dataset.kind.has_rows() && dataset.name != source);
    let journey = Journey::through(&datasets, past, &[leaf], &question.condition).await?;
    let mut fates = Vec::new();
    for dataset in datasets {
        let name = dataset.name.to_string();
        let losses = journey.losses.iter().filter(|(place, _)| *place == name);
        fates.extend(journey.fates(&name, losses, question.max_rows)?);
    }
    Ok(journey.conclude(fates))
}

impl<'a> Journey<'a> {
    /// Follows the rows that meet a condition. The `leaves` are the places where their source is
    /// read.
    async fn through(
        datasets: &[&Dataset],
        past: Past<'a>,
        leaves: &[Leaf],
        condition: &str,
    ) -> Result<Self> {
        let rows = past.rows_where(&leaves[0], condition).await?;
        let tags = (0..rows.num_rows() as u32).collect();
        let start = Tagged { rows, tags };
        let reached = leaves.iter().map(|leaf| (leaf.name.clone(), start.clone()));
        let mut journey = Self {
            past,
            reached: reached.collect(),
            start: start.rows,
            losses: Vec::new(),
            gaps: Vec::new(),
        };
        for dataset in datasets {
            if let Err(error) = journey.go_through(dataset).await {
                journey.gaps.push(gap_for(error, dataset)?);
            }
        }
        Ok(journey)
    }

    fn lose(&mut self, dataset: &Dataset, sources: BTreeSet<u32>, reason: &str, place: &Span) {
        let loss = Loss {
            sources,
            reason: reason.to_owned(),
            place: place.clone(),
        };
        self.losses.push((dataset.name.to_string(), loss));
    }

    /// Follows the rows that have reached a dataset's inputs into its table.
    async fn go_through(&mut self, dataset: &Dataset) -> Result<()> {
        let mut inputs = self.past.inputs_of(dataset);
        inputs.retain(|name| self.reached.contains_key(name));
        let mut unread: HashMap<_, _> = inputs
            .into_iter()
            .map(|name| (name.clone(), self.reached[&name].sources()))
            .collect();
        if unread.is_empty() {
            return Ok(());
        }
        let request = self.past.request;
        let entry = request
            .lakehouse
            .entry(&dataset.stored_as(&request.settings.name));
        let table = match entry {
            Ok(entry) => request.tables.rows_of(&entry).await?,
            Err(_) => None,
        };
        let history = match &table {
            Some(table) => self.past.history(dataset, table).await?,
            None => History::default(),
        };

        let mut given = Vec::new();
        for flow in &history.replays {
            let mut follower = Follower::new(flow, &self.reached);
            let rows = follower.follow(&flow.rows.plan, None).await?;
            given.push(rows);
            let Follower { read, losses, .. } = follower;
            for (name, sources) in &mut unread {
                let is_direct = flow.inputs_below(&flow.rows.plan).contains(name.as_str());
                if !is_direct && flow.leaves.iter().any(|leaf| leaf.name == *name) {
                    self.gaps.push(format!(
                        "{} reads {name} in a subquery, through which no row is followed",
                        dataset.name
                    ));
                    sources.clear();
                }
                sources.retain(|source| read.get(name).is_none_or(|read| !read.contains(source)));
            }
            self.losses.extend(
                losses
                    .into_iter()
                    .map(|loss| (dataset.name.to_string(), loss)),
            );
        }
        let unread: BTreeSet<_> = unread.into_values().flatten().collect();
        if history.obstacles.is_empty() {
            self.lose(dataset, unread, "no update has read it yet", &dataset.place);
        } else if !unread.is_empty() {
            self.gaps
                .push(history.gap(&count(unread.len() as u64, "source row"), dataset));
        }
        match &table {
            Some(table) => self.store(dataset, &history, table, given).await,
            None => Ok(()),
        }
    }

    /// Finds in a dataset's table the rows that each replay has `given`.
    async fn store(
        &mut self,
        dataset: &Dataset,
        history: &History,
        table: &Snapshot,
        given: Vec<Option<Tagged>>,
    ) -> Result<()> {
        let stored = self.past.table_now(&dataset.name).await?;
        let cdc = dataset.flows.iter().find_map(|flow| flow.cdc.as_ref());
        let mut parts = Vec::new();
        for (flow, rows) in history.replays.iter().zip(given) {
            let Some(rows) = rows else { continue };
            if let Some(cdc) = cdc {
                let target = Target {
                    dataset,
                    cdc,
                    table,
                    stored: &stored,
                };
                parts.push(self.apply(&target, history, flow, &rows).await?);
                continue;
            }
            let empty = RecordBatch::new_empty(table.metadata.schema());
            let matching = flow.matching(&empty, &table.metadata)?;
            let exprs = matching
                .values
                .into_iter()
                .map(|value| value.expr)
                .collect();
            let keys = Tagged::gather(&flow.engine, rows.as_plan(&flow.rows.plan)?, exprs).await?;
            let values = matching
                .positions
                .iter()
                .map(|index| stored.rows.columns[*index].value());
            let outputs = stored.rows.visible().map(|column| column.expr()).collect();
            let found = keys
                .find_in(
                    &flow.engine,
                    flow.precision,
                    &stored.rows.plan,
                    values.collect(),
                    outputs,
                )
                .await?;
            let reason = if flow.waits { WAITING } else { CHANGED };
            self.lose(
                dataset,
                &rows.sources() - &found.sources(),
                reason,
                &flow.flow.place,
            );
            parts.push(found);
        }
        if let Some(mut arrived) = Tagged::united(parts)? {
            arrived.rows = relabel(&table.metadata.schema(), &arrived.rows)?;
            self.reached.insert(dataset.name.to_string(), arrived);
        }
        Ok(())
    }

    /// The rows of a CDC target that some events of a `flow` have made.
    async fn apply(
        &mut self,
        target: &Target<'_>,
        history: &History,
        flow: &Replayed,
        given: &Tagged,
    ) -> Result<Tagged> {
        let Target {
            dataset,
            cdc,
            table,
            stored,
        } = *target;
        let metadata = &table.metadata;
        let exprs = events::key_values(flow, cdc, metadata)
            .into_iter()
            .map(|key| key.expr);
        let keys = Tagged::gather(
            &flow.engine,
            given.as_plan(&flow.rows.plan)?,
            exprs.collect(),
        )
        .await?;
        let changes = Changes::of(&history.replays, cdc, metadata, keys.rows.columns()).await?;

        let named = metadata.columns.iter().zip(&stored.rows.columns);
        let values = named
            .filter(|(column, _)| events::is_key(cdc, column))
            .map(|(_, column)| column.value());
        let outputs = stored.rows.visible().map(|column| column.expr()).collect();
        let of_keys = keys
            .find_in(
                &flow.engine,
                Precision::Exact,
                &stored.rows.plan,
                values.collect(),
                outputs,
            )
            .await?;
        let rows = relabel(&metadata.schema(), &of_keys.rows)?;

        let prints = flow
            .precision
            .fingerprints(given.rows.columns(), given.tags.len())?;
        let tags_by_print = prints
            .into_iter()
            .zip(given.tags.values().iter().copied())
            .into_group_map();
        let tags_of = |event: &Event| {
            tags_by_print
                .get(&event.print)
                .into_iter()
                .flatten()
                .copied()
        };
        let mut made = Vec::new();
        for (row, roles) in (0u32..).zip(changes.roles(&rows)?) {
            let tag = of_keys.tags.value(row as usize);
            if roles.iter().any(|(_, event)| tags_of(event).contains(&tag)) {
                made.push(row);
            }
        }
        let arrived = Tagged {
            rows: take_record_batch(&of_keys.rows, &UInt32Array::from(made.clone()))?,
            tags: made
                .iter()
                .map(|row| of_keys.tags.value(*row as usize))
                .collect(),
        };
        let place = cdc
            .sequence_by
            .as_ref()
            .map_or(&cdc.span, |sequence| &sequence.span);
        let kept = arrived.sources();
        for events in changes.of_each_key() {
            for (index, event) in events.iter().enumerate() {
                let sources = tags_of(event).filter(|tag| !kept.contains(tag)).collect();
                self.lose(
                    dataset,
                    sources,
                    overruled(event, &events[index + 1..], cdc),
                    place,
                );
            }
        }
        Ok(arrived)
    }

    /// The rows that have arrived in the `target`, after those of the `losses` that have not.
    fn fates<'l>(
        &self,
        target: &str,
        losses: impl IntoIterator<Item = &'l (String, Loss)>,
        max_rows: Option<usize>,
    ) -> Result<Vec<Fate>> {
        let request = self.past.request;
        let sample = |sources: &BTreeSet<u32>| {
            let rows: UInt32Array = sources.iter().copied().collect();
            Sample::of(&take_record_batch(&self.start, &rows)?, max_rows, request)
        };
        let arrived = self
            .reached
            .get(target)
            .map(Tagged::sources)
            .unwrap_or_default();
        let mut alike = IndexMap::<_, (Span, BTreeSet<u32>)>::new();
        for (dataset, loss) in losses {
            let place = loss.place.clone();
            let key = (
                dataset.clone(),
                loss.reason.clone(),
                place.document().title(),
                place.origin(),
            );
            alike
                .entry(key)
                .or_insert((place, BTreeSet::new()))
                .1
                .extend(&loss.sources - &arrived);
        }
        // The keys of a CDC target come in no order, so losses are put in that of their rows.
        alike.sort_by_cached_key(|_, (_, sources)| sources.first().copied());
        let mut fates = Vec::new();
        for ((dataset, reason, ..), (place, sources)) in alike {
            if !sources.is_empty() {
                let position = Some(place.position());
                fates.push(Fate {
                    has_arrived: false,
                    dataset,
                    reason,
                    position,
                    sample: sample(&sources)?,
                });
            }
        }
        if !arrived.is_empty() {
            fates.push(Fate {
                has_arrived: true,
                dataset: target.to_owned(),
                reason: "it has arrived".into(),
                position: None,
                sample: sample(&arrived)?,
            });
        }
        Ok(fates)
    }

    /// The answer, without any secret.
    fn conclude(mut self, mut fates: Vec<Fate>) -> Fates {
        let reasons = fates.iter_mut().map(|fate| &mut fate.reason);
        let secrets = &self.past.request.settings.secrets;
        secrets.redact(reasons.chain(&mut self.gaps));
        Fates {
            fates,
            gaps: self.gaps.into_iter().unique().collect(),
        }
    }
}

/// A CDC target as it stands.
#[derive(Clone, Copy)]
struct Target<'a> {
    dataset: &'a Dataset,
    cdc: &'a Cdc,
    table: &'a Snapshot,
    stored: &'a Leaf,
}

/// Why the target has no row from an event, given the `later` ones of its key.
fn overruled(event: &Event, later: &[Event], cdc: &Cdc) -> &'static str {
    match later.last() {
        _ if !event.is_upsert => "it is a delete or a truncate, which leaves no row",
        _ if later.iter().any(|other| other.sequence == event.sequence) => {
            "another event of its key has the same sequence, and came later"
        }
        Some(last) if !cdc.keeps_history && !last.is_upsert => "a later event deleted its key",
        Some(_) if !cdc.keeps_history => "a later event of its key replaced it",
        _ if cdc.keeps_history && cdc.truncate_when.is_none() => {
            "it changes no tracked column, so it opens no version"
        }
        _ => "its key was removed afterwards, by a truncate, a snapshot without it, or a DELETE",
    }
}
