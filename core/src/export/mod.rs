//! Translates a graph into a project for Apache Spark's Declarative Pipelines, and runs that on a cluster.
//!
//! The two engines never write one table: Spark keeps its own, in the folder `_spark` of the lakehouse.
//! docs/guide/scaling-out.md says what each construct becomes.

mod cdc;
mod client;
mod dataset;
mod files;
mod inputs;
mod moves;
mod project;
mod query;
mod remote;
mod rules;
mod tables;
mod text;

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexMap;
use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Concern, Error, Kind, Platform, Result};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::TableName;
pub use project::GENERATED;
pub(crate) use project::without_secrets;
pub(crate) use remote::run;
use tables::{Role, Table};

use crate::pipeline::graph::{Dataset, Graph};
use crate::request::Request;
use crate::storage::progress::Progress;

pub(crate) struct Translation {
    /// By path.
    pub files: BTreeMap<String, String>,
    /// Notes on what Spark does differently.
    pub differences: Vec<Error>,
    datasets: IndexMap<TableName, Translated>,
}

/// What a dataset has become.
#[derive(Default)]
struct Translated {
    /// The schema that Spark has it in. A temporary view has none.
    schema: Option<String>,
    name: String,
    statements: Vec<String>,
    tables: Vec<Table>,
    /// Every update replaces its rows, so no stream can follow it.
    is_rewritten: bool,
    /// By flow: the streams that it reads, with the views written out, and what it remembers of them.
    shapes: BTreeMap<String, String>,
    /// The datasets with rows that it reads, with the views written out, and whether as a stream.
    reads: Vec<(TableName, bool)>,
    /// The views with rules that it reads, and then itself if it has rules.
    checked: Vec<TableName>,
    progress: Progress,
}

impl Translated {
    fn checks(&self) -> Option<&Table> {
        self.tables.iter().find(|table| table.role == Role::Checks)
    }
}

struct Translator<'a> {
    request: &'a Request,
    graph: &'a Graph,
    /// Spark runs a whole pipeline in one.
    dialect: Dialect,
    done: IndexMap<TableName, Translated>,
    /// The names of all temporary views.
    views: HashSet<String>,
    /// The name of the view for each Python expression that reads something outside the pipeline.
    sources: IndexMap<String, String>,
    /// The parameters that the queries use, and the settings that their files need.
    conf: Conf,
    /// Of the dataset at hand.
    refusals: Vec<Error>,
    differences: Vec<Error>,
}

/// Reports all that cannot keep its meaning on Spark. The datasets in `resets` start over.
pub(crate) async fn translate(
    request: &Request,
    graph: &Graph,
    resets: &HashSet<TableName>,
) -> Result<Translation> {
    let datasets = || graph.datasets.values().map(|(dataset, _)| &**dataset);
    let mut translator = Translator {
        request,
        graph,
        dialect: datasets()
            .flat_map(|it| &it.flows)
            .map(|flow| flow.defined.dialect)
            .next()
            .unwrap_or_default(),
        done: IndexMap::new(),
        views: datasets()
            .filter(|it| it.is_local())
            .map(|it| it.name.table.clone())
            .collect(),
        sources: IndexMap::new(),
        conf: Conf::new(),
        refusals: Vec::new(),
        differences: Vec::new(),
    };
    for dataset in datasets() {
        let translated = translator
            .dataset(dataset, resets.contains(&dataset.name))
            .await;
        translator.done.insert(
            dataset.name.clone(),
            translated.map_err(|error| error.at(&dataset.place))?,
        );
        for mut refusal in translator.refusals.drain(..) {
            refusal.message = format!(
                "`{}` cannot run on Spark: {}",
                dataset.name.table, refusal.message
            );
            request.report(refusal);
        }
    }
    Ok(Translation {
        files: translator.project()?,
        differences: translator.differences,
        datasets: translator.done,
    })
}

impl Translator<'_> {
    /// The work goes on, so that every refusal is found.
    fn refuse(&mut self, place: &Span, reason: impl Into<String>, help: &str) {
        let mut refusal = Kind::Portability.error(reason).at(place);
        refusal.concern = Some(Concern::RefusedBy(&[Platform::Spark]));
        self.refusals.push(if help.is_empty() {
            refusal
        } else {
            refusal.help(help)
        });
    }

    fn note(&mut self, place: &Span, difference: String) {
        if !self
            .differences
            .iter()
            .any(|it| it.message == difference && it.span.as_ref() == Some(place))
        {
            self.differences.push(
                Concern::DiffersOn(&[Platform::Spark])
                    .note(difference)
                    .at(place),
            );
        }
    }

    /// A name for a temporary view that no other has.
    fn new_view(&mut self, stem: &str, suffix: &str) -> String {
        let stem = stem
            .to_lowercase()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let stem = if stem.starts_with(|c: char| c.is_ascii_digit()) {
            format!("_{stem}")
        } else {
            stem
        };
        let mut names = (1..).map(|n| {
            if n == 1 {
                format!("{stem}__{suffix}")
            } else {
                format!("{stem}__{suffix}_{n}")
            }
        });
        names
            .find(|name| self.views.insert(name.clone()))
            .unwrap_or_default()
    }

    fn definition(&self, name: &TableName) -> Option<&Dataset> {
        self.graph.datasets.get(name).map(|(dataset, _)| &**dataset)
    }
}
