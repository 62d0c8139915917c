//! A table's columns and properties as Delta's `metaData` and `protocol`, and back.

use std::collections::BTreeMap;

use deltalake::kernel::{self, Action};
use lakeloom_core::table_log::{
    CHECK_PREFIX, DELETION_VECTORS, MAPPING_MODE, MAX_COLUMN_ID, Metadata,
};
use lakeloom_sql::diagnostic::{Result, bail};
use serde_json::{Map, Value, json};

use super::errors::invalid;
use super::protocol;
use super::schema::{self, ColumnMapping};
use super::state::State;

/// The `delta.` properties that promise other engines nothing that Lakeloom does not do.
const HONOURED: [&str; 10] = [
    "appendOnly",
    "autoOptimize.autoCompact",
    "autoOptimize.optimizeWrite",
    "checkpointInterval",
    "deletedFileRetentionDuration",
    "enableChangeDataFeed",
    "enableDeletionVectors",
    "enableExpiredLogCleanup",
    "logRetentionDuration",
    "targetFileSize",
];
/// The prefix for any other `delta.` property, such as row tracking. Under it, the property binds
/// no reader.
const REQUESTED: &str = "lakeloom.requested.";
/// The property with the columns of CLUSTER BY, as JSON. Delta's own clustering would bind every
/// writer.
const CLUSTERING: &str = "lakeloom.clusteringColumns";
/// The starts of the keys under which other engines set rules that Lakeloom does not enforce.
const FOREIGN_RULES: [&str; 2] = ["delta.invariants", "delta.identity."];

pub(super) fn read(stored: &kernel::Metadata) -> Result<Metadata> {
    let mapping = column_mapping(stored)?;
    let schema = stored.parse_schema().map_err(invalid)?;
    let columns = schema
        .fields()
        .map(|field| schema::read_column(field, mapping));
    let properties = stored.configuration().iter().map(|(key, value)| {
        let key = key.trim_start_matches(REQUESTED);
        (key.to_owned(), value.clone())
    });
    let mut properties: BTreeMap<_, _> = properties.collect();
    let clustered_by = match properties.remove(CLUSTERING) {
        Some(names) => serde_json::from_str(&names).map_err(invalid)?,
        None => Vec::new(),
    };
    Ok(Metadata {
        clustered_by,
        id: stored.id().to_owned(),
        columns: columns.collect::<Result<_>>()?,
        partitioned_by: stored.partition_columns().to_vec(),
        comment: stored.description().map(str::to_owned),
        properties,
    })
}

fn column_mapping(stored: &kernel::Metadata) -> Result<ColumnMapping> {
    let Some(mode) = stored.configuration().get(MAPPING_MODE) else {
        return Ok(ColumnMapping::None);
    };
    match mode.to_lowercase().as_str() {
        "none" => Ok(ColumnMapping::None),
        "name" => Ok(ColumnMapping::ByName),
        mode => bail!(Unsupported, "column mapping by {mode} is not supported"),
    }
}

/// Whether the log allows deletion vectors. Format 1 stored a wish for them as [`REQUESTED`].
pub(super) fn allows_vectors(stored: &kernel::Metadata) -> bool {
    stored.configuration().contains_key(DELETION_VECTORS)
}

/// Refuses to write where another engine has set rules that Lakeloom would not enforce.
pub(super) fn check_writable(stored: &kernel::Metadata) -> Result<()> {
    let schema = stored.parse_schema().map_err(invalid)?;
    for key in schema.fields().flat_map(|field| field.metadata().keys()) {
        if FOREIGN_RULES.iter().any(|rule| key.starts_with(rule)) {
            bail!(
                Unsupported,
                "writing to a table with `{key}` is not supported"
            );
        }
    }
    Ok(())
}

/// The `protocol` and `metaData` actions that give a table this metadata. A new table has no state
/// `before`.
pub(super) fn write(metadata: &Metadata, before: Option<&State>) -> Result<[Action; 2]> {
    let old_metadata = before.map(|state| &state.metadata);
    let old_protocol = before.map(|state| &state.protocol);
    let old_schema = old_metadata.map(kernel::Metadata::parse_schema);
    let old_schema = old_schema.transpose().map_err(invalid)?;
    let schema = schema::write(metadata, old_schema.as_ref())?;
    let created = old_metadata.and_then(kernel::Metadata::created_time);
    let action = json!({
        "id": metadata.id,
        "description": metadata.comment,
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json!(schema).to_string(),
        "partitionColumns": metadata.partitioned_by,
        "configuration": write_properties(metadata, old_metadata),
        "createdTime": created.unwrap_or_else(|| chrono::Utc::now().timestamp_millis()),
    });
    let protocol = protocol::lowest(metadata, &json!(old_protocol));
    Ok([
        Action::Protocol(serde_json::from_value(protocol).map_err(invalid)?),
        Action::Metadata(serde_json::from_value(action).map_err(invalid)?),
    ])
}

/// The properties as they are stored. One that the table had `before` keeps its key.
fn write_properties(metadata: &Metadata, before: Option<&kernel::Metadata>) -> Map<String, Value> {
    let mut stored = Map::new();
    for (key, value) in &metadata.properties {
        let was_there = before.is_some_and(|old| old.configuration().get(key) == Some(value));
        let is_of_mapping =
            metadata.is_mapped() && [MAPPING_MODE, MAX_COLUMN_ID].contains(&key.as_str());
        let key = if was_there || is_of_mapping || is_honoured(key) {
            key.clone()
        } else {
            format!("{REQUESTED}{key}")
        };
        stored.insert(key, value.as_str().into());
    }
    if !metadata.clustered_by.is_empty() {
        let names = json!(metadata.clustered_by).to_string();
        stored.insert(CLUSTERING.into(), names.into());
    }
    stored
}

fn is_honoured(key: &str) -> bool {
    match key.strip_prefix("delta.") {
        Some(name) => HONOURED.contains(&name) || key.starts_with(CHECK_PREFIX),
        None => true,
    }
}
