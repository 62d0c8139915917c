//! Builds the lineage while the graph is resolved.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::TableName;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::resolve::Effects;
use lakeloom_sql::syntax::ast::{Cdc, Input, ObjectKind, Rule, Source};

use super::{ColumnOrigin, Edge, Expectation, Lineage, Node, Scd, Tracer};
use crate::bind::{DirectInput, LOG_FUNCTIONS, Names, Reads};
use crate::pipeline::graph::cdc::{Events, is_history_column};
use crate::pipeline::graph::warnings::warn_of_clock;
use crate::pipeline::graph::{Dataset, Flow, Prepared};
use crate::report::word;
use crate::request::Request;

/// The lineage of the datasets that have been resolved so far.
pub(crate) struct LineageBuilder<'a> {
    request: &'a Request,
    nodes: IndexMap<String, Node>,
    /// The columns that hold the time of an update.
    from_clock: BTreeSet<ColumnOrigin>,
}

/// What tracing needs of a resolved flow, or of a view's query.
pub(crate) struct TracedFlow<'a> {
    pub flow: &'a Flow,
    pub rows: &'a Relation,
    pub events: Option<&'a Events>,
    pub effects: &'a Effects,
    pub reads: &'a Reads,
}

impl<'a> LineageBuilder<'a> {
    pub(crate) fn new(request: &'a Request) -> Self {
        Self {
            request,
            nodes: IndexMap::new(),
            from_clock: BTreeSet::new(),
        }
    }

    /// Traces each flow into a table.
    pub(crate) fn trace_all(&mut self, node: &mut Node, table: &Prepared) -> Result<()> {
        for prepared in &table.flows {
            let traced = TracedFlow {
                flow: &prepared.flow,
                rows: &prepared.rows,
                events: prepared.events.as_ref(),
                effects: &prepared.effects,
                reads: &prepared.reads,
            };
            self.trace(node, &traced)?;
        }
        Ok(())
    }

    /// Adds a flow's inputs to its dataset's `node`, and to each column where it comes from.
    pub(crate) fn trace(&mut self, node: &mut Node, traced: &TracedFlow) -> Result<()> {
        self.add_inputs(node, traced.flow, traced.reads);
        let tracer = Tracer::new(traced.rows, traced.effects, traced.reads, self.request.now)?;
        self.follow_clock(node, traced, &tracer);
        for column in &mut node.columns {
            if let Some(events) = traced.events
                && is_history_column(&column.name)
            {
                column.sources.extend(tracer.origins(&events.sequence.expr));
            } else if let Some(output) = traced.rows.find(&column.name) {
                column.sources.extend(tracer.origins(&output.value().expr));
            }
        }
        Ok(())
    }

    /// Adds an edge for each input of a flow, and a node for each that has none yet.
    fn add_inputs(&mut self, node: &mut Node, flow: &Flow, reads: &Reads) {
        for (read, input) in reads.direct.iter().zip(&flow.defined.inputs) {
            let source = self.nodes.entry(read.name.clone());
            source.or_insert_with(|| source_node(read, input));
            let edge = edge(read.name.clone(), flow, input);
            if !node.inputs.contains(&edge) {
                node.inputs.push(edge);
            }
        }
        node.readers.extend_from_slice(&reads.readers);
    }

    /// Warns if a CDC flow's sequence is the time of an update, and notes which of the flow's
    /// columns are, for the CDC flows further down.
    fn follow_clock(&mut self, node: &Node, traced: &TracedFlow, tracer: &Tracer) {
        if let Some(events) = traced.events
            && let Some(cdc) = &traced.flow.cdc
            && tracer.is_only_clock(&events.sequence.expr, &self.from_clock)
        {
            warn_of_clock(cdc, self.request);
        }
        for column in traced.rows.visible() {
            if tracer.is_only_clock(&column.expr(), &self.from_clock) {
                self.from_clock.insert(ColumnOrigin {
                    node: node.name.clone(),
                    column: column.name.clone(),
                });
            }
        }
    }

    /// Adds a dataset's node after all others. It keeps only its edges to those, so that the
    /// lineage has no cycle and no loose end even if the pipeline has.
    pub(crate) fn add_dataset(&mut self, mut node: Node) {
        self.nodes.shift_remove(&node.name);
        node.inputs
            .retain(|edge| self.nodes.contains_key(&edge.node));
        self.nodes.insert(node.name.clone(), node);
    }

    pub(crate) fn finish(self, files: Vec<String>) -> Lineage {
        Lineage {
            pipeline: self.request.settings.name.clone(),
            files,
            nodes: self.nodes.into_values().collect(),
        }
    }
}

/// What is known of a dataset without resolving it.
pub(crate) fn outline(dataset: &Dataset, names: &Names, pipeline: &str) -> Node {
    let mut edges = Vec::new();
    for flow in &dataset.flows {
        for (name, input) in flow.tables_read(names) {
            edges.push(edge(name.to_string(), flow, input));
        }
    }
    let cdc = dataset.flows.iter().find_map(|flow| flow.cdc.as_deref());
    let mut node = Node {
        name: dataset.name.to_string(),
        kind: word(dataset.kind),
        comment: dataset.spec.comment.clone(),
        inputs: edges.into_iter().unique().collect(),
        expectations: dataset.spec.rules.iter().map(expectation).collect(),
        cdc: cdc.map(scd),
        ..Node::default()
    };
    if dataset.is_in_files() {
        node.position = Some(dataset.place.position());
    }
    if dataset.kind != ObjectKind::TemporaryView {
        node.table = Some(dataset.stored_as(pipeline).quoted());
    }
    node
}

/// The node of an input that the pipeline does not define.
fn source_node(read: &DirectInput, input: &Input) -> Node {
    let is_table = match &input.source {
        Source::Table { .. } => true,
        Source::Delta { .. } => false,
        Source::Function { name, .. } => LOG_FUNCTIONS.contains(&name.name.as_str()),
    };
    let mut node = Node {
        name: read.name.clone(),
        kind: if is_table { "table" } else { "files" }.into(),
        ..Node::default()
    };
    if is_table && let Ok(name) = TableName::try_from(read.name.clone()) {
        node.table = Some(name.quoted());
    }
    node.set_columns(&read.columns);
    node
}

fn edge(source: String, flow: &Flow, input: &Input) -> Edge {
    Edge {
        node: source,
        flow: flow.name.clone(),
        streaming: input.stream,
    }
}

fn expectation(rule: &Rule) -> Expectation {
    Expectation {
        name: rule.name.name.clone(),
        action: rule.action,
        condition: rule.condition.span.text().to_owned(),
    }
}

fn scd(cdc: &Cdc) -> Scd {
    Scd {
        scd_type: if cdc.keeps_history { 2 } else { 1 },
        keys: cdc.keys.iter().map(|key| key.name.clone()).collect(),
    }
}
