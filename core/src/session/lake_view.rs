//! CREATE and REFRESH of lake views, and of materialized views and streaming tables outside a
//! pipeline. Each is an update of that one dataset.

use indexmap::IndexMap;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail, count};
use lakeloom_sql::name::TableName;
use lakeloom_sql::syntax::ast::{Create, ObjectKind, Path};

use super::Execution;
use crate::bind::Names;
use crate::location::Location;
use crate::pipeline::graph::{self, Dataset};
use crate::pipeline::refresh::{self, Update};
use crate::report::{DatasetReport, Refresh, Report};
use crate::storage::catalog::Entry;

impl Execution<'_> {
    /// Checks a dataset's definition and computes its rows. Gives the number of those written.
    pub(super) async fn create_dataset(
        &self,
        create: &Create,
        name: &TableName,
        root: &Location,
        replaces: bool,
    ) -> Result<u64> {
        let dataset = Dataset::new(create, &self.statement.inputs, &self.session.schema)?;
        if dataset.is_streamed() {
            self.check_reads_no_temporary_view(&create.kind.to_string())?;
        } else {
            self.check_stored_query(create, name).await?;
        }
        graph::warn_of_inputs(&dataset, &IndexMap::new(), &Names::default(), &self.request);
        if replaces {
            let mut datasets = IndexMap::from([(name.clone(), dataset.clone())]);
            graph::add_stored(&mut datasets, &self.request.lakehouse.catalog())?;
            graph::check_for_cycles(datasets)?;
        } else if self.request.tables.snapshot(root).await?.is_some() {
            bail!(Duplicate, "there is another table at {root}");
        }
        // OR REFRESH has a streaming table go on.
        let is_full = replaces && create.kind == ObjectKind::MaterializedLakeView;
        let report = self.update_alone(&dataset, root, is_full).await?;
        Ok(report.rows_written)
    }

    pub(super) async fn refresh(&self, path: &Path, is_full: bool) -> Result<String> {
        let request = &self.request;
        let name = self.full_name(path)?;
        if self.session.names.views.contains_key(&name) {
            return Ok(String::new());
        }
        if is_full
            && let Ok(entry) = request.lakehouse.entry(&name)
            && entry.is_stored_dataset()
        {
            request
                .tables
                .abandon_unreadable(&name, &request.diagnostics)
                .await?;
        }
        let entry = request.lakehouse.entry(&name).at(&path.span)?;
        let Some(storage) = entry.storage.as_ref().filter(|_| entry.is_stored_dataset()) else {
            return refresh_other_kind(&name, &entry).at(&path.span);
        };

        let dataset = Dataset::stored(&name, &entry)?;
        if is_full && dataset.is_streamed() && dataset.forbids_full_refresh() {
            bail!(Invalid at path.span, "`{name}` has `pipelines.reset.allowed = false`, which forbids a full refresh");
        }
        if let Some(notebook) = dataset.notebook() {
            let message =
                format!("REFRESH uses the SQL that {notebook} gave when it created `{name}`");
            let note = Kind::Portability.note(message).at(&path.span);
            request.report(note.remedy("an update runs its function again", Fix::Run));
        }
        let root = request.lakehouse.root(storage)?;
        let report = self.update_alone(&dataset, &root, is_full).await?;
        refresh::take_back(request, &name).await?;

        if report.refresh == Refresh::None {
            return Ok(format!("{name} is up to date"));
        }
        let rows = count(report.rows_written, "row");
        Ok(format!("Refreshed {name} with {rows}: {}", report.reason))
    }

    /// Brings a dataset's rows up to date, and puts that on record as an update.
    async fn update_alone(
        &self,
        dataset: &Dataset,
        root: &Location,
        is_full: bool,
    ) -> Result<DatasetReport> {
        let update = Update::new(self.request.clone());
        let (report, result) = update.only(dataset, root, is_full).await;
        // A definition that could not even be resolved is no refresh, and leaves no trace.
        if result.is_ok() || report.refresh != Refresh::None {
            let record = Report {
                datasets: vec![report.clone()],
                ..Report::new(&self.request.settings.name, self.request.now)
            };
            update.finish(record).await?;
        }
        result?;
        Ok(report)
    }
}

/// The answer to a REFRESH of anything else.
fn refresh_other_kind(name: &TableName, entry: &Entry) -> Result<String> {
    if entry.owner.is_none() {
        return Ok(format!("The {} {name} is always up to date", entry.kind));
    }
    let error = Kind::Invalid.error(format!("only its pipeline refreshes `{name}`"));
    let dataset = name.quoted();
    Err(error.remedy("have the pipeline refresh it", Fix::Refresh { dataset }))
}
