//! `validate`, here or for another platform.

use lakeloom_sql::diagnostic::{Concern, Platform, Result, count};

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
    let datasets: Vec<_> = lineage
        .nodes
        .iter()
        .filter(|node| node.kind != "table" && node.kind != "files")
        .collect();
    if diagnostics
        .iter()
        .any(|it| it.is_error() && it.concern.is_none())
    {
        return Ok(());
    }
    if datasets.is_empty() {
        return Err(lakeloom_core::nothing_defined());
    }
    let rows = datasets.iter().map(|node| {
        vec![
            node.name.clone(),
            node.kind.replace('_', " "),
            count(node.columns.len() as u64, "column"),
        ]
    });
    let sources = if lineage.files.is_empty() {
        "the catalog".to_owned()
    } else {
        lineage.files.join(", ")
    };
    let all = format!(
        "{}, from {sources}",
        count(datasets.len() as u64, "dataset")
    );
    let concerns = || diagnostics.iter().filter_map(|it| it.concern);
    let refusals = concerns()
        .filter(|it| matches!(it, Concern::RefusedBy(_)))
        .count() as u64;
    let verdict = match target {
        None => format!("No errors in {all}"),
        Some(target) => {
            let differences = count(concerns().count() as u64 - refusals, "difference");
            format!(
                "For {target:?}, {} and {differences} in {all}",
                count(refusals, "refusal")
            )
        }
    };
    terminal::print(&format!("{}\n{verdict}\n", terminal::columns(rows)))
}
