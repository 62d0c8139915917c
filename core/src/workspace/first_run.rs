//! The script that makes a new project's source tables, and whether it has run to its end.

use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{Error, Kind, Result};

use super::Workspace;
use crate::pipeline::graph;
use crate::project::code;
use crate::storage::catalog::Catalog;

/// The name of that script.
pub const SETUP: &str = "setup.sql";
/// The empty file that lies in the lakehouse until [`SETUP`] has run to its end.
const SETUP_UNDER_WAY: &str = "_catalog/setup-under-way";

impl Workspace {
    /// Whether the lakehouse is still to be made, and [`SETUP`] is not just one of the pipeline's
    /// sources. If so, the set-up counts as under way until [`Self::exec`] has run that script to
    /// its end.
    pub async fn begin_setup(&self) -> Result<bool> {
        let storage = self.storage()?;
        let marker = storage.join(SETUP_UNDER_WAY)?;
        let (_, next_version) = Catalog::load(&storage, &self.context.settings.secrets).await?;
        let has_catalog = next_version > 0;
        if has_catalog {
            if marker.metadata().await?.is_some() {
                return Err(unfinished_setup(&self.context.paths.shown(&storage)));
            }
            return Ok(false);
        }
        let cells = code::cells(code::read_document(&self.context.paths.folder, SETUP).await?)?;
        if cells.iter().any(graph::defines_a_dataset) {
            return Ok(false);
        }
        marker.write("").await?;
        Ok(true)
    }

    pub(super) async fn end_setup(&self) -> Result<()> {
        let marker = self.storage()?.join(SETUP_UNDER_WAY)?;
        if marker.metadata().await?.is_some() {
            marker.delete().await?;
        }
        Ok(())
    }
}

/// The error for the lakehouse in `folder`, whose set-up has stopped midway.
fn unfinished_setup(folder: &str) -> Error {
    let run_again = Fix::Execute {
        path: Some(SETUP.into()),
    };
    Kind::Invalid
        .error(format!("{SETUP} was started, and has not reached its end"))
        .help(format!("to start over, delete the folder {folder}"))
        .remedy(
            "or make it safe to repeat, and run it to its end",
            run_again,
        )
}
