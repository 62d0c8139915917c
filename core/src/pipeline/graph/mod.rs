//! From definitions to a graph in which every name and column is resolved, or to every error at once.

pub(crate) mod cdc;
mod dataset;
mod definitions;
pub mod lineage;
mod order;
mod partial;
pub(crate) mod portability;
mod prepare;
mod warnings;

use std::collections::{BTreeMap, BTreeSet, HashSet};

pub(crate) use dataset::{Dataset, Flow, private_name};
pub(crate) use definitions::{Definitions, defines_a_dataset};
use indexmap::IndexMap;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{At, Diagnostics, Kind, Result, bail};
use lakeloom_sql::name::TableName;
use lakeloom_sql::relation::{Delivery, Relation};
use lakeloom_sql::resolve::Effects;
use lakeloom_sql::syntax::ast::{ObjectKind, Source};
use lineage::{Edge, Expectation, Lineage, Node, Origin, Scd, Tracer};
pub(crate) use order::{Ordered, add_stored, tables_named};
pub(crate) use partial::{Partial, Readiness};
pub(crate) use prepare::{Checkpoint, Prepared, PreparedFlow, needs_full_refresh, prepare};
pub(crate) use warnings::{warn_of_inputs, warn_of_misfits};

use crate::bind::{Binder, Names, Purpose, Reads};
use crate::location::Location;
use crate::report::word;
use crate::request::Request;
use crate::storage::catalog::{Catalog, Storage};
use crate::storage::progress::{Offset, Progress};
use crate::storage::table::ColumnMeta;

pub(crate) struct Graph {
    pub datasets: Ordered,
    pub names: Names,
    /// The same, with the columns that the datasets are going to have.
    pub planned: Names,
    /// What any flow has ingested from each path.
    pub offsets: BTreeMap<String, Offset>,
    pub lineage: Lineage,
    /// Errors in the definitions that live in the catalog. They do not hold up the rest.
    pub stored_errors: Vec<lakeloom_sql::diagnostic::Error>,
}

struct Resolution<'a> {
    request: &'a Request,
    names: Names,
    nodes: IndexMap<String, Node>,
    /// What any flow has ingested from each path, for the views that flows read through.
    offsets: BTreeMap<String, Offset>,
    /// The columns that hold the time of an update.
    from_clock: BTreeSet<Origin>,
    /// As it will be once the pipeline has claimed its datasets.
    catalog: Catalog,
    /// The LOCATION of each dataset so far that has one.
    locations: Vec<(TableName, Location)>,
}

impl Graph {
    /// Writes nothing. The datasets in `resets` are resolved as for a full refresh.
    pub(crate) async fn resolve(
        request: &Request,
        definitions: Definitions,
        resets: &HashSet<TableName>,
    ) -> Result<Self> {
        let (settings, diagnostics) = (&request.settings, &request.diagnostics);

        let names = names_of(&definitions.datasets, &settings.name);
        let reads_broken = |dataset: &&Dataset| {
            dataset
                .flows
                .iter()
                .flat_map(|flow| order::tables_read(flow, &names))
                .any(|(name, _)| definitions.is_broken(&name, diagnostics))
        };
        let blocked: HashSet<_> = definitions
            .datasets
            .values()
            .filter(reads_broken)
            .map(|dataset| dataset.name.clone())
            .collect();
        let datasets = order::sorted(definitions.datasets, &names, diagnostics);
        let mut catalog = Catalog::clone(&request.lakehouse.catalog());
        catalog.adopt(settings, &stored_names(&datasets, &settings.name));
        let mut resolution = Resolution {
            catalog,
            locations: Vec::new(),
            request,
            names: names.clone(),
            nodes: IndexMap::new(),
            offsets: BTreeMap::new(),
            from_clock: BTreeSet::new(),
        };

        let mut pasts = BTreeMap::new();
        for (name, (dataset, _)) in datasets.iter().filter(|(name, _)| !resets.contains(name)) {
            let checkpoint = match checkpoint_of(request, dataset).await.at(&dataset.place) {
                Ok(checkpoint) => checkpoint,
                Err(error) => {
                    diagnostics.push(request.tables.explain(error).await);
                    Checkpoint::default()
                }
            };
            resolution.offsets.extend(
                checkpoint
                    .progress
                    .flows
                    .values()
                    .flat_map(|flow| flow.offsets.clone()),
            );
            pasts.insert(name, checkpoint);
        }
        let (mut resolved, mut stored_errors) = (HashSet::new(), Vec::new());
        for (name, (dataset, upstream)) in &datasets {
            let mut node = outline(dataset, &names, &settings.name);
            node.sql = definitions
                .generated
                .get(name)
                .map(|statements| statements.join(";\n\n"));
            // The error above would only come again in other words.
            if !blocked.contains(name) && upstream.iter().all(|name| resolved.contains(name)) {
                match resolution
                    .add(dataset, &pasts.remove(name).unwrap_or_default(), &mut node)
                    .await
                    .at(&dataset.place)
                {
                    Ok(()) => resolved.extend([name.clone()]),
                    Err(error) if dataset.body.is_none() => {
                        stored_errors.push(request.tables.explain(error).await)
                    }
                    Err(error) => diagnostics.push(request.tables.explain(error).await),
                }
            }
            warn_of_inputs(dataset, &datasets, &names, request);
            resolution.nodes.shift_remove(&node.name);
            node.inputs
                .retain(|edge| resolution.nodes.contains_key(&edge.node));
            resolution.nodes.insert(node.name.clone(), node);
        }
        if !diagnostics.has_errors() {
            definitions
                .left_out
                .into_values()
                .flatten()
                .for_each(|error| diagnostics.push(error));
        }
        let lineage = Lineage {
            pipeline: settings.name.clone(),
            files: definitions.files,
            nodes: resolution.nodes.into_values().collect(),
        };
        Ok(Self {
            datasets,
            names,
            planned: resolution.names,
            offsets: resolution.offsets,
            lineage,
            stored_errors,
        })
    }
}

