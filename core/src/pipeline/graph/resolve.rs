//! Resolves the datasets one after the other, each against the columns of those that it reads.

use std::collections::{BTreeMap, HashSet};

use lakeloom_sql::diagnostic::{At, Diagnostics, Error, Result, bail};
use lakeloom_sql::name::TableName;
use lakeloom_sql::relation::{Delivery, Relation};
use lakeloom_sql::syntax::ast::ObjectKind;

use super::lineage::{Lineage, LineageBuilder, Node, TracedFlow, outline};
use super::placement::Placement;
use super::{
    Checkpoint, Dataset, Definitions, Flow, Ordered, Prepared, Vertex, checkpoint_of, order,
    prepare, warn_of_inputs,
};
use crate::bind::{Binder, Names, Purpose, View};
use crate::request::Request;
use crate::storage::progress::Offset;
use crate::storage::table::ColumnMeta;

/// A pipeline's datasets in the order of their refresh, with what resolving them has found.
pub(crate) struct Graph {
    pub datasets: Ordered,
    /// The names of the datasets.
    pub names: Names,
    /// The same, with the columns that the datasets are going to have.
    pub planned: Names,
    /// What any flow has ingested from each path.
    pub offsets: BTreeMap<String, Offset>,
    pub lineage: Lineage,
    /// Errors in the definitions that live in the catalog. They do not hold up the rest.
    pub stored_errors: Vec<Error>,
}

impl Graph {
    /// Resolves every dataset that it can, and reports the errors of the others. It writes nothing.
    /// The datasets in `resets` are resolved as for a full refresh.
    pub(crate) async fn resolve(
        request: &Request,
        definitions: Definitions,
        resets: &HashSet<TableName>,
    ) -> Result<Self> {
        let pipeline = &request.settings.name;
        let diagnostics = &request.diagnostics;
        let names = order::names_of(&definitions.datasets, pipeline);
        let blocked = readers_of_broken(&definitions, &names, diagnostics);
        let datasets = order::sorted(definitions.datasets, &names, diagnostics);

        let mut resolution = Resolution::new(request, &datasets, names.clone());
        resolution.load_checkpoints(&datasets, resets).await;
        for (name, Vertex { dataset, upstream }) in &datasets {
            let mut node = outline(dataset, &names, pipeline);
            if let Some(statements) = definitions.generated.get(name) {
                node.sql = Some(statements.join(";\n\n"));
            }
            // An error further up would only come again in other words.
            let has_inputs = upstream
                .iter()
                .all(|name| resolution.resolved.contains(name));
            if has_inputs && !blocked.contains(name) {
                resolution.add_or_report(dataset, &mut node).await;
            }
            warn_of_inputs(dataset, &datasets, &names, request);
            resolution.lineage.add_dataset(node);
        }
        if !diagnostics.has_errors() {
            for error in definitions.left_out.into_values().flatten() {
                diagnostics.push(error);
            }
        }
        Ok(Self {
            datasets,
            names,
            planned: resolution.names,
            offsets: resolution.offsets,
            lineage: resolution.lineage.finish(definitions.files),
            stored_errors: resolution.stored_errors,
        })
    }
}

/// The datasets that read one that an error has kept out.
fn readers_of_broken(
    definitions: &Definitions,
    names: &Names,
    diagnostics: &Diagnostics,
) -> HashSet<TableName> {
    let mut readers = HashSet::new();
    for dataset in definitions.datasets.values() {
        let mut read = dataset.tables_read(names);
        if read.any(|(name, _)| definitions.is_broken(&name, diagnostics)) {
            readers.insert(dataset.name.clone());
        }
    }
    readers
}

/// What is known of a graph while its datasets are resolved.
struct Resolution<'a> {
    request: &'a Request,
    /// The names of all datasets, with the columns of those that are resolved.
    names: Names,
    /// The checkpoints of the datasets that have yet to be resolved.
    checkpoints: BTreeMap<TableName, Checkpoint>,
    /// What any flow has ingested from each path, for the views that flows read through.
    offsets: BTreeMap<String, Offset>,
    placement: Placement<'a>,
    lineage: LineageBuilder<'a>,
    /// The datasets that were resolved without an error.
    resolved: HashSet<TableName>,
    stored_errors: Vec<Error>,
}

