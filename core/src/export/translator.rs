//! The walk over a graph's datasets, and what it gathers on the way.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexMap;
use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{At, Concern, Error, Kind, Platform, Result};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::TableName;

use super::tables::{Role, SparkTable};
use super::text::snake_case;
use crate::pipeline::graph::{Dataset, Graph, Vertex};
use crate::request::Request;
use crate::storage::progress::Progress;

/// A pipeline as a project for Spark.
pub(crate) struct Translation {
    /// The text of each of the project's files, by path.
    pub files: BTreeMap<String, String>,
    /// Notes on what Spark does differently.
    pub differences: Vec<Error>,
    pub(super) datasets: IndexMap<TableName, Translated>,
}

/// What a dataset has become.
#[derive(Default)]
pub(super) struct Translated {
    /// The schema that Spark has it in. A temporary view has none.
    pub schema: Option<String>,
    /// The name that Spark has for it.
    pub name: String,
    pub statements: Vec<String>,
    pub tables: Vec<SparkTable>,
    /// Whether every update replaces its rows, so that no stream can follow it.
    pub is_rewritten: bool,
    /// What each flow's checkpoint depends on: the streams that it reads, with the views written
    /// out, and what it remembers of them.
    pub shapes: BTreeMap<String, String>,
    /// The datasets with rows that it reads, with the views written out.
    pub reads: Vec<DatasetRead>,
    /// The views with rules that it reads, and then itself if it has rules.
    pub checked: Vec<TableName>,
    /// The offsets of its flows, which keep the schemas of their files for the next update.
    pub progress: Progress,
}

/// A read of one of the pipeline's own datasets.
#[derive(Clone)]
pub(super) struct DatasetRead {
    pub name: TableName,
    pub is_stream: bool,
}

impl Translated {
    pub(super) fn table(&self, role: Role) -> Option<&SparkTable> {
        self.tables.iter().find(|table| table.role == role)
    }
}

/// A translation in progress.
pub(super) struct Translator<'a> {
    pub request: &'a Request,
    pub graph: &'a Graph,
    /// The one dialect in which Spark runs the whole pipeline.
    pub dialect: Dialect,
    /// The datasets that are translated so far.
    pub done: IndexMap<TableName, Translated>,
    /// The names of all temporary views.
    pub views: HashSet<String>,
    /// The name of the view for each Python expression that reads something outside the pipeline.
    pub sources: IndexMap<String, String>,
    /// The parameters that the queries use, and the settings that their files need.
    pub conf: Conf,
    /// The place of each VARIANT that `:` reads, in the flows so far.
    pub variant_paths: Vec<Span>,
    /// The reasons why the dataset at hand cannot run on Spark.
    refusals: Vec<Error>,
    differences: Vec<Error>,
}

/// Translates every dataset, and reports all that cannot keep its meaning on Spark.
/// The datasets in `resets` start over.
pub(crate) async fn translate(
    request: &Request,
    graph: &Graph,
    resets: &HashSet<TableName>,
) -> Result<Translation> {
    let mut translator = Translator::new(request, graph);
    for dataset in datasets_of(graph) {
        if request.settings.event_log.as_ref() == Some(&dataset.name) {
            translator.refuse_outright(
                &dataset.place,
                "it has no event log; leave out the setting `event_log`",
            );
        }
        let is_reset = resets.contains(&dataset.name);
        let translated = translator
            .translate_dataset(dataset, is_reset)
            .await
            .at(&dataset.place)?;
        translator.done.insert(dataset.name.clone(), translated);
        translator.report_refusals(dataset);
    }
    Ok(Translation {
        files: translator.project_files()?,
        differences: translator.differences,
        datasets: translator.done,
    })
}

/// Each dataset after those that it reads.
pub(super) fn datasets_of(graph: &Graph) -> impl Iterator<Item = &Dataset> {
    graph
        .datasets
        .values()
        .map(|Vertex { dataset, .. }| &**dataset)
}

/// The dataset of a name that is known to be in the graph.
pub(super) fn dataset_named<'a>(graph: &'a Graph, name: &TableName) -> &'a Dataset {
    let Vertex { dataset, .. } = &graph.datasets[name];
    dataset
}

impl<'a> Translator<'a> {
    fn new(request: &'a Request, graph: &'a Graph) -> Self {
        let first_flow = datasets_of(graph).find_map(|dataset| dataset.flows.first());
        let local = datasets_of(graph).filter(|dataset| dataset.is_local());
        Self {
            request,
            graph,
            dialect: first_flow
                .map(|flow| flow.defined.dialect)
                .unwrap_or_default(),
            done: IndexMap::new(),
            views: local.map(|dataset| dataset.name.table.clone()).collect(),
            sources: IndexMap::new(),
            conf: Conf::new(),
            variant_paths: Vec::new(),
            refusals: Vec::new(),
            differences: Vec::new(),
        }
    }

    /// Records why the dataset at hand cannot run on Spark, and what the user can do about it.
    /// The work goes on, so that every refusal is found.
    pub(super) fn refuse(&mut self, place: &Span, reason: impl Into<String>, help: &str) {
        self.refusals.push(refusal(place, reason).help(help));
    }

    /// The same as [`Self::refuse`], where there is no way around to suggest.
    pub(super) fn refuse_outright(&mut self, place: &Span, reason: impl Into<String>) {
        self.refusals.push(refusal(place, reason));
    }

    fn report_refusals(&mut self, dataset: &Dataset) {
        let name = &dataset.name.table;
        for mut refusal in self.refusals.drain(..) {
            refusal.message = format!("`{name}` cannot run on Spark: {}", refusal.message);
            self.request.report(refusal);
        }
    }

    /// Records something that Spark does differently, once for each place.
    pub(super) fn note(&mut self, place: &Span, difference: impl Into<String>) {
        let difference = difference.into();
        let is_same =
            |note: &Error| note.message == difference && note.span.as_ref() == Some(place);
        if !self.differences.iter().any(is_same) {
            let note = Concern::DiffersOn(&[Platform::Spark]).note(difference);
            self.differences.push(note.at(place));
        }
    }

    /// Claims a name for a temporary view that no other has, such as `orders__files_2`.
    pub(super) fn new_view_name(&mut self, stem: &str, suffix: &str) -> String {
        let mut stem = snake_case(stem);
        if stem.starts_with(|c: char| c.is_ascii_digit()) {
            stem.insert(0, '_');
        }
        let mut name = format!("{stem}__{suffix}");
        let mut number = 1;
        while !self.views.insert(name.clone()) {
            number += 1;
            name = format!("{stem}__{suffix}_{number}");
        }
        name
    }
}

fn refusal(place: &Span, reason: impl Into<String>) -> Error {
    let mut refusal = Kind::Portability.error(reason).at(place);
    refusal.concern = Some(Concern::RefusedBy(&[Platform::Spark]));
    refusal
}
