//! `destroy`, which asks before it drops the pipeline's datasets.

use std::fmt::Display;
use std::io::{IsTerminal, stdin};

use lakeloom_sql::diagnostic::{Kind, Result, bail, count};

use super::{Invocation, terminal};

pub(super) async fn destroy(invocation: &Invocation, is_confirmed: bool) -> Result<()> {
    let workspace = invocation.open().await?;
    let owned = workspace.owned().await?;
    if !is_confirmed && !owned.is_empty() {
        confirm(&owned)?;
    }
    let dropped = workspace.destroy().await?;
    let datasets = count(dropped.len() as u64, "dataset");
    invocation.terminal.say(&format!("Dropped {datasets}"));
    Ok(())
}

/// Lists the datasets, and fails unless the user agrees to drop them.
fn confirm(names: &[impl Display]) -> Result<()> {
    for name in names {
        eprintln!("  {name}");
    }
    if !stdin().is_terminal() {
        let error = Kind::Invalid.error("these datasets and their rows would be dropped");
        return Err(error.help("confirm with `--yes`"));
    }
    let datasets = count(names.len() as u64, "dataset");
    if !terminal::confirms(&format!("Drop {datasets} and all rows?"))? {
        bail!(Invalid, "nothing was dropped");
    }
    Ok(())
}
