//! `validate`, here or for another platform.

use lakeloom_core::lineage::{Lineage, Node};
use lakeloom_core::protocol::ShownDiagnostic;
use lakeloom_sql::diagnostic::{Concern, Diagnostic, Kind, Platform, Result, count};
use serde_json::json;

use super::arguments::Target;
use super::{Invocation, terminal};

async fn resolve(invocation: &Invocation, target: Option<Target>) -> Result<Lineage> {
    let workspace = invocation.open().await?;
    match target {
        None => workspace.validate().await,
        Some(Target::Databricks) => workspace.validate_for(Platform::Databricks).await,
        Some(Target::Fabric) => workspace.validate_for(Platform::Fabric).await,
        Some(Target::Spark) => workspace.validate_for(Platform::Spark).await,
    }
}

/// `validate --json`, which prints one object whatever happens.
pub(super) async fn print_json(invocation: &Invocation, target: Option<Target>) -> Result<()> {
    let terminal = &invocation.terminal;
    let lineage = terminal
        .diagnostics
        .check(resolve(invocation, target).await);
    let nodes = lineage.iter().flat_map(|lineage| &lineage.nodes);
    let datasets: Vec<_> = nodes.filter(|node| is_dataset(node)).collect();
    if datasets.is_empty() && !terminal.diagnostics.has_errors() {
        terminal.diagnostics.push(lakeloom_core::nothing_defined());
    }
    let diagnostics = terminal.diagnostics.take();
    terminal.show(&diagnostics);
    let report = json!({
        "status": terminal.status(),
        "datasets": datasets,
        "diagnostics": ShownDiagnostic::all(&diagnostics),
    });
    terminal::print(&format!("{report}\n"))
}

/// `validate --sql`, for the datasets whose names end in `name`.
pub(super) async fn print_sql(invocation: &Invocation, name: &str) -> Result<()> {
    let lineage = resolve(invocation, None).await?;
    let ending = format!(".{}", name.to_lowercase());
    let mut printed = 0;
    for node in &lineage.nodes {
        if let Some(sql) = &node.sql
            && format!(".{}", node.name).ends_with(&ending)
        {
            terminal::print(&format!("{sql}\n"))?;
            printed += 1;
        }
    }
    if printed > 0 {
        return Ok(());
    }
    let in_python = lineage.nodes.iter().filter(|node| node.sql.is_some());
    let known = in_python.filter_map(|node| node.name.rsplit('.').next());
    let error = Kind::NotFound.error(format!("no dataset `{name}` is defined in Python"));
    Err(error.suggest(name, known))
}

pub(super) async fn validate(invocation: &Invocation, target: Option<Target>) -> Result<()> {
    let lineage = resolve(invocation, target).await?;
    let diagnostics = invocation.terminal.diagnostics.take();
    invocation.terminal.show(&diagnostics);
    // What only the target would refuse does not keep the datasets from being listed.
    let fails_here =
        |diagnostic: &Diagnostic| diagnostic.is_error() && diagnostic.concern.is_none();
    if diagnostics.iter().any(fails_here) {
        return Ok(());
    }
    let datasets: Vec<_> = lineage
        .nodes
        .iter()
        .filter(|node| is_dataset(node))
        .collect();
    if datasets.is_empty() {
        return Err(lakeloom_core::nothing_defined());
    }
    let table = terminal::columns(datasets.iter().map(|node| cells(node)));
    let findings = match target {
        None => "No errors".to_owned(),
        Some(target) => findings_for(target, &diagnostics),
    };
    let datasets = count(datasets.len() as u64, "dataset");
    let sources = sources(&lineage);
    terminal::print(&format!(
        "{table}\n{findings} in {datasets}, from {sources}\n"
    ))
}

/// Whether the pipeline defines a node, and does not only read it.
fn is_dataset(node: &Node) -> bool {
    node.kind != "table" && node.kind != "files"
}

/// A dataset's line in the listing.
fn cells(dataset: &Node) -> Vec<String> {
    let kind = dataset.kind.replace('_', " ");
    let columns = count(dataset.columns.len() as u64, "column");
    vec![dataset.name.clone(), kind, columns]
}

/// How much the target would refuse, and how much it would treat differently.
fn findings_for(target: Target, diagnostics: &[Diagnostic]) -> String {
    let mut refusals = 0;
    let mut differences = 0;
    for diagnostic in diagnostics {
        match diagnostic.concern {
            Some(Concern::RefusedBy(_)) => refusals += 1,
            Some(_) => differences += 1,
            None => {}
        }
    }
    let refusals = count(refusals, "refusal");
    let differences = count(differences, "difference");
    format!("For {target:?}, {refusals} and {differences}")
}

/// Where the datasets are defined.
fn sources(lineage: &Lineage) -> String {
    if lineage.files.is_empty() {
        "the catalog".to_owned()
    } else {
        lineage.files.join(", ")
    }
}
