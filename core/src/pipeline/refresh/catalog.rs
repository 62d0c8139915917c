//! Keeps the catalog in step with the datasets that a pipeline defines and refreshes.

use std::collections::HashSet;

use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::TableName;
use lakeloom_sql::syntax::ast::ObjectKind;
use lakeloom_sql::user::User;

use crate::pipeline::graph::{self, Dataset, Graph, Vertex};
use crate::project::settings::Settings;
use crate::request::Request;
use crate::storage::about::Object;
use crate::storage::catalog::{Catalog, Definition, Entry, Storage};

/// Gives each dataset its entry, and names those that the pipeline has stopped defining.
pub(crate) fn register(
    catalog: &mut Catalog,
    graph: &Graph,
    settings: &Settings,
) -> Result<Vec<String>> {
    let stored_names = graph::stored_names(&graph.datasets, &settings.name);
    catalog.adopt(settings, &stored_names);
    let mut active = HashSet::new();
    for Vertex { dataset, .. } in graph.datasets.values() {
        if dataset.kind == ObjectKind::TemporaryView {
            continue;
        }
        // Without a body, its definition lives in the catalog already.
        let Some(body) = &dataset.body else {
            continue;
        };
        let name = dataset.stored_as(&settings.name);
        let mut entry = new_entry(dataset, body, settings);
        if let Some(old) = catalog.tables.get(&name) {
            old.check_owner(&name, settings)?;
            entry.storage = old.storage.clone();
            entry.spark = old.spark.clone();
        }
        if entry.storage.is_none() && dataset.kind.has_rows() {
            entry.storage = Some(Storage::choose(&name, dataset.spec.location.as_ref()));
        }
        let object = Object::Table(name.clone());
        if !catalog.tables.contains_key(&name) {
            catalog.set_creator(&object, &User::of(&settings.conf));
        }
        let about = catalog.about_mut(&object);
        about.remove_guards();
        about.add_guards(&dataset.spec, &dataset.schema)?;
        catalog.add_schema(&name.schema);
        catalog.tables.insert(name.clone(), entry);
        active.insert(name);
    }
    Ok(deactivate_others(catalog, &active, settings))
}

/// The entry of a dataset as far as its definition gives it, without a place for its rows.
fn new_entry(dataset: &Dataset, body: &str, settings: &Settings) -> Entry {
    let definition = dataset.as_view().map(|view| Definition {
        body: body.to_owned(),
        schema: view.defined.schema,
        dialect: view.defined.dialect,
    });
    Entry {
        storage: None,
        spark: None,
        definition,
        owner: Some(settings.name.clone()),
        home: settings.home.clone(),
        private: dataset.private,
        ..Entry::new(dataset.kind)
    }
}

/// Marks each entry of the pipeline that is not `active`, and gives the names of those.
fn deactivate_others(
    catalog: &mut Catalog,
    active: &HashSet<TableName>,
    settings: &Settings,
) -> Vec<String> {
    let mut inactive = Vec::new();
    for name in catalog.owned_by(settings) {
        if active.contains(&name) {
            continue;
        }
        if let Some(entry) = catalog.tables.get_mut(&name) {
            entry.inactive = true;
        }
        inactive.push(name.to_string());
    }
    inactive
}

/// Makes a dataset's rows the local ones again, and not Spark's, after a local refresh.
pub(crate) async fn take_back(request: &Request, name: &TableName) -> Result<()> {
    if request.lakehouse.entry(name)?.spark.is_none() {
        return Ok(());
    }
    let forget_spark = |catalog: &mut Catalog| {
        if let Some(entry) = catalog.tables.get_mut(name) {
            entry.spark = None;
        }
        Ok(())
    };
    request.lakehouse.update_catalog(forget_spark).await
}
