//! `validate`, here or for another platform.

use lakeloom_core::lineage::{Lineage, Node};
use lakeloom_sql::diagnostic::{Concern, Diagnostic, Platform, Result, count};

use super::arguments::Target;
use super::{Invocation, terminal};

pub(super) async fn validate(invocation: &Invocation, target: Option<Target>) -> Result<()> {
    let workspace = invocation.open().await?;
    let lineage = match target {
        None => workspace.validate().await?,
        Some(Target::Databricks) => workspace.validate_for(Platform::Databricks).await?,
        Some(Target::Fabric) => workspace.validate_for(Platform::Fabric).await?,
        Some(Target::Spark) => workspace.validate_for(Platform::Spark).await?,
    };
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
