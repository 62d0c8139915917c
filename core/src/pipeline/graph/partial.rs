//! The columns of datasets while the graph is still being defined, because Python asks for them as
//! it goes.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::name::TableName;

use super::{Checkpoint, Dataset, Definitions, checkpoint_of, prepare, private_name};
use crate::bind::{Names, Purpose};
use crate::request::Request;
use crate::storage::progress::{Offset, Progress};

/// The part of a graph whose columns have been asked for so far.
pub(crate) struct Partial<'a> {
    request: &'a Request,
    /// Whether a dataset is going to be built anew.
    is_reset: &'a dyn Fn(&TableName) -> bool,
    /// The names that a query can now read: planned datasets, and those that are no dataset's.
    planned: HashSet<TableName>,
}

/// Whether a query can be bound yet.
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

    /// Adds the `wanted` datasets to `names`, after their inputs. An error is one of theirs.
    pub(crate) async fn plan(
        &mut self,
        mut wanted: Vec<TableName>,
        definitions: &Definitions,
        is_undefined: impl Fn(&TableName) -> bool,
        names: &mut Names,
    ) -> Result<Readiness> {
        // `wanted` is the stack of a depth-first search. A dataset goes back on it below its
        // inputs, and if it has to do so twice, it is among its own inputs.
        let mut postponed = HashSet::new();
        while let Some(name) = wanted.pop() {
            if is_undefined(&name) {
                return Ok(Readiness::Awaits(name));
            }
            self.check_not_broken(&name, definitions)?;
            if self.planned.contains(&name) {
                continue;
            }
            if let Some(dataset) = definitions.preview(&name) {
                let read = dataset.tables_read(names).map(|(name, _)| name);
                let upstream = read
                    .filter(|name| !self.planned.contains(name))
                    .collect_vec();
                if !upstream.is_empty() {
                    if !postponed.insert(name.clone()) {
                        bail!(Invalid, "`{}` reads itself, in a cycle", name.table);
                    }
                    wanted.push(name);
                    wanted.extend(upstream);
                    continue;
                }
                self.add(&dataset, names).await?;
            }
            self.planned.insert(name);
        }
        Ok(Readiness::Ready)
    }

    fn check_not_broken(&self, name: &TableName, definitions: &Definitions) -> Result<()> {
        let catalog = self.request.lakehouse.catalog();
        let entry = catalog.tables.get(name);
        let is_outside = entry.is_some_and(|entry| entry.owner.is_none());
        if !is_outside && definitions.is_broken(name, &self.request.diagnostics) {
            bail!(
                Invalid,
                "`{}` cannot be read, because another error has left it undefined",
                name.table
            );
        }
        Ok(())
    }

    /// Adds to `names` a dataset whose inputs are all there.
    async fn add(&self, dataset: &Dataset, names: &mut Names) -> Result<()> {
        let request = self.request;
        dataset.add_to(names, &request.settings.name);
        if !dataset.kind.has_rows() {
            return Ok(());
        }
        let checkpoint = if (self.is_reset)(&dataset.name) {
            Checkpoint::default()
        } else {
            checkpoint_of(request, dataset).await?
        };
        let prepared = prepare(request, names, dataset, &checkpoint, Purpose::Planning).await?;
        let columns = prepared.metadata.columns;
        names.planned.insert(dataset.name.clone(), columns);
        Ok(())
    }

    /// How far the pipeline's table of this name has come, unless it starts over.
    pub(crate) async fn progress(&self, name: &TableName) -> Result<Progress> {
        let catalog = self.request.lakehouse.catalog();
        let private = private_name(name, &self.request.settings.name);
        match catalog.tables.get(name).or(catalog.tables.get(&private)) {
            Some(entry) if !(self.is_reset)(name) => self.request.tables.progress_of(entry).await,
            _ => Ok(Progress::default()),
        }
    }

    /// What these tables have ingested, which decides the columns that Auto Loader gives.
    pub(crate) async fn offsets(&self, tables: &[TableName]) -> Result<BTreeMap<String, Offset>> {
        let mut offsets = BTreeMap::new();
        for table in tables {
            let progress = self.progress(table).await?;
            for flow in progress.flows.into_values() {
                offsets.extend(flow.offsets);
            }
        }
        Ok(offsets)
    }
}
