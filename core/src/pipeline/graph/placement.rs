//! Checks that each dataset can have its name and its folder to itself.

use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::name::TableName;
use lakeloom_sql::syntax::ast::ObjectKind;

use super::{Dataset, Ordered, stored_names};
use crate::location::Location;
use crate::request::Request;
use crate::storage::catalog::{Catalog, Storage};

/// The names and folders that a pipeline's datasets are going to take.
pub(super) struct Placement<'a> {
    request: &'a Request,
    /// The catalog as it will be once the pipeline has claimed its datasets.
    catalog: Catalog,
    /// The LOCATION of each dataset so far that has one.
    locations: Vec<(TableName, Location)>,
}

impl<'a> Placement<'a> {
    pub(super) fn new(request: &'a Request, datasets: &Ordered) -> Self {
        let settings = &request.settings;
        let mut catalog = Catalog::clone(&request.lakehouse.catalog());
        catalog.adopt(settings, &stored_names(datasets, &settings.name));
        Self {
            request,
            catalog,
            locations: Vec::new(),
        }
    }

    /// Checks that the pipeline would be a dataset's only writer, and reserves its LOCATION.
    pub(super) async fn add(&mut self, dataset: &Dataset) -> Result<()> {
        if !dataset.is_in_files() || dataset.kind == ObjectKind::TemporaryView {
            return Ok(());
        }
        let request = self.request;
        let name = dataset.stored_as(&request.settings.name);
        let entry = self.catalog.tables.get(&name);
        if let Some(entry) = entry {
            entry.check_owner(&name, &request.settings)?;
        }
        let Some(location) = &dataset.spec.location else {
            return Ok(());
        };
        let storage = entry.and_then(|entry| entry.storage.as_ref());
        if storage.is_some_and(|storage| *storage != Storage::External(location.clone())) {
            bail!(
                Invalid,
                "the LOCATION of `{name}` cannot change; give the table a new name"
            );
        }
        let is_stored_there = storage.is_some();
        let root = request.lakehouse.locate(location)?;
        self.reserve(&name, &root)?;
        if is_stored_there {
            return Ok(());
        }
        check_vacant(request, &name, &root).await
    }

    fn reserve(&mut self, name: &TableName, root: &Location) -> Result<()> {
        for (other, other_root) in &self.locations {
            if other_root.overlaps(root) {
                let message = format!("the location of `{name}` overlaps with that of `{other}`");
                let error = Kind::Duplicate.error(message);
                return Err(error.help("give each table a folder of its own"));
            }
        }
        self.locations.push((name.clone(), root.clone()));
        Ok(())
    }
}

/// Checks that the new table `name` can be made in the folder `root`.
async fn check_vacant(request: &Request, name: &TableName, root: &Location) -> Result<()> {
    if request.tables.snapshot(root).await?.is_some() {
        bail!(
            Duplicate,
            "there is already a table at the LOCATION of `{name}`"
        );
    }
    request.lakehouse.check_no_table_around(root)?;
    request.lakehouse.check_empty(root).await
}
