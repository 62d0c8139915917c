//! `EXPLAIN REFRESH`: what an update would do to a dataset and to those above it. Nothing is written.

use std::collections::{HashMap, HashSet};

use datafusion::arrow::array::RecordBatch;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail};
use lakeloom_sql::name::TableName;
use lakeloom_sql::rows;
use lakeloom_sql::syntax::ast::ObjectKind;
use serde_json::json;

use crate::bind::Purpose;
use crate::pipeline::decide::{self, Decision, Goal};
use crate::pipeline::graph::{self, Dataset, Definitions, Graph};
use crate::report::Refresh;
use crate::request::Request;

pub(crate) async fn explain(
    request: &Request,
    definitions: Definitions,
    name: &TableName,
) -> Result<RecordBatch> {
    let graph = Graph::resolve(request, definitions, &HashSet::new()).await?;
    if request.diagnostics.has_errors() {
        bail!(
            Invalid,
            "no dataset would be refreshed, because the pipeline has errors"
        );
    }
    let with_rows = graph
        .datasets
        .iter()
        .filter(|(_, (dataset, _))| dataset.kind.has_rows());
    if !with_rows.clone().any(|(known, _)| known == name) {
        let error = Kind::NotFound.error(format!(
            "`{name}` is no materialized view or streaming table of this project"
        ));
        return Err(error.suggest(&name.table, with_rows.map(|(known, _)| &known.table)));
    }
    let mut needed = HashSet::from([name]);
    for (name, (_, upstream)) in graph.datasets.iter().rev() {
        if needed.contains(name) {
            needed.extend(upstream);
        }
    }
    // For each dataset: the one that would get new rows, which it is or, as a plain view, reads.
    let (mut stale, mut listed) = (HashMap::<&TableName, &TableName>::new(), Vec::new());
    for (name, (dataset, upstream)) in graph
        .datasets
        .iter()
        .filter(|(name, _)| needed.contains(name))
    {
        let above = upstream.iter().find_map(|name| stale.get(name).copied());
        if !dataset.kind.has_rows() {
            stale.extend(above.map(|above| (name, above)));
            continue;
        }
        let Decision { refresh, reason } = foresee(request, &graph, dataset, above)
            .await
            .at(&dataset.place)?;
        stale.extend((refresh != Refresh::None).then_some((name, name)));
        listed.push(json!([name.to_string(), refresh, reason]));
    }
    rows::batch("dataset STRING, refresh STRING, reason STRING", listed)
}

async fn foresee(
    request: &Request,
    graph: &Graph,
    dataset: &Dataset,
    above: Option<&TableName>,
) -> Result<Decision> {
    let table = match request
        .lakehouse
        .entry(&dataset.stored_as(&request.settings.name))
    {
        Ok(entry) => request.tables.rows_of(&entry).await?,
        Err(_) => None,
    };
    let Some(table) = table else {
        return Ok(Decision {
            refresh: Refresh::Full,
            reason: decide::FIRST.into(),
        });
    };
    let checkpoint = graph::checkpoint_of(request, dataset).await?;
    let prepared = match (
        graph::prepare(
            request,
            &graph.names,
            dataset,
            &checkpoint,
            Purpose::Refresh,
        )
        .await,
        above,
    ) {
        // It resolves against the columns that its sources are going to have, but not against those of now.
        (Err(_), Some(above)) => {
            return Ok(Decision {
                refresh: Refresh::Full,
                reason: format!("{above} would get other columns first"),
            });
        }
        (prepared, _) => prepared?,
    };
    let (is_stream, policy) = (
        dataset.kind == ObjectKind::StreamingTable,
        dataset.spec.policy,
    );
    let decision = if is_stream {
        decide::for_stream(&prepared, &checkpoint, true)
    } else {
        let stored = request.tables.progress(Some(&table)).await?;
        decide::for_view(request, &prepared, policy, &stored, &Goal::UpToDate)
            .await?
            .decision
    };
    let Some(above) = above.filter(|_| decision.refresh == Refresh::None) else {
        return Ok(decision);
    };
    let reason = format!("the rows of {above} may change first");
    Ok(
        match (!is_stream)
            .then(|| decide::steps(&prepared, policy).err())
            .flatten()
        {
            Some(obstacle) => Decision {
                refresh: Refresh::Full,
                reason: format!("{reason}, and {obstacle}"),
            },
            None => Decision {
                refresh: Refresh::Incremental,
                reason,
            },
        },
    )
}
