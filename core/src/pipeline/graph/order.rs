//! Which dataset reads which. The names in their queries tell, before any is resolved.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Diagnostics, Error, Kind, Result};
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::syntax::ast::{ExprKind, Input, ObjectKind, Path, Source};
use lakeloom_sql::syntax::parser;
use petgraph::algo::{astar, tarjan_scc};
use petgraph::graphmap::DiGraphMap;

use super::{Dataset, Definitions};
use crate::bind::Names;
use crate::request::Request;
use crate::storage::catalog::Catalog;

/// How many datasets of a cycle its error points at, besides the first.
const MAX_RELATED: usize = 5;

/// Each dataset after those that it reads.
pub(crate) type Ordered = IndexMap<TableName, Vertex>;

/// A dataset at its place in the graph.
pub(crate) struct Vertex {
    pub dataset: Arc<Dataset>,
    /// The datasets that it reads.
    pub upstream: Vec<TableName>,
}

/// Datasets by their index, with an edge from each to those that it reads.
type Dependencies = DiGraphMap<usize, ()>;

/// Sorts datasets so that each comes after those that it reads. Cycles are reported.
pub(super) fn sorted(
    datasets: IndexMap<TableName, Dataset>,
    names: &Names,
    diagnostics: &Diagnostics,
) -> Ordered {
    let upstream = datasets
        .values()
        .map(|dataset| upstream_of(dataset, names))
        .collect_vec();
    let mut dependencies = Dependencies::new();
    for index in 0..datasets.len() {
        dependencies.add_node(index);
    }
    for (reader, sources) in upstream.iter().enumerate() {
        for source in sources
            .iter()
            .filter_map(|name| datasets.get_index_of(name))
        {
            dependencies.add_edge(reader, source, ());
        }
    }
    let mut ordered = Ordered::new();
    // Tarjan's algorithm gives each strongly connected component after those that it reads.
    for component in tarjan_scc(&dependencies) {
        if let Some((first, way_back)) = find_cycle(&dependencies, &component) {
            diagnostics.push(cycle_error(&datasets, first, &way_back));
        }
        for index in component {
            let dataset = Arc::new(datasets[index].clone());
            ordered.insert(
                dataset.name.clone(),
                Vertex {
                    dataset,
                    upstream: upstream[index].clone(),
                },
            );
        }
    }
    ordered
}

/// The datasets that `dataset` reads, each once.
fn upstream_of(dataset: &Dataset, names: &Names) -> Vec<TableName> {
    let read = dataset.tables_read(names).map(|(name, _)| name);
    read.filter(|name| names.defines(name)).unique().collect()
}

/// A cycle in a strongly connected component: its dataset that was defined first, and a way from
/// one that this reads back to it.
fn find_cycle(dependencies: &Dependencies, component: &[usize]) -> Option<(usize, Vec<usize>)> {
    let first = *component.iter().min()?;
    let members: HashSet<_> = component.iter().collect();
    let next = dependencies
        .neighbors(first)
        .find(|next| members.contains(next))?;
    let (_, way_back) = astar(dependencies, next, |node| node == first, |_| 1, |_| 0)?;
    Some((first, way_back))
}

fn cycle_error(datasets: &IndexMap<TableName, Dataset>, first: usize, way_back: &[usize]) -> Error {
    let members = [&first].into_iter().chain(way_back);
    let cycle = members
        .map(|index| &datasets[*index].name.table)
        .join(" -> ");
    let message = format!("datasets read each other in a cycle: {cycle}");
    let mut error = Kind::Invalid.error(message).at(&datasets[first].place);
    let others = way_back.iter().filter(|index| **index != first);
    for index in others.take(MAX_RELATED) {
        error = error.related(&datasets[*index].place, "part of the cycle");
    }
    error
}

