//! `EXPLAIN REFRESH`: what an update would do to a dataset and to those above it. Nothing is
//! written.

use std::collections::{HashMap, HashSet};

use datafusion::arrow::array::RecordBatch;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail};
use lakeloom_sql::name::TableName;
use lakeloom_sql::rows;
use serde_json::json;

use crate::bind::{Names, Purpose};
use crate::pipeline::decide::{self, Decision, Goal};
use crate::pipeline::graph::{self, Dataset, Definitions, Graph, Vertex};
use crate::report::Refresh;
use crate::request::Request;

/// A row with the decision for `target`, after one for each dataset that it depends on.
pub(crate) async fn explain(
    request: &Request,
    definitions: Definitions,
    target: &TableName,
) -> Result<RecordBatch> {
    let graph = Graph::resolve(request, definitions, &HashSet::new()).await?;
    if request.diagnostics.has_errors() {
        bail!(
            Invalid,
            "no dataset would be refreshed, because the pipeline has errors"
        );
    }
    check_can_be_refreshed(&graph, target)?;
    let needed = with_all_upstream(&graph, target);
    // For each dataset: the one that would get new rows, which it is or, as a plain view, reads.
    let mut stale = HashMap::<&TableName, &TableName>::new();
    let mut listed = Vec::new();
    for (name, Vertex { dataset, upstream }) in &graph.datasets {
        if !needed.contains(name) {
            continue;
        }
        let stale_input = upstream.iter().find_map(|name| stale.get(name).copied());
        if dataset.kind.has_rows() {
            let decision = foresee(request, &graph.names, dataset, stale_input).await;
            let Decision { refresh, reason } = decision.at(&dataset.place)?;
            if refresh != Refresh::None {
                stale.insert(name, name);
            }
            listed.push(json!([name.to_string(), refresh, reason]));
        } else if let Some(stale_input) = stale_input {
            stale.insert(name, stale_input);
        }
    }
    rows::batch("dataset STRING, refresh STRING, reason STRING", listed)
}

fn check_can_be_refreshed(graph: &Graph, name: &TableName) -> Result<()> {
    let datasets = graph.datasets.iter();
    let with_rows = datasets.filter(|(_, vertex)| vertex.dataset.kind.has_rows());
    if with_rows.clone().any(|(known, _)| known == name) {
        return Ok(());
    }
    let message = format!("`{name}` is no materialized view or streaming table of this project");
    let known = with_rows.map(|(known, _)| &known.table);
    Err(Kind::NotFound.error(message).suggest(&name.table, known))
}

/// A dataset, and all that it reads directly or through others.
fn with_all_upstream<'a>(graph: &'a Graph, target: &'a TableName) -> HashSet<&'a TableName> {
    let mut needed = HashSet::from([target]);
    for (name, Vertex { upstream, .. }) in graph.datasets.iter().rev() {
        if needed.contains(name) {
            needed.extend(upstream);
        }
    }
    needed
}

/// The decision that an update would make for a dataset, after it has refreshed `stale_input`.
async fn foresee(
    request: &Request,
    names: &Names,
    dataset: &Dataset,
    stale_input: Option<&TableName>,
) -> Result<Decision> {
    let stored_name = dataset.stored_as(&request.settings.name);
    let table = match request.lakehouse.entry(&stored_name) {
        Ok(entry) => request.tables.rows_of(&entry).await?,
        Err(_) => None,
    };
    let Some(table) = table else {
        return Ok(Decision::full(decide::FIRST));
    };
    let checkpoint = graph::checkpoint_of(request, dataset).await?;
    let prepared = graph::prepare(request, names, dataset, &checkpoint, Purpose::Refresh).await;
    // It resolves against the columns that its sources are going to have, but not against those of
    // now.
    if let (Err(_), Some(input)) = (&prepared, stale_input) {
        let reason = format!("{input} would get other columns first");
        return Ok(Decision::full(reason));
    }
    let prepared = prepared?;

    let is_stream = dataset.is_streamed();
    let policy = dataset.spec.policy;
    let decision = if is_stream {
        let has_run_before = true;
        decide::for_stream(request, &prepared, &checkpoint, has_run_before)
    } else {
        let stored = request.tables.progress(Some(&table)).await?;
        let plan = decide::for_view(request, &prepared, policy, &stored, &Goal::UpToDate).await?;
        plan.decision
    };
    let (Refresh::None, Some(input)) = (decision.refresh, stale_input) else {
        return Ok(decision);
    };
    let reason = format!("the rows of {input} may change first");
    if !is_stream && let Err(obstacle) = decide::steps(&prepared, policy) {
        return Ok(Decision::full(format!("{reason}, and {obstacle}")));
    }
    Ok(Decision::incremental(reason))
}
