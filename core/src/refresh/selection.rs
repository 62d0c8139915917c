//! Which datasets an update refreshes, and which of them from scratch.

use std::collections::HashSet;

use serde::Deserialize;

use crate::error::{Kind, Result, bail};
use crate::graph::{Dataset, Definitions};
use crate::lakehouse::Project;
use crate::name::{SchemaName, TableName, same};
use crate::sql::parser;

/// With no names, every dataset is refreshed.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Selection {
    pub refresh: Vec<String>,
    pub full_refresh: Vec<String>,
    pub full_refresh_all: bool,
    /// Compares each refreshed view with what its query gives.
    pub verify: bool,
}

#[derive(Default)]
pub struct Chosen {
    pub datasets: HashSet<TableName>,
    pub resets: HashSet<TableName>,
}

impl Selection {
    /// As far as its name tells, for the time before the datasets are defined.
    pub fn resets(&self, name: &TableName, default: &SchemaName) -> bool {
        let means_it = |given: &String| match parser::table_name(given).as_deref() {
            Ok([table]) => same(table, &name.table),
            parts => parts.is_ok_and(|parts| default.complete(parts).is_ok_and(|full| full == *name)),
        };
        self.full_refresh_all || self.full_refresh.iter().any(means_it)
    }

    pub(super) fn apply(&self, definitions: &Definitions, project: &Project) -> Result<Chosen> {
        let with_rows = || definitions.datasets.values().filter(|dataset| dataset.kind.has_rows());
        let mut resets = HashSet::new();
        for name in &self.full_refresh {
            let dataset = find(name, definitions, project)?;
            if dataset.is_shielded() {
                let error = Kind::Invalid
                    .error(format!("`{name}` has `pipelines.reset.allowed = false`, which forbids a full refresh"));
                return Err(error.at(&dataset.place));
            }
            resets.insert(dataset.name.clone());
        }
        for dataset in with_rows().filter(|_| self.full_refresh_all) {
            if dataset.is_shielded() {
                let note = format!("{} keeps its rows, because it has `pipelines.reset.allowed = false`", dataset.name);
                project.diagnostics.push(Kind::Progress.note(note));
            } else {
                resets.insert(dataset.name.clone());
            }
        }
        let named = self
            .refresh
            .iter()
            .chain(&self.full_refresh)
            .map(|name| Ok(find(name, definitions, project)?.name.clone()));
        let named = named.collect::<Result<HashSet<_>>>()?;
        let takes_all = named.is_empty() || self.full_refresh_all;
        Ok(Chosen {
            datasets: if takes_all { with_rows().map(|dataset| dataset.name.clone()).collect() } else { named },
            resets,
        })
    }
}

/// A bare name will do for a dataset of another schema, if there is only one.
fn find<'a>(name: &str, definitions: &'a Definitions, project: &Project) -> Result<&'a Dataset> {
    let parts = parser::table_name(name)?;
    let full = project.settings.schema.complete(&parts)?;
    let namesakes: Vec<_> =
        definitions.datasets.values().filter(|dataset| parts.len() == 1 && dataset.name.table == full.table).collect();
    match (definitions.datasets.get(&full), &namesakes[..]) {
        (Some(dataset), _) | (None, &[dataset]) if dataset.kind.has_rows() => Ok(dataset),
        (Some(dataset), _) | (None, &[dataset]) => {
            bail!(Invalid, "`{name}` is a {}, which stores no rows to refresh", dataset.kind)
        }
        (None, [first, second, ..]) => bail!(Duplicate, "`{name}` could be {} or {}", first.name, second.name),
        (None, []) => {
            let error = Kind::NotFound.error(format!("the pipeline has no dataset `{name}`"));
            Err(error.suggest(&full.table, definitions.datasets.keys().map(|known| &known.table)))
        }
    }
}
