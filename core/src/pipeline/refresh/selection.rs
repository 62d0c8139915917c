//! Which datasets an update refreshes, and which of them from scratch.

use std::collections::{HashMap, HashSet};

use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::name::{SchemaName, TableName, same};
use lakeloom_sql::syntax::ast::ObjectKind;
use lakeloom_sql::syntax::parser;
use serde::Deserialize;
use ts_rs::TS;

use super::selector;

use crate::pipeline::graph::{Dataset, Definitions, Graph, Vertex};
use crate::request::Request;
use crate::storage::table::properties::RESET_ALLOWED;

/// What the user asks of an update. With no names, every dataset is refreshed.
#[derive(Debug, Clone, Default, Deserialize, TS)]
#[serde(default)]
pub struct Selection {
    /// The datasets to bring up to date, by their names or selectors as the user typed them.
    #[ts(as = "Option<_>", optional)]
    pub refresh: Vec<String>,
    /// The datasets to compute from scratch.
    #[ts(as = "Option<_>", optional)]
    pub full_refresh: Vec<String>,
    /// Whether every dataset that allows it is computed from scratch.
    #[ts(as = "Option<_>", optional)]
    pub full_refresh_all: bool,
    /// Whether each refreshed view is compared with what its query gives.
    #[ts(as = "Option<_>", optional)]
    pub verify: bool,
    /// In a test, the tables that it looks at, or none for all. The pipeline is then only what they
    /// need, and a plain table stands in for the dataset of its name.
    #[serde(skip)]
    pub focus: Option<Vec<String>>,
}

/// The datasets that a [`Selection`] stands for.
#[derive(Default)]
pub(crate) struct Chosen {
    /// All that are refreshed.
    pub datasets: HashSet<TableName>,
    /// Those among them that get a full refresh.
    pub resets: HashSet<TableName>,
}

impl Selection {
    /// Whether a dataset gets a full refresh, as far as its name tells. This is for the time before
    /// the datasets are defined.
    pub(crate) fn resets(&self, name: &TableName, default: &SchemaName) -> bool {
        let is_meant = |typed: &String| match parser::table_name(typed).as_deref() {
            Ok([table]) => same(table, &name.table),
            Ok(parts) => default.complete(parts).is_ok_and(|full| full == *name),
            Err(_) => false,
        };
        self.full_refresh_all || self.full_refresh.iter().any(is_meant)
    }

    /// The same with a name for each dataset that gets a full refresh, if a selector has stood for
    /// some.
    pub(crate) fn with_resets_named(
        &self,
        definitions: &Definitions,
        default: &SchemaName,
    ) -> Option<Self> {
        if self
            .full_refresh
            .iter()
            .all(|text| selector::is_plain(text))
        {
            return None;
        }
        let mut named = self.clone();
        named.full_refresh.clear();
        for text in &self.full_refresh {
            let datasets = selector::select(text, definitions, default).ok()?;
            named
                .full_refresh
                .extend(datasets.iter().map(|dataset| dataset.name.quoted()));
        }
        Some(named)
    }

    /// Finds the datasets that the names stand for.
    pub(super) async fn apply(
        &self,
        definitions: &Definitions,
        request: &Request,
    ) -> Result<Chosen> {
        let resets = self.choose_resets(definitions, request).await?;
        let mut datasets = HashSet::new();
        for text in self.refresh.iter().chain(&self.full_refresh) {
            let selected = selector::select(text, definitions, &request.settings.schema)?;
            datasets.extend(selected.iter().map(|dataset| dataset.name.clone()));
        }
        if datasets.is_empty() || self.full_refresh_all {
            datasets = with_rows(definitions)
                .map(|dataset| dataset.name.clone())
                .collect();
        }
        Ok(Chosen { datasets, resets })
    }