/// The tables that these datasets read or are stored in, by their names in the catalog.
pub(crate) fn tables_used(
    definitions: &Definitions,
    chosen: &HashSet<TableName>,
    pipeline: &str,
) -> HashSet<TableName> {
    let names = names_of(&definitions.datasets, pipeline);
    let flows = definitions
        .datasets
        .values()
        .flat_map(|dataset| &dataset.flows);
    let used = flows
        .flat_map(|flow| order::tables_read(flow, &names))
        .map(|(name, _)| name)
        .chain(chosen.clone());
    used.map(|name| names.stored_as.get(&name).cloned().unwrap_or(name))
        .collect()
}

/// Their names in the catalog.
pub(crate) fn stored_names(datasets: &Ordered, pipeline: &str) -> HashSet<TableName> {
    datasets
        .values()
        .map(|(dataset, _)| dataset.stored_as(pipeline))
        .collect()
}

pub(crate) fn check_for_cycles(datasets: IndexMap<TableName, Dataset>) -> Result<()> {
    let (names, cycles) = (names_of(&datasets, ""), Diagnostics::default());
    order::sorted(datasets, &names, &cycles);
    cycles
        .take()
        .pop()
        .map_or(Ok(()), |cycle| Err(Box::new(cycle)))
}

fn names_of(datasets: &IndexMap<TableName, Dataset>, pipeline: &str) -> Names {
    let mut names = Names::default();
    datasets
        .values()
        .for_each(|dataset| dataset.add_to(&mut names, pipeline));
    names
}

/// What a streaming table has so far. One that used to be a materialized view starts over.
pub(crate) async fn checkpoint_of(request: &Request, dataset: &Dataset) -> Result<Checkpoint> {
    let entry = request
        .lakehouse
        .catalog()
        .tables
        .get(&dataset.stored_as(&request.settings.name))
        .cloned();
    let Some(entry) = entry.filter(|entry| {
        entry.kind == ObjectKind::StreamingTable || dataset.kind == ObjectKind::StreamingTable
    }) else {
        return Ok(Checkpoint::default());
    };
    let table = request.tables.rows_of(&entry).await?;
    let mut progress = request.tables.progress_of(&entry).await?;
    follow_renamed_flows(&mut progress, dataset);
    match dataset.kind {
        _ if progress.flows.is_empty() => Ok(Checkpoint::default()),
        ObjectKind::StreamingTable => Ok(Checkpoint {
            metadata: table.map(|table| (*table.metadata).clone()),
            progress,
        }),
        ObjectKind::TemporaryView => Ok(Checkpoint::default()),
        kind => {
            let message = format!(
                "`{}` was a streaming table, and as a {kind} it may lose rows that its sources have not kept",
                dataset.name.table
            );
            Err(if kind.has_rows() {
                needs_full_refresh(Kind::Invalid.error(message), dataset)
            } else {
                Kind::Invalid
                    .error(message)
                    .help("give the view another name")
            })
        }
    }
}

