//! A part of a pipeline: the datasets above or below some others, or all that a test looks at.

use std::collections::{HashMap, HashSet};

use lakeloom_sql::name::TableName;
use lakeloom_sql::syntax::ast::{ObjectKind, Source};

use super::Definitions;
use crate::bind::Names;
use crate::storage::catalog::Catalog;

/// The way to go from a dataset.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    /// To what it reads.
    Upstream,
    /// To what reads it.
    Downstream,
}

/// Whether a plain table has a dataset's name, and so takes its place in a test.
pub(crate) fn has_stand_in(name: &TableName, catalog: &Catalog) -> bool {
    let entry = catalog.tables.get(name);
    entry.is_some_and(|entry| entry.kind == ObjectKind::Table && entry.owner.is_none())
}

impl Definitions {
    /// The names that the datasets so far give to queries.
    pub(crate) fn names(&self) -> Names {
        let mut names = Names::default();
        for dataset in self.datasets.values() {
            names.announce(&dataset.name, dataset.is_local());
        }
        names
    }

    /// The `starts`, and every name that can be reached from them.
    pub(crate) fn reach(
        &self,
        mut starts: Vec<TableName>,
        direction: Direction,
        names: &Names,
    ) -> HashSet<TableName> {
        let mut neighbours = HashMap::<TableName, Vec<TableName>>::new();
        for dataset in self.datasets.keys().filter_map(|name| self.preview(name)) {
            for (input, _) in dataset.tables_read(names) {
                let reader = dataset.name.clone();
                match direction {
                    Direction::Upstream => neighbours.entry(reader).or_default().push(input),
                    Direction::Downstream => neighbours.entry(input).or_default().push(reader),
                }
            }
        }
        let mut reached = HashSet::new();
        while let Some(name) = starts.pop() {
            starts.extend(neighbours.remove(&name).unwrap_or_default());
            reached.insert(name);
        }
        reached
    }

    /// Whether one of these datasets reads the event log, which tells of all the others.
    pub(crate) fn reads_event_log(&self, datasets: &HashSet<TableName>) -> bool {
        let chosen = datasets.iter().filter_map(|name| self.datasets.get(name));
        let flows = chosen.flat_map(|dataset| &dataset.flows);
        let mut inputs = flows.flat_map(|flow| &flow.defined.inputs);
        inputs.any(|input| match &input.source {
            Source::Function { name, .. } => {
                matches!(name.name.as_str(), "event_log" | "expectation_violations")
            }
            _ => false,
        })
    }

    /// Leaves out the datasets whose names fail the test, with their flows.
    pub(crate) fn retain(&mut self, is_kept: impl Fn(&TableName) -> bool) {
        self.datasets.retain(|name, _| is_kept(name));
        self.loose_flows.retain(|loose| is_kept(&loose.target));
    }
}