    /// The datasets that get a full refresh. One that forbids it is an error if it was named, and
    /// is otherwise passed over.
    async fn choose_resets(
        &self,
        definitions: &Definitions,
        request: &Request,
    ) -> Result<HashSet<TableName>> {
        let mut resets = HashSet::new();
        let mut named = Vec::new();
        for text in &self.full_refresh {
            named.extend(selector::select(
                text,
                definitions,
                &request.settings.schema,
            )?);
        }
        for dataset in named {
            let name = &dataset.name.table;
            if forbids_reset(dataset, request).await {
                let message = format!(
                    "`{name}` has `pipelines.reset.allowed = false`, which forbids a full refresh"
                );
                let error = Kind::Invalid.error(message).at(&dataset.place);
                let help = "if its rows may go, set the property to true in its definition";
                return Err(error.help(help));
            }
            resets.insert(dataset.name.clone());
        }
        if !self.full_refresh_all {
            return Ok(resets);
        }
        for dataset in with_rows(definitions) {
            if forbids_reset(dataset, request).await {
                let message = format!(
                    "{} keeps its rows, because it has `pipelines.reset.allowed = false`",
                    dataset.name
                );
                request.report(Kind::Progress.note(message));
            } else {
                resets.insert(dataset.name.clone());
            }
        }
        Ok(resets)
    }
}

/// The datasets that store rows, and so can be refreshed.
fn with_rows(definitions: &Definitions) -> impl Iterator<Item = &Dataset> {
    let datasets = definitions.datasets.values();
    datasets.filter(|dataset| dataset.kind.has_rows())
}

/// Whether a dataset must not get a full refresh. A streaming table stays shielded when its
/// definition becomes another kind, unless that allows a reset in so many words.
async fn forbids_reset(dataset: &Dataset, request: &Request) -> bool {
    if dataset.kind == ObjectKind::StreamingTable || dataset.allows_reset().is_some() {
        return dataset.forbids_full_refresh();
    }
    let name = dataset.stored_as(&request.settings.name);
    if let Ok(entry) = request.lakehouse.entry(&name)
        && entry.kind == ObjectKind::StreamingTable
        && let Ok(table) = request.tables.table(&name).await
        && let Some(allowed) = table.metadata.properties.get(RESET_ALLOWED)
    {
        return allowed == "false";
    }
    false
}

/// Names the streaming tables that have read rows which these full refreshes replace, and so need
/// one too.
pub(super) async fn warn_of_streams_below(
    graph: &Graph,
    resets: &HashSet<TableName>,
    request: &Request,
) {
    // For each dataset whose rows go, or view that streams such rows: the one that was asked for.
    let mut causes = HashMap::<String, &TableName>::new();
    for (name, Vertex { dataset, .. }) in &graph.datasets {
        let cause = if resets.contains(name) {
            Some(name)
        } else {
            streamed_inputs(graph, name).find_map(|input| causes.get(input).copied())
        };
        let Some(cause) = cause else { continue };
        if dataset.kind.has_rows() && !has_stored_rows(dataset, request).await {
            continue;
        }
        if cause != name && dataset.kind == ObjectKind::StreamingTable {
            let message = format!(
                "`{}` has read rows that the full refresh of `{}` replaces",
                name.table, cause.table
            );
            let warning = Kind::Progress.warning(message).at(&dataset.place);
            request.report(warning.remedy("it needs one too", Fix::full_refresh(name)));
        }
        causes.insert(name.to_string(), cause);
    }
}

/// The names of the inputs that a dataset reads as streams.
fn streamed_inputs<'a>(graph: &'a Graph, dataset: &TableName) -> impl Iterator<Item = &'a String> {
    let name = dataset.to_string();
    let nodes = graph.lineage.nodes.iter();
    nodes
        .filter(move |node| node.name == name)
        .flat_map(|node| &node.inputs)
        .filter(|edge| edge.streaming)
        .map(|edge| &edge.node)
}

async fn has_stored_rows(dataset: &Dataset, request: &Request) -> bool {
    let name = dataset.stored_as(&request.settings.name);
    let table = request.tables.table(&name).await;
    table.is_ok_and(|table| !table.files.is_empty())
}
