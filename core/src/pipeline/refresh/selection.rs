//! Which datasets an update refreshes, and which of them from scratch.

use std::collections::{HashMap, HashSet};

use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::name::{SchemaName, TableName, same};
use lakeloom_sql::syntax::ast::ObjectKind;
use lakeloom_sql::syntax::parser;
use serde::Deserialize;

use crate::pipeline::graph::{Dataset, Definitions, Graph};
use crate::request::Request;
use crate::storage::table::Snapshot;
use crate::storage::table::properties::RESET_ALLOWED;

/// With no names, every dataset is refreshed.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Selection {
    pub refresh: Vec<String>,
    pub full_refresh: Vec<String>,
    pub full_refresh_all: bool,
    /// Compares each refreshed view with what its query gives.
    pub verify: bool,
}

#[derive(Default)]
pub(crate) struct Chosen {
    pub datasets: HashSet<TableName>,
    pub resets: HashSet<TableName>,
}

impl Selection {
    /// As far as its name tells, for the time before the datasets are defined.
    pub(crate) fn resets(&self, name: &TableName, default: &SchemaName) -> bool {
        let means_it = |given: &String| match parser::table_name(given).as_deref() {
            Ok([table]) => same(table, &name.table),
            parts => {
                parts.is_ok_and(|parts| default.complete(parts).is_ok_and(|full| full == *name))
            }
        };
        self.full_refresh_all || self.full_refresh.iter().any(means_it)
    }

    pub(super) async fn apply(
        &self,
        definitions: &Definitions,
        request: &Request,
    ) -> Result<Chosen> {
        let with_rows = || {
            definitions
                .datasets
                .values()
                .filter(|dataset| dataset.kind.has_rows())
        };
        let mut resets = HashSet::new();
        for name in &self.full_refresh {
            let dataset = find(name, definitions, request)?;
            if is_shielded(dataset, request).await {
                let error = Kind::Invalid.error(format!(
                    "`{name}` has `pipelines.reset.allowed = false`, which forbids a full refresh"
                ));
                return Err(error
                    .at(&dataset.place)
                    .help("if its rows may go, set the property to true in its definition"));
            }
            resets.insert(dataset.name.clone());
        }
        for dataset in with_rows().filter(|_| self.full_refresh_all) {
            if is_shielded(dataset, request).await {
                let note = format!(
                    "{} keeps its rows, because it has `pipelines.reset.allowed = false`",
                    dataset.name
                );
                request.diagnostics.push(Kind::Progress.note(note));
            } else {
                resets.insert(dataset.name.clone());
            }
        }
        let named = self
            .refresh
            .iter()
            .chain(&self.full_refresh)
            .map(|name| Ok(find(name, definitions, request)?.name.clone()));
        let named = named.collect::<Result<HashSet<_>>>()?;
        let takes_all = named.is_empty() || self.full_refresh_all;
        Ok(Chosen {
            datasets: if takes_all {
                with_rows().map(|dataset| dataset.name.clone()).collect()
            } else {
                named
            },
            resets,
        })
    }
}

/// A streaming table stays shielded when its definition becomes another kind, unless that allows a reset in so many words.
async fn is_shielded(dataset: &Dataset, request: &Request) -> bool {
    if dataset.kind == ObjectKind::StreamingTable || dataset.allows_reset().is_some() {
        return dataset.is_shielded();
    }
    let name = dataset.stored_as(&request.settings.name);
    let was_stream = request
        .lakehouse
        .entry(&name)
        .is_ok_and(|entry| entry.kind == ObjectKind::StreamingTable);
    let forbids = |table: Snapshot| {
        table
            .metadata
            .properties
            .get(RESET_ALLOWED)
            .is_some_and(|value| value == "false")
    };
    was_stream && request.tables.table(&name).await.is_ok_and(forbids)
}

/// Names the streaming tables that have read rows which these full refreshes replace, and so need one too.
pub(super) async fn warn_of_streams_below(
    graph: &Graph,
    resets: &HashSet<TableName>,
    request: &Request,
) {
    let has_rows = async |dataset: &Dataset| {
        let table = request
            .tables
            .table(&dataset.stored_as(&request.settings.name))
            .await;
        table.is_ok_and(|table| !table.files.is_empty())
    };
    // For each dataset whose rows go, or view that streams such rows: the one that was asked for.
    let mut causes = HashMap::<String, &TableName>::new();
    for (name, (dataset, _)) in &graph.datasets {
        let node = graph
            .lineage
            .nodes
            .iter()
            .filter(|node| node.name == name.to_string());
        let mut streamed = node
            .flat_map(|node| &node.inputs)
            .filter(|edge| edge.streaming);
        let cause = if resets.contains(name) {
            Some(name)
        } else {
            streamed.find_map(|edge| causes.get(&edge.node).copied())
        };
        let Some(cause) = cause else { continue };
        if dataset.kind.has_rows() && !has_rows(dataset).await {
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

/// A bare name will do for a dataset of another schema, if there is only one.
fn find<'a>(name: &str, definitions: &'a Definitions, request: &Request) -> Result<&'a Dataset> {
    let parts = parser::table_name(name)?;
    let full = request.settings.schema.complete(&parts)?;
    let namesakes: Vec<_> = definitions
        .datasets
        .values()
        .filter(|dataset| parts.len() == 1 && dataset.name.table == full.table)
        .collect();
    match (definitions.datasets.get(&full), &namesakes[..]) {
        (Some(dataset), _) | (None, &[dataset]) if dataset.kind.has_rows() => Ok(dataset),
        (Some(dataset), _) | (None, &[dataset]) => {
            bail!(
                Invalid,
                "`{name}` is a {}, which stores no rows to refresh",
                dataset.kind
            )
        }
        (None, [first, second, ..]) => bail!(
            Duplicate,
            "`{name}` could be {} or {}",
            first.name,
            second.name
        ),
        (None, []) => {
            let error = Kind::NotFound.error(format!("the pipeline has no dataset `{name}`"));
            Err(error.suggest(
                &full.table,
                definitions.datasets.keys().map(|known| &known.table),
            ))
        }
    }
}
