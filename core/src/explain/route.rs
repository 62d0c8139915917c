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

    /// The dataset of this name, or else the table.
    pub(super) fn table_named(&self, text: &str) -> Result<TableName> {
        if let Ok(dataset) = self.dataset_named(text) {
            return Ok(dataset);
        }
        let path = parser::table_path(text)?;
        self.graph
            .names
            .complete(&path, &self.request.settings.schema)
    }

    /// The places where these datasets read the table or the files that the user has named.
    pub(super) async fn leaves_for(
        &self,
        source: &str,
        datasets: &[&Dataset],
        target: &TableName,
    ) -> Result<Vec<Leaf>> {
        let table = self.table_named(source).ok();
        let place = self.request.lakehouse.locate(source).ok();

        let read = self.read_by(target, |_| true);
        if let Some(table) = table.filter(|table| read.contains(&table.to_string())) {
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

    /// The names of the tables and files that a dataset reads, itself or through views.
    pub(super) fn inputs_of(&self, dataset: &Dataset) -> HashSet<String> {
        let datasets = self.graph.datasets.values().map(|vertex| &vertex.dataset);
        let views = datasets.filter(|dataset| !dataset.kind.has_rows());
        let views: HashSet<_> = views.map(|view| view.name.to_string()).collect();
        self.read_by(&dataset.name, |name| views.contains(name))
    }

    /// The names of the nodes that a dataset reads, and in turn of those that they read if it
    /// `looks_through` them.
    fn read_by(
        &self,
        dataset: &TableName,
        looks_through: impl Fn(&str) -> bool,
    ) -> HashSet<String> {
        let own_name = dataset.to_string();
        let mut read = HashSet::new();
        for node in self.graph.lineage.nodes.iter().rev() {
            if node.name == own_name || (read.contains(&node.name) && looks_through(&node.name)) {
                read.extend(node.inputs.iter().map(|edge| edge.node.clone()));
            }
        }
        read.remove(&own_name);
        read
    }
}