/// A new flow with the very text of one that is gone takes over its progress.
fn follow_renamed_flows(progress: &mut Progress, dataset: &Dataset) {
    for flow in &dataset.flows {
        if progress.flows.contains_key(&flow.name) {
            continue;
        }
        let text = Some(flow.text());
        let is_gone = |name: &String| dataset.flows.iter().all(|flow| flow.name != *name);
        let former = progress
            .flows
            .extract_if(.., |name, done| done.text == text && is_gone(name))
            .next();
        progress
            .flows
            .extend(former.map(|(_, done)| (flow.name.clone(), done)));
    }
}

/// What is known of a dataset without resolving it.
fn outline(dataset: &Dataset, names: &Names, pipeline: &str) -> Node {
    let rules = dataset.spec.rules.iter();
    let edges = dataset.flows.iter().flat_map(|flow| {
        order::tables_read(flow, names).map(|(name, input)| Edge {
            node: name.to_string(),
            flow: flow.name.clone(),
            streaming: input.stream,
        })
    });
    let cdc = dataset.flows.iter().find_map(|flow| flow.cdc.as_ref());
    Node {
        name: dataset.name.to_string(),
        kind: word(dataset.kind),
        comment: dataset.spec.comment.clone(),
        position: dataset.body.as_ref().map(|_| dataset.place.position()),
        table: (dataset.kind != ObjectKind::TemporaryView)
            .then(|| dataset.stored_as(pipeline).quoted()),
        sql: None,
        columns: Vec::new(),
        inputs: edges.unique().collect(),
        readers: Vec::new(),
        expectations: rules
            .map(|it| Expectation {
                name: it.name.name.clone(),
                action: it.action,
                condition: it.condition.span.text().to_owned(),
            })
            .collect(),
        cdc: cdc.map(|cdc| Scd {
            scd_type: 1 + u8::from(cdc.keeps_history),
            keys: cdc.keys.iter().map(|key| key.name.clone()).collect(),
        }),
    }
}

