//! The columns of datasets while the graph is still being defined, because Python asks for them as it goes.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::name::TableName;

use super::{Checkpoint, Definitions, checkpoint_of, order, prepare};
use crate::bind::{Names, Purpose};
use crate::request::Request;
use crate::storage::progress::{Offset, Progress};

pub(crate) struct Partial<'a> {
    request: &'a Request,
    /// Whether a dataset is going to be built anew.
    is_reset: &'a dyn Fn(&TableName) -> bool,
    planned: HashSet<TableName>,
}

pub(crate) enum Readiness {
    Ready,
    /// This dataset, or a flow into it, must be defined first.
    Awaits(TableName),
}

impl<'a> Partial<'a> {
    pub(crate) fn new(request: &'a Request, is_reset: &'a dyn Fn(&TableName) -> bool) -> Self {
        Self {
            request,
            is_reset,
            planned: HashSet::new(),
        }
    }

    /// Adds the `wanted` datasets to `names`, after those that they read. An error is one of theirs.
    pub(crate) async fn plan(
        &mut self,
        mut wanted: Vec<TableName>,
        definitions: &Definitions,
        is_undefined: impl Fn(&TableName) -> bool,
        names: &mut Names,
    ) -> Result<Readiness> {
        let request = self.request;
        let mut opened = HashSet::new();
        while let Some(name) = wanted.pop() {
            if is_undefined(&name) {
                return Ok(Readiness::Awaits(name));
            }
            let is_outside = self
                .request
                .lakehouse
                .catalog()
                .tables
                .get(&name)
                .is_some_and(|entry| entry.owner.is_none());
            if !is_outside && definitions.is_broken(&name, &request.diagnostics) {
                bail!(
                    Invalid,
                    "`{}` cannot be read, because another error has left it undefined",
                    name.table
                );
            }
            let Some(dataset) = definitions
                .preview(&name)
                .filter(|_| !self.planned.contains(&name))
            else {
                self.planned.insert(name);
                continue;
            };
            let read = dataset
                .flows
                .iter()
                .flat_map(|flow| order::tables_read(flow, names))
                .map(|(name, _)| name);
            let upstream = read
                .filter(|name| !self.planned.contains(name))
                .collect_vec();
            if !upstream.is_empty() {
                if !opened.insert(name.clone()) {
                    bail!(Invalid, "`{}` reads itself, in a cycle", name.table);
                }
                wanted.push(name);
                wanted.extend(upstream);
                continue;
            }
            dataset.add_to(names, &request.settings.name);
            if dataset.kind.has_rows() {
                let checkpoint = if (self.is_reset)(&name) {
                    Checkpoint::default()
                } else {
                    checkpoint_of(self.request, &dataset).await?
                };
                let prepared = prepare(
                    self.request,
                    names,
                    &dataset,
                    &checkpoint,
                    Purpose::Planning,
                )
                .await?;
                names
                    .planned
                    .insert(name.clone(), prepared.metadata.columns.clone());
            }
            self.planned.insert(name);
        }
        Ok(Readiness::Ready)
    }

    /// How far the pipeline's table of this name has come, unless it starts over.
    pub(crate) async fn progress(&self, name: &TableName) -> Result<Progress> {
        let catalog = self.request.lakehouse.catalog();
        let stored = [
            name.clone(),
            super::dataset::private_name(name, &self.request.settings.name),
        ];
        match stored
            .iter()
            .find_map(|name| catalog.tables.get(name))
            .filter(|_| !(self.is_reset)(name))
        {
            Some(entry) => self.request.tables.progress_of(entry).await,
            None => Ok(Progress::default()),
        }
    }

    /// What these tables have ingested, which decides the columns that Auto Loader gives.
    pub(crate) async fn offsets(&self, tables: &[TableName]) -> Result<BTreeMap<String, Offset>> {
        let mut offsets = BTreeMap::new();
        for table in tables {
            offsets.extend(
                self.progress(table)
                    .await?
                    .flows
                    .into_values()
                    .flat_map(|flow| flow.offsets),
            );
        }
        Ok(offsets)
    }
}
