//! Which of a bundle's pipelines reads from which.

use std::collections::BTreeSet;

use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::TableName;

use super::reading;
use super::survey::Survey;
use crate::workspace::Workspace;

/// The tables that a pipeline seems to define and to read, told without running its Python.
#[derive(Default)]
pub struct Footprint {
    defines: BTreeSet<TableName>,
    reads: BTreeSet<TableName>,
}

impl Footprint {
    pub async fn of(workspace: &Workspace) -> Result<Self> {
        let request = workspace.request().await?;
        let settings = &request.settings;
        let complete = |name: &reading::Name| settings.schema.complete(name).ok();
        let mut footprint = Self::default();
        let survey = Survey::of(&request).await?;
        for file in survey.code.iter().filter(|file| file.is_source) {
            let reading = file.read(&settings.conf);
            footprint
                .defines
                .extend(reading.all(|it| &it.defines).filter_map(complete));
            footprint
                .reads
                .extend(reading.all(|it| &it.reads).filter_map(complete));
        }
        footprint.reads = &footprint.reads - &footprint.defines;
        Ok(footprint)
    }

    pub fn reads_from(&self, other: &Self) -> bool {
        !self.reads.is_disjoint(&other.defines)
    }
}