impl Resolution<'_> {
    async fn add(
        &mut self,
        dataset: &Dataset,
        checkpoint: &Checkpoint,
        node: &mut Node,
    ) -> Result<()> {
        self.check_place_in_catalog(dataset).await?;
        if let Some(view) = dataset.as_view() {
            let mut binder =
                Binder::new(self.request, &self.names, Purpose::Planning).inside(&view.name);
            binder.offsets = self.offsets.clone();
            let rows = binder.view(&view).await?;
            if dataset.kind == ObjectKind::View {
                self.check_published(dataset, &rows)?;
            }
            node.columns = ColumnMeta::all_of(&rows).iter().map(Into::into).collect();
            let (effects, reads) = (binder.effects, binder.reads);
            return self.trace(node, &dataset.flows[0], &rows, None, &effects, &reads);
        }
        let prepared = prepare(
            self.request,
            &self.names,
            dataset,
            checkpoint,
            Purpose::Planning,
        )
        .await?;
        self.names
            .planned
            .insert(dataset.name.clone(), prepared.metadata.columns.clone());
        node.columns = prepared.metadata.columns.iter().map(Into::into).collect();
        for flow in &prepared.flows {
            self.trace(
                node,
                &flow.flow,
                &flow.rows,
                flow.events.as_ref(),
                &flow.effects,
                &flow.reads,
            )?;
        }
        for flow in dataset
            .flows
            .iter()
            .filter(|flow| flow.once && checkpoint.progress.flows.contains_key(&flow.name))
        {
            self.trace_finished(node, dataset, flow).await?;
        }
        Ok(())
    }

    /// The table still has the rows of a flow with ONCE that has run, so its sources stay in the lineage.
    async fn trace_finished(
        &mut self,
        node: &mut Node,
        dataset: &Dataset,
        flow: &Flow,
    ) -> Result<()> {
        let alone = Dataset {
            flows: vec![flow.clone()],
            ..dataset.clone()
        };
        let checkpoint = Checkpoint::default();
        let prepared = prepare(
            self.request,
            &self.names,
            &alone,
            &checkpoint,
            Purpose::Planning,
        );
        // Its sources may be gone by now, which is no error.
        let Ok(prepared) = self.request.diagnostics.divert(prepared).await else {
            return Ok(());
        };
        for flow in &prepared.flows {
            self.trace(
                node,
                &flow.flow,
                &flow.rows,
                flow.events.as_ref(),
                &flow.effects,
                &flow.reads,
            )?;
        }
        Ok(())
    }

    fn trace(
        &mut self,
        node: &mut Node,
        flow: &Flow,
        rows: &Relation,
        events: Option<&cdc::Events>,
        effects: &Effects,
        reads: &Reads,
    ) -> Result<()> {
        for (read, input) in reads.direct.iter().zip(&flow.defined.inputs) {
            let is_files = match &input.source {
                Source::Function { name, .. } => {
                    !["table_changes", "event_log", "expectation_violations"]
                        .contains(&name.name.as_str())
                }
                Source::Delta { .. } => true,
                Source::Table { .. } => false,
            };
            let table = TableName::try_from(read.name.clone())
                .ok()
                .filter(|_| !is_files)
                .map(|name| name.quoted());
            let (kind, columns) = (
                if is_files { "files" } else { "table" }.into(),
                read.columns.iter().map(Into::into).collect(),
            );
            self.nodes.entry(read.name.clone()).or_insert(Node {
                name: read.name.clone(),
                kind,
                table,
                columns,
                ..Node::default()
            });
            let edge = Edge {
                node: read.name.clone(),
                flow: flow.name.clone(),
                streaming: input.stream,
            };
            node.inputs
                .extend((!node.inputs.contains(&edge)).then_some(edge));
        }
        node.readers.extend_from_slice(&reads.readers);
        let tracer = Tracer::new(rows, effects, reads, self.request.now)?;
        if let (Some(events), Some(cdc)) = (events, &flow.cdc)
            && tracer.is_only_clock(&events.sequence.expr, &self.from_clock)
        {
            warnings::warn_of_clock(cdc, self.request);
        }
        for column in rows.visible() {
            if tracer.is_only_clock(&column.expr(), &self.from_clock) {
                self.from_clock.insert(Origin {
                    node: node.name.clone(),
                    column: column.name.clone(),
                });
            }
        }
        for column in &mut node.columns {
            let is_history = cdc::is_history_column(&column.name);
            let value = events
                .filter(|_| is_history)
                .map(|events| events.sequence.clone())
                .or_else(|| Some(rows.find(&column.name)?.value()));
            column.sources.extend(
                value
                    .into_iter()
                    .flat_map(|value| tracer.origins(&value.expr)),
            );
        }
        Ok(())
    }

    /// A dataset has one writer.
    async fn check_place_in_catalog(&mut self, dataset: &Dataset) -> Result<()> {
        let settings = &self.request.settings;
        if dataset.body.is_none() || dataset.kind == ObjectKind::TemporaryView {
            return Ok(());
        }
        let name = dataset.stored_as(&settings.name);
        let entry = self.catalog.tables.get(&name);
        entry.map_or(Ok(()), |entry| entry.check_owner(&name, settings))?;
        let Some(location) = &dataset.spec.location else {
            return Ok(());
        };
        let present = entry.and_then(|entry| entry.storage.as_ref());
        if present.is_some_and(|present| *present != Storage::External(location.clone())) {
            bail!(
                Invalid,
                "the LOCATION of `{name}` cannot change; give the table a new name"
            );
        }
        let root = self.request.lakehouse.locate(location)?;
        if let Some((other, _)) = self
            .locations
            .iter()
            .find(|(_, other)| other.overlaps(&root))
        {
            let error = Kind::Duplicate.error(format!(
                "the location of `{name}` overlaps with that of `{other}`"
            ));
            return Err(error.help("give each table a folder of its own"));
        }
        self.locations.push((name.clone(), root.clone()));
        if present.is_some() {
            return Ok(());
        }
        if self.request.tables.snapshot(&root).await?.is_some() {
            bail!(
                Duplicate,
                "there is already a table at the LOCATION of `{name}`"
            );
        }
        self.request.lakehouse.check_no_table_around(&root)?;
        self.request.lakehouse.check_empty(&root).await
    }

    /// A published view is read after the update too, when streams and temporary views are gone.
    fn check_published(&self, dataset: &Dataset, rows: &Relation) -> Result<()> {
        let mut read = dataset
            .flows
            .iter()
            .flat_map(|flow| order::tables_read(flow, &self.names));
        if let Some((name, input)) = read.find(|(name, _)| {
            dataset.body.is_some() && self.names.local.get(&name.table) == Some(name)
        }) {
            bail!(
                Invalid at input.span,
                "a published view cannot read `{}`, which exists only inside the pipeline",
                name.table
            );
        }
        if rows.delivery != Delivery::Batch {
            bail!(
                Invalid,
                "a published view cannot read a stream; make it TEMPORARY"
            );
        }
        Ok(())
    }
}
