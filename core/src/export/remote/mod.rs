//! One update on a Spark cluster, with the report of a local one.
//!
//! `plan` decides which datasets go on and which start over. `submit` hands the project to Spark's
//! `client` and follows its flows, and `conclude` takes over the tables that were written.

mod client;
mod conclude;
mod plan;
mod submit;

use std::sync::Arc;

use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;

use self::client::Client;
use self::plan::PlannedRefresh;
use super::{Translation, translate};
use crate::host::Interpreter;
use crate::pipeline::graph::Definitions;
use crate::pipeline::remote::{RemoteUpdate, Selection};
use crate::report::Report;
use crate::request::Request;

/// An update on Spark while it runs.
struct SparkRun<'a> {
    request: &'a Request,
    translation: &'a Translation,
    client: Client<'a>,
    update: &'a RemoteUpdate,
}

/// Runs one update through `client`, which runs python/client.py. With any error in the pipeline's
/// definitions, or anything that Spark cannot run, nothing is written.
pub(crate) async fn run(
    request: Arc<Request>,
    definitions: Definitions,
    selection: &Selection,
    client: &dyn Interpreter,
) -> Result<Report> {
    let update = RemoteUpdate::resolve(request.clone(), definitions, selection).await?;
    if request.diagnostics.has_errors() {
        return Ok(update.refused());
    }
    let translation = translate(&request, &update.graph, &update.chosen.resets).await?;
    if request.diagnostics.has_errors() {
        return Ok(update.refused());
    }
    let plan = plan::plan(&request, &update, &translation).await?;
    if request.diagnostics.has_errors() {
        return Ok(update.refused());
    }

    let run = SparkRun {
        request: &request,
        translation: &translation,
        client: Client::connect(client).await?,
        update: &update,
    };
    let holds = plan.iter().map(PlannedRefresh::hold).collect_vec();
    let inactive = update.begin(&holds).await?;
    let outcomes = run.submit(&plan).await?;
    let mut reports = Vec::new();
    for (planned, outcome) in plan.iter().zip(outcomes) {
        let report = run.conclude(planned, outcome, &reports).await;
        reports.push(report);
    }
    update.finish(reports, inactive).await
}
