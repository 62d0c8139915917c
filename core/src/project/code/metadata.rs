//! The catalog and schema in which a notebook starts on its platform.

use itertools::Itertools;
use lakeloom_sql::diagnostic::span::Document;
use lakeloom_sql::name::{SchemaName, identifier};
use serde_json::Value;

use crate::project::settings::Settings;

/// Where Databricks' SQL editor keeps them, as a JSON pointer into the metadata.
const QUERY_OPTIONS: &str =
    "/application~1vnd.databricks.v1+notebook/notebookMetadata/sqlQueryOptions";
/// Where Fabric keeps the name of the default lakehouse, today and before.
const LAKEHOUSE: [&str; 2] = [
    "/dependencies/lakehouse/default_lakehouse_name",
    "/trident/lakehouse/default_lakehouse_name",
];
/// The schema of a lakehouse's tables, unless they name another.
const LAKEHOUSE_SCHEMA: &str = "dbo";

/// The schema that a notebook's metadata names. Settings that name a catalog stand for Fabric's
/// default lakehouse, whatever that was called.
pub(crate) fn starting_schema(notebook: &Document, settings: &Settings) -> Option<SchemaName> {
    let metadata = metadata(notebook)?;
    let name_at = |pointer: &str| identifier(metadata.pointer(pointer)?.as_str()?).ok();
    if let Some(catalog) = name_at(&format!("{QUERY_OPTIONS}/catalog")) {
        let schema = name_at(&format!("{QUERY_OPTIONS}/schema"));
        let schema = schema.unwrap_or_else(|| "default".into());
        return Some(SchemaName { catalog, schema });
    }
    if settings.names_its_schema {
        return None;
    }
    Some(SchemaName {
        catalog: LAKEHOUSE.into_iter().find_map(name_at)?,
        schema: LAKEHOUSE_SCHEMA.into(),
    })
}

/// The metadata of an `.ipynb` file, or the first block of `META` comments of Fabric's export.
fn metadata(notebook: &Document) -> Option<Value> {
    if notebook.path.to_lowercase().ends_with(".ipynb") {
        let mut whole: Value = serde_json::from_str(&notebook.text).ok()?;
        return whole.get_mut("metadata").map(Value::take);
    }
    let lines = notebook.text.lines();
    let comments = lines.map(|line| line.trim_start_matches(['#', '-']).strip_prefix(" META "));
    let json = comments.skip_while(Option::is_none).while_some().join("\n");
    serde_json::from_str(&json).ok()
}