pub(crate) fn check_for_cycles(datasets: IndexMap<TableName, Dataset>) -> Result<()> {
    let names = names_of(&datasets, "");
    let cycles = Diagnostics::default();
    sorted(datasets, &names, &cycles);
    match cycles.take().pop() {
        Some(cycle) => Err(Box::new(cycle)),
        None => Ok(()),
    }
}

/// The names by which a pipeline's datasets read each other.
pub(super) fn names_of(datasets: &IndexMap<TableName, Dataset>, pipeline: &str) -> Names {
    let mut names = Names::default();
    for dataset in datasets.values() {
        dataset.add_to(&mut names, pipeline);
    }
    names
}

/// The tables and views that these inputs name, each with its input.
pub(crate) fn tables_named<'a>(
    inputs: &'a [Input],
    schema: &'a SchemaName,
    names: &'a Names,
) -> impl Iterator<Item = (TableName, &'a Input)> {
    inputs.iter().filter_map(|input| {
        let name = names.complete(&table_path(input)?, schema).ok()?;
        Some((name, input))
    })
}

/// The name of the table or view that an input reads, as it is written.
fn table_path(input: &Input) -> Option<Path> {
    match &input.source {
        Source::Table { name, .. } => Some(name.clone()),
        Source::Function { name, args } if name.name == "table_changes" => {
            let parts = match &*args.first()?.kind {
                ExprKind::Name(parts) => parts.clone(),
                ExprKind::Literal(text) => parser::table_name(&text.to_string()).ok()?,
                _ => return None,
            };
            let span = input.span.clone();
            Some(Path { parts, span })
        }
        Source::Function { .. } | Source::Delta { .. } => None,
    }
}

/// The kind of what a name stands for: one of the `datasets`, or else an entry of the catalog.
pub(super) fn kind_of(
    name: &TableName,
    datasets: &Ordered,
    request: &Request,
) -> Option<ObjectKind> {
    match datasets.get(name) {
        Some(Vertex { dataset, .. }) => Some(dataset.kind),
        None => Some(request.lakehouse.entry(name).ok()?.kind),
    }
}

/// Adds the datasets that the catalog defines, and the views of the catalog that lie between datasets.
pub(crate) fn add_stored(
    datasets: &mut IndexMap<TableName, Dataset>,
    catalog: &Catalog,
) -> Result<()> {
    let no_names = Names::default();
    let mut pending = VecDeque::new();
    for (name, entry) in &catalog.tables {
        if entry.is_stored_dataset() {
            pending.push_back(name.clone());
        }
    }
    for dataset in datasets.values() {
        pending.extend(dataset.tables_read(&no_names).map(|(name, _)| name));
    }
    while let Some(name) = pending.pop_front() {
        if let Some(entry) = catalog.tables.get(&name)
            && entry.definition.is_some()
            && !datasets.contains_key(&name)
        {
            let dataset = Dataset::stored(&name, entry)?;
            pending.extend(dataset.tables_read(&no_names).map(|(name, _)| name));
            datasets.insert(name, dataset);
        }
    }
    Ok(())
}

/// The tables that any dataset reads or that the `chosen` ones are stored in, by their names in the
/// catalog.
pub(crate) fn tables_used(
    definitions: &Definitions,
    chosen: &HashSet<TableName>,
    pipeline: &str,
) -> HashSet<TableName> {
    let names = names_of(&definitions.datasets, pipeline);
    let stored_name = |name: &TableName| names.stored_as.get(name).unwrap_or(name).clone();
    let mut used: HashSet<_> = chosen.iter().map(stored_name).collect();
    for dataset in definitions.datasets.values() {
        used.extend(
            dataset
                .tables_read(&names)
                .map(|(name, _)| stored_name(&name)),
        );
    }
    used
}

/// The names of these datasets in the catalog.
pub(crate) fn stored_names(datasets: &Ordered, pipeline: &str) -> HashSet<TableName> {
    datasets
        .values()
        .map(|Vertex { dataset, .. }| dataset.stored_as(pipeline))
        .collect()
}
