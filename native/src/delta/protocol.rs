//! Delta's `protocol`: what a reader and a writer must be able to do to use a table.
//!
//! Up to reader version 2 and writer version 6, each version stands for a fixed set of features.
//! The next versions list their features by name.

use std::collections::BTreeSet;

use deltalake::kernel::Protocol;
use itertools::Itertools;
use lakeloom_core::table_log::{CHANGE_FEED, ColumnMeta, DELETION_VECTORS, Metadata};
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::syntax::ast::Generated;
use lakeloom_sql::types;
use serde_json::{Value, json};

const READER_WITH_FEATURES: usize = 3;
const WRITER_WITH_FEATURES: usize = 7;

/// The features that each writer version up to 6 added.
const LEGACY_FEATURES: [&[&str]; WRITER_WITH_FEATURES] = [
    &[],
    &[],
    &["appendOnly", "invariants"],
    &["checkConstraints"],
    &["changeDataFeed", "generatedColumns"],
    &["columnMapping"],
    &["identityColumns"],
];

/// The features that Lakeloom reads. A table that really has a VARIANT is refused by its schema.
const READABLE: [&str; 11] = [
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantShredding",
    "variantShredding-preview",
    "variantType",
    "variantType-preview",
];

/// The features that it writes. Some it takes only while the table's metadata makes no use of them.
const WRITABLE: [&str; 13] = [
    "appendOnly",
    "changeDataFeed",
    "checkConstraints",
    CHECKPOINT_PROTECTION,
    "columnMapping",
    "deletionVectors",
    "generatedColumns",
    "invariants",
    "timestampNtz",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",
    "variantType-preview",
];

const CHECKPOINT_PROTECTION: &str = "checkpointProtection";

pub(super) fn check_readable(protocol: &Protocol) -> Result<()> {
    let version = protocol.min_reader_version();
    if version as usize > READER_WITH_FEATURES {
        bail!(
            Unsupported,
            "Delta's reader version {version} is not supported"
        );
    }
    let protocol = json!(protocol);
    check_known(
        listed_features(&protocol["readerFeatures"]),
        &READABLE,
        "reading",
    )
}

pub(super) fn check_writable(protocol: &Protocol) -> Result<()> {
    let version = protocol.min_writer_version() as usize;
    if version > WRITER_WITH_FEATURES {
        bail!(
            Unsupported,
            "Delta's writer version {version} is not supported"
        );
    }
    let protocol = json!(protocol);
    let mut features = listed_features(&protocol["writerFeatures"]);
    if version < WRITER_WITH_FEATURES {
        features.extend(LEGACY_FEATURES[..=version].concat());
    }
    check_known(features, &WRITABLE, "writing to")
}

/// Fails if some of a table's `features` are not among the `known` ones.
fn check_known(mut features: BTreeSet<&str>, known: &[&str], doing: &str) -> Result<()> {
    features.retain(|feature| !known.contains(feature));
    if !features.is_empty() {
        let names = features.iter().format("`, `");
        bail!(
            Unsupported,
            "{doing} a table with Delta's `{names}` is not supported"
        );
    }
    Ok(())
}

/// Whether the old files of the log may only be deleted all at once.
pub(super) fn protects_checkpoints(protocol: &Protocol) -> bool {
    listed_features(&json!(protocol)["writerFeatures"]).contains(CHECKPOINT_PROTECTION)
}

/// The lowest protocol that serves the table, and is not below the one `before`. That is null for
/// a new table.
pub(super) fn lowest(metadata: &Metadata, before: &Value) -> Value {
    let version = |key: &str| before[key].as_u64().unwrap_or(1) as usize;
    let reader = version("minReaderVersion");
    let writer = version("minWriterVersion").max(2);
    let of_version_4 = features_of_version_4(metadata);
    let for_both = features_for_readers_too(metadata);
    if writer < WRITER_WITH_FEATURES && for_both.is_empty() {
        let needed = if of_version_4.is_empty() { 2 } else { 4 };
        return json!({"minReaderVersion": reader, "minWriterVersion": writer.max(needed)});
    }

    let mut for_readers = listed_features(&before["readerFeatures"]);
    let mut for_writers = listed_features(&before["writerFeatures"]);
    for_readers.extend(&for_both);
    for_writers.extend(&for_both);
    if writer < WRITER_WITH_FEATURES {
        for_writers.extend(LEGACY_FEATURES[..=writer].concat());
    }
    for_writers.extend(of_version_4);
    if metadata.is_append_only() {
        for_writers.insert("appendOnly");
    }
    if for_readers.is_empty() && reader < READER_WITH_FEATURES {
        return json!({
            "minReaderVersion": reader,
            "minWriterVersion": WRITER_WITH_FEATURES,
            "writerFeatures": for_writers,
        });
    }
    json!({
        "minReaderVersion": READER_WITH_FEATURES,
        "minWriterVersion": WRITER_WITH_FEATURES,
        "readerFeatures": for_readers,
        "writerFeatures": for_writers,
    })
}

/// The features that the table uses, and that its readers must know as well.
fn features_for_readers_too(metadata: &Metadata) -> Vec<&'static str> {
    let mut features = Vec::new();
    if metadata.columns.iter().any(has_local_time) {
        features.push("timestampNtz");
    }
    if metadata.is_on(DELETION_VECTORS) {
        features.push("deletionVectors");
    }
    features
}

/// Those features of writer version 4 that the table uses.
fn features_of_version_4(metadata: &Metadata) -> Vec<&'static str> {
    let mut features = Vec::new();
    if metadata.is_on(CHANGE_FEED) {
        features.push("changeDataFeed");
    }
    if metadata.columns.iter().any(has_expression) {
        features.push("generatedColumns");
    }
    features
}

fn has_expression(column: &ColumnMeta) -> bool {
    matches!(column.generated, Some(Generated::Expression(_)))
}

fn has_local_time(column: &ColumnMeta) -> bool {
    types::contains(&column.ty, &|ty| *ty == types::TIMESTAMP_NTZ)
}

fn listed_features(list: &Value) -> BTreeSet<&str> {
    match list {
        Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
        _ => BTreeSet::new(),
    }
}
