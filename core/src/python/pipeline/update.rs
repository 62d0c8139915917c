//! An update of a pipeline that may have Python in it.

use std::sync::Arc;

use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::{Diagnostics, Result, bail};
use serde_json::{Value, json};

use super::load;
use crate::pipeline::graph::Graph;
use crate::pipeline::refresh::{self, Selection};
use crate::report::Report;
use crate::request::{Context, Request};

/// Refreshes the datasets, and then has Python feed the sinks and call the hooks.
pub(crate) async fn update(context: &Arc<Context>, selection: &Selection) -> Result<Report> {
    let started = context.host.now();
    let request = Request::begin(context).await?;
    let (definitions, python) = load(&request, selection).await?;
    let feed_sinks = async |graph: &Graph, report: &mut Report| {
        if let Some(python) = &python {
            python.feed_sinks(&request, graph, selection, report).await;
        }
    };
    let report = refresh::run(request.clone(), definitions, selection, started, feed_sinks).await?;
    if let Some(python) = &python
        && !report.datasets.is_empty()
    {
        python.call_hooks(&request, &report).await?;
    }
    Ok(report)
}

/// The update that a test in Python asks for: of these `datasets` and what they need, with the
/// test's settings. The pipeline gets a Python of its own. A failure is a part of the answer.
pub(in crate::python) async fn update_for_test(
    context: &Context,
    conf: &Conf,
    datasets: Vec<String>,
) -> Result<Value> {
    if context.settings.scratch.is_none() {
        bail!(
            Invalid,
            "a test runs the pipeline only on a throw-away lakehouse, as `test_spark` has"
        );
    }
    let diagnostics = Diagnostics::default();
    diagnostics.hide(context.settings.secrets.clone());
    let mut own = context.clone();
    own.diagnostics = diagnostics.clone();
    own.functions = Arc::default();
    Arc::make_mut(&mut own.settings).conf = conf.clone();
    let mut refresh: Vec<_> = datasets.iter().map(|name| format!("+{name}")).collect();
    if refresh.is_empty() {
        // With a selector, nothing goes to the sinks outside the lakehouse.
        refresh.push("*".into());
    }
    let selection = Selection {
        refresh,
        focus: Some(datasets),
        ..Selection::default()
    };
    let report = diagnostics.check(Box::pin(update(&Arc::new(own), &selection)).await);
    let mut errors = diagnostics.take();
    errors.retain(|diagnostic| diagnostic.is_error());
    let excerpts: Vec<_> = errors.iter().map(|error| error.excerpt()).collect();
    Ok(json!({"report": report, "errors": excerpts}))
}
