//! Which dataset reads which.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Diagnostics, Kind, Result};
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::syntax::ast::{ExprKind, Input, ObjectKind, Path, Source};
use lakeloom_sql::syntax::parser;
use petgraph::algo::{astar, tarjan_scc};
use petgraph::graphmap::DiGraphMap;

use super::dataset::{Dataset, Flow};
use crate::bind::Names;
use crate::storage::catalog::Catalog;

/// Each dataset after those that it reads, with the names of those.
pub(crate) type Ordered = IndexMap<TableName, (Arc<Dataset>, Vec<TableName>)>;

/// The tables and views that a flow names.
pub(crate) fn tables_read<'a>(
    flow: &'a Flow,
    names: &'a Names,
) -> impl Iterator<Item = (TableName, &'a Input)> {
    tables_named(&flow.defined.inputs, &flow.defined.schema, names)
}

pub(crate) fn tables_named<'a>(
    inputs: &'a [Input],
    schema: &'a SchemaName,
    names: &'a Names,
) -> impl Iterator<Item = (TableName, &'a Input)> {
    inputs.iter().filter_map(|input| {
        let path = match &input.source {
            Source::Table { name, .. } => name.clone(),
            Source::Delta { .. } => return None,
            Source::Function { name, args } => {
                let parts = match &*args.first().filter(|_| name.name == "table_changes")?.kind {
                    ExprKind::Name(parts) => parts.clone(),
                    ExprKind::Literal(text) => parser::table_name(&text.to_string()).ok()?,
                    _ => return None,
                };
                Path {
                    parts,
                    span: input.span.clone(),
                }
            }
        };
        Some((names.complete(&path, schema).ok()?, input))
    })
}

/// Adds the catalog's lake views, and the views of the catalog that lie between datasets.
pub(crate) fn add_stored(
    datasets: &mut IndexMap<TableName, Dataset>,
    catalog: &Catalog,
) -> Result<()> {
    let lake_views = catalog
        .tables
        .iter()
        .filter(|(_, entry)| entry.kind == ObjectKind::MaterializedLakeView);
    let no_names = Names::default();
    let read_by = |dataset: &Dataset| {
        dataset
            .flows
            .iter()
            .flat_map(|flow| tables_read(flow, &no_names))
            .map(|(name, _)| name)
            .collect_vec()
    };
    let mut pending: VecDeque<_> = lake_views
        .map(|(name, _)| name.clone())
        .chain(datasets.values().flat_map(read_by))
        .collect();
    while let Some(name) = pending.pop_front() {
        if let Some(entry) = catalog
            .tables
            .get(&name)
            .filter(|entry| entry.definition.is_some() && !datasets.contains_key(&name))
        {
            let dataset = Dataset::stored(&name, entry)?;
            pending.extend(read_by(&dataset));
            datasets.insert(name, dataset);
        }
    }
    Ok(())
}

fn upstream_of(dataset: &Dataset, names: &Names) -> Vec<TableName> {
    let is_dataset =
        |name: &TableName| names.views.contains_key(name) || names.stored_as.contains_key(name);
    dataset
        .flows
        .iter()
        .flat_map(|flow| tables_read(flow, names))
        .map(|(name, _)| name)
        .filter(is_dataset)
        .unique()
        .collect()
}

/// Cycles are reported.
pub(super) fn sorted(
    datasets: IndexMap<TableName, Dataset>,
    names: &Names,
    diagnostics: &Diagnostics,
) -> Ordered {
    let upstream = datasets
        .values()
        .map(|dataset| upstream_of(dataset, names))
        .collect_vec();
    let mut reads = DiGraphMap::<usize, ()>::new();
    (0..datasets.len()).for_each(|index| _ = reads.add_node(index));
    for (index, sources) in upstream.iter().enumerate() {
        reads.extend(
            sources
                .iter()
                .filter_map(|source| Some((index, datasets.get_index_of(source)?))),
        );
    }
    let mut order = Vec::new();
    for group in tarjan_scc(&reads) {
        let (first, members): (_, HashSet<_>) = (
            group.iter().copied().min().unwrap_or_default(),
            group.iter().copied().collect(),
        );
        let next = reads.neighbors(first).find(|next| members.contains(next));
        if let Some((_, way_back)) =
            next.and_then(|next| astar(&reads, next, |node| node == first, |_| 1, |_| 0))
        {
            let cycle = [first]
                .iter()
                .chain(&way_back)
                .map(|index| &datasets[*index].name.table)
                .join(" -> ");
            let error = Kind::Invalid
                .error(format!("datasets read each other in a cycle: {cycle}"))
                .at(&datasets[first].place);
            let others = way_back.iter().filter(|index| **index != first).take(5);
            diagnostics.push(others.fold(error, |error, index| {
                error.related(&datasets[*index].place, "part of the cycle")
            }));
        }
        order.extend(group);
    }
    order
        .into_iter()
        .map(|index| {
            (
                datasets[index].name.clone(),
                (Arc::new(datasets[index].clone()), upstream[index].clone()),
            )
        })
        .collect()
}