impl<'a> Resolution<'a> {
    fn new(request: &'a Request, datasets: &Ordered, names: Names) -> Self {
        Self {
            request,
            names,
            checkpoints: BTreeMap::new(),
            offsets: BTreeMap::new(),
            placement: Placement::new(request, datasets),
            lineage: LineageBuilder::new(request),
            resolved: HashSet::new(),
            stored_errors: Vec::new(),
        }
    }

    /// Loads all checkpoints at the start, since a view needs the offsets of the flows after it.
    async fn load_checkpoints(&mut self, datasets: &Ordered, resets: &HashSet<TableName>) {
        let request = self.request;
        for (name, Vertex { dataset, .. }) in datasets {
            if resets.contains(name) {
                continue;
            }
            match checkpoint_of(request, dataset).await.at(&dataset.place) {
                Ok(checkpoint) => {
                    for flow in checkpoint.progress.flows.values() {
                        self.offsets.extend(flow.offsets.clone());
                    }
                    self.checkpoints.insert(name.clone(), checkpoint);
                }
                Err(error) => request.report(request.tables.explain(error).await),
            }
        }
    }

    async fn add_or_report(&mut self, dataset: &Dataset, node: &mut Node) {
        let Err(error) = self.add(dataset, node).await.at(&dataset.place) else {
            self.resolved.insert(dataset.name.clone());
            return;
        };
        let error = self.request.tables.explain(error).await;
        if dataset.is_in_files() {
            self.request.report(error);
        } else {
            self.stored_errors.push(error);
        }
    }

    /// Resolves a dataset, and fills in its `node`.
    async fn add(&mut self, dataset: &Dataset, node: &mut Node) -> Result<()> {
        self.placement.add(dataset).await?;
        match dataset.as_view() {
            Some(view) => self.add_view(dataset, &view, node).await,
            None => self.add_table(dataset, node).await,
        }
    }

    async fn add_view(&mut self, dataset: &Dataset, view: &View, node: &mut Node) -> Result<()> {
        let binder = Binder::new(self.request, &self.names, Purpose::Planning);
        let mut binder = binder.inside(&view.name);
        binder.offsets = self.offsets.clone();
        let rows = binder.view(view).await?;
        if dataset.kind == ObjectKind::View {
            check_published(dataset, &rows, &self.names)?;
        }
        node.set_columns(&ColumnMeta::all_of(&rows));
        let query = TracedFlow {
            flow: &dataset.flows[0],
            rows: &rows,
            events: None,
            effects: &binder.effects,
            reads: &binder.reads,
        };
        self.lineage.trace(node, &query)
    }

    async fn add_table(&mut self, dataset: &Dataset, node: &mut Node) -> Result<()> {
        let checkpoint = self.checkpoints.remove(&dataset.name).unwrap_or_default();
        let prepared = self.plan(dataset, &checkpoint).await?;
        let columns = &prepared.metadata.columns;
        self.names
            .planned
            .insert(dataset.name.clone(), columns.clone());
        node.set_columns(columns);
        self.lineage.trace_all(node, &prepared)?;
        for flow in &dataset.flows {
            if flow.once && checkpoint.progress.flows.contains_key(&flow.name) {
                self.trace_finished(node, dataset, flow).await?;
            }
        }
        Ok(())
    }

    /// Traces a flow with ONCE that has run. The table still has its rows, so its sources stay in
    /// the lineage.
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
        let planning = self.plan(&alone, &checkpoint);
        // Its sources may be gone by now, which is no error.
        let Ok(prepared) = self.request.diagnostics.divert(planning).await else {
            return Ok(());
        };
        self.lineage.trace_all(node, &prepared)
    }

    async fn plan(&self, dataset: &Dataset, checkpoint: &Checkpoint) -> Result<Prepared> {
        let request = self.request;
        prepare(request, &self.names, dataset, checkpoint, Purpose::Planning).await
    }
}

/// Checks a published view. It is read after the update too, when streams and temporary views are
/// gone.
fn check_published(view: &Dataset, rows: &Relation, names: &Names) -> Result<()> {
    for (name, input) in view.tables_read(names) {
        if view.is_in_files() && names.local.get(&name.table) == Some(&name) {
            bail!(
                Invalid at input.span,
                "a published view cannot read `{}`, which exists only inside the pipeline",
                name.table
            );
        }
    }
    if rows.delivery != Delivery::Batch {
        bail!(
            Invalid,
            "a published view cannot read a stream; make it TEMPORARY"
        );
    }
    Ok(())
}
