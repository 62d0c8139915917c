//! The datasets between a source and a target.

use std::collections::HashSet;

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::name::TableName;
use lakeloom_sql::syntax::parser;

use super::past::Past;
use crate::bind::{Leaf, Origin};
use crate::pipeline::graph::Dataset;

impl<'a> Past<'a> {
    /// The datasets with rows that the `target` is made from, in their order, and itself.
    pub(super) fn datasets_up_to(&self, target: &TableName) -> Vec<&'a Dataset> {
        let mut needed = HashSet::from([target]);
        let mut datasets = Vec::new();
        for (name, vertex) in self.graph.datasets.iter().rev() {
            if needed.contains(name) {
                needed.extend(&vertex.upstream);
                datasets.push(&*vertex.dataset);
            }
        }
        datasets.retain(|dataset| dataset.kind.has_rows());
        datasets.reverse();
        datasets
    }

    /// The places where these datasets read the table or the files that the user has named.
    pub(super) async fn leaves_for(
        &self,
        source: &str,
        datasets: &[&Dataset],
        target: &TableName,
    ) -> Result<Vec<Leaf>> {
        let Self { request, graph } = self;
        let schema = &request.settings.schema;
        let table = parser::table_path(source).and_then(|path| graph.names.complete(&path, schema));
        let table = self.dataset_named(source).or(table).ok();
        let place = request.lakehouse.locate(source).ok();

        let nodes = graph.lineage.nodes.iter();
        let is_read = |name: &String| {
            let mut readers = nodes
                .clone()
                .filter(|node| self.is_upstream(&node.name, target));
            readers.any(|node| node.inputs.iter().any(|edge| edge.node == *name))
        };
        if let Some(table) = table.filter(|table| is_read(&table.to_string())) {
            return Ok(vec![self.table_now(&table).await?]);
        }
        let mut leaves = Vec::new();
        for dataset in datasets {
            for flow in &dataset.flows {
                let bound = self.over_sources(dataset, flow).await;
                leaves.extend(bound.into_iter().flat_map(|flow| flow.reads.leaves));
            }
        }
        let names = leaves
            .iter()
            .map(|leaf| leaf.name.clone())
            .unique()
            .join(", ");
        leaves.retain(|leaf| match (&leaf.origin, &place) {
            _ if leaf.name == source.trim_end_matches('/') => true,
            (Origin::Files { files, .. }, Some(place)) => {
                !files.is_empty() && files.iter().all(|file| place.holds(&file.location))
            }
            _ => false,
        });
        if leaves.iter().map(|leaf| &leaf.name).all_equal() && !leaves.is_empty() {
            return Ok(leaves);
        }
        let error =
            Kind::NotFound.error(format!("{source} is not one of the sources of `{target}`"));
        Err(error.help(format!("it is made from: {names}")))
    }

    /// Whether the node of this name is the `target`, or one that it is made from.
    fn is_upstream(&self, name: &str, target: &TableName) -> bool {
        let mut needed = HashSet::from([target.to_string()]);
        for node in self.graph.lineage.nodes.iter().rev() {
            if needed.contains(&node.name) {
                needed.extend(node.inputs.iter().map(|edge| edge.node.clone()));
            }
        }
        needed.contains(name)
    }

    /// The names of the tables and files that a dataset reads, itself or through views.
    pub(super) fn inputs_of(&self, dataset: &Dataset) -> HashSet<String> {
        let views = self
            .graph
            .datasets
            .values()
            .filter(|vertex| !vertex.dataset.kind.has_rows());
        let mut readers: HashSet<_> = views
            .map(|vertex| vertex.dataset.name.to_string())
            .collect();
        readers.insert(dataset.name.to_string());
        let mut inputs = HashSet::from([dataset.name.to_string()]);
        for node in self.graph.lineage.nodes.iter().rev() {
            if inputs.contains(&node.name) && readers.contains(&node.name) {
                inputs.extend(node.inputs.iter().map(|edge| edge.node.clone()));
            }
        }
        inputs.remove(&dataset.name.to_string());
        inputs
    }
}
